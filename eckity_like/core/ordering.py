"""The one ordering of individuals: feasible first, then by cost, with NaN last."""

import math

import numpy as np

from eckity_like.core.arrays import Array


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


def beats(cost: float, violation: float, other_cost: float, other_violation: float) -> bool:
    """Tell whether one individual sorts strictly before another."""
    if violation == other_violation and not (math.isnan(cost) or math.isnan(other_cost)):
        return cost < other_cost
    keys = sort_keys(np.array([cost, other_cost]), np.array([violation, other_violation]))
    return bool(keys[0] < keys[1])
