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


@dataclass(slots=True)
class Programs:
    """Postfix programs laid end to end: program ``i`` is ``codes[offsets[i]:offsets[i + 1]]``.

    A code is a symbol's number or, if it is -d, a copy of the value d places down the stack. The last
    ``n_outputs`` values that a program leaves are its outputs. Nothing edits one of these in place.
    """

    primitives: PrimitiveSet
    codes: Array
    values: Array
    offsets: Array
    n_outputs: int = 1

    @classmethod
    def one(cls, primitives: PrimitiveSet, codes: Array, values: Array, n_outputs: int = 1) -> "Programs":
        """Return a single program."""
        return cls(primitives, codes, values, np.array((0, len(codes))), n_outputs)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def between(self, first: int, last: int) -> "Programs":
        """Return programs ``first`` up to, and without, ``last``."""
        return Programs(self.primitives, self.codes, self.values, self.offsets[first : last + 1], self.n_outputs)

    def outputs(self, X: Array, positions: Array) -> Array:
        """Return a row of floats for each output of each program in turn.

        Variable v is column ``positions[v]`` of float64 ``X``.
        """
        out = np.empty((len(self) * self.n_outputs, len(X)))
        if self.primitives.compiled:
            columns = np.empty((len(positions), 2), np.int64)
            _locate_columns(X.ctypes.data, *X.strides, positions, columns)
            write_outputs(self.codes, self.values, self.offsets, self.primitives.table, columns, out)
            return out
        rows, inputs = iter(out), _TypedColumns(X, positions, self.primitives)
        for start, end in zip(self.offsets[:-1], self.offsets[1:], strict=True):
            stack = run_in_python(self.primitives, self.codes[start:end], self.values[start:end], inputs)
            for result in stack[-self.n_outputs :]:
                if result is None or np.shape(result) not in ((), (len(X),)):
                    got = "None" if result is None else f"shape {np.shape(result)}"
                    raise TypeError(
                        f"A program must give one number for each of the {len(X)} rows of X, and gave {got}."
                    )
                next(rows)[:] = result
        return out


def run_on_table(program: Programs, X: Any) -> Any:
    """Run one program on an array or a DataFrame with one row per sample."""
    primitives, is_frame = program.primitives, hasattr(X, "columns")
    X = X if is_frame else np.asarray(X)
    positions = primitives.columns.positions(labels_of(X), is_frame)
    if is_frame and not hasattr(X, "iloc"):
        X, is_frame = np.asarray(X), False
    elif is_frame and primitives.compiled and X.size <= _SMALL_FRAME and all(d.kind in "iuf" for d in X.dtypes.values):
        X, is_frame = X.to_numpy(float), False
    if primitives.compiled and not is_frame:
        return _as_result(program, program.outputs(np.asarray(X, float), positions))
    # Data is read as in training, which was on floats.
    cells, dtype = X.iloc if is_frame else X, None if primitives.columns.labels is None else float
    names = primitives.columns.names
    result = run_on_inputs(program, {names[v]: np.asarray(cells[:, positions[v]], dtype) for v in _variables(program)})
    if program.n_outputs > 1 and getattr(result, "ndim", 0) == 1:
        return np.tile(result, (len(X), 1))
    return np.full(len(X), result) if np.isscalar(result) else result


