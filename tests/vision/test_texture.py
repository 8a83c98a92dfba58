"""TextureDescriptor, against plain loops and the symmetries that it promises."""

import itertools
import pickle

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import eckity_like as ek
from eckity_like.core import clock
from eckity_like.vision.texture.histograms import neighbour_loss, unevenness
from eckity_like.vision.texture.search import chosen_images


def grains(each, shape=(20, 16), seed=0):
    """Return noise that is smeared downwards, sideways or not at all."""
    noise = np.random.default_rng(seed).normal(size=(3, each, *shape))
    smeared = [gaussian_filter(part, (0, *blur)) for part, blur in zip(noise, [(2, 0), (0, 2), (0, 0)], strict=True)]
    images = (128 + 25 * np.concatenate(smeared)).clip(0, 255).astype(np.uint8)
    return images, np.repeat(["down", "across", "sand"], each)


def small(**keywords):
    settings = {"n_bits": 5, "n_programs": 2, "population_size": 16, "generations": 2, "random_state": 0}
    return ek.TextureDescriptor(**settings | keywords)


X, y = grains(2)


@pytest.fixture(scope="module")
def fitted():
    return small().fit(X, y)


def test_two_images_of_a_class_are_enough():
    model = make_pipeline(small(), KNeighborsClassifier(1)).fit(X, y)
    assert model.score(*grains(20, seed=1)) > 0.95


def test_features_are_histograms_of_the_programs_signs(fitted):
    # These are more windows than are run at once, and images straddle the batches.
    images = grains(3, (37, 29))[0]
    for image, features in zip(images, fitted.transform(images), strict=True):
        terminals = {name: plane.ravel() for name, plane in fitted.terminals(image).items()}
        codes = [(program.execute(**terminals) > 1e-9) @ 2 ** np.arange(5) for program in fitted.programs_]
        shares = np.concatenate([np.bincount(code, minlength=32) / image.size for code in codes])
        np.testing.assert_allclose(features**2, shares)
    assert len(fitted.get_feature_names_out()) == 64


def test_plain_shares_are_the_squares(fitted):
    np.testing.assert_allclose(small(square_root=False).fit_transform(X, y), fitted.transform(X) ** 2)


def test_terminals_of_one_window(fitted):
    window = X[4, 3:8, 5:10].astype(float) - X[4, 5, 7]
    inner = window[[1, 1, 1, 2, 3, 3, 3, 2], [1, 2, 3, 3, 3, 2, 1, 1]]
    outer = np.concatenate([window[0], window[4], window[1:4, 0], window[1:4, 4]])
    contrast = np.sqrt((np.mean(inner**2) + np.mean(outer**2)) / 2)
    slope = np.hypot((window[3, 1:4] - window[1, 1:4]).sum(), (window[1:4, 3] - window[1:4, 1]).sum()) / 6
    sizes = {"n1e2": window[1, 4], "s2": window[4, 2], "min1": inner.min(), "max2": outer.max(), "mean2": outer.mean()}
    sizes |= {"std1": inner.std(), "slope1": slope, "rough1": np.abs(np.diff(inner, append=inner[0])).mean()}
    expected = {name: size / contrast for name, size in sizes.items()}
    expected |= {"above2": (outer > 0).sum(), "below1": (inner < 0).sum()}
    expected["flips1"] = np.diff(inner < 0, append=inner[0] < 0).sum()
    terminals = fitted.terminals(X[4])
    assert {name: terminals[name][5, 7] for name in expected} == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("window_size", [3, 5, 9])
def test_the_invariant_form_ignores_quarter_turns_and_mirrors(window_size):
    model = small(rotation_invariant=True, window_size=window_size).fit(X, y)
    for turned in (np.rot90(X, axes=(1, 2)), X[:, ::-1], X.transpose(0, 2, 1)):
        np.testing.assert_array_equal(model.transform(turned), model.transform(X))
    upright, turned = model.terminals(X[0]), model.terminals(np.rot90(X[0]))
    assert all(np.array_equal(np.rot90(upright[name]), turned[name]) for name in upright)


def test_every_second_program_is_invariant_anyway(fitted):
    upright, turned = fitted.transform(X), fitted.transform(np.rot90(X, axes=(1, 2)))
    assert not np.array_equal(upright[:, :32], turned[:, :32])
    np.testing.assert_array_equal(upright[:, 32:], turned[:, 32:])


