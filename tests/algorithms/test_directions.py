import itertools
import math

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

import eckity_like as ek
from eckity_like.algorithms.directions import Rays


@pytest.mark.parametrize(("n_objectives", "steps"), [(2, 9), (3, 12), (5, 4), (8, 2)])
def test_a_count_that_fits_a_lattice_gives_that_lattice(n_objectives, steps):
    lattice = {row for row in itertools.product(range(steps + 1), repeat=n_objectives) if sum(row) == steps}
    made = ek.reference_directions(n_objectives, math.comb(steps + n_objectives - 1, steps)) * steps
    assert set(map(tuple, made.round(9).tolist())) == lattice


@pytest.mark.parametrize("n_objectives", range(2, 16))
def test_any_count_is_well_spread(n_objectives):
    for count in (1, 2, 7, 25, 100, 119, 209):
        directions = ek.reference_directions(n_objectives, count)
        assert directions.shape == (count, n_objectives)
        assert directions.min() >= 0 and np.allclose(directions.sum(axis=1), 1) and directions.any(axis=0).all()
        if count >= n_objectives:
            assert (directions.max(axis=0) == 1).all()
            # No hole is much wider than the closest two are apart.
            probes = np.random.default_rng(0).dirichlet(np.ones(n_objectives), 300)
            assert cdist(probes, directions).min(axis=1).max() < 1.5 * pdist(directions).min()


def test_the_holes_filled_are_not_all_in_one_corner():
    assert np.abs(ek.reference_directions(3, 100)[91:].mean(axis=0) - 1 / 3).max() < 0.07


def test_one_objective_and_bad_counts():
    ek.reference_directions(1, 2)[:] = 0
    assert ek.reference_directions(1, 2).tolist() == [[1], [1]]
    with pytest.raises(ValueError, match="count must be"):
        ek.reference_directions(3, 0)
    with pytest.raises(ValueError, match="n_objectives must be"):
        ek.reference_directions(2.5, 10)


@pytest.mark.parametrize("count", [30, 1500])
def test_the_nearest_ray_is_the_one_at_the_least_perpendicular_distance(count):
    rays, points = Rays(ek.reference_directions(3, count) * 1e200), np.random.default_rng(0).random((800, 3))
    distances = np.linalg.norm(np.cross(points[:, None], rays.units), axis=2)
    assert (rays.nearest(points) == distances.argmin(axis=1)).all()
    assert (rays.neighbours(5)[:, 0] == np.arange(count)).all()


def test_the_scale_is_where_the_plane_of_the_extreme_points_cuts_the_axes():
    algorithm, units = ek.NSGA3(None), np.array([1e-9, 1, 1e9])
    front = np.array([[2, 0, 0], [0, 3, 0], [0, 0, 4], [1, 1, 1], [-1e-12, 1e-4, 900]])
    costs = (front + 1e-3) * units
    for _ in range(2):
        _, scale = algorithm.ideal_and_scale(costs, np.ones(5, bool))
    assert np.allclose(scale / units, [2, 3, 4])
