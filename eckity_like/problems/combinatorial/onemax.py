"""OneMax, the first problem of every course."""

from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_integer
from eckity_like.core.recipe import Recipe
from eckity_like.problems.combinatorial.base import CombinatorialProblem, check_at_most

MOST_BITS = 100_000


class OneMax(CombinatorialProblem):
    """Maximise the number of ones in a string of bits. Its recipe is the textbook genetic algorithm.

    Parameters
    ----------
    length : int, default=100
        The number of bits, at most 100,000.

    Examples
    --------
    >>> import eckity_like as ek
    >>> problem = OneMax(8)
    >>> problem.bits(ek.SimpleEvolution(ek.Subpopulation(problem), random_seed=0).evolve().best_of_run_)
    '11111111'
    """

    higher_is_better = True
    length: int = 100

    _inputs = ("length",)

    def __init__(self, length: int = 100) -> None:
        self.length = length

    def bits(self, individual: Any) -> str:
        """Return an individual, or a list of genes, as a text of zeros and ones."""
        return "".join(map(str, self._genes_of(individual).tolist()))

    @override
    def _read(self) -> range:
        check_integer(self, "length")
        check_at_most(self, "length", MOST_BITS)
        return range(self.length)

    @override
    def _score(self, genes: Array) -> Any:
        return genes.sum(axis=1, dtype=np.int64)

    @override
    def _recipe(self) -> Recipe:
        length = len(self._instance)
        return Recipe(generations=100 + length, optimum=length)
