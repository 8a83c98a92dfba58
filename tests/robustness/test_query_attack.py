import copy
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression

import eckity_like as ek
from eckity_like.robustness.tiles import stripes, tile_sides, tiling

SHAPES = [(7, 9), (3, 6, 6), (6, 6, 3), (1, 8, 8), (50,), (1, 20), (5, 5, 5), (2, 2, 3, 3)]


@pytest.mark.parametrize(
    ("shape", "n_classes"), [*((shape, 10) for shape in SHAPES), ((28, 28), 2), ((784,), 40), ((3, 32, 32), 10)]
)
def test_a_linear_model_falls_just_above_its_exact_threshold(linear, shape, n_classes):
    model = linear(shape, n_classes)
    for seed, lean in enumerate([0.0, 0.1]):
        image, label = model.image(lean=lean)
        epsilon = model.threshold(image, label) * 1.00001
        result = ek.QueryAttack(model.peek, epsilon, random_seed=seed).run(image, label)
        assert result.predicted == model.peek(result.image[None]).argmax() != label
        assert result.distance == np.abs(result.image - image).max() <= epsilon


def test_the_class_that_can_win_is_found_behind_closer_ones_that_cannot():
    weights = np.random.default_rng(0).choice([-1.0, 1.0], (4, 400)) * np.array([[0], [0.01], [0.01], [0.5]])

    def model(images):
        odds = np.exp((images.reshape(-1, 400) - 0.5) @ weights.T - [0, 0.5, 0.6, 19.99])
        return odds / odds.sum(axis=1, keepdims=True)

    assert ek.QueryAttack(model, 0.1, max_queries=1200, random_seed=0).run(np.full((20, 20), 0.5), 0).predicted == 3


def test_a_model_so_sure_that_float32_shows_1_and_0_still_falls(linear):
    model = linear((10, 10), 6, scale=2000)
    image, label = model.image(lean=0.08)

    def rounded(images):
        return model.peek(images).astype(np.float32)

    assert rounded(image[None]).max() == 1 and rounded(image[None]).min() == 0
    attack = ek.QueryAttack(rounded, model.threshold(image, label) * 1.01, random_seed=0)
    assert attack.run(image, label).image is not None


def test_the_default_budget_covers_a_round_on_a_large_image():
    for shape in (224, 224, 3), (50_000,), (6_200,), (40, 40, 40):
        rng, size = np.random.default_rng(0), np.prod(shape)
        tiles = [len(np.unique(tiling(shape, side, rng))) for side in [*tile_sides(shape), 1]]
        assert tiles[-2:] == [size, size]
        assert sum(tiles) * 32 / 31 + 30 < 3 * size


def test_stripes_run_down_the_columns_in_either_layout():
    for shape, down in ((3, 8, 8), 1), ((8, 8, 3), 0), ((8, 8), 0):
        (image,) = stripes(shape, 1, np.random.default_rng(0)).reshape(1, *shape)
        assert [not np.ptp(image, axis=axis).any() for axis in range(len(shape))].index(True) == down


@pytest.mark.filterwarnings("ignore:The probabilities never changed", "ignore:.*allows any change")
@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    shape=st.sampled_from([*SHAPES, (1,)]),
    kind=st.sampled_from([("f8", 1), ("f4", 1), ("f2", 1), ("f4", 255), ("u1", 255), ("i8", 255), ("u2", 65535)]),
    share=st.floats(0.004, 0.12) | st.sampled_from([0, 1]),
    budget=st.integers(1, 150),
    batch_size=st.integers(1, 40),
)
def test_every_query_is_counted_and_keeps_all_limits(linear, shape, kind, share, budget, batch_size):
    dtype, top = kind
    model, epsilon = linear(shape, top=top), share * top
    image, label = model.image(dtype, lean=0.2)
    image.setflags(write=False)
    attack = ek.QueryAttack(model, epsilon, max_queries=budget, bounds=(0, top), batch_size=batch_size, random_seed=0)
    result, seen = attack.run(image, label), model.seen
    assert result.queries == len(seen) <= budget and max(map(len, model.batches)) <= batch_size
    assert seen.dtype == dtype and seen.shape[1:] == shape and seen.min() >= 0 and seen.max() <= top
    assert np.abs(seen.astype(float) - image).max() <= epsilon
    if result.image is None:
        assert (model.peek(seen).argmax(axis=1) == label).all()
        assert result.queries == budget or not epsilon
    else:
        assert result.image.dtype == dtype and model.peek(result.image[None]).argmax() != label


