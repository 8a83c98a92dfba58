import numpy as np
import pytest

import eckity_like as ek

BREEDERS = [ek.SimpleBreeder(), ek.MuPlusLambdaBreeder(), ek.MuCommaLambdaBreeder(), ek.SteadyStateBreeder()]


class Add(ek.GeneticOperator):
    def __init__(self, amount):
        self.amount = amount

    def apply_batch(self, genomes):
        return genomes.matrix + self.amount


def next_generation(breeder, amount, elitism_rate=0):
    """Breed once from the costs 10 to 13, each parent chosen equally often."""
    creator, seeds = ek.GAIntVectorCreator(1, bounds=(0, 99)), [[10], [11], [12], [13]]
    selection = ek.TruncationSelection(1)
    sub = ek.Subpopulation(lambda one: one.vector[0], creator, None, [Add(amount)], selection, elitism_rate, 4, seeds)
    ek.SimpleEvolution(sub, breeder=breeder, max_generation=1, random_seed=0).evolve()
    return sorted(one.vector[0] for one in sub.individuals)


@pytest.mark.parametrize(
    ("breeder", "amount", "elitism_rate", "survivors"),
    [
        (ek.SimpleBreeder(), 10, 0, [20, 21, 22, 23]),
        (ek.SimpleBreeder(), 10, 1, [10, 11, 12, 13]),
        (ek.MuPlusLambdaBreeder(), -2, 0, [8, 9, 10, 10]),
        (ek.MuPlusLambdaBreeder(1), 10, 0, [10, 11, 12, 13]),
        (ek.MuCommaLambdaBreeder(8), 10, 0, [20, 20, 21, 21]),
        (ek.MuCommaLambdaBreeder(8), 10, 0.25, [10, 20, 20, 21]),
        (ek.SteadyStateBreeder(4), 10, 0, [20, 21, 22, 23]),
    ],
)
def test_who_survives(breeder, amount, elitism_rate, survivors):
    assert next_generation(breeder, amount, elitism_rate) == survivors


@pytest.mark.parametrize(("breeder", "rate"), [(ek.SteadyStateBreeder(2), 0), (ek.SteadyStateBreeder(4), 0.5)])
def test_steady_state_replaces_the_worst_and_no_elite(breeder, rate):
    assert [gene for gene in next_generation(breeder, 10, rate) if gene < 20] == [10, 11]


@pytest.mark.parametrize("breeder", BREEDERS, ids=repr)
def test_one_elite_keeps_the_best_under_certain_mutation(breeder):
    mutation = ek.FloatVectorUniformNPointMutation(3)
    sub = ek.Subpopulation(lambda one: sum(one.vector), ek.GAFloatVectorCreator(3), None, [mutation], None, 0.001, 5)
    algorithm = ek.SimpleEvolution(sub, breeder=breeder, max_generation=30, random_seed=0).evolve()
    assert (np.diff(algorithm.history_["best"]) <= 0).all()
    assert sum(algorithm.execute()) == algorithm.best_of_run_.get_pure_fitness()


@pytest.mark.parametrize("breeder", [ek.MuCommaLambdaBreeder(3), ek.SteadyStateBreeder(5), ek.MuPlusLambdaBreeder(0)])
def test_a_wrong_number_of_offspring_is_refused(breeder):
    with pytest.raises(ValueError, match=f"{type(breeder).__name__}: n_offspring must"):
        next_generation(breeder, 1)


def test_an_override_of_apply_breed_wins_over_a_built_in():
    class Immigrant(ek.SimpleBreeder):
        def apply_breed(self, population):
            super().apply_breed(population)
            max(population.sub_populations[0].individuals, key=lambda one: one.vector).vector[0] = 0

    assert next_generation(Immigrant(), 10) == [0, 20, 21, 22]


@pytest.mark.parametrize("hook", ["apply_breed", "breed_batch", "choose_survivors"])
def test_wrong_results_name_the_class_and_the_hook(hook):
    with pytest.raises(TypeError, match=rf"Mine.{hook}\(\) must return"):
        next_generation(type("Mine", (ek.SimpleBreeder,), {hook: lambda *_: []})(), 1)
