"""What evaluators return, and the fitness that an individual carries."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType, NoneType
from typing import Any, TypeAlias

import numpy as np

# Whether higher is better: for all objectives, or for each.
Direction: TypeAlias = bool | tuple[bool, ...]
_PLAIN = frozenset({float, int, bool, NoneType, np.float64, np.int64})


def same_direction(one: Direction, other: Direction) -> bool:
    """Tell whether two directions agree, where a single flag stands for every objective."""
    if isinstance(one, tuple) == isinstance(other, tuple):
        return one == other
    flags, flag = (one, other) if isinstance(one, tuple) else (other, one)
    return set(flags) == {flag}  # type: ignore[arg-type]


@dataclass(frozen=True)
class Evaluation:
    """A fitness with more to say, which an evaluator may return in place of a number.

    From ``evaluate_batch``, each field has one entry per individual along its first axis.

    Parameters
    ----------
    fitness : float or sequence of float
        The fitness itself, or one value per objective.
    violation : float, optional
        How far the individual is from feasible; zero or less is feasible. Feasible ones rank first.
    case_errors : array-like, optional
        The error on each test case, lower being better, for lexicase selection.
    details : dict of str to array-like, optional
        Further numbers, which appear in ``individual.fitness.details``.
    inequalities : float or array-like, optional
        Constraints that are met at zero or less. What they have above that is added to ``violation``.
    equalities : float or array-like, optional
        Constraints that are met within 1e-4 of zero. For another tolerance, give ``abs(h) - tolerance``
        as an inequality.
    behaviour : float or sequence of float, optional
        What the individual did, such as where a robot ended, for the algorithms that seek diversity.
    """

    fitness: Any
    violation: Any = None
    case_errors: Any = None
    details: Mapping[str, Any] | None = None
    inequalities: Any = None
    equalities: Any = None
    behaviour: Any = None

    def all_details(self) -> dict[str, Any]:
        """Return every field but the fitness, by name."""
        names = "violation", "case_errors", "inequalities", "equalities", "behaviour"
        named = {name: getattr(self, name) for name in names}
        named.update(self.details or {})
        return {name: value for name, value in named.items() if value is not None}


def copying_answers(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Wrap a function whose answers are collected, as it may give the same array or list each time, filled anew."""

    def call(argument: Any) -> Any:
        answer = function(argument)
        return answer if type(answer) in _PLAIN else _snapshot(answer)

    return call


def _snapshot(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        items = [item if type(item) in _PLAIN else _snapshot(item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if type(value) is Evaluation:
        return Evaluation(*_snapshot(list(vars(value).values())))
    if isinstance(value, dict):
        return dict(zip(value, _snapshot(list(value.values())), strict=True))
    return value.copy() if hasattr(value, "__array__") and hasattr(value, "copy") else value


class SimpleFitness:
    """The score of one individual, and the direction in which it improves.

    Parameters
    ----------
    fitness : float or tuple of float, optional
        The score, one per objective if there are several, or None before evaluation.
    higher_is_better : bool or tuple of bool, default=False
        Inside a run, the subpopulation's direction replaces this.

    Attributes
    ----------
    details : dict
        Whatever else the evaluator reported, such as ``violation`` or ``case_errors``.
    lineage_id : int or None
        With ``lineage=True``, the individual's row of ``lineage_``.
    """

    fitness: Any = None
    higher_is_better: Any = False
    details: Mapping[str, Any] = MappingProxyType({})
    lineage_id: int | None = None
    # The row of the batch that this was read from. It lets a batch recognise an unchanged genome.
    _row = -1

    def __init__(self, fitness: Any = None, higher_is_better: Direction = False) -> None:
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

    def set_fitness(self, fitness: Any) -> None:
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


class NSGA2Fitness(SimpleFitness):
    """A fitness that also shows where its individual stands among several objectives.

    Give it to `GAVectorCreator` as ``fitness_type``, or set that attribute on any creator. No algorithm needs it.

    Attributes
    ----------
    front_rank : int or None
        The individual's front in its population, from 1 for the non-dominated.
    crowding : float or None
        Its crowding distance in that front.
    """

    front_rank: int | None = None
    crowding: float | None = None
