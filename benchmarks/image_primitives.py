"""Image primitives on a stack, beside a loop over scikit-image or SciPy: python benchmarks/image_primitives.py

The images are tiles of a photograph. scikit-image has no SIFT descriptor of a whole image, so its HOG on the same
4 x 4 x 8 grid stands in. The peers get float32, as we do, and run on the first few images only.
"""

import argparse
import time
import warnings

from timing import header, row

# isort: split
import numpy as np
from scipy import ndimage
from skimage import data, feature, filters as sk, measure

from eckity_like.vision import descriptors, filters, regions


def patterns(image):
    return feature.local_binary_pattern(image, 8, 1.5, "nri_uniform")


def grid_hog(image, cells, bins=9, block=2, **options):
    return feature.hog(image, bins, (len(image) // cells,) * 2, (block, block), **options)


def dif(x):
    a, b = len(x) // 4, len(x) // 2
    c = slice(a, a + b)
    parts = x, x[:b, :b], x[:b, b:], x[b:, :b], x[b:, b:], x[c, c], x[b], x[:, b], x[b, c], x[c, b]
    return [(part.mean(), part.std()) for part in parts]


CASES = [
    (filters.gaussian, (1,), lambda x: sk.gaussian(x, 1, mode="reflect")),
    (filters.gaussian, (4,), lambda x: sk.gaussian(x, 4, mode="reflect")),
    (filters.gaussian_derivative, (2, 1, 2), lambda x: ndimage.gaussian_filter(x, 2, (1, 2))),
    (filters.laplacian_of_gaussian, (2,), lambda x: ndimage.gaussian_laplace(x, 2)),
    (filters.gabor, (45.0, 4.0), lambda x: sk.gabor(x, 1 / 4, np.pi / 4)),
    (filters.gabor, (22.5, 16.0), lambda x: sk.gabor(x, 1 / 16, np.pi / 8)),
    (filters.laplacian, (), ndimage.laplace),
    (filters.sobel, (), sk.sobel),
    (filters.sobel_x, (), sk.sobel_v),
    (filters.mean_filter, (), lambda x: ndimage.uniform_filter(x, 3)),
    (filters.median_filter, (), lambda x: ndimage.median_filter(x, 3)),
    (filters.max_filter, (), lambda x: ndimage.maximum_filter(x, 3)),
    (filters.lbp_map, (), patterns),
    (filters.hog_map, (), lambda x: feature.hog(x, 9, (4, 4) if len(x) < 56 else (8, 8), (1, 1), visualize=True)),
    (filters.signed_sqrt, (), lambda x: np.copysign(np.sqrt(np.abs(x)), x)),
    (filters.relu, (), lambda x: np.maximum(x, 0)),
    (regions.max_pool, (2,), lambda x: measure.block_reduce(x, 2, np.max)),
    (regions.mean_pool, (4,), lambda x: measure.block_reduce(x, 4, np.mean)),
    (descriptors.dif, (), dif),
    (descriptors.histogram, (), lambda x: np.histogram(x, 32, (0, 1))),
    (descriptors.uniform_lbp, (), lambda x: np.histogram(patterns(x), 59, (0, 59))),
    (descriptors.hog, (4,), lambda x: grid_hog(x, 4)),
    (descriptors.sift, (), lambda x: grid_hog(x, 4, 8, 4)),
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
    few = images[: max(8000 // side**2, 1)]
    header("primitive", "microseconds an image", "peer", "ratio")
    for function, arguments, peer in CASES:
        if not options.only or function.__name__ in options.only:
            function(few, *arguments)
            ours = least_time(function, images, *arguments, repeats=options.seeds) / len(images)
            theirs = least_time(lambda peer: list(map(peer, few)), peer, repeats=options.seeds) / len(few)
            row(f"{function.__name__}{list(arguments) or ''}", ours * 1e6, theirs * 1e6, theirs / ours)


if __name__ == "__main__":
    main()
