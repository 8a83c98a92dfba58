"""Images as users hold them: their values, their layout, and how far they may be changed."""

import reprlib
import warnings
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array, as_floats

_MOST_CHANNELS = 4
# Normalising an image in float32 leaves it this far, as a share of the range, outside bounds worked out in float64.
_ROUNDING = 1e-6


def as_pixels(values: Any, name: str) -> Array:
    """Return a copy of one image or of several, in their own dtype."""
    numbers = as_floats(values)
    if numbers is None or not numbers.ndim or not numbers.size or not np.isfinite(numbers).all():
        raise ValueError(f"{name} must be an array of finite numbers, and not empty. It is {reprlib.repr(values)}.")
    pixels = np.asarray(values)
    return pixels.copy() if pixels.dtype.kind in "iuf" else np.ascontiguousarray(numbers)


def as_data_set(images: Any, labels: Any) -> tuple[Array, list[Any]]:
    """Return images along the first axis, and a label for each."""
    pixels = as_pixels(images, "images")
    if pixels.ndim < 2 or np.shape(labels) != pixels.shape[:1]:
        raise ValueError(
            "Give images along the first axis, and a flat list with one label for each. "
            f"The images have shape {pixels.shape}, and the labels {np.shape(labels)}."
        )
    return pixels, np.asarray(labels, object).tolist()


def spatial_axes(shape: tuple[int, ...]) -> list[int]:
    """Return all axes but that of the channels: of three, the first or the last, if it has at most four entries."""
    if len(shape) == 3 and min(shape[0], shape[2]) <= _MOST_CHANNELS:
        return [1, 2] if shape[0] < shape[2] else [0, 1]
    return list(range(len(shape)))


class PixelRange:
    """The values that the model takes, as the arrays ``low`` and ``high`` of one image's shape.

    It refuses ``images``, which lie along the first axis, if they have other values.
    """

    def __init__(self, images: Array, bounds: Any) -> None:
        self.dtype, self.is_whole = images.dtype, images.dtype.kind != "f"
        if bounds is None and self.is_whole and self.dtype != np.uint8:
            raise ValueError(
                f"The range of {self.dtype} images is unknown. Give bounds=(low, high), "
                "or convert them to uint8, or to floats from 0 to 1."
            )
        self.low, self.high = _read_bounds((0, 255 if self.is_whole else 1) if bounds is None else bounds, images[0])
        slack = _ROUNDING * (self.high - self.low)
        if ((images < self.low - slack) | (images > self.high + slack)).any():
            raise ValueError(
                f"The pixels run from {images.min():g} to {images.max():g}, and some are outside their bounds "
                f"({self.low.min():g}, {self.high.max():g}). Give the range that the model takes, "
                "such as bounds=(0, 255), or scale the images."
            )

    def inner(self, low: Array, high: Array) -> tuple[Array, Array]:
        """Return the widest range of the images' dtype that lies within ``low`` and ``high``."""
        limits: Any = np.iinfo(self.dtype) if self.is_whole else np.finfo(self.dtype)
        low, high = np.maximum(low, limits.min), np.minimum(high, limits.max)
        if self.is_whole:
            return np.ceil(low).astype(self.dtype), np.floor(high).astype(self.dtype)
        first, last = low.astype(self.dtype), high.astype(self.dtype)
        return (
            np.where(first < low, np.nextafter(first, limits.max), first),
            np.where(last > high, np.nextafter(last, limits.min), last),
        )

    def check_epsilon(self, epsilon: float) -> None:
        """Refuse a limit that was meant for other units, under which images would pass for robust or for frail."""
        width = float((self.high - self.low).max())
        if epsilon > width or (epsilon == width and not self.is_whole):
            message = (
                f"epsilon={epsilon:g} allows any change, as it is in the image's own units and the bounds are "
                f"{width:g} apart. For 8/255 of that range, give epsilon={8 * width / 255:.3g}."
            )
            if epsilon > width:
                raise ValueError(message)
            # The whole range may be meant, as the end of a curve.
            warnings.warn(message, stacklevel=4)
        if self.is_whole and 0 < epsilon < 1:
            raise ValueError(
                f"epsilon={epsilon:g} cannot change a {self.dtype} image, as it is in the image's own units. "
                "For 8/255 of the range of uint8, give epsilon=8."
            )

    def around(self, image: Array, epsilon: float) -> tuple[Array, Array]:
        """Return the least and the most that each value may become, in the image's dtype."""
        exact = image.astype(float)
        low, high = exact - epsilon, exact + epsilon
        # These sums were rounded, perhaps outwards.
        low = np.where(exact - low > epsilon, np.nextafter(low, exact), low)
        high = np.where(high - exact > epsilon, np.nextafter(high, exact), high)
        low, high = self.inner(np.maximum(low, self.low), np.minimum(high, self.high))
        return np.minimum(low, image), np.maximum(high, image)


def between(low: Array, high: Array, shares: Array) -> Array:
    """Return the values that lie ``shares`` of the way from ``low`` to ``high``, in their dtype."""
    values = low + shares * (high.astype(float) - low)
    return np.asarray((values if low.dtype.kind == "f" else np.rint(values)).clip(low, high), low.dtype)


def _read_bounds(bounds: Any, image: Array) -> tuple[Array, Array]:
    try:
        low, high = (np.broadcast_to(np.asarray(as_floats(end), float), image.shape) for end in bounds)
        if np.isfinite([low, high]).all() and (low < high).all():
            return low, high
    except (TypeError, ValueError):
        pass
    raise ValueError(
        "bounds must be (low, high), with low below high: finite numbers, or arrays that broadcast to an image's "
        f"shape {image.shape}. They are {reprlib.repr(bounds)}."
    )
