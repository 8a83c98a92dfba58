"""Tours beside LKH (through elkai), and vehicle routes beside PyVRP: the gap to the best known, and how soon it came.

The data folder holds tsplib/ with optima.csv, and cvrp/ with best_known.csv. LKH has no time limit: it makes one
run, and its seed is fixed. The others get --seconds, and stop early only if they reach the best known length.
LKH is not told that length, so its time is not like ours, and gets no ratio.
"""

import argparse
import csv
import statistics
import time
from functools import partial
from pathlib import Path

from timing import header, medians, race, row

# isort: split
import elkai
import numpy as np
import pyvrp
import vrplib

import eckity_like as ek


def ours(instance, known, seconds, seed):
    distances = instance["distances"]
    if "demand" in instance:
        problem = ek.VehicleRouting(distances, instance["demand"], instance["capacity"])
    else:
        problem = ek.TravellingSalesman(distances)
    reached = ek.ThresholdFromTargetTerminationChecker(optimal=known, threshold=0)
    options = {"max_time": seconds, "termination_checker": reached, "random_seed": seed, "progress": False}
    return ek.SimpleEvolution(ek.Subpopulation(problem), **options).evolve().best_of_run_.get_pure_fitness()


def lkh(instance, known, seconds, seed):
    cities = dict(enumerate(map(tuple, instance["node_coord"].tolist())))
    tour = elkai.Coordinates2D(cities).solve_tsp(runs=1)
    return instance["distances"][tour[:-1], tour[1:]].sum()


def py_vrp(instance, known, seconds, seed):
    distances, started = instance["distances"], time.perf_counter()
    data = pyvrp.ProblemData(
        [pyvrp.Location(x, y) for x, y in instance["node_coord"]],
        [pyvrp.Client(node, delivery=[demand]) for node, demand in enumerate(instance["demand"].tolist()) if node],
        [pyvrp.Depot(0)],
        [pyvrp.VehicleType(len(distances) - 1, [instance["capacity"]])],
        [distances],
        [np.zeros_like(distances)],
    )

    def stop(cost):
        return cost <= known or time.perf_counter() - started > seconds

    return pyvrp.solve(data, stop, seed=seed, collect_stats=False).cost()


SETS = [
    ("tsplib/optima.csv", "optimum", ".tsp", "LKH", lkh),
    ("cvrp/best_known.csv", "best_known", ".vrp", "PyVRP", py_vrp),
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", help="names of instances")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=10)
    arguments = parser.parse_args()
    for loads in ({}, {"demand": [0, 1, 1, 1], "capacity": 2}):
        ours({"distances": np.ones((4, 4)), **loads}, 0, 0.1, 0)
    header("Instance", "Solver", "Median gap, %", "Worst gap, %", "Seconds", "x peer")
    for table, column, suffix, peer_name, peer in SETS:
        table = arguments.data / table
        for entry in csv.DictReader(table.read_text().splitlines()):
            if arguments.only and entry["name"] not in arguments.only:
                continue
            instance, known = vrplib.read_instance(table.parent / (entry["name"] + suffix)), float(entry[column])
            instance["distances"] = np.floor(instance["edge_weight"] + 0.5).astype(np.int64)
            solvers = {peer_name: peer, "eckity_like": ours}
            task = instance, known, arguments.seconds
            runs = race({name: partial(solver, *task) for name, solver in solvers.items()}, arguments.seeds)
            for name, results in runs.items():
                gaps, seconds = [100 * (length / known - 1) for _, length in results], medians(results)[0]
                ratio = "" if peer is lkh else medians(runs[peer_name])[0] / seconds
                row(entry["name"], name, statistics.median(gaps), max(gaps), seconds, ratio)
