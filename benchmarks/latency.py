"""The smallest jobs: python benchmarks/latency.py

A new process that runs a small GA, beside one that only imports DEAP, and each estimator's answer for one row.
"""

import statistics
import subprocess
import sys
import timeit
from functools import partial

from timing import header, race, row  # isort: skip

import pandas as pd
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression

import eckity_like as ek

PROGRAMS = {
    "import DEAP": "from deap import algorithms, base, creator, tools",
    "a small GA": "import eckity_like as ek\n"
    "ones = ek.Subpopulation(lambda one: sum(one.vector), ek.GABitStringVectorCreator(50), population_size=50)\n"
    "ek.SimpleEvolution(ones, max_generation=20).evolve().best_of_run_",
}
X, LABELS = load_iris(return_X_y=True)
REGRESSORS = [LinearRegression(), ek.SymbolicRegressor(), ek.SKRegressor(), ek.SyRBo(2), ek.PlainGPRegressor(50, 5)]
CLASSIFIERS = [ek.SymbolicClassifier(), ek.SKClassifier(), ek.GeometricClassifier(), ek.GPLearnClf(), ek.ClaSyCo()]
CLASSIFIERS += [ek.CartesianClf(), ek.M4GPClassifier()]


def run_program(code, _):
    subprocess.run([sys.executable, "-c", code], check=True)


def microseconds(function, argument):
    return f"{min(timeit.repeat(lambda: function(argument), number=50, repeat=9)) / 50 * 1e6:.0f}"


if __name__ == "__main__":
    runs = race({name: partial(run_program, code) for name, code in PROGRAMS.items()}, 11)
    header("New process", "Seconds")
    for name, results in runs.items():
        row(name, statistics.median(seconds for seconds, _ in results))
    print()
    header("Estimator", "Microseconds for an array's row", "For a DataFrame's")
    for model in REGRESSORS + CLASSIFIERS:
        y = X[:, 3] if model in REGRESSORS else LABELS
        model.set_params(**{"random_state": 0} if "random_state" in model.get_params() else {})
        tables = X[:, :3], pd.DataFrame(X[:, :3], columns=list("abc"))
        row(type(model).__name__, *(microseconds(model.fit(table, y).predict, table[:1]) for table in tables))
