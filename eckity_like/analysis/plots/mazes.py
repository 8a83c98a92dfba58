"""A maze, with where a run's robots went."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from eckity_like.analysis.plots.canvas import add_legend, axes_for, colour, named
from eckity_like.core.algorithm import Algorithm
from eckity_like.problems.maze import Maze


def plot_maze(run: Maze | Algorithm, *, ax: Axes | None = None) -> Axes:
    """Draw a `Maze` and, for a run on one, the best path and where the latest generation ended.

    Parameters
    ----------
    run : Maze or algorithm
        A maze, or a run that has evolved on one.
    ax : Axes, optional
        Where to draw. By default in a new figure.

    Examples
    --------
    >>> plot_maze(Maze(["S#G", "..."])).get_xlim() == (0, 3)
    True
    """
    maze = run.population.sub_populations[0].evaluator if isinstance(run, Algorithm) else run
    if not isinstance(maze, Maze):
        raise TypeError(f"plot_maze draws a Maze or a run on one, not a {type(maze).__name__}.")
    plan, path = maze.plan, maze.path(run.best_of_run_) if isinstance(run, Algorithm) else None
    axes: Any = axes_for(ax)
    width, height = plan.walls.shape
    shades = ListedColormap(["none", "0.35"])
    axes.imshow(plan.walls.T, shades, vmin=0, vmax=1, origin="lower", extent=(0, width, 0, height))
    if isinstance(run, Algorithm) and path is not None:
        genes = np.asarray(run.population.sub_populations[0].batch.genomes)
        ends = maze.score_matrix(genes).behaviour
        named(axes.scatter(*ends.T, s=12, color=colour(0), alpha=0.6, linewidths=0, clip_on=False, zorder=3), "ends")
        named(axes.plot(*path.T, color=colour(1), linewidth=1.6, clip_on=False, zorder=4)[0], "best path")
    for place, marker, size, name in ((plan.start, "o", 60, "start"), (plan.goal, "*", 160, "goal")):
        named(axes.scatter(*place, s=size, marker=marker, color="white", edgecolors="black", zorder=5), name)
    axes.set(xlim=(0, width), ylim=(0, height), xticks=[], yticks=[])
    add_legend(axes, outside=True)
    return axes
