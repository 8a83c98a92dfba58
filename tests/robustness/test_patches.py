import numpy as np
import pytest
from scipy.special import expit

import eckity_like as ek


class Generator:
    def __init__(self, *shape):
        self.shape, self.seen = shape, []

    def __call__(self, latents):
        self.seen.extend(latents.copy())
        return expit(2 * latents).reshape(-1, *self.shape)


@pytest.mark.parametrize("count", [1, 20])
def test_it_finds_a_patch_that_chance_would_not(count):
    # Of the random patches, fewer than one in a billion match the pattern well enough.
    pattern = np.random.default_rng(0).choice([-1, 1], (6, 6))

    def model(images):
        wrong = expit(((images[:, 1:7, 2:8] - 0.5) * pattern).sum(axis=(1, 2)) - 15)
        return np.column_stack([1 - wrong, wrong])

    search = ek.LatentPatchSearch(model, Generator(6, 6), 36, position=(1, 2), random_seed=0)
    result = search.run(np.full((count, 8, 8), 0.5), [0] * count)
    assert (result.clean_accuracy, result.accuracy) == (1, 0) and result.queries < 10_000


@pytest.mark.parametrize(("count", "budget"), [(1, 2), (1, 3), (1, 700), (5, 150), (12, 24), (12, 160), (12, 999)])
@pytest.mark.parametrize(
    ("shape", "patch", "region", "dtype", "top"),
    [
        ((7, 7), (2, 3), np.s_[1:3, 4:7], "f4", 1),
        ((3, 7, 7), (3, 2, 2), np.s_[:, 1:3, 4:6], "f8", 255),
        ((7, 7, 3), (1, 2, 3), np.s_[1:2, 4:6], "u1", 255),
    ],
)
def test_limits_hold_and_the_result_describes_its_patch(linear, shape, patch, region, dtype, top, count, budget):
    model, generator = linear(shape, top=top), Generator(*patch)
    images, labels = map(np.array, zip(*[model.image(dtype, lean=0.08) for _ in range(count)], strict=True))
    images.setflags(write=False)
    settings = {"max_queries": budget, "bounds": (0, top), "latent_limit": 2, "classes": list("abc"), "random_seed": 0}
    search = ek.LatentPatchSearch(model, generator, np.prod(patch), position=(1, 4), **settings)
    result, seen = search.run(images, ["abc"[label] for label in labels]), model.seen
    assert result.queries == len(seen) <= budget and result.generated == len(generator.seen)
    assert seen.dtype == dtype and seen.min() >= 0 and seen.max() <= top and np.abs(generator.seen).max() <= 2
    assert np.allclose(result.patch, generator(result.latent[None])[0] * top, atol=0.5 if dtype == "u1" else 1e-6)
    expected = images.copy()
    for image in expected:
        image[region] = result.patch
    assert np.array_equal(result.patched, expected) and np.array_equal(result.apply(images[0]), expected[0])
    assert result.accuracy == (model.peek(expected).argmax(axis=1) == labels).mean()
    if count == 1:
        assert np.array_equal(search.run(images[0], "abc"[labels[0]]).patched, expected[0])


def sure(images):
    return np.tile([0.9, 0.1], (len(images), 1))


def test_smoothness_evens_out_a_patch():
    def roughness(smoothness):
        search = ek.LatentPatchSearch(sure, Generator(2, 2), 4, smoothness=smoothness, max_queries=600, random_seed=0)
        return np.ptp(search.run(np.zeros((5, 5)), 0).patch)

    assert roughness(1) < 0.01 < roughness(0)


def test_an_image_that_is_misread_already_ends_the_search_at_once():
    result = ek.LatentPatchSearch(sure, Generator(2, 2), 4).run(np.zeros((5, 5)), 1)
    assert result.clean_accuracy == result.accuracy == 0 and result.queries < 20
    for other in np.zeros((6, 6)), np.zeros((5, 5), np.uint8):
        with pytest.raises(ValueError, match="The patch is for float64 images"):
            result.apply(other)


@pytest.mark.parametrize(
    ("setting", "shape", "message"),
    [
        ({}, (25,), "rows, columns"),
        ({}, (3, 5, 5), "do not fit"),
        ({"generator": Generator(1, 2, 2)}, (3, 5, 5), "do not fit"),
        ({"position": (4, 0)}, (5, 5), "do not fit"),
        ({"position": (-1, 0)}, (5, 5), "position must be"),
        ({"position": 1}, (5, 5), "position must be"),
        ({"generator": lambda z: np.tanh(z).reshape(-1, 2, 2)}, (5, 5), "from 0 to 1"),
        ({"generator": lambda z: np.zeros((2, 2))}, (5, 5), "for each row"),
        ({"latent_size": 0}, (5, 5), "latent_size"),
        ({"latent_limit": 0}, (5, 5), "latent_limit"),
        ({"smoothness": -1}, (5, 5), "smoothness"),
        ({"max_queries": 1}, (5, 5), "two for each image"),
    ],
)
def test_bad_input_is_refused(setting, shape, message):
    with pytest.raises(ValueError, match=message):
        ek.LatentPatchSearch(sure, Generator(2, 2), 4, random_seed=0).set_params(**setting).run(np.zeros(shape), 0)
