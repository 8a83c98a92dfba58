"""The crowding distance, compiled. Only a run with several objectives loads this, and with it Numba."""

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.core.compilation import kernel


def crowding_distances(costs: Array, fronts: Array) -> tuple[Array, Array]:
    """Return each point's crowding distance, and whether a later point of its front equals it.

    The distance is the gap between a point's neighbours in its front as a share of the front's extent,
    averaged over the objectives. It is infinite at the ends, and equal points count as one. An objective
    in which a front does not vary adds nothing.
    """
    columns = np.ascontiguousarray(costs.T)
    distances, repeated = np.zeros(len(costs)), np.zeros(len(costs), bool)
    # A stable sort, as the quicker kind orders ties differently from one processor to the next.
    order = np.lexsort((fronts, *columns))
    _measure(columns, fronts, order, columns[:-1].take(order, axis=1).argsort(kind="stable"), distances, repeated)
    return distances, repeated


@kernel
def as_keys(fronts: Array, distances: Array, repeated: Array, repeats_last: bool) -> Array:
    """Return a number for each point that sorts by front, and then by falling distance."""
    keys = np.empty(len(fronts))
    for row in range(len(keys)):
        keys[row] = fronts[row] + 0.5 / (1 + distances[row]) + len(keys) * (repeats_last and repeated[row])
    return keys


@kernel
def _measure(columns: Array, fronts: Array, order: Array, places: Array, distances: Array, repeated: Array) -> None:
    """``order`` sorts by the last objective and has equal points together. ``places`` sorts that by each other one."""
    n_objectives, count = columns.shape
    for place in range(count - 1):
        row, following = order[place], order[place + 1]
        same = fronts[row] == fronts[following]
        for objective in range(n_objectives):
            same &= columns[objective, row] == columns[objective, following]
        repeated[row] = same
    # For each front: its last two points so far, and its lowest and highest value.
    latest, earlier = np.empty(count, np.intp), np.empty(count, np.intp)
    lowest, highest, values = np.empty(count), np.empty(count), np.empty(count)
    for objective in range(n_objectives):
        for row in range(count):
            latest[row], earlier[row], lowest[row], highest[row] = -1, -1, np.inf, -np.inf
        for row in range(count):
            value, front = columns[objective, row], fronts[row]
            values[row] = value = max(value, -1e300) if value < 1e300 else 1e300
            lowest[front], highest[front] = min(lowest[front], value), max(highest[front], value)
        for place in range(count):
            row = order[places[objective, place] if objective < n_objectives - 1 else place]
            front = fronts[row]
            if not repeated[row]:
                if earlier[front] >= 0 and highest[front] > lowest[front]:
                    gap = (values[row] - values[earlier[front]]) / (highest[front] - lowest[front])
                    distances[latest[front]] += gap / n_objectives
                elif latest[front] >= 0 and highest[front] > lowest[front]:
                    distances[latest[front]] = np.inf
                earlier[front], latest[front] = latest[front], row
        for front in range(count):
            if latest[front] >= 0 and (earlier[front] < 0 or highest[front] > lowest[front]):
                distances[latest[front]] = np.inf
    for place in range(count - 2, -1, -1):
        if repeated[order[place]]:
            distances[order[place]] = distances[order[place + 1]]
