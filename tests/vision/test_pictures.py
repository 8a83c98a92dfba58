from itertools import combinations
from typing import Literal

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.patches import Ellipse, Rectangle
from scipy import ndimage
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import eckity_like as ek
from eckity_like.vision.classifier.primitives import circle, mean
from eckity_like.vision.descriptors import concat, dif
from eckity_like.vision.filters import gaussian
from eckity_like.vision.regions import max_pool, region

IMAGE = np.random.default_rng(0).random((16, 24)) / 2
COLOUR = np.random.default_rng(0).integers(0, 256, (9, 8, 10, 3), np.uint8)
LABELS = np.repeat(["$\\nonsense{$", "b", "c" * 200], 3)


@pytest.fixture(autouse=True)
def closes_its_figures():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def parsed(text, *more, root=ek.Features):
    return ek.Tree.parse(text, [concat, dif, gaussian, region, max_pool, *more], {"x": ek.Images}, root)


def texts(ax):
    return [text.get_text() for text in ax.texts]


def outlines(ax):
    """Return those on the input, with each one's left, top, right and bottom in its pixels."""
    left, right, bottom, top = ax.images[-1].get_extent()
    scale = np.array(ax.images[-1].get_array().shape[1::-1]) / (right - left, bottom - top)
    found = []
    for patch in ax.patches:
        corners = ax.transData.inverted().transform(patch.get_window_extent().get_points())
        if not patch.get_fill() and corners[0, 0] < right and corners[:, 1].min() < bottom:
            found.append((patch, np.sort((corners - (left, top)) * scale, axis=0).ravel().round(3).tolist()))
    return found


def test_a_tree_shows_its_steps_on_the_pixels_as_given():
    ax = ek.plot_image_program(parsed("dif(gaussian(x, 2))"), IMAGE)
    assert texts(ax) == ["dif\n20 values", "gaussian\nsigma=2\n16 x 24", "x\n16 x 24", "input"]
    np.testing.assert_allclose(ax.images[0].get_array(), ndimage.gaussian_filter(IMAGE, 2), atol=1e-6)
    np.testing.assert_allclose(ax.images[1].get_array(), IMAGE, atol=1e-6)


def test_regions_are_outlined_where_they_lie_in_the_input():
    inner = "region(region(x, 1.0, 1.0, 0.5, 0.5), 0.0, 1.0, 0.5, 0.5)"
    ax = ek.plot_image_program(parsed(f"concat(dif({inner}), dif(region(max_pool(x, 2), 0.0, 0.0, 0.5, 0.5)))"), IMAGE)
    assert [(box, patch.get_linestyle()) for patch, box in outlines(ax)] == [
        ([12, 8, 24, 16], "-"),
        ([18, 8, 24, 12], "-"),
        ([0, 0, 12, 8], "--"),
    ]


def test_a_circle_is_round():
    ax = ek.plot_image_program(parsed("mean(circle(x, 0.0, 1.0, 0.5))", mean, circle, root=float), IMAGE)
    ((patch, box),) = outlines(ax)
    assert isinstance(patch, Ellipse) and box == [16, 0, 24, 8]


def test_numbers_of_regions_do_not_cover_each_other():
    text = "x"
    for _ in range(6):
        text = f"region({text}, 0.0, 0.0, 0.9, 0.9)"
    ax = ek.plot_image_program(parsed(f"dif({text})"), IMAGE)
    tags = [patch.get_bbox() for patch in ax.patches if isinstance(patch, Rectangle) and patch.get_fill()]
    assert len(tags) == 6 and not any(a.overlaps(b) for a, b in combinations(tags, 2))
    cut = ek.plot_image_program(parsed(f"dif({text})"), IMAGE, max_nodes=4)
    assert "input, 2 of 6 regions" in texts(cut) and len(outlines(cut)) == 2


def test_a_long_chain_is_cut_short():
    ax = ek.plot_image_program(parsed("dif(" + "gaussian(" * 1200 + "x" + ", 1)" * 1200 + ")"), IMAGE)
    assert len(ax.images) < 15 and any("1,190 nodes" in text for text in texts(ax))


def test_what_is_not_finite_is_counted():
    def spoil(image: ek.Image, row: Literal[0, 1]) -> ek.Image:
        image[row] = np.nan
        return image

    ax = ek.plot_image_program(parsed("dif(spoil(x, 1))", ek.on_stacks(spoil)), IMAGE)
    assert "spoil\nrow=1\n16 x 24\n24 not finite" in texts(ax)


@pytest.mark.parametrize("n_images", [6, 9])
def test_a_classifier_shows_the_score_that_it_predicts_with(n_images):
    model = ek.ImageGPClassifier(population_size=10, generations=0, random_state=0)
    scores = np.ravel(model.fit(COLOUR[:n_images], LABELS[:n_images]).decision_function(COLOUR[:1]))
    given = plt.subplots()[1]
    assert ek.plot_image_program(model, COLOUR[0].tolist(), digits=None, ax=given) is given
    assert float(texts(given)[0].rpartition("= ")[2]) == pytest.approx(scores.max())
    assert given.images[-1].get_array().shape == (8, 10, 3)
    if n_images == 6:
        assert texts(given)[0].startswith("log-odds of b\n")
    else:
        ax = ek.plot_image_program(model, COLOUR[0], label=LABELS[0], digits=None)
        assert LABELS[0] in texts(ax)[0] and float(texts(ax)[0].rpartition("= ")[2]) == pytest.approx(scores[0])
        ax.figure.draw_without_rendering()
    with pytest.raises(ValueError, match="label"):
        ek.plot_image_program(model, COLOUR[0], label="d")


def test_a_learner_scales_the_image_as_it_did_in_training():
    model = ek.ImageFeatureLearner([dif], population_size=4, generations=1, random_state=0).fit(COLOUR[..., 0], LABELS)
    dark, low, high = COLOUR[0, ..., 0] // 2, model.image_format_.low, model.image_format_.high
    ax = ek.plot_image_program(model, dark)
    np.testing.assert_allclose(ax.images[0].get_array(), (dark - low) / (high - low), atol=1e-6)
    with pytest.raises(ValueError, match="fitted to images of shape"):
        ek.plot_image_program(model, IMAGE)


@pytest.mark.parametrize(
    ("model", "image", "error", "repair"),
    [
        (ek.ImageGPClassifier(), IMAGE, NotFittedError, "fit"),
        (make_pipeline(ek.ImageFeatureLearner()), IMAGE, TypeError, r"pipeline\[0\]"),
        ("dif(x)", IMAGE, TypeError, "not a str"),
        (parsed("dif(x)"), COLOUR[..., 0], ValueError, "one image"),
        (parsed("dif(x)"), COLOUR[0, ..., 0], ValueError, "image / 255"),
        (parsed("dif(x)"), COLOUR[0] / 255, ValueError, "uses 'x'"),
    ],
)
def test_what_cannot_be_drawn_is_refused_before_a_figure_opens(model, image, error, repair):
    with pytest.raises(error, match=repair):
        ek.plot_image_program(model, image)
    assert not plt.get_fignums()
