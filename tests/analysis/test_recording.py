import itertools

import numpy as np
import pandas as pd
import pytest

import eckity_like as ek


def ones():
    return ek.Subpopulation(lambda one: sum(one.vector), ek.GABitStringVectorCreator(30), population_size=10)


def run(statistics, population=None, **options):
    return ek.SimpleEvolution(population or ones(), statistics, **{"max_generation": 6, "random_seed": 1, **options})


@pytest.mark.parametrize("limit", [None, 4, 25])
def test_a_column_describes_the_generation_of_its_row(limit):
    column = ek.HistoryColumn("least", lambda sub: min(sum(one.vector) for one in sub.individuals))
    history = run(column, max_evaluations=limit).evolve().history_
    assert history["least"].tolist() == history["best"].tolist()
    assert history.drop(columns="least").equals(run(None, max_evaluations=limit).evolve().history_)


def test_each_subpopulation_has_its_column():
    history = run(ek.HistoryColumn("m", ek.Subpopulation.get_average_fitness), [ones(), ones()]).evolve().history_
    np.testing.assert_allclose(history[["m_0", "m_1"]], history[["mean_0", "mean_1"]])


@pytest.mark.parametrize(
    ("statistics", "message"),
    [
        (ek.HistoryColumn("best", lambda sub: 1), "already has a column 'best'"),
        ([ek.DiversityStatistics(), ek.DiversityStatistics()], "already has a column 'diversity'"),
        (ek.HistoryColumn("a", lambda sub: [1, 2]), "one number for each name"),
        (ek.HistoryColumn("a", 3), "function must be"),
        (ek.HistoryColumn(len, "a"), "name must be"),
        (ek.CSVStatistics(None), "path must be"),
        (ek.CSVStatistics("."), "not a folder"),
        (ek.Statistics(), "must define write_statistics"),
    ],
)
def test_mistakes_are_named(statistics, message):
    with pytest.raises((TypeError, ValueError), match=message):
        run(statistics).evolve()


def test_a_failing_figure_leaves_the_run_resumable():
    calls = itertools.count(-3)
    algorithm = run(ek.HistoryColumn("a", lambda sub: 1 / next(calls)))
    with pytest.raises(ZeroDivisionError):
        algorithm.evolve()
    assert algorithm.evolve(resume=True).history_.drop(columns="a").equals(run(None).evolve().history_)


def test_the_file_equals_the_history_after_every_generation(tmp_path):
    name = 'naïve, "odd"\nname'
    algorithm = run([ek.CSVStatistics(tmp_path / "new" / "{seed}.csv"), ek.HistoryColumn(name, lambda sub: np.nan)])
    while not algorithm.finished:
        algorithm.evaluate(algorithm.ask())
        algorithm.tell()
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "new" / "1.csv"), algorithm.history_)


@pytest.mark.parametrize("from_file", [False, True])
def test_a_resumed_run_continues_its_file(tmp_path, from_file):
    def build():
        return run(ek.CSVStatistics(tmp_path / "a.csv"), checkpoint=tmp_path / "run")

    algorithm = build().set_params(max_evaluations=25).evolve()
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "a.csv"), algorithm.history_)
    (build() if from_file else algorithm).set_params(max_evaluations=None).evolve(resume=True)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "a.csv"), run(None).evolve().history_)


def test_another_runs_file_is_kept(tmp_path):
    path = tmp_path / "a.csv"
    first, other = run(ek.CSVStatistics(path)).evolve(), run(None, random_seed=2).evolve()
    other.set_params(statistics=ek.CSVStatistics(path), max_generation=9)
    for attempt in (first.evolve, lambda: other.evolve(resume=True)):
        with pytest.raises(FileExistsError, match="overwrite=True"):
            attempt()
    pd.testing.assert_frame_equal(pd.read_csv(path), first.history_)
    other.set_params(statistics__overwrite=True).evolve()
    pd.testing.assert_frame_equal(pd.read_csv(path), other.history_)


@pytest.mark.parametrize(
    ("creator", "distance"),
    [
        (ek.GABitStringVectorCreator(3), lambda a, b: np.mean(np.not_equal(a.vector, b.vector))),
        (ek.GAIntVectorCreator(9, bounds=(-2, 2)), lambda a, b: np.mean(np.not_equal(a.vector, b.vector))),
        (
            ek.GAFloatVectorCreator(2, bounds=[(0, 1), (-5, 5)]),
            lambda a, b: np.mean(np.abs(np.subtract(a.vector, b.vector)) / [1, 10]),
        ),
        (
            ek.MixedCreator({"r": ek.LogFloat(1, 100), "c": ek.Choice(["a", "b", "c"])}),
            lambda a, b: (abs(np.log10(a["r"] / b["r"])) / 2 + (a["c"] != b["c"])) / 2,
        ),
    ],
)
def test_diversity_is_the_mean_distance_over_all_pairs(creator, distance):
    sub = ek.Subpopulation(lambda one: 0, creator, population_size=12)
    row = run(ek.DiversityStatistics(), sub, max_generation=0).evolve().history_.iloc[0]
    distances = [distance(a, b) for a, b in itertools.combinations(sub.individuals, 2)]
    assert row["diversity"] == pytest.approx(np.mean(distances))
    assert row["unique_share"] == len(set(map(str, sub.individuals))) / 12


@pytest.mark.parametrize(
    ("creator", "seeds", "diversity"),
    [
        (ek.GAPermutationCreator(4), [[0, 1, 2, 3], [2, 1, 0, 3], [1, 2, 3, 0]], 0),
        (ek.GAPermutationCreator(4), [[0, 1, 2, 3], [0, 2, 1, 3]], 0.5),
        (ek.GAPermutationCreator(4), [[0, 1, 2, 3]], 0),
        (ek.HalfCreator(terminal_set=["x", "y"]), ["x + y", "x + y"], 0),
        (ek.HalfCreator(terminal_set=["x", "y"]), ["x + y", "x * y"], 1 / 3),
        (ek.HalfCreator(terminal_set=["x", "y"]), ["x", "y"], 1),
    ],
)
def test_known_diversities(creator, seeds, diversity):
    sub = ek.Subpopulation(lambda one: 0, creator, population_size=len(seeds), individuals=seeds)
    history = run(ek.DiversityStatistics(), sub, max_generation=0).evolve().history_
    assert history["diversity"].item() == pytest.approx(diversity)


class Roster(ek.Individual):
    def __init__(self, shifts):
        self.shifts = shifts


@pytest.mark.parametrize(
    "hold",
    [
        lambda rows: ek.Vector(vector=[*"".join(rows)]),
        lambda rows: ek.Vector(vector=[(letter, 1) for letter in "".join(rows)]),
        lambda rows: Roster(list(map(list, rows))),
        lambda rows: Roster({day: list(row) for day, row in enumerate(rows)}),
        lambda rows: Roster(pd.DataFrame(list(map(list, rows)))),
        lambda rows: Roster({(cell, letter) for cell, letter in enumerate("".join(rows))}),
    ],
)
def test_diversity_looks_inside_genomes_of_any_kind(hold):
    sub = ek.Subpopulation(lambda one: 0, None, None, [], individuals=[hold(["ab", "cd"]), hold(["ab", "ce"])])
    sub.population_size = 2
    assert run(ek.DiversityStatistics(), sub, max_generation=0).evolve().history_["diversity"].item() == 0.25
    assert run(ek.DiversityStatistics(lambda a, b: 7), sub, max_generation=0).evolve().history_["diversity"].item() == 7
