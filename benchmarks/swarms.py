"""Differential evolution beside SciPy's, and the particle swarm beside pymoo's: python benchmarks/swarms.py

Everyone has their default settings and the same vectorised function, whose optimum is shifted, and whose
axes are rotated where the name says so. A cell is the median error after so many evaluations, down to 1e-8.
No contender plans for its budget, so one run gives the errors at every budget; the time is that run's.
"""

import argparse
import statistics
from functools import partial

from timing import header, race, row  # isort: skip

import numpy as np

import eckity_like as ek

BOUND, SOLVED = 5.0, 1e-8


def rosenbrock(z):
    z = 0.4 * z + 1
    return (100 * (z[:, 1:] - z[:, :-1] ** 2) ** 2 + (1 - z[:, :-1]) ** 2).sum(axis=1)


def ackley(z):
    z = 6 * z
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt((z * z).mean(axis=1))) - np.exp(np.cos(2 * np.pi * z).mean(axis=1))


FUNCTIONS = {
    "sphere": lambda z: (z * z).sum(axis=1),
    "rotated-ellipsoid": lambda z: (z * z) @ 1e4 ** (np.arange(z.shape[1]) / z.shape[1]),
    "rosenbrock": rosenbrock,
    "rastrigin": lambda z: (z * z + 10 - 10 * np.cos(2 * np.pi * z)).sum(axis=1),
    "rotated-ackley": ackley,
}
FUNCTIONS["rotated-rastrigin"] = FUNCTIONS["rastrigin"]


class Problem:
    """One seed's instance of a function, which remembers every value that it returns."""

    def __init__(self, name, length, seed):
        rng = np.random.default_rng([length, seed])
        self.function, self.length, self.values = FUNCTIONS[name], length, []
        self.shift = rng.uniform(-0.8 * BOUND, 0.8 * BOUND, length)
        self.rotation = np.linalg.qr(rng.normal(size=(length, length)))[0] if "rotated" in name else None

    def __call__(self, x):
        z = x - self.shift
        self.values.append(self.function(z if self.rotation is None else z @ self.rotation))
        return self.values[-1]

    def errors(self, budgets):
        values = np.concatenate(self.values)
        return [max(float(values[:budget].min()), SOLVED) for budget in budgets]


def ours(algorithm, problem, budget, seed):
    evaluator = ek.BatchEvaluator(problem)
    vectors = ek.Subpopulation(evaluator, ek.GAFloatVectorCreator(problem.length, bounds=(-BOUND, BOUND)))
    algorithm(vectors, max_evaluations=budget, random_seed=seed, progress=False).evolve()


def scipy_de(problem, budget, seed):
    from scipy.optimize import differential_evolution

    differential_evolution(
        lambda x: problem(x.T), [(-BOUND, BOUND)] * problem.length, maxiter=(budget - 1) // (15 * problem.length),
        tol=0, polish=False, vectorized=True, updating="deferred", seed=seed,
    )  # fmt: skip


def pymoo_pso(problem, budget, seed):
    import pymoo.core.problem
    from pymoo.algorithms.soo.nonconvex.pso import PSO
    from pymoo.optimize import minimize

    class Wrapped(pymoo.core.problem.Problem):
        def _evaluate(self, x, out):
            out["F"] = problem(x)

    minimize(Wrapped(problem.length, xl=-BOUND, xu=BOUND), PSO(), ("n_eval", budget), seed=seed, copy_algorithm=False)


# By name: ours, the peer's name, the peer, and the budgets.
RACES = {
    "de": (lambda *run: ours(ek.DifferentialEvolution, *run), "SciPy", scipy_de, [2_000, 20_000, 100_000]),
    "pso": (lambda *run: ours(ek.ParticleSwarm, *run), "pymoo", pymoo_pso, [1_000, 4_000, 15_000]),
}


def errors(solve, name, length, budgets, seed):
    problem = Problem(name, length, seed)
    solve(problem, budgets[-1], seed)
    return problem.errors(budgets)


def compare(which, functions, lengths, seeds, budgets=None):
    mine, peer_name, peer, default_budgets = RACES[which]
    budgets = sorted(budgets or default_budgets)
    print(f"\n{which}: ours / {peer_name}\n")
    header("Function", "Variables", *(f"Error at {budget:,}" for budget in budgets), "Seconds", "Speed-up")
    for solve in (mine, peer):
        errors(solve, "sphere", 2, [200], 0)  # imports
    for name in functions:
        for length in lengths:
            contenders = {solve: partial(errors, solve, name, length, budgets) for solve in (mine, peer)}
            runs = race(contenders, seeds).values()
            times = [statistics.median(seconds for seconds, _ in results) for results in runs]
            found = [np.median([error for _, error in results], axis=0) for results in runs]
            cells = [f"{a:.3g} / {b:.3g}" for a, b in [*zip(*found, strict=True), times]]
            row(name, length, *cells, times[1] / times[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=11)
    parser.add_argument("--races", nargs="+", choices=RACES, default=list(RACES))
    parser.add_argument("--functions", nargs="+", choices=FUNCTIONS, default=list(FUNCTIONS))
    parser.add_argument("--variables", nargs="+", type=int, default=[10, 30])
    parser.add_argument("--budgets", nargs="+", type=int)
    arguments = parser.parse_args()
    for which in arguments.races:
        compare(which, arguments.functions, arguments.variables, arguments.seeds, arguments.budgets)
