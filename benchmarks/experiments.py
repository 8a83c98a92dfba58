"""What run_experiment costs beside a plain loop, and what a second job gains.

python benchmarks/experiments.py [--seeds 200] [--repeats 3] [--only overhead|jobs]
"""

import argparse
import tempfile

from timing import header, medians, race, row

import eckity_like as ek


def ga(length, size, generations, seed=None):
    creator = ek.GABitStringVectorCreator(length)
    ones = ek.Subpopulation(lambda one: sum(one.vector), creator, population_size=size, higher_is_better=True)
    return ek.SimpleEvolution(ones, max_generation=generations, random_seed=seed, progress=False)


def loop(shape, seeds):
    return sum(ga(*shape, seed).evolve().best_of_run_.get_pure_fitness() for seed in range(seeds)) / seeds


def experiment(shape, seeds, **keywords):
    return ek.run_experiment(ga(*shape), seeds, progress=False, **keywords).runs["best"].mean()


def into_a_new_folder(shape, seeds):
    with tempfile.TemporaryDirectory() as folder:
        return experiment(shape, seeds, folder=folder)


def report(contenders, seeds, repeats):
    results = {name: medians(runs) for name, runs in race(contenders, repeats).items()}
    header(f"{seeds} runs", "seconds", "ms per run", "time against the first", "mean best")
    for name, (seconds, best) in results.items():
        row(name, seconds, 1000 * seconds / seeds, seconds / next(iter(results.values()))[0], f"{best:.3f}")


def overhead(seeds, repeats):
    tiny = 30, 20, 10
    with tempfile.TemporaryDirectory() as full:
        experiment(tiny, seeds, folder=full)
        contenders = {
            "plain loop": lambda _: loop(tiny, seeds),
            "run_experiment": lambda _: experiment(tiny, seeds),
            "into a folder": lambda _: into_a_new_folder(tiny, seeds),
            "all from a folder": lambda _: experiment(tiny, seeds, folder=full),
            "2 jobs": lambda _: experiment(tiny, seeds, n_jobs=2),
        }
        report(contenders, seeds, repeats)


def jobs(seeds, repeats):
    larger, seeds = (1000, 200, 150), max(2, seeds // 10)
    contenders = {f"{n} job(s)": lambda _, n=n: experiment(larger, seeds, n_jobs=n) for n in (1, 2)}
    report(contenders, seeds, repeats)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200, help="runs of the tiny GA; the larger one gets a tenth")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=["overhead", "jobs"])
    arguments = parser.parse_args()
    for part in (overhead, jobs):
        if arguments.only in (None, part.__name__):
            part(arguments.seeds, arguments.repeats)
