"""Image primitives on a stack, beside SciPy and scikit-image: python benchmarks/image_primitives.py

The images are tiles of a photograph. scikit-image has no SIFT descriptor of a whole image, so its HOG on the same
4 x 4 x 8 grid stands in. The peers get float32, as we do, and the whole stack in one call where they take one.
"""

import argparse
import time
import warnings
from itertools import product

from timing import header, row

# isort: split
import numpy as np
from scipy import ndimage, signal
from skimage import data, feature, filters as sk, measure

from eckity_like.vision import descriptors, filters, regions


def patterns(image):
    return feature.local_binary_pattern(image, 8, 1.5, "nri_uniform")


def grid_hog(image, cells, bins=9, block=2, **options):
    return feature.hog(image, bins, (len(image) // cells,) * 2, (block, block), **options)


def dif(x):
    a, b = x.shape[1] // 4, x.shape[1] // 2
    c = slice(a, a + b)
    whole, low, high, line = slice(None), slice(b), slice(b, None), slice(b, b + 1)
    quarters, lines = product((low, high), repeat=2), [(line, whole), (whole, line), (line, c), (c, line)]
    parts = [x[:, rows, columns] for rows, columns in [(whole, whole), *quarters, (c, c), *lines]]
    return [(part.mean(axis=(1, 2)), part.std(axis=(1, 2))) for part in parts]


def each(function):
    return lambda images: [function(image) for image in images]


def correlate(weights):
    return lambda images: ndimage.correlate(images, np.array([weights], np.float32))


def gabor(angle, wavelength):
    weights = sk.gabor_kernel(1 / wavelength, np.radians(angle)).real.astype(np.float32)[None]
    margins = [(side // 2,) * 2 for side in weights.shape]
    return lambda images: signal.fftconvolve(np.pad(images, margins, "symmetric"), weights, "valid", (1, 2))


SLOPE = np.outer([0.25, 0.5, 0.25], [-1, 0, 1])
CASES = [
    (filters.gaussian, (1,), lambda x: ndimage.gaussian_filter(x, (0, 1, 1))),
    (filters.gaussian, (4,), lambda x: ndimage.gaussian_filter(x, (0, 4, 4))),
    (filters.gaussian_derivative, (2, 1, 2), lambda x: ndimage.gaussian_filter(x, (0, 2, 2), (0, 1, 2))),
    (filters.gabor, (45.0, 4.0), gabor(45, 4)),
    (filters.gabor, (22.5, 16.0), gabor(22.5, 16)),
    (filters.laplacian, (), correlate([[0, 1, 0], [1, -4, 1], [0, 1, 0]])),
    (filters.sobel, (), lambda x: np.sqrt((correlate(SLOPE)(x) ** 2 + correlate(SLOPE.T)(x) ** 2) / 2)),
    (filters.sobel_x, (), correlate(SLOPE)),
    (filters.mean_filter, (), lambda x: ndimage.uniform_filter(x, (1, 3, 3))),
    (filters.median_filter, (), lambda x: ndimage.median_filter(x, (1, 3, 3))),
    (filters.max_filter, (), lambda x: ndimage.maximum_filter(x, (1, 3, 3))),
    (regions.max_pool, (2,), lambda x: measure.block_reduce(x, (1, 2, 2), np.max)),
    (regions.mean_pool, (4,), lambda x: measure.block_reduce(x, (1, 4, 4), np.mean)),
    (descriptors.dif, (), dif),
    (descriptors.histogram, (), each(lambda x: np.histogram(x, 32, (0, 1)))),
    (descriptors.uniform_lbp, (), each(lambda x: np.bincount(patterns(x).astype(int).ravel(), minlength=59))),
    (descriptors.hog, (4,), each(lambda x: grid_hog(x, 4))),
    (descriptors.sift, (), each(lambda x: grid_hog(x, 4, 8, 4))),
]


def least_time(function, *arguments, repeats):
    times = []
    for _ in range(repeats):
        started = time.process_time()
        function(*arguments)
        times.append(time.process_time() - started)
    return min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=28)
    parser.add_argument("--images", type=int, default=200)
    parser.add_argument("--seeds", type=int, default=5, help="repeats, of which the fastest counts")
    parser.add_argument("--only", nargs="*", help="names of primitives")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "Applying `local_binary_pattern`")
    side, photograph = options.side, data.camera().astype(np.float32) / 255
    corners = np.random.default_rng(0).integers(0, 513 - side, (options.images, 2))
    images = np.array([photograph[y : y + side, x : x + side] for y, x in corners])
    header("primitive", "microseconds an image", "peer", "ratio")
    for function, arguments, peer in CASES:
        if not options.only or function.__name__ in options.only:
            function(images, *arguments)
            ours = least_time(function, images, *arguments, repeats=options.seeds) / len(images)
            theirs = least_time(peer, images, repeats=options.seeds) / len(images)
            row(f"{function.__name__}{list(arguments) or ''}", ours * 1e6, theirs * 1e6, theirs / ours)


if __name__ == "__main__":
    main()
