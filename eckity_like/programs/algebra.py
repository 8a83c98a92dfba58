"""Simplifying untyped programs, by way of a sum of products of powers.

Here a program is a tuple of postfix nodes: a float is a constant, a string is a variable, and
``(function, arity)`` is a call.
"""

import math
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.programs import primitives as p
from eckity_like.programs.primitive_set import PrimitiveSet

Nodes: TypeAlias = tuple[Any, ...]
# Factors that do not come apart any further, each with its exponent. The empty product is 1.
_Product: TypeAlias = tuple[tuple[Nodes, float], ...]
_Sum: TypeAlias = dict[_Product, float]

ADD, SUB, MUL, DIV, POW = ((f, 2) for f in (p.f_add, p.f_sub, p.f_mul, p.f_plain_div, p.f_pow))
_MOST_FACTORS = 500
_POWERS = {p.f_square: 2.0, p.f_plain_sqrt: 0.5, p.f_plain_inv: -1.0}


def read_nodes(primitives: PrimitiveSet, codes: Array, values: Array) -> Nodes:
    """Turn a program into nodes."""
    symbols = [primitives.symbols[code] for code in codes.tolist()]
    return tuple(
        (s.value, len(s.takes)) if s.kind == "function" else s.name if s.kind == "variable" else value
        for s, value in zip(symbols, values.tolist(), strict=True)
    )


def write_nodes(primitives: PrimitiveSet, nodes: Nodes) -> tuple[Array, Array]:
    """Turn nodes into the codes and values of a set that has their variables and functions."""
    code_of = _codes(primitives)
    codes = [code_of[None if type(node) is float else node] for node in nodes]
    return np.array(codes, np.int32), np.array([node if type(node) is float else 0.0 for node in nodes])


@lru_cache(maxsize=4)
def _codes(primitives: PrimitiveSet) -> dict[Any, int]:
    keys = {"function": lambda s: (s.value, len(s.takes)), "variable": lambda s: s.name, "constant": lambda s: None}
    return {keys[s.kind](s): code for code, s in enumerate(primitives.symbols) if s.kind in keys}


def arguments_of(nodes: Nodes) -> Iterator[tuple[Any, list[slice]]]:
    """Yield each call, with the places of its arguments."""
    spans: list[slice] = []
    for end, node in enumerate(nodes):
        first = len(spans) - (node[1] if type(node) is tuple else 0)
        if first < len(spans):
            yield node, spans[first:]
        spans[first:] = [slice(spans[first].start if first < len(spans) else end, end + 1)]


def substitute(nodes: Nodes, replacements: Mapping[str, Nodes]) -> Nodes:
    """Put programs in place of variables."""
    return tuple(part for node in nodes for part in (replacements.get(node, (node,)) if type(node) is str else (node,)))


def simplify(nodes: Nodes, allowed: Collection[Any], positive: Collection[str] = ()) -> Nodes:
    """Return a program that computes the same wherever both are defined, with no redundant constants.

    Parameters
    ----------
    allowed : collection of functions
        The result writes powers and phases with these where it has a choice.
    positive : collection of str
        Variables that may be taken to be positive.
    """
    algebra = _Algebra(allowed, positive)
    stack: list[_Sum] = []
    try:
        for node in nodes:
            if type(node) is tuple:
                first = len(stack) - node[1]
                stack[first:] = [algebra.call(node[0], stack[first:])]
            else:
                stack.append(_constant(node) if type(node) is float else _factor((node,)))
        return algebra.write(stack[0])
    except OverflowError:
        return nodes


def _in_range(value: float) -> float:
    """Give up on a coefficient that has overflowed or underflowed: the variables might have made up for it."""
    if not 1e-300 < abs(value) < 1e300:
        raise OverflowError
    return value


def _constant(value: float) -> _Sum:
    return {(): _in_range(value)} if value else {}


def _factor(nodes: Nodes, coefficient: float = 1.0) -> _Sum:
    return {((nodes, 1.0),): coefficient}


def _value(total: _Sum) -> float | None:
    return total.get((), 0.0) if total.keys() <= {()} else None


def _scaled(total: _Sum, factor: float) -> _Sum:
    return {product: _in_range(value * factor) for product, value in total.items() if factor}


def _divided(total: _Sum, divisor: float) -> _Sum:
    """Multiplying by the reciprocal could turn a coefficient that should be 1 into 0.9999999999999999."""
    return {product: _in_range(value / divisor) for product, value in total.items()}


