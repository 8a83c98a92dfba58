"""Operators as alternatives."""

from collections import Counter

import pytest

import eckity_like as ek


class Stamp(ek.GeneticOperator):
    """Adds its mark to the first gene of everyone in a group."""

    def __init__(self, mark, arity=1, probability=1.0):
        super().__init__(probability, arity)
        self.mark = mark

    def apply(self, individuals):
        assert len(individuals) == self.arity
        for individual in individuals:
            individual.vector[0] += self.mark
        return individuals


class Everyone(ek.SelectionMethod):
    def select_indices(self, batch, count):
        return [row % len(batch) for row in range(count)]


def offspring(operator, size=1200):
    vectors = ek.Subpopulation(
        lambda one: 0,
        ek.GAIntVectorCreator(3, bounds=(0, 5000)),
        operators_sequence=[operator],
        selection_methods=[Everyone()],
        elitism_rate=0,
        population_size=size,
        individuals=[[0, row, 0] for row in range(size)],
    )
    ek.SimpleEvolution(vectors, max_generation=1, random_seed=0).evolve()
    return [one.vector for one in vectors.individuals]


def test_exactly_one_applies_as_often_as_its_weight_says():
    marks = Counter(mark for mark, _, _ in offspring(ek.OneOf([Stamp(1), Stamp(10), Stamp(100)], [3, 1, 0])))
    assert marks.keys() == {1, 10}
    assert marks[1] == pytest.approx(900, abs=60)


def test_both_probabilities_count():
    marks = [mark for mark, _, _ in offspring(ek.OneOf([Stamp(1, probability=0.5)], probability=0.5))]
    assert sum(marks) == pytest.approx(300, abs=60)


@pytest.mark.parametrize("size", [2, 7, 25, 60])
def test_mixed_arities_lose_and_skip_nobody(size):
    children = offspring(ek.OneOf([Stamp(1), Stamp(10, 2), ek.OneOf([Stamp(100, 3)])]), size)
    assert len(children) == size
    assert {mark for mark, _, _ in children} <= {1, 10, 100}
    if size % 6 == 0:
        assert sorted(row for _, row, _ in children) == list(range(size))


@pytest.mark.parametrize(
    ("operator", "message"),
    [
        (ek.OneOf([]), "operators"),
        (ek.OneOf([len]), "operators"),
        (ek.OneOf([Stamp(1)], [1, 2]), "weights"),
        (ek.OneOf([Stamp(1)], [0]), "weights"),
        (ek.OneOf([Stamp(1), ek.SubtreeCrossover()]), "SubtreeCrossover"),
        (ek.OneOf([Stamp(9999)]), "Stamp.*invalid"),
    ],
)
def test_refusals(operator, message):
    with pytest.raises((TypeError, ValueError), match=message):
        offspring(operator, 4)


class Counting(ek.GeneticOperator):
    checkpointed_attributes = ("calls",)

    def start_run(self):
        self.calls = 0

    def apply(self, individuals):
        self.calls += 1
        individuals[0].vector[0] = self.calls
        return individuals


def test_the_state_of_an_alternative_is_checkpointed(tmp_path):
    def run(generations, **options):
        creator = ek.GAIntVectorCreator(1, bounds=(0, 999))
        counters = ek.Subpopulation(
            lambda one: -one.vector[0], creator, None, ek.OneOf([Counting()]), population_size=9
        )
        return ek.SimpleEvolution(counters, max_generation=generations, random_seed=0, **options).evolve(resume=True)

    run(2, checkpoint=tmp_path / "run")
    assert run(4, checkpoint=tmp_path / "run").history_.equals(run(4).history_)
