"""A real Dask scheduler and worker processes, started with the commands in the manual, on loopback."""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import cloudpickle
import numpy as np
import pytest

import eckity_like as ek

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs process groups")
cloudpickle.register_pickle_by_value(sys.modules[__name__])


def stop(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A client. One death is enough for Dask to give up on a task."""
    folder = tmp_path_factory.mktemp("dask")
    common = ["--scheduler-file", "scheduler.json", "--host", "127.0.0.1"]
    common += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    environment = os.environ | {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0", "DASK_TEMPORARY_DIRECTORY": "."}
    with ExitStack() as stack:

        def launch(*command):
            options = {"cwd": folder, "env": environment, "start_new_session": True, "stderr": subprocess.DEVNULL}
            stack.callback(stop, subprocess.Popen([sys.executable, "-m", "dask", *command, *common], **options))

        launch("scheduler", "--port", "0")
        for _ in range(2):
            launch("worker", "--nthreads", "1")
        deadline = time.monotonic() + 120
        while not (folder / "scheduler.json").exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        with distributed.Client(scheduler_file=folder / "scheduler.json", timeout=120) as client:
            yield client


@pytest.fixture
def client(cluster):
    cluster.wait_for_workers(2, timeout=120)
    return cluster


def noisy(individual):
    # Not from `random`: Dask's own threads draw from that while they reconnect to a worker.
    return sum(individual.vector) + np.random.random()


def search(evaluator, **options):
    digits = ek.GAIntVectorCreator(4, bounds=(0, 9))
    population = ek.Subpopulation(evaluator, digits, population_size=12, individuals=[[9, 8, 7, 6]])
    return ek.SimpleEvolution(population, **{"max_generation": 4, "random_seed": 0, **options})


def failing_culprit(failure):
    return lambda individual: failure() if individual.vector == [9, 8, 7, 6] else noisy(individual)


def test_the_evaluator_goes_once_to_each_worker_and_leaves_with_the_run(client, tmp_path):
    class Logged(ek.SimpleIndividualEvaluator):
        def __reduce__(self):
            return arrive, (type(self),)

        def evaluate_individual(self, individual):
            individual.worker = os.getpid()
            return 0

    def arrive(cls):
        with (tmp_path / "log").open("a") as log:
            print(os.getpid(), file=log)
        return cls()

    algorithm = search(Logged(), executor=client).evolve()
    workers = sorted(client.run(os.getpid).values())
    assert sorted(map(int, (tmp_path / "log").read_text().split())) == workers
    assert algorithm.best_of_run_.worker in workers
    held = client.run(lambda: len(sys.modules["eckity_like.core.workers.shipping"]._held))
    assert set(held.values()) == {0}


class Moving(ek.SimpleIndividualEvaluator):
    target = 0

    def evaluate_individual(self, individual):
        return abs(sum(individual.vector) - self.target)


def test_an_assignment_to_the_evaluator_reaches_the_workers(client):
    def run(**options):
        algorithm = search(evaluator := Moving(), noisy=True, **options)
        algorithm.register("after_generation", lambda _, data: setattr(evaluator, "target", 9 * data["generation_num"]))
        return algorithm.evolve().history_

    assert run(executor=client).equals(run())


def test_an_exception_comes_home(client):
    with pytest.raises(ZeroDivisionError, match=r"\[9, 8, 7, 6\]"):
        search(failing_culprit(lambda: 1 / 0), executor=client).evolve()


def test_max_workers_is_refused(client):
    with pytest.raises(ValueError, match="max_workers must be None with a Dask Client"):
        search(noisy, executor=client, max_workers=2).evolve()


def test_a_hung_evaluation_is_ended(client):
    def hang():
        while True:
            time.sleep(0.01)

    with pytest.warns(UserWarning, match="took longer"):
        algorithm = search(failing_culprit(hang), executor=client, evaluation_timeout=2, on_error="worst").evolve()
    assert algorithm.history_.equals(search(failing_culprit(lambda: np.nan)).evolve().history_)


def test_a_closed_client_ends_the_run_and_another_continues_it(client):
    own = distributed.Client(client.scheduler.address, set_as_default=False)
    algorithm = search(noisy, executor=own)
    callback = algorithm.register("init", lambda sender, data: own.close())
    with pytest.raises(ConnectionError, match="new Client"):
        algorithm.evolve()
    algorithm.unregister("init", callback)
    algorithm.executor = client
    assert algorithm.evolve(resume=True).history_.equals(search(noisy).evolve().history_)


def test_a_worker_killed_mid_run_changes_nothing(client, tmp_path):
    def evaluate(individual):
        with suppress(FileNotFoundError):
            (tmp_path / "trap").rename(tmp_path / "sprung")
            os.kill(os.getpid(), signal.SIGKILL)
        return noisy(individual)

    algorithm = search(evaluate, executor=client)
    algorithm.register("after_generation", lambda _, data: data["generation_num"] == 2 and (tmp_path / "trap").touch())
    assert algorithm.evolve().history_.equals(search(noisy).evolve().history_)
    assert (tmp_path / "sprung").exists()


def test_those_waiting_behind_a_killer_are_not_blamed(client):
    def crash():
        time.sleep(0.2)
        os._exit(1)

    with pytest.warns(UserWarning, match=r"\[9, 8, 7, 6\].* keeps killing its worker"):
        algorithm = search(failing_culprit(crash), executor=client, on_error="worst").evolve()
    assert algorithm.history_.equals(search(failing_culprit(lambda: np.nan)).evolve().history_)
