"""Losses, and the weights that let least squares minimise them."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array

_NAMED: dict[str, Callable[[Array, Array], Array]] = {
    "squared_error": lambda y, predictions: (predictions - y) ** 2,
    "absolute_error": lambda y, predictions: np.abs(predictions - y),
}


class Loss:
    """A loss by name, or a user's function of ``(y, predictions)``."""

    def __init__(self, loss: Any) -> None:
        metric = loss.func if isinstance(loss, partial) else loss
        from_sklearn = str(getattr(metric, "__module__", "")).startswith("sklearn.metrics")
        if from_sklearn:
            # scikit-learn spends far longer checking the arguments of these than computing them.
            loss = next((name for name in _NAMED if getattr(loss, "__name__", "") == f"mean_{name}"), loss)
        if not (callable(loss) or (isinstance(loss, str) and loss in _NAMED)):
            names = ", ".join(map(repr, _NAMED))
            raise ValueError(
                f"SymbolicRegressor: loss must be {names} or a function of (y, predictions), not {loss!r}."
            )
        self.is_squared = isinstance(loss, str) and loss == "squared_error"
        self._function: Callable[..., Any] = _NAMED[loss] if isinstance(loss, str) else loss
        self._by_output = from_sklearn and callable(loss) and "multioutput" in inspect.signature(loss).parameters

    def check(self, y: Array) -> None:
        """Refuse a function that is not zero for perfect predictions, or not a mean over the rows."""
        y = y[:20]
        wrong = y + np.linspace(0.2, 1, len(y)) ** 2 * (np.abs(y) + 1)
        whole = np.asarray(self._function(y, wrong), float)
        if whole.shape not in ((), y.shape):
            raise ValueError(f"SymbolicRegressor: loss must return a number for each row, not the shape {whole.shape}.")
        perfect, poor = self.each(y, y), self.each(y, wrong)
        if not (np.allclose(perfect, 0, atol=1e-9 * np.abs(poor).max()) and poor.min() >= 0 and poor.max() > 0):
            raise ValueError("SymbolicRegressor: loss must be 0 for a perfect prediction, and grow with the error.")
        # Row by row, a root mean square or a median would silently become the absolute error.
        if not np.isclose(whole.mean(), poor.mean(), rtol=1e-5, atol=0):
            raise ValueError(
                "SymbolicRegressor: loss must return the loss of each row, or the mean of those. "
                "To minimise a root mean square or a sum of squares, use 'squared_error'."
            )

    def each(self, y: Array, predictions: Array) -> Array:
        """Return the loss of each row."""
        if self._by_output:
            # One call serves all rows, if each is passed as an output of a single sample.
            finite = np.isfinite(predictions)
            rows = y[None], np.where(finite, predictions, y)[None]
            return np.where(finite, self._function(*rows, multioutput="raw_values"), np.inf)
        losses = np.asarray(self._function(y, predictions), float)
        if losses.shape == y.shape:
            return losses
        # A function that returns the mean tells a row's loss when it is given just that row.
        return np.array([self._function(y[row : row + 1], predictions[row : row + 1]) for row in range(len(y))], float)

    def mean(self, y: Array, predictions: Array, weights: Array) -> float:
        """Return the weighted mean loss, or infinity if a prediction is not finite."""
        if not np.isfinite(predictions).all():
            return np.inf
        return float(np.nan_to_num(np.average(self.each(y, predictions), weights=weights), nan=np.inf, posinf=np.inf))

    def reweighted(self, y: Array, predictions: Array, weights: Array, least: float = 0.01) -> Array:
        """Return weights under which squared error has this loss's slope at ``predictions``.

        Errors below the share ``least`` of the median one count as that large, which keeps the weights finite.
        """
        if self.is_squared:
            return weights
        errors = predictions - y
        floor = max(least * np.median(np.abs(errors)), 1e-12 * np.abs(y).max(), 1e-300)
        errors = np.copysign(np.maximum(np.abs(errors), floor), errors)
        slopes = (self.each(y, y + 1.01 * errors) - self.each(y, y + 0.99 * errors)) / errors**2
        slopes = np.nan_to_num(slopes, posinf=0).clip(min=0)
        return np.asarray(weights * (slopes / slopes.max() + 1e-12) if slopes.any() else weights)
