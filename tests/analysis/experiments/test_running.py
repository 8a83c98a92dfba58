import io
import os
import random
import sys

import cloudpickle
import numpy as np
import pandas as pd
import pytest

import eckity_like as ek

# Workers cannot import a test module.
cloudpickle.register_pickle_by_value(sys.modules[__name__])


def ga(fitness=lambda one: sum(one.vector), higher=True, constraints=None, **options):
    creator = ek.GABitStringVectorCreator(30)
    bits = ek.Subpopulation(fitness, creator, population_size=8, higher_is_better=higher, constraints=constraints)
    return ek.SimpleEvolution(bits, **{"max_generation": 3, **options})


def nsga(fitness, higher=False, **keywords):
    points = ek.GAFloatVectorCreator(2, bounds=(0, 1))
    subpopulation = ek.Subpopulation(fitness, points, population_size=8, higher_is_better=higher, **keywords)
    return ek.NSGA2Evolution(subpopulation, max_generation=2)


def noisy(one):
    return sum(one.vector) + random.random()


def test_each_run_is_the_one_made_by_hand_and_the_setup_is_untouched():
    own, state = ga(noisy, random_seed=99), random.getstate()
    experiment = ek.run_experiment({"object": own, "function": lambda seed: ga(noisy, random_seed=0)}, [5, 2])
    assert experiment.runs[["setup", "seed"]].values.tolist() == [
        [n, s] for n in ("object", "function") for s in (5, 2)
    ]
    for run in experiment.runs.itertuples():
        by_hand = ga(noisy, random_seed=run.seed).evolve()
        assert (run.best, run.n_evaluations) == (by_hand.best_of_run_.get_pure_fitness(), by_hand.n_evaluations_)
        assert experiment.best_of_run(run.setup, run.seed).vector == by_hand.best_of_run_.vector
    assert experiment.best_of_run("object").get_pure_fitness() == experiment.runs["best"].max()
    assert own.random_seed == 99 and not own.finished and random.getstate() == state
    assert "optimistic" in str(experiment.compare())


def test_processes_give_the_same_results_and_survive_failures(tmp_path):
    class Word(ek.Individual):
        def __init__(self, letters):
            self.letters = letters

        def count(self):
            return self.letters.count("a")

    class Words(ek.Creator):
        def create_individuals(self, n_individuals, higher_is_better):
            return [Word(random.choices("ab", k=9)) for _ in range(n_individuals)]

    def words(seed):
        return ek.SimpleEvolution(ek.Subpopulation(lambda word: word.count(), Words(), None, []), max_generation=1)

    def faulty(seed):
        return ga(lambda one: os._exit(1) if seed == 1 and os.getpid() != home else 1 / seed)

    home, method, good = os.getpid(), Word.count, {"noisy": ga(noisy), "words": words}
    keywords = {"seeds": 3, "measure": lambda algorithm: np.random.rand()}
    with pytest.raises(ek.ExperimentError, match=r"'faulty' failed with seed 0. ZeroDivisionError") as caught:
        ek.run_experiment({**good, "faulty": faulty}, n_jobs=2, folder=tmp_path, **keywords)
    assert "died" in str(caught.value.failures["faulty", 1]) and len(caught.value.experiment.runs) == 7
    expected = ek.run_experiment(good, **keywords)
    for other in (caught.value.experiment, ek.run_experiment(good, folder=tmp_path, **keywords)):
        assert other.runs[:6].drop(columns="seconds").equals(expected.runs.drop(columns="seconds"))
        assert other.history[: len(expected.history)].equals(expected.history)
        assert type(other.best_of_run("words")) is Word and Word.count is method
    assert expected.runs["measure"].nunique() == 3


def test_a_setup_that_never_works_is_given_up(capsys):
    with pytest.raises(ek.ExperimentError, match=r"'bad' failed with seed 0.*max_generation") as caught:
        ek.run_experiment({"bad": ga(max_generation=-1), "good": ga()}, 6)
    assert list(caught.value.failures) == [("bad", 0), ("bad", 1), ("bad", 2)]
    assert len(caught.value.experiment.runs) == 6 and capsys.readouterr().err.count("'bad' failed") == 1


def test_measures_become_columns_with_a_direction_of_their_own():
    def measure(algorithm):
        return {"zeros": np.int64(algorithm.best_of_run_.vector.count(0)), "label": "x"}

    experiment = ek.run_experiment({"up": ga(), "down": ga(higher=False)}, 6, measure=measure)
    assert (experiment.runs["zeros"] == 30 - experiment.runs["best"]).all()
    assert experiment.compare("zeros", higher_is_better=False).pairs["winner"].tolist() == ["up"]
    with pytest.raises(ValueError, match="others minimise"):
        experiment.compare()
    with pytest.raises(ValueError, match="which way 'zeros'"):
        experiment.compare("zeros")
    assert "down" in repr(experiment)


@pytest.mark.filterwarnings("ignore:No individual")
def test_infeasible_and_nan_runs_rank_last():
    setups = {"nan": ga(lambda one: np.nan), "<i>": ga(lambda one: 99, constraints=lambda one: 1), "sound": ga()}
    experiment = ek.run_experiment(setups, 2)
    assert experiment.compare().summary["n_failed"].to_dict() == {"sound": 0, "<i>": 2, "nan": 2}
    assert list(experiment.compare().summary.index) == ["sound", "<i>", "nan"]
    assert "&lt;i&gt;" in experiment._repr_html_()


