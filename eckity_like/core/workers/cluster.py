"""Workers on a Dask cluster. Imported only when a user hands over a ``Client``."""

import time
import warnings
from collections.abc import Iterable, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from typing import Any

from distributed import KilledWorker, WorkerPlugin, get_worker
from overrides import override

from eckity_like.core.genomes import Genomes
from eckity_like.core.workers import shipping
from eckity_like.core.workers.pools import Lost, Outcome, RemotePool, Task

_PATIENCE_SECONDS = 30
_DISCONNECTED = (
    "The Dask client was closed, or has lost its scheduler. "
    "Set the algorithm's executor to a new Client and call evolve(resume=True)."
)


class _CargoPlugin(WorkerPlugin):
    """Dask sends a plugin once to each worker, including those that join later."""

    def __init__(self, token: str, data: bytes) -> None:
        self.name, self.token, self.data = f"eckity_like-{token}", token, data

    def setup(self, worker: Any) -> None:
        shipping.unpack_cargo(self.token, self.data)

    def teardown(self, worker: Any) -> None:
        shipping.drop_cargo(self.token)


class DaskPool(RemotePool):
    """The workers of a Dask ``Client``. Dask itself reruns the tasks of one that dies."""

    overhead = 5e-2

    def __init__(
        self, evaluators: Sequence[Any], samples: Sequence[Genomes], timeout: float | None, client: Any
    ) -> None:
        super().__init__(evaluators, samples, timeout)
        self._client = client
        # Dask takes milliseconds over each request, so tasks go out, and replies come back, many at a time.
        self._unsent: list[Future[Any]] = []
        self._sent: dict[Future[Any], Any] = {}
        self._replies: dict[Future[Any], bytes] = {}
        self._n_sent = 0
        self._plugin: _CargoPlugin | None = None
        self._counted = self._heard = -float("inf")

    @override
    def refresh(self) -> None:
        if self._client.status != "running":
            raise ConnectionError(_DISCONNECTED)
        super().refresh()
        if self._plugin is None or self._plugin.token != self._cargo.token:
            self._unregister()
            self._plugin = _CargoPlugin(self._cargo.token, self._cargo_bytes)
            self._client.register_plugin(self._plugin)
        self._count_workers()

    @override
    def collect(self, seconds: float) -> list[tuple[Task, Outcome | Lost]]:
        ended = super().collect(seconds)
        if ended or time.monotonic() - self._heard > _PATIENCE_SECONDS:
            if not ended and not self._client.nthreads():
                warnings.warn("The Dask cluster has no workers. The run is waiting for one.", stacklevel=2)
            self._count_workers()
        return ended

    @override
    def close(self) -> None:
        super().close()
        if self._sent and self._client.status == "running":
            self._client.cancel(list(self._sent.values()))
        self._sent, self._unsent = {}, []
        self._unregister()

    def _send(self) -> None:
        futures, self._unsent = self._unsent, []
        if not futures:
            return
        tasks, token = [self.running[future] for future in futures], self._cargo.token
        keys = [f"evaluate-{token}{number:08x}" for number in range(self._n_sent, self._n_sent + len(tasks))]
        self._n_sent += len(tasks)
        arguments = [token] * len(tasks), list(map(self._cargo.encode, tasks)), list(map(self._allowance, tasks))
        sent = self._client.map(_evaluate, *arguments, key=keys, priority=-self._n_sent)
        for future, remote in zip(futures, sent, strict=True):
            self._sent[future] = remote
            future.set_running_or_notify_cancel()
            remote.add_done_callback(lambda _, future=future: future.set_result(None))

    @override
    def _wait(self, seconds: float) -> Iterable[Future[Any]]:
        self._send()
        super()._wait(seconds)
        done = {future: remote for future, remote in self._sent.items() if remote.done()}
        with suppress(KilledWorker, CancelledError):  # reading them one by one will tell whose reply is lost
            self._replies = dict(zip(done, self._client.gather(list(done.values())), strict=True)) if done else {}
        return done

    def _unregister(self) -> None:
        plugin, self._plugin = self._plugin, None
        if plugin is not None and self._client.status == "running":
            self._client.unregister_worker_plugin(plugin.name)

    def _count_workers(self) -> None:
        self._heard = time.monotonic()
        if self._heard - self._counted > 2:
            self._counted = self._heard
            self.n_workers = max(1, sum(self._client.nthreads().values()))

    @override
    def _start(self, task: Task) -> Future[Any]:
        self._unsent.append(Future())
        return self._unsent[-1]

    @override
    def _read(self, future: Future[Any], task: Task) -> Outcome | Lost | None:
        remote = self._sent.pop(future)
        try:
            reply = self._replies.pop(future, None) or remote.result()
        except CancelledError as error:
            raise ConnectionError(_DISCONNECTED) from error
        except KilledWorker:
            return Lost(shared=True)  # Dask blames the tasks that were only waiting on that worker too
        return shipping.read_reply(reply) or Lost(timed_out=True)


def _evaluate(token: str, message: bytes, timeout: float | None) -> bytes:
    worker = get_worker()
    alone = worker.state.nthreads == 1 and not shipping.is_home(token)
    reply = shipping.serve(token, message, alone, timeout)
    if reply is None:  # pushed out by other runs on this worker, or its first unpacking failed
        worker.plugins[f"eckity_like-{token}"].setup(worker)
        return _evaluate(token, message, timeout)
    return reply
