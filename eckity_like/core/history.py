"""One row of figures for each generation."""

import math
from array import array
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch

_COUNTS = ("generation", "n_evaluations", "n_failed")


class History:
    """The rows behind ``Algorithm.history_``, at eight bytes a figure. A run never needs pandas.

    Parameters
    ----------
    columns : dict of str to ndarray, optional
        The rows so far, as `columns` returns them.
    """

    def __init__(self, columns: dict[str, Array] | None = None) -> None:
        self.names = list(columns or ())
        self._figures = array("d", np.array(list((columns or {}).values()), float).T.tobytes())

    def append(self, row: dict[str, float], batches: Sequence[Batch], more: Mapping[str, float]) -> None:
        """Add a row: the figures in ``row``, those of each batch, numbered if there are several, and ``more``."""
        if len(batches) == 1:
            _add_figures(row, batches[0])
        else:
            for index, batch in enumerate(batches):
                row.update({f"{name}_{index}": value for name, value in _add_figures({}, batch).items()})
        if more and not row.keys().isdisjoint(more):
            raise taken_name(next(name for name in more if name in row))
        row.update(more)
        if list(row) != self.names:
            row = self._align(row)
        self._figures.fromlist(list(row.values()))

    def __len__(self) -> int:
        return len(self._figures) // (len(self.names) or 1)

    def rows(self, first: int) -> Iterator[list[Any]]:
        """Yield the rows from number ``first`` on."""
        names = self.names
        for start in range(first * len(names), len(self._figures), len(names)):
            row = zip(names, self._figures[start : start + len(names)], strict=True)
            yield [int(value) if name in _COUNTS else value for name, value in row]

    def columns(self) -> dict[str, Array]:
        """Return a copy of the figures, by name."""
        table = np.array(self._figures).reshape(-1, len(self.names) or 1)
        return {name: table[:, i].astype(np.int64 if name in _COUNTS else float) for i, name in enumerate(self.names)}

    def to_frame(self) -> Any:
        """Return the rows as a DataFrame."""
        import pandas as pd

        return pd.DataFrame(self.columns())

    def _align(self, row: dict[str, float]) -> dict[str, float]:
        """Give a row and the table the same columns. Vectors gain a size once their lengths differ."""
        if added := [name for name in row if name not in self.names]:
            blank = np.full(len(self), np.nan)
            vars(self).update(vars(History(self.columns() | dict.fromkeys(added, blank))))
        return {name: row.get(name, np.nan) for name in self.names}


def taken_name(name: str) -> ValueError:
    """Build the error for a figure that would replace another."""
    return ValueError(f"history_ already has a column {name!r}. Give the new figure another name.")


def finite_mean(values: Any) -> float:
    """Return the mean of the finite values, without overflow, or NaN if there is none."""
    finite = values[np.isfinite(values)]
    return float(np.add.reduce(finite / len(finite))) if len(finite) else np.nan


def _add_figures(row: dict[str, float], batch: Batch) -> dict[str, float]:
    batch = batch.with_slack(0)
    (_add_fitness if batch.objectives.shape[1] == 1 else _add_objectives)(row, batch)
    if "violation" in batch.details:
        row["feasible_share"] = 1 - np.count_nonzero(batch.details["violation"] > 0) / len(batch)
    sizes = batch.genomes.sizes()
    if sizes is not None:
        row["mean_size"] = (sizes.item() if len(sizes) == 1 else int(sizes.sum())) / len(sizes)
    return row


def _add_objectives(row: dict[str, float], batch: Batch) -> None:
    values, direction = batch.objectives, batch.higher_is_better
    if "violation" in batch.details or math.isnan(values.item(values.argmin())):
        values = values[batch.contenders()]
    for index, column in enumerate(values.T):
        higher = direction[index] if isinstance(direction, tuple) else direction
        row[f"best_f{index}"] = column.item(column.argmax() if higher else column.argmin())


def _add_fitness(row: dict[str, float], batch: Batch) -> None:
    if len(batch.objectives) == 1 and math.isfinite(only := batch.objectives.item()):
        row["best"] = row["mean"] = row["worst"] = only
        return
    keys, values = batch.keys, batch.objectives[:, 0]
    best, worst = values.item(keys.argmin()), values.item(keys.argmax())
    moderate = abs(best) < 1e300 and abs(worst) < 1e300 and "violation" not in batch.details
    row["best"] = best
    row["mean"] = float(np.add.reduce(values)) / len(values) if moderate else finite_mean(values)
    row["worst"] = worst
