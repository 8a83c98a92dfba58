"""Figures of a run against time: convergence, diversity and size."""

import re
from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from eckity_like.analysis.plots.canvas import (
    add_legend,
    axes_for,
    check_flag,
    colour,
    label_axes,
    n_series,
    named,
    scale_y,
)
from eckity_like.analysis.plots.histories import best_worsens, columns_of, infeasible, quantiles, read_runs, steps
from eckity_like.core.arrays import Array
from eckity_like.core.display import headline_columns

_OBJECTIVE = re.compile(r"best_f\d+(_\d+)?")
_TITLES = {
    "best_of_run": "best fitness so far", "best": "best fitness", "mean": "mean fitness", "worst": "worst fitness",
    "mean_size": "mean size", "unique_share": "share of unique genomes", "feasible_share": "feasible share",
    "n_failed": "failed evaluations", "igd": "IGD", "violation": "constraint violation",
}  # fmt: skip
_DIVERSITY = "Run the algorithm with statistics=ek.DiversityStatistics()."
_REPAIRS = {
    "best_of_run": "A run has none if it has several objectives, or if its every fitness was NaN.",
    "violation": "Only runs with constraints have one.",
    "diversity": _DIVERSITY,
    "unique_share": _DIVERSITY,
    "mean_size": "Programs record it, and vectors whose lengths differ. For any other genome, run the algorithm with "
    "statistics=ek.HistoryColumn('mean_size', f), where f takes the subpopulation and returns that figure.",
    "hypervolume": "Run the algorithm with indicators=ek.Hypervolume(reference_point).",
    "igd": "Run the algorithm with indicators=ek.IGD(reference_front).",
}
_DASHES = ("-", "--", ":", "-.")


class _Curve(NamedTuple):
    setup: Any
    column: Any
    n_runs: int
    remark: str
    x: Array
    low: Array
    median: Array
    high: Array


