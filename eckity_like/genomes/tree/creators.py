"""Creators of trees."""

import reprlib
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_integer
from eckity_like.core.genomes import Genomes
from eckity_like.core.individual import Individual
from eckity_like.core.operator import GeneticOperator
from eckity_like.genomes.tree.growth import Grower
from eckity_like.genomes.tree.operators import (
    ERCMutation,
    HoistMutation,
    PointMutation,
    SubtreeCrossover,
    SubtreeMutation,
    check_depths,
)
from eckity_like.genomes.tree.storage import TreeGenomes
from eckity_like.genomes.tree.tree import DEFAULT_MAX_SIZE, Tree, TreeRules
from eckity_like.programs.creator import ProgramCreator
from eckity_like.programs.primitive_set import PrimitiveSet


class TreeCreator(ProgramCreator):
    """The base of `FullCreator`, `GrowCreator` and `HalfCreator`.

    Parameters
    ----------
    init_depth : (int, int), default=(2, 4)
        The least and the most depth of a new tree. Types and ``max_size`` outrank both.
    function_set : list of callable or str, optional
        Built-in primitives, their names, or your own functions. By default ``f_add``, ``f_sub``,
        ``f_mul`` and ``f_aq``.
    terminal_set : list or dict, optional
        Names of variables, and fixed values. A dict from each to its type makes the trees strongly
        typed. By default the columns of the evaluator's data.
    erc_range : (low, high), optional
        The range of random constants, which are integers if both ends are. By default there are none.
    bloat_weight : float, default=0.0
        How much worse each node makes the fitness that selection compares.
    root_type : type, optional
        What a typed tree returns.
    max_size : int, default=200
        The most nodes that a tree may ever have.
    events : list of str, optional
        Names of further events that it may publish.
    """

    _rules: TreeRules | None = None

    def __init__(
        self,
        init_depth: tuple[int, int] = (2, 4),
        function_set: Sequence[Any] | None = None,
        terminal_set: Any = None,
        erc_range: tuple[float, float] | None = None,
        bloat_weight: float = 0.0,
        root_type: Any = None,
        max_size: int = DEFAULT_MAX_SIZE,
        events: Sequence[str] | None = None,
    ) -> None:
        super().__init__(events)
        self.init_depth = init_depth
        self.function_set = function_set
        self.terminal_set = terminal_set
        self.erc_range = erc_range
        self.bloat_weight = bloat_weight
        self.root_type = root_type
        self.max_size = max_size

    def full_depths(self, depths: Array) -> Array:
        """Return down to where every node is a function, for trees that may reach ``depths``."""
        raise TypeError(f"{type(self).__name__} must define full_depths(). Or use HalfCreator.")

    def parse(self, formula: str) -> Tree:
        """Read a formula into a tree with this creator's functions, terminals and limits."""
        rules = self._ready()
        return Tree(rules, *rules.parse(formula))

    @override
    def create_batch(self, n_individuals: int) -> Any:
        rules = self._ready()
        # Ramped: every depth of the range is equally likely.
        depths = self.rng.integers(self.init_depth[0], self.init_depth[1] + 1, n_individuals)
        roots = np.zeros(n_individuals, np.int64)
        return TreeGenomes(rules, *rules.grower.grow(self.rng, roots, self.full_depths(depths), depths, self.max_size))

    @override
    def default_operators(self, genomes: Genomes) -> list[GeneticOperator]:
        return usual_operators(self._ready().primitives)

    @override
    def as_seed(self, seed: Any) -> Individual:
        if not isinstance(seed, (str, Tree)):
            raise ValueError(f"it must be a Tree or a formula, not {reprlib.repr(seed)}")
        if isinstance(seed, str):
            return self.parse(seed)
        if type(seed._rules) is not TreeRules:  # a grammar's derivation
            return self.parse(seed.formula(scaled=False))
        tree, rules = seed.clone(), self._ready()
        if not seed._rules.primitives.matches(rules.primitives):
            vars(tree).update(vars(self.parse(seed.formula(scaled=False))))
        tree._rules = rules
        return tree

    @override
    def start_run(self) -> None:
        super().start_run()
        check_depths(self)
        check_integer(self, "max_size")
        primitives = self.primitive_set()
        try:
            grower = Grower(primitives, self.max_size)
            grower.check_root()
        except ValueError as error:
            raise ValueError(f"{type(self).__name__}: {error}") from None
        if unused := grower.unusable_functions():
            warnings.warn(
                f"{type(self).__name__}: no tree can hold {', '.join(unused)}, as the types do not fit. "
                "Check function_set against terminal_set and root_type.",
                stacklevel=2,
            )
        self._rules = TreeRules(grower, self.bloat_weight)

    def _ready(self) -> TreeRules:
        if self._rules is None:
            self.start_run()
        assert self._rules is not None
        return self._rules


class FullCreator(TreeCreator):
    """Makes trees whose leaves all lie at one depth, drawn from ``init_depth``. See `TreeCreator`."""

    @override
    def full_depths(self, depths: Array) -> Array:
        return depths


class GrowCreator(TreeCreator):
    """Makes trees of any shape: past the least depth, half of the nodes are leaves. See `TreeCreator`."""

    @override
    def full_depths(self, depths: Array) -> Array:
        return np.full(len(depths), self.init_depth[0])


class HalfCreator(TreeCreator):
    """Ramped half-and-half: makes each tree as `FullCreator` or as `GrowCreator` does. See `TreeCreator`."""

    @override
    def full_depths(self, depths: Array) -> Array:
        return np.where(self.rng.random(len(depths)) < 0.5, depths, self.init_depth[0])


def usual_operators(primitives: PrimitiveSet) -> list[GeneticOperator]:
    """Return the default operators for trees of these symbols."""
    operators: list[GeneticOperator] = [
        SubtreeCrossover(0.8),
        SubtreeMutation(0.15),
        PointMutation(0.15),
        HoistMutation(0.05),
    ]
    # Integer constants are often indices or sizes, which must stay in their range.
    if primitives.erc_range is not None and not primitives.integer_constants:
        operators.append(ERCMutation(0.2, sigma=(primitives.erc_range[1] - primitives.erc_range[0]) / 10))
    return operators
