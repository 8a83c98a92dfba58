"""Particle swarm optimisation (Kennedy and Eberhart, 1995), with inertia and with probes about the best point."""

from collections.abc import Sequence
from typing import Literal, Unpack

import numpy as np
from overrides import override

from eckity_like.algorithms.duels import DuellingAlgorithm, bounds_of, within
from eckity_like.algorithms.sampling import genes_of
from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.checks import check_choice, check_integer, check_number
from eckity_like.core.compilation import kernel
from eckity_like.core.options import RunOptions
from eckity_like.core.population import Population
from eckity_like.core.subpopulation import Subpopulation

# The longest move, as a share of a gene's range.
_TOP_SPEED = 0.25
# The deviation of a probe's step in one gene is log-uniform, from the top speed down to this share of it.
_SHORTEST_STRIDE = 0.05
# The trail has this many former best points. The k-th is renewed every 2 ** k generations.
_TRAIL_LENGTH = 8


class ParticleSwarm(DuellingAlgorithm):
    """Flies particles through the bounds, each drawn to the best point that it has seen and to its neighbours' best.

    The individuals are those best points. The particles' positions and velocities are the algorithm's own.

    Parameters
    ----------
    population : Subpopulation
        Float vectors with finite bounds. By default there are 20.
    topology : {"global", "ring"}, default="global"
        Whether a particle's neighbours are the whole swarm, or the two beside it, which is slower to settle.
    inertia : float, default=0.6
        The share of its velocity that a particle keeps.
    cognitive, social : float, default=1.8
        The strongest pull towards its own best point, and towards its neighbours'.
    n_probes : int, default=18
        Further points tried about the swarm's best in each generation. One that beats all others replaces that
        best. With 0 this is the textbook swarm, which stalls sooner.
    **options
        The run keywords of `Algorithm`. With no limit, the run has 1,000 generations.

    Examples
    --------
    >>> import eckity_like as ek
    >>> bowl = ek.BatchEvaluator(lambda x: ((x - 1) ** 2).sum(axis=1))
    >>> vectors = ek.Subpopulation(bowl, ek.GAFloatVectorCreator(3, bounds=(-5, 5)))
    >>> [round(x, 4) for x in ParticleSwarm(vectors, max_generation=100, random_seed=0).evolve().execute()]
    [1.0, 1.0, 1.0]
    """

    checkpointed_attributes = ("_positions", "_velocities", "_trail", "_age")

    def __init__(
        self,
        population: Subpopulation | Sequence[Subpopulation] | Population,
        *,
        topology: Literal["global", "ring"] = "global",
        inertia: float = 0.6,
        cognitive: float = 1.8,
        social: float = 1.8,
        n_probes: int = 18,
        **options: Unpack[RunOptions],
    ) -> None:
        super().__init__(population, **options)
        self.topology = topology
        self.inertia = inertia
        self.cognitive = cognitive
        self.social = social
        self.n_probes = n_probes

    @override
    def size_for(self, length: int) -> int:
        return 20

    @override
    def default_generations(self) -> int:
        return 1000

    @override
    def start_search(self) -> None:
        super().start_search()
        check_choice(self, "topology", "global", "ring")
        check_number(self, "inertia", -1, 1)
        check_number(self, "cognitive", 0)
        check_number(self, "social", 0)
        check_integer(self, "n_probes", 0)
        self._positions: Array = genes_of(self.subpopulation.batch)[:0]
        self._velocities: Array = self._positions
        self._trail: Array = self._positions
        self._age = 0

    @override
    def trials(self, population: Batch, genes: Array) -> Batch:
        rng, (size, length), keys = self.rng, genes.shape, population.keys
        if len(self._positions) != size:
            self._positions, self._velocities = genes, (self._anywhere(population, size) - genes) / 2
            self._trail = genes[[population.best_row()] * _TRAIL_LENGTH]
        ranking, bounds = keys.argsort(kind="stable"), bounds_of(population)
        leaders = ranking[:1] if self.topology == "global" else _ring_leaders(keys)
        weights = float(self.inertia), float(self.cognitive), float(self.social)
        targets = np.empty((size + self.n_probes, length))
        _fly(genes, leaders, self._positions, self._velocities, weights, rng.random((2, size, length)), bounds, targets)
        draws, normals = rng.random((self.n_probes, 5)), rng.standard_normal(self.n_probes)
        _probe(genes, ranking, self._trail, draws, normals, bounds, np.zeros(length), targets[size:])
        self._trail, self._age = self._trail.copy(), self._age + 1
        self._trail[: (self._age & -self._age).bit_length()] = genes[ranking[0]]
        parents = np.arange(len(targets))
        parents[size:] = ranking[0]
        return self.offspring(population, targets, parents)

    @override
    def survivors(self, contenders: Batch) -> Batch:
        size = len(self._positions)
        positions, rows = genes_of(contenders)[size : 2 * size], np.empty(size, np.intp)
        # The move that was really made, after the bounds and any operators.
        self._positions, self._velocities = positions, positions - self._positions
        _duel(contenders.keys, rows)
        return contenders.take(rows)


