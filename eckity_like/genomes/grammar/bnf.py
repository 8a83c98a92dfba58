"""Reading a grammar in Backus-Naur form."""

import re
from dataclasses import dataclass, field
from typing import NoReturn

MOST_CHARACTERS = 200_000
MOST_RULES = 500
MOST_ALTERNATIVES = 10_000
MOST_REFERENCES = 100

_NAME = r"<(?P<name>\w[\w. -]{0,99})>"
_HEAD = re.compile(rf"\s*+{_NAME}\s*+::=")
_ITEM = re.compile(
    rf"""(?P<comment>\#.*)|(?P<space>\s+)|(?P<bar>\|)|{_NAME}|(?P<quoted>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
    r"""|(?P<stray>["']|::=|<[^\W\d])|(?P<bare>`[^`]*+`|\w+|.)"""
)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", '"': '"', "'": "'"}
_STRAYS = {"::=": "a rule must start its own line, as in <name> ::= ...", '"': "a quote is not closed"}
_EMPTY = 'an alternative is missing. Write "" for an empty one'


@dataclass
class Alternative:
    """One way to expand a rule: ``texts[0]``, then ``takes[0]`` expanded, then ``texts[1]``, and so on."""

    rule: str
    line: int
    texts: list[str] = field(default_factory=lambda: [""])
    takes: list[str] = field(default_factory=list)


def bad_line(line: int, complaint: str) -> NoReturn:
    """Raise the error for a line of the grammar."""
    raise ValueError(f"line {line} of the grammar: {complaint}.")


def read_bnf(text: str) -> tuple[dict[str, int], list[Alternative]]:
    """Return the line of each rule, the start first, and all the alternatives."""
    if len(text) > MOST_CHARACTERS:
        raise ValueError(f"the grammar has {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}.")
    lines: dict[str, int] = {}
    bodies: list[list[tuple[str, str, int]]] = []
    indent = 0
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff")), 1):
        head, content = _HEAD.match(line), line.lstrip()
        if not content or content[0] == "#":
            continue
        if head:
            if head["name"] in lines:
                bad_line(number, f"<{head['name']}> is already defined on line {lines[head['name']]}. Join them with |")
            if len(lines) == MOST_RULES:
                bad_line(number, f"a grammar may have at most {MOST_RULES} rules")
            lines[head["name"]], indent = number, len(line) - len(content)
            bodies.append([])
        elif not bodies or not (content[0] == "|" or len(line) - len(content) > indent or _is_open(bodies[-1])):
            bad_line(number, "expected <name> ::= ..., or a line that is indented or starts with |")
        for item in _ITEM.finditer(line, head.end() if head else 0):
            if item["stray"]:
                complaint = _STRAYS.get(item[0].replace("'", '"'), "a < is not closed by >")
                bad_line(number, f"{complaint}. Put it in quotes if it is meant as text")
            if not item["comment"]:
                bodies[-1].append((str(item.lastgroup), item[0], number))
        bodies[-1].append(("space", " ", number))
    if not lines:
        raise ValueError("the grammar has no rule. Pass its text, such as '<bit> ::= 0 | 1'.")
    alternatives = [one for rule, body in zip(lines, bodies, strict=True) for one in _alternatives(rule, body)]
    if len(alternatives) > MOST_ALTERNATIVES:
        bad_line(alternatives[MOST_ALTERNATIVES].line, f"a grammar may have at most {MOST_ALTERNATIVES:,} alternatives")
    return lines, alternatives


def _is_open(body: list[tuple[str, str, int]]) -> bool:
    return next((kind for kind, _, _ in reversed(body) if kind != "space"), "bar") == "bar"


def _alternatives(rule: str, body: list[tuple[str, str, int]]) -> list[Alternative]:
    alternatives: list[Alternative] = []
    last, spaced, line = "start", False, body[0][2]
    for kind, text, number in body:
        if kind == "space":
            spaced = True
            continue
        if last in ("start", "bar"):
            if kind != "bar":
                alternatives.append(Alternative(rule, number))
            elif last == "bar" or number == line:  # a bar may open the line after the rule's name
                bad_line(number, _EMPTY)
        elif spaced and kind != "bar" and "quoted" not in (last, kind):
            alternatives[-1].texts[-1] += " "
        if kind == "name":
            alternatives[-1].takes.append(text[1:-1])
            alternatives[-1].texts.append("")
            if len(alternatives[-1].takes) > MOST_REFERENCES:
                bad_line(number, f"an alternative may use at most {MOST_REFERENCES} rules")
        elif kind != "bar":
            alternatives[-1].texts[-1] += _unquoted(text, number) if kind == "quoted" else text
        last, spaced, line = kind, False, number
    if last in ("start", "bar"):
        bad_line(line, _EMPTY)
    return alternatives


def _unquoted(text: str, line: int) -> str:
    def unescape(escape: re.Match[str]) -> str:
        if escape[1] not in _ESCAPES:
            bad_line(line, f"{escape[0]} is no escape. Write \\\\ for a backslash")
        return _ESCAPES[escape[1]]

    return re.sub(r"\\(.)", unescape, text[1:-1])
