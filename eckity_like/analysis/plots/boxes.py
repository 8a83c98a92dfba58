"""Drawing labelled boxes and the lines between them, at whatever size the Axes has."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyBboxPatch
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from eckity_like.analysis.plots.canvas import LITERAL, axes_for
from eckity_like.programs.diagram import COLOURS
from eckity_like.programs.tree_layout import FONT_SIZE, Box

_MARGIN, _MOST_INCHES, _MOST_ZOOM = 6.0, 60.0, 1.25


class Label(Text):
    """Text whose size is in the units of the data, so that it stays in its box when the figure is resized."""

    def __init__(self, x: float, y: float, text: str, size: float, **style: Any) -> None:
        super().__init__(x, y, text, ha="center", va="center", ma="center", linespacing=1.15, **LITERAL, **style)
        self.natural_size = size
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        """Draw the text at the present scale of its Axes, unless that is below the least size of a font."""
        if self._fit():
            super().draw(renderer)

    def get_window_extent(self, renderer: Any = None, dpi: float | None = None) -> Any:
        """Return the bounds of the text at the present scale of its Axes."""
        self._fit()
        return super().get_window_extent(renderer, dpi)

    def _fit(self) -> bool:
        ax: Any = self.axes
        size = self.natural_size * np.abs(ax.bbox.size / ax.viewLim.size).min() * 72 / ax.figure.dpi
        # The font's own setter does not mark the figure as stale, which would have it drawn again.
        self.get_fontproperties().set_size(max(size, 1))
        return bool(size >= 1)


def measurer() -> Callable[[str], float]:
    """Return a function that gives the width of a line in the user's font, with room for rounding to pixels."""
    font = FontProperties(size=FONT_SIZE)
    return cache(lambda line: 1.08 * text_to_path.get_text_width_height_descent(line, font, ismath=False)[0])


def draw_boxes(ax: Any, boxes: Sequence[Box], edges: Sequence[Any], edge_colours: Any = "0.45") -> Any:
    """Draw the boxes above the edges, in a new figure of their own size or scaled to fit ``ax``."""
    corners = [(box.x + side * box.width / 2, box.y + side * box.height / 2) for box in boxes for side in (-1, 1)]
    points = np.vstack([corners, *edges])
    low, high = points.min(axis=0) - _MARGIN, points.max(axis=0) + _MARGIN
    size = high - low
    if ax is None:
        inches = size / max(72, size.max() / _MOST_INCHES)
        ax = axes_for(None, tuple(np.maximum(inches + 0.1, (2, 1))))
    ax = axes_for(ax)
    # A small picture in a large Axes is not blown up.
    size = np.maximum(size, ax.bbox.size * 72 / ax.figure.dpi / _MOST_ZOOM)
    (left, top), (right, bottom) = (low + high - size) / 2, (low + high + size) / 2
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    ax.set_axis_off()
    thickness = min(1.0, 1.5 * (ax.bbox.size * 72 / ax.figure.dpi / size).min())
    ax.add_collection(LineCollection(edges, colors=edge_colours, linewidths=thickness, zorder=1), autolim=False)
    shapes = [
        FancyBboxPatch(
            (box.x - box.width / 2, box.y - box.height / 2), box.width, box.height, "round,pad=0,rounding_size=5"
        )
        for box in boxes
    ]
    fills, outlines = zip(*(COLOURS[box.kind] for box in boxes), strict=True)
    dashes = ["--" if box.kind == "omitted" else "-" for box in boxes]
    style: dict[str, Any] = {"facecolors": fills, "edgecolors": outlines, "linestyles": dashes, "linewidths": thickness}
    ax.add_collection(PatchCollection(shapes, zorder=2, **style), autolim=False)
    for box in boxes:
        ax.add_artist(Label(box.x, box.y, box.label, FONT_SIZE, color="0.45" if box.kind == "omitted" else "0.1"))
    return ax
