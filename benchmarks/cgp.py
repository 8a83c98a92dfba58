"""Cartesian GP beside the cartesian and hal-cgp packages: python benchmarks/cgp.py

All run (1 + lambda) on one row of 100 nodes of + - *, with no limit on levels back, no constants and no linear
scaling, and minimise the mean squared error with NumPy columns or better. Each peer is met with its own mutation:
cartesian changes one active gene, and hal-cgp each gene with a chance of 0.05. Only real evaluations are counted:
hal-cgp and this package skip a child whose active graph is unchanged. The error is a share of the target's variance.
cartesian expands a graph into a tree, which on some seeds grows very slow, so its runs are cut after 15 seconds.
hal-cgp asks for an old NumPy, so install it with: pip install --no-deps hal-cgp
"""

import argparse
import statistics
import sys
import time
import warnings
from contextlib import suppress
from functools import partial

from timing import header, race, row  # isort: skip

import numpy as np

import eckity_like as ek

COLUMNS, RATE, MOST_SECONDS = 100, 0.05, 15
# By name: the rows of data, lambda, and the generations.
CASES = {"small": (100, 4, 1000), "wide": (100, 64, 60), "large": (100_000, 4, 300), "large-wide": (100_000, 64, 20)}


def data(n_rows):
    X = np.random.default_rng(0).uniform(-1, 1, (n_rows, 3))
    a, b, c = X.T
    return np.asfortranarray(X), a**4 + a**3 * b - 2 * b * c**2 + a * c + np.sin(2 * b)


def ours(mutation, X, y, n_offspring, generations, seed):
    creator = ek.CGPCreator(columns=COLUMNS, function_set=["add", "sub", "mul"])
    grid = ek.Subpopulation(ek.RegressionEvaluator(X, y, linear_scaling=False), creator, None, [mutation])
    algorithm = ek.OnePlusLambda(
        grid, n_offspring=n_offspring, max_generation=generations, random_seed=seed, progress=False
    ).evolve()
    return algorithm.n_evaluations_, algorithm.best_of_run_.get_pure_fitness()


def with_cartesian(X, y, n_offspring, generations, seed):
    from cartesian.algorithm import oneplus
    from cartesian.cgp import Cartesian, Primitive, PrimitiveSet, Symbol, compile

    functions = [Primitive(f.__name__, f, 2) for f in (np.add, np.subtract, np.multiply)]
    primitives = PrimitiveSet.create([*functions, *(Symbol(f"x_{i}") for i in range(X.shape[1]))])
    grid = Cartesian("Grid", primitives, n_columns=COLUMNS, n_rows=1, n_back=COLUMNS)
    columns = list(X.T)

    def error(individual):
        residuals = compile(individual)(*columns) - y
        return np.nan_to_num(residuals @ residuals / len(y), nan=np.inf)

    def watch(result):
        latest[:] = result.nfev, result.fun
        if time.perf_counter() > deadline:
            raise TimeoutError

    latest, deadline = [], time.perf_counter() + MOST_SECONDS
    with suppress(TimeoutError):
        oneplus(error, seed, grid, n_offspring, maxiter=generations + 1, f_tol=-1, callback=watch)
    return latest


def with_hal(X, y, n_offspring, generations, seed):
    import cgp

    def objective(individual):
        if individual.fitness_is_None():
            residuals = individual.to_numpy()(*X.T) - y
            individual.fitness = -float(np.nan_to_num(residuals @ residuals / len(y), nan=np.inf))
        return individual

    grid = {"n_inputs": X.shape[1], "n_outputs": 1, "n_columns": COLUMNS, "n_rows": 1, "levels_back": None}
    population = cgp.Population(1, seed, grid | {"primitives": (cgp.Add, cgp.Sub, cgp.Mul)})
    strategy = cgp.ea.MuPlusLambda(n_offspring, RATE)
    cgp.evolve(population, objective, strategy, max_generations=generations + 1)
    return strategy.n_objective_calls, -population.champion.fitness


PAIRS = {
    "cartesian": (with_cartesian, partial(ours, ek.ActiveGeneMutation())),
    "hal-cgp": (with_hal, partial(ours, ek.CGPPointMutation(probability_for_each=RATE))),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--peers", nargs="+", choices=PAIRS, default=list(PAIRS))
    options = parser.parse_args()
    del sys.path[0]  # hal-cgp is imported as cgp, which is also this file's name
    vars(np).update(infty=np.inf, float=float)  # the peers still use these names, which NumPy has dropped
    warnings.simplefilter("ignore")
    header("Rows", "Lambda", "Peer", "Its evaluations/s", "Ours", "Ratio", "Its error", "Ours")
    for n_rows, n_offspring, generations in map(CASES.get, options.cases):
        X, y = data(n_rows)
        for peer in options.peers:
            for contender in PAIRS[peer]:  # so that no run pays for imports or compiling
                contender(*data(50), 4, 2, 0)
            contenders = {side: partial(run, X, y, n_offspring, generations) for side, run in enumerate(PAIRS[peer])}
            runs = race(contenders, options.seeds).values()
            speeds = [statistics.median(count / seconds for seconds, (count, _) in side) for side in runs]
            errors = [statistics.median(float(error / y.var()) for _, (_, error) in side) for side in runs]
            row(n_rows, n_offspring, peer, *map(round, speeds), speeds[1] / speeds[0], *errors)
