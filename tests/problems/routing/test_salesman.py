from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import eckity_like as ek

KINDS = ["plane", "directed", "ties", "directed ties", "huge", "tiny", "big M"]


def roads(kind, n, seed=0):
    rng = np.random.default_rng(seed)
    if kind.startswith("directed"):
        return rng.integers(0, 3 if "ties" in kind else 1000, (n, n)) * (1 - np.eye(n, dtype=int))
    points = rng.integers(0, 2, (n, 2)) if kind == "ties" else rng.random((n, 2))
    distances = np.linalg.norm(points[:, None] - points, axis=2) * {"huge": 1e300, "tiny": 1e-300}.get(kind, 1)
    if kind == "big M" and n > 4:
        distances[0, 1] = distances[1, 0] = 1e18
    return distances


def length(distances, tour):
    return sum(distances[tour[index - 1]][city] for index, city in enumerate(tour))


def all_tours(n):
    return [[0, *rest] for rest in permutations(range(1, n))]


def solve(problem, **options):
    return ek.SimpleEvolution(ek.Subpopulation(problem, **options), random_seed=0).evolve().best_of_run_


def operate(operator, tours):
    individuals = [ek.PermutationVector(length=len(tour), bounds=(0, len(tour) - 1), vector=tour) for tour in tours]
    return [one.vector for one in operator.apply(individuals)]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n", [1, 2, 3, 4, 8])
def test_it_agrees_with_brute_force(kind, n):
    distances = roads(kind, n)
    best, rows = solve(ek.TravellingSalesman(distances)), distances.tolist()
    shortest = pytest.approx(min(length(rows, tour) for tour in all_tours(n)), rel=1e-9, abs=0)
    assert best.get_pure_fitness() == shortest
    assert length(rows, best.vector) == shortest


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.sampled_from(KINDS), st.integers(3, 60), st.integers(0, 999), st.booleans(), st.booleans())
def test_operators_keep_permutations_and_never_lengthen(kind, n, seed, two_opt, or_opt):
    distances, rng = roads(kind, n, seed), np.random.default_rng(seed)
    problem, tours = ek.TravellingSalesman(distances), [rng.permutation(n).tolist() for _ in range(4)]
    crossover = ek.EdgeAssemblyCrossover(problem)
    for operator in (crossover, ek.TourLocalSearch(problem, two_opt=two_opt, or_opt=or_opt), crossover):
        parents, tours = tours, operate(operator, tours)
        for parent, child in zip(parents, tours, strict=True):
            assert sorted(child) == list(range(n))
            assert length(distances, child) <= length(distances, parent) * (1 + 1e-12)


def reversals(tour):
    return [tour[:a] + tour[a:b][::-1] + tour[b:] for b in range(len(tour) + 1) for a in range(b)]


def shifts(tour):
    ends = range(len(tour) + 1)
    return [tour[:a] + tour[b:c] + tour[a:b] + tour[c:] for c in ends for b in range(c) for a in range(b)]


@pytest.mark.parametrize(
    ("kind", "moves", "neighbours"),
    [("plane", {"or_opt": False}, reversals), ("plane", {"two_opt": False}, shifts), ("directed", {}, shifts)],
)
def test_a_tour_that_the_local_search_leaves_alone_is_a_local_optimum(kind, moves, neighbours):
    for seed in range(10):
        distances, tour, before = roads(kind, 11, seed), list(range(11)), None
        while tour != before:
            before, tour = tour, operate(ek.TourLocalSearch(ek.TravellingSalesman(distances), **moves), [tour])[0]
        assert min(length(distances, other) for other in neighbours(tour)) > length(distances, tour) - 1e-9


def test_with_both_moves_off_nothing_changes():
    search = ek.TourLocalSearch(ek.TravellingSalesman(roads("plane", 5)), two_opt=False, or_opt=False)
    assert operate(search, [[3, 0, 4, 1, 2]]) == [[3, 0, 4, 1, 2]]


@pytest.mark.parametrize("directed", [False, True])
def test_the_crossover_mends_each_parent_with_the_other(directed):
    ahead = (np.arange(12) - np.arange(12)[:, None]) % 12
    problem = ek.TravellingSalesman(ahead if directed else np.minimum(ahead, ahead.T))
    parents = [[0, 2, 1, *range(3, 12)], [*range(7), 8, 7, 9, 10, 11]]
    assert operate(ek.EdgeAssemblyCrossover(problem), parents) == [list(range(12))] * 2


