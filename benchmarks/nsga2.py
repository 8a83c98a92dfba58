"""NSGA-II beside pymoo and pygmo, at equal evaluations, on one thread.

    python benchmarks/nsga2.py [--seeds 11] [--problems ZDT1 DTLZ2] [--sizes 100x250 1000x50]
    python benchmarks/nsga2.py --large

Ours runs pymoo's own vectorised problem through a BatchEvaluator's function, as a user's would run. pygmo runs
its problems in C++. The hypervolume is up to 1.1 times the true front's worst point, or 1.1 times the worst
point that any library found if some front lies wholly outside that.
"""

import argparse
import resource
import statistics

import timing  # isort: skip

import moocore
import numpy as np

import eckity_like as ek

PROBLEMS = ["ZDT1", "ZDT2", "ZDT3", "ZDT4", "ZDT6", "DTLZ1", "DTLZ2"]


def ours(problem, size, generations, seed):
    def objectives(x):
        out = {}
        problem._evaluate(x, out)
        return out["F"]

    creator = ek.GAFloatVectorCreator(problem.n_var, bounds=np.column_stack([problem.xl, problem.xu]))
    population = ek.Subpopulation(ek.BatchEvaluator(objectives), creator, population_size=size)
    algorithm = ek.NSGA2Evolution(population, max_evaluations=size * generations, random_seed=seed).evolve()
    return np.array([individual.get_pure_fitness() for individual in algorithm.pareto_front_])


def pymoo(problem, size, generations, seed):
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.optimize import minimize

    return minimize(problem, NSGA2(size), ("n_gen", generations), seed=seed, copy_algorithm=False).F


def pygmo(problem, size, generations, seed):
    import pygmo as pg

    name = type(problem).__name__
    native = pg.zdt(int(name[-1]), problem.n_var) if "ZDT" in name else pg.dtlz(int(name[-1]), problem.n_var, 3)
    search = pg.nsga2(generations - 1, cr=0.9, eta_c=15, m=1 / problem.n_var, eta_m=20, seed=seed)
    return pg.algorithm(search).evolve(pg.population(native, size, seed=seed)).get_f()


def compare(name, size, generations, seeds):
    from pymoo.problems import get_problem

    problem = get_problem(name.lower())
    contenders = {run: lambda seed, run=run: run(problem, size, generations, seed) for run in (ours, pymoo, pygmo)}
    runs = timing.race(contenders, seeds).values()
    reference = 1.1 * getattr(ek, name)().pareto_front(200).max(axis=0)
    fronts = [moocore.filter_dominated(front) for results in runs for _, front in results]
    if not all(moocore.hypervolume(front, reference) for front in fronts):
        reference = 1.1 * np.concatenate(fronts).max(axis=0)
    seconds = [statistics.median(time for time, _ in results) for results in runs]
    volumes = [statistics.median(moocore.hypervolume(front, reference) for _, front in results) for results in runs]
    speeds = [f"{peer / seconds[0]:.1f}x" for peer in seconds[1:]]
    timing.row(name, f"{size} x {generations}", seconds[0], *speeds, *[f"{volumes[0] / v:.1%}" for v in volumes[1:]])


def large():
    algorithm = ek.NSGA2Evolution(ek.Subpopulation(ek.ZDT1(), population_size=100_000), max_generation=20)
    seconds, _ = timing.timed(algorithm.evolve)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"100,000 individuals, 20 generations: {seconds:.1f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--seeds", type=int, default=11)
    parser.add_argument("--problems", nargs="+", default=PROBLEMS)
    parser.add_argument("--sizes", nargs="+", default=["100x250", "1000x50"])
    parser.add_argument("--large", action="store_true")
    options = parser.parse_args()
    ek.NSGA2Evolution(ek.Subpopulation(ek.ZDT1()), max_generation=1).evolve()  # loads the kernel
    if options.large:
        large()
    else:
        timing.header("Problem", "Size", "Seconds", "Speed: pymoo", "pygmo", "Hypervolume: of pymoo's", "of pygmo's")
        for size in options.sizes:
            for name in options.problems:
                compare(name, *map(int, size.split("x")), options.seeds)
