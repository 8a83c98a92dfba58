import numpy as np
import pandas as pd
import pytest
from skimage.color import rgb2gray

from eckity_like.vision.stacks import ImageFormat, as_stack, read_labels

GREY, COLOUR = (np.random.default_rng(0).integers(0, 256, (5, 8, 9, *more), np.uint8) for more in ((), (3,)))


def channels(X):
    images = as_stack(X)
    return ImageFormat.of(images).channels(images)


@pytest.mark.parametrize(
    "hold",
    [list, np.ndarray.tolist, np.asfortranarray, lambda x: x / 255, lambda x: x[..., None], lambda x: pd.Series([*x])],
)
def test_every_way_to_hold_images_gives_the_same_pixels(hold):
    assert np.array_equal(channels(hold(GREY))["image"], (GREY / 255).astype(np.float32))


def test_colour_gives_its_planes_and_their_luminance():
    planes = channels(COLOUR)
    np.testing.assert_allclose(planes["grey"], rgb2gray(COLOUR), atol=1e-6)
    np.testing.assert_allclose(planes["blue"], COLOUR[..., 2] / 255, atol=1e-6)


@pytest.mark.parametrize(
    ("X", "repair"),
    [
        ([GREY[0], GREY[1, :, :8]], "differ in size"),
        (GREY.reshape(5, -1), "reshape"),
        (COLOUR.transpose(0, 3, 1, 2), "colours last"),
        (COLOUR[..., [0, 1, 2, 2]], "alpha"),
        (COLOUR[0], "one colour image"),
        (GREY[:, :7], "at least 8 x 8"),
        (GREY * np.nan, "NaN"),
        (GREY.astype(str), "must be numbers"),
        ([], "must hold images"),
        (None, "must hold images"),
    ],
)
def test_what_is_no_stack_is_refused(X, repair):
    with pytest.raises(ValueError, match=repair):
        as_stack(X)


@pytest.mark.parametrize(
    ("old", "new", "repair"),
    [
        (GREY, GREY / 255, "Scale"),
        (GREY, GREY / 127.5 - 1, "Scale"),
        (GREY / 255, GREY, "Scale"),
        (GREY, COLOUR, "shape"),
        (GREY, GREY[..., :8], "shape"),
    ],
)
def test_new_images_must_be_like_the_old(old, new, repair):
    assert ImageFormat.of(old).check(old * 0).shape == old.shape
    with pytest.raises(ValueError, match=repair):
        ImageFormat.of(old).check(new)


def test_a_rare_class_is_named():
    with pytest.raises(ValueError, match="at least 2 images of each class, and the class 'b' has 1"):
        read_labels(object(), ["a", "b", "a"], 3, 2)
