"""Users' own functions as primitives."""

import functools
import math
import operator

import numpy as np
import pandas as pd
import pytest

import eckity_like as ek


def edits_its_argument(a, b):
    a[a < b] = 0
    return a


def masks_its_result(a, b):
    result = a - b
    result[result < 0] = 0
    return result


def swallows_errors(a, b):
    try:
        return math.sqrt(a - b)
    except (TypeError, ValueError):
        return 0.0


@pytest.mark.parametrize(
    ("function", "meaning"),
    [
        (np.hypot, math.hypot),
        (operator.sub, operator.sub),
        (math.atan2, math.atan2),
        (lambda a, b: a if a > b else b, max),
        (lambda a, b: np.where(a > b, a, b), max),
        (lambda a, b: np.stack([a, b]).max(axis=0), max),
        (lambda a, b: np.mean([a, b]), lambda a, b: (a + b) / 2),
        (lambda a, b, k=2: a + k * b, lambda a, b: a + 2 * b),
        (functools.partial(lambda k, a, b: a + k * b, 2), lambda a, b: a + 2 * b),
        (lambda a, b: a & b, operator.and_),
        (lambda a, b: math.gcd(a, b), math.gcd),
        (edits_its_argument, lambda a, b: a * (a >= b)),
        (masks_its_result, lambda a, b: max(a - b, 0)),
        (swallows_errors, lambda a, b: max(a - b, 0) ** 0.5),
    ],
)
def test_a_function_means_the_same_on_columns_constants_and_numbers(function, meaning):
    x, y = np.array([6.0, 1, 4]), np.array([3.0, 2, 4])
    creator = ek.FullCreator((1, 1), [function], ["x", "y", 2, 6])
    creator.rng = np.random.default_rng(0)
    for tree in creator.create_batch(60):
        rows = [{"x": int(a), "y": int(b)} for a, b in zip(x, y, strict=True)]
        expected = [meaning(*[row.get(leaf, leaf) for leaf in tree.nodes[:2]]) for row in rows]
        assert tree.execute(x=x, y=y).tolist() == pytest.approx(expected)
        assert [tree.execute(**row) for row in rows] == pytest.approx(expected)
    assert x.tolist() == [6, 1, 4]


def test_a_constant_argument_does_not_force_a_call_per_row():
    calls = []

    def mean(a, b):
        calls.append(a)
        return np.mean([a, b], axis=0)

    assert ek.Tree.parse("mean(x, 2)", [mean]).execute(x=np.zeros(100)).tolist() == [1] * 100
    assert len(calls) <= 2


def test_constants_divide_by_zero_as_columns_do():
    assert ek.Tree.parse("truediv(1, 0)", [operator.truediv]).execute() == math.inf


def test_a_functions_own_error_comes_through_with_its_name():
    with pytest.raises(ValueError, match=r"(?s)(domain|nonnegative).*Raised by sqrt"):
        ek.Tree.parse("sqrt(x)", [math.sqrt]).execute(x=[1, -1])


def test_a_function_of_no_arguments_is_a_leaf():
    def seven():
        return 7

    tree = ek.FullCreator((1, 1), [seven, ek.f_add], []).create_batch(1)[0]
    assert (str(tree), tree.execute()) == ("seven() + seven()", 14)


def test_arrays_are_whole_values_in_a_typed_set():
    def shift(signal: np.ndarray, steps: int) -> np.ndarray:
        assert type(steps) is int
        return np.roll(signal, steps)

    def first(signal: np.ndarray) -> float:
        return signal.flat[0]

    tree = ek.Tree.parse("first(shift(s, 1)) * 2", [shift, first], {"s": np.ndarray}, float)
    for signal in (np.arange(4), np.arange(4, dtype=np.uint8).reshape(2, 2), pd.Series(range(4))):
        assert np.shape(tree.execute(s=signal)) == ()
        assert tree.execute(s=signal) == 6


def test_values_of_other_types_pass_untouched():
    def longer(a: list, b: list) -> list:
        return a + b

    def total(table: pd.DataFrame) -> list:
        return [table["v"].sum()]

    tree = ek.Tree.parse("longer(a, total(t))", [longer, total], {"a": list, "t": pd.DataFrame}, list)
    assert tree.execute(a=[1, 2], t=pd.DataFrame({"v": [3, 4]})) == [1, 2, 7]


@pytest.mark.parametrize("a", [True, 1, [True], np.array([1]), np.array([1.0])])
def test_truth_values_invert_as_truth_values(a):
    def nand(a: bool, b: bool) -> bool:
        return ~(a & b)

    assert not ek.Tree.parse("nand(a, True)", [nand], {"a": bool, True: bool}).execute(a=a)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"function_set": ["sine"]}, "'sine'"),
        ({"function_set": ek.f_add}, "must be a list"),
        ({"function_set": [lambda *a: 0]}, "arity is unknown"),
        ({"function_set": [max]}, "signature of max"),
        ({"function_set": [lambda a: a], "terminal_set": {"x": float}}, "needs annotations"),
        ({"terminal_set": "xy"}, "must be a list"),
        ({"terminal_set": {"x", "y"}}, "fixed order"),
        ({"terminal_set": [abs]}, "Put it in function_set"),
        ({"terminal_set": {"x": float, "n": int}}, "root_type must say"),
        ({"root_type": float}, "needs a terminal_set with types"),
    ],
)
def test_a_bad_set_is_refused(arguments, complaint):
    with pytest.raises(ValueError, match=complaint):
        ek.HalfCreator(**{"terminal_set": ["x"], **arguments}).create_batch(1)


def test_truth_values_count_as_numbers_and_still_invert():
    def majority(a: bool, b: bool, c: bool) -> bool:
        return a + b + c >= 2

    def neither(a: bool, b: bool) -> bool:
        return ~(a | b)

    def looked_up(a: bool, b: bool) -> bool:
        return {0: False, 1: True, 2: False}[a + b] and {True: True, False: True}[a]

    p, q = np.array([True, True, False, False]), np.array([True, False, True, False])
    for formula, expected in {"majority(p, p, q)": p, "neither(p, q)": ~p & ~q, "looked_up(p, q)": p ^ q}.items():
        tree = ek.Tree.parse(formula, [majority, neither, looked_up], {"p": bool, "q": bool}, bool)
        assert tree.execute(p=p, q=q).tolist() == expected.tolist()
        assert [tree.execute(p=a, q=b) for a, b in zip(p.tolist(), q.tolist(), strict=True)] == expected.tolist()


def test_untyped_comparisons_add_and_subtract():
    def above(a, b):
        return a > b

    def blend(a, b, c):
        return a + b - c

    tree = ek.Tree.parse("blend(above(x, 0), above(x, 1), above(x, 2))", [above, blend])
    assert tree.execute(x=np.array([-1, 0.5, 1.5, 3])).tolist() == [0, 1, 2, 1]
    assert tree.execute(x=1.5) == 2
