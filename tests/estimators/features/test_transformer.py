import pickle

import numpy as np
import pandas as pd
import pytest
import sympy
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

import eckity_like as ek
from eckity_like.estimators.features.linear import LinearJudge
from eckity_like.estimators.features.table import Table, standardised

X = np.random.default_rng(0).uniform(1, 5, (400, 4))
Y = X[:, 0] * X[:, 1] + X[:, 2]


def quick(*arguments, **options):
    return ek.SymbolicTransformer(*arguments, **{"generations": 4, "random_state": 0} | options)


def held_out(transformer, X, y, model=None):
    half = len(y) // 2
    return make_pipeline(transformer, model or Ridge()).fit(X[:half], y[:half]).score(X[half:], y[half:])


def test_scikit_learn_checks():
    check_estimator(ek.SymbolicTransformer(generations=1, population_size=2))


def test_friedman():
    assert held_out(ek.SymbolicTransformer(random_state=0), *make_friedman1(800, noise=0.5, random_state=0)) > 0.97


@pytest.mark.parametrize(("scale", "shift"), [(1e9, 0), (1e-9, 0), (1e200, 0), (1e-200, 0), (1, 1e12)])
@pytest.mark.parametrize("y", [Y, X[:, 0] / X[:, 1] * 1e-150])
def test_units_do_not_matter(scale, shift, y):
    assert held_out(quick(), X * scale + shift, y) > 0.99


def test_names_are_the_formulas():
    frame = pd.DataFrame(X, columns=["a b", "lambda", "$x^2$", "x0"])
    model = quick(5).set_output(transform="pandas").fit(frame, np.sin(Y))
    features, module = model.transform(frame), {}
    assert list(features) == model.formulas_ and len(set(features)) == 5
    exec(model.to_python(), module)  # noqa: S102
    assert np.allclose(module["transform"](frame), features)
    for name, expression in zip(features, model.to_sympy(), strict=True):
        assert np.allclose(ek.Tree.parse(name).execute(frame), features[name], rtol=1e-12, atol=1e-12)
        assert np.allclose(sympy.lambdify(list(map(sympy.Symbol, frame)), expression)(*X.T), features[name])
    assert np.allclose(features.mean(), 0, atol=0.05) and np.allclose(features.std(), 1, atol=0.05)
    assert "feature 4" in [text.get_text() for text in ek.plot_tree(model).texts]


def test_names_from_an_earlier_step():
    model = quick().fit(X, X[:, 0] * X[:, 1])
    assert model.get_feature_names_out(list("abcd"))[0] == model.formulas_[0].replace("x0", "a").replace("x1", "b")
    with pytest.raises(ValueError, match="length equal"):
        model.get_feature_names_out(["a"])


@pytest.mark.parametrize("data", [X[:30], X[:30, :1], np.ones((30, 2)), X[:30, :1] > 3, X[:1]])
@pytest.mark.parametrize("count", [1, 7])
def test_exactly_n_components(data, count):
    model = quick(count, generations=1).fit(data, Y[: len(data)])
    assert len(set(model.formulas_)) == count and np.isfinite(model.transform(data)).all()


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (np.arange(60) % 3, "classification"),
        (np.arange(60.0) % 3, "classification"),
        (np.arange(60.0) % 3 / 2, "regression"),
        (np.arange(60), "regression"),
        (list("abc" * 20), "classification"),
        (Y[:60] > 12, "classification"),
        (pd.Series(np.arange(60) % 3 / 2, dtype="category"), "classification"),
        (pd.Series(np.arange(60) % 3, dtype="Int64"), "classification"),
        (X[:60, :2], "regression"),
    ],
)
def test_the_target_decides_the_task(y, task):
    assert quick(generations=1).fit(X[:60], y).task_ == task


def test_classes():
    labels = np.array(list("abc"))[np.digitize((X[:, 0] - 3) * (X[:, 1] - 3), [-0.5, 0.5])]
    assert held_out(quick(), X, labels, LogisticRegression()) > 0.9


