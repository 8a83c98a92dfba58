import pickle
from typing import Literal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from scipy import ndimage
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import eckity_like as ek
from eckity_like.vision.descriptors import concat, dif, hog, uniform_lbp
from eckity_like.vision.filters import gaussian
from eckity_like.vision.learner.fitness import left_out_outputs
from eckity_like.vision.learner.model import Model
from eckity_like.vision.learner.parts import Scaling, concatenation, parts_of
from eckity_like.vision.learner.primitives import edge_cells, lbp_cells, shade_cells, upright
from eckity_like.vision.learner.search import sample_rows
from eckity_like.vision.regions import region

DIGITS = load_digits()
X, Y = DIGITS.images[:60].astype(np.uint8), DIGITS.target[:60]
NOISE, HALVES = np.random.default_rng(0).random((24, 9, 12)), np.arange(24) % 2


def quick(*arguments, **options):
    options = {"population_size": 12, "generations": 2, "random_state": 0} | options
    return ek.ImageFeatureLearner(*arguments, **options)


@pytest.fixture(scope="module")
def fitted():
    return quick().fit(X, Y)


def corner(image: ek.Image, side: Literal[1, 2]) -> ek.FeatureVector:
    return image[:side, :side].ravel()


def test_left_out_outputs_are_those_of_refitting():
    features, targets = NOISE[:, 0] - NOISE[:, 0].mean(axis=0), NOISE[:, 1, :3]
    expected = cross_val_predict(Ridge(0.1), features, targets, cv=LeaveOneOut())
    np.testing.assert_allclose(left_out_outputs(features @ features.T, targets, 0.1), expected, atol=1e-9)


def test_learned_features_beat_pixels_on_shifted_shapes():
    rng, y = np.random.default_rng(0), DIGITS.target[:400]
    images = np.array([np.roll(np.pad(i, 3), rng.integers(-3, 4, 2), (0, 1)) for i in DIGITS.images[:400]])
    learned = make_pipeline(quick(), LinearSVC()).fit(images[:100], y[:100]).score(images[100:], y[100:])
    pixels = images.reshape(400, -1) / 16
    assert learned > 0.8 > 0.5 > LinearSVC().fit(pixels[:100], y[:100]).score(pixels[100:], y[100:])


@pytest.mark.parametrize("primitives", ["default", "flgp", "fgp", [dif, hog, corner, gaussian, region]])
def test_each_set_evolves_and_survives_pickling(primitives):
    learner = quick(primitives, generations=8).fit(NOISE, HALVES)
    assert learner.history_["best"].iloc[-1] < learner.history_["best"].iloc[0]
    saved = pickle.dumps(learner)
    assert np.array_equal(pickle.loads(saved).transform(NOISE), learner.transform(NOISE))
    assert b"SubtreeCache" not in saved
    assert len(set(map(str, learner.descriptors_))) == len(learner.descriptors_)


def test_the_features_are_the_named_columns_of_the_program(fitted):
    features, names = fitted.transform(X), fitted.get_feature_names_out()
    raw = [tree.execute(image=(X / 16).astype(np.float32)) for tree in fitted.descriptors_]
    assert np.array_equal(fitted.program_.execute(image=(X / 16).astype(np.float32)), np.hstack(raw))
    for name, feature in zip(names, features.T, strict=True):
        function, _, column = name.rpartition("_")
        source = raw[int(function.lstrip("abcdefghijklmnopqrstuvwxyz_"))][:, int(column)]
        assert np.corrcoef(source, feature)[0, 1] > 0.999
    assert features.var(axis=0).sum() == pytest.approx(4, rel=1e-3)
    assert list(clone(fitted).set_output(transform="pandas").fit_transform(X, Y)) == list(names)


def test_an_image_s_features_do_not_depend_on_its_company(fitted, monkeypatch):
    whole = fitted.transform(X)
    assert np.array_equal(fitted.transform(X[7:8]), whole[7:8])
    monkeypatch.setattr("eckity_like.vision.learner.estimator._PIXELS_AT_ONCE", 64 * 25)
    assert np.array_equal(fitted.transform(X), whole)


