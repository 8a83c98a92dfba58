"""A Cartesian program, as users' hooks see it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from overrides import override

from eckity_like.genomes.graph.individual import Graph


class Node(NamedTuple):
    """A function, and what it reads: an int is an earlier node, a str a variable and a float a constant."""

    function: Any
    operands: tuple[Any, ...]


class CartesianProgram(Graph):
    """A grid of nodes, numbered column by column. `CGPCreator` makes them; ``str(program)`` is the formula.

    Examples
    --------
    >>> import eckity_like as ek
    >>> program = ek.CGPCreator(columns=3, terminal_set=["x"]).parse("x")
    >>> program.nodes = [("add", ["x", 1.5]), ("sub", ["x", "x"]), ("mul", [0, 0])]
    >>> program.outputs = [2]
    >>> program.active, float(program.execute(x=0.5))
    ((0, 2), 4.0)
    >>> print(program.listing())
    n0 = x + 1.5
    n2 = n0 * n0
    return n2
    """

    @property
    def nodes(self) -> tuple[Node, ...]:
        """Every node, active or not. Assign as many ``(function, operands)`` pairs to change them."""
        return tuple(Node(*self._call(node)) for node in range(self._layout.n_nodes))

    @nodes.setter
    def nodes(self, nodes: Sequence[Any]) -> None:
        if len(nodes) != self._layout.n_nodes:
            raise ValueError(f"This grid has {self._layout.n_nodes} nodes, not {len(nodes)}.")
        genes, values = self._genes.copy(), self._values.copy()
        for node, (function, operands) in enumerate(nodes):
            self._write_call(genes[node], values[node], function, operands)
        self._become(genes, values)

    @property
    def outputs(self) -> tuple[Any, ...]:
        """The operand that each output reads. Assign to it to change them."""
        return tuple(self._operand(slot, 1) for slot in range(self._layout.n_nodes, len(self._genes)))

    @outputs.setter
    def outputs(self, outputs: Sequence[Any]) -> None:
        if len(outputs) != self._layout.n_outputs:
            raise ValueError(f"This program has {self._layout.n_outputs} output(s), not {len(outputs)}.")
        genes, values = self._genes.copy(), self._values.copy()
        for slot, operand in enumerate(outputs, self._layout.n_nodes):
            genes[slot, 1], values[slot, 1] = self._encode(operand)
        self._become(genes, values)

    def active_graph(self) -> dict[int, Node]:
        """Return the active nodes by number, each after those that it reads. With `outputs`, that is the graph."""
        return {node: Node(*self._call(node)) for node in self.active}

    @override
    def listing(self) -> str:
        """Return a line for each active node and one for the outputs, without any `scaling`."""
        prefix = self._prefix("n")
        lines = [f"{prefix}{node} = {self._printed_call(node, prefix)}" for node in self.active]
        outputs = ", ".join(self._printed_operand(output, prefix)[0] for output in self.outputs)
        return "\n".join([*lines, f"return {outputs}"])

    @override
    def _adopt(self, other: Any) -> None:
        nodes = other.nodes
        self.nodes, self.outputs = (*nodes, *self.nodes[len(nodes) :]), other.outputs
