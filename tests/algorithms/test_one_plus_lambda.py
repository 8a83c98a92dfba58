import itertools

import numpy as np
import pytest

import eckity_like as ek


def bits(evaluator=lambda one: sum(one.vector), **parts):
    return ek.Subpopulation(evaluator, ek.GABitStringVectorCreator(30), higher_is_better=True, **parts)


class Count(ek.GeneticOperator):
    def apply(self, individuals):
        individuals[0].age = getattr(individuals[0], "age", 0) + 1
        return individuals


@pytest.mark.parametrize("size", [1, 3])
@pytest.mark.parametrize(("slope", "moves"), [(0, True), (1, True), (-1, False), (np.nan, False)])
def test_children_replace_parents_unless_they_are_worse(size, slope, moves):
    def fitness(one):
        return slope * one.age if hasattr(one, "age") else 0

    population = bits(fitness, operators_sequence=[Count()], population_size=size)
    algorithm = ek.OnePlusLambda(population, max_generation=5, noisy=False).evolve()
    assert [getattr(one, "age", 0) for one in population.individuals] == [5 * moves] * size
    assert algorithm.n_evaluations_ == size + 5 * 4


@pytest.mark.parametrize(
    "parts",
    [
        {},
        {"population_size": 7, "selection_methods": [ek.TournamentSelection(2)]},
        {"population_size": 2, "operators_sequence": [ek.VectorKPointsCrossover(), ek.BitStringVectorFlipMutation()]},
        {"operators_sequence": [ek.LocalSearch(steps=2)]},
    ],
)
def test_it_climbs_and_never_loses_its_best(parts):
    population = bits(**parts)
    history = ek.OnePlusLambda(population, n_offspring=3, max_generation=200, random_seed=0).evolve().history_
    assert history.best.is_monotonic_increasing and history.best.iloc[-1] == 30
    assert len(population.individuals) == parts.get("population_size", 1)


def test_a_noisy_parent_is_scored_again():
    falling = itertools.count(0, -1)
    algorithm = ek.OnePlusLambda(bits(lambda one: next(falling)), max_generation=3, noisy=True).evolve()
    assert algorithm.history_.best.tolist() == [0, -1, -6, -11]


def test_a_feasible_parent_beats_fitter_infeasible_children():
    population = bits(constraints=lambda one: sum(one.vector) - 20)
    assert ek.OnePlusLambda(population, max_generation=200, random_seed=0).evolve().history_.best.iloc[-1] == 20


@pytest.mark.parametrize("scaled", [False, True])
def test_a_program_that_computes_the_same_ties_with_its_parent(scaled):
    class Turn(ek.GeneticOperator):
        def apply(self, individuals):
            return [creator.parse("x1 + x0")]

    X, creator = np.random.default_rng(0).normal(size=(50, 2)), ek.CGPCreator(columns=2)
    evaluator = ek.RegressionEvaluator(X, X[:, 0] ** 3, linear_scaling=scaled)
    population = ek.Subpopulation(evaluator, creator, None, [Turn()], individuals=["x0 + x1"])
    best = ek.OnePlusLambda(population, max_generation=1).evolve().best_of_run_
    assert population.individuals[0].formula(scaled=False) == "x1 + x0"
    assert best.get_pure_fitness() == pytest.approx(np.mean((best.execute(X) - X[:, 0] ** 3) ** 2), 1e-10)


def test_the_default_budget_follows_lambda():
    population = bits(ek.BatchEvaluator(lambda x: x.sum(axis=1)))
    assert ek.OnePlusLambda(population, n_offspring=200).evolve().final_generation_ == 200


def test_wrong_parameters_are_refused_by_name():
    with pytest.raises(ValueError, match="n_offspring"):
        ek.OnePlusLambda(bits(), n_offspring=0).evolve()
    with pytest.raises(ValueError, match="elitism_rate"):
        ek.OnePlusLambda(bits(elitism_rate=0.5)).evolve()
    with pytest.raises(ValueError, match="one objective"):
        ek.OnePlusLambda(bits(lambda one: (1, 2))).evolve()
