import numpy as np
import pytest

import eckity_like as ek
from eckity_like.core.streams import Stream

CASES = [
    ([1, 3, 0], True, [1, 3, 0]),
    ([1, 100], False, [100, 1]),
    ([-1, -2], False, [0.5, 1.5]),
    ([-1, -2], True, [1.5, 0.5]),
    ([0, 3, 6], False, [8, 5, 2]),
    ([np.nan, 1, 2], False, [0, 2, 1]),
    ([-np.inf, 1, 2], True, [0, 1, 2]),
    ([np.inf, 1, np.inf], True, [1, 0, 1]),
    ([1e308, 1.5e308], True, [2, 3]),
    ([0, 0], True, [1, 1]),
    ([np.nan, np.nan], True, [1, 1]),
]


def counts(selection, scores, higher_is_better, count, violation=None):
    batch = ek.Batch.from_individuals([ek.Individual(ek.SimpleFitness(s, higher_is_better)) for s in scores])
    if violation:
        batch.record_details(np.arange(len(scores)), {"violation": np.array(violation)})
    with Stream(0):
        return np.bincount(selection.select_indices(batch, count), minlength=len(scores))


@pytest.mark.parametrize(("scores", "higher_is_better", "weights"), CASES)
def test_the_wheel_follows_the_weights(scores, higher_is_better, weights):
    seen = counts(ek.FitnessProportionateSelection(), scores, higher_is_better, 40_000)
    assert seen / 40_000 == pytest.approx(np.array(weights) / sum(weights), abs=0.008)
    assert (seen > 0).tolist() == [weight > 0 for weight in weights]


@pytest.mark.parametrize(("scores", "higher_is_better", "weights"), CASES)
def test_universal_sampling_is_within_one_of_the_expected_count(scores, higher_is_better, weights):
    seen = counts(ek.StochasticUniversalSelection(), scores, higher_is_better, 37)
    assert seen.sum() == 37
    assert np.abs(seen - 37 * np.array(weights) / sum(weights)).max() < 1


def test_only_the_least_violating_take_part():
    assert counts(ek.StochasticUniversalSelection(), [9, 1, 2], True, 30, [2, 1, 1]).tolist() == [0, 10, 20]


def test_universal_sampling_does_not_put_like_beside_like():
    with Stream(0):
        parents = ek.StochasticUniversalSelection().select(
            [ek.Individual(ek.SimpleFitness(score, True)) for score in range(30)], []
        )
    scores = [parent.get_pure_fitness() for parent in parents]
    assert scores != sorted(scores)
