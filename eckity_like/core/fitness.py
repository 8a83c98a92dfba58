"""What evaluators return, and the fitness that an individual carries."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any


@dataclass(frozen=True)
class Evaluation:
    """A fitness with more to say, which an evaluator may return in place of a number.

    From ``evaluate_batch``, each field has one entry per individual along its first axis.

    Parameters
    ----------
    fitness : float
        The fitness itself.
    violation : float, optional
        How far the individual is from feasible; zero or less is feasible. Feasible ones rank first.
    case_errors : array-like, optional
        The error on each test case, lower being better, for lexicase selection.
    details : dict of str to array-like, optional
        Further numbers, which appear in ``individual.fitness.details``.
    """

    fitness: Any
    violation: Any = None
    case_errors: Any = None
    details: Mapping[str, Any] | None = None

    def all_details(self) -> dict[str, Any]:
        """Return every field but the fitness, by name."""
        named = {"violation": self.violation, "case_errors": self.case_errors, **(self.details or {})}
        return {name: value for name, value in named.items() if value is not None}


class SimpleFitness:
    """The score of one individual, and the direction in which it improves.

    Parameters
    ----------
    fitness : float, optional
        The score, or None before evaluation.
    higher_is_better : bool, default=False
        Inside a run, the subpopulation's direction replaces this.

    Attributes
    ----------
    details : dict
        Whatever else the evaluator reported, such as ``violation`` or ``case_errors``.
    """

    fitness: Any = None
    higher_is_better: bool = False
    details: Mapping[str, Any] = MappingProxyType({})
    # The row of the batch that this was read from. It lets a batch recognise an unchanged genome.
    _row = -1

    def __init__(self, fitness: float | None = None, higher_is_better: bool = False) -> None:
        self.fitness = fitness
        self.higher_is_better = higher_is_better

    @property
    def violation(self) -> float:
        """How far the individual is from feasible; 0 if it is feasible."""
        return max(0.0, float(self.details.get("violation", 0.0)))

    def get_pure_fitness(self) -> Any:
        """Return the score that the evaluator gave."""
        if self.fitness is None:
            raise ValueError("This individual has no fitness yet: it is new, or changed since its evaluation.")
        return self.fitness

    def set_fitness(self, fitness: float) -> None:
        """Set the score."""
        self.fitness = fitness

    def is_fitness_evaluated(self) -> bool:
        """Tell whether there is a score."""
        return self.fitness is not None

    def set_not_evaluated(self) -> None:
        """Forget the score."""
        self.fitness = None

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.fitness!r}, higher_is_better={self.higher_is_better})"
