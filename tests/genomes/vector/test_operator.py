import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import eckity_like as ek

quick = settings(max_examples=25, derandomize=True, deadline=None, database=None)


def genes_seen(creator, operators, size=7, generations=4, seed=0):
    seen = []
    subpopulation = ek.Subpopulation(
        lambda one: seen.append(one.vector) or 0, creator, operators_sequence=operators, population_size=size
    )
    ek.SimpleEvolution(subpopulation, max_generation=generations, random_seed=seed).evolve()
    return seen


def pairs(numbers):
    return st.lists(st.tuples(numbers, numbers).map(sorted).map(tuple), min_size=2, max_size=5)


def assert_within(seen, bounds, kind):
    assert seen
    for genes in seen:
        assert all(type(g) is kind and low <= g <= high for g, (low, high) in zip(genes, bounds, strict=True))


@quick
@given(pairs(st.floats(-1e100, 1e100)), st.integers(0, 99))
def test_floats_stay_within_bounds(bounds, seed):
    for operator in [
        ek.BlendCrossover(alpha=3),
        ek.SimulatedBinaryCrossover(eta=0),
        ek.VectorKPointsCrossover(),
        ek.PolynomialMutation(eta=0, probability_for_each=1),
        ek.FloatVectorGaussNPointMutation(2, sigma=10),
        ek.FloatVectorUniformNPointMutation(2),
    ]:
        creator = ek.GAFloatVectorCreator(len(bounds), bounds=bounds)
        assert_within(genes_seen(creator, [operator], generations=2, seed=seed), bounds, float)


@quick
@given(pairs(st.integers(-3, 300) | st.integers(-(2**62), 2**62)), st.integers(0, 99))
def test_integers_stay_within_bounds(bounds, seed):
    creep = ek.IntVectorOnePointMutation(1, probability_for_each=1, creep=1)
    for operators in [None, [creep], [ek.UniformCrossover(), ek.IntVectorNPointMutation()]]:
        assert_within(genes_seen(ek.GAIntVectorCreator(len(bounds), bounds=bounds), operators, seed=seed), bounds, int)


@quick
@given(st.sampled_from([1, 2, 3, 32, 256, 257]), st.integers(0, 99))
def test_a_tour_stays_a_permutation(length, seed):
    crossovers = [ek.OrderCrossover(0.7), ek.PartiallyMappedCrossover(0.7)]
    operators = [*crossovers, ek.SwapMutation(0.5), ek.InversionMutation(0.5), ek.InsertionMutation(0.5)]
    seen = genes_seen(ek.GAPermutationCreator(length), operators, seed=seed)
    assert {tuple(sorted(genes)) for genes in seen} == {tuple(range(length))}


