"""The state of one run, and the bookkeeping of each generation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.cache import FitnessCache
from eckity_like.core.candidates import Request, Tally
from eckity_like.core.history import History
from eckity_like.core.noise import Verdict, rows_to_repeat
from eckity_like.core.ordering import beats
from eckity_like.core.subpopulation import Subpopulation


@dataclass
class Lane:
    """One subpopulation's part of a run.

    Attributes
    ----------
    pending : Batch or None
        The generation being scored. It outlives an interruption, so finished evaluations are not lost.
    repeats : Batch or None
        Individuals being scored a second time, to reveal noise.
    unseen, fingerprints : ndarray or None
        With a cache: the rows of ``pending`` that needed a score, and their fingerprints.
    """

    subpopulation: Subpopulation
    verdict: Verdict
    cache: FitnessCache | None
    pending: Batch | None = None
    repeats: Batch | None = None
    unseen: Array | None = None
    fingerprints: Array | None = None

    def open(self, batch: Batch, bred: bool) -> None:
        """Take ``batch`` as the next to be scored."""
        population = self.subpopulation.batch
        batch = batch.take(np.arange(len(batch))) if batch is population else batch
        if self.verdict.noisy and (bred or self.needs_everyone):
            batch.forget(slice(None))
        self.repeats = self.unseen = self.fingerprints = None
        if bred and self.verdict.noisy is None:
            self.repeats = population.take(rows_to_repeat(population))
            self.repeats.forget(slice(None))
        if self.cache is not None and not self.verdict.noisy:
            self.unseen = (~batch.evaluated).nonzero()[0]
            self.fingerprints = batch.genomes.take(self.unseen).fingerprints()
        self.pending = batch

    @property
    def needs_everyone(self) -> bool:
        """Whether a score depends on the rest of the generation."""
        return getattr(self.subpopulation.evaluator, "depends_on_population", False)

    def unscored(self) -> list[tuple[str, Batch, Array]]:
        """Return the rows that still need evaluating, by purpose and batch."""
        assert self.pending is not None
        rows = (~self.pending.evaluated).nonzero()[0]
        if self.cache is not None and self.unseen is not None and self.fingerprints is not None:
            rows = np.intersect1d(rows, self.unseen[self.cache.unknown(self.fingerprints)])
        work = [("new", self.pending, rows)]
        if self.repeats is not None:
            work.append(("repeat", self.repeats, (~self.repeats.evaluated).nonzero()[0]))
        return work

    def close(self) -> Batch:
        """Return the fully scored pending batch."""
        assert self.pending is not None
        batch = self.pending
        if self.repeats is not None:
            self.verdict.judge(self.subpopulation.batch, self.repeats)
        if self.cache is not None and self.unseen is not None and self.fingerprints is not None:
            batch = self.cache.complete(batch, self.fingerprints, self.unseen)
        self.pending, self.repeats, self.unseen, self.fingerprints = batch, None, None, None
        return batch

    def sharpen(self, batch: Batch) -> None:
        """Replace estimated scores by exact ones until the best of ``batch`` is exact."""
        estimated = batch.details.get("estimated")
        count = 1
        while estimated is not None and estimated[batch.keys.argmin()] == 1:
            rows = np.argsort(batch.keys, kind="stable")[:count]
            rows = rows[estimated[rows] == 1]
            scores = self.subpopulation.active_evaluator.score_exactly(batch.genomes.take(rows))
            batch.record(rows, scores.objectives, scores.details)
            count *= 2


@dataclass
class Run:
    """Everything that a checkpoint holds, apart from the populations and the components' own state.

    Attributes
    ----------
    generation : int
        The last finished generation, or -1.
    bred : bool
        Whether the pending batches are offspring. If not, they are the population itself: the first
        one, or one that a user has edited.
    reported : bool
        Whether the termination checkers have passed the last finished generation.
    best : Batch or None
        The best individual so far, as a batch of one, from the subpopulation ``best_index``.
    """

    seed: int
    lanes: list[Lane]
    generation: int = -1
    bred: bool = False
    reported: bool = False
    idle_generations: int = 0
    seconds: float = 0.0
    ever_finite: bool = False
    tally: Tally = field(default_factory=Tally)
    # The tally when the last history row was written.
    recorded: Tally = field(default_factory=Tally)
    best: Batch | None = None
    best_index: int = 0
    history: History = field(default_factory=History)

    def open_generation(self, breed: Callable[[], Sequence[Batch]]) -> None:
        """Make sure that there are pending batches."""
        batches: Sequence[Batch] = [lane.subpopulation.batch for lane in self.lanes]
        # Individuals that a user has edited need their scores before they can compete as parents.
        bred = all([batch.evaluated[batch.evaluated.argmin()] for batch in batches])
        if self.lanes[-1].pending is not None and (bred or not self.bred):
            return
        self.lanes[-1].pending = None
        self.bred = bred
        for lane, batch in zip(self.lanes, breed() if bred else batches, strict=True):
            lane.open(batch, bred)

    def requests(self, budget: float) -> list[Request]:
        """Return the evaluations that the pending batches still need, up to ``budget`` of them."""
        requests = []
        for index, lane in enumerate(self.lanes):
            for purpose, batch, rows in lane.unscored():
                if len(rows) > budget:
                    rows = rows[: 0 if lane.needs_everyone else int(budget)]
                budget -= len(rows)
                name = (self.generation, int(self.bred), purpose, index)
                requests.append(Request(index, batch, rows, name, self.tally, lane.verdict))
        return requests

    def is_scored(self) -> bool:
        """Tell whether the pending batches need no more evaluations."""
        return not [rows for lane in self.lanes for _, _, rows in lane.unscored() if len(rows)]

    def observe(self, batches: Sequence[Batch]) -> None:
        """Update the best of the run from scored batches, one per subpopulation."""
        if self.lanes[self.best_index].verdict.noisy:
            self.best = None  # an old score may have been luck
        for index, batch in enumerate(batches):
            if batch.higher_is_better != batches[0].higher_is_better or not len(batch):
                continue
            self.lanes[index].sharpen(batch)
            row = batch.keys.argmin()
            if self.best is None or beats(*batch.standing(row), *self.best.standing(0)):
                self.best, self.best_index = batch.take(np.array([row])), index
            self.ever_finite = self.ever_finite or bool(np.isfinite(batch.objectives).any())

    def record_generation(self, batches: Sequence[Batch]) -> None:
        """Count a generation as finished, with ``batches`` as its population."""
        assert self.best is not None
        tally, before = self.tally, self.recorded
        self.generation += 1
        self.idle_generations = self.idle_generations + 1 if tally.evaluations == before.evaluations else 0
        counts = {
            "generation": self.generation,
            "n_evaluations": tally.evaluations,
            "n_failed": tally.failures - before.failures,
            "best_of_run": self.best.objectives.item(0),
        }
        self.history.append(counts, batches)
        self.recorded, self.reported = Tally(tally.evaluations, tally.failures), False
