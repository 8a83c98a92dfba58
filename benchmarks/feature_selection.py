"""GeneticFeatureSelector beside scikit-learn's selectors: python benchmarks/feature_selection.py PMLB_FOLDER

Each selects for the same model, by the same five folds of a 75% training split. The model is then fitted to the kept
features and scored (accuracy or R²) on the rest. SequentialFeatureSelector goes forward until a step gains less than
0.001; it is left out beyond --widest features. RFECV drops one feature a step, or 5% of more than 100, and needs
coefficients. The synthetic sets have 5 features that matter.
"""

import argparse
import time
import warnings
from pathlib import Path

from timing import header, row  # isort: skip

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.feature_selection import RFECV, SequentialFeatureSelector
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import StandardScaler

import eckity_like as ek

RIDGE, LOGISTIC, NEIGHBOURS = Ridge(), LogisticRegression(), KNeighborsRegressor()
SETS = {
    "tuning": {"linear-300": RIDGE, "logistic-300": LOGISTIC, "582_fri_c1_500_25": NEIGHBOURS, "spect": LOGISTIC},
    "held-out": {
        "linear-1000": RIDGE,
        "logistic-1000": LOGISTIC,
        "648_fri_c1_250_50": NEIGHBOURS,
        "643_fri_c2_500_25": NEIGHBOURS,
        "229_pwLinear": RIDGE,
        "saheart": LOGISTIC,
        "tokyo1": LOGISTIC,
        "wine_recognition": LOGISTIC,
    },
}


def load(folder, name, seed):
    kind, _, width = name.partition("-")
    if width:
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(400, int(width)))
        y = X[:, rng.choice(int(width), 5, replace=False)] @ [2, -1.5, 1.2, 1, -0.8] + rng.normal(size=400)
        return X, y > 0 if kind == "logistic" else y
    table = pd.read_csv(folder / name / f"{name}.tsv.gz", sep="\t").dropna()[:1000]
    return table.drop(columns="target").to_numpy(float), table.target.to_numpy()


def supports(options, model, X, y, seed):
    """Yield each method's name and the features that it keeps."""
    yield "all features", np.ones(X.shape[1], bool)
    ours = ek.GeneticFeatureSelector(model, random_state=seed).fit(X, y)
    yield "ours", ours.support_
    yield "parsimony=0", np.isin(range(X.shape[1]), ours.pareto_front_.indices.iloc[-1])
    if X.shape[1] <= options.widest:
        yield "sequential", SequentialFeatureSelector(model, tol=0.001).fit(X, y).support_
    if model is not NEIGHBOURS:
        yield "RFECV", RFECV(model, step=0.05 if X.shape[1] > 100 else 1).fit(X, y).support_


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", choices=SETS, default="held-out")
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--widest", type=int, default=100)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    methods = ["all features", "ours", "parsimony=0", "sequential", "RFECV"]
    header("Set", "Model", *methods)
    for name in options.sets or SETS[options.half]:
        model, results = SETS[options.half][name], {method: [] for method in methods}
        for seed in range(options.seeds):
            X, X_test, y, y_test = train_test_split(*load(options.folder, name, seed), random_state=seed)
            scaler = StandardScaler().fit(X)
            X, X_test, started = scaler.transform(X), scaler.transform(X_test), time.process_time()
            for method, kept in supports(options, model, X, y, seed):
                seconds = time.process_time() - started
                results[method].append(
                    (clone(model).fit(X[:, kept], y).score(X_test[:, kept], y_test), kept.sum(), seconds)
                )
                started = time.process_time()
        cells = [
            "{:.3f} ({:.1f}) in {:.1f} s".format(*np.mean(runs, axis=0)) if runs else "" for runs in results.values()
        ]
        row(name, type(model).__name__, *cells)
