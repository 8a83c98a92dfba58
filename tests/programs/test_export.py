"""Exports compute what the interpreter computes."""

import numpy as np
import pytest
import sympy

from eckity_like.programs import export
from eckity_like.programs.formulas import parse_program
from eckity_like.programs.interpreter import Programs
from eckity_like.programs.primitive_set import PrimitiveSet
from eckity_like.programs.primitives import PRIMITIVES
from eckity_like.programs.syntax import quoted

RNG = np.random.default_rng(0)
# Zeros and tiny values reach the protections, and the last row has ties.
X = np.vstack([RNG.uniform(-3, 3, (40, 4)), RNG.choice([0, 1e-4, -1.4, 2], (40, 4)), np.ones(4)])


def program(text, names="abcd"):
    primitives = PrimitiveSet(["add"], list(names))
    codes, values = parse_program(primitives, text)
    return Programs(primitives, codes, values, np.array([0, len(codes)]))


def standalone(text):
    namespace = {}
    exec(export.to_python([program(text)], flat=True, named=False), namespace)  # noqa: S102
    return namespace["predict"]


def assert_exports_agree(text, X=X):
    expected = program(text).outputs(X, np.arange(4))[0]
    np.testing.assert_allclose(standalone(text)(X), expected, rtol=1e-9, atol=1e-12)
    with np.errstate(all="ignore"):
        result = sympy.lambdify(sympy.symbols("a b c d"), export.to_sympy(program(text)))(*X.T) + np.zeros(len(X))
    defined = np.isfinite(expected)
    assert defined.any()
    np.testing.assert_allclose(result[defined], expected[defined], rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("primitive", PRIMITIVES, ids=repr)
@pytest.mark.parametrize(
    "arguments",
    [
        ("a", "b", "c", "d"),
        ("0.7", "b - c", "-2", "a * d"),
        ("f_div(a, b)", "f_log(c)", "f_not(d)", "f_sqrt(a)"),
        ("f_or(a, b)", "3", "f_max(c, 0)", "d"),
    ],
    ids=["variables", "constants", "protected", "logic"],
)
def test_every_primitive(primitive, arguments):
    assert_exports_agree(f"0.12345678901234567 * {primitive.name}({', '.join(arguments[: primitive.arity])}) - a")


@pytest.mark.parametrize(
    ("text", "offset"), [("b * exp(a - 1000.1)", 1000), ("b * (0.001 * a)**500.3", 1000), ("0.1 * (a - 1e12)", 1e12)]
)
def test_sympy_does_not_rearrange_a_formula_into_overflow_or_cancellation(text, offset):
    assert_exports_agree(text, X + np.array([offset, 0, 0, 0]))
    assert "a" in export.to_latex(program(text), digits=3)


def test_a_long_chain_and_a_lone_constant_export_to_python():
    np.testing.assert_allclose(standalone("-(" * 1000 + "a" + ")" * 1000)(X), X[:, 0])
    assert standalone("2.5")(X).tolist() == [2.5] * len(X)


def test_the_python_export_checks_the_columns():
    with pytest.raises(ValueError, match="4 column"):
        standalone("a")(X[:, :3])


@pytest.mark.parametrize(
    ("name", "latex"),
    [
        ("x12", "x_{12}"),
        ("pi", r"\mathrm{pi}"),
        ("cost_$ %", r"\mathrm{cost\_\$\ \%}"),
        ("\\input{a}\n", r"\mathrm{\backslash{}input\{a\}\ }"),
    ],
)
def test_names_stay_text_in_latex(name, latex):
    assert export.to_latex(program(quoted(name), [name])) == latex


@pytest.mark.parametrize("function", ["tanh", "sin", "cos", "tan", "abs"])
@pytest.mark.parametrize("argument", ["0.5 - 2.5 * (a - b) - 1.5 * (c - 3)", "-a - 0.1 * (b - 2e5)", "1.5 - a - b"])
def test_odd_and_even_functions_take_any_sum(function, argument):
    assert_exports_agree(f"{function}({argument})")
