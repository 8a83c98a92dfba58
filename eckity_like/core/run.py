"""The state of one run, and the bookkeeping of each generation."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from eckity_like.core.batch import Batch
from eckity_like.core.candidates import Request, Tally
from eckity_like.core.confirmation import Scorer, confirmed, is_surely_as_good
from eckity_like.core.history import History
from eckity_like.core.lane import Lane
from eckity_like.core.lineage import Lineage
from eckity_like.core.ordering import beats
from eckity_like.core.search import Search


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
    round : int
        How many rounds of scoring the pending generation has had. Local search and taking turns need several.
    reported : bool
        Whether the termination checkers have passed the last finished generation.
    outdated : bool
        Whether the evaluator has changed since ``best`` was scored.
    best : Batch or None
        The best individual so far, as a batch of one, from the subpopulation ``best_index``. With several
        objectives, the individuals whose front is the result.
    """

    seed: int
    lanes: list[Lane]
    generation: int = -1
    bred: bool = False
    round: int = 0
    reported: bool = False
    outdated: bool = False
    idle_generations: int = 0
    seconds: float = 0.0
    ever_finite: bool = False
    tally: Tally = field(default_factory=Tally)
    # The tally when the last history row was written.
    recorded: Tally = field(default_factory=Tally)
    best: Batch | None = None
    best_index: int = 0
    # Its cost and violation, if they are at hand.
    best_standing: tuple[float, float] | None = None
    history: History = field(default_factory=History)
    lineage: Lineage | None = None

    def open_generation(self, breed: Callable[[], Sequence[Batch | None]]) -> None:
        """Make sure that there are pending batches."""
        populations = [lane.subpopulation.batch for lane in self.lanes]
        # Individuals that a user has edited need their scores before they can compete as parents.
        bred = all([batch.evaluated[batch.evaluated.argmin()] for batch in populations])
        if self.lanes[-1].pending is not None and (bred or not self.bred):
            return
        self.lanes[-1].pending = None
        self.bred = bred
        for lane, batch, population in zip(self.lanes, breed() if bred else populations, populations, strict=True):
            lane.open(batch, population, bred)

    def requests(self, most_evaluations: float, repeats: int) -> list[Request]:
        """Return the evaluations that the pending batches still need, as far as the run's limit allows."""
        tally, requests = self.tally, []
        for lane in self.lanes:
            if lane.torn is not None and tally.evaluations < most_evaluations:
                lane.mend(tally, repeats)
        budget = max(0, most_evaluations - tally.evaluations) / repeats
        for index, lane in enumerate(self.lanes):
            for request in lane.requests(index, (self.generation, self.bred + self.round), tally, budget):
                budget -= len(request.rows)
                requests.append(request)
        return requests

    def is_scored(self) -> bool:
        """Tell whether the pending batches need no more evaluations."""
        return all(map(Lane.is_scored, self.lanes))

    def close_generation(self, search: Search, score: Scorer) -> bool:
        """Take in the scored batches, and tell whether that finished a generation."""
        batches: Sequence[Batch] = list(map(Lane.close, self.lanes))
        if self.lineage is not None:
            self._register(batches)
        self._observe(batches, score)
        if self.bred:
            if any([lane.climb_on(batch) for lane, batch in zip(self.lanes, batches, strict=True) if lane.climb]):
                self.round += 1
                return False
            batches = search.accept([lane.close() for lane in self.lanes] if self.round else batches)
        for lane, batch in zip(self.lanes, batches, strict=True):
            if batch.details:
                lane.sharpen(batch)
            lane.subpopulation.batch, lane.pending = batch, None
        if self.lanes[0].several_objectives:
            self.best = batches[0].concatenate(*batches[1:]) if batches[1:] else batches[0]
        if self.generation < 0:
            search.start_from(batches)
        is_new = search.ends_generation() if self.bred else self.generation < 0
        self.round = 0 if is_new else self.round + self.bred
        if is_new:
            self._record_generation(batches, search)
            for lane, batch in zip(self.lanes, batches, strict=True):
                # A front is read off the population, which must therefore stay feasible.
                if "equality_violation" in batch.details and not lane.several_objectives:
                    result_is_safe = self.best is not None and not (self.best.standing(0)[1] or self._best_expires())
                    lane.slack.update(batch, result_is_safe)
                    lane.subpopulation.batch = batch.with_slack(lane.slack.amount)
        return is_new

    def cut_short(self, search: Search) -> "Run | None":
        """Return a copy that counts what was scored of an unfinished generation, if anything was.

        This run stays ready to finish that generation.
        """
        pending = [lane.pending for lane in self.lanes if lane.pending is not None]
        if len(pending) < len(self.lanes) or self.tally.evaluations == self.recorded.evaluations:
            return None
        scored = list(map(Lane.scored_so_far, self.lanes))
        cut = copy.copy(self)
        cut.history = History(self.history.columns())
        if self.lineage is not None:
            cut.lineage = Lineage(self.lineage.births)
            cut._register(scored)
        if self.best is None or not (self._best_expires() or self.lanes[self.best_index].confirmations):
            cut._observe(scored)
            if self.lanes[0].several_objectives:
                cut.best = _joined_front(self.best, scored[0].concatenate(*scored[1:]))
                self.lanes[0].sharpen(cut.best)
        if self.generation < 0:
            for lane, batch in zip(self.lanes, pending, strict=True):
                lane.subpopulation.batch = batch
        shown = [batch or lane.subpopulation.batch for batch, lane in zip(scored, self.lanes, strict=True)]
        cut._record_generation(
            [cut.best] if cut.best and self.lanes[0].several_objectives and not shown[1:] else shown, search
        )
        return cut

    def violation(self) -> float:
        """Return how far the result is from feasible."""
        assert self.best is not None
        return self.best.standing(self.best.keys.argmin())[1] if "violation" in self.best.details else 0.0

    def is_solved(self) -> bool:
        """Tell whether the confirmed best surely reaches its evaluator's ``solved_at``."""
        goal = getattr(self.lanes[self.best_index].evaluator, "solved_at", None)
        return goal is not None and self.best is not None and is_surely_as_good(self.best, goal)

    def _register(self, batches: Sequence[Batch]) -> None:
        assert self.lineage is not None
        for index, batch in enumerate(batches):
            self.lineage.register(batch, index, max(0, self.generation + self.bred))

    def _best_expires(self) -> bool:
        lane = self.lanes[self.best_index]
        return bool(lane.verdict.noisy or lane.is_contest) and not lane.confirmations

    def _observe(self, batches: Sequence[Batch], score: Scorer | None = None) -> None:
        """Update the best of the run from scored batches, one per subpopulation."""
        if self.lanes[0].several_objectives:
            self.outdated = False
            self.ever_finite = self.ever_finite or bool(np.isfinite(batches[0].objectives).all(axis=1).any())
            return
        if self.outdated or (self._best_expires() and not self.round):
            self.best, self.outdated = None, False  # its score is another evaluator's, or may have been luck
        for index, batch in enumerate(batches[:1] if self.lanes[0].is_contest else batches):
            if batch.higher_is_better != batches[0].higher_is_better or not len(batch):
                continue
            if batch.details:
                self.lanes[index].sharpen(batch := batch.with_slack(0))
            self.ever_finite = self.ever_finite or bool(np.isfinite(batch.objectives).any())
            row = batch.keys.argmin()
            if score is not None and self.lanes[index].confirmations:
                challenger = confirmed(index, self.lanes[index], batch.take(np.array([row])), self.best, score)
                if challenger is None:
                    continue
                batch, row = challenger, np.intp(0)
            standing = batch.as_scored().standing(row)
            if self.best is None or beats(*standing, *(self.best_standing or self.best.as_scored().standing(0))):
                self.best, self.best_index, self.best_standing = batch.take(np.array([row])), index, standing

    def _record_generation(self, batches: Sequence[Batch], search: Search) -> None:
        """Count a generation as finished, with ``batches`` as its population."""
        assert self.best is not None
        tally, before = self.tally, self.recorded
        self.generation += 1
        self.idle_generations = self.idle_generations + 1 if tally.evaluations == before.evaluations else 0
        self.recorded, self.reported = Tally(tally.evaluations, tally.failures), False
        row: dict[str, float] = {
            "generation": self.generation,
            "n_evaluations": tally.evaluations,
            "n_failed": tally.failures - before.failures,
        }
        if self.best.objectives.shape[1] == 1:
            row["best_of_run"] = self.best.objectives.item(self.best.best_row() if len(self.best) > 1 else 0)
        if "violation" in self.best.details:
            row["violation"] = self.violation()
        more: Mapping[str, float] = {}
        try:
            more = search._all_figures(batches)
        finally:  # if a user's figure fails, the run can still be resumed with its history whole
            self.history.append(row, batches, more)


def _joined_front(population: Batch | None, newcomers: Batch) -> Batch:
    """Let newcomers replace those whom they dominate. The others stay, as the algorithm chose their spread."""
    if population is None:
        return newcomers
    everyone = population.concatenate(newcomers)
    rows = everyone.front_rows()
    return everyone.take(rows[np.lexsort((everyone.keys[rows], rows >= len(population)))[: len(population)]])
