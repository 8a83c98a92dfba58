"""How a problem is best evolved."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Recipe:
    """The parts that suit a problem, as its evaluator's ``default_recipe`` returns them.

    They were chosen together, so they apply only to a subpopulation that names no crossover or mutation.
    Whatever else the user states wins. Any algorithm that breeds takes the ``operators``; the rest is for
    `SimpleEvolution`.

    Parameters
    ----------
    operators : list of GeneticOperator, optional
        In place of the creator's.
    selection : SelectionMethod, optional
        In place of a tournament.
    breeder : Breeder, optional
        In place of `SimpleBreeder`.
    population_size : int, optional
        In place of 200.
    generations : int, optional
        The budget of a run that was given no limit.
    optimum : float, optional
        A fitness that cannot be beaten. A run that was given no limit stops there.
    """

    operators: Sequence[Any] | None = None
    selection: Any = None
    breeder: Any = None
    population_size: int | None = None
    generations: int | None = None
    optimum: float | None = None
