"""Classification by formulas as a fitness."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_choice
from eckity_like.core.genomes import pack
from eckity_like.core.individual import Individual
from eckity_like.genomes.tree.tree import Tree
from eckity_like.problems.supervised import Scored, SupervisedEvaluator, parameter_names
from eckity_like.programs.mixing import LEAST_SPREAD, LEAST_VARIATION, apply_models, fit_discriminants

# The interpreter computes exp and log several times as fast as NumPy does on most processors. Logits further
# than 50 behind add nothing to a sum, and would slow exp down with subnormal numbers.
_LOSS_OF_MARGIN = Tree.parse("max(margin, 0) + log(1 + exp(-min(abs(margin), 50)))")
_ODDS = Tree.parse("exp(max(logit, -50))")
_LOSS_OF_ODDS = Tree.parse("log(total) - right")


class ClassificationEvaluator(SupervisedEvaluator):
    """Scores an individual by the log loss of the classes, given its outputs.

    Each class gets a logit that is linear in the outputs, by linear discriminant analysis. With one output,
    the classes thus take intervals of it. Many classes need several outputs, as from `MultiTreeCreator`.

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
    _fitted: ClassVar[str] = "logits"

    def __init__(
        self,
        X: Any = None,
        y: Any = None,
        metric: Callable[..., float] | None = None,
        sample_weight: Any = None,
        needs_proba: bool | None = None,
        higher_is_better: bool | None = None,
    ) -> None:
        super().__init__(X, y, metric, sample_weight, higher_is_better)
        self.needs_proba = needs_proba

    def predict_proba(self, individual: Individual, X: Any) -> Array:
        """Return an evaluated individual's probability of each of ``classes_``, for each row of ``X``."""
        if "logits" not in individual.fitness.details:
            # Not the hook, which may be a subclass's, and may be what called this.
            fitted = SupervisedEvaluator.evaluate_batch(self, pack([individual])).details["logits"][0]
            individual.fitness.details = {**individual.fitness.details, "logits": fitted}
        return fitted_probabilities(np.asarray(individual.execute(X), float), individual.fitness.details["logits"])

    def predict(self, individual: Individual, X: Any) -> Array:
        """Return an evaluated individual's label for each row of ``X``."""
        return self.classes_[self.predict_proba(individual, X).argmax(axis=1)]

    @override
    def start_run(self) -> None:
        check_choice(self, "needs_proba", True, False, None)
        super().start_run()

    @override
    def _prepare_target(self, y: Array) -> tuple[Array, Array]:
        if any(map(_is_missing, y)) if y.dtype == object else (y != y).any():
            raise ValueError(f"{type(self).__name__}: y has missing labels. Drop those rows.")
        self.classes_, numbers = np.unique(y, return_inverse=True)
        self._priors = np.bincount(numbers, self._weights)
        second = "".join(parameter_names(self.metric)[1:2]) if self.metric else ""
        guess = "prob" in second or "score" in second or getattr(self.metric, "__name__", "") == "log_loss"
        self._wants_probabilities = guess if self.needs_proba is None else self.needs_proba
        return y, numbers

    @override
    def _score_outputs(self, outputs: Array, of_trees: bool, lines: Array | None = None) -> Scored:
        if lines is None:
            lines = (fit_logits if outputs.ndim == 2 else fit_discriminants)(
                outputs, self._y, self._weights, self._priors
            )
        elif lines.shape[2] != len(self.classes_):
            raise ValueError(f"This individual was fitted to {lines.shape[2]} classes, and y has {len(self.classes_)}.")
        outputs = outputs.reshape(len(outputs), -1, len(self._y))
        details, is_loss = {"logits": lines}, self.metric is None or self._sklearn_metric == "log_loss"
        if is_loss or self.report_case_errors:
            losses = _log_losses(outputs, lines, self._y)
            details |= {"case_errors": losses[:, self._cases]} if self.report_case_errors else {}
        if is_loss:
            scores = np.einsum("ij,j->i", losses, self._weights)
            return np.where(np.isfinite(scores), scores, np.nan), details
        scores = np.full(len(outputs), np.nan)
        defined = np.flatnonzero(np.isfinite(lines).all(axis=(1, 2)) & np.isfinite(outputs).all(axis=(1, 2)))
        if self._sklearn_metric == "accuracy_score":
            right = _likeliest(outputs[defined], lines[defined]) == self._y
            # Dividing last makes a perfect score exactly 1.
            missed = np.einsum("ij,j->i", ~right, self._given_weights)
            scores[defined] = 1 - missed / self._given_weights.sum()
        elif self._wants_probabilities:
            for row in defined:
                scores[row] = self._apply_metric(self._for_metric(fitted_probabilities(outputs[row].T, lines[row])))
        else:
            scores[defined] = list(map(self._apply_metric, self.classes_[_likeliest(outputs[defined], lines[defined])]))
        return scores, details

    @override
    def _perfect_and_poor(self) -> Iterator[Array]:
        certain, y = np.eye(len(self.classes_)), self._y
        # Mutual information and its kin give full marks to classes that are merely renamed.
        yield from (self._for_metric(certain[labels]) for labels in (y, y - 1, y - np.arange(len(y)) % 2, 0 * y))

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
    within = np.maximum(total - (means**2 * priors).sum(axis=1, keepdims=True), LEAST_SPREAD * total)
    # A constant output, give or take rounding, says nothing: the logits are then the classes' shares.
    slopes = np.where(total <= (LEAST_VARIATION * centre) ** 2, 0, means / within) + 0 * total
    return np.stack([slopes, np.log(priors) - slopes * (centre + means / 2)], axis=1)


