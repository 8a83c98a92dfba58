import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import eckity_like as ek


def solve(problem, **parts):
    return ek.SimpleEvolution(ek.Subpopulation(problem, **parts), random_seed=0).evolve().best_of_run_


def dynamic_programme(values, weights, capacity):
    best = np.zeros(capacity + 1, int)
    for value, weight in zip(values, weights, strict=True):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + value)
    return best[-1]


@pytest.mark.parametrize("kind", ["uncorrelated", "strongly", "almost strongly"])
def test_it_reaches_the_optimum_of_dynamic_programming(kind):
    rng = np.random.default_rng(0)
    weights, values = rng.integers(1, 1001, (2, 300))
    values = {"uncorrelated": values, "strongly": weights + 100, "almost strongly": weights + 98 + values % 5}[kind]
    capacity = weights.sum() // 3
    optimum = dynamic_programme(values, weights, capacity)
    problem = ek.Knapsack(values, weights, capacity)
    reached = ek.ThresholdFromTargetTerminationChecker(optimal=optimum)
    algo = ek.SimpleEvolution(ek.Subpopulation(problem), termination_checker=reached, random_seed=0).evolve()
    packed = problem.items(algo.best_of_run_)
    assert values[packed].sum() == optimum <= problem.default_recipe().optimum
    assert weights[packed].sum() <= capacity


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 2**32), st.integers(1, 9), st.integers(1, 3), st.sampled_from([1, 0.25, 2.0**-40, 2.0**70]))
def test_scores_repairs_and_answers_agree_with_brute_force(seed, n, kinds, scale):
    rng = np.random.default_rng(seed)
    values, weights = rng.integers(-2, 9, n) * scale, rng.integers(0, 9, (n, kinds)) * scale
    capacity = rng.integers(0, 20, kinds) * scale
    problem = ek.Knapsack(values, weights, capacity)
    packs = np.array(list(itertools.product((0, 1), repeat=n)))
    excess = (packs @ weights - capacity).clip(0).sum(axis=1)
    scores = problem.evaluate_batch(packs)
    assert scores.fitness.tolist() == (packs @ values).tolist()
    assert scores.violation.tolist() == excess.tolist()

    best = solve(problem)
    assert best.feasible
    assert best.get_pure_fitness() == (packs @ values)[excess == 0].max() <= problem.default_recipe().optimum

    [kept] = ek.KnapsackRepair(problem, fill=False).apply([ek.BitStringVector(vector=packs[seed % 2**n].tolist())])
    assert (kept.vector @ weights <= capacity).all()
    assert (kept.vector <= packs[seed % 2**n]).all()


def test_textbook_operators_give_a_pack_that_fits():
    weights, values = np.random.default_rng(1).integers(1, 50, (2, 20))
    operators = [ek.VectorKPointsCrossover(0.8), ek.BitStringVectorFlipMutation(0.5)]
    best = solve(ek.Knapsack(values, weights, 100), operators_sequence=operators)
    assert best.vector @ weights <= 100
    assert best.get_pure_fitness() == best.vector @ values >= 0.95 * dynamic_programme(values, weights, 100)


def test_a_large_knapsack_is_at_once_as_good_as_the_greedy_one():
    weights, values = np.random.default_rng(2).integers(1, 1000, (2, 5000))
    order = np.argsort(weights / values)
    problem = ek.Knapsack(values, weights, weights[order[:2000]].sum())
    algo = ek.SimpleEvolution(ek.Subpopulation(problem), max_generation=1, random_seed=0).evolve()
    assert algo.best_of_run_.get_pure_fitness() == values[order[:2000]].sum()


def test_rounding_is_forgiven_but_one_unit_of_a_large_weight_is_not():
    assert solve(ek.Knapsack([1, 1], [0.1, 0.2], 0.3)).vector == [1, 1]
    assert solve(ek.Knapsack([1, 2], [10**15, 10**15 + 1], 2 * 10**15)).vector == [0, 1]


def test_labels_are_kept_and_matched():
    values = pd.Series({"tent": 6, "stove": 5, "rope": 5}, dtype="Int8")
    weights = pd.DataFrame({"kg": [4, 4, 5], "litres": [1.0, 9.0, 1.0]}, index=["rope", "stove", "tent"])
    for capacity, expected in [({"litres": 10, "kg": 8}, ["stove", "rope"]), ([9, 2], ["tent", "rope"])]:
        problem = ek.Knapsack(values, weights, capacity)
        assert problem.items(solve(problem)) == expected
    assert ek.Knapsack([1, 2, 3], weights["kg"], 8).items([1, 0, 1]) == ["rope", "tent"]


def test_a_changed_parameter_or_array_takes_effect():
    values = np.array([1, 2, 3])
    problem = ek.Knapsack(values, [1, 1, 1], 1)
    assert solve(problem).vector == [0, 0, 1]
    values[0] = 9
    assert solve(problem).vector == [1, 0, 0]
    assert problem.set_params(capacity=3).evaluate_batch([[1, 1, 1]]).violation == [0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([], [], 1), "1 to 100,000 items"),
        ((np.ones(100_001), np.ones(100_001), 1), "1 to 100,000 items"),
        (([1], np.ones((1, 101)), np.ones(101)), "at most 100 columns"),
        (([1, np.nan], [1, 1], 1), "values must hold finite numbers"),
        ((["1", "2"], [1, 1], 1), "values must hold finite numbers"),
        (([1, 2], [1, -1], 1), "weights must hold finite numbers, none negative"),
        (([1, 2], [1, 1], -1), "capacity must hold"),
        (([1, 2], [2**53, 1], 1), r"less than 2\*\*53"),
        (([1, 2], [1, 1, 1], 1), "each of 2 items"),
        (([1, 2, 3], np.ones((2, 3)), [1, 1]), "transposed"),
        (([1, 2, 3], np.ones((3, 2)), 1), "capacity must be 2 number"),
        (({"a": 1}, {"b": 1}, 1), "labels of the values"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=f"Knapsack: .*{message}"):
        solve(ek.Knapsack(*arguments))
