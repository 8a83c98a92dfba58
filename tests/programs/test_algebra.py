"""Simplifying keeps a program's values, and keeps to the allowed functions."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from eckity_like.programs import primitives as p
from eckity_like.programs.algebra import arguments_of, read_nodes, simplify, substitute, write_nodes
from eckity_like.programs.formulas import format_program, parse_program
from eckity_like.programs.primitive_set import PrimitiveSet

SET = PrimitiveSet(["add", "sub", "mul", "div", "square", "sqrt", "exp", "log", "sin", "cos", "pow"], ["x", "y", "z"])
SMOOTH = [s.value for s in SET.symbols if s.kind == "function" and s.active] + [p.f_neg, p.f_plain_inv, p.f_abs, p.f_aq]
RNG = np.random.default_rng(0)
COLUMNS = {"x": RNG.uniform(-3, 3, 30), "y": RNG.uniform(-3, 3, 30), "z": RNG.uniform(0.2, 3, 30)}


def nodes_of(text):
    return read_nodes(SET, *parse_program(SET, text))


def programs(constants, functions):
    def call(children):
        return st.sampled_from(functions).flatmap(
            lambda f: st.tuples(*[children] * f.arity).map(lambda parts: (*sum(parts, ()), (f, f.arity)))
        )

    return st.recursive(st.tuples(st.sampled_from("xyz") | constants), call, max_leaves=10)


def evaluate(nodes, blur=0.0):
    """Compute with NumPy, giving NaN where any step is not finite. ``blur`` exaggerates the rounding of each step."""
    stack, defined = [], np.ones(30, bool)
    for node in nodes:
        if isinstance(node, tuple):
            stack[-node[1] :] = [node[0](*stack[-node[1] :]) * (1 + blur * RNG.normal(size=30))]
        else:
            stack.append(COLUMNS[node] if isinstance(node, str) else np.full(30, node))
        defined &= np.isfinite(stack[-1])
    return np.where(defined, stack[0], np.nan)


@settings(derandomize=True, deadline=None, max_examples=600)
@given(
    programs(st.sampled_from([0.0, 1.0, -1.0, 2.0, -2.0, 0.5, 3.0, 1.5, 0.37, -4.1, 35.0]), SMOOTH),
    st.sets(st.sampled_from(SMOOTH)),
)
def test_values_stay_where_both_are_defined(nodes, allowed):
    with np.errstate(all="ignore"):
        before, after = evaluate(nodes), evaluate(simplify(nodes, allowed, positive={"z"}))
        # Where rounding alone changes the result, as in sin(exp(35)), there is nothing to compare.
        steady = np.all([np.isclose(evaluate(nodes, 1e-12), before, 1e-8, 1e-8) for _ in range(3)], axis=0)
    both = steady & np.isfinite(after)
    np.testing.assert_allclose(after[both], before[both], rtol=1e-6, atol=1e-6)


@settings(derandomize=True, deadline=None, max_examples=400)
@given(programs(st.floats() | st.sampled_from([1e200, 1e-200, 5e-324, 1e308]), p.PRIMITIVES + 2 * SMOOTH))
def test_any_program_gives_a_well_formed_one(nodes):
    simple = simplify(nodes, SMOOTH)
    assert sum(1 - node[1] if isinstance(node, tuple) else 1 for node in simple) == 1
    assert {node for node in simple if isinstance(node, str)} <= set(nodes)


@pytest.mark.parametrize(
    "text",
    ["(1e-200 * x) * (1e-200 * y) + z", "1 / ((1e200 * x) * (1e200 * y))", "log((1e-200 * x)**2)", "x + log(-1)"],
)
def test_a_program_whose_constants_leave_the_range_stays_as_it_is(text):
    assert simplify(nodes_of(text), SMOOTH) == nodes_of(text)


@pytest.mark.parametrize(
    ("text", "allowed", "expected"),
    [
        ("x + 2 * x - 0 * y + (1 + 2)", SMOOTH, "3.0 * x + 3.0"),
        ("x * y / x", SMOOTH, "y"),
        ("sqrt(x * x)", SMOOTH, "sqrt(x**2)"),
        ("sqrt(z * z)", SMOOTH, "z"),
        ("sin(x + pi / 2)", SMOOTH, "cos(x)"),
        ("y / exp(0.5 * x**2)", SMOOTH, "y * exp(-0.5 * x**2)"),
        ("x * x * x", SMOOTH, "x**3.0"),
        ("x * x * x", [], "x * x * x"),
        ("x * x * x", [p.f_square], "x * x**2"),
        ("sqrt(sqrt(z))", [p.f_plain_sqrt], "sqrt(sqrt(z))"),
    ],
)
def test_written_form(text, allowed, expected):
    assert format_program(SET, *write_nodes(SET, simplify(nodes_of(text), allowed, {"z"})))[0] == expected


def test_arguments_and_substitution():
    nodes = nodes_of("sin(x) * (y + 2)")
    *_, (call, spans) = arguments_of(nodes)
    assert (call[0], [nodes[span] for span in spans]) == (p.f_mul, [nodes_of("sin(x)"), nodes_of("y + 2")])
    assert substitute(nodes, {"x": nodes_of("y * z")}) == nodes_of("sin(y * z) * (y + 2)")
