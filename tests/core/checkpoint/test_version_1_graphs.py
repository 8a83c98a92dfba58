"""Version 1 files of Cartesian and linear programs. Never write them again; running this module adds missing ones."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import eckity_like as ek

FOLDER = Path(__file__).with_name("version_1")
X = np.linspace(-2, 2, 24).reshape(12, 2) ** [1, 2]
KINDS = {
    "cgp": lambda **symbols: ek.CGPCreator(2, 5, 3, **symbols),
    "linear": lambda **symbols: ek.LinearGPCreator(3, max_length=8, **symbols),
}


def build(kind, path, **limits):
    creator = KINDS[kind](function_set=["add", "mul", "sin"], erc_range=(-1.0, 1.0))
    population = ek.Subpopulation(ek.RegressionEvaluator(X, X[:, 0] * X[:, 1] + np.sin(X[:, 0])), creator)
    population.population_size = 6
    return ek.SimpleEvolution(population, random_seed=1, checkpoint=path, **limits)


def contents(algorithm):
    individuals = [algorithm.best_of_run_, *algorithm.population.sub_populations[0].individuals]
    return [[one.listing(), one.get_pure_fitness()] for one in individuals]


@pytest.mark.parametrize("kind", KINDS)
def test_a_version_1_file_opens_and_resumes(kind, tmp_path):
    stored = json.loads((FOLDER / f"{kind}.json").read_text())
    algorithm = build(kind, shutil.copy(FOLDER / f"{kind}.zip", tmp_path), max_generation=6).start(resume=True)
    assert contents(algorithm) == stored
    assert algorithm.evolve(resume=True).history_.best_of_run[6] <= stored[0][1]


if __name__ == "__main__":
    for kind in KINDS:
        if not (path := FOLDER / f"{kind}.zip").exists():
            algorithm = build(kind, path, max_generation=2).evolve()
            path.with_suffix(".json").write_text(json.dumps(contents(algorithm)) + "\n")
            # One more evaluation leaves an unfinished generation in the file too.
            build(kind, path, max_evaluations=algorithm.n_evaluations_ + 1).evolve(resume=True)
