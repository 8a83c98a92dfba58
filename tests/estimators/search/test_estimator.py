import pickle
import random

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from scipy import stats
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, RandomizedSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator
from sklearn.utils.validation import check_is_fitted

import eckity_like as ek

X = np.random.default_rng(0).normal(size=(24, 2))
Y = X[:, 0] - X[:, 1] + X[:, 0] ** 2
ONE_SPLIT = [(np.arange(12), np.arange(12, 24))]


class Bowl(BaseEstimator):
    def __init__(self, a=0, b=0, c=None, fails_above=np.inf):
        self.a, self.b, self.c, self.fails_above = a, b, c, fails_above

    def fit(self, X, y):
        if self.a > self.fails_above:
            raise RuntimeError("too large")
        return self

    def score(self, X, y):
        return -((self.a - 3) ** 2) - (self.b - 7) ** 2 - (self.c != "best")


def search(space, n_iter=20, estimator=None, **options):
    options = {"cv": ONE_SPLIT, "random_state": 0, **options}
    return ek.EvolutionarySearchCV(estimator or Bowl(), space, n_iter=n_iter, **options).fit(X, Y)


def test_the_estimator_checks():
    check_estimator(
        ek.EvolutionarySearchCV(Ridge(), {"alpha": ek.LogFloat(0.1, 1)}, n_iter=1, cv=2, error_score="raise")
    )


def test_it_finds_what_random_search_does_not():
    space = {"a": stats.uniform(-10, 20), "b": stats.randint(-10, 11), "c": [None, "best", 2]}
    found = search(space, 70)
    assert found.best_params_ == {"a": pytest.approx(3, abs=0.3), "b": 7, "c": "best"}
    assert type(found.best_params_["b"]) is int


@pytest.mark.filterwarnings("ignore:The total space")
@pytest.mark.parametrize(
    ("space", "n_iter", "expected"),
    [
        ({}, 3, 1),
        ({"a": [1, 1, 1.0, True, np.int64(1)]}, 9, 3),
        ({"a": ek.Float(1, 1), "b": ek.Choice([1, 2]), "c": [{"k": [1]}, {"k": [1]}, None]}, 9, 4),
        ([{"a": [1, 2]}, {"a": ek.Integer(2, 3)}, {"b": [2]}], 9, 4),
        ({"a": range(5), "b": np.arange(5)}, 24, 24),
        ({"a": stats.binom(19, 0.01)}, 19, 19),
        ({"a": stats.binom(19, 0.01)}, 25, 20),
        ({"a": stats.poisson(0.1)}, 15, 15),
        ({"a": stats.rv_discrete(values=([0.5, 90], [0.999, 0.001]))}, 5, 2),
        ({"a": range(10**12), "b": stats.norm(), "c": stats.dirichlet([1])}, 14, 14),
        ([{"a": ek.LogFloat(1, 9)}, {"c": list("xyz")}], 20, 20),
    ],
)
def test_exactly_n_iter_distinct_candidates_or_all(space, n_iter, expected):
    tried = search(space, n_iter, scoring=lambda model, X, y: -model.a).cv_results_["params"]
    assert len(tried) == len(set(map(repr, tried))) == expected


def test_results_equal_a_grid_search_over_the_same_candidates():
    frame, labels = pd.DataFrame(X, columns=["a b", "$"]), np.where(Y > 0.5, "yes", "no")
    tree = DecisionTreeClassifier(random_state=0)
    space = [{"model": [tree], "model__min_samples_leaf": ek.Integer(1, 20)}, {"model": ek.Choice([GaussianNB()])}]
    pipeline = Pipeline([("model", GaussianNB())])
    options = {"scoring": ["accuracy", "roc_auc"], "refit": "roc_auc", "cv": GroupKFold(2)}
    params = {"groups": np.arange(24) % 4, "model__sample_weight": np.arange(24) + 1}
    ours = ek.EvolutionarySearchCV(pipeline, space, n_iter=11, random_state=0, **options).fit(frame, labels, **params)
    grid = [{name: [value] for name, value in candidate.items()} for candidate in ours.cv_results_["params"]]
    theirs = GridSearchCV(pipeline, grid, **options).fit(frame, labels, **params)
    assert ours.cv_results_.keys() == theirs.cv_results_.keys()
    for name in filter(lambda name: "_test_" in name, ours.cv_results_):
        assert ours.cv_results_[name].tolist() == theirs.cv_results_[name].tolist()
    assert (pickle.loads(pickle.dumps(ours)).predict_proba(frame) == theirs.predict_proba(frame)).all()
    assert tree.min_samples_leaf == 1 and not hasattr(tree, "tree_")


