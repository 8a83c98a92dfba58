"""A hash of users' code and data that is the same in every process.

A pickle will not do: it names importable functions, and holds line numbers, addresses and the order of sets.
"""

import copyreg
import dis
import importlib.util
import io
import random
import re
import site
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from hashlib import blake2b
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType, NoneType
from typing import Any

import numpy as np

from eckity_like.core.parameters import Parameterised, is_ours

_ATOMS = frozenset({NoneType, bool, int, float, complex, str, bytes, range, type(...)})
_CODE_FIELDS = ("co_code", "co_consts", "co_names", "co_varnames", "co_freevars", "co_argcount", "co_exceptiontable")
# A run seeds these, so their state is no part of a set-up.
_GLOBAL_GENERATORS = (random.seed.__self__, np.random.normal.__self__)  # type: ignore[attr-defined]


class Digester:
    """Hashes a value with all that it refers to. Installed libraries go by name.

    Parameters
    ----------
    settings : callable
        Returns what counts of an algorithm's part, by name.

    Attributes
    ----------
    classes : list of type
        The users' classes that it has met.
    """

    def __init__(self, settings: Callable[[Parameterised], dict[str, Any]]) -> None:
        self._settings = settings
        self.classes: list[type] = []

    def __call__(self, value: Any, met: dict[int, tuple[int, Any]] | None = None) -> str:
        """Return the hash. ``met`` numbers the objects seen so far, and keeps them alive."""
        result, pending, met = blake2b(digest_size=8), [value], dict(met or {})
        while pending:
            value = pending.pop()
            kind = type(value)
            if kind in _ATOMS or (kind in (list, tuple) and _ATOMS.issuperset(map(type, value))):
                result.update(f"{value!r};".encode())
            elif id(value) in met:
                result.update(f"@{met[id(value)][0]};".encode())
            elif kind is np.ndarray and not value.dtype.hasobject:
                result.update(f"{value.dtype}{value.shape}".encode())
                result.update(np.ascontiguousarray(value).ravel().view(np.uint8).data)
            else:
                if kind not in (tuple, frozenset) and not isinstance(value, (np.generic, np.dtype)):
                    met[id(value)] = len(met), value
                parts = self._members(value, met) if kind in (set, frozenset) else self._parts(value)
                result.update(f"{kind.__name__}({len(parts)};".encode())
                pending += reversed(parts)
        return result.hexdigest()

    def _members(self, items: Any, met: dict[int, tuple[int, Any]]) -> list[str]:
        return sorted(repr(item) if type(item) in _ATOMS else self(item, met) for item in items)

    def _parts(self, value: Any) -> list[Any]:
        if type(value) in (list, tuple):
            return list(value)
        if type(value) in (dict, MappingProxyType):
            return [list(value), list(value.values())]
        if type(value) is np.ndarray or isinstance(value, np.generic):
            return [str(value.dtype), value.tolist()]
        if isinstance(value, Parameterised):
            return [type(value), self._settings(value)]
        if isinstance(value, type):
            return self._class_parts(value)
        return _pandas_parts(value) or _code_parts(value) or _object_parts(value)

    def _class_parts(self, cls: type) -> list[Any]:
        if is_library_class(cls):
            return [_public_name(cls)]
        self.classes.append(cls)
        members = {
            name: member
            for name, member in sorted(vars(cls).items())
            if name != "_abc_impl" and (not name.startswith("__") or isinstance(member, FunctionType))
        }
        return [cls.__name__, cls.__bases__, members]


def is_library_class(cls: type) -> bool:
    """Tell whether a class is ours, Python's or an installed package's."""
    return is_ours(cls) or (cls.__module__ in sys.modules and _is_library(sys.modules[cls.__module__]))


def _public_name(thing: Any) -> str:
    return f"{str(thing.__module__).partition('.')[0]}.{thing.__qualname__}"