def _added(first: _Sum, second: _Sum) -> _Sum:
    total = first | {product: first.get(product, 0.0) + value for product, value in second.items()}
    return {product: _in_range(value) for product, value in total.items() if value}


def _order(product: _Product) -> Any:
    """Sort by shape and not by constants, so that tuning never reorders a formula. The constant term comes last."""
    names = [
        (len(nodes), [n if type(n) is str else "" if type(n) is float else type(n[0]).__name__ for n in nodes])
        for nodes, _ in product
    ]
    return not product, sum(size for size, _ in names), names


class _Algebra:
    def __init__(self, allowed: Collection[Any], positive: Collection[str]) -> None:
        self.allowed, self.positive = allowed, positive
        # What each exponential that has been written is the exponential of.
        self._logarithms: dict[Nodes, _Sum] = {}

    def call(self, function: Any, arguments: list[_Sum]) -> _Sum:
        values = list(map(_value, arguments))
        if isinstance(function, p.Primitive) and None not in values:
            return _constant(float(function(*values)))
        a, b = (*arguments, {}, {})[:2]
        if function in (p.f_add, p.f_sub, p.f_neg):
            return _scaled(a, -1) if function is p.f_neg else _added(a, b if function is p.f_add else _scaled(b, -1))
        if function in (p.f_mul, p.f_plain_div):
            return self.times(a, b if function is p.f_mul else self.power(b, -1.0))
        exponent = values[1] if function is p.f_pow else _POWERS.get(function)
        if exponent is not None:
            return self.power(a, exponent)
        shift, varying = a.get((), 0.0), {product: value for product, value in a.items() if product}
        if function is p.f_exp and abs(shift) < 30:
            match list(varying.items()):
                case [((((*inside, (p.f_plain_log, 1)), 1.0),), power)] if p.f_pow in self.allowed:
                    return {((tuple(inside), power),): math.exp(shift)}
            return _factor(self._exponential(varying), math.exp(shift))
        if function is p.f_exp:
            return _factor(self._exponential(a))
        if function is p.f_plain_log:
            scale = abs(self._lead(a))
            return _added(_factor((*self.write(_divided(a, scale)), (function, 1))), _constant(math.log(scale)))
        if function in (p.f_sin, p.f_cos):
            return self._wave(function, varying, shift)
        return _factor((*(node for argument in arguments for node in self.write(argument)), (function, len(arguments))))

    def times(self, first: _Sum, second: _Sum) -> _Sum:
        for one, other in ((first, second), (second, first)):
            if (value := _value(one)) is not None:
                return _scaled(other, value)
        (left, a), (right, b) = self._as_term(first), self._as_term(second)
        exponents = dict(left)
        for nodes, exponent in right:
            exponents[nodes] = exponents.get(nodes, 0.0) + exponent
        factors = sorted((factor for factor in exponents.items() if factor[1]), key=lambda factor: _order((factor,)))
        return {tuple(factors): _in_range(a * b)}

    def power(self, base: _Sum, exponent: float) -> _Sum:
        if (value := _value(base)) is not None or exponent in (0, 1):
            return base if exponent == 1 else _constant(float(p.f_pow(value or 0.0, exponent)))
        product, coefficient = self._as_term(base)
        # A fractional power comes apart only where every factor is known to be positive.
        if exponent % 1 and (coefficient < 0 or not all(self._is_positive(nodes) or e % 1 for nodes, e in product)):
            coefficient = abs(coefficient)
            product = ((self.write(_divided(base, coefficient)), 1.0),)
        powers = tuple((nodes, _in_range(e * exponent)) for nodes, e in product)
        return {powers: _in_range(float(p.f_pow(coefficient, exponent)))}

    def write(self, total: _Sum) -> Nodes:
        terms = sorted(total.items(), key=lambda term: _order(term[0]))
        if not terms:
            return (0.0,)
        common = abs(terms[0][1])
        if (
            sum(bool(product) for product, _ in terms) > 1
            and common != 1
            and all(abs(v) == common for q, v in terms if q)
        ):
            shift, varying = total.get((), 0.0), {product: value / common for product, value in terms if product}
            return (common, *self.write(varying), MUL) + ((abs(shift), ADD if shift > 0 else SUB) if shift else ())
        # Lead with a positive term if that saves writing a minus sign.
        terms.insert(
            0, terms.pop(next((i for i, (_, value) in enumerate(terms) if value > 0), 0) if terms[0][1] == -1 else 0)
        )
        nodes = self._write_term(*terms[0])
        for product, value in terms[1:]:
            nodes += (*self._write_term(product, abs(value)), ADD if value > 0 else SUB)
        return nodes

    def _lead(self, total: _Sum) -> float:
        return total[min(total, key=_order)]

    def _as_term(self, total: _Sum) -> tuple[_Product, float]:
        """View a sum as one factor whose first term has no coefficient, and that coefficient."""
        if len(total) == 1:
            return next(iter(total.items()))
        lead = self._lead(total)
        return ((self.write(_divided(total, lead)), 1.0),), lead

    def _is_positive(self, nodes: Nodes) -> bool:
        return nodes[-1] == (p.f_exp, 1) or (len(nodes) == 1 and nodes[0] in self.positive)

    def _exponential(self, logarithm: _Sum) -> Nodes:
        nodes = (*self.write(logarithm), (p.f_exp, 1))
        self._logarithms[nodes] = logarithm
        return nodes

    def _wave(self, function: Any, angle: _Sum, phase: float) -> _Sum:
        """Write a sine or cosine with a rising angle and the smallest phase."""
        sign, phase = math.copysign(1, self._lead(angle)), phase + (function is p.f_cos) * math.pi / 2
        phase *= sign
        choices = [q for q in range(4) if (p.f_sin, p.f_cos)[q % 2] in (function, *self.allowed)]
        quarter = min(choices, key=lambda q: abs(math.remainder(phase - q * math.pi / 2, math.tau)))
        phase = math.remainder(phase - quarter * math.pi / 2, math.tau)
        nodes = self.write(_added(_scaled(angle, sign), _constant(phase if abs(phase) > 1e-14 else 0.0)))
        return _factor((*nodes, ((p.f_sin, p.f_cos)[quarter % 2], 1)), sign * (-1) ** (quarter // 2))

    def _write_term(self, product: _Product, coefficient: float) -> Nodes:
        # exp(-x) reads better than 1 / exp(x), and exp(2 * x) than exp(x)**2.
        product = tuple(
            (self._exponential(_scaled(self._logarithms[nodes], e)), 1.0) if nodes in self._logarithms else (nodes, e)
            for nodes, e in product
        )
        roots = [(nodes, 2 * e) for nodes, e in product if abs(e) == 0.5 and p.f_plain_sqrt in self.allowed]
        if len(roots) > 1 and all(self._is_positive(nodes) for nodes, _ in roots):
            flip = -1.0 if all(e < 0 for _, e in roots) else 1.0
            inside = self._write_term(tuple((nodes, e * flip) for nodes, e in roots), 1.0)
            product = (*(factor for factor in product if abs(factor[1]) != 0.5), (inside, flip / 2))
        above = [self._write_power(nodes, e) for nodes, e in product if e > 0]
        below = [self._write_power(nodes, -e) for nodes, e in product if e < 0]
        if coefficient == -1 and above:
            above[0] += ((p.f_neg, 1),)
        elif coefficient != 1 or not above:
            above.insert(0, (coefficient,))
        return (*_multiplied(above), *_multiplied(below), DIV) if below else _multiplied(above)

    def _write_power(self, nodes: Nodes, exponent: float) -> Nodes:
        for function, known in _POWERS.items():
            if exponent == known and function in self.allowed:
                return (*nodes, (function, 1))
        if exponent == 1:
            return nodes
        if p.f_pow in self.allowed:
            return (*nodes, exponent, POW)
        # Without powers, the exponent is made of square roots, squares and products.
        while exponent % 1 and p.f_plain_sqrt in self.allowed and (exponent * 1024).is_integer():
            nodes, exponent = (*nodes, (p.f_plain_sqrt, 1)), exponent * 2
        factors = []
        while exponent % 1 == 0 and exponent > 1 and p.f_square in self.allowed:
            factors += [nodes] * int(exponent % 2)
            nodes, exponent = (*nodes, (p.f_square, 1)), exponent // 2
        if exponent % 1 or exponent > _MOST_FACTORS:
            return (*nodes, exponent, POW)
        return _multiplied(factors + [nodes] * int(exponent))


def _multiplied(factors: list[Nodes]) -> Nodes:
    return (*factors[0], *(node for factor in factors[1:] for node in (*factor, MUL)))
