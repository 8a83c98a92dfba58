"""Crossover and mutation of trees. All keep types and the size limit."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.arrays import random_below
from eckity_like.core.checks import check_integer, check_number, refuse
from eckity_like.core.operator import GeneticOperator
from eckity_like.genomes.tree.forest import Forest
from eckity_like.genomes.tree.storage import TreeGenomes


class TreeOperator(GeneticOperator):
    """An operator on whole batches of trees."""

    @override
    def check_genomes(self, genomes: Any) -> None:
        if not isinstance(genomes, TreeGenomes):
            kind = type(genomes[0]).__name__
            hint = " Wrap it in OnOneTree." if isinstance(getattr(genomes, "trees", None), TreeGenomes) else ""
            raise ValueError(f"{type(self).__name__} works on trees, not on {kind} individuals.{hint}")


class SubtreeCrossover(TreeOperator):
    """Exchanges a random subtree of one parent for one of the same type from the other.

    The second is drawn among those that keep both children within ``max_size``. If there is none, the
    pair stays as it is.

    Parameters
    ----------
    probability : float, default=1.0
        The chance that a group is crossed.
    arity : int, default=2
        The number of parents. With more than two, each is crossed with the next in turn.
    events : list of str, optional
        Names of further events that it may publish.
    inner_probability : float, optional
        The chance of cutting at a function rather than a leaf. By default every node is equally likely.
    """

    arity: int = 2
    inner_probability: float | None = None

    def __init__(
        self,
        probability: float = 1.0,
        arity: int = 2,
        events: Sequence[str] | None = None,
        inner_probability: float | None = None,
    ) -> None:
        super().__init__(probability, arity, events)
        self.inner_probability = inner_probability

    @override
    def start_run(self) -> None:
        super().start_run()
        check_integer(self, "arity", 2)
        check_number(self, "inner_probability", 0, 1, optional=True)

    @override
    def apply_batch(self, genomes: Any) -> Any:
        for member in range(self.arity - 1):
            forest = Forest(genomes, self.rng)
            left, right = slice(member, None, self.arity), slice(member + 1, None, self.arity)
            given = forest.pick(forest.firsts[left], forest.ends[left], inner=self.inner_probability)
            least, most = forest.sizes[given] - forest.room[right], forest.sizes[given] + forest.room[left]
            taken = forest.pick(
                forest.firsts[right], forest.ends[right], forest.types(given), least, most, self.inner_probability
            )
            nodes, donors = np.full((2, len(genomes)), -1)
            nodes[left], nodes[right] = np.where(taken >= 0, given, -1), taken
            donors[left], donors[right] = taken, given
            genomes = forest.replace(nodes, forest.starts(donors), donors + 1)
        return genomes


class SubtreeMutation(TreeOperator):
    """Replaces a random subtree by a newly grown one of the same type.

    Parameters
    ----------
    probability : float, default=1.0
        The chance that a group is mutated.
    arity : int, default=1
        The number of trees in a group.
    init_depth : (int, int), default=(0, 3)
        The least and the most depth of the new subtree, as far as ``max_size`` allows.
    events : list of str, optional
        Names of further events that it may publish.
    """

    init_depth: tuple[int, int] = (0, 3)

    def __init__(
        self,
        probability: float = 1.0,
        arity: int = 1,
        init_depth: tuple[int, int] = (0, 3),
        events: Sequence[str] | None = None,
    ) -> None:
        super().__init__(probability, arity, events)
        self.init_depth = init_depth

    @override
    def start_run(self) -> None:
        super().start_run()
        check_depths(self)

    @override
    def apply_batch(self, genomes: Any) -> Any:
        forest = Forest(genomes, self.rng)
        nodes = forest.pick(forest.firsts, forest.ends)
        return forest.regrow(nodes, *self.init_depth, forest.sizes[nodes] + forest.room)


class HoistMutation(TreeOperator):
    """Replaces a random function's subtree by a smaller one, of the same type, from inside it.

    Parameters are those of `GeneticOperator`.
    """

    @override
    def apply_batch(self, genomes: Any) -> Any:
        forest = Forest(genomes, self.rng)
        nodes = forest.pick(forest.firsts, forest.ends, least=2)
        found = nodes >= 0
        inner = forest.pick(forest.starts(nodes) * found, nodes * found, forest.types(nodes))
        return forest.replace(np.where(inner >= 0, nodes, -1), forest.starts(inner), inner + 1)


class ShrinkMutation(TreeOperator):
    """Replaces a random function's subtree by a random leaf of the same type, if there is one.

    Parameters are those of `GeneticOperator`.
    """

    @override
    def apply_batch(self, genomes: Any) -> Any:
        forest = Forest(genomes, self.rng)
        return forest.regrow(forest.pick(forest.firsts, forest.ends, least=2), 0, 0, np.ones(len(genomes), np.int64))


class PointMutation(TreeOperator):
    """Replaces one random node by another with the same types, so that the shape stays.

    Parameters are those of `GeneticOperator`.
    """

    @override
    def apply_batch(self, genomes: Any) -> Any:
        rng, grower = self.rng, genomes.tree_rules.grower
        nodes = genomes.offsets[:-1] + random_below(rng, genomes.sizes(), len(genomes))
        codes, values = genomes.codes.copy(), genomes.values.copy()
        codes[nodes] = new = grower.substitutes(rng, codes[nodes])
        # A constant that a user typed in, with nothing to replace it, keeps its value.
        drawn = (new != genomes.codes[nodes]) | grower.is_active[new]
        values[nodes[drawn]] = grower.values_for(rng, new[drawn])
        return genomes.with_nodes(codes, values)


class ERCMutation(TreeOperator):
    """Adds normal noise to one random constant. An integer constant stays one, and moves by at least 1.

    Parameters
    ----------
    probability : float, default=1.0
        The chance that a group is mutated.
    arity : int, default=1
        The number of trees in a group.
    mu, sigma : float, default=0.0 and 1.0
        The mean and the deviation of the noise.
    events : list of str, optional
        Names of further events that it may publish.
    """

    mu: float = 0.0
    sigma: float = 1.0

    def __init__(
        self,
        probability: float = 1.0,
        arity: int = 1,
        mu: float = 0.0,
        sigma: float = 1.0,
        events: Sequence[str] | None = None,
    ) -> None:
        super().__init__(probability, arity, events)
        self.mu = mu
        self.sigma = sigma

    @override
    def start_run(self) -> None:
        super().start_run()
        check_number(self, "mu")
        check_number(self, "sigma", 0)

    @override
    def apply_batch(self, genomes: Any) -> Any:
        rng, primitives = self.rng, genomes.tree_rules.primitives
        constants = primitives.is_constant.take(genomes.codes).nonzero()[0]
        before = constants.searchsorted(genomes.offsets)
        counts = before[1:] - before[:-1]
        nodes = constants[(before[:-1] + random_below(rng, counts, len(counts)))[counts > 0]]
        steps = rng.normal(self.mu, self.sigma, len(nodes))
        whole = primitives.is_integer[genomes.codes[nodes]]
        values = genomes.values.copy()
        values[nodes] += np.where(whole, np.sign(steps) * np.maximum(np.rint(np.abs(steps)), 1), steps)
        return genomes.with_nodes(genomes.codes, values)


def check_depths(owner: Any) -> None:
    """Refuse an ``init_depth`` that is not a range of depths."""
    depths = owner.init_depth
    is_pair = isinstance(depths, (tuple, list)) and len(depths) == 2 and all(isinstance(d, Integral) for d in depths)
    if not is_pair or not 0 <= depths[0] <= depths[1]:
        refuse(owner, "init_depth", "a pair of integers (least, most), from 0 up", depths)
