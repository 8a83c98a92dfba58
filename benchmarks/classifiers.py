"""The formula classifiers beside boosting, an MLP and others on PMLB: python benchmarks/classifiers.py PMLB_FOLDER

The folder holds NAME/NAME.tsv.gz for each set, and an index.tsv with the columns name, task and group.
Within each group, in order of name, the sets alternate between "tuning" and "held-out". Splits are 75/25 and
stratified, without classes of fewer than four rows. Everything has its default settings and one thread.
The peers that need it get standardised features. gplearn has GPLearnClf's settings, one class against the rest.
"""

import argparse
import json
import warnings
from pathlib import Path

from timing import header, row, timed  # isort: skip

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight
from xgboost import XGBClassifier

import eckity_like as ek


class OneVsRestGplearn:
    def __init__(self, seed):
        self.seed = seed

    def fit(self, X, y):
        from gplearn.genetic import SymbolicClassifier

        self.scaler, weights = StandardScaler().fit(X), compute_sample_weight("balanced", y)
        self.models = [SymbolicClassifier(tournament_size=5, random_state=100 * self.seed + c) for c in np.unique(y)]
        for c, model in enumerate(self.models):
            model.fit(self.scaler.transform(X), y == c, weights)
        return self

    def predict(self, X):
        return np.argmax([model._program.execute(self.scaler.transform(X)) for model in self.models], axis=0)


def ours(name):
    return lambda seed: getattr(ek, name)(random_state=seed)


METHODS = {
    **{name: ours(name) for name in ("SymbolicClassifier", "ClaSyCo", "GPLearnClf", "CartesianClf")},
    "XGBoost": lambda seed: XGBClassifier(n_jobs=1, random_state=seed),
    "LightGBM": lambda seed: LGBMClassifier(class_weight="balanced", n_jobs=1, random_state=seed, verbose=-1),
    "MLP": lambda seed: make_pipeline(StandardScaler(), MLPClassifier(random_state=seed)),
    "logistic": lambda seed: make_pipeline(
        StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=1000)
    ),
    "gplearn": OneVsRestGplearn,
}


def splits(options):
    index = pd.read_csv(options.folder / "index.tsv", sep="\t").query("task == 'classification'")
    for _, sets in index.groupby("group"):
        for name in sorted(sets.name)[options.half == "held-out" :: 2]:
            if options.sets and name not in options.sets:
                continue
            data = pd.read_csv(options.folder / name / f"{name}.tsv.gz", sep="\t").dropna()
            data = data[data.groupby("target").target.transform("size") >= 4]
            if len(data) <= options.most_rows:
                X, y = data.drop(columns="target").to_numpy(float), np.unique(data.target, return_inverse=True)[1]
                yield name, *train_test_split(X, y, test_size=0.25, stratify=y, random_state=options.seed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", choices=["tuning", "held-out"], default="held-out")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS)[:-1])
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--most-rows", type=int, default=10**9, help="skip larger sets")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the peers' results from run to run")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for method in filter(lambda method: hasattr(ek, method), options.methods):  # so that no fit pays for compiling
        METHODS[method](0).fit(np.random.default_rng(0).normal(size=(60, 3)), np.arange(60) % 3)
    results = []
    header("Set", *options.methods)
    for name, X, X_test, y, y_test in splits(options):
        for method in options.methods:
            kept = options.cache and not hasattr(ek, method) and options.cache / f"{method} {name} {options.seed}.json"
            if kept and kept.exists():
                score, seconds = json.loads(kept.read_text())
            else:
                seconds, model = timed(METHODS[method](options.seed).fit, X, y)
                score = balanced_accuracy_score(y_test, model.predict(X_test))
                if kept:
                    kept.write_text(json.dumps([score, seconds]))
            results.append((method, score, seconds))
        row(name, *[f"{score:.3f} in {seconds:.2f} s" for _, score, seconds in results[-len(options.methods) :]])
    print()
    header("Method", "Mean balanced accuracy", "Median seconds", "Most seconds")
    for method, part in pd.DataFrame(results, columns=["method", "score", "seconds"]).groupby("method", sort=False):
        row(method, f"{part.score.mean():.4f}", part.seconds.median(), part.seconds.max())
