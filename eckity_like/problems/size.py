"""Size as one more objective."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.checks import as_direction, check_callable, refuse
from eckity_like.core.component import chosen_hook
from eckity_like.core.evaluator import Around, FunctionEvaluator, Scores, SimpleIndividualEvaluator, read_scores
from eckity_like.core.fitness import Direction, Evaluation, same_direction
from eckity_like.core.genomes import Genomes
from eckity_like.core.subclassing import is_ours


class SizeObjective(SimpleIndividualEvaluator):
    """Adds the individual's size, minimised, after the objectives of another evaluator.

    An individual with no finite score has failed in every objective, so being small cannot put it on the front.

    Parameters
    ----------
    evaluator : SimpleIndividualEvaluator or callable
        What gives the other objectives; a plain function takes one individual.
    higher_is_better : bool or sequence of bool, optional
        The direction of those. By default as ``evaluator`` states, and otherwise False.
    size : callable, optional
        ``size(individual)``, in place of ``individual.size()``.

    Examples
    --------
    >>> import eckity_like as ek
    >>> both = SizeObjective(lambda tree: abs(tree.execute(x=3) - 10))
    >>> both.evaluate_individual(ek.Tree.parse("x * x"))
    (1.0, 3.0)
    """

    def __init__(
        self,
        evaluator: SimpleIndividualEvaluator | Callable[[Any], Any],
        higher_is_better: bool | Sequence[bool] | None = None,
        size: Callable[[Any], float] | None = None,
    ) -> None:
        self.evaluator = evaluator
        self.higher_is_better = higher_is_better
        self.size = size

    @property
    def _wrapped(self) -> SimpleIndividualEvaluator:  # type: ignore[override]
        """The other evaluator, with a plain function made into one."""
        evaluator = self.evaluator
        if isinstance(evaluator, SimpleIndividualEvaluator):
            return evaluator
        if isinstance(evaluator, type) or not callable(evaluator):
            refuse(self, "evaluator", "an evaluator object or a function of one individual", evaluator)
        return FunctionEvaluator(evaluator)

    @property
    def rows_per_call(self) -> int | None:  # type: ignore[override]
        """That of the other evaluator."""
        return self._wrapped.rows_per_call

    @property
    def depends_on_population(self) -> bool:  # type: ignore[override]
        """That of the other evaluator."""
        return self._wrapped.depends_on_population

    @property
    def works_in_batches(self) -> bool:
        """Whether the hook that runs takes many genomes."""
        return self._wrapped.works_in_batches if self._has_own_hooks() else super().works_in_batches

    @override
    def start_run(self) -> None:
        wrapped = self._wrapped
        wrapped.report_case_errors = self.report_case_errors
        wrapped.start_run()
        super().start_run()
        check_callable(self, "size")

    @override
    def stated_direction(self) -> Direction | None:
        given, stated = as_direction(self, self.higher_is_better), self._wrapped.stated_direction()
        if given is not None and stated is not None and not same_direction(given, stated):
            refuse(self, "higher_is_better", f"left out, or {stated} as {self.evaluator!r} states", given)
        first = given if isinstance(given, tuple) or stated is None else stated
        # A lone False suits any number of objectives.
        return (*first, False) if isinstance(first, tuple) else (True, False) if first else False

    @override
    def default_creator(self) -> Any:
        return self._wrapped.default_creator()

    @override
    def data_columns(self) -> Sequence[Any] | None:
        return self._wrapped.data_columns()

    @override
    def runs_without_gil(self, genomes: Genomes) -> bool:
        return self._has_own_hooks() and self.size is None and self._wrapped.runs_without_gil(genomes)

    @override
    def evaluate_individual(self, individual: Any) -> Any:
        result = self._wrapped.evaluate_individual(individual)
        scores = read_scores([result], 1, self._wrapped, "evaluate_individual").objectives
        both = tuple(_with_sizes(scores, self._measure([individual]))[0].tolist())
        return replace(result, fitness=both) if isinstance(result, Evaluation) else both

    @override
    def evaluate_batch(self, genomes: Any) -> Any:
        scores = self._wrapped.score_exactly(genomes)
        both = _with_sizes(scores.objectives, self._sizes(genomes))
        return Evaluation(both, details=scores.details) if scores.details else both

    @override
    def score_genomes(self, genomes: Genomes, around: Around | None = None) -> Scores:
        if not self._has_own_hooks():
            return super().score_genomes(genomes, around)
        scores = self._wrapped.score_genomes(genomes, around)
        if not np.isfinite(scores.objectives).any():
            # Failures alone do not show how many objectives there are. One NaN stands for any number.
            return replace(scores, objectives=np.full((len(genomes), 1), np.nan))
        sizes = self._sizes(genomes if scores.edits is None else genomes.put(*scores.edits))
        return replace(scores, objectives=_with_sizes(scores.objectives, sizes))

    def _has_own_hooks(self) -> bool:
        return chosen_hook(self, "evaluate_batch", "evaluate_individual")[1] is SizeObjective

    def _sizes(self, genomes: Genomes) -> Array:
        method = getattr(getattr(genomes, "individual_type", None), "size", None)
        sizes = genomes.sizes() if self.size is None and is_ours(method) else None
        return self._measure(genomes) if sizes is None else sizes

    def _measure(self, individuals: Sequence[Any]) -> Array:
        if self.size is None and not callable(getattr(individuals[0], "size", None)):
            raise TypeError(f"{type(individuals[0]).__name__} has no size(). Define it, or give SizeObjective a size.")
        sizes = [one.size() if self.size is None else self.size(one) for one in individuals]
        return read_scores(sizes, len(sizes), self, "size").objectives


def _with_sizes(objectives: Array, sizes: Array) -> Array:
    both = np.column_stack([objectives, sizes])
    both[~np.isfinite(objectives).any(axis=1)] = np.nan
    return both


def innermost(evaluator: Any) -> Any:
    """Return the evaluator that a `SizeObjective` was given, or any other as it is."""
    return innermost(evaluator.evaluator) if isinstance(evaluator, SizeObjective) else evaluator
