import numpy as np
import pytest

from eckity_like.algorithms.covariance import Shape, rates_for


def covariance(shape):
    steps = shape.steps(np.eye(len(shape.scales)))
    return steps.T @ steps


def trained(n, size, generations, hessian, diagonal=False):
    rng, mean, shape = np.random.default_rng(0), np.ones(n), Shape.of(np.ones(n), diagonal)
    for _ in range(generations):
        z = rng.standard_normal((size, n))
        x = mean + shape.steps(z)
        step, shape = shape.updated(z[np.argsort(((x @ hessian) * x).sum(axis=1))], None, np.inf)
        mean = mean + step
    return shape


def test_the_usual_weights():
    weights = rates_for(10, 10).weights
    assert weights == pytest.approx([0.4563, 0.2708, 0.1622, 0.0852, 0.0255], abs=1e-4)


@pytest.mark.parametrize(("diagonal", "size"), [(False, 10), (True, 10), (False, 400)])
def test_the_covariance_approaches_the_inverse_hessian(diagonal, size):
    rotation = np.eye(6) if diagonal else np.linalg.qr(np.random.default_rng(1).normal(size=(6, 6)))[0]
    hessian = rotation * np.logspace(0, 6, 6) @ rotation.T
    shape = trained(6, size, 300 if size == 10 else 40, hessian, diagonal)
    values = np.linalg.eigvals(covariance(shape) @ hessian).real
    assert 0 < values.max() / values.min() < 20
    assert shape.normals(shape.steps(np.eye(6))) == pytest.approx(np.eye(6), abs=1e-9)


@pytest.mark.parametrize("diagonal", [False, True])
def test_bad_samples_narrow_their_direction_unless_foreign(diagonal):
    z = np.zeros((10, 2))
    z[5:, 0] = 1
    shape = Shape.of(np.ones(2), diagonal)
    active, passive = (shape.updated(z, foreign, np.inf)[1].deviations for foreign in (None, np.arange(10) >= 5))
    assert active[0] < 0.95 * active[1]
    assert passive[0] == pytest.approx(passive[1])
