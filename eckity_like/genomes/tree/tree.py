"""A tree, as users' hooks see it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.genomes.tree.growth import Grower
from eckity_like.genomes.tree.kernels import tree_depths
from eckity_like.programs.formulas import parse_program, variables_in
from eckity_like.programs.individual import Program
from eckity_like.programs.interpreter import Programs
from eckity_like.programs.machine import ARITY
from eckity_like.programs.primitive_set import PrimitiveSet

DEFAULT_MAX_SIZE = 200


@dataclass(frozen=True)
class TreeRules:
    """What all the trees of a run share."""

    grower: Grower
    bloat_weight: float

    @property
    def primitives(self) -> PrimitiveSet:
        """The symbols that the trees are made of."""
        return self.grower.primitives

    def parse(self, text: str, returns: Any = None) -> tuple[Array, Array]:
        """Read a tree of the type ``returns``, by default the root's, into codes and values."""
        return parse_program(self.primitives, text, returns)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


class Tree(Program):
    """An expression tree. Creators make them, and so does `parse`; ``str(tree)`` is its formula.

    Nodes are numbered in postfix order: arguments before their function, and the root last.

    Examples
    --------
    >>> tree = Tree.parse("x * (y + 2.5)")
    >>> tree.nodes
    ['x', 'y', 2.5, f_add, f_mul]
    >>> float(tree.execute(x=2, y=1))
    7.0
    """

    # Never edited in place, so a tree can be a view of its batch's arrays.
    _codes: Array
    _values: Array
    _rules: TreeRules
    STORED: ClassVar[frozenset[str]] = frozenset({"_codes", "_values", "_rules"})

    def __init__(self, rules: TreeRules, codes: Array, values: Array) -> None:
        self._rules, self._codes, self._values = rules, codes, values

    @classmethod
    def parse(
        cls, formula: str, function_set: Iterable[Any] = (), terminal_set: Any = None, root_type: Any = None
    ) -> Self:
        """Read a formula, as ``str(tree)`` writes it or as you would in Python.

        Parameters
        ----------
        formula : str
            It may use any built-in primitive. Names that are not identifiers go in backticks.
        function_set : list of callable, optional
            Your own functions that it calls.
        terminal_set : list or dict, optional
            By default the names in the formula.
        root_type : type, optional
            What it returns, if the terminals have types.
        """
        primitives = PrimitiveSet(
            function_set, variables_in(formula) if terminal_set is None else terminal_set, None, root_type
        )
        primitives.columns.ordered = terminal_set is not None
        codes, values = parse_program(primitives, formula)
        return cls(TreeRules(Grower(primitives, max(len(codes), DEFAULT_MAX_SIZE)), 0.0), codes, values)

    @property
    def bloat_weight(self) -> float:
        """How much worse each node makes the augmented fitness."""
        return self._rules.bloat_weight

    @property
    def nodes(self) -> list[Any]:
        """The nodes in postfix order: functions, variables' names and constants' values."""
        primitives = self._rules.primitives
        symbols = [primitives.symbols[code] for code in self._codes.tolist()]
        return [
            s.value if s.kind == "function" else s.name if s.kind == "variable" else primitives.constant_value(c, v)
            for s, c, v in zip(symbols, self._codes.tolist(), self._values.tolist(), strict=True)
        ]

    @property
    def constants(self) -> tuple[float, ...]:
        """The values of the random constants, from left to right. Assign to it to change them."""
        return tuple(self._values[self._rules.primitives.is_constant[self._codes]].tolist())

    @constants.setter
    def constants(self, constants: Sequence[float]) -> None:
        if len(constants) != len(self.constants):
            raise ValueError(f"This tree has {len(self.constants)} constants, not {len(constants)}.")
        primitives, values = self._rules.primitives, self._values.copy()
        places = primitives.is_constant[self._codes].nonzero()[0]
        values[places] = constants
        if any(primitives.symbols[self._codes[p]].returns is int and not values[p].is_integer() for p in places):
            raise ValueError(f"A constant of type int must stay a whole number, and {list(constants)} has others.")
        self._become(self._codes, values)

    @override
    def lowered(self) -> Programs:
        return Programs.one(self._rules.primitives, self._codes, self._values)

    @override
    def size(self) -> int:
        """Return the number of nodes."""
        return len(self._codes)

    def depth(self) -> int:
        """Return the number of edges on the longest path from the root. A leaf has depth 0."""
        depths = np.empty(1, np.int64)
        tree_depths(self._codes, np.array((0, len(self._codes))), self._rules.primitives.table, depths)
        return int(depths[0])

    def subtree(self, node: int) -> "Tree":
        """Return the subtree whose root is the given node, as a new tree."""
        span = self._span(node)
        return Tree(self._rules, self._codes[span], self._values[span])

    def replace_subtree(self, node: int, subtree: "Tree | str") -> bool:
        """Put a tree or a formula in place of the subtree at a node.

        Returns
        -------
        bool
            False, with nothing changed, if the types differ or the result would pass ``max_size``.
        """
        span, primitives = self._span(node), self._rules.primitives
        wanted = primitives.symbols[self._codes[node]].returns
        if isinstance(subtree, Tree) and subtree._rules.primitives.matches(primitives):
            codes, values = subtree._codes, subtree._values
        else:
            codes, values = self._rules.parse(subtree if isinstance(subtree, str) else subtree._source(), wanted)
        if primitives.symbols[codes[-1]].returns != wanted:
            return False
        codes = np.concatenate([self._codes[: span.start], codes, self._codes[span.stop :]])
        if not self._allows(codes):
            return False
        self._become(codes, np.concatenate([self._values[: span.start], values, self._values[span.stop :]]))
        return True

    def _allows(self, codes: Array) -> bool:
        return len(codes) <= self._rules.grower.max_size

    def _source(self) -> str:
        """Return the text from which other rules can read this tree."""
        return self.formula(scaled=False)

    @override
    def _size_penalty(self) -> float:
        return self.bloat_weight * self.size()

    def _become(self, codes: Array, values: Array) -> None:
        self._codes, self._values = codes, values
        # The score and the scaling were those of another tree.
        self.set_fitness_not_evaluated()
        self.fitness.details = {}

    def _span(self, node: int) -> slice:
        end = range(self.size())[node] + 1
        # Walking back from its root, a subtree is complete when no argument is still owed.
        owed = np.cumsum(self._rules.primitives.table[self._codes[:end][::-1], ARITY] - 1)
        return slice(end - 1 - int((owed < 0).argmax()), end)
