"""Solve a CVRPLIB file and draw the routes: python vehicle_routing.py [A-n32-k5.vrp]. Needs the vrplib package."""

import argparse

import numpy as np
import vrplib

import eckity_like as ek


def write_sample(path):
    rng = np.random.default_rng(0)
    nodes, demands = [(50, 50), *rng.integers(0, 100, (40, 2))], [0, *rng.integers(1, 25, 40)]
    header = {"NAME": "sample", "TYPE": "CVRP", "DIMENSION": 41, "EDGE_WEIGHT_TYPE": "EUC_2D", "CAPACITY": 100}
    sections = {"NODE_COORD_SECTION": np.array(nodes), "DEMAND_SECTION": demands, "DEPOT_SECTION": [1, -1]}
    vrplib.write_instance(path, header | sections)
    return path


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", nargs="?", help="by default a sample, which is written to sample.vrp")
    parser.add_argument("--seconds", type=float, help="by default the run's length suits the number of customers")
    arguments = parser.parse_args()
    instance = vrplib.read_instance(arguments.path or write_sample("sample.vrp"))
    distances, demands = instance["edge_weight"], instance["demand"]
    if instance["edge_weight_type"] == "EUC_2D":
        distances = np.floor(distances + 0.5)  # as in the published results for the A, B and X sets

    problem = ek.VehicleRouting(distances, demands, instance["capacity"])
    algo = ek.SimpleEvolution(ek.Subpopulation(problem), max_time=arguments.seconds, random_seed=0).evolve()

    routes = problem.routes(algo.best_of_run_)
    for number, route in enumerate(routes, 1):
        print(f"Route #{number}:", *route, f"(load {demands[route].sum()})")
    print(f"Cost {algo.best_of_run_.get_pure_fitness():.0f}")
    if "node_coord" in instance:
        ek.plot_tour(instance["node_coord"], routes).figure.savefig("routes.png")
        print("Drawn in routes.png")
