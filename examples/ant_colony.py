"""A travelling salesman: ants find a short tour of a grid of cities, steered by the distances between them."""

import numpy as np

import eckity_like as ek

SIDE = 8
CITIES = np.random.default_rng(0).permutation(np.indices((SIDE, SIDE)).reshape(2, -1).T)
DISTANCES = np.linalg.norm(CITIES - CITIES[:, None], axis=2)
# On a grid with an even side, some tour takes only steps of length 1.
SHORTEST = SIDE * SIDE


def tour_lengths(tours):
    """Score a matrix with an order of the cities in each row."""
    return DISTANCES[tours, np.roll(tours, -1, axis=1)].sum(axis=1)


if __name__ == "__main__":
    tours = ek.Subpopulation(ek.BatchEvaluator(tour_lengths), ek.GAPermutationCreator(len(CITIES)))
    best = ek.AntColony(tours, distances=DISTANCES, max_generation=200, random_seed=0).evolve().best_of_run_

    stops = np.empty((SIDE, SIDE), int)
    stops[*CITIES[best.vector].T] = np.arange(len(CITIES))
    print(stops)
    print(f"Length {best.get_pure_fitness():.2f}; the shortest is {SHORTEST}")
    assert best.get_pure_fitness() <= 1.02 * SHORTEST
