import itertools
import pickle

import numpy as np
import pytest
from scipy import ndimage
from scipy.special import expit
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import eckity_like as ek
from eckity_like.core import clock
from eckity_like.vision.classifier import primitives as p
from eckity_like.vision.classifier.fitness import fit_lines
from eckity_like.vision.classifier.operators import NudgeMutation, WeightedTermMutation

DIGITS = load_digits(n_class=3)
X, Y = DIGITS.images[DIGITS.target < 2], DIGITS.target[DIGITS.target < 2]
NOISE = np.random.default_rng(0).random((6, 9, 12), np.float32)


def quick(*primitives, **options):
    return ek.ImageGPClassifier(*primitives, **{"population_size": 30, "generations": 3, "random_state": 0} | options)


@pytest.fixture(scope="module")
def fitted():
    return quick().fit(X[:40], Y[:40])


@pytest.mark.parametrize("name", p.PRIMITIVE_SETS)
def test_each_set_learns_and_its_formula_is_the_whole_model(name):
    model = quick(name, generations=6).fit(X[:40], Y[:40])
    assert model.score(X[40:], Y[40:]) > 0.9
    tree = ek.Tree.parse(str(model.program_), p.PRIMITIVE_SETS[name], {"image": ek.Images}, float)
    log_odds = tree.execute(**model.image_format_.channels(X))
    np.testing.assert_allclose(model.decision_function(X), log_odds, atol=1e-9)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], expit(log_odds))


def test_evolution_improves_on_the_first_generation():
    hard = load_digits()
    images, labels = hard.images[:80], hard.target[:80] % 2
    first, later = (quick(generations=count).fit(images, labels).program_ for count in (0, 15))
    assert later.get_pure_fitness() < 0.8 * first.get_pure_fitness()
    assert quick(max_size=15, parsimony=0, generations=10).fit(images, labels).program_.size() <= 15


@pytest.mark.parametrize("names", [("zero", "one"), (7, 5), (True, False)])
def test_any_labels(names):
    labels = [names[label] for label in Y]
    model = quick().fit(X[:40], labels[:40])
    assert model.classes_.tolist() == sorted(names)
    assert model.score(X, labels) > 0.9
    assert np.array_equal(model.predict(X), model.classes_[model.predict_proba(X).argmax(axis=1)])


def test_more_classes_get_a_tree_each_and_a_refit_forgets_the_single_tree(fitted):
    labels = np.array(["c", "a", "b"])[DIGITS.target]
    model = pickle.loads(pickle.dumps(fitted)).set_params(generations=6).fit(DIGITS.images[:90], labels[:90])
    assert len(model.programs_) == 3
    assert not hasattr(model, "program_")
    assert model.score(DIGITS.images[90:], labels[90:]) > 0.75
    chances = model.predict_proba(DIGITS.images)
    assert chances.shape == model.decision_function(DIGITS.images).shape == (len(labels), 3)
    np.testing.assert_allclose(chances.sum(axis=1), 1)


@pytest.mark.parametrize("counts", [(30, 10), (24, 12, 4)])
def test_images_that_tell_nothing_give_the_weighted_frequencies(counts):
    blank, labels, shares = np.ones((40, 8, 8)), np.repeat(range(len(counts)), counts), np.array(counts, float)
    for weight, expected in [("balanced", shares**0), (None, shares), ({1: 3}, shares * [1, 3, 1][: len(counts)])]:
        model = quick(class_weight=weight, generations=0).fit(blank, labels)
        np.testing.assert_allclose(model.predict_proba(blank[:1])[0], expected / expected.sum(), atol=0.005)


def test_dtype_lists_threads_and_time_to_spare_change_nothing(fitted):
    images = X[:40].astype(np.uint8)
    images.flags.writeable = False
    for data, options in [(images, {"n_jobs": 2}), (images.tolist(), {}), (images / 16, {"max_time": 1e6})]:
        assert str(quick(**options).fit(data, Y[:40]).program_) == str(fitted.program_)
    alone = [fitted.decision_function(image[None])[0] for image in X[:5]]
    np.testing.assert_allclose(alone, fitted.decision_function(X)[:5], atol=1e-5)


