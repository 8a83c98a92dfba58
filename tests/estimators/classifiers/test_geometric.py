import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, make_blobs, make_circles
from sklearn.utils.estimator_checks import parametrize_with_checks

import eckity_like as ek
from eckity_like.estimators.classifiers.geometric.evaluators import SpaceEvaluator
from eckity_like.estimators.classifiers.geometric.genome import (
    FEATURE,
    KIND,
    WEIGHT,
    RuleCreator,
    RuleMutation,
    Stock,
    separating_conditions,
)
from eckity_like.estimators.classifiers.geometric.rules import covers
from eckity_like.estimators.classifiers.geometric.tidying import decoded

SMALL = {"population_size": 30, "generations": 4}
X, Y = load_iris(return_X_y=True)


def fit(X, y, **options):
    return ek.GeometricClassifier(random_state=0, **options).fit(X, y)


def exported(model):
    module = {}
    exec(model.to_python(), module)  # noqa: S102
    return module["predict"]


@parametrize_with_checks([ek.GeometricClassifier(**SMALL), ek.GeometricOneClass(**SMALL)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_mutants_stay_valid_and_the_kernel_encloses_what_the_decoded_rule_does():
    rng = np.random.default_rng(0)
    Z, centres, scales = rng.normal(size=(200, 5)), rng.normal(size=5), 10.0 ** rng.integers(-9, 9, 5)
    stock = Stock(separating_conditions(Z[:99], Z[99:198], np.ones(5), 3, True, rng).reshape(33, 3, 3, 4), 2)
    genomes = RuleCreator(stock).create_batch(50)
    for _ in range(40):
        genomes = RuleMutation(stock).apply_batch(genomes)
    costs = SpaceEvaluator(Z, np.full(200, 1 / 200), 80, stock.shape, (0, 0, 0), 1e-7).evaluate_batch(genomes)
    for genes, cost in zip(genomes.genes.reshape(stock.shape), costs, strict=True):
        inside = covers(decoded(genes, centres, scales), (Z + centres / scales) * scales)
        assert cost == pytest.approx(np.mean(inside != (np.arange(200) < 80)), abs=0.011)
        for terms in genes.reshape(-1, 3, 4):
            used = terms[terms[:, WEIGHT] != 0]
            assert set(used[:, KIND]) <= {terms[0, KIND]}
            assert len(set(used[:, FEATURE])) == len(used)


def test_a_threshold_is_short_and_in_mid_gap():
    rules = fit(pd.DataFrame({"size": [101.3, 102.9, 107.2, 108.8]}), list("aabb")).rules_
    assert rules in ("if size <= 105:\n    a\nelse:\n    b", "if size >= 105:\n    b\nelse:\n    a")


def test_a_ring_takes_one_circle_among_useless_features():
    points, inner = make_circles(400, noise=0.05, factor=0.5, random_state=0)
    points = np.column_stack([points * [1, 1000], np.random.default_rng(0).normal(size=(400, 4))])
    model = fit(points, inner)
    assert (model.score(points, inner), model.rules_.count("="), model.rules_.count("**2")) == (1, 1, 2)
    assert "**" not in fit(points, inner, circles=False, **SMALL).rules_


def test_a_slanted_line_and_an_or():
    points = np.random.default_rng(0).uniform(-1, 1, (600, 6))
    for truth, size in ((points[:, 1] + 2 * points[:, 4] > 0.3, 1), (points[:, 0] * points[:, 1] > 0, 4)):
        model = fit(points[:400], truth[:400])
        assert model.score(points[400:], truth[400:]) > 0.94
        assert model.rules_.count("=") == size


def test_the_limits_hold_and_noise_gets_no_rule():
    rules = fit(X, Y, max_clauses=1, max_conditions=1, max_terms=1, circles=False, parsimony=0).rules_
    assert rules.count("=") == rules.count("x") == 2
    assert fit(np.ones((9, 2)), [0, 1, 1] * 3, class_weight=None, **SMALL).rules_ == "always:\n    1"


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e9, 0), (1, 1e9), ([1e-100, 1e100, 1e50, 1e-50], 0)])
def test_any_scale_fits_and_exports_exactly(scale, shift):
    model = fit(X * scale + shift, Y, generations=30)
    assert model.score(X * scale + shift, Y) > 0.94
    grid = np.random.default_rng(0).uniform(0, 8, (5000, 4)).round(2) * scale + shift
    predicted = model.predict(grid)
    assert (exported(model)(grid) == predicted).all()
    assert (model.predict_proba(grid).argmax(axis=1) == predicted).all()


