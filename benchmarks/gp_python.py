"""Tree GP with a user's own evaluator, beside DEAP and EC-KitY: python benchmarks/gp_python.py

The evaluator runs each tree on NumPy columns and takes the mean squared error. All have 300 trees of
+ - * and protected /, tournaments of 4, crossover 0.9, subtree mutation 0.2 and 30 generations.
DEAP and eckity_like allow 60 nodes; EC-KitY has no limit, so it gets a small bloat weight.
"""

import argparse
import logging
import random
from functools import partial

from timing import header, medians, race, row  # isort: skip

import numpy as np
from deap import algorithms, base, creator, gp, tools
from eckity import creators as eckity_creators, genetic_operators as eckity_operators
from eckity.algorithms.simple_evolution import SimpleEvolution
from eckity.base import untyped_functions
from eckity.evaluators.simple_individual_evaluator import SimpleIndividualEvaluator
from eckity.subpopulation import Subpopulation
from gp_operon import problem

import eckity_like as ek

SIZE, GENERATIONS, LONGEST = 300, 30, 60
NAMES = ["a", "b", "c", "d", "e"]
creator.create("Minimise", base.Fitness, weights=(-1.0,))
creator.create("Program", gp.PrimitiveTree, fitness=creator.Minimise)


def data(n_rows, seed):
    X, y = problem(n_rows, seed)
    return dict(zip(NAMES, np.ascontiguousarray(X.T), strict=True)), y


def deap(n_rows, seed):
    random.seed(seed)
    columns, y = data(n_rows, seed)
    primitives = gp.PrimitiveSet("main", len(NAMES))
    for function in (np.add, np.subtract, np.multiply):
        primitives.addPrimitive(function, 2)
    primitives.addPrimitive(lambda a, b: np.where(np.abs(b) > 0.001, np.divide(a, b), 0.0), 2, "divide")
    primitives.addEphemeralConstant("constant", partial(random.uniform, -2, 2))
    toolbox = base.Toolbox()
    toolbox.register("evaluate", lambda tree: (np.mean((gp.compile(tree, primitives)(*columns.values()) - y) ** 2),))
    toolbox.register("select", tools.selTournament, tournsize=4)
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register("mutate", gp.mutUniform, expr=partial(gp.genGrow, min_=0, max_=3), pset=primitives)
    for name in ("mate", "mutate"):
        toolbox.decorate(name, gp.staticLimit(len, LONGEST))
    population = [creator.Program(gp.genHalfAndHalf(primitives, 2, 4)) for _ in range(SIZE)]
    best = tools.HallOfFame(1)
    algorithms.eaSimple(population, toolbox, 0.9, 0.2, GENERATIONS, halloffame=best, verbose=False)
    return best[0].fitness.values[0] / y.var()


def with_eckity_names(n_rows, seed, library, functions, creator_options, run_options):
    """The one program, for both libraries."""
    columns, y = data(n_rows, seed)

    class SquaredError(library.SimpleIndividualEvaluator):
        def evaluate_individual(self, individual):
            return np.mean((individual.execute(**columns) - y) ** 2)

    function_set = [functions.f_add, functions.f_sub, functions.f_mul, functions.f_div]
    subpopulation = library.Subpopulation(
        SquaredError(),
        library.HalfCreator(
            init_depth=(2, 4), function_set=function_set, terminal_set=NAMES, erc_range=(-2.0, 2.0), **creator_options
        ),
        operators_sequence=[
            library.SubtreeCrossover(probability=0.9),
            library.SubtreeMutation(probability=0.2, init_depth=(1, 3)),
        ],
        selection_methods=[library.TournamentSelection(4)],
        elitism_rate=0.0,
        population_size=SIZE,
    )
    algorithm = library.SimpleEvolution(subpopulation, max_generation=GENERATIONS, random_seed=seed, **run_options)
    algorithm.evolve()
    return algorithm.best_of_run_.get_pure_fitness() / y.var()


class ECKitY:
    SimpleIndividualEvaluator, Subpopulation = SimpleIndividualEvaluator, Subpopulation
    HalfCreator, TournamentSelection = eckity_creators.HalfCreator, eckity_operators.TournamentSelection
    SubtreeCrossover, SubtreeMutation = eckity_operators.SubtreeCrossover, eckity_operators.SubtreeMutation

    class SimpleEvolution(SimpleEvolution):
        def finish(self):
            """Print nothing."""


CONTENDERS = {
    "eckity_like": partial(
        with_eckity_names,
        library=ek,
        functions=ek,
        creator_options={"max_size": LONGEST},
        run_options={"progress": False},
    ),
    "DEAP": deap,
    "EC-KitY": partial(
        with_eckity_names,
        library=ECKitY,
        functions=untyped_functions,
        creator_options={"bloat_weight": 1e-4},
        run_options={"max_workers": 1},
    ),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    seeds = parser.parse_args().seeds
    logging.disable(logging.INFO)
    np.seterr(all="ignore")
    CONTENDERS["eckity_like"](10, 0)
    header("Rows", "Library", "Seconds", "1 - R2", "eckity_like's speed-up")
    for n_rows in (100, 1000, 10_000):
        runs = race({name: partial(run, n_rows) for name, run in CONTENDERS.items()}, seeds)
        for name, results in runs.items():
            seconds, error = medians(results)
            row(n_rows, name, seconds, error, seconds / medians(runs["eckity_like"])[0])