def test_a_grid_is_solved():
    points = np.random.default_rng(0).permutation([(x, y) for x in range(12) for y in range(12)])
    assert solve(ek.TravellingSalesman(np.linalg.norm(points[:, None] - points, axis=2))).get_pure_fitness() == 144


def test_forbidden_steps_are_avoided():
    rng = np.random.default_rng(0)
    distances, way = np.where(rng.random((30, 30)) < 0.9, np.inf, 5.0), rng.permutation(30)
    distances[way, np.roll(way, -1)] = 4
    assert solve(ek.TravellingSalesman(distances)).get_pure_fitness() == 120


@pytest.mark.filterwarnings("ignore")
def test_with_no_way_round_the_best_has_the_fewest_forbidden_steps():
    distances = roads("plane", 7)
    distances[:, 3] = np.inf
    best = solve(ek.TravellingSalesman(distances))
    assert (best.get_pure_fitness(), best.fitness.details["violation"]) == (np.inf, 1)


def test_data_as_users_hold_it():
    distances, names = roads("directed", 9) // 4, list("abcdefghi")
    expected = solve(ek.TravellingSalesman(distances))
    with_diagonal = np.asfortranarray(distances + np.diag([np.inf] * 9))
    for held in (distances.tolist(), distances.astype(np.uint8), pd.DataFrame(distances, names, names), with_diagonal):
        best = solve(ek.TravellingSalesman(held))
        assert (best.vector, best.get_pure_fitness()) == (expected.vector, expected.get_pure_fitness())
    assert np.isinf(with_diagonal.diagonal()).all()


def test_each_run_reads_the_distances_afresh():
    problem = ek.TravellingSalesman(np.ones((5, 5)))
    assert solve(problem).get_pure_fitness() == 5
    problem.distances *= 2
    assert solve(problem).get_pure_fitness() == 10
    assert solve(problem.set_params(distances=np.ones((3, 3)))).get_pure_fitness() == 3


@pytest.mark.parametrize(
    ("distances", "message"),
    [
        (np.ones((9, 2)), "cdist"),
        ([[1, 2], [5, 7]], "cdist"),
        ([], "square"),
        ([[0, 1], [1]], "square"),
        ("berlin52.tsp", "matrix of numbers"),
        ([[0, np.nan], [1, 0]], "row 0, column 1 is nan"),
        ([[0, 1], [-1, 0]], "row 1, column 0 is -1"),
        (np.triu(np.ones((5, 5))), "one side"),
        (np.full((5, 5), 1e308), "too large"),
        (pd.DataFrame(np.ones((2, 2)), ["a", "b"], ["b", "a"]), "different orders"),
    ],
)
def test_bad_distances_are_refused(distances, message):
    with pytest.raises(ValueError, match=f"TravellingSalesman: distances.*{message}"):
        solve(ek.TravellingSalesman(distances))


@pytest.mark.parametrize(
    "creator", [ek.GAPermutationCreator(5), ek.GAIntVectorCreator(6, bounds=(0, 5)), ek.GAFloatVectorCreator(6)]
)
@pytest.mark.parametrize("operators", [None, []])
def test_other_genomes_are_refused(creator, operators):
    with pytest.raises(ValueError, match=r"GAPermutationCreator\(6\)"):
        solve(ek.TravellingSalesman(roads("plane", 6)), creators=creator, operators_sequence=operators)


def test_an_operator_needs_the_problem():
    distances = roads("plane", 6)
    with pytest.raises(ValueError, match="problem must be a TravellingSalesman"):
        solve(ek.TravellingSalesman(distances), operators_sequence=[ek.TourLocalSearch(distances)])


def test_a_subclass_is_solved_for_its_own_fitness():
    class Urgent(ek.TravellingSalesman):
        def evaluate_individual(self, individual):
            return super().evaluate_individual(individual) + lateness(individual.vector)

    def lateness(tour):
        return tour.index(3) + abs(tour.index(5) - 2)

    distances = roads("plane", 7)
    lowest = min(length(distances, tour) + lateness(tour) for tour in permutations(range(7)))
    assert solve(Urgent(distances)).get_pure_fitness() == pytest.approx(lowest)


def test_ants_and_islands_take_it():
    problem = ek.TravellingSalesman((1000 * roads("plane", 7)).round())
    ants = ek.AntColony(ek.Subpopulation(problem), max_generation=30, random_seed=0)
    islands = [ek.SimpleEvolution(ek.Subpopulation(problem)) for _ in range(2)]
    for algo in (ants, ek.IslandModel(islands, migration_interval=2, max_generation=5, random_seed=0)):
        assert algo.evolve().best_of_run_.get_pure_fitness() == solve(problem).get_pure_fitness()
