"""The capacitated vehicle routing problem, and its operators."""

import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array, as_floats
from eckity_like.core.checks import check_integer, refuse
from eckity_like.core.recipe import Recipe
from eckity_like.problems.combinatorial.base import positions_of
from eckity_like.problems.routing.base import RoutingOperator, RoutingProblem
from eckity_like.problems.routing.route_moves import rework_routes
from eckity_like.problems.routing.split import split

_N_NEAREST = 100


class VehicleRouting(RoutingProblem):
    """The shortest routes from a depot and back that serve every customer once, with as many vehicles as it takes.

    An individual is an order of all nodes. It is read as a loop that starts after the depot, and cut into the
    shortest `routes` that keep that order and the capacity. Its fitness is their total length.

    Parameters
    ----------
    distances : array-like of shape (n, n)
        As in `TravellingSalesman`. Node 0 is the depot.
    demands : array-like, Series or dict of shape (n,)
        What each node needs, starting with 0 for the depot. Where both these and ``distances`` have labels, they
        are matched by label, and the depot may be left out.
    capacity : float
        The most that one vehicle carries.

    Examples
    --------
    >>> problem = VehicleRouting([[0, 2, 3, 4], [2, 0, 1, 6], [3, 1, 0, 7], [4, 6, 7, 0]], [0, 5, 5, 5], 10)
    >>> problem.routes([0, 3, 1, 2])
    [[3], [1, 2]]
    """

    def __init__(self, distances: Any, demands: Any, capacity: float) -> None:
        self.distances = distances
        self.demands = demands
        self.capacity = capacity

    def routes(self, individual: Any) -> list[list[int]]:
        """Return the customers of each vehicle by position, in order, for a run, an individual or its genes."""
        walk = self._walks(self._order_of(individual))[0]
        return [part[1:].tolist() for part in np.split(walk, (walk == 0).nonzero()[0]) if len(part) > 1]

    def names(self, individual: Any) -> list[list[Any]]:
        """Return the `routes` with the labels of the distances in place of positions."""
        return [[self.network.labels[node] for node in route] for route in self.routes(individual)]

    @override
    def default_recipe(self) -> Recipe:
        n = self.n_places
        operators = [RouteCrossover(self), RuinAndRecreate(self)]
        return self._recipe(operators, 2 * min(max(1800 // n, 2), 8), min(n, 20 + n // 3))

    @override
    def check_data(self) -> None:
        self._loads()

    @override
    def _steps(self, orders: Array) -> Array:
        walks = self._walks(orders)
        return np.asarray(self.network.lengths[walks[:, :-1], walks[:, 1:]])

    def _walks(self, orders: Array) -> Array:
        return np.asarray(split(orders, self.network.costs, *self._loads()))

    def _loads(self) -> tuple[Array, float]:
        """Check the demands and the capacity, and return them with an allowance for rounding: 0.1 + 0.2 fits in 0.3."""
        size, demands, capacity = self.n_places, as_floats(self._demands_in_order()), as_floats(self.capacity)
        name = f"{type(self).__name__}: demands"
        if capacity is None or capacity.ndim or not capacity > 0:
            refuse(self, "capacity", "one number above 0", self.capacity)
        if demands is None or demands.shape != (size,):
            found = reprlib.repr(self.demands) if demands is None else f"of shape {demands.shape}"
            raise ValueError(f"{name} must be {size} numbers, one per node starting with 0 for the depot, not {found}.")
        labels = self.network.labels
        if demands[0] != 0:
            raise ValueError(f"{name}[{labels[0]!r}] must be 0, as node 0 is the depot, not {demands[0]}.")
        limit = float(capacity) * (1 + 1e-13)
        wrong = ~((demands >= 0) & (demands <= limit) & np.isfinite(demands))
        if wrong.any():
            node = wrong.argmax()
            raise ValueError(
                f"{name}[{labels[node]!r}] must be from 0 to the capacity, {self.capacity}, not {demands[node]}. "
                "Make a customer who needs several vehicles into several nodes."
            )
        return demands, limit

    def _demands_in_order(self) -> Any:
        given, labels, named = self.demands, self.network.labels, hasattr(self.distances, "columns")
        if isinstance(given, Mapping):
            own, amounts = list(given), list(given.values())
        elif named and hasattr(given, "reindex") and given.ndim == 1:
            own, amounts = given.index.tolist(), given.tolist()
        else:
            return given
        if places := positions_of(labels, own) or positions_of(labels, [*own, labels[0]]):
            amounts.append(0)
            return [amounts[place] for place in places]
        if list(range(len(labels))) not in (own, labels):
            strays = [label for label in [*own, *labels[1:]] if (label in own) != (label in labels)]
            raise ValueError(
                f"{type(self).__name__}: demands must have each label of the distances once, and they differ in "
                f"{reprlib.repr(strays)}. Pass a plain array to match them by position."
            )
        return amounts


class _RouteOperator(RoutingOperator):
    _problem_type = VehicleRouting

    def _rework(self, orders: Array, cross: bool, steps: int, state: Array) -> Array:
        network, (demands, capacity) = self.problem.network, self.problem._loads()
        # No route is longer than the lightest customers who fit together, give or take rounding.
        longest = np.sort(demands).cumsum().searchsorted(capacity * (1 + 1e-9), "right")
        plans = np.zeros((3, len(demands), longest + 3), np.int32)
        roads = network.costs, network.costs_to, network.nearest(_N_NEAREST), network.directed
        rework_routes(self.problem._walks(orders), orders, plans, *roads, demands, capacity, cross, steps, state)
        return orders


class RouteCrossover(_RouteOperator):
    """Gives each of two individuals some neighbouring routes of the other, and reinserts the customers left over.

    Parameters
    ----------
    problem : VehicleRouting
        Whose data it reads.
    probability : float, default=1.0
        The chance that a pair is crossed.
    """

    arity = 2
    _fixed_arity = 2
    _crosses = True

    def __init__(self, problem: VehicleRouting, probability: float = 1.0) -> None:
        self.problem = problem
        self.probability = probability

    @override
    def _vary_orders(self, orders: Array, state: Array) -> Array:
        return self._rework(orders, True, 0, state)


class RuinAndRecreate(_RouteOperator):
    """A local search for routes, which never lengthens them.

    Each step takes about ten neighbouring customers out and puts each back where it adds least. Simulated
    annealing decides whether to go on from there, and the result is the best plan seen.

    Parameters
    ----------
    problem : VehicleRouting
        Whose data it reads.
    probability : float, default=1.0
        The chance that an individual is improved.
    steps : int, optional
        The steps for each individual. By default ten for each node, and at most 2,000.
    """

    _fixed_arity = 1

    def __init__(self, problem: VehicleRouting, probability: float = 1.0, steps: int | None = None) -> None:
        self.problem = problem
        self.probability = probability
        self.steps = steps

    @override
    def start_run(self) -> None:
        super().start_run()
        check_integer(self, "steps", optional=True)

    @override
    def _vary_orders(self, orders: Array, state: Array) -> Array:
        return self._rework(orders, False, int(self.steps or min(10 * orders.shape[1], 2000)), state)
