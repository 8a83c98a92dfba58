"""OneMax, N-queens, and what all the problems promise."""

import itertools
import subprocess
import sys

import numpy as np
import pytest

import eckity_like as ek

UPPER = np.triu(np.random.default_rng(0).random((14, 14)) < 0.5, 1)
GRAPH = UPPER | UPPER.T
PROBLEMS = [
    (ek.OneMax, (14,)),
    (ek.Knapsack, (range(1, 15), range(14, 0, -1), 30)),
    (ek.NQueens, (14,)),
    (ek.MaximumClique, (GRAPH,)),
    (ek.GraphColouring, (GRAPH,)),
    (ek.GraphColouring, (GRAPH, 3)),
]


def evolve(problem, *parts, **options):
    return ek.SimpleEvolution(ek.Subpopulation(problem, *parts), random_seed=0, **options).evolve()


def attacks(columns):
    pairs = itertools.combinations(enumerate(columns), 2)
    return sum(abs(one - other) in (0, later - row) for (row, one), (later, other) in pairs)


@pytest.mark.parametrize("length", [1, 300])
def test_onemax_stops_at_its_optimum(length):
    algo = evolve(problem := ek.OneMax(length))
    assert problem.bits(algo.best_of_run_) == "1" * length
    assert algo.final_generation_ < 100


def test_onemax_does_not_wait_for_numba():
    code = "import sys, eckity_like as ek; ek.SimpleEvolution(ek.Subpopulation(ek.OneMax(9))).evolve()"
    code += "; print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize("n", [*range(1, 11), 256, 257, 1000])
def test_queens_are_placed(n):
    best = evolve(ek.NQueens(n)).best_of_run_
    assert attacks(best.vector) == best.get_pure_fitness() == (n in (2, 3))


def test_queens_that_share_columns_are_counted_and_moved():
    boards = np.random.default_rng(0).integers(7, size=(50, 7))
    assert ek.NQueens(7).evaluate_batch(boards).tolist() == list(map(attacks, boards))
    assert attacks(evolve(ek.NQueens(30), ek.GAIntVectorCreator(30, bounds=(0, 29))).execute()) == 0


@pytest.mark.parametrize(("cls", "arguments"), PROBLEMS)
def test_a_subclass_gets_its_own_fitness(cls, arguments):
    class Picky(cls):
        def evaluate_individual(self, individual):
            penalty = 100 * (individual.vector[-1] != 0) + 0.5
            return super().evaluate_individual(individual) + (-penalty if self.higher_is_better else penalty)

    best = evolve(Picky(*arguments), max_generation=10).best_of_run_
    assert (best.vector[-1], best.feasible) == (0, True)
    assert abs(best.get_pure_fitness() - cls(*arguments).evaluate_individual(best.clone())) == 0.5
    assert Picky(*arguments).default_recipe().optimum is None


@pytest.mark.parametrize(("cls", "arguments"), PROBLEMS)
def test_a_resumed_run_equals_a_whole_one(cls, arguments, tmp_path):
    whole = evolve(cls(*arguments), max_generation=4)
    evolve(cls(*arguments), max_generation=2, checkpoint=tmp_path / "run")
    again = ek.Subpopulation(cls(*arguments))
    resumed = ek.SimpleEvolution(again, max_generation=4, random_seed=0, checkpoint=tmp_path / "run")
    resumed.evolve(resume=True)
    genes = [[one.vector for one in algo.population.sub_populations[0].individuals] for algo in (whole, resumed)]
    assert genes[0] == genes[1]
    assert whole.history_.equals(resumed.history_)


@pytest.mark.parametrize(("cls", "arguments"), PROBLEMS)
@pytest.mark.parametrize(
    "creator",
    [ek.GABitStringVectorCreator(13), ek.GAIntVectorCreator(14, bounds=(-1, 99)), ek.GAFloatVectorCreator(14)],
)
def test_genes_that_do_not_fit_are_refused(cls, arguments, creator):
    with pytest.raises(ValueError, match="needs vectors of 14 integers from 0 to"):
        evolve(cls(*arguments), creator, None, [])


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ((ek.OneMax(0),), "length must be an integer"),
        ((ek.OneMax(10**9),), "length must be at most 100,000"),
        ((ek.NQueens(8.0),), "n must be an integer"),
        ((ek.NQueens(10**9),), "n must be at most 100,000"),
        ((ek.GraphColouring(GRAPH, 0),), "n_colours must be an integer"),
        ((ek.GraphColouring(GRAPH), ek.GAIntVectorCreator(14, bounds=(0, 3))), "give n_colours"),
        ((ek.NQueens(8), None, None, [ek.QueensSearch(ek.NQueens(9))]), "vectors of 9"),
        ((ek.NQueens(8), None, None, [ek.QueensSearch(ek.NQueens(8), steps=0)]), "steps must be"),
        ((ek.OneMax(14), None, None, [ek.CliqueSearch(GRAPH)]), "problem must be a MaximumClique"),
        ((ek.MaximumClique(GRAPH), ek.GAIntVectorCreator(14, bounds=[(1, 1)] + [(0, 1)] * 13)), r"bounds \(0, 1\)"),
    ],
)
def test_a_bad_set_up_is_refused(parts, message):
    with pytest.raises(ValueError, match=message):
        evolve(*parts)


def test_answers_are_read_from_a_run():
    graph = {"a": ["b", "c"], "b": {"c"}, "alone": []}
    problems = {
        "bits": ek.OneMax(3),
        "items": ek.Knapsack([1, 2], [1, 1], 1),
        "board": ek.NQueens(4),
        "vertices": ek.MaximumClique.from_edges(graph),
        "colours": ek.GraphColouring.from_edges(graph),
    }
    answers = {}
    for method, problem in problems.items():
        run = ek.SimpleEvolution(ek.Subpopulation(problem), max_generation=1, random_seed=0).evolve()
        answers[method] = getattr(problem, method)(run)
        assert answers[method] == getattr(problem, method)(run.best_of_run_)
    assert (answers["vertices"], answers["colours"].keys()) == (["a", "b", "c"], {"a", "b", "c", "alone"})


def test_a_missing_weight_is_named():
    with pytest.raises(ValueError, match="not nan for item 'rope'"):
        ek.Knapsack([1, 2], {"tent": 1, "rope": float("nan")}, 1).items([0, 0])
