"""Between an environment's observations and actions, and the rows of floats that a network takes and gives."""

import math
import reprlib
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array, as_floats

# Environments write such bounds where they mean none.
_NO_REAL_BOUND = 1e4


class Space:
    """A ``Box`` or ``Discrete`` space, held without Gymnasium so that a saved policy does not need it.

    Attributes
    ----------
    size : int
        The length of a row: one number for each of a box's, or for each choice.
    centre, radius : ndarray
        What maps a row's bounds to -1 and 1. They are 0 and 1 where there are no bounds.
    """

    def __init__(self, space: Any, role: str, gym: Any) -> None:
        self.discrete = isinstance(space, gym.spaces.Discrete)
        if not (self.discrete or isinstance(space, gym.spaces.Box)):
            wrapper = "FlattenObservation" if role == "observation" else "TransformAction"
            raise ValueError(
                f"GymEvaluator needs a Box or Discrete {role} space, not {space}. "
                f"Give it a function that wraps the environment in gymnasium.wrappers.{wrapper}."
            )
        self.shape, self.dtype = space.shape, space.dtype
        self.size = int(space.n) if self.discrete else math.prod(space.shape)
        self.centre, self.radius = np.zeros(self.size), np.ones(self.size)
        if self.discrete:
            self.first = int(space.start)
            return
        self.low, self.high = space.low.astype(float).ravel(), space.high.astype(float).ravel()
        real = (np.maximum(-self.low, self.high) < _NO_REAL_BOUND) & (self.low < self.high)
        low, high = self.low[real], self.high[real]
        self.centre[real], self.radius[real] = (high + low) / 2, (high - low) / 2

    def rows(self, observations: Any) -> Array:
        """Return a row for each observation: its numbers, or a one among zeros."""
        if self.discrete:
            hot = np.equal.outer(np.asarray(observations) - self.first, np.arange(self.size))
            if np.count_nonzero(hot) < len(hot):
                raise ValueError(
                    f"The environment gave the observation {observations[hot.any(axis=1).argmin()]}, but its "
                    f"observation_space runs from {self.first} to {self.first + self.size - 1}. "
                    "Change one to fit the other."
                )
            return hot.astype(float)
        return np.asarray(observations, float).reshape(len(observations), self.size)

    def actions(self, rows: Array) -> Array:
        """Return the action for each row: the nearest within bounds, or the choice with the largest number."""
        if self.discrete:
            return np.asarray(rows.argmax(axis=1) + self.first, self.dtype)
        values = np.minimum(np.maximum(rows, self.low), self.high)
        return np.asarray(values if self.dtype.kind == "f" else np.rint(values), self.dtype).reshape(-1, *self.shape)

    def check_observations(self, given: Any) -> bool:
        """Refuse what is neither one observation nor a batch of them, and tell whether it is one."""
        observations = as_floats(given)
        if observations is None or self.shape not in (observations.shape, observations.shape[1:]):
            raise ValueError(
                f"The policy takes an observation of shape {self.shape}, or a batch of them, not {reprlib.repr(given)}."
            )
        if self.discrete and not np.isin(observations, self.first + np.arange(self.size)).all():
            last = self.first + self.size - 1
            raise ValueError(f"The policy takes an observation from {self.first} to {last}, not {given}.")
        return bool(observations.shape == self.shape)
