"""Compiled loops that sum an image up in a few numbers."""

from typing import Any

import numpy as np
from numpy import float32, uint64

from eckity_like.core.arrays import Array
from eckity_like.core.compilation import helper, kernel


@kernel
def box_statistics(images: Array, boxes: Array) -> Array:
    """Return the mean and the standard deviation in each box, given as top, left, height and width."""
    out = np.empty((len(images), 2 * len(boxes)), float32)
    for image in range(len(images)):
        for box in range(len(boxes)):
            top, left, height, width = boxes[box, 0], boxes[box, 1], boxes[box, 2], boxes[box, 3]
            origin, total, squares = np.float64(images[image, top, left]), 0.0, 0.0
            for y in range(uint64(top), uint64(top + height)):
                for x in range(uint64(left), uint64(left + width)):
                    value = images[image, y, x] - origin
                    total += value
                    squares += value * value
            mean = total / (height * width)
            out[image, 2 * box] = origin + mean
            out[image, 2 * box + 1] = np.sqrt(max(squares / (height * width) - mean * mean, 0.0))
    return out


@helper
def _within(value: Any, highest: Any) -> Any:
    """Bring a bin's position into range, NaN included."""
    value = value if value > 0 else float32(0)
    return value if value < highest else highest


@kernel
def shares(images: Array, n_bins: int) -> Array:
    """Return the share of each image's pixels in equal bins from 0 to 1. The end bins take what lies beyond."""
    size = images.shape[1] * images.shape[2]
    pixels, out = images.reshape(-1), np.empty((len(images), n_bins), float32)
    # Four tallies take turns, so that a run of equal pixels does not wait on one counter.
    places, counts = np.empty(size, np.int32), np.empty(4 * n_bins, np.int64)
    for image in range(len(images)):
        start = uint64(image * size)
        for i in range(size):
            position = _within(pixels[start + uint64(i)] * float32(n_bins), float32(n_bins - 1))
            places[i] = 4 * np.int32(position) + (i & 3)
        counts[:] = 0
        for i in range(size):
            counts[np.uint32(places[i])] += 1
        for k in range(n_bins):
            out[image, k] = (counts[4 * k] + counts[4 * k + 1] + counts[4 * k + 2] + counts[4 * k + 3]) / size
    return out


@helper
def _turns(down: Any, across: Any) -> Any:
    """Return ``arctan2(down, across)`` in turns, from 0 to 1, to within 1e-6. Unlike libm's, this vectorises."""
    y, x = abs(down), abs(across)
    t = min(x, y) / max(x, y, float32(1e-30))
    s = t * t
    odd = float32(-0.01856524) + s * (float32(0.00840671) + s * float32(-0.00187317))
    angle = t * (float32(0.15915173) + s * (float32(-0.05294374) + s * (float32(0.03082345) + s * odd)))
    angle = float32(0.25) - angle if y > x else angle
    angle = float32(0.5) - angle if across < 0 else angle
    return float32(1) - angle if down < 0 else angle


@kernel
def orientation_votes(
    images: Array, n_bins: int, signed: bool, interpolate: bool, rows: tuple[Any, ...], columns: tuple[Any, ...]
) -> Array:
    """Add up gradient magnitudes by cell and direction, in shape (n, cell rows, cell columns, bins).

    ``rows`` and ``columns`` each hold the number of cells, each pixel's first cell, and its weights in that cell and
    the next. Bin 0 is centred on the direction 0 with ``interpolate``, and otherwise starts there.
    """
    n, height, width = images.shape
    (n_rows, row_cells, row_weights), (n_columns, column_cells, column_weights) = rows, columns
    size, one, bins = height * width, uint64(1), uint64(n_bins)
    pixels, out = images.reshape(-1), np.zeros((n, n_rows, n_columns, n_bins), float32)
    down, across = np.zeros(size, float32), np.zeros(size, float32)
    lower, upper, places = np.empty(size, float32), np.empty(size, float32), np.empty(size, np.int32)
    # A spare cell and a spare bin take the second shares, so that the loops need no tests.
    stride = bins + one
    length = uint64(n_columns + 1) * stride
    line, cells = np.zeros(length, float32), np.zeros(uint64(n_rows + 1) * length, float32)
    full = float32(n_bins)
    scale, last = full if signed else full + full, full * float32(1 - 1e-7)
    for image in range(n):
        start = uint64(image * size)
        for i in range(uint64(max(size - 2 * width, 0))):
            down[i + uint64(width)] = pixels[start + i + uint64(2 * width)] - pixels[start + i]
        for i in range(uint64(max(size - 2, 0))):
            across[i + one] = pixels[start + i + uint64(2)] - pixels[start + i]
        for y in range(height):
            across[y * width] = across[y * width + width - 1] = 0
        for i in range(size):
            position = _turns(down[i], across[i]) * scale
            position = position - full if position >= full else position
            position = _within(position, last)
            magnitude = np.sqrt(down[i] * down[i] + across[i] * across[i])
            places[i] = np.int32(position)
            share = magnitude * (position - np.floor(position)) if interpolate else float32(0)
            lower[i], upper[i] = magnitude - share, share
        cells[:] = 0
        for y in range(height):
            for x in range(width):
                pixel = uint64(y * width + x)
                at, a, b = column_cells[x] * stride + np.uint32(places[pixel]), lower[pixel], upper[pixel]
                near, far = column_weights[x, 0], column_weights[x, 1]
                line[at] += near * a
                line[at + one] += near * b
                line[at + stride] += far * a
                line[at + stride + one] += far * b
            at, near, far = row_cells[y] * length, row_weights[y, 0], row_weights[y, 1]
            for i in range(length):
                cells[at + i] += near * line[i]
                cells[at + length + i] += far * line[i]
                line[i] = 0
        for row in range(n_rows):
            for column in range(n_columns):
                at = uint64(row) * length + uint64(column) * stride
                for k in range(bins):
                    out[image, row, column, k] = cells[at + k]
                out[image, row, column, 0] += cells[at + bins]
    return out


@kernel
def normalised_blocks(votes: Array, tall: int, wide: int, cap: float) -> Array:
    """Scale each block of cells to length 1, cap it and scale it again. Return each image's blocks in one row."""
    n, n_rows, n_columns, n_bins = votes.shape
    run, source = uint64(wide * n_bins), votes.reshape(-1)
    size = uint64(tall) * run
    n_features = (n_rows - tall + 1) * (n_columns - wide + 1) * tall * wide * n_bins
    out, to = np.empty(n * n_features, float32), uint64(0)
    for image in range(n):
        for top in range(n_rows - tall + 1):
            for left in range(n_columns - wide + 1):
                for row in range(tall):
                    first = uint64(((image * n_rows + top + row) * n_columns + left) * n_bins)
                    for k in range(run):
                        out[to + uint64(row) * run + k] = source[first + k]
                for most in (float32(cap), float32(1)):
                    scale = float32(1 / np.sqrt(_squares(out, to, size) + 1e-10))
                    for k in range(size):
                        out[to + k] = min(out[to + k] * scale, most)
                to += size
    return out.reshape(n, n_features)


@helper
def _squares(values: Array, start: Any, count: Any) -> float:
    total = 0.0
    for k in range(count):
        total += np.float64(values[start + k]) ** 2
    return total
