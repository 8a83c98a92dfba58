"""Hill climbing from each child, in further rounds of evaluation within its generation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.checks import check_choice, check_integer, list_of, refuse
from eckity_like.core.operator import GeneticOperator, vary


class LocalSearch(GeneticOperator):
    """Improves children by hill climbing, which makes any algorithm memetic.

    Put it last in ``operators_sequence``. With no crossover or mutation there, the default ones come first.
    Each step tries one neighbour of every chosen child, and keeps it unless it is worse; with several
    objectives, unless it is worse in any. These evaluations are counted and run like all others.

    Parameters
    ----------
    moves : GeneticOperator or list of GeneticOperator, optional
        What makes a neighbour. By default the creator's mutations.
    steps : int, default=10
        The neighbours that each child tries.
    probability : float, default=0.1
        The chance that a child is chosen.
    lamarckian : bool, default=True
        Whether the improved genome replaces the child's. If not, the child keeps its genome and
        takes the improved fitness (the Baldwin effect), while ``best_of_run_`` is the improved genome.
        That needs a single objective.

    Examples
    --------
    >>> import eckity_like as ek
    >>> operators = [ek.OrderCrossover(0.9), LocalSearch(ek.InversionMutation(), steps=20)]
    """

    def __init__(
        self,
        moves: GeneticOperator | Sequence[GeneticOperator] | None = None,
        steps: int = 10,
        probability: float = 0.1,
        lamarckian: bool = True,
    ) -> None:
        self.moves = moves
        self.steps = steps
        self.probability = probability
        self.lamarckian = lamarckian

    @override
    def start_run(self) -> None:
        super().start_run()
        check_integer(self, "steps")
        check_choice(self, "lamarckian", True, False)
        moves = list_of(GeneticOperator, self, "moves", self.moves)
        if self.moves is not None and (not moves or any(move.arity != 1 for move in moves)):
            refuse(self, "moves", "one or more mutations, each of arity 1", self.moves)

    @override
    def apply_batch(self, genomes: Any) -> NoReturn:
        raise TypeError("LocalSearch needs a run to evaluate for it. Put it last in operators_sequence.")


@dataclass
class Climb:
    """How far one generation's local search has come.

    Attributes
    ----------
    rows : ndarray
        The children that climb.
    children, peaks : Batch or None
        Once it is scored: the generation as it was bred, and the best that each of ``rows`` has reached.
    """

    rows: Array
    steps_left: int
    children: Batch | None = None
    peaks: Batch | None = None

    def step(self, scored: Batch, moves: Sequence[GeneticOperator]) -> Batch | None:
        """Take in the batch that was just scored, and return the next neighbours, if there are more."""
        count = len(self.rows)
        if self.peaks is None:
            self.children, self.peaks = scored, scored.take(self.rows)
        else:
            moved = scored.no_worse_than(self.peaks)
            self.peaks = self.peaks.concatenate(scored).take(np.arange(count) + count * moved)
        self.steps_left -= 1
        return vary(self.peaks.take(np.arange(count)), moves) if self.steps_left >= 0 else None

    def result(self, lamarckian: bool) -> Batch:
        """Return the generation with what its children have learnt."""
        assert self.children is not None and self.peaks is not None
        order = np.arange(len(self.children))
        order[self.rows] = len(order) + np.arange(len(self.rows))
        improved = self.children.concatenate(self.peaks).take(order)
        if not lamarckian:
            learned = ~improved.genomes.equal_rows(self.children.genomes)
            improved.genomes, improved.origins = self.children.genomes, self.children.origins
            improved.record_details(learned.nonzero()[0], {"learned": np.ones(np.count_nonzero(learned))})
        return improved
