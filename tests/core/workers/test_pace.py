"""Task sizes, on workers whose time is simulated."""

import heapq
import math

import numpy as np
import pytest

from eckity_like.core.workers.pace import Pace


def simulate(pace, durations, n_workers):
    """Return how busy the workers were, and the number of tasks."""
    free, done, n_tasks = [0.0] * n_workers, 0, 0
    while done < len(durations):
        if n_tasks % n_workers == 0:
            size = math.ceil(pace.share(len(durations) - done, n_workers, overhead=0.01))
        task = durations[done : done + size]
        heapq.heapreplace(free, free[0] + task.sum())
        pace.note(len(task), task.sum())
        done, n_tasks = done + size, n_tasks + 1
    return durations.sum() / (n_workers * max(free)), n_tasks


@pytest.mark.parametrize(("sigma", "n_workers", "most_tasks"), [(0.01, 32, 64), (0.01, 2, 8), (1, 2, 20), (1, 4, 40)])
def test_workers_stay_busy_with_few_tasks(sigma, n_workers, most_tasks):
    rng, pace = np.random.default_rng(0), Pace()
    generations = [simulate(pace, rng.lognormal(-3, sigma, 320), n_workers) for _ in range(20)]
    busy, n_tasks = np.mean(generations[5:], axis=0)
    assert busy > 0.95
    assert n_tasks <= most_tasks