def _pandas_parts(value: Any) -> list[Any]:
    """Return a table's contents. Its pickle also depends on how the columns lie in memory."""
    pd = sys.modules.get("pandas")
    if pd and isinstance(value, pd.DataFrame):
        return [value.columns, value.index, *(_values(column) for _, column in value.items())]
    if pd and isinstance(value, pd.Series):
        return [value.name, value.index, _values(value)]
    return [_values(value)] if pd and isinstance(value, pd.Index) else []


def _values(column: Any) -> tuple[Any, ...]:
    return column.to_numpy(), getattr(column.dtype, "categories", None)


def _is_library(module: Any) -> bool:
    name, file = module.__name__, getattr(module, "__file__", None)
    if name == "__main__":
        return False
    return name.partition(".")[0] in {"eckity_like", *sys.stdlib_module_names} if not file else _is_installed(file)


@cache
def _is_installed(file: str) -> bool:
    homes = [*map(sysconfig.get_path, ("stdlib", "purelib", "platlib")), *site.getsitepackages()]
    homes += [site.getusersitepackages(), str(Path(__file__).parents[2])]
    return file.startswith("<frozen") or any(Path(file).is_relative_to(home) for home in homes)


def _code_parts(value: Any) -> list[Any]:
    if isinstance(value, FunctionType):
        return _function_parts(value)
    if isinstance(value, CodeType):
        return [getattr(value, name) for name in _CODE_FIELDS]
    if isinstance(value, ModuleType):
        own = {} if _is_library(value) else vars(value)
        return [value.__name__, {name: member for name, member in own.items() if not name.startswith("__")}]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, (staticmethod, classmethod)):
        return [value.__func__]
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, cached_property):
        return [value.func]
    if callable(value) and is_library_class(type(value)):
        # What numba.njit, functools.cache and numpy.vectorize return.
        own = getattr(value, "__dict__", {})
        return [own[name] for name in ("py_func", "pyfunc", "__wrapped__") if isinstance(own.get(name), FunctionType)]
    return []


def _function_parts(function: FunctionType) -> list[Any]:
    cells = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # it is empty
            cells.append(cell.cell_contents)
    if _is_installed(function.__code__.co_filename):
        return [_public_name(function), cells, vars(function).get("__wrapped__")]
    steps = list(_instructions(function.__code__))
    names = sorted({step.argval for step in steps if step.opcode in dis.hasname})
    loaded = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    used = [function.__globals__[name] for name in sorted(loaded & function.__globals__.keys())]
    imported = [_source_of(step.argval) for step in steps if step.opname == "IMPORT_NAME"]
    # Of a user's module, only what the function names counts.
    reached, modules = [], set()
    for value in (used := used + cells):
        if not isinstance(value, ModuleType) or _is_library(value):
            reached.append(value)
        elif value not in modules:
            modules.add(value)
            used += [vars(value)[name] for name in names if name in vars(value)]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, vars(function), reached, imported]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    codes = [code]
    for each in codes:  # it grows meanwhile
        yield from dis.get_instructions(each)
        codes += [constant for constant in each.co_consts if isinstance(constant, CodeType)]


def _source_of(module_name: str) -> bytes | None:
    """Return the text of a user's module that a function imports when it is called."""
    with suppress(ImportError, ValueError, OSError):
        top = importlib.util.find_spec(module_name.partition(".")[0])
        if top is not None and not (top.origin and _is_installed(top.origin)):
            spec = importlib.util.find_spec(module_name)
            return Path(spec.origin).read_bytes() if spec and spec.origin and spec.has_location else None
    return None


def _object_parts(value: Any) -> list[Any]:
    if isinstance(value, io.IOBase) or any(value is generator for generator in _GLOBAL_GENERATORS):
        return []
    if isinstance(value, Path):
        return [value.as_posix()]
    try:
        reducer = copyreg.dispatch_table.get(type(value))
        reduced: Any = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception:  # a lock, a connection or a pool, which refuse in many ways
        return [type(value), getattr(value, "__dict__", None) or re.sub(r"0x[0-9a-fA-F]+", "", repr(value))]
    if isinstance(reduced, str):
        return [reduced]
    return [type(value), *reduced[:3], *(items and list(items) for items in reduced[3:5])]