@pytest.mark.filterwarnings("ignore:No individual")
def test_hypervolumes_share_one_reference_point():
    def corners(gain):
        return lambda one: (0, gain) if one.vector[0] < 0.5 else (10, gain + 10)

    directions = [False, True]
    setups = {
        "nan": nsga(lambda one: np.nan, directions),
        "infeasible": nsga(corners(50), directions, constraints=lambda one: 1),
        "low": nsga(corners(0), directions),
        "high": nsga(corners(10), directions),
    }
    experiment = ek.run_experiment(setups, 2)
    assert experiment.reference_point == (11, -2)
    medians = experiment.compare().summary["median"]
    assert medians.to_dict() == {"high": 11 * 12 + 10, "low": 11 * 2 + 10, "infeasible": -np.inf, "nan": -np.inf}
    assert [one.get_pure_fitness() for one in experiment.pareto_front("low")] == [(0, 0), (10, 10)]
    assert "median hypervolume" in repr(experiment)


def test_many_objectives_get_a_close_estimate():
    experiment = ek.run_experiment(nsga(lambda one: [0] * 7), 1)
    assert experiment.runs["hypervolume"].item() == pytest.approx(0.1**7, rel=0.02)


def test_different_objectives_are_not_compared():
    experiment = ek.run_experiment({"two": nsga(lambda one: one.vector), "one": ga()}, 1)
    with pytest.raises(ValueError, match="number or the directions"):
        experiment.compare()
    assert "two" in repr(experiment)


def test_each_run_has_its_own_files(tmp_path):
    setup = ga(checkpoint=tmp_path / "run.ckpt", statistics=ek.CSVStatistics(tmp_path / "log.csv"))
    for _ in range(2):
        experiment = ek.run_experiment({"a/b": setup, "A/B": setup}, 2)
        assert len(list(tmp_path.glob("run-*.ckpt"))) == len(list(tmp_path.glob("log-*.csv"))) == 4
    logged = pd.read_csv(next(tmp_path.glob("log-*-seed-1-*.csv")))
    assert logged["mean"].tolist() == experiment.history.query("setup == 'a/b' and seed == 1")["mean"].tolist()
    setup.max_generation = 1
    assert ek.run_experiment({"a/b": setup}, 1).runs["generations"].item() == 1


def test_numbers_and_tuples_become_names():
    experiment = ek.run_experiment({("GA", 0.5): ga(), 7: ga()}, 1)
    assert experiment.compare(baseline=7).pairs[["first", "second"]].values.tolist() == [["GA, 0.5", "7"]]
    assert experiment.best_of_run(("GA", 0.5)).vector == experiment.best_of_run("7", 0).vector


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"setups": {}}, "setups must be a dict"),
        ({"setups": {"a": ek.SimpleEvolution}}, "must be an algorithm"),
        ({"setups": {1: ga(), "1": ga()}}, "Two set-ups"),
        ({"setups": {ga: ga()}}, "name must be text"),
        ({"setups": ga(statistics=ek.MinimalPrintStatistics(output_stream=io.StringIO()))}, "output_stream"),
        ({"setups": {"a": lambda seed: None}}, "must return an algorithm"),
        ({"setups": {"a": lambda seed: ga().evolve()}}, "without evolve"),
        *[({"seeds": seeds}, "seeds must be") for seeds in (0, [], [-1], 2.5, True, "12", 10**12)],
        ({"seeds": [1, 1]}, "twice"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"folder": __file__}, "is a file"),
        ({"measure": "best"}, "measure must be a function"),
        ({"measure": lambda algorithm: None}, "measure must return"),
        ({"measure": lambda algorithm: {"best": 1}}, "Rename it"),
    ],
)
def test_refusals(keywords, message):
    with pytest.raises((ValueError, ek.ExperimentError), match=message):
        ek.run_experiment(**{"setups": ga(), "seeds": 1, **keywords})


@pytest.mark.parametrize("higher", [True, False])
@pytest.mark.filterwarnings("ignore:.*feasible")
def test_a_target_is_read_from_the_histories(higher):
    sign = 1 if higher else -1
    setups = {"free": {}, "infeasible": {"constraints": lambda one: 1.0}}
    setups = {name: ga(lambda one: sign * sum(one.vector), higher, **own) for name, own in setups.items()}
    experiment = ek.run_experiment(setups, 7)
    reached = experiment.history.query("setup == 'free' and abs(best_of_run) >= 20").groupby("seed").first()
    for value, column in {"n_evaluations": "n_evaluations", "generations": "generation"}.items():
        race = experiment.compare(value, target=20 * sign)
        assert race.success.summary["n_true"].to_dict() == {"free": len(reached), "infeasible": 0}
        assert race.summary.loc["free", "median"] == reached[column].reindex(range(7)).fillna(np.inf).median() < np.inf
    with pytest.raises(ValueError, match="With a target, value must be"):
        experiment.compare("seconds", target=1)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_error_in_measure_stops_the_experiment_and_is_named(n_jobs):
    with pytest.raises(ek.ExperimentError, match=r"^measure failed .* AttributeError") as caught:
        ek.run_experiment(dict.fromkeys("abcdefgh", ga()), 5, n_jobs=n_jobs, measure=lambda run: run.typo)
    assert len(caught.value.failures) <= n_jobs**2


def test_files_with_relative_paths_go_into_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ek.run_experiment(ga(statistics=ek.CSVStatistics("log.csv"), checkpoint="run.ckpt"), 2, folder="results")
    assert os.listdir() == ["results"]
    assert len(list(tmp_path.glob("results/log-*.csv"))) == 2


def test_a_measure_gives_the_success_of_operators():
    def rates(run):
        return run.operator_success_.set_index("operator")["success_rate"].to_dict()

    expected = rates(ga(lineage=True, random_seed=0).evolve())
    assert ek.run_experiment(ga(lineage=True), 1, measure=rates).runs.loc[0, list(expected)].to_dict() == expected
