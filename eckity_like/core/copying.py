"""Copying and comparing whatever users put on their individuals, without calling constructors."""

import copy
import io
import pickle
import sys
from collections.abc import Callable, Iterable
from functools import lru_cache
from types import BuiltinFunctionType, FunctionType, NoneType
from typing import Any
from weakref import WeakSet

import numpy as np

_IMMUTABLE = frozenset(
    {int, float, bool, str, bytes, complex, NoneType, range, type, FunctionType, BuiltinFunctionType}
    | {np.float64, np.float32, np.int64, np.int32, np.int8, np.uint8, np.bool_, np.str_}
)
_all_immutable = _IMMUTABLE.issuperset
_choice_types: WeakSet[type] = WeakSet()


def keep_identity(choices: Iterable[Any]) -> None:
    """Never copy instances of the classes of ``choices``: a copy would no longer equal the user's own."""
    _choice_types.update(map(type, choices))


def _is_plain_class(cls: Any) -> bool:
    return cls.__new__ is object.__new__ and not hasattr(cls, "__slots__") and not hasattr(cls, "__deepcopy__")


# Whether a class's instances are just their __dict__, and leave copying to others.
is_plain_class: Callable[[type], bool] = lru_cache(maxsize=256)(_is_plain_class)


def copy_value(value: Any, memo: dict[int, Any]) -> Any:
    """Do what ``copy.deepcopy`` does, at C speed for flat containers, which most genomes are."""
    kind = type(value)
    if kind in _IMMUTABLE:
        return value
    if id(value) in memo:
        return memo[id(value)]
    if kind is list:
        twin = memo[id(value)] = value.copy()
        if not _all_immutable(map(type, value)):
            twin[:] = [copy_value(item, memo) for item in value]
    elif kind is tuple and _all_immutable(map(type, value)):
        twin = value
    elif kind is dict and _all_immutable(map(type, value)):
        twin = memo[id(value)] = {}
        for key, item in value.items():
            twin[key] = item if type(item) in _IMMUTABLE else copy_value(item, memo)
    elif (kind is set and _all_immutable(map(type, value))) or (kind is np.ndarray and value.dtype != object):
        twin = memo[id(value)] = value.copy()
    else:
        twin = value if kind in _choice_types else copy.deepcopy(value, memo)
    return twin


def same_value(first: Any, second: Any) -> bool:
    """Tell whether two values hold the same state. When in doubt, say no."""
    pending, seen = [(first, second)], set()
    while pending:
        one, other = pending.pop()
        if one is other or (id(one), id(other)) in seen:
            continue
        kind = type(one)
        if kind is not type(other) or kind in _choice_types:
            return False
        seen.add((id(one), id(other)))
        if kind in _IMMUTABLE or kind is set:
            same = one == other
        elif kind is list or kind is tuple:
            same = len(one) == len(other)
            if same and _all_immutable(map(type, one)) and _all_immutable(map(type, other)):
                same = one == other
            elif same:
                pending.extend(zip(one, other, strict=True))
        elif kind is dict:
            same = list(one) == list(other)  # the order may be the genome
            pending.extend((item, other.get(key)) for key, item in one.items())
        elif _is_its_dict(one):
            same = True
            pending.append((vars(one), vars(other)))
        else:
            same = _same_pickle(one, other)
        if not same:
            return False
    return True


def _is_its_dict(value: Any) -> bool:
    kind = type(value)
    plain = kind.__new__ is object.__new__ and hasattr(value, "__dict__") and not hasattr(kind, "__slots__")
    return plain and not is_table(value)


def is_table(value: Any) -> bool:
    """Recognise a DataFrame or a Series without importing pandas."""
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame | sys.modules["pandas"].Series)


def state_bytes(value: Any) -> bytes:
    """Serialise a value for comparison only. Classes and functions, local ones too, go by name."""
    buffer = io.BytesIO()
    _NamingPickler(buffer, protocol=5).dump(value)
    return buffer.getvalue()


class _NamingPickler(pickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, (type, FunctionType)) and obj is not str:
            # Two lambdas or closures may share a name and still differ.
            nameless = isinstance(obj, FunctionType) and "<" in obj.__qualname__
            return str, (f"{obj.__qualname__} {id(obj) if nameless else ''}",)
        if type(obj) in _choice_types:
            return str, (f"choice {id(obj)}",)
        # A copy of an array or a table may be laid out differently, and is equal all the same.
        if type(obj) is np.ndarray:
            return str, (f"{obj.dtype} {obj.shape}", obj.ravel().tolist() if obj.dtype.hasobject else obj.tobytes())
        if is_table(obj):
            return str, (repr([axis.tolist() for axis in obj.axes]), obj.to_numpy(), obj.attrs or None)
        return NotImplemented


def _same_pickle(first: Any, second: Any) -> bool:
    try:
        return state_bytes(first) == state_bytes(second)
    except (pickle.PicklingError, TypeError, AttributeError):
        return False
