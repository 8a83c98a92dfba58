"""Tours and delivery routes on a map."""

from collections.abc import Hashable, Iterable
from numbers import Real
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
from eckity_like.problems.combinatorial.base import positions_of
from eckity_like.problems.routing.base import RoutingProblem

_MOST_NAMED_ROUTES, _MOST_NAMED_UNASKED = 12, 60
# Where a name may stand, in points from its city, in order of preference.
_OFFSETS = [
    (x * min(far, 24), y * far) for far in (4, 13, 24, 35, 46, 57) for x, y in ((1, 1), (-1, 1), (1, -1), (-1, -1))
]


def plot_tour(coordinates: Any, tour: Any, *, labels: Any = None, ax: Axes | None = None) -> Axes:
    """Draw a closed tour through cities, or the routes of vehicles from a depot and back.

    Parameters
    ----------
    coordinates : array-like of shape (n, 2)
        Where each city is. A DataFrame's columns name the axes, and its index the cities. For a run whose
        distances have labels, the rows are matched to those.
    tour : individual, algorithm, list, or list of lists
        The cities in order, by name or numbered from 0; a run, for its best tour or routes; or for each vehicle
        the customers that it visits from node 0, as ``VehicleRouting.routes`` gives them.
    labels : sequence or False, optional
        A name to write beside each city. By default those of up to 60 cities, if they have names that are text.
    ax : Axes, optional
        Where to draw. By default in a new figure.

    Examples
    --------
    >>> plot_tour([(0, 0), (4, 0), (4, 3)], [0, 2, 1]).lines[0].get_xydata().tolist()
    [[0.0, 0.0], [4.0, 3.0], [4.0, 0.0], [0.0, 0.0]]
    """
    points = _points(coordinates)
    index = coordinates.index.tolist() if hasattr(coordinates, "columns") else list(range(len(points)))
    rows = None
    if isinstance(tour, Results):
        problem, tour = tour.population.sub_populations[0].evaluator, tour.best_of_run_  # type: ignore[attr-defined]
        tour = problem.routes(tour) if callable(getattr(problem, "routes", None)) else tour
        if isinstance(problem, RoutingProblem):
            index, rows = _matched(index, problem.network.labels)
    paths, from_depot = _paths(tour, index)
    paths = paths if rows is None else {number: rows[path] for number, path in paths.items()}
    if labels is None:
        labels = len(index) <= _MOST_NAMED_UNASKED and all(isinstance(name, str) for name in index) and index
    names = [] if labels is False else check_names("labels", labels, len(points), "cities")
    ax = axes_for(ax)
    first, few = n_series(ax), len(points) <= 300
    for number, path in paths.items():
        (line,) = ax.plot(*points[path].T, color=colour(first + number, max(paths) + 1), linewidth=1.4 if few else 0.8)
        if from_depot and len(paths) <= _MOST_NAMED_ROUTES:
            named(line, f"route {number}")
    ax.scatter(*points.T, s=14 if few else 3, color="0.25", edgecolors="white", linewidths=0.5 * few, zorder=3)
    if from_depot:
        depot = next((path[0] for path in paths.values()), 0)
        named(ax.scatter(*points[depot], s=80, marker="s", color="0.1", edgecolors="white", zorder=4), "depot")
    columns = list(getattr(coordinates, "columns", (0, 1)))
    label_axes(ax, *("xy" if columns == [0, 1] else columns))
    ax.grid(False)
    ax.set_aspect("equal", adjustable="datalim")
    add_legend(ax, outside=from_depot)
    if names:
        _write_names(ax, names, points)
    return ax


def _matched(index: list[Any], labels: list[Any]) -> tuple[list[Any], Array | None]:
    """Return the name of each row of the coordinates and, if those have labels to match, each city's row."""
    if len(index) != len(labels):
        raise ValueError(f"coordinates has {len(index)} rows, and the run's problem has {len(labels)} cities.")
    unnamed, rows = list(range(len(index))), positions_of(labels, index)
    if labels == unnamed:
        return index, None
    if rows is None and index != unnamed:
        raise ValueError("coordinates must have the labels of the distances. Pass .to_numpy() to match by position.")
    return (labels, None) if rows is None else (index, np.array(rows))


