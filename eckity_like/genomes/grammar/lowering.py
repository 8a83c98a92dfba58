"""Turning derivations into programs that compute what their texts say."""

import re
import reprlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.genomes.grammar.kernels import AS_FUNCTION, AS_OPERAND, read_arithmetic
from eckity_like.genomes.grammar.productions import Productions
from eckity_like.genomes.tree.kernels import copy_runs
from eckity_like.programs import primitives as built_in
from eckity_like.programs.formulas import parse_program
from eckity_like.programs.interpreter import Programs
from eckity_like.programs.primitive_set import PrimitiveSet
from eckity_like.programs.syntax import NAMED_NUMBERS, quoted

_WORD = re.compile(r"(?<![\w.])[^\W\d]\w*|`(?:[^`]|``)*+`")
_OPERATORS = ("add", "sub", "mul", "div", "neg", "pow", "square")


class Lowering:
    """Reads derivations as formulas. It goes by the text alone, so the usual precedence holds in any grammar.

    Parameters
    ----------
    productions : Productions
        The grammar.
    function_set : list of callable
        Users' own functions that the texts may call.
    variables : list of str or None
        The names of the inputs. By default the grammar's words that name no function.
    labels : sequence or None
        The column labels of the data.
    """

    def __init__(
        self, productions: Productions, function_set: Any, variables: Sequence[str] | None, labels: Sequence[Any] | None
    ) -> None:
        self.productions = productions
        self.primitives = PrimitiveSet(function_set, variables or (), None, None, labels)
        words = [word for one in productions.alternatives for text in one.texts for word in _WORD.findall(text)]
        names = dict.fromkeys(word[1:-1].replace("``", "`") if word[0] == "`" else word for word in words)
        self._arities = _arities(self.primitives, names)
        if variables is None:
            inferred = [name for name in names if name not in self._arities and name not in NAMED_NUMBERS]
            self.primitives = PrimitiveSet(function_set, inferred)
            self.primitives.columns.ordered = False

    def lower(self, codes: Array, values: Array, offsets: Array) -> Programs:
        """Return a program for each derivation."""
        letters, starts = self.productions.letters(codes, offsets)
        constants = self.productions.is_constant[codes].nonzero()[0]
        out = np.empty(len(letters), np.int32), np.empty(len(letters)), np.empty(len(offsets), np.int64)
        read_arithmetic(letters, starts, values[constants], constants.searchsorted(offsets), *self._tables, out)
        firsts, ends = out[2][:-1], out[2][1:]
        own, unread = (out[0][: out[2][-1]], out[1][: out[2][-1]]), (firsts == ends).nonzero()[0]
        if not len(unread):
            return Programs(self.primitives, *own, out[2])
        spans = [slice(offsets[row], offsets[row + 1]) for row in unread]
        more_codes, more_values = zip(*[self._parse(codes[span], values[span]) for span in spans], strict=True)
        firsts, ends, moved = firsts.copy(), ends.copy(), np.cumsum([len(own[0]), *map(len, more_codes)])
        firsts[unread], ends[unread] = moved[:-1], moved[1:]
        more = np.concatenate(more_codes), np.concatenate(more_values)
        codes, values = copy_runs(own, more, firsts[:, None], ends[:, None], out[2])
        return Programs(self.primitives, codes, values, out[2])

    def _parse(self, codes: Array, values: Array) -> tuple[Array, Array]:
        text = self.productions.text(codes, values)
        try:
            return parse_program(self.primitives, text)
        except ValueError as error:
            raise ValueError(
                f"The grammar derived {reprlib.repr(text)}, which cannot run as a formula. {error} Check the grammar, "
                "terminal_set and function_set, or have your own evaluator read individual.text."
            ) from None

    @cached_property
    def _tables(self) -> tuple[Any, Array]:
        """Ask the general parser what each name means, for `read_arithmetic`."""
        primitives, number = self.primitives, self.primitives.code_of(0.0)
        operands = {name: (number, float(value)) for name, value in NAMED_NUMBERS.items()}
        operands |= {quoted(s.name): (code, 0.0) for code, s in enumerate(primitives.symbols) if s.kind == "variable"}
        functions = {}
        for name, arity in self._arities.items():
            with suppress(ValueError):
                call, _ = parse_program(primitives, f"{quoted(name)}({', '.join(['0.5'] * arity)})")
                if len(call) == arity + 1:
                    functions[quoted(name)] = call[-1], arity
        names = sorted(operands | functions)
        meanings, values = np.full((len(names), 3), -1), np.zeros(len(names))
        for place, name in enumerate(names):
            meanings[place, AS_OPERAND], values[place] = operands.get(name, (-1, 0.0))
            meanings[place, AS_FUNCTION:] = functions.get(name, -1)
        encoded = [name.encode(errors="surrogatepass") for name in names]
        letters, offsets = np.array(bytearray(b"".join(encoded)), np.uint8), np.cumsum([0, *map(len, encoded)])
        operators = [*(primitives.code_of(built_in.BY_NAME[name]) for name in _OPERATORS), number]
        return (letters, offsets, meanings, values), np.array(operators)


def _arities(primitives: PrimitiveSet, names: dict[str, None]) -> dict[str, int]:
    """Return the number of arguments of each of ``names`` that a formula can call."""
    known = {name: primitive.arity for name, primitive in built_in.BY_NAME.items()} | {"float64": 1}
    for primitive in built_in.PRIMITIVES:
        if call := re.fullmatch(r"(\w+)\([a-d, ]+\)", primitive.template):
            known[call[1]] = primitive.arity
    known |= {symbol.name: len(symbol.takes) for symbol in primitives.functions}
    return {name: known[name] for name in names if name in known}
