"""Compiled steps from derivations to their texts, and from texts to the interpreter's instructions."""

from typing import Any

import numpy as np

from eckity_like.core.compilation import helper, kernel

# Stands in a text for a random constant. UTF-8 never uses this byte.
CONSTANT_MARK = 255
# The places in a list of the codes of the operators, and of a constant. Two more kinds wait on the parser's stack.
ADD, SUBTRACT, MULTIPLY, DIVIDE, NEGATE, POWER, SQUARE, NUMBER, _BRACKET, _CALL = range(10)
_BINDING = (1, 1, 2, 2, 3, 4, 0, 0, 0, 0)
# The columns of the table of names: the code of each as an operand and as a function, or -1, and the arity.
AS_OPERAND, AS_FUNCTION, N_ARGUMENTS = range(3)
_TICK, _OPEN, _CLOSE, _STAR, _PLUS, _COMMA, _MINUS, _POINT, _SLASH, _CARET, _ZERO, _E = b"`()*+,-./^0e"


@kernel
def spell(codes: Any, offsets: Any, first_pieces: Any, piece_offsets: Any, letters: Any, starts: Any) -> Any:
    """Return the texts of postfix derivations, end to end, and fill in where each ``starts``.

    A symbol has a piece of text before, between and after its arguments.
    """
    total = starts[0] = 0
    for tree in range(len(offsets) - 1):
        for node in range(offsets[tree], offsets[tree + 1]):
            total += piece_offsets[first_pieces[codes[node] + 1]] - piece_offsets[first_pieces[codes[node]]]
        starts[tree + 1] = total
    text, waiting, depth = np.empty(total, np.uint8), np.empty((len(codes), 2), np.int64), 0
    # Backwards, each root comes before its arguments, and so the text is written from its end.
    for node in range(offsets[-1] - 1, offsets[0] - 1, -1):
        first, piece = first_pieces[codes[node]], first_pieces[codes[node] + 1] - 1
        while True:
            for letter in range(piece_offsets[piece + 1] - 1, piece_offsets[piece] - 1, -1):
                total -= 1
                text[np.uint64(total)] = letters[np.uint64(letter)]
            if piece > first or not depth:
                break
            depth -= 1
            first, piece = waiting[depth, 0], waiting[depth, 1]
        if piece > first:
            waiting[depth, 0], waiting[depth, 1] = first, piece - 1
            depth += 1
    return text


@kernel
def read_arithmetic(
    text: Any, starts: Any, constants: Any, first_constants: Any, names: Any, operators: Any, out: Any
) -> None:
    """Read formulas into ``out``, the codes, values and offsets of programs, by the shunting-yard algorithm.

    A text that is more than plain arithmetic, or is wrong, gets no codes: `syntax.parse` must then decide.
    ``names`` holds their letters, sorted, their offsets, their table and their values as operands.
    """
    codes, values, offsets = out
    name_letters, name_offsets, meanings, name_values = names
    # For each open operator, bracket or call: its kind, and for a call its code and the arguments still to come.
    waiting = np.empty((len(text) + 1, 3), np.int64)
    size = offsets[0] = 0
    for row in range(len(starts) - 1):
        at, end, constant, depth = starts[row], starts[row + 1], first_constants[row], 0
        wants_operand, valid, done = True, True, False
        while valid and not done:
            while at < end and _is_space(text[at]):
                at += 1
            letter, done = np.int64(text[at]) if at < end else 0, at >= end
            at += 1
            if wants_operand:
                kind, code, value, count = -1, operators[NUMBER], 0.0, 0
                if letter == _OPEN or letter == _MINUS:  # noqa: SIM109
                    kind = _BRACKET if letter == _OPEN else NEGATE
                elif letter == CONSTANT_MARK:
                    value = constants[constant]
                    constant += 1
                elif _is_digit(letter) or letter == _POINT:
                    at, value = _read_number(text, at - 1, end)
                    valid = value >= 0
                elif done:
                    valid = False
                else:
                    at, name = _read_name(text, at - 1, end, name_letters, name_offsets)
                    while at < end and _is_space(text[at]):
                        at += 1
                    if name < 0:
                        code = -1
                    elif at < end and text[at] == _OPEN:
                        at, kind, code, count = at + 1, _CALL, meanings[name, AS_FUNCTION], meanings[name, N_ARGUMENTS]
                    else:
                        code, value = meanings[name, AS_OPERAND], name_values[name]
                    valid = code >= 0
                if kind >= 0:
                    waiting[depth, 0], waiting[depth, 1], waiting[depth, 2] = kind, code, count
                    depth += 1
                elif valid:
                    codes[size], values[size], wants_operand = code, value, False
                    size += 1
                continue
            kind = _operator(letter)
            if kind == MULTIPLY and at < end and text[at] == _STAR:
                kind, at = POWER, at + 1
            least = 1 if kind < 0 else _BINDING[kind] + (kind == POWER)
            while depth and _BINDING[waiting[depth - 1, 0]] >= least:
                depth -= 1
                last_is_number, ready = codes[size - 1] == operators[NUMBER], waiting[depth, 0]
                if ready == NEGATE and last_is_number:
                    values[size - 1] = -values[size - 1]
                elif ready == POWER and last_is_number and values[size - 1] == 2:
                    codes[size - 1], values[size - 1] = operators[SQUARE], 0.0
                else:
                    codes[size], values[size] = operators[ready], 0.0
                    size += 1
            in_call = depth > 0 and waiting[depth - 1, 0] == _CALL
            if kind >= 0:
                waiting[depth, 0], wants_operand = kind, True
                depth += 1
            elif letter == _COMMA and in_call:
                waiting[depth - 1, 2] -= 1
                wants_operand = True
            elif letter == _CLOSE and depth:
                depth -= 1
                if in_call:
                    codes[size], values[size], valid = waiting[depth, 1], 0.0, waiting[depth, 2] == 1
                    size += 1
            else:
                valid = done and not depth
        size = offsets[row + 1] = size if valid else offsets[row]


