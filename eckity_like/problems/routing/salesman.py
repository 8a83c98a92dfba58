"""The travelling salesman problem, and its operators."""

from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_choice, check_integer
from eckity_like.core.recipe import Recipe
from eckity_like.problems.routing.base import RoutingOperator, RoutingProblem
from eckity_like.problems.routing.edge_assembly import assemble_edges
from eckity_like.problems.routing.tour_moves import improve_tours

_N_NEAREST = 10


class TravellingSalesman(RoutingProblem):
    """The shortest round trip through all cities. An individual is their order, and its fitness the length.

    Parameters
    ----------
    distances : array-like of shape (n, n)
        The cost of going from a row's city to a column's, with ``inf`` where there is no way. It need not be
        symmetric, and the diagonal is not read.

    Examples
    --------
    >>> import eckity_like as ek
    >>> problem = TravellingSalesman([[0, 1, 9, 2], [1, 0, 3, 9], [9, 3, 0, 4], [2, 9, 4, 0]])
    >>> ek.SimpleEvolution(ek.Subpopulation(problem), random_seed=0).evolve().best_of_run_.get_pure_fitness()
    10.0
    """

    def __init__(self, distances: Any) -> None:
        self.distances = distances

    def names(self, individual: Any) -> list[Any]:
        """Return the labels, or else the positions, of the cities in order, for a run, an individual or its genes."""
        return [self.network.labels[city] for city in self._order_of(individual)[0]]

    @override
    def default_recipe(self) -> Recipe:
        n = self.n_places
        size = min(10 + 4 * n, 300, max(30, 120_000 // n))
        generations = min(2 * n, 25 + n // 12) * (2 if self.network.directed else 1)
        return self._recipe([TourLocalSearch(self), EdgeAssemblyCrossover(self)], size + size % 2, generations)

    @override
    def _steps(self, orders: Array) -> Array:
        return np.asarray(self.network.lengths.take(orders * self.n_places + np.roll(orders, -1, axis=1)))


class TourLocalSearch(RoutingOperator):
    """Shortens a tour by 2-opt and Or-opt moves that join a city to one of its ten nearest. It never lengthens one.

    Parameters
    ----------
    problem : TravellingSalesman
        Whose distances it reads.
    probability : float, default=1.0
        The chance that a tour is improved.
    two_opt : bool, default=True
        Whether to reverse stretches of the tour.
    or_opt : bool, default=True
        Whether to move stretches elsewhere: any as it is and, with symmetric distances, up to three cities reversed.

    Examples
    --------
    >>> import eckity_like as ek
    >>> line = TravellingSalesman([[abs(a - b) for a in range(9)] for b in range(9)])
    >>> tours = ek.Subpopulation(line, operators_sequence=[ek.OrderCrossover(), TourLocalSearch(line, or_opt=False)])
    >>> ek.SimpleEvolution(tours, max_generation=1, random_seed=0).evolve().best_of_run_.get_pure_fitness()
    16.0
    """

    _problem_type = TravellingSalesman
    _fixed_arity = 1

    def __init__(
        self, problem: TravellingSalesman, probability: float = 1.0, two_opt: bool = True, or_opt: bool = True
    ) -> None:
        self.problem = problem
        self.probability = probability
        self.two_opt = two_opt
        self.or_opt = or_opt

    @override
    def start_run(self) -> None:
        super().start_run()
        check_choice(self, "two_opt", True, False)
        check_choice(self, "or_opt", True, False)

    @override
    def _vary_orders(self, orders: Array, state: Array) -> Array:
        network = self.problem.network
        moves = bool(self.two_opt), bool(self.or_opt)
        if any(moves):
            improve_tours(orders, network.costs, network.nearest(_N_NEAREST), network.directed, *moves, state)
        return orders


class EdgeAssemblyCrossover(RoutingOperator):
    """Gives each of two tours a few edges of the other, and mends it where that leaves separate loops (EAX).

    Of several trials, the child is the one that saves most length for the variety of edges that it costs the
    tours being crossed. If no trial is shorter, the tour stays as it is. It suits `CrowdingBreeder`.

    Parameters
    ----------
    problem : TravellingSalesman
        Whose distances it reads.
    probability : float, default=1.0
        The chance that a pair is crossed.
    n_trials : int, default=30
        The most trials for each child.
    """

    arity = 2
    _problem_type = TravellingSalesman
    _fixed_arity = 2
    _crosses = True

    def __init__(self, problem: TravellingSalesman, probability: float = 1.0, n_trials: int = 30) -> None:
        self.problem = problem
        self.probability = probability
        self.n_trials = n_trials

    @override
    def start_run(self) -> None:
        super().start_run()
        check_integer(self, "n_trials")

    @override
    def _vary_orders(self, orders: Array, state: Array) -> Array:
        network, children = self.problem.network, orders.copy()
        counts, nearest = np.zeros(network.costs.shape, np.int32), network.nearest(_N_NEAREST)
        assemble_edges(orders, children, network.costs, nearest, network.directed, int(self.n_trials), counts, state)
        return children
