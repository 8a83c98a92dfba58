"""How the genomes of many individuals are stored."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import singledispatch
from hashlib import blake2b
from typing import Any, ClassVar, Self

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.copying import copy_value, is_plain_class, same_value, state_bytes
from eckity_like.core.individual import BOOKKEEPING, Individual


class Genomes(Sequence[Any]):
    """The genomes of a batch. Indexing and iterating give private copies, as individuals.

    Nothing but `overwrite` edits one of these in place.
    """

    # Whether running these genomes runs code that a user wrote.
    calls_user_code = False
    # Users' own objects that genes choose among, and that must stay those very objects.
    choices: tuple[Any, ...] = ()

    @abstractmethod
    def to_arrays(self) -> dict[str, Array]:
        """Return the genomes for a checkpoint. Users' own objects go in arrays of dtype object."""

    @abstractmethod
    def from_arrays(self, arrays: dict[str, Array]) -> "Genomes":
        """Rebuild from `to_arrays`, with this object's class of individual, bounds and other rules."""

    @abstractmethod
    def take(self, rows: Array) -> Self:
        """Return the genomes at ``rows``, which may repeat."""

    @abstractmethod
    def _same_storage(self, other: "Genomes") -> bool:
        """Tell whether ``other`` is laid out like this, so that the two can be joined or compared."""

    @abstractmethod
    def _join(self, others: Sequence[Any]) -> Self:
        """Append genomes of the same storage."""

    @abstractmethod
    def _equal_rows(self, other: Any) -> Array:
        """Compare with genomes of the same storage, row by row."""

    @abstractmethod
    def visit(self, function: Callable[[Any], Any], results: list[Any]) -> dict[int, Individual]:
        """Append ``function(copy)`` to ``results`` for each row; return the copies that it may have edited."""

    def repack(self, individuals: Sequence[Individual]) -> "Genomes":
        """Store individuals that came from these genomes, in the same way if they still allow it."""
        return pack(individuals)

    def coerce(self, result: Any) -> "Genomes | None":
        """Interpret what a batch hook returned, or return None if it is not genomes."""
        if isinstance(result, Genomes):
            return result
        if isinstance(result, (list, tuple)) and result and all(isinstance(r, Individual) for r in result):
            return self.repack(result)
        return None

    def concatenate(self, others: Sequence["Genomes"]) -> "Genomes":
        """Return these genomes followed by the others."""
        if all(map(self._same_storage, others)):
            return self._join(others)
        return self.repack([individual for part in (self, *others) for individual in part])

    def put(self, rows: Array, other: "Genomes") -> "Genomes":
        """Return genomes like these, with ``other`` at ``rows``."""
        order = np.arange(len(self))
        order[rows] = np.arange(len(self), len(self) + len(rows))
        return self.concatenate([other]).take(order)

    def with_room(self, least: int, most: int) -> "Genomes":
        """Return a copy with from ``least`` to ``most`` rows, for `overwrite`. The added ones hold nothing of use."""
        return self.take(np.arange(least) % len(self))

    def overwrite(self, rows: Array, other: "Genomes") -> "Genomes":
        """Do what `put` does, perhaps in this object's memory. Only for the sole owner of a result of `with_room`."""
        return self.put(rows, other)

    def equal_rows(self, other: "Genomes") -> Array:
        """Tell for each row whether ``other`` has the same genome and attributes there."""
        if self._same_storage(other):
            return self._equal_rows(other)
        return np.array([_same_individual(*pair) for pair in zip(self, other, strict=True)], bool)

    def equivalent_rows(self, other: "Genomes") -> Array:
        """Tell for each row whether ``other``'s is sure to score the same, as where only unused genes differ."""
        return self.equal_rows(other)

    def write_into(self, individuals: Sequence[Individual]) -> None:
        """Give each individual the genome of its row."""
        for target, source in zip(individuals, self, strict=True):
            vars(target).update((k, v) for k, v in vars(source).items() if k not in BOOKKEEPING)

    def for_batch_function(self) -> Any:
        """Return what a `BatchEvaluator` hands to its function."""
        return list(self)

    def sizes(self) -> Array | None:
        """Return each genome's size, for kinds whose size varies."""
        return None

    def size_penalty(self) -> Array | None:
        """Return how much worse than its pure fitness each augmented fitness is, if at all."""
        return None

    def first_invalid(self) -> tuple[int, str] | None:
        """Return a row that breaks the genome's rules and how it does, if there is one."""
        return None

    def rules(self) -> dict[str, Any]:
        """Describe what all genomes of a run have in common, to recognise a checkpoint's set-up."""
        return {"class of individual": type(self[0])}

    def constant_parts(self) -> list[Any]:
        """Return objects that every batch of a run refers to, which workers need only once."""
        return [self.choices, *self.choices] if self.choices else []

    def fingerprints(self) -> Array:
        """Return 16 bytes for each row, equal only for equal genomes."""
        return np.array([blake2b(data, digest_size=16).digest() for data in self._row_bytes()], "S16")

    def _row_bytes(self) -> Iterator[bytes]:
        return (state_bytes((type(individual), _genome_state(individual))) for individual in self)

    def __getitem__(self, index: Any) -> Any:
        rows = np.arange(len(self))[index]
        return self.take(rows) if np.ndim(rows) else next(iter(self.take(np.array([rows]))))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self)}>"


