"""Reading a knapsack's items, and ranking them."""

import math
import reprlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from eckity_like.core.arrays import Array, as_floats
from eckity_like.problems.combinatorial.base import positions_of

MOST_ITEMS = 100_000
MOST_DIMENSIONS = 100
MOST_WEIGHTS = 300_000
# A search chooses afresh among this many items, or up to three times as many.
FEWEST_FREE = 13
# Fractional weights may pass the capacity by this share of it, so that 0.1 and 0.2 fit in 0.3.
_ROUNDING = 1e-12


class Items:
    """Checked values (n,), weights (n, d) and capacity (d,), with the items' labels."""

    def __init__(self, owner: str, values: Any, weights: Any, capacity: Any) -> None:
        self._owner = owner
        self.values = self._numbers("values", values, -math.inf)
        self.weights = self._numbers("weights", weights, 0)
        self.capacity = self._numbers("capacity", capacity, 0)
        self._check_shapes()
        self.labels: Sequence[Any] = _labels(values) or _labels(weights) or range(len(self))
        self.weights = self._aligned(self.weights, "weights", _labels(weights), "values", _labels(values))
        columns = weights.columns.tolist() if hasattr(weights, "columns") else None
        self.capacity = self._aligned(self.capacity, "capacity", _labels(capacity), "weights' columns", columns)
        exact = (self.weights % 1 == 0).all(axis=0) & (self.weights.sum(axis=0) <= 2**53)
        self.allowance = np.where(exact, 0, _ROUNDING * self.capacity)

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def rankings(self) -> list["Ranking"]:
        """One order or two in which the operators try the items that have some value and fit alone."""
        # Half the allowance, so that a pack which fits here does when its weights are added in another order.
        capacity = self.capacity + self.allowance / 2
        useful = np.flatnonzero((self.values > 0) & (self.weights <= capacity).all(axis=1))
        values, weights = self.values[useful], self.weights[useful]
        plain = Ranking(useful, values, weights, capacity)
        most = int(np.sort(weights[:, 0]).cumsum().searchsorted(capacity[0] * (1 + _ROUNDING), side="right"))
        if len(capacity) > 1 or not plain.n_whole == most < len(useful) or len(useful) < FEWEST_FREE:
            return [plain]
        # Values follow weights so closely that the number of items is what limits a pack. Pricing that number too
        # tells the items apart, and tightens the bound.
        return [plain, Ranking(useful, values, np.c_[weights, np.ones(len(useful))], np.append(capacity, most))]

    def _numbers(self, name: str, given: Any, lowest: float) -> Array:
        listed = list(given.values()) if isinstance(given, Mapping) else given
        numbers = as_floats(listed)
        if numbers is None or not np.isfinite(numbers).all() or (numbers < lowest).any():
            found = reprlib.repr(given)
            if numbers is not None and numbers.ndim:
                place = tuple(np.argwhere(~(np.isfinite(numbers) & (numbers >= lowest)))[0])
                label = (_labels(given) or range(len(numbers)))[place[0]]
                found = f"{numbers[place]:g} for {'' if name == 'capacity' else 'item '}{label!r}"
            self._refuse(f"{name} must hold finite numbers{', none negative' * (lowest == 0)}, not {found}")
        if name != "capacity" and numbers.ndim:
            whole = np.asarray(listed).dtype.kind != "f" and not (numbers % 1).any()
            with np.errstate(over="ignore"):
                if (np.abs(numbers).sum(axis=0) >= (2**53 if whole else 1e150)).any():
                    self._refuse(f"{name} must add up to less than {'2**53' if whole else '1e150'}. Scale them down")
        return numbers

    def _check_shapes(self) -> None:
        if self.values.ndim != 1 or not 1 <= len(self) <= MOST_ITEMS:
            self._refuse(f"values must list 1 to {MOST_ITEMS:,} items, not have shape {self.values.shape}")
        shape = self.weights.shape
        if len(shape) not in (1, 2) or shape[0] != len(self) or not self.weights.size:
            hint = ". It looks transposed" * (shape[1:] == (len(self),))
            self._refuse(f"weights must have a number or a row for each of {len(self)} items, not shape {shape}{hint}")
        self.weights, self.capacity = self.weights.reshape(len(self), -1), np.atleast_1d(self.capacity)
        width = self.weights.shape[1]
        if width > MOST_DIMENSIONS or self.weights.size > MOST_WEIGHTS:
            self._refuse(f"weights must have at most {MOST_DIMENSIONS} columns and {MOST_WEIGHTS:,} entries")
        if self.capacity.shape != (width,):
            self._refuse(
                f"capacity must be {width} number(s), one for each column of weights, not {self.capacity.size}"
            )

    def _aligned(self, numbers: Array, name: str, own: list[Any] | None, other: str, wanted: list[Any] | None) -> Array:
        if own is None or wanted is None:
            return numbers
        places = positions_of(wanted, own)
        if places is None:
            self._refuse(f"{name} must have the labels of the {other}. Pass a plain array to match them by position")
        return numbers[places]

    def _refuse(self, reason: str) -> NoReturn:
        raise ValueError(f"{self._owner}: {reason}.")


class Ranking:
    """Some items, from the most value per cost to the least.

    An item's cost is its weights times ``prices``, the dual values of the problem in which items may be split.
    There the first ``n_whole`` are packed whole. ``margins`` is what each item earns over its cost, and
    ``bound`` is a value that no pack exceeds.
    """

    def __init__(self, items: Array, values: Array, weights: Array, capacity: Array) -> None:
        self.capacity, self.prices = capacity, _relative_prices(values, weights, capacity)
        costs = (weights * self.prices).sum(axis=1)
        order = (costs / values).argsort(kind="stable")
        self.order, self.values, self.weights = items[order], values[order], np.ascontiguousarray(weights[order])
        costs, budget = costs[order], (self.prices * capacity).sum() * (1 + _ROUNDING)
        self.n_whole = split = int(costs.cumsum().searchsorted(budget, side="right"))
        rate = self.values[split] / costs[split] if split < len(order) else 0.0
        self.margins = self.values - rate * costs
        self.bound = float(self.margins.clip(0).sum() + rate * budget)
        if not (values % 1).any():
            self.bound = math.floor(self.bound * (1 + _ROUNDING))


def _relative_prices(values: Array, weights: Array, capacity: Array) -> Array:
    scales = np.divide(1, capacity, out=np.zeros_like(capacity), where=capacity > 1e-300)
    if len(capacity) == 1 or not len(values):
        return np.asarray(scales)
    from scipy.optimize import linprog

    relaxed = linprog(-values / values.max(), (weights * scales).T, np.ones(len(capacity)), bounds=(0, 1))
    # Any prices give a true bound. These give the tightest.
    return np.asarray(scales * np.abs(relaxed.ineqlin.marginals) if relaxed.success else scales)


def _labels(given: Any) -> list[Any] | None:
    if isinstance(given, Mapping):
        return list(given)
    return given.index.tolist() if hasattr(getattr(given, "index", None), "tolist") else None
