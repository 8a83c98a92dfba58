"""Edge assembly crossover with single AB-cycles (Nagata and Kobayashi, 2013).

Cities are numbered here by their place in the first parent. Place p has two ports: 2p faces the city before it and
2p + 1 the one after. A child is an array ``link`` that gives the port to which each port is joined. With directed
costs, an edge always leads from an odd port to an even one.
"""

import math

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.core.compilation import helper, kernel
from eckity_like.problems.routing.draws import shuffle, uniform
from eckity_like.problems.routing.tour_moves import SHORTER, write_tour


@helper
def _find_cycles(
    parent: Array, mate: Array, place: Array, directed: bool, cycles: Array, ends: Array, state: Array
) -> int:
    """Divide the edges that only one parent has into cycles that take them in turns, and return how many.

    A cycle is the ports of the first parent's edges, two for each. The mate's edges join each pair to the next.
    """
    size = len(mate)
    # The mate's edges, by port, as the places that they lead to. ``unused`` marks the parent's own.
    across, unused = np.empty(2 * size, np.int64), np.empty(2 * size, np.bool_)
    before = place[mate[size - 1]]
    for index in range(size):
        here = place[mate[index]]
        across[2 * before + 1], across[2 * here], before = here, before, here
    path, seen = np.empty(2 * size + 1, np.int64), np.empty(2 * size, np.int64)
    starts, n_starts = np.empty(size, np.int64), 0
    for port in range(2 * size):
        unused[port], seen[port] = True, -1
        if across[port] == parent[port] >> 1:
            unused[port], across[port] = False, -1
        elif not directed and across[port ^ 1] == parent[port] >> 1:
            unused[port], across[port ^ 1] = False, -1
        elif port & 1:
            starts[n_starts], n_starts = port, n_starts + 1
    shuffle(state, starts, n_starts)
    n_cycles = ends[0] = 0
    for index in range(n_starts):
        # The path is of ports. ``seen`` says where it left a place by the parent's edge (even), or the mate's (odd).
        here, length = starts[index] >> 1, 0
        while length or unused[starts[index]]:
            turn = length & 1
            seen[2 * here + turn] = length
            port = 2 * here + (1 - turn if directed else int(uniform(state) < 0.5))
            if turn == 0:
                port = port if unused[port] else port ^ 1
                path[length], path[length + 1] = port, parent[port]
                unused[port] = unused[parent[port]] = False
                here = parent[port] >> 1
            else:
                port = port if across[port] >= 0 else port ^ 1
                there, across[port] = across[port], -1
                across[2 * there + int(across[2 * there + 1] == here)] = -1
                here = there
            length += 1
            first = seen[2 * here + (length & 1)]
            if first >= 0:
                end = ends[n_cycles]
                for step in range(first, length):
                    seen[(path[step] & ~1) + (step & 1)] = -1
                    cycles[end + step - first] = path[step + (first & 1)]
                n_cycles += 1
                ends[n_cycles], length = end + length - first, first
    return n_cycles


@helper
def _cost(costs: Array, tour: Array, port: int, other: int) -> float:
    here, there = tour[port >> 1], tour[other >> 1]
    return float(costs[here, there] if port & 1 else costs[there, here])


@helper
def _label_loops(link: Array, cycle: Array, label: Array, loops: Array, cuts: Array, far_end: Array) -> int:
    """Give each place the number of its loop, and each loop its size and a place. Return how many there are."""
    size, n_cuts, n_loops = len(label), len(cycle) // 2, 0
    for index in range(n_cuts):
        cut = (cycle[2 * index] if cycle[2 * index] & 1 else cycle[2 * index + 1]) >> 1
        while index and cuts[index - 1] > cut:
            cuts[index], index = cuts[index - 1], index - 1
        cuts[index] = cut
    # Between two cuts the parent is whole, so a walk can jump from one end of the stretch to the other.
    for index in range(n_cuts):
        first, last = (cuts[index - 1 if index else n_cuts - 1] + 1) % size, cuts[index]
        far_end[2 * first], far_end[2 * last + 1], label[last] = 2 * last + 1, 2 * first, -1
    for index in range(n_cuts):
        if label[cuts[index]] >= 0:
            continue
        port, count = 2 * cuts[index] + 1, 0
        while not count or port != 2 * cuts[index] + 1:
            first, last = (far_end[port] >> 1, port >> 1) if port & 1 else (port >> 1, far_end[port] >> 1)
            if first > last:
                label[first:], count, first = n_loops, count + size - first, 0
            label[first : last + 1], count, port = n_loops, count + last + 1 - first, link[far_end[port]]
        loops[n_loops, 0], loops[n_loops, 1], n_loops = count, cuts[index], n_loops + 1
    return n_loops


