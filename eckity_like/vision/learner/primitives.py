"""The primitives that the default set adds to the published ones.

Its histograms are square roots, whose distances suit a linear model better than those of the shares themselves.
"""

from typing import Literal

import numpy as np
from scipy import ndimage

from eckity_like.core.arrays import Array
from eckity_like.vision.descriptors import histogram
from eckity_like.vision.filters import N_PATTERNS, lbp_map
from eckity_like.vision.gradients import cell_histograms
from eckity_like.vision.kinds import Features, Images
from eckity_like.vision.regions import whole
from eckity_like.vision.window_kernels import ready

# The standard deviation of an upright shape, as a share of the image's side.
_SPREAD = 0.22


def lbp_cells(images: Images, radius: Literal[1, 2, 3], cells: Literal[1, 2, 3, 4]) -> Features:
    """Take the square roots of the shares of the 59 uniform local binary patterns, in each cell of a grid."""
    return _root_shares(lbp_map(images, radius), N_PATTERNS, whole("cells", cells))


def shade_cells(images: Images, cells: Literal[1, 2, 3]) -> Features:
    """Take the square roots of the shares of 16 shades from 0 to 1, in each cell of a grid."""
    return _root_shares(ready(images), 16, whole("cells", cells))


def _root_shares(stack: Array, bins: int, count: int) -> Features:
    bands = np.array_split(stack, min(count, stack.shape[1]), axis=1)
    cells = [cell for band in bands for cell in np.array_split(band, min(count, stack.shape[2]), axis=2)]
    return Features(np.sqrt(np.hstack([histogram(Images(cell), bins) for cell in cells])))


def edge_cells(images: Images, cells: Literal[1, 2, 3, 4, 5, 6, 7]) -> Features:
    """Take the square roots of the gradients' strength in 12 signed directions, in each cell of a grid.

    Each image's features have length 1, so contrast plays no part.
    """
    stack, count = ready(images), whole("cells", cells)
    grid = min(count, stack.shape[1]), min(count, stack.shape[2])
    votes = cell_histograms(stack, grid, 12, signed=True, interpolate=True).reshape(len(stack), -1)
    return Features(np.sqrt(votes / (votes.sum(axis=1, keepdims=True) + np.float32(1e-12))))


def upright(images: Images) -> Images:
    """Centre the shape that stands out from each image's border, take out its slant, and even out its size."""
    stack = ready(images)
    _, height, width = stack.shape
    border = np.hstack([stack[:, 0], stack[:, -1], stack[:, :, 0], stack[:, :, -1]])
    y, x = np.arange(height)[:, None] - (height - 1) / 2, np.arange(width) - (width - 1) / 2
    result = np.empty_like(stack)
    for image, ground, out in zip(stack, np.median(border, axis=1), result, strict=True):
        mass = np.abs(image - ground).astype(float) + 1e-9
        mass /= mass.sum()
        down, across = (mass * y).sum(), (mass * x).sum()
        tall = (mass * y**2).sum() - down**2 + 0.25
        slant = ((mass * y * x).sum() - down * across) / tall
        wide = (mass * x**2).sum() - across**2 + 0.25 - slant**2 * tall
        spreads = np.sqrt([tall, wide]) / (_SPREAD * np.array([height, width]))
        # The narrower side is stretched only part of the way, so that a stroke stays a stroke.
        zoom_y, zoom_x = np.sqrt(spreads * spreads.max())
        matrix = np.array([[zoom_y, 0], [slant * zoom_y, zoom_x]])
        middle = np.array([height - 1, width - 1]) / 2
        offset = np.array([down, across]) + middle - matrix @ middle
        ndimage.affine_transform(image, matrix, offset, output=out, order=1, mode="grid-constant", cval=ground)
    return Images(result)
