"""The shape that all graphs of a run share, and the values that their genes may take."""

from typing import Any, Self

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.genomes.graph import kernels
from eckity_like.genomes.graph.kernels import COUNT, EMPTY, FIRST
from eckity_like.programs.machine import ARITY
from eckity_like.programs.primitive_set import PrimitiveSet
from eckity_like.programs.symbols import is_number


class Layout:
    """The rules of a run's graphs. `kernels` describes their genes.

    Parameters
    ----------
    primitives : PrimitiveSet
        The symbols.
    first, count : ndarray
        For each node and then each output: the nodes or registers that it may read.
    n_outputs : int
        The number of outputs.
    bloat_weight : float
        What each active node costs.
    n_registers : int, default=0
        The registers of a linear program, or 0 for a Cartesian graph.
    min_length : int, optional
        The fewest nodes. By default no place may be empty.
    """

    def __init__(
        self,
        primitives: PrimitiveSet,
        first: Array,
        count: Array,
        n_outputs: int,
        bloat_weight: float,
        n_registers: int = 0,
        min_length: int | None = None,
    ) -> None:
        self.primitives, self.n_outputs, self.bloat_weight = primitives, n_outputs, bloat_weight
        self.n_nodes, self.n_registers = len(first) - n_outputs, n_registers
        self.min_length = min_length or self.n_nodes
        self.arities = primitives.table[:, ARITY].copy()
        symbols = primitives.symbols
        self.is_function = np.array([symbol.kind == "function" for symbol in symbols])
        codes = {key: code for code, key in reversed(list(enumerate(primitives.keys)))}
        # A symbol that is listed twice is drawn twice as often, but under one code.
        functions, variables, literals, constants = (
            [codes[symbol.key] for symbol in symbols if symbol.kind == kind and symbol.active]
            for kind in ("function", "variable", "literal", "constant")
        )
        # However many variables there are, about a quarter of the terminals drawn are random constants.
        terminals = [*variables, *literals, *constants * max(1, (len(variables) + len(literals)) // 3)]
        self.n_operands = max(2, *self.arities[functions].tolist())
        self.shape = len(first), 1 + self.n_operands + bool(n_registers)
        self.initial = ~np.resize(np.array(variables, np.int32), n_registers)
        chance = np.where(count, 0.5, 1) if n_registers else len(terminals) / (len(terminals) + count)
        self.reach = np.column_stack([first, count, chance])
        self.ranges = np.zeros((len(symbols), 3))
        self.ranges[literals, 0] = [symbols[c].value if is_number(symbols[c].value) else 0 for c in literals]
        if primitives.erc_range is not None:
            low, high = primitives.erc_range
            self.ranges[constants] = low, high - low + primitives.integer_constants, primitives.integer_constants
        # The arguments of the kernels that follow the genes.
        self.structure = self.arities, self.initial, self.n_nodes
        self.choices = np.array(functions), np.array(terminals), self.ranges, self.reach

    def random_nodes(self, rng: np.random.Generator, count: int, n_nodes: int) -> tuple[Array, Array]:
        """Return the genes and values of ``count`` genomes of ``n_nodes`` random nodes and the outputs."""
        genes = np.zeros((count, n_nodes + self.n_outputs, self.shape[1]), np.int32)
        genes[:, n_nodes:, 0], genes[:, n_nodes:, 1] = EMPTY, np.arange(self.n_outputs)
        values = np.zeros(genes.shape)
        kernels.mutate(genes, values, self.arities, self.initial, n_nodes, *self.choices, rng.random(), 1.0, 0, True)
        return genes, values

    def lower(self, genes: Array, values: Array) -> tuple[Array, Array, Array, Array]:
        """Return the codes, values and offsets of the genomes' active graphs, and the number of nodes in each."""
        codes, numbers = np.empty(genes.size, np.int32), np.empty(genes.size)
        offsets, sizes = np.empty(len(genes) + 1, np.int64), np.empty(len(genes), np.int64)
        end = kernels.lower(genes, values, *self.structure, codes, numbers, offsets, sizes)
        return codes[:end], numbers[:end], offsets, sizes

    def active(self, genes: Array) -> Array:
        """Tell for each genome which rows are outputs, or nodes that an output depends on."""
        active = np.empty(genes.shape[:2], bool)
        kernels.mark_active(genes, *self.structure, active)
        return active

    def lengths(self, genes: Array) -> Array:
        """Return the number of nodes in each genome, active or not."""
        return np.asarray((genes[:, :, 0] != EMPTY).sum(axis=1))

    def first_invalid(self, genes: Array, values: Array) -> tuple[int, str] | None:
        """Return a genome that the kernels must not be given, and why, if there is one."""
        if not (genes.shape == values.shape and genes.shape[1:] == self.shape and genes.dtype == np.int32):
            return 0, f"its genes and values must have the shape {self.shape}, and the genes be int32"
        codes, operands, lengths = genes[:, :, 0], genes[:, :, 1 : 1 + self.n_operands], self.lengths(genes)
        if lengths.min() < self.min_length:
            return int(lengths.argmin()), f"it has {lengths.min()} nodes, and needs at least {self.min_length}"
        slots, n_codes = np.arange(self.shape[0]), len(self.arities)
        fits = (self.is_function & (self.arities <= self.n_operands)).take(codes, mode="clip")
        fits &= (codes >= 0) & (codes < n_codes) & (slots < self.n_nodes)
        place = operands - self.reach[:, FIRST, None]
        is_terminal = (operands < 0) & (~operands < n_codes) & ~self.is_function.take(~operands, mode="clip")
        readable = is_terminal | ((place >= 0) & (place < self.reach[:, COUNT, None]))
        faults = {
            f"has no function of up to {self.n_operands} arguments": ~fits & (slots < lengths[:, None]),
            "reads something out of its reach": ~readable.all(axis=2),
            "has a constant that is not finite": ~np.isfinite(values).all(axis=2),
        }
        if self.n_registers:
            faults["writes no register"] = (genes[:, :, -1] < 0) | (genes[:, :, -1] >= self.n_registers)
            faults["must be its own register"] = (slots >= self.n_nodes) & (operands[:, :, 0] != slots - self.n_nodes)
        for fault, found in faults.items():
            if found.any():
                row, slot = np.argwhere(found)[0].tolist()
                return row, f"node {slot} {fault}" if slot < self.n_nodes else f"output {slot - self.n_nodes} {fault}"
        return None

    def matches(self, other: "Layout") -> bool:
        """Tell whether genes mean the same, and are bound by the same rules, in both layouts."""
        return self is other or (
            self.primitives.matches(other.primitives)
            and (self.shape, self.n_registers, self.min_length) == (other.shape, other.n_registers, other.min_length)
            and self.n_nodes == other.n_nodes
            and np.array_equal(self.reach[:, : COUNT + 1], other.reach[:, : COUNT + 1])
        )

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self
