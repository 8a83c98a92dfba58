"""The maker of the first generation."""

import reprlib
from collections.abc import Sequence
from typing import Any

from overrides import override

from eckity_like.core.batch import Batch
from eckity_like.core.checks import refuse
from eckity_like.core.component import Component, bad_result, chosen_hook, require_hook
from eckity_like.core.evaluator import SimpleIndividualEvaluator
from eckity_like.core.fitness import Direction, SimpleFitness
from eckity_like.core.genomes import Genomes, pack
from eckity_like.core.individual import Individual
from eckity_like.core.operator import GeneticOperator
from eckity_like.core.parameters import is_ours


class Creator(Component):
    """Makes random individuals. Override `create_individuals` or `create_batch`.

    Parameters
    ----------
    events : list of str, optional
        Names of further events that it may publish.
    fitness_type : type, default=SimpleFitness
        A subclass of `SimpleFitness` for the individuals to carry.
    """

    fitness_type: type = SimpleFitness

    def __init__(self, events: Sequence[str] | None = None, fitness_type: type | None = SimpleFitness) -> None:
        super().__init__(events)
        self.fitness_type = SimpleFitness if fitness_type is None else fitness_type

    def create_individuals(self, n_individuals: int, higher_is_better: Direction) -> Sequence[Individual]:
        """Return ``n_individuals`` new individuals."""
        require_hook(self, Creator, "create_individuals", "create_batch")
        genomes = self._as_genomes(self.create_batch(n_individuals), "create_batch", n_individuals)
        return Batch(genomes, higher_is_better, self.fitness_type).individuals()

    def create_batch(self, n_individuals: int) -> Any:
        """Return ``n_individuals`` new genomes at once. A vector creator may return a matrix."""
        require_hook(self, Creator, "create_individuals", "create_batch")
        return self._as_genomes(self.create_individuals(n_individuals, False), "create_individuals", n_individuals)

    def default_operators(self, genomes: Genomes) -> list[GeneticOperator]:
        """Return the operators for a subpopulation that names none, given its first genomes."""
        raise TypeError(
            f"{type(self).__name__} has no default operators. Pass operators_sequence=[...] to the "
            f"Subpopulation, or define {type(self).__name__}.default_operators(genomes)."
        )

    def default_mutations(self, genomes: Genomes) -> list[GeneticOperator]:
        """Return the operators with which a `LocalSearch` that names none makes a neighbour."""
        mutations = [operator for operator in self.default_operators(genomes) if operator.arity == 1]
        if not mutations:
            raise ValueError(f"{type(self).__name__} has no default mutation. Give LocalSearch its moves.")
        mutations[0].probability = 1.0
        return mutations

    def adapt_to_evaluator(self, evaluator: SimpleIndividualEvaluator) -> None:
        """Take from the evaluator what the parameters leave open. Called before `start_run`."""

    @override
    def start_run(self) -> None:
        require_hook(self, Creator, "create_individuals", "create_batch")
        if not (isinstance(self.fitness_type, type) and issubclass(self.fitness_type, SimpleFitness)):
            refuse(self, "fitness_type", "a subclass of SimpleFitness", self.fitness_type)

    def create_genomes(self, count: int, higher_is_better: Direction) -> Genomes:
        """Run whichever hook the class has, and check what it returns."""
        hook, _ = chosen_hook(self, "create_batch", "create_individuals")
        made = self.create_batch(count) if hook == "create_batch" else self.create_individuals(count, higher_is_better)
        genomes = self._as_genomes(made, hook, count)
        if invalid := genomes.first_invalid():
            raise ValueError(f"{type(self).__name__} made an invalid individual: {invalid[1]}.")
        _refuse_second_ordering(genomes[0], self.fitness_type)
        if hook == "create_individuals":
            _refuse_second_ordering(made[0], type(made[0].fitness))
        return genomes

    def as_seed(self, seed: Any) -> Individual:
        """Turn an entry of ``Subpopulation(individuals=...)`` into an individual of the run's own."""
        if not isinstance(seed, Individual):
            raise ValueError(f"it must be an Individual, not {reprlib.repr(seed)}")
        return seed.clone()

    def _as_genomes(self, made: Any, hook: str, count: int) -> Genomes:
        if isinstance(made, (list, tuple)) and made and all(isinstance(item, Individual) for item in made):
            made = pack(made)
        if not isinstance(made, Genomes) or len(made) != count:
            got = str(len(made)) if isinstance(made, Genomes) else reprlib.repr(made)
            raise bad_result(self, hook, f"a list of {count} Individual objects", got)
        return made


def _refuse_second_ordering(individual: Individual, fitness_type: type) -> None:
    """Ranking works on arrays, so it would pass over these overrides without a word."""
    for cls in (type(individual), fitness_type):
        for name in ("better_than", "get_augmented_fitness", "get_pure_fitness"):
            if hasattr(cls, name) and not is_ours(getattr(cls, name)):
                raise TypeError(
                    f"{cls.__name__}.{name}() would have no effect: individuals are ranked by what the "
                    "evaluator returns. Move its logic into the evaluator."
                )
