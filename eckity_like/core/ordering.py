"""The one ordering of individuals: feasible first, then by cost or by front and crowding, with NaN last."""

import importlib
import math
from functools import cache
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.core.pareto import front_numbers


def sort_keys(costs: Array, violation: Array | None = None) -> Array:
    """Return a number for each individual, lower for better ones and equal for ties.

    Parameters
    ----------
    costs : ndarray of shape (n,)
        Augmented fitness, negated where higher is better.
    violation : ndarray of shape (n,), optional
        How far each is from feasible. Zero, less, or NaN for "not reported" is feasible.
    """
    # argmin finds a NaN if there is one.
    if violation is None and len(costs) and not math.isnan(costs.item(costs.argmin())):
        return costs
    failed = np.isnan(costs)
    if violation is None and not (costs == np.inf).any():
        return np.where(failed, np.inf, costs)
    excess = np.zeros(len(costs)) if violation is None else np.fmax(violation, 0)
    criteria = np.array([np.where(failed, 0, costs), np.where(failed, 0, excess), failed])
    order = np.lexsort(criteria)
    ranked = criteria[:, order]
    keys = np.zeros(len(costs))
    keys[order[1:]] = (ranked[:, 1:] != ranked[:, :-1]).any(axis=0).cumsum()
    return keys


def fronts_and_crowding(costs: Array, violation: Array | None) -> tuple[Array, Array, Array]:
    """Return the front and the crowding distance of each row of ``costs``, and whether a later row equals it."""
    fronts = front_numbers(costs, violation)
    distances, repeated = _crowding().crowding_distances(costs, fronts)
    return fronts, distances, repeated


def pareto_keys(costs: Array, violation: Array | None, repeats_last: bool = False) -> Array:
    """Return what `sort_keys` does, for ``costs`` of shape (n, m). A key's integer part is its front.

    With ``repeats_last``, a row that a later one equals comes after all rows that none does.
    """
    return np.asarray(_crowding().as_keys(*fronts_and_crowding(costs, violation), repeats_last))


@cache
def _crowding() -> Any:
    """Return the compiled part, which a run with one objective never needs to load."""
    return importlib.import_module("eckity_like.core.crowding")


def no_worse(costs: Array, violation: Any, other_costs: Array, other_violation: Any) -> Array:
    """Tell for each row of ``costs`` whether it is at least as good as the other's in every objective."""
    failed, other_failed = np.isnan(costs).any(axis=-1), np.isnan(other_costs).any(axis=-1)
    by_cost = (violation == other_violation) & (costs <= other_costs).all(axis=-1)
    return np.asarray(other_failed | (~failed & ((violation < other_violation) | by_cost)))


def beats(cost: float, violation: float, other_cost: float, other_violation: float) -> bool:
    """Tell whether one individual sorts strictly before another."""
    if violation == other_violation and not (math.isnan(cost) or math.isnan(other_cost)):
        return cost < other_cost
    keys = sort_keys(np.array([cost, other_cost]), np.array([violation, other_violation]))
    return bool(keys[0] < keys[1])
