"""Turning evolved genes into a rule in the original units, with few digits and with boundaries in mid-gap."""

import math
from dataclasses import replace

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.estimators.classifiers.geometric.genome import HALF_PLANE, INSIDE, KIND, WEIGHT
from eckity_like.estimators.classifiers.geometric.rules import Condition, Rule, covers, depths

# The share of the weight that rounding one condition may put on the wrong side.
_SLACK = 0.001


def decoded(genes: Array, centres: Array, scales: Array) -> Rule:
    """Return the rule of one individual, whose features were ``(x - centres) / scales``."""
    rule = [[_condition(terms, centres, scales) for terms in clause if terms[:, WEIGHT].any()] for clause in genes]
    return [sorted(clause, key=lambda condition: condition.features) for clause in rule if clause]


def tidied(rule: Rule, X: Array, is_positive: Array, weights: Array) -> Rule:
    """Round each condition in turn, as far as the rows that it alone decides allow."""
    rule = [list(clause) for clause in rule]
    for index, clause in enumerate(rule):
        for place, condition in enumerate(clause):
            rows = covers([clause[:place] + clause[place + 1 :]], X) & ~covers(rule[:index] + rule[index + 1 :], X)
            decided, wanted, own_weights = X[rows], is_positive[rows], weights[rows]
            allowed = own_weights[condition.holds(decided) != wanted].sum() + _SLACK * weights.sum()
            for digits in range(2, 17):
                short = _rounded(condition, digits, decided)
                if own_weights[short.holds(decided) != wanted].sum() <= allowed:
                    clause[place] = short
                    break
    return rule


def leaving_out(rule: Rule, X: Array, weights: Array, share: float) -> Rule:
    """Move all boundaries alike, and no further than needed, until ``share`` of the weight is outside.

    If that is less than any row has, they stay where they are.
    """
    levels, places = np.unique(depths(rule, X), return_inverse=True)
    count = int(np.bincount(places, weights).cumsum().searchsorted(share * weights.sum() * (1 + 1e-9)))
    if not count:
        return rule
    low, high = levels[count - 1 : count + 1].tolist()
    room = min((high - low) / 2, 0.05)
    step = min(max(0.0, low + room), high - room)

    def moved(condition: Condition) -> Condition:
        bound = condition.bound - step * (condition.unit if condition.at_most else -condition.unit)
        return replace(condition, bound=_shortest(bound, 0.9 * room * condition.unit))

    return [list(map(moved, clause)) for clause in rule] if step else rule


def _condition(terms: Array, centres: Array, scales: Array) -> Condition:
    kind, terms = terms[0, KIND], terms[terms[:, WEIGHT] != 0]
    if kind == HALF_PLANE:
        terms = terms[np.argsort(-np.abs(terms[:, WEIGHT]), kind="stable")]
    _, columns, weights, points = terms.T
    features = columns.astype(int)
    points, slopes, norm = (
        centres[features] + points * scales[features],
        weights / scales[features],
        math.hypot(*weights),
    )
    if kind == HALF_PLANE:
        # The feature that counts most comes first, and has no factor.
        factors, unit = slopes / slopes[0], norm / abs(slopes[0])
        bound = float(factors @ points)
        return Condition(tuple(features.tolist()), tuple(factors.tolist()), None, bool(slopes[0] > 0), bound, unit)
    radii, middle = tuple((1 / np.abs(slopes)).tolist()), tuple(points.tolist())
    return Condition(tuple(features.tolist()), radii, middle, bool(kind == INSIDE), 1.0, 2 * norm / len(terms) ** 0.5)


def _rounded(condition: Condition, digits: int, X: Array) -> Condition:
    """Round the factors and the centres, and put the bound where it keeps as many rows on each side."""
    share = 0.5 * 10.0 ** (1 - digits)
    short = replace(condition, factors=tuple(_shortest(factor, share * abs(factor)) for factor in condition.factors))
    if condition.centres is not None:
        pairs = zip(condition.centres, condition.factors, strict=True)
        short = replace(short, centres=tuple(_shortest(centre, share * radius) for centre, radius in pairs))
    below, values = np.count_nonzero(condition.values(X) <= condition.bound), np.sort(short.values(X))
    low, high = values[below - 1 : below + 1].tolist() if 0 < below < len(values) else [condition.bound] * 2
    middle = low / 2 + high / 2
    return replace(short, bound=_shortest(middle, max((high - low) / 5, share * condition.unit / 5)))


def _shortest(value: float, tolerance: float) -> float:
    """Return the number with the fewest digits within ``tolerance`` of ``value``."""
    candidates = (0.0, *(float(f"{value:.{digits}g}") for digits in range(1, 17)))
    return next((short for short in candidates if abs(short - value) <= tolerance), value)
