"""The interface to a set of workers, and workers in threads or in a user's executor."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any

from overrides import override
from threadpoolctl import ThreadpoolController

from eckity_like.core.component import any_reassigned, public_attributes
from eckity_like.core.genomes import Genomes
from eckity_like.core.workers import shipping
from eckity_like.core.workers.tasks import Outcome, Task, run_task, run_task_within


@dataclass
class Lost:
    """Stands for the outcome of a task whose worker died or ran out of time."""

    timed_out: bool = False
    # Whether the pool has already retried it, but on workers that other tasks may have killed.
    shared: bool = False


class Pool(ABC):
    """Workers that run tasks.

    Attributes
    ----------
    n_workers : int
        How many tasks run at once.
    overhead : float
        The seconds of work below which a task is not worth handing over.
    tasks_per_worker : int
        How many tasks to have out for each. A spare one keeps a worker busy while results travel.
    shares_with_caller : bool
        Whether the calling thread counts as one of the workers.
    """

    n_workers: int
    overhead: float
    tasks_per_worker = 2
    shares_with_caller = False

    def __init__(self, timeout: float | None) -> None:
        self.timeout = timeout
        self.running: dict[Future[Any], Task] = {}

    def refresh(self) -> None:
        """Catch up with what has changed since the last generation."""
        return

    def has_room(self) -> bool:
        """Tell whether to submit another task."""
        return len(self.running) < self.tasks_per_worker * self.n_workers

    def submit(self, task: Task) -> None:
        """Start a task."""
        self.running[self._start(task)] = task

    def collect(self, seconds: float) -> list[tuple[Task, Outcome | Lost]]:
        """Wait up to ``seconds`` for tasks to end, and return those that did. Their exceptions are raised."""
        ended = []
        for future in self._wait(seconds):
            task = self.running.pop(future)
            outcome = self._read(future, task)
            if outcome is not None:
                ended.append((task, outcome))
        return ended

    def close(self) -> None:
        """Abandon running tasks and release the workers."""
        for future in self.running:
            future.cancel()
        self.running.clear()

    def _wait(self, seconds: float) -> Iterable[Future[Any]]:
        return wait(self.running, seconds, FIRST_COMPLETED).done

    def _allowance(self, task: Task) -> float | None:
        return None if self.timeout is None else self.timeout * task.repeats

    @abstractmethod
    def _start(self, task: Task) -> Future[Any]: ...

    @abstractmethod
    def _read(self, future: Future[Any], task: Task) -> Outcome | Lost | None:
        """Return a finished task's outcome, or None after starting it again."""


def cores_per_worker(n_workers: int) -> int:
    """Return how many BLAS or Numba threads each worker may use without crowding the others."""
    return max(1, usable_cores() // n_workers)


def usable_cores() -> int:
    """Return the number of cores that this process may run on."""
    from joblib import cpu_count

    return int(cpu_count())


def limit_threads(most: int) -> Any:
    """Lower the thread counts of the BLAS and OpenMP libraries now loaded, and return what restores them."""
    controller = ThreadpoolController()
    return controller.select(num_threads=list(range(most + 1, 4096))).limit(limits=most)


class ThreadPool(Pool):
    """Threads, which share the evaluators themselves."""

    overhead = 1e-3

    def __init__(
        self, evaluators: Sequence[Any], n_workers: int, timeout: float | None, executor: Executor | None = None
    ) -> None:
        super().__init__(timeout)
        self.evaluators, self.n_workers = evaluators, n_workers
        self._borrowed = executor is not None
        self._executor = executor or ThreadPoolExecutor(n_workers, "eckity_like")
        self._limits: Any = None
        self._openmp: Any = None
        if not self.shares_with_caller:
            self._limits = limit_threads(cores_per_worker(n_workers))
            self._openmp = ThreadpoolController().select(user_api="openmp")
            self._openmp_threads = min((library["num_threads"] for library in self._openmp.info()), default=1)

    @override
    def close(self) -> None:
        super().close()
        if self._limits is not None:
            self._limits.restore_original_limits()
        if not self._borrowed:
            self._executor.shutdown(wait=False)

    @override
    def _start(self, task: Task) -> Future[Any]:
        arguments, seconds = (self.evaluators[task.evaluator], task, self.n_workers == 1), self._allowance(task)
        if seconds is None:
            return self._executor.submit(run_task if self._openmp is None else self._run_limited, *arguments)
        return self._executor.submit(run_task_within, seconds, *arguments)

    @override
    def _read(self, future: Future[Any], task: Task) -> Outcome | Lost | None:
        return future.result() or Lost(timed_out=True)

    def _run_limited(self, *arguments: Any) -> Outcome:
        # BLAS has one limit for the process, but OpenMP one for each thread.
        with self._openmp.limit(limits=self._openmp_threads):
            return run_task(*arguments)


class CompiledPool(ThreadPool):
    """Threads for our own kernels, which release the GIL and use no BLAS. The caller takes a share too."""

    overhead = 1e-3
    shares_with_caller = True


class RemotePool(Pool):
    """Workers in other processes, which get the evaluators once."""

    overhead = 1e-2

    def __init__(self, evaluators: Sequence[Any], samples: Sequence[Genomes], timeout: float | None) -> None:
        super().__init__(timeout)
        self._evaluators, self._samples = evaluators, samples
        self._pack()

    @override
    def refresh(self) -> None:
        # A callback that assigns to an evaluator must have the effect that it has without workers.
        if any(map(any_reassigned, self._evaluators, self._packed)):
            shipping.drop_cargo(self._cargo.token)
            self._pack()

    @override
    def close(self) -> None:
        super().close()
        shipping.drop_cargo(self._cargo.token)

    def _pack(self) -> None:
        self._cargo, self._cargo_bytes = shipping.load_cargo(self._evaluators, self._samples)
        self._packed = list(map(public_attributes, self._evaluators))


class ExecutorPool(RemotePool):
    """A user's executor. We cannot address its workers, so each asks for the cargo when it lacks it."""

    def __init__(
        self,
        evaluators: Sequence[Any],
        samples: Sequence[Genomes],
        n_workers: int,
        timeout: float | None,
        executor: Executor,
    ) -> None:
        super().__init__(evaluators, samples, timeout)
        self.n_workers, self._executor = n_workers, executor

    @override
    def _start(self, task: Task, with_cargo: bool = False) -> Future[Any]:
        cargo = self._cargo_bytes if with_cargo else None
        message, threads = self._cargo.encode(task), cores_per_worker(self.n_workers)
        return self._executor.submit(_serve, self._cargo.token, cargo, threads, message, self._allowance(task))

    @override
    def _read(self, future: Future[Any], task: Task) -> Outcome | Lost | None:
        try:
            reply = future.result()
        except BrokenExecutor as error:
            error.add_note(
                "A worker of the executor that you passed died, and such an executor cannot be restarted. "
                'Use executor="process", which replaces dead workers; evolve(resume=True) continues this run.'
            )
            raise
        if reply is None:
            self.running[self._start(task, with_cargo=True)] = task
            return None
        return shipping.read_reply(reply) or Lost(timed_out=True)


def _serve(token: str, cargo: bytes | None, threads: int, message: bytes, timeout: float | None) -> bytes | None:
    if cargo is not None:
        shipping.unpack_cargo(token, cargo)
        limit_threads(threads)
    return shipping.serve(token, message, threading.current_thread() is threading.main_thread(), timeout)
