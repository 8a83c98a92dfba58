"""An unbounded space that folds smoothly onto the bounds, for algorithms that take Gaussian steps."""

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.genomes.vector.ranges import Ranges

# Half the width of each bend. A wider one curves narrow valleys that pass through it, which slows the search.
_MARGIN = 0.01
# Wider steps than this would fold back on themselves, and selection could no longer narrow them.
WIDEST_STEP = 1 / 3
# Far from underflow, even when squared.
SMALLEST_STEP = 1e-100


class Box:
    """Maps points to genes within bounds. A point has a coordinate for each gene that can vary, in units of its range.

    The map is linear but for a parabola near each bound, and continues as its mirror image beyond.
    An optimum on a bound thus becomes a smooth minimum like any other, where clipping would make a plateau.
    """

    def __init__(self, ranges: Ranges) -> None:
        low, high = ranges.low.astype(float), ranges.high.astype(float)
        # With nothing to vary, one idle coordinate saves every algorithm a special case.
        self.free = np.flatnonzero(low < high) if (low < high).any() else np.array([0])
        self._template, self._low, self._high = low, low[self.free], high[self.free]
        # Measuring from zero, where the bounds allow, keeps the precision of small genes.
        self._origin = np.clip(0.0, self._low, self._high)
        with np.errstate(over="ignore"):
            self._unit = np.minimum(self._high - self._low, np.finfo(float).max)
        self._divisor = np.where(self._unit > 0, self._unit, 1.0)
        self._first = (self._low - self._origin) / self._divisor
        self._last = np.where(self._unit > 0, (self._high - self._origin) / self._divisor, 1.0)
        self._middle, self._straight = (self._first + self._last) / 2, (self._last - self._first) / 2 - _MARGIN
        self._period = 2 * (self._last - self._first + 2 * _MARGIN)

    def genes(self, points: Array) -> Array:
        """Return the genes for each row of ``points``."""
        offsets = points - self._middle
        depths = np.abs(offsets) - self._straight
        deepest = depths.max()
        if deepest > 2 * _MARGIN:
            points = self._mirrored(points)[0]
            offsets = points - self._middle
            depths = np.abs(offsets) - self._straight
        if deepest > 0:
            depths *= depths * (depths > 0) / (4 * _MARGIN)
            points = points - np.copysign(depths, offsets, out=depths)
        values = points * self._unit
        values += self._origin
        if deepest > 0:
            np.minimum(np.maximum(values, self._low, out=values), self._high, out=values)
        if len(self.free) == len(self._template):
            return values
        genes = np.tile(self._template, (len(points), 1))
        genes[:, self.free] = values
        return genes

    def points(self, genes: Array, near: Array | None = None) -> Array:
        """Return points that have these genes: of all the mirror images, those nearest to ``near``."""
        points = (genes.take(self.free, axis=-1) - self._origin) / self._divisor
        depth = np.minimum(points - self._first, self._last - points)
        if depth.min() < _MARGIN:
            inward = np.sqrt(4 * _MARGIN * np.maximum(depth, 0)) - _MARGIN
            unbent = np.where(points < self._middle, self._first + inward, self._last - inward)
            points = np.where(depth < _MARGIN, unbent, points)
        if near is None:
            return np.asarray(points)
        image, reverse = self._mirrored(near)
        return np.where(image == near, points, near + np.where(reverse, image - points, points - image))

    def random_point(self, rng: np.random.Generator) -> Array:
        """Draw a point uniformly."""
        return rng.uniform(self._first, self._last)

    def _mirrored(self, points: Array) -> tuple[Array, Array]:
        """Return the images of ``points`` between the two nearest mirrors, and which are reversed."""
        lower_mirror = self._first - _MARGIN
        points = points - np.rint((points - lower_mirror) / self._period) * self._period
        beyond = points < lower_mirror
        return np.maximum(points, 2 * lower_mirror - points), beyond