def plot_convergence(
    runs: Any,
    column: str | Sequence[str] | None = None,
    *,
    x: str = "generation",
    band: float = 0.5,
    log: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw how runs improved: for each set-up the median of its runs, within a band.

    A run that has stopped keeps its last value, so that every point of a curve counts every run. An infeasible
    result counts as the worst, and the legend says so.

    Parameters
    ----------
    runs : algorithm, DataFrame, Experiment, list or dict
        A run or its ``history_``; a list of runs of one set-up; a dict from name to a run or a list; an
        `Experiment` or its ``history``.
    column : str or list of str, optional
        What to draw from the history. By default ``best_of_run``; with several objectives, the hypervolume or IGD
        if it was recorded, and else the best of each. With several subpopulations, ``"best"`` draws each one's.
    x : str, default="generation"
        Or ``"evaluations"``, the fair measure between set-ups whose generations cost differently, or any other
        column that never falls.
    band : float, default=0.5
        The middle share of the runs that the band covers: 0.5 for the quartiles, 1 for all, 0 for no band.
    log : bool, optional
        Whether the y axis is logarithmic. By default it is if values that are not negative span 1,000-fold.
    ax : Axes, optional
        Where to draw. By default in a new figure.

    Examples
    --------
    >>> import eckity_like as ek
    >>> runs = [ek.CMAES(ek.Subpopulation(ek.Sphere(3)), max_generation=5, random_seed=s).evolve() for s in range(3)]
    >>> plot_convergence({"CMA-ES": runs}, x="evaluations").get_ylabel()
    'best fitness so far'
    """
    if not isinstance(x, str):
        raise ValueError(f"x must be 'generation', 'evaluations' or another column of the history, not {x!r}.")
    if not (isinstance(band, Real) and 0 <= band <= 1):
        raise ValueError(f"band must be a share of the runs, from 0 to 1, such as 0.5 for the quartiles, not {band!r}.")
    check_flag("log", log, optional=True)
    groups = read_runs(runs)
    present = {setup: columns_of(frames) for setup, frames in groups.items()}
    if column is None:
        everywhere = [name for name in next(iter(present.values())) if all(name in own for own in present.values())]
        column = headline_columns(everywhere) or "best_of_run"
    wanted = list(column) if isinstance(column, (list, tuple)) else [column]
    if not wanted:
        raise ValueError("column must name at least one column of the history.")
    along = "n_evaluations" if x == "evaluations" and x not in next(iter(present.values())) else x
    curves, absent = [], []
    for asked in wanted:
        found = {setup: _find(asked, present[setup]) for setup in groups}
        if not any(found.values()):
            raise _no_column(asked, *next(iter(present.items())))
        absent += [f"{setup} (records no {asked})" for setup in groups if not found[setup]]
        for setup, name in ((key, own) for key in groups for own in found[key]):
            grid, values = steps(groups[setup], along, name)
            edges = quantiles(values, [0.5 - band / 2, 0.5, 0.5 + band / 2])
            curves.append(_Curve(setup, name, len(values), _remark(groups[setup], name), grid, *edges))
    curves.sort(key=lambda curve: list(groups).index(curve.setup))
    title = _title(wanted)
    if "best_of_run" in wanted and any(map(best_worsens, groups.values())):
        title = title.replace(_TITLES["best_of_run"], "best fitness of each generation")
    if not log and (scaled := _on_own_scales(curves)):
        curves, title, log = scaled, f"{title},\nscaled from 0 to 1", False
    ax = axes_for(ax)
    _draw(ax, curves, float(band), log, stepped=x != "generation")
    for text in absent:
        named(ax.scatter([], [], s=0), text)
    add_legend(ax, _caption(curves, float(band)))
    label_axes(ax, "evaluations" if along == "n_evaluations" else x, title)
    return ax


def plot_diversity(
    runs: Any, column: str = "diversity", *, x: str = "generation", band: float = 0.5, ax: Axes | None = None
) -> Axes:
    """Draw how varied the population was, for runs with ``statistics=DiversityStatistics()``.

    The parameters are those of `plot_convergence`. ``column`` may also be ``"unique_share"``.
    """
    return _from_zero(plot_convergence(runs, column, x=x, band=band, log=False, ax=ax))


def plot_size(runs: Any, *, x: str = "generation", band: float = 0.5, ax: Axes | None = None) -> Axes:
    """Draw the population's mean size, which shows bloat. The parameters are those of `plot_convergence`."""
    return _from_zero(plot_convergence(runs, "mean_size", x=x, band=band, log=False, ax=ax))


def _from_zero(ax: Axes) -> Axes:
    ax.update_datalim([(0, 0)], updatex=False)
    ax.lines[-1].sticky_edges.y.append(0)
    ax.autoscale_view()
    return ax


def _find(name: Any, present: list[Any]) -> list[Any]:
    """Return a column, or else its numbered forms: one for each subpopulation or objective."""
    numbered = [own for own in present if re.fullmatch(rf"{re.escape(str(name))}(_f\d+)?(_\d+)?", str(own))]
    return [name] if name in present else numbered


def _no_column(name: Any, setup: Any, present: list[Any]) -> ValueError:
    repair = _REPAIRS.get(name, "To record a figure of your own, use statistics=ek.HistoryColumn(name, f).")
    whose = "The history" if setup is None else f"The history of {setup!r}"
    return ValueError(f"{whose} has no values in a column {name!r}. {repair} Its columns are {present}.")


def _remark(frames: list[Any], column: Any) -> str:
    """Say what infeasible results have done to a curve."""
    masks = [infeasible(frame, column) for frame in frames]
    if all(mask.all() for mask in masks):
        return "never feasible"
    if count := sum(mask[-1] for mask in masks):
        return f"{count} of {len(masks)} end infeasible" if len(masks) > 1 else "ends infeasible"
    return "infeasible at first" * any(mask.any() for mask in masks)


def _on_own_scales(curves: list[_Curve]) -> list[_Curve]:
    """Return each objective's curves scaled from 0 to 1 if one would look flat beside another, and else nothing."""
    ends = {}
    for name in dict.fromkeys(curve.column for curve in curves):
        values = np.concatenate([edge for curve in curves if curve.column == name for edge in curve[-3:]])
        if not (_OBJECTIVE.fullmatch(str(name)) and len(values := values[np.isfinite(values)])):
            return []
        ends[name] = values.min(), values.max()
    if not any(0 < 20 * (high - low) < np.ptp(list(ends.values())) for low, high in ends.values()):
        return []
    scaled = []
    for curve in curves:
        low, high = ends[curve.column]
        edges = ((edge - low) / (high - low or 1) for edge in curve[-3:])
        scaled.append(_Curve(curve.setup, f"{curve.column}: {low:.4g} to {high:.4g}", *curve[2:5], *edges))
    return scaled


def _title(columns: list[Any]) -> str:
    if len(columns) > 1 and all(_OBJECTIVE.fullmatch(str(name)) for name in columns):
        return "best value of each objective"
    if len(columns) > 1 and all(re.fullmatch(r"(best|mean|worst|best_of_run)(_\d+)?", str(name)) for name in columns):
        return "fitness"
    return ", ".join(_TITLES.get(name, str(name)) for name in columns)


def _draw(ax: Axes, curves: list[_Curve], band: float, log: bool | None, stepped: bool) -> None:
    setups, columns = (list(dict.fromkeys(names)) for names in zip(*(curve[:2] for curve in curves), strict=True))
    counts, first, lines = {curve.n_runs for curve in curves}, n_series(ax), []
    for curve in curves:
        # Set-ups differ in colour and their columns in dashes. Within one set-up, the columns get the colours.
        number, dashes = columns.index(curve.column), 0
        if len(setups) > 1:
            number, dashes = setups.index(curve.setup), number
        (line,) = ax.plot(
            curve.x,
            np.where(np.isfinite(curve.median), curve.median, np.nan),
            color=colour(first + number, len(setups if len(setups) > 1 else columns)),
            linestyle=_DASHES[dashes % len(_DASHES)],
            drawstyle="steps-post" if stepped else "default",
            marker="o" if np.isfinite(curve.median).sum() == 1 else "",
        )
        parts = [str(curve.setup)] * (curve.setup is not None) + [str(curve.column)] * (len(columns) > 1)
        remarks = [f"{curve.n_runs} run{'s' * (curve.n_runs > 1)}"] * (len(counts) > 1)
        remarks += [curve.remark] * bool(curve.remark)
        if parts or remarks or curve.n_runs > 1:
            name = ", ".join(parts) or ("median" if curve.n_runs > 1 else str(curve.column))
            named(line, name + f" ({', '.join(remarks)})" * bool(remarks))
        lines.append(line)
    drawn = np.hstack([[np.tile(curve.x, 3), np.concatenate(curve[-3:])] for curve in curves])
    ax.update_datalim(drawn.T[np.isfinite(drawn[1])])
    ax.update_datalim([(drawn[0].min(), 0), (drawn[0].max(), 0)], updatey=False)
    scale_y(ax, drawn[1], log)
    ax.autoscale_view()
    limits = ax.get_ylim()
    for curve, line in zip(curves, lines, strict=True):
        if curve.n_runs > 1 and band:
            # An infinite edge runs to the border of the picture.
            low, high = (
                np.nan_to_num(edge, nan=np.nan, neginf=min(limits), posinf=max(limits)) for edge in curve[-3::2]
            )
            step: Any = "post" if stepped else None
            ax.fill_between(curve.x, low, high, step=step, color=line.get_color(), alpha=0.2, linewidth=0)
    if np.isinf(drawn[1]).any():
        ax.set_ylim(limits, auto=None)
    whole = not (drawn[0] % 1).any()
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=whole, steps=[1, 2, 5, 10], min_n_ticks=1))


def _caption(curves: list[_Curve], band: float) -> str | None:
    counts = {curve.n_runs for curve in curves}
    spread = {0.0: "", 0.5: " and quartiles", 1.0: " and range"}.get(band, f" and middle {100 * band:g}%")
    lines = [f"median{spread} of {max(counts) if len(counts) == 1 else 'the'} runs"] * (counts != {1})
    lines += ['infeasible counts as worst: see column="violation"'] * any(curve.remark for curve in curves)
    return "\n".join(lines) or None
