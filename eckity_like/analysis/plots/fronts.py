"""Fronts of several objectives."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from eckity_like.analysis.plots.canvas import (
    LARGEST,
    LITERAL,
    MARKERS,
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

_GREY = "0.62"
_ELEVATION, _AZIMUTHS = 24, (40, -50, 130, -140)


class _Front(NamedTuple):
    points: Array
    infeasible: Array

    def parts(self, name: Any) -> list[tuple[Array, bool, str]]:
        """Return the feasible points and the infeasible ones, if there are any, each with its entry in the legend."""
        text = "front found" if name is None else str(name)
        parts = [(self.points[self.infeasible == bad], bad, text + " (infeasible)" * bad) for bad in (False, True)]
        return [part for part in parts if len(part[0])]


def plot_pareto_front(
    fronts: Any, *, names: Sequence[str] | None = None, reference: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw fronts as points in two or three dimensions, and with more objectives in parallel coordinates.

    Parameters
    ----------
    fronts : algorithm, Experiment, list of individuals, array, list or dict
        A run, whose ``pareto_front_`` is drawn; individuals, or a table with a row for each, all of which are
        drawn; several of those, in a list or in a dict by name; or an experiment, for each set-up's best run.
        Points that are not finite are left out, and infeasible individuals are marked.
    names : list of str, optional
        The objectives' names. By default a DataFrame's columns, or f0, f1 and so on.
    reference : array, optional
        A front to compare with, such as the true one. It is drawn in grey, behind the others.
    ax : Axes, optional
        Where to draw. For three objectives it needs ``projection="3d"``. By default in a new figure.

    Examples
    --------
    >>> plot_pareto_front([[1, 9], [2, 4], [5, 1]], names=["cost", "risk"]).get_xlabel()
    'cost'
    """
    points, true, titles = _read(fronts, names, reference)
    if len(titles) > 3:
        return _parallel(points, true, titles, ax)
    ax = axes_for(ax, projection="3d" if len(titles) == 3 else None)
    first = n_series(ax)
    if true is not None:
        named(ax.scatter(*true.T, s=3, color=_GREY, linewidths=0), "reference front")
    for number, (name, front) in enumerate(points.items(), first):
        for part, (own, bad, text) in enumerate(front.parts(name)):
            style: dict[str, Any] = {"marker": MARKERS[number % len(MARKERS)], "edgecolors": "white", "linewidths": 0.4}
            style = {"marker": "x", "linewidths": 0.8} if bad else style
            dots = ax.scatter(*own.T, s=26 if len(own) <= 300 else 9, color=colour(number, len(points)), **style)
            if not part:
                dots.is_series = True
            named(dots, text)
    label_axes(ax, *titles)
    if len(titles) == 3:
        _turn(ax, np.vstack([front.points for front in points.values()]))
    if not _is_plain(points, true) or ax.get_legend():
        add_legend(ax)
    return ax


