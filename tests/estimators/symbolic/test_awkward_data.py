"""SymbolicRegressor gives a sensible model for data of any scale and shape."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

import eckity_like as ek
from eckity_like.estimators.symbolic.fitting import Fitter
from eckity_like.estimators.symbolic.losses import Loss
from eckity_like.estimators.symbolic.safety import SafetyCheck
from eckity_like.programs.algebra import read_nodes
from eckity_like.programs.formulas import parse_program
from eckity_like.programs.primitive_set import PrimitiveSet

RNG = np.random.default_rng(0)
POSITIVE, MIXED, NOISE = RNG.uniform(1, 5, (200, 3)), RNG.uniform(-3, 3, (200, 3)), RNG.normal(size=200)
FLAGS = RNG.integers(2, size=(1000, 2)).astype(float)


def fit(X, y, seed=0):
    return ek.SymbolicRegressor(max_evaluations=8000, random_state=seed).fit(X, y)


def held_out_score(X, y):
    return fit(X[:100], y[:100]).score(X[100:], y[100:])


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
@pytest.mark.parametrize("X", [POSITIVE, MIXED], ids=["positive", "mixed"])
@pytest.mark.parametrize("law", [lambda a, b, c: a * b + c, lambda a, b, c: a / b], ids=["product", "ratio"])
def test_features_of_any_scale(law, X, scale):
    assert held_out_score(X * scale, law(*(X * scale).T)) > 1 - 1e-9


@pytest.mark.parametrize(("scale", "offset"), [(1e-100, 0), (1e100, 0), (1, 1e9)])
def test_targets_of_any_scale(scale, offset):
    assert held_out_score(MIXED, scale * (MIXED[:, 0] * MIXED[:, 1] + MIXED[:, 2]) + offset) > 1 - 1e-9


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_a_target_whose_square_is_out_of_range_is_refused(scale):
    with pytest.raises(ValueError, match="Rescale"):
        fit(MIXED, scale * MIXED[:, 0])


@pytest.mark.parametrize(("start", "span"), [(1.7e9, 100), (1.7e18, 1e13)])
def test_timestamps(start, span):
    assert held_out_score(MIXED * [span, 1, 1] + [start, 0, 0], MIXED[:, 0] ** 2 + MIXED[:, 1]) > 0.9999


@pytest.mark.parametrize("seed", range(4))
def test_outliers_tempt_no_pole(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-3, 3, (40, 1))
    y = x[:, 0] + rng.standard_t(1.5, 40)
    predictions = fit(x, y, seed).predict(np.linspace(x.min(), x.max(), 200_001)[:, None])
    assert np.abs(predictions - y.mean()).max() < 3 * np.ptp(y)


@pytest.mark.parametrize(
    ("term", "is_safe"),
    [
        ("1 / (x - 0.3)", False),
        ("1 / (x - 0.3)**2", False),
        ("1 / abs(x - 0.3)", False),
        ("(x - 0.3)**-2", False),
        ("1 / ((x - 0.3) * (x - 0.3000001))", False),
        ("tan(x)", False),
        ("1 / (x**2 + 0.3)", True),
    ],
)
def test_a_pole_too_narrow_for_any_probe_is_seen(term, is_safe):
    primitives = PrimitiveSet(["add"], ["x"])
    fitter = Fitter(primitives, MIXED[:, :1], MIXED[:, 0] + NOISE, np.ones(200), Loss("squared_error"))
    nodes = read_nodes(primitives, *parse_program(primitives, f"x + 1e-15 * ({term})"))
    assert np.isfinite(SafetyCheck(fitter).charged_length(fitter.fit(nodes, steps=0))) == is_safe


def test_constant_and_equal_columns():
    X = np.column_stack([np.zeros(200), MIXED[:, 0], np.full(200, 7.0), MIXED[:, 0], MIXED[:, 1]])
    assert held_out_score(X, MIXED[:, 0] * MIXED[:, 1]) > 1 - 1e-9


def test_only_constant_columns_give_the_mean():
    assert float(fit(np.ones((200, 2)), NOISE).formula_) == pytest.approx(NOISE.mean())


@pytest.mark.parametrize("value", [0.0, 0.1, -3e20])
def test_a_constant_target(value):
    assert fit(MIXED, np.full(200, value)).formula_ == repr(value)


def test_copies_of_rows_are_no_reason_to_fit_their_noise():
    X, y = MIXED[:12].repeat(50, axis=0), (2 * MIXED[:12, 0] + 0.3 * NOISE[:12]).repeat(50)
    assert fit(X, y).score(MIXED, 2 * MIXED[:, 0]) > 0.9


@pytest.mark.parametrize(
    ("X", "y"), [(FLAGS[:, :1], 2.3 * FLAGS[:, 0] + 1), (FLAGS, FLAGS[:, 0] != FLAGS[:, 1])], ids=["one", "xor"]
)
def test_many_rows_of_flags_count_as_many(X, y):
    np.testing.assert_allclose(fit(X, y).predict(X), y, atol=1e-6)


@pytest.mark.parametrize("n_rows", [1, 2])
def test_one_or_two_rows(n_rows):
    y = 5 + NOISE[:n_rows]
    assert np.abs(fit(MIXED[:n_rows], y).predict(MIXED) - y.mean()).max() <= 10 * np.ptp(y)


@pytest.mark.parametrize(("n_rows", "noise"), [(5, 0), (10, 0), (10, 0.1)])
def test_few_rows(n_rows, noise):
    y = 2.2 * MIXED[:, 0] + 1.3
    assert fit(MIXED[:n_rows], y[:n_rows] + noise * NOISE[:n_rows]).score(MIXED, y) > 0.9


def test_a_product_on_few_rows_is_not_taken_for_wild():
    X = np.random.default_rng(0).normal(size=(500, 4))
    y = 1.7 * X[:, 0] * X[:, 1] + 0.7
    assert fit(X[:18], y[:18] + 0.2 * NOISE[:18]).score(X, y) > 0.9


def test_ten_rows_of_noise_are_not_explained_by_a_thousand_columns():
    assert fit(np.random.default_rng(1).normal(size=(10, 1000)), NOISE[:10]).predict(np.eye(1000)).std() < 0.1


def test_a_noisy_flag_gives_the_mean_of_each_level():
    y = np.abs(FLAGS[:, 0] - (np.arange(1000) % 10 == 0))
    assert fit(FLAGS[:, :1], y).predict([[0], [1]]) == pytest.approx([0.1, 0.9], abs=0.03)


def test_a_thousand_columns():
    X = np.random.default_rng(1).normal(size=(400, 1000))
    y = 3 * X[:, 700] - 2 * X[:, 5]
    assert r2_score(y[200:], fit(X[:200], y[:200] + 0.1 * NOISE).predict(X[200:])) > 0.99


def test_nan_and_wrong_columns_get_scikit_learns_errors():
    frame = pd.DataFrame(MIXED, columns=["a", "b", "c"])
    model, holed = fit(frame, frame.c), frame.mask(frame > 2.5)
    with pytest.raises(ValueError, match="Input X contains NaN"):
        fit(holed, frame.c)
    with pytest.raises(ValueError, match="Input X contains NaN"):
        model.predict(holed)
    for columns in (["a", "b"], ["c", "b", "a"]):
        with pytest.raises(ValueError, match="feature names should match"):
            model.predict(frame[columns])
