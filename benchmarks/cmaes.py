"""CMA-ES against pycma on BBOB: `quality` counts targets and may run under load; `time` needs an idle machine.

Both start at the same random point with a step of a fifth of the range, keep to the bounds, and restart from
random points with twice the population. Instances serve as seeds.
"""

import argparse
import json
import math
import statistics
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path

import timing  # isort: skip

import cma
import cocoex
import numpy as np

import eckity_like as ek

BOUND, SIGMA = 5, 0.2
TARGETS = np.logspace(2, -8, 51)
UNIMODAL = (1, 2, 5, 6, 8, 9, 10, 11, 12, 13, 14)


class Done(Exception):
    pass


class Watched:
    """A BBOB function of a matrix that ends the run at the last target, or when the budget is spent."""

    def __init__(self, function, n, instance, budget):
        self.problem = cocoex.BareProblem("bbob", function, n, instance)
        self.budget, self.used, self.error = budget, 0, math.inf

    def __call__(self, x):
        values = np.array([self.problem(row) for row in np.array(x)])
        for error in values[: self.budget - self.used] - self.problem.best_value():
            self.used, self.error = self.used + 1, min(self.error, error)
            if self.error <= TARGETS[-1] or self.used == self.budget:
                raise Done
        return values


def ours(function, n, seed, budget, diagonal=False):
    start = np.random.default_rng(seed).uniform(-BOUND, BOUND, n).tolist()
    creator = ek.GAFloatVectorCreator(n, bounds=(-BOUND, BOUND))
    population = ek.Subpopulation(ek.BatchEvaluator(function), creator, individuals=[start])
    algorithm = ek.CMAES(population, sigma=SIGMA, diagonal=diagonal, max_evaluations=budget, random_seed=seed)
    return algorithm.evolve().best_of_run_.get_pure_fitness()


def pycma(function, n, seed, budget, diagonal=False):
    rng, size, best = np.random.default_rng(seed), 4 + int(3 * math.log(n)), math.inf
    options = {"bounds": [-BOUND, BOUND], "verbose": -9, "verb_log": 0, "CMA_diagonal": diagonal}
    while budget > 0:
        options |= {"popsize": size, "seed": 1000 * seed + size}
        search = cma.CMAEvolutionStrategy(rng.uniform(-BOUND, BOUND, n), 2 * BOUND * SIGMA, options)
        while budget > 0 and not search.stop():
            x = search.ask()
            values = function(np.array(x))
            search.tell(x, values.tolist())
            budget, best = budget - size, min(best, values.min())
        size *= 2
    return best


def attempt(optimiser, function, n, instance, budget):
    """Return the number of targets reached, and the evaluations that the last one took."""
    watched = Watched(function, n, instance, budget)
    with suppress(Done):
        optimiser(watched, n, 100 * instance + function, 2 * budget)
    return int(np.count_nonzero(watched.error <= TARGETS)), watched.used if watched.error <= TARGETS[-1] else math.inf


def quality(arguments):
    cache = arguments.cache
    known = json.loads(cache.read_text()) if cache and cache.exists() else {}
    timing.header("Variables", "Function", "Targets", "pycma's", "Evaluations to 1e-8", "pycma's", "Ratio")
    for n in arguments.variables:
        totals, ratios = np.zeros(2, int), []
        for function in arguments.functions:
            cases = [(function, n, instance + 1, arguments.budget * n) for instance in range(arguments.seeds)]
            for case in cases:
                if str(case) not in known:
                    known[str(case)] = attempt(pycma, *case)
                    if cache:
                        cache.write_text(json.dumps(known))
            both = [attempt(ours, *case) for case in cases], [known[str(case)] for case in cases]
            targets = [sum(run[0] for run in runs) for runs in both]
            used = [statistics.median(run[1] for run in runs) for runs in both]
            ratio = used[0] / used[1] if min(used) < math.inf else ""
            totals += targets
            ratios += [ratio] if function in UNIMODAL and ratio != "" else []
            timing.row(n, f"f{function}", *targets, *(f"{count:.0f}" for count in used), ratio)
        timing.row(n, "all", *totals, "", "", f"targets {totals[0] / totals[1]:.3f}")
        timing.row(n, "worst unimodal", "", "", "", "", max(ratios, default=""))


def time(arguments):
    timing.header("Rotated ellipsoid", "Evaluations", "Seconds", "pycma's", "Speed-up", "Best", "pycma's")
    for n, budget, diagonal in (10, 3000, False), (40, 6000, False), (200, 4000, False), (2000, 2000, True):
        rng = np.random.default_rng(n)
        scales = np.logspace(0, 6, n)
        rotation, shift = None if diagonal else np.linalg.qr(rng.normal(size=(n, n)))[0], rng.uniform(-4, 4, n)

        def ellipsoid(x, rotation=rotation, shift=shift, scales=scales):
            return (x - shift if rotation is None else (x - shift) @ rotation) ** 2 @ scales

        contenders = {run: partial(run, ellipsoid, n, budget=budget, diagonal=diagonal) for run in (ours, pycma)}
        contenders[ours](0)
        (seconds, best), (theirs, their_best) = map(timing.medians, timing.race(contenders, arguments.seeds).values())
        name = f"{n} variables" + ", not rotated, diagonal form" * diagonal
        timing.row(name, budget, seconds, theirs, theirs / seconds, best, float(their_best))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["time", "quality"], default="time")
    parser.add_argument("--seeds", type=int, default=11)
    parser.add_argument("--variables", type=int, nargs="+", default=[10, 40])
    parser.add_argument("--functions", type=int, nargs="+", default=range(1, 25))
    parser.add_argument("--budget", type=int, default=2000, help="evaluations per variable")
    parser.add_argument("--cache", type=Path, help="a file that keeps pycma's results from run to run")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    {"time": time, "quality": quality}[arguments.part](arguments)
