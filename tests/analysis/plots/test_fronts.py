import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import eckity_like as ek


def test_every_form_of_a_front_gives_its_points():
    run = ek.NSGA2Evolution(ek.Subpopulation(ek.ZDT1(3), population_size=10), max_generation=3, random_seed=0).evolve()
    points = [one.get_pure_fitness() for one in run.pareto_front_]
    for front in (run, run.pareto_front_, points, np.array(points), [*points, (np.nan, 1), (0, np.inf)]):
        (dots,) = ek.plot_pareto_front(front).collections
        assert np.array_equal(dots.get_offsets(), points)
    for several in ([run, run], [points, np.array(points)], {"a": run.pareto_front_, "b": run}):
        assert [len(dots.get_offsets()) for dots in ek.plot_pareto_front(several).collections] == [len(points)] * 2
    assert len(ek.plot_pareto_front({"pooled": [run, run]}).collections[0].get_offsets()) == 2 * len(points)


def test_frames_are_matched_by_their_columns():
    frame = pd.DataFrame({"cost": [1, 2], "risk": [9, 8]})
    ax = ek.plot_pareto_front(frame, reference=frame[["risk", "cost"]])
    assert [dots.get_offsets().tolist() for dots in ax.collections] == [[[1, 9], [2, 8]]] * 2
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("cost", "risk")


@pytest.mark.parametrize("count", [2, 3, 4])
def test_names_stay_text(count, odd_names, literal_texts):
    names = ["$\\x{$", "_y", "$z$", "w"][:count]
    ax = ek.plot_pareto_front(dict.fromkeys(odd_names, np.eye(count)), names=names)
    assert {*names, *odd_names} <= literal_texts(ax) and (ax.name == "3d") == (count == 3)


def test_parallel_axes_share_one_scale_between_fronts():
    ax = ek.plot_parallel_coordinates({"a": [[0, 10, 7], [1, 30, 7]], "b": [[4, 15, 7]]})
    heights = [[line[:, 1].tolist() for line in lines.get_segments()] for lines in ax.collections[:2]]
    assert heights == [[[0, 0, 0.5], [0.25, 1, 0.5]], [[1, 0.25, 0.5]]]
    assert [text.get_text() for text in ax.texts] == ["0", "4", "10", "30", "7", "7"]
    with pytest.raises(ValueError, match="in one dict"):
        ek.plot_parallel_coordinates(np.eye(3), ax=ax)


@pytest.mark.parametrize(
    ("front", "options", "message"),
    [
        ([1.0, 2.0], {}, "plot_convergence"),
        ([], {}, "no points"),
        ([[np.nan, 1]], {}, "finite"),
        ("front", {}, "table of numbers"),
        (np.eye(2), {"names": ["one"]}, "each of the 2 objectives"),
        (np.eye(2), {"reference": np.eye(3)}, "same objectives"),
        (np.eye(3), {"ax": Figure().add_subplot()}, 'projection="3d"'),
    ],
)
def test_refusals(front, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ek.plot_pareto_front(front, **options)


def trade_off(**options):
    points = ek.GAFloatVectorCreator(1, bounds=(0, 1))
    two = ek.Subpopulation(lambda one: (one.vector[0], -one.vector[0]), points, population_size=6, **options)
    return ek.NSGA2Evolution(two, max_generation=1, random_seed=0)


@pytest.mark.parametrize("plot", [ek.plot_pareto_front, ek.plot_parallel_coordinates])
@pytest.mark.filterwarnings("ignore:.*feasible")
def test_an_experiment_draws_each_setup_and_infeasible_fronts_are_marked(plot):
    experiment = ek.run_experiment({"free": trade_off(), "bound": trade_off(constraints=lambda one: 1.0)}, 2)
    assert [text.get_text() for text in plot(experiment).get_legend().get_texts()] == ["free", "bound (infeasible)"]
    lone = plot(experiment.pareto_front("bound"))
    assert lone.get_legend().get_texts()[0].get_text() == "front found (infeasible)"


def test_a_lone_front_is_in_a_legend_that_the_user_adds():
    ax = ek.plot_pareto_front([[1, 2], [2, 1]])
    assert ax.get_legend() is None
    assert [text.get_text() for text in ax.legend().get_texts()] == ["front found"]


@pytest.mark.parametrize("signs", [(1, 1, 1), (1, -1, 1), (-1, 1, 1), (1, 1, -1)])
def test_the_view_faces_the_front(signs):
    ax = ek.plot_pareto_front(np.random.default_rng(0).dirichlet([1, 1, 1], 50) * signs * [1, 1000, 0.01])
    a, e = np.radians([ax.azim, ax.elev])
    assert abs(np.dot(signs, [np.cos(e) * np.cos(a), np.cos(e) * np.sin(a), np.sin(e)])) / 3**0.5 > 0.95


def test_parallel_axes_have_only_their_own_names():
    assert not ek.plot_parallel_coordinates([[1, 2, 3], [3, 2, 1]]).get_xlabel()
