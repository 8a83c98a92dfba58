"""Histograms of gradient directions on a grid of cells: what HOG, its map and SIFT share."""

from functools import lru_cache

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.vision.summary_kernels import orientation_votes


def cell_histograms(
    stack: Array, grid: tuple[int, int], n_bins: int, signed: bool, interpolate: bool, windowed: bool = False
) -> Array:
    """Return the mean gradient magnitude by cell and direction, in shape (n, cell rows, cell columns, bins).

    Directions span a full turn if ``signed``, and otherwise half. With ``interpolate`` a pixel's vote is shared
    between the nearest bins and cells. With ``windowed`` it counts less the further it is from the image's centre.
    """
    rows, columns = (
        _cells(size, count, interpolate, windowed) for size, count in zip(stack.shape[1:], grid, strict=True)
    )
    return orientation_votes(stack, n_bins, signed, interpolate, rows, columns)


@lru_cache(maxsize=1024)
def _cells(size: int, count: int, interpolate: bool, windowed: bool) -> tuple[int, Array, Array]:
    """Return ``count``, each pixel's first cell along a side, and its weights in that cell and the next."""
    centres = (np.arange(size) + 0.5) / size
    places = np.clip(centres * count - 0.5, 0, count - 1) if interpolate else np.floor(centres * count)
    weights = np.column_stack([1 - places % 1, places % 1]) * count / size
    if windowed:
        weights *= np.exp(-2 * (centres[:, None] - 0.5) ** 2)
    return count, places.astype(np.uint64), weights.astype(np.float32)
