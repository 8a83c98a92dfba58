"""A small tree as SVG, for notebooks."""

import unicodedata

from eckity_like.core import markup
from eckity_like.programs.diagram import COLOURS, Diagram
from eckity_like.programs.tree_layout import FONT_SIZE, LINE_HEIGHT, lay_out_tree

MOST_NODES = 40
_PIXELS_PER_POINT = 1.2


def tree_svg(diagram: Diagram) -> str:
    """Draw a diagram's trees. The boxes are light and the edges take the colour of the page's text."""
    boxes, edges = lay_out_tree(diagram, _width, 4 * MOST_NODES, 4 * MOST_NODES)
    path = "".join("M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in edge) for edge in edges)
    shapes = [f'<path d="{path}" fill="none" stroke="currentColor" opacity=".55"/>']
    for label, kind, x, y, width, height in boxes:
        place = f'x="{x - width / 2:.1f}" y="{y - height / 2:.1f}" width="{width:.1f}" height="{height:.1f}"'
        shapes.append(f'<rect {place} rx="5" fill="{COLOURS[kind][0]}" stroke="{COLOURS[kind][1]}"/>')
        for number, line in enumerate(label.split("\n")):
            baseline = y + LINE_HEIGHT * (number - label.count("\n") / 2) + 0.35 * FONT_SIZE
            shapes.append(f'<text x="{x:.1f}" y="{baseline:.1f}" fill="#1a1a1a">{markup.text(line)}</text>')
    style = f'font-family="monospace" font-size="{FONT_SIZE}" text-anchor="middle"'
    width, height = max(box.x + box.width / 2 for box in boxes), max(box.y + box.height / 2 for box in boxes)
    group = f'<g transform="scale({_PIXELS_PER_POINT}) translate(2 2)" {style}>{"".join(shapes)}</g>'
    return markup.svg((width + 4) * _PIXELS_PER_POINT, (height + 4) * _PIXELS_PER_POINT, group)


def _width(line: str) -> float:
    """Return the width of a line in any fixed-width font."""
    return 0.62 * FONT_SIZE * sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in line)
