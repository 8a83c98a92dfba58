import logging
import pickle
import sys
import tracemalloc
import warnings

import numpy as np
import optuna
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import FitFailedWarning
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge, SGDRegressor
from sklearn.model_selection import GroupKFold, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import check_estimator

import eckity_like as ek
from eckity_like.estimators.boosting import addgboost
from eckity_like.estimators.boosting.learners import BoundedKernelRidge

X = np.random.default_rng(0).normal(size=(60, 3))
Y = X[:, 0] * X[:, 1] + 2 * X[:, 2]
QUICK = ["kernel_ridge", "lasso_lars", "sgd", "linear_svr", "tree"]


class Faulty(RegressorMixin, BaseEstimator):
    def __init__(self, fault=None):
        self.fault = fault

    def fit(self, X, y):
        if self.fault == "raises":
            raise ArithmeticError("no luck")
        self.n_rows_ = len(y)
        return self

    def predict(self, X):
        diverges = self.fault == "diverges" or (self.fault == "on new rows" and len(X) != self.n_rows_)
        return np.full(len(X), np.inf if diverges else 0.0)


def small(n_stages=2, n_trials=4, **options):
    return ek.AddGBoost(n_stages, n_trials, **{"learners": QUICK, "cv": 2, "random_state": 0, **options})


def test_estimator_checks():
    check_estimator(small(2, 2, learners=["linear_svr", "tree"]))


def test_a_trials_error_is_that_of_a_naive_loop_that_scales_inside_each_fold():
    shifted, folds = X * [1, 30, 1000] + np.arange(60)[:, None] ** 2, KFold(3)
    model = small(2, 3, learners=[("ridge", Ridge(), {"alpha": ek.LogFloat(1, 100)})], cv=folds).fit(shifted, Y)

    def naive(stages, train, test):
        scaled, residual, total = (shifted - shifted[train].mean(0)) / shifted[train].std(0), Y[train], 0
        for _, parameters in stages:
            ridge = Ridge(**parameters).fit(scaled[train], residual)
            residual, total = residual - ridge.predict(scaled[train]), total + ridge.predict(scaled[test])
        return total

    for stages, mae in zip(model.trials_.stages, model.trials_.mae, strict=True):
        errors = [np.abs(naive(stages, train, test) - Y[test]).mean() for train, test in folds.split(X)]
        assert mae == pytest.approx(np.mean(errors), rel=2e-3)  # our scales are rounded to three digits
    assert model.stages_ == model.trials_.stages[model.trials_.mae.idxmin()]
    np.testing.assert_allclose(model.predict(shifted), naive(model.stages_, slice(None), slice(None)), atol=0.01)


def test_one_result_for_any_n_jobs_and_no_trace_left(caplog, capfd, monkeypatch):
    logger = logging.getLogger("optuna")
    monkeypatch.setattr(logger, "propagate", True)
    np.random.seed(0)
    with warnings.catch_warnings(action="error"):
        before = logger.level, list(warnings.filters)
        one, two = (small(1, 11, learners=None, n_jobs=n_jobs).fit(X, Y) for n_jobs in (None, 2))
        assert (logger.level, warnings.filters) == before
    assert one.trials_.equals(two.trials_) and (one.predict(X) == two.predict(X)).all()
    assert np.random.random() == np.random.RandomState(0).random()
    assert not caplog.records and capfd.readouterr() == ("", "")


def test_scale_does_not_matter():
    np.testing.assert_allclose(
        small().fit(X * 1e9, Y * 1e-9).predict(X * 1e9) * 1e9, small().fit(X, Y).predict(X), atol=1e-3
    )


@pytest.mark.filterwarnings("error")
def test_a_learner_that_does_not_converge_is_quiet():
    assert small(learners=[("hasty", SGDRegressor(max_iter=1), {})]).fit(X, Y).trials_.error.isna().all()


