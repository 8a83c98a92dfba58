"""Judging models by the class numbers that they predict."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array

SCORINGS = ("accuracy", "balanced_accuracy")
CLASS_METRICS = ("recall", "precision", "f1")


class Judge:
    """The true class numbers of the validation rows, and the measure that models are judged by."""

    def __init__(self, truth: Array, n_classes: int, scoring: str) -> None:
        self.truth = truth
        self.n_classes = n_classes
        self.counts = np.bincount(truth, minlength=n_classes)
        self.balanced = scoring == "balanced_accuracy"

    def from_hits(self, hits: Array) -> Array:
        """Return the score for so many right answers in each class, along the last axis."""
        if not self.balanced:
            return np.asarray(hits.sum(axis=-1) / len(self.truth))
        present = self.counts > 0
        # Equal scores must tie, in whatever order their terms were added.
        return np.asarray((hits[..., present] / self.counts[present]).mean(axis=-1).round(12))

    def hits(self, labels: Array) -> Array:
        """Count the right answers of each column of ``labels`` in each class."""
        return np.stack([(labels[self.truth == c] == c).sum(axis=0) for c in range(self.n_classes)], axis=-1)

    def score(self, labels: Array) -> Array:
        """Return the score of a vector of class numbers, or of each column of a matrix."""
        return self.from_hits(self.hits(labels))

    def by_class(self, labels: Array, metric: str) -> Array:
        """Return one of ``CLASS_METRICS`` for each model and class, with 0 where it is undefined."""
        totals: Any = self.counts
        if metric != "recall":
            claimed = np.array([np.bincount(column, minlength=self.n_classes) for column in labels.T])
            totals = claimed if metric == "precision" else (claimed + self.counts) / 2
        return np.asarray(self.hits(labels) / np.maximum(totals, 0.5))


def labels_of(outputs: Array) -> Array:
    """Return the number of the class with the largest output, for each row and model."""
    labels = np.empty(outputs.shape[:2], np.min_scalar_type(outputs.shape[2]))
    step = 1 + 2**18 // outputs[0].size
    for at in range(0, len(outputs), step):
        labels[at : at + step] = outputs[at : at + step].argmax(axis=2)
    return labels


def first_best(candidates: Sequence[Any], score: Callable[[Any], Any]) -> tuple[Any, float]:
    """Return the first of the candidates with the highest score, and that score."""
    scores = [float(score(candidate)) for candidate in candidates]
    return candidates[int(np.argmax(scores))], max(scores)
