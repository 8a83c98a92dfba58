"""What the ensembles share: members, fitted or not, and stored outputs."""

import pickle

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from scipy.sparse import csr_array, dok_array
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, ShuffleSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

import eckity_like as ek

X, NUMBERS = load_iris(return_X_y=True)
Y = np.array(["z", "a", "m"])[NUMBERS]
TREES = [("a", DecisionTreeClassifier()), ("b", ExtraTreeClassifier())]
SMALL = [
    ek.ClassyEnsemble(TREES, cv=2),
    ek.ClassyEvolutionaryEnsemble(TREES, cv=2, population_size=4, generations=1),
    ek.OrderPruning(TREES, cv=2),
    ek.ClusterPruning(TREES, cv=2),
    ek.Lexigarden(TREES, cv=2),
    ek.DeepGOld(TREES, DecisionTreeClassifier(), cv=2),
    ek.SuperEnsemble(TREES),
    ek.Jungle([("a", ExtraTreesClassifier(3))], pruner=ek.OrderPruning()),
]
each = pytest.mark.parametrize("model", SMALL, ids=lambda model: type(model).__name__)


class Spy(ClassifierMixin, BaseEstimator):
    """Naive Bayes with its classes in reverse, which counts its calls."""

    def fit(self, X, y):
        assert not hasattr(self, "classes_")
        self.model_, self.calls_ = GaussianNB().fit(X, y), 0
        self.classes_ = self.model_.classes_[::-1]
        return self

    def predict_proba(self, X):
        self.calls_ += 1
        return self.model_.predict_proba(X)[:, ::-1]


@each
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks(model):
    results = check_estimator(clone(model).set_params(estimators=model.estimators[:1]))
    assert {result["status"] for result in results} <= {"passed", "skipped"}


@each
def test_one_seed_gives_one_model_and_nothing_else_changes(model):
    state = np.random.get_state()[1].copy(), np.random.get_state()[2]
    first = clone(model).set_params(random_state=0).fit(X[:, :2], Y)
    assert (np.random.get_state()[1] == state[0]).all() and np.random.get_state()[2] == state[1]
    with parallel_config("threading"):
        second = pickle.loads(pickle.dumps(clone(first).set_params(n_jobs=2).fit(X[:, :2], Y)))
    np.testing.assert_array_equal(first.predict_proba(X[:, :2]), second.predict_proba(X[:, :2]))
    assert all(member.random_state is None and not hasattr(member, "classes_") for _, member in first.estimators)


@pytest.mark.parametrize("cv", [3, ShuffleSplit(2, test_size=0.5)])
def test_unfitted_members_are_judged_on_rows_that_they_never_saw(cv):
    y = np.random.default_rng(0).integers(2, size=150)
    model = ek.OrderPruning([("memory", KNeighborsClassifier(1))], cv=cv, random_state=0).fit(X, y)
    assert model.member_scores_[0] < 0.7
    assert model.estimators_[0].n_samples_fit_ == 150


@pytest.mark.parametrize("wrap", [lambda model: model, FrozenEstimator])
def test_fitted_members_survive_cloning(wrap):
    spy = wrap(Spy().fit(X[::2], Y[::2]))
    model = ek.ClassyEnsemble([("spy", spy), ("new", DecisionTreeClassifier(max_depth=1))], k=2, cv=2)
    search = GridSearchCV(make_pipeline(model), {"classyensemble__new__max_depth": [2]}, cv=2, error_score="raise")
    spy_again, tree = search.fit(X[1::2], Y[1::2]).best_estimator_[0].estimators_
    assert spy_again is spy and tree.max_depth == 2
    assert cross_val_score(model, X[1::2], Y[1::2], cv=2).min() > 0.8
    with pytest.raises(ValueError, match="never refitted"):
        model.set_params(spy__anything=1)


