"""Lists of trees, as one batch of trees with a second level of offsets."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice, pairwise
from typing import Any, ClassVar, Self

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.genomes import Genomes, ObjectGenomes, storage_for
from eckity_like.core.individual import Individual
from eckity_like.genomes.multitree.individual import MultiTree
from eckity_like.genomes.tree.storage import TreeGenomes
from eckity_like.programs.individual import ProgramGenomes
from eckity_like.programs.interpreter import Programs


class MultiTreeGenomes(ProgramGenomes):
    """The genomes that batch hooks get for multi-tree individuals.

    Attributes
    ----------
    trees : TreeGenomes
        Everyone's trees.
    offsets : ndarray
        Individual ``i`` has the trees from ``offsets[i]`` up to ``offsets[i + 1]``.
    n_trees : (int, int)
        The least and the most trees that an individual may have.
    """

    _stored: ClassVar[frozenset[str]] = MultiTree.STORED

    def __init__(
        self, trees: TreeGenomes, counts: Array, n_trees: tuple[int, int], individual_type: type = MultiTree
    ) -> None:
        self.trees, self.offsets = trees, _offsets(counts)
        self.n_trees, self.individual_type = n_trees, individual_type
        self.calls_user_code = trees.calls_user_code

    @property
    def counts(self) -> Array:
        """The number of trees of each individual."""
        return np.asarray(self.offsets[1:] - self.offsets[:-1])

    @property
    def programs(self) -> Programs:
        """The individuals, for the interpreter. All are padded to the most trees that any may have."""
        whole, primitives = self._as_runs(), self.trees.tree_rules.primitives
        most = max(self.n_trees[1], int(self.counts.max(initial=0)))
        if len(self.trees) < most * len(self):
            starts, ends = np.full((2, len(self), 2), len(whole.codes))
            starts[:, 0], ends[:, 0] = whole.offsets[:-1], whole.offsets[1:]
            ends[:, 1] += most - self.counts
            whole = whole.assemble(starts, ends, (np.full(most, primitives.code_of(0.0), np.int32), np.zeros(most)))
        return Programs(primitives, whole.codes, whole.values, whole.offsets, most)

    def with_trees(self, trees: Any, counts: Array | None = None) -> Self:
        """Return genomes with these rules and attributes, and other trees."""
        return self._with(trees=trees, offsets=self.offsets if counts is None else _offsets(counts))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @override
    def sizes(self) -> Array:
        return self._as_runs().sizes()

    @override
    def size_penalty(self) -> Array | None:
        weight = self.trees.tree_rules.bloat_weight
        return weight * self.sizes() if weight else None

    @override
    def first_invalid(self) -> tuple[int, str] | None:
        counts, (least, most) = self.counts, self.n_trees
        for row in ((counts < least) | (counts > most)).nonzero()[0].tolist():
            allowed = least if least == most else self.n_trees
            return row, f"it has {counts[row]} trees, and the creator's n_trees is {allowed}"
        if invalid := self.trees.first_invalid():
            row = int(self.offsets.searchsorted(invalid[0], "right")) - 1
            return row, f"as for trees[{invalid[0] - self.offsets[row]}], {invalid[1]}"
        return None

    @override
    def repack(self, individuals: Sequence[Individual]) -> Genomes:
        if not all(issubclass(kind, MultiTree) for kind in set(map(type, individuals))):
            return ObjectGenomes(list(individuals))
        given: Any = individuals
        parts = [individual._current() for individual in given]
        packed = self.with_trees(self.trees.take(np.arange(0)).concatenate(parts), np.array(list(map(len, parts))))
        packed.extras = self._read_extras(individuals)
        return packed

    @override
    def visit(self, function: Callable[[Any], Any], results: list[Any]) -> dict[int, Individual]:
        edited = {}
        for row, individual in enumerate(self):
            results.append(function(individual))
            # Reading the trees, like any other change, shows as one more attribute.
            if len(individual.__dict__) != 2 or self.extras is not None:
                edited[row] = individual
        return edited

    @override
    def write_into(self, individuals: Sequence[Individual]) -> None:
        targets: Any = individuals
        for target, source in zip(targets, self, strict=True):
            target.trees = source.trees

    @override
    def constant_parts(self) -> list[Any]:
        return self.trees.constant_parts()

    @override
    def rules(self) -> dict[str, Any]:
        return self.trees.rules() | {"class of individual": self.individual_type}

    @override
    def to_arrays(self) -> dict[str, Array]:
        arrays = self.trees.to_arrays() | {"counts": self.counts}
        return arrays | ({} if self.extras is None else {"individual_extras": self.extras})

    @override
    def from_arrays(self, arrays: dict[str, Array]) -> Genomes:
        restored = self.with_trees(self.trees.from_arrays(arrays), arrays["counts"])
        restored.extras = arrays.get("individual_extras")
        return restored

    def _as_runs(self) -> TreeGenomes:
        """Return one run of nodes for each individual. Postfix order shows where its trees end."""
        trees = self.trees
        return trees._with(offsets=trees.offsets[self.offsets], extras=None)

    @override
    def _states(self) -> Iterator[dict[str, Any]]:
        trees, extras = self.trees, self.trees.extras
        nodes = trees.offsets[self.offsets].tolist()
        for (first, end), (a, b) in zip(pairwise(self.offsets.tolist()), pairwise(nodes), strict=True):
            own = trees.with_nodes(trees.codes[a:b], trees.values[a:b], trees.offsets[first : end + 1] - a)
            own.extras = None if extras is None else extras[first:end]
            yield {"_stored_trees": own, "_n_trees": self.n_trees}

    @override
    def _array_bytes(self) -> Iterator[bytes]:
        rows = self.trees._row_bytes()
        return (b"".join(islice(rows, count)) for count in self.counts.tolist())

    @override
    def _same_storage(self, other: Genomes) -> bool:
        return (
            isinstance(other, MultiTreeGenomes)
            and other.individual_type is self.individual_type
            and self.trees._same_storage(other.trees)
        )

    @override
    def _take_arrays(self, rows: Array) -> Self:
        counts = self.counts[rows]
        offsets = _offsets(counts)
        places = (self.offsets[:-1][rows] - offsets[:-1]).repeat(counts) + np.arange(offsets[-1])
        runs, extras = self._as_runs()._take_arrays(rows), self.trees.extras
        trees = runs._with(
            offsets=_offsets(self.trees.sizes()[places]), extras=None if extras is None else extras[places]
        )
        return self._with(trees=trees, offsets=offsets)

    @override
    def _join_arrays(self, others: Sequence[Any]) -> Self:
        counts = np.concatenate([part.counts for part in (self, *others)])
        return self.with_trees(self.trees._join([other.trees for other in others]), counts)

    @override
    def _equal_arrays(self, other: Any) -> Array:
        equal = self._as_runs()._equal_arrays(other._as_runs())
        if equal.any() and (self.trees.extras is not None or other.trees.extras is not None):
            rows = equal.nonzero()[0]
            mine, theirs = self.take(rows), other.take(rows)
            equal[rows] = np.logical_and.reduceat(mine.trees.equal_rows(theirs.trees), mine.offsets[:-1])
        return equal


def _offsets(counts: Array) -> Array:
    offsets = np.zeros(len(counts) + 1, np.int64)
    counts.cumsum(out=offsets[1:])
    return offsets


@storage_for.register(MultiTree)
def _multi_tree_storage(first: Any, individuals: Sequence[Individual]) -> Genomes:
    trees = first._current()
    return MultiTreeGenomes(trees, np.array([len(trees)]), first._n_trees, type(first)).repack(individuals)
