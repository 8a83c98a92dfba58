"""Splitting evaluation into tasks, and handling what goes wrong with them."""

import math
import sys
import warnings
from collections import Counter, deque
from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from eckity_like.core import clock
from eckity_like.core.arrays import Array
from eckity_like.core.candidates import Request
from eckity_like.core.component import Component, runs_user_code
from eckity_like.core.evaluator import Scores
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.core.workers.tasks import Outcome, Task, run_task

if TYPE_CHECKING:
    from eckity_like.core.workers.pools import Lost, Pool

_MOST_DEATHS = 3
# Above this many seconds per evaluation, seeding each one is too cheap to notice.
_SLOW = 1e-3


def is_dask_client(executor: object) -> bool:
    """Recognise a Dask ``Client`` without importing Dask."""
    return "distributed" in sys.modules and isinstance(executor, sys.modules["distributed"].Client)


def is_builtin_work(subpopulation: Subpopulation) -> bool:
    """Tell whether evaluation runs none of the user's code, and so is known to be deterministic."""
    evaluator = subpopulation.evaluator
    if not isinstance(evaluator, Component):
        return False
    return not (runs_user_code(evaluator) or subpopulation.batch.genomes.calls_user_code)


@dataclass
class _Piece:
    request: Request
    rows: Array
    # Whether it must be one task. Otherwise tasks of a convenient size are cut from its front.
    whole: bool


