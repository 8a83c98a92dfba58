"""Checks of parameter values, with errors that name the owner and the parameter."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any, NoReturn

import numpy as np


def refuse(owner: object, name: str, wanted: str, value: Any) -> NoReturn:
    """Raise the error for a parameter that holds ``value`` and should hold ``wanted``."""
    raise ValueError(f"{type(owner).__name__}: {name} must be {wanted}, not {value!r}.")


def check_integer(owner: object, name: str, minimum: int = 1, *, optional: bool = False) -> None:
    """Refuse an attribute that is not an integer of at least ``minimum``."""
    value = getattr(owner, name)
    if value is None and optional:
        return
    if isinstance(value, bool) or not isinstance(value, (int, Integral)) or int(value) < minimum:
        refuse(owner, name, f"an integer of at least {minimum}" + " or None" * optional, value)


def check_number(
    owner: object, name: str, low: float = -math.inf, high: float = math.inf, *, optional: bool = False
) -> None:
    """Refuse an attribute that is not a finite number in ``[low, high]``."""
    value = getattr(owner, name)
    if value is None and optional:
        return
    if not isinstance(value, (float, int, Real)) or not (low <= float(value) <= high and math.isfinite(value)):
        wanted = f"a number from {low} to {high}"
        if math.isinf(high):
            wanted = "a finite number" + f" of at least {low}" * math.isfinite(low)
        refuse(owner, name, wanted + " or None" * optional, value)


def check_seconds(owner: object, name: str) -> None:
    """Refuse an attribute that is neither a positive time nor None."""
    check_number(owner, name, 0, optional=True)
    if getattr(owner, name) == 0:
        refuse(owner, name, "a positive number of seconds", 0)


def check_choice(owner: object, name: str, *choices: Any) -> None:
    """Refuse an attribute that is not one of ``choices``."""
    value = getattr(owner, name)
    if not (value is None or np.isscalar(value)) or value not in choices:
        refuse(owner, name, "one of " + ", ".join(map(repr, choices)), value)


def check_callable(owner: object, *names: str) -> None:
    """Refuse attributes that are neither callable nor None."""
    for name in names:
        value = getattr(owner, name)
        if value is not None and not callable(value):
            refuse(owner, name, "a function or None", value)


def as_direction(owner: object, given: Any) -> bool | tuple[bool, ...] | None:
    """Turn a ``higher_is_better`` into one flag, a tuple of several, or None, and refuse anything else."""
    if given is None:
        return None
    flags = list(given) if np.iterable(given) else [given]
    # Zero and one pass, but not the weights -1 and 1.
    if not flags or not all(isinstance(flag, (Integral, np.bool_)) and flag in (0, 1) for flag in flags):
        refuse(owner, "higher_is_better", "True, False, a list with one of them per objective, or None", given)
    return bool(flags[0]) if len(flags) == 1 else tuple(map(bool, flags))


def list_of(kind: type, owner: object, name: str, value: Any) -> list[Any]:
    """Turn None, one ``kind`` or several into a list, and refuse anything else."""
    several = isinstance(value, Iterable) and not isinstance(value, (str, kind))
    items = [] if value is None else list(value) if several else [value]
    for item in items:
        if isinstance(item, type) and issubclass(item, kind):
            refuse(owner, name, f"given an instance, such as {item.__name__}(...)", item)
        if not isinstance(item, kind):
            refuse(owner, name, f"made of {kind.__name__} objects", item)
    return items


def as_shares(owner: object, name: str, weights: Any, count: int) -> list[float]:
    """Scale ``count`` weights to sum to one."""
    values = list(weights) if isinstance(weights, Iterable) else [weights]
    valid = all(isinstance(value, Real) and 0 <= float(value) < math.inf for value in values)
    if not valid or len(values) != count or sum(values) <= 0:
        refuse(owner, name, f"weighted by {count} non-negative number(s) with a positive sum", weights)
    return [value / sum(values) for value in values]
