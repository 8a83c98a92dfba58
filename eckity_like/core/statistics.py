"""Reports written after each generation."""

import copy
import reprlib
import sys
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, ClassVar, TextIO

import numpy as np
from overrides import override

from eckity_like.core.batch import Batch
from eckity_like.core.checks import refuse
from eckity_like.core.component import Component, bad_result, chosen_hook
from eckity_like.core.history import History, taken_name
from eckity_like.core.subpopulation import Subpopulation


class Statistics(Component):
    """Reports on a run. Override `write_statistics` to print, or `history_figures` to add columns to ``history_``.

    Parameters
    ----------
    format_string : str, optional
        A template for the subclass to fill in.
    output_stream : file, optional
        Where to write. By default standard output.
    """

    format_string: str | None = None
    _shared: ClassVar[tuple[str, ...]] = (*Component._shared, "output_stream")

    def __init__(self, format_string: str | None = None, output_stream: TextIO | None = None) -> None:
        self.format_string = format_string
        self.output_stream = output_stream

    @property
    def output_stream(self) -> Any:
        """Where to write."""
        return sys.stdout if self._given_output_stream is None else self._given_output_stream

    @output_stream.setter
    def output_stream(self, stream: TextIO | None) -> None:
        # Standard output is looked up when needed: it may be redirected, and it cannot be pickled.
        # It is stored under its own name, which is where a user's __getstate__ looks for it.
        vars(self)["output_stream"] = None if stream is sys.stdout else stream

    @property
    def _given_output_stream(self) -> TextIO | None:
        return vars(self).get("output_stream")

    @_given_output_stream.setter
    def _given_output_stream(self, stream: TextIO | None) -> None:
        self.output_stream = stream

    def write_statistics(self, sender: Any, data_dict: dict[str, Any]) -> None:
        """Report on a generation that was bred, so from generation 1.

        ``data_dict`` has ``population``, ``best_of_run_``, ``best_of_gen`` and ``generation_num``.
        """

    def history_figures(self, subpopulation: Subpopulation) -> Mapping[str, float]:
        """Return further columns for a generation's row of ``history_``, from generation 0. It must only read."""
        return {}

    def open_history(self, seed: int, resumed: bool) -> None:
        """Get ready for `write_history`, as a run starts or is resumed."""

    def write_history(self, history: History) -> None:
        """Take note of the rows so far. Called after each generation, from 0, and when the run stops."""

    @override
    def start_run(self) -> None:
        if chosen_hook(self, "write_statistics", "history_figures", "write_history")[1] is Statistics:
            raise TypeError(f"{type(self).__name__} must define write_statistics() or history_figures().")


class BestAverageWorstStatistics(Statistics):
    """Prints each subpopulation's best, worst and average fitness.

    Parameters
    ----------
    format_string : str, optional
        Its ``{}`` fields receive the best, the worst and the average, in that order.
    output_stream : file, optional
        Where to write. By default standard output.
    """

    _fields: ClassVar[tuple[str, ...]] = ("best fitness", "worst fitness", "average fitness")

    @override
    def write_statistics(self, sender: Any, data_dict: dict[str, Any]) -> None:
        print(f"generation #{data_dict['generation_num']}", file=self.output_stream)
        for index, subpopulation in enumerate(data_dict["population"].sub_populations):
            print(self._heading(index) + self._template().format(*self._values(subpopulation)), file=self.output_stream)

    @override
    def start_run(self) -> None:
        if not (self.output_stream is None or hasattr(self.output_stream, "write")):
            refuse(self, "output_stream", "an open file, or None for standard output", self.output_stream)
        try:
            self._template().format(*[0.0] * len(self._fields))
        except (AttributeError, IndexError, KeyError, ValueError):
            refuse(self, "format_string", f"text with {{}} fields for {', '.join(self._fields)}", self.format_string)

    def _template(self) -> str:
        return "".join(f"{name} {{}}\n" for name in self._fields) if self.format_string is None else self.format_string

    def _heading(self, index: int) -> str:
        return f"subpopulation #{index}\n"

    def _values(self, subpopulation: Subpopulation) -> list[Any]:
        batch = subpopulation.batch.with_slack(0)
        best, worst = batch.scores(np.array([batch.best_row(), batch.keys.argmax()]))
        return [best, worst, subpopulation.get_average_fitness()]


class BestAverageWorstSizeTreeStatistics(BestAverageWorstStatistics):
    """Prints what `BestAverageWorstStatistics` does, and then the average tree size."""

    _fields: ClassVar[tuple[str, ...]] = (*BestAverageWorstStatistics._fields, "average size")

    @override
    def _values(self, subpopulation: Subpopulation) -> list[Any]:
        genomes = subpopulation.batch.genomes
        sizes = genomes.sizes()
        average = np.mean([individual.size() for individual in genomes] if sizes is None else sizes)
        return [*super()._values(subpopulation), float(average)]


class MinimalPrintStatistics(BestAverageWorstStatistics):
    """Prints what `BestAverageWorstStatistics` does, without a heading for each subpopulation."""

    @override
    def _heading(self, index: int) -> str:
        return ""


def added_figures(
    reporters: Sequence[Statistics], subpopulations: Sequence[Subpopulation], batches: Sequence[Batch], row: Any
) -> dict[str, float]:
    """Return ``row`` with the reporters' `history_figures` for a generation that consists of ``batches``."""
    row = dict(row)
    for reporter in reporters:
        if chosen_hook(reporter, "history_figures")[1] is Statistics:
            continue
        for index, (subpopulation, batch) in enumerate(zip(subpopulations, batches, strict=True)):
            view = copy.copy(subpopulation)  # a generation that was cut short is not the subpopulation's own
            view.batch = batch
            figures = reporter.history_figures(view)
            if not isinstance(figures, Mapping) or not all(isinstance(v, Real | np.bool_) for v in figures.values()):
                raise bad_result(reporter, "history_figures", "one number for each name", reprlib.repr(figures))
            for name, value in figures.items():
                if (name := f"{name}_{index}" if batches[1:] else name) in row:
                    raise taken_name(name)
                row[name] = float(value)
    return row
