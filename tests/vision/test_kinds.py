import pickle
from typing import Literal

import cloudpickle
import numpy as np
import pytest

import eckity_like as ek

IMAGES = np.random.default_rng(0).random((8, 8, 8), np.float32)
LABELS = [0, 1] * 4


def row(image: ek.Image, number: Literal[0, 3]) -> ek.FeatureVector:
    return image[number]


def level(image: ek.Image) -> float:
    return image.mean()


@ek.on_stacks
def share_above(image: ek.Image, threshold: float) -> float:
    return (image > threshold).mean()


def test_a_function_of_one_image_serves_a_stack():
    tree = ek.Tree.parse("row(image, 3)", [ek.on_stacks(row)], {"image": ek.Images}, ek.Features)
    assert np.array_equal(tree.execute(image=IMAGES), IMAGES[:, 3])
    assert np.array_equal(ek.on_stacks(row)(IMAGES, number=0), IMAGES[:, 0])


def test_each_image_gets_its_own_computed_number():
    text = "share_above(image, level(image)) + share_above(image, 0.5)"
    tree = ek.Tree.parse(text, [share_above, ek.on_stacks(level), ek.f_add], {"image": ek.Images}, float)
    assert tree.execute(image=IMAGES).tolist() == [(x > x.mean()).mean() + (x > 0.5).mean() for x in IMAGES]


def test_a_function_may_edit_its_image():
    def blank(image: ek.Image) -> ek.Image:
        image[:] = 0
        return image

    assert not ek.on_stacks(blank)(IMAGES).any() and IMAGES.all()


@pytest.mark.parametrize("pickler", [pickle, cloudpickle])
def test_a_pickled_primitive_is_the_same_object(pickler):
    for primitive in (ek.on_stacks(row), share_above):
        assert pickle.loads(pickler.dumps(primitive)) is primitive


def test_fitted_models_pickle_with_a_function_of_one_image():
    learner = ek.ImageFeatureLearner([row], population_size=4, generations=1, random_state=0).fit(IMAGES, LABELS)
    assert np.array_equal(pickle.loads(pickle.dumps(learner)).transform(IMAGES), learner.transform(IMAGES))
    model = ek.ImageGPClassifier([level, share_above, ek.f_sub], population_size=6, generations=0, random_state=0)
    scores = model.fit(IMAGES, LABELS).decision_function(IMAGES)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).decision_function(IMAGES), scores)


@pytest.mark.parametrize(
    ("takes", "gives", "body", "message"),
    [
        (ek.Images, ek.FeatureVector, np.ravel, "either take one image"),
        (ek.Image, ek.Features, np.ravel, "either take one image"),
        (ek.Image, ek.Image, np.ravel, "one grey image"),
        (ek.Image, float, np.ravel, "one number"),
        (ek.Image, ek.FeatureVector, lambda x: x[x > 0.5], "one shape"),
        (ek.Image, ek.FeatureVector, lambda x: None, "return statement"),
    ],
)
def test_a_function_that_belies_its_annotations_is_named(takes, gives, body, message):
    def faulty(image: takes) -> gives:
        return body(image)

    with pytest.raises((TypeError, ValueError), match=f"faulty .*{message}"):
        ek.on_stacks(faulty)(IMAGES)
