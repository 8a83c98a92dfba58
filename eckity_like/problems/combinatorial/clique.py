"""The maximum clique problem."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_choice
from eckity_like.core.fitness import Evaluation
from eckity_like.core.recipe import Recipe
from eckity_like.genomes.vector.crossovers import UniformCrossover
from eckity_like.problems.combinatorial.base import SELDOM, ProblemOperator
from eckity_like.problems.combinatorial.clique_kernels import missing_edges, search_clique
from eckity_like.problems.combinatorial.graph import Graph, GraphProblem, read_edges


class MaximumClique(GraphProblem):
    """Find the most vertices that are all joined to each other.

    A bit for each vertex says whether it is chosen. The fitness is the number chosen, and the violation is the
    number of chosen pairs that no edge joins.

    Parameters
    ----------
    adjacency : array-like, DataFrame or SciPy sparse matrix of shape (n, n)
        Positive where there is an edge, and symmetric. The diagonal is ignored. At most 20,000 vertices and
        ten million edges.

    Examples
    --------
    >>> import eckity_like as ek
    >>> problem = MaximumClique.from_edges([("a", "b"), ("b", "c"), ("c", "a"), ("c", "d")])
    >>> problem.vertices(ek.SimpleEvolution(ek.Subpopulation(problem), random_seed=0).evolve().best_of_run_)
    ['a', 'b', 'c']
    """

    higher_is_better = True

    def __init__(self, adjacency: Any) -> None:
        self.adjacency = adjacency

    @classmethod
    def from_edges(cls, edges: Any, vertices: Iterable[Any] | None = None) -> Self:
        """Build the problem from a list of edges.

        Parameters
        ----------
        edges : iterable of pairs, an array or DataFrame of two columns, or a dict
            The labels of each edge's ends, either way round. Repeats and self-loops are ignored. A dict gives each
            vertex's neighbours.
        vertices : iterable, optional
            Every label, in the order of the genes. By default those in ``edges``, sorted if they can be.
        """
        return cls(read_edges(cls.__name__, edges, vertices))

    def vertices(self, individual: Any) -> list[Any]:
        """Return the labels, or else the positions, of the vertices that a run, an individual or its genes choose."""
        labels = self._instance.labels
        return [labels[vertex] for vertex in self._genes_of(individual).nonzero()[0]]

    @override
    def _score(self, genes: Array) -> Any:
        return Evaluation(genes.sum(axis=1, dtype=np.int64), violation=missing_edges(genes, self._instance.strangers))

    @override
    def _recipe(self) -> Recipe:
        n = len(self._instance)
        # Each of a clique's k members has at least k - 1 neighbours.
        bound = int((np.sort(np.diff(self._instance.starts))[::-1] >= np.arange(n)).sum())
        operators = [UniformCrossover(0.5), CliqueRepair(self), CliqueSearch(self)]
        return Recipe(operators, population_size=8, generations=min(3 + n // 6, 100), optimum=bound)

    @override
    def _aids(self) -> list[Any]:
        return [CliqueRepair(self, fill=False), CliqueSearch(self, 100, SELDOM)]


class CliqueRepair(ProblemOperator):
    """Makes every individual a clique, by keeping, in random order, the chosen vertices that fit.

    Parameters
    ----------
    problem : MaximumClique
        The graph.
    fill : bool, default=True
        Whether to add random vertices afterwards, until no more fit.

    Examples
    --------
    >>> repair = CliqueRepair(MaximumClique([[0, 1], [1, 0]]))
    """

    repairs = True

    _problem_type = MaximumClique

    def __init__(self, problem: MaximumClique, fill: bool = True) -> None:
        self.problem = problem
        self.fill = fill

    @override
    def start_run(self) -> None:
        super().start_run()
        check_choice(self, "fill", True, False)

    @override
    def _edit(self, genes: Array, instance: Any) -> None:
        rng, costs = self.rng, np.zeros(len(instance), np.int64)
        for row in genes:
            search_clique(row, instance.strangers, rng.permutation(len(row)), costs, False, bool(self.fill), 0, rng)


class CliqueSearch(ProblemOperator):
    """Repairs an individual, then adds and swaps vertices, and keeps the largest clique that it meets.

    Each search draws one way to choose among vertices: at random, by highest degree, or by least use so far,
    which finds cliques that hide among vertices of low degree.

    Parameters
    ----------
    problem : MaximumClique
        The graph.
    steps : int, optional
        The number of vertices added or swapped in one search. By default up to 20,000, to suit the graph's size.
    probability : float, default=1.0
        The chance that an individual is searched from.

    Examples
    --------
    >>> search = CliqueSearch(MaximumClique([[0, 1], [1, 0]]), steps=100)
    """

    _problem_type = MaximumClique

    def __init__(self, problem: MaximumClique, steps: int | None = None, probability: float = 1.0) -> None:
        self.problem = problem
        self.steps = steps
        self.probability = probability

    @override
    def _edit(self, genes: Array, instance: Any) -> None:
        n = len(instance)
        for row in genes:
            grow_clique(row, instance, int(self.steps or min(40 * n, 20_000, 40_000_000 // n)), self.rng)


def grow_clique(genes: Array, graph: Graph, steps: int, rng: np.random.Generator) -> None:
    """Search from one row of bits, and edit it in place."""
    way = rng.random()
    costs = -np.diff(graph.starts) * (way < 0.2)
    search_clique(genes, graph.strangers, rng.permutation(len(genes)), costs, way >= 0.5, True, steps, rng)
