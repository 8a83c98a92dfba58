"""The graph colouring problem."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_integer
from eckity_like.core.recipe import Recipe
from eckity_like.genomes.vector.creators import GAIntVectorCreator, GAPermutationCreator
from eckity_like.problems.combinatorial.base import SELDOM, ProblemOperator, check_at_most
from eckity_like.problems.combinatorial.clique import grow_clique
from eckity_like.problems.combinatorial.colouring_kernels import count_conflicts, dsatur, first_fit, tabu_search
from eckity_like.problems.combinatorial.graph import MOST_VERTICES, Graph, GraphProblem, read_edges


class _Instance:
    """A graph, and the bounds on its chromatic number."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.edges = graph.starts, graph.neighbours

    def __len__(self) -> int:
        return len(self.graph)

    @cached_property
    def greedy(self) -> Array:
        return np.asarray(dsatur(*self.edges))

    @cached_property
    def fewest_possible(self) -> int:
        """A number of colours that cannot be beaten: the size of a clique. It is the same in every run."""
        if (upper := int(self.greedy.max()) + 1) <= 3:
            return upper  # DSATUR is exact on bipartite graphs
        clique, rng = np.zeros(len(self), np.uint8), np.random.default_rng(0)
        for _ in range(4):
            grow_clique(clique, self.graph, min(10 * len(self), 5000), rng)
        return max(3, int(clique.sum()))


