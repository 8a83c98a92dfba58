"""The front of score against size, and the choice from it."""

import math
from typing import Any

import numpy as np
import pandas as pd

from eckity_like.core.arrays import Array
from eckity_like.estimators.search.subsets import Subset


class Front:
    """The best subset of each size, if it beats all smaller ones, and the best of those once features have a price.

    The luckiest of p useless features lowers a squared error by about 2 log(p) / n of itself, and that error's
    standard error is sqrt(2 / n) of itself. Their ratio states the price in standard errors, which any metric has.
    """

    def __init__(self, scores: dict[Subset, Array], shape: tuple[int, int], parsimony: float) -> None:
        means = dict(zip(scores, np.mean(list(scores.values()), axis=1).tolist(), strict=True))
        self.subsets: list[Subset] = []
        for subset in sorted(scores, key=lambda subset: (len(subset), -means[subset])):
            if not self.subsets or means[subset] > means[self.subsets[-1]]:
                self.subsets.append(subset)
        self._table = table = np.array([scores[subset] for subset in self.subsets])
        self._sizes = np.array(list(map(len, self.subsets)))
        # One subset's spread over a few splits is a rough figure, so the better half of the front is pooled.
        error = math.sqrt(table[len(table) // 2 :].var(axis=1).mean() / max(table.shape[1] - 1, 1))
        self.price = parsimony * error * math.log(shape[1]) * math.sqrt(2 / shape[0])
        self.chosen = self.subsets[np.argmax(table.mean(axis=1) - self.price * self._sizes)]

    def frame(self, names: list[Any]) -> pd.DataFrame:
        """Return a row for each subset, smallest first."""
        return pd.DataFrame(
            {
                "n_features": self._sizes,
                "mean_score": self._table.mean(axis=1),
                "std_score": self._table.std(axis=1),
                "chosen": [subset == self.chosen for subset in self.subsets],
                "features": [[names[at] for at in subset] for subset in self.subsets],
                "indices": list(map(list, self.subsets)),
            }
        )
