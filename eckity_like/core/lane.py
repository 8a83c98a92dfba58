"""One subpopulation's part of a run: which of its individuals need a score, and in what portions."""

import math
import uuid
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.cache import FitnessCache
from eckity_like.core.candidates import Request, Tally
from eckity_like.core.checks import as_direction, refuse
from eckity_like.core.component import Component, public_attributes, runs_user_code
from eckity_like.core.constraints import Equality, Inequality, as_constraints
from eckity_like.core.evaluator import Scores
from eckity_like.core.fitness import same_direction
from eckity_like.core.local_search import Climb
from eckity_like.core.noise import N_REPEATS, Verdict, rows_to_repeat
from eckity_like.core.pareto import front_numbers
from eckity_like.core.slack import Slack
from eckity_like.core.subpopulation import Subpopulation

# Which lane each subpopulation was last started in: several algorithms may be given the same one.
_tickets: WeakKeyDictionary[Subpopulation, uuid.UUID] = WeakKeyDictionary()


@dataclass
class Lane:
    """A subpopulation, and the generation of it that is being scored.

    Attributes
    ----------
    several_objectives : bool
        Whether the algorithm can take them.
    pending : Batch or None
        The generation being scored. It outlives an interruption, so finished evaluations are not lost.
    repeats : Batch or None
        Individuals being scored a second time, to reveal noise.
    unseen, fingerprints : ndarray or None
        With a cache: the rows of ``pending`` that needed a score, and their fingerprints.
    starts : ndarray or None
        For a batch hook whose scores may depend on its batch: the row of ``pending`` that begins each chunk.
    torn : ndarray or None
        The rows of ``pending`` that the evaluation limit tore from the rest of their chunk.
    climb : Climb or None
        The generation's local search. While it lasts, ``pending`` holds its neighbours.
    slack : Slack
        How far its equality constraints are eased.
    """

    subpopulation: Subpopulation
    verdict: Verdict
    cache: FitnessCache | None
    several_objectives: bool
    pending: Batch | None = None
    repeats: Batch | None = None
    unseen: Array | None = None
    fingerprints: Array | None = None
    starts: Array | None = None
    torn: Array | None = None
    climb: Climb | None = None
    slack: Slack = field(default_factory=Slack)

    def __post_init__(self) -> None:
        self.evaluator = evaluator = self.subpopulation.evaluator
        self.attributes = public_attributes(evaluator)
        self._constraints = self._constraint_settings()
        self._ticket = _tickets[self.subpopulation] = uuid.uuid4()
        company = self.subpopulation.batch.company
        # Whether scores are earned against opponents, and so compare only within one batch.
        self.is_contest = company is not None and not company.is_team
        self.in_batches: bool = getattr(evaluator, "works_in_batches", False)
        self.rows_per_call: int | None = getattr(evaluator, "rows_per_call", None)
        # Whether a score depends on the rest of the generation.
        self.needs_everyone: bool = getattr(evaluator, "depends_on_population", False)
        self._draws = bool(getattr(evaluator, "confirmations", 0))
        # Whether evaluation runs none of the user's code, and so is known to be deterministic.
        self.builtin = isinstance(evaluator, Component) and not (
            self._draws or runs_user_code(evaluator) or self.subpopulation.batch.as_scored().genomes.calls_user_code
        )

    @property
    def confirmations(self) -> int:
        """How many trials confirm the run's best, if one individual can be scored alone and by one number."""
        if not self._draws or self.several_objectives or self.needs_everyone:
            return 0
        return 0 if self.subpopulation.unedited_batch.company else self.subpopulation.active_evaluator.confirmations

    @classmethod
    def of(
        cls,
        subpopulation: Subpopulation,
        noisy: bool | None,
        cache_size: int,
        most_scores: float,
        several_objectives: bool,
    ) -> "Lane":
        """Build the lane of a subpopulation whose run has just started."""
        cache = FitnessCache(cache_size) if cache_size else None
        lane = cls(subpopulation, Verdict(noisy, noisy is not None), cache, several_objectives)
        lane._check_objectives(subpopulation.batch.objectives, "higher_is_better has")
        search = subpopulation.local_search
        if search is not None and several_objectives and not search.lamarckian:
            refuse(search, "lamarckian", "True with several objectives: a front needs its genomes' own scores", False)
        if lane.needs_everyone:
            if search is not None:
                raise ValueError(
                    "LocalSearch scores a few individuals at a time, so no score may depend on the others."
                )
            if cache_size or noisy is False or most_scores < subpopulation.population_size:
                raise ValueError(
                    "An evaluator that depends_on_population scores whole generations afresh: it needs "
                    "cache_size=0, no noisy=False, and max_evaluations of at least the population size."
                )
            lane.verdict = Verdict(True, stated=True)
        elif lane.builtin:
            lane.verdict = Verdict(bool(noisy), stated=True)
        if lane._draws:
            lane.verdict.notice_draw()
        return lane

    def outside_change(self) -> str | None:
        """Name what has been replaced behind the run's back, if anything has."""
        if _tickets.get(self.subpopulation, self._ticket) != self._ticket:
            return "population (another algorithm has run it since)"
        given = as_direction(self.subpopulation, self.subpopulation.get_params(deep=False)["higher_is_better"])
        if given is not None and not same_direction(given, self.subpopulation.batch.higher_is_better):
            return "higher_is_better"
        return None if self.subpopulation.evaluator is self.evaluator else "evaluator"

    def adopt_changed_constraints(self) -> bool:
        """Take up any change to the subpopulation's constraints, and tell whether there was one."""
        if self.subpopulation.constraints is None and not self._constraints:
            return False
        before, self._constraints = self._constraints, self._constraint_settings()
        if list(map(id, before)) == list(map(id, self._constraints)):
            return False
        self.subpopulation.active_constraints = as_constraints(self.subpopulation, self.subpopulation.constraints)
        return True

    def _constraint_settings(self) -> list[Any]:
        given = self.subpopulation.constraints
        parts = [] if given is None else given if isinstance(given, (list, tuple)) else [given]
        return [*parts, *(value for part in parts if isinstance(part, Inequality) for value in vars(part).values())]

    def forget_scores(self) -> None:
        """Drop every score, as the evaluator has become another."""
        population = self.subpopulation.batch
        self.subpopulation.batch = blank = Batch(
            population.genomes, population.higher_is_better, population.fitness_type
        )
        blank.company, blank.origins = population.company, population.origins
        self.cache = self.cache and FitnessCache(self.cache.capacity)
        self.pending = self.repeats = self.climb = None
        self.slack = Slack()

    def open(self, batch: Batch | None, population: Batch, bred: bool) -> None:
        """Take ``batch`` as the generation to be scored, after the current ``population``. With None, it rests."""
        if batch is None:
            self.pending, self.climb = population, None
            self.repeats = self.unseen = self.fingerprints = self.starts = self.torn = None
            return
        batch = batch.take(np.arange(len(batch))) if batch is population else batch
        search, self.climb = self.subpopulation.local_search, None
        if bred and search is not None:
            children = (~batch.evaluated).nonzero()[0]
            rows = children[search.rng.random(len(children)) < search.probability]
            self.climb = Climb(rows, search.steps) if len(rows) else None
        self._begin_round(batch, population, bred)

    def climb_on(self, scored: Batch) -> bool:
        """Go on with any local search after a round of scoring, and tell whether there is another round."""
        search = self.subpopulation.local_search
        if self.climb is None or search is None:
            return False
        neighbours = self.climb.step(scored, self.subpopulation.local_moves())
        if neighbours is None:
            self.pending, self.climb = self.climb.result(search.lamarckian), None
        else:
            self._begin_round(neighbours, self.subpopulation.batch, True)
        return neighbours is not None

    def store(self, batch: Batch, rows: Array, scores: Scores) -> None:
        """Put the evaluator's scores in ``batch``, with what the subpopulation's constraints add to them."""
        if scores.objectives.shape[1] > 1:
            self._check_objectives(scores.objectives, "The evaluator returned for one individual")
        details = scores.details
        if constraints := self.subpopulation.active_constraints:
            # What made the evaluator fail may well make a constraint fail too.
            scored = np.flatnonzero(~np.isnan(scores.objectives).any(axis=1))
            violation = np.fmax(details.get("violation", np.zeros(len(rows))), 0)
            genomes = batch.as_scored().genomes.take(rows[scored])
            details = {**details, "violation": violation}
            for constraint in constraints if len(scored) else ():
                amounts = np.zeros(len(rows))
                amounts[scored] = constraint.violation(genomes)
                violation += amounts
                if isinstance(constraint, Equality):
                    details["equality_violation"] = np.fmax(details.get("equality_violation", 0), 0) + amounts
        batch.record(rows, scores.objectives, details)

    def _check_objectives(self, objectives: Array, source: str) -> None:
        count, direction = objectives.shape[1], self.subpopulation.batch.higher_is_better
        if count > 1 and not self.several_objectives:
            raise ValueError(
                f"{source} {count} values, but this algorithm optimises one objective. "
                "Keep to one, or use NSGA2Evolution for several."
            )
        if isinstance(direction, tuple) and len(direction) != count:
            raise ValueError(f"{source} {count} values, but higher_is_better has {len(direction)}. Give one for each.")

    def _begin_round(self, batch: Batch, population: Batch, bred: bool) -> None:
        batch = batch.with_slack(population.slack)
        batch.widen(population.objectives.shape[1])
        if self.verdict.noisy and (bred or self.needs_everyone):
            batch.forget(slice(None))
        self.repeats = self.unseen = self.fingerprints = self.torn = None
        if bred and self.verdict.noisy is None:
            self.repeats = population.take(rows_to_repeat(population))
            self.repeats.forget(slice(None))
        if self.cache is not None and not self.verdict.noisy:
            self.unseen = (~batch.evaluated).nonzero()[0]
            self.fingerprints = batch.as_scored().genomes.take(self.unseen).fingerprints()
        self.pending = batch
        self.starts = self._chunk_starts(population) if self.in_batches else None

    def requests(self, index: int, name: tuple[int, ...], tally: Tally, budget: float) -> list[Request]:
        """Return the evaluations that are still needed, up to ``budget`` of them."""
        assert self.pending is not None
        rows, starts = self._unscored(), self.starts
        if len(rows) > budget:
            count = 0 if self.needs_everyone else int(budget)
            if starts is not None and count:
                self.torn = rows[:count][rows[:count] >= starts[starts <= rows[count]].max()]
            rows = rows[:count]
        shared = tally, self.verdict, self.store
        requests = [Request(index, self.pending, rows, (*name, "new", index), *shared, starts)]
        if self.repeats is not None:
            rows = (~self.repeats.evaluated).nonzero()[0][: int(min(budget - len(rows), N_REPEATS))]
            starts = np.arange(0, N_REPEATS, self.rows_per_call or N_REPEATS) if self.in_batches else None
            requests.append(Request(index, self.repeats, rows, (*name, "repeat", index), *shared, starts))
        return requests

    def mend(self, tally: Tally, repeats: int) -> None:
        """Withdraw the scores of a torn chunk, so that it is scored whole, as if there had been no limit."""
        if self.torn is not None and self.pending is not None:
            rows = self.torn[self.pending.evaluated[self.torn]]
            tally.count(self.pending.objectives[rows], repeats, sign=-1)
            self.pending.forget(rows)
        self.torn = None

    def scored_so_far(self) -> Batch:
        """Return whoever has a score in the unfinished generation."""
        assert self.pending is not None
        scored = self.pending.take(self.pending.evaluated.nonzero()[0])
        started = self.climb is not None and self.climb.peaks is not None
        return self.climb.result(True).concatenate(scored) if self.climb and started else scored

    def is_scored(self) -> bool:
        """Tell whether the pending batch needs no more evaluations."""
        assert self.pending is not None
        if self.repeats is not None and not self.repeats.evaluated.all():
            return False
        return self.pending.evaluated[self.pending.evaluated.argmin()] or not len(self._unscored())

    def close(self) -> Batch:
        """Return the fully scored pending batch."""
        assert self.pending is not None
        self.attributes = public_attributes(self.evaluator)
        if self.repeats is not None:
            self.verdict.judge(self.subpopulation.unedited_batch, self.repeats)
        if self.cache is not None and self.unseen is not None and self.fingerprints is not None:
            self.pending = self.cache.complete(self.pending, self.fingerprints, self.unseen)
        self.repeats = self.unseen = self.fingerprints = self.starts = self.torn = None
        return self.pending

    def sharpen(self, batch: Batch) -> None:
        """Replace estimated scores by exact ones until the best of ``batch``, or its whole front, is exact."""
        estimated = batch.details.get("estimated")
        count = 1
        while estimated is not None and len(batch):
            if batch.objectives.shape[1] > 1:
                rows = (front_numbers(batch.cost_matrix, batch.violation) == 0).nonzero()[0]
            elif estimated[batch.keys.argmin()] == 1:
                rows = np.argsort(batch.keys, kind="stable")[:count]
            else:
                return
            if not len(rows := rows[estimated[rows] == 1]):
                return
            genomes = batch.as_scored().genomes.take(rows)
            self.store(batch, rows, self.subpopulation.active_evaluator.score_exactly(genomes))
            count *= 2

    def _unscored(self) -> Array:
        assert self.pending is not None
        rows = (~self.pending.evaluated).nonzero()[0]
        if self.cache is not None and self.unseen is not None and self.fingerprints is not None:
            rows = np.intersect1d(rows, self.unseen[self.cache.unknown(self.fingerprints)])
        return rows

    def _chunk_starts(self, population: Batch) -> Array | None:
        """Divide the unscored rows in a way that ignores the workers, or return None if any split will do."""
        if self.needs_everyone:
            return np.zeros(1, int)
        if self.rows_per_call is None and (self.builtin or self._scores_are_exact(population)):
            return None
        rows = self._unscored()
        n_chunks = 1 if len(rows) < 128 else 2 if len(rows) < 512 else 4 if len(rows) < 1024 else 8
        return rows[:: self.rows_per_call or math.ceil(len(rows) / n_chunks) or 1].copy()

    def _scores_are_exact(self, population: Batch) -> bool:
        # BLAS changes last bits with the batch, too seldom for a few repeats to show. Whole numbers have none.
        values = population.objectives
        if math.isfinite(first := values.item(0)) and not first.is_integer():
            return False
        repeatable = self.verdict.noisy is False and not (self.verdict.draws or population.details)
        return repeatable and not np.count_nonzero(np.rint(values) != values)
