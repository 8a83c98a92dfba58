"""What ``cv`` and ``groups`` mean, wherever an estimator of ours cross-validates."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold, check_cv

from eckity_like.core.arrays import Array
from eckity_like.core.streams import Stream, borrowed_globals

Split = tuple[Array, Array]


def splits_of(cv: Any, X: Any, y: Any, groups: Any, has_classes: bool, seed: int) -> list[Split]:
    """Return the training and validation rows of each fold.

    A number means shuffled folds, since rows often come sorted. They keep groups whole, and classes in proportion.
    """
    if isinstance(cv, Integral):
        stratify = has_classes and np.ndim(y) == 1 and np.unique(y, return_counts=True)[1].max() >= cv
        kinds = (KFold, StratifiedKFold) if groups is None else (GroupKFold, StratifiedGroupKFold)
        splitter = kinds[bool(stratify)](int(cv), shuffle=True, random_state=seed % 2**32)
    else:
        # A copy, which leaves a RandomState inside it where it was.
        splitter = clone(check_cv(cv, y, classifier=has_classes), safe=False)
    with borrowed_globals():
        Stream(seed).at("splits", seed_globals=True)
        splits = [(np.asarray(train), np.asarray(test)) for train, test in splitter.split(X, y, groups)]
    if not splits or any(rows.dtype.kind not in "iu" for split in splits for rows in split):
        raise ValueError("cv must be a source of one or more (train, test) pairs of row numbers.")
    return splits
