"""Users' images, checked and put in one form."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from eckity_like.core.arrays import Array
from eckity_like.estimators.pixels import PixelScale

SMALLEST_SIDE = 8
_COLOURS = ("red", "green", "blue")
# The weights of ITU-R BT.709, as in scikit-image.
_LUMINANCE = np.array([0.2125, 0.7154, 0.0721], np.float32)


def as_stack(X: Any) -> Array:
    """Return images as an array of shape (n, height, width), or (n, height, width, 3), in their own dtype."""
    if not hasattr(X, "shape") or getattr(X, "dtype", None) == np.dtype(object):
        X = list(map(np.asarray, X)) if np.iterable(X) else X
        if isinstance(X, list) and len(shapes := list(dict.fromkeys(image.shape for image in X))) > 1:
            raise ValueError(
                f"The images differ in size: some are {shapes[0]} and some {shapes[1]}. "
                "Bring them to one size first, as with skimage.transform.resize."
            )
    images = np.asarray(X)
    if images.ndim == 4 and images.shape[3] == 1:
        images = images[..., 0]
    if not (images.ndim == 3 or (images.ndim == 4 and images.shape[3] == 3)) or not len(images):
        raise ValueError(
            f"X must hold images, of shape (n, height, width) or (n, height, width, 3), and has the shape "
            f"{images.shape}. {_repair(images.shape)}"
        )
    if min(images.shape[1:3]) < SMALLEST_SIDE:
        hint = " For one colour image, pass X[None]." * (images.shape[2:] == (3,))
        hint = hint or " Put the colours last: X.transpose(0, 2, 3, 1)." * (images.ndim == 4)
        raise ValueError(f"Images must be at least 8 x 8, and these are {images.shape[1]} x {images.shape[2]}.{hint}")
    if images.dtype.kind not in "biuf":
        raise ValueError(f"Pixels must be numbers, and these have the dtype {images.dtype}.")
    if not np.isfinite([images.min(), images.max()]).all():
        raise ValueError("The images hold NaN or infinity. Fill those pixels in first.")
    return images


def _repair(shape: tuple[int, ...]) -> str:
    if len(shape) == 2:
        return "For flattened images, pass X.reshape(-1, height, width); for one image, X[None]."
    if len(shape) == 4 and shape[1] in (1, 3):
        return "Put the colours last: X.transpose(0, 2, 3, 1)."
    return "Drop the alpha channel: X[..., :3]." if shape[3:] == (4,) else "Pass an array or a list of images."


@dataclass(frozen=True)
class ImageFormat:
    """What a model learnt of its training images' form.

    Attributes
    ----------
    shape : tuple of int
        That of one image.
    low, high : float
        The darkest and the brightest value, which become 0 and 1.
    contrast : float
        The range within one of the fainter images.
    """

    shape: tuple[int, ...]
    low: float
    high: float
    contrast: float = 1.0

    @classmethod
    def of(cls, images: Array) -> Self:
        """Read the format off a stack from `as_stack`."""
        return cls(images.shape[1:], *PixelScale.of(images))

    @property
    def channel_names(self) -> tuple[str, ...]:
        """The terminals of a program on such images."""
        return ("image",) if len(self.shape) == 2 else ("grey", *_COLOURS)

    def check(self, X: Any, any_size: bool = False, any_scale: bool = False) -> Array:
        """Return new images as a stack, if they are like the training images."""
        images = as_stack(X)
        if images.shape[3:] != self.shape[2:] or not (any_size or images.shape[1:] == self.shape):
            raise ValueError(f"The model was fitted to images of shape {self.shape}, and these are {images.shape[1:]}.")
        if not any_scale:
            PixelScale(self.low, self.high, self.contrast).check(images)
        return images

    def channels(self, images: Array) -> dict[str, Array]:
        """Return each of `channel_names` as `Images`. It takes 8 bytes a pixel, so give a large stack in parts."""
        scaled = ((images.astype(float) - self.low) / (self.high - self.low or 1)).astype(np.float32)
        if images.ndim == 3:
            return {"image": np.ascontiguousarray(scaled)}
        planes = [np.ascontiguousarray(scaled[..., index]) for index in range(3)]
        grey = _LUMINANCE[0] * planes[0] + _LUMINANCE[1] * planes[1] + _LUMINANCE[2] * planes[2]
        return dict(zip(self.channel_names, [grey, *planes], strict=True))


def read_labels(owner: object, y: Any, n_images: int, least_each: int) -> tuple[Array, Array]:
    """Return the sorted classes and each image's number among them, if every class has ``least_each`` images."""

    name = type(owner).__name__
    if y is None:
        raise ValueError(f"{name} requires y to be passed, but the target y is None. It learns from the labels.")
    y = column_or_1d(y, warn=True)
    if len(y) != n_images:
        raise ValueError(f"There are {n_images} images and {len(y)} labels. Give one label for each image.")
    check_classification_targets(y)
    classes, numbers, counts = np.unique(y, return_inverse=True, return_counts=True)
    if len(classes) < 2:
        raise ValueError(f"{name} needs two or more classes, and y has one class.")
    if counts.min() < least_each:
        raise ValueError(
            f"{name} needs at least {least_each} images of each class, and the class "
            f"{classes.tolist()[counts.argmin()]!r} has {counts.min()}. Add images, or leave that class out."
        )
    return classes, numbers


def taken_in_turns(rows: Array, labels: Array, count: int) -> Array:
    """Take one of each class in turn from ``rows``, which are sorted by class, so that a rare class is kept whole."""
    turns = np.arange(len(rows)) - labels[rows].searchsorted(labels[rows])
    return np.sort(rows[turns.argsort(kind="stable")[:count]])
