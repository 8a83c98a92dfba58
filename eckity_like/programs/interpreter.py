"""Running programs on users' data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.programs.columns import labels_of
from eckity_like.programs.compilation import kernel
from eckity_like.programs.kernels import column_locator, write_outputs
from eckity_like.programs.machine import INPUT
from eckity_like.programs.primitive_set import PrimitiveSet
from eckity_like.programs.python_calls import as_input, as_type, run_in_python
from eckity_like.programs.symbols import NUMBER_TYPES, is_number

# Up to this many cells, converting a whole DataFrame is quicker than taking columns from it.
_SMALL_FRAME = 50_000
_SCALARS = frozenset({float, int, bool, np.float64, np.float32, np.int64, np.bool_})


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
        if self.primitives.compiled:
            return _outputs_on_matrix(self.primitives, self.codes, self.values, self.offsets, X, positions)
        out, inputs = np.empty((len(self), len(X))), _TypedColumns(X, positions, self.primitives)
        for row, start, end in zip(out, self.offsets[:-1], self.offsets[1:], strict=True):
            result = run_in_python(self.primitives, self.codes[start:end], self.values[start:end], inputs)
            if result is None or np.shape(result) not in ((), row.shape):
                got = "None" if result is None else f"shape {np.shape(result)}"
                raise TypeError(f"A tree must give one number for each of the {len(X)} rows of X, and gave {got}.")
            row[:] = result
        return out


def run_on_table(primitives: PrimitiveSet, codes: Array, values: Array, X: Any) -> Any:
    """Run one program on an array or a DataFrame with one row per sample."""
    is_frame = hasattr(X, "columns")
    X = X if is_frame else np.asarray(X)
    positions = primitives.columns.positions(labels_of(X), is_frame)
    if is_frame and not hasattr(X, "iloc"):
        X, is_frame = np.asarray(X), False
    elif is_frame and primitives.compiled and X.size <= _SMALL_FRAME and all(d.kind in "iuf" for d in X.dtypes.values):
        X, is_frame = X.to_numpy(float), False
    if primitives.compiled and not is_frame:
        offsets = np.array((0, len(codes)))
        outputs = _outputs_on_matrix(primitives, codes, values, offsets, np.asarray(X, float), positions)
        return _as_root_type(primitives, codes, outputs[0])
    # Data is read as in training, which was on floats.
    cells, dtype = X.iloc if is_frame else X, None if primitives.columns.labels is None else float
    names = primitives.columns.names
    inputs = {names[v]: np.asarray(cells[:, positions[v]], dtype) for v in _variables_used(primitives, codes)}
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
        return _run_with_user_code(primitives, codes, values, inputs)
    # Users' evaluators call this for every individual, so the usual case takes as few steps as it can.
    columns, locate, arrays, shape = np.empty((len(numbers), 2), np.int64), column_locator(), [], ()
    for name, value in inputs.items():
        if name in numbers:
            if type(value) is not np.ndarray:
                if not hasattr(value, "to_numpy"):
                    return _run_broadcast(primitives, codes, values, inputs)
                value = value.to_numpy()  # NumPy takes five times as long to find a Series' array
            arrays.append(array := np.asarray(value, float))
            shape = shape or array.shape
            if array.shape != shape or len(shape) != 1:
                return _run_broadcast(primitives, codes, values, inputs)
            locate(array, columns, numbers[name])
    out = np.empty((1, shape[0] if shape else 1))
    write_outputs(codes, values, np.array((0, len(codes))), primitives.table, columns, out)
    result = out[0] if primitives.root_type is None else _as_root_type(primitives, codes, out[0])
    return result if shape else result[0]


def _outputs_on_matrix(
    primitives: PrimitiveSet, codes: Array, values: Array, offsets: Array, X: Array, positions: Array
) -> Array:
    out, columns = np.empty((len(offsets) - 1, len(X))), np.empty((len(positions), 2), np.int64)
    _locate_columns(X.ctypes.data, *X.strides, positions, columns)
    write_outputs(codes, values, offsets, primitives.table, columns, out)
    return out


@kernel
def _locate_columns(address: int, row_stride: int, column_stride: int, positions: Any, columns: Any) -> None:
    for variable in range(len(positions)):
        columns[variable, 0], columns[variable, 1] = address + positions[variable] * column_stride, row_stride


def _run_broadcast(primitives: PrimitiveSet, codes: Array, values: Array, inputs: Mapping[str, Any]) -> Any:
    given = [inputs.get(name, 0) for name in primitives.columns.names]
    if _SCALARS.issuperset(map(type, given)):
        row, offsets = np.array([given], float), np.array((0, len(codes)))
        outputs = _outputs_on_matrix(primitives, codes, values, offsets, row, primitives.columns.in_order)
        return _as_root_type(primitives, codes, outputs[0, 0])
    arrays = {name: np.asarray(value, float) for name, value in inputs.items() if name in primitives.columns.numbers}
    shapes = {array.shape for array in arrays.values()}
    shape = np.broadcast_shapes(*shapes) if len(shapes) > 1 else shapes.pop()
    flat = {name: (a if a.shape == shape else np.full(shape, a)).reshape(-1) for name, a in arrays.items()}
    return run_on_inputs(primitives, codes, values, flat).reshape(shape)[()]


def _run_with_user_code(primitives: PrimitiveSet, codes: Array, values: Array, inputs: Mapping[str, Any]) -> Any:
    numbers, types = primitives.columns.numbers, primitives.columns.types
    given = {numbers[name]: as_input(value, types[numbers[name]]) for name, value in inputs.items() if name in numbers}
    result = run_in_python(primitives, codes, values, given)
    if isinstance(result, np.ndarray):
        return result if result.flags.writeable else result.copy()
    if is_number(result) and primitives.symbols[codes[-1]].returns in NUMBER_TYPES:
        # A program that ignores its columns still gives a result for every row.
        shapes = {a.shape for v, a in given.items() if isinstance(a, np.ndarray) and types[v] in NUMBER_TYPES}
        if len(shapes) == 1 and len(shape := shapes.pop()) == 1:
            return np.full(shape, result)
    return result


def _variables_used(primitives: PrimitiveSet, codes: Array) -> list[int]:
    return sorted(set(primitives.table[codes, INPUT].tolist()) - {-1})


def _as_root_type(primitives: PrimitiveSet, codes: Array, result: Any) -> Any:
    # A subtree may have another type than whole trees do.
    return result if primitives.root_type is None else as_type(result, primitives.symbols[codes[-1]].returns)


class _TypedColumns(dict[int, Array]):
    """The columns of a matrix by variable number, made contiguous when first used."""

    def __init__(self, X: Array, positions: Array, primitives: PrimitiveSet) -> None:
        self.X, self.positions, self.types = X, positions, primitives.columns.types

    def __missing__(self, variable: int) -> Array:
        self[variable] = as_input(np.ascontiguousarray(self.X[:, self.positions[variable]]), self.types[variable])
        return self[variable]
