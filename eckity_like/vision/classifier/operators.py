"""Small steps for trees of image regions, where a random change nearly always does harm."""

from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array, random_below
from eckity_like.genomes.tree.operators import TreeOperator
from eckity_like.programs.composition import assemble
from eckity_like.programs.machine import RETURNS
from eckity_like.programs.primitives import f_add, f_mul, f_sub


def rounded(numbers: Any, digits: int) -> Array:
    """Round to significant digits, so that the numbers also print short."""
    return np.array([float(f"{number:.{digits}g}") for number in numbers])


class NudgeMutation(TreeOperator):
    """Moves one ``Literal`` argument to a nearby value, or scales one weight: a region shifts or grows a little."""

    @override
    def apply_batch(self, genomes: Any) -> Any:
        rng, grower = self.rng, genomes.tree_rules.grower
        primitives, codes, values = grower.primitives, genomes.codes.copy(), genomes.values.copy()
        is_literal = np.array([symbol.kind == "literal" for symbol in primitives.symbols])
        places = (is_literal | primitives.is_constant)[codes].nonzero()[0]
        before = places.searchsorted(genomes.offsets)
        counts = np.diff(before)
        nodes = places[(before[:-1] + random_below(rng, counts, len(counts)))[counts > 0]]
        weights, literals = nodes[~is_literal[codes[nodes]]], nodes[is_literal[codes[nodes]]]
        values[weights] = rounded(values[weights] * rng.lognormal(0, 0.5, len(weights)), 2)
        # The values of a Literal have consecutive codes.
        moved = (codes[literals] + rng.choice([-2, -1, -1, 1, 1, 2], len(literals))).clip(0, len(is_literal) - 1)
        kinds = primitives.table[:, RETURNS]
        fits = is_literal[moved] & (kinds[moved] == kinds[codes[literals]])
        codes[literals[fits]], values[literals[fits]] = moved[fits], grower.values_for(rng, moved[fits])
        return genomes.with_nodes(codes, values)


class WeightedTermMutation(TreeOperator):
    """Turns a tree into ``tree + k * u`` or ``tree - k * u``, where u is a small new tree and k a short number."""

    @override
    def apply_batch(self, genomes: Any) -> Any:
        rng, grower, count = self.rng, genomes.tree_rules.grower, len(genomes)
        roots, room = np.zeros(count, int), grower.max_size - genomes.sizes() - 3
        smallest = grower.smallest(roots)
        depths = grower.least[0, 1] + random_below(rng, 2, count)
        codes, values, offsets = grower.grow(rng, roots, depths, depths, np.maximum(room, smallest))
        weight, times, plus, minus = assemble(grower.primitives, (0.0, f_mul, f_add, f_sub))[0]
        around, numbers = np.tile(np.array([weight, times, plus], np.int32), (count, 1)), np.zeros((count, 3))
        around[rng.random(count) < 0.5, 2], numbers[:, 0] = minus, rounded(rng.lognormal(-0.7, 0.8, count), 2)
        terms, extra = len(genomes.codes) + offsets, len(genomes.codes) + len(codes) + 3 * np.arange(count)
        starts = np.column_stack([genomes.offsets[:-1], extra, terms[:-1], extra + 1])
        ends = np.column_stack([genomes.offsets[1:], extra + 1, terms[1:], extra + 3])
        ends[room < smallest, 1:] = starts[room < smallest, 1:]
        return genomes.assemble(starts, ends, (np.append(codes, around), np.append(values, numbers)))
