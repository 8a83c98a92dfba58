"""Where the nodes of a tree go, so that no two labels overlap. Lengths are in points, for 10-point text."""

from collections.abc import Callable
from typing import NamedTuple

from eckity_like.programs.diagram import Diagram, Node

FONT_SIZE, LINE_HEIGHT = 10.0, 12.5
_PADDING, _BETWEEN_SIBLINGS, _BETWEEN_LEVELS = 5.0, 8.0, 16.0


class Box(NamedTuple):
    """A node's label and kind, its centre, and its size. y grows downwards."""

    label: str
    kind: str
    x: float
    y: float
    width: float
    height: float


def box_size(label: str, measure: Callable[[str], float]) -> tuple[float, float]:
    """Return the width and the height of a label's box, given the width of any line of text."""
    lines = label.split("\n")
    return max(*map(measure, lines), LINE_HEIGHT) + 2 * _PADDING, LINE_HEIGHT * len(lines) + 1.5 * _PADDING


def unfold(diagram: Diagram, max_nodes: int, max_depth: int) -> tuple[list[Node], list[int]]:
    """Return the nodes of a diagram's trees level by level, with shared parts repeated, and the depth of each.

    Where a node's arguments would pass either limit, one node that counts its subtree takes its place.
    """
    sizes: list[int] = []
    for node in diagram.nodes:
        sizes.append(1 + sum(sizes[argument] for argument in node.arguments))
    sources, depths, shown = list(diagram.roots), [0] * len(diagram.roots), []
    for source, depth in zip(sources, depths, strict=True):
        label, kind, arguments = diagram.nodes[source]
        if arguments and (depth >= max_depth or len(sources) + len(arguments) > max_nodes):
            # A graph that is written as a tree may double at each node.
            count = f"{sizes[source]:,}" if sizes[source] < 10**9 else "over a billion"
            shown.append(Node(f"\N{HORIZONTAL ELLIPSIS}\n{count} nodes", "omitted"))
            continue
        shown.append(Node(label, kind, tuple(range(len(sources), len(sources) + len(arguments)))))
        sources += arguments
        depths += [depth + 1] * len(arguments)
    return shown, depths


def lay_out_tree(
    diagram: Diagram, measure: Callable[[str], float], max_nodes: int, max_depth: int
) -> tuple[list[Box], list[list[tuple[float, float]]]]:
    """Return a box for each node, with the corner of the picture at (0, 0), and the points of each edge.

    Subtrees are pushed together until their outlines are a gap apart, and a parent is centred above its children.
    """
    nodes, depths = unfold(diagram, max_nodes, max_depth)
    sizes = [box_size(node.label, measure) for node in nodes]
    xs = [0.0] * len(nodes)
    # For each subtree: its left and right ends at each level, from its own root.
    outlines: dict[int, list[tuple[float, float]]] = {}
    for number in reversed(range(len(nodes))):
        half = sizes[number][0] / 2
        outlines[number] = [(-half, half), *_side_by_side(nodes[number].arguments, outlines, xs)]
    left = min(low for low, _ in _side_by_side(tuple(range(len(diagram.roots))), outlines, xs, 4 * _BETWEEN_SIBLINGS))
    edges = [(parent, child) for parent, node in enumerate(nodes) for child in node.arguments]
    heights, spans = [0.0] * (depths[-1] + 1), [0.0] * (depths[-1] + 1)
    for parent, child in edges:
        spans[depths[parent]] = max(spans[depths[parent]], abs(xs[child]))
        xs[child] += xs[parent]
    for depth, (_, height) in zip(depths, sizes, strict=True):
        heights[depth] = max(heights[depth], height)
    tops = [0.0]
    for height, span in zip(heights, spans, strict=True):
        # Edges that run far sideways need more room to be told apart.
        tops.append(tops[-1] + height + _BETWEEN_LEVELS + min(span / 12, 2 * _BETWEEN_LEVELS))
    boxes = [
        Box(node.label, node.kind, x - left, tops[depth] + heights[depth] / 2, *size)
        for node, x, depth, size in zip(nodes, xs, depths, sizes, strict=True)
    ]
    # An edge slants only between two levels, where it cannot run behind a taller box.
    return boxes, [
        [
            (boxes[parent].x, boxes[parent].y + boxes[parent].height / 2),
            (boxes[parent].x, tops[depths[parent]] + heights[depths[parent]]),
            (boxes[child].x, tops[depths[child]]),
            (boxes[child].x, boxes[child].y - boxes[child].height / 2),
        ]
        for parent, child in edges
    ]


def _side_by_side(
    siblings: tuple[int, ...],
    outlines: dict[int, list[tuple[float, float]]],
    xs: list[float],
    gap: float = _BETWEEN_SIBLINGS,
) -> list[tuple[float, float]]:
    """Set each sibling's distance from the middle of them all, and return their joint outline."""
    joint: list[tuple[float, float]] = []
    for sibling in siblings:
        outline = outlines.pop(sibling)
        gaps = [right - left + gap for (_, right), (left, _) in zip(joint, outline, strict=False)]
        shift = xs[sibling] = max(gaps, default=0.0)
        joint[: len(outline)] = [
            (joint[level][0] if level < len(joint) else left + shift, right + shift)
            for level, (left, right) in enumerate(outline)
        ]
    middle = xs[siblings[-1]] / 2 if siblings else 0.0
    for sibling in siblings:
        xs[sibling] -= middle
    return [(left - middle, right - middle) for left, right in joint]
