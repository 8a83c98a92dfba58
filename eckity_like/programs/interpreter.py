"""Running programs on users' data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array, read_only
from eckity_like.programs.columns import labels_of
from eckity_like.programs.kernels import column_locator, write_outputs
from eckity_like.programs.machine import INPUT
from eckity_like.programs.primitive_set import PrimitiveSet
from eckity_like.programs.primitives import Primitive


@dataclass(frozen=True)
class Programs:
    """Postfix programs laid end to end: program ``i`` is ``codes[offsets[i]:offsets[i + 1]]``."""

    primitives: PrimitiveSet
    codes: Array
    values: Array
    offsets: Array

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def between(self, first: int, last: int) -> "Programs":
        """Return programs ``first`` up to, and without, ``last``."""
        return Programs(self.primitives, self.codes, self.values, self.offsets[first : last + 1])

    def outputs(self, X: Array, positions: Array) -> Array:
        """Return each program's outputs as a row of floats. Variable v is column ``positions[v]`` of float64 ``X``."""
        out = np.empty((len(self), len(X)))
        if self.primitives.compiled:
            columns = np.empty((len(positions), 2), np.int64)
            columns[:, 0], columns[:, 1] = X.ctypes.data + positions * X.strides[1], X.strides[0]
            write_outputs(self.codes, self.values, self.offsets, self.primitives.table, columns, out)
            return out
        inputs = _TypedColumns(X, positions, self.primitives)
        for row, start, end in zip(out, self.offsets[:-1], self.offsets[1:], strict=True):
            row[:] = _run_in_python(self.primitives, self.codes[start:end], self.values[start:end], inputs)
        return out


def run_on_table(primitives: PrimitiveSet, codes: Array, values: Array, X: Any) -> Any:
    """Run one program on an array or a DataFrame with one row per sample."""
    X = X if hasattr(X, "columns") else np.asarray(X)
    positions = primitives.columns.positions(labels_of(X))
    if hasattr(X, "columns"):
        used = _variables_used(primitives, codes)
        frame = X.iloc if hasattr(X, "iloc") else np.asarray(X)
        inputs = {primitives.columns.names[v]: np.asarray(frame[:, positions[v]]) for v in used}
    elif primitives.compiled:
        program = Programs(primitives, codes, values, np.array([0, len(codes)]))
        return _as_root_type(primitives, program.outputs(np.require(X, float, "A"), positions)[0])
    else:
        inputs = {name: X[:, position] for name, position in zip(primitives.columns.names, positions, strict=True)}
    if primitives.columns.labels is not None:  # as in training
        inputs = {name: _as_declared(np.asarray(column, float), primitives, name) for name, column in inputs.items()}
    result = run_on_inputs(primitives, codes, values, inputs)
    return np.full(len(X), result) if np.isscalar(result) else result


def run_on_inputs(primitives: PrimitiveSet, codes: Array, values: Array, inputs: Mapping[str, Any]) -> Any:
    """Run one program on values given by name. Numbers and arrays broadcast together, as in NumPy."""
    numbers = primitives.columns.numbers
    if not inputs.keys() >= numbers.keys():
        used = [primitives.columns.names[v] for v in _variables_used(primitives, codes)]
        if missing := [name for name in used if name not in inputs]:
            raise ValueError(f"execute() needs a value for {missing}, and was given {list(inputs)}.")
    if not primitives.compiled:
        given = {numbers[name]: _protected(value) for name, value in inputs.items() if name in numbers}
        result = _run_in_python(primitives, codes, values, given)
        shapes = {value.shape for value in given.values() if isinstance(value, np.ndarray)}
        # A program that ignores its inputs still gives a result for every row.
        if np.isscalar(result) and len(shapes) == 1 and primitives.root_type in (None, float, int, bool):
            return np.full(shape, result) if len(shape := shapes.pop()) == 1 else result
        return result.copy() if isinstance(result, np.ndarray) and not result.flags.writeable else result
    # Users' evaluators call this for every individual, so the usual case takes as few steps as it can.
    columns, locate, arrays, shape = np.empty((len(numbers), 2), np.int64), column_locator(), [], ()
    for name, value in inputs.items():
        if name in numbers:
            arrays.append(array := np.asarray(value, float))
            shape = shape or array.shape
            if array.shape != shape or len(shape) != 1:
                return _run_broadcast(primitives, codes, values, inputs)
            locate(array, columns, numbers[name])
    out = np.empty((1, shape[0] if shape else 1))
    write_outputs(codes, values, np.array((0, len(codes))), primitives.table, columns, out)
    result = out[0] if primitives.root_type is None else _as_root_type(primitives, out[0])
    return result if shape else result[0]


