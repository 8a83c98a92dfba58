"""The N-queens puzzle."""

from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_integer
from eckity_like.core.compilation import helper, kernel
from eckity_like.core.recipe import Recipe
from eckity_like.genomes.vector.creators import GAPermutationCreator
from eckity_like.genomes.vector.reorderings import SwapMutation
from eckity_like.problems.combinatorial.base import SELDOM, CombinatorialProblem, ProblemOperator, check_at_most

MOST_QUEENS = 100_000
MOST_QUEENS_DRAWN = 2_000


class NQueens(CombinatorialProblem):
    """Place ``n`` queens on an ``n`` by ``n`` board so that none attacks another.

    Gene ``i`` is the column of the queen in row ``i``. The fitness, to be minimised, is the number of pairs that
    share a column or a diagonal, so an integer vector is scored as truly as the default permutation.

    Parameters
    ----------
    n : int, default=8
        The number of queens, at most 100,000. With 2 or 3, one attacking pair is the least possible.

    Examples
    --------
    >>> print(NQueens(4).board([1, 3, 0, 2]))
    . Q . .
    . . . Q
    Q . . .
    . . Q .
    """

    higher_is_better = False
    n: int = 8

    _inputs = ("n",)
    _gene_dtype = np.int64

    def __init__(self, n: int = 8) -> None:
        self.n = n

    def board(self, individual: Any) -> str:
        """Draw an individual, or a list of genes, as lines of text. For at most 2,000 queens."""
        columns = self._genes_of(individual).tolist()
        if len(columns) > MOST_QUEENS_DRAWN:
            raise ValueError(
                f"{type(self).__name__}.board() draws at most {MOST_QUEENS_DRAWN:,} queens. "
                "individual.vector holds the column of each row's queen."
            )
        return "\n".join(". " * column + "Q" + " ." * (len(columns) - column - 1) for column in columns)

    @override
    def default_creator(self) -> Any:
        return GAPermutationCreator(len(self._instance))

    @override
    def _read(self) -> range:
        check_integer(self, "n")
        check_at_most(self, "n", MOST_QUEENS)
        return range(self.n)

    @override
    def _highest_gene(self) -> int:
        return len(self._instance) - 1

    @override
    def _score(self, genes: Array) -> Any:
        count, n = genes.shape
        rows, offsets = np.arange(n), 2 * n * np.arange(count)[:, None]
        pairs = np.zeros(count, np.int64)
        for lines in (genes, genes + rows, genes - rows + n):
            queens = np.bincount((lines + offsets).ravel(), minlength=2 * n * count).reshape(count, -1)
            pairs += (queens * (queens - 1)).sum(axis=1) // 2
        return pairs

    @override
    def _recipe(self) -> Recipe:
        operators = [SwapMutation()] * (self.n > 1) + [QueensSearch(self)]
        return Recipe(operators, population_size=4, generations=500, optimum=int(self.n in (2, 3)))

    @override
    def _aids(self) -> list[Any]:
        return [QueensSearch(self, probability=SELDOM)]


class QueensSearch(ProblemOperator):
    """Swaps the columns of an attacked queen and a random one, whenever that adds no conflicts.

    Queens that share a column, as those of an integer vector may, first move to the empty ones.

    Parameters
    ----------
    problem : NQueens
        The puzzle.
    steps : int, optional
        The most swaps to try on one individual. By default 100 for each queen, up to two million.
    probability : float, default=1.0
        The chance that an individual is searched from.

    Examples
    --------
    >>> search = QueensSearch(NQueens(50), steps=200)
    """

    _problem_type = NQueens
    _keeps_permutations = True

    def __init__(self, problem: NQueens, steps: int | None = None, probability: float = 1.0) -> None:
        self.problem = problem
        self.steps = steps
        self.probability = probability

    @override
    def _edit(self, genes: Array, instance: Any) -> None:
        for columns in genes:
            used, firsts = np.unique(columns, return_index=True)
            if len(used) < len(columns):  # no swap would part queens that share a column
                rows = np.arange(len(columns))
                columns[np.delete(rows, firsts)] = np.delete(rows, used)
            _swap_queens(columns, int(self.steps or min(100 * len(instance), 2_000_000)), self.rng)


@helper
def _place(diagonals: Array, n: int, row: int, column: int, sign: int) -> int:
    """Put a queen down (``sign`` 1) or lift it (-1), and return the change in attacking pairs."""
    rising, falling = row + column, 3 * n + row - column
    before = diagonals[rising] + diagonals[falling]
    diagonals[rising] += sign
    diagonals[falling] += sign
    return before if sign > 0 else 2 - before


@helper
def _swap(columns: Array, diagonals: Array, one: int, other: int) -> int:
    n, change = len(columns), 0
    for sign in (-1, 1):
        change += _place(diagonals, n, one, columns[one], sign) + _place(diagonals, n, other, columns[other], sign)
        if sign < 0:
            columns[one], columns[other] = columns[other], columns[one]
    return change


@kernel
def _swap_queens(columns: Array, steps: int, rng: np.random.Generator) -> None:
    n, pairs = len(columns), 0
    diagonals = np.zeros(4 * n, np.int64)
    for row in range(n):
        pairs += _place(diagonals, n, row, columns[row], 1)
    row = int(rng.random() * n)
    while pairs and steps:
        row = row + 1 if row + 1 < n else 0
        # Looking for an attacked queen takes up to n looks, so each one found gets several tries.
        for _ in range(min(n // 8 + 1, steps)):
            if diagonals[row + columns[row]] + diagonals[3 * n + row - columns[row]] == 2:
                break
            steps -= 1
            other = (row + 1 + int(rng.random() * (n - 1))) % n
            change = _swap(columns, diagonals, row, other)
            pairs += change + _swap(columns, diagonals, row, other) if change > 0 else change
