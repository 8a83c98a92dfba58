"""Labels and limits that mean something else than the user thinks."""

import numpy as np
import pytest

import eckity_like as ek

pytestmark = pytest.mark.filterwarnings("error")
# Row i of image i is lit, and the model answers with the brightest row.
COLUMNS = np.arange(8) % 4
IMAGES = np.eye(5)[COLUMNS][:, :, None].repeat(5, axis=2)


def model(images):
    rows = images.sum(axis=2) + 0.01
    return rows / rows.sum(axis=1, keepdims=True)


def test_offset_labels_get_a_warning():
    attack = ek.QueryAttack(model, max_queries=9, random_seed=0)
    with pytest.warns(UserWarning, match="0 of 8 .* classes="):
        attack.robust_accuracy(IMAGES, COLUMNS + 1)
    with pytest.warns(UserWarning, match="0 of 8 .* classes="):
        ek.LatentPatchSearch(model, lambda z: np.ones((len(z), 1, 1)), 2, max_queries=16).run(IMAGES, COLUMNS + 1)
    assert attack.robust_accuracy(IMAGES[:2], [4, 4]).accuracy[0] == 0  # too few to tell
    assert attack.robust_accuracy(IMAGES, [0, 1, 4, 4, 4, 4, 4, 4]).accuracy[0] == 0.25
    attack.classes = range(1, 6)
    assert attack.robust_accuracy(IMAGES, COLUMNS + 1).accuracy[0] == 1


def test_an_epsilon_that_allows_any_change_is_named():
    for call in (
        lambda: ek.QueryAttack(model, 8).run(IMAGES[0], 0),
        lambda: ek.QueryAttack(model).robust_accuracy(IMAGES, COLUMNS, [0.1, 8]),
        lambda: ek.AttaXAI(model, lambda images, column: images, 8).run(IMAGES[0], IMAGES[1]),
    ):
        with pytest.raises(ValueError, match=r"epsilon=8 allows any change.* epsilon=0\.0314"):
            call()
    with pytest.warns(UserWarning, match="epsilon=1 allows any change"):
        assert ek.QueryAttack(model, 1, random_seed=0).run(IMAGES[0], 0).distance == 1
    assert ek.QueryAttack(model, 8, max_queries=9, bounds=(0, 255)).run(IMAGES[0] * 255, 0).image is None
