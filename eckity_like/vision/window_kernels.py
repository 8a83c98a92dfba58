"""Compiled loops over each pixel's neighbourhood.

An image is mirrored into a flat buffer, where a neighbour lies at a fixed offset, so that one long loop serves all its
rows. Indices are unsigned, which lets that loop be vectorised. Every pixel gets the same arithmetic, wherever it is in
the image or the stack: matrix products would leave rounding noise on flat areas, for local binary patterns to see.
"""

from typing import Any

import numpy as np
from numpy import float32, uint64

from eckity_like.core.arrays import Array, read_only
from eckity_like.core.compilation import helper, kernel

# Filters clip to this, so that no chain of them overflows, and squares fit float32.
LARGEST = float32(1e15)
MINIMUM, MAXIMUM, MEDIAN, LAPLACIAN, SOBEL = range(5)
# A neighbour this close to the centre is level with it.
_TIE = float32(1e-6)


def ready(images: Any) -> Array:
    """Return a stack in the one form that kernels are compiled for."""
    images = np.asarray(images)
    if images.ndim != 3 or 0 in images.shape[1:]:
        raise ValueError(
            f"An image primitive takes a stack of grey images, of shape (n, height, width), not {images.shape}."
            + " For one image, pass image[None]." * (images.ndim == 2)
        )
    return read_only(np.ascontiguousarray(images, float32))


@helper
def _mirrored(size: int, margin: int) -> Array:
    """Return the source of each place along a padded side: d c b a | a b c d | d c b a."""
    sources = np.empty(size + 2 * margin, uint64)
    for place in range(len(sources)):
        folded = (place - margin) % (2 * size)
        sources[place] = min(folded, 2 * size - 1 - folded)
    return sources


