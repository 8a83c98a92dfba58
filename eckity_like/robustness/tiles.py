"""The search behind `QueryAttack`, over bits that put each value of an image at its least or its most."""

import math
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
from overrides import override

from eckity_like.algorithms.sampling import SamplingAlgorithm, genes_of
from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.options import RunOptions
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.genomes.vector.creators import GABitStringVectorCreator
from eckity_like.genomes.vector.storage import VectorGenomes
from eckity_like.robustness.images import spatial_axes

_STRIPED = 8
_MUTANTS = 31
_FIRST_TILES = 16


class StripeCreator(GABitStringVectorCreator):
    """Makes vertical stripes, with a random bit for each column and channel."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(math.prod(shape))
        self.shape = shape

    @override
    def create_batch(self, n_individuals: int) -> Any:
        return stripes(self.shape, n_individuals, self.rng)


class TileSearch(SamplingAlgorithm):
    """Mutates a parent in tiles that do not overlap, and crosses all the mutants that helped into the next parent.

    A sweep tries every tile of one grid. A round starts from stripes, sweeps ever finer grids, and ends with two
    sweeps of single values. The first of those shows how far each class can be raised, and the second raises the most
    promising. On a linear model, that is the exact optimum. Each later round aims at another class.

    It needs ``details["odds"]``: the log-odds of each class against the right one, which is ``column``.
    """

    _parent: Array
    # The sides of the sweeps that this round has left, and the tiles that this sweep has left.
    _sides: list[int]
    _waiting: Array
    # For each class, the log-odds that it would have with all the changes of this sweep that help it.
    _reach: Array

    def __init__(self, shape: tuple[int, ...], column: int, **options: Unpack[RunOptions]) -> None:
        super().__init__(Subpopulation(None, StripeCreator(shape), higher_is_better=True), **options)
        self.shape = shape
        self.column = column

    @override
    def size_for(self, length: int) -> int:
        return _STRIPED

    @override
    def start_from(self, populations: Sequence[Batch]) -> None:
        self._rounds = 0
        # With no aim, each generation follows the class that then looks best.
        self._aim: int | None = None
        self._start_round(genes_of(populations[0])[populations[0].best_row()])

    @override
    def sample(self, population: Batch) -> Batch:
        if len(self._waiting):
            others = self._parent ^ (self._changes == self._waiting[:_MUTANTS, None])
        else:
            others = stripes(self.shape, _STRIPED, self.rng)
        # The parent has no score yet, as it came of a crossover.
        return self.offspring(population, np.vstack([self._parent, others]))

    @override
    def survivors(self, contenders: Batch) -> Batch:
        odds, others = contenders.details["odds"], genes_of(contenders)[1:]
        if len(self._waiting):
            self._cross(odds[0], odds[1:] - odds[0], others)
            self._waiting = self._waiting[_MUTANTS:]
            if not len(self._waiting) and self._sides:
                self._start_sweep()
        else:
            self._rounds += 1
            rivals = [int(column) for column in np.argsort(-self._reach, kind="stable") if column != self.column]
            self._aim = rivals[self._rounds % len(rivals)]
            self._start_round(others[odds[1:, self._aim].argmax()])
        return contenders

    def _cross(self, odds: Array, gains: Array, mutants: Array) -> None:
        gains[:, self.column] = 0
        possible = np.maximum(gains, 0).sum(axis=0)
        self._reach = (self._reach if len(self._reach) else odds) + possible
        helped = gains[:, (odds + possible).argmax() if self._aim is None else self._aim] > 0
        if not gains.any():
            helped = self.rng.random(len(gains)) < 0.5  # drift across the plateau
        self._parent = self._parent ^ (mutants[helped] != self._parent).any(axis=0)

    def _start_round(self, parent: Array) -> None:
        self._parent, self._sides = parent, [*tile_sides(self.shape), 1]
        self._start_sweep()

    def _start_sweep(self) -> None:
        tiles = tiling(self.shape, self._sides.pop(0), self.rng)
        if not self._sides:
            self._aim = int(self._reach.argmax())
        sizes = np.bincount(tiles)
        # A mutant sets its whole tile to the bit that is rarer there. This names the tile of each bit that changes.
        rarer = np.bincount(tiles, self._parent) + self.rng.uniform(-0.25, 0.25, len(sizes)) < sizes / 2
        self._changes = np.where(rarer[tiles] != self._parent, tiles, -1)
        self._waiting = self.rng.permutation(len(sizes))
        self._reach = np.empty(0)

    @override
    def _can_search(self, genomes: VectorGenomes) -> bool:
        return genomes.ranges.binary


def stripes(shape: tuple[int, ...], count: int, rng: np.random.Generator) -> Array:
    """Return ``count`` flattened images of bits that are constant down each column."""
    down, *across = spatial_axes(shape)
    drawn = [1 if across and axis == down else size for axis, size in enumerate(shape)]
    return np.broadcast_to(rng.integers(2, size=(count, *drawn), dtype=np.uint8), (count, *shape)).reshape(count, -1)


def tile_sides(shape: tuple[int, ...]) -> list[int]:
    """Return the sides of tiles that shrink to a quarter at each step, and end at 1."""
    lengths = [shape[axis] for axis in spatial_axes(shape) if shape[axis] > 1] or [1]
    area, sides = math.prod(lengths) / _FIRST_TILES, []
    while (side := round(area ** (1 / len(lengths)))) > 1:
        sides.append(side)
        area /= 4
    return [*sides, 1]


def tiling(shape: tuple[int, ...], side: int, rng: np.random.Generator) -> Array:
    """Number the tile of each value, on a randomly shifted grid. Each channel has its own tiles."""
    tiles, spatial = np.zeros((), np.int32), spatial_axes(shape)
    for axis, size in enumerate(shape):
        along = (np.arange(size) + rng.integers(side)) // side if axis in spatial else np.arange(size)
        tiles = np.add.outer(tiles * (along[-1] + 1), along)
    return tiles.ravel()
