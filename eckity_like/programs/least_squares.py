"""Squared error of many programs at once, with a slope and an intercept fitted to each."""

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.programs.interpreter import Programs
from eckity_like.programs.kernels import add_fit_sums
from eckity_like.programs.lanes import VECTOR_BYTES
from eckity_like.programs.machine import BLOCK_BYTES
from eckity_like.programs.mixing import LEAST_VARIATION

# The data that all programs go through before moving on: about half of a second-level cache.
_TILE_BYTES = 256 * 1024


def fit_lines(outputs: Array, y: Array, weights: Array) -> Array:
    """Return the slope and intercept that best map each row of ``outputs`` to ``y``. The weights sum to one."""
    with np.errstate(all="ignore"):
        # einsum, unlike BLAS, gives a row the same bits whatever batch it is in.
        means, y_mean = np.einsum("ij,j->i", outputs, weights), np.einsum("j,j", y, weights)
        centred = outputs - means[:, None]
        variances = np.einsum("ij,ij,j->i", centred, centred, weights)
        covariances = np.einsum("ij,j->i", centred, (y - y_mean) * weights)
        slopes = np.where(variances <= (LEAST_VARIATION * means) ** 2, 0, covariances / variances)
        slopes[~np.isfinite(variances)] = np.nan
        return np.column_stack([slopes, y_mean - slopes * means])


def aligned_empty(shape: tuple[int, int], dtype: type) -> Array:
    """Allocate a matrix that starts on a cache line."""
    size = shape[0] * shape[1] * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def padded_table(X: Array, y: Array, weights: Array, dtype: type) -> Array:
    """Lay data out for `add_fit_sums`. The weights sum to one."""
    n_rows, n_columns = X.shape
    width = VECTOR_BYTES // np.dtype(dtype).itemsize
    table = aligned_empty((n_columns + 2, n_rows + -n_rows % width), dtype)
    for start in range(0, n_rows, 4096):  # transposing a piece at a time stays in the cache
        table[:-2, start : min(start + 4096, n_rows)] = X[start : start + 4096].T
    table[-2, :n_rows], table[-1, :n_rows] = y, weights * n_rows
    # Padding repeats a real row, so that it can cause no NaN of its own, and weighs nothing.
    table[:, n_rows:], table[-1, n_rows:] = table[:, :1], 0
    return table


def tile_for(table: Array) -> int:
    """Return how many of a table's samples all programs go through before moving on."""
    return int(max(4, _TILE_BYTES // (BLOCK_BYTES * len(table))) * BLOCK_BYTES // table.itemsize)


def column_addresses(table: Array, rows: Array) -> Array:
    """Return where each of the ``rows`` of a table starts."""
    return np.asarray(rows * table.strides[0] + table.ctypes.data)


def suits_single_precision(X: Array) -> bool:
    """Tell whether float32 can resolve every column, with room for products of several."""
    low, high = X.min(axis=0), X.max(axis=0)
    size = np.maximum(-low, high)
    return bool(
        ((low == high) | (high - low > 1e-3 * size)).all() and ((size == 0) | ((size > 1e-4) & (size < 1e5))).all()
    )


class SearchTable:
    """The data laid out for the fused kernel: by column, padded, with the target standardised.

    Parameters
    ----------
    X : ndarray of shape (n, d)
        The features, in float64.
    y, weights : ndarray of shape (n,)
        The target, and weights that sum to one.

    Attributes
    ----------
    resolution : float
        The smallest error that the estimates can tell from zero.
    """

    def __init__(self, X: Array, y: Array, weights: Array) -> None:
        dtype = np.float32 if suits_single_precision(X) else np.float64
        self.y_mean = float(np.einsum("j,j", y, weights))
        self.y_variance = float(np.einsum("j,j", (y - self.y_mean) ** 2, weights))
        self.epsilon = float(np.finfo(dtype).eps)
        self.resolution = 16 * self.epsilon * self.y_variance
        self.table = padded_table(X, (y - self.y_mean) / (self.y_variance**0.5 or 1), weights, dtype)
        self.n_rows, self.tile = len(X), tile_for(self.table)

    def estimate(self, programs: Programs, positions: Array, scaled: bool) -> tuple[Array, Array]:
        """Return each program's mean squared error, roughly and never flattering, and its slope and intercept."""
        sums = np.zeros((len(programs), 4))
        symbols, inputs = programs.primitives.table, column_addresses(self.table, positions)
        add_fit_sums(programs.codes, programs.values, programs.offsets, symbols, self.table, inputs, self.tile, sums)
        with np.errstate(all="ignore"):
            offset, squares = sums[:, 1] / self.n_rows, sums[:, 2] / self.n_rows
            means, variances = sums[:, 0] + offset, squares - offset**2
            covariances = sums[:, 3] * (self.y_variance**0.5 / self.n_rows)
            if scaled:
                varies = variances > (16 * self.epsilon * means) ** 2 + 16 * self.epsilon * squares
                slopes = np.where(varies, covariances / variances, 0)
                errors = self.y_variance - slopes * covariances
            else:
                slopes = np.ones(len(sums))
                errors = variances - 2 * covariances + self.y_variance + (means - self.y_mean) ** 2
            # The margin keeps an exact score ahead of its twins' estimates, which then need no second look.
            errors = np.where(np.isfinite(squares), errors * (1 + 16 * self.epsilon) + self.resolution, np.nan)
            return errors, np.column_stack([slopes, self.y_mean - slopes * means])
