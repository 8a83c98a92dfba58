"""Programs as labelled nodes, which the plots and the notebook display both draw."""

import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

from eckity_like.programs.interpreter import Programs
from eckity_like.programs.primitives import BY_NAME, Primitive
from eckity_like.programs.symbols import Symbol, is_number, type_name

# The fill and the outline of each kind of node. All are light, for dark text on any background.
COLOURS = {
    "function": ("#dbe9f6", "#3b78ab"),
    "variable": ("#dff0d8", "#4c8c3f"),
    "constant": ("#fdf3d7", "#b8922a"),
    "fitted": ("#fbe0d5", "#c4623a"),
    "output": ("#e9e1f3", "#7a5ca6"),
    "omitted": ("#f6f6f6", "#b0b0b0"),
}
_SIGNS = {"add": "+", "sub": "\N{MINUS SIGN}", "mul": "\N{MULTIPLICATION SIGN}", "div": "/"}
# The shortest name that reads back as the primitive: "sqrt" is the plain root, and "f_sqrt" the protected one.
_NAMES = {BY_NAME[name]: _SIGNS.get(name, name) for name in sorted(BY_NAME, key=len, reverse=True)}
_LINE, _LONGEST = 22, 64


class Node(NamedTuple):
    """A label, a kind from `COLOURS`, and the numbers of the earlier nodes that are its arguments."""

    label: str
    kind: str
    arguments: tuple[int, ...] = ()


class Diagram:
    """Nodes, each after its arguments, which several may share.

    Parameters
    ----------
    digits : int or None
        The significant digits of constants, or None for all.

    Attributes
    ----------
    roots : list of int
        The nodes that are results.
    """

    def __init__(self, digits: int | None = 4) -> None:
        self.digits = digits
        self.nodes: list[Node] = []
        self.roots: list[int] = []

    def add(self, text: str, kind: str, arguments: Sequence[int] = (), note: str = "") -> int:
        """Add a node, with any ``note`` on a line below its text, and return its number."""
        self.nodes.append(Node(wrapped(text) + (f"\n{wrapped(note)}" if note else ""), kind, tuple(arguments)))
        return len(self.nodes) - 1

    def written(self, value: Any) -> str:
        """Return the label of a constant."""
        if isinstance(value, float) and self.digits is not None:
            return f"{value:.{self.digits}g}"
        return str(value) if is_number(value) else repr(value)

    def add_program(self, program: Programs) -> list[int]:
        """Add one program, and return the nodes of its outputs. If it has several types, each node shows its own."""
        primitives, codes = program.primitives, program.codes.tolist()
        typed = len({primitives.symbols[code].returns for code in codes if code >= 0}) > 1
        stack: list[int] = []
        for code, value in zip(codes, program.values.tolist(), strict=True):
            if code < 0:
                stack.append(stack[code])
                continue
            symbol = primitives.symbols[code]
            text, kind = name_of(symbol), "constant" if symbol.kind == "literal" else symbol.kind
            if symbol.kind == "constant" or (symbol.kind == "literal" and is_number(symbol.value)):
                text = self.written(primitives.constant_value(code, value))
            first = len(stack) - len(symbol.takes)
            stack[first:] = [self.add(text, kind, stack[first:], f": {type_name(symbol.returns)}" * typed)]
        return stack[-program.n_outputs :]

    def scaled(self, outputs: Sequence[int], scaling: Sequence[float] | None) -> list[int]:
        """Return the outputs as they are, or the one node that adds them up with fitted slopes and an intercept."""
        if scaling is None:
            return list(outputs)
        terms = [
            self.add(_SIGNS["mul"], "fitted", [self.add(self.written(slope), "fitted", note="slope"), output])
            for slope, output in zip(scaling[:-1], outputs, strict=True)
        ]
        return [self.add("+", "fitted", [*terms, self.add(self.written(scaling[-1]), "fitted", note="intercept")])]

    def finish(self, outputs: Sequence[int], names: Sequence[Any] | None = None) -> "Diagram":
        """Make the outputs the roots, each below a node with its name or, if there are several, its number."""
        if names is None and len(outputs) > 1:
            names = [f"output {number}" for number in range(len(outputs))]
        named = (self.add(str(name), "output", [node]) for name, node in zip(names or (), outputs, strict=True))
        self.roots = list(outputs if names is None else named)
        return self


def name_of(symbol: Symbol) -> str:
    """Return the label of a function, a variable or a literal."""
    return _NAMES[symbol.value] if isinstance(symbol.value, Primitive) else symbol.name


def wrapped(text: str) -> str:
    """Break a long label into lines, and take the middle out of a very long one."""
    if len(text) > _LONGEST:
        text = f"{text[: _LONGEST // 2]}\N{HORIZONTAL ELLIPSIS}{text[1 - _LONGEST // 2 :]}"
    text = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
    return textwrap.fill(text, _LINE) if len(text) > _LINE else text
