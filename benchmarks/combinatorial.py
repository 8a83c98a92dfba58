"""Cliques, knapsacks and colourings beside networkx and SciPy: python benchmarks/combinatorial.py DIMACS_FOLDER

The folder holds NAME.clq files and optima.csv, with the columns name and max_clique. Each of our runs stops at the
known best value or at the cap, and its time includes reading the matrix. The exact peers also prove their answer,
which we do not. DSATUR makes one pass, so our time to match it is given too. Needs SIGALRM, so not Windows.
"""

import argparse
import csv
import signal
from functools import partial
from pathlib import Path

from timing import header, medians, race, row, timed  # isort: skip

import networkx as nx
import numpy as np
from scipy.optimize import LinearConstraint, milp

import eckity_like as ek


class Reached(ek.TerminationChecker):
    def __init__(self, target, sign):
        self.target, self.sign = target, sign

    def should_terminate(self, population, best_individual, gen_number):
        return self.sign * (best_individual.get_pure_fitness() - self.target) >= 0


def ours(problem, target, options):
    """Return the median time, the median result, and how many seeds reached the target."""
    sign = 1 if problem.higher_is_better else -1

    def run(seed):
        stop = Reached(target, sign)
        algo = ek.SimpleEvolution(
            ek.Subpopulation(problem), termination_checker=stop, max_time=options.cap, random_seed=seed
        )
        return round(algo.evolve().best_of_run_.get_pure_fitness())

    ek.SimpleEvolution(ek.Subpopulation(problem), max_generation=1).evolve()  # loads the kernels
    runs = race({"ours": run}, options.seeds)["ours"]
    seconds, result = medians(runs)
    return seconds, f"{result:.0f}", f"{sum(sign * (value - target) >= 0 for _, value in runs)}/{options.seeds}"


def capped(function, seconds):
    def give_up(*_):
        raise TimeoutError

    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        return function()
    except TimeoutError:
        return None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def cliques(options):
    header("Graph", "Known", "Ours, s", "Ours", "Reached", "networkx, s", "networkx", "Ratio")
    for known in csv.DictReader((options.folder / "optima.csv").read_text().splitlines()):
        lines = (options.folder / f"{known['name']}.clq").read_text().splitlines()
        graph = nx.Graph([tuple(map(int, line.split()[1:3])) for line in lines if line.startswith("e")])
        mine = ours(ek.MaximumClique(nx.to_scipy_sparse_array(graph)), int(known["max_clique"]), options)
        seconds, found = timed(capped, partial(nx.max_weight_clique, graph, None), options.cap)
        row(known["name"], known["max_clique"], *mine, seconds, found[1] if found else "capped", seconds / mine[0])


def knapsack_instances():
    rng = np.random.default_rng(0)
    for n in (200, 1000):
        weights, noise = rng.integers(1, 1001, (2, n))
        yield f"uncorrelated, {n}", noise, weights
        yield f"strongly correlated, {n}", weights + 100, weights
        yield f"almost strongly correlated, {n}", weights + 98 + noise % 5, weights
    weights = rng.integers(1, 1001, (100, 5))
    yield "five weights, 100", weights.sum(axis=1) // 5 + rng.integers(500, size=100), weights


def dynamic_programme(values, weights, capacity):
    best = np.zeros(capacity + 1, int)
    for value, weight in zip(values, weights, strict=True):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + value)
    return best[-1]


def knapsacks(options):
    """The target is the optimum from dynamic programming, or with several weights what milp found."""
    header("Knapsack", "Target", "Ours, s", "Ours", "Reached", "milp, s", "milp", "Ratio")
    for name, values, weights in knapsack_instances():
        capacity = weights.sum(axis=0) // 3
        settings = {"integrality": 1, "bounds": (0, 1), "options": {"mip_rel_gap": 0, "time_limit": options.cap}}
        seconds, exact = timed(partial(milp, -values, constraints=LinearConstraint(weights.T, ub=capacity), **settings))
        found = round(-exact.fun)
        target = dynamic_programme(values, weights, capacity) if weights.ndim == 1 else found
        mine = ours(ek.Knapsack(values, weights, capacity), target, options)
        row(name, target, *mine, seconds, f"{found}{' (capped)' * (exact.status != 0)}", seconds / mine[0])


def colouring_instances():
    for n, chromatic in [(8, 9), (10, 11), (11, 11)]:
        rows, columns = (np.abs(np.subtract.outer(line, line)) for line in np.divmod(np.arange(n * n), n))
        yield f"queen {n} x {n}", ((rows == 0) | (columns == 0) | (rows == columns)) & (rows + columns > 0), chromatic
    yield "Mycielski, 191", nx.to_numpy_array(nx.mycielski_graph(8)), 8
    for n, k, density in [(450, 5, 0.07), (300, 20, 0.5), (1000, 4, 0.02)]:
        rng = np.random.default_rng(0)
        colours = rng.permutation(n) % k
        upper = np.triu(rng.random((n, n)) < density, 1) & (colours[:, None] != colours)
        yield f"planted, {n}", upper | upper.T, k


def colourings(options):
    header("Graph", "Known", "Ours, s", "Ours", "Reached", "DSATUR, s", "DSATUR", "Ours to match it, s", "Ratio")
    for name, adjacency, known in colouring_instances():
        seconds, colours = timed(nx.greedy_color, nx.from_numpy_array(adjacency), "DSATUR")
        problem, used = ek.GraphColouring(adjacency), max(colours.values()) + 1
        matched = ours(problem, used, options)[0]
        row(name, known, *ours(problem, known, options), seconds, used, matched, seconds / matched)


if __name__ == "__main__":
    tables = {"clique": cliques, "knapsack": knapsacks, "colouring": colourings}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--cap", type=float, default=10, help="the most seconds for one run")
    parser.add_argument("--only", nargs="+", choices=tables, default=list(tables))
    options = parser.parse_args()
    for table in options.only:
        tables[table](options)
        print()
