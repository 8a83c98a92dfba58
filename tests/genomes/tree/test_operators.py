from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.stats import chisquare

import eckity_like as ek

OPERATORS = [
    ek.SubtreeCrossover(),
    ek.SubtreeCrossover(arity=3, inner_probability=0.9),
    ek.SubtreeMutation(),
    ek.SubtreeMutation(init_depth=(4, 6)),
    ek.PointMutation(),
    ek.HoistMutation(),
    ek.ShrinkMutation(),
    ek.ERCMutation(),
]


def offspring(operator, formulas, count=2000, **creator_arguments):
    creator = ek.HalfCreator(**{"terminal_set": list("abcxyz")} | creator_arguments)
    parents = creator.create_batch(1).repack([creator.parse(formula) for formula in formulas] * count)
    operator.rng = np.random.default_rng(0)
    return list(operator.apply_batch(parents))


def assert_shares(trees, shares):
    counts = Counter(map(str, trees))
    assert counts.keys() == shares.keys()
    expected = np.array(list(shares.values())) / sum(shares.values()) * counts.total()
    assert chisquare([counts[formula] for formula in shares], expected).pvalue > 1e-3


def test_crossover_cuts_at_every_node_equally_even_where_nodes_are_alike():
    children = offspring(ek.SubtreeCrossover(), ["a * a + a", "x"])
    assert_shares(children[::2], dict.fromkeys(["x * a + a", "a * x + a", "x + a", "a * a + x", "x"], 1))
    assert_shares(children[1::2], {"a": 3, "a * a": 1, "a * a + a": 1})


def test_crossover_takes_every_node_of_the_second_parent_equally():
    children = offspring(ek.SubtreeCrossover(), ["x", "a * b + c"])
    assert_shares(children[::2], dict.fromkeys(["a", "b", "c", "a * b", "a * b + c"], 1))


def test_crossover_can_favour_functions():
    children = offspring(ek.SubtreeCrossover(inner_probability=0.8), ["a + b", "x"])
    assert_shares(children[::2], {"x": 8, "x + b": 1, "a + x": 1})


def test_crossover_at_the_size_limit_exchanges_subtrees_of_equal_size():
    children = offspring(ek.SubtreeCrossover(), ["a + b", "x * y"], max_size=3)
    assert_shares(children[::2], {"x + b": 1, "y + b": 1, "a + x": 1, "a + y": 1, "x * y": 2})


def test_subtree_mutation_replaces_every_node_equally():
    children = offspring(ek.SubtreeMutation(init_depth=(1, 1)), ["x + x"], function_set=["sin"], terminal_set=["x"])
    assert_shares(children, dict.fromkeys(["sin(x) + x", "x + sin(x)", "sin(x)"], 1))


def test_point_mutation_changes_one_node_to_another_of_its_kind():
    children = offspring(
        ek.PointMutation(), ["x + y"], function_set=["add", "sub", "mul", "sin"], terminal_set=["x", "y"]
    )
    assert_shares(children, {"y + y": 2, "x + x": 2, "x - y": 1, "x * y": 1})


def test_hoist_lifts_a_part_of_a_subtree():
    children = offspring(ek.HoistMutation(), ["sin(a) + b"])
    assert_shares(children, {"a + b": 3, "a": 1, "sin(a)": 1, "b": 1})


def test_shrink_puts_a_leaf_in_place_of_a_function():
    children = offspring(ek.ShrinkMutation(), ["sin(x) + x"], terminal_set=["x", "y"])
    assert_shares(children, dict.fromkeys(["x + x", "y + x", "x", "y"], 1))


def test_erc_mutation_moves_one_constant_and_no_fixed_value():
    children = offspring(ek.ERCMutation(mu=3, sigma=0.5), ["1.5 + 2.5 * 7"], terminal_set=[7])
    steps = np.array([child.constants for child in children]) - [1.5, 2.5]
    assert ((steps != 0).sum(axis=1) == 1).all()
    assert {child.nodes[2] for child in children} == {7}
    assert [(steps[:, 0] != 0).mean(), steps.sum(axis=1).mean(), steps.sum(axis=1).std()] == pytest.approx(
        [0.5, 3, 0.5], abs=0.04
    )


