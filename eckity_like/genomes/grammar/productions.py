"""A grammar as the symbols of typed trees."""

from collections import Counter
from collections.abc import Sequence
from numbers import Integral

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.genomes.grammar.bnf import Alternative, bad_line, read_bnf
from eckity_like.genomes.grammar.kernels import CONSTANT_MARK, spell
from eckity_like.programs.machine import ARITY, INPUT, RETURNS, TAKES
from eckity_like.programs.primitive_set import PrimitiveSet
from eckity_like.programs.symbols import Symbol
from eckity_like.programs.syntax import quoted

_HINTS = {"variable": ", or give a terminal_set or an evaluator with data", "constant": ", or give an erc_range"}


class Productions(PrimitiveSet):
    """A symbol for each alternative of a grammar, which returns its rule and takes the rules that it uses.

    It serves the operators and the storage of trees. The interpreter never sees it.

    Parameters
    ----------
    text : str
        The grammar.
    variables : list of str
        What ``<variable>`` stands for, unless the grammar defines it.
    erc_range : (low, high) or None
        Likewise for ``<constant>``.

    Attributes
    ----------
    lines : dict of str to int
        Where each of the grammar's own rules starts.
    alternatives : list of Alternative
        What each symbol stands for.
    """

    def __init__(self, text: str, variables: Sequence[str], erc_range: Sequence[float] | None) -> None:
        self.lines, self.alternatives = read_bnf(text)
        used = {name for alternative in self.alternatives for name in alternative.takes} - self.lines.keys()
        if "variable" in used:
            self.alternatives += [Alternative("variable", 0, [quoted(name)]) for name in variables]
        if erc_range is not None:
            if "constant" not in used:
                raise ValueError("erc_range needs a grammar that uses <constant> and does not define it.")
            self.alternatives.append(Alternative("constant", 0))
        self.types = list(dict.fromkeys(alternative.rule for alternative in self.alternatives))
        self.root_type, self.erc_range = self.types[0], erc_range
        self.integer_constants = erc_range is not None and all(isinstance(end, Integral) for end in erc_range)
        self.is_constant = np.array([one.rule == "constant" and not one.line for one in self.alternatives])
        self.is_integer = self.is_constant & self.integer_constants
        self._list_symbols()
        pieces = [text.encode(errors="surrogatepass") for one in self.alternatives for text in one.texts]
        pieces[-1] += bytes([CONSTANT_MARK]) * (erc_range is not None)
        self._letters = np.array(bytearray(b"".join(pieces)), np.uint8)
        self._piece_offsets = np.cumsum([0, *map(len, pieces)])
        self._first_pieces = np.cumsum([0, *(len(one.texts) for one in self.alternatives)])

    @override
    def matches(self, other: PrimitiveSet) -> bool:
        return self is other or self.keys == other.keys

    def letters(self, codes: Array, offsets: Array) -> tuple[Array, Array]:
        """Return the texts of derivations in UTF-8, with a mark for each random constant, and their offsets."""
        starts = np.empty(len(offsets), np.int64)
        return spell(codes, offsets, self._first_pieces, self._piece_offsets, self._letters, starts), starts

    def text(self, codes: Array, values: Array) -> str:
        """Return the text of one derivation."""
        letters = self.letters(codes, np.array((0, len(codes))))[0].tobytes()
        if self.erc_range is not None:
            first, *rest = letters.split(bytes([CONSTANT_MARK]))
            written = [self.written(value).encode() for value in values[self.is_constant[codes]].tolist()]
            letters = first + b"".join(map(bytes.__add__, written, rest))
        return letters.decode(errors="surrogatepass")

    def written(self, value: float) -> str:
        """Return the text of a random constant."""
        number = repr(int(value) if self.integer_constants and value.is_integer() else value)
        # Without brackets, the sign would apply to a whole power.
        return f"({number})" if number[0] == "-" else number

    def _list_symbols(self) -> None:
        numbers, seen = {name: number for number, name in enumerate(self.types)}, Counter[str]()
        self.table = np.zeros((len(self.alternatives), TAKES + max(len(a.takes) for a in self.alternatives)), np.int64)
        self.symbols = []
        for row, one, is_constant in zip(self.table, self.alternatives, self.is_constant, strict=True):
            for name in one.takes:
                if name not in numbers:
                    bad_line(one.line, f"<{name}> is not defined. Add a rule for it{_HINTS.get(name, '')}")
            row[ARITY], row[INPUT] = len(one.takes), -1
            row[RETURNS : TAKES + len(one.takes)] = [numbers[name] for name in (one.rule, *one.takes)]
            # An alternative may be listed twice, to make it likelier, and a checkpoint must tell the two apart.
            seen[stem := repr([one.rule, one.texts, one.takes])] += 1
            name = f"{one.texts!r} {seen[stem]}"
            self.symbols.append(Symbol("constant" if is_constant else "function", name, one.rule, tuple(one.takes)))
        self.keys = [symbol.key for symbol in self.symbols]

    def __repr__(self) -> str:
        return f"<Productions of {len(self.types)} rules>"
