"""The compiled part of a grid archive: finding cells, and deciding who holds them."""

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.core.compilation import helper, kernel

# The lines of the table that has a column for each cell reached. A vacant cell has a NaN cost.
COST, VIOLATION, QUALITY, CLAIM = range(4)


@helper
def _interval(value: float, low: float, high: float, bins: int) -> int:
    # The nudge keeps rounding from putting a value that lies on an edge below it.
    return min(int((value - low) / (high - low) * bins + 1e-9), bins - 1)


@helper
def _slot(index: Array, cells: Array, cell: int) -> int:
    """Return where a cell's row is in the hash table, or else the free slot where it belongs."""
    mask = len(index) - 1
    slot = int((np.uint64(cell) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(33)) & mask
    while index[slot] >= 0 and cells[index[slot]] != cell:
        slot = (slot + 1) & mask
    return slot


@kernel
def reindex(cells: Array, index: Array) -> None:
    """Enter the row of each cell in an empty hash table."""
    for row, cell in enumerate(cells):
        index[_slot(index, cells, cell)] = row


@kernel
def locate(
    behaviours: Array, costs: Array, low: Array, high: Array, bins: Array, index: Array, cells: Array, size: int
) -> tuple[Array, int, int]:
    """Return each behaviour's row, or -1, giving new cells the next rows; the new size; and how many were outside."""
    rows, n_outside = np.empty(len(behaviours), np.intp), 0
    for one in range(len(behaviours)):
        cell, is_finite, is_inside = 0, costs[one] < np.inf, True
        for axis in range(len(bins)):
            value = behaviours[one, axis]
            if low[axis] <= value <= high[axis]:
                cell = cell * bins[axis] + _interval(value, low[axis], high[axis], bins[axis])
            else:
                is_finite, is_inside = is_finite and np.isfinite(value), False
        if is_finite and is_inside:
            slot = _slot(index, cells, cell)
            if index[slot] < 0:
                index[slot], cells[size] = size, cell
                size += 1
            rows[one] = index[slot]
        else:
            rows[one] = -1
            n_outside += is_finite
    return rows, size, n_outside


@kernel
def compete(
    rows: Array, costs: Array, violations: Array, fitness: Array, offset: float, sign: float, table: Array
) -> tuple[Array, Array, Array, int]:
    """Enter in the table each row's best newcomer, unless that is worse than its elite.

    Return the winners, their rows, by how much each improved its row, and the rise in the number of feasible elites.
    """
    before, n_added = np.empty(len(rows)), 0
    for one, row in enumerate(rows):
        if row >= 0:
            is_alike = violations[one] == table[VIOLATION, row] and not np.isnan(table[COST, row])
            before[one] = table[COST, row] if is_alike else np.inf
            table[CLAIM, row] = -1
    for one, row in enumerate(rows):
        if row < 0:
            continue
        cost, violation = table[COST, row], table[VIOLATION, row]
        # Newcomers win ties, so the search drifts across plateaus.
        if np.isnan(cost) or violations[one] < violation or (violations[one] == violation and costs[one] <= cost):
            n_added += violations[one] == 0 and (np.isnan(cost) or violation > 0)
            table[COST, row], table[VIOLATION, row], table[CLAIM, row] = costs[one], violations[one], one
            table[QUALITY, row] = max(0.0, sign * (fitness[one] - offset)) if violations[one] == 0 else 0.0
    winners, places, improvements, count = np.empty_like(rows), np.empty_like(rows), np.empty(len(rows)), 0
    for one, row in enumerate(rows):
        if row >= 0 and table[CLAIM, row] == one:
            winners[count], places[count] = one, row
            improvements[count] = before[one] - costs[one] if before[one] > costs[one] else 0.0
            count += 1
    return winners[:count], places[:count], improvements[:count], n_added
