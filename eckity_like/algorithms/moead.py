"""MOEA/D (Zhang and Li, 2007), with the mating and replacement limits of Li and Zhang (2009)."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
from overrides import override

from eckity_like.algorithms.directions import DirectedAlgorithm
from eckity_like.algorithms.indicators import Indicator
from eckity_like.algorithms.survival import HUGE, handicaps, scaled
from eckity_like.core.arrays import Array, random_below
from eckity_like.core.batch import Batch
from eckity_like.core.checks import check_integer, check_number, refuse
from eckity_like.core.compilation import helper, kernel
from eckity_like.core.options import RunOptions
from eckity_like.core.pareto import front_numbers
from eckity_like.core.population import Population
from eckity_like.core.subpopulation import Subpopulation

# A zero in a direction counts as this, so that no objective is ignored.
_LEAST_SHARE = 1e-4
# The weight of the sum of the objectives, by which a point beats one that it dominates.
_AUGMENTATION = 1e-3


class MOEAD(DirectedAlgorithm):
    """Splits several objectives into one problem for each direction, on any genome. Its result is ``pareto_front_``.

    Each individual holds a direction, and is judged by its worst normalised objective relative to it (Tchebycheff).
    Neighbours mate. A whole generation is bred and scored at once, and then each child may take over the
    direction nearest to it and those around its parent's.

    Parameters
    ----------
    population : Subpopulation
        What evolves. By default it has 100 individuals. It takes no ``selection_methods``.
    reference_directions : array-like of shape (population_size, n_objectives), optional
        As in `NSGA3`, but exactly one for each individual. They set the default population size.
    n_neighbors : int, default=20
        How many of the nearest directions make a neighbourhood, at most.
    neighbor_mating : float, default=0.8
        The chance that a mate comes from the neighbourhood, and not from the whole population.
    max_replacements : int, default=4
        The most directions that one child takes over. More is greedier.
    indicators : Indicator or list of Indicator, optional
        Measures of each generation's front to add to ``history_``.
    **options
        The run keywords of `Algorithm`.

    Examples
    --------
    >>> import eckity_like as ek
    >>> scores = ek.BatchEvaluator(lambda x: np.column_stack([x, 1000 * (8 - x)]))
    >>> line = ek.Subpopulation(scores, ek.GAIntVectorCreator(1, bounds=(0, 8)), population_size=3)
    >>> [ind.vector for ind in MOEAD(line, max_generation=50, random_seed=0).evolve().pareto_front_]
    [[0], [4], [8]]
    """

    checkpointed_attributes = (*DirectedAlgorithm.checkpointed_attributes, "_origins")

    # The direction that each child of the pending generation was bred for.
    _origins: Any = None

    def __init__(
        self,
        population: Subpopulation | Sequence[Subpopulation] | Population,
        *,
        reference_directions: Any = None,
        n_neighbors: int = 20,
        neighbor_mating: float = 0.8,
        max_replacements: int = 4,
        indicators: Indicator | Sequence[Indicator] | None = None,
        **options: Unpack[RunOptions],
    ) -> None:
        super().__init__(population, reference_directions=reference_directions, indicators=indicators, **options)
        self.n_neighbors = n_neighbors
        self.neighbor_mating = neighbor_mating
        self.max_replacements = max_replacements

    @override
    def start_search(self) -> None:
        super().start_search()
        check_integer(self, "n_neighbors", 2)
        check_number(self, "neighbor_mating", 0, 1)
        check_integer(self, "max_replacements")
        subpopulation, self._origins = self.subpopulation, None
        if subpopulation.selection_methods is not None:
            unused = "left out, as neighbours mate in MOEAD"
            refuse(subpopulation, "selection_methods", unused, subpopulation.selection_methods)
        self._size()

    @override
    def propose(self) -> Sequence[Batch]:
        subpopulation, rng, size = self.subpopulation, self.rng, self._size()
        parents, arity = subpopulation.batch, subpopulation.group_size()
        origins = rng.permutation(size)[: -(-size // arity)]
        groups = random_below(rng, len(parents), (len(origins), arity))
        if np.isfinite(parents.objectives).any():  # or else the number of objectives may not be known yet
            neighbours = self.rays(parents.objectives.shape[1]).neighbours(self.n_neighbors)
            near = neighbours[origins[:, None], random_below(rng, neighbours.shape[1], groups.shape)]
            groups = np.where(rng.random(groups.shape) < self.neighbor_mating, near, groups)
        groups[:, 0] = origins
        children = subpopulation.vary(parents.take(groups.ravel() % len(parents)))
        self._origins = origins.repeat(arity)[:size]
        return [parents.concatenate(children if len(children) == size else children.take(np.arange(size)))]

    @override
    def accept(self, contenders: Sequence[Batch]) -> Sequence[Batch]:
        (batch,), size = contenders, self._size()
        self.check_memory(batch)
        costs, handicap = batch.cost_matrix, handicaps(batch)
        least, n_parents = handicap.min(), len(batch) - len(self._origins)
        if least == np.inf or not np.isfinite(costs).any():
            return [batch.take(batch.best_rows(size, self.rng))]
        points, rays = self._normalised(costs, handicap == least, n_parents), self.rays(costs.shape[1])
        neighbours = rays.neighbours(self.n_neighbors)
        holders = np.arange(size) % n_parents
        _replace(
            holders, points, handicap, 1 / np.maximum(rays.units, _LEAST_SHARE), rays.nearest(points), neighbours,
            self._origins % size, random_below(self.rng, neighbours.shape[1], len(self._origins)),
            int(self.max_replacements),
        )  # fmt: skip
        return [self.remember(batch.take(holders))]

    def _normalised(self, costs: Array, leading: Array, n_parents: int) -> Array:
        leaders = costs.compress(leading, axis=0)
        ideal, scale = self.ideal_and_scale(leaders, front_numbers(leaders) == 0)
        # An early front may be a speck, and at its scale the whole population would crowd onto it.
        # So the scale also takes in the parents, all but the farthest twentieth.
        if count := np.count_nonzero(leading[:n_parents]):
            far = np.sort(leaders[:count], axis=0)[-1 - count // 20]
            scale = np.maximum(scale, np.where(np.abs(far) < HUGE, far, ideal) - ideal)
        return np.asarray(scaled(costs, ideal, scale))

    def _size(self) -> int:
        size, given = self.subpopulation.population_size, self.reference_directions
        if given is not None and len(given) != size:
            refuse(self.subpopulation, "population_size", f"{len(given)}, one for each of reference_directions", size)
        return size


@helper
def _tchebycheff(points: Array, row: int, weights: Array, direction: int) -> float:
    worst, total = -np.inf, 0.0
    for objective in range(points.shape[1]):
        worst = max(worst, points[row, objective] * weights[direction, objective])
        total += points[row, objective]
    return worst + _AUGMENTATION * total


@kernel
def _replace(
    holders: Array,
    points: Array,
    handicap: Array,
    weights: Array,
    nearest: Array,
    neighbours: Array,
    origins: Array,
    starts: Array,
    limit: int,
) -> None:
    """Offer each row to its nearest direction, and each child to its origin's neighbours too, from a random one on.

    The children are the last rows. Parents are offered since a seed, an edit or a new scale may misplace them.
    """
    n_parents, n_neighbours = len(points) - len(origins), neighbours.shape[1]
    values = np.empty(len(holders))
    for direction in range(len(holders)):
        values[direction] = _tchebycheff(points, holders[direction], weights, direction)
    for row in range(len(points)):
        child, taken = row - n_parents, 0
        for offer in range(1 if child < 0 else 1 + n_neighbours):
            direction = neighbours[origins[child], (starts[child] + offer) % n_neighbours] if offer else nearest[row]
            holder, value = holders[direction], _tchebycheff(points, row, weights, direction)
            as_good = handicap[row] == handicap[holder] and value <= values[direction]
            if holder != row and (as_good or handicap[row] < handicap[holder]):
                holders[direction], values[direction] = row, value
                taken += 1
                if taken == limit:
                    break
