"""Cross-validating an estimator on many subsets of the columns, with little work besides its own."""

import math
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import ClassifierMixin, clone, is_classifier
from sklearn.metrics import accuracy_score, check_scoring
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from eckity_like.core.arrays import Array


@dataclass
class Folds:
    """An estimator, its data, and the splits on which every subset is scored.

    Attributes
    ----------
    params : dict
        For the estimator's ``fit``. Those with a value for each row are split along with the rows.
    forgiving : bool
        Whether an error is returned, and not raised.
    """

    estimator: Any
    scorer: Any
    X: Any
    y: Any
    splits: list[tuple[Array, Array]]
    params: dict[str, Any]
    forgiving: bool

    def scores(self, subset: tuple[int, ...], deadline: float = math.inf, trusted: bool = False) -> Any:
        """Return a score for each split, an error, or None if ``time.time()`` is past the deadline.

        An estimator is ``trusted`` if its parameters have passed their checks before.
        """
        if time.time() > deadline:
            return None
        X = self.X.iloc[:, list(subset)] if hasattr(self.X, "iloc") else _columns(self.X, list(subset))
        try:
            with config_context(skip_parameter_validation=trusted or None):
                return np.array([self._score(X, train, test) for train, test in self.splits])
        except Exception as error:
            if self.forgiving:
                return error
            error.add_note(f'Raised on {len(subset)} of the features. With on_error="worst" the search would go on.')
            raise

    def _score(self, X: Any, train: Array, test: Array) -> float:
        params = {name: _rows(value, train) if _per_row(value, X) else value for name, value in self.params.items()}
        model = clone(self.estimator)
        model.fit(_rows(X, train), _rows(self.y, train), **params)
        return float(self.scorer(model, _rows(X, test), _rows(self.y, test)))


def scorer_for(estimator: Any, scoring: Any) -> Any:
    """Return a scorer. Plain accuracy skips scikit-learn's checks of the labels, which cost as much as a cheap fit."""
    last = estimator.steps[-1][1] if type(estimator) is Pipeline else estimator
    inherited = getattr(type(last), "score", None) is ClassifierMixin.score
    return _accuracy if scoring == "accuracy" or (scoring is None and inherited) else check_scoring(estimator, scoring)


def _accuracy(model: Any, X: Any, y: Any) -> float:
    predicted = np.asarray(model.predict(X)) if isinstance(y, np.ndarray) and y.ndim == 1 else None
    if predicted is None or predicted.shape != y.shape or not is_classifier(model):
        return float(accuracy_score(y, model.predict(X)))
    return float(np.mean(predicted == y))


def _columns(X: Any, columns: list[int]) -> Any:
    if sparse.issparse(X):
        return X[:, columns].tocsr()
    return X.take(columns, axis=1) if isinstance(X, np.ndarray) else _safe_indexing(X, columns, axis=1)


def _rows(table: Any, rows: Array) -> Any:
    if table is None:
        return None
    return table[rows] if isinstance(table, np.ndarray) else _safe_indexing(table, rows)


def _per_row(value: Any, X: Any) -> bool:
    shape = (len(value),) if isinstance(value, (list, tuple)) else getattr(value, "shape", ())
    return bool(shape[:1] == X.shape[:1])
