"""Linear models on the several outputs of each of many programs.

``outputs`` has the axes (program, output, sample). A model has a row of slopes for each output, and then the
intercepts. No sum goes through BLAS, so a program's model is the same to the bit in any batch.
"""

from functools import partial
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.core.compilation import helper, kernel

# An output that varies less than this share of its size is rounding noise around a constant.
LEAST_VARIATION = 1e-10
# One that the earlier outputs explain, but for this share of its spread, says nothing new.
_LEAST_NOVELTY = 1e-7
# Keeps the logits finite when the outputs separate the classes perfectly.
LEAST_SPREAD = 1e-4


def fit_sums(outputs: Array, y: Array, weights: Array) -> Array:
    """Return each program's least-squares slopes and intercept. The weights sum to one."""
    features, recipes, means = _whitened(outputs, weights)
    y_mean = np.einsum("j,j", y, weights)
    slopes = np.empty(means.shape)
    _project(features, y - y_mean, weights, slopes)
    return _in_outputs(slopes[:, :, None], y_mean, recipes, means)[:, :, 0]


def fit_discriminants(outputs: Array, y: Array, weights: Array, priors: Array) -> Array:
    """Return each program's model of the classes' logits, by linear discriminant analysis.

    The pooled covariance is shrunk a little towards the total one, so the outputs' scales do not matter.
    """
    features, recipes, means = _whitened(outputs, weights)
    centres = np.zeros((*means.shape, len(priors)))
    _add_by_class(features, y, weights / priors[y], centres)
    between = np.einsum("pic,pjc->pij", centres * priors, centres)
    slopes = np.linalg.solve(np.eye(means.shape[1]) - (1 - LEAST_SPREAD) * between, centres)
    return _in_outputs(slopes, np.log(priors) - (slopes * centres).sum(axis=1) / 2, recipes, means)


def apply_models(outputs: Array, models: Array) -> Array:
    """Return the axes (program, model's column, sample). Slopes that only padding would meet may be absent or spare."""
    results = np.empty((len(outputs), models.shape[2], outputs.shape[2]))
    _mix(np.ascontiguousarray(outputs), np.array(models, float, order="C"), results)
    return results


def _whitened(outputs: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Return uncorrelated features of variance 1 or 0, the mix of centred outputs that each is, and the means."""
    count, width, _ = outputs.shape
    features, recipes, means = outputs.copy(), np.zeros((count, width, width)), np.zeros((count, width))
    sizes = np.maximum(outputs.max(axis=2), -outputs.min(axis=2))
    undefined = ~np.isfinite(sizes).all(axis=1)
    features[undefined], means[undefined] = 0, np.nan
    # Dividing by a power of two is exact, and leaves squares that neither overflow nor vanish.
    factors = np.ldexp(1.0, -np.frexp(sizes)[1])
    _whiten(features, weights, np.where((sizes > 1e-290) & ~undefined[:, None], factors, 0), recipes, means)
    return features, recipes, means


def _in_outputs(slopes: Array, intercepts: Any, recipes: Array, means: Array) -> Array:
    """Turn models of the whitened features into models of the outputs."""
    slopes = (recipes[:, :, :, None] * slopes[:, :, None]).sum(axis=1) + 0 * means[:, :, None]
    return np.concatenate([slopes, (intercepts - (slopes * means[:, :, None]).sum(axis=1))[:, None]], axis=1)


@partial(helper, fastmath={"reassoc", "contract"})
def _dot(first: Any, second: Any, weights: Any) -> float:
    total = 0.0
    for row in range(len(weights)):
        total += first[row] * second[row] * weights[row]
    return total


@helper
def _add_multiple(target: Any, factor: float, source: Any) -> None:
    for row in range(len(target)):
        target[row] += factor * source[row]


@helper
def _rescale(target: Any, factor: float, shift: float) -> None:
    for row in range(len(target)):
        target[row] = target[row] * factor + shift


@partial(helper, fastmath={"reassoc", "contract"})
def _mean(values: Any, weights: Any) -> float:
    total = 0.0
    for row in range(len(weights)):
        total += values[row] * weights[row]
    return total


@kernel
def _whiten(features: Any, weights: Any, factors: Any, recipes: Any, means: Any) -> None:
    """Run modified Gram-Schmidt in place. An output that adds nothing to the earlier ones becomes zero."""
    noise = np.empty(features.shape[1])
    for program in range(len(features)):
        for output in range(features.shape[1]):
            feature, recipe, factor = features[program, output], recipes[program, output], factors[program, output]
            _rescale(feature, factor, 0.0)
            noise[output] = 0
            if factor == 0:
                continue
            mean = _mean(feature, weights)
            _rescale(feature, 1.0, -mean)
            means[program, output], recipe[output] = mean / factor, factor
            spread = np.sqrt(_dot(feature, feature, weights))
            noise[output] = (LEAST_VARIATION * abs(mean) + _LEAST_NOVELTY * spread) / factor
            for earlier in range(output):
                if recipes[program, earlier, earlier]:
                    share = _dot(feature, features[program, earlier], weights)
                    _add_multiple(feature, -share, features[program, earlier])
                    _add_multiple(recipe, -share, recipes[program, earlier])
            spread, least = np.sqrt(_dot(feature, feature, weights)), 0.0
            for earlier in range(output + 1):
                least += abs(recipe[earlier]) * noise[earlier]
            factor = 1 / spread if spread > least else 0.0
            _rescale(feature, factor, 0.0)
            _rescale(recipe, factor, 0.0)


@kernel
def _project(features: Any, target: Any, weights: Any, slopes: Any) -> None:
    # Fitting each feature to what the earlier ones leave makes up for their not being exactly uncorrelated.
    rest = np.empty(len(target))
    for program in range(len(features)):
        for row in range(len(target)):
            rest[row] = target[row]
        for output in range(features.shape[1]):
            slopes[program, output] = _dot(features[program, output], rest, weights)
            _add_multiple(rest, -slopes[program, output], features[program, output])


@kernel
def _add_by_class(features: Any, y: Any, weights: Any, sums: Any) -> None:
    for program in range(len(features)):
        for row in range(len(y)):
            for output in range(features.shape[1]):
                sums[program, output, np.uint64(y[row])] += features[program, output, row] * weights[row]


@kernel
def _mix(outputs: Any, models: Any, results: Any) -> None:
    for program in range(len(outputs)):
        for column in range(models.shape[2]):
            result = results[program, column]
            for row in range(len(result)):
                result[row] = 0
            for output in range(min(outputs.shape[1], models.shape[1] - 1)):
                _add_multiple(result, models[program, output, column], outputs[program, output])
            _rescale(result, 1.0, models[program, models.shape[1] - 1, column])
