"""Grafting, pruning and simplifying keep trees valid and within their limits."""

import numpy as np
import pytest

import eckity_like as ek

X = np.random.default_rng(0).uniform(1, 2, (20, 2))
FUNCTIONS = ["add", "sub", "mul", "div", "sin", "pow"]
OPERATORS = [ek.GraftMutation, ek.PruneMutation, ek.SimplifyMutation]


def vary(operator, creator=None, formula=None, generations=1):
    trees = ek.Subpopulation(
        lambda tree: 0,
        creator or ek.HalfCreator((1, 3), FUNCTIONS, ["x0", "x1"], erc_range=(-2.0, 2.0)),
        operators_sequence=[operator],
        elitism_rate=0,
        population_size=100,
        individuals=[formula] * 100 if formula else None,
    )
    ek.SimpleEvolution(trees, max_generation=generations, random_seed=0).evolve()
    assert trees.batch.genomes.first_invalid() is None
    return trees.individuals


@pytest.mark.parametrize("operator", OPERATORS)
@pytest.mark.parametrize("max_size", [1, 4, 15])
@pytest.mark.parametrize("functions", [FUNCTIONS, ["ifgt", np.arctan]])
@pytest.mark.parametrize("erc_range", [None, (-2.0, 2.0), (-3, 3)])
def test_size_limit(operator, max_size, functions, erc_range):
    creator = ek.HalfCreator((0, 3), functions, ["x0", "x1"], erc_range=erc_range, max_size=max_size)
    assert max(tree.size() for tree in vary(operator(), creator, generations=8)) <= max_size


def test_many_grafts_start_with_no_effect():
    trees = vary(ek.GraftMutation(), formula="x0 * sin(x1)")
    assert all(tree.size() > 4 for tree in trees)
    assert 30 < sum(np.allclose(tree.execute(X), X[:, 0] * np.sin(X[:, 1])) for tree in trees) < 90


def test_grafts_use_no_other_functions_than_the_creators():
    trees = vary(ek.GraftMutation(), ek.HalfCreator((1, 2), ["cos"], ["x0", "x1"]), generations=3)
    assert set("".join(str(tree).replace("cos", "") for tree in trees)) <= set("x0123456789.e-+* ()")


def test_pruning_puts_an_argument_in_place_of_its_function():
    assert set(map(str, vary(ek.PruneMutation(), formula="x0 * sin(x1)"))) == {"x0", "sin(x1)", "x0 * x1"}


@pytest.mark.parametrize(("formula", "simpler"), [("x0 * x1 / x0 + 0 * x0", "x1"), ("x0 + x0", "x0 + x0")])
def test_simplifying_changes_a_tree_only_to_shrink_it(formula, simpler):
    assert set(map(str, vary(ek.SimplifyMutation(), formula=formula))) == {simpler}


def test_simplifying_keeps_the_values_of_fixed_terminals():
    creator = ek.HalfCreator((1, 2), FUNCTIONS, ["x0", "x1", 3, 0.5], erc_range=(-3, 3))
    tree = vary(ek.SimplifyMutation(), creator, "x0 * 3 * 0.5 + 0 * x1")[0]
    np.testing.assert_allclose(tree.execute(X), 1.5 * X[:, 0])


def test_only_pruning_takes_typed_trees():
    def creator():
        return ek.HalfCreator((1, 3), ["add", "and", "if_then_else"], {"x0": float, "x1": bool}, root_type=float)

    assert {str(tree) for tree in vary(ek.PruneMutation(), creator(), generations=20)} == {"x0"}
    for operator in (ek.GraftMutation(), ek.SimplifyMutation()):
        with pytest.raises(ValueError, match="untyped"):
            vary(operator, creator())


def test_a_new_term_is_added_to_the_whole_tree_where_there_is_room():
    creator = ek.HalfCreator(function_set=["sub", "sin"], terminal_set=["x"], max_size=9)
    ek.check_operator(ek.TermMutation(), creator)
    trees = ek.TermMutation().apply([creator.parse(text) for text in ["sin(x)", "x - x - x - x"] * 50])
    assert all(tree.nodes[:2] == ["x", ek.f_sin] and tree.nodes[-2:] == [ek.f_mul, ek.f_add] for tree in trees[::2])
    assert all(0.03 <= abs(tree.nodes[-3]) <= 3 and tree.size() <= 9 for tree in trees[::2])
    assert {str(tree) for tree in trees[1::2]} == {"x - x - x - x"}
