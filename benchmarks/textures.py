"""TextureDescriptor beside local binary patterns: python benchmarks/textures.py IMAGES_FOLDER

The folder holds NAME.npz for each set, with X, y and perhaps is_test. "digits", "faces" and "photographs" come with
scikit-learn and scikit-image. Each seed draws the training images, and up to 500 others to test on. A figure is the
mean test accuracy in %. LBP's is the best for each classifier, on the test images, of its radii and of three
scalings of its histograms.
"""

import argparse
from pathlib import Path

from timing import header, row, timed  # isort: skip

import numpy as np
from skimage import data
from skimage.feature import local_binary_pattern
from skimage.util import view_as_blocks
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import eckity_like as ek

CLASSIFIERS = {
    "1-NN": KNeighborsClassifier(1),
    "Linear SVM": LinearSVC(max_iter=100_000, random_state=0),
    "Standardised, linear SVM": make_pipeline(StandardScaler(), LinearSVC(dual=False, max_iter=10_000)),
}
FORMS = {
    "TextureDescriptor": {},
    "... rotation_invariant=True": {"rotation_invariant": True},
    "... n_programs=1": {"n_programs": 1},
    "... generations=0": {"generations": 0},
}
# Neighbours and radii.
PATTERNS = {"uniform": [(8, 1), (8, 2), (16, 2), (24, 3)], "nri_uniform": [(8, 1), (8, 1.5), (8, 2)]}


def load(folder, name):
    """Return images, labels, and which images are for testing only, if that is fixed."""
    if name == "digits":
        return load_digits().images.astype(np.uint8), load_digits().target, None
    if name == "faces":
        return (data.lfw_subset() * 255).astype(np.uint8), np.arange(200) // 100, None
    if name == "photographs":
        photographs = [data.moon(), data.text(), data.page(), data.coins(), data.immunohistochemistry()[..., 1]]
        tiles = [view_as_blocks(photograph[:168, :384], (24, 24)).reshape(-1, 24, 24) for photograph in photographs]
        return np.concatenate(tiles), np.arange(len(tiles)).repeat(len(tiles[0])), None
    arrays = np.load(Path(folder) / f"{name}.npz")
    return arrays["X"], arrays["y"], arrays.get("is_test")


def split(y, is_test, each, seed):
    rng = np.random.default_rng(seed)
    may_train = np.ones(len(y), bool) if is_test is None else ~is_test
    train = np.concatenate([rng.permutation(np.flatnonzero(may_train & (y == label)))[:each] for label in np.unique(y)])
    others = np.setdiff1d(np.arange(len(y)), train) if is_test is None else np.flatnonzero(is_test)
    return train, rng.permutation(others)[:500]


def lbp(images, method, points, radius):
    bins = points + 2 if method == "uniform" else points * (points - 1) + 3
    codes = (local_binary_pattern(image, points, radius, method).astype(int).ravel() for image in images)
    return np.array([np.bincount(code, minlength=bins) for code in codes]) / images[0].size


def accuracies(features, y, n_train):
    """Return the accuracy of each of CLASSIFIERS, when the first rows train it."""
    known, new = features[:n_train], features[n_train:]
    return [100 * model.fit(known, y[:n_train]).score(new, y[n_train:]) for model in CLASSIFIERS.values()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--sets", nargs="+", default=["textures3", "mnist_5k", "fashion_mnist_900"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--max-time", type=float, default=60)
    parser.add_argument("--each", type=int, default=2, help="training images of each class")
    options = parser.parse_args()
    header("Set", "Features", *CLASSIFIERS, "Seconds to fit")
    for name in options.sets:
        X, y, is_test = load(options.folder, name)
        seeds = range(options.first_seed, options.first_seed + options.seeds)
        splits = [split(y, is_test, options.each, seed) for seed in seeds]
        orders, n_train = [np.concatenate(parts) for parts in splits], len(splits[0][0])
        for label, keywords in FORMS.items():
            results = []
            for seed, rows in zip(seeds, orders, strict=True):
                model = ek.TextureDescriptor(**keywords, max_time=options.max_time, random_state=seed)
                seconds, _ = timed(model.fit, X[rows[:n_train]], y[rows[:n_train]])
                results.append([*accuracies(model.transform(X[rows]), y[rows], n_train), seconds])
            row(name, label, *(f"{value:.1f}" for value in np.mean(results, axis=0)))
        for method, settings in PATTERNS.items():
            results = []
            for setting in settings:
                histograms = [lbp(X[rows], method, *setting) for rows in orders]
                # The last is as long a vector as TextureDescriptor's, so that the SVM's C means the same.
                for power, factor in ((1, 1), (0.5, 1), (0.5, ek.TextureDescriptor().n_programs ** 0.5)):
                    pairs = zip(histograms, orders, strict=True)
                    scores = [accuracies(factor * h**power, y[rows], n_train) for h, rows in pairs]
                    results.append(np.mean(scores, axis=0))
            row(name, f"LBP, {method}", *(f"{value:.1f}" for value in np.max(results, axis=0)), "")


if __name__ == "__main__":
    main()