def test_colours_are_told_apart_in_oblong_images():
    images, labels = np.random.default_rng(0).integers(0, 150, (60, 8, 13, 3), np.uint8), np.arange(60) % 2
    images[labels == 1, ..., 2] += 100
    model = quick().fit(images[:20], labels[:20])
    assert "blue" in str(model.program_)
    assert model.score(images[20:], labels[20:]) == 1


def test_pipelines_clones_and_pickles(fitted):
    pipeline = make_pipeline(FunctionTransformer(np.sqrt), clone(fitted))
    assert cross_val_score(pipeline, X[:60], Y[:60], cv=2, scoring="roc_auc").min() > 0.9
    assert np.array_equal(pickle.loads(pickle.dumps(fitted)).predict_proba(X), fitted.predict_proba(X))
    assert len(pickle.dumps(quick().fit(X, Y))) < len(pickle.dumps(fitted)) + 2000


def test_a_sample_keeps_a_rare_class_and_large_images_make_it_smaller():
    seen = []

    def corner(images: ek.Images) -> float:
        seen.append(images[:, 0, 0])
        return seen[-1]

    labels = np.arange(100) >= 96
    model = quick([corner], max_samples=10).fit(np.ones((100, 8, 8)) * labels[:, None, None], labels)
    assert (model.n_samples_used_, len(seen[-1]), seen[-1].sum()) == (10, 10, 4)
    large, model = np.zeros((200, 128, 128), bool), quick("2tgp", population_size=2, generations=0)
    assert model.fit(large, Y[:200]).n_samples_used_ == 128


def test_the_clock_is_shared_by_the_classes_and_read_within_a_generation(monkeypatch):
    spent = [0]

    def slow(images: ek.Images, top: p.Position, left: p.Position) -> float:
        spent[0] += 1
        return images[:, int(7 * top), int(7 * left)]

    monkeypatch.setattr(clock, "now", lambda: spent[0])
    model = quick([slow], population_size=200, generations=None, max_time=60).fit(DIGITS.images, DIGITS.target)
    assert len(model.programs_) == 3
    assert 60 <= spent[0] <= 68


def centre(image: ek.Image) -> float:
    return image[3:5, 3:5].mean()


def centres(images: ek.Images) -> float:
    return images[:, 3:5, 3:5].mean(axis=(1, 2))


def spread(pixels: ek.Pixels) -> float:
    return np.ptp(pixels, axis=1)


@pytest.mark.parametrize("functions", [[centre], [centres], [spread, p.column]])
def test_own_primitives_are_used_and_pickled(functions):
    model = pickle.loads(pickle.dumps(quick(functions).fit(X[:40], Y[:40])))
    assert f"{functions[0].__name__}(" in str(model.program_)
    assert model.score(X[40:], Y[40:]) > 0.8


def test_an_extra_primitive_finds_what_the_set_cannot():
    def mirrored(images: ek.Images) -> float:
        return np.abs(images - images[:, :, ::-1]).mean(axis=(1, 2))

    images = np.random.default_rng(0).random((80, 8, 8))
    images[::2, :, 4:] = images[::2, :, 3::-1]
    model = quick("2tgp", extra_primitives=[mirrored]).fit(images[:40], np.arange(40) % 2)
    assert model.score(images[40:], np.arange(40) % 2) == 1


def one_for_all(images: ek.Images) -> float:
    return images.mean()


def against_the_rest(images: ek.Images) -> ek.Images:
    return images - images.mean(axis=0)


def never_finite(images: ek.Images) -> float:
    return np.full(len(images), np.nan)


