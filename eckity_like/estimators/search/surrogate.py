"""A small Gaussian process, which guesses which offspring deserve a cross-validation."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

from eckity_like.core.arrays import Array

# Learning costs the cube of this.
_MOST_POINTS = 150
_STEPS = 3
# The centres of the priors on the logarithms of a coordinate's weight and of the noise.
_WEIGHT, _NOISE = 2.0, -4.0
_OPTIMISM = 2.0


class Surrogate:
    """Predicts the rank of a score from a point of the unit cube, with a Matérn 3/2 kernel.

    Ranks make it indifferent to the metric's scale, and to failures and outliers. Each call of `learn` takes a few
    more steps towards the likeliest weights of the coordinates, where scikit-learn's regressor would start afresh.
    """

    def __init__(self, n_coordinates: int) -> None:
        self._prior = np.append(np.full(n_coordinates, _WEIGHT), _NOISE)
        self._logarithms = self._prior.copy()
        self._velocity = np.zeros(n_coordinates + 1)

    def learn(self, points: Array, scores: Array) -> None:
        """Fit to scores, of which higher is better and NaN is worst."""
        ranks = rankdata(np.where(np.isnan(scores), -np.inf, scores))
        if len(ranks) > _MOST_POINTS:  # the best, and an even spread of the rest
            places = np.geomspace(1, len(ranks), _MOST_POINTS).astype(int) - 1
            rows = np.argsort(-ranks, kind="stable")[np.maximum(places, np.arange(_MOST_POINTS))]
            points, ranks = points[rows], ranks[rows]
        targets = (ranks - ranks.mean()) / (ranks.std() or 1)
        self._points, identity = points, np.eye(len(points))
        for step in range(_STEPS + 1):
            scaled, noise = self._scaled(points), np.exp(self._logarithms[-1])
            distances = cdist(scaled, scaled)
            decay = np.exp(-distances)
            self._inverse = cho_solve(cho_factor((1 + distances) * decay + noise * identity), identity)
            self._weights = self._inverse @ targets
            if step < _STEPS:
                misfit = np.outer(self._weights, self._weights) - self._inverse
                pull = misfit * decay
                slopes = ((pull @ scaled) * scaled).sum(axis=0) - pull.sum(axis=0) @ scaled**2
                gradient = np.append(slopes, noise * misfit.trace()) / 2 + (self._prior - self._logarithms) / 3
                self._velocity = 0.5 * self._velocity + 0.25 * np.tanh(gradient)
                self._logarithms = (self._logarithms + self._velocity).clip(-9, 9)

    def ranking(self, points: Array, taken: list[int]) -> Iterator[int]:
        """Yield rows, the most promising first. Append a row to ``taken``, and its neighbours lose their novelty."""
        across = self._kernel(points, self._points)
        solved = across @ self._inverse
        mean, variance = across @ self._weights, 1 - (solved * across).sum(axis=1)
        updates: list[Array] = []
        for _ in points:
            row = int(np.argmax(mean + _OPTIMISM * np.sqrt(variance.clip(0))))
            yield row
            mean[row] = -np.inf
            if taken and taken[-1] == row:
                shared = self._kernel(points, points[[row]])[:, 0] - solved @ across[row]
                shared -= sum(update * update[row] for update in updates)
                updates.append(shared / np.sqrt(max(variance[row], 0) + np.exp(self._logarithms[-1])))
                variance -= updates[-1] ** 2

    def _scaled(self, points: Array) -> Array:
        return np.asarray(points * np.exp(self._logarithms[:-1] / 2))

    def _kernel(self, these: Array, those: Array) -> Array:
        distances = cdist(self._scaled(these), self._scaled(those))
        return np.asarray((1 + distances) * np.exp(-distances))
