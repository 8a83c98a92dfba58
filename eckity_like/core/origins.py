"""Where an individual came from, carried in its batch while a run records its lineage."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array


@dataclass(frozen=True, slots=True)
class Origin:
    """An individual's ``id`` in the lineage or, until it is scored and gets one, its parents' ids and its operators."""

    id: int | None = None
    parents: tuple[int, ...] = ()
    operators: tuple[str, ...] = ()

    @property
    def sources(self) -> tuple[int, ...]:
        """The ids of the recorded individuals that its genes come from."""
        return self.parents if self.id is None else (self.id,)


def newcomers(count: int) -> Array:
    """Return the origins of individuals that have no parents."""
    return np.full(count, Origin(), object)


def after_operator(origins: Array, changed: Array, arity: int, name: str) -> Array:
    """Return the origins of whole groups, once an operator has changed some of their members."""
    before, after = origins.tolist(), origins.copy()
    for row in changed.nonzero()[0].tolist():
        own, first = before[row], row - row % arity
        parents = dict.fromkeys(own.sources)
        for mate in before[first : first + arity]:
            parents.update(dict.fromkeys(mate.sources))
        after[row] = Origin(None, tuple(parents), (*own.operators, name))
    return after


def after_edit(fitness: Any) -> Origin:
    """Return the origin of an individual that a user has changed or brought in."""
    return Origin() if fitness.lineage_id is None else Origin(None, (fitness.lineage_id,), ("edit",))


def to_lists(origins: Array | None) -> list[Any] | None:
    """Return origins for a checkpoint."""
    return None if origins is None else [[origin.id, origin.parents, origin.operators] for origin in origins]


def from_lists(saved: list[Any] | None) -> Array | None:
    """Undo `to_lists`."""
    return None if saved is None else np.array([Origin(n, tuple(p), tuple(o)) for n, p, o in saved], object)
