"""Noticing that new images are on another scale than those that a model was fitted to."""

import warnings
from typing import NamedTuple, Self

import numpy as np

from eckity_like.core.arrays import Array

# One dark image is no surprise, but so many with no other among them are.
_MANY_IMAGES = 8


class PixelScale(NamedTuple):
    """The darkest and the brightest training value, and the range within one of the fainter training images."""

    low: float
    high: float
    contrast: float

    @classmethod
    def of(cls, images: Array) -> Self:
        """Read the scale off images that lie along the first axis."""
        within = tuple(range(1, images.ndim))
        lows, highs = images.min(within).astype(float), images.max(within).astype(float)
        ranges = (highs - lows)[highs > lows]
        contrast = np.quantile(ranges, 0.05, method="lower") if len(ranges) else highs.max() - lows.min()
        return cls(float(lows.min()), float(highs.max()), float(contrast))

    def check(self, images: Array) -> None:
        """Refuse images that were plainly scaled in another way, and warn of those that may only be dark."""
        low, high, width = float(images.min()), float(images.max()), self.high - self.low
        if not width:
            return
        message = (
            f"The model was fitted to pixels from {self.low:g} to {self.high:g}, and these run from {low:g} to "
            f"{high:g}. Scale them as the training images were"
        )
        too_wide = low < self.low - 8 * width or high > self.high + 8 * width
        are_shares = 0 <= low < high <= 1 and images.dtype.kind in "fb" and width > 8 and self.contrast > 2
        if too_wide or are_shares or self._are_centred(images, low, high):
            raise ValueError(f"{message}.")
        if len(images) >= _MANY_IMAGES and low < high and 8 * max(high, -low) < self.contrast:
            warnings.warn(f"{message}, unless all {len(images)} are really that dark.", stacklevel=4)

    def _are_centred(self, images: Array, low: float, high: float) -> bool:
        """Tell whether images lie around zero, unlike the training images. Noise and resampling dip only a little."""
        if not low < 0 <= self.low:
            return False
        is_shrunk = 0 < 3 * (high - low) < max(self.contrast, (self.high - self.low) / 2) and -low > (high - low) / 20
        return is_shrunk or bool(np.minimum(images, 0).mean(dtype=float) < -self.high / 8)
