"""The features as the search sees them: standardised, and cut into bins at round numbers."""

import math

import numpy as np

from eckity_like.core.arrays import Array

# The rows from which edges are taken.
_MOST_ROWS = 20_000
# A column that reaches further, in standard deviations, has outliers that a power or a product would blow up.
_TAME = 8
_LARGEST = 1.7e308


class Grid:
    """Bin ``b`` of a column holds the values above its edge ``b``, up to and with edge ``b + 1``.

    Parameters
    ----------
    X : ndarray of shape (n, d)
        The features, in an order as good as shuffled.
    y : ndarray of shape (n,)
        The class numbers. Rare classes get as many edges as common ones.

    Attributes
    ----------
    bins, values : ndarray of shape (d, n)
        Each cell's bin, and ``(x - centre) / scale``. A column of two levels has the values -1 and 1.
    edges : list of ndarray
        In the user's units. The first and last are about the column's extremes.
    knots, middles : ndarray of shape (d, 256)
        The edges, and each bin's mean, in the units of ``values``.
    n_bins, is_code, is_tame : ndarray of shape (d,)
        The number of bins; whether the column has a few whole numbers; whether it is free of outliers.
    cores : ndarray of shape (d, 2)
        Where outliers make up most of a column's variance, the edges between which the rest lies. Otherwise zeros.
    """

    def __init__(self, X: Array, y: Array) -> None:
        n, d = X.shape
        self.bins, self.values = np.empty((d, n), np.uint8), np.empty((d, n), np.float32)
        self.knots, self.middles = np.zeros((2, d, 256), np.float32)
        self.centres, self.scales = np.zeros(d), np.ones(d)
        self.is_code, self.is_tame = np.zeros((2, d), bool)
        self.cores = np.zeros((d, 2), np.int64)
        self.edges: list[Array] = []
        rows = first_rows(y, _MOST_ROWS)
        sizes = np.bincount(y[rows])
        shares = (1 / sizes / len(sizes) + 1 / len(rows))[y[rows]] / 2
        n_bins = int(np.clip(1.5 * n**0.5, 16, 160))
        for first in range(0, d, 64):
            for column, x in enumerate(np.ascontiguousarray(X[:, first : first + 64].T), first):
                self._add(column, x, _inner_edges(x[rows], y[rows], shares, n_bins))
        self.n_bins = np.array([len(edges) - 1 for edges in self.edges])
        self.varying = np.flatnonzero(self.n_bins > 1)

    def least_variance(self) -> float:
        """Return the variance along the faintest direction, leaving out those that are only rounding."""
        sample = self.values[self.varying[:300], :2000].astype(float)
        variances = np.linalg.eigvalsh(np.atleast_2d(np.cov(sample)))
        return float(variances[variances > 1e-12].min(initial=1))

    def _add(self, column: int, x: Array, inner: Array) -> None:
        low, high = float(x.min()), float(x.max())
        if not len(inner) and low < high:
            inner = roundest(np.array([low]), np.array([high]))
        self.bins[column] = bins = inner.searchsorted(x)
        if low == high:
            self.edges.append(np.array([low, high]))
            self.values[column] = 0
            return
        size = max(-low, high)
        scale = float(np.std(x / size)) * size or size
        if len(inner) == 1 and ((x == low) | (x == high)).all():
            centre, scale = low / 2 + high / 2, high / 2 - low / 2 or size
        else:
            # The mean of a column with outliers is far from all its other values, which float32 would then merge.
            middle = np.clip(np.mean(x / size) * size, inner[0], inner[-1])
            centre = float(roundest(np.array([middle - scale / 3]), np.array([middle + scale / 3]), 0)[0])
        extremes, slack = np.array([low, high]), np.abs(np.array([low, high]) / 2 - inner[[0, -1]] / 2)
        ends = roundest(np.maximum(extremes, slack - _LARGEST) - slack, np.minimum(extremes, _LARGEST - slack) + slack)
        self.edges.append(np.concatenate([ends[:1], inner, ends[1:]]))
        self.centres[column], self.scales[column] = centre, scale
        self.values[column] = values = (x / 2 - centre / 2) / scale * 2
        self.knots[column, : len(inner) + 2] = (self.edges[-1] / 2 - centre / 2) / scale * 2
        self.middles[column, : len(inner) + 1] = means = np.bincount(bins, values) / np.maximum(np.bincount(bins), 1)
        self.is_code[column] = (
            len(inner) < 64 and high - low < 1e5 and np.array_equal(np.rint(means * scale + centre)[bins], x)
        )
        self.is_tame[column] = np.abs(values).max() < _TAME
        first, last = np.bincount(bins).cumsum().searchsorted([0.02 * len(x), 0.98 * len(x)])
        start, end = self.knots[column, [first + 1, last]]
        if last - first > 4 and 1e-4 * abs(start) + 1e-30 < end - start < 0.7:
            self.cores[column] = first + 1, last


