"""Programs as infix formulas, and back."""

import re
from collections import Counter
from functools import cache
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.programs import syntax
from eckity_like.programs.interpreter import Programs
from eckity_like.programs.primitive_set import PrimitiveSet
from eckity_like.programs.primitives import BY_NAME, Primitive
from eckity_like.programs.symbols import Symbol, is_number, type_name
from eckity_like.programs.syntax import ATOM, Node, Printed

# Spelling out a protection repeats an argument, so nested ones would double the text at each level.
_LONGEST_REPEATED = 4000
# Likewise a graph, written as a tree, may double at each node.
_LONGEST_SHARED = 40
# NumPy adds truth values as "or" and refuses to negate them, so arithmetic gets them converted.
_AS_NUMBER = "float64("


def format_program(primitives: PrimitiveSet, codes: Array, values: Array) -> Printed:
    """Write one tree in ordinary arithmetic, with NumPy's function names."""
    return format_outputs(Programs.one(primitives, codes, values))[1][0]


def format_outputs(program: Programs) -> tuple[list[str], list[Printed]]:
    """Write each output of one program, after the assignments that name its long shared parts."""
    primitives, codes = program.primitives, program.codes.tolist()
    uses, prefix = _count_copies(program), "t"
    while any(re.fullmatch(rf"{prefix}[0-9]+", symbol.name) for symbol in primitives.symbols if uses):
        prefix += "_"
    steps: list[str] = []
    stack: list[Printed] = []
    is_truth: list[bool] = []
    for node, (code, value) in enumerate(zip(codes, program.values.tolist(), strict=True)):
        if code < 0:
            stack.append(stack[code])
            is_truth.append(is_truth[code])
            continue
        symbol = primitives.symbols[code]
        first, truth = len(stack) - len(symbol.takes), False
        if isinstance(symbol.value, Primitive):
            letters = symbol.value.signature
            for place, letter in enumerate(letters[:-1], first):
                if is_truth[place] and letter == "n":
                    stack[place] = f"{_AS_NUMBER}{stack[place][0]})", ATOM
                truth = truth or (is_truth[place] and letter == "t")
            truth = truth or letters[-1] == "b"
        if symbol.kind == "function":
            printed = _format_call(symbol, stack[first:])
        elif symbol.kind == "constant" or (symbol.kind == "literal" and type(symbol.value) in (int, float, bool)):
            printed, truth = syntax.printed_number(primitives.constant_value(code, value)), type(symbol.value) is bool
        else:
            printed = syntax.quoted(symbol.name), ATOM
        if uses[node] > 1 and len(printed[0]) > _LONGEST_SHARED and symbol.takes:
            steps.append(f"{prefix}{len(steps)} = {printed[0]}")
            printed = f"{prefix}{len(steps) - 1}", ATOM
        stack[first:], is_truth[first:] = [printed], [truth]
    return steps, stack[-program.n_outputs :]


def _count_copies(program: Programs) -> Counter[int]:
    """Count how often the value of each node is copied."""
    uses: Counter[int] = Counter()
    stack: list[int] = []
    for node, code in enumerate(program.codes.tolist() if program.codes.min() < 0 else ()):
        if code < 0:
            uses[stack[code]] += 1
            stack.append(stack[code])
        else:
            stack[len(stack) - len(program.primitives.symbols[code].takes) :] = [node]
    return uses


def parse_program(primitives: PrimitiveSet, text: str, returns: Any = None) -> tuple[Array, Array]:
    """Read a formula of the type ``returns``, by default the root's, into codes and values."""
    nodes = syntax.parse(text)
    # The set's own functions come first, and among them the one that explains most of the text.
    functions = sorted(
        ((code, symbol) for code, symbol in enumerate(primitives.symbols) if symbol.kind == "function"),
        key=lambda entry: (not entry[1].active, -_specificity(entry[1])),
    )
    leaves = {
        ("number" if is_number(symbol.value) else "name", symbol.name, symbol.returns): code
        for code, symbol in enumerate(primitives.symbols)
        if symbol.kind in ("variable", "literal")
    }
    codes, values = [], []
    pending = [(len(nodes) - 1, returns or primitives.root_type)]
    while pending:
        place, wanted = pending.pop()
        if nodes[place][0] == _AS_NUMBER and len(nodes[place]) == 2:
            place = nodes[place][1]
        if nodes[place][0] in ("number", "name"):
            code, value = _read_leaf(primitives, leaves, nodes[place], wanted)
        else:
            code, arguments = _read_call(functions, nodes, place, wanted)
            value = 0.0
            pending += zip(arguments, primitives.symbols[code].takes, strict=True)
        codes.append(code)
        values.append(value)
    return np.array(codes[::-1], np.int32), np.array(values[::-1], float)


