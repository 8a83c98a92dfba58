import pickle
import random
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from sklearn.tree import DecisionTreeClassifier, ExtraTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

import eckity_like as ek

X = np.random.default_rng(0).normal(size=(40, 12))
Y = X[:, 1] - X[:, 2]
ONE_SPLIT = [(np.arange(20), np.arange(20, 40))]
# Each column holds its own number, so an estimator can tell which it was given.
NUMBERS = np.tile(np.arange(12.0), (40, 1))


class Wants(BaseEstimator):
    def __init__(self, fewest=0):
        self.fewest = fewest

    def fit(self, X, y):
        if X.shape[1] < self.fewest:
            raise RuntimeError("too few")
        return self

    def score(self, X, y):
        return len({4, 9, 11} & set(X[0]))


def select(estimator, X, y, params=None, **options):
    options = {"cv": ONE_SPLIT, "random_state": 0, **options}
    return ek.GeneticFeatureSelector(estimator, **options).fit(X, y, **params or {})


def test_the_estimator_checks():
    check_estimator(ek.GeneticFeatureSelector(cv=2, max_evaluations=1))


def test_the_front_equals_brute_force():
    labels, groups = np.where(X[:, :3].sum(axis=1) > 0, "a", "b"), np.arange(40) % 4
    tree, params = DecisionTreeClassifier(random_state=0), {"sample_weight": np.arange(40) % 3}
    front = select(tree, X[:, :3], labels, params | {"groups": groups}, cv=GroupKFold(2)).pareto_front_

    def score(subset):
        return cross_val_score(tree, X[:, subset], labels, groups=groups, cv=GroupKFold(2), params=params).mean()

    best = [max(map(score, combinations(range(3), size))) for size in (1, 2, 3)]
    expected = {size: best[size - 1] for size in (1, 2, 3) if best[size - 1] > max([0, *best[: size - 1]])}
    assert dict(zip(front.n_features, front.mean_score, strict=True)) == pytest.approx(expected)
    assert not hasattr(tree, "tree_")


@pytest.mark.parametrize(("most", "budget"), [(None, 150), (3, 150), (2, 77)])
def test_subsets_are_new_and_lawful_and_the_best_is_found(most, budget):
    tried = []

    def scoring(model, X, y):
        tried.append(tuple(X[0]))
        return model.score(X, y)

    found = select(Wants(), NUMBERS, None, scoring=scoring, max_features=most, max_evaluations=budget)
    assert len(tried) == len(set(tried)) == found.n_evaluations_ == budget
    assert all(1 <= len(subset) <= (most or 12) for subset in tried)
    assert set(found.get_support(indices=True)) <= {4, 9, 11} and found.support_.sum() == (most or 3)


def test_five_of_a_thousand_are_kept_though_more_score_higher():
    rng = np.random.default_rng(0)
    wide, needed = rng.normal(size=(200, 1000)), [3, 200, 450, 700, 999]
    found = select(Ridge(), wide, wide[:, needed] @ [3, 2, 1, 1, 0.6] + rng.normal(size=200), cv=5, max_evaluations=20)
    assert found.get_support(indices=True).tolist() == needed == found.pareto_front_.query("chosen").indices.item()
    assert found.pareto_front_.n_features.max() > 10


def test_no_parsimony_takes_the_best_score():
    found = select(Ridge(), X, Y + X[::-1, 0], cv=KFold(2), parsimony=0, max_evaluations=10)
    assert found.pareto_front_.chosen.iloc[-1] and found.feature_price_ == 0


def test_a_frame_reaches_the_estimator_as_it_is():
    frame = pd.DataFrame(X[:, :8]).add_prefix("$ ").assign(word=pd.Categorical(["u", None] * 20), gap=[np.nan, 1] * 20)
    original = frame.copy()

    def scoring(model, X, y):
        assert X.equals(original.loc[X.index, X.columns])
        return len({"word", "gap"} & set(X))

    found = select(Wants(), frame, pd.Series(Y), scoring=scoring, max_evaluations=100).set_output(transform="pandas")
    assert (kept := found.pareto_front_.features.iloc[-1])[-2:] == ["word", "gap"]
    assert found.transform(frame).equals(original[kept]) and frame.equals(original)


@pytest.mark.parametrize("form", [sparse.coo_array, sparse.csr_matrix, np.ndarray.tolist, pd.DataFrame])
def test_other_forms_of_data(form):
    found = select(Ridge(), form(X), list(Y), cv=2, max_features=2, max_evaluations=6)
    assert found.get_support(indices=True).tolist() == [1, 2]
    assert len(pickle.dumps(found)) < X.nbytes


def test_the_seed_alone_decides():
    before = random.getstate(), np.random.get_state()[1:3]
    with parallel_config("threading"):
        one, two = (select(ExtraTreeRegressor(), X, Y, max_evaluations=40, n_jobs=n).pareto_front_ for n in (1, 2))
    assert one.equals(two)
    np.testing.assert_equal((random.getstate(), np.random.get_state()[1:3]), before)


def test_it_stops_by_itself_or_by_the_clock():
    assert 80 < select(Wants(), NUMBERS, Y).n_evaluations_ < 250
    assert select(Wants(), NUMBERS, Y, max_time=0).n_evaluations_ == 1


def test_errors():
    with pytest.warns(FitFailedWarning, match="too few"):
        found = select(Wants(fewest=4), NUMBERS, Y, on_error="worst", max_evaluations=50)
    assert found.pareto_front_.n_features.min() >= 4
    for params in ({"on_error": "raise"}, {"on_error": "worst", "max_features": 3}):
        with pytest.raises(RuntimeError, match="too few"):
            found.set_params(**params).fit(NUMBERS, Y)
        with pytest.raises(NotFittedError):
            found.get_support()
    with pytest.raises(ValueError, match="finite score"):
        select(Wants(), X[:, :2], Y, scoring=lambda *_: np.nan)


@pytest.mark.parametrize(
    "options",
    [{"max_features": 0}, {"parsimony": -1}, {"scoring": ["r2"]}, {"on_error": 0}, {"estimator": Ridge}, {"cv": []}],
)
def test_refusals(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        ek.GeneticFeatureSelector(**options).fit(X, Y)
