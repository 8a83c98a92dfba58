"""Operators as alternatives, not as a sequence."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.batch import Batch
from eckity_like.core.checks import as_shares, list_of, refuse
from eckity_like.core.operator import GeneticOperator, vary


class OneOf(GeneticOperator):
    """Applies exactly one of several operators to each group.

    Parameters
    ----------
    operators : list of GeneticOperator
        The alternatives. The one that is drawn still applies with its own ``probability``.
    weights : list of float, optional
        How often each is drawn. By default equally often.
    probability : float, default=1.0
        The chance that a group is operated on at all.
    """

    def __init__(
        self, operators: Sequence[GeneticOperator], weights: Sequence[float] | None = None, probability: float = 1.0
    ) -> None:
        self.operators = operators
        self.weights = weights
        self.probability = probability

    @override
    def start_run(self) -> None:
        operators = list_of(GeneticOperator, self, "operators", self.operators)
        if not operators:
            refuse(self, "operators", "a list of at least one operator", self.operators)
        self._shares = as_shares(
            self, "weights", [1] * len(operators) if self.weights is None else self.weights, len(operators)
        )
        for operator in operators:
            operator.start_run()
        self.arity = int(np.lcm.reduce([operator.arity for operator in operators]))
        super().start_run()

    @override
    def check_genomes(self, genomes: Any) -> None:
        for operator in self.operators:
            operator.check_genomes(genomes)

    @override
    def apply_batch(self, genomes: Any) -> Any:
        drawn = self.rng.choice(len(self._shares), len(genomes) // self.arity, p=self._shares).repeat(self.arity)
        first, *rest = [
            vary(Batch(genomes.take(rows), False), [operator]).genomes
            for number, operator in enumerate(self.operators)
            if len(rows := (drawn == number).nonzero()[0])
        ]
        return first.concatenate(rest).take(drawn.argsort(kind="stable").argsort())
