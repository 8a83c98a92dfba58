"""Derivations, stored as trees are."""

from collections.abc import Sequence
from typing import Any, Self, cast

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.genomes import Genomes, storage_for
from eckity_like.core.individual import Individual
from eckity_like.genomes.grammar.derivation import Derivation, GrammarRules
from eckity_like.genomes.tree import kernels
from eckity_like.genomes.tree.storage import TreeGenomes
from eckity_like.programs.interpreter import Programs


class DerivationGenomes(TreeGenomes):
    """The genomes that batch hooks get for a grammar. Their ``codes`` number its alternatives."""

    tree_rules: GrammarRules

    def __init__(
        self, rules: GrammarRules, codes: Array, values: Array, offsets: Array, individual_type: type = Derivation
    ) -> None:
        self.tree_rules, self.individual_type = rules, individual_type
        self.codes, self.values, self.offsets = codes, values, offsets
        self.calls_user_code = not rules.lowering.primitives.compiled

    @property
    @override
    def programs(self) -> Programs:
        return self.tree_rules.lowering.lower(self.codes, self.values, self.offsets)

    def too_deep(self) -> Array:
        """Return the rows that are deeper than ``max_depth``."""
        depths, rules = np.empty(len(self), np.int64), self.tree_rules
        kernels.tree_depths(self.codes, self.offsets, rules.primitives.table, depths)
        return (depths > rules.max_depth).nonzero()[0]

    @override
    def admit(self, children: Self) -> Self:
        rows = children.too_deep()
        return cast(Self, children.put(rows, self.take(rows))) if len(rows) else children

    @override
    def first_invalid(self) -> tuple[int, str] | None:
        for row in self.too_deep().tolist():
            return row, f"it has depth {self[row].depth()}, and the creator's max_depth is {self.tree_rules.max_depth}"
        invalid = super().first_invalid()
        return invalid and (invalid[0], invalid[1].replace("return the root_type", "start from the first rule"))


@storage_for.register(Derivation)
def _derivation_storage(first: Any, individuals: Sequence[Individual]) -> Genomes:
    offsets = np.array([0, first.size()])
    return DerivationGenomes(first._rules, first._codes, first._values, offsets, type(first)).repack(individuals)
