"""Letting users mark their hooks with ``@override``, however they annotate them."""

from types import FunctionType
from typing import Any


def is_ours(thing: Any) -> bool:
    """Tell whether a class or function belongs to this package."""
    return (getattr(thing, "__module__", None) or "")[:12] == "eckity_like."


class Subclassable:
    """A base under which users may mark any override of our public methods with ``@override``.

    ``overrides`` compares annotations at run time. It refuses a hook with no return annotation where ours
    has one, and a hook that narrows ``individual: Any`` to the class that it really gets. It leaves a method
    alone if its annotations hold a forward reference that does not resolve, so each of ours gets one.
    """

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if is_ours(cls):
            for name, method in vars(cls).items():
                if isinstance(method, FunctionType) and not name.startswith("_"):
                    method.__annotations__["self"] = "AnySubclass"
