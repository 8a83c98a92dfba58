"""The other individuals that a score depends on: team-mates, or opponents."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from overrides import override

from eckity_like.core import markup
from eckity_like.core.arrays import Array, read_only
from eckity_like.core.genomes import Genomes, ObjectGenomes, pack, storage_for
from eckity_like.core.individual import Individual

_MOST_SHOWN = 8


class Team(Individual):
    """One individual from each subpopulation, which are scored together. Index it, or unpack it.

    Attributes
    ----------
    members : list of Individual
        In the order of the subpopulations. The fitness is the team's, and they have none of their own.
    """

    def __init__(self, members: Sequence[Individual]) -> None:
        self.members: list[Any] = list(members)

    @property
    def vector(self) -> list[Any]:
        """For a team of vectors, a new list of all their genes."""
        return [gene for member in self.members for gene in member.vector]

    def size(self) -> int:
        """Return the sum of the members' sizes."""
        return int(sum(member.size() for member in self.members))

    @override
    def execute(self, /, *args: Any, **kwargs: Any) -> Any:
        """Return a list of each member's result. Arrays of one shape are stacked along a last axis instead."""
        results = [member.execute(*args, **kwargs) for member in self.members]
        alike = all(isinstance(result, np.ndarray) and result.shape == results[0].shape for result in results)
        return np.stack(results, axis=-1) if alike else results

    def __len__(self) -> int:
        return len(self.members)

    def __getitem__(self, index: Any) -> Any:
        return self.members[index]

    @override
    def _size_penalty(self) -> float:
        return float(sum(member._size_penalty() for member in self.members))

    @override
    def _html_facts(self) -> list[str]:
        return [f"{len(self):,} members" + f", of which the first {_MOST_SHOWN}" * (len(self) > _MOST_SHOWN)]

    @override
    def _html_body(self) -> str:
        return "".join(markup.indented(member._repr_html_() or "") for member in self.members[:_MOST_SHOWN])

    @override
    def _describe(self) -> list[str]:
        return list(map(repr, self.members))


@dataclass(frozen=True, eq=False)
class Company:
    """Whom a subpopulation's individuals are scored with.

    Attributes
    ----------
    others : tuple of Genomes or None
        What each subpopulation supplies: one representative for a team, or any opponents.
    place : int
        The subpopulation that is being scored.
    is_team : bool
        Whether each individual joins the representatives. If not, it plays the opponents.
    """

    others: tuple[Any, ...]
    place: int
    is_team: bool

    def equals(self, other: "Company | None") -> bool:
        """Tell whether a score earned in ``other`` still holds in this company."""
        if other is None or (other.place, other.is_team) != (self.place, self.is_team):
            return False
        return all(
            mine is theirs or (mine and theirs and len(mine) == len(theirs) and mine.equal_rows(theirs).all())
            for mine, theirs in zip(self.others, other.others, strict=True)
        )


class InCompany(Genomes):
    """What a batch hook gets in coevolution. In a team, its rows are `Team` objects.

    Attributes
    ----------
    own : Genomes
        The individuals to score.
    company : Company
        Whom they are scored with. Its ``others`` has None for a subpopulation that supplies nobody.
    """

    def __init__(self, own: Genomes, company: Company) -> None:
        self.own, self.company = own, company
        self.calls_user_code = any([part.calls_user_code for part in self._parts()])

    @property
    def opponents(self) -> Genomes:
        """In a contest, those whom each individual plays."""
        return self._parts()[1]

    def __len__(self) -> int:
        return len(self.own)

    def __iter__(self) -> Iterator[Any]:
        return map(self._joined, self.own)

    @override
    def take(self, rows: Array) -> Self:
        return type(self)(self.own.take(rows), self.company)

    @override
    def visit(self, function: Callable[[Any], Any], results: list[Any]) -> dict[int, Individual]:
        return self.own.visit(lambda individual: function(self._joined(individual)), results)

    @override
    def repack(self, individuals: Sequence[Individual]) -> Genomes:
        """Keep edits to the individuals being scored. Their company was only copies."""
        return self.own.repack([one[self.company.place] if isinstance(one, Team) else one for one in individuals])

    @override
    def for_batch_function(self) -> Any:
        if not self.company.is_team:
            return self.own.for_batch_function()
        parts = [(self.own if part is None else part).for_batch_function() for part in self.company.others]
        if not all(isinstance(part, np.ndarray) and part.ndim == 2 for part in parts):
            return list(self)
        return read_only(np.hstack([np.broadcast_to(part, (len(self), part.shape[1])) for part in parts]))

    @override
    def size_penalty(self) -> Array | None:
        parts = self._parts() if self.company.is_team else [self.own]
        penalties = [penalty for part in parts if (penalty := part.size_penalty()) is not None]
        return sum(penalties, np.zeros(len(self))) if penalties else None

    @override
    def to_arrays(self) -> dict[str, Array]:
        return self.own.to_arrays()

    @override
    def from_arrays(self, arrays: dict[str, Array]) -> Genomes:
        return type(self)(self.own.from_arrays(arrays), self.company)

    def _parts(self) -> list[Genomes]:
        return [self.own, *(part for part in self.company.others if part is not None)]

    def _joined(self, individual: Individual) -> Individual:
        if not self.company.is_team:
            return individual
        return Team([individual if part is None else next(iter(part)) for part in self.company.others])

    @override
    def _row_bytes(self) -> Iterator[bytes]:
        shared = b"".join(part.fingerprints().tobytes() for part in self._parts()[1:])
        return (shared + own for own in self.own._row_bytes())

    @override
    def _same_storage(self, other: Genomes) -> bool:
        return isinstance(other, InCompany) and self.company.equals(other.company)

    @override
    def _join(self, others: Sequence[Any]) -> Self:
        return type(self)(self.own.concatenate([other.own for other in others]), self.company)

    @override
    def _equal_rows(self, other: Any) -> Array:
        return self.own.equal_rows(other.own)


@storage_for.register(Team)
def _team_storage(first: Any, individuals: Sequence[Individual]) -> Genomes:
    if len(individuals) > 1:
        return ObjectGenomes(list(individuals))
    own, *others = (pack([member]) for member in first)
    return InCompany(own, Company((None, *others), 0, is_team=True))
