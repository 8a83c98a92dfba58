"""Constructed features on PMLB: python benchmarks/features.py PMLB_FOLDER --group friedman

The folder holds NAME/NAME.tsv.gz for each set, and an index.tsv with the columns name, task and group.
Within each group, in order of name, the sets alternate between "tuning" and "held-out". Splits are 75/25,
stratified for classes. Everything has its default settings and one thread. The score is test R2 or balanced accuracy.
"""

import argparse
import json
import warnings
from pathlib import Path

from timing import header, row, timed  # isort: skip

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import balanced_accuracy_score, r2_score
from sklearn.model_selection import train_test_split
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import eckity_like as ek


def gplearn(seed, _):
    from gplearn.genetic import SymbolicTransformer

    return make_pipeline(SymbolicTransformer(random_state=seed), StandardScaler(), Ridge())


def qda(_, n_classes):
    model = QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=0.1, priors=np.full(n_classes, 1 / n_classes))
    return make_pipeline(StandardScaler(), model)


def logistic():
    return LogisticRegression(class_weight="balanced", max_iter=1000)


REGRESSION = {
    "transformer": lambda seed, _: make_pipeline(ek.SymbolicTransformer(random_state=seed), Ridge()),
    "ridge": lambda *_: make_pipeline(StandardScaler(), Ridge()),
    "gplearn": gplearn,
}
CLASSIFICATION = {
    "m4gp": lambda seed, _: ek.M4GPClassifier(random_state=seed),
    "m4gp-lexicase": lambda seed, _: ek.M4GPClassifier(method="lexicase", random_state=seed),
    "transformer": lambda seed, _: make_pipeline(
        ek.SymbolicTransformer(task="classification", random_state=seed), logistic()
    ),
    "centroid": lambda *_: make_pipeline(StandardScaler(), NearestCentroid()),
    "qda": qda,
    "logistic": lambda *_: make_pipeline(StandardScaler(), logistic()),
    "forest": lambda seed, _: RandomForestClassifier(class_weight="balanced", random_state=seed),
}


def sets(options, has_classes):
    index = pd.read_csv(options.folder / "index.tsv", sep="\t").sort_values("name")
    index = index[index.groupby("group").cumcount() % 2 == (options.half == "held-out")]
    for name in index.name[index.task == "classification" if has_classes else index.group == options.group]:
        if options.sets and name not in options.sets:
            continue
        data = pd.read_csv(options.folder / name / f"{name}.tsv.gz", sep="\t").dropna()
        data = data[data.groupby("target").target.transform("size") >= 4] if has_classes else data
        if len(data) <= options.most_rows:
            yield name, data.drop(columns="target").to_numpy(float), data.target.to_numpy(float)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--group", choices=["friedman", "other", "classification"], default="friedman")
    parser.add_argument("--half", choices=["tuning", "held-out"], default="held-out")
    parser.add_argument("--methods", nargs="+", choices=list(REGRESSION | CLASSIFICATION))
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--most-rows", type=int, default=10**9, help="skip larger sets")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--cache", type=Path, help="a folder that keeps gplearn's results from run to run")
    options = parser.parse_args()
    has_classes = options.group == "classification"
    models, metric = (CLASSIFICATION, balanced_accuracy_score) if has_classes else (REGRESSION, r2_score)
    methods, results = options.methods or list(models), []
    warnings.simplefilter("ignore")
    for method in set(methods) - {"gplearn"}:  # so that no fit pays for compiling
        models[method](0, 3).fit(np.random.default_rng(0).normal(size=(60, 3)), np.arange(60.0) % 3)
    header("Set", *methods)
    for name, X, y in sets(options, has_classes):
        for seed in range(options.seeds):
            split = train_test_split(X, y, test_size=0.25, stratify=y if has_classes else None, random_state=seed)
            for method in methods:
                kept = options.cache and method == "gplearn" and options.cache / f"gplearn features {name} {seed}.json"
                if kept and kept.exists():
                    score, seconds = json.loads(kept.read_text())
                else:
                    seconds, model = timed(models[method](seed, len(set(y))).fit, split[0], split[2])
                    score = metric(split[3], model.predict(split[1]))
                    if kept:
                        kept.write_text(json.dumps([score, seconds]))
                results.append((name, seed, method, score, seconds))
        table = pd.DataFrame(results, columns=["set", "seed", "method", "score", "seconds"])
        means = table[table.set == name].groupby("method", sort=False)[["score", "seconds"]].mean()
        row(name, *[f"{score:.3f} in {seconds:.2f} s" for score, seconds in means.to_numpy()])
    print(f"\n{table.set.nunique()} sets\n")
    first = table[table.method == methods[0]]
    header("Method", "Median score", "Mean", "Worst", f"Splits 0.01 above {methods[0]}", "Median seconds", "Time ratio")
    for method, part in table.groupby("method", sort=False):
        wins = int((part.score.to_numpy() > first.score.to_numpy() + 0.01).sum())
        ratio = float(np.median(part.seconds.to_numpy() / first.seconds.to_numpy()))
        row(method, part.score.median(), part.score.mean(), part.score.min(), wins, part.seconds.median(), ratio)
