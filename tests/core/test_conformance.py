"""check_operator and check_creator pass good parts, and name what is wrong with bad ones."""

import random
import threading

import numpy as np
import pytest

import eckity_like as ek

FLOATS = ek.GAFloatVectorCreator(5)


class Word(ek.Individual):
    def __init__(self, letters):
        self.letters = letters


class Words(ek.Creator):
    def __init__(self, make=lambda: Word(random.choices("abc", k=9))):
        self.make = make

    def create_individuals(self, n_individuals, higher_is_better):
        return [self.make() for _ in range(n_individuals)]


class Setting(ek.GeneticOperator):
    """Sets the first gene to what a function of the operator returns."""

    calls = 0

    def __init__(self, value):
        super().__init__(probability=0.01)
        self.value = value

    def apply(self, individuals):
        self.calls += 1
        individuals[0].vector[0] = self.value(self, individuals[0])
        return individuals


class Remembered(Setting):
    checkpointed_attributes = ("calls",)


class InPlace(ek.GeneticOperator):
    def apply_batch(self, genomes):
        genomes.genes[:, 0] = self.rng.random(len(genomes))
        return genomes


class Typo(ek.GeneticOperator):
    def apply(self, individuals):
        individuals[0].letters[np.random.randint(9)] = random.choice("abc")
        return individuals


class Forgetful(Word):
    def clone(self):
        return Forgetful(self.letters[1:])


@pytest.mark.parametrize(
    ("operator", "creator"),
    [
        (ek.VectorKPointsCrossover(0.5), ek.GABitStringVectorCreator(9)),
        (ek.PolynomialMutation(), FLOATS),
        (ek.OrderCrossover(), ek.GAPermutationCreator(6)),
        (ek.SubtreeCrossover(), ek.HalfCreator(function_set=[ek.f_add, ek.f_mul], terminal_set=["x", "y"])),
        (Typo(), Words()),
        (Setting(lambda operator, one: one.get_pure_fitness() * operator.rng.random()), FLOATS),
        (Remembered(lambda operator, one: 1 / operator.calls), FLOATS),
    ],
    ids=lambda part: type(part).__name__,
)
def test_good_parts_pass_and_are_left_as_they_were(operator, creator):
    before, state = dict(vars(operator)), random.getstate()
    ek.check_operator(operator, creator)
    assert (vars(operator), random.getstate()) == (before, state)


def test_a_creator_may_take_its_terminals_from_an_evaluator():
    with pytest.raises(ValueError, match="terminal"):
        ek.check_creator(ek.HalfCreator())
    ek.check_creator(ek.HalfCreator(), ek.RegressionEvaluator([[0.0], [1.0]], [0, 1]))


@pytest.mark.parametrize(
    ("operator", "complaint"),
    [
        (Setting(lambda operator, one: np.random.default_rng().random()), "different results from one seed"),
        (Setting(lambda operator, one: 1 / operator.calls), "checkpointed_attributes"),
        (Setting(lambda operator, one: one.vector[0]), "never changed"),
        (Setting(lambda operator, one: one.vector[0] + 0.1), "outside its bounds"),
        (InPlace(), "Edit a copy"),
        (ek.GeneticOperator(), "must define apply"),
    ],
)
def test_a_bad_operator_is_named(operator, complaint):
    with pytest.raises((AssertionError, ValueError, TypeError), match=f"{type(operator).__name__}.*{complaint}"):
        ek.check_operator(operator, FLOATS)


class Locked(Word):
    lock = None

    def __getstate__(self):
        return {"lock": threading.Lock()}


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda: Word([random.Random().random()]), "different individuals from one seed"),
        (lambda: Word(["a"]), "equal individuals"),
        (lambda: Forgetful([random.random()] * 30), "differ from their clone"),
        (lambda: Locked([random.random()]), "cannot go to a worker"),
    ],
)
def test_a_bad_creator_is_named(make, complaint):
    with pytest.raises(AssertionError, match=f"Words.*{complaint}"):
        ek.check_creator(Words(make))
