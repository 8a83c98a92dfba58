"""Mutation of Cartesian programs."""

from collections.abc import Sequence
from typing import Any, ClassVar

from overrides import override

from eckity_like.core.checks import check_integer, check_number, refuse
from eckity_like.genomes.cgp.individual import CartesianProgram
from eckity_like.genomes.graph.creator import MOST_NODES
from eckity_like.genomes.graph.individual import Graph
from eckity_like.genomes.graph.operators import GraphOperator


class CGPPointMutation(GraphOperator):
    """Redraws each gene with a small chance. Half the time, a gene that holds a real constant moves it instead.

    Parameters
    ----------
    probability : float, default=1.0
        The chance that a program is mutated.
    probability_for_each : float, default=0.05
        The chance for each gene.
    events : list of str, optional
        Names of further events that it may publish.
    """

    _works_on: ClassVar[type[Graph]] = CartesianProgram
    probability_for_each: float = 0.05

    def __init__(
        self, probability: float = 1.0, probability_for_each: float = 0.05, events: Sequence[str] | None = None
    ) -> None:
        super().__init__(probability, 1, events)
        self.probability_for_each = probability_for_each

    @override
    def start_run(self) -> None:
        super().start_run()
        check_number(self, "probability_for_each", 0, 1)

    @override
    def apply_batch(self, genomes: Any) -> Any:
        return genomes.mutated(self.rng, rate=float(self.probability_for_each))


class ActiveGeneMutation(GraphOperator):
    """Redraws random genes until an active one has changed (Goldman and Punch's "single").

    The inactive genes that it meets on the way drift. Constants move as in `CGPPointMutation`.

    Parameters
    ----------
    probability : float, default=1.0
        The chance that a program is mutated.
    n_genes : int, default=1
        How many times that is done.
    events : list of str, optional
        Names of further events that it may publish.
    """

    _works_on: ClassVar[type[Graph]] = CartesianProgram
    n_genes: int = 1

    def __init__(self, probability: float = 1.0, n_genes: int = 1, events: Sequence[str] | None = None) -> None:
        super().__init__(probability, 1, events)
        self.n_genes = n_genes

    @override
    def start_run(self) -> None:
        super().start_run()
        check_integer(self, "n_genes")
        if self.n_genes > MOST_NODES:
            refuse(self, "n_genes", f"at most {MOST_NODES}", self.n_genes)

    @override
    def apply_batch(self, genomes: Any) -> Any:
        return genomes.mutated(self.rng, n_active=int(self.n_genes))
