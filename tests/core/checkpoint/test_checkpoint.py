"""Saving, refusing and resuming."""

import errno
import json
import os
import random
import subprocess
import sys
import threading
import zipfile
from contextlib import suppress

import numpy as np
import pytest

import eckity_like as ek
from eckity_like.core.checkpoint import file, keeper


@pytest.fixture
def path(tmp_path):
    return tmp_path / "runs" / "run.ckpt"


def sphere(individual):
    return sum(x * x for x in individual.vector)


def search(path, evaluator=sphere, creator=None, part=None, **options):
    creator = creator or ek.GAFloatVectorCreator(3, bounds=(-1, 1))
    points = ek.Subpopulation(evaluator, creator, **{"population_size": 20, **(part or {})})
    return ek.SimpleEvolution(points, **{"max_generation": 6, "random_seed": 0, "checkpoint": path, **options})


def header(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("state.json"))


def saved_generations(monkeypatch, algorithm):
    generations, write = [], file.write
    monkeypatch.setattr(
        file, "write", lambda *given: generations.append(given[1]["run"]["generation"]) or write(*given)
    )
    algorithm.evolve()
    return generations


def test_it_saves_every_so_many_generations_and_at_the_end(monkeypatch, path):
    assert saved_generations(monkeypatch, search(path, max_generation=7, checkpoint_every=3)) == [0, 3, 6, 7]


def test_by_default_it_saves_about_once_a_minute(monkeypatch, path):
    algorithm = search(path, max_generation=7)
    monkeypatch.setattr(keeper.time, "monotonic", lambda: 25 * algorithm.generation_num)
    assert saved_generations(monkeypatch, algorithm) == [0, 3, 6, 7]


def test_resume_starts_then_continues_then_has_nothing_to_do(path):
    whole = search(None).evolve()
    for limit in (3, 6, 6):
        algorithm = search(path, max_generation=limit).evolve(resume=True)
    assert algorithm.history_.equals(whole.history_)
    assert algorithm.best_of_run_.vector == whole.best_of_run_.vector


def test_an_unseeded_run_resumes_with_its_own_seed(path):
    seed = search(path, random_seed=None, max_generation=2).evolve().random_seed_
    resumed = search(path, random_seed=None).evolve(resume=True)
    assert resumed.history_.equals(search(None, random_seed=seed).evolve().history_)


def test_limits_workers_and_callbacks_may_change(path):
    first, lock = search(path, max_generation=2), threading.Lock()
    first.register("after_generation", lambda sender, data: lock.locked())
    first.evolve()
    changes = {"max_workers": 2, "executor": "thread", "max_time": 1e6, "on_error": "worst", "checkpoint_every": 2}
    resumed = search(path, statistics=ek.MinimalPrintStatistics(), **changes).evolve(resume=True)
    assert resumed.history_.equals(search(None).evolve().history_)


def test_an_existing_checkpoint_is_never_overwritten(path):
    algorithm = search(path).evolve()
    before = path.read_bytes()
    for again in (algorithm, search(path)):
        with pytest.raises(ek.CheckpointError, match=r"already exists.*resume=True"):
            again.evolve()
    assert path.read_bytes() == before


def test_a_refused_start_does_not_spoil_the_run_in_memory(path):
    algorithm = search(path, max_generation=2).evolve()
    with suppress(ek.CheckpointError):
        algorithm.evolve()
    algorithm.set_params(max_generation=4).evolve(resume=True)
    assert search(path).evolve(resume=True).history_.equals(search(None).evolve().history_)


def test_a_run_in_memory_does_not_take_over_anothers_file(path):
    search(path, random_seed=1).evolve()
    algorithm = search(None, max_generation=2).evolve().set_params(checkpoint=path)
    for _ in range(2):
        with pytest.raises(ek.CheckpointError, match="already exists"):
            algorithm.evolve(resume=True)
    assert header(path)["run"]["seed"] == 1


def test_a_run_in_memory_can_be_given_a_checkpoint_later(path):
    search(None, max_generation=2).evolve().set_params(checkpoint=path).evolve(resume=True)
    resumed = search(path).start(resume=True)
    assert resumed.generation_num == 2
    assert resumed.evolve(resume=True).history_.equals(search(None).evolve().history_)


def test_of_two_runs_started_on_one_path_the_first_to_save_keeps_it(path):
    late = search(path).start()
    search(path, random_seed=1).evolve()
    with pytest.raises(ek.CheckpointError, match="already exists"):
        late.tell(late.evaluate(late.ask()))
    assert header(path)["run"]["seed"] == 1


