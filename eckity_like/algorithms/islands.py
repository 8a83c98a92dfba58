"""The island model (Cohoon, Hegde, Martin and Richards, 1987), with an algorithm for each island."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self, Unpack

import numpy as np
from overrides import override

from eckity_like.algorithms.competitive import CompetitiveCoevolution
from eckity_like.algorithms.cooperative import CooperativeCoevolution
from eckity_like.algorithms.migration import admit, arrivals, can_exchange, emigrants, scores_everyone
from eckity_like.algorithms.simple_evolution import SimpleEvolution
from eckity_like.core.algorithm import Algorithm
from eckity_like.core.batch import Batch
from eckity_like.core.checks import check_choice, check_integer, refuse
from eckity_like.core.component import Component
from eckity_like.core.fitness import same_direction
from eckity_like.core.options import RunOptions
from eckity_like.core.parameters import constructor_defaults
from eckity_like.core.population import Population
from eckity_like.core.results import Host
from eckity_like.core.subpopulation import Subpopulation

_RUN_DEFAULTS = {
    name: default
    for name, default in constructor_defaults(Algorithm).items()
    if name in RunOptions.__annotations__ and name != "events"
}


class IslandModel(Algorithm):
    """Subpopulations evolve apart, each by its own algorithm, and now and then send copies of their best to others.

    A migrant takes the place of the worst resident, if it is better. Islands exchange individuals only with
    those whose genomes have the same rules. An island whose algorithm has converged rests.

    Parameters
    ----------
    population : list of Subpopulation or Algorithm
        Two or more islands. A bare subpopulation evolves by `SimpleEvolution`. An algorithm holds one
        subpopulation, and takes no run keywords.
    topology : {"ring", "full"}, default="ring"
        Whether an island sends to the next one, or to all others.
    migration_interval : int, default=10
        The generations between migrations.
    n_migrants : int, default=2
        How many an island sends: its best or, with several objectives, random members of its front.
    **options
        The run keywords of `Algorithm`. With no limit, the run is as long as the longest of its algorithms'.

    Examples
    --------
    >>> import eckity_like as ek
    >>> bowl = ek.BatchEvaluator(lambda x: ((x - 1) ** 2).sum(axis=1))
    >>> a, b, c = (ek.Subpopulation(bowl, ek.GAFloatVectorCreator(3, bounds=(-5, 5))) for _ in range(3))
    >>> islands = IslandModel([ek.CMAES(a), ek.DifferentialEvolution(b), c], max_generation=100, random_seed=0)
    >>> np.round(islands.evolve().execute(), 4).tolist()
    [1.0, 1.0, 1.0]
    """

    stops_when_solved = True
    checkpointed_attributes = ("_migrating", "_taking_part", "_unfinished")

    # The islands as they were given when the run started, and the algorithm of each.
    _started: Sequence[Any] = ()
    _islands: Sequence[Algorithm] = ()

    def __init__(
        self,
        population: Sequence[Subpopulation | Algorithm] | Population,
        *,
        topology: Literal["ring", "full"] = "ring",
        migration_interval: int = 10,
        n_migrants: int = 2,
        **options: Unpack[RunOptions],
    ) -> None:
        super().__init__(population, **options)  # type: ignore[arg-type]
        self.topology = topology
        self.migration_interval = migration_interval
        self.n_migrants = n_migrants

    @property
    def population(self) -> Population:
        """The subpopulation of each island."""
        return Population([_subpopulation(island) for island in self._given_islands()])

    @property
    def several_objectives(self) -> bool:  # type: ignore[override]
        """Whether the islands' algorithms take them."""
        return any(isinstance(island, Algorithm) and island.several_objectives for island in self._given_islands())

    @override
    def start(self, resume: bool = False) -> Self:
        check_choice(self, "topology", "ring", "full")
        check_integer(self, "migration_interval")
        check_integer(self, "n_migrants")
        for index, island in enumerate(self._given_islands()):
            if isinstance(island, Algorithm):
                self._check_island(index, island)
        if resume and self._run and self._given_islands() != self._started:
            raise ValueError("The run in memory cannot continue, as its islands changed. Undo that, or start afresh.")
        return super().start(resume)

    @override
    def start_run(self) -> None:
        self._started = self._given_islands()
        self._islands = [one if isinstance(one, Algorithm) else SimpleEvolution(one) for one in self._started]
        if len({island.several_objectives for island in self._islands}) > 1:
            raise ValueError(
                "IslandModel: either all islands have algorithms for several objectives, or none has. "
                "A bare subpopulation gets SimpleEvolution, so wrap it, as in NSGA2Evolution(subpopulation)."
            )
        for island in self._islands:
            island._run = island._cut_run = island.stop_reason_ = None
            island._host = Host(0, bool(self.noisy), self.has_limit)
            island.start_run()

    @override
    def start_subpopulation(self, subpopulation: Subpopulation) -> None:
        self._islands[self.population.sub_populations.index(subpopulation)].start_subpopulation(subpopulation)

    @override
    def start_search(self) -> None:
        for island in self._islands:
            island.start_search()
        subpopulations = self.population.sub_populations
        if not all(same_direction(sub.higher_is_better, subpopulations[0].higher_is_better) for sub in subpopulations):
            directions = [sub.higher_is_better for sub in subpopulations]
            refuse(self, "higher_is_better", "the same on every island", directions)
        genomes = [sub.batch.genomes for sub in subpopulations]
        # Each island's partners, from the next one on and round the ring.
        self._partners = [
            [other for other in np.roll(range(len(genomes)), -own)[1:].tolist() if can_exchange(mine, genomes[other])]
            for own, mine in enumerate(genomes)
        ]
        if not any(self._partners) or (self.several_objectives and len(self._partners[0]) < len(genomes) - 1):
            need = "a front needs all islands" if self.several_objectives else "migration needs two or more islands"
            raise ValueError(
                f"IslandModel: {need} to have genomes with the same rules, such as class, length, bounds and "
                "primitives. Give them equal creators."
            )
        # Of the pending round: whether it is a migration, and the islands that have contenders in it.
        self._migrating, self._taking_part = False, list[int]()
        # Between the rounds of one generation, the islands that have yet to finish it.
        self._unfinished: list[int] = []

    @override
    def start_from(self, populations: Sequence[Batch]) -> None:
        for island, batch in zip(self._informed(), populations, strict=True):
            island.start_from([batch])

    @override
    def propose(self) -> Sequence[Batch | None]:
        islands, generation = self._informed(), self.generation_num
        active = self._unfinished or self._active()
        is_due = not self._unfinished and generation > 0 and generation % self.migration_interval == 0
        contenders = self._migrants(active) if is_due else {}
        self._migrating = bool(contenders)
        contenders = contenders or {index: islands[index].propose()[0] for index in active}
        self._taking_part = list(contenders)
        return [contenders.get(index) for index in range(len(islands))]

    @override
    def accept(self, contenders: Sequence[Batch]) -> Sequence[Batch]:
        islands, populations = self._informed(), list(contenders)
        for index in self._taking_part:
            island, batch = islands[index], contenders[index]
            populations[index] = admit(island, batch) if self._migrating else island.accept([batch])[0]
        if self._migrating:
            self._unfinished = self._active()
        else:
            self._unfinished = [index for index in self._taking_part if not islands[index].ends_generation()]
        return populations

    @override
    def ends_generation(self) -> bool:
        return not self._unfinished

    @override
    def before_rescoring(self, subpopulation: Subpopulation) -> None:
        self._islands[self.population.sub_populations.index(subpopulation)].before_rescoring(subpopulation)

    @override
    def has_converged(self) -> bool:
        return all(island.has_converged() for island in self._informed())

    @override
    def history_figures(self, populations: Sequence[Batch]) -> Mapping[str, float]:
        return {
            f"{name}_{index}": value
            for index, (island, batch) in enumerate(zip(self._islands, populations, strict=True))
            for name, value in island.history_figures([batch]).items()
        }

    @override
    def default_generations(self) -> int:
        return max(island.default_generations() for island in self._islands)

    @override
    def search_components(self) -> list[Component]:
        return [self, *(part for island in self._islands for part in island.search_components())]

    def _given_islands(self) -> list[Any]:
        given: Any = self._given_population
        islands = given.sub_populations if isinstance(given, Population) else given
        is_list = isinstance(islands, (list, tuple)) and len(islands) > 1
        if not is_list or not all(isinstance(island, (Subpopulation, Algorithm)) for island in islands):
            refuse(self, "population", "a list of two or more subpopulations, bare or in their algorithms", given)
        return list(islands)

    def _check_island(self, index: int, island: Algorithm) -> None:
        name = f"island {index} ({type(island).__name__})"
        if isinstance(island, (CooperativeCoevolution, CompetitiveCoevolution)):
            raise ValueError(f"IslandModel: {name} cannot be an island, as its scores hold only in their company.")
        given: Any = island.population.sub_populations
        if not (isinstance(given, Sequence) and len(given) == 1 and isinstance(given[0], Subpopulation)):
            refuse(self, f"the population of {name}", "one Subpopulation", given)
        if keywords := [key for key, default in _RUN_DEFAULTS.items() if getattr(island, key) != default]:
            raise ValueError(
                f"IslandModel: {name} was given {', '.join(keywords)}. "
                "All islands share one run, so give run keywords to the IslandModel."
            )
        if events := [event for event, *_ in island._callbacks if event in self._own_events]:
            raise ValueError(f"IslandModel: {name} never publishes {events[0]!r}. Register on the IslandModel.")
        if island.checkpointed_batches and self.checkpoint is not None:
            refuse(self, "checkpoint", f"None, as {name} has checkpointed_batches", self.checkpoint)

    def _informed(self) -> Sequence[Algorithm]:
        """Return the islands' algorithms, after telling them what they may ask about the run."""
        assert self._run is not None
        generation, has_limit = self.generation_num, self.has_limit
        for island, lane in zip(self._islands, self._run.lanes, strict=True):
            island._host = Host(generation, bool(lane.verdict.noisy), has_limit)
        return self._islands

    def _active(self) -> list[int]:
        return [index for index, island in enumerate(self._islands) if not island.has_converged()]

    def _migrants(self, active: list[int]) -> dict[int, Batch | None]:
        """Return the contenders of each island that has newcomers. A ring passes over those that rest."""
        subpopulations = self.population.sub_populations
        bound_for: dict[int, list[tuple[Subpopulation, Batch]]] = {}
        for origin, partners in zip(subpopulations, self._partners, strict=True):
            leaving = emigrants(origin.batch, self.n_migrants, self.rng)
            for index in [other for other in partners if other in active][: 1 if self.topology == "ring" else None]:
                bound_for.setdefault(index, []).append((origin, leaving))
        contenders: dict[int, Batch | None] = {}
        for index, parties in bound_for.items():
            home = subpopulations[index]
            if newcomers := arrivals(home, parties):
                contenders[index] = home.batch.concatenate(newcomers) if scores_everyone(home) else newcomers
        return contenders


def _subpopulation(island: Subpopulation | Algorithm) -> Subpopulation:
    return island.population.sub_populations[0] if isinstance(island, Algorithm) else island
