"""Squared errors in float64 at a low cost per call, for searches that score a few programs at a time."""

from typing import Any

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.core.compilation import kernel
from eckity_like.programs.interpreter import Programs
from eckity_like.programs.kernels import add_fit_sums
from eckity_like.programs.least_squares import column_addresses, padded_table, tile_for

# A difference of sums that is a smaller share of them than this has lost too many digits.
_LEAST_SHARE = 1e-5


class PreciseTable:
    """What `SearchTable` is, but with errors that need no second look. The parameters are the same."""

    _addresses: tuple[Any, Any] = None, None

    def __init__(self, X: Array, y: Array, weights: Array) -> None:
        mean = float(np.einsum("j,j", y, weights))
        self.target = len(X), mean, float(np.einsum("j,j", (y - mean) ** 2, weights))
        self.table = padded_table(X, y - mean, weights, np.float64)
        self.tile = tile_for(self.table)

    def errors(self, programs: Programs, positions: Array, scaled: bool) -> tuple[Array, Array, int]:
        """Return each mean squared error, each slope and intercept, and how many errors are -1 for unsure."""
        known, inputs = self._addresses
        if known is not positions:
            self._addresses = positions, (inputs := column_addresses(self.table, positions))
        count, symbols = len(programs.offsets) - 1, programs.primitives.table
        sums, errors, lines = np.zeros((count, 4)), np.empty(count), np.empty((count, 2))
        add_fit_sums(programs.codes, programs.values, programs.offsets, symbols, self.table, inputs, self.tile, sums)
        return errors, lines, _finish(sums, *self.target, scaled, errors, lines)


@kernel
def _finish(sums: Any, n_rows: int, y_mean: float, y_variance: float, scaled: bool, errors: Any, lines: Any) -> int:
    n_unsure = 0
    for row in range(len(sums)):
        offset, squares, covariance = sums[row, 1] / n_rows, sums[row, 2] / n_rows, sums[row, 3] / n_rows
        mean, variance = sums[row, 0] + offset, squares - offset * offset
        if scaled:
            slope = covariance / variance if squares else 0.0
            error = y_variance - slope * covariance
            sure = not squares or variance > _LEAST_SHARE * (squares + _LEAST_SHARE * mean * mean)
        else:
            slope, error = 1.0, variance - 2 * covariance + y_variance + (mean - y_mean) ** 2
            sure = error > _LEAST_SHARE * (squares + _LEAST_SHARE * mean * mean)
        lines[row, 0], lines[row, 1] = slope, y_mean - slope * mean
        if not (np.isfinite(squares) and np.isfinite(error)):
            error = np.nan
        elif not (sure and error > _LEAST_SHARE * y_variance):
            error, n_unsure = -1.0, n_unsure + 1
        errors[row] = error
    return n_unsure
