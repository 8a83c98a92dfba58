import itertools

import numpy as np
import pytest
from scipy import stats

import eckity_like as ek
from eckity_like.core.streams import Stream


@pytest.fixture(autouse=True)
def seeded():
    with Stream(0):
        yield


def scored(scores, higher_is_better=False):
    return [ek.IntVector(ek.SimpleFitness(s, higher_is_better), vector=[row]) for row, s in enumerate(scores)]


def chosen(selection, scores, count=6000, higher_is_better=False):
    return selection.select_batch(ek.Batch.from_individuals(scored(scores, higher_is_better)), count).genomes.matrix[
        :, 0
    ]


def assert_shares(rows, shares):
    counts, shares = np.bincount(rows, minlength=len(shares)), np.array(shares) / sum(shares)
    assert not counts[shares == 0].any()
    assert stats.chisquare(counts[shares > 0], len(rows) * shares[shares > 0]).pvalue > 1e-3


@pytest.mark.parametrize("size", [1, 2, 4])
@pytest.mark.parametrize("replace", [True, False])
@pytest.mark.parametrize("sign", [1, -1])
def test_tournament_matches_the_count_of_all_tournaments(size, replace, sign):
    costs, ranks, wins = [3, np.nan, 1, np.inf, 1], [1, 3, 0, 2, 0], [0] * 5
    for drawn in itertools.product(range(5), repeat=size) if replace else itertools.permutations(range(5), size):
        wins[min(drawn, key=ranks.__getitem__)] += 1
    assert_shares(chosen(ek.TournamentSelection(size, replace), sign * np.array(costs), 6000, sign < 0), wins)


def test_a_tournament_of_everyone_picks_the_best():
    assert set(chosen(ek.TournamentSelection(9, replace=False), [np.nan, 1, 2])) == {1}


@pytest.mark.parametrize(
    ("selection", "scores", "shares"),
    [
        (ek.RandomSelection(), [1, 2, np.nan], [1, 1, 1]),
        (ek.RankSelection(), [np.nan, 1, 200], [0, 2, 1]),
        (ek.RankSelection(1.5), [3, 2, 1], [0.5, 1, 1.5]),
        (ek.RankSelection(), [1, 1, 5, 9], [5, 5, 2, 0]),
        (ek.TruncationSelection(0.5), [np.nan, 1, 2, 3, 4], [0, 1, 1, 1, 0]),
        (ek.ElitismSelection(2), [np.nan, 3, 2, 1], [0, 0, 1, 1]),
    ],
)
def test_shares(selection, scores, shares):
    assert_shares(chosen(selection, scores), shares)


@pytest.mark.parametrize("selection", [ek.TruncationSelection(0.1), ek.ElitismSelection(1)])
def test_ties_at_the_cut_are_broken_at_random(selection):
    assert_shares([chosen(selection, [1, 1, 2, 1], 1)[0] for _ in range(200)], [1, 1, 0, 1])


def test_elitism_appends_clones_of_the_best_in_order():
    source = scored([1, 3, np.nan, 2], higher_is_better=True)
    elites = ek.ElitismSelection(2).select(source, [])
    assert [(one.vector, one.get_pure_fitness()) for one in elites] == [([1], 3), ([3], 2)]
    assert elites[0].vector is not source[1].vector
    assert ek.ElitismSelection(0).select(source, []) == []


@pytest.mark.parametrize(
    ("selection", "name"),
    [
        (ek.TournamentSelection(0), "tournament_size"),
        (ek.TournamentSelection(2, "no"), "replace"),
        (ek.RankSelection(3), "pressure"),
        (ek.TruncationSelection(0), "fraction"),
        (ek.ElitismSelection(-1), "num_elites"),
        (ek.EpsilonLexicaseSelection(-1), "epsilon"),
    ],
)
def test_wrong_parameters_are_named(selection, name):
    with pytest.raises(ValueError, match=f"{type(selection).__name__}: {name} must"):
        selection.select(scored([1, 2]), [])