def _run_broadcast(primitives: PrimitiveSet, codes: Array, values: Array, inputs: Mapping[str, Any]) -> Any:
    arrays = {name: np.asarray(value, float) for name, value in inputs.items() if name in primitives.columns.numbers}
    shapes = {array.shape for array in arrays.values()}
    shape = np.broadcast_shapes(*shapes) if len(shapes) > 1 else shapes.pop()
    flat = {name: (a if a.shape == shape else np.broadcast_to(a, shape)).reshape(-1) for name, a in arrays.items()}
    return run_on_inputs(primitives, codes, values, flat).reshape(shape)[()]


def _variables_used(primitives: PrimitiveSet, codes: Array) -> list[int]:
    return sorted(set(primitives.table[codes, INPUT].tolist()) - {-1})


def _as_root_type(primitives: PrimitiveSet, result: Array) -> Array:
    if primitives.root_type is bool:
        return np.asarray(result != 0)
    return np.asarray(_whole(result)) if primitives.root_type is int else result


def _whole(result: Any) -> Any:
    with np.errstate(invalid="ignore"):
        whole = result.astype(np.int64)
    return whole if np.all(whole == result) else result


def _protected(value: Any) -> Any:
    """Keep a user's function from editing the data, and from overflowing in a narrow dtype."""
    if not (isinstance(value, np.ndarray) or hasattr(value, "to_numpy")):
        return value
    array = np.asarray(value)
    wide = {"i": np.int64, "u": np.int64, "f": float}.get(array.dtype.kind) if array.ndim == 1 else None
    return read_only(array.astype(wide or array.dtype, copy=False))


def _as_declared(column: Array, primitives: PrimitiveSet, name: str) -> Array:
    kind = primitives.columns.types[primitives.columns.numbers[name]]
    return column != 0 if kind is bool else _whole(column) if kind is int else column


class _TypedColumns(dict[int, Array]):
    """The columns of a matrix by variable number, made contiguous when first used."""

    def __init__(self, X: Array, positions: Array, primitives: PrimitiveSet) -> None:
        self.X, self.positions, self.primitives = X, positions, primitives

    def __missing__(self, variable: int) -> Array:
        column = np.ascontiguousarray(self.X[:, self.positions[variable]])
        self[variable] = read_only(_as_declared(column, self.primitives, self.primitives.columns.names[variable]))
        return self[variable]


def _run_in_python(primitives: PrimitiveSet, codes: Array, values: Array, inputs: Mapping[int, Any]) -> Any:
    """Run a program that holds users' functions, calling each on whole columns."""
    stack: list[Any] = []
    symbols, numbers = primitives.symbols, primitives.columns.numbers
    with np.errstate(all="ignore"):
        for code, value in zip(codes.tolist(), values.tolist(), strict=True):
            symbol = symbols[code]
            if symbol.kind == "function":
                first = len(stack) - len(symbol.takes)
                stack[first:] = [_call(primitives, code, stack[first:])]
            elif symbol.kind == "variable":
                stack.append(inputs[numbers[symbol.name]])
            else:
                stack.append(primitives.constant_value(code, value))
    return stack[0]


def _call(primitives: PrimitiveSet, code: int, arguments: Sequence[Any]) -> Any:
    symbol = primitives.symbols[code]
    function = symbol.value
    if isinstance(function, Primitive):
        result = function(*arguments)
        return _whole(result) if symbol.returns is int else result
    # As NumPy numbers, constants divide by zero and overflow the way that columns do.
    plain: list[Any] = [
        np.float64(a) if type(a) is float or (type(a) is int and symbol.returns is None) else a for a in arguments
    ]
    columns = [
        isinstance(a, np.ndarray) and a.ndim == 1 and t in (None, float, int, bool)
        for a, t in zip(plain, symbol.takes, strict=True)
    ]
    if code not in primitives.row_by_row or not any(columns):
        try:
            result = function(*plain)
        except (TypeError, ValueError):
            # Code such as math.sin(x) or "if x > 0" refuses a column. If that is not why, it fails again below.
            if not any(columns):
                raise
        else:
            if np.ndim(result) or not any(columns) or symbol.returns not in (None, float, int, bool):
                return result
            # One number for a whole column means that it mixed rows, as np.mean([a, b]) does.
    count = len(plain[columns.index(True)])
    rows = zip(*(a if is_column else [a] * count for a, is_column in zip(plain, columns, strict=True)), strict=True)
    result = np.array([function(*row) for row in rows])
    primitives.row_by_row.add(code)
    return result