@pytest.mark.filterwarnings("ignore:No individual")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"extra_primitives": [one_for_all]}, r"one_for_all takes n images at once, so it must give the shape \(n,\)"),
        ({"extra_primitives": [against_the_rest]}, "against_the_rest gives an image one result alone"),
        ({"extra_primitives": [lambda images: 0]}, "annotations"),
        ({"extra_primitives": centre}, "a list of annotated functions"),
        ({"extra_primitives": [ek.f_ifgt]}, "if_greater"),
        ({"primitives": [never_finite]}, "No tree gave a finite number"),
        ({"primitives": "4tgp"}, "gp-hog"),
        ({"generations": None}, "unless max_time"),
        ({"max_time": 0}, "max_time"),
        ({"max_size": 3}, "^ImageGPClassifier: max_size=3 is too small"),
        ({"class_weight": "even"}, "class_weight"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_settings_are_named_and_leave_no_model(options, message):
    model = quick(**options)
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(X[:40], Y[:40])
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_max_samples_is_kept_or_refused():
    with pytest.raises(ValueError, match="max_samples must be at least 6"):
        quick(max_samples=5).fit(DIGITS.images, DIGITS.target)
    assert quick(max_samples=6, generations=0).fit(DIGITS.images, DIGITS.target).n_samples_used_ == 6


def test_bad_images_are_named(fitted):
    with pytest.raises(ValueError, match="differ in size"):
        quick().fit([X[0], X[1], NOISE[0], NOISE[1]], [0, 1, 0, 1])
    with pytest.raises(ValueError, match="at least 2 images of each class"):
        quick().fit(X[:3], [0, 0, 1])
    with pytest.raises(ValueError, match="fitted to images of shape"):
        fitted.predict(NOISE)
    with pytest.raises(ValueError, match="Scale them"):
        fitted.predict(X / 16)


def test_lines_are_those_of_logistic_regression():
    rng = np.random.default_rng(0)
    is_member = np.arange(50) < 10
    outputs = rng.normal(size=(4, 50)) + np.outer([0, 1, -3, 30], is_member)
    weights = np.where(is_member, 2.5, 0.625)
    for output, (slope, intercept) in zip(outputs, fit_lines(outputs * 1e4 + 9, is_member)[1], strict=True):
        z = output[:, None] / np.sqrt(np.cov(output, aweights=weights, ddof=0))
        expected = LogisticRegression(tol=1e-10).fit(z, is_member, weights).decision_function(z)
        np.testing.assert_allclose(slope * (output * 1e4 + 9) + intercept, expected, atol=1e-4)


def test_regions_and_statistics_match_numpy():
    np.testing.assert_array_equal(p.row(NOISE, 1.0, 1.0, 0.5), NOISE[:, 8, 6:])
    np.testing.assert_array_equal(p.column(NOISE, 0.0, 1.0, 1.0), NOISE[:, :, 11])
    disc = np.hypot(*np.ogrid[-4:5, -4:5]) <= 4.5
    np.testing.assert_array_equal(p.circle(NOISE, 0.0, 0.0, 1.0), NOISE[:, :, :9][:, disc])
    pairs = {p.mean: np.mean, p.std: np.std, p.median: np.median, p.darkest: np.min, p.brightest: np.max}
    for (ours, theirs), width in itertools.product(pairs.items(), (3, 4)):
        pixels = p.rectangle(NOISE, 0.0, 0.0, 1.0, width / 12)
        np.testing.assert_allclose(ours(pixels), theirs(NOISE[:, :, :width], axis=(1, 2)), rtol=1e-5)


def test_convolution_matches_scipy():
    taps = np.array([[1, -2, 0], [2, 1, -1], [0, -2, 1]])
    expected = ndimage.correlate(NOISE, taps[None]).clip(0)
    np.testing.assert_allclose(p.convolve(NOISE, *taps.flat), expected, atol=1e-5)


def test_a_ramp_votes_for_its_direction():
    across = np.tile(np.linspace(0, 1, 8, dtype=np.float32), (1, 8, 1))
    right, down, left = (p.gradients(ramp, 0.5, 0.5, 1.0, 1.0) for ramp in (across, across.swapaxes(1, 2), 1 - across))
    found = [p.strength(right, 0), p.strength(down, 90), p.strength(left, 180), p.distance(right, down) ** 2 / 2]
    np.testing.assert_allclose(found, 1, atol=1e-3)


@pytest.mark.parametrize("operator", [NudgeMutation, WeightedTermMutation])
def test_operators_keep_the_contract(operator):
    creator = ek.HalfCreator((2, 3), list(p.PRIMITIVE_SETS["gp-hog"]), {"image": ek.Images}, None, 0.0, float, 30)
    ek.check_operator(operator(), creator)
    trees = creator.create_individuals(30, False)
    before = list(map(str, trees))
    assert sum(str(operator().apply([tree])[0]) != text for tree, text in zip(trees, before, strict=True)) > 15
