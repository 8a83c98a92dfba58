"""Tours and delivery routes on a map."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from eckity_like.analysis.plots.canvas import (
    LITERAL,
    add_legend,
    axes_for,
    check_names,
    colour,
    folded,
    label_axes,
    n_series,
    named,
)
from eckity_like.core.arrays import Array
from eckity_like.core.individual import Individual
from eckity_like.core.results import Results

_MOST_NAMED_ROUTES = 12


def plot_tour(coordinates: Any, tour: Any, *, labels: Sequence[Any] | None = None, ax: Axes | None = None) -> Axes:
    """Draw a closed tour through cities, or the routes of vehicles from a depot and back.

    Parameters
    ----------
    coordinates : array-like of shape (n, 2)
        Where each city is. A DataFrame's columns name the axes.
    tour : individual, algorithm, list of int, or list of lists of int
        The cities in order, numbered from 0; a run, for its best tour or routes; or for each vehicle the
        customers that it visits from node 0, as ``VehicleRouting.routes`` gives them.
    labels : sequence, optional
        A name to write beside each city.
    ax : Axes, optional
        Where to draw. By default in a new figure.

    Examples
    --------
    >>> plot_tour([(0, 0), (4, 0), (4, 3)], [0, 2, 1]).lines[0].get_xydata().tolist()
    [[0.0, 0.0], [4.0, 3.0], [4.0, 0.0], [0.0, 0.0]]
    """
    points = _points(coordinates)
    paths, from_depot = _paths(tour, len(points))
    names = [] if labels is None else check_names("labels", labels, len(points), "cities")
    ax = axes_for(ax)
    first, few = n_series(ax), len(points) <= 300
    for number, path in paths.items():
        (line,) = ax.plot(*points[path].T, color=colour(first + number, max(paths) + 1), linewidth=1.4 if few else 0.8)
        if from_depot and len(paths) <= _MOST_NAMED_ROUTES:
            named(line, f"route {number}")
    ax.scatter(*points.T, s=14 if few else 3, color="0.25", edgecolors="white", linewidths=0.5 * few, zorder=3)
    if from_depot:
        named(ax.scatter(*points[0], s=80, marker="s", color="0.1", edgecolors="white", zorder=4), "depot")
    for name, (x, y) in zip(names, points, strict=False):
        ax.annotate(folded(name, 24), (x, y), (4, 4), textcoords="offset points", fontsize="small", **LITERAL)
    columns = list(getattr(coordinates, "columns", (0, 1)))
    label_axes(ax, *("xy" if columns == [0, 1] else columns))
    ax.grid(False)
    ax.set_aspect("equal", adjustable="datalim")
    add_legend(ax, outside=from_depot)
    return ax


def _points(coordinates: Any) -> Array:
    wanted = "coordinates must have a row of two finite numbers for each city"
    try:
        points = np.array(coordinates, float)
    except (TypeError, ValueError):
        raise ValueError(f"{wanted}, and this {type(coordinates).__name__} does not.") from None
    if points.ndim != 2 or points.shape[1] != 2 or not np.isfinite(points).all():
        raise ValueError(
            f"{wanted}. It has the shape {points.shape}{', with NaN or infinity' * (points.shape[1:] == (2,))}."
        )
    return points


def _paths(tour: Any, n_cities: int) -> tuple[dict[int, Array], bool]:
    """Return each closed path by its number, and whether they are routes from a depot."""
    if isinstance(tour, Results):
        problem, tour = tour.population.sub_populations[0].evaluator, tour.best_of_run_  # type: ignore[attr-defined]
        tour = problem.routes(tour) if callable(getattr(problem, "routes", None)) else tour
    if isinstance(tour, Individual) and hasattr(tour, "vector"):
        tour = tour.vector
        if len(tour) != n_cities:
            raise ValueError(
                f"This individual has {len(tour)} genes for {n_cities} cities. For vehicle routing, give "
                "problem.routes(individual); for a tour of some cities, a list of them."
            )
    if not isinstance(tour, Iterable) or isinstance(tour, str) or not (stops := list(tour)):
        raise ValueError(f"tour must be an individual, a run, a list of cities or a list of routes, not {tour!r}.")
    if not all(map(np.iterable, stops)):
        cities = _cities(stops, n_cities)
        return {0: cities if len(cities) > 1 and cities[0] == cities[-1] else np.append(cities, cities[0])}, False
    routes = [np.trim_zeros(_cities(list(route), n_cities)) for route in stops]
    return {number: np.pad(route, 1) for number, route in enumerate(routes) if len(route)}, True


def _cities(stops: list[Any], n_cities: int) -> Array:
    for stop in stops:
        if not isinstance(stop, (int, float, np.integer, np.floating)) or not 0 <= stop < n_cities or stop % 1:
            raise ValueError(f"The cities are numbered from 0 to {n_cities - 1}, and the tour has {stop!r}.")
    return np.array(stops, int)
