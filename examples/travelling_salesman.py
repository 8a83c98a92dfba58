"""Solve a TSPLIB file and draw the tour: python travelling_salesman.py [berlin52.tsp]. Needs the vrplib package."""

import argparse

import numpy as np
import vrplib

import eckity_like as ek


def write_sample(path):
    cities = np.random.default_rng(0).integers(0, 1000, (80, 2))
    header = {"NAME": "sample", "TYPE": "TSP", "DIMENSION": len(cities), "EDGE_WEIGHT_TYPE": "EUC_2D"}
    vrplib.write_instance(path, {**header, "NODE_COORD_SECTION": cities})
    return path


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", nargs="?", help="by default a sample, which is written to sample.tsp")
    parser.add_argument("--seconds", type=float, help="by default the run's length suits the number of cities")
    arguments = parser.parse_args()
    instance = vrplib.read_instance(arguments.path or write_sample("sample.tsp"))
    distances = instance["edge_weight"]
    if instance["edge_weight_type"] == "EUC_2D":
        distances = np.floor(distances + 0.5)  # TSPLIB rounds each distance, and vrplib does not

    problem = ek.TravellingSalesman(distances)
    algo = ek.SimpleEvolution(ek.Subpopulation(problem), max_time=arguments.seconds, random_seed=0).evolve()

    best = algo.best_of_run_
    print("Cities, numbered as in the file:", *(city + 1 for city in best.vector))
    print(f"Length {best.get_pure_fitness():.0f}")
    if "node_coord" in instance:
        ek.plot_tour(instance["node_coord"], best).figure.savefig("tour.png")
        print("Drawn in tour.png")
