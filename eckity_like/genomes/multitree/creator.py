"""The creator of multi-tree individuals."""

import reprlib
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.checks import refuse
from eckity_like.core.creator import Creator
from eckity_like.core.evaluator import SimpleIndividualEvaluator
from eckity_like.core.genomes import Genomes, pack
from eckity_like.core.individual import Individual
from eckity_like.core.operator import GeneticOperator
from eckity_like.genomes.multitree.individual import MultiTree
from eckity_like.genomes.multitree.operators import AddTreeMutation, OnOneTree, RemoveTreeMutation, SwapTreesCrossover
from eckity_like.genomes.multitree.storage import MultiTreeGenomes
from eckity_like.genomes.tree.creators import HalfCreator, TreeCreator
from eckity_like.genomes.tree.tree import Tree

# Evaluators fit a model to each individual's outputs, at a cost that grows with the square of their number.
MOST_TREES = 1000


class MultiTreeCreator(Creator):
    """Makes individuals that are lists of trees, each of which gives one output.

    Parameters
    ----------
    tree_creator : TreeCreator, optional
        Makes the trees; its ``max_size`` holds for each. By default small trees on the evaluator's columns:
        ``HalfCreator(init_depth=(1, 2), erc_range=(-2.0, 2.0), max_size=15)``.
    n_trees : int or (int, int), default=(1, 8)
        The number of trees, or the least and the most. At most 1,000.
    init_trees : int or (int, int), optional
        Likewise for the first generation. By default ``n_trees``, with every number equally likely.
    events : list of str, optional
        Names of further events that it may publish.

    Examples
    --------
    >>> import eckity_like as ek
    >>> creator = MultiTreeCreator(ek.HalfCreator(terminal_set=["x", "y"]), n_trees=3)
    >>> creator.create_individuals(1, False)[0].execute(x=[1, 2], y=[3, 4]).shape
    (2, 3)
    """

    _default: TreeCreator | None = None

    def __init__(
        self,
        tree_creator: TreeCreator | None = None,
        n_trees: int | tuple[int, int] = (1, 8),
        init_trees: int | tuple[int, int] | None = None,
        events: Sequence[str] | None = None,
    ) -> None:
        super().__init__(events)
        self.tree_creator = tree_creator
        self.n_trees = n_trees
        self.init_trees = init_trees

    def parse(self, formulas: Sequence[str | Tree]) -> MultiTree:
        """Make an individual from a formula or a tree for each output."""
        if not isinstance(formulas, (list, tuple)) or not formulas:
            raise ValueError(f"it must be a MultiTree or a list of formulas or trees, not {reprlib.repr(formulas)}")
        trees: Any = pack([self._trees.as_seed(formula) for formula in formulas])
        return MultiTree(trees, self._range("n_trees", 1, MOST_TREES))

    @override
    def adapt_to_evaluator(self, evaluator: SimpleIndividualEvaluator) -> None:
        self._trees.adapt_to_evaluator(evaluator)

    @override
    def start_run(self) -> None:
        super().start_run()
        self._ranges()
        self._trees.start_run()

    @override
    def create_batch(self, n_individuals: int) -> Any:
        n_trees, (least, most) = self._ranges()
        counts = self.rng.integers(least, most + 1, n_individuals)
        trees: Any = self._trees.create_genomes(int(counts.sum()), False)
        return MultiTreeGenomes(trees, counts, n_trees)

    @override
    def default_operators(self, genomes: Genomes) -> list[GeneticOperator]:
        assert isinstance(genomes, MultiTreeGenomes)
        # Where trees come and go, a place in the list means nothing.
        fixed = genomes.n_trees[0] == genomes.n_trees[1]
        operators = [SwapTreesCrossover(0.5, fixed), OnOneTree(self._trees.default_operators(genomes.trees), fixed)]
        return [*operators] if fixed else [*operators, RemoveTreeMutation(0.1), AddTreeMutation(0.15)]

    @override
    def default_mutations(self, genomes: Genomes) -> list[GeneticOperator]:
        assert isinstance(genomes, MultiTreeGenomes)
        return [OnOneTree(self._trees.default_mutations(genomes.trees))]

    @override
    def as_seed(self, seed: Any) -> Individual:
        if not isinstance(seed, MultiTree):
            return self.parse(seed)
        individual = seed.clone()
        vars(individual).update(vars(self.parse(individual.trees)), _lent_trees=None)
        return individual

    @property
    def _trees(self) -> TreeCreator:
        if self.tree_creator is None:
            self._default = self._default or HalfCreator(init_depth=(1, 2), erc_range=(-2.0, 2.0), max_size=15)
            return self._default
        if not isinstance(self.tree_creator, TreeCreator):
            refuse(self, "tree_creator", "a creator of trees, such as HalfCreator(...)", self.tree_creator)
        return self.tree_creator

    def _ranges(self) -> tuple[tuple[int, int], tuple[int, int]]:
        n_trees = self._range("n_trees", 1, MOST_TREES)
        return n_trees, n_trees if self.init_trees is None else self._range("init_trees", *n_trees)

    def _range(self, name: str, low: int, high: int) -> tuple[int, int]:
        given = getattr(self, name)
        ends = given if isinstance(given, (tuple, list)) else (given, given)
        whole = len(ends) == 2 and all(
            isinstance(end, Integral) and not isinstance(end, (bool, np.bool_)) for end in ends
        )
        if not (whole and low <= ends[0] <= ends[1] <= high):
            refuse(self, name, f"an integer or a pair (least, most), from {low} to {high}", given)
        return int(ends[0]), int(ends[1])
