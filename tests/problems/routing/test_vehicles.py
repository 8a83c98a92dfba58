from itertools import pairwise, permutations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import eckity_like as ek

KINDS = ["plane", "directed", "one place", "no demands", "full loads", "one-way"]


def instance(kind, n, seed=0):
    rng = np.random.default_rng(seed)
    points, demands = rng.random((n, 2)) * (kind != "one place"), np.append(0, rng.integers(0, 8, n - 1))
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    if kind in ("directed", "one-way"):
        distances = rng.integers(0, 100, (n, n)) * (1 - np.eye(n))
    if kind == "one-way":
        distances[1:, 1:][np.triu(rng.random((n - 1, n - 1)) < 0.7, 1)] = np.inf
    return ek.VehicleRouting(distances, demands * (kind != "no demands"), 7 if kind == "full loads" else 15)


def cost(problem, routes):
    if any(sum(problem.demands[customer] for customer in route) > problem.capacity for route in routes):
        return np.inf
    return sum(problem.distances[a, b] for route in routes for a, b in pairwise([0, *route, 0]))


def best_cut(problem, customers):
    costs = []
    for cuts in product([False, True], repeat=max(len(customers) - 1, 0)):
        ends = [0, *(index + 1 for index, cut in enumerate(cuts) if cut), len(customers)]
        costs.append(cost(problem, [customers[a:b] for a, b in pairwise(ends)]))
    return min(costs)


def vector(order):
    return ek.PermutationVector(length=len(order), bounds=(0, len(order) - 1), vector=order)


def solve(problem, **options):
    return ek.SimpleEvolution(ek.Subpopulation(problem, **options), random_seed=0).evolve().best_of_run_


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.sampled_from(KINDS), st.integers(1, 8).flatmap(lambda n: st.permutations(range(n))), st.integers(0, 999))
def test_any_order_scores_as_its_best_cut(kind, order, seed):
    problem, depot = instance(kind, len(order), seed), order.index(0)
    customers, routes = order[depot + 1 :] + order[:depot], problem.routes(order)
    assert [customer for route in routes for customer in route] == customers
    assert problem.evaluate_individual(vector(order)) == pytest.approx(best_cut(problem, customers))
    assert cost(problem, routes) == pytest.approx(best_cut(problem, customers))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n", [1, 2, 3, 6])
def test_it_agrees_with_brute_force(kind, n):
    problem = instance(kind, n)
    best = solve(problem)
    shortest = pytest.approx(min(best_cut(problem, order) for order in permutations(range(1, n))))
    assert best.get_pure_fitness() == shortest
    assert cost(problem, problem.routes(best)) == shortest


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.sampled_from(KINDS), st.integers(3, 130), st.integers(0, 999), st.integers(1, 50))
def test_operators_keep_permutations_and_the_search_never_lengthens(kind, n, seed, steps):
    problem, rng = instance(kind, n, seed), np.random.default_rng(seed)
    pair = [vector(rng.permutation(n).tolist()) for _ in range(2)]
    for _ in range(2):
        before = list(map(problem.evaluate_individual, ek.RouteCrossover(problem).apply(pair)))
        after = list(map(problem.evaluate_individual, ek.RuinAndRecreate(problem, steps=steps).apply(pair)))
        assert all(new <= old * (1 + 1e-12) for old, new in zip(before, after, strict=True))
        assert all(sorted(one.vector) == list(range(n)) for one in pair)


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_spokes_get_a_vehicle_each(scale):
    points = np.append(0, np.exp(2j * np.pi * np.arange(8) / 8)[:, None] * np.arange(10, 15))
    problem = ek.VehicleRouting(abs(points[:, None] - points) * scale, [0] + [1] * 40, 5)
    assert solve(problem).get_pure_fitness() == pytest.approx(8 * 28 * scale, rel=1e-9, abs=0)


def test_rounding_does_not_cost_a_vehicle():
    assert ek.VehicleRouting(np.ones((3, 3)), [0, 0.1, 0.2], 0.3).routes([0, 1, 2]) == [[1, 2]]
    assert ek.VehicleRouting(np.ones((3, 3)), [0, 10**9, 1], 10**9).routes([0, 1, 2]) == [[1], [2]]


def test_tables_give_what_arrays_do():
    problem, names = instance("plane", 8), list("abcdefgh")
    table, demands = pd.DataFrame(problem.distances, names, names), pd.Series(problem.demands, names)
    assert solve(ek.VehicleRouting(table, demands, np.int16(15))).vector == solve(problem).vector
    assert solve(ek.VehicleRouting(table, demands[::-1], 15)).vector == solve(problem).vector


@pytest.mark.parametrize(
    ("demands", "capacity", "message"),
    [
        ([1, 1], 5, "demands must be 3 numbers"),
        ({1: 1}, 5, "demands must be 3 numbers"),
        ([1, 1, 1], 5, "node 0 is the depot"),
        ([0, 1, 6], 5, r"demands\[2\] must be from 0 to the capacity"),
        ([0, -1, 1], 5, r"demands\[1\]"),
        ([0, np.nan, 1], 5, r"demands\[1\]"),
        ([0, 1, 1], 0, "capacity must be"),
        ([0, 1, 1], [5, 5], "capacity must be"),
        ([0, 1, 1], None, "capacity must be"),
    ],
)
def test_bad_loads_are_refused(demands, capacity, message):
    with pytest.raises(ValueError, match=message):
        solve(ek.VehicleRouting(np.ones((3, 3)), demands, capacity))


@pytest.mark.parametrize("order", [[1, 2, 3], [0, 1, 2, 2], [0, 1, 2, 4], [0, 1, 2, 3.5]])
def test_routes_refuses_what_is_no_order_of_the_nodes(order):
    with pytest.raises(ValueError, match="from 0 to 3 once"):
        instance("plane", 4).routes(order)


def test_a_subclass_gets_its_own_fitness():
    class Hired(ek.VehicleRouting):
        def evaluate_individual(self, individual):
            return super().evaluate_individual(individual) + 100 * len(self.routes(individual))

    assert solve(Hired(np.ones((5, 5)), [0, 1, 2, 3, 4], 5)).get_pure_fitness() == 206


def test_ants_and_general_operators_take_it():
    problem = instance("plane", 7)
    ants = ek.AntColony(ek.Subpopulation(problem), max_generation=30, random_seed=0).evolve().best_of_run_
    for best in (ants, solve(problem, operators_sequence=[ek.OrderCrossover(), ek.SwapMutation()])):
        assert best.get_pure_fitness() == pytest.approx(solve(problem).get_pure_fitness())


@pytest.mark.parametrize("kind", [dict, pd.Series])
@pytest.mark.parametrize("depot", [{}, {"depot": 0}])
def test_demands_are_matched_by_label_and_routes_have_names(kind, depot):
    names = ["depot", "a", "b", "c"]
    distances = pd.DataFrame(1 - np.eye(4), names, names)
    problem = ek.VehicleRouting(distances, kind({"c": 1, "b": 1, "a": 2, **depot}), 2)
    assert problem.names([0, 1, 2, 3]) == [["a"], ["b", "c"]]
    with pytest.raises(ValueError, match=r"differ in \['z', 'c'\]"):
        ek.VehicleRouting(distances, kind({"z": 1, "b": 1, "a": 2, **depot}), 2).check_data()
