"""What a texture program sees of the window around each pixel."""

from dataclasses import dataclass

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.vision.stacks import ImageFormat

# Pixels are rounded to this many levels. Sums of them and of their squares are then exact in any order, so turning an
# image changes no bit.
_LEVELS = 2**22
_RING_STATISTICS = ("min", "max", "mean", "std", "slope", "rough", "above", "below", "flips")


def ring(radius: int) -> list[tuple[int, int]]:
    """Return the steps down and right to each pixel of a square ring, clockwise from its top left corner."""
    side = [(-radius, right) for right in range(-radius, radius)]
    return [*side, *((b, -a) for a, b in side), *((-a, -b) for a, b in side), *((-b, a) for a, b in side)]


def pixel_name(down: int, right: int) -> str:
    """Name a pixel by the way to it from the centre, such as ``n1e2``."""
    return f"{'ns'[down > 0]}{abs(down)}" * bool(down) + f"{'we'[right > 0]}{abs(right)}" * bool(right)


@dataclass(frozen=True)
class Windows:
    """Turns the windows of images into the terminals of a program."""

    image_format: ImageFormat
    radius: int
    rotation_invariant: bool

    @property
    def summaries(self) -> list[str]:
        """The terminals that do not change when a window is turned or mirrored."""
        rings = [f"{name}{radius}" for radius in range(1, self.radius + 1) for name in _RING_STATISTICS]
        return [*rings, *self.image_format.channel_names[1:]]

    @property
    def pixels(self) -> list[str]:
        """The terminals that are single pixels."""
        radii = () if self.rotation_invariant else range(1, self.radius + 1)
        return [pixel_name(*step) for radius in radii for step in ring(radius)]

    @property
    def names(self) -> list[str]:
        """All the terminals, in order."""
        return self.summaries + self.pixels

    def planes(self, images: Array) -> list[Array]:
        """Return the grey images, in whole levels and with mirrored margins, and then any tints."""
        grey, tints = images.astype(float), []
        if images.ndim == 4:
            colours, grey = np.moveaxis(grey, 3, 0), grey.mean(axis=3)
            tints = [(colour - grey) / (self.image_format.high - self.image_format.low or 1) for colour in colours]
        grey -= grey.min(axis=(1, 2), keepdims=True)
        spread = grey.max(axis=(1, 2), keepdims=True)
        levels = np.round(grey / np.where(spread > 0, spread, 1) * _LEVELS)
        margins = [(0, 0), (self.radius, self.radius), (self.radius, self.radius)]
        return [np.pad(levels, margins, "reflect"), *tints]

    def terminals(self, planes: list[Array], places: Array) -> Array:
        """Return a row of terminals for each of ``places``, which count through the pixels of all the images."""
        grey, *tints = planes
        _, height, width = grey.shape
        lines, columns = np.divmod(places, width - 2 * self.radius)
        lines = lines + lines // (height - 2 * self.radius) * 2 * self.radius + self.radius
        middles = lines * width + columns + self.radius
        centre = grey.take(middles)
        all_steps = [np.array(ring(radius)) for radius in range(1, self.radius + 1)]
        rings = [grey.take((steps @ (width, 1))[:, None] + middles) - centre for steps in all_steps]
        squares = [np.einsum("ij,ij->j", values, values) / len(values) for values in rings]
        # Two images say little about a class's lighting, so programs must not see brightness or contrast.
        contrast = np.sqrt(np.mean(squares, axis=0))
        contrast[contrast == 0] = 1
        terminals = []
        for steps, values, square in zip(all_steps, rings, squares, strict=True):
            mean, (down, right) = values.mean(axis=0), steps.T.astype(float) @ values / (steps[:, 0] ** 2).sum()
            sizes = [values.min(axis=0), values.max(axis=0), mean, np.sqrt(np.maximum(square - mean**2, 0))]
            sizes += [np.sqrt(down**2 + right**2), np.abs(values - np.roll(values, 1, axis=0)).mean(axis=0)]
            below = values < 0
            flags = (values > 0, below, below != np.roll(below, 1, axis=0))
            terminals += [size / contrast for size in sizes] + [flag.sum(axis=0, dtype=np.uint8) for flag in flags]
        terminals += [tint.take(places) for tint in tints]
        if not self.rotation_invariant:
            terminals += [pixel for values in rings for pixel in values / contrast]
        return np.array(terminals).T
