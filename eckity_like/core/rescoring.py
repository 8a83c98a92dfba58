"""Telling whether an evaluator is still the one that gave a population its scores."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from eckity_like.core.batch import Batch
from eckity_like.core.candidates import Request, Tally
from eckity_like.core.lane import Lane
from eckity_like.core.noise import N_REPEATS, scores_differ


def rescore_best(index: int, lane: Lane, score: Callable[[list[Request]], None]) -> list[str] | None:
    """Test the evaluator by what it does, which allows a repaired crash and catches changed data.

    Return None if its scores cannot tell.
    """
    population = lane.subpopulation.batch
    # A score that local search lent to a genome is not that genome's.
    learned = population.details.get("learned", np.zeros(len(population))) == 1
    rows = np.lexsort((population.keys, learned))[:1]
    if lane.verdict.noisy is not False or lane.verdict.draws or lane.evaluator is None:
        return None
    if not population.evaluated[rows].all() or learned[rows].any():
        return None

    def rescore() -> Batch:
        again, starts = population.take(rows), np.zeros(1, int) if lane.in_batches else None
        score([Request(index, again, np.arange(1), ("resume",), Tally(), replace(lane.verdict), lane.store, starts)])
        # In a generation that was cut short, the saved score may itself be an estimate.
        if population.take(rows).details.get("estimated") != 1:
            lane.sharpen(again)
        return again

    again = rescore()
    if not scores_differ(population, rows, again):
        return []
    # One that edits the individual, or that is noisy after all, must not lock its own run out.
    if not again.genomes.equal_rows(population.genomes.take(rows)).all():
        return None
    if any(scores_differ(again, np.arange(1), rescore()) for _ in range(N_REPEATS)):
        return None
    return [
        f"the evaluator scored the best individual {_score(population.take(rows))} and now gives it {_score(again)}"
    ]


def _score(one: Batch) -> str:
    return f"{one.scores(np.arange(1))[0]}" + (
        "" if one.violation is None else f" with violation {one.violation.item()}"
    )