@pytest.mark.parametrize(("refit", "sign"), [("down", -1), (False, 1), (lambda results: 0, 1)])
def test_the_metric_that_steers(refit, sign):
    found = search({"a": ek.Float(-1, 1)}, scoring=lambda model, X, y: {"up": model.a, "down": -model.a}, refit=refit)
    assert sign * np.median(found.cv_results_["param_a"].data[10:]) > 0.5


@pytest.mark.parametrize("cv", [KFold(2, shuffle=True), (split for split in ONE_SPLIT)])
def test_all_candidates_meet_the_same_splits(cv):
    found = search({"a": ek.Float(0, 1)}, cv=cv, scoring=lambda model, X, y: y.sum())
    assert len(set(found.cv_results_["split0_test_score"])) == 1


@pytest.mark.filterwarnings("ignore:One or more of")
@pytest.mark.parametrize("error_score", [np.nan, -99])
def test_generations_that_fail_whole_are_recorded(error_score):
    options = {"error_score": error_score, "return_train_score": True, "cv": ONE_SPLIT}
    with pytest.warns(FitFailedWarning, match="too large") as caught:
        ours = search({"a": range(21)}, 20, Bowl(fails_above=1), n_offspring=1, **options)
        grid = {"a": [candidate["a"] for candidate in ours.cv_results_["params"]]}
        theirs = GridSearchCV(Bowl(fails_above=1), grid, **options).fit(X, Y)
    assert any("Every fit of" in str(warning.message) for warning in caught)
    assert len(grid["a"]) == 20 and ours.best_params_ == theirs.best_params_
    for name in filter(lambda name: "time" not in name, theirs.cv_results_):
        np.testing.assert_array_equal(ours.cv_results_[name], theirs.cv_results_[name])


def test_a_failed_fit_leaves_nothing():
    found = search({"a": ek.Float(0, 1)}, 14).set_params(estimator__fails_above=-1)
    with pytest.raises(ValueError, match=r"(?s)fits failed.*too large"):
        found.fit(X, Y)
    with pytest.raises(NotFittedError):
        check_is_fitted(found)
    with pytest.raises(RuntimeError, match="too large"):
        found.set_params(error_score="raise").fit(X, Y)


def test_the_seed_alone_decides():
    space, before = {"a": stats.norm(), "b": ek.Integer(0, 9)}, (random.getstate(), np.random.get_state()[1:3])
    first = search(space)
    with parallel_config("threading"):
        assert clone(first).set_params(n_jobs=2).fit(X, Y).cv_results_["params"] == first.cv_results_["params"]
    assert search(space, random_state=None).cv_results_["params"] != first.cv_results_["params"]
    np.testing.assert_equal((random.getstate(), np.random.get_state()[1:3]), before)


def test_it_takes_every_parameter_of_randomized_search():
    assert RandomizedSearchCV(Bowl(), {}).get_params().keys() < ek.EvolutionarySearchCV(Bowl(), {}).get_params().keys()


@pytest.mark.parametrize(
    ("space", "options", "message"),
    [
        ({"a": 3}, {}, "'a' must be a list"),
        ({"c": "best"}, {}, "'c' must be a list"),
        ({"a": []}, {}, "one or more values"),
        ({"a": ek.LogFloat(0, 1)}, {}, "above zero"),
        ({"a": stats.loguniform(2, 1)}, {}, "invalid arguments"),
        ([], {}, "one or more dicts"),
        ({"z": [1]}, {}, "Invalid parameter 'z'"),
        ({}, {"n_offspring": 0}, "n_offspring"),
        ({}, {"n_iter": 0}, "n_iter"),
    ],
)
def test_refusals(space, options, message):
    with pytest.raises(ValueError, match=message):
        search(space, **options)
