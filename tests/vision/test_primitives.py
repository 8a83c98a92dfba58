import inspect
import typing

import numpy as np
import pytest
from scipy import ndimage

import eckity_like as ek
from eckity_like.vision import descriptors, filters, regions
from eckity_like.vision.kinds import Features, Images

feature = pytest.importorskip("skimage.feature")
skimage_filters = pytest.importorskip("skimage.filters")
measure = pytest.importorskip("skimage.measure")

# Linear filters work on strips of 32 pixels.
SHAPES = [(1, 1), (1, 7), (6, 1), (2, 2), (3, 5), (13, 22), (4, 32), (9, 65)]
ON_IMAGES = [
    function
    for module in (regions, filters, descriptors)
    for function in vars(module).values()
    if inspect.isfunction(function)
    and function.__module__ == module.__name__
    and not function.__name__.startswith("_")
    and Images in [parameter.annotation for parameter in inspect.signature(function).parameters.values()]
]


def stack(shape, n=2):
    images = np.random.default_rng(0).random((n, *shape), np.float32)
    images.flags.writeable = False
    return images


def call(function, images, seed=0):
    rng = np.random.default_rng(seed)
    kinds = [p.annotation for p in inspect.signature(function).parameters.values() if p.default is p.empty]
    return function(*(images if kind is Images else rng.choice(typing.get_args(kind)).item() for kind in kinds))


def assert_each(result, images, reference, atol=1e-5):
    np.testing.assert_allclose(result, [reference(image.astype(float)) for image in images], atol=atol)


@pytest.mark.parametrize("function", ON_IMAGES, ids=lambda function: function.__name__)
def test_every_primitive_is_finite_and_treats_each_image_alone(function):
    for seed, shape in enumerate(SHAPES):
        images = stack(shape, 4) * np.array([1, 0, -1e15, 1e-30], np.float32)[:, None, None]
        result = call(function, images, seed)
        assert result.dtype == np.float32 and result.size and np.isfinite(result).all()
        assert result.ndim == (3 if inspect.signature(function).return_annotation is Images else 2)
        alone = [call(function, images[[number]], seed)[0] for number in range(4)]
        np.testing.assert_array_equal(result, alone)
        np.testing.assert_array_equal(result, call(function, np.asfortranarray(images, float), seed))
        assert call(function, images[:0], seed).shape == (0, *result.shape[1:])
    with pytest.raises(ValueError, match=r"image\[None\]"):
        call(function, np.zeros((8, 8)))


def test_a_long_chain_of_filters_does_not_overflow():
    images = stack((9, 9))
    for _ in range(100):
        images = filters.weighted_sum(filters.laplacian(images), 1.0, filters.laplacian(images), 1.0)
    assert np.abs(images).max() > 1e14
    assert all(np.isfinite(call(function, images)).all() for function in ON_IMAGES)


def test_histograms_take_what_a_users_primitive_may_give():
    images = stack((8, 8)).copy()
    images[0, 2:5, 3] = np.nan, np.inf, -np.inf
    for function in (descriptors.histogram, descriptors.uniform_lbp, descriptors.sift):
        np.testing.assert_array_equal(function(images)[1], function(images[1:])[0])


@pytest.mark.parametrize("shape", SHAPES)
def test_filters_equal_scipys(shape):
    images = stack(shape)
    for function, reference in {
        filters.laplacian: ndimage.laplace,
        filters.sobel: skimage_filters.sobel,
        filters.sobel_x: skimage_filters.sobel_v,
        filters.sobel_y: skimage_filters.sobel_h,
        filters.mean_filter: lambda image: ndimage.uniform_filter(image, 3),
        filters.median_filter: lambda image: ndimage.median_filter(image, 3),
        filters.min_filter: lambda image: ndimage.minimum_filter(image, 3),
        filters.max_filter: lambda image: ndimage.maximum_filter(image, 3),
    }.items():
        assert_each(function(images), images, reference)
    for sigma in typing.get_args(filters.Sigma):
        assert_each(filters.gaussian(images, sigma), images, lambda x, s=sigma: ndimage.gaussian_filter(x, s))
        expected = ndimage.gaussian_laplace(images[0], sigma)
        np.testing.assert_allclose(filters.laplacian_of_gaussian(images, sigma)[0], expected, atol=1e-6)
        for orders in np.ndindex(4, 4):
            expected = ndimage.gaussian_filter(images[0], sigma, orders)
            np.testing.assert_allclose(filters.gaussian_derivative(images, sigma, *orders)[0], expected, atol=1e-6)


