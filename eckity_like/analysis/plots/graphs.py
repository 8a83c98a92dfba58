"""Cartesian and linear programs as graphs, in which values flow from left to right."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.optimize import isotonic_regression

from eckity_like.analysis.plots.boxes import Label, draw_boxes, measurer
from eckity_like.analysis.plots.canvas import check_flag
from eckity_like.analysis.plots.trees import individual_of, new_diagram
from eckity_like.core.arrays import Array
from eckity_like.genomes.cgp.individual import CartesianProgram
from eckity_like.genomes.linear.individual import LinearProgram
from eckity_like.programs.diagram import Diagram, Node, name_of
from eckity_like.programs.tree_layout import Box, box_size

_MOST_NODES = 300
_BETWEEN_LAYERS, _BETWEEN_NODES, _PER_ARGUMENT, _STUB = 42.0, 9.0, 12.0, 11.0
_ALONG = np.linspace(0, 1, 16)


def plot_graph(model: Any, *, inactive: bool = False, digits: int | None = 4, ax: Axes | None = None) -> Axes:
    """Draw a Cartesian or linear program from its inputs on the left to its outputs, with any fitted scaling.

    A node's arguments arrive from top to bottom, and are numbered. Below its function is its name in ``listing()``.

    Parameters
    ----------
    model : CartesianProgram, LinearProgram, algorithm or estimator
        The program; a run, for its best individual; or a fitted `SKRegressor` or `SKClassifier`.
    inactive : bool, default=False
        Whether to draw, in grey, the nodes that no output depends on. More than 300 nodes in all are refused.
    digits : int or None, default=4
        The significant digits of constants, or None for all.
    ax : Axes, optional
        Where to draw, scaled to fit. By default in a new figure of the graph's own size.

    Examples
    --------
    >>> import eckity_like as ek
    >>> program = ek.CGPCreator(columns=3, terminal_set=["x"]).parse("x")
    >>> [label.get_text() for label in plot_graph(program).texts]
    ['x', 'output']
    """
    check_flag("inactive", inactive)
    program = individual_of(model)
    if not isinstance(program, (CartesianProgram, LinearProgram)):
        raise TypeError(
            f"plot_graph draws a CartesianProgram or a LinearProgram, or a run that evolved one, not a "
            f"{type(program).__name__}. For a tree or a symbolic model, use plot_tree."
        )
    diagram = _diagram_of(program, inactive, new_diagram(digits))
    boxes, edges = lay_out_graph(diagram, measurer())
    targets = [(box, place) for box, node in zip(boxes, diagram.nodes, strict=True) for place in _places(node)]
    # Edges from one node share their way, and there the active ones must be on top.
    order = sorted(range(len(edges)), key=lambda edge: targets[edge][0].kind != "omitted")
    greys = ["0.8" if targets[edge][0].kind == "omitted" else "0.45" for edge in order]
    ax = draw_boxes(ax, boxes, [edges[edge] for edge in order], greys)
    for edge, (box, place) in zip(edges, targets, strict=True):
        if place and box.kind != "fitted":
            ax.add_artist(Label(edge[-1, 0] - 5, edge[-1, 1] - 4.5, str(place), 6.5, color="0.45"))
    return ax


def _places(node: Node) -> list[int]:
    """Number the arguments from 1, unless there is only one."""
    return [0] if len(node.arguments) == 1 else list(range(1, len(node.arguments) + 1))


def _diagram_of(program: Any, inactive: bool, diagram: Diagram) -> Diagram:
    layout, active, linear = program._layout, set(program.active), isinstance(program, LinearProgram)
    steps, symbols = program.instructions if linear else program.nodes, layout.primitives.symbols
    shown = range(len(steps)) if inactive else sorted(active)
    if len(shown) > _MOST_NODES:
        repair = "Leave out inactive=True" if len(active) <= _MOST_NODES else "Print program.listing() instead"
        raise ValueError(f"plot_graph draws up to {_MOST_NODES} nodes, and this has {len(shown):,}. {repair}.")
    # The diagram's node for each variable, and for each node or register as it stands.
    holds: dict[int | str, int] = {}

    def read(operand: Any, live: bool = True) -> int:
        if type(operand) is int and operand not in holds:
            operand = symbols[~layout.initial[operand]].name
        if isinstance(operand, str) and operand not in holds:
            holds[operand] = diagram.add(operand, "variable")
        if type(operand) is int or isinstance(operand, str):
            return holds[operand]
        return diagram.add(diagram.written(operand), "constant" if live else "omitted")

    prefix = program._prefix("r" if linear else "n")
    for number in shown:
        arguments = [read(operand, number in active) for operand in steps[number].operands]
        target, kind = steps[number].register if linear else number, "function" if number in active else "omitted"
        holds[target] = diagram.add(
            name_of(symbols[program._genes[number, 0]]), kind, arguments, f"\N{RIGHTWARDS ARROW} {prefix}{target}"
        )
    outputs = [read(operand) for operand in (range(layout.n_outputs) if linear else program.outputs)]
    outputs = diagram.scaled(outputs, program.scaling)
    return diagram.finish(outputs, ["output"] if len(outputs) == 1 else None)


def lay_out_graph(diagram: Diagram, measure: Callable[[str], float]) -> tuple[list[Box], list[Array]]:
    """Return a box for each node, and the points of each edge in the order of the nodes and their arguments.

    An edge that passes a layer has a place of its own there, so that it never runs behind a box.
    """
    nodes, layers = diagram.nodes, _layers(diagram)
    sizes = [box_size(node.label, measure) for node in nodes]
    sizes = [(w, max(h, _PER_ARGUMENT * len(node.arguments))) for (w, h), node in zip(sizes, nodes, strict=True)]
    # A place is a (node, layer) pair: the node itself, or its value on the way through a later layer.
    heights = {(number, layer): size[1] for number, (layer, size) in enumerate(zip(layers, sizes, strict=True))}
    links, routes = dict[Any, None](), []
    for number, node in enumerate(nodes):
        for order, source in enumerate(node.arguments):
            route = [*((source, layer) for layer in range(layers[source], layers[number])), (number, layers[number])]
            port = ((order + 0.5) / len(node.arguments) - 0.5) * sizes[number][1]
            for before, after in pairwise(route):
                heights.setdefault(after, 0.0)
                links[before, after, port if after[0] == number else 0.0] = None
            routes.append((route, port))
    ys = _heights_in_layers(heights, list(links))
    widths = np.zeros(max(layers) + 1)
    np.maximum.at(widths, layers, [width for width, _ in sizes])
    xs = np.cumsum(widths + _BETWEEN_LAYERS) - widths / 2
    boxes = [
        Box(node.label, node.kind, xs[layer], ys[number, layer], *size)
        for number, (node, layer, size) in enumerate(zip(nodes, layers, sizes, strict=True))
    ]
    edges = []
    for route, port in routes:
        start, target = boxes[route[0][0]], boxes[route[-1][0]]
        points: list[Any] = [(start.x + start.width / 2, start.y)]
        for before, after in pairwise(route):
            left, right = xs[before[1]] + widths[before[1]] / 2, xs[after[1]] - widths[after[1]] / 2 - _STUB
            rise = ys[after] + port * (after == route[-1]) - ys[before]
            points.append(np.column_stack([left + (right - left) * _ALONG, ys[before] + rise * _eased(_ALONG)]))
        edges.append(np.vstack([*points, (target.x - target.width / 2, target.y + port)]))
    return boxes, edges


def _eased(share: Array) -> Array:
    return share * share * (3 - 2 * share)


def _layers(diagram: Diagram) -> list[int]:
    """Put the variables first, the outputs last, and any other node as late as its readers allow."""
    layers: list[int] = []
    for node in diagram.nodes:
        layers.append(1 + max((layers[source] for source in node.arguments), default=-1))
    last, latest = max(layers[root] for root in diagram.roots), dict[int, int]()
    for number, node in reversed(list(enumerate(diagram.nodes))):
        if node.kind != "variable":
            layers[number] = last if node.kind == "output" else latest.get(number, layers[number])
        for source in node.arguments:
            latest[source] = min(latest.get(source, layers[number]), layers[number] - 1)
    return layers


def _heights_in_layers(heights: dict[Any, float], links: list[tuple[Any, Any, float]]) -> dict[Any, float]:
    """Sweep back and forth, moving each place towards its neighbours as far as the others in its layer allow."""
    layers: dict[int, list[Any]] = {}
    pulls: dict[tuple[Any, bool], list[tuple[Any, float]]] = {}
    for place in heights:
        layers.setdefault(place[1], []).append(place)
    for before, after, port in links:
        pulls.setdefault((before, True), []).append((after, port))
        pulls.setdefault((after, False), []).append((before, -port))
    ys = dict.fromkeys(heights, 0.0)
    for sweep in range(9):
        backwards = sweep % 2 == 0
        for layer in sorted(layers, reverse=backwards):
            wanted = {}
            for place in layers[layer]:
                near = pulls.get((place, backwards), [])
                wanted[place] = sum(ys[other] + port for other, port in near) / len(near) if near else ys[place]
            order = layers[layer] = sorted(layers[layer], key=wanted.__getitem__)
            room = np.array([heights[place] + _BETWEEN_NODES for place in order])
            packed = room.cumsum() - room / 2
            slack = isotonic_regression(np.array([wanted[place] for place in order]) - packed).x
            ys.update(zip(order, (packed + slack).tolist(), strict=True))
    return ys
