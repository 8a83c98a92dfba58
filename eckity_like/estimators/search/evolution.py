"""A (mu + lambda) evolution that spends an exact budget on distinct candidates."""

from collections.abc import Callable, Hashable
from itertools import islice
from typing import Any

import numpy as np
from overrides import override
from threadpoolctl import ThreadpoolController

from eckity_like.algorithms.breeders import MuPlusLambdaBreeder
from eckity_like.algorithms.simple_evolution import SimpleEvolution
from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.operator import GeneticOperator
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.estimators.search.space import Candidate, ParameterSpace, identity
from eckity_like.estimators.search.surrogate import Surrogate
from eckity_like.genomes.mixed.creator import MixedCreator
from eckity_like.genomes.mixed.operators import MixedCrossover, MixedMutation
from eckity_like.selection.ranked import TournamentSelection

# The offspring that are bred for each one that is scored.
_BROOD = 50


class _Immigration(GeneticOperator):
    """Replaces individuals by random ones."""

    def __init__(self, probability: float, creator: MixedCreator) -> None:
        self.probability = probability
        self.creator = creator

    @override
    def apply_batch(self, genomes: Any) -> Any:
        return genomes.with_genes(self.creator.create_batch(len(genomes)).genes)


class _ScreeningBreeder(MuPlusLambdaBreeder):
    """Breeds many offspring, and puts forward the few new ones of which a surrogate expects most."""

    n_offspring: int

    def __init__(self, n_offspring: int, space: ParameterSpace) -> None:
        super().__init__(n_offspring)
        self.space = space
        self.scores: dict[Hashable, float] = {}
        self._points: list[Array] = []
        self._surrogate = Surrogate(space.coordinates(np.ones((0, len(space.genes)))).shape[1])
        self._threads = ThreadpoolController()

    def remember(self, genes: Array, scores: dict[Hashable, float]) -> None:
        """Take in the scores of new candidates, by their `identity`."""
        self._points.append(self.space.coordinates(genes))
        self.scores |= scores

    @override
    def breed_batch(self, subpopulation: Subpopulation) -> Batch:
        brood: Any = subpopulation.make_offspring(min(_BROOD * self.n_offspring, 500 + 4 * self.n_offspring))
        genes = brood.genomes.genes
        candidates = self.space.decode(genes)
        taken: list[int] = []
        keys = set()
        # The matrices are small. With one thread BLAS is faster, and gives the same bits everywhere.
        with self._threads.limit(limits=1):
            self._surrogate.learn(np.concatenate(self._points), np.array(list(self.scores.values())))
            for row in self._surrogate.ranking(self.space.coordinates(genes), taken):
                key = identity(candidates[row])
                if key not in self.scores and key not in keys:
                    keys.add(key)
                    taken.append(row)
                    if len(taken) == self.n_offspring:
                        break
        return subpopulation.batch.concatenate(brood.take(np.array(taken, np.intp)))


def evolve(
    space: ParameterSpace, score: Callable[[list[Candidate]], Array], budget: int, n_offspring: int, seed: int
) -> None:
    """Call ``score`` on lists of candidates: ``budget`` distinct ones in all, or every one if there are fewer."""
    reserve = list(islice(space.listing(), budget + 1))
    if len(reserve) <= budget:
        score(reserve)
        return
    creator, breeder = MixedCreator(space.genes), _ScreeningBreeder(n_offspring, space)
    population = Subpopulation(
        None,
        creator,
        operators_sequence=[MixedCrossover(0.7), MixedMutation(0.8, eta=5), _Immigration(0.2, creator)],
        selection_methods=TournamentSelection(3),
        population_size=min(budget, max(10, 2 * n_offspring)),
        higher_is_better=True,
    )
    algorithm = SimpleEvolution(
        population, breeder=breeder, max_generation=budget + 1, noisy=False, progress=False, random_seed=seed
    )
    while len(breeder.scores) < budget:
        asked: Any = algorithm.ask()
        genes = np.array([list(individual.values()) for individual in asked], float).reshape(-1, len(space.genes))
        candidates = space.decode(genes)
        keys = list(map(identity, candidates))
        rows = {key: row for row, key in enumerate(keys) if key not in breeder.scores}
        rows = dict(islice(rows.items(), budget - len(breeder.scores)))
        if not rows:  # chance finds nothing new in a space that is nearly used up
            unseen = [candidate for candidate in reserve if identity(candidate) not in breeder.scores]
            score(unseen[: budget - len(breeder.scores)])
            return
        scores = score([candidates[row] for row in rows.values()])
        breeder.remember(genes[list(rows.values())], dict(zip(rows, scores, strict=True)))
        algorithm.tell([breeder.scores.get(key, np.nan) for key in keys])