@helper
def _join_loops(
    link: Array, label: Array, loops: Array, tour: Array, place: Array, costs: Array, nearest: Array, directed: bool
) -> float:
    """Join the smallest loop to another by the cheapest exchange of two edges until one is left. Return the cost."""
    size, added = len(tour), 0.0
    for _ in range(len(loops) - 1):
        small = 0
        for loop in range(len(loops)):
            if loops[loop, 0] < loops[small, 0]:
                small = loop
        best, mine, theirs, port = np.inf, 0, 0, 2 * loops[small, 1] + 1
        for everywhere in range(2):
            for visit in range(loops[small, 0]):
                city = tour[port >> 1]
                # A loop with no near city outside it tries all cities, from its new edges.
                is_new = not visit or abs(link[port] - port) > 1
                for rank in range(size * is_new if everywhere else nearest.shape[1]):
                    there = rank if everywhere else place[nearest[city, rank]]
                    if label[there] == small:
                        continue
                    for way in range(1 if directed else 4):
                        one, other = port ^ (way >> 1), 2 * there + (way & 1)
                        a, b, c, d = city, tour[link[one] >> 1], tour[there], tour[link[other] >> 1]
                        change = costs[a, c] + costs[d, b] - costs[a, b] - costs[d, c]
                        if change < best:
                            best, mine, theirs = change, one, other
                port = link[port] ^ 1
            if best < np.inf:
                break
        large = label[theirs >> 1]
        for _ in range(loops[small, 0]):
            label[port >> 1], port = large, link[port] ^ 1
        loops[large, 0], loops[small, 0] = loops[large, 0] + loops[small, 0], size + 1
        one, other = link[mine], link[theirs]
        link[mine], link[theirs], link[one], link[other] = theirs, mine, other, one
        added += best
    return added


@helper
def _entropy_lost(link: Array, parent: Array, tour: Array, counts: Array, entropy: Array) -> float:
    """Return how much less varied the edges of all tours would be with this child in its parent's place."""
    lost = 0.0
    for port in range(len(link)):
        if link[port] != parent[port]:
            old, new = counts[tour[port >> 1], tour[parent[port] >> 1]], counts[tour[port >> 1], tour[link[port] >> 1]]
            lost += entropy[old] - entropy[old - 1] + entropy[new] - entropy[new + 1]
    return lost


@helper
def _count_edges(tour: Array, counts: Array, change: int) -> None:
    for index in range(len(tour)):
        counts[tour[index - 1], tour[index]] += change
        counts[tour[index], tour[index - 1]] += change


@kernel
def assemble_edges(
    tours: Array,
    children: Array,
    costs: Array,
    nearest: Array,
    directed: bool,
    n_trials: int,
    counts: Array,
    state: Array,
) -> None:
    """Write into ``children``, a copy of ``tours``, the best shorter child of each with its neighbour in the pair."""
    n_tours, size = tours.shape
    parent, link, chosen = np.empty(2 * size, np.int64), np.empty(2 * size, np.int64), np.empty(2 * size, np.int64)
    cycles, far_end, ends = np.empty(2 * size, np.int64), np.empty(2 * size, np.int64), np.empty(size + 1, np.int64)
    place, label, cuts = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size, np.int64)
    order, loops, entropy = np.empty(size, np.int64), np.empty((size, 2), np.int64), np.empty(n_tours + 2)
    for port in range(2 * size):
        parent[port] = (port + (1 if port & 1 else 2 * size - 1)) % (2 * size)
    for count in range(n_tours + 2):
        entropy[count] = -count * math.log(max(count, 1))
    for row in range(n_tours):
        _count_edges(tours[row], counts, np.int64(1))
    for row in range(n_tours):
        tour, length = tours[row], 0.0
        for index in range(size):
            place[tour[index]] = order[index] = index
            length += costs[tour[index - 1], tour[index]]
        n_cycles = _find_cycles(parent, tours[row ^ 1], place, directed, cycles, ends, state)
        shuffle(state, order, n_cycles)
        best = 0.0
        for trial in range(min(n_trials, n_cycles)):
            cycle, gain = cycles[ends[order[trial]] : ends[order[trial] + 1]], 0.0
            for port in range(2 * size):
                link[port] = parent[port]
            for index in range(0, len(cycle), 2):
                port, other = cycle[index], cycle[index - 1]
                link[port], link[other] = other, port
                gain += _cost(costs, tour, port, parent[port]) - _cost(costs, tour, port, other)
            n_loops = _label_loops(link, cycle, label, loops, cuts, far_end)
            gain -= _join_loops(link, label, loops[:n_loops], tour, place, costs, nearest, directed)
            if gain > length * (1 - SHORTER):
                merit = gain / max(_entropy_lost(link, parent, tour, counts, entropy), 1e-9)
                if merit > best:
                    best, chosen, link = merit, link, chosen
        if best > 0:
            port = 1
            for index in range(size):
                label[index], port = tour[port >> 1], chosen[port] ^ 1
            write_tour(label, directed, children[row])
            _count_edges(tour, counts, np.int64(-1))
            _count_edges(children[row], counts, np.int64(1))
