"""Array helpers that selections and operators share."""

import math
from functools import lru_cache
from numbers import Number
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def read_only(array: Array) -> Array:
    """Return a view of ``array`` that cannot be written to."""
    view = array.view()
    view.setflags(write=False)
    return view


def as_floats(values: Any) -> Array | None:
    """Convert real numbers, and nothing else: NumPy would also read None and "3" as floats."""
    try:
        array = np.asarray(values)
        numeric = array.dtype.kind in "biuf" or (
            array.dtype == object and all(isinstance(value, Number) for value in array.flat)
        )
        return array.astype(float) if numeric else None
    except (TypeError, ValueError, OverflowError):
        return None


def random_below(rng: np.random.Generator, high: int | Array, shape: int | tuple[int, ...]) -> Array:
    """Draw indices in ``[0, high)``, at a third of the call cost of ``Generator.integers``."""
    draws = rng.random(shape)
    draws *= high
    return draws.astype(np.intp)


def distinct_below(rng: np.random.Generator, high: int, n_rows: int, n_each: int) -> Array:
    """Draw ``n_rows`` uniform subsets of ``range(high)``, of ``n_each`` members in no set order."""
    if n_each * n_each > 4 * high:
        return rng.random((n_rows, high)).argpartition(n_each - 1, axis=1)[:, :n_each]
    # Floyd's algorithm, for all rows at once.
    picks = random_below(rng, _floyd_limits(high, n_each), (n_each, n_rows))
    for step in range(1, n_each):
        pick = picks[step]
        pick[picks[0] == pick if step == 1 else (picks[:step] == pick).any(axis=0)] = high - n_each + step
    return picks.T


@lru_cache(maxsize=32)
def _floyd_limits(high: int, n_each: int) -> Array:
    return np.arange(high - n_each + 1.0, high + 1.0)[:, None]


def successes(rng: np.random.Generator, n_trials: int, probability: float) -> Array:
    """Return, in order, which of ``n_trials`` independent trials succeed."""
    if probability >= 1:
        return np.arange(n_trials)
    if n_trials < 1000 or not 1e-12 < probability < 0.25:
        return (rng.random(n_trials) < probability).nonzero()[0]
    # The gaps between successes are geometric, so the cost follows their number, not the trials'.
    expected = n_trials * probability
    gaps = rng.standard_exponential(int(expected + 3 * expected**0.5) + 3)
    gaps *= -1 / math.log1p(-probability)
    gaps[1:] += 1
    positions = gaps.astype(np.intp).cumsum()
    if positions[-1] >= n_trials:
        return positions[: positions.searchsorted(n_trials)]
    done = int(positions[-1]) + 1
    return np.concatenate([positions, done + successes(rng, n_trials - done, probability)])
