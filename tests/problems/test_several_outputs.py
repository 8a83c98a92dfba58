"""Linear models on several outputs, beside least squares and scikit-learn's discriminant analysis."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from eckity_like.programs.mixing import apply_models, fit_discriminants, fit_sums

rng = np.random.default_rng(0)
A, B, C = rng.normal(size=(3, 203))
WEIGHTS = rng.dirichlet(np.ones(203))
Y = 2 * A - B + 0.3 * C + 5
LABELS = (A + C > 0) + 2 * (B > 0.3)


@pytest.mark.parametrize("scale", [1, 1e-200, 1e9, 1e200])
def test_collinear_constant_and_zero_outputs_get_no_slope_at_any_scale(scale):
    outputs = np.array([[0 * A + 0.1, A * scale, (3 * A + 7) * scale, B, A - B / 3, 0 * A]])
    model = fit_sums(outputs, Y, WEIGHTS)[0]
    roots = np.sqrt(WEIGHTS)
    a, b, intercept = np.linalg.lstsq((np.array([A, B, A**0]) * roots).T, Y * roots)[0]
    np.testing.assert_allclose(model, [0, a / scale, 0, b, 0, 0, intercept], rtol=1e-10)


def test_the_rounding_of_a_large_offset_is_not_a_feature():
    assert fit_sums(np.array([[A + 1e9, A]]), Y, WEIGHTS)[0, 1] == 0


def test_the_discriminants_are_scikit_learns():
    outputs, even = np.array([[A * 1e-30, B + 100, A + B, C * B, 0 * A]]), np.full(203, 1 / 203)
    models = fit_discriminants(outputs, LABELS, even, np.bincount(LABELS) / 203)
    features = np.column_stack([A, B, C * B])
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(features, LABELS).predict_proba(features)
    np.testing.assert_allclose(softmax(apply_models(outputs, models)[0].T, axis=1), expected, atol=1e-3)


def test_a_model_does_not_depend_on_its_batch_and_an_undefined_output_spoils_only_its_own():
    outputs = rng.normal(size=(7, 11, 203))
    outputs[2, 1, 5], outputs[4, 3, 0], outputs[5, 0] = np.nan, np.inf, LABELS
    priors = np.bincount(LABELS, WEIGHTS)
    for fit in (lambda o: fit_sums(o, Y, WEIGHTS), lambda o: fit_discriminants(o, LABELS, WEIGHTS, priors)):
        together = fit(outputs)
        np.testing.assert_array_equal(together, [fit(one[None])[0] for one in outputs])
        assert np.isnan(together[[2, 4]]).all() and np.isfinite(together[[0, 1, 3, 5, 6]]).all()