def test_lighting_does_not_matter(fitted):
    np.testing.assert_array_equal(fitted.transform(0.37 * X + 11), fitted.transform(X))


@pytest.mark.parametrize("images", [X / 255, X.tolist(), X[..., None], X * 1e-9, X.astype(np.int16) - 128])
def test_any_form_of_the_images_gives_one_result(fitted, images):
    before = np.array(images)
    np.testing.assert_array_equal(small().fit_transform(images, list(y)), fitted.transform(X))
    np.testing.assert_array_equal(images, before)


def test_threads_clones_and_pickles_give_one_result(fitted):
    many = np.tile(X, (40, 1, 1))
    for other in (clone(fitted).set_params(n_jobs=2).fit(X, y), pickle.loads(pickle.dumps(fitted))):
        np.testing.assert_array_equal(other.transform(many), fitted.transform(many))


def test_a_pickle_holds_no_images(fitted):
    assert len(pickle.dumps(small().fit(*grains(2, (128, 96))))) < len(pickle.dumps(fitted)) + 10_000


def test_colour_alone_can_tell_classes_apart():
    labels = np.arange(24) % 2
    images = np.random.default_rng(0).uniform(0, 0.7, (24, 12, 12, 1)) + 0.3 * np.eye(3)[labels, None, None]
    model = make_pipeline(small(), KNeighborsClassifier(1)).fit(images[:4], labels[:4])
    assert model.score(images[4:], labels[4:]) == 1


def test_flat_images_smaller_than_the_window():
    features = small(window_size=9).fit_transform(np.ones((4, 8, 8)), [0, 0, 1, 1])
    assert sorted(features[0])[-3:] == [0, 1, 1]


def test_a_fit_that_runs_out_of_time_keeps_a_program(monkeypatch):
    monkeypatch.setattr(clock, "now", itertools.count().__next__)
    model = small(generations=1000, max_time=0.5).fit(X, y)
    assert model.n_evaluations_ <= 16
    assert model.transform(X).shape == (6, len(model.get_feature_names_out())) == (6, 32)


def test_a_search_sees_a_bounded_sample_with_pairs_of_each_class():
    classes = np.arange(5000) % 500
    rows = chosen_images(classes, np.random.default_rng(0))
    assert np.unique(classes[rows], return_counts=True)[1].tolist() == [2] * 30


def test_known_losses():
    images = np.arange(4)
    assert neighbour_loss(np.ones((4, 4)), images, images // 2) == pytest.approx(np.log(3))
    assert neighbour_loss(np.kron(np.eye(2), np.ones((2, 2))), images, images // 2) == pytest.approx(0, abs=1e-5)
    assert unevenness(np.eye(3), np.arange(3)) == pytest.approx(0, abs=1e-12)
    assert unevenness(np.array([[0.0], [1], [2]]), np.arange(3)) == pytest.approx(np.log(2), abs=1e-5)


@pytest.mark.parametrize(
    ("name", "value"),
    [("n_bits", 11), ("n_bits", 0), ("n_programs", 0), ("window_size", 4), ("max_time", 0), ("n_jobs", 0)],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        small(**{name: value}).fit(X, y)


def test_bad_images_are_refused_and_leave_no_model():
    model = small().fit(X, y)
    with pytest.raises(ValueError, match="differ in size"):
        model.fit([*X[:5], X[5, :10]], y)
    with pytest.raises(ValueError, match="at least 2 images of each class"):
        model.fit(X[1:], y[1:])
    with pytest.raises(NotFittedError):
        model.transform(X)


def test_only_colour_images_must_keep_their_scale():
    colour = np.random.default_rng(0).integers(0, 256, (4, 9, 9, 3))
    descriptor = ek.TextureDescriptor(generations=0, n_programs=1, population_size=4, random_state=0)
    grey = colour[..., 0]
    features = descriptor.fit_transform(grey, [0, 0, 1, 1])
    for scaled in grey * 16, grey / 256, grey / 128 - 1:
        assert np.array_equal(descriptor.transform(scaled), features)
    with pytest.raises(ValueError, match="Scale them"):
        descriptor.fit(colour, [0, 0, 1, 1]).transform(colour * 16)
