"""The genetic algorithm, on any genome."""

from collections.abc import Sequence
from typing import Any, Unpack

from overrides import override

from eckity_like.algorithms.breeders import SimpleBreeder
from eckity_like.core.algorithm import Algorithm
from eckity_like.core.batch import Batch
from eckity_like.core.breeder import Breeder
from eckity_like.core.checks import refuse
from eckity_like.core.component import Component, bad_result
from eckity_like.core.options import KeywordOnlyOptions
from eckity_like.core.population import Population
from eckity_like.core.population_evaluator import SimplePopulationEvaluator
from eckity_like.core.selection import SelectionMethod
from eckity_like.core.statistics import Statistics
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.core.termination import TerminationChecker
from eckity_like.selection.ranked import TournamentSelection


class SimpleEvolution(Algorithm):
    """Select, vary, evaluate and repeat: a genetic algorithm on vectors, genetic programming on trees.

    Several subpopulations evolve side by side, without mixing.

    Parameters
    ----------
    population : Subpopulation, list of Subpopulation or Population
        What evolves. The default selection is a tournament of four.
    breeder : Breeder, optional
        How a generation is replaced. By default as the evaluator's `Recipe` says, or `SimpleBreeder`.
    statistics, population_evaluator, max_generation, termination_checker, executor, max_workers, random_seed, **options
        The run keywords of `Algorithm`.

    Examples
    --------
    >>> import eckity_like as ek
    >>> ones = ek.Subpopulation(lambda ind: sum(ind.vector), ek.GABitStringVectorCreator(20), higher_is_better=True)
    >>> SimpleEvolution(ones, max_generation=20, random_seed=0).evolve().best_of_run_.get_pure_fitness()
    20.0
    """

    follows_recipes = True
    stops_when_solved = True
    # The breeder of the current run, if none was given.
    _default_breeder: Breeder = SimpleBreeder()

    def __init__(
        self,
        population: Subpopulation | Sequence[Subpopulation] | Population,
        statistics: Statistics | Sequence[Statistics] | None = None,
        breeder: Breeder | None = None,
        population_evaluator: SimplePopulationEvaluator | None = None,
        max_generation: int | None = None,
        termination_checker: TerminationChecker | Sequence[TerminationChecker] | None = None,
        executor: Any = None,
        max_workers: int | None = None,
        random_seed: int | None = None,
        **options: Unpack[KeywordOnlyOptions],
    ) -> None:
        super().__init__(
            population,
            statistics=statistics,
            population_evaluator=population_evaluator,
            max_generation=max_generation,
            termination_checker=termination_checker,
            executor=executor,
            max_workers=max_workers,
            random_seed=random_seed,
            **options,
        )
        self.breeder = breeder

    @property
    def several_objectives(self) -> bool:  # type: ignore[override]
        """Whether the breeder takes them."""
        return isinstance(self._breeder, Breeder) and self._breeder.several_objectives

    @property
    def several_subpopulations(self) -> bool:  # type: ignore[override]
        """Whether they may evolve side by side. A front is drawn from one kind of individual."""
        return not self.several_objectives

    @override
    def start_search(self) -> None:
        first, *others = [sub.recipe.breeder for sub in self.population.sub_populations]
        agreed = first is not None and all(type(other) is type(first) for other in others)
        self._default_breeder = first if agreed else SimpleBreeder()
        if not isinstance(self._breeder, Breeder):
            refuse(self, "breeder", "a Breeder", self.breeder)
        self._breeder.start_run()
        for subpopulation in self.population.sub_populations:
            self._breeder.check_subpopulation(subpopulation)

    @override
    def propose(self) -> Sequence[Batch | None]:
        return self._breeder.breed_population(self.population)

    @override
    def accept(self, contenders: Sequence[Batch]) -> Sequence[Batch]:
        return list(map(self._survivors, self.population.sub_populations, contenders))

    @override
    def default_selection(self) -> SelectionMethod | None:
        return TournamentSelection()

    @override
    def default_generations(self) -> int:
        first = self.population.sub_populations[0]
        return round((first.recipe.generations or super().default_generations()) / self._breeder.turnover(first))

    @override
    def has_converged(self) -> bool:
        return not self.has_limit and all(map(_holds_optimum, self.population.sub_populations))

    @override
    def search_components(self) -> list[Component]:
        return [*super().search_components(), self._breeder]

    def _survivors(self, subpopulation: Subpopulation, contenders: Batch) -> Batch:
        survivors = self._breeder.choose_survivors(subpopulation, contenders)
        if not isinstance(survivors, Batch) or not len(survivors):
            raise bad_result(self._breeder, "choose_survivors", "a Batch with individuals in it", repr(survivors))
        return survivors

    @property
    def _breeder(self) -> Breeder:
        return self._default_breeder if self.breeder is None else self.breeder


def _holds_optimum(subpopulation: Subpopulation) -> bool:
    optimum = subpopulation.recipe.optimum
    if optimum is None:
        return False
    batch = subpopulation.batch
    row = batch.best_row()
    return batch.objectives.item(row, 0) == optimum and not batch.standing(row)[1]
