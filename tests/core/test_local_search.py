import numpy as np
import pytest

import eckity_like as ek


class Counted(ek.SimpleIndividualEvaluator):
    higher_is_better = True

    def start_run(self):
        self._seen = []

    def evaluate_individual(self, individual):
        self._seen.append(sum(individual.vector))
        return self._seen[-1]


class SetFirstZero(ek.GeneticOperator):
    def apply(self, individuals):
        if 0 in (genes := individuals[0].vector):
            genes[genes.index(0)] = 1
        return individuals


class ClearOne(ek.GeneticOperator):
    def apply(self, individuals):
        individuals[0].vector[individuals[0].vector.index(1)] = 0
        return individuals


def bits(*operators, **options):
    options = {"population_size": 10, "elitism_rate": 0, **options}
    return ek.Subpopulation(Counted(), ek.GABitStringVectorCreator(60), None, list(operators), **options)


def run(subpopulation, generations=1, **options):
    return ek.SimpleEvolution(subpopulation, max_generation=generations, random_seed=0, **options).evolve()


def halves(*operators):
    return bits(ClearOne(), *operators, individuals=[[1, 0] * 30] * 10)


@pytest.mark.parametrize(("lamarckian", "ones"), [(True, 33), (False, 29)])
def test_each_step_builds_on_the_last(lamarckian, ones):
    subpopulation = halves(ek.LocalSearch(SetFirstZero(), steps=4, probability=1, lamarckian=lamarckian))
    algorithm = run(subpopulation, noisy=False)
    assert [(sum(one.vector), one.get_pure_fitness()) for one in subpopulation.individuals] == [(ones, 33)] * 10
    assert sum(algorithm.execute()) == algorithm.best_of_run_.get_pure_fitness() == 33
    assert algorithm.history_.n_evaluations.tolist() == [10, 60]


def test_a_worse_neighbour_is_dropped():
    subpopulation = halves(ek.LocalSearch(ClearOne(), probability=1))
    run(subpopulation)
    assert [sum(one.vector) for one in subpopulation.individuals] == [29] * 10


def test_the_probability_chooses_among_the_children():
    subpopulation = bits(ClearOne(), ek.LocalSearch(SetFirstZero(), 1, 0.25), population_size=800)
    assert run(subpopulation, noisy=False).n_evaluations_ - 1600 == pytest.approx(200, abs=40)


@pytest.mark.parametrize("lamarckian", [True, False])
@pytest.mark.parametrize("limit", [15, 33, 200])
def test_its_evaluations_count_and_the_best_of_them_is_the_result(limit, lamarckian):
    subpopulation = bits(ek.LocalSearch(probability=0.5, lamarckian=lamarckian))
    algorithm = run(subpopulation, None, max_evaluations=limit)
    assert len(subpopulation.evaluator._seen) == algorithm.n_evaluations_ == limit
    assert sum(algorithm.execute()) == algorithm.best_of_run_.get_pure_fitness() == max(subpopulation.evaluator._seen)
    assert not algorithm.noisy_


def test_it_works_through_ask_and_tell():
    told = bits(ek.LocalSearch(probability=0.5), higher_is_better=True)
    told.evaluator = None
    algorithm = ek.SimpleEvolution(told, max_generation=4, random_seed=0)
    while not algorithm.finished:
        algorithm.tell([sum(one.vector) for one in algorithm.ask()])
    assert algorithm.history_.equals(run(bits(ek.LocalSearch(probability=0.5)), 4).history_)


def test_events_come_once_a_generation():
    seen = []
    algorithm = ek.SimpleEvolution(bits(ek.LocalSearch(probability=1)), max_generation=3)
    algorithm.register("after_generation", lambda _, data: seen.append(data["generation_num"]))
    assert algorithm.evolve().generation_num == 3 and seen == [1, 2, 3]


def test_with_several_objectives_a_neighbour_must_lose_in_none():
    subpopulation = halves(ek.LocalSearch(SetFirstZero(), probability=1))
    subpopulation.evaluator = lambda one: (-sum(one.vector), max(sum(one.vector), 32))
    algorithm = ek.NSGA2Evolution(subpopulation, max_generation=1).evolve()
    assert [one.get_pure_fitness() for one in algorithm.pareto_front_] == [(-32, 32)]


def test_several_objectives_need_lamarck():
    with pytest.raises(ValueError, match="lamarckian must be True"):
        ek.NSGA2Evolution(bits(ek.LocalSearch(lamarckian=False))).evolve()


def test_it_improves_trees():
    X = np.random.default_rng(0).uniform(-2, 2, (50, 2))
    y = X[:, 0] ** 2 + X[:, 1]
    trees = ek.Subpopulation(
        ek.RegressionEvaluator(X, y), None, None, ek.LocalSearch(probability=0.3), population_size=60
    )
    algorithm = run(trees, 12)
    assert algorithm.best_of_run_.get_pure_fitness() == pytest.approx(
        np.mean((algorithm.execute(X) - y) ** 2), abs=1e-12
    )
    assert algorithm.history_.best[12] < 0.01


@pytest.mark.parametrize(
    ("operators", "message"),
    [
        ([ek.LocalSearch(), ClearOne()], "last place"),
        ([ek.OneOf([ek.LocalSearch(), ClearOne()])], "last in operators_sequence"),
        ([ek.LocalSearch(ek.UniformCrossover())], "moves"),
        ([ek.LocalSearch(ek.PolynomialMutation())], "needs float genes"),
        ([ek.LocalSearch(steps=0)], "steps"),
    ],
)
def test_mistakes_are_named(operators, message):
    with pytest.raises((ValueError, TypeError), match=message):
        run(bits(*operators))
