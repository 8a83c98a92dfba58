"""What students try first: each mistake gets an error that names the repair, and the rest just works."""

import random

import numpy as np
import pandas as pd
import pytest

import eckity_like as ek


def evolve(fitness=lambda one: 0, creator=None, operators=None, constraints=None, **options):
    creator = creator or ek.GABitStringVectorCreator(6)
    sub = ek.Subpopulation(fitness, creator, None, operators, population_size=10, constraints=constraints)
    return ek.SimpleEvolution(sub, **{"max_generation": 10, "random_seed": 0, **options}).evolve()


class Cross(ek.GeneticOperator):
    def apply(self, individuals):
        first, second = individuals
        return [first, second]


LETTERS = ek.GAVectorCreator(4, lambda one, index: random.choice("UDLR"))


@pytest.mark.parametrize(
    ("mistake", "repair"),
    [
        ({"max_generations": 3}, "SimpleEvolution got .* 'max_generations'. Try: max_generation"),
        ({"population_size": 3}, "population_size on the Subpopulation"),
        ({"fitness": sum}, "individual.vector"),
        ({"fitness": lambda one: ek.Evaluation(0, violation=[1, 2])}, "as inequalities"),
        ({"fitness": lambda one: ek.Evaluation(0, inequalities=[np.ones(2, bool), 1])}, "True or False"),
        ({"operators": [Cross()]}, "Cross worked on .* needs arity=2"),
        ({"operators": [ek.VectorNPointMutation(0.5)]}, "probability=0.5"),
        ({"operators": [ek.VectorNPointMutation()], "creator": LETTERS}, "mut_val_getter"),
        ({"creator": ek.GAVectorCreator(3, lambda: 1)}, r"gene_creator\(individual, index\)"),
    ],
)
def test_the_error_names_the_repair(mistake, repair):
    with pytest.raises((TypeError, ValueError), match=repair):
        evolve(**mistake)


@pytest.mark.parametrize("values", [[np.ones((2, 3)), -5, [2, -1]], np.full((2, 2, 2), 1.0)])
def test_constraints_may_have_any_shape_and_an_infeasible_result_says_so(values):
    for given in ({"fitness": lambda one: ek.Evaluation(0, inequalities=values)}, {"constraints": lambda one: values}):
        with pytest.warns(UserWarning, match="not feasible"):
            assert set(evolve(**given).history_["violation"]) == {8}


def test_the_history_follows_the_way_to_feasibility(recwarn):
    history = evolve(creator=ek.GABitStringVectorCreator(12), constraints=lambda one: sum(one.vector) - 1).history_
    assert history["violation"].is_monotonic_decreasing
    assert history["violation"].iloc[0] > history["violation"].iloc[-1] == len(recwarn) == 0


def test_a_target_that_cannot_stop_the_run_says_so():
    with pytest.warns(UserWarning, match="already beyond optimal=5"):
        evolve(termination_checker=ek.ThresholdFromTargetTerminationChecker(5))


class Roster(ek.Individual):
    def __init__(self, shifts):
        self.shifts = shifts


class Rosters(ek.Creator):
    def __init__(self, hold):
        self.hold = hold

    def create_individuals(self, n_individuals, higher_is_better):
        return [Roster(self.hold(self.rng.integers(0, 4, (3, 5)))) for _ in range(n_individuals)]


class Bump(ek.GeneticOperator):
    def __init__(self, step):
        self.step = step

    def apply(self, individuals):
        individuals[0].shifts += self.step
        return individuals


@pytest.mark.parametrize("hold", [pd.DataFrame, np.transpose, lambda a: pd.Series(a[0], list("abcde"))])
def test_tables_and_arrays_compare_by_value(hold):
    ek.check_operator(Bump(1), Rosters(hold))
    assert evolve(creator=Rosters(hold), operators=[Bump(0)], noisy=False).n_evaluations_ == 10
    assert evolve(creator=Rosters(hold), operators=[Bump(1)], noisy=False).n_evaluations_ == 100
