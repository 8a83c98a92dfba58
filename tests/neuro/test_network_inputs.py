import numpy as np
import pytest

import eckity_like as ek

pytest.importorskip("torch")
X, Y = np.random.default_rng(0).integers(0, 241, (10, 8, 8), np.uint8), [0, 1] * 5
UNTRAINED = {"max_trainings": 1, "trainer": lambda network, X, y: None, "refit": False, "random_state": 0}


@pytest.mark.parametrize(
    "model", [ek.ActivationSearchClassifier(**UNTRAINED), ek.CGPCNNClassifier(channels=[2], **UNTRAINED)]
)
def test_images_on_another_scale_are_refused(model):
    model.fit(X, Y)
    for scaled in X / 255, X / 127.5 - 1, (X - X.mean()) / X.std():
        with pytest.raises(ValueError, match="Scale them"):
            model.predict(scaled)
    assert len(model.predict(X[:1] // 100)) == len(model.predict(X[:1] * 0.0)) == 1


def test_a_table_may_hold_any_values():
    table = X[:, 0]
    assert len(ek.ActivationSearchClassifier(**UNTRAINED).fit(table, Y).predict(table / 255)) == 10
