"""Deep GOld: a classic learner on the outputs of some of the members."""

import math
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.parallel import Parallel, delayed

from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_choice, check_integer, refuse
from eckity_like.estimators.ensembles.base import Ensemble
from eckity_like.estimators.ensembles.members import (
    LABELS,
    PROBABILITIES,
    Reading,
    Split,
    fitted_copy,
    held_out_outputs,
    is_fitted,
    make_splits,
)
from eckity_like.estimators.ensembles.scores import Judge, labels_of

_INNER_FOLDS = 3
_FINAL = "final_estimator"


class DeepGOld(Ensemble):
    """Stacking on the standardised, held-out outputs of a subset of the members.

    Each candidate subset is scored by three-fold cross-validation of the final estimator on those outputs.

    Parameters
    ----------
    final_estimator : classifier, optional
        By default logistic regression.
    k : int or list of int, default=(3, 7, 11)
        The sizes of the subsets. The smaller wins a tie.
    n_subsets : int, default=5
        The candidates of each size: the members with the best scores, and then random draws.
    stack_method : {"predict_proba", "decision_function"}, default="predict_proba"
        The members' method. One that lacks it gives the other, or else its one-hot predictions.
        Stored outputs are taken as they are, and may be logits.
    estimators, scoring, cv, classes, n_jobs, random_state
        As in `ClassyEnsemble`, but the default ``scoring`` is "accuracy".

    Attributes
    ----------
    final_estimator_ : Pipeline
        A scaler and the fitted final estimator, on the outputs of ``members_`` side by side.
    members_, estimators_, support_, member_scores_, selection_score_, classes_
        As in `ClassyEnsemble`.

    Examples
    --------
    >>> y = np.arange(90) % 3
    >>> logits = np.random.default_rng(0).normal(size=(90, 5, 3))
    >>> logits[np.arange(90), 4, y] += 5
    >>> DeepGOld("precomputed", k=1, random_state=0).fit(logits, y).members_
    [4]
    """

    def __init__(
        self,
        estimators: Any = None,
        final_estimator: Any = None,
        *,
        k: Any = (3, 7, 11),
        n_subsets: int = 5,
        stack_method: str = "predict_proba",
        scoring: str = "accuracy",
        cv: Any = 5,
        classes: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimators = estimators
        self.final_estimator = final_estimator
        self.k = k
        self.n_subsets = n_subsets
        self.stack_method = stack_method
        self.scoring = scoring
        self.cv = cv
        self.classes = classes
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._sizes("k", math.inf)
        check_integer(self, "n_subsets")
        check_choice(self, "stack_method", "predict_proba", "decision_function")
        if self.final_estimator is not None:
            if is_fitted(self.final_estimator):
                refuse(self, _FINAL, "unfitted, since it learns from the chosen outputs", self.final_estimator)
            self._check_unfitted(_FINAL, self.final_estimator)

    def _methods(self) -> tuple[str, ...]:
        return self.stack_method, "predict_proba", "decision_function", "predict"

    def _choose(self, outputs: Array, judge: Judge, seed: int) -> Array:
        count = outputs.shape[1]
        self.member_scores_ = judge.score(labels_of(outputs))
        order, rng = np.argsort(-self.member_scores_, kind="stable"), np.random.default_rng(seed)
        subsets = [subset for size in self._sizes("k", count) for subset in _subsets(order, size, self.n_subsets, rng)]
        final = LogisticRegression(max_iter=1000) if self.final_estimator is None else self.final_estimator
        final = make_pipeline(StandardScaler(), final)
        # The final estimator sees the labels, as its class_weight may name them.
        y = self.classes_[judge.truth]
        splits = make_splits(_INNER_FOLDS, None, y, seed)
        inner = Judge(judge.truth[np.concatenate([test for _, test in splits])], judge.n_classes, self.scoring)
        predictions = Parallel(self.n_jobs)(
            delayed(_cross_predict)(final, _side_by_side(outputs[:, subset]), y, splits, self.classes_, seed)
            for subset in subsets
        )
        scores = inner.score(np.hstack(predictions))
        best, self.selection_score_ = subsets[scores.argmax()], float(scores.max())
        self.final_estimator_ = fitted_copy((_FINAL, final), _side_by_side(outputs[:, best]), y, seed)
        return np.isin(np.arange(count), best)

    def _combine(self, outputs: Array) -> Array:
        return Reading(PROBABILITIES, self.classes_).of((_FINAL, self.final_estimator_), _side_by_side(outputs))


def _subsets(order: Array, size: int, count: int, rng: np.random.Generator) -> list[list[int]]:
    """Return up to ``count`` distinct subsets, beginning with the first ``size`` of ``order``."""
    if math.comb(len(order), size) <= count:
        return [sorted(subset) for subset in combinations(order, size)]
    found = {tuple(sorted(order[:size])): None}
    while len(found) < count:
        found[tuple(sorted(rng.choice(len(order), size, replace=False)))] = None
    return list(map(list, found))


def _side_by_side(outputs: Array) -> Array:
    return outputs.reshape(len(outputs), -1).astype(float, copy=False)


def _cross_predict(final: Any, X: Array, y: Array, splits: list[Split], classes: Array, seed: int) -> Array:
    return held_out_outputs([(_FINAL, final)], X, y, splits, Reading(LABELS, classes), seed, 1)
