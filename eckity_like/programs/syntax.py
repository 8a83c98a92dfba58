"""Reading and writing infix text, without recursion and without ``eval``."""

import keyword
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

# ("number", value), ("name", text), or an operator or "function(" followed by the places of its arguments.
Node: TypeAlias = tuple[Any, ...]
# Printed text, with how tightly its outermost operator binds.
Printed: TypeAlias = tuple[str, int]

# Templates compare with > and <= alone, so the other two are read as those, with their sides exchanged.
_MIRRORED = {"<": ">", ">=": "<="}
_BINDING = {">": 1, "<=": 1, "<": 1, ">=": 1, "+": 2, "-": 2, "*": 3, "/": 3, "negate": 4, "**": 5}
ATOM = 6
NAMED_NUMBERS = {"pi": math.pi, "inf": math.inf, "nan": math.nan, "True": True, "False": False}
_TOKEN = re.compile(
    r"\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)"
    r"|(?P<name>[^\W\d]\w*|`(?:[^`]|``)*+`)(?P<call>\s*\()?|(?P<mark>\*\*|[<>]=|\S))"
)


def quoted(name: str) -> str:
    """Write a name so that it reads back as one name: in backticks, unless it is a plain identifier."""
    plain = re.fullmatch(r"[^\W\d]\w*", name) and name.isidentifier()
    return (
        name if plain and not keyword.iskeyword(name) and name not in NAMED_NUMBERS else f"`{name.replace('`', '``')}`"
    )


def printed_number(value: float) -> Printed:
    """Write a number with all of its digits."""
    text = repr(value)
    return text, _BINDING["negate"] if text.startswith("-") else ATOM


def render(nodes: Sequence[Node], arguments: dict[str, Printed]) -> Printed:
    """Write a parsed template with its names replaced by ``arguments``, keeping the order of operations."""
    done: list[Printed] = []
    for head, *rest in nodes:
        if head == "number":
            done.append(printed_number(rest[0]))
        elif head == "name":
            done.append(arguments[rest[0]])
        elif head.endswith("("):
            done.append((head + ", ".join(done[place][0] for place in rest) + ")", ATOM))
        elif head == "negate":
            # Without brackets, the negation of a number would read back as a negative number.
            is_number = re.fullmatch(r"[0-9.]+(e[+-][0-9]+)?|inf|nan|True|False", done[rest[0]][0])
            done.append(("-" + _wrapped(done[rest[0]], ATOM + 1 if is_number else _BINDING["**"]), _BINDING[head]))
        else:
            binding, power = _BINDING[head], head == "**"
            left, right = _wrapped(done[rest[0]], binding + power), _wrapped(done[rest[1]], binding + 1)
            done.append((f"{left}**{right}" if power else f"{left} {head} {right}", binding))
    return done[-1]


def parse(text: str) -> list[Node]:
    """Parse infix text into nodes, the root last. Equal parts share one node."""
    parser = _Parser(text)
    for kind, token, position in _tokens(text):
        parser.position = position
        (parser.take_operand if parser.wants_operand else parser.take_operator)(kind, token)
    parser.position = len(text)
    return parser.finish()


def _wrapped(printed: Printed, least: int) -> str:
    return printed[0] if printed[1] >= least else f"({printed[0]})"


def _tokens(text: str) -> Iterator[tuple[str, Any, int]]:
    for match in _TOKEN.finditer(text.rstrip()):
        position = match.end() - len(match[0].lstrip())
        if number := match["number"]:
            yield "number", int(number) if number.isdigit() and len(number) < 16 else float(number), position
        elif match["name"] in NAMED_NUMBERS and not match["call"]:
            yield "number", NAMED_NUMBERS[match["name"]], position
        elif name := match["name"]:
            name = name[1:-1].replace("``", "`") if name.startswith("`") else name
            yield ("open", name + "(", position) if match["call"] else ("name", name, position)
        else:
            yield "open" if match["mark"] == "(" else "mark", match["mark"].replace("^", "**"), position


class _Parser:
    """The shunting-yard algorithm."""

    def __init__(self, text: str) -> None:
        self.text, self.position, self.wants_operand = text, 0, True
        self.nodes: list[Node] = []
        self.places: dict[Node, int] = {}
        self.operands: list[int] = []
        # Whether the last operand is a number as it was written, which a minus sign may become part of.
        self.bare_number = False
        # Operators that wait for their right side, and open brackets with the number of operands before them.
        self.waiting: list[tuple[str, int]] = []

    def take_operand(self, kind: str, token: Any) -> None:
        if kind in ("number", "name"):
            self._push((kind, token))
            self.bare_number = kind == "number"
        elif kind == "open" or token == "-":
            self.waiting.append((token if kind == "open" else "negate", len(self.operands)))
        elif token == ")" and self.waiting and self.waiting[-1][1] == len(self.operands) and self._in_call():
            self._close()
        elif token != "+":
            raise self._error(f"expected a number, a name or '(', and found {token!r}")

    def take_operator(self, kind: str, token: Any) -> None:
        if kind != "mark" or token not in (*_BINDING, ",", ")"):
            raise self._error(f"expected an operator, and found {token!r}")
        self._reduce(_BINDING.get(token, 0) + (token == "**"))
        if token in _BINDING:
            self.waiting.append((token, len(self.operands)))
        elif not self.waiting or (token == "," and not self._in_call()):
            raise self._error(f"{token!r} has no call or bracket to belong to")
        self.wants_operand = token != ")"
        if token == ")":
            self._close()

    def finish(self) -> list[Node]:
        if self.wants_operand:
            raise self._error("it ends too soon")
        self._reduce(0)
        if self.waiting:
            raise self._error("a bracket is not closed")
        return self.nodes[: self.operands[0] + 1]

    def _in_call(self) -> bool:
        return self.waiting[-1][0].endswith("(") and self.waiting[-1][0] != "("

    def _close(self) -> None:
        head, first = self.waiting.pop()
        self.bare_number = False
        if head != "(":
            self._apply(head, len(self.operands) - first)

    def _reduce(self, binding: int) -> None:
        while self.waiting and _BINDING.get(self.waiting[-1][0], -1) >= binding:
            head, _ = self.waiting.pop()
            if head == "negate" and self.bare_number:
                self._push(("number", -self.nodes[self.operands.pop()][1]))
            else:
                self._apply(head, 1 if head == "negate" else 2)

    def _apply(self, head: str, count: int) -> None:
        first = len(self.operands) - count
        arguments, self.operands[first:] = self.operands[first:], []
        self._push((_MIRRORED[head], *arguments[::-1]) if head in _MIRRORED else (head, *arguments))

    def _push(self, node: Node) -> None:
        # 0.0 and -0.0 are equal, and must still be told apart.
        place = self.places.setdefault((*node, repr(node[-1])), len(self.nodes))
        if place == len(self.nodes):
            self.nodes.append(node)
        self.operands.append(place)
        self.wants_operand = self.bare_number = False

    def _error(self, complaint: str) -> ValueError:
        near = self.text[max(0, self.position - 20) : self.position + 20]
        return ValueError(f"Cannot read the formula at character {self.position + 1}, near {near!r}: {complaint}.")
