"""Scoring a tree by how well a threshold on its output tells one class from the rest."""

from typing import Any

import numpy as np
from overrides import override
from scipy.special import expit

from eckity_like.core.arrays import Array
from eckity_like.core.evaluator import SimpleIndividualEvaluator
from eckity_like.core.fitness import Evaluation
from eckity_like.genomes.tree.subtree_cache import SubtreeCache

# The penalty on the squared slope of a standardised output, beside the loss summed over the images.
_RIDGE = 1.0
_NEWTON_STEPS = 8
# Images are float32, so an output that varies by less than this share of its size shows only rounding.
_ROUNDING = 1e-5


def fit_lines(outputs: Array, is_member: Array) -> tuple[Array, Array]:
    """Fit a logistic regression to each row of outputs, with the two sides weighing the same.

    Returns
    -------
    losses : ndarray
        The penalised log loss, which is NaN for a row that is not finite.
    lines : ndarray
        The slope and the intercept that turn each row into log-odds.
    """
    weights, ridge = 0.5 / np.bincount(is_member)[is_member.astype(int)], _RIDGE / len(is_member)

    def mean(values: Array) -> Any:
        # A matrix product would round a row differently in batches of different sizes.
        return (values * weights).sum(axis=1, keepdims=True)

    with np.errstate(all="ignore"):
        centre = mean(outputs)
        spread = np.sqrt(mean((outputs - centre) ** 2))
        spread[spread <= _ROUNDING * np.maximum(np.abs(centre), 0.1)] = np.inf
        z = (outputs - centre) / spread
        slope, intercept = np.zeros((2, len(z), 1))
        for _ in range(_NEWTON_STEPS):
            chance = expit(slope * z + intercept)
            miss, curve = chance - is_member, chance * (1 - chance)
            by_slope, by_intercept = mean(miss * z) + ridge * slope, mean(miss)
            a, b, c = mean(curve * z * z) + ridge, mean(curve * z), mean(curve)
            slope = slope - (c * by_slope - b * by_intercept) / (a * c - b * b)
            intercept = intercept - (a * by_intercept - b * by_slope) / (a * c - b * b)
        logits = slope * z + intercept
        losses = mean(np.logaddexp(0, logits) - logits * is_member) + ridge / 2 * slope**2
        return losses[:, 0], np.hstack([slope / spread, intercept - slope * centre / spread])


def per_image(output: Any, n_images: int) -> Array:
    """Return a tree's output as a number for each image, even if the tree ignores the images."""
    if np.shape(output) not in ((), (n_images,)):
        raise ValueError(
            f"A primitive that returns float must give one number for each of the {n_images} images, "
            f"and one gave the shape {np.shape(output)}."
        )
    return np.full(n_images, output, float)


class ThresholdEvaluator(SimpleIndividualEvaluator):
    """Gives each tree the loss and, as its ``scaling``, the line of `fit_lines`.

    Parameters
    ----------
    cache : SubtreeCache
        Holds the images.
    is_member : ndarray of bool
        Which of them belong to the class.
    """

    higher_is_better = False

    def __init__(self, cache: SubtreeCache, is_member: Array) -> None:
        self.cache = cache
        self.is_member = is_member

    @override
    def evaluate_batch(self, genomes: Any) -> Any:
        outputs = [per_image(self.cache.execute(genomes[row]), len(self.is_member)) for row in range(len(genomes))]
        losses, lines = fit_lines(np.array(outputs), self.is_member)
        return Evaluation(losses, details={"scaling": lines})
