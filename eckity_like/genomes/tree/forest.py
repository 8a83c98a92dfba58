"""Choosing nodes and replacing subtrees in a whole batch of trees."""

from typing import Any

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.genomes.tree import kernels
from eckity_like.genomes.tree.storage import TreeGenomes
from eckity_like.programs.machine import RETURNS

_ANY_SIZE = 1 << 40


class Forest:
    """A batch of trees, ready for choosing nodes and replacing subtrees. Nodes are numbered across the batch."""

    def __init__(self, genomes: TreeGenomes, rng: np.random.Generator) -> None:
        self.genomes, self.rng = genomes, rng
        self.grower, self.symbols = genomes.tree_rules.grower, genomes.tree_rules.primitives.table
        self.firsts, self.ends = genomes.offsets[:-1], genomes.offsets[1:]
        # How many nodes each tree may still gain.
        self.room = self.grower.max_size - (self.ends - self.firsts)
        self.sizes = np.empty(len(genomes.codes), np.int64)
        kernels.subtree_sizes(genomes.codes, self.symbols, self.sizes)

    def types(self, nodes: Array) -> Array:
        """Return the number of the type that each node returns."""
        return self.symbols[self.genomes.codes[nodes], RETURNS]

    def starts(self, nodes: Array) -> Array:
        """Return the first node of the subtree at each node."""
        return np.asarray(nodes + 1 - self.sizes[nodes])

    def pick(
        self,
        first: Array,
        end: Array,
        kind: Any = -1,
        least: Any = 1,
        most: Any = _ANY_SIZE,
        inner: float | None = None,
    ) -> Array:
        """Pick a fitting node from each range, or -1."""
        queries, picked = np.empty((len(first), 5), np.int64), np.empty(len(first), np.int64)
        for column, value in enumerate((first, end, kind, least, most)):
            queries[:, column] = value
        draws, chance = self.rng.random((len(first), 2)), -1.0 if inner is None else float(inner)
        kernels.pick_nodes(self.genomes.codes, self.sizes, self.symbols, queries, draws, chance, picked)
        return picked

    def replace(self, nodes: Array, starts: Array, ends: Array, more: tuple[Array, Array] | None = None) -> TreeGenomes:
        """In each tree, put a run of nodes in place of the subtree at a node. A node of -1 leaves it as it is."""
        cut = nodes >= 0
        runs = np.empty((2, len(nodes), 3), np.int64)
        runs[0, :, 0], runs[1, :, 0] = self.firsts, np.where(cut, self.starts(nodes), self.ends)
        runs[0, :, 1], runs[1, :, 1] = starts * cut, ends * cut
        runs[0, :, 2], runs[1, :, 2] = np.where(cut, nodes + 1, self.ends), self.ends
        return self.genomes.admit(self.genomes.assemble(runs[0], runs[1], more))

    def regrow(self, nodes: Array, full_depth: int, most_depth: int, most_nodes: Array) -> TreeGenomes:
        """Replace the subtree at each node by a random one, where one of its type fits ``most_nodes``."""
        types = self.types(nodes)
        fits = (nodes >= 0) & (self.grower.smallest(types) <= most_nodes)
        codes, values, offsets = self.grower.grow(self.rng, types[fits], full_depth, most_depth, most_nodes[fits])
        runs = np.zeros((2, len(nodes)), np.int64)
        runs[0, fits], runs[1, fits] = offsets[:-1], offsets[1:]
        runs += len(self.sizes)
        return self.replace(np.where(fits, nodes, -1), runs[0], runs[1], (codes, values))
