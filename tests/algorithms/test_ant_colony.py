from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import linear_sum_assignment

import eckity_like as ek

N = 12
CITIES = np.exp(2j * np.pi * np.random.default_rng(0).permutation(N) / N)
CIRCLE = abs(CITIES - CITIES[:, None])
SHORTEST = pytest.approx(2 * N * np.sin(np.pi / N))
ROUND = np.angle(CITIES).argsort().tolist()


def tour_lengths(x, distances=CIRCLE):
    assert (np.sort(x, axis=1) == np.arange(len(distances))).all()
    return distances[x, np.roll(x, -1, axis=1)].sum(axis=1)


def orders(function=tour_lengths, length=N, **keywords):
    return ek.Subpopulation(function and ek.BatchEvaluator(function), ek.GAPermutationCreator(length), **keywords)


def run(subpopulation, generations=150, **parameters):
    return ek.AntColony(subpopulation, max_generation=generations, random_seed=0, **parameters).evolve()


def best(*arguments, **parameters):
    return run(*arguments, **parameters).best_of_run_.get_pure_fitness()


def next_orders(search):
    return np.array([one.vector for one in search.ask()])


@pytest.mark.parametrize("structure", [None, "tour", "path"])
def test_it_finds_a_tour_from_the_fitness_alone(structure):
    assert best(orders(), 400, structure=structure) == SHORTEST


@pytest.mark.parametrize("structure", [None, "assignment"])
def test_it_finds_an_assignment_from_the_fitness_alone(structure):
    costs = np.random.default_rng(0).integers(100, size=(10, 10))
    found = best(orders(lambda x: costs[np.arange(10), x].sum(axis=1), 10), 400, structure=structure)
    assert found == costs[linear_sum_assignment(costs)].sum()


@pytest.mark.parametrize("closed", [True, False])
@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("steered", [True, False])
def test_it_agrees_with_trying_every_order(closed, symmetric, steered):
    distances = np.random.default_rng(1).integers(1, 100, (7, 7))
    distances = distances + symmetric * distances.T

    def lengths(x):
        return distances[x[:, :-1], x[:, 1:]].sum(axis=1) + closed * distances[x[:, -1], x[:, 0]]

    shortest = lengths(np.array(list(permutations(range(7))))).min()
    assert best(orders(lengths, 7), 150, distances=distances if steered else None) == shortest


def test_steps_follow_the_power_of_the_distance_among_the_candidates():
    distances = np.array([[0, 1, 2, 3], [1, 0, 1, 1], [1, 1, 0, 1], [1, 1, 1, 0]])
    search = ek.AntColony(
        orders(None, 4, population_size=4000), distances=distances, beta=2, n_candidates=2, random_seed=0, noisy=False
    )
    search.tell(np.zeros(len(search.ask())))
    tours = next_orders(search)
    seconds = tours[tours[:, 0] == 0, 1]
    assert len(seconds) == pytest.approx(1000, rel=0.1)
    assert np.bincount(seconds, minlength=4) / len(seconds) == pytest.approx([0, 0.8, 0.2, 0], abs=0.04)


@pytest.mark.parametrize(
    ("structure", "symmetric", "cells"),
    [
        ("tour", None, {(2, 0), (0, 1), (1, 2), (0, 2), (1, 0), (2, 1)}),
        ("tour", False, {(2, 0), (0, 1), (1, 2)}),
        ("path", None, {(3, 2), (2, 0), (0, 1)}),
        ("path", True, {(3, 2), (2, 0), (0, 1), (0, 2), (1, 0)}),
        ("assignment", None, {(0, 2), (1, 0), (2, 1)}),
    ],
)
def test_the_trail_that_an_order_lays(structure, symmetric, cells):
    wanted = orders(lambda x: (x != [2, 0, 1]).sum(axis=1), 3, population_size=100)
    (trails,) = run(wanted, 1, structure=structure, symmetric=symmetric, evaporation=0.25)._trails
    assert set(map(tuple, np.argwhere(trails == 1))) == cells
    assert set(trails.flat) == {0.75, 1}


def test_distances_come_in_any_form_or_from_the_evaluator():
    class Tours(ek.BatchEvaluator):
        distances = CIRCLE

    def history(subpopulation, **parameters):
        return run(subpopulation, 3, **parameters).history_.to_csv()

    knowing = ek.Subpopulation(Tours(tour_lengths), ek.GAPermutationCreator(N))
    for form in (CIRCLE, CIRCLE.tolist(), pd.DataFrame(CIRCLE)):
        assert history(orders(), distances=form) == history(knowing) != history(orders())
    assert history(knowing, beta=0) == history(orders())
    assert not CIRCLE.diagonal().any()


