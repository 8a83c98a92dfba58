"""The nearest centroid by Mahalanobis distance, fitted to the features of many individuals at once."""

from functools import partial
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.core.compilation import helper, kernel
from eckity_like.programs.mixing import LEAST_VARIATION

# The variance that every class has in every direction, as a share of a feature's total variance.
_LEAST_SPREAD = 1e-3
# A class's covariance starts from the pooled one, as if that came from so many rows for each feature.
_PRIOR_ROWS = 2.0
# The lead in squared distance at which a row's error has fallen by a half.
_MARGIN = 4.0


class Sample:
    """Some rows, sorted by class for the kernels. ``y`` numbers the classes, each of which must occur.

    ``counts`` weighs the rows within their class, and ``shares`` says how much each class counts.

    Attributes
    ----------
    rows : ndarray
        Where each of the sorted rows came from.
    weights : ndarray
        What each counts for in an error. They sum to one.
    handicaps : ndarray
        What is added to the squared distance from each class, for its share. They are 0 if the shares are equal.
    """

    def __init__(self, y: Array, counts: Array, shares: Array) -> None:
        self.rows, self._starts = y.argsort(kind="stable"), np.append(0, np.bincount(y).cumsum())
        self._shares = shares / shares.sum()
        self.handicaps = -2 * np.log(self._shares * len(shares))
        self._within = (counts / np.bincount(y, counts)[y])[self.rows]
        self.weights = self._within * self._shares[y[self.rows]]

    def centroids(self, outputs: Array) -> tuple[Array, Array]:
        """Return each class's mean of the rows of ``outputs``, and the matrix that whitens its deviations from it."""
        size, n_classes = len(outputs), len(self._shares)
        means, matrices, scales = np.zeros((n_classes, size)), np.zeros((n_classes, size, size)), np.zeros((2, size))
        _fit_one(outputs, self._starts, self._within, self._shares, means, matrices, scales)
        return means * scales[1] + scales[0], matrices / np.where(scales[1] > 0, scales[1], np.inf)

    def leads(self, outputs: Array, offsets: Array) -> Array:
        """Return how much nearer each row is to its own centroid than to any other, in handicapped squared distance.

        There is a row of leads for each run of ``outputs`` that ``offsets`` marks, NaN if an output is undefined.
        """
        leads = np.empty((len(offsets) - 1, outputs.shape[1]), np.float32)
        _write_leads(outputs, offsets, self._starts, self._within, self._shares, leads)
        return leads


def squared_distances(features: Array, means: Array, matrices: Array) -> Array:
    """Return each row's squared distance to each centroid, as a column."""
    pairs = zip(means, matrices, strict=True)
    return np.column_stack([(((features - mean) @ matrix.T) ** 2).sum(axis=1) for mean, matrix in pairs])


def errors_of(leads: Array) -> Array:
    """Return each row's error: a half for being misclassified, and up to a half more the smaller its lead."""
    return np.asarray(0.5 * (leads <= 0) + 0.25 - 0.25 * leads / (np.abs(leads) + _MARGIN))


@partial(helper, fastmath={"reassoc", "contract"})
def _weighted_dot(first: Any, second: Any, weights: Any) -> Any:
    total = first.dtype.type(0)
    for row in range(len(first)):
        total += first[row] * second[row] * weights[row]
    return total


@partial(helper, fastmath={"reassoc", "contract"})
def _standardise(output: Any, weights: Any, out: Any) -> tuple[float, float]:
    """Write the standardised output, or zeros for a constant. Return its mean and its deviation, or 0."""
    mean = variance = 0.0
    for row in range(len(out)):
        mean += output[row] * weights[row]
    for row in range(len(out)):
        variance += (output[row] - mean) ** 2 * weights[row]
    deviation = 0.0 if variance <= (LEAST_VARIATION * mean) ** 2 else np.sqrt(variance)
    factor = 1 / deviation if deviation else 0.0
    for row in range(len(out)):
        out[row] = (output[row] - mean) * factor
    return mean, deviation


@helper
def _invert_factor(matrix: Any, size: int) -> None:
    """Replace the lower triangle of a covariance by the inverse of its Cholesky factor."""
    for i in range(size):
        for j in range(i + 1):
            total = matrix[i, j]
            for k in range(j):
                total -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = total / matrix[j, j] if j < i else np.sqrt(max(total, _LEAST_SPREAD))
    for i in range(size):
        for j in range(i):
            total = 0.0
            for k in range(j, i):
                total += matrix[i, k] * matrix[k, j]
            matrix[i, j] = -total / matrix[i, i]
        matrix[i, i] = 1 / matrix[i, i]


