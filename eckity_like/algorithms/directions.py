"""Reference directions: rays from the ideal point, along which NSGA-III and MOEA/D spread a front."""

import math
import zlib
from collections.abc import Sequence
from functools import lru_cache
from numbers import Integral
from typing import Any, ClassVar, Unpack

import numpy as np
from overrides import override

from eckity_like.algorithms.indicators import Indicator
from eckity_like.algorithms.multi_objective import MultiObjectiveAlgorithm
from eckity_like.algorithms.survival import refuse_elitism, span
from eckity_like.core.arrays import Array, as_floats, read_only
from eckity_like.core.batch import Batch
from eckity_like.core.checks import refuse
from eckity_like.core.compilation import helper, kernel
from eckity_like.core.options import RunOptions
from eckity_like.core.population import Population
from eckity_like.core.subpopulation import Subpopulation

# A point is on an axis if its other objectives are within this share of their scales.
_ON_AXIS = 1e-3
# Up to this many pairs of a point and a direction, a table of angles is quicker than a k-d tree.
_FEW_PAIRS = 1_000_000


def reference_directions(n_objectives: int, count: int) -> Array:
    """Return ``count`` well-spread directions, as rows of non-negative numbers that sum to 1.

    They are the largest Das-Dennis lattice that fits, which includes the axes, and then the points that fill
    its widest holes. With fewer directions than objectives, each takes an equal share of the objectives.

    Examples
    --------
    >>> reference_directions(2, 3).tolist()
    [[0.0, 1.0], [0.5, 0.5], [1.0, 0.0]]
    """
    for name, value in ("n_objectives", n_objectives), ("count", count):
        if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
            raise ValueError(f"reference_directions: {name} must be an integer of at least 1, not {value!r}.")
    return _spread(int(n_objectives), int(count)).copy()


@lru_cache(maxsize=8)
def _spread(n_objectives: int, count: int) -> Array:
    if n_objectives == 1:
        return np.ones((count, 1))
    if count < n_objectives:
        shares = np.arange(n_objectives) % count == np.arange(count)[:, None]
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))
    steps = 1
    while math.comb(steps + n_objectives, steps + 1) <= count:
        steps += 1
    lattice = _lattice(n_objectives, steps)
    return np.concatenate([lattice, _holes(n_objectives, steps, count - len(lattice))]) / steps


def _lattice(n_objectives: int, total: int) -> Array:
    """Return every row of whole numbers that sum to ``total``."""
    rows, left = np.zeros((1, 0)), np.array([total])
    for _ in range(n_objectives - 1):
        counts = left + 1
        column = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
        rows, left = np.column_stack([rows.repeat(counts, axis=0), column]), left.repeat(counts) - column
    return np.column_stack([rows, left])


def _holes(n_objectives: int, total: int, count: int) -> Array:
    """Return points between those of a lattice, each as far as can be from it and from the earlier ones."""
    if not count:
        return np.zeros((0, n_objectives))
    centres = [_lattice(n_objectives, total - k) + k / n_objectives for k in range(1, min(n_objectives, total + 1))]
    points = np.concatenate([*centres, _lattice(n_objectives, total + 1) * total / (total + 1)])
    # The nearest lattice point rounds up the largest remainders.
    remainders = np.sort(points % 1, axis=1)[:, ::-1]
    room = np.square(remainders - (np.arange(n_objectives) < remainders.sum(axis=1, keepdims=True) - 0.5)).sum(axis=1)
    lengths, apart, chosen = np.square(points).sum(axis=1), np.full(len(points), 2.0 * total**2), []
    for _ in range(count):
        # Many holes are equally wide. Of those, take the farthest from the ones filled.
        row = (np.minimum(room, apart) + 1e-3 / total**2 * apart).round(9).argmax()
        np.minimum(apart, lengths - 2 * (points @ points[row]) + lengths[row], out=apart)
        chosen.append(row)
    return np.asarray(points[chosen])


