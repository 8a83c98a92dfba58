import pickle
import random

import numpy as np
import pytest
from sklearn.metrics import r2_score

import eckity_like as ek

X = np.random.default_rng(0).uniform(-2, 2, (60, 2))
Y = 3 * X[:, 0] * X[:, 1] + np.sin(3 * X[:, 0]) + 7


class Both(ek.RegressionEvaluator):
    def evaluate_individual(self, individual):
        return super().evaluate_individual(individual), individual.size()


def nsga2(evaluator, creator=None, **options):
    population = ek.Subpopulation(evaluator, creator, population_size=40)
    return ek.NSGA2Evolution(population, **{"max_generation": 8, "random_seed": 0} | options)


def ones(individual):
    return sum(individual.vector)


@pytest.mark.parametrize(
    ("evaluator", "options"),
    [
        (ek.SizeObjective(ek.RegressionEvaluator(X, Y)), {}),
        (ek.SizeObjective(ek.RegressionEvaluator(X, Y)), {"max_evaluations": 30}),
        (ek.SizeObjective(ek.RegressionEvaluator(X, Y)), {"max_evaluations": 105}),
        (ek.SizeObjective(ek.TunedRegressionEvaluator(X, Y)), {}),
        (Both(X, Y), {}),
    ],
)
def test_the_front_is_exact_and_agrees_with_execute(evaluator, options):
    front = nsga2(evaluator, **options).evolve().pareto_front_
    assert len(front) > 1 or options.get("max_evaluations") == 30
    for tree in front:
        error, size = tree.get_pure_fitness()
        assert error == pytest.approx(np.mean((tree.execute(X) - Y) ** 2), rel=1e-11)
        assert size == tree.size() and tree.scaling is not None


def test_directions():
    front = nsga2(ek.SizeObjective(ek.RegressionEvaluator(X, Y, r2_score))).evolve().pareto_front_
    assert front[0].higher_is_better == (True, False) and front[0].size() > front[-1].size()
    with pytest.raises(ValueError, match="higher_is_better"):
        nsga2(ek.SizeObjective(ek.RegressionEvaluator(X, Y), higher_is_better=True)).evolve()
    with pytest.raises(ValueError, match="higher_is_better"):
        ek.NSGA2Evolution(
            ek.Subpopulation(ek.SizeObjective(ones), ek.GAVectorCreator(4), higher_is_better=True)
        ).evolve()


def test_a_function_with_constraints_and_another_size():
    evaluator = ek.SizeObjective(lambda one: ek.Evaluation(ones(one), inequalities=ones(one) - 3), True, size=ones)
    front = nsga2(evaluator, ek.GAVectorCreator(5)).evolve().pareto_front_
    assert [one.get_pure_fitness() for one in front] == [(3, 3), (2, 2), (1, 1), (0, 0)]


@pytest.mark.filterwarnings("ignore:An evaluation failed")
def test_failures_stay_off_the_front():
    def fragile(x):
        if (x.sum(axis=1) == 1).any():
            raise ArithmeticError
        return np.where(x.any(axis=1), -x.sum(axis=1), np.inf)

    algorithm = nsga2(ek.SizeObjective(ek.BatchEvaluator(fragile), size=ones), ek.GAVectorCreator(3), on_error="worst")
    assert [one.get_pure_fitness() for one in algorithm.evolve().pareto_front_] == [(-3, 3), (-2, 2)]


def test_noise_is_noticed_through_the_wrapper():
    noisy = ek.SizeObjective(ek.BatchEvaluator(lambda x: x.sum(axis=1) + random.random()))
    assert nsga2(noisy, ek.GAVectorCreator(5)).evolve().noisy_


def test_the_wrapped_evaluators_state_is_saved(tmp_path):
    class Counting(ek.SimpleIndividualEvaluator):
        checkpointed_attributes = ("calls",)
        calls = 0

        def evaluate_individual(self, individual):
            self.calls += 1
            return ones(individual)

    first, second = Counting(), Counting()
    nsga2(ek.SizeObjective(first), ek.GAVectorCreator(9), checkpoint=tmp_path / "run").evolve()
    nsga2(ek.SizeObjective(second), ek.GAVectorCreator(9), checkpoint=tmp_path / "run").evolve(resume=True)
    assert second.calls >= first.calls > 40


def test_what_has_no_size_is_refused():
    with pytest.raises(TypeError, match="has no size"):
        nsga2(ek.SizeObjective(lambda one: one["x"]), ek.MixedCreator({"x": ek.Float(0, 1)})).evolve()


def test_estimators():
    model = ek.SKRegressor(nsga2(ek.SizeObjective(ek.RegressionEvaluator()))).fit(X, Y)
    error = min(one.get_pure_fitness()[0] for one in model.algorithm_.pareto_front_)
    assert np.mean((pickle.loads(pickle.dumps(model)).predict(X) - Y) ** 2) == pytest.approx(error, rel=1e-11)
    assert model.algorithm_.subpopulation.evaluator.evaluator.X is None
    labels = np.where(X[:, 0] > 0, "up", "down")
    assert ek.SKClassifier(nsga2(ek.SizeObjective(ek.ClassificationEvaluator()))).fit(X, labels).score(X, labels) > 0.9
