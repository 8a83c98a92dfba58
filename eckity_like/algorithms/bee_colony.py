"""The artificial bee colony (Karaboga and Basturk, 2007)."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
from overrides import override

from eckity_like.algorithms.duels import DuellingAlgorithm, bounds_of, other, within
from eckity_like.algorithms.sampling import genes_of
from eckity_like.core.arrays import Array, random_below
from eckity_like.core.batch import Batch
from eckity_like.core.checks import check_integer
from eckity_like.core.compilation import kernel
from eckity_like.core.options import RunOptions
from eckity_like.core.population import Population
from eckity_like.core.subpopulation import Subpopulation


class ArtificialBeeColony(DuellingAlgorithm):
    """Improves float vectors one gene at a time, and abandons those that stop improving.

    The individuals are the food sources. In a generation each is visited by its employed bee, and as many
    onlookers choose sources by rank. A visit tries one gene nearer to, or further from, that of another source.
    All visits are scored together, and each source moves to its best one unless that is worse.

    Parameters
    ----------
    population : Subpopulation
        Float vectors with finite bounds. By default there are 20.
    limit : int, optional
        The fruitless visits after which a source's bee turns scout, and starts anew anywhere. One does so in a
        generation at most, and never that of the best source. By default the population size times the length.
    **options
        The run keywords of `Algorithm`. With no limit, the run has 2,000 generations.

    Examples
    --------
    >>> import eckity_like as ek
    >>> bowl = ek.BatchEvaluator(lambda x: ((x - 1) ** 2).sum(axis=1))
    >>> vectors = ek.Subpopulation(bowl, ek.GAFloatVectorCreator(3, bounds=(-5, 5)))
    >>> [round(x, 4) for x in ArtificialBeeColony(vectors, max_generation=100, random_seed=0).evolve().execute()]
    [1.0, 1.0, 1.0]
    """

    # The sources that the failures were counted for; where each pending visit goes; the source given up, or -1.
    checkpointed_attributes = ("_sources", "_failures", "_visited", "_abandoned")

    def __init__(
        self,
        population: Subpopulation | Sequence[Subpopulation] | Population,
        *,
        limit: int | None = None,
        **options: Unpack[RunOptions],
    ) -> None:
        super().__init__(population, **options)
        self.limit = limit

    @override
    def size_for(self, length: int) -> int:
        return 20

    @override
    def default_generations(self) -> int:
        return 2000

    @override
    def start_search(self) -> None:
        super().start_search()
        check_integer(self, "limit", optional=True)
        self._sources: Array = genes_of(self.subpopulation.batch)
        self._failures: Array = np.zeros(len(self._sources), int)
        self._visited: Array = np.zeros(0, int)
        self._abandoned = -1

    @override
    def trials(self, population: Batch, genes: Array) -> Batch:
        rng, (size, length) = self.rng, genes.shape
        ranking = population.best_rows(size, rng)
        # The better of two places in the ranking, which makes the chances fall linearly.
        onlookers = ranking[random_below(rng, size, (2, size)).min(axis=0)]
        self._visited = visited = np.concatenate([np.arange(size), onlookers])
        targets = genes.take(visited, axis=0)
        _visit(genes, visited, rng.random((2 * size, 3)), bounds_of(population), targets)
        failures = self._failures_of(genes)
        failures[ranking[0]] = 0
        self._abandoned = int(failures.argmax()) if failures.max() >= (self.limit or size * length) else -1
        if self._abandoned >= 0:
            targets[self._abandoned] = self._anywhere(population, 1)
        return self.offspring(population, targets, visited)

    @override
    def survivors(self, contenders: Batch) -> Batch:
        size, keys, genes = len(contenders) // 3, contenders.keys, genes_of(contenders)
        visits = np.bincount(self._visited)
        best_visits = size + np.lexsort((keys[size:], self._visited))[visits.cumsum() - visits]
        rows = np.where(keys[best_visits] <= keys[:size], best_visits, np.arange(size))
        failures = np.where(keys[best_visits] < keys[:size], 0, self._failures_of(genes[:size]) + visits)
        # An onlooker may have saved the source at the last moment.
        if self._abandoned >= 0 and failures[self._abandoned]:
            rows[self._abandoned], failures[self._abandoned] = size + self._abandoned, 0
        self._sources, self._failures = genes[rows], failures
        return contenders.take(rows)

    def _failures_of(self, genes: Array) -> Array:
        """Return each source's fruitless visits. One that a user has put in its place has had none."""
        if genes.shape != self._sources.shape:
            return np.zeros(len(genes), int)
        return np.asarray(self._failures * (genes == self._sources).all(axis=1))


@kernel
def _visit(genes: Array, visited: Array, draws: Array, bounds: Array, targets: Array) -> None:
    """Move one gene in each of ``targets``, which are copies of the visited sources."""
    size, length = genes.shape
    for bee in range(len(visited)):
        source, gene = visited[bee], int(draws[bee, 0] * length)
        own, foreign = genes[source, gene], genes[other(draws[bee, 1], size, source, source, source), gene]
        target = own + (2 * draws[bee, 2] - 1) * (own - foreign)
        targets[bee, gene] = within(target, own, bounds[0, gene], bounds[1, gene])
