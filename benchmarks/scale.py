"""Large data and first use, each in a new process: python benchmarks/scale.py

Memory is the process's peak, with the user's own copy of the data in it. The large data has a million rows
and 20 columns, and its noise limits R2 to 0.9.
"""

import os
import resource
import subprocess
import sys
import tempfile

from timing import header, row, timed  # isort: skip

import numpy as np

import eckity_like as ek


def problem(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0.5, 3, (n_rows, 20))
    y = X[:, 3] * np.sin(2 * X[:, 7]) + X[:, 11] / X[:, 0] - 0.5 * X[:, 19] ** 2
    return X, y + rng.normal(0, y.std() / 3, n_rows)


def three_lines(X, y):
    return (
        ek.SimpleEvolution(ek.Subpopulation(ek.RegressionEvaluator(X, y)), max_generation=20, random_seed=0)
        .evolve()
        .execute
    )


def wrapped(X, y):
    algorithm = ek.SimpleEvolution(ek.Subpopulation(ek.RegressionEvaluator()), max_generation=20, random_seed=0)
    return ek.SKRegressor(algorithm).fit(X, y).predict


def symbolic(X, y):
    return ek.SymbolicRegressor(random_state=0, max_evaluations=2000 if len(y) < 1000 else None).fit(X, y).predict


JOBS = {
    "First use: three lines, with compiling": (three_lines, 100),
    "First use: `SymbolicRegressor`, with compiling": (symbolic, 100),
    "A million rows: three lines, 20 generations": (three_lines, 10**6),
    "A million rows: `SKRegressor`, 20 generations": (wrapped, 10**6),
    "A million rows: `SymbolicRegressor()`": (symbolic, 10**6),
}

if __name__ == "__main__" and len(sys.argv) > 1:
    fit, n_rows = JOBS[sys.argv[1]]
    seconds, predict = timed(fit, *problem(n_rows, 0))
    X, y = problem(10_000, 1)
    megabytes = round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    row(sys.argv[1], seconds, megabytes, 1 - float(np.mean((predict(X) - y) ** 2) / y.var()))
elif __name__ == "__main__":
    header("Job", "Seconds", "Peak MB", "Test R2")
    with tempfile.TemporaryDirectory() as folder:
        for number, name in enumerate(JOBS):
            # The first two jobs each start with no kernels, and the rest use the second's.
            environment = os.environ | {"NUMBA_CACHE_DIR": os.path.join(folder, str(min(number, 1)))}
            subprocess.run([sys.executable, __file__, name], env=environment, check=True, stderr=subprocess.DEVNULL)
