"""SPEA2 (Zitzler, Laumanns and Thiele, 2001)."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from overrides import override

from eckity_like.algorithms.multi_objective import MultiObjectiveAlgorithm
from eckity_like.algorithms.survival import handicaps, refuse_elitism, scaled, span, survivors
from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.compilation import helper, kernel
from eckity_like.core.ordering import sort_keys
from eckity_like.core.pareto import front_numbers
from eckity_like.core.selection import SelectionMethod
from eckity_like.selection.ranked import TournamentSelection

# How many of their nearest neighbours decide which of the closest two points goes.
_TIE_DEPTH = 4


class SPEA2(MultiObjectiveAlgorithm):
    """The most even fronts for two or three objectives, of any shape, on any genome. Its result is ``pareto_front_``.

    The population is the paper's archive. The non-dominated of it and its offspring survive, thinned where they are
    closest together, or topped up with the least dominated. Time grows with the square of the population size.

    Parameters
    ----------
    population : Subpopulation
        What evolves. By default it has 100 individuals, and parents win a tournament of two.
    indicators : Indicator or list of Indicator, optional
        Measures of each generation's front to add to ``history_``.
    **options
        The run keywords of `Algorithm`.

    Examples
    --------
    >>> import eckity_like as ek
    >>> scores = ek.BatchEvaluator(lambda x: np.column_stack([x, 1000 * (8 - x)]))
    >>> line = ek.Subpopulation(scores, ek.GAIntVectorCreator(1, bounds=(0, 8)), population_size=3)
    >>> [ind.vector for ind in SPEA2(line, max_generation=50, random_seed=0).evolve().pareto_front_]
    [[0], [4], [8]]
    """

    @override
    def default_selection(self) -> SelectionMethod | None:
        return TournamentSelection(2)

    @override
    def start_search(self) -> None:
        super().start_search()
        refuse_elitism(self)

    @override
    def propose(self) -> Sequence[Batch]:
        subpopulation = self.subpopulation
        parents = subpopulation.batch
        costs, handicap = parents.cost_matrix, handicaps(parents)
        if np.count_nonzero(handicap):
            leaders, fitness = (handicap == handicap.min()) & (handicap < np.inf), np.zeros(len(parents))
            if leaders.any():
                fitness[leaders] = strength_fitness(costs[leaders])
            keys = sort_keys(fitness, handicap)
        else:
            keys = strength_fitness(costs)
        offspring = subpopulation.make_offspring(subpopulation.population_size, among=parents.ranked_by(keys))
        return [parents.concatenate(offspring)]

    @override
    def accept(self, contenders: Sequence[Batch]) -> Sequence[Batch]:
        (batch,), size = contenders, self.subpopulation.population_size
        return [survivors(batch, size, self.rng, partial(_choose, batch.cost_matrix, size))]


def strength_fitness(costs: Array) -> Array:
    """Return the paper's fitness: the summed strengths of a point's dominators, plus a density of at most 1/2."""
    order = costs[:, 0].argsort(kind="stable")
    costs, fitness = costs.take(order, axis=0), np.empty(len(costs))
    raw = _raw_fitness(costs)
    points = _normalised(costs, raw == 0)
    fitness[order] = raw + 1 / (2 + _kth_distances(points, math.isqrt(len(costs))))
    return fitness


def _choose(costs: Array, size: int, rows: Array) -> Array:
    costs = costs.take(rows, axis=0)
    best = (front_numbers(costs) == 0).nonzero()[0]
    if len(best) < size:
        return np.asarray(rows[strength_fitness(costs).argsort(kind="stable")[:size]])
    best = best[costs[best, 0].argsort(kind="stable")]
    front = costs.take(best, axis=0)
    return np.asarray(rows[best[_truncate(_normalised(front, np.ones(len(front), bool)), size)]])


def _normalised(costs: Array, on_front: Array) -> Array:
    return np.asarray(scaled(costs, *span(costs, on_front, np.empty(0))))


# The kernels take points in order of their first objective, and keep no table of pairs.


@kernel
def _raw_fitness(costs: Array) -> Array:
    """Return for each point how many points its dominators dominate, summed."""
    count = len(costs)
    columns, raw = np.ascontiguousarray(costs.T), np.zeros(count)
    no_worse, better = np.empty(count, np.bool_), np.empty(count, np.bool_)
    start = 0
    for row in range(count):
        while costs[start, 0] < costs[row, 0]:
            start += 1
        others, strength = raw[start:], 0
        no_worse[: len(others)], better[: len(others)] = True, False
        for objective in range(len(columns)):
            cost, column = costs[row, objective], columns[objective, start:]
            for other in range(len(others)):
                no_worse[other] &= cost <= column[other]
                better[other] |= cost < column[other]
        for other in range(len(others)):
            strength += no_worse[other] & better[other]
        for other in range(len(others) if strength else 0):
            others[other] += strength * (no_worse[other] & better[other])
    return raw


@helper
def _closest(points: Array, alive: Array, row: int, squares: Array) -> int:
    """Fill ``squares`` with the least squared distances from ``row`` to living others, and return the nearest."""
    squares[:] = np.inf
    nearest, last = row, len(squares) - 1
    left = right = True
    for step in range(1, len(points)):
        for other in (row - step, row + step):
            if not (left if other < row else right):
                continue
            if not 0 <= other < len(points) or (points[other, 0] - points[row, 0]) ** 2 >= squares[last]:
                left, right = left and other > row, right and other < row
            elif alive[other]:
                square = 0.0
                for objective in range(points.shape[1]):
                    square += (points[other, objective] - points[row, objective]) ** 2
                if square < squares[last]:
                    place = last
                    while place and squares[place - 1] > square:
                        squares[place] = squares[place - 1]
                        place -= 1
                    squares[place] = square
                    nearest = nearest if place else other
        if not (left or right):
            break
    return nearest


@kernel
def _kth_distances(points: Array, k: int) -> Array:
    """Return the distance from each point to its k-th nearest."""
    alive, squares, distances = np.ones(len(points), np.bool_), np.empty(k), np.empty(len(points))
    for row in range(len(points)):
        _closest(points, alive, row, squares)
        distances[row] = math.sqrt(squares[k - 1])
    return distances


@kernel
def _truncate(points: Array, size: int) -> Array:
    """Tell which ``size`` points are left after removing, again and again, the more crowded of the closest two."""
    count = len(points)
    alive, gaps, nearest = np.ones(count, np.bool_), np.empty(count), np.empty(count, np.intp)
    mine, theirs = np.empty(_TIE_DEPTH), np.empty(_TIE_DEPTH)
    for row in range(count):
        nearest[row] = _closest(points, alive, row, gaps[row : row + 1])
    while count > size:
        row = int(gaps.argmin())
        other = nearest[row]
        if not alive[other]:  # a gap can only have widened, so it is measured again when it seems the least
            nearest[row] = _closest(points, alive, row, gaps[row : row + 1])
            continue
        _closest(points, alive, row, mine)
        _closest(points, alive, other, theirs)
        depth = 1
        while depth < _TIE_DEPTH - 1 and mine[depth] == theirs[depth]:
            depth += 1
        loser = row if mine[depth] <= theirs[depth] else other
        alive[loser], gaps[loser] = False, np.inf
        count -= 1
    return alive
