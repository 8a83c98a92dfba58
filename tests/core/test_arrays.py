import itertools
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from eckity_like.core.arrays import distinct_below, successes


@pytest.mark.parametrize(("high", "n_each"), [(5, 1), (5, 2), (6, 4), (7, 6)])
def test_every_subset_is_equally_likely(high, n_each):
    picks = distinct_below(np.random.default_rng(0), high, 5000, n_each)
    counts = Counter(map(tuple, np.sort(picks).tolist()))
    assert set(counts) == set(itertools.combinations(range(high), n_each))
    assert stats.chisquare(list(counts.values())).pvalue > 1e-3


@pytest.mark.parametrize(("n_trials", "chance"), [(50, 0.1), (1000, 0.002), (1000, 0.2), (1000, 0.6)])
def test_successes_are_independent_trials(n_trials, chance):
    rng = np.random.default_rng(0)
    rounds = [successes(rng, n_trials, chance) for _ in range(3000)]
    assert all((np.diff(found) > 0).all() for found in rounds)
    counts = list(map(len, rounds))
    assert np.mean(counts) == pytest.approx(n_trials * chance, rel=0.04)
    assert np.var(counts) == pytest.approx(n_trials * chance * (1 - chance), rel=0.1)
    per_trial = np.bincount(np.concatenate(rounds), minlength=n_trials)
    assert len(per_trial) == n_trials
    assert stats.chisquare(per_trial).pvalue > 1e-3


def test_certain_outcomes():
    rng = np.random.default_rng(0)
    assert (len(successes(rng, 2000, 0)), len(successes(rng, 2000, 1))) == (0, 2000)