def test_fewer_components_than_classes_are_the_best_sums():
    rng = np.random.default_rng(0)
    labels, angles = np.arange(400) % 5, np.arange(400) % 5 * 2 * np.pi / 5
    data = np.column_stack([np.cos(angles), np.sin(angles)]) @ rng.normal(size=(2, 30)) + rng.normal(size=(400, 30))
    assert held_out(quick(2, generations=1), data, labels, LogisticRegression()) > 0.9


def test_a_given_estimator_is_cloned_and_helped():
    data = np.random.default_rng(0).normal(size=(300, 12))
    y, model = data[:, 0] * data[:, 1], KNeighborsRegressor()
    transformer = quick(estimator=model, cv=TimeSeriesSplit(2), scoring="neg_mean_squared_error", generations=2)
    assert held_out(transformer, data, y, clone(model)) > 0.8
    assert not hasattr(model, "n_samples_fit_")


@pytest.mark.parametrize("estimator", [None, DecisionTreeClassifier(max_features=1)])
def test_one_result_on_any_threads(estimator):
    state = np.random.get_state()[1].copy()
    one, two = (quick(estimator=estimator, generations=1, n_jobs=n).fit(X[:90], Y[:90] > 12) for n in (1, 2))
    assert one.formulas_ == two.formulas_
    assert (np.random.get_state()[1] == state).all()


def test_wide_data():
    rng = np.random.default_rng(0)
    data = rng.normal(size=(240, 60))
    dense = data @ rng.normal(size=60) + rng.normal(size=240)
    assert held_out(quick(), data, dense) > held_out("passthrough", data, dense) - 0.01
    assert held_out(quick(), data, rng.normal(size=240)) > -0.3
    wide = rng.normal(size=(400, 300))
    assert held_out(quick(), wide, wide[:, 17] * wide[:, 250]) > 0.99


def test_features_of_heavy_tails_are_clipped():
    data = np.random.default_rng(0).lognormal(0, 1.5, (200, 3))
    model = quick().fit(data, data[:, 0] * data[:, 1])
    assert np.abs(model.transform(data * 1e6)).max() < 2e7
    assert any(formula.startswith("minimum(maximum(") for formula in model.formulas_)


def test_no_training_data_is_kept():
    assert len(pickle.dumps(quick(generations=1).fit(np.tile(X, (20, 1)), np.tile(Y, 20)))) < 20_000


def test_lengths_are_leave_one_out_errors():
    weights = np.ones(30)
    y = standardised(Y[None, :30], weights / 30)
    judge = LinearJudge(Table(X[:30], y, weights, list("abcd")), 30)
    features = standardised(X[:30, :3].T ** 2, weights / 30).T
    fits = [Ridge(0.1).fit(np.delete(features, row, 0), np.delete(y, row)) for row in range(30)]
    errors = [fit.predict(features)[row] - y[0, row] for row, fit in enumerate(fits)]
    assert judge.length(judge.design(features.T)) == pytest.approx(
        30 * np.log(np.mean(np.square(errors)) + judge.floor)
    )


@pytest.mark.parametrize(
    "wrong",
    [
        {"n_components": 0},
        {"n_components": 201},
        {"task": "ranking"},
        {"task": "classification", "estimator": Ridge()},
        {"estimator": Ridge},
        {"cv": 1},
        {"function_set": ["div"]},
        {"max_time": 0},
        {"population_size": 1},
        {"n_jobs": 0},
    ],
)
def test_a_refused_fit_leaves_no_model(wrong):
    model = quick(generations=1, population_size=2).fit(X[:20], Y[:20]).set_params(**wrong)
    with pytest.raises(ValueError, match=f"{next(iter(wrong))} must be"):
        model.fit(X, Y)
    with pytest.raises(NotFittedError):
        model.transform(X)