class GraphColouring(GraphProblem):
    """Colour the vertices so that neighbours differ.

    Without ``n_colours``, the fitness is the number of colours. An individual is an order of the vertices, in which
    each takes the lowest colour that its neighbours leave, so every individual is a proper colouring.

    With ``n_colours``, a gene is a vertex's colour, and the fitness is the number of edges whose ends are alike.

    Parameters
    ----------
    adjacency : array-like, DataFrame or SciPy sparse matrix of shape (n, n)
        Positive where there is an edge, and symmetric. The diagonal is ignored. At most 20,000 vertices and
        ten million edges.
    n_colours : int, optional
        The number of colours that may be used.

    Examples
    --------
    >>> import eckity_like as ek
    >>> ring = GraphColouring.from_edges([(0, 1), (1, 2), (2, 3), (3, 4), (4, 0)])
    >>> ek.SimpleEvolution(ek.Subpopulation(ring), random_seed=0).evolve().best_of_run_.get_pure_fitness()
    3.0
    >>> ring.colours([0, 1, 2, 3, 4])
    {0: 0, 1: 1, 2: 0, 3: 1, 4: 2}
    """

    higher_is_better = False
    n_colours: int | None = None

    _inputs = ("adjacency", "n_colours")
    _gene_dtype = np.int64

    def __init__(self, adjacency: Any, n_colours: int | None = None) -> None:
        self.adjacency = adjacency
        self.n_colours = n_colours

    @classmethod
    def from_edges(cls, edges: Any, vertices: Iterable[Any] | None = None, n_colours: int | None = None) -> Self:
        """Build the problem from a list of edges, as `MaximumClique.from_edges` does."""
        graph = read_edges(cls.__name__, edges, vertices)
        return cls(graph) if n_colours is None else cls(graph, n_colours)

    def colours(self, individual: Any) -> dict[Any, int]:
        """Return each vertex's colour, from 0, by its label or else its position. It also takes a run, or genes."""
        genes = self._genes_of(individual)
        if self.n_colours is None:
            genes = first_fit(genes[None], *self._instance.edges)[0]
        return dict(zip(self._instance.graph.labels, genes.tolist(), strict=True))

    @override
    def default_creator(self) -> Any:
        n = len(self._instance)
        if self.n_colours is None:
            return GAPermutationCreator(n)
        return GAIntVectorCreator(n, bounds=(0, self._highest_gene()))

    @override
    def _read(self) -> _Instance:
        check_integer(self, "n_colours", optional=True)
        check_at_most(self, "n_colours", MOST_VERTICES)
        return _Instance(super()._read())

    @override
    def _highest_gene(self) -> int:
        return int(self.n_colours or len(self._instance)) - 1

    @override
    def _checked(self, rows: Any) -> Array:
        genes = super()._checked(rows)
        if self.n_colours is None and (np.sort(genes, axis=1) != np.arange(genes.shape[1])).any():
            raise ValueError(
                f"Without n_colours, {type(self).__name__} needs permutations of the vertices. "
                "Leave the creator out, or give n_colours to evolve a colour for each vertex."
            )
        return genes

    @override
    def _score(self, genes: Array) -> Any:
        if self.n_colours is None:
            return first_fit(genes, *self._instance.edges).max(axis=1) + 1
        return count_conflicts(genes, *self._instance.edges).sum(axis=1)

    @override
    def _recipe(self) -> Recipe:
        optimum = self._instance.fewest_possible if self.n_colours is None else 0
        generations = min(3 + len(self._instance) // 4, 40)
        return Recipe([ColouringSearch(self)], population_size=4, generations=generations, optimum=optimum)

    @override
    def _aids(self) -> list[Any]:
        return [ColouringSearch(self, 1000, SELDOM)]


class ColouringSearch(ProblemOperator):
    """A tabu search that recolours vertices in conflict. Its result is never worse than a DSATUR colouring.

    Where the number of colours is open, it takes colours away and tries to clear the conflicts that this makes.

    Parameters
    ----------
    problem : GraphColouring
        The graph.
    steps : int, optional
        The most vertices recoloured in one search. By default up to 50,000, to suit the graph's size.
    probability : float, default=1.0
        The chance that an individual is searched from.

    Examples
    --------
    >>> search = ColouringSearch(GraphColouring([[0, 1], [1, 0]]), steps=100)
    """

    _problem_type = GraphColouring

    def __init__(self, problem: GraphColouring, steps: int | None = None, probability: float = 1.0) -> None:
        self.problem = problem
        self.steps = steps
        self.probability = probability

    @property
    def _keeps_permutations(self) -> bool:  # type: ignore[override]
        return self.problem.n_colours is None

    @override
    def _edit(self, genes: Array, instance: Any) -> None:
        n = len(instance)
        step_cost = len(instance.graph.neighbours) // n + 20 * (int(instance.greedy.max()) + 1)
        steps = int(self.steps or min(4 * n * n, 50_000, 30_000_000 // step_cost))
        improve = self._use_fewer_colours if self.problem.n_colours is None else self._clear_conflicts
        for row in genes:
            row[:] = improve(row, instance, steps)

    def _clear_conflicts(self, colours: Array, instance: _Instance, steps: int) -> Array:
        k, greedy = int(self.problem.n_colours), instance.greedy.copy()
        if k > greedy.max():
            return greedy if count_conflicts(colours[None], *instance.edges).any() else colours
        conflicts = tabu_search(colours, k, *instance.edges, steps, self.rng)
        return greedy if conflicts and tabu_search(greedy, k, *instance.edges, 0, self.rng) < conflicts else colours

    def _use_fewer_colours(self, order: Array, instance: _Instance, steps: int) -> Array:
        rng, edges = self.rng, instance.edges
        colours = first_fit(order[None], *edges)[0]
        if colours.max() > instance.greedy.max():
            colours = instance.greedy.copy()
            order = colours.argsort(kind="stable")
        used = int(colours.max()) + 1
        if used <= instance.fewest_possible:
            return order
        # A colouring that is hidden in a graph can be easier to find than one with a few colours more.
        k = used - 1 if rng.random() < 0.8 else int(rng.integers(instance.fewest_possible, used))
        tabu_search(colours, k, *edges, steps, rng)
        # Colour by colour, first fit needs no more colours. What is still in conflict goes last, into a small
        # class that the next search dissolves, and so carries on from here.
        ranks = rng.permutation(k)[colours]
        ranks[count_conflicts(colours[None], *edges)[0] > 0] = k
        found = ranks.argsort(kind="stable")
        return found if first_fit(found[None], *edges).max() < used else order
