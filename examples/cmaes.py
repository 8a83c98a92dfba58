"""CMA-ES follows the curved valley of the Rosenbrock function in ten variables."""

import eckity_like as ek


def rosenbrock(x):
    return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1)


valley = ek.Subpopulation(ek.BatchEvaluator(rosenbrock), ek.GAFloatVectorCreator(10, bounds=(-5, 5)))
solved = ek.ThresholdFromTargetTerminationChecker(optimal=0, threshold=1e-10)

if __name__ == "__main__":
    algo = ek.CMAES(valley, termination_checker=solved, max_evaluations=50_000, random_seed=0).evolve()
    print(algo.history_[["n_evaluations", "best_of_run", "sigma", "restarts"]].iloc[::100])
    print(f"Reached {algo.best_of_run_.get_pure_fitness():.1e} after {algo.n_evaluations_} evaluations.")
    assert all(abs(gene - 1) < 1e-3 for gene in algo.execute())
