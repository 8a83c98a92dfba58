"""Trying users' primitives before the search, which would pass over a faulty one in silence."""

import inspect
from typing import Any, Literal, get_args, get_origin

import numpy as np

from eckity_like.core.arrays import Array, read_only
from eckity_like.vision.classifier.primitives import Histograms, Pixels, gradients
from eckity_like.vision.kinds import Images


def try_primitive(function: Any, images: Array) -> None:
    """Refuse a function on stacks unless it gives each of a few images what it gives that image alone."""
    if not (inspect.isfunction(function) or inspect.ismethod(function)):
        return
    signature = inspect.signature(function, eval_str=True)
    kinds = [
        parameter.annotation for parameter in signature.parameters.values() if parameter.default is parameter.empty
    ]
    stacks: dict[Any, Array] = {
        Images: images,
        Pixels: images.reshape(len(images), -1),
        Histograms: gradients(Images(images), 0.0, 0.0, 1.0, 1.0),
    }
    # The core finds a way to call a function of numbers alone, and a user's own type has no sample.
    is_known = all(kind in stacks or kind is float or get_origin(kind) is Literal for kind in kinds)
    if not (is_known and stacks.keys() & kinds and signature.return_annotation in (float, *stacks)):
        return
    stacks[float] = np.linspace(0.2, 0.8, len(images))

    def call(rows: slice) -> Array:
        return np.asarray(function(*(read_only(stacks[k][rows]) if k in stacks else get_args(k)[0] for k in kinds)))

    with np.errstate(all="ignore"):
        together, name = call(slice(None)), function.__name__
        n_axes = stacks[signature.return_annotation].ndim
        if together.ndim != n_axes or len(together) != len(images):
            wanted = ("(n,)", "(n, length)", "(n, height, width)")[n_axes - 1]
            raise ValueError(
                f"{name} takes n images at once, so it must give the shape {wanted}. For {len(images)} images it gave "
                f"{together.shape}. Keep the first axis, as in images.mean(axis=(1, 2)), or annotate it with Image."
            )
        alone = np.concatenate([call(slice(row, row + 1)) for row in range(len(images))])
        rounding = 1e-4 * np.abs(together[np.isfinite(together)], dtype=float).max(initial=0)
        if alone.shape != together.shape or not np.allclose(alone, together, atol=rounding, equal_nan=True):
            raise ValueError(
                f"{name} gives an image one result alone and another in a stack, so predictions would depend on the "
                "other images. Compute within each image, as with axis=(1, 2), and draw no random numbers."
            )
