import json
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import eckity_like as ek
from eckity_like.core import clock
from eckity_like.estimators.classifiers.symbolic import classifier

FIXTURE = Path(__file__).with_name("version_1.json")


def fit(X, y, sample_weight=None, **parameters):
    return ek.SymbolicClassifier(random_state=0, **parameters).fit(X, y, sample_weight)


def normal(n, d=4):
    return np.random.default_rng(0).normal(size=(n, d))


def codes(n, levels, d):
    return np.random.default_rng(0).integers(levels, size=(n, d))


def draw(chances):
    return np.random.default_rng(1).random(len(chances)) < chances


def shape_of(formula):
    return re.sub(r"(?<![\w.*])\d[\d.]*(e[+-]\d+)?", "c", formula)


@pytest.fixture(scope="module")
def mixed():
    frame = pd.DataFrame(normal(600), columns=["age", "1.0 `dose`", "where", "pi"])
    frame["where"] = codes(600, 4, 1)
    labels = np.where(frame["where"] == 2, "b'", np.where(np.sin(3 * frame.age) > frame["1.0 `dose`"], "a", "c"))
    return frame, labels, fit(frame, labels, max_terms=8, max_evaluations=8000)


@parametrize_with_checks([ek.SymbolicClassifier(max_evaluations=100, max_terms=6, max_factors=1)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("X", "rule", "shape"),
    [
        (normal(500), lambda x: draw(expit(3 * x[0] - 1.5 * x[1] + 1)), r"c \* x0 - c \* x1 \+ c"),
        (normal(500), lambda x: x[0] * x[1] > 0, r"c \* x0 \* x1( . c)?"),
        (normal(500), lambda x: x[0] ** 2 + x[2] ** 2 > 1.4, r"c \* x.\*\*2 \+ c \* x.\*\*2 - c"),
        (
            codes(500, 10, 4),
            lambda x: (x[0] > 2) & (x[3] < 6),
            r"c \* where\(x0 > c, c, c\) \* where\(x3 <= c, c, c\) - c",
        ),
        (codes(500, 7, 4), lambda x: x[1] == 2, r"c \* where\(abs\(x1 - c\) <= c, c, c\) - c"),
        (codes(500, 2, 12), lambda x: x[1:11:2].sum(axis=0) % 2, r"c( \* where\(x[13579] > c, c, -c\)){5}( . c)?"),
    ],
    ids=["logistic", "product", "circle", "box", "category", "parity"],
)
def test_a_simple_problem_gets_its_short_formula(X, rule, shape):
    model = fit(X, rule(X.T))
    assert model.formulas_[0] == "0"
    assert re.fullmatch(shape, shape_of(model.formulas_[1])), model.formulas_[1]


def test_a_pair_that_only_matters_together_is_found_among_many_columns():
    X = codes(1600, 3, 300)
    y = draw(np.where((X[:, 17] == 1) ^ (X[:, 203] == 1), 0.85, 0.15))
    assert fit(X[:800], y[:800]).score(X[800:], y[800:]) > 0.8


def test_a_faint_contrast_between_like_columns_is_found():
    X = 100 * normal(600, 1) + np.random.default_rng(1).normal(size=(600, 10)) / 10
    y = X[:, :5].sum(axis=1) > X[:, 5:].sum(axis=1)
    assert fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.93


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e9), (1e-200, 0), (1e300, 0), (1e-3, -1e6)])
def test_units_do_not_matter(scale, offset):
    X = normal(900, 3)
    y = np.where(X[:, 2] > 1, 2, X[:, 0] * X[:, 1] > 0.2)
    X = X * scale + offset
    assert fit(X[:500], y[:500], max_evaluations=2000).score(X[500:], y[500:]) > 0.94


def test_an_outlier_does_not_hide_a_column():
    X = normal(600, 2)
    y = X[:, 0] + X[:, 1] > 0
    X[0, 0], y[0] = 1e12, False
    assert fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.93


@pytest.mark.parametrize("class_weight", [None, "balanced", {True: 3}])
def test_probabilities_are_those_of_the_weighted_classes(class_weight):
    X = normal(8000, 3)
    logits = 1.5 * X[:, 0] + 2 * (X[:, 1] > 0.5) - 3.5
    y = draw(expit(logits))
    boost = {"None": 1, "balanced": (~y).sum() / y.sum()}.get(str(class_weight), 3)
    model = fit(X, y, class_weight=class_weight)
    assert np.abs(model.predict_proba(X)[:, 1] - expit(logits + np.log(boost))).mean() < 0.025


def test_a_very_rare_class_is_found():
    X = normal(9000, 3)
    y = (X[:, 0] > 0).astype(int)
    y[::500] = 2
    X[::500, 1] += 6
    assert balanced_accuracy_score(y[4000:], fit(X[:4000], y[:4000]).predict(X[4000:])) > 0.95


def test_classes_of_one_row_and_constant_columns():
    assert fit([[0.0], [1.0]], ["a", "b"]).predict([[0], [1]]).tolist() == ["a", "b"]
    model = fit(np.ones((40, 2)), np.arange(40) < 10, class_weight=None)
    assert model.predict_proba([[1, 5]])[0] == pytest.approx([0.75, 0.25], abs=0.01)


