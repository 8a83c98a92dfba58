"""The compiled tuner finds the constants that SciPy's least squares finds."""

import numpy as np
import pytest
from scipy.optimize import least_squares

from eckity_like.programs.formulas import parse_program
from eckity_like.programs.interpreter import Programs
from eckity_like.programs.primitive_set import PrimitiveSet
from eckity_like.programs.primitives import PRIMITIVES
from eckity_like.programs.tuning import ConstantTuner

RNG = np.random.default_rng(0)
X, WEIGHTS, NOISE = RNG.uniform(0.3, 1.5, (203, 5)), RNG.uniform(0.5, 2, 203), RNG.normal(0, 1e-3, 203)
SET, POSITIONS = PrimitiveSet(["add"], list("abcde")), np.arange(5)
SLOTS = [(f, place) for f in PRIMITIVES for place, rule in enumerate(f.derivatives) if rule]


def program(text):
    codes, values = parse_program(SET, text)
    return Programs(SET, codes, values, np.array([0, len(codes)]))


def output(text):
    return program(text).outputs(X, POSITIONS)[0]


@pytest.mark.parametrize(("primitive", "place"), SLOTS)
def test_a_constant_under_each_argument_of_each_primitive(primitive, place):
    arguments = [f"{{}} * {name}" if at == place else name for at, name in enumerate("abcd"[: primitive.arity])]
    if primitive.name in ("f_iflte0", "f_ifgt0"):
        arguments[0] = "a - e"
    elif primitive.name == "f_if_then_else":
        arguments[0] = "f_ifgt(a, e, a, a - a)"
    # The factor and the last term keep the free slope and intercept from standing in for the constant.
    template = f"e * {primitive.name}({', '.join(arguments)}) + d"
    y = 3 * output(template.format(0.8)) - 1 + NOISE

    def residuals(guess):
        return (guess[1] * output(template.format(float(guess[0]))) + guess[2] - y) * np.sqrt(WEIGHTS / WEIGHTS.sum())

    reference, start = least_squares(residuals, [0.8, 3, -1]), program(template.format(0.7))
    values, errors, _ = ConstantTuner(X, y, WEIGHTS).tune(start, POSITIONS, 20)
    assert values[start.values == 0.7] == pytest.approx([reference.x[0]], abs=2e-4)
    assert errors == pytest.approx([2 * reference.cost], rel=0.02)
    assert reference.x[0] == pytest.approx(0.8, abs=0.01)


def test_several_constants_beside_a_basis():
    y = output("sin(2.2 * a + 0.4) * exp(-0.9 * b)") + 5 * X[:, 2]
    start = program("sin(2 * a + 0.5) * exp(-0.7 * b)")
    values, _, _ = ConstantTuner(X, y, WEIGHTS, basis=X[:, 2:3]).tune(start, POSITIONS, 20)
    assert values[start.values != 0] == pytest.approx([2.2, 0.4, -0.9], abs=1e-3)


def test_an_undefined_program_keeps_its_constants_and_has_no_error():
    start = program("log(a - 1.1)")
    values, errors, _ = ConstantTuner(X, X[:, 0], WEIGHTS).tune(start, POSITIONS, 5)
    assert np.isnan(errors).all()
    np.testing.assert_array_equal(values, start.values)


@pytest.mark.parametrize(("text", "has_pole"), [("a / (b - c)", True), ("1 / (b - 1)", True), ("a / (b + c)", False)])
def test_poles(text, has_pole):
    assert ConstantTuner(X, X[:, 0], WEIGHTS).tune(program(text), POSITIONS, 0)[2].tolist() == [has_pole]