@helper
def _pad(source: Array, start: int, width: int, rows: Array, columns: Array, padded: Array) -> None:
    span, margin = uint64(len(columns)), uint64((len(columns) - width) // 2)
    for row in range(len(rows)):
        first, to = uint64(start) + rows[row] * uint64(width), uint64(row) * span
        _copy(source, first, padded, to + margin, width)
        for x in range(margin):
            far = span - uint64(1) - x
            padded[to + x] = source[first + columns[x]]
            padded[to + far] = source[first + columns[far]]


@helper
def _copy(source: Array, first: Any, target: Array, to: Any, count: int) -> None:
    for x in range(uint64(count)):
        target[uint64(to) + x] = source[uint64(first) + x]


@helper
def _crop(source: Array, span: int, height: int, width: int, out: Array, start: int) -> None:
    for row in range(height):
        _copy(source, row * span, out, start + row * width, width)


@helper
def _clipped(value: Any) -> Any:
    return min(max(value, -LARGEST), LARGEST)


@helper
def _weigh(source: Array, step: int, taps: Array, out: Array, count: int) -> None:
    """Set ``out[i]`` to the sum of ``taps[k] * source[i + k * step]``. There is one tap more than a multiple of 2."""
    n_pairs = len(taps) // 2
    middle, weight = uint64(n_pairs * step), taps[n_pairs]
    for i in range(uint64(count)):
        out[i] = weight * source[middle + i]
    # Opposite taps are added first, so that an odd filter gives exactly 0 on a flat area.
    for k in range(0, n_pairs, 2):
        j = min(k + 1, n_pairs - 1)
        a, b, c, d = (
            uint64(k * step),
            uint64((2 * n_pairs - k) * step),
            uint64(j * step),
            uint64((2 * n_pairs - j) * step),
        )
        wa, wb, wc, wd = (
            taps[k],
            taps[2 * n_pairs - k],
            taps[j] * float32(j - k),
            taps[2 * n_pairs - j] * float32(j - k),
        )
        for i in range(uint64(count)):
            out[i] += (wa * source[a + i] + wb * source[b + i]) + (wc * source[c + i] + wd * source[d + i])


@kernel
def correlate(images: Array, down: Array, across: Array) -> Array:
    """Filter with the sum of the outer products of the rows of ``down`` and ``across``, which are of one odd length."""
    n, height, width = images.shape
    margin = down.shape[1] // 2
    span = width + 2 * margin
    rows, columns = _mirrored(height, margin), _mirrored(width, margin)
    own_rows, own_columns = _mirrored(height, 0), _mirrored(width, 0)
    tall, wide = np.empty(len(rows) * width, float32), np.empty(height * span, float32)
    part, total = np.zeros(height * span, float32), np.zeros(height * span, float32)
    pixels, out = images.reshape(-1), np.empty(images.size, float32)
    count = height * span - 2 * margin
    for start in range(0, images.size, height * width):
        _pad(pixels, start, width, rows, own_columns, tall)
        for term in range(len(down)):
            _weigh(tall, width, down[term], part, height * width)
            _pad(part, 0, width, own_rows, columns, wide)
            _weigh(wide, 1, across[term], part, count)
            for i in range(count):
                total[i] = _clipped(part[i] + (total[i] if term else float32(0)))
        _crop(total, span, height, width, out, start)
    return out.reshape(n, height, width)


@helper
def _middle(a: Any, b: Any, c: Any) -> Any:
    return max(min(a, b), min(max(a, b), c))


@kernel
def three_by_three(images: Array, operation: int) -> Array:
    """Give each pixel the minimum, maximum, median, Laplacian or Sobel magnitude of the 3 x 3 around it."""
    n, height, width = images.shape
    span, rows, columns = width + 2, _mirrored(height, 1), _mirrored(width, 1)
    padded, result = np.empty((height + 2) * span, float32), np.empty(height * span, float32)
    low, mid, high = (
        np.empty(height * span, float32),
        np.empty(height * span, float32),
        np.empty(height * span, float32),
    )
    pixels, out = images.reshape(-1), np.empty(images.size, float32)
    one, two, below, count = uint64(1), uint64(2), uint64(span), uint64(height * span)
    for start in range(0, images.size, height * width):
        _pad(pixels, start, width, rows, columns, padded)
        # Each column of three is summed up once, for the three windows that hold it.
        if operation <= MEDIAN:
            for i in range(count):
                a, b, c = padded[i], padded[i + below], padded[i + below + below]
                low[i], mid[i], high[i] = min(a, b, c), _middle(a, b, c), max(a, b, c)
        else:
            for i in range(count):
                a, b, c = padded[i], padded[i + below], padded[i + below + below]
                low[i], mid[i], high[i] = c - a, b, (a - b) + (c - b)
        if operation == MINIMUM:
            for i in range(count - two):
                result[i] = min(low[i], low[i + one], low[i + two])
        elif operation == MAXIMUM:
            for i in range(count - two):
                result[i] = max(high[i], high[i + one], high[i + two])
        elif operation == MEDIAN:
            for i in range(count - two):
                a, c = max(low[i], low[i + one], low[i + two]), min(high[i], high[i + one], high[i + two])
                result[i] = _middle(a, _middle(mid[i], mid[i + one], mid[i + two]), c)
        elif operation == LAPLACIAN:
            for i in range(count - two):
                result[i] = _clipped(high[i + one] + (mid[i] - mid[i + one]) + (mid[i + two] - mid[i + one]))
        else:
            for i in range(count - two):
                a = low[i] + float32(2) * low[i + one] + low[i + two]
                b = high[i + two] - high[i] + float32(4) * (mid[i + two] - mid[i])
                result[i] = _clipped(np.sqrt((a * a + b * b) * float32(1 / 32)))
        _crop(result, span, height, width, out, start)
    return out.reshape(n, height, width)


@kernel
def binary_patterns(images: Array, margin: int, corners: Array, weights: Array, labels: Array) -> Array:
    """Return ``labels[code]`` for each pixel, where bit k of the code says that neighbour k is at least as bright.

    That neighbour is the mean, by ``weights[k]``, of the 2 x 2 pixels from ``corners[k]`` in the window.
    """
    n, height, width = images.shape
    span, rows, columns = width + 2 * margin, _mirrored(height, margin), _mirrored(width, margin)
    padded, codes = np.empty(len(rows) * span, float32), np.empty(height * span, np.int32)
    pixels, out = images.reshape(-1), np.empty(images.size, labels.dtype)
    centre, count = uint64(margin * span + margin), uint64(height * span - 2 * margin)
    for start in range(0, images.size, height * width):
        _pad(pixels, start, width, rows, columns, padded)
        codes[:] = 0
        for k in range(len(corners)):
            a, bit = uint64(corners[k, 0] * span + corners[k, 1]), np.int32(1 << k)
            b, c, d = a + uint64(1), a + uint64(span), a + uint64(span + 1)
            wa, wb, wc, wd = weights[k, 0], weights[k, 1], weights[k, 2], weights[k, 3]
            for i in range(count):
                own = padded[centre + i]
                upper = wa * (padded[a + i] - own) + wb * (padded[b + i] - own)
                lower = wc * (padded[c + i] - own) + wd * (padded[d + i] - own)
                codes[i] |= bit if upper + lower >= -_TIE else np.int32(0)
        for row in range(height):
            first, to = uint64(row * span), uint64(start + row * width)
            for x in range(uint64(width)):
                out[to + x] = labels[uint64(codes[first + x])]
    return out.reshape(n, height, width)


@kernel
def pool(images: Array, side: int, is_max: bool) -> Array:
    """Return the maximum or the mean of each block of ``side`` x ``side``. Blocks at the far edges may be smaller."""
    n, height, width = images.shape
    out = np.empty((n, -(-height // side), -(-width // side)), float32)
    line = np.empty(width, float32)
    for image in range(n):
        for row in range(out.shape[1]):
            top, bottom = uint64(row * side), uint64(min(row * side + side, height))
            for x in range(width):
                line[x] = images[image, top, x]
            for y in range(top + uint64(1), bottom):
                for x in range(width):
                    line[x] = max(line[x], images[image, y, x]) if is_max else line[x] + images[image, y, x]
            for column in range(out.shape[2]):
                left, right = uint64(column * side), uint64(min(column * side + side, width))
                value = line[left]
                for x in range(left + uint64(1), right):
                    value = max(value, line[x]) if is_max else value + line[x]
                out[image, row, column] = value if is_max else value / float32((bottom - top) * (right - left))
    return out