@helper
def _is_space(letter: Any) -> Any:
    return letter == 32 or 9 <= letter <= 13


@helper
def _is_digit(letter: Any) -> Any:
    return _ZERO <= letter <= _ZERO + 9


@helper
def _operator(letter: int) -> int:
    if letter == _PLUS or letter == _MINUS:  # noqa: SIM109
        return ADD if letter == _PLUS else SUBTRACT
    return MULTIPLY if letter == _STAR else DIVIDE if letter == _SLASH else POWER if letter == _CARET else -1


@helper
def _read_number(text: Any, at: int, end: int) -> tuple[int, float]:
    """Return where a number ends and its value, or -1 unless one exact operation gives that correctly rounded."""
    digits, count, shift, has_point = 0.0, 0, 0, False
    while at < end and (_is_digit(text[at]) or (text[at] == _POINT and not has_point)):
        if text[at] == _POINT:
            has_point = True
        else:
            digits, count, shift = 10 * digits + (text[at] - _ZERO), count + 1, shift - has_point
        at += 1
    if count and at + 1 < end and text[at] | 32 == _E:
        sign = -1 if text[at + 1] == _MINUS else 1
        at, exponent, count = at + 1 + (sign < 0 or text[at + 1] == _PLUS), 0, 0
        while at < end and _is_digit(text[at]) and exponent < 1000:
            at, exponent, count = at + 1, 10 * exponent + text[at] - _ZERO, 1
        shift += sign * exponent
    if not count or digits >= 1e15 or abs(shift) > 22:
        return at, -1.0
    power = 1.0
    for _ in range(abs(shift)):
        power *= 10
    return at, digits / power if shift < 0 else digits * power


@helper
def _read_name(text: Any, first: int, end: int, letters: Any, offsets: Any) -> tuple[int, int]:
    """Return where a name ends, and its place among the sorted names or -1."""
    at, in_ticks = first, False
    while at < end:
        letter = text[at]
        in_ticks ^= letter == _TICK
        if not (in_ticks or _is_digit(letter) or 97 <= letter | 32 <= 122 or 95 <= letter <= 96 or 127 < letter < 255):
            break
        at += 1
    low, high = 0, len(offsets) - 1
    while low < high:
        middle = (low + high) // 2
        length, order = offsets[middle + 1] - offsets[middle], np.int64(0)
        for step in range(min(length, at - first)):
            order = order or np.int64(letters[offsets[middle] + step]) - np.int64(text[first + step])
        order = order or length - (at - first)
        if not order:
            return at, middle
        low, high = (middle + 1, high) if order < 0 else (low, middle)
    return at, -1
