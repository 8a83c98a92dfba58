"""The creator of linear programs."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from overrides import override

from eckity_like.core.checks import check_integer, refuse
from eckity_like.core.genomes import Genomes
from eckity_like.core.one_of import OneOf
from eckity_like.core.operator import GeneticOperator
from eckity_like.genomes.graph.creator import GraphCreator
from eckity_like.genomes.graph.individual import Graph
from eckity_like.genomes.graph.kernels import EMPTY
from eckity_like.genomes.graph.layout import Layout
from eckity_like.genomes.graph.storage import GraphGenomes
from eckity_like.genomes.linear.individual import LinearProgram
from eckity_like.genomes.linear.operators import LinearCrossover, MacroMutation, MicroMutation, spliced
from eckity_like.programs.primitive_set import PrimitiveSet
from eckity_like.programs.primitives import f_max

_MOST = 10_000


class LinearGPCreator(GraphCreator):
    """Makes random register programs, for linear genetic programming.

    Parameters
    ----------
    n_registers : int, optional
        The registers that instructions write, at most 10,000. By default three more than the outputs.
        Variables and constants are read-only operands, and need none.
    n_outputs : int, default=1
        How many of the first registers are the result.
    min_length, max_length : int, default=1 and 50
        The fewest and the most instructions that a program may ever have, at most 10,000.
    init_length : (int, int), default=(2, 10)
        The range of a new program's length. The limits outrank it.
    function_set, erc_range, events
        As in `TreeCreator`.
    terminal_set : list, optional
        Names of variables, and fixed values. By default the columns of the evaluator's data.
    bloat_weight : float, default=0.0
        How much worse each effective instruction makes the fitness that selection compares.

    Examples
    --------
    >>> print(LinearGPCreator(terminal_set=["a", "b"]).parse("(a + b) * (a - 2)").listing())
    r0 = a + b
    r1 = a - 2.0
    r0 = r0 * r1
    return r0
    """

    _makes: ClassVar[type[Graph]] = LinearProgram

    def __init__(
        self,
        n_registers: int | None = None,
        n_outputs: int = 1,
        min_length: int = 1,
        max_length: int = 50,
        init_length: tuple[int, int] = (2, 10),
        function_set: Sequence[Any] | None = None,
        terminal_set: Sequence[Any] | None = None,
        erc_range: tuple[float, float] | None = None,
        bloat_weight: float = 0.0,
        events: Sequence[str] | None = None,
    ) -> None:
        super().__init__(events)
        self.n_registers = n_registers
        self.n_outputs = n_outputs
        self.min_length = min_length
        self.max_length = max_length
        self.init_length = init_length
        self.function_set = function_set
        self.terminal_set = terminal_set
        self.erc_range = erc_range
        self.bloat_weight = bloat_weight

    @override
    def create_batch(self, n_individuals: int) -> Any:
        layout = self._ready()
        genes = np.zeros((n_individuals, *layout.shape), np.int32)
        genes[:, :, 0], genes[:, layout.n_nodes :, 1] = EMPTY, np.arange(layout.n_outputs)
        least, most = (min(max(end, layout.min_length), layout.n_nodes) for end in self.init_length)
        lengths = self.rng.integers(least, most + 1, n_individuals)
        return spliced(GraphGenomes(layout, genes, np.zeros(genes.shape), LinearProgram), lengths, self.rng)

    @override
    def default_operators(self, genomes: Genomes) -> list[GeneticOperator]:
        return [LinearCrossover(0.1), MacroMutation(0.75), MicroMutation(0.5)]

    @override
    def default_mutations(self, genomes: Genomes) -> list[GeneticOperator]:
        return [OneOf([MacroMutation(), MicroMutation()])]

    @override
    def _lay_out(self, primitives: PrimitiveSet) -> Layout:
        check_integer(self, "n_registers", self.n_outputs, optional=True)
        check_integer(self, "min_length")
        check_integer(self, "max_length", self.min_length)
        ends, n_registers = self.init_length, int(self.n_registers or self.n_outputs + 3)
        is_pair = isinstance(ends, (tuple, list)) and len(ends) == 2 and all(isinstance(e, Integral) for e in ends)
        if not is_pair or not 1 <= ends[0] <= ends[1]:
            refuse(self, "init_length", "a pair of integers (least, most), from 1 up", ends)
        for name, value in (("n_registers", n_registers), ("max_length", self.max_length)):
            if value > _MOST:
                refuse(self, name, f"at most {_MOST}", value)
        first = np.zeros(self.max_length + self.n_outputs, int)
        shape = int(self.n_outputs), self.bloat_weight, n_registers, int(self.min_length)
        return Layout(primitives, first, first + n_registers, *shape)

    @override
    def _compile(self, program: Any, formulas: Sequence[str]) -> None:
        instructions = []
        for output, formula in enumerate(formulas):
            stack: list[Any] = []
            free = output
            for symbol, leaf in self._postfix(formula):
                if symbol.kind == "function":
                    first = len(stack) - len(symbol.takes)
                    free -= sum(type(operand) is int for operand in stack[first:])
                    instructions.append((free, symbol.value, stack[first:]))
                    stack[first:], free = [free], free + 1
                else:
                    stack.append(leaf)
            # There is no instruction that only copies.
            instructions += [(output, f_max, stack * 2)] if free == output else []
        program.instructions = instructions