def first_rows(y: Array, count: float) -> Array:
    """Return from ``count`` to twice as many rows: each class's first, and more than their share of the rare ones."""
    sizes, order, places = np.bincount(y), y.argsort(kind="stable"), np.empty(len(y), int)
    places[order] = np.arange(len(y)) - (sizes.cumsum() - sizes)[y[order]]
    return np.flatnonzero(places < count * np.maximum(sizes / len(y), 1 / len(sizes))[y])


def roundest(low: Array, high: Array, margin: float = 0.25) -> Array:
    """Return the number with the fewest digits in each interval, keeping a share ``margin`` of it from both ends."""
    middle, reach = low / 2 + high / 2, (high / 2 - low / 2) * (1 - 2 * margin)
    with np.errstate(all="ignore"):
        powers = np.nan_to_num(np.floor(np.log10(reach)), neginf=0).clip(-300, 300) + np.array([[2], [1], [0]])
        steps = np.rint(middle / 10**powers)
        # Dividing by a whole power of ten gives the very number that its digits would be read as.
        options = np.where(powers < 0, steps / 10**-powers, steps * 10**powers) + 0.0
    fits = (np.abs(options - middle) <= reach * (1 + 1e-9)) & (options >= low) & ((options < high) | (margin == 0))
    found = np.where(fits.any(axis=0), options[fits.argmax(axis=0), np.arange(len(middle))], low)
    far = np.abs(powers[0]) > 19
    found[far] = np.clip([float(f"{value:.15g}") for value in found[far]], low[far], np.nextafter(high[far], -math.inf))
    return found


def _inner_edges(x: Array, y: Array, shares: Array, n_bins: int) -> Array:
    order = x.argsort()
    x, y = x[order], y[order]
    # A cut at place i parts x[i - 1] from x[i].
    cuts = np.flatnonzero(x[1:] > x[:-1]) + 1
    if len(cuts) < max(n_bins, 64):
        return roundest(x[cuts - 1], x[cuts])
    quantiles = shares[order].cumsum().searchsorted(np.arange(1, n_bins) / n_bins)
    # Where a class begins or ends, a threshold may be exact.
    firsts, lasts = (np.unique(labels, return_index=True)[1][:40] for labels in (y, y[::-1]))
    exact, loose = (
        cuts[cuts.searchsorted(at).clip(max=len(cuts) - 1)] for at in (np.append(firsts, len(x) - lasts), quantiles)
    )
    slack = len(x) // (3 * n_bins)
    below, above = x[np.maximum(loose - 1 - slack, 0)], x[np.minimum(loose + slack, len(x) - 1)]
    edges = np.unique(roundest(np.append(x[exact - 1], below), np.append(x[exact], above)))
    return np.asarray(edges[np.unique(x.searchsorted(edges, "right"), return_index=True)[1]])
