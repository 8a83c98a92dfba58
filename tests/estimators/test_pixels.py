import numpy as np
import pytest
from sklearn.datasets import load_digits

from eckity_like.estimators.pixels import PixelScale

pytestmark = pytest.mark.filterwarnings("error")
RNG = np.random.default_rng(0)
DIGITS = (load_digits().images[:40] * 15).astype(np.uint8)
NOISE = RNG.integers(0, 256, (40, 8, 8, 3), np.uint8)
both = pytest.mark.parametrize("X", [DIGITS, NOISE], ids=["digits", "noise"])


@both
@pytest.mark.parametrize("count", [1, 40])
def test_the_usual_other_scales_are_refused(X, count):
    shares, signed, standard = X / 255, X / 127.5 - 1, (X - X.mean()) / X.std()
    pairs = [(X, shares), (X, signed), (X, standard), (X, X * 257.0), (X, X - 160.0), (X / 15, standard)]
    for old, new in [*pairs, (shares, X), (shares, signed), (shares, standard), (signed, X), (standard, X)]:
        with pytest.raises(ValueError, match="Scale them"):
            PixelScale.of(old).check(new[:count])


@both
@pytest.mark.parametrize("unit", [1, 1.0, 1 / 255])
def test_dark_flat_and_noisy_images_are_taken(X, unit):
    scale, one = PixelScale.of(X * unit), X[:1]
    assert scale[:2] == (0, X.max() * unit)
    for new in X, X // 3, X * 0, one // 60, one / 50, one * 0 + 1, one * 0 + 255, X + RNG.normal(0, 50, X.shape):
        scale.check(new * unit)
    PixelScale.of(X).check(one // 200)


def test_many_dim_images_get_a_warning():
    with pytest.warns(UserWarning, match="all 40 are really that dark"):
        PixelScale.of(DIGITS.astype(np.uint16) * 257).check(DIGITS)


def test_a_few_bright_spots_do_not_make_the_other_images_suspect():
    X = RNG.random((40, 8, 8))
    X[0, 0, 0] = 500
    scale = PixelScale.of(X)
    scale.check(X[1:])
    assert scale.contrast < 1 and scale.high == 500


def test_faint_training_images_do_not_hide_standardised_ones():
    X = np.concatenate([NOISE, NOISE // 50 + 200])
    with pytest.raises(ValueError, match="Scale them"):
        PixelScale.of(X).check((X - X.mean()) / X.std())
