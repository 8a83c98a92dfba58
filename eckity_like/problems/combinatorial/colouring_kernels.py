"""Colouring a graph in which vertex ``v`` has the neighbours ``neighbours[starts[v]:starts[v + 1]]``."""

from typing import Any

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.core.compilation import helper, kernel

# The most vertices in conflict that one step of the tabu search considers.
_WINDOW = 64


@kernel
def count_conflicts(colours: Array, starts: Array, neighbours: Array) -> Array:
    """Count, for each row of colours and each vertex, the earlier neighbours of the same colour."""
    counts = np.zeros(colours.shape, np.int64)
    for row in range(len(colours)):
        for vertex in range(colours.shape[1]):
            count = 0
            for other in neighbours[starts[vertex] : starts[vertex + 1]]:
                if other > vertex:  # neighbours are sorted
                    break
                count += colours[row, other] == colours[row, vertex]
            counts[row, vertex] = count
    return counts


@kernel
def first_fit(orders: Array, starts: Array, neighbours: Array) -> Array:
    """Give the vertices, in each row's order, the lowest colour that no neighbour has yet."""
    n = orders.shape[1]
    colours = np.zeros(orders.shape, np.int64)
    for row in range(len(orders)):
        blocked_for = np.zeros(n + 1, np.int64)
        for vertex in range(n):
            colours[row, vertex] = n
        for vertex in orders[row]:
            for other in neighbours[starts[vertex] : starts[vertex + 1]]:
                blocked_for[colours[row, other]] = vertex + 1
            colour = 0
            while blocked_for[colour] == vertex + 1:
                colour += 1
            colours[row, vertex] = colour
    return colours


@kernel
def dsatur(starts: Array, neighbours: Array) -> Array:
    """Colour next the vertex that sees the most colours, then has the most neighbours (Brelaz, 1979)."""
    n = len(starts) - 1
    # Every two of a greedy colouring's colours meet on some edge, which bounds their number.
    sees = np.zeros((int(len(neighbours) ** 0.5) + 2, n), np.uint8)
    colours, urgency = np.zeros(n, np.int64), np.zeros(n, np.int64)
    for vertex in range(n):
        urgency[vertex] = (starts[vertex + 1] - starts[vertex]) * n + n - 1 - vertex
    for _ in range(n):
        most = 0
        for vertex in range(n):
            most = max(most, urgency[vertex])
        vertex, colour = n - 1 - most % n, 0
        while sees[colour, vertex]:
            colour += 1
        colours[vertex], urgency[vertex] = colour, -(1 << 62)
        for other in neighbours[starts[vertex] : starts[vertex + 1]]:
            if not sees[colour, other]:
                sees[colour, other] = 1
                urgency[other] += n * n
    return colours


@helper
def _file(vertex: int, wanted: bool, members: Array, places: Array, count: int) -> int:
    """Put a vertex in or out of the set ``members[:count]``, where it is at ``places[vertex] - 1``. Return its size."""
    if wanted and not places[vertex]:
        members[count], places[vertex] = vertex, count + 1
        return count + 1
    if not wanted and places[vertex]:
        last = members[count - 1]
        members[places[vertex] - 1], places[last] = last, places[vertex]
        places[vertex] = 0
        return count - 1
    return count


@kernel
def tabu_search(best: Array, k: int, starts: Array, neighbours: Array, steps: int, rng: Any) -> int:
    """Recolour ``best`` with ``k`` colours and the fewest conflicts found, and return their number.

    Vertices whose colour is ``k`` or more first get their least used one. Then each step makes the best move of a
    vertex in conflict, which may not move back for a while (Hertz and de Werra, 1987).
    """
    n = len(best)
    around, banned_until = np.zeros((n, k), np.int32), np.zeros((n, k), np.int32)
    colours, members, places = np.zeros(n, np.int64), np.zeros(n, np.int64), np.zeros(n, np.int64)
    ties = np.zeros(_WINDOW * k + 1, np.int64)
    conflicts = count = 0
    for late in range(2):
        for vertex in range(n):
            if (best[vertex] >= k) == late:
                colour = best[vertex]
                if late:
                    colour = int(rng.random() * k)
                    for other in range(k):
                        colour = other if around[vertex, other] < around[vertex, colour] else colour
                colours[vertex] = colour
                conflicts += around[vertex, colour]
                for other in neighbours[starts[vertex] : starts[vertex + 1]]:
                    around[other, colour] += 1
    for vertex in range(n):
        best[vertex] = colours[vertex]
        count = _file(vertex, around[vertex, colours[vertex]] > 0, members, places, count)
    # The vertices moved since ``best`` was last brought up to date.
    moved, has_moved, n_moved = np.zeros(n, np.int64), np.zeros(n, np.int64), 0
    fewest = conflicts
    for step in range(steps if k > 1 else 0):
        if not conflicts:
            break
        least, n_ties = n, 0
        first = int(rng.random() * (count - _WINDOW + 1)) if count > _WINDOW else 0
        for vertex in members[first : min(first + _WINDOW, count)]:
            own = colours[vertex]
            now = around[vertex, own]
            for colour in range(k):
                change = around[vertex, colour] - now
                if change > least or colour == own:
                    continue
                if banned_until[vertex, colour] <= step or conflicts + change < fewest:
                    if change < least:
                        least, n_ties = change, 0
                    ties[n_ties] = vertex << 16 | colour
                    n_ties += 1
        if not n_ties:
            continue
        move = ties[int(rng.random() * n_ties)]
        vertex, colour = move >> 16, move & 0xFFFF
        old, colours[vertex] = colours[vertex], colour
        # A rare long ban breaks the cycles that short ones allow when few conflicts are left.
        banned_until[vertex, old] = step + 1 + int(0.6 * count + rng.random() * (10 if step & 255 else 1000))
        for other in neighbours[starts[vertex] : starts[vertex + 1]]:
            around[other, old] -= 1
            around[other, colour] += 1
            if colours[other] == old or colours[other] == colour:
                count = _file(other, around[other, colours[other]] > 0, members, places, count)
        count = _file(vertex, around[vertex, colour] > 0, members, places, count)
        if not has_moved[vertex]:
            moved[n_moved], has_moved[vertex] = vertex, 1
            n_moved += 1
        conflicts += least
        if conflicts <= fewest:
            for vertex in moved[:n_moved]:
                best[vertex], has_moved[vertex] = colours[vertex], 0
            fewest, n_moved = conflicts, 0
    return fewest
