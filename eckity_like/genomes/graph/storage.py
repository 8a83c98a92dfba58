"""Graphs, as one array of genes and one of constants' values."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.copying import same_value
from eckity_like.core.genomes import Genomes, ObjectGenomes, storage_for
from eckity_like.core.individual import Individual
from eckity_like.genomes.graph import kernels
from eckity_like.genomes.graph.individual import Graph
from eckity_like.genomes.graph.layout import Layout
from eckity_like.genomes.tree.kernels import equal_trees
from eckity_like.programs.individual import ProgramGenomes
from eckity_like.programs.interpreter import Programs


class GraphGenomes(ProgramGenomes):
    """The genomes that batch hooks get for Cartesian and linear programs.

    Attributes
    ----------
    genes, values : ndarray of shape (n, nodes + outputs, genes per node)
        As `kernels` describes them.
    layout : Layout
        The rules that they keep.
    """

    _stored: ClassVar[frozenset[str]] = Graph.STORED
    # The codes, values, offsets and sizes of the active graphs, once something has needed them.
    _lowering: tuple[Array, Array, Array, Array] | None = None

    def __init__(self, layout: Layout, genes: Array, values: Array, individual_type: type) -> None:
        self.layout, self.genes, self.values, self.individual_type = layout, genes, values, individual_type
        self.calls_user_code = not layout.primitives.compiled

    @property
    def programs(self) -> Programs:
        """The active graphs, for the interpreter."""
        codes, values, offsets, _ = self._lowering or self._lower()
        return Programs(self.layout.primitives, codes, values, offsets, self.layout.n_outputs)

    def with_genes(self, genes: Array, values: Array) -> Self:
        """Return genomes with these rules and attributes, and other genes."""
        twin = object.__new__(type(self))
        twin.__dict__ = {**self.__dict__, "genes": genes, "values": values, "_lowering": None}
        return twin

    def mutated(self, rng: np.random.Generator, rate: float = 0.0, n_active: int = 0, drift: bool = True) -> Self:
        """Return copies in which genes are redrawn: each at a ``rate``, or until ``n_active`` active ones changed."""
        genes, values, layout = self.genes.copy(), self.values.copy(), self.layout
        kernels.mutate(genes, values, *layout.structure, *layout.choices, rng.random(), rate, n_active, drift)
        return self.with_genes(genes, values)

    def __len__(self) -> int:
        return len(self.genes)

    @override
    def sizes(self) -> Array:
        return (self._lowering or self._lower())[3]

    @override
    def size_penalty(self) -> Array | None:
        return self.layout.bloat_weight * self.sizes() if self.layout.bloat_weight else None

    @override
    def first_invalid(self) -> tuple[int, str] | None:
        return self.layout.first_invalid(self.genes, self.values)

    @override
    def equivalent_rows(self, other: Any) -> Array:
        if not self._same_storage(other):
            return self.equal_rows(other)
        equal = np.empty(len(self.genes), bool)
        equal_trees(*(self._lowering or self._lower())[:3], *(other._lowering or other._lower())[:3], equal)
        if self.extras is not other.extras:
            mine, theirs = self._extras_or_blanks(), other._extras_or_blanks()
            equal[equal] = list(map(same_value, mine[equal], theirs[equal]))
        return equal

    @override
    def repack(self, individuals: Sequence[Individual]) -> Genomes:
        graphs: Any = individuals
        is_linear = bool(self.layout.n_registers)
        if not all(isinstance(one, Graph) and bool(one._layout.n_registers) == is_linear for one in graphs):
            return ObjectGenomes(list(individuals))
        graphs = [one if one._layout.matches(self.layout) else self._translated(one) for one in graphs]
        packed = self.with_genes(np.array([one._genes for one in graphs]), np.array([one._values for one in graphs]))
        packed.extras = self._read_extras(individuals)
        return packed

    @override
    def visit(self, function: Callable[[Any], Any], results: list[Any]) -> dict[int, Individual]:
        edited = {}
        for row, graph in enumerate(self):
            results.append(function(graph))
            # Every edit of the genes touches the fitness too, so any change shows as one more attribute.
            if len(graph.__dict__) != len(self._stored) or self.extras is not None:
                edited[row] = graph
        return edited

    @override
    def write_into(self, individuals: Sequence[Individual]) -> None:
        graphs: Any = individuals
        for graph, genes, values in zip(graphs, self.genes, self.values, strict=True):
            graph._layout = self.layout
            graph._become(genes, values)

    @override
    def constant_parts(self) -> list[Any]:
        return [self.layout]

    @override
    def rules(self) -> dict[str, Any]:
        layout = self.layout
        return {
            "class of individual": self.individual_type,
            "symbols": [symbol.key for symbol in layout.primitives.symbols if symbol.active],
            "nodes, outputs and registers": [layout.n_nodes, layout.n_outputs, layout.n_registers],
        }

    @override
    def to_arrays(self) -> dict[str, Array]:
        # Symbols are stored by name, since a later release may number them differently.
        used = np.unique(self._symbols_in(self.genes))
        numbers = np.zeros(len(self.layout.arities), np.int32)
        numbers[used] = np.arange(len(used))
        symbols = np.array(self.layout.primitives.keys)[used]
        arrays = {"symbols": symbols, "genes": self._renumbered(self.genes, numbers), "values": self.values}
        return arrays | ({} if self.extras is None else {"extras": self.extras})

    @override
    def from_arrays(self, arrays: dict[str, Array]) -> Genomes:
        numbers = np.array([self.layout.primitives.keys.index(key) for key in arrays["symbols"].tolist()], np.int32)
        restored = self.with_genes(self._renumbered(arrays["genes"], numbers), arrays["values"])
        restored.extras = arrays.get("extras")
        if len(restored) and (invalid := restored.first_invalid()):
            raise ValueError(f"A stored program does not fit the creator: {invalid[1]}.")
        return restored

    def _lower(self) -> tuple[Array, Array, Array, Array]:
        self._lowering = self.layout.lower(self.genes, self.values)
        return self._lowering

    def _translated(self, graph: Graph) -> Graph:
        twin: Graph = self[0]
        twin._adopt(graph)
        return twin

    @staticmethod
    def _symbols_in(genes: Array) -> Array:
        codes, operands = genes[:, :, 0], genes[:, :, 1:]
        return np.concatenate([codes[codes >= 0], ~operands[operands < 0]])

    @staticmethod
    def _renumbered(genes: Array, numbers: Array) -> Array:
        genes = genes.copy()
        codes, operands = genes[:, :, 0], genes[:, :, 1:]
        codes[codes >= 0], operands[operands < 0] = numbers[codes[codes >= 0]], ~numbers[~operands[operands < 0]]
        return genes

    @override
    def _states(self) -> Iterator[dict[str, Any]]:
        pairs = zip(self.genes, self.values, strict=True)
        return ({"_genes": genes, "_values": values, "_layout": self.layout} for genes, values in pairs)

    @override
    def _array_bytes(self) -> Iterator[bytes]:
        # Symbols go by their keys, so that a checkpoint's cache outlives a renumbering.
        keys = np.array(self.layout.primitives.keys)
        for genes, values in zip(self.genes[:, None], self.values, strict=True):
            names = repr(keys[self._symbols_in(genes)].tolist()).encode()
            yield names + np.maximum(genes[:, :, 1:], -1).tobytes() + values.tobytes()

    @override
    def _same_storage(self, other: Any) -> bool:
        return (
            type(other) is type(self)
            and other.individual_type is self.individual_type
            and (other.layout is self.layout or other.layout.matches(self.layout))
        )

    @override
    def _take_arrays(self, rows: Array) -> Self:
        return self.with_genes(self.genes.take(rows, 0), self.values.take(rows, 0))

    @override
    def _join_arrays(self, others: Sequence[Any]) -> Self:
        parts = (self, *others)
        return self.with_genes(np.concatenate([p.genes for p in parts]), np.concatenate([p.values for p in parts]))

    @override
    def _equal_arrays(self, other: Any) -> Array:
        return np.asarray(((self.genes == other.genes) & (self.values == other.values)).all(axis=(1, 2)))

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_lowering": None}


@storage_for.register(Graph)
def _graph_storage(first: Any, individuals: Sequence[Individual]) -> Genomes:
    return GraphGenomes(first._layout, first._genes[None], first._values[None], type(first)).repack(individuals)
