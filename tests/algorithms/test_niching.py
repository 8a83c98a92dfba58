import numpy as np
import pytest

import eckity_like as ek


class Table(ek.GeneticOperator):
    def __init__(self, children):
        self.children = children

    def apply(self, individuals):
        individuals[0].vector[0] = self.children[individuals[0].vector[0]]
        return individuals


class AddMate(ek.GeneticOperator):
    def apply_batch(self, genomes):
        return genomes.matrix.reshape(-1, 2).sum(axis=1).repeat(2)[:, None]


def next_generation(genes, operator, fitness=lambda one: one.vector[0], **options):
    creator, seeds = ek.GAIntVectorCreator(1, bounds=(0, 99)), [[gene] for gene in genes]
    sub = ek.Subpopulation(fitness, creator, None, [operator], population_size=len(genes), individuals=seeds, **options)
    ek.SimpleEvolution(sub, breeder=ek.CrowdingBreeder(), max_generation=1, random_seed=0).evolve()
    return sorted(one.vector[0] for one in sub.individuals)


def test_a_child_competes_with_its_own_parent_only():
    children = {10: 11, 20: 19, 30: 31}
    assert next_generation(children, Table(children)) == [10, 19, 30]
    assert next_generation(children, Table(children), higher_is_better=True) == [11, 20, 31]


def test_a_child_wins_a_tie_and_beats_a_failure():
    children = {10: 11, 20: 30, 40: 21}
    scores = {10: 1, 11: 1, 20: 1, 30: np.nan, 40: np.nan, 21: 5}
    assert next_generation(children, Table(children), lambda one: scores[one.vector[0]]) == [11, 20, 21]


def test_clones_are_dropped():
    children = {10: 10, 20: 10, 30: 5, 40: 5}
    assert next_generation(children, Table(children)) in ([5, 10, 20, 30], [5, 10, 20, 40])


def test_a_selection_chooses_the_mates():
    options = {"selection_methods": ek.ElitismSelection(1), "higher_is_better": True}
    assert next_generation([1, 2, 30], AddMate(arity=2), **options) == [31, 32, 60]


@pytest.mark.parametrize("size", [1, 2, 7])
def test_the_size_stays_and_the_best_never_worsens(size):
    sub = ek.Subpopulation(lambda one: sum(one.vector), ek.GABitStringVectorCreator(20), population_size=size)
    algo = ek.SimpleEvolution(sub, breeder=ek.CrowdingBreeder(), max_generation=20, random_seed=0).evolve()
    assert len(sub.individuals) == size
    assert algo.history_["best"].is_monotonic_decreasing
    assert algo.history_["best"].iloc[-1] < algo.history_["best"].iloc[0]
