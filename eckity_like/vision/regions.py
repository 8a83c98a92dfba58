"""Primitives that cut a part out of each image, or shrink it."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeVar

from eckity_like.vision.kinds import Images
from eckity_like.vision.window_kernels import pool, ready

Position = Literal[0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0]  # type: ignore[valid-type]
"""Where a region lies: 0 is against the top or left edge, 0.5 in the middle and 1 against the far edge."""

Extent = Literal[0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0]  # type: ignore[valid-type]
"""A region's side, as a fraction of the image's."""

PoolSide = Literal[2, 4]
"""The side of a pooled block, in pixels."""

_Function = TypeVar("_Function", bound=Callable[..., Any])
# The least that has a pixel with neighbours all round.
_LEAST_SIDE = 3


class Box(NamedTuple):
    """A rectangle of pixels."""

    top: int
    left: int
    height: int
    width: int

    def cut(self, images: Any) -> Any:
        """Return this part of each image, as a view."""
        return images[..., self.top : self.top + self.height, self.left : self.left + self.width]


def region_box(shape: tuple[int, ...], top: float, left: float, height: float, width: float) -> Box:
    """Return the pixels that `region` takes from an image of shape (height, width).

    Examples
    --------
    >>> region_box((20, 40), 0.0, 1.0, 0.5, 0.25)
    Box(top=0, left=30, height=10, width=10)
    """
    return _placed(shape, top, left, height * shape[0], width * shape[1])


def square_box(shape: tuple[int, ...], top: float, left: float, side: float) -> Box:
    """Return the pixels that `square` takes from an image of shape (height, width)."""
    pixels = side * min(shape[:2])
    return _placed(shape, top, left, pixels, pixels)


def _placed(shape: tuple[int, ...], top: float, left: float, height: float, width: float) -> Box:
    if not (0 <= top <= 1 and 0 <= left <= 1 and 0 < height <= shape[0] and 0 < width <= shape[1]):
        raise ValueError("A region's position and size are fractions of the image, from 0 to 1, and not pixels.")
    rows, columns = min(max(round(height), _LEAST_SIDE), shape[0]), min(max(round(width), _LEAST_SIDE), shape[1])
    return Box(round(top * (shape[0] - rows)), round(left * (shape[1] - columns)), rows, columns)


def outlined(box: Callable[..., Box], oval: bool = False) -> Callable[[_Function], _Function]:
    """Mark a primitive that looks at one part of its first argument, so that `plot_image_program` outlines it.

    ``box`` is given that image's shape and the primitive's other arguments. With ``oval`` the part is the ellipse
    that fits the box.
    """

    def mark(function: _Function) -> _Function:
        vars(function).update(box=box, is_oval=oval)
        return function

    return mark


@outlined(region_box)
def region(images: Images, top: Position, left: Position, height: Extent, width: Extent) -> Images:
    """Cut out a rectangle. It always lies within the image, and is at least 3 x 3 if the image is.

    Examples
    --------
    >>> import numpy as np
    >>> region(np.zeros((5, 28, 28)), 0.5, 0.5, 0.5, 0.25).shape
    (5, 14, 7)
    """
    stack = ready(images)
    return Images(region_box(stack.shape[1:], top, left, height, width).cut(stack).copy())


@outlined(square_box)
def square(images: Images, top: Position, left: Position, side: Extent) -> Images:
    """Cut out a square, whose side is a fraction of the image's shorter one."""
    stack = ready(images)
    return Images(square_box(stack.shape[1:], top, left, side).cut(stack).copy())


def max_pool(images: Images, side: PoolSide) -> Images:
    """Keep the brightest pixel of each block. Blocks at the far edges may be smaller."""
    return _pooled(images, side, True)


def mean_pool(images: Images, side: PoolSide) -> Images:
    """Keep the mean of each block. Blocks at the far edges may be smaller."""
    return _pooled(images, side, False)


def _pooled(images: Images, side: int, is_max: bool) -> Images:
    return Images(pool(ready(images), whole("side", side), is_max))


def whole(name: str, value: Any, least: int = 1) -> int:
    """Return a primitive's argument as an int, or refuse it before a kernel sees it."""
    if not (value >= least and value % 1 == 0):
        raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}.")
    return int(value)
