"""Whole tree GP runs beside Operon: python benchmarks/gp_operon.py

Both have 1,000 trees of at most 50 nodes, tournaments of 5, crossover on every pair, mutation on a
quarter, the best of parents and offspring surviving, linear scaling, and no tuning of constants.
Node-rows are the nodes of all the trees that were evaluated, times the rows. Operon's nodes are counted
by a callback on its own run, as the mean length of each generation's offspring times its evaluations.
"""

import argparse
import statistics
from functools import partial

from timing import header, race, row, timed  # isort: skip

import numpy as np
import pyoperon as op

import eckity_like as ek

SIZE, LONGEST = 1000, 50
FUNCTIONS = {
    "+ - * /": ["add", "sub", "mul", "div"],
    "and sin cos exp": ["add", "sub", "mul", "div", "sin", "cos", "exp"],
}


def problem(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (n_rows, 5))
    y = X[:, 0] * X[:, 1] + 2 * np.sin(X[:, 2]) + X[:, 3] ** 2 / (1 + X[:, 4] ** 2)
    return X, y + rng.normal(0, 0.1, n_rows)


def unexplained(predictions, y):
    return 1 - np.corrcoef(predictions, y)[0, 1] ** 2


def operon(X, y, functions, generations, seed):
    matrix = np.asfortranarray(np.column_stack([X, y]), np.float32)  # Operon keeps only a view of it
    data = op.Dataset(matrix)
    variables = sorted(data.Variables, key=lambda variable: variable.Index)
    inputs, rows = [variable.Hash for variable in variables[:-1]], op.Range(0, len(y))
    task = op.Problem(data)
    task.TrainingRange, task.TestRange, task.Target, task.InputHashes = rows, rows, variables[-1], inputs
    symbols = int(op.NodeType.Constant) | int(op.NodeType.Variable)
    for name in functions:
        symbols |= int(getattr(op.NodeType, name.capitalize()))
    task.ConfigurePrimitiveSet(symbols)
    primitives = task.PrimitiveSet
    creator = op.BalancedTreeCreator(primitives, inputs, 0.0)
    trees, coefficients = op.UniformLengthTreeInitializer(creator), op.NormalCoefficientInitializer()
    trees.ParameterizeDistribution(1, 15)
    trees.MaxDepth = 5
    coefficients.ParameterizeDistribution(0, 1)
    table, metric = op.DispatchTable(), op.MSE()
    evaluator = op.Evaluator(task, table, metric, True)
    evaluator.Budget = 10**9
    selector = op.TournamentSelector(objective_index=0)
    selector.TournamentSize = 5
    parts = [
        op.NormalOnePointMutation(),
        op.ChangeVariableMutation(inputs),
        op.ChangeFunctionMutation(primitives),
        op.ReplaceSubtreeMutation(creator, coefficients, 10, LONGEST),
        op.InsertSubtreeMutation(creator, coefficients, 10, LONGEST),
        op.RemoveSubtreeMutation(primitives),
    ]
    mutation, crossover = op.MultiMutation(), op.SubtreeCrossover(0.9, 10, LONGEST)
    for part in parts:
        mutation.Add(part, 1.0)
    optimizer = op.LMOptimizer(table, task, max_iter=0)
    tuner = op.CoefficientOptimizer(optimizer)
    generator = op.BasicOffspringGenerator(evaluator, crossover, mutation, selector, selector, tuner)
    reinserter = op.KeepBestReinserter(objective_index=0)
    config = op.GeneticAlgorithmConfig(
        generations=generations, max_evaluations=10**9, local_iterations=0, population_size=SIZE, pool_size=SIZE,
        p_crossover=1.0, p_mutation=0.25, p_local=0.0, p_lamarck=0.0, epsilon=1e-5, seed=seed, max_time=10**6,
    )  # fmt: skip
    search = op.GeneticProgrammingAlgorithm(config, task, trees, coefficients, generator, reinserter)
    counted = {"nodes": 0.0, "evaluations": 0, "seconds": 0.0}

    def count():
        def mean_length():
            everyone = search.Individuals
            sample = range(SIZE if counted["evaluations"] else 0, len(everyone) if counted["evaluations"] else SIZE, 10)
            return statistics.mean(everyone[index].Genotype.Length for index in sample)

        seconds, length = timed(mean_length)
        counted["nodes"] += length * (evaluator.CallCount - counted["evaluations"])
        counted["evaluations"], counted["seconds"] = evaluator.CallCount, counted["seconds"] + seconds

    search.Run(op.RandomGenerator(seed), count, 1)
    return (
        counted["nodes"],
        unexplained(op.Evaluate(table, search.BestModel.Genotype, data, rows), y),
        counted["seconds"],
    )


class CountNodes(ek.SimplePopulationEvaluator):
    nodes = 0

    def evaluate_candidates(self, candidates, dispatcher):
        self.nodes += sum(int(part.batch.genomes.sizes()[part.rows].sum()) for part in candidates.requests)
        super().evaluate_candidates(candidates, dispatcher)


def ours(X, y, functions, generations, seed, max_workers=None):
    subpopulation = ek.Subpopulation(
        ek.RegressionEvaluator(X, y),
        ek.HalfCreator((1, 3), functions, erc_range=(-2.0, 2.0), max_size=LONGEST),
        operators_sequence=[
            ek.SubtreeCrossover(1.0),
            ek.SubtreeMutation(0.1),
            ek.PointMutation(0.1),
            ek.ERCMutation(0.05, sigma=0.5),
        ],
        selection_methods=[ek.TournamentSelection(5)],
        population_size=SIZE,
    )
    counter = CountNodes()
    algorithm = ek.SimpleEvolution(
        subpopulation,
        None,
        ek.MuPlusLambdaBreeder(),
        counter,
        generations,
        None,
        None,
        max_workers,
        seed,
        progress=False,
    )
    algorithm.evolve()
    return counter.nodes, unexplained(algorithm.execute(X), y), 0.0


def on_problem(search, n_rows, functions, generations, seed):
    seconds, (X, y) = timed(problem, n_rows, seed)
    nodes, error, excused = search(X, y, functions, generations, seed)
    return nodes * n_rows, error, seconds + excused


def summary(runs):
    seconds = [elapsed - excused for elapsed, (_, _, excused) in runs]
    rate = sum(node_rows for _, (node_rows, _, _) in runs) / sum(seconds)
    return statistics.median(seconds), rate / 1e9, statistics.median(error for _, (_, error, _) in runs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=9, help="at 200 and 1,000 rows; a third of it at more")
    parser.add_argument("--rows", type=int, nargs="+", default=[200, 1000, 10_000, 100_000])
    options = parser.parse_args()
    on_problem(ours, 100, ["add"], 2, 0)
    header(
        "Rows",
        "Functions",
        "Seconds",
        "Operon's",
        "1e9 node-rows/s",
        "Operon's",
        "Ratio",
        "1 - R2",
        "Operon's",
    )
    for n_rows in options.rows:
        for label, functions in FUNCTIONS.items():
            generations = 50 if n_rows <= 10_000 else 10
            searches = {"ours": ours, "operon": operon}
            contenders = {name: partial(on_problem, s, n_rows, functions, generations) for name, s in searches.items()}
            runs = race(contenders, options.seeds if n_rows <= 1000 else max(1, options.seeds // 3))
            a, b = (summary(runs[name]) for name in searches)
            row(n_rows, label, a[0], b[0], a[1], b[1], a[1] / b[1], a[2], b[2])
