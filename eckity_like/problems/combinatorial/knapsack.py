"""The 0/1 knapsack problem, with one kind of weight or several."""

from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_choice
from eckity_like.core.fitness import Evaluation
from eckity_like.core.recipe import Recipe
from eckity_like.genomes.vector.crossovers import UniformCrossover
from eckity_like.genomes.vector.mutations import BitStringVectorNFlipMutation
from eckity_like.problems.combinatorial.base import SELDOM, CombinatorialProblem, ProblemOperator
from eckity_like.problems.combinatorial.items import FEWEST_FREE, Items, Ranking
from eckity_like.problems.combinatorial.knapsack_kernels import repack, repair


class Knapsack(CombinatorialProblem):
    """Choose the items of most value whose weights fit within a capacity.

    A bit for each item says whether it is packed. The fitness is the total value, and the violation is the
    weight over the capacity, added up over the kinds of weight.

    Parameters
    ----------
    values : array-like, Series or dict of shape (n,)
        The value of each item. At most 100,000 items.
    weights : array-like, Series, DataFrame or dict of shape (n,) or (n, d)
        Each item's weight, or a row of ``d`` kinds of weight, none negative. Where both these and ``values`` have
        labels, they are matched by label. At most 100 kinds and 300,000 entries.
    capacity : float, or array-like, Series or dict of shape (d,)
        The limit on each kind of weight. Fractional weights may pass it by a rounding error, one part in 1e12.

    Examples
    --------
    >>> import eckity_like as ek
    >>> problem = Knapsack({"tent": 6, "stove": 5, "rope": 5}, [5, 4, 4], 8)
    >>> problem.items(ek.SimpleEvolution(ek.Subpopulation(problem), random_seed=0).evolve().best_of_run_)
    ['stove', 'rope']
    """

    higher_is_better = True

    _inputs = ("values", "weights", "capacity")

    def __init__(self, values: Any, weights: Any, capacity: Any) -> None:
        self.values = values
        self.weights = weights
        self.capacity = capacity

    def items(self, individual: Any) -> list[Any]:
        """Return the labels, or else the positions, of the items that a run, an individual or its genes pack."""
        labels = self._instance.labels
        return [labels[item] for item in self._genes_of(individual).nonzero()[0]]

    @override
    def _read(self) -> Items:
        return Items(type(self).__name__, self.values, self.weights, self.capacity)

    @override
    def _score(self, genes: Array) -> Any:
        # Not a matrix product, whose rounding would depend on the other rows.
        items, excess = self._instance, np.zeros(len(genes))
        for weights, capacity, allowance in zip(items.weights.T, items.capacity, items.allowance, strict=True):
            over = (genes * weights).sum(axis=1) - capacity
            excess += over * (over > allowance)
        return Evaluation((genes * items.values).sum(axis=1), violation=excess)

    @override
    def _recipe(self) -> Recipe:
        n = len(self._instance)
        flips = BitStringVectorNFlipMutation(0.5, probability_for_each=None, n=None)
        operators = [UniformCrossover(0.9), flips, KnapsackRepair(self), KnapsackSearch(self)]
        bound = min(ranking.bound for ranking in self._instance.rankings)
        generations = 2 if n < FEWEST_FREE else min(2 * n, 300)
        return Recipe(operators, population_size=20, generations=generations, optimum=bound)

    @override
    def _aids(self) -> list[Any]:
        return [KnapsackRepair(self, fill=False), KnapsackSearch(self, probability=SELDOM)]


class KnapsackRepair(ProblemOperator):
    """Makes every pack fit, by keeping its items in order of value per weight. Items of no value are dropped.

    Parameters
    ----------
    problem : Knapsack
        The items.
    fill : bool, default=True
        Whether to add items afterwards, in the same order, until no more fit.

    Examples
    --------
    >>> repair = KnapsackRepair(Knapsack([6, 5, 5], [5, 4, 4], 8))
    """

    repairs = True

    _problem_type = Knapsack

    def __init__(self, problem: Knapsack, fill: bool = True) -> None:
        self.problem = problem
        self.fill = fill

    @override
    def start_run(self) -> None:
        super().start_run()
        check_choice(self, "fill", True, False)

    @override
    def _edit(self, genes: Array, instance: Any) -> None:
        _repair(genes, instance.rankings[0], bool(self.fill))


class KnapsackSearch(ProblemOperator):
    """Repairs a pack, then chooses afresh among a few dozen items by a short branch and bound.

    The items are drawn at random, favouring those whose value per weight leaves their place most in doubt.
    If all the packs that it is given are worse than the greedy one, that replaces the worst first.

    Parameters
    ----------
    problem : Knapsack
        The items.
    steps : int, optional
        The most branches tried on one individual. By default 10,000.
    probability : float, default=1.0
        The chance that an individual is searched from.

    Examples
    --------
    >>> search = KnapsackSearch(Knapsack([6, 5, 5], [5, 4, 4], 8), steps=100)
    """

    _problem_type = Knapsack

    def __init__(self, problem: Knapsack, steps: int | None = None, probability: float = 1.0) -> None:
        self.problem = problem
        self.steps = steps
        self.probability = probability

    @override
    def _edit(self, genes: Array, instance: Any) -> None:
        rng, steps, rankings = self.rng, int(self.steps or 10_000), instance.rankings
        _repair(genes, rankings[0], True)
        greedy = np.zeros_like(genes[:1])
        _repair(greedy, rankings[0], True)
        worth = (genes * instance.values).sum(axis=1)
        if worth.max() < (greedy * instance.values).sum():
            genes[worth.argmin()] = greedy[0]
        for row in genes:
            ranked = rankings[rng.integers(len(rankings))]
            pack = row[ranked.order]
            free = _in_doubt(pack, ranked, rng)
            repack(pack, free, ranked.values, ranked.weights, ranked.capacity, ranked.prices, steps)
            row[ranked.order] = pack
        _repair(genes, rankings[0], True)


def _repair(genes: Array, ranked: Ranking, fill: bool) -> None:
    packs = genes.take(ranked.order, axis=1)
    repair(packs, ranked.weights, ranked.capacity, fill)
    genes[:] = 0
    genes[:, ranked.order] = packs


def _in_doubt(pack: Array, ranked: Ranking, rng: np.random.Generator) -> Array:
    """Draw some items, favouring those whose margin is near zero or disagrees with the pack."""
    count = rng.integers(FEWEST_FREE, 3 * FEWEST_FREE + 1)
    if count >= len(pack):
        return np.arange(len(pack))
    certainty = np.abs(ranked.margins) / ranked.values.max() + 1e-9
    certainty[pack != (ranked.margins > 0)] = certainty.min()
    keys = certainty ** rng.uniform(0.3, 2) * rng.standard_exponential(len(pack))
    return np.sort(keys.argpartition(count)[:count])
