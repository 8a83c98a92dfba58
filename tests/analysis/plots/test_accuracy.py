import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

import eckity_like as ek

X = np.linspace(-1, 1, 20)[:, None]


def scored(pairs, higher_is_better=False):
    return [ek.IntVector(ek.SimpleFitness(score, higher_is_better), vector=[0] * size) for size, score in pairs]


def test_the_staircase_follows_the_direction_and_wild_scores_are_counted():
    pairs = [(1, 5.0), (2, 6.0), (3, 2.0), (3, 4.0), (4, 2.0), (5, 1.0), (2, np.nan), (6, 1e30)]
    ax = ek.plot_accuracy_size(scored(pairs))
    assert ax.lines[0].get_xydata().tolist() == [[1, 5], [3, 2], [5, 1]]
    assert ax.collections[0].get_offsets().tolist() == [[2, 6], [3, 4], [4, 2]]
    assert ax.get_legend().get_texts()[1].get_text() == "others (2 far worse not shown)"
    assert ek.plot_accuracy_size(scored(pairs[:-1], True)).lines[0].get_xydata().tolist() == [[1, 5], [2, 6]]


def test_a_run_with_size_as_an_objective_shows_its_front():
    trees = ek.Subpopulation(ek.SizeObjective(ek.RegressionEvaluator(X, np.exp(X[:, 0]))), population_size=20)
    run = ek.NSGA2Evolution(trees, max_generation=3, random_seed=0).evolve()
    front = sorted(list(one.get_pure_fitness()[::-1]) for one in run.pareto_front_)
    for models in (run, trees):
        assert np.allclose(ek.plot_accuracy_size(models).lines[0].get_xydata(), front)


def test_a_regressor_shows_its_loss_or_its_score_on_other_data():
    y = np.column_stack([X**2 + X, 3 * X])
    model = ek.SymbolicRegressor(max_evaluations=200, random_state=0).fit(X, y)
    ax, front = ek.plot_accuracy_size(model), model.pareto_front_
    for output, line in enumerate(ax.lines):
        assert np.array_equal(line.get_xydata(), front[front.output == output][["size", "loss"]])
    assert np.array_equal(ax.collections[-1].get_offsets(), front.loc[model.best_row_, ["size", "loss"]])
    ax = ek.plot_accuracy_size(model, X, y + 0.1)
    expected = [r2_score(y[:, output] + 0.1, model.predict(X)[:, output]) for output in (0, 1)]
    assert np.allclose(ax.collections[-1].get_offsets()[:, 1], expected) and ax.get_ylabel() == "R²"


def test_each_classifier_is_a_point():
    document = {"format": "eckity_like.SymbolicClassifier", "version": 1, "n_features": 1, "classes": [False, True]}
    models = [
        ek.SymbolicClassifier.from_json(json.dumps({**document, "formulas": ["0", f]})) for f in ("x0", "x0 - 0.5")
    ]
    assert ek.plot_accuracy_size(models, X, X[:, 0] > 0.5).lines[0].get_xydata().tolist() == [[2, 0.75], [4, 1]]
    with pytest.raises(ValueError, match="Give data"):
        ek.plot_accuracy_size(models[0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((scored([(1, 1.0)]), X), "both X and y"),
        ((scored([(1, 1.0)]), X, X), "for symbolic estimators"),
        ((scored([(1, np.nan)]),), "finite"),
        ((scored([(1, 1.0)]) + scored([(1, 1.0)], True),), "direction"),
        ((ek.SymbolicRegressor(),), "fitted SymbolicRegressor"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ek.plot_accuracy_size(*arguments)


def test_the_smallest_model_does_not_flatten_the_front():
    def draw(losses, **options):
        front = pd.DataFrame({"size": [1, 3, 5, 7], "loss": losses})
        return ek.plot_accuracy_size(SimpleNamespace(pareto_front_=front, best_row_=2), **options)

    assert draw([50, 3, 2, 1]).get_yscale() == "log"
    ax = draw([9, 1.2, 1.1, 1])
    assert ax.get_ylim() == pytest.approx((0.95, 1.25))
    assert ax.get_legend().get_texts()[-1].get_text() == "smallest model off the axis, at 9"
    assert draw([9, 1.2, 1.1, 1], log=False).get_ylim()[1] > 9


def test_a_transformer_has_formulas_but_no_score():
    X = np.random.default_rng(0).normal(size=(20, 2))
    with pytest.raises(TypeError, match="given SymbolicTransformer"):
        ek.plot_accuracy_size(ek.SymbolicTransformer(generations=1).fit(X, X[:, 0]), X, X[:, 0])
