"""What differential evolution and the swarms share: each individual keeps its place until a trial beats it."""

from abc import abstractmethod
from typing import Any

import numpy as np
from overrides import override

from eckity_like.algorithms.sampling import SamplingAlgorithm
from eckity_like.core.arrays import Array, random_below
from eckity_like.core.batch import Batch
from eckity_like.core.checks import refuse


class DuellingAlgorithm(SamplingAlgorithm):
    """An algorithm whose contenders are the population, followed by the trials that challenge it."""

    @abstractmethod
    def trials(self, population: Batch, genes: Array) -> Batch:
        """Return the challengers of a population of full size, whose matrix is ``genes``."""

    @override
    def start_search(self) -> None:
        super().start_search()
        if self.subpopulation.population_size < 2:
            refuse(self.subpopulation, "population_size", f"at least 2 for {type(self).__name__}", 1)

    @override
    def sample(self, population: Batch) -> Batch:
        size = self.subpopulation.population_size
        if len(population) > size:
            population = population.take(np.sort(population.best_rows(size, self.rng)))
        elif len(population) < size:
            newcomers = self.offspring(population, self._anywhere(population, size - len(population)))
            population = population.concatenate(newcomers)
        return population.concatenate(self.trials(population, genes_of(population)))

    def _anywhere(self, population: Batch, count: int) -> Array:
        """Draw vectors uniformly within the bounds."""
        genomes: Any = population.genomes
        draws = self.rng.random((count, genomes.length))
        return np.asarray(np.clip(genomes.low * (1 - draws) + genomes.high * draws, genomes.low, genomes.high))

    def _others(self, high: int, *taken: Array) -> Array:
        """Draw for each column of ``taken`` an index below ``high`` that is not in it, or any if there is none."""
        if high <= len(taken):
            return random_below(self.rng, high, len(taken[0]))
        picks = random_below(self.rng, high - len(taken), len(taken[0]))
        if len(taken) == 2:
            taken = np.minimum(*taken), np.maximum(*taken)
        for skipped in np.sort(taken, axis=0) if len(taken) > 2 else taken:
            picks += picks >= skipped
        return picks


def genes_of(batch: Batch) -> Array:
    """Return the matrix of a batch of vectors."""
    return batch.genomes.genes  # type: ignore[attr-defined]


def within_bounds(population: Batch, targets: Array, origins: Array) -> Array:
    """Put each gene of ``targets`` that is out of bounds halfway between its origin and the bound, in place.

    Clipping would pile genes up on the bound, where they no longer differ and so no longer move.
    """
    genomes: Any = population.genomes
    low, high = (genomes.low[0], genomes.high[0]) if genomes.ranges.alike else (genomes.low, genomes.high)
    clipped = np.minimum(np.maximum(targets, low), high)
    outside = (clipped != targets).ravel().nonzero()[0]
    if len(outside):
        bound = clipped.take(outside)
        targets.put(outside, bound + 0.5 * (origins.take(outside) - bound))
    return targets
