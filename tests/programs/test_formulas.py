import math

import numpy as np
import pytest

import eckity_like as ek


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("x - 1 - 1", 1),
        ("x / 2 / 3", 0.5),
        ("-x**2", -9),
        ("-2**2", -4),
        ("(-2)**2", 4),
        ("2**x**2", 512),
        ("2**-x*8", 1),
        ("x^2", 9),
        ("+x * -.5e1", -15),
        ("--2", 2),
        ("max(x, 4) + min(x, 4)", 7),
        ("cos(pi)", -1),
        ("-inf", -math.inf),
        ("where(x < 3, 1, 2)", 2),
        ("where(x >= 3, 1, 2)", 1),
        ("where(x > 3, 1, 2)", 2),
        ("where(x <= 3, 1, 2)", 1),
        ("f_div(x, 0)", 0),
        ("x / 0", math.inf),
        (" x\n + 1 ", 4),
    ],
)
def test_text_is_read_as_python_would(formula, value):
    assert ek.Tree.parse(formula).execute(x=3) == value


@pytest.mark.parametrize(
    ("formula", "complaint"),
    [
        ("", "ends too soon"),
        ("x +", "ends too soon"),
        ("(x", "not closed"),
        ("x)", "no call or bracket"),
        ("(x, x)", "no call or bracket"),
        ("2x", "expected an operator"),
        ("x % 2", "expected an operator"),
        ("np.sin(x)", "expected an operator"),
        ("sin(x,)", "expected a number"),
        ("sin(x, x)", "'sin' with 2 argument"),
        ("gamma(x)", "'gamma'"),
        ("x > 1", "'>'"),
        ("x + z", "'z'"),
    ],
)
def test_bad_text_is_refused_with_the_reason(formula, complaint):
    with pytest.raises(ValueError, match=complaint):
        ek.Tree.parse(formula, terminal_set=["x"])


@pytest.mark.parametrize("formula", ["-2.5", "-(2.5)", "-(-2.5)", "x - (x - x)", "x / (x * x)", "(-x)**x", "-(-x)"])
def test_brackets_that_matter_are_printed(formula):
    assert str(ek.Tree.parse(formula)) == formula


@pytest.mark.parametrize(
    "name", ["a b", "", "`", "a`b", "1", "x + y", "lambda", "pi", "inf", "True", "sin", "größe", "m²", "a\nb", "self"]
)
def test_any_name_prints_and_reads_back_as_a_variable(name):
    creator = ek.FullCreator((0, 0), terminal_set=[name])
    tree = ek.Tree.parse(f"{creator.create_batch(1)[0]} + 1")
    assert tree.nodes == [name, 1, ek.f_add]
    assert tree.execute(**{name: 5}) == 6


def test_a_variable_and_a_fixed_value_of_the_same_text_stay_apart():
    assert ek.Tree.parse("`1` - 1", terminal_set=["1", 1]).execute(**{"1": 5}) == 4


def test_nested_protections_do_not_explode():
    tree = ek.Tree.parse("f_log(" * 60 + "x" + ")" * 60)
    assert len(str(tree)) < 20_000
    assert ek.Tree.parse(str(tree)).nodes == tree.nodes


def test_a_users_function_does_not_take_the_name_of_a_built_in_one():
    def sqrt(a):
        return a + 100

    creator = ek.HalfCreator((1, 3), [sqrt, ek.f_sqrt, ek.f_abs, lambda a: a + 1, lambda a: a * 2], ["x"])
    creator.rng = np.random.default_rng(0)
    for tree in creator.create_batch(100):
        assert creator.parse(str(tree)).nodes == tree.nodes


def test_typed_formulas_are_checked():
    terminals = {"x": float, "flag": bool}
    tree = ek.Tree.parse("where(logical_not(flag), x, 2)", terminal_set=terminals, root_type=float)
    np.testing.assert_array_equal(tree.execute(x=[5, 6], flag=[True, False]), [2, 6])
    with pytest.raises(ValueError, match="'flag' where a float is needed"):
        ek.Tree.parse("x + flag", terminal_set=terminals, root_type=float)
