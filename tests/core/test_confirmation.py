import numpy as np
import pytest

import eckity_like as ek
from eckity_like.core.streams import common_seed


class Lottery(ek.SimpleIndividualEvaluator):
    """The first gene is the true score, and the second the size of the noise."""

    higher_is_better = True
    confirmations = 40
    calls = 0

    def evaluate_individual(self, individual):
        type(self).calls += 1
        return individual.vector[0] + 20 * individual.vector[1] * self.rng.normal()


def search(evaluator=None, constraints=None, **options):
    genes = ek.GAFloatVectorCreator(2, bounds=(0, 1))
    sub = ek.Subpopulation(evaluator or Lottery(), genes, population_size=10, constraints=constraints)
    return ek.SimpleEvolution(sub, random_seed=0, **options)


def test_the_best_has_the_mean_of_its_trials_and_never_worsens():
    algo = search(max_generation=15).evolve()
    trials = algo.best_of_run_.fitness.details["confirmations"]
    assert algo.noisy_ and len(set(trials)) == 40
    assert algo.best_of_run_.get_pure_fitness() == pytest.approx(trials.mean())
    assert algo.history_["best_of_run"].is_monotonic_increasing
    # The luckiest of a generation scores far more than anyone truly can.
    assert algo.history_["best"].max() > 10 > algo.history_["best_of_run"].max()
    assert algo.n_evaluations_ == 16 * 10


def test_a_challenger_that_falls_behind_is_dropped_early():
    class Slight(Lottery):
        calls = 0

        def evaluate_individual(self, individual):
            type(self).calls += 1
            return sum(individual.vector) + self.rng.normal()

    algo = search(Slight(), max_generation=30).evolve()
    improvements = algo.history_["best_of_run"].nunique()
    assert 40 * improvements <= Slight.calls - algo.n_evaluations_ <= 40 * improvements + 3 * 30


@pytest.mark.parametrize("sign", [1, -1])
def test_only_a_run_with_no_limit_stops_once_it_is_surely_solved(sign):
    class Goal(Lottery):
        higher_is_better = sign > 0
        solved_at = 0.8 * sign

        def evaluate_individual(self, individual):
            return sign * (individual.vector[0] + 0.2 * self.rng.normal())

    algo = search(Goal()).evolve()
    assert algo.stop_reason_ == "converged" and algo.execute()[0] > 0.8
    assert search(Goal(), max_generation=algo.generation_num + 3).evolve().stop_reason_ == "max_generation"


def test_the_best_is_feasible_and_failed_trials_are_forgiven():
    class Flaky(Lottery):
        def evaluate_individual(self, individual):
            if self.rng.random() < 0.1:
                raise OSError
            return individual.vector[0]

    with pytest.warns(UserWarning, match="failed"):
        algo = search(Flaky(), lambda one: one.vector[0] - 0.5, max_generation=15, on_error="worst").evolve()
    assert 0.4 < algo.best_of_run_.get_pure_fitness() <= 0.5 and algo.best_of_run_.feasible


def test_a_changed_evaluator_takes_the_title_away():
    class Shifted(Lottery):
        def evaluate_individual(self, individual):
            return self.shift + self.rng.random()

    evaluator = Shifted()
    evaluator.shift = 100
    algo = search(evaluator, max_generation=2).evolve()
    evaluator.shift, algo.max_generation = 0, 4
    assert algo.evolve(resume=True).best_of_run_.get_pure_fitness() < 1


def test_a_generation_that_is_cut_short_leaves_the_confirmed_best():
    whole, cut = search(max_evaluations=30).evolve(), search(max_evaluations=39).evolve()
    assert cut.best_of_run_.get_pure_fitness() == whole.best_of_run_.get_pure_fitness()


def test_the_common_seed_belongs_to_a_generation_and_not_to_confirmations():
    seen = []

    class Watcher(Lottery):
        def evaluate_individual(self, individual):
            seen.append(common_seed())
            return self.rng.random()

    search(Watcher(), max_generation=2, repeats=2).evolve()
    seeds, counts = np.unique([seed for seed in seen if seed is not None], return_counts=True)
    assert len(seeds) == 3 * 2 and set(counts) == {10} and None in seen
    assert common_seed() is None
