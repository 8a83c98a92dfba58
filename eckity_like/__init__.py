"""Evolutionary computation in three lines, by subclassing, or as a scikit-learn estimator.

Every public name imports from here, and is loaded on first use: a vector GA never waits for Numba.
The names are listed once, in ``__init__.pyi``, where type checkers and editors see them too.
"""

import ast
from importlib import import_module
from pathlib import Path
from typing import Any

_HOMES = {
    alias.name: statement.module
    for statement in ast.parse(Path(__file__).with_suffix(".pyi").read_bytes()).body
    if isinstance(statement, ast.ImportFrom)
    for alias in statement.names
}
__version__ = "0.1.0"
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'eckity_like' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(str(_HOMES[name])), name)
    return value


def __dir__() -> list[str]:
    return __all__
