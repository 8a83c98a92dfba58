"""A run's symbols, with the tables that the compiled kernels read."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np

from eckity_like.programs.columns import Columns
from eckity_like.programs.machine import ARITY, CONSTANT, INPUT, OPCODE, PYTHON, RETURNS, TAKES, VARIABLE
from eckity_like.programs.primitives import PRIMITIVES, Primitive
from eckity_like.programs.symbols import NUMBER_TYPES, Symbol, build_symbols, is_number


class PrimitiveSet:
    """What programs may be made of. A program is postfix ``codes`` into `symbols`, beside constants' ``values``.

    Parameters
    ----------
    function_set : list of callable or str
        Functions, or the names of built-in ones.
    terminal_set : list, or dict from terminal to type
        Names of variables, and fixed values.
    erc_range : (low, high), optional
        The range of random constants.
    root_type : type, optional
        What a typed program returns.
    labels : sequence, optional
        The column labels of the data that the variables come from.

    Attributes
    ----------
    table : ndarray
        For each symbol: its opcode, arity, variable number, and the numbers of its types.
    compiled : bool
        Whether the compiled interpreter can run every program of this set.
    """

    def __init__(
        self,
        function_set: Iterable[Any],
        terminal_set: Any,
        erc_range: Sequence[float] | None = None,
        root_type: Any = None,
        labels: Sequence[Any] | None = None,
    ) -> None:
        if isinstance(terminal_set, Mapping) and root_type is None:
            if len(set(terminal_set.values())) != 1:
                raise ValueError("The terminal_set has several types, so root_type must say which a tree returns.")
            root_type = next(iter(terminal_set.values()))
        elif not isinstance(terminal_set, Mapping) and root_type is not None:
            raise ValueError("root_type needs a terminal_set with types, such as {'x': float}.")
        self.erc_range, self.root_type = erc_range, root_type
        self.integer_constants = erc_range is not None and all(isinstance(end, Integral) for end in erc_range)
        self.symbols = build_symbols(function_set, terminal_set, erc_range, root_type)
        # A symbol that is listed twice has two codes, which a checkpoint must tell apart.
        seen: Counter[str] = Counter()
        self.keys: list[str] = []
        for key in (symbol.key for symbol in self.symbols):
            seen[key] += 1
            self.keys.append(key if seen[key] == 1 else f"{key} #{seen[key]}")
        self.types = list(dict.fromkeys([root_type, *(t for s in self.symbols for t in (s.returns, *s.takes))]))
        variables = {symbol.name: symbol.returns for symbol in self.symbols if symbol.kind == "variable"}
        self.columns = Columns(variables, labels)
        self.table = np.zeros((len(self.symbols), TAKES + max(len(s.takes) for s in self.symbols)), np.int64)
        for row, symbol in zip(self.table, self.symbols, strict=True):
            row[OPCODE], row[ARITY] = _opcode(symbol), len(symbol.takes)
            row[INPUT] = self.columns.numbers[symbol.name] if symbol.kind == "variable" else -1
            row[RETURNS : TAKES + len(symbol.takes)] = [self.types.index(t) for t in (symbol.returns, *symbol.takes)]
        numeric = all(kind in NUMBER_TYPES for kind in self.types)
        self.compiled = numeric and not (self.table[:, OPCODE] == PYTHON).any()
        self.is_constant = np.array([symbol.kind == "constant" for symbol in self.symbols])
        self.is_integer = np.array([s.returns is int or (s.active and self.integer_constants) for s in self.symbols])

    @property
    def functions(self) -> list[Symbol]:
        """The functions that evolution may use, each as often as it was listed."""
        return [symbol for symbol in self.symbols if symbol.kind == "function" and symbol.active]

    def code_of(self, word: Primitive | float) -> int:
        """Return the code of a built-in function on numbers, or of a constant, whether or not evolution uses it."""
        return self._number_codes[word if isinstance(word, Primitive) else None]

    @cached_property
    def _number_codes(self) -> dict[Primitive | None, int]:
        numeric = [
            (code, s) for code, s in enumerate(self.symbols) if s.kind == "constant" or isinstance(s.value, Primitive)
        ]
        # In a typed set, the forms on floats come last and win.
        return {symbol.value: code for code, symbol in sorted(numeric, key=lambda pair: pair[1].returns is float)}

    def constant_value(self, code: int, value: float) -> Any:
        """Return the Python value of a leaf that is not a variable."""
        symbol = self.symbols[code]
        if symbol.kind == "literal":
            return symbol.value
        return int(value) if self.is_integer[code] and value.is_integer() else value

    def matches(self, other: "PrimitiveSet") -> bool:
        """Tell whether codes mean the same in both sets."""
        return self is other or (
            self.keys == other.keys
            and all(
                a.value is b.value for a, b in zip(self.symbols, other.symbols, strict=True) if a.kind == "function"
            )
        )

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __repr__(self) -> str:
        return f"<PrimitiveSet of {', '.join(dict.fromkeys(s.name for s in self.symbols if s.active))}>"


def _opcode(symbol: Symbol) -> int:
    if symbol.kind == "function":
        return PRIMITIVES.index(symbol.value) if isinstance(symbol.value, Primitive) else PYTHON
    if symbol.kind == "variable":
        return VARIABLE
    return CONSTANT if symbol.kind == "constant" or is_number(symbol.value) else PYTHON
