"""Primitives that turn each image of a stack into a row of features."""

from functools import lru_cache
from typing import Literal

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.vision.filters import N_PATTERNS, lbp_map
from eckity_like.vision.gradients import cell_histograms
from eckity_like.vision.kinds import Features, Images
from eckity_like.vision.regions import whole
from eckity_like.vision.summary_kernels import box_statistics, normalised_blocks, shares
from eckity_like.vision.window_kernels import pool, ready

Cells = Literal[2, 3, 4, 5, 6]
"""How many cells lie along each side of an image."""

# No one strong edge may outweigh the rest of a block.
_CAP = 0.2


def dif(images: Images) -> Features:
    """Take the mean and standard deviation of ten parts: 20 domain-independent features.

    The parts are the whole, its four quarters, its centre, its middle row and column, and their central halves.
    """
    stack = ready(images)
    return Features(box_statistics(stack, _parts(*stack.shape[1:])))


@lru_cache(maxsize=1024)
def _parts(height: int, width: int) -> Array:
    tall, wide = max(height // 2, 1), max(width // 2, 1)
    top, left, row, column = (height - tall) // 2, (width - wide) // 2, height // 2, width // 2
    quarters = [(y, x, tall, wide) for y in (0, height - tall) for x in (0, width - wide)]
    lines = [(row, 0, 1, width), (0, column, height, 1), (row, left, 1, wide), (top, column, tall, 1)]
    return np.array([(0, 0, height, width), *quarters, (top, left, tall, wide), *lines])


def histogram(images: Images, bins: int = 32) -> Features:
    """Find the share of pixels in equal bins from 0 to 1. The end bins take what lies beyond.

    Examples
    --------
    >>> histogram(np.array([[[0.0, 0.1], [0.6, 7.0]]]), bins=4).tolist()
    [[0.5, 0.0, 0.25, 0.25]]
    """
    return Features(shares(ready(images), whole("bins", bins)))


def uniform_lbp(images: Images, radius: float = 1.5) -> Features:
    """Find the share of pixels with each of the 59 uniform local binary patterns of 8 neighbours."""
    return histogram(lbp_map(images, radius), N_PATTERNS)


def hog(images: Images, cells: Cells, interpolate: bool = True) -> Features:
    """Take histograms of 9 gradient directions in a grid of cells, normalised in overlapping blocks of 2 x 2 cells.

    That makes ``36 * (cells - 1)**2`` features. A side too short for cells of 2 pixels has fewer cells. Each vote is
    shared between the nearest directions and cells; with ``interpolate=False`` this is ``skimage.feature.hog``.
    """
    stack, count = ready(images), whole("cells", cells)
    n_rows, n_columns = (max(min(count, side // 2), 1) for side in stack.shape[1:])
    votes = cell_histograms(stack, (n_rows, n_columns), 9, signed=False, interpolate=bool(interpolate))
    return Features(normalised_blocks(votes, min(n_rows, 2), min(n_columns, 2), _CAP))


def sift(images: Images) -> Features:
    """Describe the whole image as SIFT does a key point: 8 signed directions in 4 x 4 cells, so 128 features."""
    votes = cell_histograms(ready(images), (4, 4), 8, signed=True, interpolate=True, windowed=True)
    return Features(normalised_blocks(votes, 4, 4, _CAP))


def gradient_histogram(images: Images) -> Features:
    """Take one histogram of 8 signed gradient directions, scaled to length 1."""
    return Features(
        normalised_blocks(cell_histograms(ready(images), (1, 1), 8, signed=True, interpolate=True), 1, 1, 1.0)
    )


def flatten(images: Images, max_features: int = 256) -> Features:
    """List the pixels, after the least mean pooling that leaves at most ``max_features``."""
    stack, most, side = ready(images), whole("max_features", max_features), 1
    n, height, width = stack.shape
    while (count := -(-height // side) * -(-width // side)) > most:
        side += 1
    return Features((pool(stack, side, False) if side > 1 else stack).reshape(n, count))


def concat(first: Features, second: Features) -> Features:
    """Put two rows of features side by side."""
    return Features(np.concatenate([first, second], axis=1))


def concat3(first: Features, second: Features, third: Features) -> Features:
    """Put three rows of features side by side."""
    return Features(np.concatenate([first, second, third], axis=1))
