"""Reasons to stop before a limit is reached."""

import warnings
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.checks import check_integer, check_number
from eckity_like.core.component import Component
from eckity_like.core.ordering import beats, fronts_and_crowding


class TerminationChecker(Component, ABC):
    """Decides after each generation whether to stop. Override `should_terminate`."""

    @abstractmethod
    def should_terminate(self, population: Any, best_individual: Any, gen_number: int) -> bool:
        """Return True to stop. ``best_individual`` is the best of the run so far."""


class ThresholdFromTargetTerminationChecker(TerminationChecker):
    """Stops when the best individual is feasible and close to a target fitness, or jumps past it.

    A run that starts beyond the target has not reached it: it warns, and goes on.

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
        _need_one_objective(self, best_individual)
        shortfall = best_individual.get_pure_fitness() - self.optimal
        if best_individual.fitness.higher_is_better:
            shortfall = -shortfall
        if best_individual.fitness.violation or not shortfall <= self.threshold:
            self._fell_short = True
            return False
        if not (reached := self._fell_short or shortfall >= -self.threshold) and gen_number == 0:
            warnings.warn(
                f"Generation 0 is already beyond optimal={self.optimal}, so that target will not stop this run. "
                "Check optimal and higher_is_better.",
                stacklevel=2,
            )
        return reached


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
        _need_one_objective(self, best_individual)
        fitness = best_individual.fitness
        cost = best_individual.get_augmented_fitness() * (-1 if fitness.higher_is_better else 1)
        if self._record is None or beats(cost, fitness.violation, *self._record[:2]):
            self._record = [cost, fitness.violation, gen_number]
        return gen_number - self._record[2] >= self.stagnation_generations_to_terminate


class CrowdingTerminationChecker(TerminationChecker):
    """Stops when the whole population is one feasible front with no wide gap in it.

    An even front may still be far from the best one, so this can stop a run early.

    Parameters
    ----------
    threshold : float, default=0.1
        Every crowding distance but those at the ends must be below this. A point's distance is the gap between
        its neighbours as a share of the front's extent, averaged over the objectives: about 2 / size at best.
    """

    def __init__(self, threshold: float = 0.1) -> None:
        self.threshold = threshold

    @override
    def start_run(self) -> None:
        check_number(self, "threshold", 0)

    @override
    def should_terminate(self, population: Any, best_individual: Any, gen_number: int) -> bool:
        for subpopulation in population.sub_populations:
            batch = subpopulation.batch
            fronts, crowding, _ = fronts_and_crowding(batch.cost_matrix, batch.violation)
            gaps = crowding[np.isfinite(crowding)]
            if fronts.any() or best_individual.fitness.violation or not 0 < gaps.max(initial=0) < self.threshold:
                return False
        return True


def _need_one_objective(checker: TerminationChecker, individual: Any) -> None:
    if isinstance(individual.get_pure_fitness(), tuple):
        raise ValueError(
            f"{type(checker).__name__} follows one objective, and the evaluator returns several. "
            "Use CrowdingTerminationChecker, a limit such as max_generation, or a checker of your own."
        )
