import math

import numpy as np
from hypothesis import given, settings, strategies as st
from hypothesis.extra.numpy import arrays

from eckity_like.core import pareto
from eckity_like.core.ordering import fronts_and_crowding, no_worse, pareto_keys

quick = settings(max_examples=150, derandomize=True, deadline=None)
VALUES = st.sampled_from([0.0, 1.0, 2.0, 3.0, 4.5, math.inf, -math.inf, math.nan, 1e308, -1e308])


@st.composite
def scores(draw):
    count = draw(st.integers(1, 12))
    costs = draw(arrays(float, (count, draw(st.integers(2, 4))), elements=VALUES, fill=st.nothing()))
    return costs, draw(st.none() | arrays(float, count, elements=st.sampled_from([0.0, 0.0, 1.0, 2.0, math.inf])))


def dominates(a, b):
    (cost, violation), (other, other_violation) = a, b
    if np.isnan(cost).any() or np.isnan(other).any():
        return not np.isnan(cost).any()
    if violation or other_violation:
        return violation < other_violation
    return (cost <= other).all() and (cost < other).any()


def peeled(costs, violation):
    points = dict(enumerate(zip(costs, np.zeros(len(costs)) if violation is None else violation, strict=True)))
    numbers, number = {}, 0
    while points:
        for row in [row for row, point in points.items() if not any(dominates(p, point) for p in points.values())]:
            numbers[row] = number
            del points[row]
        number += 1
    return [numbers[row] for row in range(len(costs))]


@quick
@given(scores())
def test_fronts_equal_peeling_by_the_definition(case):
    assert pareto.front_numbers(*case).tolist() == peeled(*case)


@quick
@given(scores())
def test_keys_are_finite_follow_the_fronts_and_tie_for_equal_points(case):
    costs, violation = case
    keys = pareto_keys(costs, violation)
    assert keys.astype(int).tolist() == peeled(costs, violation)
    doubled = pareto_keys(np.tile(costs, (2, 1)), None if violation is None else np.tile(violation, 2))
    whole = ~np.isnan(costs).any(axis=1)
    assert (doubled[: len(keys)] == keys)[whole].all() and (doubled[len(keys) :] == keys)[whole].all()


@quick
@given(scores())
def test_the_front_has_each_undominated_point_once(case):
    costs, violation = case
    rows = pareto.front_rows(costs, violation)
    first = [row for row, number in enumerate(peeled(costs, violation)) if number == 0]
    assert len(rows) and set(rows) <= set(first) and 0 <= pareto.compromise(costs[rows]) < len(rows)
    if not np.isnan(costs[rows]).any() and (violation is None or not violation[rows].any()):
        assert list(map(tuple, costs[rows])) == sorted({tuple(costs[row]) for row in first})


def test_crowding_equals_the_papers_loop():
    costs = np.random.default_rng(0).random((60, 3)) * [1, 1000, 1e-6]
    fronts, crowding, _ = fronts_and_crowding(costs, None)
    expected = np.zeros(60)
    for number in set(fronts):
        for column in costs.T:
            rows = sorted(np.flatnonzero(fronts == number), key=column.__getitem__)
            expected[[rows[0], rows[-1]]] = np.inf
            for before, row, after in zip(rows, rows[1:], rows[2:], strict=False):
                expected[row] += (column[after] - column[before]) / (column[rows[-1]] - column[rows[0]]) / 3
    np.testing.assert_allclose(crowding, expected)


def test_a_flat_objective_makes_no_ends():
    _, crowding, _ = fronts_and_crowding(np.array([[1.0, 3, 7], [0, 4, 7], [4, 0, 7], [3, 1, 7]]), None)
    np.testing.assert_allclose(crowding, [0.5, np.inf, np.inf, 0.5])


def test_the_compromise_ignores_units():
    front = np.array([[0.0, 1], [0.1, 0.6], [0.3, 0.3], [0.9, 0.1], [1, 0]])
    assert pareto.compromise(front) == pareto.compromise(front * [1e9, 1e-9] + [5, 0]) == 2


def test_no_worse_puts_feasibility_before_cost_and_failure_last():
    costs = np.array([[1.0, 1], [1, 3], [9, 9], [0, 0], [np.nan, 0], [9, 9]])
    others = np.array([[1.0, 1], [2, 2], [0, 0], [9, 9], [9, 9], [np.nan, 0]])
    verdicts = no_worse(costs, np.array([0, 0, 0, 1, 0, 5]), others, np.array([0, 0, 1, 0, 5, 0]))
    assert verdicts.tolist() == [True, False, True, False, False, True]
