"""Primitives that turn a stack of images into another. Beyond its edges an image is mirrored."""

from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.polynomial.hermite_e import hermeval

from eckity_like.core.arrays import Array
from eckity_like.vision import window_kernels as windows
from eckity_like.vision.gradients import cell_histograms
from eckity_like.vision.kinds import Images
from eckity_like.vision.regions import whole
from eckity_like.vision.window_kernels import LARGEST, ready

Sigma = Literal[1, 2, 3, 4]
"""A Gaussian's standard deviation, in pixels."""

Order = Literal[0, 1, 2, 3]
"""How many times to differentiate."""

Angle = Literal[0.0, 22.5, 45.0, 67.5, 90.0, 112.5, 135.0, 157.5]  # type: ignore[valid-type]
"""The direction in which a wave runs, in degrees clockwise from the horizontal."""

Wavelength = Literal[4.0, 5.7, 8.0, 11.3, 16.0, 22.6]  # type: ignore[valid-type]
"""The length of a wave in pixels, in half octaves."""

Weight = Literal[0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0]  # type: ignore[valid-type]
"""An image's weight in a sum."""

N_PATTERNS = 59
_SMOOTH, _SLOPE, _THIRDS = np.array([[[0.25, 0.5, 0.25]], [[-1, 0, 1]], [[1 / 3] * 3]], np.float32)


def gaussian(images: Images, sigma: Sigma) -> Images:
    """Blur, as ``scipy.ndimage.gaussian_filter`` does.

    Examples
    --------
    >>> dot = np.zeros((1, 9, 9))
    >>> dot[0, 4, 4] = 1
    >>> round(float(gaussian(dot, 1)[0, 4, 4]), 3)
    0.159
    """
    return gaussian_derivative(images, sigma, 0, 0)


def gaussian_derivative(images: Images, sigma: Sigma, down: Order, across: Order) -> Images:
    """Blur, and differentiate so many times down the image and across it."""
    return _separable(images, _gaussian_taps(sigma, down), _gaussian_taps(sigma, across))


def laplacian_of_gaussian(images: Images, sigma: Literal[1, 2]) -> Images:
    """Find blobs, as ``scipy.ndimage.gaussian_laplace`` does."""
    blur, curve = _gaussian_taps(sigma, 0), _gaussian_taps(sigma, 2)
    return _separable(images, np.concatenate([blur, curve]), np.concatenate([curve, blur]))


@lru_cache(maxsize=256)
def _gaussian_taps(sigma: float, order: int) -> Array:
    _check_positive("sigma", sigma)
    order, radius = whole("A derivative's order", order, 0), int(4 * sigma + 0.5)
    x = np.arange(-radius, radius + 1) / sigma
    bell = np.exp(-(x**2) / 2)
    return np.array([hermeval(x, [0] * order + [1]) * bell / bell.sum() / sigma**order], np.float32)


def gabor(images: Images, angle: Angle, wavelength: Wavelength) -> Images:
    """Find stripes: the real part of ``skimage.filters.gabor``, with its bandwidth of one octave."""
    return _separable(images, *_gabor_taps(angle, wavelength))


@lru_cache(maxsize=256)
def _gabor_taps(angle: float, wavelength: float) -> tuple[Array, Array]:
    _check_positive("wavelength", wavelength)
    sigma = 3 * np.sqrt(np.log(2) / 2) / np.pi * wavelength
    direction = np.array([np.sin(np.radians(angle)), np.cos(np.radians(angle))])
    radius = np.ceil(3 * sigma * np.abs(direction).max())
    x = np.arange(-radius, radius + 1)
    waves = np.exp(2j * np.pi * direction[:, None] * x / wavelength - (x / sigma) ** 2 / 2)
    down, across = waves / (np.sqrt(2 * np.pi) * sigma)
    # cos(a + b) = cos a cos b - sin a sin b, and along an axis the sines vanish.
    terms = 2 if angle % 90 else 1
    return np.array([down.real, down.imag][:terms], np.float32), np.array(
        [across.real, -across.imag][:terms], np.float32
    )


def _check_positive(name: str, value: float) -> None:
    if not 0 < value < np.inf:
        raise ValueError(f"{name} must be a positive number of pixels, not {value!r}.")


def _separable(images: Images, down: Array, across: Array) -> Images:
    return Images(windows.correlate(ready(images), down, across))


def laplacian(images: Images) -> Images:
    """Add up how much brighter each pixel's four neighbours are than it."""
    return Images(windows.three_by_three(ready(images), windows.LAPLACIAN))


def sobel(images: Images) -> Images:
    """Find the strength of edges, as ``skimage.filters.sobel`` does."""
    return Images(windows.three_by_three(ready(images), windows.SOBEL))


def sobel_x(images: Images) -> Images:
    """Find the slope across the image, which marks vertical edges."""
    return _separable(images, _SMOOTH, _SLOPE)


