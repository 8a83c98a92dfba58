"""Evaluators that tune a tree's constants."""

import pickle

import numpy as np
import pytest

import eckity_like as ek

X = np.random.default_rng(0).uniform(1, 2, (150, 3))
WAVE = 3 * np.sin(2.2 * X[:, 0]) + 1
FUNCTIONS = ["add", "sub", "mul", "div", "sin", "square"]


def run(evaluator, formulas=(), functions=FUNCTIONS, generations=0):
    creator = ek.HalfCreator((1, 3), functions, erc_range=(-2.0, 2.0))
    trees = ek.Subpopulation(evaluator, creator, population_size=len(formulas) or 40, individuals=list(formulas))
    return ek.SimpleEvolution(trees, max_generation=generations, random_seed=0).evolve()


def test_the_tree_keeps_its_tuned_constants():
    algo = run(ek.TunedRegressionEvaluator(X, WAVE), ["sin(2 * x0)"] * 2)
    np.testing.assert_allclose(algo.execute(X), WAVE, atol=1e-4)


def test_no_steps_leave_the_score_of_a_plain_evaluator():
    evaluators = ek.TunedRegressionEvaluator(X, WAVE, steps=0), ek.RegressionEvaluator(X, WAVE)
    tuned, plain = (run(each, ["sin(2 * x0)"] * 2).best_of_run_.get_pure_fitness() for each in evaluators)
    assert tuned == pytest.approx(plain)


@pytest.mark.parametrize("functions", [FUNCTIONS, ["add", "mul", np.arctan]])
def test_the_reported_error_is_that_of_the_predictions(functions):
    weights = np.linspace(1, 3, 150)
    algo = run(ek.TunedRegressionEvaluator(X, WAVE, weights, tuning_rows=40), functions=functions, generations=3)
    error = np.average((algo.execute(X) - WAVE) ** 2, weights=weights)
    assert algo.best_of_run_.get_pure_fitness() == pytest.approx(error)


@pytest.mark.parametrize(("formula", "has_pole"), [("x0 / (x1 - x2)", 1), ("x0 / (x1 + x2)", 0)])
def test_poles_are_reported(formula, has_pole):
    best = run(ek.TunedRegressionEvaluator(X, WAVE), [formula] * 2).best_of_run_
    assert best.fitness.details["has_pole"] == has_pole


def test_an_evaluator_serves_after_pickling_and_for_other_data():
    algo = pickle.loads(pickle.dumps(run(ek.TunedRegressionEvaluator(X, WAVE), ["sin(2 * x0)"] * 2)))
    np.testing.assert_allclose(algo.evolve().execute(X), WAVE, atol=1e-4)
    other = np.sin(1.8 * X[:, 0])
    np.testing.assert_allclose(ek.SKRegressor(algo).fit(X, other).predict(X), other, atol=1e-4)


@pytest.mark.parametrize("signs", [[1, 1, 1], [-1, 1, 1]])
def test_a_power_law_is_completed_around_the_tree(signs):
    data = X * signs
    y = -2.5 * data[:, 0] * data[:, 1] ** -1.5 / np.sqrt(data[:, 1] + 0.6 * data[:, 2])
    evaluator = ek.PowerLawEvaluator(data, y, steps=20)
    best = run(evaluator, ["x1 + 0.5 * x2"] * 2).best_of_run_
    assert best.get_pure_fitness() < 1e-9
    np.testing.assert_allclose(evaluator.complete(best).execute(data), y, rtol=1e-4)


@pytest.mark.parametrize(
    ("evaluator", "functions", "message"),
    [
        (ek.TunedRegressionEvaluator(X, WAVE, steps=-1), FUNCTIONS, "steps"),
        (ek.TunedRegressionEvaluator(X, WAVE, tuning_rows=0), FUNCTIONS, "tuning_rows"),
        (ek.PowerLawEvaluator(X, WAVE - WAVE[3]), FUNCTIONS, "holds a zero"),
        (ek.PowerLawEvaluator(X, WAVE), [np.arctan], "built-in primitives"),
    ],
)
def test_refusals(evaluator, functions, message):
    with pytest.raises(ValueError, match=message):
        run(evaluator, functions=functions)