def plot_parallel_coordinates(
    fronts: Any, *, names: Sequence[str] | None = None, reference: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw each point as a line across an upright axis for each objective, which runs from its least to its most.

    The parameters are those of `plot_pareto_front`. The lines of a lone front are coloured by the first objective.

    Examples
    --------
    >>> ax = plot_parallel_coordinates([[1, 9, 3], [2, 4, 8]], names=["cost", "risk", "time"])
    >>> [label.get_text() for label in ax.get_xticklabels()]
    ['cost', 'risk', 'time']
    """
    return _parallel(*_read(fronts, names, reference), ax)


def _is_plain(fronts: dict[Any, _Front], true: Array | None) -> bool:
    """Tell whether there is one feasible front without a name, which needs no legend."""
    return true is None and list(fronts) == [None] and not fronts[None].infeasible.any()


def _turn(ax: Any, points: Array) -> None:
    """Look from where the points spread most, and leave room for the labels, which a layout does not count in 3-D."""
    cube = (points - points.mean(axis=0)) / np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1)

    def spread(azimuth: float) -> float:
        a, e = np.radians([azimuth, _ELEVATION])
        seen = cube @ [[-np.sin(a), -np.sin(e) * np.cos(a)], [np.cos(a), -np.sin(e) * np.sin(a)], [0, np.cos(e)]]
        return float(np.linalg.det(seen.T @ seen + 1e-3 * len(seen) * np.eye(2)))

    ax.view_init(elev=_ELEVATION, azim=max(_AZIMUTHS, key=spread))
    ax.set_box_aspect(None, zoom=0.86 - 0.05 * max(label.count("\n") for label in (ax.get_xlabel(), ax.get_ylabel())))
    for axis in (ax.xaxis, ax.yaxis, ax.zaxis):
        axis.set_major_locator(MaxNLocator(4))
        axis.labelpad = 6 + 6 * axis.get_label_text().count("\n")


def _parallel(points: dict[Any, _Front], true: Array | None, titles: list[Any], ax: Any) -> Any:
    longest = max(len(str(title)) for title in titles)
    width = float(np.clip(np.clip(longest / 10, 0.9, 1.6) * len(titles), mpl.rcParams["figure.figsize"][0], 30))
    ax = axes_for(ax, (width, mpl.rcParams["figure.figsize"][1]))
    if any(hasattr(drawn, "is_series") for drawn in ax.collections):
        raise ValueError("This Axes has a front already, on scales of its own. Give all the fronts in one dict.")
    everything = np.vstack([*(front.points for front in points.values()), *([] if true is None else [true])])
    least, most, places = everything.min(axis=0), everything.max(axis=0), np.arange(len(titles))

    def add_lines(own: Array, **style: Any) -> Any:
        heights = np.divide(own - least, most - least, out=np.full(own.shape, 0.5), where=most > least)
        segments: Any = np.stack(np.broadcast_arrays(places, heights), axis=-1)
        return ax.add_collection(LineCollection(segments, alpha=np.clip(6 / len(own) ** 0.5, 0.1, 0.9), **style))

    if true is not None:
        named(add_lines(true, color=_GREY, linewidth=0.5), "reference front")
    alone = _is_plain(points, true)
    for number, (name, front) in enumerate(points.items()):
        for own, bad, text in front.parts(name):
            style = {"array": own[:, 0], "cmap": "viridis"} if alone else {"color": colour(number, len(points))}
            lines = add_lines(own, linewidth=1, linestyle=":" if bad else "-", **style)
            lines.is_series = True
            if not alone:
                named(lines, text)
    ax.vlines(places, 0, 1, color=mpl.rcParams["axes.edgecolor"], linewidth=0.8)
    for place, low, high in zip(places, least, most, strict=True):
        digits = next((d for d in range(3, 17) if f"{low:.{d}g}" != f"{high:.{d}g}"), 3)
        for value, y, side in ((low, -0.015, "top"), (high, 1.015, "bottom")):
            value = 0.0 if abs(value) < 1e-9 * (high - low) else value
            text = f"{value:.0f}" if 100 <= abs(value) < 1e6 and digits == 3 else f"{value:.{digits}g}"
            ax.text(place, y, text, ha="center", va=side, fontsize="small")
    room = ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi / len(titles)
    ax.set_xticks(places, [folded(title, max(int(13 * room), 8)) for title in titles], **LITERAL)
    ax.set(xlim=(-0.3, len(titles) - 0.7), ylim=(-0.08, 1.08), yticks=[])
    ax.set_ylabel("value, from least to most")
    ax.tick_params(axis="x", length=0)
    ax.spines[:].set_visible(False)
    add_legend(ax, outside=True)
    return ax


def _read(fronts: Any, names: Any, reference: Any) -> tuple[dict[Any, _Front], Array | None, list[Any]]:
    """Return the points of each front by its name, those of the reference, and the objectives' names."""
    if hasattr(fronts, "runs") and hasattr(fronts, "pareto_front"):
        fronts = {setup: fronts.pareto_front(setup) for setup in fronts.runs["setup"].unique()}
    if isinstance(fronts, Iterable) and not (isinstance(fronts, (Mapping, str)) or hasattr(fronts, "shape")):
        fronts = list(fronts)
        if fronts and all(map(_is_front, fronts)):
            fronts = {f"front {number}": front for number, front in enumerate(fronts)}
    given = dict(fronts) if isinstance(fronts, Mapping) else {None: fronts}
    if not given:
        raise ValueError("There is no front to draw.")
    tables = [front for front in (*given.values(), reference) if hasattr(front, "columns")]
    columns = list(tables[0].columns) if tables else []
    points = {name: _points(front, columns) for name, front in given.items()}
    true = None if reference is None else _points(reference, columns).points
    counts = {own.shape[1] for own in (*(front.points for front in points.values()), true) if own is not None}
    if len(counts) > 1:
        raise ValueError(f"The fronts must have the same objectives, and have {' and '.join(map(str, counts))}.")
    count = counts.pop()
    if names is None:
        names = columns if columns and columns != list(range(count)) else [f"f{number}" for number in range(count)]
    return points, true, check_names("names", names, count, "objectives")


def _is_front(item: Any) -> bool:
    """Tell a whole front from one of its points."""
    if isinstance(item, (list, tuple)):
        return bool(item) and (isinstance(item[0], Individual) or np.ndim(item[0]) > 0)
    return isinstance(item, Results) or getattr(item, "ndim", 0) == 2


def _points(front: Any, columns: list[Any]) -> _Front:
    front = getattr(front, "algorithm_", front)
    front = front.pareto_front_ if isinstance(front, Results) else getattr(front, "individuals", front)
    if hasattr(front, "columns") and list(front.columns) != columns and set(front.columns) == set(columns):
        front = front[columns]
    infeasible: Any = False
    if isinstance(front, (list, tuple)):
        if front and all(map(_is_front, front)):
            return _Front(*map(np.concatenate, zip(*(_points(one, columns) for one in front), strict=True)))
        infeasible = [isinstance(one, Individual) and one.fitness.violation > 0 for one in front]
        front = [one.get_pure_fitness() if isinstance(one, Individual) else one for one in front]
    try:
        points = np.array(front.to_numpy(float, na_value=np.nan) if hasattr(front, "columns") else front, float)
    except (TypeError, ValueError):
        raise TypeError(
            "A front must be an algorithm that has run, a list of individuals, or a table of numbers with a row for "
            f"each point, and this {type(front).__name__} is not. For a symbolic model, use plot_accuracy_size."
        ) from None
    if not points.size:
        raise ValueError("This front has no points.")
    if points.ndim != 2 or points.shape[1] < 2:
        raise ValueError(
            f"A front needs a row for each point and two or more objectives, and this has the shape {points.shape}. "
            "For a run with one objective, use plot_convergence."
        )
    finite = (np.abs(points) <= LARGEST).all(axis=1)
    if not finite.any():
        raise ValueError("No point of this front is finite in every objective.")
    return _Front(points[finite], np.broadcast_to(infeasible, len(points))[finite])
