"""A grid over the space of behaviours, and the best individual of each of its cells."""

import copy
import math
from typing import Any

import numpy as np

from eckity_like.algorithms.behaviours import behaviours_of
from eckity_like.algorithms.grid_kernels import COST, QUALITY, VIOLATION, compete, locate, reindex
from eckity_like.core.arrays import Array, random_below
from eckity_like.core.batch import Batch
from eckity_like.core.ordering import sort_keys
from eckity_like.core.origins import newcomers

_DEFAULT_CELLS, _MOST_DEFAULT_BINS = 2500, 100
_NO_ROWS = np.empty(0, np.intp)


class Grid:
    """Equal intervals along each dimension. Each holds its lower end, and the last its upper end too.

    Attributes
    ----------
    low, high, bins : ndarray of shape (n_dimensions,)
        The range of each dimension, and its number of intervals.
    n_cells : int
        The product of ``bins``.
    """

    def __init__(self, bounds: Array, bins: Array | None, n_dimensions: int) -> None:
        if bins is None:
            bins = np.array(min(max(round(_DEFAULT_CELLS ** (1 / n_dimensions)), 2), _MOST_DEFAULT_BINS))
        for name, shape in (("behaviour_bounds", bounds.shape[:-1]), ("bins", bins.shape)):
            if shape not in ((), (n_dimensions,)):
                raise ValueError(
                    f"MapElites: {name} has {shape[0]} entries, and a behaviour has {n_dimensions} number(s). "
                    "Give an entry for each number, or one for all that is not in a list."
                )
        self.low, self.high = np.broadcast_to(bounds, (n_dimensions, 2)).T.copy()
        self.bins = np.broadcast_to(bins, n_dimensions).astype(np.int64)
        self.n_cells = math.prod(self.bins.tolist())
        if self.n_cells >= 2**63:
            raise ValueError(
                f"MapElites: a grid of about 1e{math.log10(self.n_cells):.0f} cells is too fine for individuals ever "
                "to compete. Use fewer bins or a shorter behaviour, or NoveltySearch, which needs no grid."
            )

    def intervals(self, cells: Array) -> Array:
        """Turn the numbers of cells into a row for each, of its interval in every dimension."""
        return np.asarray(cells[:, None] // (self.n_cells // self.bins.cumprod()) % self.bins)


class GridArchive:
    """The elite of each cell that has been reached. Its memory follows those cells, and its time the newcomers.

    Attributes
    ----------
    grid : Grid or None
        It waits for the first behaviour, which shows the number of dimensions.
    offset : float or None
        The fitness from which the QD score counts. With None, the first finite scores decide.
    size : int
        The rows in use. A row belongs to its cell for good, but may be vacant.
    cells : ndarray
        The number of each row's cell.
    """

    def __init__(self, bounds: Array, bins: Array | None, offset: float | None) -> None:
        self._layout, self.offset = (bounds, bins), offset
        self.grid: Grid | None = None
        self.size = self._n_feasible = self._n_outside = 0
        self._has_vacancies, self._keeps_elites = False, True
        # The elites, with room to grow. It is edited in place, so only copies leave here.
        self._store: Any = None
        self.cells, self._table = np.empty(0, np.int64), np.empty((4, 0))
        # A hash table from cell to row, at most half full.
        self._index = np.empty(0, np.int32)

    def add(self, batch: Batch) -> tuple[Array, Array]:
        """Give each cell to its best newcomer, unless that is worse than its elite. Doing it twice changes nothing.

        Return the rows that were won, and by how much the cost of each fell: infinitely, if it had none.
        """
        batch, self._n_outside = batch.with_slack(0), 0
        if not (behaviours := behaviours_of(batch)).shape[1]:
            return _NO_ROWS, np.empty(0)
        if self.offset is None:
            self.offset = _default_offset(batch)
        costs = batch.costs
        return self._enter(batch, costs, self._locate(behaviours, costs))

    def vacate(self, rows: Array) -> None:
        """Take the elites out of some rows."""
        self._store.forget(rows)
        self._table[COST, rows], self._table[QUALITY, rows], self._has_vacancies = np.nan, 0, True
        self._n_feasible = len(self._feasible())

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        """Return the rows of ``count`` random elites, or none if there are none."""
        if not self._has_vacancies:
            return random_below(rng, self.size, count if self.size else 0)
        rows = self.occupied()
        return rows[random_below(rng, len(rows), count if len(rows) else 0)]

    def occupied(self) -> Array:
        """Return the rows that have an elite, feasible or not."""
        return (~np.isnan(self._table[COST, : self.size])).nonzero()[0]

    def best_first(self) -> Array:
        """Return the rows of the feasible elites."""
        rows = self._feasible()
        return rows[self._table[COST, rows].argsort(kind="stable")]

    def best_row(self) -> int:
        """Return the row of the best elite."""
        return int(sort_keys(*self._table[[COST, VIOLATION], : self.size]).argmin())

    def take(self, rows: Array) -> Batch:
        """Return copies of the elites at some rows."""
        batch: Batch = self._store.take(rows)
        return batch

    def figures(self) -> dict[str, float]:
        """Return the columns of the history."""
        return {
            "n_elites": self._n_feasible,
            "coverage": self._n_feasible / self.grid.n_cells if self.grid else 0.0,
            "qd_score": float(np.add.reduce(self._table[QUALITY, : self.size])),
            "n_outside": self._n_outside,
        }

    def figures_with(self, *batches: Batch) -> dict[str, float]:
        """Return what `figures` would give after adding some batches, without the cost of copying the genomes."""
        twin = copy.copy(self)
        twin.cells, twin._table, twin._index = self.cells.copy(), self._table.copy(), self._index.copy()
        twin._keeps_elites = False
        for batch in batches:
            twin.add(batch)
        return twin.figures()

    def contents(self) -> Batch | None:
        """Return every row, for `load`."""
        return self.take(np.arange(self.size)) if self.size else None

    def load(self, contents: Batch | None) -> "GridArchive":
        """Return an archive with these settings and other `contents`."""
        twin = GridArchive(*self._layout, self.offset)
        twin.grid = self.grid
        if contents is not None:
            # A vacant row keeps its behaviour, and so its place.
            twin._enter(contents, contents.costs, twin._locate(contents.details["behaviour"], np.zeros(len(contents))))
            if not contents.evaluated.all():
                twin.vacate((~contents.evaluated).nonzero()[0])
        return twin

    def _feasible(self) -> Array:
        rows = self.occupied()
        return np.asarray(rows[self._table[VIOLATION, rows] == 0])

    def _locate(self, behaviours: Array, costs: Array) -> Array:
        if self.grid is None or len(self.grid.bins) != behaviours.shape[1]:
            if self.size:
                raise ValueError("The evaluator's behaviours changed in length. They must have one length throughout.")
            self.grid = Grid(*self._layout, behaviours.shape[1])
        grid = self.grid
        if (needed := min(self.size + len(costs), grid.n_cells)) > len(self.cells):
            self._reserve(min(4 * needed, grid.n_cells))
        found = locate(behaviours, costs, grid.low, grid.high, grid.bins, self._index, self.cells, self.size)
        rows, self.size, self._n_outside = found
        return np.asarray(rows)

    def _reserve(self, capacity: int) -> None:
        spare, index = capacity - len(self.cells), np.full(2 << (capacity - 1).bit_length(), -1, np.int32)
        reindex(self.cells[: self.size], index)
        self.cells, self._index = np.concatenate([self.cells, np.empty(spare, np.int64)]), index
        self._table = np.hstack([self._table, np.full((len(self._table), spare), np.nan)])

    def _enter(self, batch: Batch, costs: Array, rows: Array) -> tuple[Array, Array]:
        violation = batch.violation
        standing = costs, np.zeros(len(costs)) if violation is None else violation
        # Without an offset, every fitness so far is infinitely good.
        quality = batch.objectives[:, 0], self.offset or 0.0, 1.0 if batch.higher_is_better else -1.0
        winners, rows, improvements, n_added = compete(rows, *standing, *quality, self._table)
        self._n_feasible += n_added
        if len(winners) and self._keeps_elites:
            self._keep(batch.take(winners), rows)
        return rows, improvements

    def _keep(self, winners: Batch, rows: Array) -> None:
        if self._store is None or self.size > len(self._store):
            assert self.grid is not None
            most = self.grid.n_cells
            self._store = _with_room(self._store or winners, min(2 * self.size, most), most)
        store = self._store
        store.genomes = store.genomes.overwrite(rows, winners.genomes)
        store.record(rows, winners.objectives, winners.details)
        if winners.origins is not None:
            store.origins = newcomers(len(store)) if store.origins is None else store.origins
            store.origins[rows] = winners.origins


def _with_room(batch: Batch, least: int, most: int) -> Batch:
    roomy = Batch(batch.genomes.with_room(least, most), batch.higher_is_better, batch.fitness_type)
    roomy.record(np.arange(len(batch)), batch.objectives, batch.details)
    roomy.evaluated[: len(batch)] = batch.evaluated
    roomy.origins = None if batch.origins is None else np.resize(batch.origins, len(roomy))
    return roomy


def _default_offset(batch: Batch) -> float | None:
    """Return zero, as is usual, or the worst fitness if that is worse."""
    fitness = batch.objectives[np.isfinite(batch.objectives)]
    if not len(fitness):
        return None
    return float(fitness.min(initial=0) if batch.higher_is_better else fitness.max(initial=0))