def _write_names(ax: Any, names: list[Any], points: Array) -> None:
    """Put each name where it covers least of the names before it, and of the cities."""
    ax.margins(0.1)
    ax.autoscale_view()
    ax.apply_aspect()
    scale, offsets = 72 / ax.figure.dpi, np.array(_OFFSETS)
    places = ax.transData.transform(points) * scale
    lows, highs = np.tile(places - 2, (2, 1)), np.tile(places + 2, (2, 1))
    for city, name in enumerate(names):
        text = ax.annotate(folded(name, 24), points[city], (0, 0), textcoords="offset points", size="small", **LITERAL)
        text.set_annotation_clip(False)
        size = text.get_window_extent().size * scale
        corners = (places[city] + offsets - size * (offsets < 0))[:, None]
        covered = (np.minimum(corners + size + 1, highs) - np.maximum(corners - 1, lows)).clip(0).prod(axis=2)
        choice = covered.sum(axis=1).argmin()
        lows[city], highs[city] = corners[choice, 0], corners[choice, 0] + size
        x, y = _OFFSETS[choice]
        text.set(position=(x, y), ha="left" if x > 0 else "right", va="bottom" if y > 0 else "top")
        text.set_annotation_clip(None)
        if abs(x) > _OFFSETS[0][0]:
            leader = {"arrowstyle": "-", "linewidth": 0.5, "color": "0.5", "shrinkA": 0, "patchA": None}
            ax.annotate("", points[city], (x, y), textcoords="offset points", arrowprops=leader)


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


def _paths(tour: Any, index: list[Any]) -> tuple[dict[int, Array], bool]:
    """Return each closed path by its number, and whether they are routes from a depot."""
    n_cities = len(index)
    if isinstance(tour, Individual) and hasattr(tour, "vector"):
        tour = tour.vector
        if len(tour) != n_cities:
            raise ValueError(
                f"This individual has {len(tour)} genes for {n_cities} cities. For vehicle routing, give "
                "problem.routes(individual); for a tour of some cities, a list of them."
            )
    if not isinstance(tour, Iterable) or isinstance(tour, str) or not (stops := list(tour)):
        raise ValueError(f"tour must be an individual, a run, a list of cities or a list of routes, not {tour!r}.")
    if not all(np.iterable(stop) and not isinstance(stop, str) for stop in stops):
        (cities,), _ = _cities([stops], index)
        return {0: cities if len(cities) > 1 and cities[0] == cities[-1] else np.append(cities, cities[0])}, False
    (routes, by_name), depot = _cities(list(map(list, stops)), index), 0
    if by_name:
        # The rows may be in any order, so the depot is where a route returns to, or the one place left out.
        closed = [route[0] for route in routes if len(route) > 1 and route[0] == route[-1]]
        left_out = np.setdiff1d(np.arange(n_cities), np.concatenate(routes))
        depot = closed[0] if closed else left_out[0] if len(left_out) == 1 else 0
    routes = [np.trim_zeros(route - depot) for route in routes]
    return {number: np.pad(route, 1) + depot for number, route in enumerate(routes) if len(route)}, True


def _cities(routes: list[list[Any]], index: list[Any]) -> tuple[list[Array], bool]:
    """Return the rows that some routes visit, and whether they gave names. Numbers are positions if all can be."""
    stops, rows = [stop for route in routes for stop in route], {name: row for row, name in enumerate(index)}
    others = [stop for stop in stops if not isinstance(stop, Real) or not 0 <= float(stop) < len(index) or stop % 1]
    if not others:
        return [np.array(route, int) for route in routes], False
    for stop in [*others, *stops]:
        if not isinstance(stop, Hashable) or stop not in rows or len(rows) < len(index):
            raise ValueError(
                f"The cities are numbered from 0 to {len(index) - 1}, and the tour has {stop!r}. "
                "For a tour of names, coordinates must be a DataFrame with each name once in its index."
            )
    return [np.array([rows[stop] for stop in route], int) for route in routes], True
