"""Classy Ensemble: each class has its own voters."""

import math
from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_choice, refuse
from eckity_like.estimators.ensembles.base import DEFAULT_SIZES, Ensemble
from eckity_like.estimators.ensembles.scores import CLASS_METRICS, Judge, labels_of

# Rows times classes that are scored at once. A population's totals for them stay in the processor's cache.
_BLOCK = 640


class Ballots:
    """The members' probabilities on validation rows, on which many ensembles are scored at once.

    Attributes
    ----------
    member_scores : ndarray of shape (n_models,)
    order : ndarray of shape (n_classes, n_models)
        For each class, the members from best to worst by the class metric. The better score breaks a tie.
    """

    def __init__(self, outputs: Array, labels: Array, judge: Judge, class_metric: str) -> None:
        self.outputs = outputs
        self.judge = judge
        self.member_scores = judge.score(labels)
        by_score = np.argsort(-self.member_scores, kind="stable")
        self.order = by_score[np.argsort(-judge.by_class(labels, class_metric)[by_score].T, kind="stable")]
        self._depth = 0
        self._kept: list[tuple[int, Array]] = []

    def voters(self, pools: Array, k: int) -> Array:
        """Return each class's ``k`` voters from each pool, which is a row of flags: (n_pools, n_classes, k)."""
        present = pools[:, self.order]
        _, classes, ranks = (present & (present.cumsum(axis=2) <= k)).nonzero()
        return self.order[classes, ranks].reshape(len(pools), -1, k)

    def weights(self, voters: Array) -> Array:
        """Return every member's weight for these voters: (n_pools, n_classes, n_models)."""
        weights = np.zeros((len(voters), *self.order.shape))
        np.put_along_axis(weights, voters, self.member_scores[voters] if voters.shape[2] > 1 else 1, axis=2)
        return weights

    def scores(self, weights: Array, again: bool = False) -> Array:
        """Return the score of the ensemble with each matrix of weights. If more will come ``again``, prepare."""
        weights = np.take_along_axis(weights.transpose(1, 0, 2), self.order[:, None], axis=2)
        # Voters come from near the top of each class's order, and the other columns are never read.
        depth = 1 + int(np.flatnonzero(weights.any(axis=(0, 1))).max(initial=0))
        if again and depth > self._depth:
            self._kept.clear()
            self._depth = depth + depth // 2
            self._kept.extend(self._blocks(self._depth))
        weights, hits = weights[:, :, :depth].copy(), np.zeros(weights.shape[1::-1], int)
        for true, columns in self._kept if depth <= self._depth else self._blocks(depth):
            totals = weights @ columns[:, :depth]
            # A tie goes to the lower class.
            right = totals[true] > totals[:true].max(axis=0, initial=-1)
            right &= totals[true] >= totals[true + 1 :].max(axis=0, initial=-1)
            hits[:, true] += right.sum(axis=1)
        return self.judge.from_hits(hits)

    def _blocks(self, depth: int) -> Iterator[tuple[int, Array]]:
        """Yield a true class, and for some of its rows the top members' probabilities: (n_classes, depth, n_rows)."""
        n_classes = len(self.order)
        positions, step = self.order[:, :depth] * n_classes + np.arange(n_classes)[:, None], 8 + _BLOCK // n_classes
        for true in self.judge.counts.nonzero()[0].tolist():
            rows = (self.judge.truth == true).nonzero()[0]
            for at in range(0, len(rows), step):
                block = self.outputs[rows[at : at + step]]
                yield true, block.reshape(len(block), -1).take(positions, axis=1).transpose(1, 2, 0).copy()


class ClassVote(Ensemble):
    """An ensemble that adds up its members' probabilities, with a weight for each member and class."""

    def _adopt_best(self, ballots: Ballots, weights: Array) -> tuple[int, Array]:
        """Keep the first of the best matrices of weights. Return its position, and the members that it needs."""
        with threadpool_limits(1):
            scores = ballots.scores(weights)
        best = int(scores.argmax())
        support = weights[best].any(axis=0)
        support[0] |= not support.any()
        self.weights_, self.member_scores_ = weights[best].T[support], ballots.member_scores
        self.selection_score_ = float(scores[best])
        return best, support

    def _combine(self, outputs: Array) -> Array:
        totals = np.einsum("smc,mc->sc", outputs, self.weights_).clip(min=0)
        # Each class's voters may all have given it nothing.
        totals[~totals.any(axis=1)] = 1
        return np.asarray(totals / totals.sum(axis=1, keepdims=True))


