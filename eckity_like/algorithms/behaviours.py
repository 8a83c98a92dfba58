"""Reading the behaviours that an evaluator reported."""

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch


def behaviours_of(batch: Batch) -> Array:
    """Return a row of behaviour for each individual. It has no columns if all failed and reported none."""
    behaviours = batch.details.get("behaviour")
    if behaviours is not None and behaviours.shape[1]:
        return behaviours
    if _succeeded(batch).any():
        raise ValueError(
            "The evaluator returned no behaviour, which a search for diversity needs. Have it return "
            "Evaluation(fitness, behaviour=...), with numbers that say what the individual did."
        )
    return np.empty((len(batch), 0))


def usable_behaviours(batch: Batch) -> tuple[Array, Array]:
    """Return the finite behaviours of those who did not fail, and their rows."""
    behaviours = behaviours_of(batch)
    rows = (_succeeded(batch) & np.isfinite(behaviours).all(axis=1)).nonzero()[0]
    return behaviours[rows], rows


def _succeeded(batch: Batch) -> Array:
    # An infinitely bad fitness is how many evaluators say that they failed.
    return batch.costs < np.inf
