"""Selections whose chances follow the size of the fitness."""

from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.selection import SelectionMethod


class FitnessProportionateSelection(SelectionMethod):
    """Roulette-wheel selection.

    The weight is the fitness where higher is better and none is negative, and one over the fitness where
    lower is better and all are positive. Otherwise it is the lead over the worst individual, plus the
    best one's lead divided by the population size. Failed individuals get none, and infeasible ones get
    none while any is less so.
    """

    @override
    def select_indices(self, batch: Batch, count: int) -> Any:
        wheel = _weights(batch).cumsum()
        return wheel.searchsorted(self._pointers(count) * wheel[-1], "right").clip(max=wheel.argmax())

    def _pointers(self, count: int) -> Array:
        return self.rng.random(count)


class StochasticUniversalSelection(FitnessProportionateSelection):
    """One spin of the wheel of `FitnessProportionateSelection`, read at evenly spaced pointers.

    Each individual is then chosen its expected number of times, rounded up or down.
    """

    @override
    def _pointers(self, count: int) -> Array:
        return (self.rng.permutation(count) + self.rng.random()) / count


def _weights(batch: Batch) -> Array:
    costs, best = batch.costs, batch.keys.argmin()
    if not np.isfinite(costs[best]):
        return np.asarray(batch.keys == batch.keys[best], float)
    eligible = np.isfinite(costs) & batch.contenders()
    # Scaled, so that sums of huge scores stay finite.
    values = costs[eligible] / (np.abs(costs[eligible]).max() or 1)
    if values.min() == values.max():
        return eligible.astype(float)
    weights = np.zeros(len(batch))
    if batch.higher_is_better and values.max() <= 0:
        weights[eligible] = -values
    elif not batch.higher_is_better and costs[best] > 0:
        weights[eligible] = costs[best] / costs[eligible]
    else:
        weights[eligible] = values.max() - values + np.ptp(values) / len(values)
    return weights
