import subprocess
import sys

import numpy as np
import pytest

import eckity_like as ek

SELECTIONS = [
    ek.TournamentSelection(),
    ek.TournamentSelection(5, replace=False),
    ek.FitnessProportionateSelection(),
    ek.StochasticUniversalSelection(),
    ek.RankSelection(),
    ek.TruncationSelection(),
    ek.RandomSelection(),
    ek.ElitismSelection(3),
    ek.LexicaseSelection(),
    ek.EpsilonLexicaseSelection(),
]


def evolved(fitness, breeder=None, generations=4, seed=0, **parameters):
    sub = ek.Subpopulation(fitness, ek.GAIntVectorCreator(2, bounds=(0, 2)), **parameters)
    return ek.SimpleEvolution(sub, breeder=breeder, max_generation=generations, random_seed=seed).evolve()


@pytest.mark.parametrize("selection", SELECTIONS, ids=repr)
@pytest.mark.parametrize("size", [2, 7, 25])
def test_any_size_runs_with_any_selection_arity_and_breeder(selection, size):
    for breeder in (ek.SimpleBreeder(), ek.MuPlusLambdaBreeder(3), ek.MuCommaLambdaBreeder(), ek.SteadyStateBreeder()):
        algorithm = evolved(
            lambda one: ek.Evaluation([np.nan, 1, 2][one.vector[0]], case_errors=one.vector),
            breeder,
            operators_sequence=[ek.VectorKPointsCrossover(arity=3), ek.UniformCrossover(), ek.VectorNPointMutation()],
            selection_methods=[selection],
            population_size=size,
            individuals=[[0, 0], [1, 1]],
        )
        assert len(algorithm.population.sub_populations[0].individuals) == size
        assert set(algorithm.history_["best"]) == {1}


def test_with_nothing_feasible_the_least_violating_is_marked():
    best = evolved(lambda one: ek.Evaluation(-sum(one.vector), violation=1 + sum(one.vector))).best_of_run_
    assert (best.vector, best.feasible, best.fitness.violation) == ([0, 0], False, 1)


def test_the_seed_breaks_ties_between_equally_infeasible_individuals():
    def survivor(seed):
        tied = {"individuals": [[0, 0], [1, 1]], "population_size": 2, "operators_sequence": []}
        algorithm = evolved(lambda one: ek.Evaluation(0, violation=1), None, 1, seed, **tied)
        return algorithm.population.sub_populations[0].individuals[0].vector[0]

    survivors = list(map(survivor, range(12)))
    assert set(survivors) == {0, 1}
    assert survivors == list(map(survivor, range(12)))


def test_subpopulations_evolve_side_by_side():
    subs = [ek.Subpopulation(lambda one: sum(one.vector), ek.GABitStringVectorCreator(9)) for _ in range(2)]
    subs[1].higher_is_better = True
    algorithm = ek.SimpleEvolution(ek.Population(subs), max_generation=8, random_seed=0).evolve()
    assert [one.vector for one in algorithm.population.get_best_individuals()] == [[0] * 9, [1] * 9]


def test_a_vector_run_loads_no_heavy_package():
    script = """
import sys
import eckity_like as ek
for creator in ek.GABitStringVectorCreator(5), ek.GAFloatVectorCreator(5), ek.GAPermutationCreator(5):
    sub = ek.Subpopulation(lambda one: one.vector[0], creator, selection_methods=ek.RankSelection())
    ek.SimpleEvolution(sub, ek.MinimalPrintStatistics(), max_generation=2, random_seed=0).evolve().execute()
print({"numba", "pandas", "sklearn", "scipy"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("set()\n")


def test_execute_takes_an_input_called_self():
    trees = ek.Subpopulation(lambda tree: tree.size(), ek.FullCreator((0, 0), terminal_set=["self"]), population_size=2)
    assert ek.SimpleEvolution(trees, max_generation=0).evolve().execute(self=3) == 3
