"""The archive of `MapElites` as a heat map."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes

from eckity_like.algorithms.map_elites import MapElites
from eckity_like.analysis.plots.canvas import LARGEST, axes_for, check_names, label_axes

_MOST_BINS_DRAWN = 500


def plot_archive(
    run: MapElites, *, dimensions: int | Sequence[int] | None = None, labels: Any = None, ax: Axes | None = None
) -> Axes:
    """Colour each cell of a `MapElites` grid by its elite's fitness, brighter for better, and leave empty ones blank.

    Parameters
    ----------
    run : MapElites
        A run that has evolved.
    dimensions : int or pair of int, optional
        Which dimensions of the behaviour to draw. By default the first two. A cell shows the best over the others.
    labels : sequence, optional
        A name for each dimension that is drawn.
    ax : Axes, optional
        Where to draw. By default in a new figure.

    Examples
    --------
    >>> import eckity_like as ek
    >>> run = ek.MapElites(ek.Subpopulation(ek.Maze()), bins=[15, 12], max_generation=5, random_seed=0).evolve()
    >>> plot_archive(run, labels=["x", "y"]).images[0].get_array().shape
    (12, 15)
    """
    if not isinstance(run, MapElites):
        raise TypeError(f"plot_archive draws a MapElites run, not a {type(run).__name__}.")
    table, grid = run.archive_, run.grid_
    if grid is None or table.empty:
        raise ValueError("This run has no feasible elite to draw. Check its behaviour_bounds and constraints.")
    drawn = _dimensions(dimensions, len(grid.bins))
    names = [f"behaviour {i}" for i in drawn]
    names = names if labels is None else check_names("labels", labels, len(drawn), "dimensions drawn")
    shape = np.minimum(grid.bins[drawn], _MOST_BINS_DRAWN)
    places = table[[f"cell_{i}" for i in drawn]].to_numpy() * shape // grid.bins[drawn]
    # The table has the best first.
    places, firsts = np.unique(places, axis=0, return_index=True)
    fitness, values = table["fitness"].to_numpy()[firsts], np.full(shape, np.nan)
    moderate = fitness[np.abs(fitness) < LARGEST]
    values[tuple(places.T)] = fitness.clip(*((moderate.min(), moderate.max()) if len(moderate) else (-1, 1)))
    ends = np.column_stack([grid.low, grid.high])[drawn].ravel().tolist()
    is_strip, is_higher = len(drawn) == 1, run.population.sub_populations[0].higher_is_better
    axes = axes_for(ax, (6.4, 2.0) if is_strip else None)
    image = axes.imshow(
        np.atleast_2d(values.T),
        mpl.colormaps["viridis" if is_higher else "viridis_r"],
        origin="lower",
        extent=ends + [0, 1] * is_strip,
        aspect="auto",
        interpolation="nearest",
    )
    axes.figure.colorbar(image, ax=axes, label="fitness")
    label_axes(axes, *names)
    axes.grid(False)
    axes.yaxis.set_visible(not is_strip)
    return axes


def _dimensions(given: Any, count: int) -> list[int]:
    if given is None:
        return [0, 1][:count]
    chosen = list(given) if np.iterable(given) else [given]
    are_known = all(isinstance(i, Integral) and 0 <= int(i) < count for i in chosen)
    if not (are_known and len(set(chosen)) == len(chosen) in (1, 2)):
        raise ValueError(f"dimensions must be one or two different integers from 0 to {count - 1}, not {given!r}.")
    return list(map(int, chosen))
