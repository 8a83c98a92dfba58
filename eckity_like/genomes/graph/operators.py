"""The operators that suit both Cartesian and linear programs."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from overrides import override

from eckity_like.core.checks import check_number
from eckity_like.core.operator import GeneticOperator
from eckity_like.genomes.graph.individual import Graph
from eckity_like.genomes.graph.storage import GraphGenomes


class GraphOperator(GeneticOperator):
    """An operator on whole batches of graphs."""

    _works_on: ClassVar[type[Graph]] = Graph

    @override
    def check_genomes(self, genomes: Any) -> None:
        if not (isinstance(genomes, GraphGenomes) and issubclass(genomes.individual_type, self._works_on)):
            wanted = "CartesianProgram and LinearProgram" if self._works_on is Graph else self._works_on.__name__
            found = " mixed with ".join(sorted({type(individual).__name__ for individual in genomes}))
            raise ValueError(f"{type(self).__name__} works on {wanted} individuals, not {found}.")


class ConstantMutation(GraphOperator):
    """Adds normal noise to one constant in use in a Cartesian or linear program. An integer moves by at least 1.

    Parameters
    ----------
    probability : float, default=1.0
        The chance that a program is mutated.
    sigma : float, default=0.1
        The deviation of the noise.
    events : list of str, optional
        Names of further events that it may publish.
    """

    sigma: float = 0.1

    def __init__(self, probability: float = 1.0, sigma: float = 0.1, events: Sequence[str] | None = None) -> None:
        super().__init__(probability, 1, events)
        self.sigma = sigma

    @override
    def start_run(self) -> None:
        super().start_run()
        check_number(self, "sigma", 0)

    @override
    def apply_batch(self, genomes: Any) -> Any:
        layout, genes = genomes.layout, genomes.genes
        rows, slots = layout.active(genes).nonzero()
        nodes, columns = genes[rows, slots], np.arange(genes.shape[2])
        arities = np.where(slots < layout.n_nodes, layout.arities[nodes[:, 0]], 1)
        is_read = (columns > 0) & (columns <= arities[:, None])
        found, columns = (is_read & (nodes == ~layout.primitives.code_of(0.0))).nonzero()
        order = self.rng.permutation(len(found))
        chosen = order[np.unique(rows[found[order]], return_index=True)[1]]
        steps = self.rng.normal(0, self.sigma, len(chosen))
        if layout.primitives.integer_constants:
            steps = np.sign(steps) * np.maximum(np.rint(np.abs(steps)), 1)
        values = genomes.values.copy()
        values[rows[found[chosen]], slots[found[chosen]], columns[chosen]] += steps
        return genomes.with_genes(genes, values)