def test_failing_and_diverging_trials_rank_last_with_one_warning():
    space = {"fault": ["raises", "diverges", "on new rows", None]}
    with pytest.warns(FitFailedWarning, match="rank last") as caught:
        model = small(1, 14, learners=[("faulty", Faulty(), space)], cv=3).fit(X, Y)
    faults = model.trials_.stages.map(lambda stages: stages[0][1]["fault"])
    assert len(caught) == 1 and faults.nunique() == 3
    assert (np.isinf(model.trials_.mae) == faults.notna()).all()
    assert model.stages_ == [("faulty", {"fault": None})]
    with pytest.raises(ValueError, match=r"all 14 trial.*ArithmeticError: no luck"):
        model.set_params(learners=[("faulty", Faulty("raises"), {})]).fit(X, Y)
    assert not [name for name in vars(model) if name.endswith("_")]


def test_own_learners_and_every_kind_of_space():
    ridge = Ridge()
    space = {
        "polynomialfeatures__degree": optuna.distributions.IntDistribution(2, 3),
        "ridge": [ridge],
        "ridge__alpha": optuna.distributions.FloatDistribution(1e-6, 1e-3, log=True),
    }
    learners = [
        ("polynomial", make_pipeline(PolynomialFeatures(), Ridge()), space),
        (
            "near",
            KNeighborsRegressor(),
            {"n_neighbors": ek.Integer(1, 5), "p": ek.Float(1, 2), "leaf_size": range(5, 9)},
        ),
    ]
    model = small(1, 6, learners=learners, cv=GroupKFold(2)).fit(X, Y, groups=np.arange(60) // 10)
    assert pickle.loads(pickle.dumps(model)).score(X, Y) > 0.9999
    assert ridge.alpha == 1 and not hasattr(ridge, "coef_")


@pytest.mark.parametrize(("max_time", "n_trials"), [(0.5, 1), (9.5, 2), (10.5, 2)])
def test_max_time_drops_an_unfinished_trial_but_never_the_first(monkeypatch, max_time, n_trials):
    class Clock:
        """Each look at it takes a second: one before each later trial, and one before each of three folds."""

        time = iter(range(100)).__next__

    monkeypatch.setattr(addgboost, "time", Clock)
    assert len(small(1, None, cv=3, max_time=max_time).fit(X, Y).trials_) == n_trials


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_trials": None}, "n_trials"),
        ({"max_time": 0}, "max_time"),
        ({"cv": 1}, "cv"),
        ({"learners": ["lightgbm"]}, "names among"),
        ({"learners": ["tree", "tree"]}, "twice"),
        ({"learners": [("own", LogisticRegression(), {})]}, "regressor"),
        ({"learners": [("own", Ridge(), {"alpah": [1]})]}, "alpah"),
        ({"learners": [("own", Ridge(), {"alpha": (0.1, 1)})]}, "LogFloat"),
        ({"learners": [("own", Ridge(), {"alpha": ek.LogFloat(0, 1)})]}, "above zero"),
    ],
)
def test_wrong_parameters_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        small(**options).fit(X, Y)


def test_without_optuna_fit_gives_the_install_command_and_a_fitted_model_still_predicts(monkeypatch):
    fitted = small(1, 1).fit(X, Y)
    monkeypatch.setitem(sys.modules, "optuna", None)
    assert (pickle.loads(pickle.dumps(fitted)).predict(X) == fitted.predict(X)).all()
    with pytest.raises(ImportError, match=r'pip install optuna.*pip install "\.\[optuna\]"'):
        small().fit(X, Y)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_kernel_ridge_is_exact_on_few_rows(kernel):
    ours, theirs = (kind(kernel=kernel, alpha=0.1, gamma=0.3).fit(X, Y) for kind in (BoundedKernelRidge, KernelRidge))
    np.testing.assert_allclose(ours.predict(X + 0.1), theirs.predict(X + 0.1), atol=1e-8)


def test_kernel_ridge_on_many_rows_takes_bounded_memory():
    many = np.random.default_rng(0).normal(size=(12_000, 2))
    tracemalloc.start()
    try:
        score = BoundedKernelRidge("rbf", 0.01, 0.5, 0).fit(many, np.sin(many[:, 0])).score(many, np.sin(many[:, 0]))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert score > 0.999 and peak < 80e6  # the whole kernel would be 1,152e6
