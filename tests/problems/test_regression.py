import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import eckity_like as ek
from eckity_like.core import clock

RNG = np.random.default_rng(0)
X = RNG.uniform(1, 3, (120, 3))
EXACT = X[:, 0] * X[:, 1] + X[:, 2]
NOISY = EXACT + RNG.normal(0, 0.3, 120)
WEIGHTS = RNG.uniform(0, 2, 120)


def evolve(evaluator, creator=None, generations=8, size=60, run=(), **options):
    subpopulation = ek.Subpopulation(evaluator, creator, population_size=size, **options)
    return ek.SimpleEvolution(subpopulation, max_generation=generations, random_seed=0, **dict(run)).evolve()


def test_defaults_recover_a_formula_that_holds_outside_the_data():
    run = evolve(ek.RegressionEvaluator(X, 3 * EXACT - 7), generations=30, size=200)
    assert run.execute(x0=10, x1=-20, x2=5) == pytest.approx(3 * -195 - 7)


@pytest.mark.parametrize("scaling", [True, False])
@pytest.mark.parametrize("functions", [None, ["add", "div", "log", "sqrt", "exp"], ["add", "mul", np.cbrt]], ids=str)
@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e9, 0), (1e-9, 0), (1, 1e6)])
def test_fitness_execute_and_formula_agree_in_float64(scaling, functions, unit, offset):
    data, y = X * unit + offset, NOISY * unit + offset
    creator = ek.HalfCreator((1, 3), functions, erc_range=(0.5, 2.0), max_size=25)
    run = evolve(ek.RegressionEvaluator(data, y, sample_weight=WEIGHTS, linear_scaling=scaling), creator)
    best, predictions = run.best_of_run_, run.execute(data)
    assert best.get_pure_fitness() == pytest.approx(
        np.average((predictions - y) ** 2, weights=WEIGHTS), rel=1e-12, abs=0
    )
    assert run.history_["best_of_run"].iloc[-1] == best.get_pure_fitness()
    assert (best.scaling is not None) == scaling
    with np.errstate(all="ignore"):
        printed = eval(str(best), vars(np) | {f"x{i}": data[:, i] for i in range(3)})  # noqa: S307
    np.testing.assert_allclose(printed, predictions, rtol=1e-9)


def test_the_line_is_the_weighted_least_squares_one():
    tree = ek.Tree.parse("x0 * x1")
    ek.RegressionEvaluator(X, NOISY, sample_weight=WEIGHTS).evaluate_individual(tree)
    np.testing.assert_allclose(tree.scaling, np.polyfit(X[:, 0] * X[:, 1], NOISY, 1, w=WEIGHTS**0.5))
    assert (tree.size(), tree.formula(scaled=False)) == (3, "x0 * x1")


@pytest.mark.parametrize("metric", [None, metrics.r2_score, metrics.max_error])
def test_scoring_on_other_data_neither_refits_nor_ignores_the_line(metric):
    best = evolve(ek.RegressionEvaluator(X[:60], 5 * NOISY[:60])).best_of_run_
    formula, expected = str(best), (metric or metrics.mean_squared_error)(NOISY[60:], best.execute(X[60:]))
    assert ek.RegressionEvaluator(X[60:], NOISY[60:], metric).evaluate_individual(best) == pytest.approx(expected)
    assert str(best) == formula


def squared_correlation(y, predictions):
    return np.corrcoef(y, predictions)[0, 1] ** 2


@pytest.mark.parametrize(
    ("metric", "higher"),
    [
        (metrics.mean_squared_error, False),
        (metrics.root_mean_squared_error, False),
        (metrics.mean_absolute_error, False),
        (metrics.max_error, False),
        (metrics.r2_score, True),
        (metrics.explained_variance_score, True),
        (squared_correlation, True),
    ],
)
def test_a_metric_is_reported_exactly_and_improved_in_its_own_direction(metric, higher):
    weights = {} if metric in (metrics.max_error, squared_correlation) else {"sample_weight": WEIGHTS}
    evaluator, creator = ek.RegressionEvaluator(X, NOISY, metric, **weights), ek.FullCreator((0, 0))
    run = evolve(evaluator, creator, generations=6, size=40)
    first, last = run.history_["best_of_run"].iloc[[0, -1]]
    assert last > first if higher else last < first
    assert last == pytest.approx(metric(NOISY, run.execute(X), **weights), rel=1e-12)


@pytest.mark.parametrize("metric", [metrics.mean_squared_log_error, metrics.mean_poisson_deviance])
def test_predictions_outside_a_metrics_domain_rank_last(metric):
    run = evolve(ek.RegressionEvaluator(X, NOISY, metric), generations=0, size=2, individuals=["-9 * x0", "x0"])
    assert (str(run.best_of_run_), run.history_["n_failed"][0]) == ("x0", 1)


def test_a_direction_against_the_metric_is_refused():
    with pytest.raises(ValueError, match="higher is better"):
        evolve(ek.RegressionEvaluator(X, NOISY, metrics.r2_score), higher_is_better=False)
    with pytest.raises(ValueError, match="needs a metric"):
        evolve(ek.RegressionEvaluator(X, NOISY, higher_is_better=True))


def test_the_best_is_never_lost_with_one_elite():
    operators = [ek.SubtreeMutation(1.0)]
    run = evolve(ek.RegressionEvaluator(X, NOISY), generations=60, size=20, operators_sequence=operators)
    assert run.history_["best"].is_monotonic_decreasing


