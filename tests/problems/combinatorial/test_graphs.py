import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from scipy import sparse

import eckity_like as ek

quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)
# A triangle of b, c and d, with a tail to a.
KITE = np.array([[0, 1, 0, 0], [1, 0, 1, 1], [0, 1, 0, 1], [0, 1, 1, 0]])
FRAME = pd.DataFrame(KITE, list("abcd"), list("abcd"))


def solve(problem, known=None, **parts):
    reached = None if known is None else ek.ThresholdFromTargetTerminationChecker(optimal=known)
    algo = ek.SimpleEvolution(ek.Subpopulation(problem, **parts), termination_checker=reached, random_seed=0)
    return algo.evolve().best_of_run_


def random_graph(n, density, seed=0):
    upper = np.triu(np.random.default_rng(seed).random((n, n)) < density, 1)
    return upper | upper.T


def conflicts(graph, colours):
    colours = np.asarray(colours)
    return (graph & (colours[..., None] == colours[..., None, :])).sum(axis=(-1, -2)) // 2


def queen_graph(n):
    rows, columns = (np.abs(np.subtract.outer(line, line)) for line in np.divmod(np.arange(n * n), n))
    return (rows == 0) ^ (columns == 0) ^ ((rows == columns) & (rows > 0))


def mycielski(k):
    graph = ~np.eye(2, dtype=bool)
    for _ in range(k - 2):
        ones = np.ones((len(graph), 1), bool)
        graph = np.block([[graph, graph, ~ones], [graph, graph & False, ones], [~ones.T, ones.T, ~ones[:1]]])
    return graph


def planted(n, k, density):
    colours = np.random.default_rng(1).permutation(n) % k
    return random_graph(n, density) & (colours[:, None] != colours)


@quick
@given(st.integers(1, 9), st.floats(0, 1), st.integers(0, 2**32))
def test_cliques_agree_with_brute_force(n, density, seed):
    graph = random_graph(n, density, seed)
    problem = ek.MaximumClique(graph)
    subsets = np.array(list(itertools.product((0, 1), repeat=n)))
    missing = np.array([sum(not graph[pair] for pair in itertools.combinations(s.nonzero()[0], 2)) for s in subsets])
    assert problem.evaluate_batch(subsets).violation.tolist() == missing.tolist()
    best = solve(problem)
    assert best.feasible
    assert best.get_pure_fitness() == subsets[missing == 0].sum(axis=1).max() <= problem.default_recipe().optimum


@pytest.mark.parametrize("n", [63, 64, 65, 200])
def test_scores_and_repairs_hold_across_words(n):
    graph, rng = random_graph(n, 0.8), np.random.default_rng(0)
    problem, chosen = ek.MaximumClique(graph), rng.integers(2, size=n)
    assert problem.evaluate_batch([chosen]).violation == [(chosen @ ~graph @ chosen - chosen.sum()) / 2]
    for operator in (ek.CliqueRepair(problem), ek.CliqueSearch(problem, 500)):
        members = problem.vertices(operator.apply([ek.BitStringVector(vector=chosen.tolist())])[0])
        assert (graph[members].sum(axis=0)[members] == len(members) - 1).all()
        assert not graph[members].all(axis=0).any()  # nothing more fits
    [kept] = ek.CliqueRepair(problem, fill=False).apply([ek.BitStringVector(vector=chosen.tolist())])
    assert (kept.vector <= chosen).all()
    assert problem.evaluate_batch([kept.vector]).violation == [0]


def test_a_clique_hidden_among_vertices_of_low_degree_is_found():
    density = np.full((200, 200), 0.65)
    density[:18] = 0.58
    density[:18, :18] = 1
    problem = ek.MaximumClique(random_graph(200, density))
    assert problem.vertices(solve(problem, 18)) == list(range(18))


def test_textbook_operators_give_true_answers():
    graph = random_graph(20, 0.6)
    problem = ek.MaximumClique(graph)
    members = problem.vertices(solve(problem, operators_sequence=[ek.BitStringVectorFlipMutation()]))
    assert graph[np.ix_(members, members)].sum() == len(members) * (len(members) - 1) > 6
    problem = ek.GraphColouring(graph)
    best = solve(problem, operators_sequence=[ek.SwapMutation()], population_size=10)
    colours = list(problem.colours(best).values())
    assert (conflicts(graph, colours), len(set(colours))) == (0, best.get_pure_fitness())


@quick
@given(st.integers(1, 6), st.floats(0, 1), st.integers(1, 4), st.integers(0, 2**32))
def test_colourings_agree_with_brute_force(n, density, k, seed):
    graph = random_graph(n, density, seed)
    every = np.array(list(itertools.product(range(k), repeat=n)))
    counts = conflicts(graph, every)
    assert ek.GraphColouring(graph, k).evaluate_batch(every).tolist() == counts.tolist()
    assert solve(ek.GraphColouring(graph, k)).get_pure_fitness() == counts.min()
    problem = ek.GraphColouring(graph)
    best = solve(problem)
    assert (best.get_pure_fitness() <= k) == (counts.min() == 0)
    assert conflicts(graph, list(problem.colours(best).values())) == 0


