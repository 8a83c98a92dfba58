"""A derivation, as users' hooks see it."""

import reprlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Self

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.genomes.grammar.lowering import Lowering
from eckity_like.genomes.grammar.parsing import derive
from eckity_like.genomes.tree.tree import Tree, TreeRules
from eckity_like.programs.diagram import Diagram
from eckity_like.programs.interpreter import Programs


@dataclass(frozen=True)
class GrammarRules(TreeRules):
    """What all the derivations of a run share."""

    max_depth: int
    lowering: Lowering

    @override
    def parse(self, text: str, returns: Any = None) -> tuple[Array, Array]:
        return derive(self.lowering.productions, text, returns or self.primitives.root_type)


class Derivation(Tree):
    """A derivation tree of a grammar, with a node for each rule that was expanded. `GrammarCreator` makes them.

    Its phenotype is `text`. If that is a formula, `execute`, `formula` and the exports work as for any tree.

    Examples
    --------
    >>> import eckity_like as ek
    >>> derivation = ek.GrammarCreator("<e> ::= <e> + <e> | <e> * <e> | x | 2").parse("x + 2 * x")
    >>> derivation.text, float(derivation.execute(x=5))
    ('x + 2 * x', 15.0)
    """

    _rules: GrammarRules

    @classmethod
    @override
    def parse(
        cls, formula: str, function_set: Iterable[Any] = (), terminal_set: Any = None, root_type: Any = None
    ) -> Self:
        """Refuse, as there is no grammar to go by."""
        raise TypeError("A derivation needs its grammar. Use GrammarCreator(grammar).parse(text).")

    @property
    def text(self) -> str:
        """The text that was derived."""
        return self._rules.lowering.productions.text(self._codes, self._values)

    @property
    @override
    def nodes(self) -> list[Any]:
        """The name of the rule at each node, in postfix order."""
        symbols = self._rules.primitives.symbols
        return [symbols[code].returns for code in self._codes.tolist()]

    @override
    def lowered(self) -> Programs:
        return self._rules.lowering.lower(self._codes, self._values, np.array((0, len(self._codes))))

    @override
    def subtree(self, node: int) -> "Derivation":
        """Return the part that was derived at a node."""
        span = self._span(node)
        return Derivation(self._rules, self._codes[span], self._values[span])

    def __str__(self) -> str:
        return self.text if self.scaling is None else self.formula()

    @override
    def _source(self) -> str:
        return self.text

    @override
    def _allows(self, codes: Array) -> bool:
        return super()._allows(codes) and Tree(self._rules, codes, codes).depth() <= self._rules.max_depth

    @override
    def _draw(self, diagram: Diagram) -> list[int]:
        try:
            return super()._draw(diagram)
        except ValueError:
            # The text is no formula.
            return self._draw_rules(diagram)

    def _draw_rules(self, diagram: Diagram) -> list[int]:
        """Add a node for each rule that was expanded, above the rules and the text that it became."""
        productions, stack = self._rules.lowering.productions, list[int]()
        for code, value in zip(self._codes.tolist(), self._values.tolist(), strict=True):
            alternative = productions.alternatives[code]
            first, parts = len(stack) - len(alternative.takes), []
            for text, rule in zip_longest(alternative.texts, stack[first:]):
                parts += [diagram.add(text.strip(), "variable")] if text.strip() else []
                parts += [] if rule is None else [rule]
            if productions.is_constant[code]:
                parts = [diagram.add(diagram.written(productions.constant_value(code, value)), "constant")]
            stack[first:] = [diagram.add(f"<{alternative.rule}>", "function", parts)]
        return diagram.scaled(stack, self.scaling)

    @override
    def _describe(self) -> list[str]:
        text = self.text
        return [repr(text) if len(text) <= 400 else reprlib.repr(text)] if self.scaling is None else super()._describe()
