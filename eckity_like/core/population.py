"""All the subpopulations of an algorithm."""

from collections.abc import Sequence
from typing import Any

from eckity_like.core.parameters import Parameterised
from eckity_like.core.subpopulation import Subpopulation


class Population(Parameterised):
    """One or more subpopulations.

    Parameters
    ----------
    sub_populations : list of Subpopulation
        The subpopulations.
    """

    def __init__(self, sub_populations: Sequence[Subpopulation]) -> None:
        self.sub_populations = sub_populations

    def get_best_individuals(self) -> list[Any]:
        """Return the best current individual of each subpopulation."""
        return [subpopulation.get_best_individual() for subpopulation in self.sub_populations]

    def get_worst_individuals(self) -> list[Any]:
        """Return the worst current individual of each subpopulation."""
        return [subpopulation.get_worst_individual() for subpopulation in self.sub_populations]

    def get_average_fitness(self) -> list[float]:
        """Return the mean fitness of each subpopulation."""
        return [subpopulation.get_average_fitness() for subpopulation in self.sub_populations]
