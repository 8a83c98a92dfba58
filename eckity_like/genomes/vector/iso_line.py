"""Variation along the line through two parents. It is compiled, so only those who use it load Numba."""

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_number
from eckity_like.core.compilation import kernel
from eckity_like.genomes.vector.crossovers import random_words
from eckity_like.genomes.vector.operator import PairCrossover
from eckity_like.genomes.vector.storage import VectorGenomes

# How many times the largest noise is the smallest.
_SCALES = 100.0
# The distance that equal parents count as having, so that their children differ from them.
_LEAST_DISTANCE = 0.01


class IsoLineCrossover(PairCrossover):
    """Moves each parent along the line through both, and adds noise to every gene (Vassiliades and Mouret, 2018).

    Unlike the paper's, the draws are uniform, and the noise needs no tuning: it follows the parents' distance, times
    a factor from 0.01 to 1 that is drawn for each child. Genes are clipped to their bounds.

    Parameters
    ----------
    probability : float, default=1.0
        The chance that a pair is varied.
    line : float, default=0.8
        The longest move towards the other parent or away from it, as a share of their distance.
    noise : float, default=1.0
        The most noise, as a multiple of the parents' mean distance in a gene, with each gene's range as its unit.
    """

    _kinds = "f"
    _needs_bounds = True

    def __init__(self, probability: float = 1.0, line: float = 0.8, noise: float = 1.0) -> None:
        self.probability = probability
        self.line = line
        self.noise = noise

    @override
    def start_run(self) -> None:
        super().start_run()
        check_number(self, "line", 0)
        check_number(self, "noise", 0)

    @override
    def vary_genes(self, genes: Array, genomes: VectorGenomes) -> Array:
        rng, children = self.rng, np.empty(genes.shape)
        # A byte for each gene costs a tenth of what a normal deviate does.
        noise = random_words(rng, genes.size // 8 + 1, "i1")[: genes.size].reshape(genes.shape)
        bounds = genomes.low.astype(float), genomes.high.astype(float)
        _vary(genes, *bounds, float(self.line), float(self.noise), rng.random((len(genes), 2)), noise, children)
        return children


@kernel
def _vary(
    genes: Array, low: Array, high: Array, line: float, most_noise: float, draws: Array, noise: Array, children: Array
) -> None:
    spans, distance = high - low, 0.0
    weights = np.where(spans > 0, 1 / (spans * len(spans)), 0.0)
    for row in range(len(genes)):
        own, other, child = genes[row], genes[row ^ 1], children[row]
        if not row % 2:
            distance = _LEAST_DISTANCE
            for gene in range(len(own)):
                distance += abs(other[gene] - own[gene]) * weights[gene]
        share = line * (2 * draws[row, 0] - 1)
        scale = most_noise * distance / 127.5 * np.exp(-np.log(_SCALES) * draws[row, 1])
        for gene in range(len(own)):
            step = share * (other[gene] - own[gene]) + scale * spans[gene] * (noise[row, gene] + 0.5)
            child[gene] = min(max(own[gene] + step, low[gene]), high[gene])
