"""Operators as alternatives, not as a sequence."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.checks import as_shares, list_of, refuse
from eckity_like.core.component import chosen_hook
from eckity_like.core.genomes import Genomes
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
        return self._hand_out(genomes, None)[0]

    @override
    def _run_and_trace(self, before: Genomes, origins: Array) -> tuple[Genomes, Array]:
        if chosen_hook(self, "apply_batch")[1] is OneOf:
            return self._hand_out(before, origins)  # the credit goes to the operator that was drawn
        return super()._run_and_trace(before, origins)

    def _hand_out(self, genomes: Genomes, origins: Array | None) -> tuple[Genomes, Any]:
        drawn = self.rng.choice(len(self._shares), len(genomes) // self.arity, p=self._shares).repeat(self.arity)
        parts: list[Any] = []
        for number, operator in enumerate(self.operators):
            if len(rows := (drawn == number).nonzero()[0]):
                part = Batch(genomes.take(rows), False)
                part.origins = None if origins is None else origins[rows]
                parts.append(vary(part, [operator]))
        order = drawn.argsort(kind="stable").argsort()
        varied = parts[0].genomes.concatenate([part.genomes for part in parts[1:]]).take(order)
        return varied, None if origins is None else np.concatenate([part.origins for part in parts])[order]
