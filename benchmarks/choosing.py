"""Our own optimisers beside one another, at their defaults and equal evaluations: python benchmarks/choosing.py

One objective: the functions of swarms.py, and the median error down to 1e-8. Several: the problems and the
hypervolume of many_objectives.py. It measures no time, so it may run under load.
"""

import argparse

from timing import header, row  # isort: skip

import many_objectives
import numpy as np
import swarms

import eckity_like as ek

ONE = (
    "CMAES", "DifferentialEvolution", "ParticleSwarm", "ArtificialBeeColony", "NaturalES", "EvolutionStrategy",
    "EvolutionaryProgramming", "SimpleEvolution",
)  # fmt: skip
SEVERAL = "NSGA2Evolution", "NSGA3", "SPEA2", "MOEAD"
FRONTS = "ZDT1", "ZDT3", "ZDT4", "DTLZ1", "DTLZ2", "DTLZ2-5"


def error(algorithm, function, length, budget, seed):
    problem = swarms.Problem(function, length, seed)
    swarms.ours(getattr(ek, algorithm), problem, budget, seed)
    return problem.errors([budget])[0]


def hypervolume(algorithm, problem, seed):
    return many_objectives.hypervolume(problem, many_objectives.ours(algorithm, problem, seed))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=11)
    parser.add_argument("--variables", type=int, default=10)
    parser.add_argument("--budget", type=int, default=20_000)
    given = parser.parse_args()
    seeds = range(given.seeds)
    header("Algorithm", *swarms.FUNCTIONS)
    for name in ONE:
        errors = [[error(name, f, given.variables, given.budget, seed) for seed in seeds] for f in swarms.FUNCTIONS]
        row(f"`{name}`", *(f"{median:.2g}" for median in np.median(errors, axis=1)))
    print()
    header("Algorithm", *FRONTS)
    for name in SEVERAL:
        row(f"`{name}`", *(f"{np.median([hypervolume(name, p, seed) for seed in seeds]):.3f}" for p in FRONTS))
