"""MapElites beside pyribs' MAP-Elites: python benchmarks/map_elites.py

Both have the same vectorised task, bounds, grid, batch size and number of evaluations. Ours has its defaults.
For each row pyribs first tries Gaussian and iso-line emitters on a seed of its own, and keeps the best. Both start
from random solutions or, with --zero, from the origin as in pyribs' examples: ours then has it among its first ones.
pyribs is timed with one emitter for the whole batch, its fastest form, and with one for every 50 solutions, much as in
its examples. Figures are medians, and times are CPU seconds, the task's own included.
"""

import argparse
import itertools
import time
from functools import partial

from timing import header, row  # isort: skip

import numpy as np

import eckity_like as ek

REACH, SHIFT = 5.12, 2.048


def projected(x):
    return x.reshape(len(x), 2, -1).sum(axis=2)


def sphere(x):
    z = x - SHIFT
    return 100 - 100 * (z * z).mean(axis=1) / (REACH + SHIFT) ** 2, projected(x)


def rastrigin(x):
    z = x - SHIFT
    return 100 - 100 * (z * z + 10 - 10 * np.cos(2 * np.pi * z)).mean(axis=1) / 67, projected(x)


def arm(x):
    angles = x.cumsum(axis=1)
    return 100 - 100 * x.std(axis=1) / np.pi, np.column_stack([np.cos(angles).sum(axis=1), np.sin(angles).sum(axis=1)])


# By name: the function, whose fitness runs from 0 to 100, the bound of a gene, and that of a behaviour per gene.
TASKS = {"sphere": (sphere, REACH, REACH / 2), "rastrigin": (rastrigin, REACH, REACH / 2), "arm": (arm, np.pi, 1.0)}
# The step as a share of a gene's range, and the step along the line, or None for a Gaussian emitter.
EMITTERS = [(0.015, None), (0.05, None), (0.015, 0.2), (0.003, 0.5), (0.015, 0.5), (0.05, 0.5)]


def ours(task, length, bins, batch, budget, from_zero, seed):
    function, bound, reach = TASKS[task]

    def evaluate(x):
        fitness, behaviour = function(x)
        return ek.Evaluation(fitness, behaviour=behaviour)

    creator = ek.GAFloatVectorCreator(length, bounds=(-bound, bound))
    evaluator = ek.BatchEvaluator(evaluate, higher_is_better=True)
    vectors = ek.Subpopulation(evaluator, creator, population_size=batch, individuals=[[0.0] * length] * from_zero)
    grid = {"behaviour_bounds": (-reach * length, reach * length), "bins": bins, "qd_offset": 0}
    algorithm = ek.MapElites(vectors, **grid, max_evaluations=budget, random_seed=seed, progress=False)
    return algorithm.evolve().history_["qd_score"].iloc[-1]


def pyribs(task, length, bins, batch, budget, from_zero, seed, emitter, n_emitters=1):
    from ribs.archives import GridArchive
    from ribs.emitters import GaussianEmitter, IsoLineEmitter
    from ribs.schedulers import Scheduler

    (function, bound, reach), (step, line) = TASKS[task], emitter
    ranges, share = [(-reach * length, reach * length)] * 2, batch // n_emitters
    archive = GridArchive(solution_dim=length, dims=(bins, bins), ranges=ranges, seed=seed)
    rng = np.random.default_rng(seed)

    def make_emitter():
        first = rng.uniform(-bound, bound, (share, length))
        shared = {"x0": np.zeros(length)} if from_zero else {"initial_solutions": first}
        shared |= {"bounds": [(-bound, bound)] * length, "batch_size": share, "seed": rng.integers(2**32)}
        if line is None:
            return GaussianEmitter(archive, sigma=2 * bound * step, **shared)
        return IsoLineEmitter(archive, iso_sigma=2 * bound * step, line_sigma=line, **shared)

    scheduler = Scheduler(archive, [make_emitter() for _ in range(n_emitters)])
    for _ in range(budget // batch):
        scheduler.tell(*function(scheduler.ask()))
    return float(archive.stats.qd_score)


def compare(case, seeds):
    emitter = max(EMITTERS, key=partial(pyribs, *case, 1000))
    theirs = partial(pyribs, emitter=emitter)
    solvers = ours, theirs, partial(theirs, n_emitters=max(1, case[3] // 50))
    scores, seconds = np.empty((2, seeds, len(solvers)))
    for seed, (index, solve) in itertools.product(range(seeds), enumerate(solvers)):
        started = time.process_time()
        scores[seed, index] = solve(*case, seed)
        seconds[seed, index] = time.process_time() - started
    (score, their_score, _), (own, *others) = np.median(scores, axis=0), np.median(seconds, axis=0)
    row(*case[:4], emitter, f"{score:,.0f}", f"{score / their_score:.3f}", own, *(other / own for other in others))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--evaluations", type=int, default=50_000)
    parser.add_argument("--zero", action="store_true")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--genes", nargs="+", type=int, default=[20, 100])
    parser.add_argument("--bins", nargs="+", type=int, default=[20, 200])
    parser.add_argument("--batches", nargs="+", type=int, default=[100, 1000])
    given = parser.parse_args()
    ours("sphere", 2, 2, 10, 100, False, 0)  # imports
    speeds = "Seconds", "x one emitter", "x several"
    header("Task", "Genes", "Bins", "Batch", "pyribs' emitter", "QD score", "Of pyribs'", *speeds)
    for sizes in itertools.product(given.tasks, given.genes, given.bins, given.batches):
        compare((*sizes, given.evaluations, given.zero), given.seeds)
