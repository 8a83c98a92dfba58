"""Compiled loops over each pixel's neighbourhood.

An image is mirrored into a flat buffer, where a neighbour lies at a fixed offset, so that one long loop serves all its
rows. Indices are unsigned, which lets that loop be vectorised. Every pixel gets the same arithmetic, wherever it is in
the image or the stack: matrix products would leave rounding noise on flat areas, for local binary patterns to see.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy import float32, uint64

from eckity_like.core.arrays import Array, read_only
from eckity_like.core.compilation import helper, kernel

# Filters clip to this, so that no chain of them overflows, and squares fit float32.
LARGEST = float32(1e15)
MINIMUM, MAXIMUM, MEDIAN, LAPLACIAN, SOBEL = range(5)
# A neighbour this close to the centre is level with it.
_TIE = float32(1e-6)
# How many pixels of a row a linear filter computes at once.
_STRIP = 32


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


@kernel
def correlate(images: Array, down: Array, across: Array) -> Array:
    """Filter with the sum of the outer products of the rows of ``down`` and ``across``, each of an odd length."""
    n, height, width = images.shape
    size, margin = height * width, across.shape[1] // 2
    span = width + 2 * margin
    rows, columns = _mirrored(height, down.shape[1] // 2) * uint64(width), _mirrored(width, margin)
    steps = np.arange(across.shape[1]).astype(uint64)
    # A row's last strip runs past its end, into places that are written later or are spare.
    own, part = np.zeros(size + _STRIP, float32), np.zeros(size + _STRIP, float32)
    wide = np.zeros(height * span + _STRIP, float32)
    pixels, out = images.reshape(-1), np.empty(images.size, float32)
    for start in range(0, images.size, size):
        _copy(pixels, start, own, 0, size)
        for term in range(len(down)):
            vertical, horizontal = down[term], across[term]
            for y in range(height):
                for x in range(0, width, _STRIP):
                    _weigh_strip(own, x, rows, y, vertical, wide, y * span + margin + x)
            for x in range(2 * margin):
                place = x if x < margin else x + width
                to, source = uint64(place), uint64(margin) + columns[place]
                for first in range(uint64(0), uint64(height * span), uint64(span)):
                    wide[first + to] = wide[first + source]
            for y in range(height):
                for x in range(0, width, _STRIP):
                    _weigh_strip(wide, y * span + x, steps, 0, horizontal, part, y * width + x)
            for i in range(uint64(size)):
                out[uint64(start) + i] = _clipped(part[i] + (out[uint64(start) + i] if term else float32(0)))
    return out.reshape(n, height, width)


@intrinsic
def _weigh_strip(_: Any, source: Any, start: Any, offsets: Any, first: Any, taps: Any, out: Any, to: Any) -> Any:
    """Set ``out[to + i]`` to the sum of ``taps[k] * source[start + offsets[first + k] + i]``, for i below _STRIP.

    The sums stay in vector registers, which LLVM does not arrange for a plain loop. The two halves of the taps are
    summed apart, so an odd filter gives exactly 0 on a flat area.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, offsets, taps, out = (
            context.make_array(signature.args[k])(context, builder, arguments[k]) for k in (0, 2, 4, 5)
        )
        start, first, to = arguments[1], arguments[3], arguments[6]
        strip, index = ir.VectorType(ir.FloatType(), _STRIP), start.type
        name, zeros = f"llvm.fmuladd.v{_STRIP}f32", ir.Constant(strip, None)
        multiply_add = cgutils.get_or_insert_function(builder.module, ir.FunctionType(strip, [strip] * 3), name)

        def at(array: Any, place: Any) -> Any:
            return builder.bitcast(builder.gep(array.data, [place]), strip.as_pointer())

        def with_tap(k: Any, total: Any) -> Any:
            weight = builder.insert_element(zeros, builder.load(builder.gep(taps.data, [k])), index(0))
            weights = builder.shuffle_vector(weight, zeros, ir.Constant(ir.VectorType(ir.IntType(32), _STRIP), None))
            place = builder.add(start, builder.load(builder.gep(offsets.data, [builder.add(first, k)])))
            return builder.call(multiply_add, [weights, builder.load(at(source, place), align=4), total])

        middle, last = builder.lshr(taps.nitems, index(1)), builder.sub(taps.nitems, index(1))
        halves = [cgutils.alloca_once_value(builder, zeros) for _ in range(2)]
        with cgutils.for_range(builder, middle) as loop:
            for half, k in zip(halves, (loop.index, builder.sub(last, loop.index)), strict=True):
                builder.store(with_tap(k, builder.load(half)), half)
        builder.store(with_tap(middle, builder.fadd(*map(builder.load, halves))), at(out, to), align=4)

    if source.dtype == taps.dtype == out.dtype == types.float32 and taps.layout == "C":
        return types.void(source, types.int64, offsets, types.int64, taps, out, types.int64), generate
    return None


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
