import numpy as np
import pytest

import eckity_like as ek

Threshold, Stagnation = ek.ThresholdFromTargetTerminationChecker, ek.BestFitnessStagnationTerminationChecker


def stops_at(checker, scores, higher_is_better=False, violation=0):
    checker.start_run()
    for generation, score in enumerate(scores):
        best = ek.Individual(ek.SimpleFitness(score, higher_is_better))
        best.fitness.details = {"violation": violation}
        if checker.should_terminate(None, best, generation):
            return generation
    return None


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("costs", "generation"), [([9, 7, 6, 5], 2), ([4], 0), ([9, 1], 1), ([1, 0], None), ([np.nan, 9], None)]
)
def test_a_target_is_reached_or_jumped_but_not_started_beyond(costs, generation, sign):
    assert stops_at(Threshold(5 * sign, 1), sign * np.array(costs), sign < 0) == generation


def test_an_infeasible_individual_reaches_no_target():
    assert stops_at(Threshold(), [0, 0], violation=1) is None


def test_stagnation_counts_from_the_last_improvement_of_this_run():
    checker = Stagnation(2)
    assert stops_at(checker, [5, 5, 1, 1, 1, 1]) == 4
    assert stops_at(checker, [np.nan, 9, 8, 8, 8]) == 4
    assert stops_at(checker, [1, 2, 3, 4], higher_is_better=True) is None


@pytest.mark.parametrize(("checker", "name"), [(Threshold(0, -1), "threshold"), (Stagnation(0), "to_terminate")])
def test_wrong_parameters_are_named(checker, name):
    with pytest.raises(ValueError, match=f"{name} must"):
        checker.start_run()
