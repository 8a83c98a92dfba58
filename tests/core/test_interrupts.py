"""Ctrl-C, and what a killed run leaves behind."""

import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

import eckity_like as ek
from eckity_like.core.interrupts import postponable_interrupts
from eckity_like.core.streams import Stream, common_seed

psutil = pytest.importorskip("psutil")

SCRIPT = """
import os, pathlib, signal, time
import eckity_like as ek

signal.signal(signal.SIGINT, signal.default_int_handler)

def ones(individual):
    if os.path.exists("hang"):
        pathlib.Path(f"{os.getpid()}.pid").touch()
        time.sleep(600)
    return sum(individual.vector)

bits = ek.Subpopulation(ones, ek.GABitStringVectorCreator(30), population_size=400)
algorithm = ek.SimpleEvolution(bits, max_generation=6, random_seed=0, max_workers=2, checkpoint="run.ckpt")
algorithm.register("after_generation", lambda sender, data: data["generation_num"] == 3 and open("hang", "w"))
try:
    algorithm.evolve()
except KeyboardInterrupt:
    print(len(algorithm.history_), algorithm.best_of_run_.get_pure_fitness())
"""


def ones(individual):
    return sum(individual.vector)


def search(evaluator=ones, **options):
    bits = ek.Subpopulation(evaluator, ek.GABitStringVectorCreator(30), population_size=400)
    return ek.SimpleEvolution(bits, max_generation=6, random_seed=0, **options)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def hanging_run(tmp_path):
    """A script whose workers hang in generation 4, and all the processes that it has started."""
    if os.name != "posix":
        pytest.skip("needs process groups")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", SCRIPT], cwd=tmp_path, start_new_session=True, **pipes) as script:
        try:
            wait_for(lambda: list(tmp_path.glob("*.pid")))
            yield script, psutil.Process(script.pid).children(recursive=True)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(script.pid, signal.SIGKILL)


def test_ctrl_c_in_a_terminal_leaves_results_a_checkpoint_and_no_process(hanging_run, tmp_path):
    script, children = hanging_run
    os.killpg(script.pid, signal.SIGINT)
    whole = search().evolve().history_
    assert script.communicate(timeout=120) == (f"4 {whole.best_of_run[3]}\n", "")
    wait_for(lambda: all(map(is_gone, children)))
    resumed = search(checkpoint=tmp_path / "run.ckpt").start(resume=True)
    assert resumed.generation_num == 3
    assert resumed.evolve(resume=True).history_.equals(whole)


def test_workers_do_not_outlive_a_killed_run(hanging_run):
    script, children = hanging_run
    assert len(children) >= 2
    script.kill()
    wait_for(lambda: all(map(is_gone, children)))


def test_ctrl_c_in_the_first_generation_keeps_the_best_so_far():
    calls = iter(range(-100, 1))
    algorithm = search(lambda one: ones(one) if next(calls) else signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        algorithm.evolve()
    assert algorithm.best_of_run_.get_pure_fitness() == ones(algorithm.best_of_run_)
    assert 0 < algorithm.n_evaluations_ <= 100


@pytest.mark.parametrize("presses", [1, 2])
def test_one_ctrl_c_lets_a_callback_finish_and_two_do_not(presses):
    def callback(sender, data):
        for _ in range(presses):
            signal.raise_signal(signal.SIGINT)
        finished.append(random.random())

    algorithm, finished = search(), []
    algorithm.register("init", callback)
    with pytest.raises(KeyboardInterrupt):
        algorithm.evolve()
    assert len(finished) == 2 - presses
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert algorithm.evolve(resume=True).history_.equals(search().evolve().history_)


def test_ctrl_c_just_as_a_run_ends_leaves_the_usual_handler():
    context = postponable_interrupts()
    context.__enter__()
    with pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_programs_own_handler_is_respected():
    algorithm, heard = search(), []
    algorithm.register("init", lambda sender, data: signal.raise_signal(signal.SIGINT))
    before = signal.signal(signal.SIGINT, lambda *_: heard.append(True))
    try:
        algorithm.evolve()
    finally:
        signal.signal(signal.SIGINT, before)
    assert heard == [True]


def test_a_run_works_outside_the_main_thread():
    with ThreadPoolExecutor(1) as executor:
        assert executor.submit(search().evolve).result().history_.equals(search().evolve().history_)


@pytest.mark.parametrize("on_error", ["raise", "worst"])
def test_ctrl_c_as_a_kernel_returns_is_still_an_interrupt(on_error):
    def evaluate(trees):
        sys.setprofile(strike)
        try:
            genomes.take(np.arange(2))
        finally:
            sys.setprofile(None)
        return np.zeros(len(trees))

    def strike(frame, event, _):
        if event == "call" and frame.f_globals.get("__name__") == "numba.core.serialize" and not struck:
            struck.append(frame.f_code.co_name)
            signal.raise_signal(signal.SIGINT)

    creator, struck = ek.HalfCreator(terminal_set=["x"]), []
    genomes = creator.create_batch(2).take(np.arange(2))
    with pytest.raises(KeyboardInterrupt):
        ek.SimpleEvolution(ek.Subpopulation(ek.BatchEvaluator(evaluate), creator), on_error=on_error).evolve()


def test_ctrl_c_as_an_evaluation_ends_leaves_none_of_its_luck_behind():
    def evaluate(individual):
        if common_seed() is not None:
            sys.setprofile(strike)
        return random.random()

    def strike(frame, event, _):
        if event == "call" and frame.f_code is Stream.__exit__.__code__:
            sys.setprofile(None)
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        ek.SimpleEvolution(ek.Subpopulation(evaluate, ek.GABitStringVectorCreator(4))).evolve()
    assert common_seed() is None
