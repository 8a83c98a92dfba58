"""The creator of mixed variables."""

import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.checks import refuse
from eckity_like.core.component import check_parameters
from eckity_like.core.creator import Creator
from eckity_like.core.genomes import Genomes
from eckity_like.core.individual import Individual
from eckity_like.core.operator import GeneticOperator
from eckity_like.genomes.mixed.genes import Gene
from eckity_like.genomes.mixed.individual import MixedIndividual
from eckity_like.genomes.mixed.operators import MixedCrossover, MixedMutation
from eckity_like.genomes.mixed.space import Space
from eckity_like.genomes.mixed.storage import MixedGenomes


class MixedCreator(Creator):
    """Makes individuals of named genes, each of its own kind.

    The first generation is a Latin hypercube: however small it is, it covers each gene's range evenly.

    Parameters
    ----------
    genes : dict of str to Float, LogFloat, Integer or Choice
        The genes, by name.

    Examples
    --------
    >>> import eckity_like as ek
    >>> creator = MixedCreator({"n": ek.Integer(1, 9), "word": ek.Choice(["one", "three", "eleven"])})
    >>> misfit = ek.Subpopulation(lambda ind: abs(ind["n"] - 5) + abs(len(ind["word"]) - 5), creator)
    >>> ek.SimpleEvolution(misfit, max_generation=5, random_seed=0).evolve().execute()
    {'n': 5, 'word': 'three'}
    """

    _space: Space | None = None

    def __init__(self, genes: Mapping[str, Gene]) -> None:
        self.genes = genes

    @override
    def start_run(self) -> None:
        super().start_run()
        if not (isinstance(self.genes, Mapping) and self.genes and all(isinstance(name, str) for name in self.genes)):
            refuse(self, "genes", 'a dict with text as keys, such as {"x": Float(0, 1)}', self.genes)
        for name, gene in self.genes.items():
            if not isinstance(gene, Gene):
                refuse(self, f"gene {name!r}", "a Float, LogFloat, Integer or Choice", gene)
            if complaint := gene.complaint():
                raise ValueError(f"{type(self).__name__}: gene {name!r}, {gene!r}, needs {complaint}.")

    @override
    def create_batch(self, n_individuals: int) -> Any:
        space, rng = self._current_space(), self.rng
        strata = rng.permuted(np.arange(n_individuals)[:, None].repeat(len(space.genes), axis=1), axis=0)
        shares = (strata + rng.random(strata.shape)) / n_individuals
        return MixedGenomes(space.from_search_scale(space.box.low + shares * (space.box.high - space.box.low)), space)

    @override
    def default_operators(self, genomes: Genomes) -> list[GeneticOperator]:
        return [MixedCrossover(0.9), MixedMutation(0.5)]

    @override
    def as_seed(self, seed: Any) -> Individual:
        """Turn a dict with a value for every gene into an individual."""
        if isinstance(seed, MixedIndividual):
            return seed.clone()
        if not isinstance(seed, Mapping):
            raise ValueError(f"it must be a dict with a value for every gene, not {reprlib.repr(seed)}")
        space = self._current_space()
        return MixedIndividual(space, space.encode_all(seed))

    def _current_space(self) -> Space:
        check_parameters(self)
        if self._space is None or not self._space.has(self.genes):
            self._space = Space(self.genes)
        return self._space
