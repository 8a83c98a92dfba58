"""Crossovers that keep each gene at its position."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array, distinct_below
from eckity_like.core.checks import check_integer, check_number
from eckity_like.genomes.vector.operator import PairCrossover, VectorOperator, clipped
from eckity_like.genomes.vector.storage import VectorGenomes


class VectorKPointsCrossover(VectorOperator):
    """Cuts the parents at ``k`` places and exchanges every other segment.

    Parameters
    ----------
    probability : float, default=1.0
        The chance that a group is crossed.
    arity : int, default=2
        The number of parents. With more than two, each takes the segments of the next.
    k : int, default=1
        The number of distinct cuts, fewer than the number of genes.
    events : list of str, optional
        Names of further events that it may publish.
    """

    k: int = 1
    arity: int = 2
    _crosses = True

    def __init__(
        self, probability: float = 1.0, arity: int = 2, k: int = 1, events: Sequence[str] | None = None
    ) -> None:
        super().__init__(probability, arity, events)
        self.k = k

    @override
    def start_run(self) -> None:
        super().start_run()
        check_integer(self, "arity", 2)
        check_integer(self, "k")

    @override
    def check_genomes(self, genomes: Any) -> None:
        super().check_genomes(genomes)
        if isinstance(genomes, VectorGenomes) and self.k >= genomes.length:
            self._refuse(f"cannot make k={self.k} cuts in {genomes.length} gene(s). Lower k, or use UniformCrossover")

    @override
    def vary_genes(self, genes: Array, genomes: VectorGenomes) -> Array:
        length = genomes.length
        cuts = distinct_below(self.rng, length - 1, len(genes) // self.arity, self.k if self.k < length else length - 1)
        masks = _after_cut(length)
        after = masks.take(cuts.T, axis=0) if masks.flags.c_contiguous else masks[cuts.T]
        exchanged = after[0]
        for cut in range(1, len(after)):
            exchanged ^= after[cut]
        return _exchange(genes, exchanged, self.arity)


class UniformCrossover(PairCrossover):
    """Exchanges each gene between two parents with a fixed chance.

    Parameters
    ----------
    probability : float, default=1.0
        The chance that a pair is crossed.
    probability_for_each : float, default=0.5
        The chance that one gene is exchanged.
    """

    def __init__(self, probability: float = 1.0, probability_for_each: float = 0.5) -> None:
        self.probability = probability
        self.probability_for_each = probability_for_each

    @override
    def start_run(self) -> None:
        super().start_run()
        check_number(self, "probability_for_each", 0, 1)

    @override
    def vary_genes(self, genes: Array, genomes: VectorGenomes) -> Array:
        return _exchange(genes, _random_mask(self.rng, (len(genes) // 2, genomes.length), self.probability_for_each), 2)


class BlendCrossover(PairCrossover):
    """BLX-alpha: draws each float gene uniformly from the parents' interval, widened on both sides.

    Parameters
    ----------
    probability : float, default=1.0
        The chance that a pair is crossed.
    alpha : float, default=0.5
        The widening on each side, as a share of the distance between the parents.
    """

    _kinds = "f"

    def __init__(self, probability: float = 1.0, alpha: float = 0.5) -> None:
        self.probability = probability
        self.alpha = alpha

    @override
    def start_run(self) -> None:
        super().start_run()
        check_number(self, "alpha", 0)

    @override
    def vary_genes(self, genes: Array, genomes: VectorGenomes) -> Array:
        shares = self.rng.uniform(-self.alpha, 1 + self.alpha, (len(genes) // 2, genomes.length))
        return _move_together(genes, shares, genomes)


class SimulatedBinaryCrossover(PairCrossover):
    """SBX: spreads two float children about their parents' mean, as one-point crossover spreads bits.

    The two children then exchange each crossed gene with chance 0.5. Genes are clipped to their bounds.

    Parameters
    ----------
    probability : float, default=1.0
        The chance that a pair is crossed.
    eta : float, default=15.0
        The larger it is, the nearer children stay to their parents.
    probability_for_each : float, default=0.5
        The chance that one gene is crossed.
    """

    _kinds = "f"

    def __init__(self, probability: float = 1.0, eta: float = 15.0, probability_for_each: float = 0.5) -> None:
        self.probability = probability
        self.eta = eta
        self.probability_for_each = probability_for_each

    @override
    def start_run(self) -> None:
        super().start_run()
        check_number(self, "eta", 0)
        check_number(self, "probability_for_each", 0, 1)

    @override
    def vary_genes(self, genes: Array, genomes: VectorGenomes) -> Array:
        rng, shape = self.rng, (len(genes) // 2, genomes.length)
        draws = random_words(rng, genes.size // 8 + 1, "<u2")[: genes.size // 2]
        shares = _sbx_shares(self.eta).take(draws >> 2).reshape(shape)
        shares *= _random_mask(rng, shape, self.probability_for_each)
        return _move_together(genes, shares, genomes)


@lru_cache(maxsize=8)
def _sbx_shares(eta: float) -> Array:
    """Return 2**14 even quantiles of how far a child moves toward the other parent. Looking up beats a power."""
    contractions = ((np.arange(2**12) + 0.5) / 2**12) ** (1 / (eta + 1))
    spreads = np.concatenate([contractions, 1 / contractions])
    return 0.5 + 0.5 * np.concatenate([spreads, -spreads])


def random_words(rng: np.random.Generator, count: int, dtype: str) -> Array:
    """Draw ``count`` words of 64 bits, cut into smaller integers."""
    return np.asarray(rng.bit_generator.random_raw(count).astype("<u8", copy=False).view(dtype))


def _random_mask(rng: np.random.Generator, shape: tuple[int, int], chance: float) -> Array:
    if chance != 0.5:
        return rng.random(shape) < chance
    count = shape[0] * shape[1]
    return np.unpackbits(random_words(rng, count // 64 + 1, "u1"), count=count).view(bool).reshape(shape)


@lru_cache(maxsize=8)
def _after_cut(length: int) -> Array:
    """Return a matrix whose row c is true after position c: copying a mask beats computing it."""
    # A large one stays an overlapping view of 2 * length bytes.
    masks: Array = np.ndarray((length, length), bool, bytes(length) + b"\1" * length, length - 1, (-1, 1))
    return masks.copy() if length <= 256 else masks


def _exchange(genes: Array, exchanged: Array, arity: int) -> Array:
    """Give each member of a group the next member's genes where the group's mask is true."""
    partners = genes.take(_next_in_group(len(genes), arity), axis=0)
    exchanged = exchanged.repeat(arity, axis=0)
    if genes.dtype == object:
        return np.where(exchanged, partners, genes)
    # Bit arithmetic has no branches to mispredict, and is many times as fast as numpy.where.
    own, result = (genes, partners) if genes.dtype.kind != "f" else (genes.view(np.int64), partners.view(np.int64))
    result ^= own
    result *= exchanged.view(np.uint8)
    result ^= own
    return partners


@lru_cache(maxsize=128)
def _next_in_group(count: int, arity: int) -> Array:
    rows = np.arange(1, count + 1)
    rows[arity - 1 :: arity] -= arity
    return rows


def _move_together(genes: Array, shares: Array, genomes: VectorGenomes) -> Array:
    """Move each of a pair the given share of the way to the other."""
    children = genes.take(_next_in_group(len(genes), 2), axis=0)
    children -= genes
    children *= shares.repeat(2, axis=0)
    children += genes
    return clipped(children, genomes)
