"""Named genes, as a matrix of floats."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from typing import Any, ClassVar, Self

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array, read_only
from eckity_like.core.genomes import ArrayGenomes, Genomes, storage_for
from eckity_like.core.individual import Individual
from eckity_like.genomes.mixed.individual import MixedIndividual
from eckity_like.genomes.mixed.space import Space


class MixedGenomes(ArrayGenomes):
    """The genomes that batch hooks get for mixed variables.

    Attributes
    ----------
    genes : ndarray
        The stored matrix, in which a choice is its position among the options. Use `columns` for the values.
    space : Space
        The names and kinds of the genes.
    """

    _stored: ClassVar[frozenset[str]] = frozenset({"_row", "_space"})

    def __init__(self, genes: Array, space: Space, individual_type: type = MixedIndividual) -> None:
        self.genes, self.space, self.individual_type = genes, space, individual_type

    @property
    def columns(self) -> dict[str, Array]:
        """A read-only array for each name, with a value for each individual."""
        named = zip(self.space.genes.items(), self.genes.T, strict=True)
        return {name: read_only(gene.decode_column(held)) for (name, gene), held in named}

    def with_genes(self, genes: Array) -> Self:
        """Return genomes with these rules and attributes, and other genes."""
        return self._with(genes=genes)

    def __len__(self) -> int:
        return len(self.genes)

    @override
    def for_batch_function(self) -> Any:
        return self.columns

    @override
    def coerce(self, result: Any) -> Genomes | None:
        if not isinstance(result, Mapping):
            return super().coerce(result)
        self.space.check_names(result)
        if not all(isinstance(column, Sized) and len(column) == len(self) for column in result.values()):
            return None
        held = [[self.space.encode(name, value) for value in result[name]] for name in self.space.genes]
        return self.with_genes(np.column_stack(held))

    @override
    def repack(self, individuals: Sequence[Individual]) -> Genomes:
        for kind in set(map(type, individuals)):
            if not issubclass(kind, MixedIndividual):
                raise TypeError(f"A {kind.__name__} cannot join individuals with the genes {list(self.space.genes)}.")
        mixed: Any = individuals
        space = self.space
        rows = [one._row if one._space is space else space.encode_all(one) for one in mixed]
        return self._with(genes=np.array(rows, float), extras=self._read_extras(individuals))

    @override
    def visit(self, function: Callable[[Any], Any], results: list[Any]) -> dict[int, Individual]:
        edited = {}
        for row, (individual, before) in enumerate(zip(self, self.genes.tolist(), strict=True)):
            results.append(function(individual))
            if individual._row != before or len(individual.__dict__) != len(self._stored) or self.extras is not None:
                edited[row] = individual
        return edited

    @override
    def first_invalid(self) -> tuple[int, str] | None:
        genes, space = self.genes, self.space
        outside = ~((genes >= space.low) & (genes <= space.high))
        wrong = outside | (space.whole & (np.floor(genes) != genes))
        if not wrong.any():
            return None
        row, column = np.argwhere(wrong)[0].tolist()
        name, gene = list(space.genes.items())[column]
        complaint = f"is outside its bounds ({gene.low}, {gene.high})" if outside[row, column] else "is not an integer"
        return row, f"gene {name!r}, {gene.decode(genes.item(row, column))!r}, {complaint}"

    @override
    def rules(self) -> dict[str, Any]:
        return super().rules() | {f"gene {name!r}": gene.describe() for name, gene in self.space.genes.items()}

    @override
    def constant_parts(self) -> list[Any]:
        return [self.space]

    @override
    def to_arrays(self) -> dict[str, Array]:
        return {"genes": self.genes} | ({} if self.extras is None else {"extras": self.extras})

    @override
    def from_arrays(self, arrays: dict[str, Array]) -> Genomes:
        return self._with(genes=arrays["genes"], extras=arrays.get("extras"))

    @override
    def _states(self) -> Iterator[dict[str, Any]]:
        space = self.space
        return ({"_space": space, "_row": row} for row in self.genes.tolist())

    @override
    def _array_bytes(self) -> Iterator[bytes]:
        return (row.tobytes() for row in self.genes)

    @override
    def _same_storage(self, other: Genomes) -> bool:
        if type(other) is not MixedGenomes or other.individual_type is not self.individual_type:
            return False
        return other.space is self.space or self.space.has(other.space.genes)

    @override
    def _take_arrays(self, rows: Array) -> Self:
        return self.with_genes(self.genes.take(rows, axis=0))

    @override
    def _join_arrays(self, others: Sequence[Any]) -> Self:
        return self.with_genes(np.concatenate([part.genes for part in (self, *others)]))

    @override
    def _equal_arrays(self, other: Any) -> Array:
        return np.asarray(np.logical_and.reduce(self.genes == other.genes, axis=1))


@storage_for.register(MixedIndividual)
def _mixed_storage(first: Any, individuals: Sequence[Individual]) -> Genomes:
    return MixedGenomes(np.empty((0, len(first))), first._space, type(first)).repack(individuals)
