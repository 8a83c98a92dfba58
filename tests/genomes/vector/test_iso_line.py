import numpy as np
from scipy.stats import kstest

import eckity_like as ek

BOUNDS = [(-100.0, 100.0), (-1e6, 1e6), (2.0, 2.0)]


def children(operator, first, second):
    parents = [ek.FloatVector(vector=list(genes), bounds=BOUNDS) for genes in (first, second) * 1000]
    operator.rng = np.random.default_rng(0)
    return np.array([child.vector for child in operator.apply(parents)])


def test_without_noise_children_lie_evenly_on_the_line():
    x, y, _ = children(ek.IsoLineCrossover(line=0.5, noise=0), [0.0, 0.0, 2.0], [1.0, 3.0, 2.0]).T
    assert np.allclose(y, 3 * x)
    assert kstest(x[::2], "uniform", (-0.5, 1)).pvalue > 0.01
    assert kstest(x[1::2], "uniform", (0.5, 1)).pvalue > 0.01


def test_noise_follows_each_range_and_the_parents_distance():
    for other, most in (0.0, 0.01), (60.0, 0.11):
        genes = children(ek.IsoLineCrossover(line=0), [0.0, 0.0, 2.0], [other, 0.0, 2.0])[::2]
        steps = genes[:, :2] / [200, 2e6]
        assert ((0.8 * most < np.abs(steps).max(axis=0)) & (np.abs(steps).max(axis=0) <= most)).all()
        assert np.abs(steps.mean(axis=0)).max() < 0.02 * most
        assert (genes[:, 2] == 2).all()


def test_it_keeps_the_contract():
    ek.check_operator(ek.IsoLineCrossover(), ek.GAFloatVectorCreator(3, bounds=BOUNDS))
