"""Filling a knapsack. Items are numbered from the most value per cost to the least, and all have some value."""

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.core.compilation import helper, kernel


@helper
def _fits(weights: Array, item: int, room: Array, level: int) -> bool:
    for dimension in range(weights.shape[1]):  # noqa: SIM110
        if weights[item, dimension] > room[level, dimension]:
            return False
    return True


@kernel
def repair(packs: Array, weights: Array, capacity: Array, fill: bool) -> None:
    """Keep each pack's items while they fit, the best first. With ``fill``, then add others in the same way."""
    room = np.zeros((1, len(capacity)))
    for row in range(len(packs)):
        for dimension in range(len(capacity)):
            room[0, dimension] = capacity[dimension]
        for adding in range(1 + fill):
            for item in range(len(weights)):
                if packs[row, item] != adding:
                    packs[row, item] = _fits(weights, item, room, 0)
                    if packs[row, item]:
                        for dimension in range(len(capacity)):
                            room[0, dimension] -= weights[item, dimension]


@kernel
def repack(pack: Array, free: Array, values: Array, weights: Array, capacity: Array, prices: Array, steps: int) -> None:
    """Choose afresh among the sorted items ``free`` of a pack that fits, by ``steps`` of branch and bound.

    The bound takes items in order, and a fraction of the last, under one constraint: the weights times ``prices``.
    """
    n_free, n_dimensions = len(free), len(capacity)
    # Row i holds what is left, and gained, before free[i] is decided.
    room, gained = np.zeros((n_free + 1, n_dimensions)), np.zeros(n_free + 1)
    costs, taken = np.zeros(n_free), np.zeros(n_free, np.uint8)
    best, level = 0.0, 0
    for dimension in range(n_dimensions):
        room[0, dimension] = capacity[dimension]
    for item in range(len(pack)):
        if level < n_free and free[level] == item:
            best += values[item] * pack[item]
            for dimension in range(n_dimensions):
                costs[level] += prices[dimension] * weights[item, dimension]
            level += 1
        elif pack[item]:
            for dimension in range(n_dimensions):
                room[0, dimension] -= weights[item, dimension]
    level = 0
    for _ in range(steps):
        bound, budget = gained[level], 0.0
        for dimension in range(n_dimensions):
            budget += prices[dimension] * max(room[level, dimension], 0.0)
        for later in range(level, n_free):
            if costs[later] > budget:
                bound += values[free[later]] * budget / costs[later]
                break
            bound += values[free[later]]
            budget -= costs[later]
        if bound > best and level < n_free:
            taken[level] = _fits(weights, free[level], room, level)
        else:
            if bound > best:
                best = bound
                for place in range(n_free):
                    pack[free[place]] = taken[place]
            level -= 1
            while level >= 0 and not taken[level]:
                level -= 1
            if level < 0:
                break
            taken[level] = 0
        gained[level + 1] = gained[level] + values[free[level]] * taken[level]
        for dimension in range(n_dimensions):
            room[level + 1, dimension] = room[level, dimension] - weights[free[level], dimension] * taken[level]
        level += 1