def sobel_y(images: Images) -> Images:
    """Find the slope down the image, which marks horizontal edges."""
    return _separable(images, _SLOPE, _SMOOTH)


def mean_filter(images: Images) -> Images:
    """Take the mean of the 3 x 3 around each pixel."""
    return _separable(images, _THIRDS, _THIRDS)


def median_filter(images: Images) -> Images:
    """Take the median of the 3 x 3 around each pixel."""
    return Images(windows.three_by_three(ready(images), windows.MEDIAN))


def min_filter(images: Images) -> Images:
    """Take the darkest of the 3 x 3 around each pixel."""
    return Images(windows.three_by_three(ready(images), windows.MINIMUM))


def max_filter(images: Images) -> Images:
    """Take the brightest of the 3 x 3 around each pixel."""
    return Images(windows.three_by_three(ready(images), windows.MAXIMUM))


def lbp_map(images: Images, radius: float = 1.5) -> Images:
    """Give each pixel its uniform local binary pattern of 8 neighbours: the k-th of the 59 as (k + 0.5) / 59."""
    return Images(windows.binary_patterns(ready(images), *_circle(radius), _pattern_labels()))


@lru_cache(maxsize=64)
def _circle(radius: float) -> tuple[int, Array, Array]:
    _check_positive("radius", radius)
    margin, angles = int(radius) + 1, np.arange(8) * np.pi / 4
    corners, parts = np.divmod(margin + np.round(radius * np.column_stack([-np.sin(angles), np.cos(angles)]), 5), 1)
    corners = np.minimum(corners, 2 * margin - 1)
    down, across = parts.T
    weights = np.column_stack([(1 - down) * (1 - across), (1 - down) * across, down * (1 - across), down * across])
    return margin, corners.astype(np.int64), weights.astype(np.float32)


@lru_cache(maxsize=1)
def _pattern_labels() -> Array:
    """Number the codes as scikit-image's "nri_uniform" does: runs of ones by length and turn, and the rest last."""
    numbers = np.full(256, N_PATTERNS - 1)
    numbers[[0, 255]] = 0, N_PATTERNS - 2
    for length in range(1, 8):
        for turn in range(8):
            run = 2**length - 1
            numbers[(run >> turn | run << 8 - turn) & 255] = 1 + 8 * (length - 1) + turn
    return ((numbers + 0.5) / N_PATTERNS).astype(np.float32)


def hog_map(images: Images) -> Images:
    """Draw each cell's histogram of gradients as a star, whose rays are as bright as the edges that run along them.

    Cells are 4 to 8 pixels wide, by the image's size.
    """
    stack = ready(images)
    grid, sources = _stars(*stack.shape[1:])
    votes = cell_histograms(stack, grid, 9, signed=False, interpolate=True)
    return Images(np.minimum(votes, LARGEST).reshape(len(stack), 9 * grid[0] * grid[1]).take(sources, axis=1))


@lru_cache(maxsize=64)
def _stars(height: int, width: int) -> tuple[tuple[int, int], Array]:
    """Return the grid of cells, and the place among an image's votes that each pixel shows."""
    side = min(max(min(height, width) // 7, 4), 8)
    n_rows, n_columns = max(height // side, 1), max(width // side, 1)
    row, y = np.divmod((np.arange(height)[:, None] + 0.5) * n_rows / height, 1)
    column, x = np.divmod((np.arange(width) + 0.5) * n_columns / width, 1)
    # An edge runs at right angles to its gradient.
    bins = np.round(np.arctan2(0.5 - x, y - 0.5) * 9 / np.pi + 1e-6) % 9
    return (n_rows, n_columns), ((row * n_columns + column) * 9 + bins).astype(np.int32)


def weighted_sum(first: Images, first_weight: Weight, second: Images, second_weight: Weight) -> Images:
    """Add two stacks, both cropped from the top left to the size that they share."""
    a, b = ready(first), ready(second)
    shared = np.s_[:, : min(a.shape[1], b.shape[1]), : min(a.shape[2], b.shape[2])]
    total = a[shared] * np.float32(first_weight)
    total += b[shared] * np.float32(second_weight)
    return Images(total.clip(-LARGEST, LARGEST, out=total))


def weighted_difference(first: Images, first_weight: Weight, second: Images, second_weight: Weight) -> Images:
    """Take the second stack from the first, cropped as for `weighted_sum`."""
    return weighted_sum(first, first_weight, second, -second_weight)


def signed_sqrt(images: Images) -> Images:
    """Take the square root of each pixel's size, and keep its sign."""
    stack = ready(images)
    return Images(np.copysign(np.sqrt(np.abs(stack)), stack))


def relu(images: Images) -> Images:
    """Set negative pixels to 0."""
    return Images(ready(images).clip(np.float32(0), LARGEST))


def absolute(images: Images) -> Images:
    """Drop each pixel's sign."""
    return Images(np.abs(ready(images)))
