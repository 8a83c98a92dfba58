"""Running many programs over many rows: for their outputs, or with the sums of a least-squares fit fused in."""

from functools import cache, partial
from typing import Any

import numpy as np
from numba import types

from eckity_like.programs.compilation import helper, kernel
from eckity_like.programs.lanes import VECTOR_BYTES
from eckity_like.programs.machine import BLOCK_BYTES, INPUT, OPCODE, VARIABLE, bind, new_workspace, read, run

_OUTPUT_TILE = 1024


@kernel
def _locate(column: Any, columns: Any, variable: int) -> None:
    columns[variable, 0], columns[variable, 1] = column.ctypes.data, column.strides[0]


@cache
def column_locator() -> Any:
    """Return a function that puts a column's address and stride in ``columns[variable]``, faster than NumPy can."""
    _locate.compile(
        (types.Array(types.float64, 1, "A", readonly=True, aligned=False), types.int64[:, ::1], types.int64)
    )
    _locate.disable_compile()
    return _locate


@kernel
def write_outputs(codes: Any, values: Any, offsets: Any, symbols: Any, columns: Any, out: Any) -> None:
    """Fill ``out`` in float64, with a row for each output of each program in turn.

    ``columns`` holds each variable's address and its stride in bytes, so users' arrays are read where they lie.
    """
    n_outputs = len(out) // max(len(offsets) - 1, 1)
    workspace = new_workspace(offsets, values, n_outputs)
    plan, stack, memory, _, _ = workspace
    n_rows = out.shape[1]
    # Give each variable in use a row of the staging area, for when its column cannot be read as vectors.
    staged = np.empty(len(columns), np.int64)
    inputs = np.empty(len(columns), np.int64)
    for variable in range(len(columns)):
        inputs[variable] = 0
    n_staged = 0
    for node in range(offsets[0], offsets[-1]):
        if codes[node] >= 0 and symbols[codes[node], OPCODE] == VARIABLE and not inputs[symbols[codes[node], INPUT]]:
            staged[n_staged] = symbols[codes[node], INPUT]
            inputs[staged[n_staged]] = 1
            n_staged += 1
    width = VECTOR_BYTES // 8
    staging = np.empty((n_staged, min(_OUTPUT_TILE, n_rows + -n_rows % width)))
    for first in range(0, n_rows, _OUTPUT_TILE):
        count = min(_OUTPUT_TILE, n_rows - first)
        padded = count + -count % width
        for place in range(n_staged):
            address, stride = columns[staged[place], 0], columns[staged[place], 1]
            address += first * stride
            if stride != 8 or padded != count:
                for row in range(count):
                    staging[np.uint64(place), np.uint64(row)] = read(address + row * stride, 0, 0.0)
                for row in range(count, padded):
                    staging[place, row] = 0
                address = np.int64(staging.ctypes.data) + place * staging.shape[1] * 8
            inputs[staged[place]] = address
        for program in range(len(offsets) - 1):
            length = bind(codes, values, offsets[program], offsets[program + 1], symbols, inputs, workspace)
            for start in range(0, count, BLOCK_BYTES // 8):
                run(np.int64(plan.ctypes.data), length, start * 8, min(BLOCK_BYTES, (padded - start) * 8), 0.0)
                for output in range(n_outputs):
                    place, result = program * n_outputs + output, (stack[output, 0] - np.int64(memory.ctypes.data)) // 8
                    for row in range(min(BLOCK_BYTES // 8, count - start)):
                        out[np.uint64(place), np.uint64(first + start + row)] = memory[np.uint64(result + row)]


@partial(helper, fastmath={"reassoc", "contract"})
def _block_sums(outputs: int, targets: int, weights: int, count: int, shift: Any) -> Any:
    total = squares = products = type(shift)(0)
    for row in range(count):
        centred = read(outputs, row, shift) - shift
        weighted = centred * read(weights, row, shift)
        total += weighted
        squares += weighted * centred
        products += weighted * read(targets, row, shift)
    return total, squares, products


@kernel
def add_fit_sums(
    codes: Any, values: Any, offsets: Any, symbols: Any, table: Any, inputs: Any, tile: int, sums: Any
) -> None:
    """For each program's output p, less its first value s, put ``s, sum(wp), sum(wpp), sum(wpy)`` in ``sums``.

    ``table`` has one row per column of data, padded to whole vectors, with y and w last. Variable v starts at
    the address ``inputs[v]``. All programs see one ``tile`` of data before the next, while it is in the cache.
    """
    workspace = new_workspace(offsets, table, 1)
    plan, stack, memory, _, _ = workspace
    size, n_rows, base = table.itemsize, table.shape[1], np.int64(table.ctypes.data)
    weights = base + (len(table) - 1) * n_rows * size
    targets = weights - n_rows * size
    for first in range(0, n_rows, tile):
        for program in range(len(offsets) - 1):
            length = bind(codes, values, offsets[program], offsets[program + 1], symbols, inputs, workspace)
            outputs = stack[0, 0]
            for start in range(first, min(first + tile, n_rows), BLOCK_BYTES // size):
                if not np.isfinite(sums[program, 2]):
                    break
                count = min(BLOCK_BYTES // size, n_rows - start)
                run(np.int64(plan.ctypes.data), length, start * size, count * size, table[0, 0])
                if start == 0:
                    sums[program, 0] = memory[(outputs - np.int64(memory.ctypes.data)) // size]
                shift = table.dtype.type(sums[program, 0])
                total, squares, products = _block_sums(
                    outputs, targets + start * size, weights + start * size, count, shift
                )
                sums[program, 1] += total
                sums[program, 2] += squares
                sums[program, 3] += products