def test_erc_mutation_moves_an_integer_by_a_whole_step():
    assert_shares(offspring(ek.ERCMutation(sigma=0.1), ["5"], erc_range=(0, 9)), {"4": 1, "6": 1})


def repeat(text: str, count: int) -> str:
    return text


def length(text: str) -> int:
    return len(text)


def exceeds(a: float, b: int) -> bool:
    return a > b


def type_of(tree, terminals):
    """Check every argument's type, from the annotations and apart from the library's own tables."""
    stack = []
    for node in tree.nodes:
        if not callable(node):
            stack.append(terminals.get(node, int))
            continue
        if node is ek.f_if_then_else:
            takes, returns = [bool, stack[-1], stack[-1]], stack[-1]
        else:
            *takes, returns = [float] * 3 if node is ek.f_add else node.__annotations__.values()
        assert stack[-len(takes) :] == takes
        stack[-len(takes) :] = [returns]
    (root,) = stack
    return root


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    seed=st.integers(0, 1000),
    root_type=st.sampled_from([float, int, bool, str]),
    max_size=st.integers(3, 40),
    depth=st.integers(0, 6),
    operators=st.lists(st.sampled_from(OPERATORS), min_size=4, max_size=10),
)
def test_types_and_the_size_limit_survive_any_operators(seed, root_type, max_size, depth, operators):
    terminals, functions = {"x": float, "s": str}, [repeat, length, exceeds, ek.f_add, ek.f_if_then_else]
    creator = ek.HalfCreator((depth // 2, depth), functions, terminals, (0, 3), root_type=root_type, max_size=max_size)
    creator.rng = np.random.default_rng(seed)
    trees = creator.create_batch(12)
    for operator in operators:
        before = list(map(str, trees))
        operator.rng = creator.rng
        parents, trees = trees, operator.apply_batch(trees)
        assert list(map(str, parents)) == before
        assert all(tree.size() <= max_size and type_of(tree, terminals) is root_type for tree in trees)
    assert all(creator.parse(str(tree)).nodes == tree.nodes for tree in trees)


@pytest.mark.parametrize("operator", OPERATORS, ids=repr)
@pytest.mark.parametrize("formula", ["x", "1 + 2", "sin(x) * 2"])
def test_operators_work_on_parsed_trees_outside_a_run(operator, formula):
    operator.rng = np.random.default_rng(0)
    children = operator.apply([ek.Tree.parse(formula) for _ in range(operator.arity)])
    assert np.isfinite([child.execute(x=1) for child in children]).all()


def test_no_tree_passes_the_limit_when_size_itself_is_rewarded():
    creator = ek.FullCreator((3, 3), terminal_set=["x"])
    subpopulation = ek.Subpopulation(
        ek.Tree.size, creator, operators_sequence=[ek.SubtreeCrossover()], population_size=30, higher_is_better=True
    )
    run = ek.SimpleEvolution(subpopulation, max_generation=200, random_seed=0).evolve()
    assert run.best_of_run_.size() == 199


def test_a_users_operator_edits_trees_and_its_attributes_are_kept():
    class Wrap(ek.GeneticOperator):
        def apply(self, individuals):
            (tree,) = individuals
            tree.wraps = getattr(tree, "wraps", 0) + tree.replace_subtree(-1, f"({tree}) + 1")
            return individuals

    creator = ek.FullCreator((0, 0), terminal_set=["x"], max_size=9)
    subpopulation = ek.Subpopulation(
        lambda tree: -tree.execute(x=0),
        creator,
        operators_sequence=[Wrap(), ek.ERCMutation(sigma=0)],
        population_size=5,
    )
    best = ek.SimpleEvolution(subpopulation, max_generation=8, random_seed=0).evolve().best_of_run_
    assert (best.wraps, best.get_pure_fitness()) == (4, -4)


def test_tree_operators_refuse_vectors():
    subpopulation = ek.Subpopulation(len, ek.GABitStringVectorCreator(3), operators_sequence=[ek.HoistMutation()])
    with pytest.raises(ValueError, match="HoistMutation works on trees"):
        ek.SimpleEvolution(subpopulation).evolve()