def test_repeated_rows_of_few_levels_are_evidence():
    X = codes(2000, 2, 2)
    y = draw(np.where(X[:, 0] == X[:, 1], 0.7, 0.3))
    assert fit(X, y).predict_proba([[0, 0], [0, 1]])[:, 1] == pytest.approx([0.7, 0.3], abs=0.05)


@pytest.mark.parametrize("weights", [(1e-9, 1e-9), (1000, 1000), (1, 4)])
def test_weights_and_oversampling_are_not_evidence(weights):
    X, y = normal(300), draw(np.full(300, 0.2))
    chances = fit(X, y, np.where(y, weights[1], weights[0])).predict_proba(X)
    assert np.abs(chances - 0.5).mean() < 0.1


def test_far_rows_get_probabilities(mixed):
    frame, _, model = mixed
    for factor in (1e3, -1e9, 1e300):
        assert model.predict_proba(frame * factor).sum(axis=1) == pytest.approx(1)


def test_limits_hold(mixed):
    frame, labels, _ = mixed
    model = fit(frame.to_numpy(), labels, max_terms=2, max_factors=1, max_evaluations=2000)
    assert 0 < model.n_evaluations_ <= 2000
    for expression in model.to_sympy():
        terms = [term for term in sympy.Add.make_args(expression) if term.free_symbols]
        assert len(terms) <= 2
        assert all(len(term.free_symbols) == 1 for term in terms)


def test_the_clock_ends_a_search(mixed, monkeypatch):
    frame, labels, _ = mixed
    monkeypatch.setattr(clock, "now", iter(range(10**9)).__next__)
    model = fit(frame, labels, max_time=0.5)
    assert model.n_evaluations_ == 0
    assert model.score(frame, labels) > 0.5


def test_a_sample_of_many_rows_keeps_the_class_shares(monkeypatch):
    monkeypatch.setattr(classifier, "_MOST_ROWS", 1000)
    X = normal(10_000, 2)
    y = draw(expit(X[:, 0] - 3))
    assert fit(X, y, class_weight=None).predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), rel=0.15)


def test_the_result_depends_on_the_seed_alone(mixed):
    frame, labels, model = mixed
    assert clone(model).set_params(n_jobs=2).fit(frame[::-1], labels[::-1]).formulas_ == model.formulas_


def test_every_export_agrees_with_the_model(mixed):
    frame, labels, model = mixed
    logits = model.predict_logits(frame)
    assert model.score(frame, labels) > 0.9
    assert model.predict_proba(frame) == pytest.approx(softmax(logits, axis=1))
    for copy in (ek.SymbolicClassifier.from_json(model.to_json()), pickle.loads(pickle.dumps(model))):
        assert copy.formulas_ == model.formulas_
        assert (copy.predict_logits(frame) == logits).all()
        assert (copy.predict(frame) == model.predict(frame)).all()
    exec(model.to_python(), module := {})  # noqa: S102
    assert module["predict_logits"](frame) == pytest.approx(logits)
    for expression, column in zip(model.to_sympy(), logits.T, strict=True):
        function = sympy.lambdify(list(map(sympy.Symbol, frame)), expression)
        assert function(*frame.to_numpy().T) == pytest.approx(column)
    assert len(model.to_latex(2)) == 3
    assert len(pickle.dumps(model)) < frame.to_numpy().nbytes


@pytest.mark.parametrize("labels", [[5, 7], [False, True], [1.0, 2.0], np.array(["no", "yes"], object)])
def test_labels_survive_json(labels):
    X = codes(40, 2, 1)
    y = np.array(labels)[X[:, 0]]
    predicted = ek.SymbolicClassifier.from_json(fit(X, y).to_json()).predict(X)
    assert repr(predicted.tolist()) == repr(y.tolist())


def test_version_1_loads():
    model = ek.SymbolicClassifier.from_json(FIXTURE.read_text())
    frame = pd.DataFrame({"age": [70, 20], "blood group": [2, 0]})
    assert model.predict_logits(frame) == pytest.approx(np.array([[0, 4.5, -1], [0, -2, 1.5]]))
    assert model.predict(frame).tolist() == ["ill", "well"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "upgrade"),
        ({"format": "eckity_like.SymbolicRegressor"}, "format"),
        ({"classes": ["a", "a", "b"]}, "classes"),
        ({"classes": ["a", 1, [2]]}, "classes"),
        ({"formulas": ["0"]}, "formulas"),
        ({"formulas": ["0", "0", "height"]}, "height"),
        ({"formulas": ["0", "0", "print(age)"]}, "print"),
        ({"n_features": 3}, "feature_names"),
    ],
)
def test_damaged_json_is_refused(change, message):
    with pytest.raises(ValueError, match=f"Cannot load this SymbolicClassifier.*{message}"):
        ek.SymbolicClassifier.from_json(json.dumps(json.loads(FIXTURE.read_text()) | change))


@pytest.mark.parametrize(
    "wrong",
    [
        {"max_time": 0},
        {"max_evaluations": 1.5},
        {"max_terms": 0},
        {"max_terms": 10**6},
        {"max_factors": 17},
        {"n_jobs": 0},
    ],
)
def test_wrong_parameters_are_refused_by_name(wrong):
    with pytest.raises((TypeError, ValueError), match=next(iter(wrong))):
        fit([[0], [1]], [0, 1], **wrong)
