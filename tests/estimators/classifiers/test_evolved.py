import pickle

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.metrics import recall_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import eckity_like as ek

MODELS = [ek.GPLearnClf(200, 8, random_state=0), ek.ClaSyCo(60, 12, random_state=0)]
each_model = pytest.mark.parametrize("model", MODELS, ids=["GPLearnClf", "ClaSyCo"])
X, Y = load_iris(return_X_y=True)


@parametrize_with_checks(MODELS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@each_model
def test_every_export_gives_the_predictions(model):
    frame = pd.DataFrame(X, columns=["a b", "t0", "import os'\"\n", "x0"])
    labels = np.array(["it's", '"b"', "c\n"])[Y]
    model = clone(model).fit(frame, labels)
    assert model.score(frame, labels) > 0.85
    names = {}
    exec(model.to_python(), names)  # noqa: S102
    assert names["predict"](frame[frame.columns[::-1]]).tolist() == model.predict(frame).tolist()
    symbols = list(map(sympy.Symbol, frame.columns))
    for expression, text, logits in zip(model.to_sympy(), model.formulas_, model.predict_logits(frame).T, strict=True):
        np.testing.assert_allclose(sympy.lambdify(symbols, expression, dummify=True)(*X.T), logits, atol=1e-9)
        np.testing.assert_allclose(ek.Tree.parse(text).execute(**dict(frame.items())), logits, atol=1e-12)
    assert len(model.to_latex(3)) == 3


def test_probabilities_are_the_softmax_or_the_scaled_sigmoids():
    one_vs_rest, team = (clone(model).fit(X, Y) for model in MODELS)
    odds = expit(one_vs_rest.predict_logits(X))
    np.testing.assert_allclose(one_vs_rest.predict_proba(X), odds / odds.sum(axis=1, keepdims=True))
    np.testing.assert_allclose(team.predict_proba(X), softmax(team.predict_logits(X), axis=1))


@each_model
@pytest.mark.parametrize(("scale", "offset"), [(1e9, 0), (1e-9, 0), (1, 1e9), (1e200, 0)])
def test_the_units_do_not_matter(model, scale, offset):
    data = np.column_stack([X * scale + offset, np.full(len(X), 0.1)])
    assert clone(model).fit(data, Y).score(data, Y) > 0.85


@each_model
def test_a_rare_class_counts_unless_told_otherwise(model):
    rng = np.random.default_rng(0)
    y = np.arange(1000) < 30
    data = rng.normal(size=(1000, 2)) + y[:, None]
    recalls = [
        recall_score(y, clone(model).set_params(class_weight=w).fit(data, y).predict(data)) for w in ("balanced", None)
    ]
    assert recalls[0] > 0.6 > recalls[1]


@each_model
def test_threads_change_nothing_and_a_pickle_holds_no_data(model):
    data = np.random.default_rng(0).normal(size=(20_000, 4))
    one, two = (clone(model).set_params(n_jobs=n, generations=3).fit(data, data[:, 0] > data[:, 1]) for n in (1, 2))
    assert one.formulas_ == two.formulas_ and len(pickle.dumps(one)) < data.nbytes / 10


@each_model
def test_a_function_of_your_own_is_a_primitive(model):
    model = clone(model).set_params(function_set=["add", "sub", np.arctan]).fit(X, Y)
    assert model.score(X, Y) > 0.7


@each_model
@pytest.mark.parametrize(
    "wrong",
    [
        {"population_size": 0},
        {"generations": 0},
        {"parsimony": -1},
        {"n_jobs": 0},
        {"function_set": ["plus"]},
        {"class_weight": "auto"},
        {"class_weight": {"0": 2}},
        {"class_weight": {0: -1}},
    ],
)
def test_a_wrong_parameter_is_named(model, wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        clone(model).set_params(**wrong).fit(X, Y)


def test_logits_need_a_program_for_each_class():
    with pytest.raises(ValueError, match="3 subpopulations"):
        ek.SimpleEvolution(ek.Subpopulation(ek.LogitEvaluator(X, Y))).evolve()


def test_a_search_on_few_rows_keeps_a_rare_class_and_the_class_shares():
    y = np.repeat([0, 1, 2], [3000, 1000, 4])
    data = np.random.default_rng(0).normal(size=(len(y), 1)) * 1e-3 + (y == 2)[:, None]
    model = ek.ClaSyCo(generations=60, max_samples=200, class_weight=None, parsimony=1e-4, random_state=0).fit(data, y)
    assert model.predict_proba(data[y < 2]).mean(axis=0)[0] == pytest.approx(0.75, abs=0.04)
    assert model.set_params(class_weight="balanced").fit(data, y).predict([[1]]).tolist() == [2]


def test_a_program_with_a_fitted_line_is_not_scored_without_it():
    ek.RegressionEvaluator(X, Y).evaluate_individual(tree := ek.Tree.parse("x0"))
    with pytest.raises(ValueError, match="fits no line"):
        ek.LogitEvaluator(X, Y > 0).evaluate_individual(tree)
