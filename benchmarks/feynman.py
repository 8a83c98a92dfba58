"""Exact recovery of Feynman equations: python benchmarks/feynman.py EQUATIONS.csv

The file has the columns name, formula, variables, low and high, with lists separated by ";". Its rows alternate
between "tuning" and "held-out". Each fit gets 1,000 noise-free rows, 10 seconds and no units. An equation
is recovered if on new points, in ranges a fifth wider, the 99th-percentile error is under 1e-6 of the
median magnitude.
"""

import argparse
from pathlib import Path

from timing import header, row, timed  # isort: skip

import numpy as np
import pandas as pd
import sympy

import eckity_like as ek


def sample(equation, rng, n_rows, widening):
    names = equation.variables.split(";")
    low, high = (np.array(ends.split(";"), float) for ends in (equation.low, equation.high))
    known = {"arcsin": sympy.asin, "arccos": sympy.acos, **{name: sympy.Symbol(name) for name in names}}
    function = sympy.lambdify([known[name] for name in names], sympy.sympify(equation.formula, known))
    margin = (high - low) * widening / 2
    X = rng.uniform(low - margin, high + margin, (n_rows, len(names)))
    with np.errstate(all="ignore"):
        y = function(*X.T)
    return X[np.isfinite(y)], y[np.isfinite(y)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("equations", type=Path)
    parser.add_argument("--half", choices=["tuning", "held-out"], default="held-out")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    equations = pd.read_csv(options.equations, dtype=str)[["tuning", "held-out"].index(options.half) :: 2]
    recovered = []
    header("Equation", "Recovered", "Seconds", "Formula")
    for equation in equations.itertuples():
        rng = np.random.default_rng(options.seed)
        model = ek.SymbolicRegressor(max_time=options.seconds, random_state=options.seed)
        seconds, _ = timed(model.fit, *sample(equation, rng, 1000, 0))
        X, y = sample(equation, rng, 10_000, 0.2)
        errors = np.nan_to_num(np.abs(model.predict(X) - y), nan=1e300)
        recovered.append(np.quantile(errors, 0.99) < 1e-6 * np.median(np.abs(y)))
        row(equation.name, "yes" if recovered[-1] else "no", seconds, model.formula_[:100])
    print(f"\nRecovered {sum(recovered)} of {len(recovered)}: {np.mean(recovered):.0%}")