def variables_in(text: str) -> list[str]:
    """Return the names that a formula uses as variables, in order of appearance."""
    return [node[1] for node in syntax.parse(text) if node[0] == "name"]


@cache
def _template(primitive: Primitive) -> list[Node]:
    return syntax.parse(primitive.template)


@cache
def _repeated(primitive: Primitive) -> list[int]:
    names = re.findall(r"\w+", primitive.template)
    return [index for index, name in enumerate("abcd") if names.count(name) > 1]


def _specificity(symbol: Symbol) -> int:
    if not isinstance(symbol.value, Primitive):
        return 1000
    return sum(node[0] != "name" for node in _template(symbol.value))


def _format_call(symbol: Symbol, arguments: list[Printed]) -> Printed:
    function = symbol.value
    if isinstance(function, Primitive) and all(len(arguments[k][0]) <= _LONGEST_REPEATED for k in _repeated(function)):
        return syntax.render(_template(function), dict(zip("abcd", arguments, strict=False)))
    return f"{syntax.quoted(symbol.name)}({', '.join(text for text, _ in arguments)})", ATOM


def _read_leaf(primitives: PrimitiveSet, leaves: dict[Any, int], node: Node, wanted: Any) -> tuple[int, float]:
    kind, content = node
    code = leaves.get((kind, content if kind == "name" else repr(content), wanted))
    if code is not None:
        return code, float(content) if kind == "number" else 0.0
    if kind == "name":
        known = [name for _, name, returns in leaves if returns == wanted]
        raise ValueError(f"The formula uses {content!r}{_where(wanted)}. The terminals for that are {known[:20]}.")
    value = float(content)
    for code, symbol in enumerate(primitives.symbols):
        if symbol.kind == "constant" and symbol.returns == wanted and (wanted is not int or value.is_integer()):
            return code, value
    raise ValueError(f"The formula uses the number {content}{_where(wanted)}.")


def _read_call(
    functions: list[tuple[int, Symbol]], nodes: list[Node], place: int, wanted: Any
) -> tuple[int, list[int]]:
    head, *arguments = nodes[place]
    name = head.removesuffix("(")
    for code, symbol in functions:
        if symbol.returns != wanted:
            continue
        if (
            len(arguments) == len(symbol.takes)
            and head != name
            and (symbol.name == name or BY_NAME.get(name) is symbol.value)
        ):
            return code, arguments
        found: dict[str, int] = {}
        if isinstance(symbol.value, Primitive):
            pattern = _template(symbol.value)
            if _matches(pattern, len(pattern) - 1, nodes, place, found):
                return code, [found[name] for name in sorted(found)]
    raise ValueError(
        f"The formula uses {name!r} with {len(arguments)} argument(s){_where(wanted)}, "
        "and neither function_set nor the built-in primitives have such a function."
    )


def _matches(pattern: list[Node], at: int, nodes: list[Node], place: int, found: dict[str, int]) -> bool:
    """Match part of a template. This recurses over the template only, which is a few levels deep."""
    part, node = pattern[at], nodes[place]
    if part[0] == "name":
        # A comparison is never a node of its own: it belongs to a longer template.
        return node[0] not in (">", "<=") and found.setdefault(part[1], place) == place
    if part[0] == "number" or part[0] != node[0] or len(part) != len(node):
        return part[0] == "number" and repr(part) == repr(node)
    return all(_matches(pattern, inner, nodes, below, found) for inner, below in zip(part[1:], node[1:], strict=True))


def _where(wanted: Any) -> str:
    return "" if wanted is None else f" where a {type_name(wanted)} is needed"
