import numpy as np
import pandas as pd
import pytest

import eckity_like as ek

CITIES = np.array([(0, 0), (1, 5), (2, 3), (3, 9)])


def paths(ax):
    return [line.get_xdata().tolist() for line in ax.lines]


@pytest.mark.parametrize(
    "tour", [[2, 0, 3, 1], [2, 0, 3, 1, 2], np.array([2.0, 0, 3, 1]), ek.PermutationVector(vector=[2, 0, 3, 1])]
)
def test_a_tour_is_closed_once(tour):
    ax = ek.plot_tour(CITIES, tour)
    assert np.array_equal(ax.lines[0].get_xydata(), CITIES[[2, 0, 3, 1, 2]]) and ax.get_aspect() == 1


def test_routes_leave_from_node_0_and_keep_their_numbers():
    ax = ek.plot_tour(CITIES, [[3, 1], [], [0, 2, 0]])
    assert paths(ax) == [[0, 3, 1, 0], [0, 2, 0]]
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["route 0", "route 2", "depot"]


def test_a_run_stands_for_its_best():
    tours = ek.Subpopulation(lambda ind: ind.vector[0], ek.GAPermutationCreator(4), population_size=4)
    run = ek.SimpleEvolution(tours, max_generation=1, random_seed=0).evolve()
    assert paths(ek.plot_tour(CITIES, run))[0][:-1] == run.best_of_run_.vector


def test_a_routing_run_stands_for_its_routes():
    problem = ek.VehicleRouting(np.linalg.norm(CITIES - CITIES[:, None], axis=2), [0, 1, 1, 1], 2)
    run = ek.SimpleEvolution(ek.Subpopulation(problem), max_generation=1, random_seed=0).evolve()
    assert paths(ek.plot_tour(CITIES, run)) == [[0, *route, 0] for route in problem.routes(run.best_of_run_)]


def test_names_stay_text(odd_names, literal_texts):
    ax = ek.plot_tour(pd.DataFrame(CITIES[:3], columns=["$\\east$", "north"]), range(3), labels=odd_names)
    assert {"$\\east$", "north", *odd_names} <= literal_texts(ax)


@pytest.mark.parametrize(
    ("cities", "tour", "message"),
    [
        (CITIES, [1, 2, 3, 4], "from 0 to 3, and the tour has 4"),
        (CITIES, [[1, -1]], "has -1"),
        (CITIES, [0, 1.5], "has 1.5"),
        (CITIES, [], "tour must be"),
        (CITIES, ek.PermutationVector(vector=[2, 0, 1]), r"problem.routes\(individual\)"),
        (np.eye(4), [0, 1], "two finite numbers"),
    ],
)
def test_refusals(cities, tour, message):
    with pytest.raises(ValueError, match=message):
        ek.plot_tour(cities, tour)
