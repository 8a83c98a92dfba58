"""NSGA-III (Deb and Jain, 2014)."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from overrides import override

from eckity_like.algorithms.directions import DirectedAlgorithm
from eckity_like.algorithms.survival import handicaps, scaled, survivors
from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.compilation import kernel
from eckity_like.core.pareto import front_numbers
from eckity_like.core.selection import SelectionMethod
from eckity_like.selection.ranked import TournamentSelection


class NSGA3(DirectedAlgorithm):
    """The usual choice for three or more objectives, on any genome. Its result is ``pareto_front_``.

    Whole fronts of parents and offspring survive, and of the last one those near the least used directions.

    Parameters
    ----------
    population : Subpopulation
        What evolves. By default it has 100 individuals, or one for each direction given, and parents win a
        tournament of two.
    reference_directions : array-like of shape (n, n_objectives), optional
        Where on the front to put individuals. In each row, a smaller number asks for a better value of that
        objective, whatever its units and direction. By default, a well-spread row for each individual.
    indicators : Indicator or list of Indicator, optional
        Measures of each generation's front to add to ``history_``.
    **options
        The run keywords of `Algorithm`.

    Examples
    --------
    >>> import eckity_like as ek
    >>> scores = ek.BatchEvaluator(lambda x: np.column_stack([x, 1000 * (8 - x)]))
    >>> line = ek.Subpopulation(scores, ek.GAIntVectorCreator(1, bounds=(0, 8)), population_size=3)
    >>> [ind.vector for ind in NSGA3(line, max_generation=50, random_seed=0).evolve().pareto_front_]
    [[0], [4], [8]]
    """

    @override
    def default_selection(self) -> SelectionMethod | None:
        return TournamentSelection(2)

    @override
    def propose(self) -> Sequence[Batch]:
        subpopulation = self.subpopulation
        parents = subpopulation.batch
        ranked = parents.ranked_by(handicaps(parents))
        return [parents.concatenate(subpopulation.make_offspring(subpopulation.population_size, among=ranked))]

    @override
    def accept(self, contenders: Sequence[Batch]) -> Sequence[Batch]:
        (batch,), size = contenders, self.subpopulation.population_size
        self.check_memory(batch)
        return [self.remember(survivors(batch, size, self.rng, partial(self._choose, batch.cost_matrix, size)))]

    def _choose(self, costs: Array, size: int, rows: Array) -> Array:
        costs = costs.take(rows, axis=0)
        fronts = front_numbers(costs)
        points, rays = scaled(costs, *self.ideal_and_scale(costs, fronts == 0)), self.rays(costs.shape[1])
        last = np.bincount(fronts).cumsum().searchsorted(size)
        order, ties = self.rng.permutation(len(rows)), self.rng.random(len(rows))
        turns = _niching(points, rays.units, rays.nearest(points), fronts - last, order, ties)
        return np.asarray(rows[turns.argsort()[:size]])


@kernel
def _niching(points: Array, units: Array, niches: Array, fronts: Array, order: Array, ties: Array) -> Array:
    """Return each point's turn to be picked, where ``fronts`` is 0 for the front that does not fit whole.

    The paper picks from a least crowded niche, again and again: its nearest point if it is empty, and otherwise
    any. So a point's turn is the crowd that it would join, and ``order`` and ``ties`` are the random choices.
    """
    crowds, nearest, gaps = np.zeros(len(units)), np.full(len(units), -1), np.full(len(units), np.inf)
    turns = np.empty(len(points))
    for row in order:
        niche, turns[row] = niches[row], np.inf if fronts[row] >= 0 else ties[row] - 2
        if fronts[row] < 0:
            crowds[niche] += 1
        elif fronts[row] == 0:
            length = along = 0.0
            for objective in range(points.shape[1]):
                length += points[row, objective] ** 2
                along += points[row, objective] * units[niche, objective]
            if length - along * along < gaps[niche]:
                nearest[niche], gaps[niche] = row, length - along * along
    for niche in range(len(units)):
        if crowds[niche] == 0 and nearest[niche] >= 0:
            turns[nearest[niche]], crowds[niche] = ties[nearest[niche]], 1
    for row in order:
        if fronts[row] == 0 and turns[row] == np.inf:
            turns[row] = crowds[niches[row]] + ties[row]
            crowds[niches[row]] += 1
    return turns