def run_on_inputs(program: Programs, inputs: Mapping[str, Any]) -> Any:
    """Run one program on values given by name. Numbers and arrays broadcast together, as in NumPy."""
    primitives = program.primitives
    numbers = primitives.columns.numbers
    if not inputs.keys() >= numbers.keys():
        used = [primitives.columns.names[v] for v in _variables(program)]
        if missing := [name for name in used if name not in inputs]:
            raise ValueError(f"execute() needs a value for {missing}, and was given {list(inputs)}.")
    if not primitives.compiled:
        return _run_with_user_code(program, inputs)
    # Users' evaluators call this for every individual, so the usual case takes as few steps as it can.
    columns, locate, arrays, shape = np.empty((len(numbers), 2), np.int64), column_locator(), [], ()
    for name, value in inputs.items():
        if name in numbers:
            if type(value) is not np.ndarray:
                if not hasattr(value, "to_numpy"):
                    return _run_broadcast(program, inputs)
                value = value.to_numpy()  # NumPy takes five times as long to find a Series' array
            arrays.append(array := np.asarray(value, float))
            shape = shape or array.shape
            if array.shape != shape or len(shape) != 1:
                return _run_broadcast(program, inputs)
            locate(array, columns, numbers[name])
    out = np.empty((program.n_outputs, shape[0] if shape else 1))
    write_outputs(program.codes, program.values, program.offsets, primitives.table, columns, out)
    return _as_result(program, out) if shape else _as_result(program, out)[0]


@kernel
def _locate_columns(address: int, row_stride: int, column_stride: int, positions: Any, columns: Any) -> None:
    for variable in range(len(positions)):
        columns[variable, 0], columns[variable, 1] = address + positions[variable] * column_stride, row_stride


def _run_broadcast(program: Programs, inputs: Mapping[str, Any]) -> Any:
    columns = program.primitives.columns
    given = [inputs.get(name, 0) for name in columns.names]
    if _SCALARS.issuperset(map(type, given)):
        return _as_result(program, program.outputs(np.array([given], float), columns.in_order))[0]
    arrays = {name: np.asarray(value, float) for name, value in inputs.items() if name in columns.numbers}
    shapes = {array.shape for array in arrays.values()}
    shape = np.broadcast_shapes(*shapes) if len(shapes) > 1 else shapes.pop()
    flat = {name: (a if a.shape == shape else np.full(shape, a)).reshape(-1) for name, a in arrays.items()}
    result = run_on_inputs(program, flat)
    return result.reshape((*shape, *result.shape[1:]))[()]


def _run_with_user_code(program: Programs, inputs: Mapping[str, Any]) -> Any:
    primitives = program.primitives
    numbers, types = primitives.columns.numbers, primitives.columns.types
    given = {numbers[name]: as_input(value, types[numbers[name]]) for name, value in inputs.items() if name in numbers}
    results = run_in_python(primitives, program.codes, program.values, given)[-program.n_outputs :]
    numeric = _result_type(program) in NUMBER_TYPES
    for place, result in enumerate(results):
        if isinstance(result, np.ndarray):
            results[place] = result if result.flags.writeable else result.copy()
        elif is_number(result) and numeric:
            # A program that ignores its columns still gives a result for every row.
            shapes = {a.shape for v, a in given.items() if isinstance(a, np.ndarray) and types[v] in NUMBER_TYPES}
            if len(shapes) == 1 and len(shape := shapes.pop()) == 1:
                results[place] = np.full(shape, result)
        else:
            numeric = False
    if len(results) == 1:
        return results[0]
    return np.stack(np.broadcast_arrays(*results), axis=-1) if numeric else results


def _variables(program: Programs) -> list[int]:
    return sorted(set(program.primitives.table[program.codes[program.codes >= 0], INPUT].tolist()) - {-1})


def _result_type(program: Programs) -> Any:
    # A subtree may have another type than whole trees do.
    last = program.codes[-1]
    return program.primitives.root_type if last < 0 else program.primitives.symbols[last].returns


def _as_result(program: Programs, out: Array) -> Any:
    """Turn a row for each output into what users get, whose first axis is the samples."""
    result = out[0] if len(out) == 1 else out.T
    return result if program.primitives.root_type is None else as_type(result, _result_type(program))


class _TypedColumns(dict[int, Array]):
    """The columns of a matrix by variable number, made contiguous when first used."""

    def __init__(self, X: Array, positions: Array, primitives: PrimitiveSet) -> None:
        self.X, self.positions, self.types = X, positions, primitives.columns.types

    def __missing__(self, variable: int) -> Array:
        self[variable] = as_input(np.ascontiguousarray(self.X[:, self.positions[variable]]), self.types[variable])
        return self[variable]
