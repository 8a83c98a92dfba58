"""Keeping the result of a noisy run from being a lucky one.

The leader of each generation challenges the run's best on trials whose luck is the same throughout the run.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.candidates import Request, Tally
from eckity_like.core.lane import Lane
from eckity_like.core.streams import CONFIRMING

Scorer: TypeAlias = Callable[[list[Request]], None]

# The detail that holds a confirmed individual's score in each trial.
_TRIALS = "confirmations"
_FIRST_STAGE = 3
# In standard errors: how far behind a challenger may fall, and how far past its goal a result must be.
_PATIENCE, _CERTAINTY = 0.5, 4.0


def confirmed(index: int, lane: Lane, leader: Batch, best: Batch | None, score: Scorer) -> Batch | None:
    """Return a batch of one with the mean of its trials as its score, or None if it fell behind ``best`` early."""
    count, sign = lane.confirmations, -1 if leader.higher_is_better else 1
    rival = None
    if best is not None and _TRIALS in best.details and best.details[_TRIALS].size == count:
        if best.genomes.equal_rows(leader.genomes).all():
            return None
        # Between the infeasible, it is not the score that decides.
        rival = None if best.standing(0)[1] else sign * best.details[_TRIALS][0]
    trials = leader.take(np.zeros(count, int))
    trials.forget(slice(None))
    done = 0
    while done < count:
        end = count if rival is None else min(max(2 * done, _FIRST_STAGE), count)
        rows, done = np.arange(done, end), end
        starts = rows[:: lane.rows_per_call or count] if lane.in_batches else None
        score([Request(index, trials, rows, CONFIRMING, Tally(), replace(lane.verdict), lane.store, starts)])
        if not trials.evaluated[rows].all():  # the time is up
            return _averaged(trials) if best is None else None
        if rival is not None and done < count and _is_hopeless(sign * trials.objectives[:done, 0], rival):
            return None
    return _averaged(trials)


def is_surely_as_good(best: Batch, goal: float) -> bool:
    """Tell whether a confirmed individual reaches ``goal`` by more than luck explains."""
    if _TRIALS not in best.details or best.standing(0)[1]:
        return False
    margins = (best.details[_TRIALS][0] - goal) * (1 if best.higher_is_better else -1)
    return bool(np.isfinite(margins).all() and margins.mean() >= _CERTAINTY * _standard_error(margins))


def _is_hopeless(costs: Array, rival: Array) -> bool:
    """Judge a challenger's first few costs by the rival's in the same trials."""
    both = np.isfinite(costs) & np.isfinite(rival[: len(costs)])
    if not both.any():
        return bool(np.isfinite(rival).any() and not np.isfinite(costs).any())
    gains = rival[: len(costs)][both] - costs[both]
    if not gains.any():
        # Level so far, as at a ceiling: it can only win where the rival does worse than this.
        return not (rival[len(costs) :] > costs[both].max()).any()
    return bool(gains.mean() + _PATIENCE * _standard_error(gains) <= 0)


def _standard_error(values: Array) -> float:
    return float(values.std(ddof=1)) / math.sqrt(len(values)) if len(values) > 1 else 0.0


def _averaged(trials: Batch) -> Batch:
    # A failed trial has no score to average.
    scored = np.flatnonzero(~trials.failed())
    kept = trials.take(scored if len(scored) else np.arange(1))
    result = kept.take(np.arange(1))
    with np.errstate(invalid="ignore"):
        details = {name: values.mean(axis=0, keepdims=True) for name, values in kept.details.items()}
        mean = kept.objectives.mean(axis=0, keepdims=True)
    result.record(np.arange(1), mean, details | {_TRIALS: trials.objectives.T})
    return result
