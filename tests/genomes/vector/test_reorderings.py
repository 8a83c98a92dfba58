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


def order_child(own, other, start, end):
    rest = [gene for gene in other[end:] + other[:end] if gene not in own[start:end]]
    n_after = len(own) - end
    return rest[n_after:] + own[start:end] + rest[:n_after]


def mapped_child(own, other, start, end):
    child = own.copy()
    for place in [*range(start), *range(end, len(own))]:
        gene = other[place]
        while gene in own[start:end]:
            gene = other[own.index(gene)]
        child[place] = gene
    return child


def swapped(genes, i, j):
    return [genes[j] if place == i else genes[i] if place == j else gene for place, gene in enumerate(genes)]


def inverted(genes, i, j):
    i, j = sorted((i, j))
    return genes[:i] + genes[i : j + 1][::-1] + genes[j + 1 :]


def inserted(genes, i, j):
    rest = genes[:i] + genes[i + 1 :]
    return [*rest[:j], genes[i], *rest[j:]]


def assert_outcomes(operator, parents, outcomes, cls=ek.PermutationVector):
    genomes = pack([cls(vector=genes) for genes in parents]).take(np.tile(np.arange(len(parents)), 3000))
    seen = Counter(map(tuple, operator.apply_batch(genomes).matrix.reshape(3000, -1).tolist()))
    expected = Counter(map(tuple, outcomes))
    assert seen.keys() == expected.keys()
    shares = [3000 * count / expected.total() for count in expected.values()]
    assert stats.chisquare([seen[outcome] for outcome in expected], shares).pvalue > 1e-4


@pytest.mark.parametrize(
    ("operator", "child"), [(ek.OrderCrossover(), order_child), (ek.PartiallyMappedCrossover(), mapped_child)]
)
@pytest.mark.parametrize(("cls", "values"), [(ek.PermutationVector, range(7)), (ek.IntVector, range(1, 700, 100))])
@pytest.mark.parametrize("seed", range(3))
def test_crossovers_match_plain_python(operator, child, cls, values, seed):
    rng = np.random.default_rng(seed)
    a, b = rng.permutation(values).tolist(), rng.permutation(values).tolist()
    outcomes = [child(a, b, *cuts) + child(b, a, *cuts) for cuts in itertools.combinations(range(8), 2)]
    assert_outcomes(operator, [a, b], outcomes, cls)


@pytest.mark.parametrize(
    ("operator", "mutant"),
    [(ek.SwapMutation(), swapped), (ek.InversionMutation(), inverted), (ek.InsertionMutation(), inserted)],
)
def test_mutations_match_plain_python(operator, mutant):
    genes = [3, 0, 4, 1, 2]
    assert_outcomes(operator, [genes], [mutant(genes, *places) for places in itertools.permutations(range(5), 2)])


def test_permutation_crossover_refuses_repeated_genes():
    with pytest.raises(ValueError, match=r"OrderCrossover needs .* distinct values"):
        ek.OrderCrossover().apply([ek.IntVector(vector=[1, 1, 2]), ek.IntVector(vector=[1, 2, 1])])
