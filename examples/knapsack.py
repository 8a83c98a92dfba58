"""A 0/1 knapsack, solved with the problem's own operators and with textbook ones."""

import numpy as np

import eckity_like as ek

WEIGHTS, VALUES = np.random.default_rng(0).integers(1, 100, size=(2, 200))
CAPACITY = 2000


def exact_optimum():
    """Solve the same problem by dynamic programming."""
    best = np.zeros(CAPACITY + 1, int)
    for weight, value in zip(WEIGHTS, VALUES, strict=True):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + value)
    return best[-1]


def solve(name, operators):
    problem = ek.Knapsack(VALUES, WEIGHTS, CAPACITY)
    packs = ek.Subpopulation(problem, operators_sequence=operators)
    best = ek.SimpleEvolution(packs, max_generation=100, random_seed=0).evolve().best_of_run_
    items = problem.items(best)
    print(f"{name}: {len(items)} items, weight {WEIGHTS[items].sum()} of {CAPACITY}, value {VALUES[items].sum()}")
    assert best.feasible  # packs that fit always outrank those that do not
    return best.get_pure_fitness()


if __name__ == "__main__":
    print("The optimum is", exact_optimum())
    solve("Textbook operators", [ek.VectorKPointsCrossover(0.9), ek.BitStringVectorFlipMutation(0.5)])
    assert solve("Its own operators", None) == exact_optimum()
