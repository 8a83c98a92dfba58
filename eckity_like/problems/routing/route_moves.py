"""Taking customers out of routes and putting them back: slack induction by string removals.

The method is that of Christiaens and Vanden Berghe (2020). A plan has a row for each route:
the number of its customers, then the depot, the customers and the depot again. Rows may be empty.
"""

import math

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.core.compilation import helper, kernel
from eckity_like.problems.routing.draws import below, shuffle, uniform

_MEAN_REMOVED, _LONGEST_STRING, _BLINK = 10.0, 10.0, 0.01
# The first temperature is drawn between these shares of the mean edge, and falls to the last.
_HOTTEST, _MILDEST, _COLDEST = 0.5, 0.1, 0.02


@helper
def _measure(plan: Array, route: int, costs: Array, demands: Array, totals: Array, route_of: Array) -> None:
    """Work out a route's load and cost afresh, so that no rounding builds up."""
    load, cost = 0.0, costs[0, plan[route, 2]]
    for index in range(2, plan[route, 0] + 2):
        customer = plan[route, index]
        load, cost, route_of[customer] = load + demands[customer], cost + costs[customer, plan[route, index + 1]], route
    totals[route, 0], totals[route, 1] = load, cost


@helper
def _copy_route(source: Array, route: int, target: Array, into: int) -> None:
    for index in range(source[route, 0] + 3):
        target[into, index] = source[route, index]


@helper
def _read_walk(walk: Array, plan: Array) -> int:
    """Turn a result of ``split`` into a plan, and return its number of routes."""
    n_routes = count = 0
    for index in range(1, len(walk)):
        if walk[index]:
            plan[n_routes, count + 2], count = walk[index], count + 1
        elif count:
            plan[n_routes, 0], plan[n_routes, count + 2] = count, 0
            n_routes, count = n_routes + 1, 0
    return n_routes


@helper
def _write_order(plan: Array, n_routes: int, directed: bool, route_of: Array, order: Array) -> None:
    """Write a plan in its one standard form, so that clones can be told: routes in order of their lowest end."""
    for customer in range(len(order)):
        route_of[customer] = -1
    for route in range(n_routes):
        first, last = plan[route, 2], plan[route, plan[route, 0] + 1]
        route_of[first if directed else min(first, last)] = route
    order[0], end = 0, 1
    for customer in range(1, len(order)):
        route = route_of[customer]
        if route >= 0:
            count = plan[route, 0]
            for index in range(count):
                order[end + index] = plan[route, index + 2 if plan[route, 2] == customer else count + 1 - index]
            end += count


@helper
def _ruin(plan: Array, n_used: int, nearest: Array, route_of: Array, touched: Array, out: Array, state: Array) -> int:
    """Take a string of customers out of each of a few neighbouring routes, and return how many customers."""
    longest = min(_LONGEST_STRING, (len(nearest) - 1) / n_used)
    n_strings = int(uniform(state) * (4 * _MEAN_REMOVED / (1 + longest) - 1)) + 1
    centre, n_out = 1 + below(state, len(nearest) - 1), 0
    for rank in range(-1, nearest.shape[1]):
        customer = centre if rank < 0 else nearest[centre, rank]
        if not customer or touched[route_of[customer]]:
            continue
        route, at = route_of[customer], 0
        count, touched[route] = plan[route, 0], True
        while plan[route, at + 2] != customer:
            at += 1
        length, spared = int(uniform(state) * min(count, longest)) + 1, 0
        if 1 < length < count and uniform(state) < 0.5:  # the string has a gap, whose customers stay
            spared = 1
            while length + spared < count and uniform(state) > 0.1:
                spared += 1
        lowest = max(0, at - length - spared + 1)
        first = lowest + below(state, min(at, count - length - spared) - lowest + 1)
        gap, kept = first + 1 + below(state, length - 1), first
        for index in range(first, count + 1):
            if index < first + length + spared and not gap <= index < gap + spared:
                out[n_out], n_out = plan[route, index + 2], n_out + 1
            else:
                plan[route, kept + 2], kept = plan[route, index + 2], kept + 1
        plan[route, 0], n_strings = count - length, n_strings - 1
        if not n_strings:
            break
    return n_out


@helper
def _recreate(
    plan: Array,
    n_routes: int,
    out: Array,
    costs: Array,
    costs_to: Array,
    demands: Array,
    capacity: float,
    totals: Array,
    touched: Array,
    state: Array,
) -> int:
    """Put each customer where it adds least, overlooking a few places, and return the number of rows in use."""
    shuffle(state, out, len(out))
    rule = below(state, np.int64(11))
    if rule >= 4:  # the heaviest, the farthest or the nearest first
        keys, sign = demands if rule < 8 else costs[0], 1 if rule < 10 else -1
        for index in range(len(out)):
            customer = out[index]
            while index and sign * keys[out[index - 1]] < sign * keys[customer]:
                out[index], index = out[index - 1], index - 1
            out[index] = customer
    for customer in out:
        best, chosen, at, empty = costs[0, customer] + costs[customer, 0], -1, 2, n_routes
        for route in range(n_routes):
            if not plan[route, 0]:
                empty = route
            elif totals[route, 0] + demands[customer] <= capacity:
                before = np.uint32(0)
                for index in range(2, plan[route, 0] + 3):
                    after = np.uint32(plan[route, np.uint32(index)])
                    added = costs_to[customer, before] + costs[customer, after] - costs[before, after]
                    if added <= best and uniform(state) > _BLINK:
                        best, chosen, at = added, route, index
                    before = after
        if chosen < 0:
            chosen, n_routes = empty, max(n_routes, empty + 1)
            plan[chosen, 0], plan[chosen, 2], totals[chosen, 0] = 0, 0, 0.0
        for index in range(plan[chosen, 0] + 2, at - 1, -1):
            plan[chosen, index + 1] = plan[chosen, index]
        plan[chosen, at], touched[chosen] = customer, True
        plan[chosen, 0] += 1
        totals[chosen, 0] += demands[customer]
    return n_routes


