import numpy as np
import pytest

import eckity_like as ek


class Clear(ek.GeneticOperator):
    repairs = True

    def apply_batch(self, genomes):
        matrix = np.array(genomes.for_batch_function())
        matrix[:, 0] = 0
        return matrix


class Ones(ek.SimpleIndividualEvaluator):
    higher_is_better = True

    def __init__(self, **recipe):
        self.recipe = recipe

    def evaluate_individual(self, individual):
        return sum(individual.vector)

    def default_creator(self):
        return ek.GABitStringVectorCreator(12)

    def default_recipe(self):
        return ek.Recipe(**self.recipe)


def whole_recipe():
    return Ones(
        operators=[ek.BitStringVectorFlipMutation(), Clear()],
        selection=ek.RankSelection(),
        breeder=ek.MuPlusLambdaBreeder(),
        population_size=9,
        generations=7,
    )


def parts(algorithm):
    return [type(part).__name__ for part in algorithm.search_components()[2:]]


def test_a_recipe_supplies_every_default():
    sub = ek.Subpopulation(whole_recipe())
    algorithm = ek.SimpleEvolution(sub, random_seed=0).evolve()
    assert parts(algorithm) == ["RankSelection", "BitStringVectorFlipMutation", "Clear", "MuPlusLambdaBreeder"]
    assert (len(sub.individuals), algorithm.final_generation_) == (9, 7)


def test_a_recipes_repair_reaches_the_first_generation():
    sub = ek.Subpopulation(whole_recipe(), population_size=50)
    ek.SimpleEvolution(sub, max_generation=0, random_seed=0).evolve()
    assert {individual.vector[0] for individual in sub.individuals} == {0}


def test_what_the_user_states_wins():
    sub = ek.Subpopulation(whole_recipe(), selection_methods=[ek.TournamentSelection()], population_size=5)
    algorithm = ek.SimpleEvolution(sub, breeder=ek.SimpleBreeder(), max_generation=2).evolve()
    assert parts(algorithm) == ["TournamentSelection", "BitStringVectorFlipMutation", "Clear", "SimpleBreeder"]
    assert (len(sub.individuals), algorithm.final_generation_) == (5, 2)


def test_the_users_own_operators_set_the_whole_recipe_aside():
    sub = ek.Subpopulation(whole_recipe())
    algorithm = ek.SimpleEvolution(sub, max_generation=1).evolve()
    sub.operators_sequence = [ek.BitStringVectorFlipMutation()]
    assert parts(algorithm.evolve()) == ["TournamentSelection", "BitStringVectorFlipMutation", "SimpleBreeder"]
    assert len(sub.individuals) == 200


def test_only_a_run_without_a_limit_stops_at_the_optimum():
    algorithm = ek.SimpleEvolution(ek.Subpopulation(Ones(optimum=12)), random_seed=0).evolve()
    assert algorithm.stop_reason_ == "converged"
    assert (algorithm.history_["best"] == 12).tolist() == [False] * algorithm.final_generation_ + [True]
    assert algorithm.set_params(max_generation=30).evolve().final_generation_ == 30


def test_a_recipe_may_end_in_a_local_search():
    sub = ek.Subpopulation(Ones(operators=[ek.BitStringVectorFlipMutation(), ek.LocalSearch(probability=1)]))
    assert ek.SimpleEvolution(sub, max_generation=1, random_seed=0).evolve().n_evaluations_ > 1000


@pytest.mark.parametrize("name", ["operators", "selection", "breeder", "population_size", "generations"])
def test_a_wrong_part_is_refused_by_name(name):
    with pytest.raises((TypeError, ValueError), match=name):
        ek.SimpleEvolution(ek.Subpopulation(Ones(**{name: "many"}))).evolve()


def test_one_plus_lambda_takes_a_recipes_mutations():
    sub = ek.Subpopulation(Ones(operators=[ek.UniformCrossover(), Clear()]), individuals=[[0] * 12])
    assert ek.OnePlusLambda(sub, max_generation=100, random_seed=0).evolve().execute() == [0] + [1] * 11


def test_a_built_in_problem_minds_the_subpopulations_constraints():
    knapsack = ek.Knapsack(np.arange(1, 21), np.ones(20), 10)
    few = ek.Subpopulation(knapsack, constraints=lambda one: sum(one.vector) - 3)
    assert knapsack.items(ek.SimpleEvolution(few, max_generation=60, random_seed=0).evolve().best_of_run_) == [
        17,
        18,
        19,
    ]
