"""Finding a derivation of a given text, by Earley's algorithm."""

import re
import reprlib
from typing import TypeAlias

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.genomes.grammar.productions import Productions

# An ambiguous grammar takes time that grows with the cube of the text's length.
MOST_STEPS = 3_000_000
_DIGITS = r"[0-9]+(?:\.[0-9]+)?(?:e[+-]?[0-9]+)?"
_NUMBER = re.compile(rf"{_DIGITS}|\(-{_DIGITS}\)")

# A symbol, how many of its texts and arguments have been passed, and the places in the text where those start and end.
_Item: TypeAlias = tuple[int, int, int, int]


def derive(productions: Productions, text: str, rule: str) -> tuple[Array, Array]:
    """Return the codes and values of a derivation of ``text`` from ``rule``."""
    alternatives, is_constant = productions.alternatives, productions.is_constant.tolist()
    codes_of: dict[str, list[int]] = {}
    for code, alternative in enumerate(alternatives):
        codes_of.setdefault(alternative.rule, []).append(code)
    # How each item was first reached: from which shorter item, and over which finished argument.
    sources: dict[_Item, tuple[_Item | None, _Item | None]] = {}
    # By rule and starting place: the items that wait for it, and by their ends the items that are it.
    waiting: dict[tuple[str, int], list[_Item]] = {(rule, 0): []}
    finished: dict[tuple[str, int], dict[int, _Item]] = {}
    agenda: list[tuple[_Item, _Item | None, _Item | None]] = [((code, 0, 0, 0), None, None) for code in codes_of[rule]]
    for item, before, argument in agenda:  # it grows meanwhile
        if len(agenda) > MOST_STEPS:
            raise ValueError(f"{reprlib.repr(text)} takes over {MOST_STEPS:,} steps to parse. Use a shorter text.")
        if item in sources:
            continue
        sources[item] = before, argument
        code, passed, start, at = item
        alternative = alternatives[code]
        if passed == 2 * len(alternative.texts) - 1:
            if finished.setdefault((alternative.rule, start), {}).setdefault(at, item) is item:
                agenda += [((w[0], w[1] + 1, w[2], at), w, item) for w in waiting[alternative.rule, start]]
        elif passed % 2:
            wanted = alternative.takes[passed // 2], at
            if wanted not in waiting:
                agenda += [((other, 0, at, at), None, None) for other in codes_of[wanted[0]]]
            waiting.setdefault(wanted, []).append(item)
            agenda += [((code, passed + 1, start, end), item, done) for end, done in finished.get(wanted, {}).items()]
        elif is_constant[code]:
            number = _NUMBER.match(text, at)
            if number and productions.written(float(number[0].strip("()"))) == number[0]:
                agenda.append(((code, 1, at, number.end()), item, None))
        elif text.startswith(piece := alternative.texts[passed // 2], at):
            agenda.append(((code, passed + 1, start, at + len(piece)), item, None))
    root = finished.get((rule, 0), {}).get(len(text))
    if root is None:
        reached = max(item[3] for item in sources)
        hint = f", and a <constant> looks like {productions.written(-2.0)}" if any(is_constant) else ""
        raise ValueError(
            f"<{rule}> does not derive {reprlib.repr(text)}: it gets as far as character {reached + 1}, "
            f"{text[reached : reached + 20]!r}. Spaces count{hint}."
        )
    codes, values, pending = [], [], [root]
    while pending:
        step: _Item | None = pending.pop()
        assert step is not None
        codes.append(step[0])
        values.append(float(text[step[2] : step[3]].strip("()")) if is_constant[step[0]] else 0.0)
        arguments = []
        while step is not None:
            step, argument = sources[step]
            arguments += [argument] if argument else []
        pending += arguments[::-1]
    return np.array(codes[::-1], np.int32), np.array(values[::-1])
