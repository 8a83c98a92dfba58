"""A graph, as users' hooks see it."""

import re
from collections.abc import Sequence
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from overrides import override

from eckity_like.core import markup
from eckity_like.core.arrays import Array
from eckity_like.genomes.graph.layout import Layout
from eckity_like.programs import syntax
from eckity_like.programs.individual import Program
from eckity_like.programs.interpreter import Programs
from eckity_like.programs.primitives import BY_NAME, Primitive
from eckity_like.programs.symbols import is_number


class Graph(Program):
    """The base of `CartesianProgram` and `LinearProgram`.

    An operand is shown and given as an int for a node or register, a str for a variable, or a float for a constant.
    """

    # Never edited in place, so a graph can be a view of its batch's arrays.
    _genes: Array
    _values: Array
    _layout: Layout
    STORED: ClassVar[frozenset[str]] = frozenset({"_genes", "_values", "_layout"})

    def __init__(self, layout: Layout, genes: Array, values: Array) -> None:
        self._layout, self._genes, self._values = layout, genes, values

    @property
    def active(self) -> tuple[int, ...]:
        """The numbers of the nodes or instructions that an output depends on. Only these run."""
        return tuple(self._layout.active(self._genes[None])[0, : self._layout.n_nodes].nonzero()[0].tolist())

    @override
    def lowered(self) -> Programs:
        layout = self._layout
        codes, values, offsets, _ = layout.lower(self._genes[None], self._values[None])
        return Programs(layout.primitives, codes, values, offsets, layout.n_outputs)

    @override
    def size(self) -> int:
        """Return the number of active nodes or instructions."""
        return len(self.active)

    def listing(self) -> str:
        """Return a line for each active node or instruction."""
        raise NotImplementedError

    @override
    def _html_body(self) -> str:
        return markup.code(self) + markup.indented(markup.code(self.listing()))

    @override
    def _size_penalty(self) -> float:
        return self._layout.bloat_weight * self.size()

    def _adopt(self, other: Any) -> None:
        """Take the genome of one that has another layout, or raise a ValueError if it does not fit."""
        raise NotImplementedError

    def _become(self, genes: Array, values: Array) -> None:
        if invalid := self._layout.first_invalid(genes[None], values[None]):
            raise ValueError(f"This {type(self).__name__} would be invalid: {invalid[1]}.")
        if not (np.array_equal(genes, self._genes) and np.array_equal(values, self._values)):
            self._genes, self._values = genes, values
            # The score and the scaling were those of another graph.
            self.set_fitness_not_evaluated()
            self.fitness.details = {}

    def _call(self, node: int) -> tuple[Any, tuple[Any, ...]]:
        symbol = self._layout.primitives.symbols[self._genes[node, 0]]
        return symbol.value, tuple(self._operand(node, 1 + place) for place in range(len(symbol.takes)))

    def _operand(self, slot: int, column: int) -> Any:
        gene = self._genes.item(slot, column)
        if gene >= 0:
            return gene
        symbol = self._layout.primitives.symbols[~gene]
        if symbol.kind == "variable":
            return symbol.name
        return self._values.item(slot, column) if symbol.kind == "constant" or is_number(symbol.value) else symbol.value

    def _write_call(self, genes: Array, values: Array, function: Any, operands: Sequence[Any]) -> None:
        """Put a function and its operands in one node's genes and values."""
        symbols = self._layout.primitives.symbols
        function = BY_NAME.get(function, function) if isinstance(function, str) else function
        codes = [code for code, symbol in enumerate(symbols) if symbol.kind == "function" and symbol.value is function]
        if not codes:
            raise ValueError(f"{function!r} is neither built in nor in the creator's function_set.")
        name, arity, most = symbols[codes[0]].name, len(symbols[codes[0]].takes), self._layout.n_operands
        if len(operands) != arity or arity > most:
            raise ValueError(f"{name} takes {arity} operand(s). It was given {len(operands)}, and a node holds {most}.")
        genes[0] = codes[0]
        for column, operand in enumerate(operands, 1):
            genes[column], values[column] = self._encode(operand)

    def _encode(self, operand: Any) -> tuple[int, float]:
        primitives = self._layout.primitives
        if isinstance(operand, Integral):
            if not 0 <= int(operand) < max(self._layout.n_nodes, self._layout.n_registers):
                raise ValueError(f"There is no node or register {operand}. Give a constant as a float.")
            return int(operand), 0.0
        for code, symbol in enumerate(primitives.symbols):
            if symbol.kind == "variable" and isinstance(operand, str) and symbol.name == operand:
                return ~code, 0.0
            is_equal = is_number(operand) and is_number(symbol.value) and symbol.value == operand
            if symbol.kind == "literal" and (symbol.value is operand or is_equal):
                return ~code, self._layout.ranges[code, 0]
        if not is_number(operand):
            raise ValueError(f"{operand!r} is not one of the terminals, {primitives.columns.names[:20]}.")
        return ~primitives.code_of(0.0), float(operand)

    def _prefix(self, letter: str) -> str:
        """Return what to put before a number to name a node or register unlike any symbol."""
        while any(re.fullmatch(rf"{letter}[0-9]+", symbol.name) for symbol in self._layout.primitives.symbols):
            letter += "_"
        return letter

    def _printed_operand(self, operand: Any, prefix: str) -> syntax.Printed:
        if isinstance(operand, float):
            return syntax.printed_number(operand)
        if isinstance(operand, int):
            return f"{prefix}{operand}", syntax.ATOM
        return syntax.quoted(operand if isinstance(operand, str) else repr(operand)), syntax.ATOM

    def _printed_call(self, node: int, prefix: str) -> str:
        function, operands = self._call(node)
        printed = [self._printed_operand(operand, prefix) for operand in operands]
        if isinstance(function, Primitive):
            return syntax.render(syntax.parse(function.template), dict(zip("abcd", printed, strict=False)))[0]
        name = self._layout.primitives.symbols[self._genes[node, 0]].name
        return f"{syntax.quoted(name)}({', '.join(text for text, _ in printed)})"
