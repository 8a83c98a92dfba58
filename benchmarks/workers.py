"""What workers gain, and the memory of a long run: python benchmarks/workers.py

Each figure is of generations 2 and on: starting workers and finding out about noise happen once per run.
Speed-up is evaluations per second over those of the same library with no workers. Busy is the time spent
inside the fitness over the time that the workers had. The peer is DEAP with multiprocessing.Pool.
"""

import argparse
import multiprocessing
import random
import statistics
import tempfile
import time
import tracemalloc
from contextlib import contextmanager
from functools import partial

from timing import header, race, row, timed  # isort: skip

from deap import algorithms, base, creator, tools
from distributed import Client, LocalCluster

import eckity_like as ek

LENGTH = 50
creator.create("Maximise", base.Fitness, weights=(1.0,))
creator.create("Bits", list, fitness=creator.Maximise)


def computing(bits):
    end = time.thread_time() + 0.005
    while time.thread_time() < end:
        pass
    return sum(bits)


def uneven(bits):
    time.sleep(min(0.1, random.Random(bytes(bits)).lognormvariate(-5, 1)))
    return sum(bits)


def sleeping(bits):
    time.sleep(0.1)
    return sum(bits)


def ours(fitness, size, generations, seed, **workers):
    """Return the evaluations per second, and the mean number of workers inside the fitness."""

    def evaluate(individual):
        seconds, score = timed(fitness, individual.vector)
        return ek.Evaluation(score, details={"seconds": seconds})

    def note(sender, data):
        seconds = sum(one.fitness.details["seconds"] for one in bits.individuals)
        marks.append((time.perf_counter(), sender.n_evaluations_, seconds))

    bits = ek.Subpopulation(evaluate, ek.GABitStringVectorCreator(LENGTH), population_size=size, higher_is_better=True)
    # With noisy=True everyone is scored in each generation, so their seconds add up to the work done.
    options = {"max_generation": generations + 1, "random_seed": seed, "noisy": True, "progress": False}
    algorithm, marks = ek.SimpleEvolution(bits, **options, **workers), []
    algorithm.register("after_generation", note)
    algorithm.evolve()
    elapsed = marks[-1][0] - marks[0][0]
    return (marks[-1][1] - marks[0][1]) / elapsed, sum(mark[2] for mark in marks[1:]) / elapsed


def deap(fitness, size, generations, seed, mapper=map):
    random.seed(seed)
    toolbox = base.Toolbox()
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutFlipBit, indpb=1 / LENGTH)
    population, busy = [creator.Bits(random.choices((0, 1), k=LENGTH)) for _ in range(size)], 0.0
    started = time.perf_counter()
    for _ in range(generations):
        for one, (seconds, score) in zip(population, mapper(partial(timed, fitness), population), strict=True):
            one.fitness.values, busy = (score,), busy + seconds
        population = algorithms.varAnd(tools.selTournament(population, size, 4), toolbox, 0.9, 1.0)
    elapsed = time.perf_counter() - started
    return size * generations / elapsed, busy / elapsed


@contextmanager
def dask_client(n_workers, threads):
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(n_workers=n_workers, threads_per_worker=threads, local_directory=folder, **loopback) as cluster,
        Client(cluster) as client,
    ):
        yield client


def figures(contenders, seeds, fitness, size, generations):
    runs = race({name: partial(run, fitness, size, generations) for name, run in contenders.items()}, seeds)
    return {name: [statistics.median(result[i] for _, result in runs[name]) for i in (0, 1)] for name in runs}


def memory_growth(generations):
    """Return the bytes gained per generation after the first tenth, and those of a row of the history."""

    def note(sender, data):
        if data["generation_num"] in (generations // 10, generations):
            marks.append(tracemalloc.get_traced_memory()[0])

    ones = ek.Subpopulation(lambda one: sum(one.vector), ek.GABitStringVectorCreator(LENGTH), population_size=10)
    algorithm, marks = ek.SimpleEvolution(ones, max_generation=generations, progress=False), []
    algorithm.register("after_generation", note)
    tracemalloc.start()
    algorithm.evolve()
    tracemalloc.stop()
    return (marks[1] - marks[0]) / (0.9 * generations), 8 * algorithm.history_.shape[1]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    seeds = parser.parse_args().seeds
    header("Work", "Workers", "Measure", "Ours", "Target", "DEAP")
    with multiprocessing.Pool(2) as pool, dask_client(2, 1) as client:
        pairs = {
            "processes": partial(ours, max_workers=2),
            "dask": partial(ours, executor=client),
            "pool": partial(deap, mapper=pool.map),
        }
        rate = {k: v[0] for k, v in figures({"ours": ours, "deap": deap, **pairs}, seeds, computing, 200, 3).items()}
        work = "5 ms of computing, 200 individuals"
        row(work, "2 processes", "Speed-up", rate["processes"] / rate["ours"], 1.8, rate["pool"] / rate["deap"])
        row(work, "2 Dask workers", "Speed-up", rate["dask"] / rate["ours"], 1.6, "")
        busy = {name: f"{value[1] / 2:.0%}" for name, value in figures(pairs, seeds, uneven, 200, 3).items()}
        work = "Sleeps of 1 to 100 ms, 200 individuals"
        row(work, "2 processes", "Busy", busy["processes"], "90%", busy["pool"])
        row(work, "2 Dask workers", "Busy", busy["dask"], "90%", "")
    with dask_client(2, 16) as client:
        evaluations, _ = figures({"dask": partial(ours, executor=client)}, seeds, sleeping, 320, 3)["dask"]
        row("Sleeps of 100 ms, 320 individuals", "32 Dask threads", "Efficiency", f"{evaluations / 320:.0%}", "85%", "")
    growth, history = memory_growth(10_000)
    row("10,000 generations", "None", "Bytes gained per generation", growth, f"{history}, its history", "")
