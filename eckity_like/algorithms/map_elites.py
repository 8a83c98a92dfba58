"""MAP-Elites (Mouret and Clune, 2015), on any genome."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np
from overrides import override

from eckity_like.algorithms.grid import Grid, GridArchive
from eckity_like.core.algorithm import Algorithm
from eckity_like.core.arrays import Array, as_floats, random_below
from eckity_like.core.batch import Batch
from eckity_like.core.checks import check_number, refuse
from eckity_like.core.component import chosen_hook
from eckity_like.core.creator import Creator
from eckity_like.core.genomes import Genomes
from eckity_like.core.operator import GeneticOperator
from eckity_like.core.options import RunOptions
from eckity_like.core.population import Population
from eckity_like.core.subclassing import is_ours
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.genomes.vector.crossovers import SimulatedBinaryCrossover
from eckity_like.genomes.vector.iso_line import IsoLineCrossover
from eckity_like.genomes.vector.mutations import PolynomialMutation

_CHILDREN_OF_EACH = 3


class MapElites(Algorithm):
    """Keeps the best individual of each cell in a grid of behaviours, and breeds from them all.

    The evaluator returns ``Evaluation(fitness, behaviour=...)``. The result is `elites_`, or `archive_` as a table.
    ``history_`` has ``n_elites``, ``coverage``, ``qd_score`` and ``n_outside``.

    Parameters
    ----------
    population : Subpopulation
        Any genome. Its individuals are the latest children, and its size is their number.
        Floats within bounds are varied by `IsoLineCrossover`, unless it or its evaluator names operators.
    behaviour_bounds : (low, high) or list of them, optional
        The grid's range: one pair for all dimensions, or one for each. A behaviour outside it gets no cell.
        By default the evaluator's ``behaviour_bounds``.
    bins : int or list of int, optional
        The intervals along each dimension. By default about 2,500 cells in all, and from 2 to 100 along each.
    focus : float, default=0.75
        The largest share of the parents that are the elites who last improved the archive most. The others are any
        elites, drawn evenly or by ``selection_methods``. With 0, this is the paper's algorithm.
    qd_offset : float, optional
        The QD score adds up by how much each elite is better than this. By default the evaluator's
        ``worst_fitness``, or else the worse of zero and the first generation's worst. Give it to compare runs.
    **options
        The run keywords of `Algorithm`.

    Examples
    --------
    >>> import eckity_like as ek
    >>> bowl = ek.BatchEvaluator(lambda x: ek.Evaluation((x**2).sum(axis=1), behaviour=x[:, :2]))
    >>> vectors = ek.Subpopulation(bowl, ek.GAFloatVectorCreator(5, bounds=(-1, 1)))
    >>> len(MapElites(vectors, behaviour_bounds=(-1, 1), bins=10, max_generation=20, random_seed=0).evolve().elites_)
    100
    """

    several_subpopulations = False
    checkpointed_attributes = ("_offset", "_promising", "_retested")
    checkpointed_batches = ("_contents",)
    # The population that the archive took in last. Any other has been edited, or has had immigrants.
    _latest: Batch | None = None

    def __init__(
        self,
        population: Subpopulation | Sequence[Subpopulation] | Population,
        *,
        behaviour_bounds: Any = None,
        bins: int | Sequence[int] | None = None,
        focus: float = 0.75,
        qd_offset: float | None = None,
        **options: Unpack[RunOptions],
    ) -> None:
        super().__init__(population, **options)
        self.behaviour_bounds = behaviour_bounds
        self.bins = bins
        self.focus = focus
        self.qd_offset = qd_offset

    @property
    def elites_(self) -> list[Any]:
        """The best individual of each cell that has a feasible one, best first."""
        archive = self._shown_archive("elites_")
        return archive.take(archive.best_first()).individuals() if archive.size else []

    @property
    def archive_(self) -> Any:
        """A DataFrame with a row for each of `elites_`: ``fitness``, ``behaviour_0``, ... and ``cell_0``, ..."""
        import pandas as pd

        archive = self._shown_archive("archive_")
        rows, grid = archive.best_first(), archive.grid
        fitness, behaviours = np.empty(0), np.empty((0, len(grid.bins) if grid else 0))
        if len(rows):
            elites = archive.take(rows)
            fitness, behaviours = elites.objectives[:, 0], elites.details["behaviour"]
        tables = {"behaviour": behaviours, "cell": grid.intervals(archive.cells[rows]) if grid else behaviours}
        columns = {f"{name}_{i}": column for name, table in tables.items() for i, column in enumerate(table.T)}
        return pd.DataFrame({"fitness": fitness, **columns})

    @property
    def grid_(self) -> Grid | None:
        """The ``low``, ``high`` and ``bins`` of each dimension, or None if no individual has had a behaviour."""
        return self._shown_archive("grid_").grid

    @property
    def qd_offset_(self) -> float | None:
        """The fitness from which ``qd_score`` counts."""
        return self._shown_archive("qd_offset_").offset

    @override
    def default_operators(self, creator: Creator, genomes: Genomes) -> list[GeneticOperator]:
        operators = creator.default_operators(genomes)
        is_for_floats = list(map(type, operators)) == [SimulatedBinaryCrossover, PolynomialMutation]
        # Those two seldom move many genes the same way, which is what reaches the far cells.
        return (
            [IsoLineCrossover()]
            if is_for_floats and is_ours(chosen_hook(creator, "default_operators")[1])
            else operators
        )

    @override
    def start_search(self) -> None:
        self._subpopulation = subpopulation = self.population.sub_populations[0]
        subpopulation.refuse_elitism("left out, as the archive keeps the elites")
        check_number(self, "focus", 0, 1)
        check_number(self, "qd_offset", optional=True)
        if subpopulation.evaluator is not None:
            # Every elite is a result, so none may have an estimated score.
            subpopulation.active_evaluator.may_estimate = False
        offset = getattr(subpopulation.evaluator, "worst_fitness", None) if self.qd_offset is None else self.qd_offset
        self._archive = GridArchive(
            self._checked_bounds(), self._checked_bins(), None if offset is None else float(offset)
        )
        self._latest = None
        # Rows of the archive: those that the last generation improved most, and those being scored again.
        self._promising = self._retested = np.empty(0, np.intp)

    @override
    def start_from(self, populations: Sequence[Batch]) -> None:
        self._take_in(populations[0])

    @override
    def propose(self) -> Sequence[Batch | None]:
        subpopulation, archive = self._subpopulation, self._archive
        population, count = subpopulation.batch, subpopulation.population_size
        if population is not self._latest:
            self._take_in(population)
        size = count + -count % subpopulation.group_size()
        children = subpopulation.vary(self._parents(size))
        children = children if size == count else children.take(np.arange(count))
        self._retested = self._rows_to_retest(count) if self.noisy_ else self._retested[:0]
        return [children.concatenate(archive.take(self._retested)) if len(self._retested) else children]

    @override
    def accept(self, contenders: Sequence[Batch]) -> Sequence[Batch]:
        if len(self._retested):
            self._archive.vacate(self._retested)
        rows, improvements = self._take_in(contenders[0])
        count = int(self.focus * self._subpopulation.population_size) // _CHILDREN_OF_EACH
        self._promising = rows[(-improvements).argsort(kind="stable")[: min(count, np.count_nonzero(improvements))]]
        return contenders

    @override
    def before_rescoring(self, subpopulation: Subpopulation) -> None:
        if self._archive.size:
            subpopulation.batch = subpopulation.batch.concatenate(self._archive.take(self._archive.occupied()))
        self._archive, self._promising = self._archive.load(None), self._promising[:0]

    @override
    def history_figures(self, populations: Sequence[Batch]) -> Mapping[str, float]:
        if populations[0] is self._latest:
            return self._archive.figures()
        return self._archive.figures_with(self._subpopulation.batch, *populations)

    @override
    def doubt_about_result(self) -> str | None:
        columns = self._shown_run("history_").history.columns()
        if columns["n_elites"][-1] and 2 * columns["n_outside"].sum() <= self.n_evaluations_:
            return None
        return (
            "Most individuals of this run got no cell, as their behaviour was not within behaviour_bounds. "
            "Compare those with best_of_run_.fitness.details['behaviour']."
        )

    def _take_in(self, population: Batch) -> tuple[Array, Array]:
        won = self._archive.add(population)
        self._latest = population
        return won

    def _parents(self, count: int) -> Batch:
        subpopulation, archive, rng = self._subpopulation, self._archive, self.rng
        rows, promising = archive.draw(rng, count), self._promising.repeat(_CHILDREN_OF_EACH)[:count]
        if not len(rows):
            return subpopulation.batch.take(random_below(rng, len(subpopulation.batch), count))
        if subpopulation.selection_methods is not None and len(promising) < count:
            chosen = subpopulation.select_parents(count - len(promising), archive.take(archive.occupied()))
            return chosen.concatenate(archive.take(promising)).take(rng.permutation(count))
        rows[: len(promising)] = promising
        rng.shuffle(rows)
        return archive.take(rows)

    def _rows_to_retest(self, count: int) -> Array:
        """Choose elites to score again, or one lucky score would hold a cell for ever."""
        rows = self._archive.draw(self.rng, count)
        # With noise, best_of_run_ is the best of the latest generation, which should then have the best elite.
        return np.union1d(rows, [self._archive.best_row()]) if len(rows) else rows

    def _archive_with(self, *unfinished: Batch) -> GridArchive:
        """Return the archive as it would be with the population and more, without advancing the run."""
        population = self._subpopulation.batch
        if population is self._latest and not unfinished:
            return self._archive
        archive = self._archive.load(self._archive.contents())
        for batch in (population, *unfinished):
            archive.add(batch)
        return archive

    def _shown_archive(self, name: str) -> GridArchive:
        if self._host is None and (run := self._shown_run(name)) is self._cut_run:
            return self._archive_with(run.lanes[0].scored_so_far())
        return self._archive_with()

    def _checked_bounds(self) -> Array:
        given = self.behaviour_bounds
        given = getattr(self._subpopulation.evaluator, "behaviour_bounds", None) if given is None else given
        bounds = as_floats(given)
        is_shaped = bounds is not None and bounds.ndim in (1, 2) and bounds.shape[-1] == 2 and bounds.size
        if bounds is None or not (is_shaped and np.isfinite(bounds).all() and (np.diff(bounds) > 0).all()):
            wanted = "the range of the behaviours: finite (low, high) with low < high, or a list with one per dimension"
            refuse(self, "behaviour_bounds", wanted, given)
        return bounds

    def _checked_bins(self) -> Array | None:
        if self.bins is None:
            return None
        bins = as_floats(self.bins)
        is_whole = bins is not None and np.asarray(self.bins).dtype.kind in "iu"
        if bins is None or not is_whole or bins.ndim > 1 or not ((bins >= 1) & (bins <= 10**9)).all():
            refuse(self, "bins", "an integer from 1 to a billion, or a list with one per dimension", self.bins)
        return bins

    # The archive, in the forms that a checkpoint takes.

    @property
    def _offset(self) -> float | None:
        return self._archive.offset

    @_offset.setter
    def _offset(self, offset: float | None) -> None:
        self._archive.offset = offset

    @property
    def _contents(self) -> list[Batch | None]:
        return [self._archive.contents()]

    @_contents.setter
    def _contents(self, contents: list[Batch | None]) -> None:
        self._archive = self._archive.load(contents[0])
