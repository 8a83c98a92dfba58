import copy
import pickle

import numpy as np
import pytest

import eckity_like as ek


def test_shape():
    tree = ek.Tree.parse("sin(x) * (y + 2.5) - x")
    assert (tree.size(), tree.depth(), tree.constants) == (8, 3, (2.5,))
    assert [str(tree.subtree(node)) for node in (0, 1, 4, -1)] == ["x", "sin(x)", "y + 2.5", str(tree)]
    assert ek.Tree.parse("x").depth() == 0
    with pytest.raises(IndexError):
        tree.subtree(8)


@pytest.mark.parametrize("function", ["f_neg", "negative"])
def test_a_chain_of_5000_nodes_evaluates_prints_copies_and_pickles(function):
    functions = [np.negative] * (function == "negative")
    chain = ek.Tree.parse(f"{function}(" * 5000 + "x" + ")" * 5000, functions)
    for tree in (chain.clone(), copy.deepcopy(chain), pickle.loads(pickle.dumps(chain))):
        assert (tree.depth(), tree.execute(x=[2, 3]).tolist()) == (5000, [2, 3])
    assert ek.Tree.parse(str(chain), functions).nodes == chain.nodes
    assert len(repr(chain)) < 500


def test_a_tree_that_holds_thousands_of_results_at_once_evaluates():
    tree = ek.Tree.parse("-x + (" * 2000 + "x" + ")" * 2000)
    assert tree.execute(x=np.ones(600)).tolist() == [-1999] * 600


@pytest.mark.parametrize(
    "edit", [lambda tree: setattr(tree, "constants", [9]), lambda tree: tree.replace_subtree(1, "9")]
)
def test_editing_one_copy_leaves_the_others_and_clears_its_fitness(edit):
    creator = ek.HalfCreator(terminal_set=["x0"])
    evaluator = ek.RegressionEvaluator([[1], [2]], [5, 9])
    subpopulation = ek.Subpopulation(evaluator, creator, individuals=["x0 + 2"], population_size=1)
    parent = ek.SimpleEvolution(subpopulation, max_generation=0).evolve().best_of_run_
    edited, twin = subpopulation.batch.take(np.array([0, 0])).individuals(np.arange(2))
    edit(edited)
    assert (str(edited), edited.scaling, edited.fitness.is_fitness_evaluated()) == ("x0 + 9.0", None, False)
    assert twin.constants == parent.constants == subpopulation.individuals[0].constants == (2,)
    assert twin.execute(x0=3) == pytest.approx(13)


def test_replacing_a_subtree_keeps_types_and_the_size_limit():
    creator = ek.HalfCreator(terminal_set={"x": float, "p": bool}, root_type=float, max_size=6)
    tree = creator.parse("where(p, x, 1)")
    assert not tree.replace_subtree(0, tree.subtree(1))
    assert not tree.replace_subtree(1, "x + x + x")
    assert str(tree) == "where(p, x, 1.0)"
    assert tree.replace_subtree(0, "logical_not(p)")
    assert tree.replace_subtree(2, ek.Tree.parse("-x"))
    assert str(tree) == "where(logical_not(p), -x, 1.0)"


def test_a_subtree_gives_values_of_its_own_type():
    tree = ek.Tree.parse("where(x > 0, p, p)", terminal_set={"x": float, "p": bool}, root_type=bool)
    assert tree.execute(x=[2.5], p=[1]).dtype == bool
    assert tree.subtree(0).execute(x=2.5) == 2.5


def test_constants_keep_their_number_and_type():
    tree = ek.Tree.parse("n + 2", terminal_set={"n": int})
    with pytest.raises(ValueError, match="has 1 constants"):
        tree.constants = [1, 2]
    with pytest.raises(ValueError, match="whole number"):
        tree.constants = [2.5]
    assert tree.execute(n=[1]).dtype == np.int64