@helper
def _graft(
    plan: Array, n_routes: int, mate: Array, n_offered: int, costs: Array, out: Array, state: Array
) -> tuple[int, int]:
    """Bring in the mate's routes around a random customer. Routes that lose half to them give up the rest.

    Return the number of rows in use, and of customers taken out.
    """
    size = len(costs)
    centre, remoteness, taken = 1 + below(state, size - 1), np.empty(n_offered), np.empty(size, np.bool_)
    for route in range(n_offered):
        remoteness[route] = 0
        for index in range(2, mate[route, 0] + 2):
            remoteness[route] += costs[centre, mate[route, index]] / mate[route, 0]
            taken[mate[route, index]] = False
    for _ in range(1 + below(state, (n_offered + 1) // 2)):
        closest = 0
        for route in range(n_offered):
            if remoteness[route] < remoteness[closest]:
                closest = route
        remoteness[closest] = np.inf
        for index in range(2, mate[closest, 0] + 2):
            taken[mate[closest, index]] = True
    n_kept = n_out = 0
    for route in range(n_routes):
        before, count = plan[route, 0], 0
        for index in range(2, before + 2):
            if not taken[plan[route, index]]:
                plan[n_kept, count + 2], count = plan[route, index], count + 1
        if 2 * count > before:
            plan[n_kept, 0], plan[n_kept, count + 2], n_kept = count, 0, n_kept + 1
        else:
            for index in range(2, count + 2):
                out[n_out], n_out = plan[n_kept, index], n_out + 1
    for route in range(n_offered):
        if remoteness[route] == np.inf:
            _copy_route(mate, route, plan, n_kept)
            n_kept += 1
    return n_kept, n_out


@kernel
def rework_routes(
    walks: Array,
    orders: Array,
    plans: Array,
    costs: Array,
    costs_to: Array,
    nearest: Array,
    directed: bool,
    demands: Array,
    capacity: float,
    cross: bool,
    steps: int,
    state: Array,
) -> None:
    """Write into ``orders`` each walk, crossed with its neighbour in the pair or annealed for some steps.

    ``plans`` is room for three, filled with zeros.
    """
    size, plan, saved, best = len(costs), plans[0], plans[1], plans[2]
    route_of, out = np.empty(size, np.int64), np.empty(size, np.int64)
    totals, touched = np.empty((size, 2)), np.empty(size, np.bool_)
    for row in range(len(walks)):
        n_routes, n_out = _read_walk(walks[row], plan), 0
        if cross:
            n_routes, n_out = _graft(plan, n_routes, saved, _read_walk(walks[row ^ 1], saved), costs, out, state)
        for route in range(size):
            touched[route], saved[route, 0], saved[route, 2] = route < n_routes, 0, 0
        current = lowest = np.inf
        n_best, n_used, heat, cooling = 0, 1, 0.0, 1.0
        # Step 0 only completes the plan and measures it.
        for step in range(steps + 1):
            if step:
                n_out = _ruin(plan, n_used, nearest, route_of, touched, out, state)
            for route in range(n_routes):
                if touched[route]:
                    totals[route, 0] = 0
                    for index in range(2, plan[route, 0] + 2):
                        totals[route, 0] += demands[plan[route, index]]
            n_routes = _recreate(
                plan, n_routes, out[:n_out], costs, costs_to, demands, capacity, totals, touched, state
            )
            cost, used = 0.0, 0
            for route in range(n_routes):
                if touched[route]:
                    _measure(plan, route, costs, demands, totals, route_of)
                cost, used = cost + totals[route, 1], used + (plan[route, 0] > 0)
            if not step:
                share = _MILDEST * (_HOTTEST / _MILDEST) ** uniform(state)
                heat, cooling = share * cost / (size + used), (_COLDEST / share) ** (1 / max(steps, 1))
            accepted, heat = cost <= current - heat * math.log(1 - uniform(state)), heat * cooling
            for route in range(n_routes):
                if touched[route]:
                    touched[route] = False
                    if accepted:
                        _copy_route(plan, route, saved, route)
                    else:
                        _copy_route(saved, route, plan, route)
                        _measure(plan, route, costs, demands, totals, route_of)
            if accepted:
                current, n_used = cost, used
                if cost < lowest:
                    lowest, n_best = cost, n_routes
                    for route in range(n_routes):
                        _copy_route(plan, route, best, route)
        _write_order(best, n_best, directed, route_of, orders[row])