def test_the_printed_rules_are_the_model():
    points, y = make_blobs(300, centers=5, cluster_std=2, random_state=0)
    model = fit(points, y, parsimony=0.1, generations=20)
    code = model.rules_.replace("\n  or", " or").replace("\n    ", "\n    label = ")
    for (x0, x1), label in zip(points, model.predict(points), strict=True):
        names = {"x0": x0, "x1": x1}
        exec(code, names)  # noqa: S102
        assert names["label"] == label


def test_names_and_labels_stay_text():
    frame = pd.DataFrame(X, columns=["a'b", 'c"\n', "1 + `x`", "import os"])
    model = fit(frame, np.array(["it's", 'a "b"\n', "\\"])[Y], **SMALL)
    assert "`1 + ``x```" in model.rules_ or "`import os`" in model.rules_
    assert (exported(model)(frame.iloc[:, ::-1]) == model.predict(frame)).all()


def test_class_weights_move_the_boundary():
    x = np.random.default_rng(0).normal(size=(6000, 1)) + (y := np.arange(6000) < 1000)[:, None] * 2
    shares = [fit(x, y, class_weight=w, **SMALL).predict(x).mean() for w in (None, "balanced", {True: 30})]
    assert shares == sorted(set(shares))
    assert len(pickle.dumps(fit(x, y, **SMALL))) < 2000


def test_one_class_leaves_out_the_space_between_two_clusters():
    points = make_blobs(300, centers=[[0, 0], [9, 9]], random_state=0)[0]
    model = ek.GeometricOneClass(contamination=0.05, random_state=0).fit(points)
    assert model.predict([[0, 0], [9, 9], [4.5, 4.5], [0, 9], [14, 14]]).tolist() == [1, 1, -1, -1, -1]
    assert np.count_nonzero(model.predict(points) == -1) == 15
    assert (exported(model)(points) == model.predict(points)).all()


@pytest.mark.parametrize("seed", [0, 6])
def test_one_class_bounds_every_one_of_twenty_features(seed):
    scales = 10.0 ** np.arange(-10, 10)
    train, test = np.random.default_rng(0).normal(size=(2, 500, 20)) * scales
    model = ek.GeometricOneClass(generations=20, random_state=seed).fit(train)
    assert (model.predict(test) == 1).mean() > 0.93
    assert (model.predict(np.vstack([np.diag(15 * scales), np.diag(-15 * scales)])) == -1).all()


@pytest.mark.parametrize("rows", [[[3.0, 0.0]], [[3.0, 0.0], [3.5, 0.0]]])
def test_one_class_takes_a_row_or_two(rows):
    model = ek.GeometricOneClass(random_state=0, **SMALL).fit(rows)
    assert model.predict([*rows, [5, 0]]).tolist() == [1] * len(rows) + [-1]


@pytest.mark.parametrize(
    "options",
    [{"max_clauses": 0}, {"max_terms": 1.5}, {"circles": "no"}, {"parsimony": -1}, {"class_weight": "even"}],
)
def test_wrong_parameters_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        fit(X, Y, **options)


def test_one_label_points_to_the_other_estimator():
    with pytest.raises(ValueError, match="GeometricOneClass"):
        fit(X, np.zeros(150))
