"""NSGA-II on subsets of features, for a high score and a small size."""

from collections.abc import Callable
from itertools import chain, combinations, islice
from typing import Any

import numpy as np
from overrides import override

from eckity_like.algorithms.nsga2 import NSGA2Evolution
from eckity_like.core.arrays import Array
from eckity_like.core.operator import GeneticOperator
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.genomes.vector.creators import GABitStringVectorCreator
from eckity_like.genomes.vector.crossovers import UniformCrossover

Subset = tuple[int, ...]
_MOST_MOVES = 100


class _Moves(GeneticOperator):
    """Adds, drops or swaps features until a subset is new and of a lawful size. Better ranks are added more often."""

    def __init__(self, orders: list[Array], most: int, seen: set[Subset]) -> None:
        self.orders, self.most, self.seen = orders, most, seen
        # Each ranking has an equal share, spread by Zipf's law, and blind chance has one more.
        chances = 1 / (np.argsort(orders, axis=1) + 3)
        self._chances = (chances / chances.sum(axis=1, keepdims=True)).sum(axis=0) + 1 / len(orders[0])

    @override
    def apply_batch(self, genomes: Any) -> Any:
        matrix = genomes.matrix.copy()
        for bits in matrix:
            for _ in range(bits.sum() - self.most):
                bits[self._draw(bits / self._chances)] = 0
            parent = bits.copy()
            for move in range(_MOST_MOVES):
                if bits.any() and subset_of(bits) not in self.seen:
                    break
                if move < 5:  # near neighbours first, and only then a walk
                    bits[:] = parent
                self._move(bits)
            self.seen.add(subset_of(bits))
        return matrix

    def _move(self, bits: Array) -> None:
        size, kind = int(bits.sum()), self.rng.random()
        add = size < len(bits) and (size <= 1 or kind < 0.65)
        drop = size >= self.most or (size > 0 and kind > 0.35)
        added = self._draw((1 - bits) * self._chances) if add else None
        # A large subset would shrink too slowly one feature at a time.
        for _ in range(drop if add else max(1, int((size / 2 + 1) ** self.rng.random()))):
            bits[self._draw(bits / np.sqrt(self._chances))] = 0
        if added is not None:
            bits[added] = 1

    def _draw(self, weights: Array) -> int:
        totals = weights.cumsum()
        return int(totals.searchsorted(self.rng.random() * totals[-1], "right"))


def subset_of(bits: Array) -> Subset:
    """Return the positions of the ones."""
    return tuple(bits.nonzero()[0].tolist())


def all_subsets(n_features: int, most: int, budget: int) -> list[Subset] | None:
    """Return every subset of one to ``most`` features, or None if there are more than ``budget``."""
    every = chain.from_iterable(combinations(range(n_features), size) for size in range(1, most + 1))
    subsets = list(islice(every, budget + 1))
    return subsets if len(subsets) <= budget else None


def evolve_subsets(
    score: Callable[[list[Subset]], list[float]], orders: list[Array], most: int, budget: int, size: int, seed: int
) -> None:
    """Call ``score`` on lists of new subsets, until ``budget`` are done or it returns fewer scores than were asked.

    The first generation holds the heads of the ``orders``, of sizes from 1 to ``most``.
    """
    n_features = len(orders[0])
    lengths = np.unique(np.concatenate([np.geomspace(1, most, 12).round(), np.arange(min(most, 6)) + 1]).astype(int))
    # The first order's come first, in case the budget or the time is short.
    heads = list(dict.fromkeys(tuple(sorted(order[:length].tolist())) for order in orders for length in lengths))
    scores = dict(zip(heads, score(heads[:budget]), strict=False))
    if len(scores) < len(heads):
        return

    def merit(head: Subset) -> tuple[int, float]:
        rivals = sum(scores[other] >= scores[head] for other in heads if len(other) <= len(head))
        return (rivals, -scores[head]) if rivals else (len(heads) + 1, 0)  # NaN is not even as good as itself

    seeds = np.zeros((size, n_features), int)
    for bits, head in zip(seeds, sorted(heads, key=merit) * size, strict=False):
        bits[list(head)] = 1
    population = Subpopulation(
        None,
        GABitStringVectorCreator(n_features),
        operators_sequence=[UniformCrossover(0.4), _Moves(orders, most, set(scores))],
        population_size=size,
        individuals=seeds.tolist(),
        higher_is_better=[True, False],
    )
    algorithm = NSGA2Evolution(population, max_generation=budget, noisy=False, progress=False, random_seed=seed)
    while len(scores) < budget and not algorithm.finished:
        subsets = list(map(subset_of, algorithm.ask().matrix))
        new = [subset for subset in dict.fromkeys(subsets) if subset not in scores][: budget - len(scores)]
        found = score(new)
        if len(found) < len(new):
            return
        scores.update(zip(new, found, strict=True))
        algorithm.tell([(scores.get(subset, np.nan), len(subset)) for subset in subsets])