def test_a_path_that_cannot_be_written_fails_before_any_evaluation(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ek.CheckpointError, match="is a folder"):
        search(tmp_path, lambda one: 1 / 0).evolve()
    with pytest.raises(OSError):
        search(tmp_path / "file" / "run.ckpt", lambda one: 1 / 0).evolve()


def test_a_full_disk_leaves_the_previous_file_and_the_run_whole(monkeypatch, path):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    algorithm = search(path, max_generation=2, checkpoint_every=1).evolve().set_params(max_generation=6)
    before = path.read_bytes()
    with monkeypatch.context() as patch, pytest.raises(OSError, match="is intact"):
        patch.setattr(os, "fsync", full)
        algorithm.evolve(resume=True)
    assert list(path.parent.iterdir()) == [path] and path.read_bytes() == before
    assert algorithm.evolve(resume=True).history_.equals(search(None).evolve().history_)


def test_a_write_that_stops_half_way_leaves_the_previous_file_whole(path):
    resource = pytest.importorskip("resource")
    search(path, max_generation=2).evolve()
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2, limits[1]))
    try:
        with pytest.raises(OSError, match="is intact"):
            search(path).evolve(resume=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(path.parent.iterdir()) == [path] and path.read_bytes() == before


def test_a_truncated_file_is_refused_and_kept(path):
    search(path).evolve()
    data = path.read_bytes()
    for length in range(0, len(data), 97):
        path.write_bytes(data[:length])
        with pytest.raises(ek.CheckpointError, match="truncated"):
            search(path).evolve(resume=True)
        assert path.stat().st_size == length


def test_a_damaged_byte_is_refused_or_harmless(path):
    expected = search(path, max_generation=1).evolve().history_
    data, refused = path.read_bytes(), 0
    for place in range(0, len(data), 13):
        path.write_bytes(data[:place] + bytes([data[place] ^ 0x55]) + data[place + 1 :])
        try:
            assert search(path, max_generation=1).evolve(resume=True).history_.equals(expected)
        except ek.CheckpointError:
            refused += 1
    assert refused


def test_a_newer_version_is_refused(monkeypatch, path):
    with monkeypatch.context() as patch:
        patch.setattr(file, "VERSION", file.VERSION + 1)
        search(path).evolve()
    with pytest.raises(ek.CheckpointError, match="Upgrade eckity_like"):
        search(path).evolve(resume=True)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"random_seed": 1}, "random_seed was 0 and is now 1"),
        ({"repeats": 2}, "repeats"),
        ({"breeder": ek.MuPlusLambdaBreeder()}, "breeder"),
        ({"creator": ek.GAFloatVectorCreator(4, bounds=(-1, 1))}, "length was 3 and is now 4"),
        ({"creator": ek.GAFloatVectorCreator(3, bounds=(-1, 2))}, "bounds"),
        ({"creator": ek.GABitStringVectorCreator(3)}, "GABitStringVectorCreator"),
        ({"part": {"population_size": 30}}, "population_size was 20 and is now 30"),
        ({"part": {"higher_is_better": True}}, "higher_is_better"),
        ({"part": {"operators_sequence": [ek.UniformCrossover()]}}, "UniformCrossover"),
        ({"part": {"selection_methods": [(ek.TournamentSelection(2), 1)]}}, "TournamentSelection"),
        ({"evaluator": lambda one: sphere(one) + 1}, "the evaluator scored the best individual"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_different_set_up_is_refused_by_name(path, change, named):
    search(path, max_generation=2).evolve()
    before = path.read_bytes()
    with pytest.raises(ek.CheckpointError, match=f"different set-up.*{named}"):
        search(path, **change).evolve(resume=True)
    assert path.read_bytes() == before


@pytest.mark.parametrize("count", [1, 25])
def test_a_changed_probability_is_a_different_set_up(path, count):
    def run(probability):
        operators = [ek.UniformCrossover(probability) for _ in range(count)]
        search(path, part={"operators_sequence": operators}, max_generation=1).evolve(resume=True)

    run(0.5)
    with pytest.raises(ek.CheckpointError, match=r"probability was 0\.5 and is now 0\.6"):
        run(0.6)


def test_parameters_that_a_callback_tunes_carry_over(path):
    def tuned(path, **options):
        def cool(sender, data):
            mutation.probability *= 0.7
            data["population"].sub_populations[0].population_size -= 1

        mutation = ek.PolynomialMutation()
        algorithm = search(path, part={"operators_sequence": [mutation]}, **options)
        algorithm.register("after_generation", cool)
        return algorithm.evolve(resume=True)

    tuned(path, max_generation=2)
    tuned(path, max_generation=4)
    assert tuned(path).history_.equals(tuned(None).history_)


def test_a_noisy_evaluator_is_recognised_by_name(path):
    def gamble(individual):
        return random.random()

    search(path, gamble, max_generation=2).evolve()
    with pytest.raises(ek.CheckpointError, match="the evaluator was gamble and is now sphere"):
        search(path).evolve(resume=True)


def test_a_repaired_evaluator_continues_a_crashed_run(path):
    calls = iter(range(-70, 1))
    with pytest.raises(ZeroDivisionError):
        search(path, lambda one: sphere(one) + 0 / next(calls)).evolve()
    assert search(path).evolve(resume=True).history_.equals(search(None).evolve().history_)


def shrink(individual):
    individual.vector[:] = [x / 2 for x in individual.vector]
    return sphere(individual)


@pytest.mark.parametrize("evaluator", [shrink, lambda one: sphere(one) + random.SystemRandom().random()])
def test_an_evaluator_that_never_repeats_a_score_does_not_lock_its_run_out(path, evaluator):
    search(path, evaluator, noisy=False, max_generation=2).evolve()
    assert search(path, evaluator, noisy=False).evolve(resume=True).final_generation_ == 6


def test_a_stagnation_count_carries_over(path):
    def run(**options):
        checker = ek.BestFitnessStagnationTerminationChecker(4)
        return search(path, lambda one: 1, termination_checker=checker, **options).evolve(resume=True)

    run(max_generation=3)
    assert run(max_generation=100).final_generation_ == run(max_generation=100).final_generation_ == 4


def test_checkpointed_attributes_come_back_as_they_were(path):
    class Stateful(ek.PolynomialMutation):
        checkpointed_attributes = ("state", "table")
        state = table = None

    first, second = Stateful(), Stateful()
    first.state, first.table = {1: (2.5, [None, float("inf")]), (0, "a"): {"$array": True}}, np.eye(2, dtype="f4")
    for operator in (first, second):
        search(path, part={"operators_sequence": [operator]}).evolve(resume=True)
    assert second.state == first.state
    np.testing.assert_array_equal(second.table, first.table, strict=True)


def test_a_users_statistics_can_keep_their_state(path):
    class Log(ek.Statistics):
        checkpointed_attributes = ("lines",)

        def __init__(self):
            self.lines = []

        def write_statistics(self, sender, data_dict):
            self.lines.append(data_dict["generation_num"])

    search(path, statistics=Log(), max_generation=2).evolve()
    assert search(path, statistics=Log()).evolve(resume=True).statistics.lines == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("trees", [False, True])
def test_built_in_genomes_are_saved_without_pickle(path, trees):
    parts = (ek.RegressionEvaluator([[0], [1], [3]], [0, 1, 9]), ek.HalfCreator()) if trees else ()
    search(path, *parts, cache_size=10).evolve()
    with zipfile.ZipFile(path) as archive:
        assert {name.split(".")[1] for name in archive.namelist()} == {"json", "npy"}


def test_an_attribute_that_cannot_be_saved_shows_at_once(path):
    def lock_up(individual):
        individual.lock = Unsaveable()
        return 0

    class Unsaveable:
        def __deepcopy__(self, memo):
            return self

        def __reduce__(self):
            raise TypeError("it holds a lock")

    algorithm = search(path, lock_up)
    with pytest.raises(ek.CheckpointError, match="An individual cannot be saved: it holds a lock"):
        algorithm.evolve()
    assert algorithm.generation_num == 0


def test_a_resumed_script_uses_its_own_classes(tmp_path):
    script = """
import eckity_like as ek

class {name}:
    def text(self):
        return "{text}"

def score(individual):
    individual.note = {name}()
    return sum(individual.vector)

bits = ek.Subpopulation(score, ek.GABitStringVectorCreator(5))
algorithm = ek.SimpleEvolution(bits, max_generation=1, checkpoint="run.ckpt").evolve(resume=True)
print(algorithm.best_of_run_.note.text())
"""

    def run(**edits):
        command = [sys.executable, "-c", script.format(**edits)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)

    assert run(name="Note", text="old").stdout == "old\n"
    assert run(name="Note", text="new").stdout == "new\n"
    assert "Define or import it before resuming" in run(name="Memo", text="new").stderr


def test_a_tuned_default_is_part_of_the_set_up(path):
    search(path, max_generation=1).evolve()
    tuned = search(path).set_params(population__operators_sequence__0__probability=0.1)
    with pytest.raises(ek.CheckpointError, match=r"probability was the default and is now 0\.1"):
        tuned.evolve(resume=True)
