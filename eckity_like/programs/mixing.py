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
    y_mean, roots = np.einsum("j,j", y, weights), np.sqrt(weights)
    recipes, means, slopes = _blanks(outputs, 1)
    _fit_features(outputs, outputs.view(np.int64), (y - y_mean) * roots, roots, recipes, means, slopes)
    return _in_outputs(slopes, y_mean, recipes, means)[:, :, 0]


def fit_discriminants(outputs: Array, y: Array, weights: Array, priors: Array) -> Array:
    """Return each program's model of the classes' logits, by linear discriminant analysis.

    The pooled covariance is shrunk a little towards the total one, so the outputs' scales do not matter.
    """
    roots = np.sqrt(weights)
    recipes, means, centres = _blanks(outputs, len(priors))
    _class_centres(outputs, outputs.view(np.int64), y, roots / priors[y], roots, recipes, means, centres)
    between = np.einsum("pic,pjc->pij", centres * priors, centres)
    slopes = np.linalg.solve(np.eye(means.shape[1]) - (1 - LEAST_SPREAD) * between, centres)
    return _in_outputs(slopes, np.log(priors) - (slopes * centres).sum(axis=1) / 2, recipes, means)


def apply_models(outputs: Array, models: Array) -> Array:
    """Return the axes (program, model's column, sample). Slopes that only padding would meet may be absent or spare."""
    results = np.empty((len(outputs), models.shape[2], outputs.shape[2]))
    _mix(np.require(outputs, float, ["C", "W"]), np.array(models, float, order="C"), results)
    return results


def _blanks(outputs: Array, n_columns: int) -> tuple[Array, Array, Array]:
    count, width, _ = outputs.shape
    return np.zeros((count, width, width)), np.zeros((count, width)), np.zeros((count, width, n_columns))


def _in_outputs(slopes: Array, intercepts: Any, recipes: Array, means: Array) -> Array:
    """Turn models of the whitened features into models of the outputs."""
    models = np.zeros((len(slopes), slopes.shape[1] + 1, slopes.shape[2]))
    models[:, -1] = intercepts
    _unwhiten(slopes, recipes, means, models)
    return models


@partial(helper, fastmath={"reassoc", "contract"})
def _dot(first: Any, second: Any) -> float:
    total = 0.0
    for row in range(len(first)):
        total += first[row] * second[row]
    return total


@partial(helper, fastmath={"reassoc", "contract"})
def _subtract_and_dot(target: Any, factor: float, source: Any, other: Any) -> float:
    total = 0.0
    for row in range(len(target)):
        target[row] = rest = target[row] - factor * source[row]
        total += rest * other[row]
    return total


@helper
def _remove_features(target: Any, features: Any, count: int, shares: Any) -> None:
    """Take the first ``count`` features out of ``target``, each from what the earlier ones leave."""
    shares[0] = _dot(target, features[0])
    for feature in range(count):
        shares[feature + 1] = _subtract_and_dot(
            target, shares[feature], features[feature], features[min(feature + 1, count - 1)]
        )


@helper
def _whiten(outputs: Any, bits: Any, roots: Any, features: Any, recipes: Any, means: Any) -> int:
    """Make orthonormal ``features`` of one program's outputs, by modified Gram-Schmidt, and return their number.

    Each sample is multiplied by the root of its weight. The first feature is the constant, and feature ``f + 1``
    is the mix ``recipes[f]`` of the centred outputs. An output that adds nothing gives none. An undefined one
    gets a mean of NaN.
    """
    count, shares, noise = 1, np.empty(len(outputs) + 2), np.empty(len(outputs))
    for row in range(len(roots)):
        features[0, row] = roots[row]
    for output in range(len(outputs)):
        exponent, noise[output] = np.int32(0), 0.0
        for row in range(len(roots)):
            exponent = max(exponent, np.int32(bits[output, row] >> 52 & 2047))
        if exponent == 2047:
            means[output] = np.nan
            return 1
        if exponent < 64:  # zero, or too small for a slope to make up for
            continue
        # Scaling by a power of two is exact, and leaves squares that neither overflow nor vanish.
        feature, recipe, factor = features[count], recipes[count - 1], 2.0 ** (1023.0 - min(int(exponent), 2045))
        for row in range(len(roots)):
            feature[row] = outputs[output, row] * factor * roots[row]
        _remove_features(feature, features, count, shares)
        variance = novelty = _dot(feature, feature)
        recipe[output] = factor
        for earlier in range(1, count):
            variance += shares[earlier] * shares[earlier]
            for part in range(output):
                recipe[part] -= shares[earlier] * recipes[earlier - 1, part]
        means[output], least = shares[0] / factor, 0.0
        noise[output] = (LEAST_VARIATION * abs(shares[0]) + _LEAST_NOVELTY * np.sqrt(variance)) / factor
        for part in range(output + 1):
            least += abs(recipe[part]) * noise[part]
        factor = 1 / np.sqrt(novelty) if np.sqrt(novelty) > least else 0.0
        for part in range(output + 1):
            recipe[part] *= factor
        if factor:
            count += 1
            for row in range(len(roots)):
                feature[row] *= factor
    return count


@kernel
def _fit_features(outputs: Any, bits: Any, target: Any, roots: Any, recipes: Any, means: Any, slopes: Any) -> None:
    features, shares = np.empty((outputs.shape[1] + 2, len(roots))), np.empty(outputs.shape[1] + 2)
    for program in range(len(outputs)):
        count = _whiten(outputs[program], bits[program], roots, features, recipes[program], means[program])
        for row in range(len(roots)):
            features[count, row] = target[row]
        _remove_features(features[count], features, count, shares)
        for feature in range(1, count):
            slopes[program, feature - 1, 0] = shares[feature]


@kernel
def _class_centres(
    outputs: Any, bits: Any, y: Any, shares: Any, roots: Any, recipes: Any, means: Any, centres: Any
) -> None:
    features = np.empty((outputs.shape[1] + 1, len(roots)))
    for program in range(len(outputs)):
        count = _whiten(outputs[program], bits[program], roots, features, recipes[program], means[program])
        for row in range(len(y)):
            for feature in range(np.uint64(count - 1)):
                centres[program, feature, np.uint64(y[row])] += features[feature + np.uint64(1), row] * shares[row]


@kernel
def _unwhiten(slopes: Any, recipes: Any, means: Any, models: Any) -> None:
    width = means.shape[1]
    for program in range(len(models)):
        defined = 0.0
        for output in range(width):
            defined += 0 * means[program, output]
        for output in range(width):
            for column in range(models.shape[2]):
                slope = defined
                for feature in range(width):
                    slope += recipes[program, feature, output] * slopes[program, feature, column]
                models[program, output, column] = slope
                models[program, width, column] -= slope * means[program, output]


@kernel
def _mix(outputs: Any, models: Any, results: Any) -> None:
    for program in range(len(outputs)):
        for column in range(models.shape[2]):
            result, intercept = results[program, column], models[program, models.shape[1] - 1, column]
            for row in range(len(result)):
                result[row] = intercept
        for output in range(min(outputs.shape[1], models.shape[1] - 1)):
            source, matters = outputs[program, output], False
            for column in range(models.shape[2]):
                matters |= models[program, output, column] != 0
            # Even with no slope, an undefined output leaves the result undefined.
            for column in range(models.shape[2] if matters or _dot(source, source) != 0 else 0):
                result, slope = results[program, column], models[program, output, column]
                for row in range(len(result)):
                    result[row] += slope * source[row]
