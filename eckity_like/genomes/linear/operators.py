"""Crossover and mutation of linear programs, after Brameier and Banzhaf. All keep the limits on the length."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array, random_below
from eckity_like.core.checks import check_number
from eckity_like.genomes.graph import kernels
from eckity_like.genomes.graph.individual import Graph
from eckity_like.genomes.graph.operators import GraphOperator
from eckity_like.genomes.graph.storage import GraphGenomes
from eckity_like.genomes.linear.individual import LinearProgram


class LinearCrossover(GraphOperator):
    """Two-point crossover: exchanges a run of instructions for one, of any length, from the other parent.

    Parameters
    ----------
    probability : float, default=1.0
        The chance that a pair is crossed.
    events : list of str, optional
        Names of further events that it may publish.
    """

    _works_on: ClassVar[type[Graph]] = LinearProgram
    arity: int = 2

    def __init__(self, probability: float = 1.0, events: Sequence[str] | None = None) -> None:
        super().__init__(probability, 2, events)

    @override
    def apply_batch(self, genomes: Any) -> Any:
        layout, rng, count = genomes.layout, self.rng, len(genomes)
        lengths, (n_slots, width) = layout.lengths(genomes.genes), layout.shape
        first, second, cuts = lengths[::2], lengths[1::2], np.empty(count, np.intp)
        cuts[::2] = given = 1 + random_below(rng, np.minimum(first, second), count // 2)
        least = np.maximum(given + np.maximum(layout.min_length - first, second - layout.n_nodes), 1)
        most = np.minimum(given + np.minimum(layout.n_nodes - first, second - layout.min_length), second)
        cuts[1::2] = least + random_below(rng, most - least + 1, count // 2)
        starts = random_below(rng, lengths - cuts + 1, count)
        # Each child is its own head, its mate's run and its own tail. The rest is as empty as an output's row.
        own, slots = np.arange(count)[:, None], np.arange(n_slots)
        mate = own ^ 1
        tail = slots + cuts[own] - cuts[mate]
        source = np.where(slots < starts[own], slots, tail) + own * n_slots
        is_run = (slots >= starts[own]) & (slots < starts[own] + cuts[mate])
        source = np.where(is_run, mate * n_slots + starts[mate] + slots - starts[own], source)
        source = np.where(tail < lengths[own], source, own * n_slots + layout.n_nodes)
        source[:, layout.n_nodes :] = slots[layout.n_nodes :]
        return genomes.with_genes(
            *(part.reshape(-1, width).take(source, 0) for part in (genomes.genes, genomes.values))
        )


class MicroMutation(GraphOperator):
    """Changes the function, an operand or the register of one effective instruction, or moves its constant.

    Parameters are those of `GeneticOperator`.
    """

    _works_on: ClassVar[type[Graph]] = LinearProgram

    @override
    def apply_batch(self, genomes: Any) -> Any:
        return genomes.mutated(self.rng, n_active=1, drift=False)


class MacroMutation(GraphOperator):
    """Inserts a random instruction where it takes effect, or deletes an effective one.

    Parameters
    ----------
    probability : float, default=1.0
        The chance that a program is mutated.
    insertion_probability : float, default=0.67
        The chance of inserting, where the limits on the length leave a choice.
    events : list of str, optional
        Names of further events that it may publish.
    """

    _works_on: ClassVar[type[Graph]] = LinearProgram
    insertion_probability: float = 0.67

    def __init__(
        self, probability: float = 1.0, insertion_probability: float = 0.67, events: Sequence[str] | None = None
    ) -> None:
        super().__init__(probability, 1, events)
        self.insertion_probability = insertion_probability

    @override
    def start_run(self) -> None:
        super().start_run()
        check_number(self, "insertion_probability", 0, 1)

    @override
    def apply_batch(self, genomes: Any) -> Any:
        layout = genomes.layout
        lengths = layout.lengths(genomes.genes)
        may_shrink, drawn = lengths > layout.min_length, self.rng.random(len(lengths)) < self.insertion_probability
        grows = (lengths < layout.n_nodes) & (drawn | ~may_shrink)
        return spliced(genomes, np.where(grows, 1, -1 * may_shrink), self.rng)


def spliced(genomes: GraphGenomes, counts: Array, rng: np.random.Generator) -> GraphGenomes:
    """Return copies with ``counts`` more instructions, each effective when it is inserted. A count may be -1."""
    layout, genes, values = genomes.layout, genomes.genes.copy(), genomes.values.copy()
    new = layout.random_nodes(rng, len(counts), int(counts.max(initial=0)))
    kernels.splice(genes, values, *layout.structure, *new, counts, rng.random())
    return genomes.with_genes(genes, values)
