import numpy as np
import pytest

import eckity_like as ek


def colony(size, **parameters):
    """Return a colony whose sources are scored by their rows, and those sources."""
    vectors = ek.Subpopulation(None, ek.GAFloatVectorCreator(5, bounds=(-5, 5)), population_size=size)
    search = ek.ArtificialBeeColony(vectors, random_seed=0, noisy=False, **parameters)
    search.tell(np.arange(len(search.ask())))
    return search, sources(search)


def sources(search):
    return search.subpopulation.batch.genomes.matrix


def visits(search):
    """Return the pending trials, and for each the source from which it differs in one gene."""
    trials = np.array([one.vector for one in search.ask()])
    differing = (trials[:, None] != sources(search)).sum(axis=2)
    assert (differing.min(axis=1) == 1).all()
    return trials, differing.argmin(axis=1)


def fail(search):
    search.tell([np.inf] * len(search.ask()))


def test_every_source_has_a_bee_and_onlookers_come_by_rank():
    search, _ = colony(4, limit=10**6)
    counts = np.zeros(4)
    for _ in range(300):
        visited = visits(search)[1]
        assert visited[:4].tolist() == [0, 1, 2, 3]
        counts += np.bincount(visited[4:], minlength=4)
        fail(search)
    assert counts / 1200 == pytest.approx(np.array([7, 5, 3, 1]) / 16, abs=0.04)


def test_a_source_moves_to_its_best_visit():
    search, expected = colony(30)
    expected, costs = expected.copy(), np.arange(30.0)
    scores = np.random.default_rng(0).uniform(0, 40, 60)
    for trial, source, score in zip(*visits(search), scores, strict=True):
        if score <= costs[source]:
            expected[source], costs[source] = trial, score
    search.tell(scores)
    assert (sources(search) == expected).all()


def test_one_exhausted_source_is_abandoned_at_a_time_but_never_the_best():
    search, first = colony(5, limit=1)
    for expected in [0, 1, 1, 1, 1, 1]:
        before = sources(search)
        fail(search)
        assert (sources(search) != before).all(axis=1).sum() == expected
    assert (sources(search)[0] == first[0]).all()


def test_a_source_from_the_user_starts_with_no_failures():
    search, _ = colony(2, limit=1)
    fail(search)
    search.subpopulation.individuals[1].vector = [0.0] * 5
    search.tell([1] * len(search.ask()))
    fail(search)
    assert sources(search)[1].tolist() == [0] * 5


def test_the_defaults_solve_rastrigin():
    rastrigin = ek.BatchEvaluator(lambda x: ((x - 1) ** 2 + 10 - 10 * np.cos(2 * np.pi * x)).sum(axis=1))
    vectors = ek.Subpopulation(rastrigin, ek.GAFloatVectorCreator(10, bounds=(-5, 5)))
    assert ek.ArtificialBeeColony(vectors, random_seed=0).evolve().best_of_run_.get_pure_fitness() < 1e-8