def test_a_seed_gives_one_result_however_the_data_is_held(fitted):
    other = quick(n_jobs=2).fit((X / 16).tolist(), pd.Series([f"digit {label}" for label in Y]))
    assert np.array_equal(other.transform(X / 16), fitted.transform(X))


def test_large_images_give_the_features_of_their_shrunk_copies():
    small = np.random.default_rng(0).integers(0, 256, (4, 140, 150, 3), np.uint8)
    large = np.pad(small.repeat(2, axis=1).repeat(2, axis=2), [(0, 0), (0, 1), (0, 0), (0, 0)])
    features = [quick([dif], population_size=2).fit_transform(images, HALVES[:4]) for images in (small, large)]
    assert np.array_equal(*features)


def test_a_colour_that_grey_hides_is_found():
    images = np.random.default_rng(0).random((40, 16, 11, 3))
    y = np.arange(40) % 2
    images[y == 1] += [0.3, -0.3 * 0.2125 / 0.7154, 0]
    assert make_pipeline(quick(), LinearSVC()).fit(images[:20], y[:20]).score(images[20:], y[20:]) == 1


def test_a_user_s_primitive_is_used_where_only_it_helps():
    def hidden(image: ek.Image) -> ek.FeatureVector:
        return (image[0, 0] > 0.5) == (image[-1, -1] > 0.5)

    images = np.random.default_rng(0).uniform(-1, 1, (160, 8, 8))
    images[:, 0, 1:3] = -1, 1
    y = images[:, 0, 0] * images[:, -1, -1] > 0
    model = make_pipeline(quick(extra_primitives=[hidden], generations=15), LinearSVC()).fit(images[:60], y[:60])
    assert "hidden(image)" in map(str, model[0].descriptors_)
    assert model.score(images[60:], y[60:]) > 0.95


def test_the_front_trades_loss_for_size():
    learner = quick(multi_objective=True, generations=5).fit(X, Y)
    front = learner.pareto_front_
    assert len(front) > 1
    assert (np.diff(front["size"]) > 0).all()
    assert (np.diff(front["loss"]) < 0).all()
    smallest = learner.with_row(0)
    assert str(smallest.program_) == front["program"].iloc[0]
    assert str(learner.program_) == front["program"].iloc[-1]
    assert smallest.transform(X).shape == (60, front["n_features"].iloc[0])
    with pytest.raises(ValueError, match="row"):
        learner.with_row(len(front))
    with pytest.raises(ValueError, match="multi_objective"):
        learner.set_params(multi_objective=False).fit(X, Y).with_row(0)


def test_an_estimator_s_error_can_be_the_loss():
    images = NOISE + HALVES[:, None, None]
    assert quick([dif], estimator=RidgeClassifier(), population_size=2).fit(images, HALVES).loss_ == 0
    assert quick([dif], estimator=RidgeClassifier(), population_size=2).fit(NOISE, HALVES).loss_ > 0.2


def test_limits_hold():
    assert quick(max_features=70, generations=4).fit_transform(X, Y).shape[1] <= 70
    assert len(quick([dif], generations=None, patience=3).fit(X, Y).history_) == 4
    cut = quick(generations=None, patience=None, max_time=1e-6).fit(X, Y)
    assert cut.n_evaluations_ < 12
    assert np.isfinite(cut.transform(X)).all()


def test_a_narrow_win_shares_its_variance_with_the_start():
    a, b, c = parts_of(ek.Tree.parse("concat(dif(x), concat(hog(x, 2), hog(x, 3)))", [concat, dif, hog]))
    unit = Scaling(np.arange(5), np.zeros(5), 1.0)
    winner, start = Model({a: unit, b: unit}, 0.1, 0.9), Model({c: unit}, 0.2, 0.85)
    factors = [scaling.factor**2 / 3 for scaling in winner.hedged_with(start, 15).scalings.values()]
    assert factors == pytest.approx([0.25, 0.25, 0.5])
    assert winner.hedged_with(start, 14) is winner
    assert winner.hedged_with(start._replace(accuracy=0.7), 15) is winner


