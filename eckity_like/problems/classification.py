"""Classification by one formula as a fitness."""

from collections.abc import Callable
from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_choice
from eckity_like.core.individual import Individual
from eckity_like.problems.supervised import SupervisedEvaluator, parameter_names

# Keeps the logits finite when a formula separates the classes perfectly.
_LEAST_SPREAD = 1e-4


class ClassificationEvaluator(SupervisedEvaluator):
    """Scores an individual by the log loss of the classes, given its one output.

    Each class gets a logit that is linear in the output, by linear discriminant analysis. The classes
    thus take intervals of the output, in whatever order suits it.

    Parameters
    ----------
    X : array-like or DataFrame of shape (n_samples, n_features), optional
        The features. `SKClassifier` supplies the data if it is left out.
    y : array-like of shape (n_samples,), optional
        The labels, of any kind and any number of classes.
    metric : callable, optional
        ``metric(y, predicted_labels)``, in place of the log loss.
    sample_weight : array-like of shape (n_samples,), optional
        How much each row counts.
    needs_proba : bool, optional
        Whether ``metric`` takes probabilities: those of the second class, if there are two. By default
        it does if its second parameter's name holds "prob" or "score", or if it is ``log_loss``.
    higher_is_better : bool, optional
        The direction of ``metric``. By default it is found by trying the metric on perfect predictions.

    Attributes
    ----------
    classes_ : ndarray
        The distinct labels, sorted.
    """

    needs_proba: bool | None = None

    def __init__(
        self,
        X: Any = None,
        y: Any = None,
        metric: Callable[..., float] | None = None,
        sample_weight: Any = None,
        needs_proba: bool | None = None,
        higher_is_better: bool | None = None,
    ) -> None:
        self.X = X
        self.y = y
        self.metric = metric
        self.sample_weight = sample_weight
        self.needs_proba = needs_proba
        self.higher_is_better = higher_is_better

    def predict_proba(self, individual: Individual, X: Any) -> Array:
        """Return an evaluated individual's probability of each of ``classes_``, for each row of ``X``."""
        if "logits" not in individual.fitness.details:
            self.evaluate_individual(individual)
        return class_probabilities(
            np.asarray(individual.execute(X), float)[:, None], individual.fitness.details["logits"]
        )

    def predict(self, individual: Individual, X: Any) -> Array:
        """Return an evaluated individual's label for each row of ``X``."""
        return self.classes_[self.predict_proba(individual, X).argmax(axis=1)]

    @override
    def start_run(self) -> None:
        check_choice(self, "needs_proba", True, False, None)
        super().start_run()

    @override
    def _prepare_target(self, y: Array) -> Array:
        if (y != y).any() or (y.dtype == object and any(label is None for label in y)):
            raise ValueError(f"{type(self).__name__}: y has missing labels. Drop those rows.")
        self.classes_, numbers = np.unique(y, return_inverse=True)
        self._priors = np.bincount(numbers, self._weights)
        second = "".join(parameter_names(self.metric)[1:2]) if self.metric else ""
        guess = "prob" in second or "score" in second or getattr(self.metric, "__name__", "") == "log_loss"
        self._wants_probabilities = guess if self.needs_proba is None else self.needs_proba
        return numbers

    @override
    def _score_outputs(self, outputs: Array, of_trees: bool) -> tuple[Array, dict[str, Array]]:
        lines, y = fit_logits(outputs, self._y, self._weights, self._priors), self._y
        logits = outputs[:, None] * lines[:, 0, :, None]
        logits += lines[:, 1, :, None]
        logits -= logits.max(axis=1, keepdims=True)
        right = logits.reshape(len(outputs), -1).take(y * len(y) + np.arange(len(y)), axis=1)
        odds = np.exp(logits, out=logits)
        totals = odds.sum(axis=1)
        losses = np.log(totals) - right
        details = {"logits": lines} | ({"case_errors": losses[:, self._cases]} if self.report_case_errors else {})
        scores = np.einsum("ij,j->i", losses, self._weights)
        if self.metric is not None:
            for row in np.isfinite(scores).nonzero()[0]:
                scores[row] = self._apply_metric(self._for_metric((odds[row] / totals[row]).T))
        return scores, details

    @override
    def _truth(self) -> Array:
        return self.classes_[self._y]

    @override
    def _perfect_and_poor(self) -> tuple[Array, Array]:
        certain = np.eye(len(self.classes_))
        return self._for_metric(certain[self._y]), self._for_metric(certain[self._y - 1])

    def _for_metric(self, probabilities: Array) -> Array:
        if not self._wants_probabilities:
            return self.classes_[probabilities.argmax(axis=1)]
        return probabilities[:, 1] if probabilities.shape[1] == 2 else probabilities


def fit_logits(outputs: Array, y: Array, weights: Array, priors: Array) -> Array:
    """Return, for each row of ``outputs``, the slopes and the intercepts of the classes' logits."""
    centre = np.einsum("ij,j->i", outputs, weights)[:, None]
    centred = outputs - centre
    total = np.einsum("ij,ij,j->i", centred, centred, weights)[:, None]
    means = np.array([np.bincount(y, row) for row in centred * weights]) / priors
    within = np.maximum(total - (means**2 * priors).sum(axis=1, keepdims=True), _LEAST_SPREAD * total)
    # A constant output, give or take rounding, says nothing: the logits are then the classes' shares.
    slopes = np.where(total <= (1e-10 * centre) ** 2, 0, means / within) + 0 * total
    return np.stack([slopes, np.log(priors) - slopes * (centre + means / 2)], axis=1)


def class_probabilities(outputs: Array, lines: Array) -> Array:
    """Turn columns of outputs into probabilities. Where a formula is undefined, all classes are equally likely."""
    with np.errstate(all="ignore"):
        logits = np.nan_to_num(outputs * lines[0] + lines[1])
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
