from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

import eckity_like as ek


def make(creator, count):
    creator.rng = np.random.default_rng(0)
    return list(creator.create_batch(count))


def assert_shares(items, shares):
    counts = Counter(items)
    assert counts.keys() == shares.keys()
    expected = np.array(list(shares.values())) / sum(shares.values()) * counts.total()
    assert chisquare([counts[item] for item in shares], expected).pvalue > 1e-3


def test_full_trees_are_full_and_every_depth_is_equally_likely():
    trees = make(ek.FullCreator((1, 4), terminal_set=["x"]), 1000)
    assert all(tree.size() == 2 ** (tree.depth() + 1) - 1 for tree in trees)
    assert_shares([tree.depth() for tree in trees], dict.fromkeys([1, 2, 3, 4], 1))


@pytest.mark.parametrize(("creator", "shares"), [(ek.GrowCreator, (5, 2, 1)), (ek.HalfCreator, (9, 2, 5))])
def test_past_the_least_depth_half_of_the_grown_nodes_are_leaves(creator, shares):
    trees = make(creator((1, 2), terminal_set=["x"]), 3000)
    assert_shares([tree.size() for tree in trees], dict(zip([3, 5, 7], shares, strict=True)))


def test_symbols_are_drawn_evenly_and_a_repeated_one_counts_twice():
    trees = make(ek.FullCreator((1, 1), ["add", "sin", "sin", "ifgt"], ["x", "y", 7]), 3000)
    assert_shares([tree.nodes[-1] for tree in trees], {ek.f_add: 1, ek.f_sin: 2, ek.f_ifgt: 1})
    assert_shares([tree.nodes[0] for tree in trees], {"x": 1, "y": 1, 7: 1})


def test_constants_cover_their_range():
    integers = [tree.nodes[0] for tree in make(ek.FullCreator((0, 0), terminal_set=[], erc_range=(-1, 2)), 1000)]
    assert set(map(type, integers)) == {int}
    assert_shares(integers, dict.fromkeys([-1, 0, 1, 2], 1))
    floats = [tree.nodes[0] for tree in make(ek.FullCreator((0, 0), terminal_set=[], erc_range=(-1.0, 2)), 1000)]
    assert_shares(np.floor(floats), dict.fromkeys([-1, 0, 1], 1))


def test_many_variables_do_not_crowd_out_constants():
    trees = make(ek.FullCreator((0, 0), terminal_set=[f"x{i}" for i in range(99)], erc_range=(0.0, 1.0)), 2000)
    assert np.mean([len(tree.constants) for tree in trees]) == pytest.approx(0.25, abs=0.03)


def test_the_size_limit_outranks_the_depth():
    assert {tree.size() for tree in make(ek.FullCreator((30, 30), terminal_set=["x"], max_size=20), 50)} == {19}


def shift(signal: np.ndarray, steps: int) -> np.ndarray:
    assert -2 <= steps <= 2
    return np.roll(signal, steps)


def test_a_type_with_no_function_ends_in_a_terminal_and_integers_stay_in_range():
    creator = ek.FullCreator((3, 3), [shift], {"s": np.ndarray}, (-2, 2), root_type=np.ndarray)
    assert {(tree.depth(), tree.size()) for tree in make(creator, 30)} == {(3, 7)}
    signal = np.arange(30)
    subpopulation = ek.Subpopulation(lambda tree: abs(tree.execute(s=signal)[0] - 11), creator, population_size=40)
    run = ek.SimpleEvolution(subpopulation, max_generation=20, random_seed=0).evolve()
    assert run.best_of_run_.get_pure_fitness() == 0


def test_a_set_that_can_build_no_tree_is_refused_naming_the_type():
    with pytest.raises(ValueError, match="type ndarray"):
        make(ek.FullCreator((3, 3), [shift], {"n": int}, root_type=np.ndarray), 1)


def test_a_function_that_no_tree_can_hold_is_pointed_out():
    with pytest.warns(UserWarning, match="no tree can hold f_add, shift"):
        make(ek.HalfCreator(function_set=[shift, "add"], terminal_set={"s": np.ndarray}), 1)


@pytest.mark.parametrize(
    "bad",
    [
        {"init_depth": 3},
        {"init_depth": (3, 2)},
        {"erc_range": (1, 0)},
        {"erc_range": (0, np.inf)},
        {"max_size": 0},
        {"bloat_weight": -1},
        {"terminal_set": None},
        {"terminal_set": []},
    ],
    ids=str,
)
def test_a_bad_parameter_is_refused_by_name(bad):
    with pytest.raises(ValueError, match=f"HalfCreator.*{next(iter(bad))}"):
        make(ek.HalfCreator(**{"terminal_set": ["x"]} | bad), 1)


def first_generation(creators, **options):
    subpopulation = ek.Subpopulation(lambda tree: tree.execute(x=1), creators, population_size=20, **options)
    ek.SimpleEvolution(subpopulation, max_generation=0, random_seed=0).evolve()
    return subpopulation.individuals


def test_seeds_are_formulas_or_trees_of_any_set():
    trees = first_generation(ek.HalfCreator(terminal_set=["x"]), individuals=["cos(x)", ek.Tree.parse("x - 2.5")])
    assert [str(tree) for tree in trees[:2]] == ["cos(x)", "x - 2.5"]


@pytest.mark.parametrize(("seed", "complaint"), [("y", "'y'"), ("x + x + x", "max_size is 3"), (5, "a formula")])
def test_a_bad_seed_is_refused_by_its_place(seed, complaint):
    with pytest.raises(ValueError, match=rf"individuals\[1\].*{complaint}"):
        first_generation(ek.HalfCreator(terminal_set=["x"], max_size=3), individuals=["x", seed])


def test_creators_with_different_functions_mix():
    trees = first_generation([ek.FullCreator((1, 1), [name], ["x"]) for name in ("add", "sin")])
    assert Counter(map(str, trees)) == {"x + x": 10, "sin(x)": 10}


@pytest.mark.parametrize("sign", [1, -1])
def test_bloat_weight_makes_each_node_count_against_a_tree(sign):
    creator = ek.FullCreator((1, 1), ["add"], ["x"], bloat_weight=0.5)
    tree = first_generation(creator, higher_is_better=sign < 0)[0]
    assert (tree.get_pure_fitness(), tree.get_augmented_fitness()) == (2, 2 + sign * 1.5)
