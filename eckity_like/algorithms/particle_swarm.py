"""Particle swarm optimisation (Kennedy and Eberhart, 1995), with inertia and with probes about the best point."""

from collections.abc import Sequence
from typing import Any, Literal, Unpack

import numpy as np
from overrides import override

from eckity_like.algorithms.duels import DuellingAlgorithm, genes_of, within_bounds
from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.checks import check_choice, check_integer, check_number
from eckity_like.core.options import RunOptions
from eckity_like.core.population import Population
from eckity_like.core.subpopulation import Subpopulation

# The longest move, as a share of a gene's range.
_TOP_SPEED = 0.25
# The deviation of a probe's step in one gene is log-uniform, from the top speed down to this share of it.
_SHORTEST_STRIDE = 0.05


class ParticleSwarm(DuellingAlgorithm):
    """Flies particles through the bounds, each drawn to the best point that it has seen and to its neighbours' best.

    The individuals are those best points. The particles' positions and velocities are the algorithm's own.

    Parameters
    ----------
    population : Subpopulation
        Float vectors with finite bounds. By default there are 25.
    topology : {"global", "ring"}, default="global"
        Whether a particle's neighbours are the whole swarm, or the two beside it, which is slower to settle.
    inertia : float, default=0.6
        The share of its velocity that a particle keeps.
    cognitive, social : float, default=1.8
        The strongest pull towards its own best point, and towards its neighbours'.
    n_probes : int, default=12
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

    checkpointed_attributes = ("_positions", "_velocities")

    def __init__(
        self,
        population: Subpopulation | Sequence[Subpopulation] | Population,
        *,
        topology: Literal["global", "ring"] = "global",
        inertia: float = 0.6,
        cognitive: float = 1.8,
        social: float = 1.8,
        n_probes: int = 12,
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
        return 25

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
        genomes: Any = self.subpopulation.batch.genomes
        self._top_speed = _TOP_SPEED * genomes.high - _TOP_SPEED * genomes.low
        self._positions: Array = genomes.genes[:0]
        self._velocities: Array = genomes.genes[:0]

    @override
    def trials(self, population: Batch, genes: Array) -> Batch:
        rng, (size, length), ranking = self.rng, genes.shape, population.keys.argsort(kind="stable")
        if len(self._positions) != size:
            self._positions, self._velocities = genes, (self._anywhere(population, size) - genes) / 2
        positions, pulls = self._positions, rng.random((2, size, length))
        leaders = genes[ranking[0] if self.topology == "global" else _ring_leaders(population.keys)]
        moves = self.inertia * self._velocities
        moves += self.cognitive * pulls[0] * (genes - positions)
        moves += self.social * pulls[1] * (leaders - positions)
        targets = positions + np.minimum(np.maximum(moves, -self._top_speed), self._top_speed)
        parents = np.arange(size + self.n_probes)
        parents[size:] = ranking[0]
        origins = genes.take(parents, axis=0)
        targets = np.concatenate([targets, origins[size:] + self._probe_steps(genes, ranking)])
        origins[:size] = positions
        return self.offspring(population, within_bounds(population, targets, origins), parents)

    @override
    def survivors(self, contenders: Batch) -> Batch:
        size, keys = len(self._positions), contenders.keys
        positions = genes_of(contenders)[size : 2 * size]
        # The move that was really made, after the bounds and any operators.
        self._positions, self._velocities = positions, positions - self._positions
        rows = np.arange(size) + size * (keys[size : 2 * size] <= keys[:size])
        if (best := keys.argmin()) >= 2 * size:
            rows[keys[:size].argmin()] = best
        return contenders.take(rows)

    def _probe_steps(self, genes: Array, ranking: Array) -> Array:
        """Return steps from the best: half in one gene, and half along the lines that the swarm suggests."""
        (size, length), count = genes.shape, self.n_probes // 2
        steps = np.zeros((self.n_probes, length))
        gene, stride, inward, sideways, plus, minus = self.rng.random((6, self.n_probes - count))
        columns = (gene[:count] * length).astype(np.intp)
        strides = self.rng.standard_normal(count) * _SHORTEST_STRIDE ** stride[:count]
        steps[np.arange(count), columns] = strides * self._top_speed[columns]
        # Rugged slopes average out in the centre of the better particles. Steps reach as far again beyond it.
        better = genes.take(ranking[: max(2, 2 * size // 5)], axis=0)
        across = (better - better[0]).sum(axis=0) * (2 / len(better))
        differences = genes.take((plus * size).astype(np.intp), 0) - genes.take((minus * size).astype(np.intp), 0)
        steps[count:] = inward[:, None] * across + 0.5 * sideways[:, None] * differences
        return steps


def _ring_leaders(keys: Array) -> Array:
    """Return for each row the best of it and its two neighbours."""
    rows = np.arange(len(keys))
    neighbours = (rows + np.array([[0], [-1], [1]])) % len(keys)
    return np.asarray(neighbours[keys[neighbours].argmin(axis=0), rows])