class ClassyEnsemble(ClassVote):
    """An ensemble in which the ``k`` members that are best at a class vote for it, weighted by their scores.

    Parameters
    ----------
    estimators : list of (str, classifier), "precomputed" or None
        Unfitted members are cloned, and judged out of fold. Fitted ones are never refitted, and are judged on the
        rows given to ``fit``, so **they must not have been trained on those rows**. With "precomputed", ``X`` holds
        stored probabilities: an array (n_samples, n_models, n_classes), or a dict or list with a matrix for each
        model. The default members are logistic regression, nearest neighbours, a tree and a forest.
    k : int or list of int, default=(1, 2, 3, 5, 20, 50, 100, 250)
        The voters for each class, or the numbers to choose from. The smaller wins a tie.
    class_metric : {"recall", "precision", "f1"}, default="recall"
        What makes a member good at a class. Recall favours one that predicts the class too often.
    balance : float, list of float or "auto", default="auto"
        A class's votes are divided by its frequency to this power, from 0 to 1. "auto" chooses from 0, 0.5 and 1
        if ``k`` is a list and ``scoring`` is balanced, and is 0 otherwise.
    fallback : bool or "auto", default="auto"
        Whether the best member stands alone when no ensemble beats it. "auto" is true if ``k`` is a list.
    scoring : {"balanced_accuracy", "accuracy"}, default="balanced_accuracy"
        What members and ensembles are judged by.
    cv : int, splitter or list of (train, test), default=5
        The folds, if any member is unfitted. A number means shuffled, stratified ones.
    classes : list, optional
        The label of each column of stored probabilities. By default those of ``y``, sorted.
    n_jobs : int, optional
        The workers that fit and run members.
    random_state : int, RandomState or None
        Seeds the folds, any search, and the unfitted members that have no seed of their own.

    Attributes
    ----------
    members_ : list
        The names of the chosen members; for stored probabilities, their keys or positions.
    estimators_ : list
        The chosen members, fitted. It is empty for stored probabilities.
    weights_ : ndarray of shape (len(members_), n_classes)
        The weight of each one's vote for each class.
    support_, member_scores_ : ndarray of shape (n_models,)
        For each member that was given and not dropped, whether it was chosen, and its validation score.
    k_ : int or None
        The chosen ``k``, or None if the best member stands alone.
    balance_ : float
        The chosen ``balance``.
    selection_score_ : float
        The winning score. It is optimistic, because the choice was made by it.
    classes_ : ndarray
        The labels of ``y`` and of the fitted members, sorted.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> ClassyEnsemble(cv=2, random_state=0).fit(X, y).predict(X[::50]).tolist()
    [0, 1, 2]
    """

    def __init__(
        self,
        estimators: Any = None,
        *,
        k: Any = DEFAULT_SIZES,
        class_metric: str = "recall",
        balance: Any = "auto",
        fallback: bool | str = "auto",
        scoring: str = "balanced_accuracy",
        cv: Any = 5,
        classes: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimators = estimators
        self.k = k
        self.class_metric = class_metric
        self.balance = balance
        self.fallback = fallback
        self.scoring = scoring
        self.cv = cv
        self.classes = classes
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._sizes("k", math.inf)
        self._powers()
        check_choice(self, "class_metric", *CLASS_METRICS)
        check_choice(self, "fallback", True, False, "auto")

    def _powers(self) -> list[float]:
        if isinstance(self.balance, str) and self.balance == "auto":
            return [0.0, 0.5, 1.0] if np.iterable(self.k) and self.scoring == "balanced_accuracy" else [0.0]
        powers = list(self.balance) if np.iterable(self.balance) else [self.balance]
        if not powers or not all(isinstance(power, Real) and 0 <= float(power) <= 1 for power in powers):
            refuse(self, "balance", '"auto", a number from 0 to 1, or a list of them', self.balance)
        return sorted(map(float, powers))

    def _choose(self, outputs: Array, judge: Judge, seed: int) -> Array:
        ballots, count = Ballots(outputs, labels_of(outputs), judge, self.class_metric), outputs.shape[1]
        voters: dict[int | None, Array] = {}
        if np.iterable(self.k) if self.fallback == "auto" else self.fallback:
            voters[None] = np.full((1, judge.n_classes, 1), ballots.member_scores.argmax())
        voters |= {k: ballots.voters(np.ones((1, count), bool), k) for k in self._sizes("k", count)}
        settings = [(k, power) for k in voters for power in self._powers()]
        # A class that the validation rows lack must not be boosted beyond the rarest that they have.
        frequencies = judge.counts.clip(min=judge.counts[judge.counts > 0].min())[:, None] / judge.counts.max()
        weights = np.concatenate([ballots.weights(voters[k]) / frequencies**power for k, power in settings])
        best, support = self._adopt_best(ballots, weights)
        self.k_, self.balance_ = settings[best]
        return support
