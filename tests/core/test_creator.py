import pytest

import eckity_like as ek


def members(creator):
    sub = ek.Subpopulation(lambda one: 1, creator, operators_sequence=[], population_size=4, higher_is_better=True)
    ek.SimpleEvolution(sub, max_generation=1, random_seed=0).evolve()
    return sub.individuals


def test_an_override_of_create_individuals_wins_over_a_built_in():
    class Numbered(ek.GABitStringVectorCreator):
        def create_individuals(self, n_individuals, higher_is_better):
            made = super().create_individuals(n_individuals, higher_is_better)
            for one in made:
                one.direction = one.fitness.higher_is_better
            return made

    assert [one.direction for one in members(Numbered(3))] == [True] * 4


def test_a_fitness_subclass_is_built_by_its_own_constructor():
    class Labelled(ek.SimpleFitness):
        def __init__(self, higher_is_better=False):
            super().__init__(higher_is_better=higher_is_better)
            self.unit = "m"

    fitness = members(ek.GAVectorCreator(3, fitness_type=Labelled))[0].fitness
    assert (fitness.unit, fitness.fitness, fitness.higher_is_better) == ("m", 1, True)


@pytest.mark.parametrize("hook", ["create_individuals", "create_batch"])
@pytest.mark.parametrize("result", [None, [ek.Individual()], [[0, 1]] * 4])
def test_wrong_results_name_the_class_and_the_hook(hook, result):
    with pytest.raises(TypeError, match=rf"Mine.{hook}\(\) must return a list of 4 Individual"):
        members(type("Mine", (ek.Creator,), {hook: lambda *_: result})())


def test_an_ordering_that_would_be_ignored_is_refused():
    class Shorter(ek.IntVector):
        def better_than(self, other):
            return self.size() < other.size()

    with pytest.raises(TypeError, match=r"Shorter.better_than\(\) would have no effect"):
        members(ek.GAVectorCreator(3, vector_type=Shorter))
