"""Files that version 1 of the format wrote must always open and resume.

Never write these files again. Running this module adds those that are missing, for a new kind of genome.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import eckity_like as ek

FOLDER = Path(__file__).with_name("version_1")
X = np.linspace(-2, 2, 24).reshape(12, 2) ** [1, 2]


class Word(ek.Individual):
    def __init__(self, letters):
        self.letters = letters


class Words(ek.Creator):
    def create_individuals(self, n_individuals, higher_is_better):
        return [Word(self.rng.choice(list("abc"), 6).tolist()) for _ in range(n_individuals)]


class Typo(ek.GeneticOperator):
    def apply(self, individuals):
        individuals[0].letters[self.rng.integers(6)] = "abc"[self.rng.integers(3)]
        return individuals


def add(a: float, b: float) -> float:
    return a + b


def below(a: float, b: float) -> bool:
    return a < b


def either(test: bool, a: float, b: float) -> float:
    return np.where(test, a, b)


def weighted(individual):
    return sum(place * gene for place, gene in enumerate(individual.vector))


def distance_from_three(tree):
    return abs(float(tree.execute(x=1.0, y=-0.5)) - 3)


def kinds():
    untyped = ek.HalfCreator(init_depth=(1, 3), function_set=[ek.f_add, ek.f_mul], erc_range=(-1.0, 1.0))
    typed = ek.GrowCreator(
        init_depth=(1, 3), function_set=[add, below, either], terminal_set={"x": float, "y": float}, root_type=float
    )
    return {
        "bit": (weighted, ek.GABitStringVectorCreator(10)),
        "int": (weighted, ek.GAIntVectorCreator(5, bounds=(-300, 300))),
        "float": (weighted, ek.GAFloatVectorCreator(4, bounds=(-1, 1))),
        "permutation": (weighted, ek.GAPermutationCreator(7)),
        "tree": (ek.RegressionEvaluator(X, X[:, 0] * X[:, 1] + np.sin(X[:, 0])), untyped),
        "typed_tree": (distance_from_three, typed),
        "own_class": (lambda word: word.letters.count("a"), Words(), None, [Typo()]),
    }


def build(kind, path, **limits):
    population = ek.Subpopulation(*kinds()[kind], population_size=8)
    return ek.SimpleEvolution(population, random_seed=1, checkpoint=path, **limits)


def genome(individual):
    if isinstance(individual, ek.Tree):
        return [individual.size(), round(float(np.sum(run_tree(individual))), 6)]
    return individual.letters if isinstance(individual, Word) else individual.vector


def run_tree(tree):
    return tree.execute(x=1.0, y=-0.5, x0=X[:, 0], x1=X[:, 1])


def contents(algorithm):
    individuals = [algorithm.best_of_run_, *algorithm.population.sub_populations[0].individuals]
    return {
        "genomes": [genome(one) for one in individuals],
        "fitness": [one.get_pure_fitness() for one in individuals],
        "history": algorithm.history_.to_dict("list"),
    }


@pytest.mark.parametrize("kind", kinds())
def test_a_version_1_file_opens_and_resumes(kind, tmp_path):
    path = shutil.copy(FOLDER / f"{kind}.zip", tmp_path)
    stored = json.loads((FOLDER / f"{kind}.json").read_text())
    algorithm = build(kind, path, max_generation=6).start(resume=True)
    opened = contents(algorithm)
    assert (opened["genomes"], opened["fitness"]) == (stored["genomes"], stored["fitness"])
    assert opened["history"].items() >= stored["history"].items()

    history = algorithm.evolve(resume=True).history_
    assert history.generation.tolist() == list(range(7))
    assert history.best_of_run[6] <= stored["fitness"][0]
    assert build(kind, path, max_generation=6).evolve(resume=True).history_.equals(history)


if __name__ == "__main__":
    for kind in kinds():
        if not (path := FOLDER / f"{kind}.zip").exists():
            algorithm = build(kind, path, max_generation=2).evolve()
            path.with_suffix(".json").write_text(json.dumps(contents(algorithm)) + "\n")
            # One more evaluation leaves an unfinished generation in the file too.
            build(kind, path, max_evaluations=algorithm.n_evaluations_ + 1).evolve(resume=True)
