"""Keeping a population diverse."""

import numpy as np
from overrides import override

from eckity_like.core.batch import Batch
from eckity_like.core.breeder import Breeder
from eckity_like.core.subpopulation import Subpopulation


class CrowdingBreeder(Breeder):
    """Everyone has one child, which takes its own parent's place unless it is worse or a clone of someone else.

    No individual can crowd out the others, so the population stays diverse, and it needs no elites.
    Mates are paired at random, unless the subpopulation names ``selection_methods`` to choose them.

    Examples
    --------
    >>> import eckity_like as ek
    >>> ones = ek.Subpopulation(lambda ind: sum(ind.vector), ek.GABitStringVectorCreator(20), higher_is_better=True)
    >>> algo = ek.SimpleEvolution(ones, breeder=CrowdingBreeder(), max_generation=40, random_seed=0).evolve()
    >>> algo.best_of_run_.get_pure_fitness(), len({tuple(ind.vector) for ind in ones.individuals})
    (20.0, 200)
    """

    @override
    def breed_batch(self, subpopulation: Subpopulation) -> Batch:
        batch, size, arity = subpopulation.batch, subpopulation.population_size, subpopulation.group_size()
        rows = self.rng.permutation(batch.best_rows(size, self.rng))
        parents = batch.take(np.resize(rows, size))
        if subpopulation.selection_methods is None or arity == 1:
            groups, firsts = batch.take(np.resize(rows, size + -size % arity)), np.arange(size)
        else:
            mates = subpopulation.select_parents(size * (arity - 1))
            groups = parents.concatenate(mates).take(np.arange(size * arity).reshape(arity, size).T.ravel())
            firsts = np.arange(size) * arity
        return parents.concatenate(subpopulation.vary(groups).take(firsts))

    @override
    def choose_survivors(self, subpopulation: Subpopulation, contenders: Batch) -> Batch:
        size, keys = len(contenders) // 2, contenders.keys
        rows, winners = np.arange(size), (keys[size:] <= keys[:size]).nonzero()[0]
        if len(winners):
            fingerprints = contenders.genomes.take(np.concatenate([rows, size + winners])).fingerprints()
            firsts = np.unique(fingerprints, return_index=True)[1]
            rows[winners[firsts[firsts >= size] - size]] += size
        return contenders.take(rows)
