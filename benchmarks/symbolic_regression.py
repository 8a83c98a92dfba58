"""SymbolicRegressor beside Operon and XGBoost on PMLB: python benchmarks/symbolic_regression.py PMLB_FOLDER

The folder holds NAME/NAME.tsv.gz for each set, and an index.tsv with the columns name, task and group.
Within each group, in order of name, the sets alternate between "tuning" and "held-out". Splits are 75/25.
A formula's size is its number of SymPy nodes, counted in the same way for both.
"""

import argparse
from pathlib import Path

from timing import header, row, timed  # isort: skip

import numpy as np
import pandas as pd
import sympy
from pyoperon.sklearn import SymbolicRegressor as Operon
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor

import eckity_like as ek


def size_of(expression):
    return sum(1 for _ in sympy.preorder_traversal(expression))


def ours(X, y, X_test, seed):
    seconds, model = timed(ek.SymbolicRegressor(random_state=seed).fit, X, y)
    return model.predict(X_test), seconds, size_of(model.to_sympy())


def operon(X, y, X_test, seed):
    """Neither the scaling nor the forest counts towards its time or its size."""
    scaler, mean, deviation = StandardScaler().fit(X), y.mean(), y.std()
    X, y = scaler.transform(X), (y - mean) / deviation
    forest = RandomForestRegressor(oob_score=True, random_state=seed).fit(X, y)
    model = Operon(
        allowed_symbols="add,sub,mul,aq,sin,exp,constant,variable",
        objectives=["r2", "length"],
        population_size=500,
        optimizer_iterations=5,
        max_evaluations=500_000,
        uncertainty=[float(np.sqrt(np.mean((forest.oob_prediction_ - y) ** 2)))],
        n_threads=1,
        random_state=seed,
    )
    seconds, _ = timed(model.fit, X, y)
    formula = sympy.sympify(model.get_model_string(model.model_, 9))
    return model.predict(scaler.transform(X_test)) * deviation + mean, seconds, size_of(formula)


def xgboost(X, y, X_test, seed):
    seconds, model = timed(XGBRegressor(n_jobs=1, random_state=seed).fit, X, y)
    return model.predict(X_test), seconds, np.nan


METHODS = {"eckity_like": ours, "Operon": operon, "XGBoost": xgboost}


def splits(folder, half, seed, most_rows=np.inf, least_rows=0):
    index = pd.read_csv(folder / "index.tsv", sep="\t").query("task == 'regression'").sort_values("name")
    index = index[index.groupby("group").cumcount() % 2 == ["tuning", "held-out"].index(half)]
    for name, group in zip(index.name, index.group, strict=True):
        table = pd.read_csv(folder / name / f"{name}.tsv.gz", sep="\t")
        X, y = table.drop(columns="target").to_numpy(float), table.target.to_numpy(float)
        if least_rows <= len(y) <= most_rows:
            yield name, group, *train_test_split(X, y, test_size=0.25, random_state=seed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", choices=["tuning", "held-out"], default="held-out")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--most-rows", type=int, default=10**9, help="skip larger sets")
    parser.add_argument("--least-rows", type=int, default=0, help="skip smaller sets")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if "eckity_like" in options.methods:  # so that no fit pays for compiling
        ek.SymbolicRegressor(max_evaluations=3000).fit(np.arange(1.0, 41).reshape(20, 2), np.arange(20) % 7 + 1)
    results = []
    header("Set", "Method", "Test R2", "Seconds", "Size")
    sets = splits(options.folder, options.half, options.seed, options.most_rows, options.least_rows)
    for name, group, X, X_test, y, y_test in sets:
        for method in options.methods:
            predictions, seconds, size = METHODS[method](X, y, X_test, options.seed)
            score = float(r2_score(y_test, predictions)) if np.isfinite(predictions).all() else -np.inf
            results.append((group, method, score, seconds, size))
            row(name, method, f"{score:.4f}", seconds, size)
    print()
    header("Group", "Method", "Median test R2", "Worst", "Median seconds", "Median size")
    table = pd.DataFrame(results, columns=["group", "method", "score", "seconds", "size"])
    for (group, method), part in table.groupby(["group", "method"], sort=False):
        row(group, method, f"{part.score.median():.4f}", part.score.min(), part.seconds.median(), part["size"].median())