@pytest.mark.parametrize(("angle", "wavelength"), [(0.0, 4.0), (22.5, 5.7), (90.0, 8.0), (135.0, 4.0), (112.5, 22.6)])
def test_gabor_equals_scikit_images(angle, wavelength):
    images = stack((9, 12))
    weights = skimage_filters.gabor_kernel(1 / wavelength, np.radians(angle)).real
    padded = np.pad(images[0], len(weights) // 2, "symmetric")
    expected = np.einsum("yxij,ij->yx", np.lib.stride_tricks.sliding_window_view(padded, weights.shape), weights)
    np.testing.assert_allclose(filters.gabor(images, angle, wavelength)[0], expected, atol=1e-6)


def test_flat_areas_stay_exactly_flat():
    flat = np.full((1, 11, 19), 0.3)
    assert np.ptp(filters.gaussian(flat, 3)) == np.ptp(filters.gabor(flat, 22.5, 8.0)) == 0
    assert not filters.gaussian_derivative(flat, 2, 1, 2).any()
    assert descriptors.uniform_lbp(flat)[0, 57] == 1
    assert not descriptors.sift(flat).any()


def test_arithmetic():
    a, b = np.array([[[-4.0, 9, 0]]]), np.array([[[2.0, 4], [7, 7]]])
    assert filters.weighted_sum(a, 1.0, b, 0.5).tolist() == [[[-3, 11]]]
    assert filters.weighted_difference(a, 0.5, b, 1.0).tolist() == [[[-4, 0.5]]]
    assert filters.signed_sqrt(a).tolist() == [[[-2, 3, 0]]]
    assert filters.relu(a).tolist() == [[[0, 9, 0]]]
    assert filters.absolute(a).tolist() == [[[4, 9, 0]]]
    assert descriptors.concat(a[0], b[:, 0]).tolist() == [[-4, 9, 0, 2, 4]]
    assert descriptors.concat3(b[:, 1], a[0], b[:, 0]).tolist() == [[7, 7, -4, 9, 0, 2, 4]]


@pytest.mark.filterwarnings("ignore:Applying `local_binary_pattern`")
@pytest.mark.parametrize("radius", [1, 1.5, 2])
def test_patterns_equal_scikit_images(radius):
    images = stack((21, 30))
    padded = [np.pad(image, 3, "symmetric") for image in images]
    expected = np.array([feature.local_binary_pattern(x, 8, radius, "nri_uniform")[3:-3, 3:-3] for x in padded])
    # The mirror puts exact ties along the edges, which scikit-image leaves to rounding.
    found = np.floor(filters.lbp_map(images, radius) * 59).astype(int)
    np.testing.assert_array_equal(found[:, 1:-1, 1:-1], expected[:, 1:-1, 1:-1])
    assert (found == expected).mean() > 0.97
    counts = [np.bincount(codes.ravel(), minlength=59) / codes.size for codes in found]
    np.testing.assert_allclose(descriptors.uniform_lbp(images, radius), counts, atol=1e-7)


@pytest.mark.parametrize("cells", [2, 3, 6])
def test_hog_without_interpolation_equals_scikit_images(cells):
    images = stack((12, 18))
    result = descriptors.hog(images, cells, interpolate=False)
    assert_each(result, images, lambda image: feature.hog(image, 9, (12 // cells, 18 // cells), (2, 2)))


def naive_votes(image, cells, n_bins, period, sigma=np.inf):
    down, across = np.zeros((2, *image.shape))
    down[1:-1], across[:, 1:-1] = image[2:] - image[:-2], image[:, 2:] - image[:, :-2]
    gaps = (np.arctan2(down, across)[..., None] / period * n_bins - np.arange(n_bins)) % n_bins
    by_bin = np.maximum(1 - np.minimum(gaps, n_bins - gaps), 0)
    by_side = []
    for size in image.shape:
        centres = (np.arange(size)[:, None] + 0.5) / size
        tents = np.maximum(1 - np.abs(np.clip(centres * cells, 0.5, cells - 0.5) - np.arange(cells) - 0.5), 0)
        by_side.append(tents * np.exp(-((centres - 0.5) ** 2) / 2 / sigma**2))
    return np.einsum("yx,yxb,yr,xc->rcb", np.hypot(down, across), by_bin, *by_side)


def unit(values, cap=0.2):
    capped = np.minimum(values.ravel() / np.linalg.norm(values), cap)
    return capped / np.linalg.norm(capped)


@pytest.mark.parametrize("shape", [(7, 9), (16, 13)])
def test_interpolated_gradient_histograms_equal_naive_ones(shape):
    def hog(image):
        votes = naive_votes(image, 3, 9, np.pi)
        return np.concatenate([unit(votes[y : y + 2, x : x + 2]) for y, x in np.ndindex(2, 2)])

    images = stack(shape)
    assert_each(descriptors.hog(images, 3), images, hog)
    assert_each(descriptors.sift(images), images, lambda x: unit(naive_votes(x, 4, 8, 2 * np.pi, 0.5)))
    assert_each(descriptors.gradient_histogram(images), images, lambda x: unit(naive_votes(x, 1, 8, 2 * np.pi), 1))


def test_hog_map_draws_rays_along_edges():
    ramp = np.tile(np.arange(5.0), (1, 5, 1))
    drawn = filters.hog_map(ramp)[0]
    assert drawn[0, 2] == drawn[4, 2] == pytest.approx(2 * 3 / 5)
    assert drawn[2, 0] == drawn[2, 4] == drawn[0, 0] == 0
    spot = np.zeros((1, 28, 40))
    spot[0, 2, 37] = 1
    drawn = filters.hog_map(spot)[0]
    assert drawn[:8, 32:].sum() == pytest.approx(drawn.sum()) and drawn.any()


def test_statistics_and_histogram():
    def dif(x):
        parts = [x, x[:4, :6], x[:4, 6:], x[4:, :6], x[4:, 6:], x[2:6, 3:9], x[4], x[:, 6], x[4, 3:9], x[2:6, 6]]
        return [value for part in parts for value in (part.mean(), part.std())]

    images = stack((8, 12))
    assert_each(descriptors.dif(images), images, dif)
    assert_each(descriptors.histogram(images), images, lambda x: np.histogram(x, 32, (0, 1))[0] / x.size)


@pytest.mark.parametrize("side", [2, 4])
@pytest.mark.parametrize("shape", [*SHAPES, (8, 12)])
def test_pooling_equals_scikit_images(shape, side):
    images = stack(shape) - 0.5
    assert_each(regions.max_pool(images, side), images, lambda x: measure.block_reduce(x, side, np.nanmax, np.nan))
    assert_each(regions.mean_pool(images, side), images, lambda x: measure.block_reduce(x, side, np.nanmean, np.nan))


def test_flatten_is_bounded():
    np.testing.assert_array_equal(descriptors.flatten(stack((16, 16))), stack((16, 16)).reshape(2, 256))
    np.testing.assert_array_equal(
        descriptors.flatten(stack((28, 28))).reshape(2, 14, 14), regions.mean_pool(stack((28, 28)), 2)
    )
    assert [descriptors.flatten(stack(shape)).shape[1] for shape in [(256, 256), (1, 1000)]] == [256, 250]


def test_regions_follow_the_image_and_stay_inside_it():
    assert regions.region_box((8, 8), 0.5, 1.0, 0.5, 0.5) == (2, 4, 4, 4)
    assert regions.region_box((256, 256), 0.5, 1.0, 0.5, 0.5) == (64, 128, 128, 128)
    images = stack((20, 40))
    np.testing.assert_array_equal(regions.square(images, 1.0, 0.5, 0.5), images[:, 10:, 15:25])
    np.testing.assert_array_equal(regions.region(images, 0.0, 1.0, 0.25, 0.5), images[:, :5, 20:])
    for size in range(1, 30):
        for position in typing.get_args(regions.Position):
            for extent in typing.get_args(regions.Extent):
                box = regions.region_box((size, 8), position, 0, extent, 1)
                assert box.top >= 0 and box.top + box.height <= size and box.height >= min(size, 3)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (regions.region, (2, 2, 4, 4), "not pixels"),
        (regions.max_pool, (0,), "side"),
        (filters.gaussian, (0,), "sigma"),
        (filters.gaussian_derivative, (1, -1, 0), "order"),
        (filters.gabor, (0, -4), "wavelength"),
        (filters.lbp_map, (np.nan,), "radius"),
        (descriptors.hog, (2.5,), "cells"),
        (descriptors.histogram, (0,), "bins"),
        (descriptors.flatten, (0,), "max_features"),
    ],
)
def test_bad_arguments_are_refused_by_name(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(stack((8, 8)), *arguments)


def test_random_trees_run_and_read_back():
    functions = [*ON_IMAGES, descriptors.concat, descriptors.concat3]
    creator = ek.HalfCreator((2, 5), function_set=functions, terminal_set={"image": Images}, root_type=Features)
    images = stack((8, 11), 3)

    def check(tree):
        result = tree.execute(image=images)
        assert len(result) == 3 and np.isfinite(result).all()
        np.testing.assert_array_equal(creator.parse(str(tree)).execute(image=images), result)
        return result.shape[1]

    algo = ek.SimpleEvolution(ek.Subpopulation(check, creator, population_size=60), max_generation=1, random_seed=0)
    assert algo.evolve().n_evaluations_ >= 60
