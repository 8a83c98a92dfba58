"""Telling labels from quantities, and handing any labels to any classifier."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_classifier
from sklearn.preprocessing import StandardScaler

from eckity_like.core.arrays import Array

# Whole numbers can be labels if they take at most so many values, each for at least so many rows on average.
_MOST_LABELS, _ROWS_PER_LABEL = 30, 5
# Fewer classes than this are too often numbered in the order of their features by chance.
_FEWEST_IN_ORDER = 8
_TREND_SHARE = 0.6
_MOST_CELLS = 2_000_000


def plain_target(y: Array, given: Any) -> Array:
    """Give a checked target the dtype of its values. scikit-learn leaves objects, and turns nullable ints to floats."""
    if y.dtype == object:
        return np.array(y.tolist())
    return y.astype(int) if pd.api.types.is_integer_dtype(getattr(given, "dtype", None)) else y


def is_quantity(X: Any, y: Array, weights: Array) -> bool:
    """Tell whether a target is something measured or counted, and not a set of labels."""
    if y.ndim > 1 or y.dtype.kind not in "iuf":
        return y.ndim > 1
    rows = weights.nonzero()[0]
    values, is_float = np.unique(y[rows]), y.dtype.kind == "f"
    if is_float and not (values[0] in (0, 1) and (np.diff(values) == 1).all()):
        return True
    if len(values) > max(2, min(_MOST_LABELS, weights.sum() / _ROWS_PER_LABEL)):
        return True
    if len(values) < (3 if is_float else _FEWEST_IN_ORDER):
        return False
    rows = rows[:: 1 + len(rows) * X.shape[1] // _MOST_CELLS]
    X, y, weights = X[rows].toarray() if sparse.issparse(X) else X[rows], y[rows], weights[rows]
    X = _standardised(X / np.abs(X).max(axis=0).clip(1e-300), weights)
    # Squares show a quantity that grows on both sides of a feature's mean.
    return _has_trend(X, y, weights) or _has_trend(_standardised(X**2, weights), y, weights)


def _standardised(X: Array, weights: Array) -> Array:
    return np.asarray(StandardScaler().fit_transform(X, sample_weight=weights))


def _has_trend(X: Array, y: Array, weights: Array) -> bool:
    """Tell whether most of what sets the values' rows apart, beyond chance, is a steady rise or fall with the value."""
    values, numbers = np.unique(y, return_inverse=True)
    counts, sums = np.bincount(numbers, weights), (weights * (numbers == np.arange(len(values))[:, None])) @ X
    slopes = _standardised(values[:, None], counts)[:, 0]
    n_columns = np.count_nonzero(X.any(axis=0))
    between = (sums**2 / counts[:, None]).sum() - n_columns * (len(values) - 1)
    trend = ((slopes @ sums) ** 2).sum() / counts.sum() - n_columns
    return bool(trend > max(_TREND_SHARE * between, 4 * np.sqrt(2 * n_columns)))


def for_labels(model: Any, y: Any) -> Any:
    """Return a model that can learn these labels. XGBoost's own classifiers take only 0, 1, 2 and so on."""
    last = getattr(model, "steps", [(None, model)])[-1][1]
    if not (type(last).__module__.startswith("xgboost.") and is_classifier(model)) or np.ndim(y) != 1:
        return model
    labels = np.unique(y)
    return model if labels.tolist() == list(range(len(labels))) else OnClassNumbers(model)


class OnClassNumbers(ClassifierMixin, BaseEstimator):
    """Fits a clone of ``estimator``, as ``estimator_``, to the positions of the labels in ``classes_``."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        """Fit the clone."""
        self.classes_, numbers = np.unique(y, return_inverse=True)
        self.estimator_ = clone(self.estimator).fit(X, numbers, **params)
        return self

    def predict(self, X: Any) -> Array:
        """Return the original labels."""
        return np.asarray(self.classes_[self.estimator_.predict(X)])

    def predict_proba(self, X: Any) -> Array:
        """Return a column for each of ``classes_``."""
        return np.asarray(self.estimator_.predict_proba(X))
