import random

import numpy as np
import pytest
from scipy import stats

import eckity_like as ek


def evolved(creator, fitness=lambda one: 0, generations=0, **parameters):
    subpopulation = ek.Subpopulation(fitness, creator, **{"population_size": 100, **parameters})
    return ek.SimpleEvolution(subpopulation, max_generation=generations, random_seed=0).evolve()


def members(creator, **parameters):
    return evolved(creator, **parameters).population.sub_populations[0].individuals


@pytest.mark.parametrize(
    ("creator", "cls", "values"),
    [
        (ek.GABitStringVectorCreator(9), ek.BitStringVector, [0, 1]),
        (ek.GAVectorCreator(9), ek.BitStringVector, [0, 1]),
        (ek.GAVectorCreator(9, bounds=(254, 256)), ek.IntVector, [254, 255, 256]),
        (ek.GAIntVectorCreator(9, bounds=(-1.0, 1.0)), ek.IntVector, [-1, 0, 1]),
        (ek.GAIntVectorCreator(2, bounds=np.array([(0, 1), (5, 6)])), ek.IntVector, [0, 1, 5, 6]),
        (ek.GAPermutationCreator(4), ek.PermutationVector, [0, 1, 2, 3]),
    ],
)
def test_integer_genes_are_uniform_python_ints(creator, cls, values):
    vectors = members(creator)
    genes = [gene for vector in vectors for gene in vector.vector]
    assert {type(vector) for vector in vectors} == {cls}
    assert set(map(type, genes)) == {int}
    assert sorted(set(genes)) == values
    assert stats.chisquare(list(map(genes.count, values))).pvalue > 1e-3


def test_floats_are_uniform_within_each_genes_bounds():
    genes = np.array([one.vector for one in members(ek.GAFloatVectorCreator(2, bounds=[(0, 1), (5, 9)]))])
    assert stats.kstest(((genes - [0, 5]) / [1, 4]).ravel(), "uniform").pvalue > 1e-3


rng = np.random.default_rng(0)
WEIGHTS, VALUES, TARGET = rng.integers(1, 30, 30), rng.integers(1, 30, 30), rng.integers(0, 1000, 8)
CITIES = np.exp(2j * np.pi * rng.permutation(20) / 20)


def best_load(capacity):
    best = np.zeros(capacity + 1)
    for weight, value in zip(WEIGHTS, VALUES, strict=True):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + value)
    return best[-1]


@pytest.mark.parametrize(
    ("creator", "cost", "goal"),
    [
        (ek.GABitStringVectorCreator(200), lambda x: -x.sum(axis=1), -200),
        (ek.GABitStringVectorCreator(30), lambda x: ek.Evaluation(-x @ VALUES, x @ WEIGHTS - 150), -best_load(150)),
        (ek.GAFloatVectorCreator(10, bounds=(-5, 5)), lambda x: (x**2).sum(axis=1), 1e-4),
        (ek.GAFloatVectorCreator(10, bounds=(-5, 5)), lambda x: (x**2 + 20 * np.sin(np.pi * x) ** 2).sum(axis=1), 0.1),
        (ek.GAIntVectorCreator(8, bounds=(0, 1000)), lambda x: np.abs(x - TARGET).sum(axis=1), 0),
        (ek.GAIntVectorCreator(8, bounds=(0, 99)), lambda x: (x != TARGET // 10).sum(axis=1), 0),
        (ek.GAPermutationCreator(20), lambda x: np.abs(CITIES[x] - CITIES[np.roll(x, 1, 1)]).sum(axis=1), 6.26),
    ],
    ids=["onemax", "knapsack", "sphere", "rastrigin", "quantities", "choices", "tour"],
)
def test_default_operators_solve_typical_problems(creator, cost, goal):
    best = evolved(creator, ek.BatchEvaluator(cost), 150, population_size=200).best_of_run_
    assert best.feasible
    assert best.get_pure_fitness() <= goal


@pytest.mark.parametrize("choices", [["a", "longer"], [(1, 2), None], [True, False], [2, 0.5], [10**30, -1]])
def test_genes_from_a_gene_creator_stay_what_they_were(choices):
    def misses(one):
        assert all(any(gene == c and type(gene) is type(c) for c in choices) for gene in one.vector)
        return sum(gene != choices[0] for gene in one.vector)

    creator = ek.GAVectorCreator(12, lambda one, index: random.choice(choices))
    assert evolved(creator, misses, 25, population_size=20).execute() == [choices[0]] * 12


def test_seeds_of_other_genes_are_mutated_too():
    creator = ek.GAVectorCreator(1, lambda one, index: "b")
    algorithm = evolved(creator, lambda one: one.vector == ["a"], 2, individuals=[["a"]] * 4, population_size=4)
    assert algorithm.execute() == ["b"]


def test_create_vector_may_call_the_default_gene_creator():
    class Sorted(ek.GAIntVectorCreator):
        def create_vector(self, individual):
            individual.set_vector(sorted(self.gene_creator(individual, i) for i in range(self.length)))

    assert all(one.vector == sorted(one.vector) for one in members(Sorted(5, bounds=(0, 9)), operators_sequence=[]))
    with pytest.raises(TypeError, match=r"Sorted makes whole vectors.*operators_sequence"):
        members(Sorted(5))


def test_create_batch_may_return_a_matrix():
    class Halves(ek.GAFloatVectorCreator):
        def create_batch(self, n_individuals):
            return np.full((n_individuals, 2), 0.5)

    assert members(Halves(2))[0].vector == [0.5, 0.5]
    with pytest.raises(TypeError, match=r"Halves.create_batch\(\) must return a matrix of shape \(100, 3\)"):
        members(Halves(3))


def test_a_users_start_run_is_called_once():
    class Counting(ek.GABitStringVectorCreator):
        starts = 0

        def start_run(self):
            self.starts += 1

    creator = Counting(3)
    members(creator)
    assert creator.starts == 1


@pytest.mark.parametrize(
    ("seed", "message"),
    [([0.5, 1.2], r"gene 1, 1.2, is outside its bounds \(0, 1\)"), ([0.5], "it has 1 genes"), ("ab", "it must be")],
)
def test_a_bad_seed_is_refused_by_name(seed, message):
    with pytest.raises(ValueError, match=r"individuals\[1\] is invalid: " + message):
        members(ek.GAFloatVectorCreator(2), individuals=[[0, 1], seed])


@pytest.mark.parametrize(
    ("creator", "message"),
    [
        (ek.GAIntVectorCreator(0), "length must"),
        (ek.GAIntVectorCreator(3, (0, 5)), "gene_creator must"),
        (ek.GAIntVectorCreator(3, bounds=(5, 0)), "bounds must"),
        (ek.GAIntVectorCreator(3, bounds=(0, 0.5)), "bounds must"),
        (ek.GAIntVectorCreator(3, bounds=[(0, 1)] * 2), "bounds must"),
        (ek.GAFloatVectorCreator(3, bounds=(0, np.inf)), "bounds must"),
        (ek.GABitStringVectorCreator(3, (0, 2)), "bounds must"),
        (ek.GAVectorCreator(3, vector_type=list), "vector_type must"),
        (ek.GAVectorCreator(3, fitness_type=float), "fitness_type must"),
        (ek.GAIntVectorCreator(3, lambda one, index: 7, (0, 5)), "outside its bounds"),
        (ek.GAIntVectorCreator(3, lambda one, index: 0.5, (0, 5)), "not an integer"),
    ],
)
def test_wrong_parameters_are_named(creator, message):
    with pytest.raises(ValueError, match=f"{type(creator).__name__}.*{message}"):
        members(creator)
