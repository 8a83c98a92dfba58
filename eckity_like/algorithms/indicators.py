"""Numbers that say how good a front is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array, as_floats
from eckity_like.core.batch import Batch
from eckity_like.core.checks import refuse
from eckity_like.core.component import Component, check_parameters
from eckity_like.core.individual import Individual
from eckity_like.core.pareto import moocore


class Indicator(Component, ABC):
    """A measure of a front. Call it on individuals, or give it to an algorithm as one of its ``indicators``.

    A subclass defines `measure` and ``name``, the column in ``history_``.
    """

    name: str = "indicator"

    @abstractmethod
    def measure(self, front: Array, higher_is_better: list[bool]) -> float:
        """Return the measure of the feasible, finite, non-dominated scores: a row each, and perhaps none."""

    def __call__(self, individuals: Sequence[Individual]) -> float:
        """Return the measure of evaluated individuals, such as ``pareto_front_``."""
        check_parameters(self)
        if not len(individuals) or not all(isinstance(individual, Individual) for individual in individuals):
            raise TypeError(f"{type(self).__name__} takes a list of evaluated individuals, such as pareto_front_.")
        return self.of_batch(Batch.from_individuals(individuals))

    def of_batch(self, batch: Batch) -> float:
        """Return the measure of a batch's front."""
        rows = batch.front_rows()
        front = batch.objectives[rows if batch.violation is None else rows[batch.violation[rows] == 0]]
        if front.shape[1] == 1 and not np.isfinite(front).any():
            return np.nan  # every evaluation has failed, so not even the number of objectives is known
        directions = np.broadcast_to(batch.higher_is_better, front.shape[1]).tolist()
        return float(self.measure(front[np.isfinite(front).all(axis=1)], directions))

    def _points(self, name: str, ndim: int, n_objectives: int | None = None) -> Array:
        points = as_floats(getattr(self, name))
        if points is None or points.ndim != ndim or not points.size or not np.isfinite(points).all():
            refuse(self, name, "finite numbers, one per objective" + " in each row" * (ndim - 1), getattr(self, name))
        if n_objectives not in (None, points.shape[-1]):
            refuse(self, name, f"for the {n_objectives} objectives that the evaluator returns", getattr(self, name))
        return points


class Hypervolume(Indicator):
    """The volume that a front dominates, up to a reference point. More is better.

    Parameters
    ----------
    reference_point : sequence of float
        The worst value of interest in each objective, in the evaluator's own units and directions.
        Points that are not better in every objective add nothing.

    Examples
    --------
    >>> Hypervolume([3, 3]).measure(np.array([[1.0, 2.0], [2.0, 1.0]]), [False, False])
    3.0
    """

    name = "hypervolume"

    def __init__(self, reference_point: Sequence[float]) -> None:
        self.reference_point = reference_point

    @override
    def start_run(self) -> None:
        self._points("reference_point", 1)

    @override
    def measure(self, front: Array, higher_is_better: list[bool]) -> float:
        reference = self._points("reference_point", 1, front.shape[1])
        return float(moocore().hypervolume(front, reference, maximise=higher_is_better)) if len(front) else 0.0


class IGD(Indicator):
    """Inverted generational distance: the mean distance from each reference point to the front. Less is better.

    Parameters
    ----------
    reference_front : array-like of shape (n, n_objectives)
        Points on the true front, in the evaluator's own units and directions.
    """

    name = "igd"

    def __init__(self, reference_front: Any) -> None:
        self.reference_front = reference_front

    @override
    def start_run(self) -> None:
        self._points("reference_front", 2)

    @override
    def measure(self, front: Array, higher_is_better: list[bool]) -> float:
        reference = self._points("reference_front", 2, front.shape[1])
        return float(moocore().igd(front, reference)) if len(front) else np.inf
