"""The archive of trees by size, and drawing parents from it."""

import numpy as np
import pytest

import eckity_like as ek

X = np.random.default_rng(0).uniform(-2, 2, (60, 2))
Y = np.sin(1.7 * X[:, 0]) * X[:, 1] + X[:, 0] ** 2


def evolve(evaluator=None, size=30, breeder=None, selection=None, **options):
    trees = ek.Subpopulation(
        evaluator or ek.TunedRegressionEvaluator(X, Y),
        ek.HalfCreator((1, 3), ["add", "mul", "sin"], ["x0", "x1"], erc_range=(-2.0, 2.0), max_size=20),
        operators_sequence=[ek.OneOf([ek.GraftMutation(), ek.PruneMutation(), ek.SubtreeCrossover()], [3, 1, 1])],
        selection_methods=[selection or ek.ArchiveSelection()],
        population_size=size,
        **options,
    )
    algo = ek.SimpleEvolution(trees, breeder=breeder or ek.SizeArchiveBreeder(100), max_generation=15, random_seed=0)
    return algo.evolve(), trees.individuals


def test_each_niche_holds_one_tree_and_the_front_comes_first():
    algo, trees = evolve(size=60)
    niches = [(tree.size(), str(tree).count("sin")) for tree in trees]
    assert len(set(niches)) == len(niches) > 10
    points = [(tree.size(), tree.get_pure_fitness()) for tree in trees]
    beaten_by = [sum(s <= size and e < error * 0.999 - 1e-9 for s, e in points) for size, error in points]
    assert beaten_by[:3] == [0] * 3
    assert beaten_by[-1] > 0
    assert min(size for size, _ in points) == 1
    assert algo.best_of_run_.get_pure_fitness() < 0.1 * Y.var()


@pytest.mark.parametrize("size", [2, 7, 25])
def test_the_population_size_is_a_ceiling(size):
    assert 0 < len(evolve(size=size)[1]) <= size


def test_of_equal_errors_only_the_smallest_tree_stays():
    _, trees = evolve(breeder=ek.SizeArchiveBreeder(least_error=1e9))
    assert [tree.size() for tree in trees] == [1]


def test_failed_and_infeasible_trees_are_dropped():
    def error(tree):
        return ek.Evaluation(np.nan if "sin" in str(tree) else 1 / tree.size(), violation=tree.size() - 9)

    assert all("sin" not in str(tree) and tree.size() <= 9 for tree in evolve(error)[1])


@pytest.mark.parametrize(("pressure", "share"), [(1, 0.25), (2, 0.5)])
def test_selection_pressure(pressure, share):
    selection = ek.ArchiveSelection(pressure)
    selection.rng = np.random.default_rng(0)
    drawn = selection.select_indices(range(100), 20_000)
    assert (drawn < 25).mean() == pytest.approx(share, abs=0.02)
    assert set(drawn) == set(range(100))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"evaluator": lambda tree: -1.0}, "negative"),
        ({"evaluator": lambda tree: 1.0, "higher_is_better": True}, "minimise"),
        ({"evaluator": lambda tree: (1.0, tree.size())}, "objective"),
        ({"breeder": ek.SizeArchiveBreeder(parsimony=-1)}, "parsimony"),
        ({"breeder": ek.SizeArchiveBreeder(least_error=-1)}, "least_error"),
        ({"selection": ek.ArchiveSelection(0.5)}, "pressure"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        evolve(**options)


def test_vectors_are_refused():
    bits = ek.Subpopulation(lambda one: sum(one.vector), ek.GABitStringVectorCreator(5))
    with pytest.raises(ValueError, match="needs trees"):
        ek.SimpleEvolution(bits, breeder=ek.SizeArchiveBreeder(), max_generation=1).evolve()
