import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import eckity_like as ek

X = np.random.default_rng(0).normal(size=(90, 3))
Y = X[:, 0] * X[:, 1]
THIRDS = np.digitize(X[:, 0], [-0.5, 0.5])


def small(evaluator, creator=None, generations=10, **options):
    subpopulation = ek.Subpopulation(evaluator, creator, population_size=50, **options)
    return ek.SimpleEvolution(subpopulation, max_generation=generations, random_seed=0)


@parametrize_with_checks(
    [
        ek.SKRegressor(),
        ek.SKClassifier(),
        ek.SKRegressor(small(ek.RegressionEvaluator(), ek.GrowCreator((1, 2), ["add", "sub", "mul"]), 5)),
        ek.SKClassifier(small(ek.ClassificationEvaluator(), ek.GrowCreator((1, 2), ["add", "sub", "mul"]), 5)),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("model", "data", "least"),
    [
        (ek.SKRegressor, datasets.load_diabetes(return_X_y=True), 0.35),
        (ek.SKRegressor, datasets.make_friedman1(300, noise=1, random_state=0), 0.6),
        (ek.SKRegressor, datasets.make_friedman2(300, random_state=0), 0.95),
        (ek.SKClassifier, datasets.load_iris(return_X_y=True), 0.9),
        (ek.SKClassifier, datasets.make_circles(200, noise=0.1, factor=0.5, random_state=0), 0.9),
    ],
    ids=["diabetes", "friedman1", "friedman2", "iris", "circles"],
)
def test_defaults_generalise_in_every_fold(model, data, least):
    assert cross_val_score(model(random_state=0), *data, cv=3).min() > least


@pytest.mark.parametrize(
    "labels",
    [["b", "c", "a"], [7, 5, 5], [False, False, True], [-1.0, 3.0, 1e6], pd.Categorical(["z", "y", "x"])],
    ids=lambda labels: str(list(labels)),
)
def test_labels_come_back_as_they_were_given(labels):
    y = pd.Series(labels).take(THIRDS)
    model = ek.SKClassifier(small(ek.ClassificationEvaluator())).fit(X, y)
    predicted = model.predict(X)
    assert model.classes_.tolist() == sorted(set(labels))
    assert predicted.dtype == np.asarray(y).dtype
    assert np.mean(predicted == y) > 0.85
    np.testing.assert_array_equal(model.classes_[model.predict_proba(X).argmax(axis=1)], predicted)


def test_many_classes():
    y = np.random.default_rng(0).permutation(12).repeat(10)
    data = np.column_stack([np.arange(12).repeat(10) + np.resize([-0.1, 0.1], 120), np.ones(120)])
    assert ek.SKClassifier(small(ek.ClassificationEvaluator())).fit(data, y).score(data, y) == 1


def test_column_names_are_kept_and_checked():
    frame = pd.DataFrame(X, columns=["mass (kg)", "x0", "a`b"])
    model = ek.SKRegressor(small(ek.RegressionEvaluator())).fit(frame, Y)
    best = model.algorithm_.best_of_run_
    assert {"mass (kg)", "x0"} <= set(best.nodes)
    np.testing.assert_array_equal(ek.Tree.parse(str(best)).execute(frame), model.predict(frame))
    np.testing.assert_allclose(model.predict(frame), Y, atol=1e-12)
    for wrong in (frame.iloc[:, ::-1], frame.iloc[:, :2]):
        with pytest.raises(ValueError, match="feature names should match"):
            model.predict(wrong)


def test_too_few_columns_are_refused():
    with pytest.raises(ValueError, match="expecting 3 features"):
        ek.SKRegressor(small(ek.RegressionEvaluator())).fit(X, Y).predict(X[:, :2])


def test_fit_runs_a_copy_on_its_own_data_and_keeps_none():
    algorithm = small(ek.RegressionEvaluator(pd.DataFrame({"other": [1, 2]}), [0, 0])).evolve()
    before, data = str(algorithm.best_of_run_), np.random.default_rng(0).normal(size=(50_000, 3))
    model = ek.SKRegressor(algorithm).fit(data, np.sin(data[:, 0]))
    assert str(algorithm.best_of_run_) == before
    stored = pickle.dumps(model)
    assert len(stored) < data.nbytes / 10
    error = np.mean((pickle.loads(stored).predict(data) - np.sin(data[:, 0])) ** 2)
    assert error == pytest.approx(model.algorithm_.best_of_run_.get_pure_fitness(), rel=1e-12)


def test_random_state_overrides_the_algorithms_seed():
    algorithm = small(ek.RegressionEvaluator(), generations=0)
    seeds = [ek.SKRegressor(algorithm, state).fit(X, Y).algorithm_.random_seed_ for state in (None, 5)]
    assert seeds == [0, 5]


def test_grid_search_reaches_nested_parameters_inside_a_pipeline():
    algorithm = small(ek.RegressionEvaluator(), generations=2, operators_sequence=[ek.SubtreeCrossover(0.9)])
    prefix = "skregressor__algorithm__population__"
    grid = {"population_size": [1, 150], "operators_sequence__0__probability": [0.3], "creators__max_size": [7]}
    pipeline = make_pipeline(StandardScaler(with_mean=False), ek.SKRegressor(algorithm))
    search = GridSearchCV(pipeline, {prefix + name: values for name, values in grid.items()}, cv=2).fit(X, Y)
    fitted = search.best_estimator_[-1].algorithm_.population.sub_populations[0]
    assert (len(fitted.individuals), fitted.get_operators_sequence()[0].probability) == (150, 0.3)
    assert max(tree.size() for tree in fitted.individuals) <= 7
    assert algorithm.get_params()["population__operators_sequence__0__probability"] == 0.9


def test_the_default_algorithm_can_be_tuned():
    model = ek.SKClassifier().set_params(algorithm__max_generation=2).fit(X, THIRDS)
    assert model.algorithm_.final_generation_ == 2


@pytest.mark.parametrize("name", ["size", "algorithm__population_size", "algorithm__population__evaluator__metrc"])
def test_an_unknown_parameter_raises(name):
    with pytest.raises(ValueError, match=name.split("__")[-1]):
        GridSearchCV(ek.SKRegressor(), {name: [1]}, cv=2).fit(X, Y)


class OwnError(ek.SimpleIndividualEvaluator):
    def set_context(self, context):
        self.X, self.y = context

    def evaluate_individual(self, individual):
        return np.abs(individual.execute(self.X) - self.y).max()


class OwnMistakes(OwnError):
    def evaluate_individual(self, individual):
        return np.mean((individual.execute(self.X) > 0) != self.y)


def test_a_users_evaluator_gets_the_rows_in_order_with_weights_as_repeats():
    model = ek.SKRegressor(small(OwnError(), ek.HalfCreator((1, 2))))
    counts = np.arange(90) % 3
    model.fit(pd.DataFrame(X, columns=list("abc")), Y, counts)
    np.testing.assert_array_equal(model.algorithm_.population.sub_populations[0].evaluator.y, Y.repeat(counts))
    assert model.algorithm_.execute(a=2, b=3) == 6
    with pytest.raises(ValueError, match="whole numbers"):
        model.fit(X, Y, counts / 2)


def test_a_users_evaluator_classifies_by_the_sign_of_the_output():
    y = np.where(Y > 0, "up", "down")
    assert ek.SKClassifier(small(OwnMistakes(), ek.HalfCreator((1, 2)))).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(
    ("algorithm", "complaint"),
    [
        ("gp", "must be an Algorithm"),
        (small(ek.ClassificationEvaluator()), "must be a RegressionEvaluator"),
        (small(ek.Tree.size, ek.HalfCreator()), "set_context"),
    ],
)
def test_an_unfit_algorithm_is_refused(algorithm, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        ek.SKRegressor(algorithm).fit(X, Y)


def test_the_fitted_algorithm_knows_integer_column_labels():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=[2, 0, 1])
    model = ek.SKRegressor(random_state=0).set_params(algorithm__max_generation=3).fit(frame, frame[2] * frame[1])
    assert np.array_equal(model.algorithm_.execute(frame), model.predict(frame))
