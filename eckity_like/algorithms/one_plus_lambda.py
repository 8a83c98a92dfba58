"""The (1 + lambda) evolution strategy, on any genome."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
from overrides import override

from eckity_like.core.algorithm import Algorithm
from eckity_like.core.arrays import random_below
from eckity_like.core.batch import Batch
from eckity_like.core.checks import check_integer
from eckity_like.core.component import Component
from eckity_like.core.creator import Creator
from eckity_like.core.local_search import LocalSearch
from eckity_like.core.operator import GeneticOperator, vary
from eckity_like.core.options import RunOptions
from eckity_like.core.ordering import beats
from eckity_like.core.population import Population
from eckity_like.core.subpopulation import Subpopulation

_DEFAULT_OFFSPRING_IN_ALL = 40_000


class OnePlusLambda(Algorithm):
    """Mutates one parent several times, and keeps the best child unless it is worse.

    Children win ties, so the search drifts across plateaus. Cartesian GP depends on that.

    Parameters
    ----------
    population : Subpopulation
        Any genome, varied by default by its creator's mutations and then by those of its evaluator's `Recipe`.
        The default size is 1. With a larger one,
        parents are drawn evenly or by ``selection_methods``, and the best of parents and children survive.
    n_offspring : int, default=4
        Lambda: the children of each generation.
    **options
        The run keywords of `Algorithm`. With no limit, the run has the generations for 40,000 children,
        and at least 100.

    Examples
    --------
    >>> import eckity_like as ek
    >>> ones = ek.Subpopulation(lambda ind: sum(ind.vector), ek.GABitStringVectorCreator(20), higher_is_better=True)
    >>> OnePlusLambda(ones, max_generation=200, random_seed=0).evolve().best_of_run_.get_pure_fitness()
    20.0
    """

    several_subpopulations = False
    uses_default_operators = False
    stops_when_solved = True
    _mutations: Sequence[GeneticOperator] = ()

    def __init__(
        self,
        population: Subpopulation | Sequence[Subpopulation] | Population,
        *,
        n_offspring: int = 4,
        **options: Unpack[RunOptions],
    ) -> None:
        super().__init__(population, **options)
        self.n_offspring = n_offspring

    @override
    def default_population_size(self, subpopulation: Subpopulation) -> int:
        return 1

    @override
    def default_generations(self) -> int:
        return max(100, _DEFAULT_OFFSPRING_IN_ALL // self.n_offspring)

    @override
    def start_search(self) -> None:
        check_integer(self, "n_offspring")
        self._subpopulation = subpopulation = self.population.sub_populations[0]
        subpopulation.refuse_elitism("left out, as parents always compete")
        if subpopulation.evaluator is not None:
            # The best child's score must be exact in every generation, or it could never tie.
            subpopulation.active_evaluator.may_estimate = False
        genomes = subpopulation.batch.genomes
        self._mutations = []
        if subpopulation.leaves_variation_open():
            creator = next(part for part in subpopulation.components() if isinstance(part, Creator))
            own = [o for o in subpopulation.recipe.operators or () if o.arity == 1 and not isinstance(o, LocalSearch)]
            self._mutations = [*creator.default_mutations(genomes), *own]
        for mutation in self._mutations:
            mutation.start_run()
            mutation.check_genomes(genomes)

    @override
    def search_components(self) -> list[Component]:
        return [*super().search_components(), *self._mutations]

    @override
    def propose(self) -> Sequence[Batch | None]:
        subpopulation, count = self._subpopulation, self.n_offspring
        parents, has_operators = subpopulation.batch, subpopulation.operators_sequence is not None
        # Breed whole groups, or a single child could never come of a crossover.
        size = count + -count % subpopulation.group_size() if has_operators else count
        if subpopulation.selection_methods is not None:
            children = subpopulation.select_parents(size)
        else:
            n_parents = len(parents)
            children = parents.take(random_below(self.rng, n_parents, size) if n_parents > 1 else np.zeros(size, int))
        children = vary(children, self._mutations) if self._mutations else children
        children = subpopulation.vary(children) if has_operators else children
        children = children if size == count else children.take(np.arange(count))
        # Parents are among the contenders only if they need a fresh score.
        return [children.concatenate(parents) if self.noisy_ else children]

    @override
    def accept(self, contenders: Sequence[Batch]) -> Sequence[Batch]:
        everyone, parents, size = contenders[0], self._subpopulation.batch, self._subpopulation.population_size
        if len(everyone) <= self.n_offspring:
            if size == len(parents) == 1:
                row = everyone.keys.argmin()
                is_kept = beats(*parents.standing(0), *everyone.standing(row))
                return [parents if is_kept else everyone.take(np.array([row]))]
            everyone = everyone.concatenate(parents)
        return [everyone.take(everyone.keys.argsort(kind="stable")[:size])]
