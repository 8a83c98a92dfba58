import importlib
import json
import os
import shutil
import subprocess
import sys
import warnings
import zipfile
from pathlib import Path

import pytest

import eckity_like as ek

FIXTURE = Path(__file__).with_name("version_1")

NOTEBOOK = """
import functools, math, re, threading
import numpy as np, pandas as pd
import eckity_like as ek
from random import gauss

WEIGHTS = np.ones(5000)
TABLE = pd.DataFrame({"cost": [1.0, 2.0], "name": ["a", "b"]})
WORDS = {"x", "y", "z"}
LOCK = threading.Lock()
ODDS = re.compile("a+"), {"k": 1}.keys(), math.sin, np.exp, functools.partial(max, 4)

@functools.cache
def bonus(count):
    return count * 1

class Score(ek.SimpleIndividualEvaluator):
    floor = 0

    def __init__(self, scale):
        self._scale = scale

    def evaluate_individual(self, one, extra=0):
        with LOCK:
            total = sum(WEIGHTS[i] * gene for i, gene in enumerate(one.vector)) + gauss(0, 1)
        return self._scale(total) + bonus(len(WORDS) + len(ODDS)) + TABLE["cost"].sum() + self.floor + extra

def times(factor):
    return lambda x: x * factor

creator = ek.GABitStringVectorCreator(9)
bits = ek.Subpopulation(Score(times(2)), creator, None, [ek.BitStringVectorFlipMutation(0.5)], population_size=6)
algorithm = ek.SimpleEvolution(bits, max_generation=2)
measure = lambda algorithm: 1.5
"""

CHANGES = [
    ("max_generation=2", "max_generation=3"),
    ("max_generation=2", "max_generation=2, termination_checker=ek.BestFitnessStagnationTerminationChecker(9)"),
    ("Mutation(0.5)", "Mutation(0.6)"),
    ("Creator(9)", "Creator(8)"),
    ("population_size=6", "population_size=6, individuals=[[1] * 9]"),
    ("np.ones(5000)", "np.ones(5000); WEIGHTS[2500] = 2"),
    ("[1.0, 2.0]", "[1.0, 2.5]"),
    ('"z"', '"w"'),
    ("count * 1", "count + 1"),
    ('"a+"', '"b+"'),
    ('"k"', '"j"'),
    ("math.sin", "math.cos"),
    ("np.exp", "np.log"),
    ("max, 4", "max, 5"),
    ("floor = 0", "floor = 1"),
    ("extra=0", "extra=1"),
    ("* gene", "- gene"),
    ("times(2)", "times(3)"),
    ("1.5", "2.5"),
    ("measure =", "algorithm.register('init', lambda *_: None); measure ="),
    ("measure =", "creator.fitness_type = ek.NSGA2Fitness; measure ="),
    ("measure =", "algorithm.set_params(population__selection_methods__0__tournament_size=2); measure ="),
]


def run_notebook(text, folder):
    cells = {"__name__": "__main__"}
    exec(text, cells)  # noqa: S102
    return ek.run_experiment({"it": cells["algorithm"]}, 1, folder=folder, measure=cells["measure"]).runs


def contents(folder):
    return {path: path.read_bytes() for path in folder.glob("*/*.zip")}


def ga(fitness, **options):
    bits = ek.Subpopulation(fitness, ek.GABitStringVectorCreator(20), population_size=6)
    return ek.SimpleEvolution(bits, max_generation=2, **options)


@pytest.fixture(autouse=True)
def no_unexpected_change():
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        yield


@pytest.mark.parametrize(("old", "new"), CHANGES)
def test_a_changed_setup_is_run_again_and_the_earlier_runs_stay(old, new, tmp_path):
    first, stored = run_notebook(NOTEBOOK, tmp_path), contents(tmp_path)
    with pytest.warns(UserWarning, match="'it' has changed, so it is run again"):
        run_notebook(NOTEBOOK.replace(old, new), tmp_path)
    assert len(contents(tmp_path)) == 2 and stored.items() < contents(tmp_path).items()
    assert run_notebook(NOTEBOOK, tmp_path).equals(first)


def test_comments_and_the_way_of_running_are_no_change(tmp_path):
    edited = "\n\nother = 1  # note\n" + NOTEBOOK.replace("generation=2", "generation=2, random_seed=5, max_workers=1")
    assert run_notebook(NOTEBOOK, tmp_path).equals(run_notebook(edited, tmp_path))


