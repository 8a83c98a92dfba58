"""A list of trees, as users' hooks see it."""

import reprlib
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import numpy as np
from overrides import override

from eckity_like.core.fitness import SimpleFitness
from eckity_like.genomes.tree.storage import TreeGenomes
from eckity_like.genomes.tree.tree import Tree
from eckity_like.programs.individual import Program
from eckity_like.programs.interpreter import Programs
from eckity_like.programs.symbols import NUMBER_TYPES


class MultiTree(Program):
    """Several trees, each of which gives one output. `MultiTreeCreator` makes them.

    Examples
    --------
    >>> import eckity_like as ek
    >>> pair = ek.MultiTreeCreator(ek.HalfCreator(terminal_set=["x"])).parse(["x + 1", "x * x"])
    >>> pair.trees[0] = "x - 1"
    >>> str(pair), pair.execute(x=3).tolist()
    ('x - 1.0, x * x', [2.0, 9.0])
    """

    # The trees as they were when last looked at, and the least and the most that there may be.
    _stored_trees: TreeGenomes
    _n_trees: tuple[int, int]
    # What `trees` has handed out, which users may have edited since.
    _lent_trees: list[Any] | None = None
    STORED: ClassVar[frozenset[str]] = frozenset({"_stored_trees", "_n_trees", "_lent_trees"})

    def __init__(self, trees: TreeGenomes, n_trees: tuple[int, int]) -> None:
        self._stored_trees, self._n_trees = trees, n_trees

    @property
    def trees(self) -> list[Tree]:
        """The trees. Edit them or the list, which also takes formulas. An edit clears the fitness."""
        if self._lent_trees is None:
            self._lent_trees = list(self._stored_trees)
        self._current()
        return self._lent_trees

    @trees.setter
    def trees(self, trees: Iterable[Tree | str]) -> None:
        if isinstance(trees, (str, Tree)):
            raise ValueError(f"trees must be a list of Tree objects or formulas, not {trees!r}.")
        self._lent_trees = list(trees)
        self._current()

    @property
    def fitness(self) -> Any:
        """The fitness, which an edit of `trees` clears."""
        self._current()
        return self.__dict__.setdefault("fitness", SimpleFitness())

    @fitness.setter
    def fitness(self, fitness: Any) -> None:
        self._current()
        self.__dict__["fitness"] = fitness

    @property
    @override
    def scaling(self) -> tuple[float, ...] | None:
        self._current()
        return super().scaling

    @override
    def lowered(self) -> Programs:
        trees = self._current()
        if not len(trees):
            raise ValueError("This MultiTree has no trees.")
        return Programs.one(trees.tree_rules.primitives, trees.codes, trees.values, len(trees))

    @override
    def size(self) -> int:
        """Return the number of nodes in all the trees."""
        return len(self._current().codes)

    @override
    def execute(self, /, *args: Any, **kwargs: Any) -> Any:
        """Do what `Tree.execute` does, with the trees along the last axis, unless a fitted `scaling` sums them."""
        result, trees = super().execute(*args, **kwargs), self._stored_trees
        if len(trees) > 1 or self._n_trees[1] == 1 or self.scaling is not None:
            return result
        # The number of axes must not vary within a population.
        return np.asarray(result)[..., None] if trees.tree_rules.primitives.root_type in NUMBER_TYPES else [result]

    @override
    def _as_programs(self) -> tuple[Sequence[Programs], bool]:
        programs, flat = super()._as_programs()
        return programs, flat and (self._n_trees[1] == 1 or self.scaling is not None)

    @override
    def _size_penalty(self) -> float:
        return self._stored_trees.tree_rules.bloat_weight * self.size()

    def _current(self) -> TreeGenomes:
        """Take in any edits, and return the trees as arrays."""
        lent, stored = self._lent_trees, self._stored_trees
        if lent is None:
            return stored
        lent[:] = [as_tree(stored, tree) for tree in lent]
        now: Any = stored.repack(lent) if lent else stored.take(np.arange(0))
        if len(now) != len(stored) or not stored.equal_rows(now).all():
            self._stored_trees = now
            if isinstance(fitness := self.__dict__.get("fitness"), SimpleFitness):
                fitness.set_not_evaluated()
                fitness.details = {}
        return self._stored_trees


def as_tree(like: TreeGenomes, tree: Any) -> Tree:
    """Turn a formula into a tree with the rules of ``like``, and refuse what is neither."""
    rules = like.tree_rules
    if isinstance(tree, Tree) and type(tree._rules) is type(rules):
        return tree
    if not isinstance(tree, str):
        raise ValueError(f"A MultiTree holds Tree objects or formulas, not {reprlib.repr(tree)}.")
    return Tree(rules, *rules.parse(tree))
