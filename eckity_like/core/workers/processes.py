"""Our own worker processes."""

import math
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Future
from functools import partial
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor
from overrides import override

from eckity_like.core.genomes import Genomes
from eckity_like.core.interrupts import uninterrupted
from eckity_like.core.workers import shipping
from eckity_like.core.workers.pools import Lost, Outcome, RemotePool, Task, cores_per_worker

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)


class ProcessPool(RemotePool):
    """Processes that last for the run.

    Each has an executor to itself. A death then points at one task, and a hung worker can be killed
    without losing the others' work.
    """

    tasks_per_worker = 1

    def __init__(
        self, evaluators: Sequence[Any], samples: Sequence[Genomes], n_workers: int, timeout: float | None
    ) -> None:
        super().__init__(evaluators, samples, timeout)
        self.n_workers = n_workers
        self._idle: list[Any] = []
        self._busy: dict[Future[Any], tuple[Any, float]] = {}
        try:
            self._add_workers(n_workers)
        except BaseException:
            self.close()
            raise

    @override
    def collect(self, seconds: float) -> list[tuple[Task, Outcome | Lost]]:
        first_due = min(due for _, due in self._busy.values())
        ended = super().collect(max(0.0, min(seconds, first_due - time.monotonic())))
        for future, (worker, due) in list(self._busy.items()):
            if due <= time.monotonic() and not future.done():
                _kill(worker, future)
                del self._busy[future]
                ended.append((self.running.pop(future), Lost(timed_out=True)))
        return ended

    @override
    def close(self) -> None:
        for future, (worker, _) in self._busy.items():
            _kill(worker, future)
        for worker in self._idle:
            # Asked to leave, not killed, so that files which the evaluator holds open are flushed.
            worker.shutdown()
        self._idle, self._busy = [], {}
        super().close()

    @override
    def _start(self, task: Task) -> Future[Any]:
        if not self._idle:
            self._add_workers(1)
        call = self._call_for(task)
        with uninterrupted:  # a worker that is in neither list would never be stopped
            worker = self._idle.pop()
            try:
                future: Future[Any] = worker.submit(call)
            except BrokenExecutor:  # it died while idle, through no fault of this task
                worker.shutdown(kill_workers=True)
            else:
                self._busy[future] = worker, time.monotonic() + (self._allowance(task) or math.inf)
                return future
        return self._start(task)

    @override
    def _read(self, future: Future[Any], task: Task) -> Outcome | Lost | None:
        worker, _ = self._busy.pop(future)
        if isinstance(future.exception(), BrokenExecutor):
            worker.shutdown(kill_workers=True)
            return Lost()
        self._idle.append(worker)
        reply = future.result()
        if reply is None:  # the evaluator has changed, or loky has replaced a process that leaked memory
            self._load([worker])
            self.submit(task)
            return None
        outcome: Outcome = shipping.read_reply(reply)
        return outcome

    def _call_for(self, task: Task) -> Callable[[], bytes | None]:
        return partial(shipping.serve, self._cargo.token, self._cargo.encode(task), True, None)

    def _add_workers(self, count: int) -> None:
        # A cluster's job scripts often set these to all of the job's cores, so only a lower setting stands.
        share = cores_per_worker(self.n_workers)
        lower = list(map(str, range(1, share)))
        limits = {name: os.environ[name] if os.environ.get(name) in lower else str(share) for name in _THREAD_VARIABLES}
        options = {"initializer": _follow_parent, "initargs": (os.getpid(),), "env": limits}
        workers = [ProcessPoolExecutor(1, **options) for _ in range(count)]
        self._idle += workers
        self._load(workers)

    def _load(self, workers: list[Any]) -> None:
        # Waiting here keeps start-up out of the time allowed for an evaluation.
        for future in [w.submit(shipping.unpack_cargo, self._cargo.token, self._cargo_bytes) for w in workers]:
            future.result()


def _kill(worker: Any, future: Future[Any]) -> None:
    """End a worker, and whatever processes it has started."""
    # loky's manager thread crashes if it is told this while the task is still on its way.
    while not (future.running() or future.done()):
        time.sleep(0.001)
    worker.shutdown(kill_workers=True)


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and exit if the parent is killed."""
    signal.signal(signal.SIGINT, lambda *_: None)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.25)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
