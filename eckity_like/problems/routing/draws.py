"""Random numbers inside kernels, from a state that the operator's generator seeds."""

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.core.compilation import helper


@helper
def uniform(state: Array) -> float:
    """Draw from [0, 1), with SplitMix64."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53)


@helper
def below(state: Array, high: int) -> int:
    """Draw an integer from 0 to ``high - 1``."""
    return int(uniform(state) * high)


@helper
def shuffle(state: Array, values: Array, count: int) -> None:
    """Put the first ``count`` values in random order."""
    for index in range(1, count):
        other = below(state, index + 1)
        values[index], values[other] = values[other], values[index]
