"""What each node of an image program gives for one image, and where its regions lie."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from eckity_like.core.arrays import Array, read_only
from eckity_like.genomes.tree.tree import Tree
from eckity_like.programs.diagram import Diagram, Node, name_of, wrapped
from eckity_like.programs.primitives import Primitive
from eckity_like.programs.python_calls import call_symbol
from eckity_like.programs.symbols import Symbol
from eckity_like.vision.regions import Box

_LINE = 21


class Area(NamedTuple):
    """A part of an image, in its pixels. It is a guess if steps that might move pixels came before it was cut."""

    top: float
    left: float
    height: float
    width: float
    is_oval: bool = False
    is_guess: bool = False

    def part(self, box: Box, shape: tuple[int, ...], is_oval: bool = False) -> "Area":
        """Return where a box lies, given that this area is shown by an image of ``shape``."""
        y, x = self.height / shape[0], self.width / shape[1]
        top, left = self.top + y * box.top, self.left + x * box.left
        return Area(top, left, y * box.height, x * box.width, is_oval, self.is_guess)


@dataclass
class Step:
    """One node's work.

    Attributes
    ----------
    value : object
        What it gave for the image, and not for a stack of one.
    area : Area or None
        The part of the original that it stands for.
    region : int or None
        The number of the region that it cuts, from 1.
    cut : tuple or None
        The number and the area of the region that its parent cuts from it.
    """

    value: Any
    area: Area | None = None
    region: int | None = None
    cut: tuple[int, Area] | None = None


class ImageTrace:
    """Runs a tree on channels that hold one image. Parameters become part of their function's label.

    Attributes
    ----------
    steps : list of Step
        One for each node that was added to the diagram.
    regions : dict
        The number of each distinct region, by its area in the original.
    """

    def __init__(self, tree: Tree, channels: Mapping[str, Array], diagram: Diagram) -> None:
        self.diagram = diagram
        self.steps: list[Step] = []
        self.regions: dict[Area, int] = {}
        program = tree.lowered()
        # Each entry is a value, and its node or None for a parameter.
        stack: list[tuple[Any, int | None]] = []
        for code, number in zip(program.codes.tolist(), program.values.tolist(), strict=True):
            symbol = program.primitives.symbols[code]
            if symbol.kind == "function":
                first = len(stack) - len(symbol.takes)
                stack[first:] = [self._call(symbol, stack[first:])]
            elif symbol.kind != "variable":
                stack.append((program.primitives.constant_value(code, number), None))
            elif symbol.name in channels:
                value = read_only(channels[symbol.name])
                step = Step(value[0], Area(0, 0, *value.shape[1:]))
                stack.append((value, self._add(Node(wrapped(symbol.name), "variable"), step)))
            else:
                raise ValueError(f"The program uses {symbol.name!r}, and this image gives {list(channels)}.")
        diagram.roots = [self._node(*stack[0])]
        if tree.scaling is not None:
            slope, intercept = map(float, tree.scaling)
            sign = "\N{MINUS SIGN}" if intercept < 0 else "+"
            label = f"\N{MULTIPLICATION SIGN} {diagram.written(slope)} {sign} {diagram.written(abs(intercept))}"
            step = Step(slope * self.steps[-1].value + intercept)
            diagram.roots = [self._add(Node(label, "fitted", tuple(diagram.roots)), step)]

    def _add(self, node: Node, step: Step) -> int:
        self.diagram.nodes.append(node)
        self.steps.append(step)
        return len(self.steps) - 1

    def _node(self, value: Any, node: int | None) -> int:
        return self._add(Node(wrapped(self.diagram.written(value)), "constant"), Step(value)) if node is None else node

    def _call(self, symbol: Symbol, arguments: list[tuple[Any, int | None]]) -> tuple[Any, int]:
        values, lines = [value for value, _ in arguments], [wrapped(name_of(symbol))]
        with np.errstate(all="ignore"):
            result = call_symbol(symbol, values)
        is_stack = isinstance(result, np.ndarray) and result.shape[:1] == (1,)
        result, step = (read_only(result), Step(result[0])) if is_stack else (result, Step(result))
        if names := _parameter_names(symbol):
            settings = zip(names, arguments, strict=False)
            lines += _filled([f"{name}={self.diagram.written(v)}" for name, (v, node) in settings if node is None])
            children = [node for _, node in arguments if node is not None]
        else:
            children = [self._node(*argument) for argument in arguments]
        self._locate(step, symbol.value, [self.steps[child] for child in children], values)
        return result, self._add(Node("\n".join(lines), "function", tuple(children)), step)

    def _locate(self, step: Step, function: Any, children: list[Step], values: list[Any]) -> None:
        sources = [child for child in children if child.area is not None and np.ndim(child.value) == 2]
        if not sources:
            return
        source, shape = sources[0], sources[0].value.shape
        assert source.area is not None
        if hasattr(function, "box"):
            box, is_oval = function.box(shape, *values[1:]), function.is_oval
            step.area = source.area.part(box, shape, is_oval)
            step.region = self.regions.setdefault(step.area, len(self.regions) + 1)
            source.cut = step.region, Area(box.top, box.left, box.height, box.width, is_oval)
        elif np.ndim(step.value) == 2:
            # Images that are combined are cropped, and one that shrinks alone is pooled.
            kept = step.value.shape if len(sources) > 1 else shape
            step.area = source.area.part(Box(0, 0, *kept), shape)._replace(is_guess=True)


def _parameter_names(symbol: Symbol) -> list[str]:
    """Return nothing for arithmetic, whose constants are nodes."""
    try:
        return (
            [] if isinstance(symbol.value, (Primitive, np.ufunc)) else list(inspect.signature(symbol.value).parameters)
        )
    except (TypeError, ValueError):
        return []


def _filled(settings: list[str]) -> list[str]:
    lines: list[str] = []
    for setting in map(wrapped, settings):
        if lines and len(lines[-1]) + len(setting) < _LINE and lines[-1].count("=") < 3:
            lines[-1] += f" {setting}"
        else:
            lines.append(setting)
    return lines
