"""Crossover and mutation that treat each gene according to its kind."""

from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array, random_below
from eckity_like.core.checks import check_number
from eckity_like.core.operator import GeneticOperator
from eckity_like.genomes.mixed.space import Space
from eckity_like.genomes.mixed.storage import MixedGenomes
from eckity_like.genomes.vector.crossovers import BlendCrossover, UniformCrossover
from eckity_like.genomes.vector.mutations import PolynomialMutation


class _MixedOperator(GeneticOperator):
    @override
    def check_genomes(self, genomes: Any) -> None:
        if not isinstance(genomes, MixedGenomes):
            kind = type(genomes[0]).__name__
            raise ValueError(f"{type(self).__name__} works on what MixedCreator makes, not on {kind} individuals.")


class MixedCrossover(_MixedOperator):
    """Exchanges each choice between two parents with chance 0.5, and blends their numbers.

    Numbers are blended as by `BlendCrossover`: log-floats by their logarithms, and integers with rounding.

    Parameters
    ----------
    probability : float, default=1.0
        The chance that a pair is crossed.
    alpha : float, default=0.5
        How far beyond its parents a number may fall, as a share of the distance between them.
    """

    arity: int = 2

    def __init__(self, probability: float = 1.0, alpha: float = 0.5) -> None:
        self.probability = probability
        self.alpha = alpha

    @override
    def start_run(self) -> None:
        super().start_run()
        check_number(self, "alpha", 0)

    @override
    def apply_batch(self, genomes: Any) -> Any:
        genes, space = genomes.genes, genomes.space
        points = space.to_search_scale(genes)
        blended = BlendCrossover(alpha=self.alpha).vary_genes(points, space.box)
        # Where parents agree, the way back from a logarithm must not change a digit.
        numbers = np.where(blended == points, genes, space.from_search_scale(blended))
        return genomes.with_genes(np.where(space.unordered, UniformCrossover().vary_genes(genes, space.box), numbers))


class MixedMutation(_MixedOperator):
    """Changes at least one gene: a choice becomes another, and a number takes a step.

    The steps are those of `PolynomialMutation`. A log-float takes them in its logarithm, and an integer
    moves by at least one.

    Parameters
    ----------
    probability : float, default=1.0
        The chance that an individual is mutated.
    eta : float, default=10.0
        The larger it is, the smaller the steps.
    probability_for_each : float, optional
        The chance that one gene is changed. By default one over the number of genes that can change.
    """

    def __init__(self, probability: float = 1.0, eta: float = 10.0, probability_for_each: float | None = None) -> None:
        self.probability = probability
        self.eta = eta
        self.probability_for_each = probability_for_each

    @override
    def start_run(self) -> None:
        super().start_run()
        check_number(self, "eta", 0)
        check_number(self, "probability_for_each", 0, 1, optional=True)

    @override
    def apply_batch(self, genomes: Any) -> Any:
        space, free, rng = genomes.space, genomes.space.free, self.rng
        if not len(free):
            return genomes
        chance = 1 / len(free) if self.probability_for_each is None else self.probability_for_each
        draws = rng.random((len(genomes), len(free)))
        rows, places = (draws <= np.maximum(draws.min(axis=1, keepdims=True), chance)).nonzero()
        mutants, columns = genomes.genes.copy(), free[places]
        mutants[rows, columns] = self._new_values(mutants[rows, columns], columns, space)
        return genomes.with_genes(mutants)

    def _new_values(self, old: Array, columns: Array, space: Space) -> Array:
        low, high, points = space.low[columns], space.high[columns], space.to_search_scale(old, columns)
        moved = PolynomialMutation(eta=self.eta).new_values(points, columns, space.box)
        numbers = space.from_search_scale(moved, columns)
        upwards = (old == low) | ((moved > points) & (old < high))
        numbers += (space.whole[columns] & (numbers == old)) * np.where(upwards, 1, -1)
        unordered = space.unordered[columns]
        n_others = high[unordered]
        numbers[unordered] = (old[unordered] + 1 + random_below(self.rng, n_others, len(n_others))) % (n_others + 1)
        return numbers
