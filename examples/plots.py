"""A figure for a report: how two selection pressures compare over seeds, and the best formula that was found."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import eckity_like as ek


def evolve(X, y, tournament_size, seed):
    trees = ek.Subpopulation(
        ek.RegressionEvaluator(X, y),
        ek.HalfCreator(max_size=25),
        selection_methods=ek.TournamentSelection(tournament_size),
    )
    return ek.SimpleEvolution(trees, max_generation=20, random_seed=seed).evolve()


if __name__ == "__main__":
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (100, 3)), columns=["mass", "speed", "height"])
    energy = X.mass * X.speed**2 / 2 + 9.8 * X.mass * X.height

    runs = {f"tournament of {size}": [evolve(X, energy, size, seed) for seed in range(5)] for size in (2, 7)}
    best = min((run for own in runs.values() for run in own), key=lambda run: run.best_of_run_.get_pure_fitness())

    figure, axes = plt.subplots(2, 2, figsize=(11, 8), layout="constrained")
    ek.plot_convergence(runs, x="evaluations", ax=axes[0, 0]).set_title("Squared error")
    ek.plot_size(runs, ax=axes[0, 1]).set_title("Growth")
    ek.plot_accuracy_size(best, ax=axes[1, 0]).set_title("The best run's last population")
    ek.plot_tree(best, ax=axes[1, 1]).set_title("Its best formula")
    figure.savefig("report.png")
    print(f"Wrote report.png, which shows {best.best_of_run_}")
