import itertools
from collections import Counter

import numpy as np
import pytest
from scipy import stats

import eckity_like as ek
from eckity_like.core.genomes import pack
from eckity_like.core.operator import vary
from eckity_like.core.streams import Stream


@pytest.fixture(autouse=True)
def seeded():
    with Stream(0):
        yield


def mutated(operator, vector, count=3000):
    operator.start_run()
    return vary(ek.Batch(pack([vector]).take(np.zeros(count, int)), False), [operator]).genomes.matrix


def zeros(length):
    return ek.BitStringVector(vector=[0] * length)


@pytest.mark.parametrize(
    "operator",
    [
        ek.BitStringVectorNFlipMutation(n=2, probability_for_each=1),
        ek.VectorNPointMutation(2, mut_val_getter=lambda vector, index: 1),
    ],
)
def test_n_distinct_positions_are_chosen_uniformly(operator):
    counts = Counter(tuple(row.nonzero()[0].tolist()) for row in mutated(operator, zeros(5)))
    assert set(counts) == set(itertools.combinations(range(5), 2))
    assert stats.chisquare(list(counts.values())).pvalue > 1e-3


@pytest.mark.parametrize(("n", "chance", "mean"), [(20, 0.05, 1), (10, 0.5, 5), (None, None, 1), (4, None, 1)])
def test_the_number_of_flips_is_binomial(n, chance, mean):
    bits = mutated(ek.BitStringVectorNFlipMutation(n=n, probability_for_each=chance), zeros(20))
    assert bits.sum(axis=1).mean() == pytest.approx(mean, rel=0.06)
    assert bits.sum(axis=1).var() == pytest.approx(mean * (1 - mean / (n or 20)), rel=0.12)
    assert stats.chisquare(bits.sum(axis=0)).pvalue > 1e-3


def test_probability_is_the_share_of_individuals_mutated():
    flips = mutated(ek.BitStringVectorFlipMutation(probability=0.3), zeros(8)).sum(axis=1)
    assert set(flips) == {0, 1}
    assert flips.mean() == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize("operator", [ek.IntVectorNPointMutation(n=2), ek.IntVectorOnePointMutation(1, 1, None, 1)])
def test_integers_are_uniform_with_both_ends(operator):
    genes = mutated(operator, ek.IntVector(bounds=[(-2, 1), (7, 9)], vector=[0, 7]))
    for column, values in zip(genes.T, ([-2, -1, 0, 1], [7, 8, 9]), strict=True):
        seen, counts = np.unique(column, return_counts=True)
        assert seen.tolist() == values
        assert stats.chisquare(counts).pvalue > 1e-3


def test_creep_takes_steps_of_every_size_both_ways():
    operator = ek.IntVectorOnePointMutation(1, probability_for_each=1, creep=1)
    steps = mutated(operator, ek.IntVector(bounds=(-(10**6), 10**6), vector=[0])).ravel()
    assert np.histogram(np.abs(steps), 10 ** np.arange(6))[0].min() > 450
    assert (steps > 0).mean() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(
    ("operator", "n", "law"),
    [
        (ek.FloatVectorUniformOnePointMutation(), 1, stats.uniform(-50, 100)),
        (ek.FloatVectorUniformNPointMutation(n=3), 3, stats.uniform(-50, 100)),
        (ek.FloatVectorGaussOnePointMutation(mu=1, sigma=2), 1, stats.norm(6, 2)),
        (ek.FloatVectorGaussNPointMutation(n=2, sigma=3), 2, stats.norm(5, 3)),
    ],
)
def test_float_values(operator, n, law):
    genes = mutated(operator, ek.FloatVector(bounds=(-50, 50), vector=[5.0] * 4))
    assert ((genes != 5).sum(axis=1) == n).all()
    assert stats.kstest(genes[genes != 5], law.cdf).pvalue > 1e-3


def test_gaussian_steps_are_drawn_again_before_they_are_clipped():
    genes = mutated(ek.FloatVectorGaussOnePointMutation(attempts=3), ek.FloatVector(bounds=(1e-4, 9), vector=[1e-4]))
    assert genes.min() == 1e-4
    assert (genes == 1e-4).mean() == pytest.approx(1 / 8, abs=0.02)


