"""Reading a distance matrix, and what the operators work out from it once."""

import math
import reprlib
from functools import cached_property
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array, as_floats


class Network:
    """Checked distances.

    Attributes
    ----------
    lengths : ndarray of shape (n, n)
        The distances as floats, with zeros on the diagonal.
    labels : list
        The index of a DataFrame, or else the positions.
    has_gaps : bool
        Whether any step is forbidden.
    """

    def __init__(self, owner: object, distances: Any) -> None:
        self.lengths = _read_matrix(f"{type(owner).__name__}: distances", distances)
        self.labels = list(distances.index if hasattr(distances, "columns") else range(len(self.lengths)))
        self.has_gaps = bool(self.lengths.max() == np.inf)
        self._nearest: dict[int, Array] = {}

    @cached_property
    def costs(self) -> Array:
        """What the operators minimise: distances scaled to at most 1, and more for a forbidden step than for a tour."""
        allowed = np.isfinite(self.lengths)
        # A power of two changes no digit.
        costs = np.ldexp(self.lengths, -math.frexp(self.lengths.max(where=allowed, initial=0))[1])
        costs[~allowed] = 2 * len(costs)
        return np.asarray(costs)

    @cached_property
    def directed(self) -> bool:
        """Whether any step costs more in one direction, by more than rounding explains."""
        return bool((self.costs > self.costs.T * (1 + 1e-14)).any())

    @cached_property
    def costs_to(self) -> Array:
        """The transpose of `costs`, with adjacent rows."""
        return np.ascontiguousarray(self.costs.T) if self.directed else self.costs

    def nearest(self, wanted: int) -> Array:
        """Return, for each node, so many others that are cheapest to go to, cheapest first."""
        if wanted in self._nearest:
            return self._nearest[wanted]
        size = len(self.costs)
        count, nodes = min(wanted, size - 1), np.arange(size)
        nearest = np.empty((size, count), np.int64)
        for node in range(size):
            # Counting on from the node spreads ties, so that cities in one place do not all list the same few.
            others = np.concatenate([nodes[node + 1 :], nodes[:node]])
            costs = self.costs[node, others]
            close = (costs <= np.partition(costs, count - 1)[count - 1]).nonzero()[0]
            nearest[node] = others[close[costs[close].argsort(kind="stable")[:count]]]
        return self._nearest.setdefault(wanted, nearest)


def _read_matrix(name: str, given: Any) -> Array:
    matrix = as_floats(given)
    if matrix is None:
        raise ValueError(f"{name} must be a square matrix of numbers, not {reprlib.repr(given)}.")
    square = matrix.ndim == 2 and 0 < len(matrix) == matrix.shape[1]
    if not square or (len(matrix) <= 3 and _varies(matrix.diagonal(), matrix)):
        found = f"has the diagonal {matrix.diagonal().tolist()}" if square else f"has shape {matrix.shape}"
        raise ValueError(
            f"{name} must be a square matrix with a row and a column for each place, but this {found}. "
            "For coordinates, pass scipy.spatial.distance.cdist(points, points)."
        )
    if hasattr(given, "columns") and _in_another_order(given.index, given.columns):
        raise ValueError(f"{name} has its rows and columns in different orders. Pass distances[distances.index].")
    matrix = np.ascontiguousarray(matrix)
    np.fill_diagonal(matrix, 0)
    if not matrix.min() >= 0:
        row, column = np.argwhere(~(matrix >= 0))[0]
        raise ValueError(
            f"{name} must be zero or more, with inf where there is no way, "
            f"but row {row}, column {column} is {matrix[row, column]}."
        )
    if len(matrix) > 3 and matrix.any() and not (np.tril(matrix).any() and np.triu(matrix).any()):
        raise ValueError(f"{name} has only zeros on one side of its diagonal. Pass distances + distances.T.")
    if matrix.max(where=np.isfinite(matrix), initial=0) > np.finfo(float).max / (2 * len(matrix)):
        raise ValueError(f"{name} are too large to add up. Scale them down, and use inf where there is no way.")
    return matrix


def _varies(diagonal: Array, matrix: Array) -> bool:
    """Tell a few points from a matrix of the same shape, whose diagonal holds one value."""
    return bool(np.isfinite(matrix).all() and np.ptp(diagonal) > 1e-6 * np.abs(matrix).max())


def _in_another_order(labels: Any, others: Any) -> bool:
    """Tell whether two pandas indexes hold the same labels in different orders."""
    return set(labels) == set(others) and list(labels) != list(others)
