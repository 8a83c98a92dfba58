"""One piece of evaluation work, and running it the same way wherever it lands."""

import ctypes
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.core.batch import widened
from eckity_like.core.evaluator import Scores, SimpleIndividualEvaluator
from eckity_like.core.genomes import Genomes
from eckity_like.core.streams import CONFIRMING, Stream, global_position


@dataclass
class Task:
    """Genomes to score, and how.

    Attributes
    ----------
    evaluator : int
        Which subpopulation's evaluator to use.
    rows : ndarray
        Where the genomes stand in their batch. With ``seed`` and ``name`` it fixes their random streams.
    seeded : bool
        Whether to position the generators for each call. If not, any use of them voids the outcome.
    watched : bool
        Whether to notice use of the generators.
    forgiving : bool
        Whether an exception gives a NaN score.
    """

    evaluator: int
    genomes: Genomes
    rows: Array
    seed: int
    name: tuple[int | str, ...]
    seeded: bool
    watched: bool
    forgiving: bool
    repeats: int


@dataclass
class Outcome:
    """The result of a task, whether it used a random generator, and the first error that it forgave."""

    # None if it drew without being seeded.
    scores: Scores | None
    drew: bool = False
    seconds: float = 0.0
    forgiven: str | None = None


def run_task(evaluator: SimpleIndividualEvaluator, task: Task, owns_globals: bool) -> Outcome:
    """Score a task's genomes. ``owns_globals`` says that no other thread uses ``random`` meanwhile."""
    started = time.perf_counter()
    runner = _Runner(evaluator, task, owns_globals)
    if task.watched and not task.seeded:
        scores = unless_it_draws(runner.stream, runner.score_repeatedly)
    else:
        with runner.stream:
            scores = runner.score_repeatedly()
    return Outcome(scores, runner.drew or scores is None, time.perf_counter() - started, runner.forgiven)


def unless_it_draws(stream: Stream, score: Callable[..., Scores], *arguments: Any) -> Scores | None:
    """Score without the cost of seeding. Return None if a generator was used, which voids an exception too."""
    before, stream.used = global_position(), False
    with stream:
        try:
            scores = score(*arguments)
        except Exception:
            if stream.used or before != global_position():
                return None
            raise
    return None if stream.used or before != global_position() else scores


def run_task_within(seconds: float, evaluator: SimpleIndividualEvaluator, task: Task, owns_globals: bool) -> Any:
    """Run a task in a worker that is not ours to kill. Return None if it takes longer than ``seconds``."""
    future: Future[Outcome] = Future()

    def work() -> None:
        try:
            future.set_result(run_task(evaluator, task, owns_globals))
        except BaseException as error:
            future.set_exception(error)

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    if wait([future], seconds).done:
        return future.result()
    # This ends the thread at its next Python instruction; one stuck in native code is left behind.
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit))
    return None


class _Runner:
    def __init__(self, evaluator: SimpleIndividualEvaluator, task: Task, owns_globals: bool) -> None:
        self.evaluator, self.task, self.owns_globals = evaluator, task, owns_globals
        self.stream = Stream(task.seed)
        self.drew = False
        self.forgiven: str | None = None

    def score_repeatedly(self) -> Scores:
        repeats = self.task.repeats
        return self.score(0) if repeats == 1 else _average(list(map(self.score, range(repeats))))

    def score(self, repeat: int) -> Scores:
        task, evaluator = self.task, self.evaluator
        if not (task.seeded or task.forgiving or len(task.rows) == 1):
            return evaluator.score_genomes(task.genomes)
        if not evaluator.works_in_batches:
            rows = iter(task.rows.tolist())
            return evaluator.score_genomes(task.genomes, lambda f, one: self._call(f, one, next(rows), repeat))
        return self._score_batch(np.arange(len(task.rows)), repeat)

    def _score_batch(self, positions: Array, repeat: int) -> Scores:
        """Score in one call. If that fails and errors are forgiven, halve until the culprits stand alone."""
        genomes, row = self.task.genomes, int(self.task.rows[positions[0]])
        genomes = genomes if len(positions) == len(genomes) else genomes.take(positions)
        scores = self.evaluator.score_genomes(genomes, lambda f, some: self._call(f, some, row, repeat, len(some)))
        if self.forgiven is None or not np.isnan(scores.objectives).all():
            return scores
        if len(positions) == 1 or self.evaluator.depends_on_population:
            return scores
        for half in np.array_split(np.arange(len(positions)), 2):
            part = self._score_batch(positions[half], repeat)
            width = max(scores.objectives.shape[1], part.objectives.shape[1])
            scores.objectives = widened(scores.objectives, width)
            scores.objectives[half] = widened(part.objectives, width)
            for name, values in part.details.items():
                scores.details.setdefault(name, np.full((len(positions), *values.shape[1:]), np.nan))[half] = values
        return scores

    def _call(self, hook: Callable[[Any], Any], argument: Any, row: int, repeat: int, count: int = 0) -> Any:
        task = self.task
        before = None
        if task.seeded:
            self.stream.at(*task.name, row, repeat, seed_globals=self.owns_globals)
            self.stream.shared = None if task.name == CONFIRMING else (*task.name, repeat)
            before = global_position() if task.watched and not self.drew else None
        try:
            result = hook(argument)
            # We choose the size of a batch, and a hook that squeezes its result makes a scalar of one row.
            return np.reshape(result, 1) if count == 1 and getattr(result, "shape", None) == () else result
        except Exception:
            if not task.forgiving:
                raise
            self.forgiven = self.forgiven or traceback.format_exc()
            return np.full(count, np.nan) if count else np.nan
        finally:
            if before is not None:
                self.drew = self.stream.used or before != global_position()


def _average(rounds: list[Scores]) -> Scores:
    with np.errstate(invalid="ignore", over="ignore"):
        names = set.intersection(*(set(scores.details) for scores in rounds))
        details = {name: np.mean([scores.details[name] for scores in rounds], axis=0) for name in sorted(names)}
        width = max(scores.objectives.shape[1] for scores in rounds)
        objectives = np.mean([widened(scores.objectives, width) for scores in rounds], axis=0)
        return replace(rounds[0], objectives=objectives, details=details)