@pytest.mark.parametrize(
    ("creator", "operator", "message"),
    [
        (ek.GAPermutationCreator(5), ek.UniformCrossover(), "would break a permutation"),
        (ek.GAPermutationCreator(5), ek.IntVectorNPointMutation(), "would break a permutation"),
        (ek.GAIntVectorCreator(5), ek.BlendCrossover(), "needs float genes"),
        (ek.GAFloatVectorCreator(5), ek.BitStringVectorFlipMutation(), "needs integer genes"),
        (ek.GAIntVectorCreator(5, bounds=(0, 2)), ek.BitStringVectorFlipMutation(), r"bounds \(0, 1\)"),
        (ek.GAIntVectorCreator(2, bounds=[(0, 1), (0, 2)]), ek.SwapMutation(), "same bounds"),
        (ek.GAFloatVectorCreator(2, lambda v, i: 5.0), ek.PolynomialMutation(), "finite bounds"),
        (ek.GABitStringVectorCreator(3), ek.VectorKPointsCrossover(k=3), "k=3"),
        (ek.GABitStringVectorCreator(3), ek.BitStringVectorNFlipMutation(n=4), "n=4"),
        (ek.GABitStringVectorCreator(3), ek.VectorKPointsCrossover(arity=1), "arity must"),
        (ek.GABitStringVectorCreator(3), ek.VectorKPointsCrossover(k=0), "k must"),
        (ek.GABitStringVectorCreator(3), ek.UniformCrossover(1.5), "probability must"),
        (ek.GABitStringVectorCreator(3), ek.UniformCrossover(1, -1), "probability_for_each must"),
        (ek.GABitStringVectorCreator(3), ek.VectorNPointMutation(n=0.5), "n must"),
        (ek.GABitStringVectorCreator(3), ek.VectorNPointMutation(attempts=0), "attempts must"),
        (ek.GABitStringVectorCreator(3), ek.VectorNPointMutation(mut_val_getter=1), "mut_val_getter must"),
        (ek.GABitStringVectorCreator(3), ek.IntVectorOnePointMutation(creep=2), "creep must"),
        (ek.GAFloatVectorCreator(3), ek.FloatVectorGaussOnePointMutation(sigma=-1), "sigma must"),
        (ek.GAFloatVectorCreator(3), ek.BlendCrossover(alpha=np.nan), "alpha must"),
        (ek.GAFloatVectorCreator(3), ek.SimulatedBinaryCrossover(eta="2"), "eta must"),
    ],
)
def test_an_unsuitable_operator_is_refused_at_the_start(creator, operator, message):
    with pytest.raises(ValueError, match=f"{type(operator).__name__}.*{message}"):
        genes_seen(creator, [operator], generations=0)


class AnyLength(ek.GAIntVectorCreator):
    def create_vector(self, individual):
        individual.set_vector([0] * self.rng.integers(6))


class Resize(ek.GeneticOperator):
    def apply(self, individuals):
        genes = individuals[0].vector
        assert individuals[0].length == len(genes)
        genes[:] = genes[:-1] if self.rng.random() < 0.5 else [*genes, 0]
        return individuals


@pytest.mark.parametrize(
    "operator", [ek.IntVectorNPointMutation(n=2), ek.VectorNPointMutation(2, mut_val_getter=lambda v, i: i % 2 + 1)]
)
@pytest.mark.parametrize("creator", [AnyLength(bounds=(0, 2)), ek.GAIntVectorCreator(2, bounds=(0, 2))])
def test_mutations_work_on_vectors_whose_length_varies(creator, operator):
    seen = genes_seen(creator, [Resize(0.7), operator, ek.InversionMutation(0.5)], size=20, generations=8)
    assert {0, 1, 2, 3} < set(map(len, seen))
    assert {gene for genes in seen for gene in genes} == {0, 1, 2}


@pytest.mark.parametrize(("creator", "generations"), [(AnyLength(), 0), (ek.GAIntVectorCreator(4), 3)])
def test_crossovers_refuse_parents_of_different_lengths(creator, generations):
    with pytest.raises(ValueError, match="UniformCrossover needs parents of one length"):
        genes_seen(creator, [Resize(), ek.UniformCrossover()], size=20, generations=generations)


@pytest.mark.parametrize("operator", [ek.BitStringVectorFlipMutation(), ek.PolynomialMutation()])
def test_an_unsuitable_mutation_is_refused_at_the_start_whatever_the_lengths(operator):
    with pytest.raises(ValueError, match=f"{type(operator).__name__} needs"):
        genes_seen(AnyLength(bounds=(0, 2)), [operator], generations=0)


def test_vectors_of_any_length_keep_their_bounds():
    class Overshoot(ek.GeneticOperator):
        def apply(self, individuals):
            individuals[0].add_cell(3)
            return individuals

    with pytest.raises(ValueError, match=r"Overshoot.apply\(\) made an invalid individual: gene \d, 3, is outside"):
        genes_seen(AnyLength(bounds=(0, 2)), [Overshoot()])


def test_other_individuals_are_refused():
    with pytest.raises(ValueError, match="SwapMutation works on vectors, not on Individual"):
        ek.SwapMutation().apply([ek.Individual()])
