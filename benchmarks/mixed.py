"""Mixed variables against pymoo's MixedVariableGA and random search, at equal evaluations.

Every contender scores one individual at a time with the same function. pymoo has no logarithmic
variable, so it is given the exponent. Each seed moves the optimum, whose score is 0.
"""

import argparse
import math
from functools import partial

from timing import header, medians, race, row

# isort: split
import numpy as np

import eckity_like as ek

LETTERS = list("abcde")


def genes_of(copies):
    kinds = {"x": ek.Float(-5, 5), "rate": ek.LogFloat(1e-5, 1), "n": ek.Integer(1, 30), "c": ek.Choice(LETTERS)}
    return {f"{name}{copy}": gene for copy in range(copies) for name, gene in kinds.items()}


def objective(shape, copies, seed):
    rng = np.random.default_rng(seed)
    targets = [
        (rng.uniform(-4, 4), rng.uniform(-4.5, -0.5), int(rng.integers(1, 31)), rng.permutation(5).tolist())
        for _ in range(copies)
    ]
    names = [(f"x{copy}", f"rate{copy}", f"n{copy}", f"c{copy}") for copy in range(copies)]

    def score(values):
        total = 0.0
        for (x, rate, n, c), (best_x, best_rate, best_n, ranks) in zip(names, targets, strict=True):
            rank = ranks[LETTERS.index(values[c])]
            a, b, d = values[x] - best_x, 2 * (math.log10(values[rate]) - best_rate), (values[n] - best_n) / 3
            if shape == "coupled":  # a slanted valley, which each choice moves
                total += (a + b + d - rank / 2) ** 2 + 0.2 * (a - b) ** 2 + 0.2 * (b - d) ** 2 + rank
            else:
                total += a * a + b * b + d * d + rank
            if shape == "rugged":
                total += 6 * (math.sin(math.pi * a) ** 2 + math.sin(math.pi * b) ** 2)
        return total

    return score


def ours(shape, copies, size, budget, seed):
    population = ek.Subpopulation(
        objective(shape, copies, seed), ek.MixedCreator(genes_of(copies)), population_size=size
    )
    algorithm = ek.SimpleEvolution(population, max_evaluations=budget, random_seed=seed, progress=False)
    return algorithm.evolve().best_of_run_.get_pure_fitness()


def random_search(shape, copies, size, budget, seed):
    return ours(shape, copies, budget, budget, seed)


def pymoo(shape, copies, size, budget, seed):
    from pymoo.core import variable
    from pymoo.core.mixed import MixedVariableGA
    from pymoo.core.problem import ElementwiseProblem
    from pymoo.optimize import minimize

    score, genes = objective(shape, copies, seed), genes_of(copies)
    exponents = [name for name, gene in genes.items() if isinstance(gene, ek.LogFloat)]

    def as_variable(gene):
        if isinstance(gene, ek.Choice):
            return variable.Choice(options=gene.options)
        if isinstance(gene, ek.LogFloat):
            return variable.Real(bounds=(math.log10(gene.low), math.log10(gene.high)))
        return (variable.Integer if isinstance(gene, ek.Integer) else variable.Real)(bounds=(gene.low, gene.high))

    class Problem(ElementwiseProblem):
        def _evaluate(self, values, out, *args, **kwargs):
            out["F"] = score(values | {name: 10 ** values[name] for name in exponents})

    problem = Problem(vars={name: as_variable(gene) for name, gene in genes.items()}, n_obj=1)
    return minimize(problem, MixedVariableGA(pop_size=size), ("n_eval", budget), seed=seed).F.item()


# Copies of the four genes, population size, evaluations.
SIZES = [(1, 10, 100), (2, 10, 100), (2, 20, 1000), (5, 50, 3000)]
SHAPES = ["bowl", "coupled", "rugged"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=11)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=SHAPES)
    arguments = parser.parse_args()
    header("Problem", "Genes", "Population", "Evaluations", "Ours", "pymoo", "Random search", "pymoo's time / ours")
    for shape in arguments.shapes:
        for copies, size, budget in SIZES:
            contenders = {run: partial(run, shape, copies, size, budget) for run in (ours, pymoo, random_search)}
            seconds, scores = zip(*map(medians, race(contenders, arguments.seeds).values()), strict=True)
            row(shape, 4 * copies, size, budget, *scores, seconds[1] / seconds[0])