def _ring_leaders(keys: Array) -> Array:
    """Return for each row the best of it and its two neighbours."""
    rows = np.arange(len(keys))
    neighbours = (rows + np.array([[0], [-1], [1]])) % len(keys)
    return np.asarray(neighbours[keys[neighbours].argmin(axis=0), rows])


@kernel
def _fly(
    bests: Array, leaders: Array, positions: Array, velocities: Array, weights: tuple[float, float, float],
    pulls: Array, bounds: Array, targets: Array,
) -> None:  # fmt: skip
    """Fill in the particles' next positions. ``leaders`` has a row number for each, or one for all."""
    inertia, cognitive, social = weights
    for row in range(len(bests)):
        leader = leaders[row % len(leaders)]
        for j in range(bests.shape[1]):
            here, low, high = positions[row, j], bounds[0, j], bounds[1, j]
            move = inertia * velocities[row, j] + cognitive * pulls[0, row, j] * (bests[row, j] - here)
            move += social * pulls[1, row, j] * (bests[leader, j] - here)
            limit = _TOP_SPEED * high - _TOP_SPEED * low
            targets[row, j] = within(here + min(max(move, -limit), limit), here, low, high)


@kernel
def _probe(
    bests: Array, ranking: Array, trail: Array, draws: Array, normals: Array, bounds: Array,
    inward: Array, probes: Array,
) -> None:  # fmt: skip
    """Fill in points about the best, which step in turn towards the swarm, in one gene, and onward from the trail."""
    (size, length), best = bests.shape, bests[ranking[0]]
    # Rugged slopes average out in the centre of the better particles. Steps reach as far again beyond it.
    n_better = max(2, 2 * size // 5)
    for rank in range(n_better):
        for j in range(length):
            inward[j] += (bests[ranking[rank], j] - best[j]) * (2 / n_better)
    for k in range(len(probes)):
        plus, minus, former = int(draws[k, 0] * size), int(draws[k, 1] * size), int(draws[k, 2] * _TRAIL_LENGTH)
        if k % 3 == 1:
            for j in range(length):
                probes[k, j] = best[j]
            j = int(draws[k, 0] * length)
            limit = _TOP_SPEED * bounds[1, j] - _TOP_SPEED * bounds[0, j]
            probes[k, j] += normals[k] * _SHORTEST_STRIDE ** draws[k, 1] * limit
        else:
            for j in range(length):
                # Zigzags cancel over many generations, so the way that the best has come runs along a valley.
                ahead = inward[j] if k % 3 == 0 else best[j] - trail[former, j]
                aside = 0.5 * (bests[plus, j] - bests[minus, j])
                probes[k, j] = best[j] + draws[k, 3] * ahead + draws[k, 4] * aside
        for j in range(length):
            probes[k, j] = within(probes[k, j], best[j], bounds[0, j], bounds[1, j])


@kernel
def _duel(keys: Array, rows: Array) -> None:
    """Fill in the survivors among the best points, the new positions and the probes, which come in that order."""
    size, leader, winner = len(rows), 0, 0
    for row in range(size):
        rows[row] = size + row if keys[size + row] <= keys[row] else row
        if keys[row] < keys[leader]:
            leader = row
    for row in range(len(keys)):
        if keys[row] < keys[winner]:
            winner = row
    if winner >= 2 * size:
        rows[leader] = winner