def test_parameters_by_member_name():
    tree = DecisionTreeClassifier()
    model = ek.OrderPruning([("tree", tree), ("other", GaussianNB())], k=5, cv=2)
    model.set_params(tree__max_depth=2, other="drop")
    assert (model.get_params()["tree__max_depth"], tree.max_depth) == (2, None)
    assert model.fit(X, Y).members_ == ["tree"]
    assert ek.ClassyEnsemble().set_params(forest__n_estimators=3).get_params()["forest"].n_estimators == 3
    with pytest.raises(ValueError, match="Invalid parameter 'bush'"):
        model.set_params(bush__max_depth=2)


def test_members_with_other_classes_or_without_probabilities():
    spy, partial, hard = Spy().fit(X, Y), GaussianNB().fit(X[:100], Y[:100]), RidgeClassifier().fit(X, Y)
    stored = [
        spy.model_.predict_proba(X),
        np.insert(partial.predict_proba(X), 1, 0, axis=1),
        hard.predict(X)[:, None] == hard.classes_,
    ]
    model = ek.ClassyEnsemble([("spy", spy), ("partial", partial), ("hard", hard)], k=3)
    expected = ek.ClassyEnsemble("precomputed", k=3).fit(stored, Y).predict_proba(stored)
    np.testing.assert_allclose(model.fit(X, Y).predict_proba(X), expected)
    assert set(model.fit(X[:100], Y[:100]).predict(X)) == {"a", "m", "z"}


def test_only_chosen_members_run():
    good, bad = Spy().fit(X, Y), Spy().fit(X, np.roll(Y, 50))
    model = ek.ClassyEnsemble([("good", good), ("bad", bad)]).fit(X, Y)
    model.predict(X)
    assert (model.members_, good.calls_, bad.calls_) == (["good"], 2, 1)


def test_members_get_the_data_as_it_was_given():
    words, y = ["red one", "blue two"] * 4 + ["odd"], [True, False] * 4 + [True]
    by_column = make_pipeline(make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["a b"])), SVC())
    for member, data in [
        (make_pipeline(CountVectorizer(), MultinomialNB()), words),
        (by_column, pd.DataFrame({"a b": words}, index=range(9, 0, -1))),
        (DecisionTreeClassifier(), csr_array(np.c_[y] * 1.0)),
        (DecisionTreeClassifier(), np.c_[y, np.where(y, np.nan, 1)]),
    ]:
        assert ek.ClassyEnsemble([("m", member)], cv=2, random_state=0).fit(data, y).predict(data).tolist()[:8] == y[:8]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (ek.ClassyEnsemble([GaussianNB()]), "pairs"),
        (ek.ClassyEnsemble(TREES * 2), "unique"),
        (ek.ClassyEnsemble([("k", GaussianNB())]), "unique"),
        (ek.ClassyEnsemble([("m", GaussianNB)]), "classifier"),
        (ek.ClassyEnsemble([("m", LinearRegression().fit(X, NUMBERS))]), "classifier"),
        (ek.ClassyEnsemble([("m", SVC(kernel="precomputed"))]), "kernel"),
        (ek.ClassyEnsemble([("m", GaussianNB().fit(X, NUMBERS))]), "labels that the members were fitted on"),
        (ek.ClassyEnsemble(TREES, cv=[(range(150), range(9))]), "both parts"),
        (ek.ClassyEnsemble(TREES, cv="prefit"), "cv must be"),
        (ek.ClassyEnsemble(k=[0]), "k must be"),
        (ek.ClassyEnsemble(balance=2), "balance must be"),
        (ek.ClassyEnsemble(classes=[1, 2]), "classes must be"),
        (ek.OrderPruning(scoring="f1"), "scoring must be"),
        (ek.ClassyEvolutionaryEnsemble(fitness="speed"), "fitness must be"),
        (ek.DeepGOld(final_estimator=GaussianNB().fit(X, Y)), "must be unfitted"),
        (ek.Jungle(TREES), "RandomForestClassifier"),
        (ek.Jungle(pruner=ek.Lexigarden(TREES)), "without members"),
    ],
)
def test_mistakes_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, Y)


