"""Fitness functions, and reading what they return."""

import reprlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from numbers import Number
from typing import Any, TypeAlias

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array, as_floats
from eckity_like.core.checks import as_direction, check_integer, check_number, refuse
from eckity_like.core.component import Component, bad_result, chosen_hook, require_hook
from eckity_like.core.constraints import EQUALITY_TOLERANCE, constraint_values, excess, flattened, refuse_list_of_arrays
from eckity_like.core.fitness import Direction, Evaluation, SimpleFitness, copying_answers
from eckity_like.core.genomes import Genomes, pack
from eckity_like.core.individual import Individual
from eckity_like.core.recipe import Recipe
from eckity_like.core.subclassing import is_ours

Around: TypeAlias = Callable[[Callable[[Any], Any], Any], Any]

_CONSTRAINTS = ("inequalities", "equalities")


@dataclass
class Scores:
    """What evaluating some genomes produced, ready to store in a batch."""

    objectives: Array
    details: dict[str, Array] = field(default_factory=dict)
    # The positions and new genomes of individuals that the evaluator changed.
    edits: tuple[Array, Genomes] | None = None


class SimpleIndividualEvaluator(Component):
    """Scores individuals. Override `evaluate_individual` or `evaluate_batch`.

    Parameters
    ----------
    events : list of str, optional
        Names of further events that it may publish.

    Attributes
    ----------
    higher_is_better : bool, sequence of bool or None
        The direction of its scores, or of each objective, if it states one.
    depends_on_population : bool
        Set it if a score depends on the other individuals. `evaluate_batch` then gets everyone,
        every generation, in one call.
    rows_per_call : int or None
        The most individuals that one call of `evaluate_batch` gets.
    confirmations : int
        If positive, its scores are noisy, and an individual becomes ``best_of_run_`` by its mean over so many
        further evaluations. They are not counted, and end early for one that falls behind.
    solved_at : float or None
        With ``confirmations``, the score that ends a run which was given no limit, once the best surely reaches it.
    """

    higher_is_better: Any = None
    depends_on_population: bool = False
    rows_per_call: int | None = None
    confirmations: int = 0
    solved_at: float | None = None
    # Set by an estimator, which hands over a bare array: the labels of its columns.
    feature_names: Sequence[Any] | None = None
    # Set by the subpopulation when one of its selections reads per-case errors.
    report_case_errors: bool = False
    # Cleared by an algorithm that would need nearly every score again, exactly.
    may_estimate: bool = True
    # Set by a subpopulation that has constraints of its own.
    _is_constrained = False
    # Added to its name in a checkpoint, where noisy scores could not tell one task from another.
    _task_label: Any = ""

    def evaluate_individual(self, individual: Any) -> Any:
        """Return the fitness of one individual: a number, one per objective, or an `Evaluation`."""
        require_hook(self, SimpleIndividualEvaluator, "evaluate_individual", "evaluate_batch")
        scores = self.score_exactly(pack([individual]))
        if scores.details:
            individual.fitness.details = {name: values[0] for name, values in scores.details.items()}
        values = scores.objectives[0].tolist()
        return values[0] if len(values) == 1 else tuple(values)

    def evaluate_batch(self, genomes: Any) -> Any:
        """Return the fitness of each of ``genomes``: an array of shape (n,) or (n, m), or an `Evaluation`."""
        require_hook(self, SimpleIndividualEvaluator, "evaluate_individual", "evaluate_batch")
        scores = self._run_single_hook(genomes)
        values = scores.objectives[:, 0] if scores.objectives.shape[1] == 1 else scores.objectives
        return Evaluation(values, details=scores.details) if scores.details else values

    def default_creator(self) -> Any:
        """Return the creator for a subpopulation that names none, or None if there is no default."""
        return None

    def default_recipe(self) -> Recipe:
        """Return the operators and other parts that suit this problem. Called after `start_run`."""
        return Recipe()

    def stated_direction(self) -> Direction | None:
        """Return whether higher scores are better, or None to leave that to the subpopulation."""
        return as_direction(self, self.higher_is_better)

    def data_columns(self) -> Sequence[Any] | None:
        """Return the column labels of the data that it holds, from which creators take their terminals."""
        return self.feature_names

    @override
    def start_run(self) -> None:
        require_hook(self, SimpleIndividualEvaluator, "evaluate_individual", "evaluate_batch")
        as_direction(self, self.higher_is_better)
        check_integer(self, "rows_per_call", optional=True)
        check_integer(self, "confirmations", 0)
        check_number(self, "solved_at", optional=True)

    def runs_without_gil(self, genomes: Genomes) -> bool:
        """Tell whether such genomes are scored outside Python. ``max_workers`` then means threads."""
        return False

    @property
    def works_in_batches(self) -> bool:
        """Whether `evaluate_batch` is the hook that runs."""
        return chosen_hook(self, "evaluate_batch", "evaluate_individual")[0] == "evaluate_batch"

    def score_genomes(self, genomes: Genomes, around: Around | None = None) -> Scores:
        """Run whichever hook the class has, as ``around(hook, argument)`` if given, and check its result."""
        if not self.works_in_batches:
            return self._run_single_hook(genomes, around)
        try:
            result = (
                self._evaluate_for_search(genomes) if around is None else around(self._evaluate_for_search, genomes)
            )
        except Exception as error:
            error.add_note(f"Raised while {type(self).__name__} evaluated {len(genomes)} genomes, from {genomes[0]!r}")
            raise
        return read_scores(result, len(genomes), self, "evaluate_batch")

    def score_exactly(self, genomes: Genomes) -> Scores:
        """Score genomes whose scores from `score_genomes` were marked as estimates."""
        return read_scores(self.evaluate_batch(genomes), len(genomes), self, "evaluate_batch")

    def _is_as_built(self) -> bool:
        """Tell whether this is a built-in problem and no more, so that operators which know it know everything."""
        return is_ours(chosen_hook(self, "evaluate_batch", "evaluate_individual")[1]) and not self._is_constrained

    def _evaluate_for_search(self, genomes: Genomes) -> Any:
        """Score genomes, perhaps roughly: a rough score has the detail ``estimated`` set to 1."""
        return self.evaluate_batch(genomes)

    def _individual_function(self, genomes: Genomes) -> Callable[[Any], Any]:
        return self.evaluate_individual

    def _run_single_hook(self, genomes: Genomes, around: Around | None = None) -> Scores:
        results: list[Any] = []
        hook = copying_answers(self._individual_function(genomes))
        try:
            edited = genomes.visit(hook if around is None else partial(around, hook), results)
        except Exception as error:
            error.add_note(f"Raised while {type(self).__name__} evaluated {genomes[len(results)]!r}")
            if isinstance(error, TypeError) and "Vector'" in str(error):
                error.add_note("A vector's genes are in individual.vector, which is a list.")
            raise
        scores = read_scores(results, len(genomes), self, "evaluate_individual")
        keep_edits(scores, genomes, edited, f"{type(self).__name__}.evaluate_individual()")
        return scores


