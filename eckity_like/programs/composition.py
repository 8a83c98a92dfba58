"""Adding instructions to finished programs, to transform their inputs or their outputs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.programs.interpreter import Programs
from eckity_like.programs.machine import INPUT
from eckity_like.programs.primitive_set import PrimitiveSet
from eckity_like.programs.primitives import Primitive, f_add, f_mul, f_plain_div, f_sub


def assemble(primitives: PrimitiveSet, words: Sequence[Primitive | float | int]) -> tuple[Array, Array]:
    """Return the codes and values for built-in functions, constants (floats) and codes (ints), in postfix order."""
    codes = [word if isinstance(word, int) else primitives.code_of(word) for word in words]
    return np.array(codes, np.int32), np.array([word if isinstance(word, float) else 0.0 for word in words])


def followed_by(programs: Programs, codes: Array, values: Array, n_outputs: int = 1) -> Programs:
    """Return the programs with the same instructions after each, which leave ``n_outputs`` on top of the stack."""
    first, last = programs.offsets[0], programs.offsets[-1]
    offsets = programs.offsets - first + len(codes) * np.arange(len(programs) + 1)
    tails = (offsets[1:, None] - np.arange(len(codes), 0, -1)).ravel()
    own = np.ones(offsets[-1], bool)
    own[tails] = False
    joined: list[Array] = []
    for head, tail in ((programs.codes, codes), (programs.values, values)):
        joined.append(np.empty(len(own), head.dtype))
        joined[-1][own] = head[first:last]
        joined[-1].put(tails, tail)
    return replace(programs, codes=joined[0], values=joined[1], offsets=offsets, n_outputs=n_outputs)


def weighted_sum(programs: Programs, slopes: Any, intercepts: Any) -> Programs:
    """Return programs with an output for each row of ``slopes``: that mix of the present ones, plus an intercept."""
    words: list[Any] = []
    for done, (row, intercept) in enumerate(zip(slopes, intercepts, strict=True)):
        terms = [(output, float(slope)) for output, slope in enumerate(row) if slope or len(slopes) == 1]
        for place, (output, slope) in enumerate(terms):
            # Above the outputs lie the finished sums, this sum so far, and the slope.
            words += [slope, output - programs.n_outputs - done - bool(place) - 1, f_mul, *[f_add] * bool(place)]
        words += [float(intercept), *[f_add] * bool(terms)]
    return followed_by(programs, *assemble(programs.primitives, words), len(slopes))


def on_raw_features(program: Programs, centres: Array, scales: Array) -> Programs:
    """Return one program with ``(x - centre) / scale`` in place of each variable x."""
    primitives, codes, values = program.primitives, [], []
    for code, value in zip(program.codes.tolist(), program.values.tolist(), strict=True):
        words: list[Any] = []
        if code >= 0 and (variable := primitives.table[code, INPUT]) >= 0:
            centre, scale = float(centres[variable]), float(scales[variable])
            words += [abs(centre), f_sub if centre > 0 else f_add] if centre else []
            words += [scale, f_plain_div] if scale != 1 else []
        more_codes, more_values = assemble(primitives, words)
        codes += [code, *more_codes]
        values += [value, *more_values]
    return Programs.one(primitives, np.array(codes, np.int32), np.array(values), program.n_outputs)
