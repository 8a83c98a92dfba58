"""Splitting evaluation into tasks, and handling what goes wrong with them."""

import math
import warnings
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from eckity_like.core import clock
from eckity_like.core.arrays import Array
from eckity_like.core.candidates import Request
from eckity_like.core.evaluator import Scores
from eckity_like.core.lane import Lane
from eckity_like.core.streams import Stream
from eckity_like.core.workers.pace import Pace
from eckity_like.core.workers.tasks import Outcome, Task, run_task, unless_it_draws

if TYPE_CHECKING:
    from eckity_like.core.workers.pools import Lost, Pool

_MOST_DEATHS = 3
# Above this many seconds per call, seeding each one is too cheap to notice.
_SLOW = 1e-3


@dataclass
class _Piece:
    request: Request
    rows: Array
    # Whether it must be one task. Otherwise tasks of a convenient size are cut from its front.
    whole: bool
    # Whether it must have the workers to itself, so that a death is sure to be its doing.
    alone: bool = False
    # Workers get equal tasks in rounds: their size, and how many more there are in this round.
    share: float = 0
    left_in_round: int = 0


@dataclass
class Dispatcher:
    """Splits requests into tasks and runs them, here or on workers.

    Timing decides how large the tasks are, so that size must never change a result. Each individual
    has its own random stream, and a batch hook that cares about its batch gets fixed chunks.
    """

    lanes: Sequence[Lane]
    seed: int
    executor: Any
    max_workers: int | None
    timeout: float | None
    forgiving: bool
    repeats: int
    deadline: float = math.inf

    def __post_init__(self) -> None:
        self._evaluators = [lane.subpopulation.active_evaluator for lane in self.lanes]
        self._paces = [Pace() for _ in self.lanes]
        self._serial = self.executor is None and self.max_workers in (None, 1) and self.timeout is None
        self._plain = self._serial and self.repeats == 1 and not self.forgiving
        self._stream = Stream(self.seed)
        self._pool: Pool | None = None
        self._warned: set[str] = set()
        self._queue: deque[_Piece] = deque()
        self._deaths: Counter[tuple[int, int]] = Counter()

    def score(self, requests: Sequence[Request]) -> None:
        """Score and record the requests, until all are done or the deadline has passed."""
        queue = self._queue
        queue.clear()
        for request in requests:
            rows = self._score_at_once(request) if self._plain and not queue else request.rows
            if len(rows):
                queue.extend(self._pieces(request, rows))
        if self._serial:
            while queue:
                piece = queue[0]
                task = self._next_task(self._task_size(piece))
                self._accept(piece.request, task, run_task(self._evaluators[task.evaluator], task, True))
                if queue and self._out_of_time(piece.request):
                    break
        elif queue:
            try:
                pool = self._pool = self._pool or self._open_pool()
                if pool.shares_with_caller:
                    self._score_together(pool)
                else:
                    self._score_on(pool)
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        """Release the workers. They are started again if needed."""
        pool, self._pool = self._pool, None
        if pool is not None:
            pool.close()

    def _out_of_time(self, request: Request) -> bool:
        return clock.now() >= self.deadline and request.tally.evaluations > 0

    def _score_at_once(self, request: Request) -> Array:
        """Try a batch hook without making tasks, which would add a tenth to a fast generation. Return the rows left."""
        rows, index = request.rows, request.index
        # A slow hook with fixed chunks is worth seeding, so that no call of it is made twice.
        quick = request.starts is None or self._paces[index].seconds * len(rows) <= _SLOW
        if not (self.lanes[index].in_batches and quick) or request.verdict.draws or self.deadline < math.inf:
            return rows
        for done, end in pairwise(_cuts(request, rows)):
            if end - done < 2:
                return rows[done:]
            chunk = rows[done:end]
            scores = unless_it_draws(self._stream, self._evaluators[index].score_genomes, request.genomes(chunk))
            if scores is None:
                request.verdict.notice_draw()
                return rows[done:]
            request.record(chunk, scores)
        return rows[:0]

    def _score_together(self, pool: "Pool") -> None:
        """Give each thread one even share at a time, and this thread too: every task holds the GIL for a while."""
        while self._queue:
            piece = self._queue[0]
            request, seconds = piece.request, self._paces[piece.request.index].seconds * len(piece.rows)
            n_shares = pool.n_workers if piece.whole else max(1, int(min(pool.n_workers, seconds / pool.overhead)))
            size = min(self._task_size(piece), math.ceil(len(piece.rows) / n_shares))
            own = self._next_task(size)
            while len(pool.running) + 1 < n_shares and self._queue and self._queue[0].request is request:
                pool.submit(self._next_task(size))
            self._accept(request, own, run_task(self._evaluators[request.index], own, False))
            while pool.running:
                for task, outcome in pool.collect(0.1):
                    assert isinstance(outcome, Outcome)
                    self._accept(request, task, outcome)
            if self._out_of_time(request):
                return

    def _score_on(self, pool: "Pool") -> None:
        pool.refresh()
        self._deaths.clear()
        self._warn_of_idle_workers(pool)
        queue, piece = self._queue, self._queue[0]
        owners: dict[int, _Piece] = {}
        while queue or pool.running:
            while queue and pool.has_room() and not (pool.running and (piece.alone or queue[0].alone)):
                piece = queue[0]
                task = self._next_task(self._task_size(piece, pool))
                owners[id(task)] = piece
                pool.submit(task)
            for task, outcome in pool.collect(0.1):
                if isinstance(outcome, Outcome):
                    self._accept(owners.pop(id(task)).request, task, outcome)
                else:
                    self._handle_loss(owners.pop(id(task)), task, outcome)
            if (queue or pool.running) and self._out_of_time(piece.request):
                self.close()
                return

    def _pieces(self, request: Request, rows: Array) -> list[_Piece]:
        if request.starts is None:
            return [_Piece(request, rows, False)]
        return [_Piece(request, rows[a:b], True) for a, b in pairwise(_cuts(request, rows)) if a < b]

    def _next_task(self, size: int) -> Task:
        """Cut a task from the front of the queue."""
        piece = self._queue[0]
        request, rows, index = piece.request, piece.rows, piece.request.index
        if size < len(rows) and not piece.whole:
            rows, piece.rows = rows[:size], rows[size:]
        else:
            self._queue.popleft()
        lane, draws = self.lanes[index], request.verdict.draws
        # A call that is seeded from the first is never made twice, but only a fixed batch may keep its draws.
        seconds = self._paces[index].seconds
        careful = request.starts is not None and seconds * len(rows) > _SLOW if lane.in_batches else seconds > _SLOW
        seeded, watched = not lane.builtin and (draws or careful), not (lane.builtin or draws)
        genomes = request.genomes(rows)
        return Task(index, genomes, rows, self.seed, request.name, seeded, watched, self.forgiving, self.repeats)

    def _task_size(self, piece: _Piece, pool: "Pool | None" = None) -> int:
        index, remaining = piece.request.index, len(piece.rows)
        pace, in_batches = self._paces[index], self.lanes[index].in_batches
        # A batch hook that has just begun to draw has no fixed chunks yet, but single rows are the same everywhere.
        if piece.request.verdict.draws if in_batches else self.timeout is not None:
            return 1
        if in_batches and pool is None and self.deadline == math.inf:
            return remaining
        # Short tasks let the clock be read, and keep what an interruption loses small.
        seconds = min(math.inf if in_batches else 1.0, max(0.02, (self.deadline - clock.now()) / 4))
        size = min(remaining, pace.size_for(seconds))
        if pool is not None:
            if not piece.left_in_round:
                piece.share, piece.left_in_round = pace.share(remaining, pool.n_workers, pool.overhead), pool.n_workers
            size, piece.left_in_round = min(size, piece.share), piece.left_in_round - 1
        return max(1, math.ceil(size))

    def _accept(self, request: Request, task: Task, outcome: Outcome) -> None:
        self._paces[request.index].note(len(task.rows), outcome.seconds)
        if outcome.drew:
            request.verdict.notice_draw()
        if outcome.scores is None:
            return self._queue.extend(self._pieces(request, task.rows))
        if outcome.forgiven:
            self._warn_of_failure(outcome.forgiven)
        request.record(task.rows, outcome.scores, self.repeats)

    def _handle_loss(self, piece: _Piece, task: Task, loss: "Lost") -> None:
        request, rows, lane = piece.request, task.rows, self.lanes[piece.request.index]
        key = id(request), int(rows[0])
        self._deaths[key] += 1
        divisible = len(rows) > 1 and not (lane.needs_everyone and lane.in_batches)
        retry = not (piece.alone if loss.shared else loss.timed_out or self._deaths[key] >= _MOST_DEATHS)
        # A chunk is retried whole first, since its scores may depend on how it is split.
        if retry and (request.starts is not None or not divisible):
            self._queue.appendleft(_Piece(request, rows, True, alone=loss.shared))
        elif divisible:
            # Many small tasks cost less than losing a worker once more.
            del self._deaths[key]
            parts = np.array_split(rows, min(len(rows), 16 if lane.in_batches else 256))
            self._queue.extendleft(_Piece(request, part, True) for part in reversed(parts))
        else:
            what = "keeps killing its worker"
            what = f"took longer than evaluation_timeout={self.timeout}" if loss.timed_out else what
            others = f" and {len(rows) - 1} others" if len(rows) > 1 else ""
            message = f"The evaluation of {task.genomes[0]!r}{others} {what}."
            if not self.forgiving:
                kind = TimeoutError if loss.timed_out else RuntimeError
                raise kind(f'{message} Fix the evaluator, or pass on_error="worst" to rank such individuals last.')
            self._warn_of_failure(message)
            request.record(rows, Scores(np.full((len(rows), 1), np.nan)), self.repeats)

    def _warn_of_failure(self, failure: str) -> None:
        self._warn_once("An evaluation failed and was ranked last; history_.n_failed counts them all.", failure)

    def _warn_of_idle_workers(self, pool: "Pool") -> None:
        request, lane = self._queue[0].request, self.lanes[0]
        if len(self.lanes) > 1 or request.starts is None or lane.rows_per_call or lane.needs_everyone:
            return
        # Until there are scores and a verdict, the chunks may yet give way to tasks of any size.
        settled = request.verdict.noisy is not None and lane.subpopulation.batch.evaluated.all()
        if settled and len(request.starts) < min(pool.n_workers, len(request.rows)):
            self._warn_once(
                "Some workers are idle: a batch evaluator gets fixed batches, so that workers cannot change a score.",
                f"Give it rows_per_call={math.ceil(len(request.batch) / pool.n_workers)} or less to use them all.",
            )

    def _warn_once(self, message: str, details: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            warnings.warn(f"{message}\n{details}", stacklevel=2)

    def _open_pool(self) -> "Pool":
        from eckity_like.core.workers.choice import open_pool

        return open_pool(self.lanes, self.executor, self.max_workers, self.timeout)


def _cuts(request: Request, rows: Array) -> list[int]:
    """Return the positions in ``rows`` between which one call's share lies."""
    return [*([0] if request.starts is None else rows.searchsorted(request.starts).tolist()), len(rows)]
