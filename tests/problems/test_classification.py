import numpy as np
import pandas as pd
import pytest
from sklearn import datasets, metrics
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import eckity_like as ek

X, IRIS = datasets.load_iris(return_X_y=True)
NAMES = np.array(["setosa", "versicolor", "virginica"])[IRIS]
TWO = np.where(IRIS == 1, 7, 5)
WEIGHTS = np.random.default_rng(0).uniform(0.1, 2, 150)


def evolve(evaluator, generations=5, size=40, **options):
    subpopulation = ek.Subpopulation(evaluator, population_size=size, **options)
    return ek.SimpleEvolution(subpopulation, max_generation=generations, random_seed=0).evolve()


@pytest.mark.parametrize("y", [NAMES, TWO], ids=["three", "two"])
def test_probabilities_are_those_of_a_discriminant_on_the_output(y):
    evaluator, tree = ek.ClassificationEvaluator(X, y), ek.Tree.parse("x1 * x2")
    output = tree.execute(X)[:, None]
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(output, y).predict_proba(output)
    np.testing.assert_allclose(evaluator.predict_proba(tree, X), expected, atol=1e-12)
    assert evaluator.evaluate_individual(tree) == pytest.approx(metrics.log_loss(y, expected))


@pytest.mark.parametrize(
    ("metric", "y", "probabilities", "higher"),
    [
        (None, NAMES, True, False),
        (None, TWO, True, False),
        (metrics.log_loss, NAMES, True, False),
        (metrics.brier_score_loss, TWO == 7, True, False),
        (metrics.roc_auc_score, TWO, True, True),
        (metrics.accuracy_score, NAMES, False, True),
        (metrics.accuracy_score, TWO, False, True),
        (metrics.zero_one_loss, NAMES, False, False),
        (metrics.f1_score, TWO == 7, False, True),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_fitness_is_the_metric_of_the_predictions(metric, y, probabilities, higher):
    evaluator = ek.ClassificationEvaluator(X, y, metric, WEIGHTS)
    best = evolve(evaluator, 2).best_of_run_
    predicted = evaluator.predict_proba(best, X) if probabilities else evaluator.predict(best, X)
    predicted = predicted[:, 1] if predicted.shape[1:] == (2,) else predicted
    assert best.get_pure_fitness() == pytest.approx((metric or metrics.log_loss)(y, predicted, sample_weight=WEIGHTS))
    assert best.fitness.higher_is_better == higher


@pytest.mark.parametrize("metric", [metrics.adjusted_rand_score, metrics.normalized_mutual_info_score])
def test_a_metric_that_ignores_the_names_of_classes_is_maximised(metric):
    assert ek.ClassificationEvaluator(X, IRIS, metric).stated_direction() is True


@pytest.mark.parametrize("metric", [None, metrics.accuracy_score, metrics.zero_one_loss])
@pytest.mark.parametrize("y", [NAMES, TWO], ids=["three", "two"])
def test_undefined_formulas_rank_last(metric, y):
    seeds = ["log(x0 - 5)", "exp(exp(x0 * x0))", "exp(x0 * 80)", "1"]
    run = evolve(ek.ClassificationEvaluator(X, y, metric), 0, 4, individuals=seeds)
    assert (str(run.best_of_run_), run.history_["n_failed"][0]) == ("1.0", 3)


def test_probabilities_stay_valid_on_any_input():
    evaluator = ek.ClassificationEvaluator([[1], [1], [2], [2]], [0, 0, 1, 1])
    probabilities = evaluator.predict_proba(ek.Tree.parse("sqrt(x0)"), [[1], [1e308], [np.inf], [-1]])
    np.testing.assert_allclose(probabilities, [[1, 0], [0, 1], [0, 1], [0.5, 0.5]], atol=1e-9)


def test_a_constant_predicts_the_shares_of_the_classes():
    np.testing.assert_allclose(
        ek.ClassificationEvaluator(X, TWO).predict_proba(ek.Tree.parse("0.1"), X[:1]), [[2 / 3, 1 / 3]]
    )


def test_scoring_on_other_data_does_not_refit():
    evaluator = ek.ClassificationEvaluator(X[::2], NAMES[::2])
    best, swapped = evolve(evaluator).best_of_run_, NAMES[::-2]
    expected = np.mean(evaluator.predict(best, X[1::2]) == swapped)
    assert ek.ClassificationEvaluator(X[1::2], swapped, metrics.accuracy_score).evaluate_individual(
        best
    ) == pytest.approx(expected)
    with pytest.raises(ValueError, match="fitted to 3 classes"):
        ek.ClassificationEvaluator(X, TWO).evaluate_individual(best)


def test_a_subclass_can_score_its_own_predictions():
    class Mistakes(ek.ClassificationEvaluator):
        def evaluate_individual(self, individual):
            return np.sum(self.predict(individual, self.X) != self.y)

    evaluator = Mistakes(X, NAMES)
    best = evolve(evaluator).best_of_run_
    assert best.get_pure_fitness() == np.sum(evaluator.predict(best, X) != NAMES) < 10


def test_lexicase_gets_each_rows_loss():
    best = evolve(ek.ClassificationEvaluator(X, NAMES), selection_methods=[ek.EpsilonLexicaseSelection()]).best_of_run_
    assert best.fitness.details["case_errors"].mean() == pytest.approx(best.get_pure_fitness())


def test_a_typed_tree_can_return_truth_values():
    frame = pd.DataFrame(np.random.default_rng(0).random((60, 3)) < 0.5, columns=list("abc"))
    evaluator = ek.ClassificationEvaluator(frame, frame.a & ~frame.c)
    creator = ek.HalfCreator((1, 2), ["and", "or", "not"], ek.create_terminal_set(frame, typed=True))
    best = evolve(evaluator, creators=creator).best_of_run_
    np.testing.assert_array_equal(evaluator.predict(best, frame), frame.a & ~frame.c)


@pytest.mark.parametrize("y", [[1, np.nan], ["a", None], pd.array(["a", pd.NA], "string")])
def test_missing_labels_are_refused(y):
    with pytest.raises(ValueError, match="missing labels"):
        evolve(ek.ClassificationEvaluator([[1], [2]], y))