class Rays:
    """Directions, ready for finding the nearest.

    Attributes
    ----------
    units : ndarray of shape (n, n_objectives)
        The directions, at length 1.
    """

    def __init__(self, directions: Array) -> None:
        directions = directions / directions.max(axis=1, keepdims=True)
        self.units = read_only(directions / np.linalg.norm(directions, axis=1, keepdims=True))
        self._columns = np.ascontiguousarray(self.units.T)
        self._tree: Any = None
        self._neighbours = np.zeros((0, 0), np.intp)

    def nearest(self, points: Array) -> Array:
        """Return the direction at the smallest angle from each point."""
        if len(points) * len(self.units) <= _FEW_PAIRS:
            return np.asarray((points @ self._columns).argmax(axis=1))
        if points.shape[1] == 1:
            return np.zeros(len(points), np.intp)
        lengths = np.linalg.norm(points, axis=1, keepdims=True)
        return np.asarray(self._search().query(points / (lengths + (lengths == 0)))[1])

    def neighbours(self, count: int) -> Array:
        """Return for each direction the nearest ``count``, or all if there are fewer, itself included."""
        size, n_objectives = self.units.shape
        count = min(count, size)
        if self._neighbours.shape[1] != count:
            if n_objectives == 1:  # all directions are the same, so make a ring of them
                self._neighbours = (np.arange(size)[:, None] + np.arange(count) - count // 2) % size
            else:
                self._neighbours = self._search().query(self.units, count)[1].reshape(size, count)
        return self._neighbours

    def _search(self) -> Any:
        if self._tree is None:
            from scipy.spatial import KDTree

            self._tree = KDTree(self.units)
        return self._tree


class DirectedAlgorithm(MultiObjectiveAlgorithm):
    """An algorithm that spreads its population along reference directions, in normalised objectives.

    Parameters
    ----------
    population, reference_directions, indicators, **options
        As in `NSGA3`.
    """

    checkpointed_attributes: ClassVar[tuple[str, ...]] = ("_ideal", "_extremes", "_scale", "_witness")

    # The best cost seen in each objective, the points seen nearest to each axis, and the unit of each objective.
    _ideal: Any = None
    _extremes: Any = None
    _scale: Any = None
    # A checksum of the scores of the population that those belong to.
    _witness: Any = None
    # The latest rays, after what they were made from.
    _made: tuple[Any, int, int, Rays] | None = None

    def __init__(
        self,
        population: Subpopulation | Sequence[Subpopulation] | Population,
        *,
        reference_directions: Any = None,
        indicators: Indicator | Sequence[Indicator] | None = None,
        **options: Unpack[RunOptions],
    ) -> None:
        super().__init__(population, indicators=indicators, **options)
        self.reference_directions = reference_directions

    @override
    def default_population_size(self, subpopulation: Subpopulation) -> int:
        if self.reference_directions is None:
            return super().default_population_size(subpopulation)
        return len(self._given_directions())

    @override
    def start_search(self) -> None:
        super().start_search()
        refuse_elitism(self)
        self._ideal = self._extremes = self._scale = self._witness = self._made = None
        if self.reference_directions is not None:
            self._given_directions()

    @override
    def start_from(self, populations: Sequence[Batch]) -> None:
        if np.isfinite(populations[0].objectives).any():
            self.rays(populations[0].objectives.shape[1])

    def rays(self, n_objectives: int) -> Rays:
        """Return the directions given, or else one for each individual."""
        given, size, made = self.reference_directions, self.subpopulation.population_size, self._made
        if made is None or made[0] is not given or made[1:3] != (n_objectives, size):
            directions = _spread(n_objectives, size) if given is None else self._given_directions()
            if directions.shape[1] != n_objectives:
                wanted = f"rows of {n_objectives} number(s), one for each objective that the evaluator returns"
                refuse(self, "reference_directions", wanted, directions[0].tolist())
            made = self._made = given, n_objectives, size, Rays(directions)
        return made[3]

    def ideal_and_scale(self, leaders: Array, on_front: Array) -> tuple[Array, Array]:
        """Learn from the costs of the least handicapped, and return where the front starts and how far it goes."""
        first = self._ideal is None
        self._ideal, reach = span(leaders, on_front, np.empty(0) if first else self._ideal)
        extremes, scale = (leaders[:0], reach) if first else (self._extremes, self._scale)
        self._extremes, self._scale = _intercepts(leaders, on_front, extremes, self._ideal, reach, scale)
        return self._ideal, self._scale

    def check_memory(self, contenders: Batch) -> None:
        """Forget the points seen if the parents, who come first, have changed: by noise, an edit or a new evaluator."""
        if self._witness != _summary(contenders, len(self.subpopulation.batch)):
            self._ideal = self._extremes = self._scale = None

    def remember(self, population: Batch) -> Batch:
        """Note what `check_memory` needs of the next population, and return it."""
        if population.violation is None or not population.violation.min():
            self._witness = _summary(population, len(population))
        else:
            self._witness = None  # infeasible points say nothing of the feasible front
        return population

    def _given_directions(self) -> Array:
        directions = as_floats(self.reference_directions)
        if (
            directions is None
            or directions.ndim != 2
            or not directions.size
            or not (np.isfinite(directions).all() and directions.min() >= 0 and directions.any(axis=1).all())
        ):
            wanted = "rows of non-negative numbers, one per objective and not all zero, or None"
            refuse(self, "reference_directions", wanted, self.reference_directions)
        return directions


def _summary(batch: Batch, count: int) -> int:
    return zlib.crc32(batch.objectives[:count].tobytes())


@kernel
def _intercepts(
    costs: Array, on_front: Array, known: Array, ideal: Array, reach: Array, scale: Array
) -> tuple[Array, Array]:
    """Return the point nearest each axis, of the front or ``known``, and where their plane cuts the axes.

    No intercept lies beyond both the front's ``reach`` and those points. With no usable plane, that is the result.
    """
    size = len(ideal)
    extremes, least, point = np.zeros((size, size)), np.full(size, np.inf), np.empty(size)
    for row in range(-len(known), len(costs)):
        if row < 0 or on_front[row]:
            source, total = known[row] if row < 0 else costs[row], 0.0
            for axis in range(size):
                point[axis] = (source[axis] - ideal[axis]) / min(scale[axis], reach[axis])
                total += point[axis]
            for axis in range(size if abs(total) < 1e100 else 0):
                distance = max(point[axis], (total - point[axis]) / _ON_AXIS)
                if distance <= least[axis]:
                    least[axis] = distance
                    for objective in range(size):
                        extremes[axis, objective] = source[objective]
    if least[0] == np.inf:  # every point has an infinite cost
        return extremes[:0], reach
    limits, system = reach.copy(), np.ones((size, size + 1))
    for objective in range(size):
        for axis in range(size):
            limits[objective] = max(limits[objective], extremes[axis, objective] - ideal[objective])
        for axis in range(size):
            system[axis, objective] = (extremes[axis, objective] - ideal[objective]) / limits[objective]
    if _solve(system):
        for axis in range(size):
            limits[axis] /= max(system[axis, size], 1.0)
    return extremes, limits


@helper
def _solve(system: Array) -> bool:
    """Leave a linear system's solution in its last column, and tell whether that is positive and well defined."""
    size = len(system)
    for pivot in range(size):
        if not system[pivot, pivot] > 1e-6:  # each extreme point should lead on its own axis
            return False
        for column in range(size, pivot - 1, -1):
            system[pivot, column] /= system[pivot, pivot]
            for row in range(size):
                if row != pivot:
                    system[row, column] -= system[row, pivot] * system[pivot, column]
    least = np.inf
    for row in range(size):
        least = min(least, system[row, size])
    return least > 0
