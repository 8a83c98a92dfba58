"""Survival by age as well as fitness, which gives newcomers time to improve."""

from typing import Any

import numpy as np
from overrides import override

from eckity_like.algorithms.breeders import MuPlusLambdaBreeder
from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.checks import check_integer
from eckity_like.core.operator import vary
from eckity_like.core.pareto import first_of_equals, front_numbers
from eckity_like.core.subpopulation import Subpopulation


class AgeFitnessParetoBreeder(MuPlusLambdaBreeder):
    """Parents, offspring and random newcomers compete in two objectives: being fit, and being young.

    An age is the number of generations since the oldest ancestor was created. A child descends from everyone in
    its group of parents. From generation 1 on, the age is ``individual.fitness.details["age"]``.

    Parameters
    ----------
    n_offspring : int, optional
        The offspring in each generation. By default the population size.
    n_newcomers : int, default=1
        The individuals that the first creator adds in each generation.

    Examples
    --------
    >>> import eckity_like as ek
    >>> ones = ek.Subpopulation(lambda ind: -sum(ind.vector), ek.GABitStringVectorCreator(40), population_size=20)
    >>> algo = ek.SimpleEvolution(ones, breeder=AgeFitnessParetoBreeder(), max_generation=5, random_seed=0).evolve()
    >>> int(min(ind.fitness.details["age"] for ind in ones.individuals))
    0
    """

    # Scoring replaces an individual's details, so the contenders' ages wait here, a list for each subpopulation.
    checkpointed_attributes = ("_waiting",)
    _waiting: list[list[float]]
    _places: dict[int, int]

    def __init__(self, n_offspring: int | None = None, n_newcomers: int = 1) -> None:
        super().__init__(n_offspring)
        self.n_newcomers = n_newcomers

    @override
    def start_run(self) -> None:
        super().start_run()
        check_integer(self, "n_newcomers")
        self._waiting, self._places = [], {}

    @override
    def check_subpopulation(self, subpopulation: Subpopulation) -> None:
        self._places[id(subpopulation)] = len(self._waiting)
        self._waiting.append([])

    @override
    def breed_batch(self, subpopulation: Subpopulation) -> Batch:
        current, group = subpopulation.batch, subpopulation.group_size()
        count = self.n_offspring or subpopulation.population_size
        parents = subpopulation.select_parents(count + -count % group)
        inherited = _ages(parents).reshape(-1, group).max(axis=1).repeat(group)[:count]
        offspring = subpopulation.vary(parents).take(np.arange(count))
        first, *rest = [subpopulation.sample_genomes() for _ in range(self.n_newcomers)]
        newcomers = Batch(first.concatenate(rest), current.higher_is_better, current.fitness_type)
        newcomers = vary(newcomers, [step for step in subpopulation.get_operators_sequence() if step.repairs])
        ages = np.concatenate([_ages(current) + 1, inherited + 1, np.zeros(len(newcomers))])
        self._waiting[self._places[id(subpopulation)]] = ages.tolist()
        return current.concatenate(offspring, newcomers)

    @override
    def choose_survivors(self, subpopulation: Subpopulation, contenders: Batch) -> Batch:
        ages = np.array(self._waiting[self._places[id(subpopulation)]])
        ranks = np.unique(contenders.keys, return_inverse=True)[1]
        # Copies would fill a front, and a failure has nothing to improve on, so they only take places left over.
        order = self.rng.permutation(len(contenders))
        points = np.column_stack([ages, ranks])[order]
        is_repeat = first_of_equals(points) != np.arange(len(order))
        standing: Any = points[:, 1], front_numbers(points), is_repeat, contenders.failed()[order]
        rows = order[np.lexsort(standing)[: subpopulation.population_size]]
        survivors = contenders.take(rows)
        survivors.details["age"] = ages[rows]
        return survivors


def _ages(batch: Batch) -> Array:
    """Generation 0 has no ages yet, and an individual that a user has edited starts again."""
    return np.asarray(np.nan_to_num(batch.details.get("age", np.zeros(len(batch)))))
