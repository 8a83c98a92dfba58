"""Individuals that carry their own step sizes: evolution strategies (Schwefel) and evolutionary programming (Fogel)."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Literal, Unpack

import numpy as np
from overrides import override

from eckity_like.algorithms.box import SMALLEST_STEP, WIDEST_STEP
from eckity_like.algorithms.gaussian import GaussianSearch, geometric_mean
from eckity_like.algorithms.sampling import genes_of
from eckity_like.core.arrays import Array, distinct_below, random_below
from eckity_like.core.batch import Batch
from eckity_like.core.checks import check_choice, check_integer, refuse
from eckity_like.core.options import RunOptions
from eckity_like.core.population import Population
from eckity_like.core.subpopulation import Subpopulation

# Without recombination, single step sizes drift to zero and freeze their genes, unless given this share of the mean.
_LIFT = 0.003


def _lifted(steps: Array) -> Array:
    return np.asarray(steps + _LIFT * steps.mean(axis=1, keepdims=True))


class SelfAdaptiveSearch(GaussianSearch):
    """Base of both. A child's step sizes mutate first and then move its genes, so selection favours good ones."""

    checkpointed_attributes = ("_genes", "_steps", "_contenders_steps")

    @abstractmethod
    def _conceive(self, points: Array, steps: Array) -> tuple[Array, Array, Array]:
        """Return each child's first parent, and its point and step sizes before mutation."""

    @abstractmethod
    def _choose(self, contenders: Batch) -> Array:
        """Return the rows that survive."""

    def _parents_compete(self) -> bool:
        return True

    @override
    def start_search(self) -> None:
        super().start_search()
        self._steps = self._contenders_steps = np.full((len(self._genes), len(self._box.free)), float(self.sigma))

    @override
    def start_from(self, populations: Sequence[Batch]) -> None:
        self._steps, self._genes = self._steps_of(populations[0]), genes_of(populations[0])

    @override
    def sample(self, population: Batch) -> Batch:
        own_steps = self._steps_of(population)
        parents, points, steps = self._conceive(self._box.points(genes_of(population)), own_steps)
        rng, (count, n) = self.rng, steps.shape
        exponents = rng.standard_normal((count, n)) / math.sqrt(2 * math.sqrt(n))
        exponents += rng.standard_normal((count, 1)) / math.sqrt(2 * n)
        steps = np.minimum(np.maximum(steps * np.exp(exponents), SMALLEST_STEP), max(WIDEST_STEP, self.sigma))
        genes = self._box.genes(points + steps * rng.standard_normal((count, n)))
        children = self.offspring(population, genes, parents)
        self._contenders_steps = np.concatenate([steps, own_steps]) if self._parents_compete() else steps
        return children.concatenate(population) if self._parents_compete() else children

    @override
    def survivors(self, contenders: Batch) -> Batch:
        rows = self._choose(contenders)
        population = contenders.take(rows)
        self._steps, self._genes = self._contenders_steps.take(rows, axis=0), genes_of(population)
        return population

    @override
    def history_figures(self, populations: Sequence[Batch]) -> Mapping[str, float]:
        return {"sigma": geometric_mean(self._steps)}

    def _steps_of(self, population: Batch) -> Array:
        """Return each individual's step sizes. One that a user has edited or added gets the average ones."""
        rows = self._former_rows(population)
        return self._steps if rows is None else np.vstack([self._steps, self._steps.mean(axis=0)])[rows]


