"""NSGA-III, SPEA2 and MOEA/D beside pymoo's: python benchmarks/many_objectives.py

Both sides have their default operators, the same population size and as many evaluations as 250 populations.
pymoo is given the Das-Dennis directions of that size. The hypervolume is that of the final front, scaled so
that the true front spans 0 to 1, up to 1.1 in each objective.

Eleven seeds of pymoo take over half an hour, mostly in MOEA/D, so by default it gets fewer than ours do.
Pass --peer-seeds 11 for the full comparison.
"""

import argparse
from functools import partial

from timing import header, medians, race, row  # isort: skip

import moocore
import numpy as np
from pymoo.algorithms.moo.moead import MOEAD
from pymoo.algorithms.moo.nsga3 import NSGA3
from pymoo.algorithms.moo.spea2 import SPEA2
from pymoo.optimize import minimize
from pymoo.problems import get_problem
from pymoo.util.ref_dirs import get_reference_directions

import eckity_like as ek

# By name: the class, its variables and its objectives.
PROBLEMS = {
    "ZDT1": ("ZDT1", 30, 2),
    "ZDT2": ("ZDT2", 30, 2),
    "ZDT3": ("ZDT3", 30, 2),
    "ZDT4": ("ZDT4", 10, 2),
    "ZDT6": ("ZDT6", 10, 2),
    "DTLZ1": ("DTLZ1", 7, 3),
    "DTLZ2": ("DTLZ2", 12, 3),
    "DTLZ1-5": ("DTLZ1", 9, 5),
    "DTLZ2-5": ("DTLZ2", 14, 5),
}
PEERS = {"NSGA3": NSGA3, "SPEA2": lambda directions: SPEA2(pop_size=len(directions)), "MOEAD": MOEAD}
DIRECTIONS = {m: get_reference_directions("das-dennis", m, n_partitions=p) for m, p in [(2, 99), (3, 12), (5, 6)]}
GENERATIONS = 250


def peer_problem(problem):
    name, n_variables, n_objectives = PROBLEMS[problem]
    return get_problem(name.lower(), n_var=n_variables, **({"n_obj": n_objectives} if n_objectives > 2 else {}))


def theirs(algorithm, problem, seed):
    directions = DIRECTIONS[PROBLEMS[problem][2]]
    budget = "n_eval", GENERATIONS * len(directions)
    return minimize(peer_problem(problem), PEERS[algorithm](directions), budget, seed=seed, verbose=False).F


def ours(algorithm, problem, seed):
    name, n_variables, n_objectives = PROBLEMS[problem]
    evaluator = getattr(ek, name)(
        n_variables=n_variables, **({"n_objectives": n_objectives} if n_objectives > 2 else {})
    )
    size = len(DIRECTIONS[n_objectives])
    subpopulation = ek.Subpopulation(evaluator, population_size=size)
    run = getattr(ek, algorithm)(subpopulation, max_evaluations=GENERATIONS * size, random_seed=seed, progress=False)
    return np.array([individual.get_pure_fitness() for individual in run.evolve().pareto_front_])


def hypervolume(problem, front):
    n_objectives, peer = PROBLEMS[problem][2], peer_problem(problem)
    true = peer.pareto_front(DIRECTIONS[n_objectives]) if n_objectives > 2 else peer.pareto_front()
    return moocore.hypervolume((front - true.min(axis=0)) / np.ptp(true, axis=0), [1.1] * n_objectives)


def measure(side, algorithm, problem, seeds):
    (runs,) = race({algorithm: partial(side, algorithm, problem)}, seeds).values()
    return medians([(seconds, hypervolume(problem, front)) for seconds, front in runs])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=11)
    parser.add_argument("--peer-seeds", type=int, help="by default 3, and 1 for MOEAD")
    parser.add_argument("--algorithms", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, help="by default, five objectives for NSGA3 only")
    given = parser.parse_args()
    header("Algorithm", "Problem", "Seconds", "pymoo", "x pymoo", "Hypervolume", "pymoo", "Share")
    for algorithm in given.algorithms:
        ours(algorithm, "ZDT1", 0)
        peer_seeds = given.peer_seeds or min(given.seeds, 1 if algorithm == "MOEAD" else 3)
        for problem in given.problems or [p for p in PROBLEMS if algorithm == "NSGA3" or PROBLEMS[p][2] < 5]:
            seconds, volume = measure(ours, algorithm, problem, given.seeds)
            peer_seconds, peer_volume = measure(theirs, algorithm, problem, peer_seeds)
            quality = f"{volume:.4f}", f"{peer_volume:.4f}", f"{volume / peer_volume:.2%}"
            row(algorithm, problem, seconds, peer_seconds, peer_seconds / seconds, *quality)
