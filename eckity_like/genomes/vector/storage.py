"""Vectors of one length, as a matrix."""

import struct
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, starmap
from typing import Any, ClassVar, Self

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array, read_only
from eckity_like.core.copying import copy_value, keep_identity, same_value, state_bytes
from eckity_like.core.genomes import ArrayGenomes, Genomes, ObjectGenomes, storage_for
from eckity_like.core.individual import Individual
from eckity_like.core.subclassing import is_ours
from eckity_like.genomes.vector.individuals import PermutationVector, Vector, as_list
from eckity_like.genomes.vector.ranges import Ranges, ranges_of

# Rows become lists a few at a time, so that they are still in the processor's cache when used.
_GENES_AT_A_TIME = 4096
_ROOMY_BYTES = 2**25


class VectorGenomes(ArrayGenomes):
    """The genomes that batch hooks get for vectors.

    Attributes
    ----------
    genes : ndarray
        The stored matrix, which may have a narrow dtype. Use `matrix` for arithmetic.
    length : int
        The number of genes of each vector.
    bounds : tuple, list or None
        The bounds, as they were given.
    low, high : ndarray of shape (length,) or None
        Each gene's bounds.
    ranges : Ranges
        What follows from the bounds.
    """

    _stored: ClassVar[frozenset[str]] = frozenset({"vector", "bounds", "length"})

    def __init__(self, genes: Array, individual_type: type[Vector], bounds: Any) -> None:
        self.individual_type: Any = individual_type
        self.length: int = genes.shape[1]
        ranges = ranges_of(bounds, self.length)
        if ranges is None:
            raise ValueError(
                f"Vectors of {self.length} genes need one pair of bounds, or as many pairs, not {bounds!r}."
            )
        self.bounds, self.ranges, self.low, self.high = bounds, ranges, ranges.low, ranges.high
        self.genes = self._narrowed(genes)

    @property
    def matrix(self) -> Array:
        """The genes, one row per individual: read-only int64 or float64, or objects if they are not numbers."""
        return read_only(self.genes.astype(np.int64) if self.genes.dtype == np.uint8 else self.genes)

    def with_genes(self, genes: Array) -> Self:
        """Return genomes with these rules and attributes, and other genes of the same dtype."""
        twin = object.__new__(type(self))
        twin.__dict__ = self.__dict__.copy()
        twin.genes = genes
        return twin

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.matrix, dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.genes)

    @override
    def for_batch_function(self) -> Any:
        return self.matrix

    @override
    def coerce(self, result: Any) -> Genomes | None:
        if not isinstance(result, np.ndarray):
            return super().coerce(result)
        return self.with_genes(self._narrowed(result.copy())) if result.shape == self.genes.shape else None

    @override
    def repack(self, individuals: Sequence[Individual]) -> Genomes:
        if not all(issubclass(kind, Vector) for kind in set(map(type, individuals))):
            return ObjectGenomes(list(individuals))
        vectors: Any = individuals
        rows = [one.vector if type(one.vector) is list else as_list(one.vector) for one in vectors]
        if set(map(len, rows)) != {self.length}:
            return RaggedVectors(list(individuals))
        extras = self._read_extras(individuals, bounds=self.bounds)
        return self._with(genes=self._narrowed(_as_matrix(rows, self.genes.dtype, self.individual_type)), extras=extras)

    @override
    def put(self, rows: Array, other: Genomes) -> Genomes:
        if not (type(other) is VectorGenomes and self._same_storage(other)):
            return super().put(rows, other)
        return self.with_genes(self.genes.copy()).overwrite(rows, other)

    @override
    def with_room(self, least: int, most: int) -> Genomes:
        if self.extras is not None:
            return super().with_room(least, most)
        # Zeros take no memory until they are written to, while moving again would cost many generations' time.
        count = min(most, max(least, _ROOMY_BYTES // max(self.genes[0].nbytes, 512)))
        genes = np.zeros((count, self.length), self.genes.dtype)
        genes[: len(self)] = self.genes
        return self.with_genes(genes)

    @override
    def overwrite(self, rows: Array, other: Genomes) -> Genomes:
        if not (type(other) is VectorGenomes and self._same_storage(other)):
            return super().put(rows, other)
        self.genes[rows] = other.genes
        if self.extras is not None or other.extras is not None:
            self.extras = self._extras_or_blanks().copy()
            self.extras[rows] = other._extras_or_blanks()
        return self

    @override
    def visit(self, function: Callable[[Any], Any], results: list[Any]) -> dict[int, Individual]:
        edited: dict[int, Individual] = {}
        if self.extras is not None or self.genes.dtype == object:
            edited = dict(enumerate(self))
            results.extend(map(function, edited.values()))
            return edited
        # This loop is most of a simple GA's time. One comparison of dicts notices every kind of edit.
        cls, new, append = self.individual_type, object.__new__, results.append
        untouched: dict[str, Any] = {"vector": None, "bounds": self.bounds, "length": self.length}
        for genes in self._rows():
            individual: Any = new(cls)
            untouched["vector"] = genes
            individual.__dict__ = state = untouched.copy()
            state["vector"] = genes.copy()
            append(function(individual))
            try:
                if state == untouched:
                    continue
            except ValueError:  # an array in place of the list has no single truth value
                pass
            edited[len(results) - 1] = individual
        return edited

    @override
    def first_invalid(self) -> tuple[int, str] | None:
        genes, cls = self.genes, self.individual_type
        if genes.dtype == object:
            numbers = np.frompyfunc(lambda gene: isinstance(gene, (int, float, np.number)), 1, 1)(genes).astype(bool)
            if (cls.gene_type or self.bounds is not None) and not numbers.all():
                return self._blame(~numbers, "is not a number")
        if cls.gene_type is int and genes.dtype.kind in "fO":
            with np.errstate(invalid="ignore"):
                if (fractional := genes % 1 != 0).any():
                    return self._blame(fractional, f"is not an integer, as a {cls.__name__} needs")
        if issubclass(cls, PermutationVector):
            wrong = (np.sort(genes, axis=1) != np.arange(self.length)).any(axis=1)
            if wrong.any():
                row = int(wrong.argmax())
                return row, f"{genes[row].tolist()} is not a permutation of 0 to {self.length - 1}"
        elif self.bounds is not None and not self._within_bounds():
            outside = ~((genes >= self.low) & (genes <= self.high))
            column = np.argwhere(outside)[0, 1]
            return self._blame(outside, f"is outside its bounds ({self.low[column]}, {self.high[column]})")
        return None

    @override
    def rules(self) -> dict[str, Any]:
        return {"class of individual": self.individual_type, "length": self.length, "bounds": self.bounds}

    @override
    def to_arrays(self) -> dict[str, Array]:
        return {"genes": self.genes} | ({} if self.extras is None else {"extras": self.extras})

    @override
    def from_arrays(self, arrays: dict[str, Array]) -> Genomes:
        if "objects" in arrays:
            return RaggedVectors(arrays["objects"].tolist())
        return self._with(genes=arrays["genes"], extras=arrays.get("extras"))

    def _within_bounds(self) -> bool:
        genes = self.genes
        if self.ranges.alike and genes.dtype != object:
            return bool(genes.min() >= self.low[0] and genes.max() <= self.high[0])
        return bool(((genes >= self.low) & (genes <= self.high)).all())

    def _blame(self, wrong: Array, complaint: str) -> tuple[int, str]:
        row, column = np.argwhere(wrong)[0].tolist()
        return row, f"gene {column}, {self.genes[row].tolist()[column]!r}, {complaint}"

    def _narrowed(self, genes: Array) -> Array:
        """Give genes their storage dtype where no value would change. Bytes make bits far cheaper to move."""
        gene_type, kind = self.individual_type.gene_type, genes.dtype.kind
        if kind not in "biuf":
            return genes.astype(object, copy=False)
        if gene_type is int or (gene_type is None and kind != "f"):
            for dtype in (np.uint8, np.int64) if self.ranges.fit_bytes else (np.int64,):
                if genes.dtype == dtype:
                    return genes
                with np.errstate(invalid="ignore"):
                    cast = genes.astype(dtype)
                if (cast == genes).all():
                    return cast
        return genes.astype(float, copy=False)

    def _rows(self) -> Iterator[list[Any]]:
        if self.genes.size <= _GENES_AT_A_TIME:
            return iter(self.genes.tolist())
        step = _GENES_AT_A_TIME // max(self.length, 1) + 1
        return chain.from_iterable(self.genes[start : start + step].tolist() for start in range(0, len(self), step))

    @override
    def _states(self) -> Iterator[dict[str, Any]]:
        rows, bounds, length = self._rows(), self.bounds, self.length
        if self.genes.dtype == object:
            keep_identity(self.choices)  # a worker has not seen them created
            rows = (copy_value(row, {}) for row in rows)
        return ({"vector": row, "bounds": bounds, "length": length} for row in rows)

    @override
    def _array_bytes(self) -> Iterator[bytes]:
        return (state_bytes(row.tolist()) if row.dtype == object else row.tobytes() for row in self.genes)

    @override
    def _same_storage(self, other: Genomes) -> bool:
        return (
            type(other) is VectorGenomes
            and other.individual_type is self.individual_type
            and other.genes.dtype == self.genes.dtype
            and other.length == self.length
        )

    @override
    def _take_arrays(self, rows: Array) -> Self:
        return self.with_genes(self.genes.take(rows, axis=0))

    @override
    def _join_arrays(self, others: Sequence[Any]) -> Self:
        return self._with(genes=np.concatenate([part.genes for part in (self, *others)]))

    @override
    def _equal_arrays(self, other: Any) -> Array:
        if self.genes.dtype == object:
            return np.array(list(map(same_value, self.genes.tolist(), other.genes.tolist())), bool)
        return np.asarray(np.logical_and.reduce(self.genes == other.genes, axis=1))


class RaggedVectors(ObjectGenomes):
    """Vectors whose lengths differ, which therefore stay objects."""

    def __iter__(self) -> Iterator[Any]:
        for vector in super().__iter__():
            # A hook that edits the list itself leaves this behind.
            vector.length = len(vector.vector)
            yield vector

    @override
    def repack(self, individuals: Sequence[Individual]) -> Genomes:
        vectors = all(isinstance(individual, Vector) for individual in individuals)
        return super().repack(individuals) if vectors else ObjectGenomes(list(individuals))

    @override
    def first_invalid(self) -> tuple[int, str] | None:
        vectors: Any = self.objects
        alike = defaultdict(list)
        for row, vector in enumerate(vectors):
            alike[type(vector), len(vector.vector)].append(row)
        for rows in alike.values():
            genomes = _vector_storage(vectors[rows[0]], [vectors[row] for row in rows])
            if isinstance(genomes, VectorGenomes) and (invalid := genomes.first_invalid()):
                return rows[invalid[0]], invalid[1]
        return None

    @override
    def sizes(self) -> Array | None:
        vectors: Any = self.objects
        return np.array([len(one.vector) for one in vectors])


@storage_for.register(Vector)
def _vector_storage(first: Any, individuals: Sequence[Individual]) -> Genomes:
    cls, length, bounds = type(first), len(first.vector), getattr(first, "bounds", None)
    ranges = ranges_of(bounds, length)
    if not length or ranges is None:
        return RaggedVectors(list(individuals))
    genomes = VectorGenomes(np.empty((0, length), _likely_dtype(cls, ranges)), cls, bounds).repack(individuals)
    if isinstance(genomes, VectorGenomes) and not is_ours(cls):
        _refuse_lost_state(first, genomes)
    return genomes


def _refuse_lost_state(first: Vector, genomes: VectorGenomes) -> None:
    """Vectors are rebuilt from a row and a dict, which holds neither slots nor a way back to the new object."""
    copied: dict[int, Any] = {}
    if genomes.extras is not None:
        copy_value(genomes.extras[0], copied)
    if id(first) in copied or getattr(first, "__slots__", None):
        raise TypeError(
            f"{type(first).__name__} has __slots__, or an attribute that refers back to the vector itself. "
            "A Vector can keep neither: use plain attributes and methods, or subclass Individual."
        )


def _likely_dtype(cls: type[Vector], ranges: Ranges) -> Any:
    return np.uint8 if cls.gene_type is int and ranges.fit_bytes else cls.gene_type or object


def _as_matrix(rows: list[list[Any]], expected: np.dtype[Any], cls: type[Vector]) -> Array:
    """Stack lists of genes without changing any: NumPy alone would turn ``[1, "a"]`` into text."""
    shape = len(rows), len(rows[0])
    if cls.gene_type is not None and expected.kind != "O":
        try:
            # Both refuse what does not fit, and are several times as fast as numpy.array.
            packer = struct.Struct(f"{shape[1]}{'d' if expected.kind == 'f' else 'q'}").pack
            parts = map(bytearray, rows) if expected == np.uint8 else starmap(packer, rows)
            return np.frombuffer(bytearray().join(parts), expected).reshape(shape)
        except (TypeError, ValueError, struct.error):
            pass
    kinds = set(map(type, chain.from_iterable(rows)))
    integers = {kind for kind in kinds if issubclass(kind, (int, np.integer)) and kind is not bool}
    floats = {kind for kind in kinds if issubclass(kind, (float, np.floating))}
    if kinds in (integers, floats) or (cls.gene_type and kinds <= integers | floats | {bool, np.bool_}):
        try:
            return np.array(rows, float if floats else np.int64)
        except OverflowError:
            pass
    return np.fromiter(chain.from_iterable(rows), object, shape[0] * shape[1]).reshape(shape)
