"""What all the plots share: their Axes, their colours, and text that is shown as it was given."""

import textwrap
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes

from eckity_like.core.arrays import Array

# Text properties under which dollars and backslashes mean themselves.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
MARKERS = "os^Dv<>PXp"
# Beyond this, matplotlib's margins and ticks overflow.
LARGEST = 1e200
_MOST_INSIDE = 10


def axes_for(ax: Any, size: tuple[float, float] | None = None, projection: str | None = None) -> Any:
    """Return ``ax``, or else the Axes of a new figure."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.figure(figsize=size, layout="constrained").add_subplot(projection=projection)
        ax.may_widen_figure = True
        return ax
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes, such as plt.subplots()[1], not a {type(ax).__name__}.")
    if (ax.name == "3d") != (projection == "3d"):
        repair = 'Make it with fig.add_subplot(projection="3d")' if projection else "Make it without that projection"
        raise ValueError(f"This picture needs a {3 if projection else 2}-D Axes. {repair}, or leave ax out.")
    return ax


def label_axes(ax: Any, *names: Any) -> None:
    """Name the axes, and give a flat picture a light grid."""
    for axis, name in zip("xyz", names, strict=False):
        getattr(ax, f"set_{axis}label")(folded(name, 36 if ax.name == "3d" else 50), **LITERAL)
    if ax.name != "3d":
        ax.grid(True, alpha=0.25, linewidth=0.6)
        ax.set_axisbelow(True)
        ax.spines[["top", "right"]].set_visible(False)


def folded(name: Any, width: int) -> str:
    """Break a long name into lines, and take the middle out of a very long one."""
    text = str(name)
    if len(text) > 120:
        text = f"{text[:80]}\N{HORIZONTAL ELLIPSIS}{text[-39:]}"
    return textwrap.fill(text, width) if len(text) > width else text


def named(artist: Any, name: Any) -> Any:
    """Give an artist its entry in the legend, in a form that also survives the user's own ``ax.legend()``."""
    artist.literal_label = text = folded(name, 40)
    # matplotlib hides a label that starts with an underscore.
    artist.set_label("\N{ZERO WIDTH SPACE}" * (text[:1] in "_") + text.replace("$", r"\$"))
    return artist


def add_legend(ax: Any, title: str | None = None, outside: bool = False) -> None:
    """Show a legend if anything has a name. A long one goes beside the Axes, where room is made for it."""
    handles, labels = ax.get_legend_handles_labels()
    may_widen = vars(ax).pop("may_widen_figure", False)
    if not handles:
        return
    place: dict[str, Any] = {"loc": "best"}
    if outside or len(handles) > _MOST_INSIDE:
        place = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "ncols": -(-len(handles) // 20), "borderaxespad": 0}
    legend = ax.legend(handles, labels, title=title, fontsize="small", title_fontsize="small", **place)
    legend.get_title().set(**LITERAL)
    for handle, text in zip(handles, legend.get_texts(), strict=True):
        if hasattr(handle, "literal_label"):
            text.set(text=handle.literal_label, **LITERAL)
    if may_widen and "ncols" in place:
        ax.figure.set_figwidth(ax.figure.get_figwidth() + legend.get_window_extent().width / ax.figure.dpi)
    elif "ncols" in place and ax.figure.get_layout_engine() is None:
        # Or else the next subplot, or the figure's edge, would cover it.
        left, bottom, width, height = vars(ax).setdefault("full_bounds", ax.get_position(original=True).bounds)
        room = legend.get_window_extent().width / ax.figure.bbox.width
        ax.set_position((left, bottom, max(width - room, width / 3), height))
        ax.set_in_layout(True)


def colour(number: int, count: int = 0) -> Any:
    """Return a colour of the user's cycle or, if that is too short for ``count`` things, of a colour map."""
    cycle = mpl.rcParams["axes.prop_cycle"].by_key().get("color", ["black"])
    return cycle[number % len(cycle)] if count <= len(cycle) else mpl.colormaps["turbo"]((number + 0.5) / count)


def n_series(ax: Any) -> int:
    """Count what has been drawn, so that a second call on the same Axes goes on to new colours."""
    return len(ax.lines) + sum(hasattr(drawn, "is_series") for drawn in ax.collections)


def scale_y(ax: Any, values: Array, log: bool | None) -> None:
    """Make the y axis logarithmic on request or, with None, for values that are not negative and span 1,000-fold."""
    values = values[np.isfinite(values)]
    sizes = np.abs(values[values != 0])
    if log is None:
        wide = bool(len(sizes)) and values.min() >= 0 and sizes.max() / 1000 > sizes.min()
        # An axis that is logarithmic already must still show values that are not positive.
        log = wide or (ax.get_yscale() == "log" and not (values > 0).all())
    if log and (values > 0).all() and ax.dataLim.y0 > 0:
        ax.set_yscale("log")
    elif log and len(sizes):
        # A run that reaches exactly 0 must not vanish.
        top = np.log10(sizes.max())
        bottom = np.floor(max(np.log10(sizes.min()), top - 100, -200))
        ax.set_yscale("symlog", linthresh=10**bottom, linscale=max(1, (top - bottom) / 12))


def check_flag(name: str, value: Any, optional: bool = False) -> None:
    """Refuse what is neither True nor False."""
    if not (isinstance(value, (bool, np.bool_)) or (optional and value is None)):
        raise ValueError(f"{name} must be True{', False or None' if optional else ' or False'}, not {value!r}.")


def check_count(name: str, value: Any, least: int, most: int) -> None:
    """Refuse what is not an integer from ``least`` to ``most``."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise ValueError(f"{name} must be an integer from {least} to {most:,}, not {value!r}.")


def check_names(parameter: str, names: Any, count: int, things: str) -> list[Any]:
    """Return ``count`` names as a list, and refuse any other number."""
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    if len(listed) != count:
        raise ValueError(f"{parameter} must have one name for each of the {count} {things}, and has {len(listed)}.")
    return listed
