"""Fronts, for points whose every coordinate is a cost."""

from functools import cache
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array

# Infinite costs become this, so that the distance between any two points is finite.
_HUGE = 1e300


@cache
def moocore() -> Any:
    """Return the library, which a run with one objective never needs to load."""
    import moocore

    return moocore


def front_numbers(costs: Array, violation: Array | None = None) -> Array:
    """Return each point's front, from 0 for those that nothing dominates.

    Infeasible points come after all feasible ones, in order of violation, and points with a NaN last.
    """
    if (violation is None or not violation.any()) and _moderate(costs):
        return np.asarray(moocore().pareto_rank(costs), np.intc)
    failed, costs = np.asarray(np.isnan(costs).any(axis=1)), _finite_in_the_same_order(costs)
    infeasible = ~failed & (False if violation is None else violation > 0)
    feasible, numbers = ~(failed | infeasible), np.zeros(len(costs), np.intc)
    if feasible.any():
        numbers[feasible] = moocore().pareto_rank(costs[feasible])
    if violation is not None and infeasible.any():
        numbers[infeasible] = np.unique(violation[infeasible], return_inverse=True)[1] + numbers.max() + feasible.any()
    numbers[failed] = numbers.max() + (not failed.all())
    return numbers


def first_of_equals(points: Array) -> Array:
    """Return, for each row, the first row that equals it. A row with a NaN equals none."""
    rows = np.arange(len(points))
    # Most generations have no two rows with the same first column, which is much quicker to find out.
    column = np.sort(points[:, 0])
    if not np.count_nonzero(column[1:] == column[:-1]):
        return rows
    order = np.lexsort(points.T)
    ordered = points.take(order, axis=0)
    place = rows.copy()
    place[1:][np.logical_and.reduce(ordered[1:] == ordered[:-1], axis=1)] = 0
    rows[order] = order[np.maximum.accumulate(place)]
    return rows


def front_rows(costs: Array, violation: Array | None = None) -> Array:
    """Return the rows of the first front, one for each distinct point, in order of the first objective."""
    rows = (front_numbers(costs, violation) == 0).nonzero()[0]
    points = _finite_in_the_same_order(costs[rows])
    # Infeasible points share a front by their violation alone.
    kept = moocore().is_nondominated(points) if points.shape[1] > 1 else [points.argmin()]
    return np.asarray(rows[kept][np.lexsort(points[kept].T[::-1])])


def compromise(front: Array) -> int:
    """Return the row nearest to the best value of every objective, each scaled by the front's extent."""
    finite = np.asarray(np.isfinite(front).all(axis=1))
    rows = finite.nonzero()[0] if finite.any() else np.arange(len(front))
    shifted = bounded(front[rows]) - bounded(front[rows]).min(axis=0)
    extent = shifted.max(axis=0)
    return int(rows[np.square(shifted / (extent + (extent == 0))).sum(axis=1).argmin()])


def bounded(costs: Array) -> Array:
    """Return costs with a huge number in place of infinity and NaN."""
    return np.asarray(np.maximum(np.fmin(costs, _HUGE), -_HUGE))


def _finite_in_the_same_order(costs: Array) -> Array:
    """Put ranks in place of extreme values, which moocore uses as sentinels: it can crash on infinity."""
    if _moderate(costs):
        return costs
    return np.unique(costs, return_inverse=True)[1].reshape(costs.shape).astype(float)


def _moderate(costs: Array) -> bool:
    # These find a NaN too, and cost a third of what min and max do.
    return bool(costs.item(costs.argmin()) > -_HUGE and costs.item(costs.argmax()) < _HUGE)
