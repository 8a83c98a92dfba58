"""Evaluation in processes, threads and users' executors."""

import multiprocessing
import os
import random
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor

import cloudpickle
import numpy as np
import pytest
import threadpoolctl

import eckity_like as ek
from eckity_like.core.workers import pools, processes, shipping

# Workers cannot import a test module, so its classes travel as a notebook's do.
cloudpickle.register_pickle_by_value(sys.modules[__name__])


def total(individual):
    return sum(individual.vector)


def noisy(individual):
    return total(individual) + random.random() + np.random.random()


def search(evaluator=total, size=12, operators=None, **options):
    digits = ek.GAIntVectorCreator(4, bounds=(0, 9))
    population = ek.Subpopulation(evaluator, digits, None, operators, population_size=size, individuals=[[9, 8, 7, 6]])
    return ek.SimpleEvolution(population, **{"max_generation": 4, "random_seed": 0, **options})


def everyone(algorithm):
    return algorithm.population.sub_populations[0].individuals


def is_culprit(individual):
    return individual.vector == [9, 8, 7, 6]


def with_culprit_failed():
    return search(lambda one: np.nan if is_culprit(one) else total(one)).evolve().history_


class Logged(ek.SimpleIndividualEvaluator):
    """Writes a line whenever it arrives in a process, and signs the individuals that it scores."""

    def __init__(self, log):
        self.log = log

    def __setstate__(self, state):
        vars(self).update(state)
        with self.log.open("a") as file:
            print(os.getpid(), file=file)

    def evaluate_individual(self, individual):
        individual.vector.sort()
        individual.worker = os.getpid()
        return individual.vector[-1]


def test_the_evaluator_travels_once_and_its_edits_come_back(tmp_path):
    algorithm = search(Logged(tmp_path / "log"), max_workers=2, noisy=True).evolve()
    arrivals = list(map(int, (tmp_path / "log").read_text().split()))
    assert len(arrivals) == len(set(arrivals)) == 2
    assert {one.worker for one in everyone(algorithm)} == set(arrivals)
    assert all(one.vector == sorted(one.vector) for one in everyone(algorithm))
    assert not multiprocessing.active_children() and not shipping._held


class Moving(ek.SimpleIndividualEvaluator):
    target = 0

    def evaluate_individual(self, individual):
        return abs(sum(individual.vector) - self.target)


def test_an_assignment_to_the_evaluator_reaches_the_workers():
    def run(**options):
        algorithm = search(evaluator := Moving(), noisy=True, **options)
        algorithm.register("after_generation", lambda _, data: setattr(evaluator, "target", 9 * data["generation_num"]))
        return algorithm.evolve().history_

    assert run(max_workers=2).equals(run())


