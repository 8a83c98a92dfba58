"""The kinds of gene. Each holds its value as one float: the number itself, or the position of a choice."""

import math
import reprlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.copying import same_value

# Up to here a float holds every integer, and the halves between them.
_LARGEST_INTEGER = 2**52 - 1


class Gene:
    """What one named variable may be. Its ``low`` and ``high`` bound the float that holds it."""

    low: Any
    high: Any
    whole: ClassVar[bool] = False

    def complaint(self) -> str | None:
        """Say what this needs, if its arguments are unusable."""
        ends = (self.low, self.high)
        if not all(map(_is_number, ends)) or not math.isfinite(_as_float(self.high) - _as_float(self.low)):
            return "finite numbers as bounds"
        return None if self.low <= self.high else "low to be at most high"

    def encode(self, value: Any) -> float:
        """Return the float that holds ``value``. It may be out of bounds, for a repair to mend."""
        if not _is_number(value):
            raise ValueError("is not a number")
        return _as_float(value)

    def decode(self, held: float) -> Any:
        """Return the value that a float stands for."""
        return held

    def decode_column(self, held: Array) -> Array:
        """Do what `decode` does, for many individuals."""
        return held.copy()

    def describe(self) -> list[Any]:
        """Return what tells this from other genes, for a checkpoint."""
        return [type(self), self.low, self.high]

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        # A copy of an algorithm must choose among the same objects.
        return self


@dataclass(frozen=True)
class Float(Gene):
    """A float from ``low`` to ``high``, both included."""

    low: float
    high: float


class LogFloat(Float):
    """A positive float from ``low`` to ``high``, searched on a logarithmic scale: each decade counts alike."""

    @override
    def complaint(self) -> str | None:
        return super().complaint() or (None if self.low > 0 else "low to be above zero")


@dataclass(frozen=True)
class Integer(Gene):
    """An integer from ``low`` to ``high``, both included. Near values are taken to be alike."""

    low: int
    high: int
    whole = True

    @override
    def complaint(self) -> str | None:
        if complaint := super().complaint():
            return complaint
        usable = all(end % 1 == 0 and abs(int(end)) <= _LARGEST_INTEGER for end in (self.low, self.high))
        return None if usable else "integers of less than 2**52 in size as bounds"

    @override
    def decode(self, held: float) -> Any:
        return int(held) if held.is_integer() else held

    @override
    def decode_column(self, held: Array) -> Array:
        # Only a repair can meet fractions.
        return held.astype(np.int64) if (np.abs(held) < 2**63).all() and not (held % 1).any() else held.copy()


@dataclass(frozen=True, eq=False)
class Choice(Gene):
    """One of a list of ``options``, in no order. They may be any objects, and are never copied."""

    options: Sequence[Any]
    low = 0
    whole = True

    @property
    def high(self) -> int:
        """The position of the last option."""
        return len(self._options) - 1

    @override
    def complaint(self) -> str | None:
        given: Any = self.options
        listed = given.ndim if isinstance(given, np.ndarray) else isinstance(given, Sequence)
        return (
            None if listed and len(given) and not isinstance(given, (str, bytes)) else "a list of one or more options"
        )

    @override
    def encode(self, value: Any) -> float:
        for position, option in enumerate(self._options):
            if option is value:
                return float(position)
        equals = [position for position, option in enumerate(self._options) if _equal(value, option)]
        if not equals:
            raise ValueError(f"is not one of {reprlib.repr(list(self._options))}")
        if len(equals) > 1 and type(value).__eq__ is object.__eq__:
            raise ValueError("could be a copy of several of its options. Give the option itself")
        return float(min(equals, key=lambda position: type(self._options[position]) is not type(value)))

    @override
    def decode(self, held: float) -> Any:
        return self._options[int(held)]

    @override
    def decode_column(self, held: Array) -> Array:
        return self._column[held.astype(np.intp)]

    @override
    def describe(self) -> list[Any]:
        return [type(self), *self._options]

    @cached_property
    def _options(self) -> tuple[Any, ...]:
        given: Any = self.options
        return tuple(given.tolist() if isinstance(given, np.ndarray) and given.ndim == 1 else given)

    @cached_property
    def _column(self) -> Array:
        """The options as an array: one of numbers if they all are, as NumPy's functions refuse objects."""
        options = self._options
        if all(isinstance(option, (bool, np.bool_)) for option in options):
            return np.array(options)
        if all(_is_number(option) and abs(_as_float(option)) <= _LARGEST_INTEGER for option in options):
            return np.array(options, np.int64 if all(isinstance(option, Integral) for option in options) else float)
        return np.fromiter(options, object, len(options))


def _is_number(value: Any) -> bool:
    return isinstance(value, (float, int, Real)) and not isinstance(value, bool)


def _as_float(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def _equal(value: Any, option: Any) -> bool:
    """Let 2.0 stand for 2 and a copy for its original, but not 1 for True."""
    value, option = (one.item() if isinstance(one, np.generic) else one for one in (value, option))
    if same_value(value, option):
        return True
    try:
        return (type(value) is type(option) or (_is_number(value) and _is_number(option))) and (value == option) is True
    except ValueError:  # it holds an array, which has no single truth value
        return False
