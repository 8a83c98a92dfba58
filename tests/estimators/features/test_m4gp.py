import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import mahalanobis
from scipy.special import softmax
from sklearn.utils.estimator_checks import check_estimator

import eckity_like as ek
from eckity_like.estimators.features.centroids import Sample, squared_distances

X = np.random.default_rng(0).normal(size=(400, 5))
LABELS = np.array(["low", "middle", "high"])[np.digitize(X[:, 0] * X[:, 1], [-0.3, 0.3])]


def quick(**options):
    return ek.M4GPClassifier(**{"generations": 6, "population_size": 40, "random_state": 0} | options)


def test_scikit_learn_checks():
    check_estimator(ek.M4GPClassifier(generations=1, population_size=4))


@pytest.mark.parametrize("method", ["lexicase", "age_fitness"])
def test_it_finds_a_product_on_any_threads(method):
    one, two = (quick(method=method, n_jobs=n).fit(X[:300], LABELS[:300]) for n in (1, 2))
    assert one.score(X[300:], LABELS[300:]) > 0.85
    assert one.formulas_ == two.formulas_
    assert one.archive_.chosen.sum() == 1 and one.archive_["size"].is_monotonic_increasing


@pytest.mark.parametrize("scale", [1e9, 1e-9])
def test_units_do_not_matter(scale):
    assert quick().fit(X[:300] * scale, LABELS[:300]).score(X[300:] * scale, LABELS[300:]) > 0.85


def test_predictions_follow_from_the_attributes():
    frame = pd.DataFrame(X, columns=["a b", "c", "d", "e", "f"])
    model = quick().set_output(transform="pandas").fit(frame, np.where(X[:, 2] > 1, "apart", LABELS))
    features = model.transform(frame[:20])
    assert np.allclose(features.T, [ek.Tree.parse(name).execute(frame[:20]) for name in features])
    classes = list(zip(model.centroids_, np.linalg.inv(model.covariances_), strict=True))
    distances = np.array([[mahalanobis(row, *each) ** 2 for each in classes] for row in features.to_numpy()])
    assert np.allclose(model.predict_proba(frame[:20]), softmax(-model.sharpness_ * distances / 2, axis=1))
    assert (model.predict(frame[:20]) == model.classes_[distances.argmin(axis=1)]).all()
    assert np.allclose(model.predict_proba(frame * 1e200).sum(axis=1), 1)
    assert "feature 0" in [text.get_text() for text in ek.plot_tree(model).texts]


def test_the_kernels_agree_with_numpy():
    y = np.sort(np.arange(400) % 3)
    outputs = np.array(
        [X[:, 0] * (1 + y) + y, X[:, 0] + X[:, 1], np.ones(400), X[:, 2] * 1e6 + 5 * y, X[:, 3] * np.nan]
    )
    sample = Sample(y, np.ones(400), np.ones(3))
    features = outputs[[0, 1, 3]].T
    scatters = [np.cov(features[y == c].T) * (np.sum(y == c) - 1) for c in range(3)]
    totals = np.diag(np.cov(features.T, aweights=1 / np.bincount(y)[y], ddof=0).diagonal())
    pooled = (sum(scatters) + 0.1 * totals) / 398
    expected = np.empty((400, 3))
    for c in range(3):
        covariance = (scatters[c] + 8 * pooled) / (np.sum(y == c) - 1 + 8) + 1e-3 * totals
        deviations = features - features[y == c].mean(axis=0)
        expected[:, c] = (deviations @ np.linalg.inv(covariance) * deviations).sum(axis=1)
    assert np.allclose(squared_distances(outputs[:4].T, *sample.centroids(outputs[:4])), expected, atol=1e-3)
    leads, own = sample.leads(outputs, np.array([0, 4, 5])), y[:, None] == np.arange(3)
    assert np.allclose(leads[0], np.where(own, np.inf, expected).min(axis=1) - expected[own], atol=1e-3)
    assert np.isnan(leads[1]).all()


def test_classes_of_one_sample():
    assert quick().fit(X[:4], [5, 7, 9, 11]).predict(X[:4]).tolist() == [5, 7, 9, 11]
    data = np.vstack([X[:99], np.full(5, 8)])
    assert quick().fit(data, [*LABELS[:99], "lone"]).predict(data[-1:]) == ["lone"]


def test_constant_columns():
    assert np.allclose(quick().fit(np.ones((10, 2)), np.arange(10) % 2).predict_proba(X[:3, :2]), 0.5)


@pytest.mark.parametrize("wrong", [{"method": "m3gp"}, {"max_components": 0}, {"class_weight": "even"}])
def test_wrong_parameters(wrong):
    with pytest.raises(ValueError, match=f"{next(iter(wrong))} must be"):
        quick(**wrong).fit(X, LABELS)
