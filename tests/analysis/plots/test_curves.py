import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from matplotlib.figure import Figure

import eckity_like as ek
from eckity_like.analysis.plots.histories import quantiles, steps

INF, NAN = np.inf, np.nan


def history(values, evaluations=None, **more):
    generations = np.arange(len(values))
    evaluations = 10 * generations + 10 if evaluations is None else evaluations
    return pd.DataFrame({"generation": generations, "n_evaluations": evaluations, "best_of_run": values, **more})


def band(ax):
    points = pd.DataFrame(ax.collections[0].get_paths()[0].vertices).groupby(0)[1]
    return points.min().tolist(), points.max().tolist()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def ones(**options):
    return ek.Subpopulation(lambda ind: sum(ind.vector), ek.GABitStringVectorCreator(20), population_size=8, **options)


def test_one_run_is_its_history():
    run, ax = ek.SimpleEvolution(ones(), max_generation=4, random_seed=0).evolve(), Figure().add_subplot()
    assert ek.plot_convergence(run, ax=ax) is ax
    assert np.array_equal(ax.lines[0].get_xydata(), run.history_[["generation", "best_of_run"]])
    assert (ax.get_xlabel(), ax.get_ylabel(), len(ax.collections)) == ("generation", "best fitness so far", 0)
    ek.plot_convergence(run.history_, "mean", x="evaluations", ax=ax)
    assert np.array_equal(ax.lines[1].get_xydata(), run.history_[["n_evaluations", "mean"]])
    assert ax.lines[0].get_color() != ax.lines[1].get_color()


def test_a_run_that_stopped_keeps_its_last_value():
    runs = [history([8, 0]), history([9, 2]), history([7, 6, 5, 4])]
    ax = ek.plot_convergence(runs, band=1)
    assert ax.lines[0].get_ydata().tolist() == [8, 2, 2, 2]
    assert band(ax) == ([7, 0, 0, 0], [9, 6, 5, 4])
    assert band(ek.plot_convergence(runs)) == ([7.5, 1, 1, 1], [8.5, 4, 3.5, 3])
    assert not ek.plot_convergence(runs, band=0).collections


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.tuples(st.integers(0, 5), st.integers(-9, 9)), min_size=1, max_size=6), min_size=1, max_size=5)
)
def test_different_grids_agree_with_a_naive_lookup(runs):
    frames = [history([value for _, value in run], np.cumsum([cost for cost, _ in run])) for run in runs]
    grid, values = steps(frames, "n_evaluations", "best_of_run")
    assert grid[0] == max(run[0][0] for run in runs) and grid[-1] == max(f.n_evaluations.max() for f in frames)
    naive = [[f.best_of_run[f.n_evaluations <= x].iloc[-1] for x in grid] for f in frames]
    assert np.allclose(quantiles(values, [0.1, 0.5, 1]), np.quantile(naive, [0.1, 0.5, 1], axis=0))


def test_many_grids_are_thinned_but_keep_their_ends():
    grid, _ = steps([history(np.ones(900), 7 * np.arange(900) + n) for n in range(7)], "n_evaluations", "best_of_run")
    assert (len(grid), grid[0], grid[-1]) == (2000, 6, 6299)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_failed_run_counts_as_the_worst(sign):
    runs = [history(sign * np.array(values)) for values in ([NAN, NAN, NAN], [INF, 5, 4], [9, 3, 1])]
    ax = ek.plot_convergence(runs)
    assert np.array_equal(ax.lines[0].get_ydata(), sign * np.array([NAN, 5, 4]), equal_nan=True)
    assert band(ax)[sign > 0] == [ax.get_ylim()[sign > 0]] * 3


def test_nan_is_left_out_of_other_columns_and_huge_values_are_drawable():
    runs = [history([1e308, 1], own=own) for own in ([NAN, 1], [2, 2], [4, 6])]
    assert ek.plot_convergence(runs, "own").lines[0].get_ydata().tolist() == [3, 2]
    (ax := ek.plot_convergence(runs)).figure.draw_without_rendering()
    assert np.isfinite(ax.get_ylim()).all()


