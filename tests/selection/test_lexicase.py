import itertools

import numpy as np
import pytest
from scipy import stats

import eckity_like as ek
from eckity_like.core.streams import Stream


def counts(selection, errors, **details):
    errors = np.array(errors, float)
    batch = ek.Batch.from_individuals([ek.Individual(ek.SimpleFitness(score)) for score in errors.sum(axis=1)])
    batch.record_details(np.arange(len(errors)), {"case_errors": errors, **details})
    with Stream(0):
        return np.bincount(selection.select_indices(batch, 10_000), minlength=len(errors))


def exact_shares(errors, epsilon):
    shares = np.zeros(len(errors))
    for order in itertools.permutations(range(len(errors[0]))):
        left = range(len(errors))
        for case in order:
            best = min(errors[row][case] for row in left)
            left = [row for row in left if errors[row][case] <= best + epsilon[case]]
        shares[left] += 1 / len(left)
    return shares / shares.sum()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["plain", "fixed", "automatic"])
def test_shares_match_going_through_every_order_of_cases(kind, seed):
    errors = np.random.default_rng(seed).integers(0, 5, (8, 4))[[*range(8), 0, 0, 1, 2]]
    selection, epsilon = {
        "plain": (ek.LexicaseSelection(), [0] * 4),
        "fixed": (ek.EpsilonLexicaseSelection(2), [2] * 4),
        "automatic": (ek.EpsilonLexicaseSelection(), stats.median_abs_deviation(errors)),
    }[kind]
    seen, shares = counts(selection, errors), exact_shares(errors.tolist(), epsilon)
    assert not seen[shares == 0].any()
    assert seen / 10_000 == pytest.approx(shares, abs=0.016)


def test_a_few_telling_cases_among_many_are_all_reached():
    errors = np.zeros((3, 200))
    errors[0, :3] = errors[1, 3] = errors[2, :5] = 1
    assert counts(ek.LexicaseSelection(), errors) / 10_000 == pytest.approx([0.25, 0.75, 0], abs=0.016)


@pytest.mark.parametrize("selection", [ek.LexicaseSelection(), ek.EpsilonLexicaseSelection()])
def test_failed_and_infeasible_individuals_take_no_part(selection):
    seen = counts(selection, [[0, np.nan], [0, 0], [5, 5], [np.inf, 9]], violation=np.array([0, 1, 0, 0]))
    assert seen.tolist() == [0, 0, 10_000, 0]


def evolved(fitness):
    bits = ek.Subpopulation(fitness, ek.GABitStringVectorCreator(20), selection_methods=ek.LexicaseSelection())
    return ek.SimpleEvolution(bits, max_generation=15, random_seed=0).evolve()


def test_a_run_takes_case_errors_from_the_evaluator():
    assert evolved(lambda one: ek.Evaluation(sum(one.vector), case_errors=one.vector)).execute() == [0] * 20
    with pytest.raises(ValueError, match=r"LexicaseSelection needs .*case_errors"):
        evolved(lambda one: sum(one.vector))
