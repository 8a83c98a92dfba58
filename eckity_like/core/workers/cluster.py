"""Workers on a Dask cluster. Imported only when a user hands over a ``Client``."""

import time
import warnings
from collections.abc import Sequence
from concurrent.futures import Future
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
        self._executor = client.get_executor(pure=False)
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
        self._unregister()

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
        return self._executor.submit(_evaluate, self._cargo.token, self._cargo.encode(task), self._allowance(task))

    @override
    def _read(self, future: Future[Any], task: Task) -> Outcome | Lost | None:
        if future.cancelled():
            raise ConnectionError(_DISCONNECTED)
        if isinstance(future.exception(), KilledWorker):
            return Lost(shared=True)  # Dask blames the tasks that were only waiting on that worker too
        return shipping.read_reply(future.result()) or Lost(timed_out=True)


def _evaluate(token: str, message: bytes, timeout: float | None) -> bytes:
    worker = get_worker()
    alone = worker.state.nthreads == 1 and not shipping.is_home(token)
    reply = shipping.serve(token, message, alone, timeout)
    if reply is None:  # pushed out by other runs on this worker, or its first unpacking failed
        worker.plugins[f"eckity_like-{token}"].setup(worker)
        return _evaluate(token, message, timeout)
    return reply