@pytest.mark.parametrize("count", [1, 2, 3, 6, 7])
def test_a_concatenation_has_its_parts_in_order(count):
    formulas = [f"lbp_cells(x, {1.0 + k % 3}, {1.0 + k // 3})" for k in range(count)]
    text = "concat(" * count + formulas[0] + "".join(f", {formula})" for formula in formulas)
    joined = concatenation(parts_of(ek.Tree.parse(text, [concat, lbp_cells])))
    assert [str(part.tree) for part in parts_of(joined)] == formulas
    assert joined.size() == 5 * count - 1


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.integers(2, 300), min_size=2, max_size=150), st.sampled_from([64, 10**4, 10**6]))
def test_the_search_s_sample_is_bounded_and_has_no_lone_image(counts, pixels):
    labels = np.repeat(np.arange(len(counts)), counts)
    rows = sample_rows(labels, pixels, np.random.default_rng(0))
    sizes = np.unique(labels[rows], return_counts=True)[1]
    assert len(set(rows)) == len(rows) <= 400
    assert len(sizes) >= 2
    assert sizes.min() >= 2


def test_cell_descriptors_have_known_answers():
    np.testing.assert_allclose(lbp_cells(NOISE, 2, 1) ** 2, uniform_lbp(NOISE, 2), atol=1e-6)
    shares = np.histogram(NOISE[0, :3, 4:8], 16, (0, 1))[0] / 12
    np.testing.assert_allclose(shade_cells(NOISE, 3)[0, 16:32] ** 2, shares, atol=1e-6)
    ramp = np.tile(np.arange(8.0), (1, 8, 1))
    np.testing.assert_allclose(edge_cells(np.vstack([ramp, -5 * ramp]), 1) ** 2, np.eye(12)[[0, 6]], atol=1e-4)


def test_upright_undoes_a_shift_a_slant_and_a_change_of_ground():
    bar = ndimage.gaussian_filter(np.pad(np.ones((14, 4)), ((9, 9), (14, 14))), 1)
    leaning = ndimage.affine_transform(bar, [[1, 0], [0.4, 1]], (2, -9), order=1)
    straight, restored, inverted = upright(np.array([bar, leaning, 1 - leaning]))
    assert np.abs(straight - restored).max() < 0.12 < 0.8 < np.abs(bar - leaning).max()
    np.testing.assert_allclose(1 - inverted, restored, atol=1e-4)


def one_row(images: ek.Images) -> ek.Features:
    return images[0].ravel()


@pytest.mark.parametrize(
    ("options", "images", "labels", "message"),
    [
        ({}, [X[0], np.pad(X[1], 1)], [0, 1], "differ in size"),
        ({}, X[:11], Y[:11], "at least 2 images"),
        ({}, X * 0, Y, "images differ"),
        ({"primitives": "FLGP"}, X, Y, "'flgp'"),
        ({"primitives": [one_row]}, X, Y, "a row of features for each"),
        ({"extra_primitives": corner}, X, Y, "a list"),
        ({"extra_primitives": [lambda image: image.ravel()]}, X, Y, "annotat"),
        ({"estimator": Ridge()}, X, Y, "classifier"),
        ({"max_time": 0}, X, Y, "max_time"),
        ({"generations": None, "patience": None}, X, Y, "would not end"),
    ],
)
def test_mistakes_are_named_and_leave_no_model(options, images, labels, message):
    learner = quick(**options)
    with pytest.raises((ValueError, TypeError), match=message):
        learner.fit(images, labels)
    with pytest.raises(NotFittedError):
        learner.transform(X)
