"""Making generation 0 from creators and seeds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.creator import Creator
from eckity_like.core.fitness import Direction
from eckity_like.core.genomes import Genomes, pack
from eckity_like.core.individual import Individual
from eckity_like.core.operator import GeneticOperator


def first_genomes(
    creators: Sequence[Creator], shares: Sequence[float], seeds: Sequence[Any], size: int, direction: Direction
) -> Genomes:
    """Return ``size`` genomes: the seeds, and then each creator's share of the rest."""
    # One is made even if the seeds fill every place: it shows the rules that they must keep.
    ends = np.rint(np.cumsum(shares) * max(size - len(seeds), 1))
    counts = np.diff(ends, prepend=0).astype(int).tolist()
    first, *rest = [creator.create_genomes(n, direction) for creator, n in zip(creators, counts, strict=True) if n]
    genomes = first.concatenate(rest)
    if rest and (invalid := genomes.first_invalid()):
        raise ValueError(f"Subpopulation: all creators must keep the first one's rules, but {invalid[1]}.")
    if not len(seeds):
        return genomes
    seeded = genomes.repack([_as_seed(creators[0], index, seed) for index, seed in enumerate(seeds)])
    if invalid := seeded.first_invalid():
        raise ValueError(f"Subpopulation: individuals[{invalid[0]}] is invalid: {invalid[1]}.")
    return seeded.concatenate([genomes]).take(np.arange(size))


def _as_seed(creator: Creator, index: int, seed: Any) -> Individual:
    try:
        return creator.as_seed(seed)
    except ValueError as error:
        raise ValueError(f"Subpopulation: individuals[{index}] is invalid: {error}") from None


class CopiesOf(Creator):
    """Stands in for a creator where there are only seeds."""

    def __init__(self, seeds: Sequence[Any]) -> None:
        self.seeds = seeds

    @override
    def create_batch(self, n_individuals: int) -> Any:
        if not all(isinstance(seed, Individual) for seed in self.seeds):
            raise ValueError("Subpopulation: with no creator to build them, individuals must be Individual objects.")
        return pack([self.seeds[index % len(self.seeds)].clone() for index in range(n_individuals)])

    @override
    def default_operators(self, genomes: Genomes) -> list[GeneticOperator]:
        raise ValueError("A Subpopulation with no creator needs operators_sequence=[...].")
