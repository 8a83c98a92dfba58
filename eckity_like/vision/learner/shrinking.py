"""Keeping the cost of a program bounded on large images."""

import math

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.vision.stacks import SMALLEST_SIDE, ImageFormat

_MOST_PIXELS = 256**2


class ShrinkingFormat(ImageFormat):
    """A format whose channels hold the means of square blocks, if an image has more pixels than 256 x 256."""

    @override
    def channels(self, images: Array) -> dict[str, Array]:
        height, width = images.shape[1:3]
        side = min(math.ceil((height * width / _MOST_PIXELS) ** 0.5), min(height, width) // SMALLEST_SIDE)
        if side > 1:
            rows, columns, colours = height // side, width // side, images.shape[3:]
            blocks = images[:, : rows * side, : columns * side].reshape(-1, rows, side, columns, side, *colours)
            images = np.array([image.mean(axis=1, dtype=float).mean(axis=2) for image in blocks])
        return super().channels(images)
