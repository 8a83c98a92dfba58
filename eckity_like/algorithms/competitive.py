"""Competitive coevolution with shared sampling and a hall of fame (Hillis, 1990; Rosin and Belew, 1997)."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
from overrides import override

from eckity_like.algorithms.matches import MatchEvaluator
from eckity_like.algorithms.simple_evolution import SimpleEvolution
from eckity_like.core.batch import Batch
from eckity_like.core.breeder import Breeder
from eckity_like.core.candidates import Candidates
from eckity_like.core.checks import check_integer, refuse
from eckity_like.core.company import Company
from eckity_like.core.genomes import Genomes
from eckity_like.core.options import RunOptions
from eckity_like.core.population import Population
from eckity_like.core.subpopulation import Subpopulation


class CompetitiveCoevolution(SimpleEvolution):
    """Individuals are scored by playing others: of their own subpopulation, or of a second one.

    The evaluator is a `MatchEvaluator`, or a function ``play(first, second)``. In each generation everyone
    plays the same opponents, and the fitness is the mean result. Such scores do not compare across
    generations, so ``best_of_run_`` is the first subpopulation's best of the latest one.

    Parameters
    ----------
    population : Subpopulation, or a list of two
        The two may have different genomes. Give both the same evaluator.
    n_opponents : int, default=10
        How many are drawn from the last generation: its champion, and others at random.
    n_famous_opponents : int, default=10
        How many more are drawn from the hall of fame, which keeps a search from going round in circles.
    hall_of_fame_size : int, default=100
        The most past champions to keep. When it is full, a newcomer replaces a random one.
    breeder : Breeder, optional
        How a generation is replaced. By default `SimpleBreeder`.
    **options
        The run keywords of `Algorithm`.

    Examples
    --------
    >>> import eckity_like as ek
    >>> def play(first, second):
    ...     return sum(first.vector) - sum(second.vector)
    >>> players = ek.Subpopulation(play, ek.GABitStringVectorCreator(8), population_size=30, higher_is_better=True)
    >>> CompetitiveCoevolution(players, max_generation=10, random_seed=0).evolve().execute()
    [1, 1, 1, 1, 1, 1, 1, 1]
    """

    checkpointed_batches = ("_halls",)
    several_objectives = False
    _halls: Sequence[Batch] = ()

    def __init__(
        self,
        population: Subpopulation | Sequence[Subpopulation] | Population,
        *,
        n_opponents: int = 10,
        n_famous_opponents: int = 10,
        hall_of_fame_size: int = 100,
        breeder: Breeder | None = None,
        **options: Unpack[RunOptions],
    ) -> None:
        super().__init__(population, breeder=breeder, **options)
        self.n_opponents = n_opponents
        self.n_famous_opponents = n_famous_opponents
        self.hall_of_fame_size = hall_of_fame_size

    @property
    def hall_of_fame_(self) -> list[list[object]]:
        """For each subpopulation, past champions from the oldest on, with the scores that they had then."""
        self._shown_run("hall_of_fame_")
        return [hall.individuals() for hall in self._halls]

    @override
    def start_subpopulation(self, subpopulation: Subpopulation) -> None:
        subpopulation.start_run(self.default_selection(), self.default_population_size, True, MatchEvaluator)
        if not isinstance(subpopulation.active_evaluator, MatchEvaluator):
            refuse(
                subpopulation,
                "evaluator",
                "a MatchEvaluator or a function play(first, second)",
                subpopulation.evaluator,
            )

    @override
    def start_search(self) -> None:
        super().start_search()
        check_integer(self, "n_opponents")
        check_integer(self, "n_famous_opponents", 0)
        check_integer(self, "hall_of_fame_size")
        subpopulations = self.population.sub_populations
        if len(subpopulations) > 2 or len({sub.higher_is_better for sub in subpopulations}) > 1:
            refuse(self, "population", "one subpopulation, or two with one higher_is_better", list(subpopulations))
        self._halls = [sub.batch.take(np.arange(1)) for sub in subpopulations]
        count = self.n_opponents
        opponents = [sub.batch.genomes.take(self.rng.permutation(len(sub.batch))[:count]) for sub in subpopulations]
        for place, subpopulation in enumerate(subpopulations):
            subpopulation.batch = subpopulation.batch.in_company(_against(opponents, place))

    @override
    def evaluate(self, candidates: Candidates) -> None:
        for subpopulation in self.population.sub_populations:
            vars(subpopulation.active_evaluator)["_forgiving"] = self.on_error == "worst"
        super().evaluate(candidates)

    @override
    def start_from(self, populations: Sequence[Batch]) -> None:
        self._halls = list(map(self._champion, populations))

    @override
    def propose(self) -> Sequence[Batch]:
        opponents = list(map(self._opponents, self.population.sub_populations, self._halls))
        bred = self._breeder.breed_population(self.population)
        return [batch.in_company(_against(opponents, place)) for place, batch in enumerate(bred)]

    @override
    def accept(self, contenders: Sequence[Batch]) -> Sequence[Batch]:
        survivors = super().accept(contenders)
        self._halls = list(map(self._admit, self._halls, map(self._champion, survivors)))
        return survivors

    def _opponents(self, subpopulation: Subpopulation, hall: Batch) -> Genomes:
        batch = subpopulation.batch
        # One whose games fail would fail everyone's.
        champion, others = batch.best_row(), self.rng.permutation(np.flatnonzero(batch.contenders()))
        current = batch.genomes.take(np.append(champion, others[others != champion][: self.n_opponents - 1]))
        famous = self.rng.permutation(len(hall))[: self.n_famous_opponents]
        return current.concatenate([hall.genomes.take(famous)]) if len(famous) else current

    def _champion(self, population: Batch) -> Batch:
        champion = population.take(population.best_rows(1, self.rng))
        champion.company = None
        return champion

    def _admit(self, hall: Batch, champion: Batch) -> Batch:
        is_newcomer = hall.genomes.equal_rows(champion.genomes.take(np.zeros(len(hall), int)))
        kept = (~(is_newcomer | hall.failed())).nonzero()[0]
        if len(kept) >= self.hall_of_fame_size:
            kept = np.sort(self.rng.permutation(kept)[: self.hall_of_fame_size - 1])
        return hall.concatenate(champion).take(np.append(kept, len(hall)))


def _against(opponents: Sequence[Genomes], place: int) -> Company:
    rival = len(opponents) - 1 - place
    return Company(tuple(some if i == rival else None for i, some in enumerate(opponents)), place, is_team=False)
