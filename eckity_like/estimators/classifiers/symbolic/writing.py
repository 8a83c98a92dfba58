"""Fitted sums as formulas in the user's units, with as few digits as leave the probabilities alone."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from eckity_like.core.arrays import Array
from eckity_like.estimators.classifiers.symbolic.grid import Grid
from eckity_like.estimators.classifiers.symbolic.model import Sum, is_linear
from eckity_like.estimators.classifiers.symbolic.terms import INSIDE, LINE, OUTSIDE, RISE, unpack
from eckity_like.programs import primitives as p
from eckity_like.programs.algebra import ADD, DIV, MUL, POW, SUB, Nodes

_ABS, _SQUARE, _MAX, _MIN = (p.f_abs, 1), (p.f_square, 1), (p.f_max, 2), (p.f_min, 2)
_IF_ABOVE, _IF_AT_MOST = (p.f_ifgt, 4), (p.f_iflte, 4)
# How far rounding may move a logit, as a root mean square over the rows in doubt.
_ROUNDING = 0.03
# Beyond this factor from 1, a scale stays with its feature: a product of several could leave the range of float64.
_EXTREME = 1e15


def write(grid: Grid, sums: Sequence[Sum], names: Sequence[str]) -> list[Nodes]:
    """Return a formula for each sum, with the terms that matter most first."""
    probabilities = softmax([part.on(grid) for part in sums], axis=0)
    return [_formula(grid, part, own * (1 - own) + 1e-4, names) for part, own in zip(sums, probabilities, strict=True)]


def _formula(grid: Grid, part: Sum, doubts: Array, names: Sequence[str]) -> Nodes:
    used = part.weights[1:].nonzero()[0] + 1
    terms, weights = part.terms[used], part.weights[used]
    lines = is_linear(terms)
    written = [(_line if line else _product)(grid, term, names) for term, line in zip(terms, lines, strict=True)]
    scales, offsets = np.reshape([numbers for _, *numbers in written], (-1, 2)).T
    for digits in range(2, 17):
        factors = np.array([float(f"{factor:.{digits}g}") for factor in weights / scales])
        errors = Sum(terms, factors * scales - weights).on(grid)
        drift = np.average(errors, weights=doubts)
        if np.average((errors - drift) ** 2, weights=doubts) < _ROUNDING**2:
            break
    intercept = round(float(part.weights[0] - drift - factors @ offsets), 2) + 0.0
    spreads = [Sum(terms[t : t + 1], weights[t : t + 1]).on(grid)[:5000].std() for t in range(len(terms))]
    nodes: list[object] = []
    for t in np.argsort(-np.array(spreads), kind="stable"):
        factor, first = float(factors[t]), not nodes
        size = factor if first else abs(factor)
        parts = [(size,)] * (size != 1) + written[t][0]
        nodes += [*parts[0], *(node for rest in parts[1:] for node in (*rest, MUL))]
        nodes += [] if first else [SUB if factor < 0 else ADD]
    return _minus(tuple(nodes), -intercept) if nodes else (intercept,)


def _minus(nodes: Nodes, constant: float) -> Nodes:
    return (*nodes, abs(float(constant)), SUB if constant > 0 else ADD) if constant else nodes


def _line(grid: Grid, term: Array, names: Sequence[str]) -> tuple[list[Nodes], float, float]:
    """Return factors, a scale and an offset, such that the term is ``(product of the factors - offset) / scale``."""
    column = unpack(int(term[0]))[0]
    centre, scale = grid.centres[column], grid.scales[column]
    if abs(centre) < 20 * scale:
        nodes, scale = _within_range((names[column],), scale)
        return [nodes], scale, centre * (scale / grid.scales[column])
    nodes, scale = _within_range(_minus((names[column],), centre), scale)
    return [nodes], scale, 0.0


def _product(grid: Grid, term: Array, names: Sequence[str]) -> tuple[list[Nodes], float, float]:
    """Do what `_line` does, for any other term."""
    factors, total = [], 1.0
    for code, power in Counter(term[term > 0][::-1].tolist()).items():
        nodes, scale = _factor(grid, code, names)
        factors.append(nodes if power == 1 else (*nodes, _SQUARE) if power == 2 else (*nodes, float(power), POW))
        total *= scale**power
    return factors, total, 0.0


def _factor(grid: Grid, code: int, names: Sequence[str]) -> tuple[Nodes, float]:
    """Return a factor's nodes, and what to divide them by."""
    column, kind, low, high = unpack(code)
    name, edges, size = names[column], grid.edges[column].tolist(), grid.n_bins[column]
    if kind == LINE and size == 2:
        return (name, edges[1], 1.0, -1.0, _IF_ABOVE), 1.0
    if kind == LINE:
        return _within_range(_minus((name,), grid.centres[column]), grid.scales[column])
    if kind > OUTSIDE:
        span = float(f"{edges[high] - edges[low]:.5g}")
        distance = _minus((name,), edges[low]) if kind == RISE else (edges[high], name, SUB)
        return _within_range((*distance, 0.0, _MAX, span, _MIN), span)
    inside, outside = (1.0, 0.0) if kind == INSIDE else (0.0, 1.0)
    if low == 0:
        return (name, edges[high], inside, outside, _IF_AT_MOST), 1.0
    if high == size:
        return (name, edges[low], inside, outside, _IF_ABOVE), 1.0
    if grid.is_code[column] and high == low + 1:
        level = np.rint(float(grid.middles[column, low]) * grid.scales[column] + grid.centres[column])
        return (*_minus((name,), level), _ABS, 0.5, inside, outside, _IF_AT_MOST), 1.0
    return (name, edges[low], name, edges[high], inside, outside, _IF_AT_MOST, outside, _IF_ABOVE), 1.0


def _within_range(nodes: Nodes, scale: float) -> tuple[Nodes, float]:
    if 1 / _EXTREME < scale < _EXTREME:
        return nodes, scale
    unit = float(f"{scale:.1g}")
    return (*nodes, unit, DIV), scale / unit
