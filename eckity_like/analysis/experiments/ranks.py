"""Statistics that rest on order alone, and so suit skewed, tied and infinite results."""

import math

import numpy as np
import scipy  # its stats load on first use

from eckity_like.core.arrays import Array

_MOST_PAIRS_FOR_EXACT = 2500
_FEWEST_FOR_NORMAL = 10
_PERMUTATIONS = 19_999


def quantile(ordered: Array, share: float) -> float:
    """Interpolate between sorted costs as NumPy does, but let an infinite neighbour stand, the worse one first."""
    place = share * (len(ordered) - 1)
    low, high = ordered.item(math.floor(place)), ordered.item(math.ceil(place))
    if low == high or math.isinf(low) or math.isinf(high):
        return float(high if math.isinf(high) else low)
    return float(low * (1 - place % 1) + high * (place % 1))


def median_interval(ordered: Array, alpha: float) -> tuple[float, float]:
    """Return two sorted values that hold the true median with a chance of at least ``1 - alpha``, or NaN if none do."""
    count = len(ordered)
    outside = np.count_nonzero(scipy.stats.binom.cdf(np.arange(count), count, 0.5) <= alpha / 2)
    return (ordered.item(outside - 1), ordered.item(count - outside)) if outside else (math.nan, math.nan)


def rank_test(first: Array, second: Array) -> tuple[float, float]:
    """Return the chance that ``first`` costs less (Vargha and Delaney's A), and a two-sided Mann-Whitney p-value."""
    ranks = scipy.stats.rankdata(np.concatenate([first, second]))
    first, second = ranks[: len(first)], ranks[len(first) :]
    pairs, distinct = len(first) * len(second), len(np.unique(ranks))
    effect = float(second.sum() - len(second) * (len(second) + 1) / 2) / pairs
    if effect == 0.5:
        return effect, 1.0
    if distinct == len(ranks) and pairs <= _MOST_PAIRS_FOR_EXACT:
        result = scipy.stats.mannwhitneyu(first, second, method="exact")
    elif min(len(first), len(second)) >= _FEWEST_FOR_NORMAL:
        result = scipy.stats.mannwhitneyu(first, second, method="asymptotic")
    else:
        # The normal approximation would find 1, 1, 1 against 2, 2, 2 significant.
        result = scipy.stats.permutation_test(
            (first, second), _rank_sum, vectorized=True, n_resamples=_PERMUTATIONS, batch=2000, random_state=0
        )
    return effect, float(result.pvalue)


def rate_interval(n_true: int, count: int, alpha: float) -> tuple[float, float]:
    """Return Clopper and Pearson's interval for a rate."""
    low, high = scipy.stats.binomtest(n_true, count).proportion_ci(1 - alpha)
    return float(low), float(high)


def rate_test(first: Array, second: Array) -> tuple[float, float]:
    """Do what `rank_test` does for costs of 0 and 1, with Fisher's exact test."""
    table = [[int(costs.sum()), int((1 - costs).sum())] for costs in (first, second)]
    return 0.5 + float(second.mean() - first.mean()) / 2, float(scipy.stats.fisher_exact(table).pvalue)


def smallest_p(count: int, other_count: int) -> float:
    """Return the p-value of two samples of these sizes that do not overlap."""
    return 2 / math.comb(count + other_count, count)


def holm(p_values: Array) -> Array:
    """Correct p-values for being tested together."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)


def _rank_sum(first: Array, _: Array, axis: int) -> Array:
    return np.asarray(first.sum(axis=axis))
