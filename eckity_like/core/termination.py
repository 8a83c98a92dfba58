"""Reasons to stop before a limit is reached."""

from abc import ABC, abstractmethod
from typing import Any

from overrides import override

from eckity_like.core.checks import check_integer, check_number
from eckity_like.core.component import Component
from eckity_like.core.ordering import beats


class TerminationChecker(Component, ABC):
    """Decides after each generation whether to stop. Override `should_terminate`."""

    @abstractmethod
    def should_terminate(self, population: Any, best_individual: Any, gen_number: int) -> bool:
        """Return True to stop. ``best_individual`` is the best of the run so far."""


class ThresholdFromTargetTerminationChecker(TerminationChecker):
    """Stops when the best individual is feasible and close to a target fitness, or jumps past it.

    A run that starts beyond the target has not reached it, and goes on.

    Parameters
    ----------
    optimal : float, default=0.0
        The target.
    threshold : float, default=0.0
        How far short of the target is close enough.
    """

    _fell_short = False
    checkpointed_attributes = ("_fell_short",)

    def __init__(self, optimal: float = 0.0, threshold: float = 0.0) -> None:
        self.optimal = optimal
        self.threshold = threshold

    @override
    def start_run(self) -> None:
        check_number(self, "optimal")
        check_number(self, "threshold", 0)
        self._fell_short = False

    @override
    def should_terminate(self, population: Any, best_individual: Any, gen_number: int) -> bool:
        shortfall = best_individual.get_pure_fitness() - self.optimal
        if best_individual.fitness.higher_is_better:
            shortfall = -shortfall
        if best_individual.fitness.violation or not shortfall <= self.threshold:
            self._fell_short = True
            return False
        return self._fell_short or shortfall >= -self.threshold


class BestFitnessStagnationTerminationChecker(TerminationChecker):
    """Stops when the best fitness has not improved for some generations.

    Parameters
    ----------
    stagnation_generations_to_terminate : int, default=100
        How many generations in a row may bring no improvement.
    """

    # The cost, violation and generation of the last improvement.
    _record: Any = None
    checkpointed_attributes = ("_record",)

    def __init__(self, stagnation_generations_to_terminate: int = 100) -> None:
        self.stagnation_generations_to_terminate = stagnation_generations_to_terminate

    @override
    def start_run(self) -> None:
        check_integer(self, "stagnation_generations_to_terminate")
        self._record = None

    @override
    def should_terminate(self, population: Any, best_individual: Any, gen_number: int) -> bool:
        fitness = best_individual.fitness
        cost = best_individual.get_augmented_fitness() * (-1 if fitness.higher_is_better else 1)
        if self._record is None or beats(cost, fitness.violation, *self._record[:2]):
            self._record = [cost, fitness.violation, gen_number]
        return gen_number - self._record[2] >= self.stagnation_generations_to_terminate