@pytest.mark.parametrize(("gene", "eta"), [(2.5, 20), (4.0, 2), (5.9, 5)])
def test_polynomial_mutation_matches_debs_formula(gene, eta):
    def mutant(u):
        if u < 0.5:
            return gene + 4 * ((2 * u + (1 - 2 * u) * (1 - (gene - 2) / 4) ** (eta + 1)) ** (1 / (eta + 1)) - 1)
        return gene + 4 * (1 - (2 * (1 - u) + (2 * u - 1) * (1 - (6 - gene) / 4) ** (eta + 1)) ** (1 / (eta + 1)))

    genes = mutated(ek.PolynomialMutation(eta=eta), ek.FloatVector(bounds=(2, 6), vector=[gene]))
    assert stats.ks_2samp(genes.ravel(), list(map(mutant, np.linspace(0, 1, 5000)))).pvalue > 1e-3


def test_callbacks_choose_positions_and_values_from_the_unchanged_vector():
    operator = ek.VectorNPointMutation(cell_selector=lambda v: (0, 1), mut_val_getter=lambda v, i: v.cell_value(1 - i))
    assert mutated(operator, ek.IntVector(vector=[1, 2, 3]), 2).tolist() == [[2, 1, 3]] * 2
    assert operator.apply([ek.IntVector(vector=[1, 2, 3])])[0].vector == [2, 1, 3]
    assert operator.apply_batch(pack([ek.IntVector(vector=[1, 2, 3])])).matrix.tolist() == [[2, 1, 3]]


@pytest.mark.parametrize("arity", [1, 2])
@pytest.mark.parametrize("bad", [7, 99])
@pytest.mark.parametrize("own_apply", [False, True])
def test_rejected_groups_are_tried_again_and_then_left_alone(arity, bad, own_apply):
    class Wrapped(ek.VectorNPointMutation):
        def apply(self, individuals):
            return super().apply(individuals)

    operator = (Wrapped if own_apply else ek.VectorNPointMutation)(
        arity=arity,
        mut_val_getter=lambda vector, index: bad if operator.rng.random() < 0.5 else vector.cell_value(index) + 1,
        success_checker=lambda old, new: old.vector == [0] and new.vector != [7],
        attempts=2,
    )
    groups = mutated(operator, ek.IntVector(bounds=(0, 9), vector=[0]), 1000).reshape(-1, arity)
    assert set(map(tuple, groups.tolist())) == {(0,) * arity, (1,) * arity}
    assert (groups == 0).mean() == pytest.approx((1 - 0.5**arity) ** 2, abs=0.06)


def test_a_built_in_step_serves_a_users_selector():
    genes = mutated(ek.VectorNPointMutation(cell_selector=lambda v: [1]), ek.IntVector(None, 2, (0, 3), [0, 0]), 99)
    assert set(map(tuple, genes.tolist())) == {(0, 0), (0, 1), (0, 2), (0, 3)}


def test_probability_for_each_thins_out_a_selectors_positions():
    operator = ek.VectorNPointMutation(1, 1, 1, lambda v: range(4), lambda v, i: 1, probability_for_each=0.25)
    assert mutated(operator, zeros(4), 500).mean() == pytest.approx(0.25, abs=0.04)


def test_a_selector_that_returns_no_list_is_named():
    with pytest.raises(TypeError, match=r"VectorNPointMutation.cell_selector\(\) must return a list of positions"):
        mutated(ek.VectorNPointMutation(cell_selector=lambda vector: 1), zeros(3))


def test_a_vector_class_may_draw_its_own_genes():
    class Even(ek.IntVector):
        def get_random_number_in_bounds(self, index):
            return super().get_random_number_in_bounds(index) // 2 * 2

    assert set(mutated(ek.IntVectorNPointMutation(), Even(bounds=(0, 5), vector=[0]), 99).ravel()) == {0, 2, 4}


def test_overrides_of_the_failable_hooks_run():
    class Twice(ek.BitStringVectorFlipMutation):
        def attempt_operator(self, payload, attempt_num):
            payload[0].vector[:] = [1, 1, 1]
            return super().attempt_operator(payload, attempt_num)

    class Fallback(ek.VectorNPointMutation):
        def on_fail(self, payload):
            payload[0].vector[:] = [1, 1, 1]

    assert set(mutated(Twice(), zeros(3), 9).sum(axis=1)) == {2}
    assert mutated(Fallback(success_checker=lambda old, new: False), zeros(3), 9).all()
