"""The creator of derivations."""

import copy
import reprlib
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.checks import check_integer, refuse
from eckity_like.core.genomes import Genomes
from eckity_like.core.individual import Individual
from eckity_like.core.operator import GeneticOperator
from eckity_like.genomes.grammar.bnf import bad_line
from eckity_like.genomes.grammar.derivation import Derivation, GrammarRules
from eckity_like.genomes.grammar.lowering import Lowering
from eckity_like.genomes.grammar.productions import Productions
from eckity_like.genomes.grammar.storage import DerivationGenomes
from eckity_like.genomes.tree.creators import usual_operators
from eckity_like.genomes.tree.growth import IMPOSSIBLE, Grower
from eckity_like.genomes.tree.operators import SubtreeMutation, check_depths
from eckity_like.genomes.tree.tree import DEFAULT_MAX_SIZE
from eckity_like.programs.creator import ProgramCreator

MOST_NODES = 100_000
_TRIES = 100


class GrammarCreator(ProgramCreator):
    """Makes random derivations of a context-free grammar. The operators of typed trees work on them.

    Parameters
    ----------
    grammar : str
        Rules such as ``<e> ::= <e> + <e> | x``, the start first. Unless it defines them, ``<variable>``
        stands for any of ``terminal_set``, and ``<constant>`` for a random number.
    init_depth : (int, int), optional
        The range from which the most depth of each new derivation is drawn. By default it suits the grammar.
    max_depth : int, default=40
        The most expansions that may ever be nested below the first.
    max_size : int, default=200
        The most expansions that a derivation may ever have, up to 100,000.
    function_set : list of callable, optional
        Your own functions that formulas call by name. Built-in primitives need no listing.
    terminal_set : list of str, optional
        The variables of formulas. By default the columns of the evaluator's data, or else the grammar's words.
    erc_range : (low, high), optional
        The range of ``<constant>``, which is an integer if both ends are.
    bloat_weight : float, default=0.0
        How much worse each expansion makes the fitness that selection compares.
    events : list of str, optional
        Names of further events that it may publish.

    Examples
    --------
    >>> creator = GrammarCreator("<word> ::= a<word>b | ab")
    >>> all(one.text.count("a") == one.text.count("b") for one in creator.create_individuals(5, False))
    True
    """

    _rules: GrammarRules | None = None

    def __init__(
        self,
        grammar: str,
        init_depth: tuple[int, int] | None = None,
        max_depth: int = 40,
        max_size: int = DEFAULT_MAX_SIZE,
        function_set: Sequence[Any] | None = None,
        terminal_set: Sequence[str] | None = None,
        erc_range: tuple[float, float] | None = None,
        bloat_weight: float = 0.0,
        events: Sequence[str] | None = None,
    ) -> None:
        super().__init__(events)
        self.grammar = grammar
        self.init_depth = init_depth
        self.max_depth = max_depth
        self.max_size = max_size
        self.function_set = function_set
        self.terminal_set = terminal_set
        self.erc_range = erc_range
        self.bloat_weight = bloat_weight

    def parse(self, text: str) -> Derivation:
        """Find a derivation of a text, which must match to the last space."""
        rules = self._ready()
        return Derivation(rules, *rules.parse(text))

    @override
    def start_run(self) -> None:
        super().start_run()
        if not isinstance(self.grammar, str):
            refuse(self, "grammar", "the text of a grammar", self.grammar)
        check_integer(self, "max_depth", 0)
        check_integer(self, "max_size")
        if self.max_size > MOST_NODES:
            refuse(self, "max_size", f"at most {MOST_NODES:,}", self.max_size)
        if self.init_depth is not None:
            check_depths(self)
        given = self.terminal_set
        if given is not None and not (isinstance(given, (list, tuple)) and all(isinstance(n, str) for n in given)):
            refuse(self, "terminal_set", "a list of names", given)
        # The checks that all programs share insist on terminals, which a grammar need not have.
        has_names, checked = given is not None or self._labels is not None, copy.copy(self)
        checked.terminal_set = given if has_names else []
        names = checked.primitive_set().columns.names
        try:
            productions = Productions(self.grammar, names, self.erc_range)
            grower = Grower(productions, self.max_size)
            self._check_rules(productions, grower)
            functions = () if self.function_set is None else self.function_set
            lowering = Lowering(productions, functions, names if has_names else None, self._labels)
        except ValueError as error:
            raise ValueError(f"{type(self).__name__}: {error}") from None
        self._rules = GrammarRules(grower, self.bloat_weight, self.max_depth, lowering)

    @override
    def create_batch(self, n_individuals: int) -> Any:
        genomes: Any = self._grow(n_individuals)
        # Where max_size is near, it outranks the depth, so a few may need another try.
        for _ in range(_TRIES):
            if not len(rows := genomes.too_deep()):
                return genomes
            genomes = genomes.put(rows, self._grow(len(rows)))
        raise ValueError(f"{type(self).__name__}: few derivations fit both max_depth and max_size. Raise one of them.")

    @override
    def default_operators(self, genomes: Genomes) -> list[GeneticOperator]:
        operators = usual_operators(self._ready().primitives)
        # Most of a derivation's nodes lie near its leaves, and a new part must have room for any alternative.
        operators[1] = SubtreeMutation(0.25, init_depth=(0, self._depth_for_any_alternative() + 2))
        return operators

    @override
    def as_seed(self, seed: Any) -> Individual:
        if not isinstance(seed, (str, Derivation)):
            raise ValueError(f"it must be a Derivation or a text, not {reprlib.repr(seed)}")
        if isinstance(seed, str):
            return self.parse(seed)
        derivation, rules = seed.clone(), self._ready()
        if not seed._rules.primitives.matches(rules.primitives):
            vars(derivation).update(vars(self.parse(seed.text)))
        derivation._rules = rules
        return derivation

    def _grow(self, count: int) -> DerivationGenomes:
        rules = self._ready()
        shallowest = int(rules.grower.least[0, 1])
        least, most = self.init_depth or (shallowest + 1, self._depth_for_any_alternative() + 4)
        depths = self.rng.integers(least, most + 1, count).clip(shallowest, self.max_depth)
        # Ramped half-and-half, as for trees.
        full = np.where(self.rng.random(count) < 0.5, depths, least)
        return DerivationGenomes(rules, *rules.grower.grow(self.rng, 0 * depths, full, depths, self.max_size))

    def _depth_for_any_alternative(self) -> int:
        return int(min(self._ready().grower.needs[:, 1].max(), self.max_depth))

    def _check_rules(self, productions: Productions, grower: Grower) -> None:
        depth_of = dict(zip(productions.types, grower.least[:, 1].tolist(), strict=True))
        stuck = [rule for rule in productions.lines if depth_of[rule] >= IMPOSSIBLE]
        if stuck:
            # Follow the rules that never end until one comes round again: the fault lies in that loop.
            uses = {one.rule: name for one in productions.alternatives for name in one.takes if name in stuck}
            rule = stuck[0]
            for _ in stuck:
                rule = uses[rule]
            bad_line(productions.lines[rule], f"<{rule}> never ends. Give it an alternative that leads to plain text")
        start, (size, depth) = productions.root_type, grower.least[0].tolist()
        for name, needed in (("max_size", size), ("max_depth", depth)):
            if needed > getattr(self, name):
                wanted = f"{name} of at least {needed}, not {getattr(self, name)}"
                bad_line(productions.lines[start], f"<{start}> needs a {wanted}")
        reachable = grower.reachable_types()
        for rule in [rule for rule in productions.lines if rule not in reachable][:1]:
            place = f"line {productions.lines[rule]} of the grammar"
            warnings.warn(f"{type(self).__name__}: {place}: no derivation of <{start}> uses <{rule}>.", stacklevel=3)

    def _ready(self) -> GrammarRules:
        if self._rules is None:
            self.start_run()
        assert self._rules is not None
        return self._rules
