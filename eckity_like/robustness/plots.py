"""Robust accuracy against the size of the change."""

from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from eckity_like.analysis.plots.canvas import MARKERS, add_legend, axes_for, colour, label_axes, n_series, named
from eckity_like.robustness.query_attack import RobustnessCurve


def plot_robust_accuracy(curves: RobustnessCurve | Mapping[Any, RobustnessCurve], *, ax: Axes | None = None) -> Axes:
    """Draw the share of images that stay right against epsilon.

    Parameters
    ----------
    curves : RobustnessCurve or dict
        What `QueryAttack.robust_accuracy` returned, or a dict from name to that.
    ax : Axes, optional
        Where to draw. By default in a new figure.
    """
    groups = curves if isinstance(curves, Mapping) else {None: curves}
    if not groups or not all(isinstance(curve, RobustnessCurve) for curve in groups.values()):
        raise TypeError("plot_robust_accuracy takes what QueryAttack.robust_accuracy() returns, or a dict of those.")
    ax = axes_for(ax, (5.6, 3.8))
    for number, (name, curve) in enumerate(groups.items(), n_series(ax)):
        style = {"color": colour(number, len(groups)), "marker": MARKERS[number % len(MARKERS)]}
        (line,) = ax.plot(curve.epsilons, curve.accuracy, **style)
        if name is not None:
            named(line, name)
    label_axes(ax, "epsilon (largest change to a pixel)", "robust accuracy (upper bound)")
    ax.set_ylim(-0.03, 1.03)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    add_legend(ax)
    return ax
