import itertools
from collections import Counter

import numpy as np
import pytest
from scipy import stats

import eckity_like as ek
from eckity_like.core.genomes import pack
from eckity_like.core.streams import Stream


@pytest.fixture(autouse=True)
def seeded():
    with Stream(0):
        yield


def crossed(operator, parents, n_groups=4000, cls=ek.IntVector, bounds=(0, 9)):
    genomes = pack([cls(bounds=bounds, vector=genes) for genes in parents])
    operator.start_run()
    children = operator.apply_batch(genomes.take(np.tile(np.arange(len(parents)), n_groups))).matrix
    return children.reshape(n_groups, len(parents), -1)


@pytest.mark.parametrize("k", [1, 2, 3, 5])
def test_k_points_makes_every_set_of_k_cuts_equally_often(k):
    children = crossed(ek.VectorKPointsCrossover(k=k), [[0] * 6, [1] * 6])
    expected = {
        tuple(sum(cut <= place for cut in cuts) % 2 for place in range(6))
        for cuts in itertools.combinations(range(1, 6), k)
    }
    counts = Counter(map(tuple, children[:, 0].tolist()))
    assert set(counts) == expected
    assert len(counts) == 1 or stats.chisquare(list(counts.values())).pvalue > 1e-3
    assert (children.sum(axis=1) == 1).all()


@pytest.mark.parametrize(("length", "k"), [(300, 2), (300, 100), (2, 1)])
def test_k_points_on_long_and_short_vectors(length, k):
    children = crossed(ek.VectorKPointsCrossover(k=k), [[0] * length, [1] * length], 50)
    assert (np.count_nonzero(np.diff(children), axis=2) == k).all()


def test_k_points_with_three_parents_passes_segments_along():
    children = crossed(ek.VectorKPointsCrossover(arity=3), [[0] * 4, [1] * 4, [2] * 4], 20)
    assert (children[:, :, 0] == [0, 1, 2]).all()
    assert (children[:, :, -1] == [1, 2, 0]).all()


@pytest.mark.parametrize("chance", [0.5, 0.1])
def test_uniform_exchanges_genes_independently(chance):
    children = crossed(ek.UniformCrossover(probability_for_each=chance), [[0] * 3, [1] * 3])
    counts = np.bincount(children[:, 0] @ [1, 2, 4], minlength=8)
    expected = [4000 * chance ** n.bit_count() * (1 - chance) ** (3 - n.bit_count()) for n in range(8)]
    assert stats.chisquare(counts, expected).pvalue > 1e-3
    assert (children.sum(axis=1) == 1).all()


@pytest.mark.parametrize("operator", [ek.UniformCrossover(), ek.VectorKPointsCrossover(k=2)])
@pytest.mark.parametrize("pair", [(-0.1, 1e300), (-5, 2**62), (10**30, 1), ("a", "longer"), ((1, 2), None), (1, 0.5)])
def test_exchanged_genes_arrive_unchanged(operator, pair):
    children = crossed(operator, [[gene] * 5 for gene in pair], 20, ek.Vector, None)
    assert {(type(gene), gene) for gene in children[:, 0].ravel().tolist()} == {(type(gene), gene) for gene in pair}


def test_blend_is_uniform_on_the_widened_interval():
    children = crossed(ek.BlendCrossover(alpha=0.25), [[1.0], [3.0]], cls=ek.FloatVector)
    assert stats.kstest(children[:, 0, 0], stats.uniform(0.5, 3).cdf).pvalue > 1e-3
    assert np.allclose(children.sum(axis=1), 4)


@pytest.mark.parametrize("eta", [2, 15])
def test_sbx_spread_has_its_textbook_distribution(eta):
    operator = ek.SimulatedBinaryCrossover(eta=eta, probability_for_each=1)
    first, second = crossed(operator, [[1.0], [3.0]], cls=ek.FloatVector, bounds=(-1e9, 1e9))[:, :, 0].T

    def cdf(spread):
        return np.where(spread <= 1, spread ** (eta + 1) / 2, 1 - spread ** -(eta + 1) / 2)

    assert stats.kstest(np.abs(first - second) / 2, cdf).pvalue > 1e-3
    assert np.allclose(first + second, 4)
    assert (first < second).mean() == pytest.approx(0.5, abs=0.03)


def test_sbx_crosses_its_share_of_genes():
    operator = ek.SimulatedBinaryCrossover(probability_for_each=0.2)
    assert (crossed(operator, [[1.0], [3.0]], cls=ek.FloatVector)[:, 0] != 1).mean() == pytest.approx(0.2, abs=0.02)
