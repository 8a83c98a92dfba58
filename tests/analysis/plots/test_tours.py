import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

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


TOWNS = pd.DataFrame({"x": [0, 4, 4, 0, 2], "y": [0, 0, 3, 3, 5]}, index=list("DABCE"))
ROADS = pd.DataFrame(np.linalg.norm(TOWNS.values[:, None] - TOWNS.values, axis=2), TOWNS.index, TOWNS.index)


@pytest.mark.parametrize("problem", [ek.TravellingSalesman(ROADS), ek.VehicleRouting(ROADS, [0, 1, 1, 1, 1], 2)])
def test_labelled_coordinates_may_be_in_any_order(problem):
    run = ek.SimpleEvolution(ek.Subpopulation(problem), max_generation=1, random_seed=0).evolve()
    expected = [line.get_xydata().tolist() for line in ek.plot_tour(TOWNS.to_numpy(), run).lines]
    for tour in (run, problem.names(run)):
        ax = ek.plot_tour(TOWNS.sort_index(), tour)
        assert [line.get_xydata().tolist() for line in ax.lines] == expected
        assert {text.get_text(): list(text.xy) for text in ax.texts} == TOWNS.T.to_dict("list")
    assert not ek.plot_tour(TOWNS, run, labels=False).texts
    with pytest.raises(ValueError, match="must have the labels of the distances"):
        ek.plot_tour(TOWNS.rename({"A": "Z"}), run)
    with pytest.raises(ValueError, match="the tour has 'Z'"):
        ek.plot_tour(TOWNS, ["A", "Z"])


def test_the_names_of_close_cities_do_not_overlap():
    ax = ek.plot_tour([(0, 0), (9, 9), *((5 + i / 50, 5) for i in range(5))], range(7), labels=["Somewhere"] * 7)
    ax.figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in ax.texts if text.get_text()]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * 7


def test_the_next_subplot_does_not_cover_the_legend():
    left, right = Figure(figsize=(9, 4)).subplots(1, 2)
    ek.plot_tour(TOWNS, [[1, 2], [3, 4]], ax=left).figure.draw_without_rendering()
    assert left.get_legend().get_window_extent().x1 < right.get_tightbbox().x0
