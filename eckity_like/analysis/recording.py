"""Adding figures to a run's history, and streaming it to a file."""

import csv
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from overrides import override

from eckity_like.core.checks import check_callable, check_choice, refuse
from eckity_like.core.history import History
from eckity_like.core.statistics import Statistics
from eckity_like.core.subpopulation import Subpopulation


class HistoryColumn(Statistics):
    """Adds a figure of your own to ``history_``, from generation 0.

    Parameters
    ----------
    name : str
        The column. With several subpopulations, each has its own, with its number appended.
    function : callable
        Takes the subpopulation and returns a number.

    Examples
    --------
    >>> import eckity_like as ek
    >>> first_gene = HistoryColumn("first_gene", lambda sub: sub.get_best_individual().vector[0])
    """

    def __init__(self, name: str, function: Callable[[Subpopulation], float]) -> None:
        self.name = name
        self.function = function

    @override
    def start_run(self) -> None:
        if not isinstance(self.name, str):
            refuse(self, "name", "text", self.name)
        check_callable(self, "function")

    @override
    def history_figures(self, subpopulation: Subpopulation) -> Mapping[str, float]:
        return {self.name: self.function(subpopulation)}


class CSVStatistics(Statistics):
    """Keeps a CSV file equal to ``history_`` while the run goes on. A resumed run continues its file.

    Parameters
    ----------
    path : path
        The file. ``{seed}`` in it stands for the run's seed, which gives each of several runs its own.
    overwrite : bool, default=False
        Whether a file of another run may be replaced. If not, it is refused when the run starts.
    """

    def __init__(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        self.path = path
        self.overwrite = overwrite

    @override
    def open_history(self, seed: int, resumed: bool) -> None:
        if not isinstance(self.path, str | os.PathLike):
            refuse(self, "path", "a file path", self.path)
        check_choice(self, "overwrite", True, False)
        # Resolved now, because an evaluator may change the working directory.
        self._file = Path(str(self.path).replace("{seed}", str(seed))).expanduser().resolve()
        if self._file.is_dir():
            refuse(self, "path", "a file, not a folder", self.path)
        if self._file.exists() and not (resumed or self.overwrite):
            raise self._taken()
        self._file.parent.mkdir(parents=True, exist_ok=True)
        self._resumed, self._n_written, self._names = resumed, 0, list[str]()

    @override
    def write_history(self, history: History) -> None:
        if not self._n_written and not self.overwrite:
            self._claim(history)
        if history.names == self._names:
            with self._file.open("a", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows(history.rows(self._n_written))
        else:
            partial = self._file.with_name(self._file.name + ".partial")
            with partial.open("w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows([history.names, *history.rows(0)])
            partial.replace(self._file)
        self._n_written, self._names = len(history), history.names

    def _claim(self, history: History) -> None:
        """Make sure that the file is new, or begins as this run did."""
        try:
            self._file.touch(exist_ok=False)
        except FileExistsError:
            with self._file.open(newline="", encoding="utf-8", errors="replace") as file:
                theirs: Any = next(csv.DictReader(file), {})
            ours = dict(zip(history.names, map(str, next(history.rows(0))), strict=True))
            is_ours = "generation" in theirs and all(theirs.get(name, text) == text for name, text in ours.items())
            if not (self._resumed and (is_ours or not self._file.stat().st_size)):
                raise self._taken() from None

    def _taken(self) -> FileExistsError:
        return FileExistsError(
            f"CSVStatistics: {self._file} exists, and is not this run's. "
            "Pass overwrite=True to replace it, or choose another path, such as one with {seed} in it."
        )
