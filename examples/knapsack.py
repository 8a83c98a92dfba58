"""A 0/1 knapsack: a constraint without a penalty weight, scored a generation at a time."""

import numpy as np

import eckity_like as ek

WEIGHTS, VALUES = np.random.default_rng(0).integers(1, 50, size=(2, 40))
CAPACITY = 300


def pack(choices):
    """Score a matrix with a row of bits for each individual. Loads that fit always outrank those that do not."""
    return ek.Evaluation(choices @ VALUES, violation=choices @ WEIGHTS - CAPACITY)


def exact_optimum():
    """Solve the same problem by dynamic programming."""
    best = np.zeros(CAPACITY + 1, int)
    for weight, value in zip(WEIGHTS, VALUES, strict=True):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + value)
    return best[-1]


if __name__ == "__main__":
    loads = ek.Subpopulation(ek.BatchEvaluator(pack), ek.GABitStringVectorCreator(len(WEIGHTS)), higher_is_better=True)
    best = ek.SimpleEvolution(loads, max_generation=200, random_seed=0).evolve().best_of_run_

    print("Items:", np.flatnonzero(best.vector).tolist())
    print(f"Weight {WEIGHTS @ best.vector} of {CAPACITY}, value {best.get_pure_fitness():.0f} of {exact_optimum()}")
    assert best.feasible
    assert best.get_pure_fitness() >= 0.99 * exact_optimum()
