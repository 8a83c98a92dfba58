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
        check_callable(self, "function")
        check_choice(self, "batch", True, False)
        if self.function is None and type(self).play is MatchEvaluator.play:
            raise TypeError(f"{type(self).__name__} needs a function, or must define play(first, second).")

    @override
    def evaluate_batch(self, genomes: Any) -> Any:
        if not isinstance(genomes, InCompany) or genomes.company.is_team:
            raise TypeError(f"{type(self).__name__} needs opponents. Use it in CompetitiveCoevolution.")
        own, opponents, company = genomes.own, genomes.opponents, genomes.company
        sides = (0, 1) if len(company.others) == 1 else (company.place,)
        tables = [
            self._results(own, opponents)[0] if side == 0 else self._results(opponents, own)[1].T for side in sides
        ]
        with np.errstate(invalid="ignore", over="ignore"):
            return np.hstack(tables).mean(axis=1)

    def _results(self, firsts: Genomes, seconds: Genomes) -> Array:
        """Return the table of the first players' results, and that of the second players'."""
        shape = len(firsts), len(seconds)
        if self.batch:
            result = self.play(firsts.for_batch_function(), seconds.for_batch_function())
        else:
            # Each game gets its own copies, since a game may well use its players up.
            rows = np.zeros(len(seconds), int)
            result = [list(map(self.play, firsts.take(rows + row), seconds)) for row in range(len(firsts))]
        tables = as_floats(result)
        if tables is not None and tables.shape == shape:
            return np.array([tables, -tables])
        if tables is None or tables.shape != ((2, *shape) if self.batch else (*shape, 2)):
            wanted = (
                f"a table of shape {shape}, or a pair of them" if self.batch else "always a number, or always a pair"
            )
            got = f"shape {tables.shape}" if self.batch and tables is not None else reprlib.repr(result)
            raise bad_result(self, "play", wanted, got)
        return tables if self.batch else np.moveaxis(tables, 2, 0)
