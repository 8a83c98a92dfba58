"""Version 1 files of multi-tree individuals and of derivations must always open and resume.

Never write these files again. Running this module adds those that are missing.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import eckity_like as ek

FOLDER = Path(__file__).with_name("version_1")
X = np.linspace(-2, 2, 24).reshape(12, 2) ** [1, 2]
GRAMMAR = "<e> ::= <e> + <e> | <e> * <e> | <e> * <e> | <variable> | <constant>"
CREATORS = {
    "multi_tree": ek.MultiTreeCreator(ek.HalfCreator((1, 2), erc_range=(-1.0, 1.0)), (1, 3)),
    "grammar": ek.GrammarCreator(GRAMMAR, max_size=20, erc_range=(-1.0, 1.0)),
}


def build(kind, path, generations):
    evaluator = ek.RegressionEvaluator(X, X[:, 0] * X[:, 1] + np.sin(3 * X[:, 0]))
    population = ek.Subpopulation(evaluator, CREATORS[kind], population_size=8)
    return ek.SimpleEvolution(population, random_seed=1, checkpoint=path, max_generation=generations)


def contents(algorithm):
    individuals = [algorithm.best_of_run_, *algorithm.population.sub_populations[0].individuals]
    return [[one.formula(scaled=False), one.size(), one.get_pure_fitness()] for one in individuals]


@pytest.mark.parametrize("kind", CREATORS)
def test_a_version_1_file_opens_and_resumes(kind, tmp_path):
    stored = json.loads((FOLDER / f"{kind}.json").read_text())
    algorithm = build(kind, shutil.copy(FOLDER / f"{kind}.zip", tmp_path), 6).start(resume=True)
    assert contents(algorithm) == stored
    history = algorithm.evolve(resume=True).history_
    assert history.generation.tolist() == list(range(7)) and history.best_of_run[6] <= stored[0][2]


if __name__ == "__main__":
    for kind in CREATORS:
        if not (path := FOLDER / f"{kind}.zip").exists():
            path.with_suffix(".json").write_text(json.dumps(contents(build(kind, path, 2).evolve())) + "\n")
