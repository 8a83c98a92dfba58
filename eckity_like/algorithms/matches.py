"""A game between two individuals as a fitness."""

import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array, as_floats
from eckity_like.core.checks import check_callable, check_choice
from eckity_like.core.company import InCompany
from eckity_like.core.component import bad_result
from eckity_like.core.evaluator import SimpleIndividualEvaluator
from eckity_like.core.fitness import Evaluation
from eckity_like.core.genomes import Genomes


class MatchEvaluator(SimpleIndividualEvaluator):
    """Scores an individual of `CompetitiveCoevolution` by its mean result. Give it a function, or override `play`.

    With two subpopulations, ``first`` is always of the first. With one, each pair plays once on each side.

    Parameters
    ----------
    function : callable, optional
        What `play` does.
    batch : bool, default=False
        Whether `play` takes two groups, each as a `BatchEvaluator`'s function would, and returns a table of
        results with a row for each of the first and a column for each of the second.
    higher_is_better : bool, optional
        The direction of a result, for the player who gets it. By default the subpopulation's.
    """

    function: Any = None
    batch: bool = False
    # Set by the algorithm: whether a game that raises counts as one without a result.
    _forgiving = False

    def __init__(
        self,
        function: Callable[[Any, Any], Any] | None = None,
        batch: bool = False,
        higher_is_better: bool | None = None,
    ) -> None:
        self.function = function
        self.batch = batch
        # A subclass may state its direction as a class attribute.
        if higher_is_better is not None:
            self.higher_is_better = higher_is_better

    def play(self, first: Any, second: Any) -> Any:
        """Return the first player's result, whose negative is the second's, or a pair with the result of each."""
        return self.function(first, second)

    @override
    def start_run(self) -> None:
        super().start_run()
        if type(self).evaluate_individual is not SimpleIndividualEvaluator.evaluate_individual or (
            type(self).evaluate_batch is not MatchEvaluator.evaluate_batch and not self.batch
        ):
            raise TypeError(f"{type(self).__name__} scores by play(first, second) alone. Move its logic there.")
        check_callable(self, "function")
        check_choice(self, "batch", True, False)
        if self.function is None and type(self).play is MatchEvaluator.play:
            raise TypeError(f"{type(self).__name__} needs a function, or must define play(first, second).")

    @property
    def works_in_batches(self) -> bool:
        """Whether `play` takes groups. If not, each individual's games are one piece of work for the workers."""
        return bool(self.batch)

    @override
    def evaluate_batch(self, genomes: Any) -> Any:
        if not self.batch:
            return super().evaluate_batch(genomes)
        sides, own, opponents = (
            self._sides(genomes),
            genomes.for_batch_function(),
            genomes.opponents.for_batch_function(),
        )
        tables = [self._table(opponents, own)[1].T if side else self._table(own, opponents)[0] for side in sides]
        return _mean(np.hstack(tables))

    @override
    def _individual_function(self, genomes: Any) -> Callable[[Any], Any]:
        sides = self._sides(genomes)

        def mean_result(individual: Any) -> Any:
            # Each game gets its own copies, since a game may well use its players up.
            results, errors = [], []
            for side, opponent in ((side, opponent) for side in sides for opponent in genomes.opponents):
                try:
                    results.append(self._result(individual.clone(), opponent, side))
                except Exception as error:
                    if not self._forgiving:
                        raise
                    results.append(np.nan)
                    errors.append(error)
            if errors and np.isnan(results).all():
                raise errors[0]
            return _mean(np.array(results))

        return mean_result

    def _sides(self, genomes: Genomes) -> tuple[int, ...]:
        if not isinstance(genomes, InCompany) or genomes.company.is_team:
            raise TypeError(f"{type(self).__name__} needs opponents. Use it in CompetitiveCoevolution.")
        return (0, 1) if len(genomes.company.others) == 1 else (genomes.company.place,)

    def _result(self, player: Any, opponent: Any, side: int) -> float:
        result = self.play(opponent, player) if side else self.play(player, opponent)
        if type(result) not in (int, float):
            numbers = as_floats(result)
            if numbers is None or numbers.shape not in ((), (2,)):
                raise bad_result(self, "play", "a number, or a pair of numbers", reprlib.repr(result))
            if numbers.shape:
                return float(numbers[side])
        return -float(result) if side else float(result)

    def _table(self, firsts: Any, seconds: Any) -> Array:
        """Return the table of the first players' results, and that of the second players'."""
        result, shape = self.play(firsts, seconds), (len(firsts), len(seconds))
        tables = as_floats(result)
        if tables is None or tables.shape not in (shape, (2, *shape)):
            got = reprlib.repr(result) if tables is None else f"shape {tables.shape}"
            raise bad_result(self, "play", f"a table of shape {shape}, or a pair of them", got)
        return tables if tables.ndim == 3 else np.array([tables, -tables])


def _mean(results: Array) -> Any:
    """Average the games that have a result. A failed one may be the opponent's fault, and then everyone has it."""
    failed = np.isnan(results)
    with np.errstate(invalid="ignore", over="ignore"):
        means = np.where(failed, 0, results).sum(axis=-1) / (~failed).sum(axis=-1)
    return Evaluation(means, violation=failed.mean(axis=-1)) if failed.any() else means
