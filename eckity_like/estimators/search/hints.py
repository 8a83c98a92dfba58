"""Quick guesses at which features matter. They only say where a search looks first."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.utils import _safe_indexing

from eckity_like.core.arrays import Array

_MOST_ROWS = 2000
_MOST_CLASSES = 20
_MOST_STEPS = 50


def rankings(X: Any, y: Any, classes: bool, rng: np.random.Generator) -> list[Array]:
    """Return orders of the features, best first: by a forward linear fit, by correlation, and by random trees."""
    if y is None:
        return [rng.permutation(X.shape[1])]
    rows = np.sort(rng.permutation(X.shape[0])[:_MOST_ROWS])
    X, targets = _standardised(_safe_indexing(X, rows)), _safe_indexing(y, rows)
    if classes and np.ndim(targets) == 1:
        numbers = pd.factorize(np.asarray(targets))[0]
        targets = numbers[:, None] == np.argsort(-np.bincount(numbers + 1)[1:], kind="stable")[:_MOST_CLASSES]
    targets = _standardised(targets.toarray() if sparse.issparse(targets) else targets)
    trees = ExtraTreesRegressor(40, max_features=0.3, min_samples_leaf=5, max_depth=8, random_state=rng.integers(2**31))
    trees.fit(X, targets if targets.shape[1] > 1 else targets[:, 0])
    merits = [_overlap(X, targets), trees.feature_importances_]
    return [_forward_order(X, targets), *(np.argsort(-merit, kind="stable") for merit in merits)]


def _standardised(table: Any) -> Any:
    """Return any table as finite floats of variance one, with numbers in place of categories."""
    if sparse.issparse(table):
        table = sparse.csc_array(table, dtype=float, copy=True)
        table.data[~np.isfinite(table.data)] = 0
        return StandardScaler(with_mean=False).fit_transform(table).tocsc()
    try:
        numbers = np.array(table, float, order="F").reshape(len(table), -1)
    except (TypeError, ValueError):
        numbers = np.column_stack([_as_numbers(column) for _, column in pd.DataFrame(table).items()])
    known = np.isfinite(numbers)
    numbers[~known] = 0
    numbers /= np.abs(numbers).max(axis=0).clip(1e-300)
    numbers -= known * numbers.sum(axis=0) / known.sum(axis=0).clip(1)
    return numbers / numbers.std(axis=0).clip(1e-12)


def _as_numbers(column: Any) -> Array:
    try:
        return np.asarray(column.to_numpy(float, na_value=np.nan))
    except (TypeError, ValueError):
        return np.asarray(pd.factorize(column.astype(str))[0], float)


def _overlap(X: Any, targets: Array) -> Array:
    return np.asarray(((X.T @ targets) ** 2).sum(axis=1))


def _forward_order(X: Any, targets: Array) -> Array:
    """Order by orthogonal matching pursuit, which finds a weak feature once the strong ones are accounted for."""
    basis, chosen = np.zeros((X.shape[0], 0)), []
    merit = _overlap(X, targets)
    for _ in range(min(_MOST_STEPS, X.shape[1], X.shape[0] // 4)):
        chosen.append(int(merit.argmax()))
        column = X[:, [chosen[-1]]].toarray() if sparse.issparse(X) else X[:, [chosen[-1]]]
        column = column - column.mean() - basis @ (basis.T @ column)
        column /= max(float(np.linalg.norm(column)), 1e-6)
        basis, targets = np.hstack([basis, column]), targets - column @ (column.T @ targets)
        merit = _overlap(X, targets)
        merit[chosen] = -1
    return np.concatenate([chosen, np.argsort(-merit, kind="stable")[: len(merit) - len(chosen)]]).astype(int)
