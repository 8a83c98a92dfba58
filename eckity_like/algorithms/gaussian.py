"""What the evolution strategies share: Gaussian steps in a `Box`, whose size starts at ``sigma``."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from overrides import override

from eckity_like.algorithms.box import Box
from eckity_like.algorithms.sampling import SamplingAlgorithm, genes_of
from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.checks import check_number, refuse


def geometric_mean(steps: Array) -> float:
    """Sum up step sizes in one figure."""
    return math.exp(np.add.reduce(np.log(steps), axis=None) / steps.size)


class GaussianSearch(SamplingAlgorithm):
    """Base of the algorithms that mutate by Gaussian steps.

    A subclass keeps the genes of each population that it returns in ``_genes``, which shows what users have edited.
    """

    sigma: float
    _box: Box
    _genes: Array

    @override
    def start_search(self) -> None:
        super().start_search()
        check_number(self, "sigma", 0, 1)
        if self.sigma == 0:
            refuse(self, "sigma", "a positive share of each gene's range", self.sigma)
        genomes: Any = self.subpopulation.batch.genomes
        self._box, self._genes = Box(genomes.ranges), genomes.genes

    def _former_rows(self, population: Batch) -> Array | None:
        """Return the row of ``_genes`` that each individual had, or -1 for a newcomer; None if nothing was edited."""
        genes = self._checked(population.genomes).genes
        if genes is self._genes or np.array_equal(genes, self._genes):
            return None
        rows = {former.tobytes(): row for row, former in enumerate(self._genes)}
        return np.array([rows.get(current.tobytes(), -1) for current in genes])


class CentredSearch(GaussianSearch):
    """Base of those that sample around one centre, ``_mean``."""

    _mean: Array

    @property
    def mean_(self) -> list[float]:
        """The genes at the centre of the distribution: with a noisy fitness, a better answer than any one sample."""
        return list(self._box.genes(self._mean[None])[0].tolist())

    @override
    def start_search(self) -> None:
        super().start_search()
        if self.subpopulation.population_size < 2:
            refuse(self, "population_size", "at least 2", self.subpopulation.population_size)
        self._mean = self._box.points(self._genes[0])

    @override
    def start_from(self, populations: Sequence[Batch]) -> None:
        self._genes = genes_of(populations[0])
        self._mean = self._box.points(self._genes[populations[0].keys[: self.subpopulation.n_seeds or None].argmin()])

    def _follow_edits(self, population: Batch) -> None:
        """Move the centre to the population's best, if a user has put it there."""
        rows = self._former_rows(population)
        if rows is not None and rows[best := population.best_row()] < 0:
            self._mean = self._box.points(genes_of(population)[best], self._mean)
