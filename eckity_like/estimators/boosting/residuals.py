"""The residual loop, and what the estimators built on it share."""

from abc import ABCMeta, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_integer
from eckity_like.core.streams import borrowed_globals
from eckity_like.estimators.fitting import all_or_nothing, checked_jobs
from eckity_like.estimators.samples import rows_like_training


def fit_stages(stages: Iterable[Any], X: Any, y: Array, tolerance: float | None = None, **options: Any) -> list[Any]:
    """Fit each regressor, in place, to what those before it left of ``y``, and return the fitted ones.

    With a ``tolerance``, stop once no residual is larger. ``options`` go to each ``fit``.
    """
    fitted, residual = [], np.array(y, float)
    for stage in stages:
        stage.fit(X, residual.copy(), **options)
        fitted.append(stage)
        residual = residual - stage.predict(X)
        if not np.isfinite(residual).all():
            raise ValueError(f"Stage {len(fitted)}, {stage!r}, predicts NaN or infinity on the rows it was fitted to.")
        if tolerance is not None and np.abs(residual).max() <= tolerance:
            break
    return fitted


class ResidualBoosting(RegressorMixin, BaseEstimator, metaclass=ABCMeta):
    """A regressor that predicts the sum of its ``estimators_``.

    A subclass has the parameters ``n_stages`` and ``n_jobs``, defines `_boost`, and calls `_fit` from ``fit``.
    """

    estimators_: list[Any]
    n_jobs: int | None

    def predict(self, X: Any) -> Array:
        """Return the sum of the stages' predictions."""
        return deque(self.staged_predict(X), maxlen=1)[0]

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """Yield the predictions after the first stage, after the first two, and so on."""
        check_is_fitted(self, "estimators_")
        X = self._for_stages(np.ascontiguousarray(rows_like_training(self, X)))
        # Copies, so that a caller who edits one does not change the next.
        return map(np.array, accumulate(stage.predict(X) for stage in self.estimators_))

    @abstractmethod
    def _boost(self, X: Array, y: Array, **options: Any) -> None:
        """Set ``estimators_`` and the other fitted attributes."""

    def _check_parameters(self) -> None:
        check_integer(self, "n_stages")
        checked_jobs(self)

    def _for_stages(self, X: Array) -> Any:
        """Return checked features in the form that the stages take."""
        return X

    def _fit(self, X: Any, y: Any, **options: Any) -> Self:
        with all_or_nothing(self):
            self._check_parameters()
            X, y = validate_data(self, X, y, dtype=np.float64, order="C", y_numeric=True)
            with borrowed_globals():
                self._boost(X, y.astype(float), **options)
        return self
