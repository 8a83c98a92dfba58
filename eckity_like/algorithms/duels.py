"""What differential evolution and the swarms share: each individual keeps its place until a trial beats it."""

from abc import abstractmethod
from typing import Any

import numpy as np
from overrides import override

from eckity_like.algorithms.sampling import SamplingAlgorithm, genes_of
from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.checks import refuse
from eckity_like.core.compilation import helper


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
        self._checked(population.genomes)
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


def bounds_of(batch: Batch) -> Array:
    """Return a row of lower bounds and one of upper bounds, in the one form that the kernels are compiled for."""
    genomes: Any = batch.genomes
    return np.array((genomes.low, genomes.high), float)


@helper
def within(target: float, origin: float, low: float, high: float) -> float:
    """Return ``target`` or, if it is out of bounds, the point halfway between ``origin`` and the bound.

    Clipping would pile genes up on the bound, where they no longer differ and so no longer move.
    """
    if low <= target <= high:
        return target
    bound = high if target > high else low
    return bound + (0.5 * origin - 0.5 * bound)


@helper
def other(draw: float, count: int, first: int, second: int, third: int) -> int:
    """Turn a uniform draw into an index below ``count`` that is none of three, or into any if there is no other.

    The three may repeat, and so stand for fewer.
    """
    has_second, has_third = second != first, third != first and third != second
    free = count - 1 - has_second - has_third
    if free < 1:
        return int(draw * count)
    place = index = int(draw * free)
    for _ in range(3):
        index = place + (first <= index) + (has_second and second <= index) + (has_third and third <= index)
    return index