class FunctionEvaluator(SimpleIndividualEvaluator):
    """A function of one individual, as an evaluator. `Subpopulation` wraps plain functions in this.

    Parameters
    ----------
    function : callable
        Takes an individual and returns its fitness.
    """

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    @override
    def evaluate_individual(self, individual: Any) -> Any:
        return self.function(individual)

    @override
    def _individual_function(self, genomes: Genomes) -> Callable[[Any], Any]:
        return self.function if type(self) is FunctionEvaluator else self.evaluate_individual


class BatchEvaluator(SimpleIndividualEvaluator):
    """A function of many genomes at once, as an evaluator.

    Parameters
    ----------
    function : callable
        For vectors, it takes a read-only int64 or float64 matrix with one row per individual; for
        other genomes, a list of individuals. It returns one fitness per individual, or a row of objectives.
    higher_is_better : bool or sequence of bool, optional
        The direction of its scores, or of each objective. By default the subpopulation's.
    rows_per_call : int, optional
        The most individuals that one call gets.

    Examples
    --------
    >>> sphere = BatchEvaluator(lambda x: (x**2).sum(axis=1))
    """

    def __init__(
        self,
        function: Callable[[Any], Any],
        higher_is_better: bool | Sequence[bool] | None = None,
        rows_per_call: int | None = None,
    ) -> None:
        self.function = function
        self.rows_per_call = rows_per_call
        self.higher_is_better = higher_is_better

    @override
    def evaluate_batch(self, genomes: Any) -> Any:
        return self.function(genomes.for_batch_function())

    @override
    def start_run(self) -> None:
        super().start_run()
        if not callable(self.function):
            refuse(self, "function", "a function of the genome matrix", self.function)