@dataclass
class Dispatcher:
    """Splits requests into tasks and runs them, here or on workers.

    Timing decides how large the tasks are, so that size must never change a result. Each individual
    has its own random stream, and a batch hook that cares about its batch gets fixed chunks.
    """

    subpopulations: Sequence[Subpopulation]
    seed: int
    executor: Any
    max_workers: int | None
    timeout: float | None
    forgiving: bool
    repeats: int
    deadline: float = math.inf

    def __post_init__(self) -> None:
        self._evaluators = [subpopulation.active_evaluator for subpopulation in self.subpopulations]
        self._builtin = [is_builtin_work(subpopulation) for subpopulation in self.subpopulations]
        self._in_batches = [evaluator.works_in_batches for evaluator in self._evaluators]
        # For each evaluator, the seconds per genome so far, and the largest task so far.
        self._pace = [math.inf] * len(self._evaluators)
        self._largest = [0] * len(self._evaluators)
        self._pool: Pool | None = None
        self._warned = False
        self._queue: deque[_Piece] = deque()
        self._deaths: Counter[tuple[int, int]] = Counter()

    def score(self, requests: Sequence[Request]) -> None:
        """Score and record the requests, until all are done or the deadline has passed."""
        self._queue = deque([piece for request in requests for piece in self._pieces(request, request.rows)])
        if self.executor is None and self.max_workers in (None, 1) and self.timeout is None:
            while self._queue:
                request, task = self._next_task(None)
                self._accept(request, task, run_task(self._evaluators[task.evaluator], task, True))
                if self._out_of_time(request):
                    break
        elif self._queue:
            try:
                self._score_on(self._pool or self._open_pool())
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

    def _score_on(self, pool: "Pool") -> None:
        pool.refresh()
        self._deaths.clear()
        owners: dict[int, Request] = {}
        while self._queue or pool.running:
            while self._queue and pool.has_room():
                request, task = self._next_task(pool)
                owners[id(task)] = request
                pool.submit(task)
            for task, outcome in pool.collect(0.1):
                if isinstance(outcome, Outcome):
                    self._accept(owners.pop(id(task)), task, outcome)
                else:
                    self._handle_loss(owners.pop(id(task)), task, outcome)
            if (self._queue or pool.running) and self._out_of_time(request):
                self.close()
                return

    def _pieces(self, request: Request, rows: Array) -> list[_Piece]:
        evaluator = self._evaluators[request.index]
        if not len(rows):
            return []
        if not self._in_batches[request.index]:
            return [_Piece(request, rows, False)]
        if evaluator.depends_on_population:
            return [_Piece(request, rows, True)]
        if evaluator.rows_per_call is None and request.verdict.steady:
            return [_Piece(request, rows, False)]
        size = evaluator.rows_per_call or math.ceil(len(request.batch) / min(8, len(request.batch) // 64 or 1))
        return [_Piece(request, chunk, True) for chunk in np.split(rows, np.diff(rows // size).nonzero()[0] + 1)]

    def _next_task(self, pool: "Pool | None") -> tuple[Request, Task]:
        piece = self._queue[0]
        request, rows, index = piece.request, piece.rows, piece.request.index
        size = len(rows) if piece.whole else self._task_size(index, len(rows), pool)
        if size < len(rows):
            rows, piece.rows = rows[:size], rows[size:]
        else:
            self._queue.popleft()
        draws, foreign = request.verdict.draws, not self._builtin[index]
        careful = piece.whole if self._in_batches[index] else self._pace[index] > _SLOW
        seeded = foreign and (draws or careful)
        task = Task(
            index, request.genomes(rows), rows, self.seed, request.name, seeded, foreign and not draws,
            self.forgiving, self.repeats,
        )  # fmt: skip
        return request, task

    def _task_size(self, index: int, remaining: int, pool: "Pool | None") -> int:
        pace, in_batches = self._pace[index], self._in_batches[index]
        if self.timeout is not None and not in_batches:
            return 1
        # Short tasks let the clock be read, and keep what an interruption loses small.
        seconds = min(math.inf if in_batches else 1.0, max(0.02, (self.deadline - clock.now()) / 4))
        size: float = remaining
        if seconds < math.inf:
            size = min(seconds / pace, 8 * self._largest[index])
        if pool is not None:
            # Ever smaller shares even out the finish, down to where handing over would cost too much.
            worthwhile = min(
                pool.overhead * 10 / pace, math.ceil(remaining / (pool.n_workers - len(pool.running) % pool.n_workers))
            )
            size = min(size, max(remaining / (2 * pool.n_workers), worthwhile))
        return max(1, math.ceil(size))

    def _accept(self, request: Request, task: Task, outcome: Outcome) -> None:
        index, count = request.index, len(task.rows)
        # A small task says little, least of all the last of a generation.
        weight = count / (count + self._largest[index])
        known = self._pace[index] if self._largest[index] > 1 else outcome.seconds / count
        self._pace[index] = max(1e-9, known + weight * (outcome.seconds / count - known))
        self._largest[index] = max(self._largest[index], count)
        if outcome.drew:
            request.verdict.notice_draw()
            if not task.seeded:
                self._queue.extend(self._pieces(request, task.rows))
                return
        if outcome.forgiven:
            self._warn(outcome.forgiven)
        request.record(task.rows, outcome.scores, self.repeats)

    def _handle_loss(self, request: Request, task: Task, loss: "Lost") -> None:
        rows, key = task.rows, (id(request), int(task.rows[0]))
        divisible = len(rows) > 1 and not self._evaluators[request.index].depends_on_population
        self._deaths[key] += 1
        retry = not (loss.timed_out or loss.final) and self._deaths[key] < _MOST_DEATHS
        # A batch is retried whole first, since its scores may depend on how it is split.
        if retry and (self._in_batches[request.index] or not divisible):
            self._queue.appendleft(_Piece(request, rows, True))
        elif divisible:
            del self._deaths[key]
            self._queue.extendleft(_Piece(request, half, True) for half in np.array_split(rows, 2))
        else:
            what = (
                f"took longer than evaluation_timeout={self.timeout}" if loss.timed_out else "keeps killing its worker"
            )
            message = f"The evaluation of {task.genomes[0]!r} {what}."
            if not self.forgiving:
                kind = TimeoutError if loss.timed_out else RuntimeError
                raise kind(f'{message} Fix the evaluator, or pass on_error="worst" to rank such individuals last.')
            self._warn(message)
            request.record(rows, Scores(np.full((len(rows), 1), np.nan)), self.repeats)

    def _warn(self, failure: str) -> None:
        if not self._warned:
            self._warned = True
            message = "An evaluation failed and was ranked last; history_.n_failed counts them all. The first:"
            warnings.warn(f"{message}\n{failure}", stacklevel=2)

    def _open_pool(self) -> "Pool":
        from eckity_like.core.workers.pools import ExecutorPool, ThreadPool, usable_cores

        executor, evaluators, timeout = self.executor, self._evaluators, self.timeout
        samples = [subpopulation.batch.genomes.take(np.arange(1)) for subpopulation in self.subpopulations]
        n_workers = self.max_workers or (1 if executor is None else getattr(executor, "_max_workers", -1))
        n_workers = usable_cores() if n_workers == -1 else n_workers
        if executor is None:
            compiled = all(e.runs_without_gil(sample) for e, sample in zip(evaluators, samples, strict=True))
            executor = "thread" if compiled and timeout is None else "process"
        if executor == "thread" or isinstance(executor, ThreadPoolExecutor):
            self._pool = ThreadPool(evaluators, n_workers, timeout, None if executor == "thread" else executor)
        elif isinstance(executor, Executor):
            self._pool = ExecutorPool(evaluators, samples, n_workers, timeout, executor)
        elif executor == "process":
            from eckity_like.core.workers.processes import ProcessPool

            self._pool = ProcessPool(evaluators, samples, n_workers, timeout)
        else:
            from eckity_like.core.workers.cluster import DaskPool

            self._pool = DaskPool(evaluators, samples, timeout, executor)
        return self._pool
