"""Cooperative coevolution (Potter and De Jong, 1994)."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
from overrides import override

from eckity_like.algorithms.simple_evolution import SimpleEvolution
from eckity_like.core.batch import Batch
from eckity_like.core.breeder import Breeder
from eckity_like.core.checks import check_choice, refuse
from eckity_like.core.company import Company
from eckity_like.core.genomes import Genomes
from eckity_like.core.options import RunOptions
from eckity_like.core.population import Population
from eckity_like.core.subpopulation import Subpopulation


class CooperativeCoevolution(SimpleEvolution):
    """Each subpopulation evolves one part of a solution, and the evaluator scores a whole `Team`.

    An individual is scored in a team with the best of every other subpopulation, their representatives.
    ``best_of_run_`` is the best team.

    Parameters
    ----------
    population : list of Subpopulation or Population
        Two or more, of any genomes. Give each the same evaluator and constraints.
    breeder : Breeder, optional
        How each is replaced. By default `SimpleBreeder`.
    simultaneous : bool, default=False
        Whether all breed at once. By default they take turns within a generation, as parts that change
        at once may all correct the same error, and so overshoot.
    **options
        The run keywords of `Algorithm`.

    Examples
    --------
    >>> import eckity_like as ek
    >>> def cost(team):
    ...     bits, number = team
    ...     return abs(sum(bits.vector) - 7) + abs(number.vector[0] - sum(bits.vector))
    >>> creators = ek.GABitStringVectorCreator(8), ek.GAIntVectorCreator(1, bounds=(0, 9))
    >>> parts = [ek.Subpopulation(cost, creator) for creator in creators]
    >>> CooperativeCoevolution(parts, max_generation=20, random_seed=1).evolve().best_of_run_.get_pure_fitness()
    0.0
    """

    checkpointed_attributes = ("_turn",)
    several_objectives = False
    _turn = 0

    def __init__(
        self,
        population: Sequence[Subpopulation] | Population,
        *,
        breeder: Breeder | None = None,
        simultaneous: bool = False,
        **options: Unpack[RunOptions],
    ) -> None:
        super().__init__(population, breeder=breeder, **options)
        self.simultaneous = simultaneous

    @override
    def start_search(self) -> None:
        super().start_search()
        check_choice(self, "simultaneous", True, False)
        subpopulations, self._turn = self.population.sub_populations, 0
        if len(subpopulations) < 2 or len({sub.higher_is_better for sub in subpopulations}) > 1:
            refuse(self, "population", "two or more subpopulations with one higher_is_better", list(subpopulations))
        judges = [list(map(_kind, (sub.evaluator, *sub.active_constraints))) for sub in subpopulations]
        if any(own != judges[0] for own in judges):
            raise ValueError(
                "CooperativeCoevolution compares teams that different subpopulations scored. "
                "Give them all the same evaluator and the same constraints."
            )
        # Nobody has a score yet, so the first of each stands in: a seed, if there are any.
        firsts = [sub.batch.genomes.take(np.arange(1)) for sub in subpopulations]
        for place, subpopulation in enumerate(subpopulations):
            subpopulation.batch = subpopulation.batch.in_company(_team(firsts, place))

    @override
    def propose(self) -> Sequence[Batch | None]:
        subpopulations = self.population.sub_populations
        best = [self._representative(subpopulation.batch) for subpopulation in subpopulations]
        return [
            self._breeder.breed_population(Population([sub]))[0].in_company(_team(best, place))
            if self._breeds(place)
            else None
            for place, sub in enumerate(subpopulations)
        ]

    @override
    def accept(self, contenders: Sequence[Batch]) -> Sequence[Batch]:
        subpopulations = self.population.sub_populations
        survivors = [
            self._survivors(subpopulations[place], batch) if self._breeds(place) else batch
            for place, batch in enumerate(contenders)
        ]
        self._turn = 0 if self.simultaneous else (self._turn + 1) % len(subpopulations)
        return survivors

    @override
    def ends_generation(self) -> bool:
        return self._turn == 0

    def _representative(self, population: Batch) -> Genomes:
        row = population.best_row()
        # Two representatives that fail would make every team fail, for ever.
        row = int(self.rng.integers(len(population))) if np.isnan(population.objectives[row]).any() else row
        return population.genomes.take(np.array([row]))

    def _breeds(self, place: int) -> bool:
        return self.simultaneous or place == self._turn


def _team(representatives: Sequence[Genomes], place: int) -> Company:
    return Company(tuple(None if i == place else one for i, one in enumerate(representatives)), place, is_team=True)


def _kind(judge: object) -> tuple[type, object]:
    """Describe an evaluator or a constraint, so that those built by one line of a loop are equal."""
    function = getattr(judge, "function", judge)
    return type(judge), getattr(function, "__code__", type(function))
