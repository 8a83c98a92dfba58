"""Making runs, here or in other processes."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeAlias

from overrides import override

from eckity_like.analysis.experiments.setups import Job, Outcome, Setups
from eckity_like.core.workers import shipping
from eckity_like.core.workers.pools import Lost
from eckity_like.core.workers.processes import ProcessPool

Ended: TypeAlias = Generator[tuple[Job, Outcome | Exception], None, None]


def run_here(setups: Setups, jobs: Iterator[Job]) -> Ended:
    """Yield each run's outcome or error."""
    for job in jobs:
        result: Outcome | Exception
        try:
            result = setups.run(job)
        except Exception as error:
            result = error
        yield job, result


def run_in_processes(setups: Setups, jobs: Iterator[Job], n_workers: int) -> Ended:
    """Yield each run's outcome or error as it ends.

    The processes are joblib's but not its shared ones, which would keep a module as it was before the user's edit.
    """
    try:
        pool: Any = _RunPool([setups], [], n_workers, None)
    except TypeError as error:
        raise TypeError(
            f"A set-up or the measure cannot be sent to other processes: {error.__cause__ or error}. "
            "Make that object inside a function of the seed, or leave n_jobs out."
        ) from error
    try:
        while True:
            while pool.has_room() and (job := next(jobs, None)):
                pool.submit(job)
            if not pool.running:
                return
            for done, result in pool.collect(60):
                yield done, RuntimeError("Its process died.") if isinstance(result, Lost) else result
    finally:
        pool.close()


class _RunPool(ProcessPool):
    """The workers that evaluate individuals, given whole runs to make."""

    @override
    def _call_for(self, task: Any) -> Callable[[], bytes | None]:
        return partial(_serve, self._cargo.token, task)

    @override
    def _allowance(self, task: Any) -> None:
        return None

    def _read(self, future: Future[Any], task: Any) -> Any:
        """Return an error too, which fails this run alone."""
        try:
            return super()._read(future, task)
        except Exception as error:
            return error


def _serve(token: str, job: Job) -> bytes | None:
    return shipping.reply_with(token, lambda cargo: cargo.evaluators[0].run(job))
