import math

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from eckity_like.algorithms.spea2 import _choose, strength_fitness


def dominance(costs):
    return (costs[:, None] <= costs).all(axis=2) & (costs[:, None] < costs).any(axis=2)


@pytest.mark.parametrize("n_objectives", [2, 3, 6])
@pytest.mark.parametrize("levels", [6, 10**9])
def test_fitness_is_the_papers(n_objectives, levels):
    costs = np.random.default_rng(1).integers(levels, size=(60, n_objectives)).astype(float)
    costs[:n_objectives] = (levels + 1) * np.eye(n_objectives) - 1  # so that the front varies in every objective
    raw = dominance(costs).sum(axis=1) @ dominance(costs)
    points = costs / np.ptp(costs[raw == 0], axis=0)
    kth = np.sort(cdist(points, points), axis=1)[:, math.isqrt(60)]
    assert np.allclose(strength_fitness(costs), raw + 1 / (kth + 2), rtol=0, atol=1e-9)


@pytest.mark.parametrize("n_objectives", [2, 3, 6])
@pytest.mark.parametrize("size", [2, 7, 49])
def test_truncation_is_the_papers(n_objectives, size):
    costs = np.random.default_rng(size).dirichlet(np.ones(n_objectives), 50) * 10.0 ** np.arange(n_objectives)
    points, left = costs / np.ptp(costs, axis=0), list(range(50))
    while len(left) > size:
        distances = np.sort(cdist(points[left], points[left]), axis=1).tolist()
        del left[distances.index(min(distances))]
    assert sorted(_choose(costs, size, np.arange(50))) == left


def test_a_small_front_is_topped_up_with_the_least_dominated():
    costs = np.array([[5.0, 5], [0, 1], [1, 0], [2, 2], [3, 3]])
    assert sorted(_choose(costs, 3, np.arange(5))) == [1, 2, 3]
