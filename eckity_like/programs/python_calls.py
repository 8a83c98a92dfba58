"""Running programs that hold users' own functions, which are called on whole columns where they allow it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array, read_only
from eckity_like.programs.primitive_set import PrimitiveSet
from eckity_like.programs.primitives import Primitive
from eckity_like.programs.symbols import NUMBER_TYPES, Symbol, is_number


def run_in_python(primitives: PrimitiveSet, codes: Array, values: Array, inputs: Mapping[int, Any]) -> list[Any]:
    """Run one program on ``inputs``, given by variable number, and return its stack: the outputs are at the end."""
    stack: list[Any] = []
    symbols, numbers = primitives.symbols, primitives.columns.numbers
    with np.errstate(all="ignore"):
        for code, value in zip(codes.tolist(), values.tolist(), strict=True):
            if code < 0:
                stack.append(stack[code])
            elif (symbol := symbols[code]).kind == "function":
                first = len(stack) - len(symbol.takes)
                stack[first:] = [call_symbol(symbol, stack[first:])]
            elif symbol.kind == "variable":
                stack.append(inputs[numbers[symbol.name]])
            else:
                stack.append(primitives.constant_value(code, value))
    return stack


def as_input(value: Any, kind: Any) -> Any:
    """Make a value of a variable's type ready for users' functions: read-only, and too wide to overflow."""
    is_list_of_numbers = kind in NUMBER_TYPES and isinstance(value, (list, tuple, range)) and all(map(is_number, value))
    is_unwanted_pandas = hasattr(value, "to_numpy") and not hasattr(kind, "to_numpy")
    if not (isinstance(value, np.ndarray) or is_list_of_numbers or is_unwanted_pandas):
        return value.item() if isinstance(value, np.number) else value
    array = np.asarray(value)
    # An untyped array of several dimensions is an image or the like, whose dtype may matter.
    if kind in NUMBER_TYPES and array.dtype.kind in ("biuf" if kind else "iuf" if array.ndim < 2 else ""):
        array = as_type(array.astype(float, copy=False), kind)
    return read_only(array)


def as_type(numbers: Any, kind: Any) -> Any:
    """Turn floats into truth values for ``bool``, and for ``int`` into integers if all are whole."""
    if kind is not int:
        return numbers != 0 if kind is bool else numbers
    with np.errstate(invalid="ignore"):
        whole = numbers.astype(np.int64)
    return whole if np.all(whole == numbers) else numbers


def call_symbol(symbol: Symbol, arguments: list[Any]) -> Any:
    """Call a function in the fastest way that it allows."""
    if isinstance(symbol.value, Primitive):
        result = symbol.value(*arguments)
        return as_type(result, int) if symbol.returns is int else result
    arguments = list(map(_like_a_column, arguments, symbol.takes))
    columns = [
        isinstance(a, np.ndarray) and a.ndim == 1 and kind in NUMBER_TYPES
        for a, kind in zip(arguments, symbol.takes, strict=True)
    ]
    # One number for a whole column means that the function mixed rows, as np.mean([a, b]) does.
    per_row = symbol.returns in NUMBER_TYPES and any(columns)
    failure = None
    for way in _WAYS:
        try:
            result = way(symbol, arguments, columns)
        except (TypeError, ValueError, IndexError) as error:
            failure = error
            continue
        result = np.asarray(result) if isinstance(result, _Truths) else result
        result = result[()] if isinstance(result, np.ndarray) and not result.ndim else result
        if result is not NotImplemented and not (per_row and np.isscalar(result)):
            return result
    assert failure is not None
    failure.add_note(f"Raised by {symbol.name}, which must take NumPy columns or numbers and leave them unchanged.")
    raise failure


def _like_a_column(value: Any, kind: Any) -> Any:
    """Make a Python number divide by zero, overflow and invert the way that a column does."""
    if type(value) is float or (type(value) is int and kind in (None, float)):
        return np.float64(value)
    is_truth = type(value) is bool or getattr(value, "dtype", None) == np.bool_ or (kind is bool and type(value) is int)
    return np.asarray(value, bool).view(_Truths) if is_truth and kind in NUMBER_TYPES and np.ndim(value) < 2 else value


class _Truths(np.ndarray):
    """Truth values that mask and invert as NumPy's do, and count as Python's do: in NumPy, True + True is True."""

    def __array_ufunc__(self, ufunc: Any, method: Any, *inputs: Any, **options: Any) -> Any:
        if "out" in options:
            raise ValueError("These truth values are read-only.")
        counts = ufunc.__name__ not in _ON_TRUTHS and not ufunc.__name__.startswith("logical_")
        plain = [np.asarray(x, np.int64 if counts else bool) if isinstance(x, _Truths) else x for x in inputs]
        result = getattr(ufunc, method)(*plain, **options)
        return np.asarray(result).view(_Truths) if getattr(result, "dtype", None) == np.bool_ else result


_ON_TRUTHS = {"bitwise_and", "bitwise_or", "bitwise_xor", "invert", "multiply", "maximum", "minimum"}


def _as_python(value: Any) -> Any:
    return value.tolist() if isinstance(value, _Truths) else value


def _as_given(symbol: Symbol, arguments: Sequence[Any], columns: list[bool]) -> Any:
    return symbol.value(*arguments)


def _on_own_arrays(symbol: Symbol, arguments: Sequence[Any], columns: list[bool]) -> Any:
    """Serve code that stacks, masks or edits its arguments, and so needs even a constant as a column."""
    if not (arguments and all(kind in NUMBER_TYPES for kind in (*symbol.takes, symbol.returns))):
        return NotImplemented
    if not all(
        is_column or is_number(a) or isinstance(a, _Truths) for a, is_column in zip(arguments, columns, strict=True)
    ):
        return NotImplemented
    count = len(arguments[columns.index(True)]) if any(columns) else 1
    result = symbol.value(
        *[np.full(count, a).view(type(a) if isinstance(a, _Truths) else np.ndarray) for a in arguments]
    )
    return NotImplemented if np.shape(result) != (count,) else result if any(columns) else result[0]


def _on_integers(symbol: Symbol, arguments: Sequence[Any], columns: list[bool]) -> Any:
    """Serve code that needs integers, such as ``a & b``, in an untyped set, where every number is a float."""
    whole = _integers(symbol, arguments)
    return NotImplemented if whole is None else _widened(symbol.value(*whole))


def _row_by_row(symbol: Symbol, arguments: Sequence[Any], columns: list[bool]) -> Any:
    """Serve code that refuses a column, such as ``math.sin(x)`` or ``if x > 0``."""
    if not any(columns):
        return symbol.value(*map(_as_python, arguments))
    try:
        return _each_row(symbol.value, arguments, columns)
    except TypeError:
        whole = _integers(symbol, arguments)
        if whole is None:
            raise
        return _widened(_each_row(symbol.value, whole, columns))


# The ways of calling a function, fastest first. The last gives the error if none works.
_WAYS = (_as_given, _on_own_arrays, _on_integers, _row_by_row)


def _each_row(function: Callable[..., Any], arguments: Sequence[Any], columns: list[bool]) -> Array:
    count, arguments = len(arguments[columns.index(True)]), list(map(_as_python, arguments))
    return np.array(
        list(map(function, *(a if is_column else [a] * count for a, is_column in zip(arguments, columns, strict=True))))
    )


def _integers(symbol: Symbol, arguments: Sequence[Any]) -> list[Any] | None:
    """Return an untyped function's arguments with whole floats as integers, or None if there are none."""
    if symbol.returns is not None:
        return None
    whole = [as_type(a, int) if getattr(a, "dtype", None) == np.float64 else a for a in arguments]
    return None if all(a is b for a, b in zip(whole, arguments, strict=True)) else whole


def _widened(result: Any) -> Any:
    return result.astype(float) if isinstance(result, (np.ndarray, np.integer)) and result.dtype.kind == "i" else result
