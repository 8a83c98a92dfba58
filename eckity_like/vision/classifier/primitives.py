"""The functions of 2TGP, 3TGP, GP-HoG and ConvGP, which lead from an image to a number."""

from functools import lru_cache
from typing import Any, Literal, NewType

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_choice, refuse
from eckity_like.programs.primitives import Primitive, f_add, f_aq, f_mul, f_sub
from eckity_like.vision.descriptors import gradient_histogram
from eckity_like.vision.filters import max_filter, mean_filter, min_filter, relu
from eckity_like.vision.kinds import Images, on_stacks
from eckity_like.vision.regions import Box, Extent, Position, max_pool, outlined, region, region_box, square_box
from eckity_like.vision.window_kernels import correlate, ready

Pixels = NewType("Pixels", np.ndarray)
"""The pixels of one region of each image: shape (n, n_pixels)."""

Histograms = NewType("Histograms", np.ndarray)
"""The strength of 8 gradient directions in each image: shape (n, 8)."""

Direction = Literal[0, 45, 90, 135, 180, 225, 270, 315]
"""The way in which an image gets brighter, in degrees clockwise from the right."""

Tap = Literal[-2, -1, 0, 1, 2]
"""One weight of a convolution."""

_ROWS = np.eye(3, dtype=np.float32)


def _row_box(shape: tuple[int, ...], top: float, left: float, width: float) -> Box:
    return region_box(shape, top, left, 1, width)._replace(top=round(top * (shape[0] - 1)), height=1)


def _column_box(shape: tuple[int, ...], top: float, left: float, height: float) -> Box:
    return region_box(shape, top, left, height, 1)._replace(left=round(left * (shape[1] - 1)), width=1)


def _pixels(images: Images, box: Box) -> Pixels:
    return Pixels(box.cut(images).reshape(len(images), -1))


@outlined(region_box)
def rectangle(images: Images, top: Position, left: Position, height: Extent, width: Extent) -> Pixels:
    """Take the pixels that `eckity_like.vision.regions.region` cuts out."""
    return _pixels(images, region_box(images.shape[1:], top, left, height, width))


@outlined(_row_box)
def row(images: Images, top: Position, left: Position, width: Extent) -> Pixels:
    """Take a part of one row.

    Examples
    --------
    >>> row(np.arange(64).reshape(1, 8, 8), 1.0, 0.0, 0.5).tolist()
    [[56, 57, 58, 59]]
    """
    return _pixels(images, _row_box(images.shape[1:], top, left, width))


@outlined(_column_box)
def column(images: Images, top: Position, left: Position, height: Extent) -> Pixels:
    """Take a part of one column."""
    return _pixels(images, _column_box(images.shape[1:], top, left, height))


@outlined(square_box, oval=True)
def circle(images: Images, top: Position, left: Position, diameter: Extent) -> Pixels:
    """Take the pixels whose centres lie in the circle that fits `eckity_like.vision.regions.square`."""
    box = square_box(images.shape[1:], top, left, diameter)
    return Pixels(_pixels(images, box).compress(_disc(box.height, box.width), axis=1))


@lru_cache(maxsize=256)
def _disc(height: int, width: int) -> Array:
    y, x = ((np.arange(side) + 0.5) / side - 0.5 for side in (height, width))
    return np.ravel(np.hypot(y[:, None], x) <= 0.5)


def mean(pixels: Pixels) -> float:
    """Take a region's mean."""
    return _per_image(pixels.sum(axis=1, dtype=float) / pixels.shape[1])


def std(pixels: Pixels) -> float:
    """Take a region's standard deviation."""
    return _per_image(pixels.std(axis=1))


def median(pixels: Pixels) -> float:
    """Take a region's median."""
    # Sorting is vectorised, and several times faster than np.median.
    ordered, count = np.sort(pixels, axis=1), pixels.shape[1]
    return _per_image((ordered[:, (count - 1) // 2] + ordered[:, count // 2]) / 2)


def darkest(pixels: Pixels) -> float:
    """Take a region's least value."""
    return _per_image(pixels.min(axis=1))


def brightest(pixels: Pixels) -> float:
    """Take a region's greatest value."""
    return _per_image(pixels.max(axis=1))


@outlined(region_box)
def gradients(images: Images, top: Position, left: Position, height: Extent, width: Extent) -> Histograms:
    """Take a rectangle's histogram of gradient directions, scaled to length 1."""
    return Histograms(gradient_histogram(region(images, top, left, height, width)))


def strength(histograms: Histograms, direction: Direction) -> float:
    """Read one bin of a histogram of gradients."""
    if direction not in range(0, 360, 45):
        raise ValueError(f"direction must be one of 0, 45 and so on up to 315, not {direction!r}.")
    return _per_image(histograms[:, int(direction) // 45])


def distance(first: Histograms, second: Histograms) -> float:
    """Take the Euclidean distance between two histograms of gradients."""
    return _per_image(np.linalg.norm(first - second, axis=1))


def convolve(images: Images, a: Tap, b: Tap, c: Tap, d: Tap, e: Tap, f: Tap, g: Tap, h: Tap, i: Tap) -> Images:
    """Weigh the 3 x 3 around each pixel, row by row from the top left, and set negative sums to 0."""
    taps = np.array([[a, b, c], [d, e, f], [g, h, i]], np.float32)
    return relu(Images(correlate(ready(images), _ROWS, taps)))


def if_greater(a: float, b: float, then: float, otherwise: float) -> float:
    """Give ``then`` where a is greater than b. Unlike ``f_ifgt``, it chooses between numbers only."""
    return _per_image(np.where(a > b, then, otherwise))


def _per_image(numbers: Any) -> float:
    """Return a column in float64, which is what a ``float`` is in a tree."""
    return numbers.astype(float)


_ARITHMETIC = (f_add, f_sub, f_sub, f_mul, f_aq, if_greater)
_TWO_TIERS = (*_ARITHMETIC, mean, std, median, darkest, brightest, rectangle, row, column, circle)
PRIMITIVE_SETS = {
    "2tgp": _TWO_TIERS,
    "3tgp": (*_TWO_TIERS, mean_filter, min_filter, max_filter),
    # A function that is listed twice is twice as likely.
    "gp-hog": (*_TWO_TIERS, gradients, *[strength] * 5, distance),
    "convgp": (*_TWO_TIERS, convolve, convolve, max_pool),
}


def is_ready_made(function: Any) -> bool:
    """Tell whether a function is one of those in the named sets."""
    return any(function in functions for functions in PRIMITIVE_SETS.values())


def function_set(estimator: Any) -> list[Any]:
    """Return the functions that an estimator's ``primitives`` and ``extra_primitives`` stand for."""
    chosen, extra = estimator.primitives, estimator.extra_primitives
    if isinstance(chosen, str):
        check_choice(estimator, "primitives", *PRIMITIVE_SETS)
        chosen = PRIMITIVE_SETS[chosen]
    functions: list[Any] = []
    for name, given in (("primitives", chosen), ("extra_primitives", () if extra is None else extra)):
        if not isinstance(given, (list, tuple)) or not all(map(callable, given)):
            refuse(estimator, name, "a list of annotated functions", given)
        for function in given:
            # These would also choose between images, or coordinates, by a condition that differs for each image.
            if isinstance(function, Primitive) and "t" in function.signature:
                refuse(estimator, name, f"given the conditional {__name__}.if_greater", function)
        functions += given
    if not functions:
        refuse(estimator, "primitives", "the name of a set, or a list of at least one function", chosen)
    stacked = {function: on_stacks(function) for function in functions}
    return [stacked[function] for function in functions]
