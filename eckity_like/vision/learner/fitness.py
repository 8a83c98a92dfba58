"""Scoring a program by how well a model classifies images that it was not fitted to."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from overrides import override
from scipy.linalg import lapack
from sklearn.base import clone

from eckity_like.core.arrays import Array
from eckity_like.core.evaluator import SimpleIndividualEvaluator
from eckity_like.genomes.tree.subtree_cache import SubtreeCache
from eckity_like.genomes.tree.tree import Tree
from eckity_like.vision.learner.parts import Part, Scaling, parts_of, side_by_side

_CACHE_BYTES = 2**28
# For features whose variances add up to 1.
_RIDGE = 0.1


class Measured(NamedTuple):
    """What is kept of a part: its scaling, and the inner products of the images' scaled features."""

    scaling: Scaling
    gram: Array


class Score(NamedTuple):
    """A program's cross-validated results."""

    loss: float
    accuracy: float


_FAILED = Score(np.nan, np.nan)


def left_out_outputs(gram: Array, targets: Array, ridge: float) -> Array:
    """Return for each sample the outputs of a ridge regression, with an intercept, that is fitted to the others.

    ``gram`` holds the inner products of centred features.
    """
    count = len(gram)
    shifted = gram.astype(float)
    shifted.flat[:: count + 1] += ridge
    # Its transpose is itself, in the order that LAPACK takes without a copy.
    root = lapack.dtrtri(lapack.dpotrf(shifted.T, overwrite_a=True)[0], overwrite_c=True)[0]
    # The constant vector has the eigenvalue `ridge`, and the intercept takes its share out of the inverse.
    diagonal = np.einsum("ij,ij->i", root, root) - 1 / (count * ridge)
    return np.asarray(targets - root @ (root.T @ (targets - targets.mean(axis=0))) / diagonal[:, None])


class FeatureEvaluator(SimpleIndividualEvaluator):
    """Gives a program's loss, or its loss and its size. One that is too wide, or not finite, gets NaN.

    Parameters
    ----------
    channels : dict
        The images, by terminal.
    labels : ndarray
        Their classes' numbers.
    max_features : int
        The most features that a program may give.
    with_size : bool
        Whether size is a second objective.
    estimator, splits : optional
        A classifier to cross-validate on these splits, in place of leaving one out of a ridge classifier.
    """

    higher_is_better = False

    def __init__(
        self,
        channels: Mapping[str, Array],
        labels: Array,
        max_features: int,
        with_size: bool = False,
        estimator: Any = None,
        splits: Any = (),
    ) -> None:
        self.labels, self.max_features, self.with_size = labels, max_features, with_size
        self.estimator, self.splits = estimator, splits
        self._is_own = labels[:, None] == np.unique(labels)
        # Every class counts the same.
        self._weights = self._is_own @ (1 / self._is_own.sum(axis=0)) / self._is_own.shape[1]
        self._cache = SubtreeCache(channels, _CACHE_BYTES)
        entry_bytes = 4 * len(labels) ** 2 + 16 * max_features
        self.measured: Callable[[Part], Measured | None] = lru_cache(_CACHE_BYTES // 2 // entry_bytes)(self._measure)
        self._scored = lru_cache(2048)(self._score)

    def score(self, tree: Tree) -> Score:
        """Return the results of a program, which do not depend on the order of its parts or on repeats."""
        return self._scored(tuple(sorted(parts_of(tree))))

    @override
    def evaluate_individual(self, individual: Any) -> Any:
        loss = self.score(individual).loss
        return (loss, individual.size()) if self.with_size else loss

    def close(self) -> None:
        """Free the caches now. They refer back to this object, so they would wait for the garbage collector."""
        del self.measured, self._scored, self._cache

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def _measure(self, part: Part) -> Measured | None:
        values = part.values(self._cache)
        if not np.isfinite(values).all() or not 0 < len((scaling := Scaling.of(values)).columns) <= self.max_features:
            return None
        scaled = scaling(values)
        return Measured(scaling, scaled @ scaled.T)

    def _score(self, parts: tuple[Part, ...]) -> Score:
        measured = [found for found in map(self.measured, parts) if found is not None]
        if len(measured) < len(parts) or sum(len(found.scaling.columns) for found in measured) > self.max_features:
            return _FAILED
        if self.estimator is not None:
            return self._cross_validate([part.values(self._cache) for part in parts])
        # Concatenation adds inner products.
        gram = np.asarray(sum(found.gram for found in measured)) / len(measured)
        outputs = left_out_outputs(gram, self._is_own.astype(float), _RIDGE)
        margins = outputs[self._is_own] - np.where(self._is_own, -np.inf, outputs).max(axis=1)
        return Score(float(self._weights @ np.maximum(1 - margins, 0) ** 2), float(self._weights @ (margins > 0)))

    def _cross_validate(self, blocks: list[Array]) -> Score:
        right, tested = np.zeros((2, len(self.labels)))
        for train, test in self.splits:
            features = side_by_side([Scaling.of(values[train])(values) for values in blocks])
            if not features.size:
                return _FAILED
            model = clone(self.estimator).fit(features[train], self.labels[train])
            right[test] += model.predict(features[test]) == self.labels[test]
            tested[test] += 1
        accuracy = float(np.average(right / np.maximum(tested, 1), weights=self._weights * tested))
        return Score(1 - accuracy, accuracy)
