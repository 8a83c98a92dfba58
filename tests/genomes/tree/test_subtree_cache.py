import pickle
from typing import Literal

import numpy as np
import pytest

import eckity_like as ek

SIGNAL = np.arange(1000.0)
calls = []


def shift(signal: np.ndarray, steps: Literal[-1, 2, 3], way: Literal["roll", "add it"]) -> np.ndarray:
    calls.append(steps)
    return np.roll(signal, steps) if way == "roll" else signal + steps


def minus(one: np.ndarray, other: np.ndarray, weight: Literal[0.5, 2]) -> np.ndarray:
    return one - weight * other


def start(signal: np.ndarray) -> np.ndarray:
    return signal[:10]


def creator(functions=(shift, minus)):
    return ek.HalfCreator((1, 4), list(functions), {"s": np.ndarray})


def population():
    sub = ek.Subpopulation(lambda tree: tree.execute(s=SIGNAL)[0], creator(), population_size=40)
    ek.SimpleEvolution(sub, max_generation=3, random_seed=0).evolve()
    return sub.individuals


def test_a_literal_argument_evolves_among_its_values_and_reads_back():
    trees = population()
    leaves = {node for tree in trees for node in tree.nodes if not callable(node)}
    assert leaves == {"s", -1, 2, 3, 0.5, "roll", "add it"}
    assert all(creator().parse(str(tree)).nodes == tree.nodes for tree in trees)
    with pytest.raises(ValueError, match=r"7 where a Literal\[-1, 2, 3\] is needed"):
        creator().parse("shift(s, 7, roll)")


@pytest.mark.parametrize("max_bytes", [0, 30_000, 10**8])
def test_it_gives_what_execute_does_within_its_memory(max_bytes):
    cache = ek.SubtreeCache({"s": SIGNAL}, max_bytes)
    for tree in population() * 2:
        assert np.array_equal(cache.execute(tree), tree.execute(s=SIGNAL))
        assert np.array_equal(cache.execute(tree, 0), SIGNAL)
        assert sum(value.nbytes for value, _ in cache._results.values()) <= cache.n_bytes <= max_bytes


def test_a_shared_subtree_is_computed_once():
    cache, parse = ek.SubtreeCache({"s": SIGNAL}), creator().parse
    calls.clear()
    cache.execute(parse("minus(shift(s, 2, roll), shift(s, 2, roll), 2)"))
    cache.execute(parse("shift(shift(s, 2, roll), 3, roll)"))
    assert calls == [2, 3]
    assert pickle.loads(pickle.dumps(cache)).n_bytes == 0 < cache.n_bytes


def test_sets_whose_codes_clash_are_kept_apart_and_a_slice_frees_its_array():
    cache = ek.SubtreeCache({"s": SIGNAL, "x": 2.0})
    assert [cache.execute(ek.Tree.parse("f(x)", [f])) for f in map(named, (np.square, np.negative))] == [4, -2]
    part = cache.execute(creator([start, shift]).parse("start(shift(s, 2, roll))"))
    assert part.base is None or part.base.nbytes == 80
    with pytest.raises(ValueError, match="uses 'y'"):
        cache.execute(ek.Tree.parse("y + 1"))


def named(function):
    def f(a):
        return function(a)

    return f
