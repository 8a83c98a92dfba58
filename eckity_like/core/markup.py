"""Small pieces of HTML and SVG for notebooks. Text is escaped and cut, and takes the colour of the page."""

import html
import itertools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array

ACCENT = "#4a90d0"
_MOST_ROWS, _MOST_POINTS = 40, 300
_WIDTH, _HEIGHT, _LEFT, _TOP = 230, 100, 72, 22
_CELL = "text-align:left;vertical-align:top;padding:1px 12px 1px 0;background:none;color:inherit;border:none"


def shown(write: Callable[[], str]) -> str | None:
    """Return a whole display or, if it cannot be written, None, which has the notebook use ``repr``."""
    try:
        with np.errstate(all="ignore"):
            body = write()
    except Exception:
        return None
    # The classes keep MathJax from reading dollars as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore" style="line-height:1.4">{body}</div>'


def text(value: Any, longest: int = 200) -> str:
    """Escape a value's text, cut to a length."""
    whole = str(value)
    cut = whole if len(whole) <= longest else f"{whole[:longest]}... ({len(whole):,} characters)"
    return html.escape(cut.encode(errors="backslashreplace").decode())


def number(value: Any) -> str:
    """Write a score, or one for each objective."""
    return ", ".join(f"{one:.6g}" for one in np.ravel(value).tolist())


def heading(title: str, facts: Iterable[str]) -> str:
    """Write a name, followed by short facts."""
    return f'<div><b>{text(title)}</b> <span style="opacity:.75">{" &middot; ".join(map(text, facts))}</span></div>'


def code(value: Any, longest: int = 1500) -> str:
    """Write text in a fixed-width block that wraps."""
    style = "white-space:pre-wrap;overflow-wrap:anywhere;margin:4px 0;padding:0;background:none;color:inherit"
    return f'<pre style="{style}">{text(value, longest)}</pre>'


def table(rows: Iterable[tuple[Any, Any]], count: int) -> str:
    """Write the first of ``count`` pairs of a name and a value."""
    pairs = [*itertools.islice(rows, _MOST_ROWS), *[("...", f"{count - _MOST_ROWS:,} more")] * (count > _MOST_ROWS)]
    cells = (f'<td style="{_CELL};opacity:.75">{text(a)}</td><td style="{_CELL}">{text(b)}</td>' for a, b in pairs)
    body = "".join(f'<tr style="background:none;color:inherit">{row}</tr>' for row in cells)
    return f'<table style="margin:4px 0;border:none;color:inherit;font-size:inherit">{body}</table>'


def indented(body: str) -> str:
    """Set a display off as part of another."""
    return f'<div style="border-left:2px solid #8886;padding-left:10px;margin:6px 0">{body}</div>'


def svg(width: float, height: float, body: str) -> str:
    """Wrap shapes in a picture that shrinks to fit the page."""
    size = f'width="{width:.0f}" height="{height:.0f}" viewBox="0 0 {width:.0f} {height:.0f}"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} style="max-width:100%;height:auto">{body}</svg>'


def strip(values: Array) -> str:
    """Draw finite numbers as a row of cells, from faint for the least to strong for the greatest."""
    step, cell = min(14.0, 600 / len(values)), '<rect x="{:.1f}" width="{:.1f}" height="14" opacity="{:.2f}"/>'
    shares = _shares(values) if values.min() < values.max() else values != 0
    cells = (cell.format(at * step, 0.88 * step, 0.15 + 0.85 * share) for at, share in enumerate(shares))
    return svg(step * len(values), 14, f'<g fill="{ACCENT}">{"".join(cells)}</g>')


def chart(x: Array, y: Array, x_name: str, y_name: str, joined: bool) -> str:
    """Draw up to 300 of the finite points, as a line or as dots, with the ends of each axis written out."""
    rows = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    if not len(rows):
        return ""
    x, y = x[rows], y[rows]
    log = joined and y.min() > 0 and y.max() / 1000 > y.min()
    points = np.column_stack([_LEFT + _WIDTH * _shares(x), _TOP + _HEIGHT * (1 - _shares(np.log(y) if log else y))])
    points = points[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_POINTS)).round().astype(int)]
    marks = "".join(f'<circle cx="{a:.1f}" cy="{b:.1f}" r="2.2" fill="{ACCENT}"/>' for a, b in points)
    if joined and len(points) > 1:
        path = " ".join(f"{a:.1f},{b:.1f}" for a, b in points)
        marks = f'<polyline points="{path}" fill="none" stroke="{ACCENT}" stroke-width="1.8"/>'
    bottom, right = _TOP + _HEIGHT, _LEFT + _WIDTH
    words = [
        (_LEFT, 11, "start", y_name + ", log scale" * bool(log)),
        (_LEFT - 9, _TOP + 4, "end", f"{y.max():.4g}"),
        (_LEFT - 9, bottom + 2, "end", f"{y.min():.4g}"),
        (_LEFT, bottom + 18, "start", f"{x.min():.5g}"),
        (right, bottom + 18, "end", f"{x.max():.5g}"),
        (_LEFT + _WIDTH / 2, bottom + 18, "middle", x_name),
    ]
    written = "".join(f'<text x="{a}" y="{b}" text-anchor="{side}">{text(word)}</text>' for a, b, side, word in words)
    axes = f'<path d="M{_LEFT - 5} {_TOP - 4}V{bottom + 5}H{right}" fill="none" stroke="currentColor" opacity=".4"/>'
    return svg(right + 8, bottom + 24, f'{axes}{marks}<g fill="currentColor" font-size="11">{written}</g>')


def _shares(values: Array) -> Array:
    """Scale finite values to run from 0 to 1. Halving them first keeps their range finite."""
    above = values / 2 - values.min() / 2
    return np.asarray(above / (above.max() or 1))
