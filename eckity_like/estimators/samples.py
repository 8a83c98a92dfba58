"""Putting training data in one form and scale, so that a weight of 2 and a repeated row give the very same fit."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from eckity_like.core.arrays import Array

# Among few distinct rows, repeats add to the evidence. The cap keeps large whole weights from passing for certainty.
_FEW_DISTINCT, _MOST_REPEATS = 200, 1000


def rows_like_training(estimator: Any, X: Any) -> Array:
    """Return new rows as aligned float64, or raise scikit-learn's error if they do not suit a fitted estimator."""
    names = getattr(estimator, "feature_names_in_", None)
    # Its checks take several times as long as a formula does on one row, so a table that is plainly right skips them.
    if type(X) is np.ndarray if names is None else type(X) is pd.DataFrame and X.columns.tolist() == names.tolist():
        rows = X if names is None else X.to_numpy()
        is_shaped = rows.ndim == 2 and len(rows) and rows.shape[1] == estimator.n_features_in_
        if is_shaped and rows.dtype.kind in "iuf" and rows.itemsize <= 8 and np.isfinite(rows).all():
            return np.require(rows, np.float64, "A")
    return np.require(validate_data(estimator, X, reset=False, dtype=np.float64), requirements="A")


def checked_weights(sample_weight: Any, n_samples: int) -> Array:
    """Return a valid weight for each sample."""
    if sample_weight is None:
        return np.ones(n_samples)
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_samples, sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (n_samples,):
        raise ValueError(f"sample_weight must have the shape {(n_samples,)}, not {weights.shape}.")
    if weights.min() < 0:
        raise ValueError("sample_weight must not be negative.")
    if not weights.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return np.asarray(weights)


def canonical_samples(X: Array, y: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Drop rows of weight zero, merge equal rows, and sort them by a hash of their contents.

    That order does not depend on the given one, and is as good as shuffled. ``X`` must be float64.
    """
    # A label that only rows of weight zero have must not shift the numbers of the others.
    targets = y if y.dtype.kind == "f" else np.unique(y[weights > 0]).searchsorted(y)
    targets = targets.reshape(len(y), -1).astype(float)
    hashes = np.concatenate(
        [_row_hashes(np.hstack([X[at : at + 8192], targets[at : at + 8192]])) for at in range(0, len(X), 8192)]
    )
    order = weights.nonzero()[0]
    order = order[np.argsort(hashes[order], kind="stable")]
    # Only rows that share a hash can be equal.
    repeats = (hashes[order[1:]] == hashes[order[:-1]]).nonzero()[0] + 1
    later, earlier = order[repeats], order[repeats - 1]
    is_first = np.ones(len(order), bool)
    is_first[repeats] = (X[later] != X[earlier]).any(axis=1) | (targets[later] != targets[earlier]).any(axis=1)
    kept = order[is_first]
    return X.take(kept, axis=0), y[kept], np.add.reduceat(weights[order], is_first.nonzero()[0])


def centres_and_scales(X: Array, weights: Array) -> tuple[Array, Array]:
    """Return each column's mean and deviation, rounded to the digits that matter, as the formulas show them."""
    sizes = np.abs(X).max(axis=0)
    sizes += sizes == 0
    means = np.average(X / sizes, axis=0, weights=weights)
    deviations = np.sqrt(np.average((X / sizes - means) ** 2, axis=0, weights=weights)) * sizes
    varies = (X[0] != X).any(axis=0) & (deviations > 0)
    scales = np.array([float(f"{scale:.3g}") for scale in np.where(varies, deviations, sizes)])
    digits = (2 - np.floor(np.log10(scales))).astype(int).tolist()
    return np.array(list(map(round, (means * sizes).tolist(), digits))), scales


def observation_counts(X: Array, weights: Array) -> Array:
    """Return how many observations each row stands for.

    Equal rows arrive merged. Among continuous features they are copies, and count once. Where every feature
    has few levels, separate observations do coincide: a thousand rows of two flags are more than four.
    """
    if len(X) >= _FEW_DISTINCT or (weights % 1).any():
        return np.ones(len(X))
    levels = 1 + (np.diff(np.sort(X, axis=0), axis=0) > 0).sum(axis=0)
    if levels.max() > max(2, len(X) / 2):
        return np.ones(len(X))
    return np.asarray(np.maximum(weights * min(1, _MOST_REPEATS / weights.sum()), 1))


def _row_hashes(rows: Array) -> Array:
    words = np.add(rows, 0.0, order="C").view(np.uint64)  # adding zero turns -0.0 into 0.0
    words += np.arange(1, rows.shape[1] + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        words ^= words >> np.uint64(31)
        words *= np.uint64(multiplier)
    return np.asarray((words ^ (words >> np.uint64(31))).sum(axis=1))
