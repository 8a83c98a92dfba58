"""Crossover and mutation of lists of trees."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array, random_below
from eckity_like.core.batch import Batch
from eckity_like.core.checks import check_choice, list_of, refuse
from eckity_like.core.local_search import LocalSearch
from eckity_like.core.operator import GeneticOperator, vary
from eckity_like.genomes.multitree.storage import MultiTreeGenomes
from eckity_like.genomes.tree.operators import check_depths


class MultiTreeOperator(GeneticOperator):
    """An operator on whole batches of multi-tree individuals."""

    same_index: bool = False

    @override
    def start_run(self) -> None:
        super().start_run()
        check_choice(self, "same_index", True, False)

    @override
    def check_genomes(self, genomes: Any) -> None:
        if not isinstance(genomes, MultiTreeGenomes):
            kind = type(genomes[0]).__name__
            raise ValueError(f"{type(self).__name__} works on MultiTree individuals, not on {kind} individuals.")

    def _pick_trees(self, genomes: MultiTreeGenomes) -> Array:
        """Draw one tree of each individual, as a row of ``genomes.trees``."""
        shared = self.arity if self.same_index else 1
        counts = genomes.counts.reshape(-1, shared).min(axis=1)
        return np.asarray(genomes.offsets[:-1] + random_below(self.rng, counts, len(counts)).repeat(shared))


class OnOneTree(MultiTreeOperator):
    """Applies operators for single trees to one random tree of each individual.

    Parameters
    ----------
    operators : GeneticOperator or list of GeneticOperator
        Built-in ones or your own. They apply one after another to the same tree, each with its own ``probability``.
    same_index : bool, default=True
        Whether the trees that a crossover pairs have the same place in their lists.
    probability : float, default=1.0
        The chance that a group is operated on at all.

    Examples
    --------
    >>> import eckity_like as ek
    >>> variation = OnOneTree([ek.SubtreeCrossover(0.8), ek.SubtreeMutation(0.2)], same_index=False)
    """

    def __init__(
        self, operators: GeneticOperator | Sequence[GeneticOperator], same_index: bool = True, probability: float = 1.0
    ) -> None:
        self.operators = operators
        self.same_index = same_index
        self.probability = probability

    @property
    def arity(self) -> int:  # type: ignore[override]
        """The fewest individuals that make whole groups for every operator."""
        return int(np.lcm.reduce([1, *(operator.arity for operator in self._listed())]))

    @override
    def start_run(self) -> None:
        operators = self._listed()
        if not operators or any(isinstance(operator, LocalSearch) or operator.repairs for operator in operators):
            refuse(self, "operators", "one or more crossovers or mutations of trees", self.operators)
        for operator in operators:
            operator.start_run()
        super().start_run()

    @override
    def check_genomes(self, genomes: Any) -> None:
        super().check_genomes(genomes)
        for operator in self._listed():
            operator.check_genomes(genomes.trees)

    @override
    def apply_batch(self, genomes: Any) -> Any:
        rows, trees = self._pick_trees(genomes), genomes.trees
        varied = vary(Batch(trees.take(rows), False), self._listed()).genomes
        if type(varied) is not type(trees):
            raise TypeError("The operators of OnOneTree must return trees.")
        return genomes.with_trees(trees.put(rows, varied))

    def _listed(self) -> list[GeneticOperator]:
        return list_of(GeneticOperator, self, "operators", self.operators)


class SwapTreesCrossover(MultiTreeOperator):
    """Exchanges one whole tree between two parents.

    Parameters
    ----------
    probability : float, default=1.0
        The chance that a pair is crossed.
    same_index : bool, default=True
        Whether the two trees have the same place in their lists.
    """

    arity: int = 2

    def __init__(self, probability: float = 1.0, same_index: bool = True) -> None:
        self.probability = probability
        self.same_index = same_index

    @override
    def apply_batch(self, genomes: Any) -> Any:
        order, rows = np.arange(len(genomes.trees)), self._pick_trees(genomes)
        order[rows[::2]], order[rows[1::2]] = rows[1::2], rows[::2]
        return genomes.with_trees(genomes.trees.take(order))


class _CountOperator(MultiTreeOperator):
    @override
    def check_genomes(self, genomes: Any) -> None:
        super().check_genomes(genomes)
        if genomes.n_trees[0] == genomes.n_trees[1]:
            raise ValueError(f"{type(self).__name__} needs a creator whose n_trees is a range, (least, most).")


class AddTreeMutation(_CountOperator):
    """Appends a new random tree, unless the individual has the most that ``n_trees`` allows.

    Parameters
    ----------
    probability : float, default=1.0
        The chance that an individual is mutated.
    init_depth : (int, int), default=(0, 3)
        The least and the most depth of the new tree, as far as ``max_size`` allows.
    """

    def __init__(self, probability: float = 1.0, init_depth: tuple[int, int] = (0, 3)) -> None:
        self.probability = probability
        self.init_depth = init_depth

    @override
    def start_run(self) -> None:
        super().start_run()
        check_depths(self)

    @override
    def apply_batch(self, genomes: Any) -> Any:
        trees, grower = genomes.trees, genomes.trees.tree_rules.grower
        gains = genomes.counts < genomes.n_trees[1]
        roots = np.zeros(np.count_nonzero(gains), np.int64)
        new = trees.with_nodes(*grower.grow(self.rng, roots, *self.init_depth, grower.max_size))
        new.extras = None
        order = np.insert(np.arange(len(trees)), genomes.offsets[1:][gains], len(trees) + np.arange(len(new)))
        return genomes.with_trees(trees.concatenate([new]).take(order), genomes.counts + gains)


class RemoveTreeMutation(_CountOperator):
    """Removes a random tree, unless the individual has the fewest that ``n_trees`` allows.

    Parameters are those of `GeneticOperator`.
    """

    @override
    def apply_batch(self, genomes: Any) -> Any:
        loses, kept = genomes.counts > genomes.n_trees[0], np.ones(len(genomes.trees), bool)
        kept[self._pick_trees(genomes)[loses]] = False
        return genomes.with_trees(genomes.trees.take(kept.nonzero()[0]), genomes.counts - loses)
