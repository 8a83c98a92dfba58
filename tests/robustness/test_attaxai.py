import numpy as np
import pytest

import eckity_like as ek


def undecided(images):
    return np.tile([0.4, 0.6], (len(images), 1))


def itself(images, column):
    return images


def test_it_comes_close_to_the_exact_optimum():
    # The best image has 0.6 on the target's half and 0.4 on the other, so its map has gone a fifth of the way.
    target = np.repeat([[1], [0]], 18, axis=1).reshape(6, 6)
    result = ek.AttaXAI(undecided, itself, max_queries=2000, random_seed=0).run(np.full((6, 6), 0.5), target)
    assert 0.34 < result.steering <= 1 - 0.8**2


@pytest.mark.parametrize(
    ("shape", "channels", "dtype", "top", "budget"),
    [
        ((6, 6), (), "f2", 1, 301),
        ((3, 6, 6), 0, "f4", 1, 200),
        ((6, 6, 3), 2, "u1", 255, 250),
        ((30,), (), "f8", 1, 99),
    ],
)
def test_limits_hold_and_the_result_describes_its_image(linear, shape, channels, dtype, top, budget):
    model, explained = linear(shape, top=top), []
    (image, label), target = model.image(dtype), np.random.default_rng(1).normal(size=shape)
    image.setflags(write=False)

    def explain(images, column):
        assert column == label
        explained.append(images.copy())
        return model.explain(images, column)

    def shown(explanation):
        return np.abs(explanation).sum(axis=channels) / np.abs(explanation).sum()

    test = ek.AttaXAI(model, explain, 0.1 * top, max_drift=0.02, max_queries=budget, classes=list("abc"), random_seed=0)
    result, seen = test.run(image, target), model.seen
    assert result.queries == len(seen) == budget and np.array_equal(np.concatenate(explained), seen)
    assert seen.dtype == result.image.dtype == dtype and seen.min() >= 0 and seen.max() <= top
    assert np.abs(seen.astype(float) - image).max() <= 0.1 * top
    before, after = model.peek(np.array([image, result.image]))
    assert result.predicted == "abc"[after.argmax()] == "abc"[label]
    assert result.drift == pytest.approx(np.abs(after - before).max()) and result.drift <= 0.02
    start, end = (((shown(model.explain(x, label)) - shown(target)) ** 2).sum() for x in (image, result.image))
    assert result.steering == pytest.approx(1 - end / start) and result.steering > 0
    assert np.allclose(result.steered_map, shown(model.explain(result.image, label)))
    assert np.array_equal(test.run(image, target).image, result.image)


def test_the_class_stays_even_where_any_drift_is_allowed():
    def model(images):
        return np.column_stack([images[:, 0], 1 - images[:, 0]])

    result = ek.AttaXAI(model, itself, 0.3, max_drift=1, max_queries=600, random_seed=0).run([0.55, 0.5], [0, 1])
    assert 0.5 <= result.image[0] < 0.52 and result.image[1] > 0.78


@pytest.mark.parametrize(("setting", "used"), [({"max_queries": 1}, 1), ({"max_queries": 2}, 2), ({"epsilon": 0}, 2)])
def test_with_no_room_to_search_the_original_is_the_result(setting, used):
    result = ek.AttaXAI(undecided, itself, **setting).run([0.2, 0.7], [1, 0])
    assert (result.image.tolist(), result.steering, result.queries) == ([0.2, 0.7], 0, used)


def test_an_empty_map_cannot_be_steered():
    assert ek.AttaXAI(undecided, lambda x, c: x * 0, max_queries=50).run([0.2, 0.7], [1, 0]).steering == 0


def test_it_warns_of_a_random_explanation():
    rng = np.random.default_rng(0)
    with pytest.warns(UserWarning, match="explain gave two different"):
        ek.AttaXAI(undecided, lambda x, c: rng.random(x.shape) * 1e-9, max_queries=5).run([0.2, 0.7], [1, 0])


@pytest.mark.parametrize(
    ("setting", "target", "message"),
    [
        ({}, [1, 0, 0], "target must be one map"),
        ({}, [0, 0], "nowhere to steer"),
        ({}, [2, 7], "nowhere to steer"),
        ({}, [1, np.nan], "target must be"),
        ({"explain": None}, [1, 0], "explain must be"),
        ({"explain": lambda x, c: x[0]}, [1, 0], "explain must return an array for each row"),
        ({"explain": lambda x, c: x * np.nan}, [1, 0], "explain must return an array of finite"),
        ({"predict_proba": lambda x: x - 1}, [1, 0], "softmax"),
        ({"max_drift": 2}, [1, 0], "max_drift"),
    ],
)
def test_bad_input_is_refused(setting, target, message):
    with pytest.raises(ValueError, match=message):
        ek.AttaXAI(undecided, itself).set_params(**setting).run([0.2, 0.7], target)
