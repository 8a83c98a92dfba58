"""Reports written after each generation."""

import sys
from abc import ABC, abstractmethod
from typing import Any, ClassVar, TextIO

import numpy as np
from overrides import override

from eckity_like.core.checks import refuse
from eckity_like.core.component import Component
from eckity_like.core.subpopulation import Subpopulation


class Statistics(Component, ABC):
    """Reports on each generation that is bred, so from generation 1. Override `write_statistics`.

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
        return self._given_output_stream or sys.stdout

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

    @abstractmethod
    def write_statistics(self, sender: Any, data_dict: dict[str, Any]) -> None:
        """Report. ``data_dict`` has ``population``, ``best_of_run_``, ``best_of_gen`` and ``generation_num``."""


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
        try:
            self._template().format(*[0.0] * len(self._fields))
        except (AttributeError, IndexError, KeyError, ValueError):
            refuse(self, "format_string", f"text with {{}} fields for {', '.join(self._fields)}", self.format_string)

    def _template(self) -> str:
        return self.format_string or "".join(f"{name} {{}}\n" for name in self._fields)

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
