from itertools import permutations

import numpy as np
import pytest

import eckity_like as ek


def rastrigin(x):
    return ((x - 1) ** 2 + 10 - 10 * np.cos(2 * np.pi * x)).sum(axis=1)


def first_trials(parents, seed, **parameters):
    """Return the trials for these parents, of which the first is the best."""
    creator = ek.GAFloatVectorCreator(parents.shape[1], bounds=(-1e4, 1e4))
    vectors = ek.Subpopulation(None, creator, individuals=parents.tolist(), population_size=len(parents))
    search = ek.DifferentialEvolution(vectors, random_seed=seed, noisy=False, **parameters)
    search.tell(np.arange(len(search.ask())))
    return np.array([one.vector for one in search.ask()])


@pytest.mark.parametrize("strategy", ["rand/1/bin", "best/1/bin"])
def test_the_mutants_are_those_of_the_formula(strategy):
    parents = np.array([[1.0], [10], [100], [1000]])
    trials = np.hstack([first_trials(parents, seed, strategy=strategy, scale_factor=0.5) for seed in range(50)])
    for row, seen in enumerate(trials):
        others = permutations(np.delete(parents, row))
        assert set(seen) == {(a if strategy == "rand/1/bin" else 1) + 0.5 * (b - c) for a, b, c in others}


@pytest.mark.parametrize("rate", [0, 0.3, 1])
def test_one_gene_crosses_and_the_others_at_the_rate(rate):
    parents = np.random.default_rng(0).random((400, 11))
    changed = (first_trials(parents, 0, strategy="rand/1/bin", crossover_rate=rate) != parents).sum(axis=1)
    assert changed.min() >= 1
    assert changed.mean() == pytest.approx(1 + 10 * rate, abs=0.25)


def test_shade_learns_to_cross_few_genes_if_they_are_independent_and_many_if_not():
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(10, 10)))[0]

    def valley(x):
        return (x @ rotation) ** 2 @ np.logspace(0, 4, 10)

    def learnt_rate(function):
        vectors = ek.Subpopulation(ek.BatchEvaluator(function), ek.GAFloatVectorCreator(10, bounds=(-5, 5)))
        search = ek.DifferentialEvolution(vectors, max_generation=150, random_seed=0).evolve()
        assert len(search._archive) <= vectors.population_size
        return search._memory[1].mean()

    assert learnt_rate(rastrigin) < 0.5 < 0.75 < learnt_rate(valley)


def test_the_defaults_solve_rastrigin():
    vectors = ek.Subpopulation(ek.BatchEvaluator(rastrigin), ek.GAFloatVectorCreator(10, bounds=(-5, 5)))
    assert ek.DifferentialEvolution(vectors, random_seed=0).evolve().best_of_run_.get_pure_fitness() < 1e-8
