"""What the creators of Cartesian and linear programs share."""

import reprlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

from overrides import override

from eckity_like.core.checks import check_integer, refuse
from eckity_like.core.individual import Individual
from eckity_like.genomes.graph.individual import Graph
from eckity_like.genomes.graph.layout import Layout
from eckity_like.programs.creator import ProgramCreator
from eckity_like.programs.formulas import parse_program
from eckity_like.programs.primitive_set import PrimitiveSet
from eckity_like.programs.symbols import Symbol, is_number

MOST_NODES = 100_000


class GraphCreator(ProgramCreator):
    """The base of `CGPCreator` and `LinearGPCreator`."""

    n_outputs: int = 1
    _makes: ClassVar[type[Graph]]
    _layout: Layout | None = None

    def parse(self, formulas: str | Sequence[str]) -> Any:
        """Read a formula, or a list with one for each output, into a program with this creator's rules."""
        formulas = [formulas] if isinstance(formulas, str) else formulas
        if len(formulas) != self._ready().n_outputs:
            raise ValueError(f"It takes a formula for each of the {self.n_outputs} output(s), not {len(formulas)}.")
        program = self.create_batch(1)[0]
        self._compile(program, formulas)
        return program

    @override
    def as_seed(self, seed: Any) -> Individual:
        if isinstance(seed, str) or (isinstance(seed, (list, tuple)) and all(isinstance(s, str) for s in seed)):
            return self.parse(seed)
        if not isinstance(seed, self._makes):
            raise ValueError(f"it must be a {self._makes.__name__} or a formula per output, not {reprlib.repr(seed)}")
        program = seed.clone()
        if not seed._layout.matches(self._ready()):
            twin = self.create_batch(1)[0]
            twin._adopt(seed)
            program._genes, program._values = twin._genes, twin._values
        program._layout = self._ready()
        return program

    @override
    def start_run(self) -> None:
        super().start_run()
        check_integer(self, "n_outputs")
        if self.n_outputs > MOST_NODES:
            refuse(self, "n_outputs", f"at most {MOST_NODES}", self.n_outputs)
        if isinstance(self.terminal_set, Mapping):
            refuse(self, "terminal_set", "a list, as only trees can be strongly typed", self.terminal_set)
        primitives = self.primitive_set()
        if not primitives.columns.names:
            refuse(self, "terminal_set", "a list with at least one variable's name", self.terminal_set)
        self._layout = self._lay_out(primitives)

    def _lay_out(self, primitives: PrimitiveSet) -> Layout:
        """Check the parameters that give the shape, and build it."""
        raise NotImplementedError

    def _compile(self, program: Any, formulas: Sequence[str]) -> None:
        """Make a random program compute the formulas."""
        raise NotImplementedError

    def _postfix(self, formula: str) -> Iterator[tuple[Symbol, Any]]:
        """Yield a formula's symbols in postfix order, each with the operand that it is if it is a leaf."""
        primitives = self._ready().primitives
        for code, value in zip(*parse_program(primitives, formula), strict=True):
            symbol = primitives.symbols[code]
            is_float = symbol.kind == "constant" or is_number(symbol.value)
            yield symbol, float(value) if is_float else symbol.name if symbol.kind == "variable" else symbol.value

    def _ready(self) -> Layout:
        if self._layout is None:
            self.start_run()
        assert self._layout is not None
        return self._layout