def keep_edits(scores: Scores, genomes: Genomes, edited: dict[int, Individual], author: str) -> None:
    """Add to ``scores`` what was done to the individuals while they were evaluated."""
    if not edited:
        return
    changed = genomes.repack(list(edited.values()))
    if invalid := changed.first_invalid():
        raise ValueError(f"{author} left an individual invalid: {invalid[1]}.")
    scores.edits = np.array(list(edited)), changed
    for row, individual in edited.items():
        fitness = individual.__dict__.get("fitness")
        if isinstance(fitness, SimpleFitness):
            for name, value in fitness.details.items():
                shape = (len(genomes), *np.shape(value))
                scores.details.setdefault(name, np.full(shape, np.nan))[row] = value


def read_scores(result: Any, count: int, author: object, hook: str) -> Scores:
    """Turn ``count`` fitness values, in any form that hooks may return, into arrays."""
    details: dict[str, Any] = {}
    if hook == "evaluate_batch":
        fields = (
            (result.fitness, result.inequalities, result.equalities, result.behaviour)
            if isinstance(result, Evaluation)
            else (result,)
        )
        for given in fields:
            if isinstance(given, (list, tuple)):
                refuse_list_of_arrays(given, f"{type(author).__name__}.{hook}()")
    if isinstance(result, (list, tuple)) and Evaluation in set(map(type, result)):
        result = _stack_evaluations(result)
    if isinstance(result, Evaluation):
        result, details = result.fitness, result.all_details()
    objectives = as_floats(result)
    if objectives is None and isinstance(result, (list, tuple)):
        objectives = as_floats(_with_failures_spread(result))
    if objectives is None or objectives.ndim not in (1, 2) or len(objectives) != count or not objectives.size:
        if hook != "evaluate_batch":
            odd = next((value for value in result if not isinstance(value, Number)), result[0])
            raise bad_result(
                author, hook, "a real number, equally many for each individual, or an Evaluation", reprlib.repr(odd)
            )
        got = reprlib.repr(result) if objectives is None else f"shape {objectives.shape}"
        wanted = f"{count} numbers, one per individual"
        if objectives is not None and objectives.shape[1:] == (count,):
            wanted += ", or as many rows (this looks transposed)"
        raise bad_result(author, hook, wanted, got)
    constraints = {name: details.pop(name) for name in _CONSTRAINTS if name in details} if details else {}
    for name, given in details.items():
        values = details[name] = as_floats(given)
        ranks = {"violation": [1], "case_errors": [2]}.get(name, range(1, 64))
        if (
            values is None
            or values.ndim not in ranks
            or len(values) != count
            or (name == "case_errors" and not values.size)
        ):
            form = (
                "one number (give several constraints as inequalities)"
                if name == "violation"
                else "numbers, equally many"
            )
            raise bad_result(author, hook, f"{name} as {form} for each individual", reprlib.repr(given))
        if name == "violation":
            values[np.isnan(values)] = np.inf
        elif name == "behaviour":
            details[name] = values.reshape(count, -1)
    for name, given in constraints.items():
        values = constraint_values(given, count, f"As {name}, {type(author).__name__}.{hook}()")
        amount = excess(values if name == "inequalities" else np.abs(values) - EQUALITY_TOLERANCE)
        details["violation"] = np.fmax(details.get("violation", 0), 0) + amount
        if name == "equalities":
            details["equality_violation"] = amount
    return Scores(objectives.reshape(count, -1), details)


def _with_failures_spread(results: Sequence[Any]) -> list[Any]:
    """Among several objectives, let a lone NaN or infinity stand for a failure in all of them."""
    width = max([len(result) for result in results if isinstance(result, (list, tuple)) or np.ndim(result)], default=0)
    failed = [isinstance(result, (float, np.floating)) and not np.isfinite(result) for result in results]
    return [[np.nan] * width if failure else result for result, failure in zip(results, failed, strict=True)]


def _stack_evaluations(results: Sequence[Any]) -> Evaluation:
    evaluations = [item if isinstance(item, Evaluation) else Evaluation(item) for item in results]
    rows = [evaluation.all_details() for evaluation in evaluations]
    for row, name in ((row, name) for row in rows for name in _CONSTRAINTS if name in row):
        row[name] = flattened(row[name])
    samples = {name: value for row in rows for name, value in row.items()}
    details = {}
    for name, sample in samples.items():
        blank = np.full(np.shape(sample), 0.0 if name in ("violation", *_CONSTRAINTS) else np.nan)
        details[name] = [row.get(name, blank) for row in rows]
    return Evaluation([evaluation.fitness for evaluation in evaluations], details=details)