@pytest.mark.parametrize(
    ("values", "log", "scale"),
    [([9, 1], None, "linear"), ([9, 1e-5], None, "log"), ([9, 1e-5, 0], None, "symlog"), ([9, 1e-5], False, "linear"),
     ([9, 1], True, "log"), ([9, -1e-5], None, "linear")],
)  # fmt: skip
def test_scale(values, log, scale):
    assert ek.plot_convergence(history(values), log=log).get_yscale() == scale


def test_a_second_call_keeps_both_in_view():
    ax = ek.plot_convergence([history([INF, 5, 1e-6]), history([9, 4, 1e-5])])
    ek.plot_convergence(history([100, 0]), ax=ax)
    assert ax.get_yscale() == "symlog" and ax.get_ylim()[0] <= 0 and ax.get_ylim()[1] >= 100
    assert ek.plot_convergence(history([9, 1e-9]), ax=ax).get_yscale() == "symlog"


def test_an_experiment_is_split_by_setup_and_seed(odd_names, literal_texts):
    parts = [
        history([10 * n + seed, 10 * n], setup=name, seed=seed)
        for n, name in enumerate(odd_names)
        for seed in (4, 5, 9)
    ]
    frame = pd.concat(parts).sort_values("generation", ascending=False, kind="stable")
    before = frame.copy()
    for runs in (frame, dict(list(frame.groupby("setup", sort=False)))):
        ax = ek.plot_convergence(runs)
        assert [line.get_ydata().tolist() for line in ax.lines] == [[5, 0], [15, 10], [25, 20]]
        assert legend(ax) == odd_names
    assert set(odd_names) <= literal_texts(ax) and frame.equals(before)
    assert len(ax.legend(loc="lower left").get_texts()) == 3
    ax.figure.draw_without_rendering()


def test_an_experiment_with_recorded_diversity():
    setups = {
        f"{n} generations": ek.SimpleEvolution(ones(), max_generation=n, statistics=ek.DiversityStatistics())
        for n in (1, 3)
    }
    experiment = ek.run_experiment(setups, seeds=3)
    ax = ek.plot_diversity(experiment)
    medians = experiment.history.groupby(["setup", "generation"], observed=True).diversity.median()
    assert legend(ax) == list(setups)
    assert all(np.allclose(line.get_ydata(), medians[name]) for line, name in zip(ax.lines, setups, strict=True))


def test_several_subpopulations_and_several_objectives():
    both = ek.SimpleEvolution([ones(), ones()], max_generation=2, random_seed=0).evolve()
    ax = ek.plot_convergence(both, "best")
    assert legend(ax) == ["best_0", "best_1"] and np.array_equal(ax.lines[1].get_ydata(), both.history_.best_1)
    front = ek.NSGA2Evolution(ek.Subpopulation(ek.ZDT1(3), population_size=8), max_generation=2, random_seed=0)
    assert legend(ek.plot_convergence(front.evolve())) == ["best_f0", "best_f1"]
    front.indicators = ek.Hypervolume([2, 12])
    assert np.array_equal(ek.plot_convergence(front.evolve()).lines[0].get_ydata(), front.history_.hypervolume)


