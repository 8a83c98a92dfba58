"""A genetic algorithm, novelty search and EyAL on the deceptive maze and on plain tasks: python benchmarks/novelty.py

Every run has 200 individuals and up to 100,000 evaluations. With --tune, the GA's settings compete on the maze, on
other seeds. TUNED is the winner.
"""

import argparse
import itertools
import statistics

from timing import header, row  # isort: skip

import eckity_like as ek

BUDGET = 100_000
OPEN_ROOM = ["..G" + "." * 27, *["." * 30] * 28, "." * 27 + "S.."]


class Bowl(ek.Sphere):
    """Sphere, with two of its ten genes as the behaviour."""

    def score_matrix(self, x):
        return ek.Evaluation(super().score_matrix(x), behaviour=x[:, :2])


# By name: the problem, and the fitness that counts as the goal.
TASKS = {"maze": (ek.Maze(), 1e-12), "room": (ek.Maze(OPEN_ROOM), 1e-12), "sphere": (Bowl(10), 1e-3)}
OPERATORS = {
    "iso-line": lambda: [ek.IsoLineCrossover()],
    "wide iso-line": lambda: [ek.IsoLineCrossover(line=1.5, noise=3)],
    "SBX": lambda: [ek.SimulatedBinaryCrossover(0.9), ek.PolynomialMutation(0.9)],
    "wide SBX": lambda: [ek.SimulatedBinaryCrossover(0.9), ek.PolynomialMutation(eta=2, probability_for_each=0.1)],
}
TUNED = ("wide iso-line", 2)


def genetic(operators, tournament_size):
    def build(problem, **options):
        parts = OPERATORS[operators](), [ek.TournamentSelection(tournament_size)]
        return ek.SimpleEvolution(ek.Subpopulation(problem, None, None, *parts), **options)

    return build


def by_default(algorithm):
    return lambda problem, **options: algorithm(ek.Subpopulation(problem), **options)


def report(task, name, build, seeds):
    problem, goal = TASKS[task]
    stop = ek.ThresholdFromTargetTerminationChecker(optimal=0, threshold=goal)
    options = {"max_evaluations": BUDGET, "termination_checker": stop, "progress": False}
    runs = [build(problem, **options, random_seed=seed).evolve() for seed in seeds]
    needed = [run.n_evaluations_ if run.best_of_run_.get_pure_fitness() <= goal else float("inf") for run in runs]
    best = statistics.median(run.best_of_run_.get_pure_fitness() for run in runs)
    row(task, name, f"{sum(n <= BUDGET for n in needed)} of {len(runs)}", f"{statistics.median(needed):,.0f}", best)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--tune", action="store_true")
    given = parser.parse_args()
    header("Task", "Algorithm", "Reached the goal", "Median evaluations", "Median best")
    if given.tune:
        for settings in itertools.product(OPERATORS, (2, 4)):
            report("maze", settings, genetic(*settings), range(1000, 1008))
    else:
        contenders = {one.__name__: by_default(one) for one in (ek.SimpleEvolution, ek.NoveltySearch, ek.EyAL)}
        for task, (name, build) in itertools.product(given.tasks, (contenders | {"tuned GA": genetic(*TUNED)}).items()):
            report(task, name, build, range(given.seeds))
