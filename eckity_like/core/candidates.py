"""The individuals that an algorithm asks to have scored."""

import reprlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array, read_only
from eckity_like.core.batch import Batch
from eckity_like.core.evaluator import Scores, keep_edits, read_scores
from eckity_like.core.genomes import Genomes
from eckity_like.core.interrupts import uninterrupted
from eckity_like.core.noise import Verdict


@dataclass
class Tally:
    """Running counts of evaluations, and of those that gave no finite fitness."""

    evaluations: int = 0
    failures: int = 0

    def count(self, objectives: Array, repeats: int, sign: int = 1) -> None:
        """Count scores that are each the mean of ``repeats`` evaluations, or with a sign of -1 take them back."""
        self.evaluations += sign * len(objectives) * repeats
        finite = np.isfinite(objectives)
        if np.count_nonzero(finite) < finite.size:
            self.failures += sign * (len(objectives) - int(np.count_nonzero(finite.all(axis=1))))


@dataclass
class Request:
    """Rows of one batch that need scores.

    Attributes
    ----------
    index : int
        Which subpopulation they belong to.
    name : tuple
        Names the random streams of this work.
    store : callable
        ``store(batch, rows, scores)`` checks scores and puts them in the batch.
    starts : ndarray or None
        For a batch hook whose scores may depend on its batch: the row that begins each of its calls.
    """

    index: int
    batch: Batch
    rows: Array
    name: tuple[int | str, ...]
    tally: Tally
    verdict: Verdict
    store: Callable[[Batch, Array, Scores], None]
    starts: Array | None = None

    def genomes(self, rows: Array) -> Genomes:
        """Return the genomes at some of the rows, given in order."""
        genomes = self.batch.as_scored().genomes
        return genomes if len(rows) == len(self.batch) else genomes.take(rows)

    def store_edits(self, rows: Array, scores: Scores) -> None:
        """Store what was done to some of the rows while they were scored."""
        if scores.edits is not None:
            positions, edited = scores.edits
            self.batch.genomes = self.batch.genomes.put(rows[positions], edited)

    def record(self, rows: Array, scores: Scores, repeats: int = 1) -> None:
        """Store and count the scores of some of the rows."""
        with uninterrupted:
            if scores.edits is not None:
                self.store_edits(rows, scores)
            self.store(self.batch, rows, scores)
            self.tally.count(scores.objectives, repeats)


class Candidates(Sequence[Any]):
    """What ``Algorithm.ask`` returns: a sequence of individuals to score, perhaps empty.

    With several subpopulations, theirs follow one another.
    """

    def __init__(self, requests: list[Request]) -> None:
        self.requests = requests
        self.answered = False
        self._lent: list[Any] | None = None

    @property
    def matrix(self) -> Array:
        """For vectors, the genes as a read-only matrix with one row per individual."""
        self.take_back_edits()
        requests = [request for request in self.requests if len(request.rows)] or self.requests[:1]
        parts = [request.genomes(request.rows).for_batch_function() for request in requests]
        if not all(isinstance(part, np.ndarray) and part.shape[1:] == parts[0].shape[1:] for part in parts):
            raise TypeError("Only vectors of one length form a matrix. Iterate over the candidates instead.")
        return parts[0] if len(parts) == 1 else read_only(np.concatenate(parts))

    def record(self, fitness: Any, author: object) -> None:
        """Store one fitness per candidate, along with any edits made to the candidates."""
        if not len(self):
            return
        fitness = list(fitness) if isinstance(fitness, Iterator) else fitness
        try:
            scores = read_scores(fitness, len(self), author, "tell")
        except TypeError:
            raise ValueError(
                f"tell() needs {len(self)} fitness values, one for each candidate of the last ask(): "
                f"numbers, with NaN for a failure, or Evaluation objects. It was given {reprlib.repr(fitness)}."
            ) from None
        for request, own in self._shares():
            part = Scores(scores.objectives[own], {name: values[own] for name, values in scores.details.items()})
            self._keep_edits(request, own, part)
            request.record(request.rows, part)

    def take_back_edits(self) -> None:
        """Store any edits made to the candidates, so that the run's own evaluator sees them."""
        for request, own in self._shares() if self._lent is not None else ():
            edits = Scores(np.empty(0))
            self._keep_edits(request, own, edits)
            request.store_edits(request.rows, edits)

    def _shares(self) -> Iterator[tuple[Request, slice]]:
        start = 0
        for request in self.requests:
            if len(request.rows):
                yield request, slice(start, start := start + len(request.rows))

    def _keep_edits(self, request: Request, own: slice, scores: Scores) -> None:
        if self._lent is not None:
            keep_edits(scores, request.genomes(request.rows), dict(enumerate(self._lent[own])), "The caller of ask()")

    def __len__(self) -> int:
        return sum([len(request.rows) for request in self.requests])

    def __getitem__(self, index: Any) -> Any:
        if self._lent is None:
            shares = [request for request, _ in self._shares()]
            self._lent = [one for request in shares for one in request.batch.as_scored().individuals(request.rows)]
        return self._lent[index]

    def __repr__(self) -> str:
        return f"<Candidates: {len(self)} to evaluate>"
