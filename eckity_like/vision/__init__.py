"""Genetic programming that learns image features from few examples.

The names that `eckity_like` takes from this package import from here too.
"""

from typing import Any

import eckity_like

__all__ = [name for name, home in vars(eckity_like)["_HOMES"].items() if home.startswith(f"{__name__}.")]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(eckity_like, name)