def test_a_checkpoint_with_a_frame_of_distances_resumes(tmp_path):
    parameters = {"distances": pd.DataFrame(CIRCLE), "beta": 1, "evaporation": 1}
    run(orders(), 35, checkpoint=tmp_path / "run", **parameters)
    resumed = ek.AntColony(orders(), max_generation=60, random_seed=0, checkpoint=tmp_path / "run", **parameters)
    assert resumed.evolve(resume=True).history_.equals(run(orders(), 60, **parameters).history_)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.integers(1, 7).flatmap(lambda n: arrays(float, (n, n), elements=st.sampled_from([0, 1e-300, 1, 1e300, np.inf]))),
    st.sampled_from([1, 2, 7, 25]),
    st.integers(1, 9),
)
def test_any_distances_give_permutations(distances, size, n_candidates):
    flat = orders(lambda x: tour_lengths(x, np.zeros_like(distances)), len(distances), population_size=size)
    assert len(run(flat, 3, distances=distances, n_candidates=n_candidates).subpopulation.individuals) == size


def test_only_the_order_of_the_scores_matters():
    highest = run(orders(lambda x: -(2.0**70) * tour_lengths(x), higher_is_better=True), 20)
    assert highest.execute() == run(orders(), 20).execute()


def test_a_flat_fitness_keeps_the_ants_exploring():
    search = run(orders(lambda x: np.zeros(len(x))), 200)
    assert search._restarts == 2
    assert len({tuple(one.vector) for one in search.subpopulation.individuals}) > 12


def test_it_outlasts_failures_with_ask_and_tell():
    search = ek.AntColony(orders(None), distances=CIRCLE, max_generation=30, random_seed=0, noisy=False)
    while not search.finished:
        tours = next_orders(search)
        scores = np.where(tours[:, 0] < 4, np.nan, np.where(tours[:, 0] < 8, np.inf, tour_lengths(tours)))
        search.tell(scores * np.nan if search.generation_num < 3 else scores)
    assert search.best_of_run_.get_pure_fitness() == SHORTEST


@pytest.mark.parametrize("least", [0, 1])
def test_the_least_violation_comes_first(least):
    search = run(orders(lambda x: ek.Evaluation(tour_lengths(x), violation=least + x[:, 0])), 50, distances=CIRCLE)
    assert (search.execute()[0], search.best_of_run_.feasible) == (0, not least)
    assert search.best_of_run_.get_pure_fitness() == SHORTEST


def test_a_noisy_fitness():
    search = run(orders(lambda x: tour_lengths(x) + np.random.normal(0, 0.1, len(x))))
    assert search.noisy_
    assert tour_lengths(np.array([search.execute()]))[0] == SHORTEST


def test_a_seed_stays_and_leads_the_ants():
    search = run(orders(individuals=[ROUND]), 55)
    assert np.sort(search.subpopulation.batch.costs)[1] == SHORTEST


@pytest.mark.parametrize("kept", [1, 25, 40])
def test_edits_take_effect_and_the_size_comes_back(kept):
    search = run(orders(), 2)
    individuals = search.subpopulation.individuals
    individuals[:] = [individuals[row % 25].clone() for row in range(kept)]
    individuals[-1].vector = ROUND
    search.max_generation = 4
    after = search.evolve(resume=True).subpopulation
    assert (len(after.individuals), after.get_best_individual().vector) == (25, ROUND)


def test_repair_and_local_search():
    def from_zero(x):
        assert not x[:, 0].any()
        return tour_lengths(x)

    repair = ek.Repair(lambda one: np.roll(one.vector, -one.vector.index(0)).tolist())
    assert best(orders(from_zero, operators_sequence=[repair, ek.LocalSearch(probability=0.5)]), 50) == SHORTEST


class Tagged(ek.PermutationVector):
    pass


def test_a_subclass_keeps_its_attribute():
    class Creator(ek.GAPermutationCreator):
        def create_vector(self, individual):
            super().create_vector(individual)
            individual.tag = "kept"

    creator = Creator(N)
    creator.vector_type = Tagged
    search = run(ek.Subpopulation(ek.BatchEvaluator(tour_lengths), creator), 3)
    assert {(type(one), one.tag) for one in search.subpopulation.individuals} == {(Tagged, "kept")}


def test_other_genomes_are_refused():
    with pytest.raises(ValueError, match="AntColony needs permutations"):
        run(ek.Subpopulation(ek.BatchEvaluator(tour_lengths), ek.GAIntVectorCreator(N, bounds=(0, N - 1))))


@pytest.mark.parametrize(
    "parameters",
    [
        {"distances": CIRCLE[1:]},
        {"distances": -CIRCLE},
        {"distances": CIRCLE * np.nan},
        {"distances": "far"},
        {"distances": pd.DataFrame(CIRCLE).iloc[::-1]},
        {"distances": CIRCLE, "structure": "assignment"},
        {"distances": CIRCLE, "beta": 0},
        {"beta": -1, "distances": CIRCLE},
        {"beta": 2},
        {"n_candidates": 0, "distances": CIRCLE},
        {"n_candidates": 5},
        {"structure": "loop"},
        {"symmetric": "yes"},
        {"symmetric": True, "structure": "assignment"},
        {"evaporation": 0},
        {"evaporation": 2},
    ],
)
def test_bad_parameters_are_refused_by_name(parameters):
    with pytest.raises(ValueError, match=f"AntColony: {next(iter(parameters))} must be"):
        run(orders(), **parameters)
