"""Scoring rules: how much of each side they enclose, and how long they are."""

from abc import abstractmethod
from typing import Any

import numpy as np
from overrides import override
from scipy.special import xlogy

from eckity_like.core.arrays import Array
from eckity_like.core.compilation import kernel
from eckity_like.core.evaluator import SimpleIndividualEvaluator
from eckity_like.estimators.classifiers.geometric.genome import CENTRE, FEATURE, HALF_PLANE, INSIDE, KIND, WEIGHT

# Weights are whole numbers with this sum, so that they add up to the same in any order.
_TOTAL = 2**30


class RuleEvaluator(SimpleIndividualEvaluator):
    """A rule's `loss`, plus a price for its length.

    Parameters
    ----------
    Z : ndarray
        Standardised rows, with the ``n_positive`` that a rule should enclose first.
    weights : ndarray
        One for each row. They sum to one.
    shape : tuple
        The shape of a matrix of genes, as rules.
    prices : (float, float, float)
        Of a condition, of a half-plane's term, and of a ball's.
    blur : float
        A row within this distance of a boundary is partly on each side of it, which rewards a margin.
    """

    def __init__(
        self, Z: Array, weights: Array, n_positive: int, shape: tuple[int, ...], prices: tuple[float, ...], blur: float
    ) -> None:
        self._columns = np.ascontiguousarray(Z.T, np.float32)
        self._weights = np.rint(weights * _TOTAL).astype(np.float32)
        self._n_positive, self._shape, self._prices = n_positive, shape, np.array(prices)
        self._blur = blur
        self._totals = np.add.reduceat(self._weights.astype(float), [0, n_positive]) / _TOTAL

    @abstractmethod
    def loss(self, inside: Array, outside: Array) -> Array:
        """Return each rule's loss, given two columns each: the weight of the positive rows, and of the others."""

    @override
    def evaluate_batch(self, genomes: Any) -> Any:
        enclosed, counts = np.zeros((len(genomes), 2)), np.zeros((len(genomes), 3))
        rules = genomes.genes.reshape(self._shape)
        _measure(rules, self._columns, self._weights, self._n_positive, self._blur, enclosed, counts)
        inside = enclosed / _TOTAL
        return self.loss(inside, np.maximum(self._totals - inside, 0)) + (counts * self._prices).sum(axis=1)


class ClassEvaluator(RuleEvaluator):
    """For one class against others: the mean of the error and the entropy, which rewards even the first rough cuts."""

    @override
    def loss(self, inside: Array, outside: Array) -> Array:
        # A rule that holds the others, and not the class, is no better than none.
        backwards = inside[:, 0] * outside[:, 1] <= inside[:, 1] * outside[:, 0]
        inside, outside = np.where(backwards[:, None], 0, inside), np.where(backwards[:, None], self._totals, outside)
        return np.asarray((entropy(inside) + entropy(outside) + inside[:, 1] + outside[:, 0]) / 2)


class SpaceEvaluator(RuleEvaluator):
    """For one class against empty space: the weight of the rows left out, and of the space let in."""

    @override
    def loss(self, inside: Array, outside: Array) -> Array:
        return np.asarray(outside[:, 0] + inside[:, 1])


def entropy(weights: Array) -> Array:
    """Return the entropy of each row of weights, times its sum."""
    totals = weights.sum(axis=-1)
    return np.asarray(xlogy(totals, totals) - xlogy(weights, weights).sum(axis=-1))


@kernel
def _measure(
    rules: Array, columns: Array, weights: Array, n_positive: int, blur: float, enclosed: Array, counts: Array
) -> None:
    """Add up each rule's enclosed weights, and count its conditions, half-plane terms and ball terms."""
    n, zero, one = len(weights), np.float32(0), np.float32(1)
    any_clause, clause, sums = np.empty(n, np.float32), np.empty(n, np.float32), np.empty(n, np.float32)
    for r in range(rules.shape[0]):
        for i in range(n):
            any_clause[i] = zero
        for c in range(rules.shape[1]):
            n_conditions = 0
            for p in range(rules.shape[2]):
                kind, n_terms, squares = rules[r, c, p, 0, KIND], 0, 0.0
                for t in range(rules.shape[3]):
                    weight, centre = np.float32(rules[r, c, p, t, WEIGHT]), np.float32(rules[r, c, p, t, CENTRE])
                    if weight == 0:
                        continue
                    column = columns[int(rules[r, c, p, t, FEATURE])]
                    if n_terms == 0:
                        for i in range(n):
                            sums[i] = zero
                    if kind == HALF_PLANE:
                        for i in range(n):
                            sums[i] += weight * (column[i] - centre)
                    else:
                        for i in range(n):
                            step = weight * (column[i] - centre)
                            sums[i] += step * step
                    n_terms += 1
                    squares += float(weight) * float(weight)
                if n_terms == 0:
                    continue
                # The slope turns a sum into about the distance from the boundary, in widths of the blur.
                slope, level = -0.5 / blur / np.sqrt(squares), 0.0
                if kind != HALF_PLANE:
                    slope, level = slope * np.sqrt(n_terms) * (0.5 if kind == INSIDE else -0.5), 1.0
                if n_conditions == 0:
                    for i in range(n):
                        clause[i] = one
                for i in range(n):
                    held = (sums[i] - np.float32(level)) * np.float32(slope) + np.float32(0.5)
                    clause[i] = held if held < clause[i] else clause[i]
                n_conditions += 1
                counts[r, 1 if kind == HALF_PLANE else 2] += n_terms
            counts[r, 0] += n_conditions
            for i in range(n if n_conditions else 0):
                any_clause[i] = clause[i] if clause[i] > any_clause[i] else any_clause[i]
        total, positive = np.int64(0), np.int64(0)
        for i in range(n):
            share = np.int32(any_clause[i] * weights[i])
            total += share
            positive += share if i < n_positive else 0
        enclosed[r, 0], enclosed[r, 1] = positive, total - positive
