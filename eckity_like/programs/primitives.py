"""The built-in primitives, each declared once.

A primitive's maths is written against ``xp``, a namespace with NumPy's names. Given NumPy it computes;
given `lanes.Emitter` it writes the interpreter's machine code.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False, repr=False)
class Primitive:
    """A built-in function for trees. Call it on numbers or arrays like any other.

    Attributes
    ----------
    name : str
        Its public name.
    signature : str
        A letter for each argument and one for the result: ``n`` a number, ``b`` a truth value, ``t`` any
        one type.
    template : str
        Its printed form, in the arguments ``a``, ``b``, ``c`` and ``d``.
    maths : callable
        ``maths(xp, *arguments)``.
    derivatives : tuple of str or None
        For each argument, ``g`` times the derivative by it, as a formula in which ``r`` is the result.
        None, or no entry, where that is zero.
    """

    name: str
    signature: str
    template: str
    maths: Callable[..., Any]
    derivatives: tuple[str | None, ...]

    @property
    def arity(self) -> int:
        """The number of arguments."""
        return len(self.signature) - 1

    @property
    def __name__(self) -> str:
        return self.name

    def __call__(self, *arguments: Any) -> Any:
        """Compute with NumPy, in float64. Undefined results are NaN or infinite, without a warning."""
        if len(arguments) != self.arity:
            raise TypeError(f"{self.name} takes {self.arity} argument(s), not {len(arguments)}.")
        arrays = [
            np.asarray(a, float if kind == "n" else None) for a, kind in zip(arguments, self.signature, strict=False)
        ]
        with np.errstate(all="ignore"):
            result = np.asarray(self.maths(np, *arrays))
        if self.signature[-1] == "b" and all(array.dtype == bool for array in arrays):
            result = result.astype(bool)
        return result[()]

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> str:
        return self.name


# In opcode order.
PRIMITIVES: list[Primitive] = []
# The magnitude up to which the protected primitives give 0.
_TINY = 0.001


def _declare(
    name: str, signature: str, template: str, maths: Callable[..., Any], *derivatives: str | None
) -> Primitive:
    PRIMITIVES.append(Primitive(f"f_{name}", signature, template, maths, derivatives))
    return PRIMITIVES[-1]


# fmt: off
f_add = _declare("add", "nnn", "a + b", lambda xp, a, b: a + b, "g", "g")
f_sub = _declare("sub", "nnn", "a - b", lambda xp, a, b: a - b, "g", "-g")
f_mul = _declare("mul", "nnn", "a * b", lambda xp, a, b: a * b, "g * b", "g * a")
f_plain_div = _declare("plain_div", "nnn", "a / b", lambda xp, a, b: a / b, "g / b", "-g * r / b")
f_plain_inv = _declare("plain_inv", "nn", "1 / a", lambda xp, a: 1 / a, "-g * r * r")
f_plain_sqrt = _declare("plain_sqrt", "nn", "sqrt(a)", lambda xp, a: xp.sqrt(a), "g / (r + r)")
f_plain_log = _declare("plain_log", "nn", "log(a)", lambda xp, a: xp.log(a), "g / a")
f_aq = _declare("aq", "nnn", "a / sqrt(1 + b**2)", lambda xp, a, b: a / xp.sqrt(1 + b * b),
                "aq(g, b)", "-g * r * b / (1 + b * b)")
f_div = _declare("div", "nnn", "where(abs(b) > 0.001, a / b, 0)",
                 lambda xp, a, b: xp.where(xp.abs(b) > _TINY, a / b, 0), "f_div(g, b)", "f_div(-g * r, b)")
f_inv = _declare("inv", "nn", "where(abs(a) > 0.001, 1 / a, 0)",
                 lambda xp, a: xp.where(xp.abs(a) > _TINY, 1 / a, 0), "-g * r * r")
f_log = _declare("log", "nn", "where(abs(a) > 0.001, log(abs(a)), 0)",
                 lambda xp, a: xp.where(xp.abs(a) > _TINY, xp.log(xp.abs(a)), 0), "f_div(g, a)")
f_sqrt = _declare("sqrt", "nn", "sqrt(abs(a))", lambda xp, a: xp.sqrt(xp.abs(a)), "g * r / (a + a)")
f_square = _declare("square", "nn", "a**2", lambda xp, a: a * a, "g * (a + a)")
f_pow = _declare("pow", "nnn", "a**b", lambda xp, a, b: xp.power(a, b), "g * b * r / a", "g * r * log(a)")
f_abs = _declare("abs", "nn", "abs(a)", lambda xp, a: xp.abs(a), "ifgt0(a, g, -g)")
f_neg = _declare("neg", "nn", "-a", lambda xp, a: -a, "-g")
f_max = _declare("max", "nnn", "maximum(a, b)", lambda xp, a, b: xp.maximum(a, b),
                 "ifgt(a, b, g, 0)", "ifgt(a, b, 0, g)")
f_min = _declare("min", "nnn", "minimum(a, b)", lambda xp, a, b: xp.minimum(a, b),
                 "ifgt(b, a, g, 0)", "ifgt(b, a, 0, g)")
f_sin = _declare("sin", "nn", "sin(a)", lambda xp, a: xp.sin(a), "g * cos(a)")
f_cos = _declare("cos", "nn", "cos(a)", lambda xp, a: xp.cos(a), "-g * sin(a)")
f_tan = _declare("tan", "nn", "tan(a)", lambda xp, a: xp.tan(a), "g * (1 + r * r)")
f_exp = _declare("exp", "nn", "exp(a)", lambda xp, a: xp.exp(a), "g * r")
f_tanh = _declare("tanh", "nn", "tanh(a)", lambda xp, a: xp.tanh(a), "g * (1 - r * r)")
f_iflte0 = _declare("iflte0", "nttt", "where(a <= 0, b, c)", lambda xp, a, b, c: xp.where(a <= 0, b, c),
                    None, "iflte0(a, g, 0)", "iflte0(a, 0, g)")
f_ifgt0 = _declare("ifgt0", "nttt", "where(a > 0, b, c)", lambda xp, a, b, c: xp.where(a > 0, b, c),
                   None, "ifgt0(a, g, 0)", "ifgt0(a, 0, g)")
f_iflte = _declare("iflte", "nnttt", "where(a <= b, c, d)", lambda xp, a, b, c, d: xp.where(a <= b, c, d),
                   None, None, "iflte(a, b, g, 0)", "iflte(a, b, 0, g)")
f_ifgt = _declare("ifgt", "nnttt", "where(a > b, c, d)", lambda xp, a, b, c, d: xp.where(a > b, c, d),
                  None, None, "ifgt(a, b, g, 0)", "ifgt(a, b, 0, g)")
f_if_then_else = _declare("if_then_else", "bttt", "where(a, b, c)", lambda xp, a, b, c: xp.where(a != 0, b, c),
                          None, "if_then_else(a, g, 0)", "if_then_else(a, 0, g)")
f_and = _declare("and", "bbb", "logical_and(a, b)", lambda xp, a, b: xp.where((a != 0) & (b != 0), 1, 0))
f_or = _declare("or", "bbb", "logical_or(a, b)", lambda xp, a, b: xp.where((a != 0) | (b != 0), 1, 0))
f_not = _declare("not", "bb", "logical_not(a)", lambda xp, a: xp.where(a != 0, 0, 1))
f_xor = _declare("xor", "bbb", "logical_xor(a, b)", lambda xp, a, b: xp.where((a != 0) ^ (b != 0), 1, 0))
f_nand = _declare("nand", "bbb", "logical_not(logical_and(a, b))", lambda xp, a, b: xp.where((a != 0) & (b != 0), 0, 1))
f_nor = _declare("nor", "bbb", "logical_not(logical_or(a, b))", lambda xp, a, b: xp.where((a != 0) | (b != 0), 0, 1))
f_div_or_one = _declare("div_or_one", "nnn", "where(abs(b) > 0.001, a / b, 1)",
                        lambda xp, a, b: xp.where(xp.abs(b) > _TINY, a / b, 1), "f_div(g, b)", "f_div(-g * r, b)")
# fmt: on

# "f_div" is the protected division, and the short name "div" the plain one; likewise inv, log and sqrt.
BY_NAME: dict[str, Primitive] = {
    **{primitive.name.removeprefix("f_"): primitive for primitive in PRIMITIVES},
    **{p.name.removeprefix("f_plain_"): p for p in PRIMITIVES if p.name.startswith("f_plain_")},
    **{primitive.name: primitive for primitive in PRIMITIVES},
}
