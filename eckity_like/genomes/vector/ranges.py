"""The bounds of each gene, and what follows from them."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array, read_only


@dataclass(frozen=True)
class Ranges:
    """Facts about bounds that operators ask for again and again. The defaults describe no bounds.

    Attributes
    ----------
    low, high : ndarray of shape (length,) or None
        Each gene's bounds.
    finite, alike, binary, fit_bytes : bool
        Whether the bounds are all finite, the same for every gene, all (0, 1), and all within 0 to 255.
    """

    low: Any = None
    high: Any = None
    finite: bool = False
    alike: bool = True
    binary: bool = False
    fit_bytes: bool = False


def ranges_of(bounds: Any, length: int) -> Ranges | None:
    """Return the ranges of ``length`` genes, or None if ``bounds`` is a list for another length."""
    if bounds is None:
        return Ranges()
    pairs = np.asarray(bounds)
    if pairs.dtype.kind not in "biuf":
        raise ValueError(f"A vector's bounds must be one (low, high) pair of numbers, or one per gene, not {bounds!r}.")
    return _ranges(pairs.tobytes(), pairs.dtype, length) if pairs.shape in ((2,), (length, 2)) else None


@lru_cache(maxsize=256)
def _ranges(pairs: bytes, dtype: np.dtype[Any], length: int) -> Ranges:
    both: Array = np.broadcast_to(np.frombuffer(pairs, dtype).reshape(-1, 2), (length, 2)).T.copy()
    low, high = read_only(both)
    return Ranges(
        low,
        high,
        finite=bool(np.isfinite(both).all()),
        alike=bool((both == both[:, :1]).all()),
        binary=bool((low == 0).all() and (high == 1).all()),
        fit_bytes=bool((low >= 0).all() and (high <= 255).all()),
    )
