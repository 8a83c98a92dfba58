"""The creator of Cartesian programs."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from overrides import override

from eckity_like.core.checks import check_integer, refuse
from eckity_like.core.genomes import Genomes
from eckity_like.core.operator import GeneticOperator
from eckity_like.genomes.cgp.individual import CartesianProgram
from eckity_like.genomes.cgp.operators import ActiveGeneMutation
from eckity_like.genomes.graph.creator import MOST_NODES, GraphCreator
from eckity_like.genomes.graph.individual import Graph
from eckity_like.genomes.graph.layout import Layout
from eckity_like.genomes.graph.storage import GraphGenomes
from eckity_like.programs.primitive_set import PrimitiveSet


class CGPCreator(GraphCreator):
    """Makes grids of random nodes, for Cartesian genetic programming.

    Parameters
    ----------
    rows, columns : int, default=1 and 100
        The grid, of at most 100,000 nodes.
    levels_back : int, optional
        How many earlier columns a node may read. By default all. Any node may read a terminal, and an
        output may read anything.
    n_outputs : int, default=1
        The number of outputs.
    function_set, erc_range, events
        As in `TreeCreator`.
    terminal_set : list, optional
        Names of variables, and fixed values. By default the columns of the evaluator's data.
    bloat_weight : float, default=0.0
        How much worse each active node makes the fitness that selection compares.

    Examples
    --------
    >>> print(CGPCreator(n_outputs=2, terminal_set=["a", "b"]).parse(["a + b", "(a + b) * b"]).listing())
    n0 = a + b
    n1 = n0 * b
    return n0, n1
    """

    _makes: ClassVar[type[Graph]] = CartesianProgram

    def __init__(
        self,
        rows: int = 1,
        columns: int = 100,
        levels_back: int | None = None,
        n_outputs: int = 1,
        function_set: Sequence[Any] | None = None,
        terminal_set: Sequence[Any] | None = None,
        erc_range: tuple[float, float] | None = None,
        bloat_weight: float = 0.0,
        events: Sequence[str] | None = None,
    ) -> None:
        super().__init__(events)
        self.rows = rows
        self.columns = columns
        self.levels_back = levels_back
        self.n_outputs = n_outputs
        self.function_set = function_set
        self.terminal_set = terminal_set
        self.erc_range = erc_range
        self.bloat_weight = bloat_weight

    @override
    def create_batch(self, n_individuals: int) -> Any:
        layout = self._ready()
        return GraphGenomes(layout, *layout.random_nodes(self.rng, n_individuals, layout.n_nodes), CartesianProgram)

    @override
    def default_operators(self, genomes: Genomes) -> list[GeneticOperator]:
        return [ActiveGeneMutation()]

    @override
    def _lay_out(self, primitives: PrimitiveSet) -> Layout:
        check_integer(self, "rows")
        check_integer(self, "columns")
        check_integer(self, "levels_back", optional=True)
        n_nodes = int(self.rows) * int(self.columns)
        if n_nodes > MOST_NODES:
            refuse(self, "rows times columns", f"at most {MOST_NODES}", n_nodes)
        columns, back = np.arange(n_nodes) // self.rows, min(self.levels_back or n_nodes, n_nodes)
        first = np.append(np.maximum(columns - back, 0) * self.rows, [0] * self.n_outputs)
        end = np.append(columns * self.rows, [n_nodes] * self.n_outputs)
        return Layout(primitives, first, end - first, int(self.n_outputs), self.bloat_weight)

    @override
    def _compile(self, program: Any, formulas: Sequence[str]) -> None:
        nodes, placed, filled = list(program.nodes), {}, [0] * self.columns
        stack: list[Any] = []
        for symbol, leaf in (word for formula in formulas for word in self._postfix(formula)):
            if symbol.kind != "function":
                stack.append(leaf)
                continue
            first = len(stack) - len(symbol.takes)
            call = symbol.name, repr(stack[first:])
            if call not in placed:
                column = max([operand // self.rows + 1 for operand in stack[first:] if type(operand) is int], default=0)
                while column < self.columns and filled[column] == self.rows:
                    column += 1
                if column == self.columns:
                    raise ValueError(f"The formula does not fit a grid of {self.rows} by {self.columns} nodes.")
                placed[call], filled[column] = int(column * self.rows + filled[column]), filled[column] + 1
                nodes[placed[call]] = symbol.value, stack[first:]
            stack[first:] = [placed[call]]
        program.nodes, program.outputs = nodes, stack
