"""What the estimators make of targets and of groups."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, load_digits, load_iris
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from xgboost import XGBClassifier

import eckity_like as ek
from eckity_like.estimators.splits import splits_of
from eckity_like.estimators.targets import is_quantity

X = np.random.default_rng(0).uniform(1, 5, (400, 8))
IRIS, SPECIES = load_iris(return_X_y=True)
DIGITS, FIGURES = load_digits(return_X_y=True)


@pytest.mark.parametrize(
    ("X", "y", "expected"),
    [
        (X, np.rint(X[:, 0] * X[:, 1]).astype(int), True),
        (X * 1e200, np.rint(2 * (X[:, 0] - 3) ** 2).astype(int), True),
        (X, np.rint(X[:, 0]), True),
        (X, np.rint(X[:, 0] - 3) * np.sign(X[:, 1] - 3), True),
        (X, np.arange(400) % 10, False),
        (X, np.array([3, 0, 5, 1, 7, 2, 6, 4])[(2 * X[:, 0] - 2).astype(int)], False),
        (X, (X[:, 0] > 3) * 1.0, False),
        (IRIS, SPECIES, False),
        (DIGITS, FIGURES, False),
        (DIGITS, FIGURES * 1.0, False),
    ],
)
def test_counts_are_told_from_class_numbers(X, y, expected):
    assert is_quantity(X, y, np.ones(len(y))) is expected


@pytest.mark.parametrize("dtype", [int, float, object])
def test_the_selector_regresses_on_counts_of_any_dtype_and_takes_weights(dtype):
    y = np.rint(X[:, :3].sum(axis=1)).astype(dtype)
    selector = ek.GeneticFeatureSelector(cv=2, max_evaluations=12, random_state=0)
    assert selector.fit(X, y, sample_weight=X[:, 7]).get_support(indices=True).tolist() == [0, 1, 2]
    assert selector.pareto_front_.mean_score.max() > 0.95


def test_rows_sorted_by_the_target_do_not_spoil_the_selectors_folds():
    X, y = load_diabetes(return_X_y=True)
    selector = ek.GeneticFeatureSelector(Ridge(0.01), max_evaluations=8, random_state=0).fit(X[y.argsort()], np.sort(y))
    assert selector.pareto_front_.mean_score.max() > 0.4


@pytest.mark.parametrize("has_classes", [False, True])
def test_a_number_of_folds_keeps_groups_whole(has_classes):
    groups = np.arange(150) % 12
    splits = splits_of(3, IRIS, SPECIES, groups, has_classes, 0)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(150))
    assert not any(set(groups[train]) & set(groups[test]) for train, test in splits)


def test_with_groups_a_member_earns_nothing_by_remembering_twins():
    twins, y = np.tile(X[:100], (3, 1)), np.tile(np.arange(100) % 2, 3)
    model = ek.OrderPruning([("nearest", KNeighborsClassifier(1))], random_state=0)
    assert model.fit(twins, y).selection_score_ > 0.9
    assert model.fit(twins, y, groups=np.arange(300) % 100).selection_score_ < 0.7
    with pytest.raises(ValueError, match="number of groups"):
        ek.SymbolicTransformer().fit(twins, twins[:, 0], groups=pd.Series(np.arange(300) % 2))


def test_xgboost_takes_any_labels():
    y, trees = np.array(["z", "a", "m"])[SPECIES], XGBClassifier(n_estimators=3, n_jobs=1)
    assert ek.DeepGOld([("trees", trees)], trees, random_state=0).fit(IRIS, y).score(IRIS, y) > 0.9
    assert (
        ek.GeneticFeatureSelector(trees, max_evaluations=2, random_state=0).fit(IRIS, y).pareto_front_.mean_score.max()
        > 0.8
    )
    transformer = ek.SymbolicTransformer(1, estimator=trees, cv=2, population_size=2, generations=1)
    assert transformer.fit_transform(IRIS, y).shape == (150, 1)


@pytest.mark.parametrize("other", [GaussianNB(), GaussianNB().fit(IRIS, SPECIES + 1)])
def test_a_member_that_counts_from_zero_is_refused_whatever_its_company(other):
    members = [("zero", GaussianNB().fit(IRIS, SPECIES)), ("other", other)]
    with pytest.raises(ValueError, match=r"'zero' knows the labels \[0, 1, 2\], and y has \[1, 2, 3\]"):
        ek.OrderPruning(members).fit(IRIS, SPECIES + 1)
