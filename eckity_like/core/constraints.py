"""Conditions that a solution must meet, given as functions."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array, as_floats
from eckity_like.core.checks import check_choice, check_number, refuse
from eckity_like.core.component import Component
from eckity_like.core.fitness import copying_answers
from eckity_like.core.genomes import Genomes

EQUALITY_TOLERANCE = 1e-4


class Inequality(Component):
    """A constraint that is met where ``function`` is zero or less.

    Parameters
    ----------
    function : callable
        Takes an individual and returns a number, or one for each of several constraints.
    batch : bool, default=False
        Whether it takes what the function of a `BatchEvaluator` does, and returns a row per individual.

    Examples
    --------
    >>> budget = Inequality(lambda individual: sum(individual.vector) - 10)
    """

    def __init__(self, function: Callable[[Any], Any], batch: bool = False) -> None:
        self.function = function
        self.batch = batch

    @override
    def start_run(self) -> None:
        check_choice(self, "batch", True, False)
        if not callable(self.function):
            refuse(self, "function", "a function", self.function)

    def violation(self, genomes: Genomes) -> Array:
        """Return how far each of ``genomes`` is from meeting this."""
        return excess(self._values(genomes))

    def _values(self, genomes: Genomes) -> Array:
        name = f"{type(self).__name__}({getattr(self.function, '__name__', self.function)})"
        try:
            if self.batch:
                result = self.function(genomes.for_batch_function())
            else:
                result = list(map(copying_answers(self.function), genomes))
        except Exception as error:
            given = "the genome matrix" if self.batch else "one individual; for the matrix, pass batch=True"
            error.add_note(f"Raised by the constraint {name}, which is given {given}.")
            raise
        if self.batch:
            refuse_list_of_arrays(result, f"The constraint {name}")
        else:
            result = list(map(flattened, result))
        return constraint_values(result, len(genomes), f"The constraint {name}")


class Equality(Inequality):
    """A constraint that is met where ``function`` is within ``tolerance`` of zero.

    Parameters
    ----------
    function, batch
        As in `Inequality`.
    tolerance : float, default=1e-4
        How near to zero is near enough.
    """

    def __init__(
        self, function: Callable[[Any], Any], batch: bool = False, tolerance: float = EQUALITY_TOLERANCE
    ) -> None:
        super().__init__(function, batch)
        self.tolerance = tolerance

    @override
    def start_run(self) -> None:
        super().start_run()
        check_number(self, "tolerance", 0)

    @override
    def violation(self, genomes: Genomes) -> Array:
        return excess(np.abs(self._values(genomes)) - self.tolerance)


def as_constraints(owner: object, given: Any) -> Sequence[Inequality]:
    """Turn None, a constraint, a function or a list of them into constraints that are ready to run."""
    items = [] if given is None else list(given) if isinstance(given, (list, tuple)) else [given]
    for item in items:
        if isinstance(item, (type, Iterable)) or not (isinstance(item, Inequality) or callable(item)):
            refuse(owner, "constraints", "Inequality objects, Equality objects or functions", item)
    constraints = [item if isinstance(item, Inequality) else Inequality(item) for item in items]
    for constraint in constraints:
        constraint.start_run()
    return constraints


def flattened(given: Any) -> Any:
    """Join one individual's constraints, if they come as a list of numbers and arrays of any shapes."""
    if isinstance(given, (list, tuple)) and not all(map(np.isscalar, given)):
        return [value for part in given for value in np.ravel(part)]
    return given


def constraint_values(result: Any, count: int, author: str) -> Array:
    """Return what a constraint gave as a matrix with ``count`` rows."""
    values = as_floats(result)
    if values is None or not values.ndim or len(values) != count:
        got = "something else" if values is None else f"shape {values.shape} for {count} individual(s)"
        raise TypeError(f"{author} must give a number, or equally many numbers, for each individual, but gave {got}.")
    if _holds_truth_values(result):
        # True would count as 1, which is a violation: the reverse of what is usually meant.
        raise TypeError(f"{author} gave True or False. Give a number instead: for a <= b, it is a - b.")
    return values.reshape(count, -1)


def refuse_list_of_arrays(result: Any, author: str) -> None:
    """Refuse what may be rows or columns. With as many of them as individuals, no shape would tell which."""
    if isinstance(result, (list, tuple)) and len(result) and getattr(result[0], "shape", ()) != ():
        raise TypeError(
            f"{author} gave a list of arrays. Join them into a matrix with a row for each individual: "
            "with numpy.column_stack if each is one objective or constraint, or numpy.array if each is a row."
        )


def excess(values: Array) -> Array:
    """Sum what each row has above zero. NaN is as far from feasible as can be."""
    total = np.maximum(values, 0).sum(axis=1)
    return np.where(np.isnan(total), np.inf, total)


def _holds_truth_values(result: Any) -> bool:
    if isinstance(result, (list, tuple)):
        return any(map(_holds_truth_values, result[0] if isinstance(result[0], (list, tuple)) else result[:1]))
    return np.asarray(result).dtype == bool
