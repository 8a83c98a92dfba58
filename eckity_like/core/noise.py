"""Finding out whether an evaluator gives one genome the same score twice."""

from dataclasses import dataclass

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch

N_REPEATS = 5


@dataclass
class Verdict:
    """What a run has learnt about one evaluator.

    Attributes
    ----------
    noisy : bool or None
        Whether survivors need evaluating again. None until the repeats are in.
    stated : bool
        Whether ``noisy`` was given, and so is not ours to change.
    draws : bool
        Whether it was seen to use ``self.rng``, ``random`` or ``numpy.random``.
    """

    noisy: bool | None
    stated: bool
    draws: bool = False

    def notice_draw(self) -> None:
        """Take note that the evaluator used a random generator."""
        self.draws = True
        if not self.stated:
            self.noisy = True

    def judge(self, population: Batch, repeats: Batch) -> None:
        """Decide from the second scores of the rows that `rows_to_repeat` chose."""
        if self.noisy is None:
            self.noisy = scores_differ(population, rows_to_repeat(population), repeats)


def rows_to_repeat(population: Batch) -> Array:
    """Choose the best few: a lucky score is likeliest there."""
    return np.argsort(population.keys, kind="stable")[:N_REPEATS]


def scores_differ(population: Batch, rows: Array, again: Batch) -> bool:
    """Tell whether ``again`` differs from the scores at ``rows`` by more than rounding explains."""
    # Each objective has its own scale. A batch of nothing but failures may have too few columns.
    pairs = list(zip(population.objectives.T, again.objectives.T, strict=False))
    if population.violation is not None and again.violation is not None:
        pairs.append((population.violation, again.violation))
    for everyone, second in pairs:
        first, finite = everyone[rows], everyone[np.isfinite(everyone)]
        # A failure is no evidence of noise.
        both = np.isfinite(first) & np.isfinite(second)
        if both.any():
            # Single precision may wobble in the sixth digit, but a large offset must not hide real noise.
            size = np.maximum(np.abs(first[both]), 2 * np.median(np.abs(finite) / 2))
            tolerance = 1e-5 * np.minimum(size, finite.max() - finite.min()) + 1e-12 * size
            if (np.abs(first[both] - second[both]) > tolerance).any():
                return True
    return False
