"""The cross-entropy of many programs at once, fused into the interpreter's pass over the data."""

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.programs.composition import assemble, followed_by
from eckity_like.programs.interpreter import Programs
from eckity_like.programs.kernels import add_fit_sums
from eckity_like.programs.least_squares import aligned_empty, column_addresses, padded_table, tile_for
from eckity_like.programs.machine import INPUT, OPCODE, VARIABLE
from eckity_like.programs.primitives import f_abs, f_add, f_exp, f_max, f_min, f_mul, f_neg, f_plain_log, f_sub

# log(1 + exp(m)) of the top of the stack. Margins past 50 add nothing, and would slow exp down with subnormal numbers.
_SOFTPLUS = (-1, 0.0, f_max, -2, f_abs, 50.0, f_min, f_neg, f_exp, 1.0, f_add, f_plain_log, f_add)


class LogLossTable:
    """The data laid out for the fused kernel.

    Parameters
    ----------
    X : ndarray of shape (n, d)
        The features, in float64.
    weights : ndarray of shape (n,)
        Weights that sum to one.
    """

    def __init__(self, X: Array, weights: Array) -> None:
        self.X, self.weights = X, weights
        self.table = padded_table(X, np.zeros(len(X)), weights, np.float64)

    def losses(self, programs: Programs, positions: Array, is_member: Array, rivals: Array | float = 0.0) -> Array:
        """Return each program's mean cross-entropy as the logit of one class, or NaN if it is not finite.

        ``is_member`` marks that class's rows. ``rivals`` is the log of the summed odds of the other classes,
        which makes this a softmax; at 0 it is a sigmoid.
        """
        if not programs.primitives.compiled:
            with np.errstate(all="ignore"):
                margins = (programs.outputs(self.X, positions) - rivals) * (1 - 2 * is_member)
                return _finite_or_nan(np.einsum("ij,j->i", np.logaddexp(0, margins) + 0 * margins, self.weights))
        # The rivals and the signs are two more variables, which only the loss reads.
        columns = aligned_empty((2, self.table.shape[1]), np.float64)
        columns[:, len(self.X) :] = 0
        columns[0, : len(self.X)], columns[1, : len(self.X)] = rivals, 1 - 2 * is_member
        symbols, known = programs.primitives.table, len(programs.primitives.table)
        symbols = np.concatenate([symbols, np.zeros((2, symbols.shape[1]), np.int64)])
        symbols[known:, OPCODE], symbols[known:, INPUT] = VARIABLE, (len(positions), len(positions) + 1)
        inputs = np.concatenate([column_addresses(self.table, positions), column_addresses(columns, np.arange(2))])
        # Adding zero times the margin keeps an infinite output from passing for a perfect one.
        words = (known, f_sub, known + 1, f_mul, *_SOFTPLUS, -2, 0.0, f_mul, f_add)
        fused, sums = followed_by(programs, *assemble(programs.primitives, words)), np.zeros((len(programs), 4))
        add_fit_sums(fused.codes, fused.values, fused.offsets, symbols, self.table, inputs, tile_for(self.table), sums)
        with np.errstate(all="ignore"):
            return _finite_or_nan(sums[:, 0] + sums[:, 1] / len(self.X) + 0 * sums[:, 2])


def _finite_or_nan(losses: Array) -> Array:
    return np.where(np.isfinite(losses), losses, np.nan)
