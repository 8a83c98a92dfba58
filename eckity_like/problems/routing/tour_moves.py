"""2-opt and Or-opt on a tour, tried only towards each city's nearest (Bentley, 1992).

A tour is a row of cities, and ``place`` says where each city is in it. A ``step`` of 1 or -1 is a direction along it.
"""

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.core.compilation import helper, kernel
from eckity_like.problems.routing.draws import shuffle

# New edges must cost less than this share of the old ones, so that rounding cannot make the search go in circles.
SHORTER = 1 - 1e-11
_LONGEST_TURNED = 3


@helper
def _wrap(index: int, size: int) -> int:
    return index + size if index < 0 else index - size if index >= size else index


@helper
def _reverse(tour: Array, place: Array, start: int, count: int) -> None:
    size = len(tour)
    end = _wrap(start + count - 1, size)
    for _ in range(count // 2):
        tour[start], tour[end] = tour[end], tour[start]
        place[tour[start]], place[tour[end]] = start, end
        start, end = _wrap(start + 1, size), _wrap(end - 1, size)


@helper
def _exchange(tour: Array, place: Array, start: int, first: int, second: int) -> None:
    """Exchange two adjacent stretches of these lengths. Any two of the tour's three give the same loop."""
    size = len(tour)
    third = size - first - second
    if first > second and first > third:
        start, first, second = _wrap(start + first, size), second, third
    elif second > third:
        start, first, second = _wrap(start - third, size), third, first
    _reverse(tour, place, start, first)
    _reverse(tour, place, _wrap(start + first, size), second)
    _reverse(tour, place, start, first + second)


@helper
def _pays_to_turn(costs: Array, tour: Array, start: int, count: int, old: float, new: float) -> bool:
    """Compare the edges of a move, with those inside a stretch that it would have travelled backwards."""
    for _ in range(count - 1):
        after = _wrap(start + 1, len(tour))
        old, new, start = old + costs[tour[start], tour[after]], new + costs[tour[after], tour[start]], after
    return new < old * SHORTER


@helper
def write_tour(cities: Array, directed: bool, tour: Array) -> None:
    """Copy a loop in its one standard form, so that clones can be told: from city 0, towards the lower neighbour."""
    size, here = len(cities), 0
    while cities[here]:
        here += 1
    step = 1 if directed or cities[_wrap(here + 1, size)] < cities[_wrap(here - 1, size)] else -1
    for index in range(size):
        tour[index], here = cities[here], _wrap(here + step, size)


@kernel
def improve_tours(
    tours: Array, costs: Array, nearest: Array, directed: bool, two_opt: bool, or_opt: bool, state: Array
) -> None:
    """Apply improving moves to each tour, in place, until no city that a move touched offers another."""
    size = tours.shape[1]
    place, queue, waiting = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size, np.bool_)
    tour = np.empty(size, np.int64)
    for row in range(len(tours)):
        for index in range(size):
            tour[index] = tours[row, index]
            place[tour[index]], queue[index], waiting[index] = index, index, True
        shuffle(state, queue, size)
        head, n_waiting = 0, size
        while n_waiting:
            a, head, n_waiting = queue[head], _wrap(head + 1, size), n_waiting - 1
            waiting[a], here = False, place[a]
            # Each move takes out the edge from a to b, and puts in one from a to c. They touch a to f.
            found, b, c, d, e, f = False, a, a, a, a, a
            for side in range(1 if directed else 2):
                step = 1 - 2 * side
                b = tour[_wrap(here + step, size)]
                for rank in range(nearest.shape[1]):
                    c = nearest[a, rank]
                    if costs[a, c] >= costs[a, b]:
                        break
                    there = place[c]
                    reach = _wrap(step * (there - here), size)
                    start = _wrap(here + 1, size) if step == 1 else there
                    if two_opt:  # b to c is reversed
                        d = tour[_wrap(there + step, size)]
                        old, new = costs[a, b] + costs[c, d], costs[a, c] + costs[b, d]
                        if new < old * SHORTER and (not directed or _pays_to_turn(costs, tour, start, reach, old, new)):
                            if directed or 2 * reach <= size:
                                _reverse(tour, place, start, reach)
                            else:
                                _reverse(tour, place, _wrap(start + reach, size), size - reach)
                            found = True
                            break
                    if not or_opt:
                        continue
                    # b to d, which comes just before c, moves to between e and f.
                    d = tour[_wrap(there - step, size)]
                    for other in range(nearest.shape[1]):
                        f = nearest[d, other]
                        old, new = costs[a, b] + costs[d, c], costs[a, c] + costs[d, f]
                        if new >= old:
                            break
                        span = _wrap(step * (place[f] - here) - 1, size) + 1
                        e = tour[_wrap(place[f] - step, size)]
                        if span > reach and new + costs[e, b] < (old + costs[e, f]) * SHORTER:
                            if step == 1:
                                _exchange(tour, place, start, reach - 1, span - reach)
                            else:
                                _exchange(tour, place, place[e], span - reach, reach - 1)
                            found = True
                            break
                    if found:
                        break
                    if directed:
                        continue
                    # A few cities, from c back to e, move to between a and b, turned round.
                    d = tour[_wrap(there + step, size)]
                    for count in range(2, min(_LONGEST_TURNED, reach - 1) + 1):
                        e = tour[_wrap(there - step * (count - 1), size)]
                        f = tour[_wrap(there - step * count, size)]
                        old = costs[a, b] + costs[f, e] + costs[c, d]
                        if costs[a, c] + costs[e, b] + costs[f, d] < old * SHORTER:
                            _reverse(tour, place, start, reach)
                            _reverse(tour, place, place[f] if step == 1 else place[b], reach - count)
                            found = True
                            break
                    if found:
                        break
                if found:
                    break
            if found:
                for city in (a, b, c, d, e, f):
                    if not waiting[city]:
                        queue[_wrap(head + n_waiting, size)], waiting[city] = city, True
                        n_waiting += 1
        write_tour(tour, directed, tours[row])
