"""One search's worth of ``cv_results_``, out of scikit-learn's evaluations of a generation at a time."""

import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.exceptions import FitFailedWarning

from eckity_like.core.arrays import Array
from eckity_like.estimators.search.space import Candidate


class _SameSplits:
    """Repeats the first splits that a splitter gives, even if it shuffles."""

    def __init__(self, splitter: Any) -> None:
        self._splitter = splitter
        self._splits: list[Any] | None = None

    def split(self, *data: Any, **params: Any) -> list[Any]:
        if self._splits is None:
            self._splits = list(self._splitter.split(*data, **params))
        return self._splits


class Results:
    """Scores generations through the ``evaluate_candidates`` that scikit-learn hands to a search.

    That function takes a call in which every fit fails for a broken model: it raises, and records nothing. In a small
    generation it is only bad luck, so `finish` puts those candidates into the table.
    """

    def __init__(self, evaluate_candidates: Callable[..., dict[str, Any]], cv: Any, refit: Any, error_score: Any):
        self._evaluate, self._refit, self._error_score = evaluate_candidates, refit, error_score
        # Anything but a splitter already gives the same splits each time.
        self._cv = _SameSplits(cv) if hasattr(cv, "split") else None
        self._table: dict[str, Any] = {}
        self._errors: list[ValueError] = []
        self._recorded: list[bool] = []
        self.candidates: list[Candidate] = []

    def score(self, candidates: list[Candidate]) -> Array:
        """Cross-validate candidates, and return the mean scores that steer the search, with NaN for failures."""
        self.candidates += candidates
        try:
            with warnings.catch_warnings():
                # This would come again with every later generation.
                warnings.filterwarnings("ignore", "One or more of the .* scores are non-finite", UserWarning)
                self._table = self._evaluate(candidates, cv=self._cv)
        except ValueError as error:
            if self._error_score == "raise" or not re.match(r"\s*All the \d+ fits failed", str(error)):
                raise
            self._errors.append(error)
            self._recorded += [False] * len(candidates)
            return np.full(len(candidates), np.nan)
        self._recorded += [True] * len(candidates)
        metrics = self._metrics()
        metric = self._refit if self._refit in metrics else metrics[0]
        means, spreads = (self._table[f"{kind}_test_{metric}"][-len(candidates) :] for kind in ("mean", "std"))
        if self._error_score == "raise":
            return np.array(means)
        # An error_score of 0 must not lure a search whose scores are negative.
        return np.where((means == self._error_score) & (spreads == 0), np.nan, means)

    def finish(self) -> None:
        """Complete the table, which scikit-learn goes on to use, or raise if nothing could be fitted."""
        if not self._table:
            raise self._errors[0]
        if self._errors:
            self._insert_failures()
            details = str(self._errors[0]).partition("\n\n")[2]
            message = f"Every fit of {self._recorded.count(False)} candidates failed. {details}"
            warnings.warn(message, FitFailedWarning, stacklevel=2)
        for name, means in self._table.items():
            if name.startswith(("mean_test_", "mean_train_")) and not np.isfinite(means).all():
                message = f"One or more of the {name.split('_')[1]} scores are non-finite: {means}"
                warnings.warn(message, UserWarning, stacklevel=2)

    def _metrics(self) -> list[str]:
        return [name.removeprefix("rank_test_") for name in self._table if name.startswith("rank_test_")]

    def _insert_failures(self) -> None:
        table, recorded = self._table, np.array(self._recorded)
        for name in [name for name in table if not name.startswith(("param", "rank_"))]:
            timing = name in ("mean_fit_time", "std_fit_time", "mean_score_time", "std_score_time")
            filler = 0 if timing else self._error_score * (0 if name.startswith("std_") else 1)
            column = np.full(len(recorded), filler, float)
            column[recorded] = table[name]
            table[name] = column
        for metric in self._metrics():
            means = table[f"mean_test_{metric}"]
            ranks = rankdata(-means, "min", nan_policy="omit")
            table[f"rank_test_{metric}"] = np.nan_to_num(ranks, nan=np.isfinite(ranks).sum() + 1).astype(np.int32)
        table["params"] = self.candidates
        for name in dict.fromkeys(name for candidate in self.candidates for name in candidate):
            rows = [row for row, candidate in enumerate(self.candidates) if name in candidate]
            values = [self.candidates[row][name] for row in rows]
            numeric = all(isinstance(value, (int, float, np.number)) for value in values)
            filled = np.array(values) if numeric else np.fromiter(values, object, len(values))
            table[f"param_{name}"] = np.ma.masked_all(len(recorded), filled.dtype)
            table[f"param_{name}"][rows] = filled
