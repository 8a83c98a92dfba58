"""A linear program, as users' hooks see it."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from overrides import override

from eckity_like.genomes.graph.individual import Graph
from eckity_like.genomes.graph.kernels import EMPTY


class Instruction(NamedTuple):
    """``r[register] = function(*operands)``, where an int is a register, a str a variable and a float a constant."""

    register: int
    function: Any
    operands: tuple[Any, ...]


class LinearProgram(Graph):
    """Instructions that write registers. `LinearGPCreator` makes them; ``str(program)`` is the formula.

    The registers start as the variables, repeated in turn. The first ones are the outputs.

    Examples
    --------
    >>> import eckity_like as ek
    >>> program = ek.LinearGPCreator(terminal_set=["x", "y"]).parse("x")
    >>> program.instructions = [(2, "add", [1, 0.5]), (3, "sub", ["x", 2]), (0, "mul", [2, "x"])]
    >>> print(program)
    (y + 0.5) * x
    >>> print(program.listing(dead=True))
    r1 = y
    r2 = r1 + 0.5
    # r3 = x - r2
    r0 = r2 * x
    return r0
    """

    @property
    def instructions(self) -> tuple[Instruction, ...]:
        """Every instruction, dead or not. Assign ``(register, function, operands)`` triples to change them."""
        length = self._layout.lengths(self._genes[None])[0]
        return tuple(Instruction(self._genes.item(node, -1), *self._call(node)) for node in range(length))

    @instructions.setter
    def instructions(self, instructions: Sequence[Any]) -> None:
        layout = self._layout
        if not layout.min_length <= len(instructions) <= layout.n_nodes:
            raise ValueError(f"It takes {layout.min_length} to {layout.n_nodes} instructions, not {len(instructions)}.")
        genes, values = self._genes.copy(), self._values.copy()
        spare = slice(len(instructions), layout.n_nodes)
        genes[spare], genes[spare, 0], values[spare] = 0, EMPTY, 0
        for node, (register, function, operands) in enumerate(instructions):
            if not (isinstance(register, Integral) and 0 <= int(register) < layout.n_registers):
                raise ValueError(f"There is no register {register!r}. They are 0 to {layout.n_registers - 1}.")
            self._write_call(genes[node], values[node], function, operands)
            genes[node, -1] = register
        self._become(genes, values)

    @override
    def listing(self, dead: bool = False) -> str:
        """Return the instructions that run, without any `scaling`, and on request the ``dead`` ones as comments."""
        layout, prefix, active = self._layout, self._prefix("r"), set(self.active)
        lines, written, inherited = [], set[int](), set[int]()
        for node, (register, _, operands) in enumerate(self.instructions):
            if node in active:
                inherited |= {operand for operand in operands if type(operand) is int} - written
                written.add(register)
            if node in active or dead:
                lines.append(f"{'# ' * (node not in active)}{prefix}{register} = {self._printed_call(node, prefix)}")
        inherited |= set(range(layout.n_outputs)) - written
        names = [layout.primitives.symbols[code].name for code in np.invert(layout.initial)]
        starts = [f"{prefix}{r} = {self._printed_operand(names[r], prefix)[0]}" for r in sorted(inherited)]
        return "\n".join([*starts, *lines, "return " + ", ".join(f"{prefix}{r}" for r in range(layout.n_outputs))])

    @override
    def _adopt(self, other: Any) -> None:
        mine, theirs = ([one._layout.primitives.keys[~c] for c in one._layout.initial] for one in (self, other))
        if mine[: len(theirs)] != theirs[: len(mine)] or self._layout.n_outputs != other._layout.n_outputs:
            raise ValueError("Its registers start as other variables, or it has another number of outputs.")
        self.instructions = other.instructions
