"""Levenberg-Marquardt on the constants of many programs, in the compiled interpreter.

What is linear in the model, a slope and any fixed columns such as an intercept, is solved exactly at each
step by projecting it out (variable projection). That leaves few constants and a well-shaped problem.
"""

from functools import partial
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.programs.compilation import helper, kernel
from eckity_like.programs.derivatives import LONGEST_RULE, NODE_WORDS, bind_with_derivatives, derivative_rules
from eckity_like.programs.interpreter import Programs
from eckity_like.programs.lanes import VECTOR_BYTES
from eckity_like.programs.least_squares import aligned_empty
from eckity_like.programs.machine import ARITY, INSTRUCTION_WORDS, read, run, write
from eckity_like.programs.primitives import PRIMITIVES, f_plain_div, f_plain_inv

_DIVIDE, _INVERT = PRIMITIVES.index(f_plain_div), PRIMITIVES.index(f_plain_inv)
_WIDTH = VECTOR_BYTES // 4
_SINGLE = np.float32(0)
# Tuning stops when a step promises less than this share of the error.
_LEAST_GAIN = 2e-3
# The most instructions that a node needs, forward and backward.
_INSTRUCTIONS_PER_NODE = 8


class ConstantTuner:
    """Tunes programs so that ``slope * output + basis @ coefficients`` fits ``y``, in float32.

    Parameters
    ----------
    X : ndarray of shape (n, d)
        The features.
    y, weights : ndarray of shape (n,)
        The target, and positive weights.
    basis : ndarray of shape (n, m), optional
        Columns that every model gets for free, besides an intercept.

    Attributes
    ----------
    baseline : float
        The mean squared error of the basis alone.
    """

    def __init__(self, X: Array, y: Array, weights: Array, basis: Array | None = None) -> None:
        n_rows, roots = len(y), np.sqrt(weights / weights.sum())
        free = np.ones((n_rows, 1)) if basis is None else np.column_stack([np.ones(n_rows), basis])
        directions, strengths, _ = np.linalg.svd(free * roots[:, None], full_matrices=False)
        directions = directions[:, strengths > 1e-9 * strengths[0]]
        target = y * roots - directions @ (directions.T @ (y * roots))
        self.baseline, self._n_directions = float(target @ target), directions.shape[1]
        # Rows of padding repeat a real row, so that they cause no NaN of their own, and weigh nothing.
        columns = np.vstack([X.T, directions.T, target / (self.baseline**0.5 or 1), roots])
        self._table = aligned_empty((len(columns), n_rows + -n_rows % _WIDTH), np.float32)
        with np.errstate(over="ignore"):
            self._table[:, :n_rows], self._table[:, n_rows:] = columns, 0
            self._table[: X.shape[1], n_rows:] = X[:1].T

    def tune(self, programs: Programs, positions: Array, steps: int) -> tuple[Array, Array, Array]:
        """Return the programs' new ``values``, their mean squared errors, and whether each has a pole.

        It has one if a divisor changes sign between rows. Variable v is column ``positions[v]`` of X.
        """
        primitives, values = programs.primitives, programs.values.copy()
        longest, slot_bytes = int(np.diff(programs.offsets).max()), self._table.strides[0] + 64
        n_slots = _INSTRUCTIONS_PER_NODE * longest + 3
        constants = aligned_empty((longest + 2, _WIDTH), np.float32)
        constants[0], constants[1] = 0, 1
        slots = aligned_empty((n_slots, slot_bytes // 4), np.float32)
        rows = self._table.ctypes.data + np.arange(len(self._table)) * self._table.strides[0]
        results = np.empty((len(programs), 2))
        _tune(
            (programs.codes, values, programs.offsets),
            (primitives.is_constant & ~primitives.is_integer, primitives.table, derivative_rules(), rows[positions]),
            (int(rows[-1]), constants.ctypes.data, slots.ctypes.data + slot_bytes, slot_bytes),
            rows[-2 - self._n_directions : -1],
            (
                np.empty((n_slots, INSTRUCTION_WORDS), np.int64),
                np.empty((longest, NODE_WORDS), np.int64),
                np.empty(longest + 2 * LONGEST_RULE, np.int64),
                np.empty((longest, 2), np.int64),
            ),
            np.empty((2 * longest + 4, longest)),
            steps,
            results,
        )
        return values, results[:, 0] * self.baseline, results[:, 1] != 0


@partial(helper, fastmath={"reassoc", "contract"})
def _dot(first: int, second: int, count: int) -> Any:
    total = _SINGLE
    for row in range(count):
        total += read(first, row, _SINGLE) * read(second, row, _SINGLE)
    return np.float64(total)


@partial(helper, fastmath={"contract"})
def _subtract(target: int, column: int, direction: int, amount: float, count: int) -> None:
    scale = np.float32(amount)
    if target == column:  # written out, so that the compiler sees that this overlap is harmless
        for row in range(count):
            write(column, row, read(column, row, _SINGLE) - scale * read(direction, row, _SINGLE))
    else:
        for row in range(count):
            write(target, row, read(column, row, _SINGLE) - scale * read(direction, row, _SINGLE))


@helper
def _has_pole(plan: Any, n_forward: int, count: int) -> bool:
    for instruction in range(n_forward):
        word = 5 if plan[instruction, 0] == _DIVIDE else 2
        if (plan[instruction, 0] == _DIVIDE or plan[instruction, 0] == _INVERT) and plan[instruction, word + 2]:
            n_positive, divisor = np.int32(0), plan[instruction, word]
            for row in range(count):
                n_positive = np.int32(n_positive + (read(divisor, row, _SINGLE) > 0))
            if 0 < n_positive < count:
                return True
    return False


@helper
def _damped_step(work: Any, size: int, damping: float) -> float:
    """Solve the normal equations by Cholesky's method, and return the gain that the step promises.

    The rows of ``work`` are the gradient, the step, the best constants, a spare, and then the matrix and its factor.
    """
    matrix, factor = 4, 4 + size
    for i in range(size):
        for j in range(i + 1):
            total = work[matrix + i, j] * (1 + damping) + 1e-12 if i == j else work[matrix + i, j]
            for k in range(j):
                total -= work[factor + i, k] * work[factor + j, k]
            # Rounding may leave nothing of a constant that others duplicate. It then stays where it is.
            work[factor + i, j] = total * work[factor + j, j] if j < i else 1 / np.sqrt(total) if total > 0 else 0
        total = work[0, i]
        for k in range(i):
            total -= work[factor + i, k] * work[1, k]
        work[1, i] = total * work[factor + i, i]
    gain = 0.0
    for i in range(size - 1, -1, -1):
        gain += work[1, i] ** 2
        for k in range(i + 1, size):
            work[1, i] -= work[factor + k, i] * work[1, k]
        work[1, i] *= work[factor + i, i]
    return gain


@kernel
def _tune(
    programs: Any, tables: Any, layout: Any, fixed: Any, scratch: Any, work: Any, steps: int, results: Any
) -> None:
    """Tune each program in place. ``fixed`` holds the addresses of the basis, and last that of the target."""
    codes, values, offsets = programs
    tuned, symbols, rules, inputs = tables
    plan, nodes, stack, found = scratch
    _, constants, slots, slot_bytes = layout
    count, target, residual, start = (slot_bytes - 64) // 4, fixed[-1], slots - slot_bytes, np.int64(plan.ctypes.data)
    for program in range(len(offsets) - 1):
        first, end = offsets[program], offsets[program + 1]
        n_forward, n_all, size = bind_with_derivatives(
            codes[first:end], tuned, symbols, rules, inputs, layout, plan, nodes, stack, found
        )
        output, best, damping, has_pole = plan[n_forward - 1, 1], np.inf, 1e-4, False
        for step in range(steps + 1):
            for node in range(end - first):
                if not symbols[codes[first + node], ARITY]:
                    value = np.float32(values[first + node])
                    for lane in range(_WIDTH):
                        write(constants + (node + 2) * VECTOR_BYTES, lane, value)
            run(start, n_forward, np.int64(0), count * 4, _SINGLE)
            explained = 0.0
            for direction in fixed[:-1]:
                amount = _dot(output, direction, count)
                _subtract(output, output, direction, amount, count)
                explained += amount**2
            norm = _dot(output, output, count)
            # What is left of an output that the basis explains is rounding noise.
            slope = _dot(output, target, count) / norm if norm > 1e-10 * explained + 1e-30 else 0.0
            _subtract(residual, target, output, slope, count)
            error = _dot(residual, residual, count) + 0 * norm
            improved = error < best
            if improved:
                best, damping, has_pole = error, max(damping / 10, 1e-6), _has_pole(plan, n_forward, count)
                for j in range(size):
                    work[2, j] = values[first + found[j, 0]]
            if step == steps or not size or best == np.inf or (improved and not slope):
                break
            if improved:
                run(start + n_forward * INSTRUCTION_WORDS * 8, n_all - n_forward, np.int64(0), count * 4, _SINGLE)
                for i in range(size):
                    column = found[i, 1]
                    for direction in fixed[:-1]:
                        _subtract(column, column, direction, _dot(column, direction, count), count)
                    work[0, i], work[3, i] = slope * _dot(column, residual, count), _dot(column, output, count)
                    for j in range(i + 1):
                        product = _dot(column, found[j, 1], count)
                        work[4 + i, j] = slope**2 * (product * (1 + 2e-6 * (i == j)) - work[3, i] * work[3, j] / norm)
            else:
                damping = max(damping * 30, 1e-2)
            if not _damped_step(work, size, damping) > _LEAST_GAIN * best + 1e-13:
                break
            for j in range(size):
                values[first + found[j, 0]] = work[2, j] + work[1, j]
        for j in range(size if best < np.inf else 0):
            values[first + found[j, 0]] = work[2, j]
        results[program, 0], results[program, 1] = best if best < np.inf else np.nan, has_pole
