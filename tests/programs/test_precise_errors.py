import numpy as np
import pytest
from sklearn.metrics import r2_score

import eckity_like as ek
from eckity_like.core.streams import Stream


@pytest.mark.parametrize("options", [{}, {"linear_scaling": False}, {"metric": r2_score, "linear_scaling": True}])
@pytest.mark.parametrize("shift", [0, 1e6])
def test_scores_that_may_not_be_estimates_are_the_exact_ones(options, shift):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(301, 2)) + shift
    evaluator = ek.RegressionEvaluator(X, X[:, 0] + X[:, 1], sample_weight=rng.random(301), **options)
    evaluator.may_estimate = False
    creator = ek.HalfCreator((0, 3), ["add", "sub", "mul", "div"], ["x0", "x1"], (-1.0, 1.0))
    with Stream(0):
        trees = creator.create_batch(500)
    fast, exact = evaluator.score_genomes(trees), evaluator.score_exactly(trees)
    assert fast.details.keys() == exact.details.keys()
    np.testing.assert_allclose(fast.objectives, exact.objectives, rtol=1e-8, atol=1e-12)
