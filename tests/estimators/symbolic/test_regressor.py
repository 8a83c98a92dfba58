"""The parameters of SymbolicRegressor, and its place among scikit-learn's estimators."""

import itertools
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks

import eckity_like as ek
from eckity_like.core import clock
from eckity_like.programs import syntax

RNG = np.random.default_rng(0)
X = RNG.uniform(-3, 3, (100, 3))
NOISE = RNG.normal(size=100)
PRODUCT = 2 * X[:, 0] * X[:, 1] + 1
HARD = np.sin(X[:, 0] * X[:, 1]) + X[:, 2] ** 3 / 9 + 0.1 * NOISE


def regressor(**options):
    return ek.SymbolicRegressor(**{"max_evaluations": 3000, "random_state": 0, **options})


def operations_in(model):
    nodes = [node for formula in model.pareto_front_["formula"] for node in syntax.parse(formula)]
    return {node[0].rstrip("(") for node in nodes} - {"number", "name", "+", "-", "*", "negate"}


@parametrize_with_checks([regressor(max_evaluations=300)])
def test_scikit_learn_check(estimator, check):
    check(estimator)


def test_a_seed_repeats_the_fit_with_any_number_of_threads():
    first, *others = (regressor(n_jobs=n_jobs).fit(X, HARD).to_json() for n_jobs in (None, None, 2, -1))
    assert others == [first] * 3
    assert regressor(random_state=1).fit(X, HARD).to_json() != first


def test_several_outputs():
    Y = np.column_stack([PRODUCT, X[:, 2] ** 2, np.full(100, 0.3)])
    model = regressor().fit(X, Y)
    np.testing.assert_allclose(model.predict(X), Y, atol=1e-8)
    assert model.pareto_front_["output"][model.best_row_].tolist() == [0, 1, 2]
    assert model.pareto_front_["formula"][model.best_row_].tolist() == model.formula_
    assert regressor().fit(X, Y[:, :1]).predict(X).shape == (100, 1)


def test_a_whole_weight_is_a_repeated_row():
    counts = np.arange(100) % 3
    repeated = regressor().fit(X.repeat(counts, axis=0), HARD.repeat(counts))
    assert regressor().fit(X, HARD, sample_weight=counts).to_json() == repeated.to_json()


def test_weights_decide_between_rows_that_disagree():
    y, weights = np.concatenate([PRODUCT, -PRODUCT]), np.repeat([0.9, 0.1], 100)
    model = regressor().fit(np.vstack([X, X]), y, sample_weight=weights)
    assert metrics.r2_score(0.8 * PRODUCT, model.predict(X)) > 0.95


@pytest.mark.parametrize(
    "loss",
    [
        "absolute_error",
        metrics.mean_absolute_error,
        partial(metrics.mean_pinball_loss, alpha=0.5),
        lambda y, predictions: np.log1p((y - predictions) ** 2),
        lambda y, predictions: np.abs(y - predictions).mean(),
    ],
)
def test_a_robust_loss_ignores_outliers(loss):
    model = regressor(loss=loss).fit(X, PRODUCT + 100 * (np.arange(100) < 8))
    assert np.median(np.abs(model.predict(X) - PRODUCT)) < 0.1


def test_the_best_constant_for_absolute_error_is_the_median_even_if_the_mean_is_round():
    model = regressor(loss="absolute_error").fit(np.ones((5, 1)), [0, 0.25, 0.75, 1, 8])
    assert model.predict([[1]]) == pytest.approx(0.75, abs=0.1)


@pytest.mark.parametrize("n_rows", [100, 5000, 40_000])
@pytest.mark.parametrize(("loss", "power"), [("squared_error", 2), ("absolute_error", 1)])
def test_every_row_of_the_front_predicts_and_states_its_own_loss(n_rows, loss, power):
    rng = np.random.default_rng(1)
    X, weights = rng.uniform(-3, 3, (n_rows, 2)), rng.uniform(0.5, 2, n_rows)
    y = X[:, 0] ** 2 + X[:, 1] + rng.normal(0, 0.3, n_rows)
    model = regressor(loss=loss, max_evaluations=1000).fit(X, y, sample_weight=weights)
    front = model.pareto_front_
    losses = [np.average(np.abs(model.predict(X, row) - y) ** power, weights=weights) for row in front.index]
    assert list(front) == ["size", "loss", "formula"]
    assert len(front) > 1
    np.testing.assert_allclose(front["loss"], losses, rtol=1e-9)
    assert (np.diff(front["size"]) > 0).all()
    assert (np.diff(front["loss"]) < 0).all()
    assert front["formula"][model.best_row_] == model.formula_


def test_editing_the_front_leaves_the_model_alone():
    model = regressor().fit(X, HARD)
    before = model.to_json()
    model.pareto_front_.sort_values("loss", inplace=True)
    assert model.to_json() == before


@pytest.mark.parametrize(
    ("function_set", "operations"),
    [(["add", "mul"], set()), (["mul", "sqrt"], {"sqrt"}), (["sin"], {"sin"}), (["div", "exp"], {"/", "exp"})],
)
def test_formulas_keep_to_the_function_set(function_set, operations):
    positive = np.abs(X) + 0.5
    y = positive[:, 0] ** 1.5 * positive[:, 1] ** 3 + np.cos(positive[:, 2])
    assert operations_in(regressor(function_set=function_set).fit(positive, y)) <= operations


def test_own_functions():
    def ramp(a):
        return np.maximum(a, 0)

    y = 3 * ramp(X[:, 0]) + 1
    model = regressor(function_set=["add", ramp, np.arctan]).fit(X, y)
    np.testing.assert_allclose(model.predict(X), y, atol=1e-8)
    assert {"ramp"} <= operations_in(model) <= {"ramp", "arctan"}


