"""Whole OneMax runs beside DEAP, through each interface: python benchmarks/ga.py

All use tournaments of 3, two-point crossover on half of the pairs, and on a fifth of the individuals a
flip of each bit with chance 5 / length. DEAP runs twice: on lists as in its manual, and tuned, on
arrays with a hand-written clone.
"""

import argparse
import array
import random
from functools import partial

from deap import algorithms, base, creator, tools
from timing import header, medians, race, row

import eckity_like as ek

creator.create("Maximise", base.Fitness, weights=(1.0,))
creator.create("ListBits", list, fitness=creator.Maximise)
creator.create("ArrayBits", array.array, typecode="b", fitness=creator.Maximise)


def fast_clone(individual):
    twin = creator.ArrayBits(individual)
    twin.fitness.wvalues = individual.fitness.wvalues
    return twin


def deap(length, size, generations, seed, tuned=False):
    random.seed(seed)
    toolbox = base.Toolbox()
    toolbox.register("evaluate", lambda bits: (sum(bits),))
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutFlipBit, indpb=5 / length)
    toolbox.register("select", tools.selTournament, tournsize=3)
    if tuned:
        toolbox.register("clone", fast_clone)
    kind = creator.ArrayBits if tuned else creator.ListBits
    population = [kind(random.choices((0, 1), k=length)) for _ in range(size)]
    population, _ = algorithms.eaSimple(population, toolbox, 0.5, 0.2, generations, verbose=False)
    return max(individual.fitness.values[0] for individual in population)


class TwoPoints(ek.GeneticOperator):
    def apply(self, individuals):
        a, b = individuals[0].vector, individuals[1].vector
        start, end = sorted((random.randrange(1, len(a)), random.randrange(1, len(a))))
        a[start:end], b[start:end] = b[start:end], a[start:end]
        return individuals


class Flips(ek.GeneticOperator):
    def apply(self, individuals):
        bits = individuals[0].vector
        chance = 5 / len(bits)
        for index in range(len(bits)):
            if random.random() < chance:
                bits[index] = 1 - bits[index]
        return individuals


class Bits(ek.Individual):
    def __init__(self, fitness, vector):
        super().__init__(fitness)
        self.vector = vector


class BitsCreator(ek.Creator):
    def __init__(self, length):
        super().__init__()
        self.length = length

    def create_individuals(self, n_individuals, higher_is_better):
        fitness = partial(ek.SimpleFitness, higher_is_better=higher_is_better)
        return [Bits(fitness(), random.choices((0, 1), k=self.length)) for _ in range(n_individuals)]


def ours(length, size, generations, seed, batch=False, own_operators=False, own_class=False):
    built_in = [
        ek.VectorKPointsCrossover(0.5, k=2),
        ek.BitStringVectorNFlipMutation(0.2, probability_for_each=5 / length, n=length),
    ]
    subpopulation = ek.Subpopulation(
        ek.BatchEvaluator(lambda x: x.sum(axis=1)) if batch else lambda individual: sum(individual.vector),
        BitsCreator(length) if own_class else ek.GABitStringVectorCreator(length),
        operators_sequence=[TwoPoints(0.5, 2), Flips(0.2, 1)] if own_operators else built_in,
        selection_methods=[ek.TournamentSelection(3)],
        elitism_rate=0,
        population_size=size,
        higher_is_better=True,
    )
    algorithm = ek.SimpleEvolution(subpopulation, max_generation=generations, random_seed=seed, progress=False)
    return algorithm.evolve().best_of_gen.get_pure_fitness()


CONTENDERS = {
    "DEAP": deap,
    "DEAP, tuned": partial(deap, tuned=True),
    "Python fitness": ours,
    "`BatchEvaluator`": partial(ours, batch=True),
    "Own `apply` operators": partial(ours, own_operators=True),
    "Own `Individual` class": partial(ours, own_operators=True, own_class=True),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    seeds = parser.parse_args().seeds
    ours(10, 10, 2, 0)
    header("Bits x individuals x generations", "Run", "Seconds", "Best", "x DEAP", "x tuned DEAP")
    for shape in [(100, 300, 100), (1000, 1000, 20)]:
        runs = race({name: partial(run, *shape) for name, run in CONTENDERS.items()}, seeds)
        plain, tuned = medians(runs["DEAP"])[0], medians(runs["DEAP, tuned"])[0]
        for name, results in runs.items():
            seconds, best = medians(results)
            row(" x ".join(map(str, shape)), name, seconds, round(best), plain / seconds, tuned / seconds)