def test_uint8_works_in_its_own_units_and_other_ranges_need_bounds(linear):
    model = linear((6, 6), top=255)
    image, label = model.image(np.uint8)
    epsilon = int(model.threshold(image, label)) + 1
    assert ek.QueryAttack(model, epsilon, random_seed=0).run(image, label).distance == epsilon
    for unclear, limit, message in [(image, 0.1, "own units"), (image * 1.0, 8, "255"), (image.tolist(), 8, "unknown")]:
        with pytest.raises(ValueError, match=message):
            ek.QueryAttack(model, limit).run(unclear, label)


def test_each_channel_may_have_its_own_bounds(linear):
    model, mean = linear((3, 6, 6)), np.array([0.485, 0.456, 0.406]).reshape(3, 1, 1)
    image = (model.image(np.float32)[0] - mean.astype(np.float32)) / np.float32(0.229)
    low, high = -mean / 0.229, (1 - mean) / 0.229
    ek.QueryAttack(model, 0.5, bounds=(low, high), random_seed=0).run(image, model.peek(image[None]).argmax())
    assert len(model.seen) > 2
    assert ((model.seen >= np.minimum(low, image)) & (model.seen <= np.maximum(high, image))).all()


def test_an_image_that_is_misread_already_is_its_own_example(linear):
    model = linear((5, 5))
    image, label = model.image()
    result = ek.QueryAttack(model).run(image, (label + 1) % 3)
    assert (result.queries, result.distance, result.predicted) == (1, 0, label)
    assert np.array_equal(result.image, image) and not np.shares_memory(result.image, image)


def test_a_seed_fixes_the_result_however_the_data_is_held(linear):
    model, names = linear((6, 6)), ["cat", "dog", "eel"]
    image, label = model.image()
    state = np.random.get_state()[1].copy()
    first = ek.QueryAttack(model, 0.2, random_seed=3).run(image, label)
    named = ek.QueryAttack(model, 0.2, classes=pd.Index(names), batch_size=5, random_seed=3)
    for held in image.tolist(), pd.DataFrame(image), np.asfortranarray(image):
        again = named.run(held, names[label])
        assert np.array_equal(again.image, first.image)
        assert (again.queries, again.predicted) == (first.queries, names[first.predicted])
    assert not np.array_equal(named.set_params(random_seed=4).run(image, names[label]).image, first.image)
    assert copy.deepcopy(named).predict_proba is model
    assert np.array_equal(np.random.get_state()[1], state)


def test_a_scikit_learn_model_brings_its_own_labels():
    model = LogisticRegression().fit(np.eye(3), [1, 2, 3])
    result = ek.QueryAttack(model.predict_proba, 0.01, max_queries=50).run([1.0, 0.0, 0.0], 1)
    assert result.image is None


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (np.log, "softmax"),
        (lambda p: p * 3, "softmax"),
        (lambda p: p[:, 0], "column_stack"),
        (lambda p: p[:, :1], "column_stack"),
        (lambda p: p.T, "shape"),
        (lambda p: p[:1], "a row for each image"),
        (lambda p: p * np.nan, "finite"),
        (lambda p: None, "finite"),
        (lambda p: p if len(p) == 1 else np.pad(p, [(0, 0), (0, 1)]), "changed the shape"),
    ],
)
def test_wrong_answers_are_refused(linear, spoil, message):
    model = linear((4, 4))
    with pytest.raises(ValueError, match=f"predict_proba.*{message}"):
        ek.QueryAttack(lambda images: spoil(model(images))).run(*model.image())


@pytest.mark.parametrize(
    "setting",
    [
        {"epsilon": -1},
        {"epsilon": np.nan},
        {"max_queries": 0},
        {"batch_size": 0},
        {"random_seed": 0.5},
        {"bounds": (1, 0)},
        {"bounds": 255},
        {"bounds": (0, np.ones(3))},
        {"classes": [0, 1]},
        {"classes": [0, 1, 1]},
        {"classes": "abc"},
        {"predict_proba": None},
    ],
    ids=str,
)
def test_bad_settings_are_refused_by_name(linear, setting):
    model = linear((4, 4))
    with pytest.raises(ValueError, match=next(iter(setting))):
        ek.QueryAttack(model).set_params(**setting).run(*model.image())