def pack(individuals: Sequence[Individual]) -> Genomes:
    """Store individuals in the way that suits their class."""
    return storage_for(individuals[0], individuals)


@singledispatch
def storage_for(first: Individual, individuals: Sequence[Individual]) -> Genomes:
    """Build the storage for individuals like ``first``. Each genome kind registers its own."""
    return ObjectGenomes(list(individuals))


def _genome_state(individual: Individual) -> Any:
    state = object.__getstate__(individual) or {}
    attributes, slots = state if isinstance(state, tuple) else (state, None)
    contents = list(individual) if isinstance(individual, (list, set)) else None
    if isinstance(individual, dict):
        contents = list(individual.items())
    return {k: v for k, v in (attributes or {}).items() if k not in BOOKKEEPING}, slots, contents


def _same_individual(one: Individual, other: Individual) -> bool:
    if one is other or type(one) is not type(other):
        return one is other
    if not is_plain_class(type(one)):
        return same_value(_genome_state(one), _genome_state(other))
    mine, theirs = one.__dict__, other.__dict__
    for name, value in mine.items():
        if name not in BOOKKEEPING and not (name in theirs and _same_attribute(value, theirs[name])):
            return False
    return theirs.keys() - mine.keys() <= BOOKKEEPING


def _same_attribute(value: Any, other: Any) -> bool:
    # A list of numbers, which most genomes are, needs no walk.
    if type(value) is list is type(other) and value and type(value[0]) in (int, float):
        try:
            return value == other
        except ValueError:  # it holds an array too, which has no single truth value
            pass
    return value is other or same_value(value, other)


class ObjectGenomes(Genomes):
    """Any individuals, kept as objects. Rows may share one, because only copies are handed out."""

    calls_user_code = True

    def __init__(self, objects: list[Individual]) -> None:
        self.objects = objects

    @override
    def to_arrays(self) -> dict[str, Array]:
        return {"objects": np.fromiter(self, object, len(self))}

    @override
    def from_arrays(self, arrays: dict[str, Array]) -> Genomes:
        return type(self)(arrays["objects"].tolist())

    def __len__(self) -> int:
        return len(self.objects)

    def __iter__(self) -> Iterator[Any]:
        for original in self.objects:
            individual = original.clone()
            individual.__dict__.pop("fitness", None)
            yield individual

    @override
    def take(self, rows: Array) -> Self:
        objects = self.objects
        return type(self)([objects[row] for row in rows.tolist()])

    @override
    def repack(self, individuals: Sequence[Individual]) -> Genomes:
        return type(self)(list(individuals))

    @override
    def visit(self, function: Callable[[Any], Any], results: list[Any]) -> dict[int, Individual]:
        # Keeping every copy is cheaper than finding out which were edited.
        visited = list(self)
        results.extend(map(function, visited))
        return dict(enumerate(visited))

    @override
    def _same_storage(self, other: Genomes) -> bool:
        return isinstance(other, ObjectGenomes)

    @override
    def _join(self, others: Sequence[Any]) -> Self:
        return type(self)([item for part in (self, *others) for item in part.objects])

    @override
    def _equal_rows(self, other: Any) -> Array:
        return np.fromiter(map(_same_individual, self.objects, other.objects), bool, len(self))