def test_the_default_members_take_a_table_and_no_stored_outputs():
    with pytest.raises(ValueError, match="precomputed"):
        ek.ClassyEnsemble().fit(CUBE, Y)
    # This kind of sparse matrix is a dict too.
    assert ek.SuperEnsemble(random_state=0).fit(dok_array(X[::10]), Y[::10]).score(X[::10], Y[::10]) == 1


def test_a_failed_fit_leaves_no_model_and_names_the_member():
    model = ek.OrderPruning([("bayes", GaussianNB())], cv=2).fit(X, Y)
    with pytest.raises(ValueError, match="member 'bayes'"):
        model.fit(X * np.nan, Y)
    with pytest.raises(NotFittedError):
        model.predict(X)


MATRICES = [GaussianNB().fit(X[:, [n]], Y).predict_proba(X[:, [n]]) for n in range(4)]
CUBE = np.stack(MATRICES, axis=1)


@each
def test_every_layout_of_stored_outputs_gives_one_result(model):
    model = clone(model).set_params(estimators="precomputed", random_state=0)
    expected = model.fit(CUBE, Y).predict_proba(CUBE)
    frames = {f"m{n}": pd.DataFrame(P, columns=["a", "m", "z"]).iloc[:, ::-1] for n, P in enumerate(MATRICES)}
    for layout in (MATRICES, CUBE.tolist(), np.asfortranarray(CUBE), frames):
        np.testing.assert_allclose(model.fit(layout, Y).predict_proba(layout), expected)
    np.testing.assert_allclose(model.predict_proba({name: frames[name] for name in model.members_[::-1]}), expected)
    rolled = CUBE[:, :, [1, 2, 0]]
    np.testing.assert_allclose(model.set_params(classes=["m", "z", "a"]).fit(rolled, Y).predict_proba(rolled), expected)


def test_stored_outputs_in_cross_validation_and_in_square_batches():
    model = ek.ClassyEnsemble("precomputed")
    assert cross_val_score(model, CUBE, Y, cv=2).min() > 0.9
    expected = model.fit(CUBE, Y).predict(CUBE[::40]).tolist()
    with pytest.raises(ValueError, match="two ways"):
        model.predict([P[::40] for P in MATRICES])
    assert model.fit(MATRICES, Y).predict([P[::40] for P in MATRICES]).tolist() == expected
    assert model.fit(list(CUBE), Y).predict(list(CUBE[::40])).tolist() == expected
    with pytest.raises(ValueError, match="fit got 4 models"):
        model.predict(CUBE[:, :3])


@pytest.mark.parametrize(
    ("stored", "y", "message"),
    [
        (np.array(MATRICES), Y, "y has 150 samples"),
        (np.dstack(MATRICES), Y, "each of the 3 classes"),
        (np.dstack(MATRICES[:3]), Y, "axes swapped"),
        (np.array([MATRICES[3][::10]] * 15), Y[::10], "axes swapped"),
        ([P[::40] for P in MATRICES], Y[::40], "two ways"),
        (np.hstack(MATRICES), Y, "cannot have the shape"),
        (CUBE[:100], Y[:100], "parameter classes"),
        (CUBE * 3, Y, "softmax"),
        (CUBE * np.nan, Y, "NaN"),
        ({"a": MATRICES[0], "b": MATRICES[1][1:]}, Y, "one length"),
        ({"a": pd.DataFrame(MATRICES[0], columns=list("xyz"))}, Y, "Name them after the labels"),
        ({"a": pd.DataFrame(MATRICES[0]), "b": pd.DataFrame(MATRICES[1])[::-1]}, Y, "different indexes"),
    ],
)
def test_stored_outputs_that_could_be_misread_are_refused(stored, y, message):
    with pytest.raises(ValueError, match=message):
        ek.ClassyEnsemble("precomputed").fit(stored, y)