class EvolutionStrategy(SelfAdaptiveSearch):
    """The (mu, lambda) or (mu + lambda) strategy, with a self-adaptive step size for each gene.

    Parameters
    ----------
    population : Subpopulation
        Float vectors with finite bounds. Its size is mu, by default 15.
    n_offspring : int, optional
        Lambda. By default seven times mu.
    plus : bool, default=False
        Whether parents compete with their children.
    n_parents : int, default=4
        How many parents a child has, or all if there are fewer. With 1 there is no recombination.
    recombination : {"intermediate", "discrete"}, default="intermediate"
        Whether a child's gene is its parents' mean, or that of one of them. Step sizes are always averaged.
    sigma : float, default=0.1
        The first step size, as a share of each gene's range.
    **options
        The run keywords of `Algorithm`. With no limit, it has 1,000 generations.

    Examples
    --------
    >>> import eckity_like as ek
    >>> bowl = ek.BatchEvaluator(lambda x: ((x - 1) ** 2).sum(axis=1))
    >>> floats = ek.Subpopulation(bowl, ek.GAFloatVectorCreator(3, bounds=(-5, 5)))
    >>> np.round(EvolutionStrategy(floats, max_generation=60, random_seed=0).evolve().execute(), 4).tolist()
    [1.0, 1.0, 1.0]
    """

    def __init__(
        self,
        population: Subpopulation | Sequence[Subpopulation] | Population,
        *,
        n_offspring: int | None = None,
        plus: bool = False,
        n_parents: int = 4,
        recombination: Literal["intermediate", "discrete"] = "intermediate",
        sigma: float = 0.1,
        **options: Unpack[RunOptions],
    ) -> None:
        super().__init__(population, **options)
        self.n_offspring = n_offspring
        self.plus = plus
        self.n_parents = n_parents
        self.recombination = recombination
        self.sigma = sigma

    @override
    def size_for(self, length: int) -> int:
        return 15

    @override
    def default_generations(self) -> int:
        return 1000

    @override
    def start_search(self) -> None:
        super().start_search()
        check_integer(self, "n_offspring", optional=True)
        check_choice(self, "plus", True, False)
        check_integer(self, "n_parents")
        check_choice(self, "recombination", "intermediate", "discrete")
        mu = self.subpopulation.population_size
        if not self.plus and self.n_offspring is not None and self.n_offspring <= mu:
            refuse(self, "n_offspring", f"more than the population size of {mu}, unless plus=True", self.n_offspring)

    @override
    def _parents_compete(self) -> bool:
        return self.plus

    @override
    def _conceive(self, points: Array, steps: Array) -> tuple[Array, Array, Array]:
        count, (mu, n) = self.n_offspring or 7 * self.subpopulation.population_size, points.shape
        families = distinct_below(self.rng, mu, count, min(self.n_parents, mu))
        rows, rho = np.arange(count), families.shape[1]

        def average(values: Array) -> Array:
            return np.asarray(sum(values.take(parents, axis=0) for parents in families.T) / rho)

        if self.recombination == "discrete":
            points = points[families[rows[:, None], random_below(self.rng, rho, (count, n))], np.arange(n)]
        else:
            points = average(points)
        return families[rows, random_below(self.rng, rho, count)], points, average(steps if rho > 1 else _lifted(steps))

    @override
    def _choose(self, contenders: Batch) -> Array:
        return contenders.best_rows(self.subpopulation.population_size, self.rng)


class EvolutionaryProgramming(SelfAdaptiveSearch):
    """Each parent has one mutated child, and those who win the most bouts against random opponents survive.

    Parameters
    ----------
    population : Subpopulation
        Float vectors with finite bounds. By default 50 of them.
    n_opponents : int, default=10
        The bouts of each parent and child. More make selection stricter. The best always survives.
    sigma : float, default=0.1
        The first step size, as a share of each gene's range.
    **options
        The run keywords of `Algorithm`. With no limit, it has 2,000 generations.

    Examples
    --------
    >>> import eckity_like as ek
    >>> bowl = ek.BatchEvaluator(lambda x: ((x - 1) ** 2).sum(axis=1))
    >>> floats = ek.Subpopulation(bowl, ek.GAFloatVectorCreator(3, bounds=(-5, 5)))
    >>> np.round(EvolutionaryProgramming(floats, max_generation=200, random_seed=0).evolve().execute(), 4).tolist()
    [1.0, 1.0, 1.0]
    """

    def __init__(
        self,
        population: Subpopulation | Sequence[Subpopulation] | Population,
        *,
        n_opponents: int = 10,
        sigma: float = 0.1,
        **options: Unpack[RunOptions],
    ) -> None:
        super().__init__(population, **options)
        self.n_opponents = n_opponents
        self.sigma = sigma

    @override
    def size_for(self, length: int) -> int:
        return 50

    @override
    def default_generations(self) -> int:
        return 2000

    @override
    def start_search(self) -> None:
        super().start_search()
        check_integer(self, "n_opponents")

    @override
    def _conceive(self, points: Array, steps: Array) -> tuple[Array, Array, Array]:
        parents = np.arange(max(len(points), self.subpopulation.population_size)) % len(points)
        return parents, points.take(parents, axis=0), _lifted(steps).take(parents, axis=0)

    @override
    def _choose(self, contenders: Batch) -> Array:
        keys = contenders.keys
        wins = (keys <= keys[random_below(self.rng, len(keys), (self.n_opponents, len(keys)))]).sum(axis=0)
        return np.lexsort([self.rng.random(len(keys)), keys, -wins])[: self.subpopulation.population_size]
