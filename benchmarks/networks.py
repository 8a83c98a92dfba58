"""Evolved activations and CGP-CNN beside their controls: python benchmarks/networks.py DIGITS.npz {activations,cnn}

The file holds 28 x 28 images as X, and labels as y. 1,000 are set aside, and each final network is scored on them
once. Every search has the same number of trainings. A fixed network spends them on random learning rates.
"""

import argparse

from timing import header, row  # isort: skip

import numpy as np
import torch
from joblib import Memory
from sklearn.model_selection import train_test_split
from torch import nn

import eckity_like as ek

TRAININGS = 30
# The epochs of a candidate, those of the refit, and the batch size.
SCHEDULES = {"activations": (3, 10, 64), "cnn": (1, 5, 32)}


def dense(activations, shape, n_classes):
    """The published template: seven layers of 32 units. He's initial weights keep ReLU from starting too small."""
    layers = [nn.Flatten(), nn.Linear(np.prod(shape), 32), activations.input]
    for activation in [activations.hidden] * 5 + [activations.output]:
        layers += [nn.Linear(32, 32), activation]
    for layer in layers[1::2]:
        nn.init.kaiming_normal_(layer.weight)
    return nn.Sequential(*layers, nn.Linear(32, n_classes))


def plain_cnn(activations, shape, n_classes):
    """Two rounds of convolution, normalisation and pooling, then a dense layer."""
    return nn.Sequential(
        nn.Conv2d(1, 16, 3, padding=1), nn.BatchNorm2d(16), activations.input, nn.MaxPool2d(2),
        nn.Conv2d(16, 32, 3, padding=1), nn.BatchNorm2d(32), activations.hidden, nn.MaxPool2d(2, ceil_mode=True),
        nn.Flatten(), nn.Linear(32 * 4 * 4, n_classes),
    ).to(memory_format=torch.channels_last)  # fmt: skip


def settings(task, seed, rate=0.01):
    trainer, refit = (ek.NetworkTrainer(epochs, SCHEDULES[task][2], rate) for epochs in SCHEDULES[task][:2])
    return {"trainer": trainer, "refit": refit, "validation_fraction": 0.25, "random_state": seed, "progress": False}


def searched(task, strategy, seed, X, y):
    options = {"max_trainings": TRAININGS, "strategy": strategy, **settings(task, seed)}
    if task == "cnn":
        return ek.CGPCNNClassifier(max_parameters=30_000, channels=(8, 16, 32), **options).fit(X, y)
    return ek.ActivationSearchClassifier(dense, **options).fit(X, y)


def fixed(task, function, seed, X, y):
    def fit(rate, **changes):
        network, options = plain_cnn if task == "cnn" else dense, settings(task, seed, rate) | changes
        return ek.ActivationSearchClassifier(network, initial_function=function, max_trainings=1, **options).fit(X, y)

    def merit(rate):
        result = fit(rate, refit=False).history_.iloc[0]
        return result.accuracy, -result.loss

    return fit(max([0.01, *10 ** np.random.default_rng(seed).uniform(-3, -1, TRAININGS - 1)], key=merit))


def measure(path, task, method, seed):
    """Return the test accuracy, the validation accuracy, the number of weights, and what was found."""
    data = np.load(path)
    X = data["X"].reshape(-1, 14, 2, 14, 2).mean(axis=(2, 4)) if task == "cnn" else data["X"]
    X, X_test, y, y_test = train_test_split(X, data["y"], test_size=1000, stratify=data["y"], random_state=0)
    model = (searched if method in ("evolution", "random") else fixed)(task, method, seed, X, y)
    best = model.history_.iloc[model.best_index_]
    return model.score(X_test, y_test), best.accuracy, best.n_parameters, "; ".join(map(str, best.iloc[:-3]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("task", choices=SCHEDULES)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--cache", help="a folder in which to keep finished runs")
    parser.add_argument("--show", action="store_true", help="print what each search found")
    options = parser.parse_args()
    torch.set_num_threads(1)
    cached = Memory(options.cache, verbose=0).cache(measure)
    header("Method", "Mean test accuracy", "Each seed", "Mean validation accuracy", "Median weights")
    for method in ("evolution", "random", "relu", "leaky_relu"):
        runs = [cached(options.path, options.task, method, seed) for seed in range(options.seeds)]
        test, validation, sizes, found = zip(*runs, strict=True)
        each = ", ".join(f"{accuracy:.1%}" for accuracy in test)
        row(method, f"{np.mean(test):.1%}", each, f"{np.mean(validation):.1%}", f"{np.median(sizes):,.0f}")
        if options.show:
            print(*found, sep="\n")
