"""A two-bar truss, as light and as lightly stressed as can be: two objectives in unlike units, and a constraint."""

import numpy as np

import eckity_like as ek

MOST_STRESS = 1e5  # kPa


def truss(designs):
    """Score a matrix whose rows hold the two bars' cross-sections (m2) and the height of the truss (m)."""
    long_area, short_area, height = designs.T
    long_bar, short_bar = np.hypot(4, height), np.hypot(1, height)
    volume = long_area * long_bar + short_area * short_bar
    stress = np.maximum(20 * long_bar / long_area, 80 * short_bar / short_area) / height
    return ek.Evaluation(np.column_stack([volume, stress]), inequalities=stress - MOST_STRESS)


if __name__ == "__main__":
    creator = ek.GAFloatVectorCreator(3, bounds=[(1e-5, 0.01), (1e-5, 0.01), (1, 3)])
    algorithm = ek.NSGA2Evolution(
        ek.Subpopulation(ek.BatchEvaluator(truss), creator),
        indicators=ek.Hypervolume([0.06, MOST_STRESS]),
        max_generation=100,
        random_seed=0,
    ).evolve()

    print(algorithm.history_[["best_f0", "best_f1", "feasible_share", "hypervolume"]][::25])
    for design in algorithm.pareto_front_[::11]:
        print("{:.4f} m3, {:6.0f} kPa".format(*design.get_pure_fitness()), np.round(design.vector, 4))
    print("Compromise: {:.4f} m3, {:.0f} kPa".format(*algorithm.best_of_run_.get_pure_fitness()))

    # Along most of the true front, volume times stress is 400.
    assert all(design.feasible for design in algorithm.pareto_front_)
    assert np.median([np.prod(design.get_pure_fitness()) for design in algorithm.pareto_front_]) < 420
