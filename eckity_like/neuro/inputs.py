"""The first layer of a found network, which takes samples as users hold them."""

from typing import Any

import numpy as np
import torch

from eckity_like.core.arrays import Array

_MOST_COLOURS = 4


class Standardise(torch.nn.Module):
    """Puts channels first, and centres and scales each channel or column as in the training data ``X``."""

    def __init__(self, X: Array, channel_axis: int | None) -> None:
        super().__init__()
        self.sample_shape = X.shape[1:]
        self.channel_axis = _channel_axis(X.shape, channel_axis)
        others = tuple(axis for axis in range(X.ndim) if axis != self.channel_axis)
        spread = X.max(others, keepdims=True).astype(float) - X.min(others, keepdims=True)
        # By its deviation alone, a pixel that is seldom lit would become huge. What never varied is ignored.
        scale = np.where(spread > 0, np.maximum(X.std(others, float, keepdims=True), spread / 4), np.inf)
        self.register_buffer("centre", torch.tensor(X.mean(others, float, keepdims=True)))
        self.register_buffer("scale", torch.tensor(scale))
        # Empty, and there for its type, which follows the network's through calls such as double().
        self.register_buffer("like", torch.empty(0))

    def forward(self, X: Any) -> Any:
        """Return a table as (n, columns), and images as (n, channels, height, width)."""
        if X.shape[1:] != self.sample_shape:
            raise ValueError(f"Each sample must have the shape {self.sample_shape}, not {tuple(X.shape[1:])}.")
        X = ((X.to(self.centre.dtype) - self.centre) / self.scale).to(self.like.dtype)
        return X[:, None] if self.channel_axis is None else X.movedim(self.channel_axis, 1).contiguous()


def _channel_axis(shape: tuple[int, ...], given: int | None) -> int | None:
    """Return the axis of the channels or columns, or None for grey images without one."""
    if len(shape) > 4 or 0 in shape:
        raise ValueError(f"X must be a table, or images with 2 or 3 axes each, not an array of the shape {shape}.")
    if len(shape) < 4:
        if given is not None:
            raise ValueError(f"channel_axis must be None, as X has the shape {shape} and so no axis of channels.")
        return 1 if len(shape) == 2 else None
    if given is not None:
        return given % 4
    small = [axis for axis in (1, 3) if shape[axis] <= _MOST_COLOURS]
    if len(small) != 1:
        raise ValueError(f"The shape {shape} does not show where the channels are. Set channel_axis to 1 or -1.")
    return small[0]
