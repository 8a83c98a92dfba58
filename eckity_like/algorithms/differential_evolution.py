"""Differential evolution (Storn and Price, 1997), and its adaptive form SHADE (Tanabe and Fukunaga, 2013)."""

from collections.abc import Sequence
from typing import Any, Literal, Unpack

import numpy as np
from overrides import override

from eckity_like.algorithms.duels import DuellingAlgorithm, genes_of, within_bounds
from eckity_like.core.arrays import Array, random_below
from eckity_like.core.batch import Batch
from eckity_like.core.checks import check_choice, check_number, refuse
from eckity_like.core.options import RunOptions
from eckity_like.core.population import Population
from eckity_like.core.subpopulation import Subpopulation

_MEMORY_SIZE = 6
# The spread of the draws about a remembered scale factor or crossover rate.
_SPREAD = 0.1
# The share of the population from which SHADE picks the individual to move towards.
_TOP_SHARE = 0.05


class DifferentialEvolution(DuellingAlgorithm):
    """Moves float vectors by the differences between others. A trial replaces its parent unless it is worse.

    Parameters
    ----------
    population : Subpopulation
        Float vectors with finite bounds. By default there are 10 for each gene, from 20 to 120.
    strategy : {"shade", "rand/1/bin", "best/1/bin"}, default="shade"
        SHADE moves each vector towards one of the best, and learns the next two parameters from the trials
        that succeed. The others add one difference to a random vector, or to the best.
    scale_factor : float, optional
        F, by which differences are multiplied: above 0 and at most 2, or 1 for SHADE, where it is only the first
        value. By default SHADE starts from 0.5, and the others draw it for each trial from 0.4 to 0.9.
    crossover_rate : float, optional
        CR, the chance that a gene comes from the mutant; one always does. For SHADE it is only the first value.
        By default 0.9, and 0.7 for SHADE.
    **options
        The run keywords of `Algorithm`. With no limit, the run has 1,000 generations.

    Examples
    --------
    >>> import eckity_like as ek
    >>> bowl = ek.BatchEvaluator(lambda x: ((x - 1) ** 2).sum(axis=1))
    >>> vectors = ek.Subpopulation(bowl, ek.GAFloatVectorCreator(3, bounds=(-5, 5)))
    >>> [round(x, 4) for x in DifferentialEvolution(vectors, max_generation=100, random_seed=0).evolve().execute()]
    [1.0, 1.0, 1.0]
    """

    # The memory has a row of scale factors and one of crossover rates, newest first; so has what the trials used.
    checkpointed_attributes = ("_memory", "_used", "_archive")

    def __init__(
        self,
        population: Subpopulation | Sequence[Subpopulation] | Population,
        *,
        strategy: Literal["shade", "rand/1/bin", "best/1/bin"] = "shade",
        scale_factor: float | None = None,
        crossover_rate: float | None = None,
        **options: Unpack[RunOptions],
    ) -> None:
        super().__init__(population, **options)
        self.strategy = strategy
        self.scale_factor = scale_factor
        self.crossover_rate = crossover_rate

    @override
    def size_for(self, length: int) -> int:
        return min(max(20, 10 * length), 120)

    @override
    def default_generations(self) -> int:
        return 1000

    @override
    def start_search(self) -> None:
        super().start_search()
        check_choice(self, "strategy", "shade", "rand/1/bin", "best/1/bin")
        check_number(self, "scale_factor", 0, 1 if self.strategy == "shade" else 2, optional=True)
        check_number(self, "crossover_rate", 0, 1, optional=True)
        if self.scale_factor == 0:
            refuse(self, "scale_factor", "above 0", self.scale_factor)
        first = [[self.scale_factor or 0.5], [0.7 if self.crossover_rate is None else self.crossover_rate]]
        self._memory: Array = np.array(first, float).repeat(_MEMORY_SIZE, axis=1)
        self._used: Array = np.empty((2, 0))
        self._archive: Array = genes_of(self.subpopulation.batch)[:0]

    @override
    def trials(self, population: Batch, genes: Array) -> Batch:
        rng, (size, length) = self.rng, genes.shape
        rows = np.arange(size)
        mutate = self._towards_the_top if self.strategy == "shade" else self._from_one_base
        mutants, rates = mutate(population, genes, rows)
        crossed = rng.random(genes.shape) < rates
        crossed[rows, random_below(rng, length, size)] = True
        return self.offspring(population, within_bounds(population, np.where(crossed, mutants, genes), genes))

    @override
    def survivors(self, contenders: Batch) -> Batch:
        size, keys = len(contenders) // 2, contenders.keys
        parents, trials = keys[:size], keys[size:]
        if self.strategy == "shade" and len(improved := (trials < parents).nonzero()[0]):
            self._learn(contenders, improved)
        return contenders.take(np.arange(size) + size * (trials <= parents))

    def _from_one_base(self, population: Batch, genes: Array, rows: Array) -> tuple[Array, Any]:
        """Return the mutants of rand/1 or best/1, and the crossover rate."""
        size = len(genes)
        plus = self._others(size, rows)
        minus = self._others(size, rows, plus) if size > 2 else rows
        base = population.best_row() if self.strategy == "best/1/bin" else self._others(size, rows, plus, minus)
        scale = self.scale_factor or self.rng.uniform(0.4, 0.9, (size, 1))
        rate = 0.9 if self.crossover_rate is None else self.crossover_rate
        return genes[base] + scale * (genes[plus] - genes[minus]), rate

    def _towards_the_top(self, population: Batch, genes: Array, rows: Array) -> tuple[Array, Any]:
        """Return the mutants of current-to-pbest/1, and their crossover rates."""
        rng, size = self.rng, len(genes)
        self._used = scales, rates = self._memory.take(random_below(rng, _MEMORY_SIZE, size), axis=1)
        # A Cauchy draw that is above zero, by inverting that part of its distribution.
        angles = rng.random(size) * np.arctan2(-_SPREAD, -scales)
        np.minimum(scales + _SPREAD * np.tan(angles + np.pi / 2), 1, out=scales)
        np.minimum(np.maximum(rates + rng.normal(0, _SPREAD, size), 0), 1, out=rates)
        top = population.keys.argsort(kind="stable")[random_below(rng, max(2, round(_TOP_SHARE * size)), size)]
        pool = np.concatenate([genes, self._archive])
        plus = self._others(size, rows)
        mutants = genes.take(top, axis=0) - genes
        mutants += genes.take(plus, axis=0) - pool.take(self._others(len(pool), rows, plus), axis=0)
        mutants *= scales[:, None]
        mutants += genes
        return mutants, rates[:, None]

    def _learn(self, contenders: Batch, improved: Array) -> None:
        """Archive the beaten parents, and remember the mean parameters of the trials that beat them."""
        genes, size = genes_of(contenders), len(contenders) // 2
        beaten = genes.take(improved, axis=0)
        self._archive = np.concatenate([beaten, self._archive])[:size]
        used = self._used.take(improved, axis=1)
        # A trial counts by the places that it gained, since differences of fitness may be infinite or not comparable.
        keys = contenders.keys
        places = np.sort(keys).searchsorted(keys)
        gains = (places[:size] - places[size:])[improved]
        # Lehmer means, which lean towards large values and so against premature convergence.
        means = (used * used) @ gains / np.maximum(used @ gains, 1e-300)
        self._memory = np.concatenate([means[:, None], self._memory[:, :-1]], axis=1)
