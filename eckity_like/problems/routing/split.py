"""Cutting an order of customers into the cheapest routes that keep it (Prins, 2004)."""

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.core.compilation import kernel


@kernel
def split(orders: Array, costs: Array, demands: Array, capacity: float) -> Array:
    """Return each order as a walk from the depot and back to it between routes, padded with further zeros.

    An order is read as a loop, starting after the depot.
    """
    size = orders.shape[1]
    walks = np.zeros((len(orders), 2 * size), np.int64)
    customers, cheapest, start = np.empty(size, np.int64), np.empty(size), np.empty(size, np.int64)
    for row in range(len(orders)):
        depot = 0
        while orders[row, depot]:
            depot += 1
        for index in range(size):
            customers[index], cheapest[index] = orders[row, (depot + index) % size], np.inf
        cheapest[0] = 0
        for first in range(1, size):
            load, total, before = 0.0, cheapest[first - 1], 0
            for last in range(first, size):
                customer = customers[last]
                load, total, before = load + demands[customer], total + costs[before, customer], customer
                if load > capacity:
                    break
                if total + costs[customer, 0] < cheapest[last]:
                    cheapest[last], start[last] = total + costs[customer, 0], first
        last, n_routes = size - 1, 0
        while last:
            last, n_routes = start[last] - 1, n_routes + 1
        last = size - 1
        while last:
            n_routes -= 1
            for index in range(start[last], last + 1):
                walks[row, index + n_routes] = customers[index]
            last = start[last] - 1
    return walks