@pytest.mark.parametrize(
    ("graph", "chromatic"),
    [(queen_graph(6), 7), (queen_graph(8), 9), (mycielski(6), 6), (planted(200, 10, 0.5), 10)],
    ids=["queen6", "queen8", "mycielski6", "planted"],
)
def test_the_chromatic_number_is_reached(graph, chromatic):
    for problem, known in [(ek.GraphColouring(graph), chromatic), (ek.GraphColouring(graph, chromatic), 0)]:
        colours = list(problem.colours(solve(problem, known)).values())
        assert (conflicts(graph, colours), len(set(colours))) == (0, chromatic)


def test_one_step_of_search_is_as_good_as_dsatur():
    graph, colours = random_graph(80, 0.3), {}
    while len(colours) < 80:
        seen = {v: {colours[u] for u in colours if graph[u, v]} for v in range(80) if v not in colours}
        vertex = max(seen, key=lambda v: (len(seen[v]), graph[v].sum()))
        colours[vertex] = min(set(range(80)) - seen[vertex])
    problem = ek.GraphColouring(graph)
    [found] = ek.ColouringSearch(problem, 1).apply([ek.PermutationVector(vector=list(range(80)))])
    assert problem.evaluate_individual(found) <= max(colours.values()) + 1 < problem.evaluate_batch([range(80)])


@pytest.mark.parametrize(
    "adjacency",
    [
        KITE.tolist(),
        KITE.astype(bool),
        KITE.astype(object),
        np.asfortranarray(KITE * 0.25, np.float32),
        KITE * 256 + np.eye(4, dtype=int),
        sparse.csr_matrix(KITE),
        sparse.coo_array((KITE.ravel(), np.divmod(np.arange(16), 4))),  # with stored zeros
        pd.DataFrame(KITE, columns=list("0123")),
    ],
)
def test_every_form_of_matrix_is_the_same_graph(adjacency):
    problem = ek.MaximumClique(adjacency)
    assert problem.vertices(solve(problem)) == [1, 2, 3]
    assert solve(ek.GraphColouring(adjacency, 1)).get_pure_fitness() == 4


def test_labels_are_kept():
    edges = [("c", "d"), ("b", "a"), ("a", "b"), ("a", "a"), ("b", "c"), ("d", "b")]
    problems = [ek.MaximumClique(frame) for frame in (FRAME, FRAME[list("dacb")], FRAME.reset_index(drop=True))]
    problems += map(ek.MaximumClique.from_edges, (edges, iter(edges), np.array(edges), pd.DataFrame(edges)))
    for problem in problems:
        assert problem.vertices(solve(problem)) == ["b", "c", "d"]
    problem = ek.GraphColouring.from_edges([((0, 1), "x")], ["alone", "x", (0, 1)], n_colours=2)
    assert problem.colours([0, 0, 1]) == {"alone": 0, "x": 0, (0, 1): 1}


@pytest.mark.parametrize(
    ("adjacency", "message"),
    [
        (np.triu(KITE), r"joins 0 to 1 and not 1 to 0.*adjacency \+ adjacency.T"),
        (sparse.tril(sparse.csr_array(KITE)), "symmetric"),
        ([(0, 1), (1, 2), (2, 0)], "from_edges"),
        ([[0, 1], [1]], "square"),
        ({0: [1], 1: [0]}, "square"),
        (np.zeros((0, 0)), "from 1 to 20,000 vertices"),
        (sparse.csr_array((20_001, 20_001)), "from 1 to 20,000 vertices"),
        (np.broadcast_to(True, (5000, 5000)), "at most 10,000,000 edges"),
        (np.where(KITE, 1, np.nan), "nothing missing"),
        (2 * KITE - 1, "0 for no edge"),
        (KITE.astype(str), "0 for no edge"),
        (FRAME.rename(columns={"a": "e"}), "same labels"),
        (pd.DataFrame(KITE, list("aacd"), list("aacd")), "different label"),
    ],
)
def test_a_bad_matrix_is_refused(adjacency, message):
    with pytest.raises(ValueError, match=f"MaximumClique: .*{message}"):
        solve(ek.MaximumClique(adjacency))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([(0, 1, 2.5)],), "a pair of vertices"),
        ((["ab"],), "a pair of vertices"),
        (([(0, np.nan)],), "a pair of vertices"),
        (([(1, 3)], range(3)), "names 3, which is not among"),
        (([(0, 1)], 2), "range"),
        (([(0, 1)], range(10**12)), "20,000 vertices"),
        ((np.broadcast_to([0, 1], (10**9, 2)),), "10,000,000 edges"),
        ((sparse.csr_array(KITE),), "For an adjacency matrix"),
        (([],), "from 1 to"),
    ],
)
def test_bad_edges_are_refused(arguments, message):
    with pytest.raises(ValueError, match=f"GraphColouring: .*{message}"):
        ek.GraphColouring.from_edges(*arguments)
