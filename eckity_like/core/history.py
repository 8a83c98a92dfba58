"""One row of figures for each generation."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from eckity_like.core.batch import Batch


class History:
    """The rows behind ``Algorithm.history_``, kept as plain numbers so that a run never needs pandas."""

    def __init__(self) -> None:
        self.columns: dict[str, list[float]] = {}

    def copy(self) -> "History":
        """Return a history that can grow separately."""
        twin = History()
        twin.columns = {name: values.copy() for name, values in self.columns.items()}
        return twin

    def append(self, counts: dict[str, float], batches: Sequence[Batch]) -> None:
        """Add a row: run-wide ``counts``, then figures for each batch, numbered if there are several."""
        row = dict(counts)
        for index, batch in enumerate(batches):
            suffix = f"_{index}" if len(batches) > 1 else ""
            for name, value in _figures(batch).items():
                row[name + suffix] = value
        self.columns = self.columns or {name: [] for name in row}
        for name, values in self.columns.items():
            values.append(row.get(name, np.nan))

    def to_frame(self) -> Any:
        """Return the rows as a DataFrame."""
        import pandas as pd

        return pd.DataFrame(self.columns)


def finite_mean(values: Any) -> float:
    """Return the mean of the finite values, without overflow, or NaN if there is none."""
    finite = values[np.isfinite(values)]
    return float(np.add.reduce(finite / len(finite))) if len(finite) else np.nan


def _figures(batch: Batch) -> dict[str, float]:
    keys, values = batch.keys, batch.objectives[:, 0]
    best, worst = values.item(keys.argmin()), values.item(keys.argmax())
    moderate = abs(best) < 1e300 and abs(worst) < 1e300 and "violation" not in batch.details
    figures = {
        "best": best,
        "mean": float(np.add.reduce(values)) / len(values) if moderate else finite_mean(values),
        "worst": worst,
    }
    sizes = batch.genomes.sizes()
    if sizes is not None:
        figures["mean_size"] = int(sizes.sum()) / len(sizes)
    return figures
