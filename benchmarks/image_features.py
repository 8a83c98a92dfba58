"""ImageFeatureLearner against fixed features from scikit-image, and against a plain DEAP loop.

    python benchmarks/image_features.py DATA [--parts accuracy speed memory] [--sets ...] [--seeds 5] [--max-time 60]

DATA is a folder of .npz files with X, y and perhaps is_test. The sets "digits" and "faces" ship with scikit-learn and
scikit-image.
"""

import argparse
import resource
import subprocess
import sys
import time
import warnings
from functools import partial
from pathlib import Path

from timing import header, row, timed  # isort: skip

import numpy as np
from skimage import data, feature
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import eckity_like as ek

MOST_TEST_IMAGES = 2000


def load(folder, name):
    """Return the images, their labels, and which may be used for training and for testing."""
    if name in ("digits", "faces"):
        X, y = (load_digits().images / 16, load_digits().target) if name == "digits" else (data.lfw_subset(), None)
        arrays = {"X": (X * 255).round().astype(np.uint8), "y": np.arange(200) // 100 if y is None else y}
    else:
        arrays = dict(np.load(folder / f"{name}.npz"))
    everything = np.ones(len(arrays["y"]), bool)
    is_test = arrays["is_test"].astype(bool) if "is_test" in arrays else None
    return arrays["X"], arrays["y"], *((everything, everything) if is_test is None else (~is_test, is_test))


def split(y, may_train, may_test, seed, each=20):
    rng = np.random.default_rng(seed)
    train = np.concatenate([rng.permutation(np.flatnonzero(may_train & (y == label)))[:each] for label in np.unique(y)])
    return train, rng.permutation(np.setdiff1d(np.flatnonzero(may_test), train))[:MOST_TEST_IMAGES]


def hog(image, cells):
    cell = [max(2, side // cells) for side in image.shape]
    return feature.hog(image, pixels_per_cell=cell, cells_per_block=(2, 2))


def lbp(image, cells, radius):
    """The square roots of the histograms of uniform patterns in a grid of cells."""
    codes = feature.local_binary_pattern(image, 8, radius, "nri_uniform").astype(int)
    boxes = [box for band in np.array_split(codes, cells) for box in np.array_split(band, cells, axis=1)]
    return np.sqrt(np.concatenate([np.bincount(box.ravel(), minlength=59) / box.size for box in boxes]))


FIXED = {
    "pixels": [lambda image: image.ravel() / 255],
    "HOG": [partial(hog, cells=cells) for cells in (2, 4, 7)],
    "LBP": [partial(lbp, cells=cells, radius=radius) for cells in (1, 4) for radius in (1, 2)],
}


def svm_accuracy(features, y, train, test, scaled):
    model = make_pipeline(*[StandardScaler()] * scaled, LinearSVC(random_state=0))
    return 100 * model.fit(features[train], y[train]).score(features[test], y[test])


def fixed_accuracy(extractors, X, y, splits):
    """The mean test accuracy of a family's best setting, with or without a scaler. The test images choose it."""
    tables = (np.array(list(map(extract, X))) for extract in extractors)
    return max(
        np.mean([svm_accuracy(table, y, *rows, scaled) for rows in splits]) for table in tables for scaled in (0, 1)
    )


def accuracy(options):
    header("Set", *FIXED, "Primitives", "Learned", "With a scaler", "Errors over the best's", "Features", "Fit, s")
    for name in options.sets:
        X, y, *roles = load(options.data, name)
        splits = {
            seed: split(y, *roles, seed) for seed in range(options.first_seed, options.first_seed + options.seeds)
        }
        fixed = [fixed_accuracy(extractors, X, y, splits.values()) for extractors in FIXED.values()]
        for primitives in options.primitives:
            runs = []
            for seed, (train, test) in splits.items():
                learner = ek.ImageFeatureLearner(primitives, max_time=options.max_time, random_state=seed)
                seconds, _ = timed(learner.fit, X[train], y[train])
                rows = np.concatenate([train, test])
                features, places = learner.transform(X[rows]), np.split(np.arange(len(rows)), [len(train)])
                scores = [svm_accuracy(features, y[rows], *places, scaled) for scaled in (0, 1)]
                runs.append([*scores, features.shape[1], seconds])
            plain, scaled, width, seconds = np.mean(runs, axis=0)
            ratio = f"{(100 - plain) / (100 - max(fixed)):.2f}" if max(fixed) < 100 else "-"
            row(
                name,
                *(f"{a:.2f}" for a in fixed),
                primitives,
                f"{plain:.2f}",
                f"{scaled:.2f}",
                ratio,
                round(width),
                seconds,
            )


def speed(options):
    import deap_image_features

    header("Set", "Primitives", "Programs/s", "DEAP's", "Ratio", "Ratio if DEAP's SVM took no time")
    for name in options.sets:
        X, y, *roles = load(options.data, name)
        train, _ = split(y, *roles, options.first_seed)
        for primitives in options.primitives:
            learner = ek.ImageFeatureLearner(primitives, generations=1, random_state=options.first_seed)
            learner.fit(X[train], y[train])  # loads the kernels
            started = time.process_time()
            learner.set_params(generations=ek.ImageFeatureLearner().generations).fit(X[train], y[train])
            ours = learner.n_evaluations_ / (time.process_time() - started)
            count, *spent = deap_image_features.run(
                primitives, X[train], y[train], options.deap_seconds, options.first_seed
            )
            row(name, primitives, ours, count / spent[0], *(ours * seconds / count for seconds in spent))


def memory(options):
    header("Images", "Primitives", "Peak, MB", "Fit and transform, s")
    for shape in (["28", "28"], ["128", "96", "3"]):
        for primitives in options.primitives:
            command = [sys.executable, __file__, str(options.data), "--primitives", primitives, "--shape", *shape]
            subprocess.run([*command, "--max-time", str(options.max_time)], check=True)


def one_peak(options):
    """Fit and transform 5,000 noisy images, with no stop on a stall. The process's peak includes the images."""
    X, y = np.random.default_rng(0).integers(0, 256, (5000, *options.shape), np.uint8), np.arange(5000) % 10
    learner = ek.ImageFeatureLearner(options.primitives[0], patience=None, max_time=options.max_time, random_state=0)
    seconds, _ = timed(learner.fit_transform, X, y)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10)
    row(" x ".join(map(str, X.shape)), options.primitives[0], peak, seconds)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, speed, memory)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--sets", nargs="+", default=["mnist_5k", "fashion_mnist_900", "textures3"])
    parser.add_argument("--primitives", nargs="+", default=["default"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--max-time", type=float, default=60)
    parser.add_argument("--deap-seconds", type=float, default=15)
    parser.add_argument("--shape", type=int, nargs="+", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    warnings.filterwarnings("ignore", "Applying `local_binary_pattern`")
    for part in [one_peak] if arguments.shape else map(parts.get, arguments.parts):
        part(arguments)
