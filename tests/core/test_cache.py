"""The opt-in cache of scores."""

import gc
import random
import tracemalloc
from collections import Counter

import numpy as np
import pytest

import eckity_like as ek


def search(evaluator, length=6, **options):
    bits = ek.Subpopulation(evaluator, ek.GABitStringVectorCreator(length), population_size=30)
    return ek.SimpleEvolution(bits, **{"max_generation": 20, "random_seed": 0, "noisy": False, **options})


class Counting(ek.SimpleIndividualEvaluator):
    def start_run(self):
        self.calls = Counter()

    def evaluate_individual(self, individual):
        self.calls[tuple(individual.vector)] += 1
        return ek.Evaluation(sum(individual.vector), details={"first": individual.vector[0]})


def test_each_genome_is_evaluated_once():
    cached = search(evaluator := Counting(), cache_size=64).evolve()
    assert set(evaluator.calls.values()) == {1}
    assert cached.n_evaluations_ == len(evaluator.calls) < search(Counting()).evolve().n_evaluations_


@pytest.mark.parametrize("size", [1, 5, 64])
def test_the_search_is_the_same_with_any_cache(size):
    cached, plain = search(Counting(), cache_size=size).evolve(), search(Counting()).evolve()
    assert cached.history_.drop(columns="n_evaluations").equals(plain.history_.drop(columns="n_evaluations"))
    for one in cached.population.sub_populations[0].individuals:
        assert (one.get_pure_fitness(), one.fitness.details["first"]) == (sum(one.vector), one.vector[0])


def test_the_cache_is_bounded():
    search(evaluator := Counting(), cache_size=2).evolve()
    assert max(evaluator.calls.values()) > 1


def test_memory_is_flat_but_for_the_history():
    def note(sender, data):
        if data["generation_num"] in (200, 700):
            gc.collect()
            used.append(tracemalloc.get_traced_memory()[0])

    algorithm, used = search(lambda one: sum(one.vector), length=60, cache_size=40, max_generation=700), []
    algorithm.register("after_generation", note)
    tracemalloc.start()
    try:
        algorithm.evolve()
    finally:
        tracemalloc.stop()
    assert (used[1] - used[0]) / 500 < 2 * 8 * algorithm.history_.shape[1]


def test_a_remembered_score_brings_the_evaluators_edits_with_it():
    def repair(individual):
        individual.vector[0], individual.repaired = 1, True
        return sum(individual.vector)

    individuals = search(repair, cache_size=64).evolve().population.sub_populations[0].individuals
    assert all(one.vector[0] == 1 and one.repaired and one.get_pure_fitness() == sum(one.vector) for one in individuals)


def test_a_failure_is_not_remembered():
    seen = set()

    def fails_at_first(individual):
        genes = tuple(individual.vector)
        return sum(genes) if genes in seen else seen.add(genes) or np.nan

    assert search(fails_at_first, length=3, cache_size=64).evolve().best_of_run_.get_pure_fitness() == 0


def test_a_fitness_found_to_be_noisy_is_not_cached():
    history = search(lambda one: random.random(), length=2, cache_size=64, noisy=None).evolve().history_
    assert set(history.n_evaluations.diff()[1:]) == {30}
