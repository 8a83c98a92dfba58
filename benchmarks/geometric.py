"""The geometric classifiers beside a tree of depth 3: python benchmarks/geometric.py [PMLB_FOLDER SET ...]

Balanced accuracy over stratified 70/30 splits, on Iris and on any PMLB sets named. Everything has its default settings.
"""

import argparse
from pathlib import Path

from timing import header, row  # isort: skip

import numpy as np
import pandas as pd
from sklearn.datasets import load_iris
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

import eckity_like as ek


def tasks(options):
    X, y = load_iris(return_X_y=True)
    yield "Iris", X, y
    yield "setosa, by sepals", X[:, :2], y == 0
    yield "versicolor, by petals", X[:, 2:], y == 1
    for name in options.sets:
        data = pd.read_csv(options.folder / name / f"{name}.tsv.gz", sep="\t").dropna()
        yield name, data.drop(columns="target").to_numpy(float), data.target.to_numpy()


def measure(X, y, seed):
    """Return the accuracy and the number of conditions of each method."""
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)
    ours = ek.GeometricClassifier(random_state=seed).fit(X, y)
    tree = DecisionTreeClassifier(max_depth=3, class_weight="balanced", random_state=seed).fit(X, y)
    results = [(ours.predict(X_test), ours.rules_.count("=")), (tree.predict(X_test), tree.get_n_leaves() - 1)]
    if y.dtype == bool:
        alone = ek.GeometricOneClass(random_state=seed).fit(X[y])
        results.append((alone.predict(X_test) == 1, alone.rules_.count("=")))
    return [(balanced_accuracy_score(y_test, predicted), size) for predicted, size in results]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    header("Median balanced accuracy (conditions)", "GeometricClassifier", "Tree of depth 3", "GeometricOneClass")
    for name, X, y in tasks(options):
        medians = np.median([measure(X, y, seed) for seed in range(options.seeds)], axis=0)
        row(name, *[f"{accuracy:.2f} ({size:g})" for accuracy, size in medians], *[""] * (3 - len(medians)))