def _log_losses(outputs: Array, lines: Array, y: Array) -> Array:
    """Return each row's loss for each individual."""
    if lines.shape[2] == 2:
        # One margin says all, which halves the work.
        margins = apply_models(outputs, lines[:, :, 1:] - lines[:, :, :1])[:, 0]
        margins *= 1 - 2 * y
        return np.asarray(_LOSS_OF_MARGIN.execute(margin=margins))
    logits = apply_models(outputs, lines)
    logits -= logits.max(axis=1, keepdims=True)
    right = logits.reshape(len(outputs), -1).take(y * len(y) + np.arange(len(y)), axis=1)
    return np.asarray(_LOSS_OF_ODDS.execute(total=_ODDS.execute(logit=logits).sum(axis=1), right=right))


def _likeliest(outputs: Array, lines: Array) -> Array:
    """Return the number of the class with the largest logit, faster than ``argmax`` does over so short an axis."""
    chosen, largest = np.zeros(outputs.shape[::2], np.intp), np.full(outputs.shape[::2], -np.inf)
    for number in range(lines.shape[2]):
        logits = apply_models(outputs, lines[:, :, number, None])[:, 0]
        np.maximum(chosen, (logits > largest) * number, out=chosen)
        np.maximum(largest, logits, out=largest)
    return chosen


def _is_missing(label: Any) -> bool:
    # NaN differs from itself, and pandas' NA answers neither way.
    return label is None or not isinstance(differs := label != label, (bool, np.bool_)) or bool(differs)


def fitted_probabilities(outputs: Array, lines: Array) -> Array:
    """Turn what ``execute(X)`` gives into probabilities, by the individual's detail "logits"."""
    columns = outputs[None] if outputs.ndim == 1 else outputs.T
    return _softmax(apply_models(columns[None], np.asarray(lines)[None])[0].T)


def _softmax(logits: Array) -> Array:
    """Turn a column per class into probabilities. Where a formula is undefined, all classes are equally likely."""
    with np.errstate(all="ignore"):
        logits = np.nan_to_num(np.ascontiguousarray(logits, float))
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def probabilities_of_logits(logits: Array, n_classes: int) -> Array:
    """Return the softmax of a column per class or, for two classes, the sigmoid of the second's logit."""
    if logits.shape[1:] == (n_classes,):
        return _softmax(logits)
    if logits.ndim == 1 and n_classes == 2:
        return fitted_probabilities(logits.astype(float), np.array([[0, 1], [0, 0]]))
    raise ValueError(
        f"For {n_classes} classes, execute(X) must give a column of logits for each. Or use ClassificationEvaluator."
    )