def test_overflow_and_nan_rank_last_and_are_counted():
    x = np.linspace(-100, 100, 50)[:, None]
    seeds = ["exp(exp(x0))", "log(x0)", "1 / (x0 - x0)", "x0"]
    run = evolve(ek.RegressionEvaluator(x, np.sin(x)), generations=0, size=4, individuals=seeds)
    assert (run.best_of_run_.formula(scaled=False), run.history_["n_failed"][0]) == ("x0", 3)


@pytest.mark.parametrize("x", [np.linspace(0, 100, 50), np.linspace(-150, -110, 50)])
def test_a_target_beyond_float32_is_still_fitted(x):
    run = evolve(ek.RegressionEvaluator(x[:, None], np.exp(x)), generations=0, size=2, individuals=["x0", "exp(x0)"])
    assert run.best_of_run_.formula(scaled=False) == "exp(x0)"


@pytest.mark.parametrize(("data", "y"), [(X, np.full(120, 0.1)), (X[:1], [0.1]), (np.ones((2, 1)), [0, 0.2])])
def test_where_there_is_nothing_to_learn_the_mean_is_predicted(data, y):
    np.testing.assert_allclose(evolve(ek.RegressionEvaluator(data, y)).execute(data), 0.1)


def test_a_row_of_weight_zero_cannot_spoil_a_score():
    evaluator = ek.RegressionEvaluator([[0], [1], [2]], [9, 1, 0.5], sample_weight=[0, 1, 1])
    assert evaluator.evaluate_individual(ek.Tree.parse("1 / x0")) == pytest.approx(0)


@pytest.mark.parametrize("selection", [ek.LexicaseSelection(), ek.EpsilonLexicaseSelection()], ids=repr)
def test_lexicase_gets_each_rows_error(selection):
    run = evolve(ek.RegressionEvaluator(X, NOISY), selection_methods=[selection])
    np.testing.assert_allclose(run.best_of_run_.fitness.details["case_errors"], abs(run.execute(X) - NOISY))
    assert run.history_["best"].iloc[-1] < run.history_["best"][0]


@pytest.mark.parametrize("functions", [None, ["add", lambda a, b: a * b]], ids=["threads", "processes"])
def test_workers_do_not_change_the_result(functions):
    one, two = (
        evolve(ek.RegressionEvaluator(X, NOISY), ek.HalfCreator((1, 3), functions), run={"max_workers": n})
        for n in (1, 2)
    )
    assert str(one.best_of_run_) == str(two.best_of_run_)
    pd.testing.assert_frame_equal(one.history_, two.history_)


def test_the_time_limit_cuts_a_generation_short(monkeypatch):
    # Each look at the clock takes a second.
    monkeypatch.setattr(clock, "now", itertools.count().__next__)
    data = np.random.default_rng(0).normal(size=(20_000, 3))
    run = evolve(ek.RegressionEvaluator(data, np.sin(data[:, 0])), size=1000, run={"max_time": 2})
    assert (run.stop_reason_, 0 < run.n_evaluations_ < 1000) == ("max_time", True)
    assert run.best_of_run_.get_pure_fitness() == pytest.approx(np.mean((run.execute(data) - np.sin(data[:, 0])) ** 2))


def test_a_subclass_can_add_to_the_score_and_keeps_the_line():
    class Penalised(ek.RegressionEvaluator):
        def evaluate_individual(self, individual):
            return super().evaluate_individual(individual) + 0.01 * individual.size()

    best = evolve(Penalised(X, 9 * NOISY)).best_of_run_
    assert best.scaling is not None
    assert best.get_pure_fitness() == pytest.approx(np.mean((best.execute(X) - 9 * NOISY) ** 2) + 0.01 * best.size())


def test_a_subclass_can_replace_the_score_and_its_direction():
    class Hits(ek.RegressionEvaluator):
        higher_is_better = True

        def evaluate_individual(self, individual):
            return np.sum(abs(individual.execute(self.X) - self.y) < 1e-9)

    assert evolve(Hits(X, X[:, 0] + X[:, 1])).best_of_run_.get_pure_fitness() == 120


def test_any_individual_with_execute_can_be_scored():
    class Linear(ek.FloatVector):
        def execute(self, X):
            return X @ self.vector

    creator = ek.GAVectorCreator(3, bounds=(-3, 3), vector_type=Linear)
    run = evolve(ek.RegressionEvaluator(X, X @ [1, -2, 0]), creator, generations=60)
    assert run.best_of_run_.get_pure_fitness() == pytest.approx(np.mean((run.execute(X) - X @ [1, -2, 0]) ** 2))
    assert run.best_of_run_.get_pure_fitness() < 0.1


def test_new_data_replaces_the_old():
    evaluator = ek.RegressionEvaluator(X, NOISY)
    evolve(evaluator)
    evaluator.set_context((pd.DataFrame({"t": [1, 2, 4]}), [2, 4, 8]))
    assert evolve(evaluator).execute(t=10) == pytest.approx(20)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ((), "has no data"),
        (([1, 2], [1, 2]), "one row per sample"),
        (([[1], [2]], [1]), "one y for each row"),
        (([[1], [np.nan]], [1, 2]), r"X\[1, 0\] is NaN"),
        (([[1], [2]], [1, np.inf]), r"y\[1\] is NaN or infinite"),
        ((pd.DataFrame({"a": ["u", "v"]}), [1, 2]), "real numbers"),
        (([[1], [2]], [1, 2], "r2"), "metric must be a function"),
        (([[1], [2]], [1, 2], None, [1, -1]), "non-negative"),
        (([[1], [2]], [1, 2], metrics.max_error, [1, 2]), "sample_weight parameter"),
    ],
)
def test_bad_data_is_refused(arguments, complaint):
    with pytest.raises(ValueError, match=complaint):
        evolve(ek.RegressionEvaluator(*arguments))