def test_bad_images_and_labels_are_refused(linear):
    attack, image = ek.QueryAttack(linear((2, 2))), np.zeros((2, 2))
    for label in "cat", 3, -1, 0.5, None, [0, 1, 0]:
        with pytest.raises(ValueError, match="not one of the classes"):
            attack.run(image, label)
    for bad in image * np.nan, [], "cat.png", [[0.0], [0.0, 1.0]]:
        with pytest.raises(ValueError, match="image must be"):
            attack.run(bad, 0)
    with pytest.raises(ValueError, match="one label for each"):
        attack.robust_accuracy([image], [0, 1])
    for epsilons in [], [-0.1], [np.inf], "0.1":
        with pytest.raises(ValueError, match="epsilons"):
            attack.robust_accuracy([image], [0], epsilons)


def test_it_warns_of_a_model_that_is_flat_or_random_and_of_no_other(linear):
    model, rng = linear((4, 4)), np.random.default_rng(0)
    image, label = model.image(lean=0.3)
    with pytest.warns(UserWarning, match="never changed around 1 image"):
        ek.QueryAttack(lambda x: model(x).round(), 0.001, max_queries=99).run(image, label)
    with pytest.warns(UserWarning, match="dropout"):
        ek.QueryAttack(lambda x: rng.dirichlet([50, 5], len(x)), max_queries=9).run(image, 0)
    with warnings.catch_warnings(action="error"):
        ek.QueryAttack(model, 0.001, max_queries=99).run(image, label)


def test_the_curve_is_the_exact_one_and_counts_every_query(linear):
    model = linear((5, 5), 4)
    images, labels = map(np.array, zip(*[model.image(lean=lean) for lean in np.linspace(0, 0.3, 12)], strict=True))
    thresholds = np.array([model.threshold(*pair) for pair in zip(images, labels, strict=True)])
    labels[0], thresholds[0] = (labels[0] + 1) % 4, 0
    attack = ek.QueryAttack(model, max_queries=100, random_seed=0)
    curve = attack.robust_accuracy(images, pd.Series(labels, index=range(12, 0, -1)), [0.2, 0.05, 0.1, 0.1])
    assert curve.epsilons.tolist() == [0, 0.05, 0.1, 0.2]
    assert curve.accuracy.tolist() == [(thresholds > epsilon).mean() for epsilon in curve.epsilons]
    assert len(set(curve.accuracy)) == 4
    assert curve.queries == len(model.seen) == sum(result.queries for result in curve.results)


def test_the_curve_never_rises_even_if_only_small_changes_mislead():
    def model(images):
        wrong = np.exp(-(((np.abs(images - 0.5).max(axis=1) - 0.05) / 0.03) ** 2))
        return np.column_stack([1 - wrong, wrong])

    attack = ek.QueryAttack(model, 0.2, max_queries=40, random_seed=0)
    assert attack.run([0.5, 0.5], 0).image is None
    assert attack.robust_accuracy([[0.5, 0.5]], [0]).accuracy.tolist() == [1, 0, 0, 0, 0]


def test_default_steps_are_whole_for_whole_pixels(linear):
    model = linear((4, 4), top=255)
    image, label = model.image(np.uint8)
    assert ek.QueryAttack(model, 2, max_queries=9).robust_accuracy([image], [label]).epsilons.tolist() == [0, 1, 2]


def test_the_plot_shows_each_curve_under_its_name():
    curve = ek.RobustnessCurve(np.array([0, 0.1]), np.array([0.9, 0.4]), 0, [])
    ax = ek.plot_robust_accuracy({"_plain": curve, "$hard$": curve}, ax=Figure().add_subplot())
    assert [line.get_xydata().tolist() for line in ax.lines] == [[[0, 0.9], [0.1, 0.4]]] * 2
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["_plain", "$hard$"]
    with pytest.raises(TypeError, match="robust_accuracy"):
        ek.plot_robust_accuracy([0.9, 0.4])
