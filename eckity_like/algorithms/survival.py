"""What NSGA-III, SPEA2 and MOEA/D share: feasibility first, and distances between scores."""

import math
from collections.abc import Callable

import numpy as np

from eckity_like.algorithms.multi_objective import MultiObjectiveAlgorithm, distinct_rows
from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.compilation import helper, kernel
from eckity_like.core.pareto import bounded

# No scaled cost is farther from zero, so that sums of squares stay finite.
_FAR = 1e100
# A cost beyond this counts as infinite, and sets no scale.
HUGE = 1e300


def refuse_elitism(algorithm: MultiObjectiveAlgorithm) -> None:
    """Refuse an ``elitism_rate``, which would have no effect."""
    name = type(algorithm).__name__
    algorithm.subpopulation.refuse_elitism(f"left out, as parents compete with their offspring in {name}")


def handicaps(batch: Batch) -> Array:
    """Return what ranks individuals before their costs do: the violation, or infinity for a failure."""
    violation = batch.violation
    handicap = np.zeros(len(batch)) if violation is None else bounded(violation)
    if math.isnan(batch.objectives.item(batch.objectives.argmin())):
        handicap[batch.failed()] = np.inf
    return handicap


def survivors(contenders: Batch, size: int, rng: np.random.Generator, choose: Callable[[Array], Array]) -> Batch:
    """Return ``size`` of the contenders, the least handicapped first.

    Where that leaves a choice, ``choose`` is given more than ``size`` rows, equally handicapped and with distinct
    scores, and returns those to keep. Repeated scores only fill places left over.
    """
    rows, repeats = distinct_rows(contenders)
    if len(rows) <= size:
        return contenders.take(np.concatenate([rows, rng.permutation(repeats)])[:size])
    handicap = handicaps(contenders)
    if not np.count_nonzero(handicap):
        return contenders.take(choose(rows))
    least = handicap.min()
    leaders = rows[handicap[rows] == least]
    if len(leaders) > size and least < np.inf:
        return contenders.take(choose(leaders))
    distinct = contenders.take(rows)
    return distinct.take(distinct.best_rows(size, rng))


@helper
def _range(costs: Array, objective: int, counted: Array) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for row in range(len(costs)):
        if counted[row] and abs(costs[row, objective]) < HUGE:
            low, high = min(low, costs[row, objective]), max(high, costs[row, objective])
    return low, high


@kernel
def span(costs: Array, on_front: Array, best_seen: Array) -> tuple[Array, Array]:
    """Return each objective's ideal, and how far past it the front goes; if not at all, how far any row does, or 1.

    Only finite costs count, and the front's only in rows that are finite throughout. ``best_seen`` may be empty.
    """
    count, n_objectives = costs.shape
    ideal, reach, everyone = np.zeros(n_objectives), np.ones(n_objectives), np.ones(count, np.bool_)
    counted = on_front.copy()
    for row in range(count):
        for objective in range(n_objectives):
            counted[row] &= abs(costs[row, objective]) < HUGE
    for objective in range(n_objectives):
        low, high = _range(costs, objective, counted)
        lowest, highest = _range(costs, objective, everyone)
        low = low if low <= high else lowest if lowest <= highest else 0.0
        ideal[objective] = low = min(low, best_seen[objective]) if len(best_seen) else low
        reach[objective] = high - low if high > low else highest - low if highest > low else 1.0
    return ideal, reach


@kernel
def scaled(costs: Array, ideal: Array, scale: Array) -> Array:
    """Return costs in units of ``scale`` from ``ideal``, all finite."""
    points = np.empty(costs.shape)
    for row in range(len(costs)):
        for objective in range(len(ideal)):
            value = (costs[row, objective] - ideal[objective]) / scale[objective]
            points[row, objective] = max(value, -_FAR) if value < _FAR else _FAR
    return points