@pytest.mark.parametrize(
    "fitness", ["import rules\nf = lambda one: rules.score(one)", "def f(one):\n import rules\n return 1"]
)
def test_an_edit_to_an_imported_module_is_a_change(fitness, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    def run(source):
        (tmp_path / "rules.py").write_text(f"def score(one): return {source}")
        importlib.invalidate_caches()
        try:
            exec(fitness, cells := {})  # noqa: S102
            ek.run_experiment(ga(cells["f"]), 1, folder=tmp_path / "runs")
        finally:
            sys.modules.pop("rules", None)

    run("1")
    run("1")
    with pytest.warns(UserWarning, match="evaluator was"):
        run("1 + 1")


@pytest.mark.parametrize("as_function", [False, True])
def test_only_missing_runs_are_made_after_ctrl_c(as_function, tmp_path):
    scored = []

    def fitness(one):
        scored.append(one.vector)
        return sum(one.vector)

    def measure(algorithm):
        made.append(algorithm.random_seed_)
        if len(made) == 3:
            raise KeyboardInterrupt
        return 0

    made, setup = [], (lambda seed: ga(fitness)) if as_function else ga(fitness)
    with pytest.raises(KeyboardInterrupt):
        ek.run_experiment({"a": setup}, 3, folder=tmp_path, measure=measure)
    runs = ek.run_experiment({"a": setup, "b": setup}, [3, 1, 2], folder=tmp_path, measure=measure).runs
    assert made == [0, 1, 2, 3, 3, 1, 2, 2] and runs["best"][:3].tolist() == runs["best"][3:].tolist()


def test_another_process_goes_on_after_a_kill(tmp_path):
    ending = """
import os
def measure(algorithm):
    print(algorithm.random_seed_, flush=True)
    if algorithm.random_seed_ == int(os.getenv("LAST")):
        os._exit(9)
    return 0
ek.run_experiment({"it": algorithm}, 4, folder="runs", measure=measure)
"""
    (tmp_path / "script.py").write_text(NOTEBOOK + ending)

    def made(last):
        env = os.environ | {"LAST": last, "PYTHONHASHSEED": last, "PYTHONPATH": str(Path(ek.__file__).parents[1])}
        return subprocess.run([sys.executable, "script.py"], cwd=tmp_path, env=env, stdout=subprocess.PIPE).stdout

    assert (made("2").split(), made("7").split()) == ([b"0", b"1", b"2"], [b"2", b"3"])


def test_any_names_get_folders_of_their_own(tmp_path):
    names = ["GA", "ga", "../up", "a/b", "a\\b", "", ".", "CON", "x" * 500, "日本", "語", "[*]"]
    setups = {name: ga(lambda one, index=index: index) for index, name in enumerate(names)}
    for _ in range(2):
        runs = ek.run_experiment(setups, 1, folder=tmp_path / "runs").runs
        assert runs["setup"].tolist() == names and runs["best"].tolist() == list(range(len(names)))
    assert len({path.parent.name.lower() for path in contents(tmp_path / "runs")}) == len(names)


def stored_experiment(folder):
    return ek.run_experiment(
        {
            "sphere": ek.SimpleEvolution(ek.Subpopulation(ek.Sphere(2), population_size=4), max_generation=2),
            "front": ek.NSGA2Evolution(ek.Subpopulation(ek.ZDT1(2), population_size=4), max_generation=2),
        },
        [7],
        folder=folder,
    )


def stored_results(experiment):
    return {
        "runs": json.loads(experiment.runs.to_json(orient="records")),
        "history": json.loads(experiment.history.to_json(orient="records")),
        "best": experiment.best_of_run("sphere").vector,
        "front": [one.vector for one in experiment.pareto_front("front", 7)],
    }


@pytest.mark.filterwarnings("ignore:The set-up .* has runs from eckity_like")
def test_a_version_1_folder_is_read(tmp_path):
    folder = shutil.copytree(FIXTURE, tmp_path / "runs")
    assert stored_results(stored_experiment(folder)) == json.loads((folder / "expected.json").read_text())
    assert len(contents(folder)) == 2


def test_damaged_newer_and_misplaced_files_are_refused_and_kept(tmp_path):
    stored_experiment(tmp_path)
    path, other = sorted(contents(tmp_path))
    with zipfile.ZipFile(path) as archive:
        newer = archive.read("state.json").replace(b'"experiment_version": 1', b'"experiment_version": 2')
    with zipfile.ZipFile(tmp_path / "newer", "w") as archive:
        archive.writestr("state.json", newer)
    cases = {"damaged": path.read_bytes()[:100], "Upgrade": (tmp_path / "newer").read_bytes()}
    for message, data in {**cases, "another run": other.read_bytes()}.items():
        path.write_bytes(data)
        with pytest.raises(ek.CheckpointError, match=message):
            stored_experiment(tmp_path)
        assert path.read_bytes() == data
