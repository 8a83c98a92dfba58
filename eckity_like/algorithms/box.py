"""An unbounded space that folds smoothly onto the bounds, for algorithms that take Gaussian steps."""

import math

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.core.compilation import helper, kernel
from eckity_like.genomes.vector.ranges import Ranges

# Half the width of each bend. A wider one curves narrow valleys that pass through it, which slows the search.
_MARGIN = 0.01
# Wider steps than this would fold back on themselves, and selection could no longer narrow them.
WIDEST_STEP = 1 / 3
# Far from underflow, even when squared.
SMALLEST_STEP = 1e-100
# The rows of the table that the kernels read: the bounds as coordinates, the linear map, and the bounds as genes.
_FIRST, _LAST, _ORIGIN, _UNIT, _LOW, _HIGH = range(6)


class Box:
    """Maps points to genes within bounds. A point has a coordinate for each gene that can vary, in units of its range.

    The map is linear but for a parabola near each bound, and continues as its mirror image beyond.
    An optimum on a bound thus becomes a smooth minimum like any other, where clipping would make a plateau.
    """

    def __init__(self, ranges: Ranges) -> None:
        low, high = ranges.low.astype(float), ranges.high.astype(float)
        # With nothing to vary, one idle coordinate saves every algorithm a special case.
        self.free = np.flatnonzero(low < high) if (low < high).any() else np.array([0])
        self._template, low, high = low, low[self.free], high[self.free]
        # Measuring from zero, where the bounds allow, keeps the precision of small genes.
        origin = np.clip(0.0, low, high)
        with np.errstate(over="ignore"):
            unit = np.minimum(high - low, np.finfo(float).max)
        divisor = np.where(unit > 0, unit, 1.0)
        self.widest_range = float(divisor.max())
        self._first, self._last = (low - origin) / divisor, np.where(unit > 0, (high - origin) / divisor, 1.0)
        self._table = np.array([self._first, self._last, origin, divisor, low, high])

    def genes(self, points: Array) -> Array:
        """Return the genes for each row of ``points``."""
        values = np.empty(points.shape)
        _fold(points, self._table, values)
        if len(self.free) == len(self._template):
            return values
        genes = np.tile(self._template, (len(points), 1))
        genes[:, self.free] = values
        return genes

    def points(self, genes: Array, near: Array | None = None) -> Array:
        """Return points that have these genes: of all the mirror images, those nearest to ``near``."""
        points = genes.take(self.free, axis=-1).astype(float, copy=False)
        _unfold(points.reshape(-1, len(self.free)), self._table, self._first if near is None else near)
        return points

    def random_point(self, rng: np.random.Generator) -> Array:
        """Draw a point uniformly."""
        return rng.uniform(self._first, self._last)


@helper
def _mirrored(point: float, first: float, last: float) -> tuple[float, bool]:
    """Return the image of ``point`` between the two nearest mirrors, and whether it is reversed."""
    lower_mirror, period = first - _MARGIN, 2 * (last - first + 2 * _MARGIN)
    if lower_mirror <= point <= last + _MARGIN:
        return point, False
    point -= np.rint((point - lower_mirror) / period) * period
    return (2 * lower_mirror - point, True) if point < lower_mirror else (point, False)


@kernel
def _fold(points: Array, table: Array, genes: Array) -> None:
    for row in range(len(points)):
        for j in range(points.shape[1]):
            first, last = table[_FIRST, j], table[_LAST, j]
            point = _mirrored(points[row, j], first, last)[0]
            below, above = max(first + _MARGIN - point, 0.0), max(point - (last - _MARGIN), 0.0)
            point += (below * below - above * above) * (0.25 / _MARGIN)
            genes[row, j] = min(max(point * table[_UNIT, j] + table[_ORIGIN, j], table[_LOW, j]), table[_HIGH, j])


@kernel
def _unfold(values: Array, table: Array, near: Array) -> None:
    """Turn genes into points, in place."""
    for row in range(len(values)):
        for j in range(values.shape[1]):
            first, last = table[_FIRST, j], table[_LAST, j]
            point = (values[row, j] - table[_ORIGIN, j]) / table[_UNIT, j]
            depth = min(point - first, last - point)
            if depth < _MARGIN:
                inward = math.sqrt(4 * _MARGIN * max(depth, 0.0)) - _MARGIN
                point = first + inward if point - first < last - point else last - inward
            image, reverse = _mirrored(near[j], first, last)
            if image != near[j]:
                point = near[j] + (image - point if reverse else point - image)
            values[row, j] = point
