import random
from dataclasses import dataclass

import numpy as np
import pytest

import eckity_like as ek


class Usual(ek.Individual):
    def __init__(self, genes):
        self.genes = genes
        super().__init__(ek.SimpleFitness())


class NoBaseConstructor(ek.Individual):
    def __init__(self, genes):
        self.genes = genes


class NoFitness(ek.Individual):
    def __init__(self, genes):
        self.genes, self.fitness = genes, None


class Slotted(ek.Individual):
    __slots__ = ("genes",)

    def __init__(self, genes):
        self.genes = genes


@dataclass
class Record(ek.Individual):
    genes: list


class InArray(Usual):
    def __init__(self, genes):
        super().__init__(np.array(genes))


class AList(ek.Individual, list):
    def __init__(self, genes):
        self.extend(genes)

    genes = property(lambda self: self)


class OwnClone(Usual):
    def clone(self):
        return OwnClone(self.genes.copy())


KINDS = [Usual, NoBaseConstructor, NoFitness, Slotted, Record, InArray, AList, OwnClone]


@pytest.mark.parametrize("cls", KINDS)
def test_a_clone_shares_nothing(cls):
    one = cls([1, 2])
    first_id, twin = one.id, one.clone()
    twin.genes[0] = 9
    assert (type(twin), list(one.genes), list(twin.genes)) == (cls, [1, 2], [9, 2])
    assert twin.id != first_id == one.id


@pytest.mark.parametrize("cls", KINDS)
@pytest.mark.parametrize("by_lists", [False, True])
def test_any_kind_of_individual_evolves(cls, by_lists):
    class Zeros(ek.Creator):
        def create_individuals(self, n_individuals, higher_is_better):
            return [cls([0] * 4) for _ in range(n_individuals)]

    class Flip(ek.GeneticOperator):
        def apply(self, individuals):
            individuals[0].genes[random.randrange(4)] ^= 1
            return individuals

    class ByLists(ek.Breeder):
        def apply_breed(self, population):
            sub = population.sub_populations[0]
            children = [Flip().apply_operator([cls(list(sub.get_best_individual().genes))])[0] for _ in range(9)]
            sub.individuals = [*children, cls([0] * 4)]

    sub = ek.Subpopulation(lambda one: -sum(one.genes), Zeros(), operators_sequence=[Flip(0.5)], population_size=10)
    algorithm = ek.SimpleEvolution(sub, breeder=ByLists() if by_lists else None, max_generation=12, random_seed=0)
    assert list(algorithm.evolve().best_of_run_.genes) == [1] * 4
    assert all(one.get_pure_fitness() == -sum(one.genes) for one in sub.individuals)


def test_a_clone_has_its_own_fitness():
    one = ek.Individual(ek.SimpleFitness(3, True))
    twin = one.clone()
    assert twin.get_pure_fitness() == twin.get_augmented_fitness() == 3
    twin.set_fitness_not_evaluated()
    assert one.get_pure_fitness() == 3
    with pytest.raises(ValueError, match="no fitness yet"):
        twin.get_pure_fitness()


@pytest.mark.parametrize(("higher_is_better", "order"), [(False, [1, 2, np.nan]), (True, [2, 1, np.nan])])
def test_better_than(higher_is_better, order):
    ranked = [ek.Individual(ek.SimpleFitness(score, higher_is_better)) for score in order]
    assert [[a.better_than(b) for b in ranked] for a in ranked] == [[i < j for j in range(3)] for i in range(3)]


def test_repr_shows_the_genome_and_the_score():
    one = Usual([1, 2])
    one.fitness.set_fitness(0.5)
    assert repr(one) == "Usual(genes=[1, 2], fitness=0.5)"


def test_details_cannot_leak_into_every_fitness():
    with pytest.raises(TypeError):
        ek.SimpleFitness().details["note"] = 1


def test_a_user_may_keep_attributes_named_like_ours():
    one = ek.Individual(ek.SimpleFitness(1, higher_is_better=True))
    assert (one.feasible, one.higher_is_better) == (True, True)
    one.feasible = "maybe"
    assert one.clone().feasible == "maybe"