def test_a_script_needs_no_main_guard_and_its_classes_stay_its_own():
    script = """
import random
import eckity_like as ek

SETTINGS = {"weight": 1}

class Part:
    def weight(self):
        return SETTINGS["weight"]

class Spare:
    def weight(self):
        return 2 * SETTINGS["weight"]

class Machine(ek.Individual):
    def __init__(self):
        self.parts = [Part() for _ in range(random.randint(1, 9))]

class Factory(ek.Creator):
    def create_individuals(self, n_individuals, higher_is_better):
        return [Machine() for _ in range(n_individuals)]

class Repair(ek.GeneticOperator):
    def apply(self, individuals):
        individuals[0].parts.append(Spare())
        return individuals

def weigher(scale):
    return lambda machine: scale * sum(part.weight() for part in machine.parts)

def run(**options):
    machines = ek.Subpopulation(weigher(3), Factory(), None, [Repair(0.5)], population_size=10, higher_is_better=True)
    return ek.SimpleEvolution(machines, max_generation=3, random_seed=0, **options).evolve().best_of_run_

alone, shared = run(), run(max_workers=2)
SETTINGS["weight"] = 10
print(type(shared) is Machine, shared.get_pure_fitness() == alone.get_pure_fitness(), Part().weight(), Spare().weight())
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=300)
    assert (result.stdout, result.stderr) == ("True True 10 20\n", "")


def test_an_evaluator_that_cannot_travel_says_what_to_do():
    lock = threading.Lock()
    with pytest.raises(TypeError, match=r'cannot be sent to worker processes.*executor="thread"'):
        search(lambda one: lock.locked(), max_workers=2).evolve()


def test_an_exception_that_cannot_travel_still_tells_its_story():
    class FussyError(Exception):
        def __init__(self, code, place):
            super().__init__(f"code {code} in {place}")

    def fail(individual):
        raise FussyError(7, "the solver")

    with pytest.raises(RuntimeError, match=r"(?s)FussyError: code 7 in the solver.*IntVector") as caught:
        search(fail, max_workers=2).evolve()
    assert "in fail" in str(caught.value.__cause__)


def most_blas_threads(individual=None):
    return max(library["num_threads"] for library in threadpoolctl.threadpool_info())


def test_processes_share_the_cores_whatever_the_job_script_says(monkeypatch):
    def threads(individual):
        return max(most_blas_threads(), int(os.environ["NUMBA_NUM_THREADS"]))

    monkeypatch.setattr(pools, "usable_cores", lambda: 2)
    for name in processes._THREAD_VARIABLES:
        monkeypatch.setenv(name, "2")
    assert search(threads, max_workers=2, max_generation=0).evolve().history_.worst[0] == 1


@pytest.mark.parametrize(("cores", "before", "during"), [(2, 2, 1), (8, 1, 1)])
def test_threads_lower_the_blas_and_openmp_threads_and_put_them_back(monkeypatch, cores, before, during):
    import sklearn.cluster  # noqa: F401  (it loads an OpenMP library)

    monkeypatch.setattr(pools, "usable_cores", lambda: cores)
    with threadpoolctl.threadpool_limits(before):
        history = search(most_blas_threads, max_workers=2, executor="thread", max_generation=0).evolve().history_
        assert (history.worst[0], most_blas_threads()) == (during, before)


def test_threads_give_one_result_with_self_rng():
    class Noisy(ek.SimpleIndividualEvaluator):
        def evaluate_individual(self, individual):
            time.sleep(0.001)
            return total(individual) + self.rng.random()

    assert search(Noisy(), max_workers=3, executor="thread").evolve().history_.equals(search(Noisy()).evolve().history_)


@pytest.mark.parametrize("borrowed", [False, True])
def test_max_workers_run_at_once_and_no_more(borrowed):
    def meet(individual):
        with lock:
            inside.append(1)
            most.append(len(inside))
        time.sleep(0.005)
        if len(most) <= 3:
            barrier.wait(60)
        inside.pop()
        return 0

    lock, barrier, inside, most = threading.Lock(), threading.Barrier(3), [], []
    with ThreadPoolExecutor(8) as executor:
        search(meet, max_workers=3, executor=executor if borrowed else "thread").evolve()
    assert max(most) == 3


@pytest.mark.parametrize("worth_sharing", [False, True])
def test_compiled_work_is_shared_evenly_among_threads_unless_it_is_too_cheap(monkeypatch, worth_sharing):
    def run(**options):
        X = np.random.default_rng(0).normal(size=(50, 2))
        trees = ek.Subpopulation(ek.RegressionEvaluator(X, X[:, 0] * X[:, 1]), population_size=100)
        return ek.SimpleEvolution(trees, max_generation=5, random_seed=0, **options).evolve().history_

    def submit(pool, task):
        handed_over.append(len(task.rows))
        pools.Pool.submit(pool, task)

    handed_over = []
    monkeypatch.setattr(pools.CompiledPool, "overhead", 1e-12 if worth_sharing else 1e6)
    monkeypatch.setattr(pools.CompiledPool, "submit", submit)
    history = run(max_workers=2)
    halves = (np.diff(history.n_evaluations, prepend=0) // 2).tolist()
    assert history.equals(run())
    assert handed_over == (halves if worth_sharing else halves[:1])


# Dead workers


def die_once(marker, score):
    def evaluate(argument):
        try:
            marker.touch(exist_ok=False)
        except FileExistsError:
            return score(argument)
        os._exit(1)

    return evaluate


@pytest.mark.parametrize("in_batches", [False, True])
def test_the_work_of_a_dead_worker_is_retried(tmp_path, in_batches):
    score, wrap = noisy, lambda function: function
    if in_batches:
        score, wrap = lambda x: np.random.random(len(x)), lambda function: ek.BatchEvaluator(function, rows_per_call=5)
    algorithm = search(wrap(die_once(tmp_path / "died", score)), max_workers=2).evolve()
    assert (tmp_path / "died").exists()
    assert algorithm.history_.equals(search(wrap(score)).evolve().history_)


def test_a_worker_killed_between_generations_is_replaced(tmp_path):
    algorithm = search(Logged(tmp_path / "log"), max_workers=2)
    algorithm.register("init", lambda sender, data: os.kill(data["best_of_gen"].worker, signal.SIGTERM))
    alone = search(Logged(tmp_path / "log")).evolve()
    assert algorithm.evolve().best_of_run_.vector == alone.best_of_run_.vector


def test_an_individual_that_always_kills_its_worker_is_named(tmp_path):
    def evaluate(individual):
        if is_culprit(individual):
            (tmp_path / str(os.getpid())).touch()
            os._exit(1)
        return 0

    with pytest.raises(RuntimeError, match=r"\[9, 8, 7, 6\].* keeps killing its worker"):
        search(evaluate, max_workers=2).evolve()
    assert len(list(tmp_path.iterdir())) == 3
    assert not multiprocessing.active_children()


def test_only_the_killer_in_a_batch_is_ranked_last():
    batch = ek.BatchEvaluator(lambda x: os._exit(1) if [9, 8, 7, 6] in x.tolist() else x.sum(axis=1))
    with pytest.warns(UserWarning, match="keeps killing its worker"):
        history = search(batch, max_workers=2, on_error="worst", max_generation=0).evolve().history_
    assert history.equals(with_culprit_failed()[:1])


# Hung evaluations


def hang(individual):
    while is_culprit(individual):
        time.sleep(0.01)
    return total(individual)


def test_a_hung_evaluation_is_ended_and_named():
    with pytest.raises(TimeoutError, match=r"\[9, 8, 7, 6\].* took longer than evaluation_timeout=0.2"):
        search(hang, evaluation_timeout=0.2).evolve()
    assert not multiprocessing.active_children()


@pytest.mark.parametrize("executor", ["process", "thread"])
def test_a_hung_evaluation_can_be_ranked_last(executor):
    with pytest.warns(UserWarning, match="took longer"):
        algorithm = search(hang, evaluation_timeout=2, on_error="worst", executor=executor, max_workers=2).evolve()
    assert algorithm.history_.equals(with_culprit_failed())


def test_max_time_does_not_wait_for_a_hung_worker():
    algorithm = search(hang, max_time=0.01, max_workers=2).evolve()
    assert algorithm.stop_reason_ == "max_time"
    assert algorithm.best_of_run_.get_pure_fitness() == total(algorithm.best_of_run_)


# Users' executors


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", sorted({"spawn", "fork"} & set(multiprocessing.get_all_start_methods())))
def test_a_standard_process_pool_gives_the_same_result_and_stays_open(method):
    expected = search(noisy).evolve().history_
    with ProcessPoolExecutor(2, multiprocessing.get_context(method)) as executor:
        for _ in range(2):
            assert search(noisy, executor=executor).evolve().history_.equals(expected)


def test_any_executor_will_do():
    class Immediate(Executor):
        def submit(self, function, *arguments):
            future = Future()
            future.set_result(function(*arguments))
            return future

    assert search(noisy, executor=Immediate()).evolve().history_.equals(search(noisy).evolve().history_)


def test_a_broken_executor_says_how_to_go_on(tmp_path):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        algorithm = search(die_once(tmp_path / "died", noisy), executor=executor)
        with pytest.raises(BrokenExecutor, match='executor="process"'):
            algorithm.evolve()
    algorithm.executor = None
    assert algorithm.evolve(resume=True).history_.equals(search(noisy).evolve().history_)