def test_diversity_and_size_start_at_zero():
    frame = history([2, 1], diversity=[0.9, 0.5], mean_size=[10, 30])
    for plot, values in ((ek.plot_diversity, [0.9, 0.5]), (ek.plot_size, [10, 30])):
        ax = plot(frame)
        assert ax.lines[0].get_ydata().tolist() == values and ax.get_ylim()[0] == 0 and ax.get_ylim()[1] > max(values)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda h: ek.plot_diversity({"mine": h}), r"'mine' has no .*statistics=ek.DiversityStatistics\(\)"),
        (lambda h: ek.plot_size(h), r"HistoryColumn\('mean_size'"),
        (lambda h: ek.plot_convergence(h, "bets"), "Its columns are .*best_of_run"),
        (lambda h: ek.plot_convergence(h, x="time"), "needs a column 'time'"),
        (lambda h: ek.plot_convergence(h, band=95), "band must be"),
        (lambda h: ek.plot_convergence(h, log="y"), "log must be"),
        (lambda h: ek.plot_convergence(h, ax=Figure()), "ax must be one matplotlib Axes"),
        (lambda h: ek.plot_convergence(pd.concat([h, h])), "generation twice"),
        (lambda h: ek.plot_convergence(h.drop(columns="generation")), "needs a column 'generation'"),
        (lambda h: ek.plot_convergence(h.drop(columns="n_evaluations"), x="evaluations"), "never falls"),
        (lambda h: ek.plot_convergence([]), "no runs"),
        (lambda h: ek.plot_convergence([1.0, 2.0]), "holds a float"),
        (lambda h: ek.plot_convergence(ek.SimpleEvolution(ones())), r"Call evolve\(\)"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(history([2, 1]))


@pytest.mark.parametrize("sign", [1, -1])
def test_infeasible_results_count_as_worst_and_are_named(sign):
    def run(values, violations):
        return history(sign * np.array(values), violation=violations)

    late, never = run([0, 9, 7], [2, 0, 0]), run([0, 1, 2], [3, 2, 1])
    runs = {"never": [never] * 3, "mostly": [late, never, run([8, 6, 5], [0, 0, 0])], "late": [late] * 3}
    ax = ek.plot_convergence(runs)
    np.testing.assert_array_equal([sign * line.get_ydata() for line in ax.lines], [[NAN] * 3, *[[NAN, 9, 7]] * 2])
    assert legend(ax) == ["never (never feasible)", "mostly (1 of 3 end infeasible)", "late (infeasible at first)"]
    assert ax.get_ylabel() == "best fitness so far"
    assert ek.plot_convergence(runs, "violation").lines[0].get_ydata().tolist() == [3, 2, 1]


@pytest.mark.filterwarnings("ignore:.*feasible")
def test_a_run_that_is_never_feasible_draws_no_fitness():
    run = ek.SimpleEvolution(ones(constraints=lambda ind: 1.0), max_generation=3, random_seed=0).evolve()
    for column in ("best_of_run", "best", "mean"):
        ax = ek.plot_convergence(run, column)
        assert np.isnan(ax.lines[0].get_ydata()).all()
        assert legend(ax) == [f"{column} (never feasible)"]


def test_a_best_that_worsens_is_not_called_the_best_so_far():
    assert ek.plot_convergence(history([5, 3, 4, 2])).get_ylabel() == "best fitness of each generation"


def test_x_is_any_column_that_never_falls():
    frame = history([5, 3, 2], hands=[0.1, 0.2, 0.4], luck=[1, 0, 1])
    ax = ek.plot_convergence(frame, x="hands")
    assert (ax.get_xlabel(), ax.lines[0].get_xdata().tolist()) == ("hands", [0.1, 0.2, 0.4])
    with pytest.raises(ValueError, match="'luck' that never falls"):
        ek.plot_convergence(frame, x="luck")


def test_idle_generations_are_left_out_unless_the_column_changes():
    frame = history([5, 3, 3, 3, 3, 3], [10, 20, 30, 30, 30, 30], mean=[9, 8, 7, 6, 5, 5])
    assert [line.get_xdata().max() for line in ek.plot_convergence(frame, ["best_of_run", "mean"]).lines] == [2, 4]


def test_objectives_of_different_scales_each_fill_the_axis():
    ax = ek.plot_convergence(history([1, 1, 1], best_f0=[900, 700, 500], best_f1=[3, 1, 1]), ["best_f0", "best_f1"])
    assert [line.get_ydata().tolist() for line in ax.lines] == [[1, 0.5, 0], [1, 0, 0]]
    assert legend(ax) == ["best_f0: 500 to 900", "best_f1: 1 to 3"]


def test_a_setup_without_sizes_is_only_named():
    ax = ek.plot_size({"fixed": history([2, 1]), "free": history([2, 1], mean_size=[4, 6])})
    assert [line.get_ydata().tolist() for line in ax.lines] == [[4, 6]]
    assert legend(ax) == ["free", "fixed (records no mean_size)"]
