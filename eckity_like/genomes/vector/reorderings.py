"""Operators that rearrange genes, and so keep a permutation one."""

from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array, distinct_below
from eckity_like.genomes.vector.individuals import PermutationVector
from eckity_like.genomes.vector.operator import PairCrossover, VectorOperator
from eckity_like.genomes.vector.storage import VectorGenomes


class _Reordering(VectorOperator):
    _keeps_permutations = True
    _moves_genes = True

    def __init__(self, probability: float = 1.0) -> None:
        self.probability = probability

    def _two_places(self, n_rows: int, n_places: int) -> tuple[Array, Array]:
        """Draw two different places for each row, as columns, the lower first."""
        places = np.sort(distinct_below(self.rng, n_places, n_rows, min(2, n_places)), axis=1)
        return places[:, :1], places[:, -1:]


class SwapMutation(_Reordering):
    """Exchanges two genes, with the given ``probability`` for each individual."""

    @override
    def vary_genes(self, genes: Array, genomes: VectorGenomes) -> Array:
        first, last = self._two_places(*genes.shape)
        mutants, rows = genes.copy(), np.arange(len(genes))[:, None]
        mutants[rows, first], mutants[rows, last] = genes[rows, last], genes[rows, first]
        return mutants


class InversionMutation(_Reordering):
    """Reverses a stretch of two or more genes, with the given ``probability`` for each individual."""

    @override
    def vary_genes(self, genes: Array, genomes: VectorGenomes) -> Array:
        first, last = self._two_places(*genes.shape)
        places = np.arange(genomes.length)
        return _gather(genes, np.where((first <= places) & (places <= last), first + last - places, places))


class InsertionMutation(_Reordering):
    """Moves one gene to another position, with the given ``probability`` for each individual."""

    @override
    def vary_genes(self, genes: Array, genomes: VectorGenomes) -> Array:
        first, last = self._two_places(*genes.shape)
        places, rows = np.arange(genomes.length), np.arange(len(genes))[:, None]
        forward = self.rng.random(first.shape) < 0.5
        sources = places + ((first <= places) & (places <= last)) * np.where(forward, 1, -1)
        sources[rows, np.where(forward, last, first)] = np.where(forward, first, last)
        return _gather(genes, sources)


class _PermutationCrossover(_Reordering, PairCrossover):
    _kinds = "uif"

    @override
    def check_genomes(self, genomes: Any) -> None:
        super().check_genomes(genomes)
        if isinstance(genomes, VectorGenomes):
            self._values(genomes)

    @override
    def vary_genes(self, genes: Array, genomes: VectorGenomes) -> Array:
        values = self._values(genomes)
        own = genes.astype(np.intp) if values is None else values.searchsorted(genes)
        start, end = (cut.repeat(2, axis=0) for cut in self._two_places(len(genes) // 2, genomes.length + 1))
        children = self._cross(own, own[np.arange(len(own)) ^ 1], start, end)
        return children.astype(genes.dtype) if values is None else values[children]

    def _cross(self, own: Array, other: Array, start: Array, end: Array) -> Array:
        """Return children that keep ``own[start:end]``, from permutations of 0 to length - 1."""
        raise NotImplementedError

    def _values(self, genomes: VectorGenomes) -> Array | None:
        """Return the sorted values that are being ordered, or None if they are known to be 0 to length - 1."""
        if issubclass(genomes.individual_type, PermutationVector):
            return None
        ordered = np.sort(genomes.genes, axis=1)
        if (ordered != ordered[0]).any() or (ordered[0, 1:] == ordered[0, :-1]).any():
            self._refuse("needs every vector to be an order of the same distinct values. Use GAPermutationCreator")
        return np.asarray(ordered[0])


class OrderCrossover(_PermutationCrossover):
    """OX: a child keeps a stretch of one parent, and takes the rest in the other's order.

    Both the reading and the filling start after the stretch and wrap around. ``probability`` is the
    chance that a pair is crossed.
    """

    @override
    def _cross(self, own: Array, other: Array, start: Array, end: Array) -> Array:
        length = own.shape[1]
        places = np.arange(length)
        # Turned so that the stretch comes last, the child is the other's remaining genes and then the stretch.
        turn = _wrapped(places + end, length)
        own, other = _gather(own, turn), _gather(other, turn)
        kept = places >= length - (end - start)
        own[~kept] = other[~_gather(_by_value(own, kept), other)]
        return _gather(own, _wrapped(places + (length - end), length))


class PartiallyMappedCrossover(_PermutationCrossover):
    """PMX: a child keeps a stretch of one parent, and takes the rest from the other's positions.

    A gene that the stretch already has is replaced by following the mapping between the two parents'
    stretches. ``probability`` is the chance that a pair is crossed.
    """

    @override
    def _cross(self, own: Array, other: Array, start: Array, end: Array) -> Array:
        places = np.arange(own.shape[1])
        kept = (start <= places) & (places < end)
        taken, mapping = _by_value(own, kept).ravel(), _by_value(own, other).ravel()
        children = np.where(kept, own, other)
        offsets = np.arange(0, own.size, own.shape[1])[:, None]
        clashes = (~kept & taken[other + offsets]).ravel().nonzero()[0]
        flat, offsets = children.ravel(), clashes - clashes % own.shape[1]
        while len(clashes):
            flat[clashes] = replacements = mapping[offsets + flat[clashes]]
            still = taken[offsets + replacements]
            clashes, offsets = clashes[still], offsets[still]
        return children


def _gather(matrix: Array, columns: Array) -> Array:
    """Pick ``columns`` from each row: take_along_axis, at a third of its cost."""
    return np.asarray(matrix.take(columns + np.arange(0, matrix.size, matrix.shape[1])[:, None]))


def _by_value(permutations: Array, by_place: Array) -> Array:
    """Rearrange what is known of each position into what is known of the value that stands there."""
    result = np.empty(by_place.size, by_place.dtype)
    result[permutations + np.arange(0, by_place.size, by_place.shape[1])[:, None]] = by_place
    return result.reshape(by_place.shape)


def _wrapped(places: Array, length: int) -> Array:
    return np.asarray(places - (places >= length) * length)