@helper
def _fit(features: Any, starts: Any, within: Any, shares: Any, means: Any, matrices: Any) -> None:
    """Write the classes' means and whitening matrices, for standardised features."""
    size, n_classes = len(features), len(shares)
    pooled, ones = np.zeros((size, size)), np.ones(features.shape[1], np.float32)
    for c in range(n_classes):
        a, b = starts[c], starts[c + 1]
        for i in range(size):
            means[c, i] = _weighted_dot(features[i, a:b], ones[a:b], within[a:b])
            for j in range(i + 1):
                product = _weighted_dot(features[i, a:b], features[j, a:b], within[a:b])
                matrices[c, i, j] = (product - means[c, i] * means[c, j]) * (b - a)
                pooled[i, j] += matrices[c, i, j]
    prior = _PRIOR_ROWS * size
    for c in range(n_classes):
        for i in range(size):
            for j in range(i + 1):
                # One more row of unit spread gives a metric even if every class has one sample.
                shared = (pooled[i, j] + 0.1 * (i == j)) / (starts[n_classes] - n_classes + 1)
                own = (matrices[c, i, j] + prior * shared) / (starts[c + 1] - starts[c] - 1 + prior)
                matrices[c, i, j] = own + _LEAST_SPREAD * (i == j)
        _invert_factor(matrices[c], size)


@helper
def _weights(starts: Any, within: Any, shares: Any) -> Any:
    overall, single = np.empty(len(within)), np.empty(len(within), np.float32)
    for c in range(len(shares)):
        for row in range(starts[c], starts[c + 1]):
            overall[row], single[row] = within[row] * shares[c], within[row]
    return overall, single


@kernel
def _fit_one(outputs: Any, starts: Any, within: Any, shares: Any, means: Any, matrices: Any, scales: Any) -> None:
    features, (overall, single) = np.empty(outputs.shape, np.float32), _weights(starts, within, shares)
    for i in range(len(outputs)):
        scales[0, i], scales[1, i] = _standardise(outputs[i], overall, features[i])
    _fit(features, starts, single, shares, means, matrices)


@partial(helper, fastmath={"contract"})
def _distances(features: Any, mean: Any, matrix: Any, handicap: float, axis: Any, out: Any) -> None:
    for row in range(len(out)):
        out[row] = handicap
    for i in range(len(features)):
        shift = 0.0
        for j in range(i + 1):
            shift -= matrix[i, j] * mean[j]
        for row in range(len(out)):
            axis[row] = shift
        for j in range(i):
            factor, feature = np.float32(matrix[i, j]), features[j]
            for row in range(len(out)):
                axis[row] += factor * feature[row]
        factor, feature = np.float32(matrix[i, i]), features[i]
        for row in range(len(out)):
            along = axis[row] + factor * feature[row]
            out[row] += along * along


@kernel
def _write_leads(outputs: Any, offsets: Any, starts: Any, within: Any, shares: Any, leads: Any) -> None:
    n_rows, n_classes, (overall, single) = outputs.shape[1], len(shares), _weights(starts, within, shares)
    axis, distances, own = np.empty(n_rows, np.float32), np.empty(n_rows, np.float32), np.empty(n_rows, np.float32)
    for individual in range(len(leads)):
        size, lead, check = offsets[individual + 1] - offsets[individual], leads[individual], 0.0
        features = np.empty((size, n_rows), np.float32)
        for i in range(size):
            check += 0 * _standardise(outputs[offsets[individual] + i], overall, features[i])[1]
        means, matrices = np.zeros((n_classes, size)), np.zeros((n_classes, size, size))
        _fit(features, starts, single, shares, means, matrices)
        for row in range(n_rows):
            lead[row] = 1e30
        for c in range(n_classes):
            _distances(features, means[c], matrices[c], -2 * np.log(shares[c] * n_classes), axis, distances)
            for row in range(starts[c], starts[c + 1]):
                own[row], distances[row] = distances[row], 1e30
            for row in range(n_rows):
                lead[row] = distances[row] if distances[row] < lead[row] else lead[row]
        for row in range(n_rows):
            lead[row] += np.float32(check) - own[row]
