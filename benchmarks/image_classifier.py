"""ImageGPClassifier beside a linear SVM on pixels and on HOG: python benchmarks/image_classifier.py IMAGES_FOLDER

The folder holds mnist_5k.npz, fashion_mnist_900.npz and textures3.npz, each with images X and labels y. A seed draws
20 training images of each class, and the test set is the rest, or what the file's is_test marks. The defaults were
chosen on --tasks tuning, which shares no class pair with the other tasks.
"""

import argparse
import time
from pathlib import Path

from timing import header, row  # isort: skip

import numpy as np
from skimage.feature import hog
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

import eckity_like as ek

DIGITS, CLOTHES, TEXTURES = "mnist_5k", "fashion_mnist_900", "textures3"
TASKS = {
    "tuning": [(DIGITS, "27"), (DIGITS, "58"), (DIGITS, "79"), (CLOTHES, "03"), (CLOTHES, "57"), (TEXTURES, "01")],
    "held-out": [
        *[(DIGITS, pair) for pair in ("17", "35", "49")],
        *[(CLOTHES, pair) for pair in ("06", "24", "79")],
        *[(TEXTURES, pair) for pair in ("02", "12")],
    ],
    "many": [(DIGITS, "0123456789"), (CLOTHES, "0123456789"), (TEXTURES, "012")],
}
FEATURES = {
    "pixels": lambda X: X.reshape(len(X), -1) / 255,
    "HOG": lambda X: np.array([hog(image, 9, (7, 7), (2, 2)) for image in X]),
}


def split(folder, name, classes, seed):
    """Return training images and labels, and then those for testing."""
    data, rng = np.load(folder / f"{name}.npz"), np.random.default_rng(seed)
    X, y, labels = data["X"], data["y"], list(map(int, classes))
    reserved = data.get("is_test", np.zeros(len(y), bool))
    train = np.concatenate([rng.choice(np.flatnonzero((y == label) & ~reserved), 20, False) for label in labels])
    is_test = np.isin(y, labels) & (reserved if reserved.any() else ~np.isin(range(len(y)), train))
    return X[train], y[train], X[is_test], y[is_test]


def measure(method, seed, X, y, X_test, y_test):
    """Return a method's test accuracy, the nodes in each of its trees and the CPU seconds of its fit."""
    if method in FEATURES:
        model = make_pipeline(FunctionTransformer(FEATURES[method]), LinearSVC(max_iter=100_000, random_state=seed))
    else:
        model = ek.ImageGPClassifier(method, random_state=seed)
    started = time.process_time()
    model.fit(X, y)
    seconds = time.process_time() - started
    sizes = [tree.size() for tree in getattr(model, "programs_", [])]
    return 100 * model.score(X_test, y_test), np.mean(sizes or 0), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tasks", choices=TASKS, default="held-out")
    parser.add_argument("--sets", nargs="+", default=["2tgp", "3tgp", "gp-hog", "convgp"])
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    methods, results = [*options.sets, *FEATURES], []
    header("Task", *methods)
    for name, classes in TASKS[options.tasks]:
        splits = [split(options.folder, name, classes, seed) for seed in range(options.seeds)]
        runs = [[measure(method, seed, *data) for method in methods] for seed, data in enumerate(splits)]
        results.append(np.mean(runs, axis=0))
        row(f"{name} {classes}", *(f"{accuracy:.1f}" for accuracy in results[-1][:, 0]))
    for title, means in zip(("Mean", "Nodes", "CPU seconds"), np.mean(results, axis=0).T, strict=True):
        row(title, *(f"{mean:.1f}" for mean in means))


if __name__ == "__main__":
    main()
