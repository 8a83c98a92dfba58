"""Trees, as flat postfix arrays with offsets."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.genomes import Genomes, ObjectGenomes, storage_for
from eckity_like.core.individual import Individual
from eckity_like.genomes.tree import kernels
from eckity_like.genomes.tree.tree import Tree, TreeRules
from eckity_like.programs.individual import ProgramGenomes
from eckity_like.programs.interpreter import Programs
from eckity_like.programs.machine import RETURNS


class TreeGenomes(ProgramGenomes):
    """The genomes that batch hooks get for trees.

    Attributes
    ----------
    codes, values : ndarray
        Every tree's nodes in postfix order: their symbols, and the values of those that are numbers.
    offsets : ndarray
        Tree ``i`` has the nodes from ``offsets[i]`` up to ``offsets[i + 1]``.
    """

    _stored: ClassVar[frozenset[str]] = Tree.STORED

    def __init__(
        self, tree_rules: TreeRules, codes: Array, values: Array, offsets: Array, individual_type: type = Tree
    ) -> None:
        self.tree_rules, self.individual_type = tree_rules, individual_type
        self.codes, self.values, self.offsets = codes, values, offsets
        self.calls_user_code = not tree_rules.primitives.compiled

    @property
    def programs(self) -> Programs:
        """The trees, for the interpreter."""
        return Programs(self.tree_rules.primitives, self.codes, self.values, self.offsets)

    def with_nodes(self, codes: Array, values: Array, offsets: Array | None = None) -> Self:
        """Return genomes with these rules and attributes, and other nodes."""
        return self._with(codes=codes, values=values, offsets=self.offsets if offsets is None else offsets)

    def assemble(self, starts: Array, ends: Array, more: tuple[Array, Array] | None = None) -> Self:
        """Build a tree from each row of runs of nodes. ``more`` codes and values are numbered after these."""
        own, offsets = (self.codes, self.values), np.empty(len(starts) + 1, np.int64)
        codes, values = kernels.copy_runs(own, more or own, starts, ends, offsets)
        return self.with_nodes(codes, values, offsets)

    def admit(self, children: Self) -> Self:
        """Return the children of these trees, but the parent where one breaks a limit other than ``max_size``."""
        return children

    @override
    def put(self, rows: Array, other: Genomes) -> Genomes:
        if not (isinstance(other, TreeGenomes) and self._same_storage(other) and self.extras is other.extras is None):
            return super().put(rows, other)
        starts, ends, moved = self.offsets[:-1].copy(), self.offsets[1:].copy(), other.offsets + len(self.codes)
        starts[rows], ends[rows] = moved[:-1], moved[1:]
        return self.assemble(starts[:, None], ends[:, None], (other.codes, other.values))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @override
    def sizes(self) -> Array:
        return np.asarray(self.offsets[1:] - self.offsets[:-1])

    @override
    def size_penalty(self) -> Array | None:
        return self.tree_rules.bloat_weight * self.sizes() if self.tree_rules.bloat_weight else None

    @override
    def first_invalid(self) -> tuple[int, str] | None:
        sizes, limit, primitives = self.sizes(), self.tree_rules.grower.max_size, self.tree_rules.primitives
        if sizes.max() > limit:
            return int(sizes.argmax()), f"it has {sizes.max()} nodes, and the creator's max_size is {limit}"
        root_types = primitives.table[self.codes[self.offsets[1:] - 1], RETURNS]
        return (int(root_types.argmax()), "it does not return the root_type") if root_types.any() else None

    @override
    def repack(self, individuals: Sequence[Individual]) -> Genomes:
        if not all(issubclass(kind, Tree) for kind in set(map(type, individuals))):
            return ObjectGenomes(list(individuals))
        trees: Any = individuals
        rules, primitives = self.tree_rules, self.tree_rules.primitives
        if any(type(tree._rules) is not type(rules) for tree in trees):
            return ObjectGenomes(list(individuals))
        # Trees of another set, such as seeds, are translated through their formula.
        codes, values = zip(
            *[
                (tree._codes, tree._values)
                if tree._rules is rules or tree._rules.primitives.matches(primitives)
                else rules.parse(tree._source())
                for tree in trees
            ],
            strict=True,
        )
        packed = self.with_nodes(np.concatenate(codes), np.concatenate(values), np.cumsum([0, *map(len, codes)]))
        packed.extras = self._read_extras(individuals)
        return packed

    @override
    def visit(self, function: Callable[[Any], Any], results: list[Any]) -> dict[int, Individual]:
        edited = {}
        for row, tree in enumerate(self):
            results.append(function(tree))
            # Every edit of the nodes touches the fitness too, so any change shows as one more attribute.
            if len(tree.__dict__) != len(self._stored) or self.extras is not None:
                edited[row] = tree
        return edited

    @override
    def write_into(self, individuals: Sequence[Individual]) -> None:
        trees: Any = individuals
        for tree, state in zip(trees, self._states(), strict=True):
            if not (np.array_equal(tree._codes, state["_codes"]) and np.array_equal(tree._values, state["_values"])):
                tree._become(state["_codes"], state["_values"])
            tree._rules = self.tree_rules

    @override
    def constant_parts(self) -> list[Any]:
        return [self.tree_rules]

    @override
    def rules(self) -> dict[str, Any]:
        symbols = [symbol.key for symbol in self.tree_rules.primitives.symbols if symbol.active]
        return {"class of individual": self.individual_type, "symbols": symbols}

    @override
    def to_arrays(self) -> dict[str, Array]:
        # Symbols are stored by name, since a later release may number them differently.
        used, codes = np.unique(self.codes, return_inverse=True)
        symbols = np.array(self.tree_rules.primitives.keys)[used]
        arrays = {"symbols": symbols, "codes": codes.astype(np.int32), "values": self.values, "offsets": self.offsets}
        return arrays | ({} if self.extras is None else {"extras": self.extras})

    @override
    def from_arrays(self, arrays: dict[str, Array]) -> Genomes:
        numbers = np.array([self.tree_rules.primitives.keys.index(key) for key in arrays["symbols"].tolist()], np.int32)
        restored = self.with_nodes(numbers[arrays["codes"]], arrays["values"], arrays["offsets"])
        restored.extras = arrays.get("extras")
        return restored

    @override
    def _states(self) -> Iterator[dict[str, Any]]:
        codes, values, rules = self.codes, self.values, self.tree_rules
        return (
            {"_codes": codes[a:b], "_values": values[a:b], "_rules": rules} for a, b in pairwise(self.offsets.tolist())
        )

    @override
    def _array_bytes(self) -> Iterator[bytes]:
        keys = self.tree_rules.primitives.keys
        return (repr([keys[c] for c in s["_codes"].tolist()]).encode() + s["_values"].tobytes() for s in self._states())

    @override
    def _same_storage(self, other: Genomes) -> bool:
        return (
            isinstance(other, TreeGenomes)
            and other.individual_type is self.individual_type
            and other.tree_rules.primitives.matches(self.tree_rules.primitives)
        )

    @override
    def _take_arrays(self, rows: Array) -> Self:
        return self.assemble(self.offsets[:-1][rows][:, None], self.offsets[1:][rows][:, None])

    @override
    def _join_arrays(self, others: Sequence[Any]) -> Self:
        parts = (self, *others)
        offsets = np.concatenate([self.offsets[:1], *(part.sizes() for part in parts)]).cumsum()
        return self.with_nodes(
            np.concatenate([p.codes for p in parts]), np.concatenate([p.values for p in parts]), offsets
        )

    @override
    def _equal_arrays(self, other: Any) -> Array:
        equal = np.empty(len(self), bool)
        kernels.equal_trees(self.codes, self.values, self.offsets, other.codes, other.values, other.offsets, equal)
        return equal


@storage_for.register(Tree)
def _tree_storage(first: Any, individuals: Sequence[Individual]) -> Genomes:
    return TreeGenomes(first._rules, first._codes, first._values, np.array([0, first.size()]), type(first)).repack(
        individuals
    )
