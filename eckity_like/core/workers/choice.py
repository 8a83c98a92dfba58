"""Which workers the run keywords ask for."""

from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any

import numpy as np

from eckity_like.core.lane import Lane
from eckity_like.core.workers.pools import CompiledPool, ExecutorPool, Pool, ThreadPool, usable_cores


def open_pool(lanes: Sequence[Lane], executor: Any, max_workers: int | None, timeout: float | None) -> Pool:
    """Start the workers for a run's subpopulations."""
    evaluators = [lane.subpopulation.active_evaluator for lane in lanes]
    samples = [lane.subpopulation.batch.genomes.take(np.arange(1)) for lane in lanes]
    n_workers = max_workers or (1 if executor is None else getattr(executor, "_max_workers", -1))
    n_workers = usable_cores() if n_workers == -1 else n_workers
    compiled = timeout is None and all(e.runs_without_gil(s) for e, s in zip(evaluators, samples, strict=True))
    if executor is None:
        executor = "thread" if compiled else "process"
    if executor == "thread":
        builtin = compiled and all(lane.builtin for lane in lanes)
        return (CompiledPool if builtin else ThreadPool)(evaluators, n_workers, timeout)
    if executor == "process":
        from eckity_like.core.workers.processes import ProcessPool

        return ProcessPool(evaluators, samples, n_workers, timeout)
    if not isinstance(executor, Executor):
        from eckity_like.core.workers.cluster import DaskPool

        return DaskPool(evaluators, samples, timeout, executor)
    pool: Pool
    if isinstance(executor, ThreadPoolExecutor):
        pool = ThreadPool(evaluators, n_workers, timeout, executor)
    else:
        pool = ExecutorPool(evaluators, samples, n_workers, timeout, executor)
    if max_workers is not None:
        pool.tasks_per_worker = 1  # the executor may have more workers, and would start spare tasks at once
    return pool