class ArrayGenomes(Genomes):
    """Genomes in arrays, beside whatever other attributes users gave the individuals.

    Attributes
    ----------
    individual_type : type
        The class of the individuals.
    extras : ndarray of dict or None
        For each row, the attributes that the arrays do not hold, or None if it has none.
    """

    individual_type: type
    extras: Array | None = None
    # The attributes of an individual that the arrays hold.
    _stored: ClassVar[frozenset[str]]

    @abstractmethod
    def _states(self) -> Iterator[dict[str, Any]]:
        """Yield a private ``__dict__`` for each row, with the attributes in ``_stored``."""

    @abstractmethod
    def _take_arrays(self, rows: Array) -> Self: ...

    @abstractmethod
    def _join_arrays(self, others: Sequence[Any]) -> Self: ...

    @abstractmethod
    def _equal_arrays(self, other: Any) -> Array: ...

    @abstractmethod
    def _array_bytes(self) -> Iterator[bytes]:
        """Yield what the arrays hold for each row."""

    @override
    def _row_bytes(self) -> Iterator[bytes]:
        for data, extra in zip(self._array_bytes(), self._extras_or_blanks(), strict=True):
            yield data + state_bytes(extra) if extra else data

    def _with(self, **attributes: Any) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__ = {**self.__dict__, **attributes}
        return twin

    def __iter__(self) -> Iterator[Any]:
        cls, new, extras = self.individual_type, object.__new__, self.extras
        for row, state in enumerate(self._states()):
            individual: Any = new(cls)
            individual.__dict__ = state
            if extras is not None and extras[row]:
                state.update(copy_value(extras[row], {}))
                individual.__class__ = state.pop("__class__", cls)
            yield individual

    def _read_extras(self, individuals: Sequence[Individual], **usual: Any) -> Array | None:
        """Collect what the arrays do not hold, and any stored attribute that is not as ``usual``."""
        cls, known = self.individual_type, self._stored | BOOKKEEPING
        extras = None
        for row, individual in enumerate(individuals):
            state = individual.__dict__
            try:
                if type(individual) is cls and known.issuperset(state) and usual.items() <= state.items():
                    continue
            except ValueError:  # an array has no single truth value
                pass
            extra = {k: v for k, v in state.items() if k not in known or not same_value(v, usual.get(k, v))}
            if type(individual) is not cls:
                extra["__class__"] = type(individual)
            if not extra:
                continue
            if extras is None:
                extras = np.full(len(individuals), None)
            extras[row] = extra
        return extras

    def _extras_or_blanks(self) -> Array:
        return np.full(len(self), None) if self.extras is None else self.extras

    @override
    def take(self, rows: Array) -> Self:
        taken = self._take_arrays(rows)
        if self.extras is not None:
            taken.extras = self.extras[rows]
        return taken

    @override
    def _join(self, others: Sequence[Any]) -> Self:
        joined = self._join_arrays(others)
        if any(part.extras is not None for part in (self, *others)):
            joined.extras = np.concatenate([part._extras_or_blanks() for part in (self, *others)])
        return joined

    @override
    def _equal_rows(self, other: Any) -> Array:
        equal = self._equal_arrays(other)
        if self.extras is not other.extras:
            mine, theirs = self._extras_or_blanks(), other._extras_or_blanks()
            equal[equal] = list(map(same_value, mine[equal], theirs[equal]))
        return equal

    @override
    def write_into(self, individuals: Sequence[Individual]) -> None:
        for individual, state in zip(individuals, self._states(), strict=True):
            individual.__dict__.update(state)
