"""What the algorithms for several objectives share."""

from collections.abc import Mapping, Sequence
from typing import Unpack

import numpy as np
from overrides import override

from eckity_like.algorithms.indicators import Indicator
from eckity_like.core.algorithm import Algorithm
from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.checks import list_of, refuse
from eckity_like.core.options import RunOptions
from eckity_like.core.pareto import first_of_equals
from eckity_like.core.population import Population
from eckity_like.core.subpopulation import Subpopulation


class MultiObjectiveAlgorithm(Algorithm):
    """An algorithm on one subpopulation, of any genome, whose result is ``pareto_front_``.

    Parameters
    ----------
    population : Subpopulation
        What evolves. Its default size is 100.
    indicators : Indicator or list of Indicator, optional
        Measures of each generation's front, such as `Hypervolume` and `IGD`, to add to ``history_``.
    **options
        The run keywords of `Algorithm`.
    """

    several_objectives = True
    several_subpopulations = False

    def __init__(
        self,
        population: Subpopulation | Sequence[Subpopulation] | Population,
        *,
        indicators: Indicator | Sequence[Indicator] | None = None,
        **options: Unpack[RunOptions],
    ) -> None:
        super().__init__(population, **options)
        self.indicators = indicators

    @property
    def subpopulation(self) -> Subpopulation:
        """The one subpopulation."""
        return self.population.sub_populations[0]

    @override
    def start_search(self) -> None:
        super().start_search()
        indicators = list_of(Indicator, self, "indicators", self.indicators)
        if len({indicator.name for indicator in indicators}) < len(indicators):
            refuse(self, "indicators", "of different names, one for each column of the history", self.indicators)
        for indicator in indicators:
            indicator.start_run()

    @override
    def default_population_size(self, subpopulation: Subpopulation) -> int:
        return 100

    @override
    def history_figures(self, populations: Sequence[Batch]) -> Mapping[str, float]:
        indicators = list_of(Indicator, self, "indicators", self.indicators) if self.indicators else ()
        return {indicator.name: indicator.of_batch(populations[0]) for indicator in indicators}


def distinct_rows(batch: Batch) -> tuple[Array, Array]:
    """Return the last row with each distinct score, and the other rows. Copies would crowd out a discrete front."""
    scores, violation = batch.cost_matrix, batch.violation
    points = scores if violation is None else np.column_stack([scores, violation])
    last = (first_of_equals(points[::-1]) == np.arange(len(points)))[::-1]
    return last.nonzero()[0], (~last).nonzero()[0]