@pytest.mark.parametrize("max_size", [1, 2, 3, 5, 12])
def test_max_size(max_size):
    assert regressor(max_size=max_size).fit(X, HARD).pareto_front_["size"].max() <= max_size


@pytest.mark.parametrize(("max_size", "slope"), [(1, 1), (3, 3.3)])
def test_a_tiny_max_size_is_put_to_use(max_size, slope):
    y = slope * X[:, 1] + 0.1 + 0.03 * NOISE
    assert regressor(max_size=max_size).fit(X, y).score(X, y) > 0.95


def test_a_right_starting_formula_is_kept_and_its_constants_fitted():
    frame = pd.DataFrame(X, columns=["flow rate", "pi", "a`b"])
    y = np.sin(2.3 * X[:, 0] * X[:, 1]) * np.exp(X[:, 2])
    start = "sin(2.29 * `flow rate` * `pi`) * exp(`a``b`)"
    model = regressor(initial_formulas=[start], max_evaluations=1).fit(frame, y)
    np.testing.assert_allclose(model.predict(frame), y, atol=1e-7)


@pytest.mark.parametrize("start", ["log(x0)", "1 / 0", "nan * x0", "1e999", "x0 - x0", "3"])
def test_a_useless_starting_formula_does_no_harm(start):
    assert regressor(initial_formulas=[start]).fit(X, PRODUCT).score(X, PRODUCT) > 0.999


def test_warm_start_keeps_what_was_found_and_a_cold_start_does_not():
    y = np.sin(2 * X[:, 0] * X[:, 1]) * np.exp(X[:, 2])
    model = regressor(initial_formulas=["sin(2 * x0 * x1) * exp(x2)"], max_evaluations=1).fit(X, y)
    assert model.set_params(initial_formulas=None, warm_start=True).fit(X, y).score(X, y) > 0.999999
    with pytest.raises(ValueError, match="3 features"):
        model.fit(X[:, :2], y)
    with pytest.raises(ValueError, match="1 output"):
        model.fit(X, X)
    assert model.set_params(warm_start=False).fit(X, y).score(X, y) < 0.9


def test_warm_start_obeys_new_limits():
    model = regressor(warm_start=True, initial_formulas=["sin(x0 * x1) + x2**3 / 9"]).fit(X, HARD)
    assert not operations_in(model.set_params(initial_formulas=None, function_set=["mul"]).fit(X, HARD))
    assert model.set_params(max_size=4).fit(X, HARD).pareto_front_["size"].max() <= 4


def test_max_evaluations():
    assert 1500 <= regressor(max_evaluations=2000).fit(X, HARD).n_evaluations_ <= 2000


def test_max_time_alone_ends_the_search(monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr(clock, "now", lambda: next(ticks) / 100)
    assert regressor(max_evaluations=None, max_time=1).fit(X, HARD).score(X, HARD) > 0.3
    assert regressor(max_evaluations=None, max_time=1e-9).fit(X, HARD).n_evaluations_ == 0


@pytest.mark.parametrize("progress", [True, False])
def test_progress(progress, capsys):
    regressor(progress=progress, max_evaluations=500).fit(X, HARD)
    assert ("100%" in capsys.readouterr().err) == progress


def test_pickling():
    model = regressor(function_set=["mul", np.arctan], max_evaluations=500).fit(X, HARD)
    copy = pickle.loads(pickle.dumps(model))
    assert copy.to_json() == model.to_json()
    np.testing.assert_array_equal(copy.predict(X, -1), model.predict(X, -1))


def test_a_failed_fit_leaves_no_formula_to_run_on_other_columns():
    model = regressor().fit(X, X[:, 2])
    with pytest.raises(ValueError, match="negative"):
        model.fit(X[:, :1], PRODUCT, sample_weight=-np.ones(100))
    with pytest.raises(NotFittedError):
        model.predict(X[:, :1])


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        *(("max_time", value, "max_time") for value in (0, -1, np.inf, "1")),
        *(("max_evaluations", value, "max_evaluations") for value in (0, 1.5)),
        *(("max_size", value, "max_size") for value in (0, None, 1001)),
        *(("function_set", value, "function_set") for value in ([], "add", ["sine"], {"add"}, [3])),
        *(("n_jobs", value, "n_jobs") for value in (0, "2")),
        ("warm_start", "yes", "warm_start"),
        ("progress", "yes", "progress"),
        ("random_state", "seed", "seed"),
        ("loss", "mse", "loss must be 'squared_error'"),
        ("loss", lambda y, predictions: -((y - predictions) ** 2), "grow with the error"),
        ("loss", lambda y, predictions: np.zeros((len(y), 2)), "shape"),
        ("loss", metrics.root_mean_squared_error, "or the mean of those"),
        ("loss", metrics.median_absolute_error, "or the mean of those"),
        ("initial_formulas", "x0", "initial_formulas"),
        ("initial_formulas", ["x0 +"], "Cannot read"),
        ("initial_formulas", ["x7"], "x7"),
        ("initial_formulas", ["x0" + " + x1" * 40], "max_size"),
    ],
)
def test_a_wrong_parameter_is_named(name, value, message):
    with pytest.raises(ValueError, match=message):
        regressor(**{name: value}).fit(X, PRODUCT)


@pytest.mark.parametrize("row", [99, 0.5, "best"])
def test_a_wrong_row_is_refused(row):
    with pytest.raises(ValueError, match="row of pareto_front_"):
        regressor().fit(X, X[:, 0]).predict(X, row)
