"""What an AddGBoost stage can be: the learners, their spaces, and the scaling around them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, clone, is_classifier
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LassoLars, SGDRegressor
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import LinearSVR
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import check_random_state, gen_batches

from eckity_like.core.arrays import Array
from eckity_like.core.checks import refuse
from eckity_like.estimators.samples import centres_and_scales
from eckity_like.genomes.mixed.genes import Choice, Float, Gene, Integer, LogFloat

# Kernel ridge is exact up to the first number of rows, and beyond it rests on the second. Rows come in batches.
_EXACT_ROWS, _LANDMARKS, _BATCH = 1000, 500, 4096


class BoundedKernelRidge(RegressorMixin, BaseEstimator):
    """Kernel ridge regression in linear time and bounded memory: on many rows, by Nystroem's approximation."""

    def __init__(self, kernel: str = "rbf", alpha: float = 1.0, gamma: float = 1.0, random_state: Any = None) -> None:
        self.kernel = kernel
        self.alpha = alpha
        self.gamma = gamma
        self.random_state = random_state

    def fit(self, X: Array, y: Array) -> Self:
        """Find a coefficient for each of the ``landmarks_``: all rows, or a random few."""
        if len(X) <= _EXACT_ROWS:
            self.landmarks_ = X.copy()
            self.coef_ = np.linalg.solve(self._kernel(X) + self.alpha * np.eye(len(X)), y)
            return self
        self.landmarks_ = X[check_random_state(self.random_state).choice(len(X), _LANDMARKS, replace=False)]
        values, vectors = np.linalg.eigh(self._kernel(self.landmarks_))
        # The linear kernel has a low rank, and the sigmoid one has negative eigenvalues.
        kept = values > 1e-10 * np.abs(values).max()
        basis = vectors[:, kept] / np.sqrt(values[kept])
        gram, moments = self.alpha * np.eye(kept.sum()), np.zeros(kept.sum())
        for rows in gen_batches(len(X), _BATCH):
            features = self._kernel(X[rows]) @ basis
            gram += features.T @ features
            moments += y[rows] @ features
        self.coef_ = basis @ np.linalg.solve(gram, moments)
        return self

    def predict(self, X: Array) -> Array:
        """Return the weighted sum of each row's kernel with the landmarks."""
        return np.concatenate([self._kernel(X[rows]) @ self.coef_ for rows in gen_batches(len(X), _BATCH)])

    def _kernel(self, X: Array) -> Array:
        return np.asarray(pairwise_kernels(X, self.landmarks_, self.kernel, filter_params=True, gamma=self.gamma))


class ScaledStage(RegressorMixin, BaseEstimator):
    """Fits a copy of ``regressor``, kept as ``regressor_``, to standardised features and target.

    It takes checked arrays. A study fits thousands of stages, and scikit-learn's own scalers would check each again.
    """

    def __init__(self, regressor: Any) -> None:
        self.regressor = regressor

    def fit(self, X: Array, y: Array) -> Self:
        """Learn the scales from these rows alone, and fit."""
        self.centres_, self.scales_ = centres_and_scales(np.column_stack([X, y]), np.ones(len(y)))
        self.regressor_ = clone(self.regressor)
        self.regressor_.fit(self._scaled(X), (y - self.centres_[-1]) / self.scales_[-1])
        return self

    def predict(self, X: Array) -> Array:
        """Predict from raw features, in the target's own units."""
        scaled = np.asarray(self.regressor_.predict(self._scaled(X)), float).reshape(len(X))
        return np.asarray(scaled * self.scales_[-1] + self.centres_[-1])

    def _scaled(self, X: Array) -> Array:
        return np.asarray((np.asarray(X) - self.centres_[:-1]) / self.scales_[:-1])


@dataclass(frozen=True)
class Learner:
    """A regressor, and a gene or an Optuna distribution for each parameter to tune."""

    regressor: Any
    space: Mapping[str, Any]

    def draw(self, trial: Any, prefix: str) -> dict[str, Any]:
        """Ask a trial for a value of each parameter."""
        return {name: _suggest(trial, f"{prefix}{name}", options) for name, options in self.space.items()}

    def stage(self, parameters: dict[str, Any], seed: int) -> ScaledStage:
        """Return an unfitted stage. Every ``random_state`` in it that was left open gets the seed."""
        regressor = clone(self.regressor).set_params(**clone(parameters, safe=False))
        unseeded = [name for name, value in regressor.get_params().items() if value is None]
        seeds = {name: seed for name in unseeded if name.rpartition("__")[2] == "random_state"}
        return ScaledStage(regressor.set_params(**seeds))


BUILT_IN = {
    "kernel_ridge": Learner(
        BoundedKernelRidge(),
        {
            "kernel": Choice(["linear", "poly", "rbf", "sigmoid"]),
            "alpha": LogFloat(1e-4, 1),
            "gamma": LogFloat(0.01, 10),
        },
    ),
    "lasso_lars": Learner(LassoLars(), {"alpha": LogFloat(1e-4, 1)}),
    "sgd": Learner(SGDRegressor(), {"alpha": LogFloat(1e-5, 1)}),
    "linear_svr": Learner(LinearSVR(), {"C": LogFloat(1e-5, 1)}),
    "tree": Learner(DecisionTreeRegressor(), {"min_samples_leaf": Integer(1, 5)}),
    "hist_boosting": Learner(
        HistGradientBoostingRegressor(),
        {
            "max_iter": Integer(10, 100),
            "learning_rate": Float(0.01, 0.3),
            "max_leaf_nodes": Choice([2, 4, 8, 16, 32, 64, 128, 256]),
            "l2_regularization": LogFloat(1e-8, 10),
        },
    ),
}


def read_learners(owner: Any, optuna: Any) -> dict[str, Learner]:
    """Check an estimator's ``learners``, and return them by name."""
    given = list(BUILT_IN) if owner.learners is None else owner.learners
    wanted = f"a list of (name, regressor, space) triples and of names among {list(BUILT_IN)}"
    if not (isinstance(given, list | tuple) and given):
        refuse(owner, "learners", wanted, given)
    learners: dict[str, Learner] = {}
    for entry in given:
        if isinstance(entry, str) and entry in BUILT_IN:
            name, learner = entry, BUILT_IN[entry]
        elif isinstance(entry, list | tuple) and len(entry) == 3 and isinstance(entry[0], str):
            name, learner = entry[0], _own_learner(owner, optuna, *entry)
        else:
            refuse(owner, "learners", wanted, entry)
        if name in learners:
            raise ValueError(f"{type(owner).__name__}: learners has {name!r} twice. Give each a name of its own.")
        learners[name] = learner
    return learners


def _own_learner(owner: object, optuna: Any, name: str, regressor: Any, space: Any) -> Learner:
    is_estimator = all(hasattr(regressor, method) for method in ("fit", "predict", "get_params", "__sklearn_tags__"))
    if isinstance(regressor, type) or not is_estimator or is_classifier(regressor):
        refuse(owner, f"the learner {name!r}", "a scikit-learn regressor, such as Ridge()", regressor)
    if not isinstance(space, Mapping):
        refuse(owner, f"the space of {name!r}", "a dict, such as {'alpha': LogFloat(0.01, 1)}", space)
    kinds = optuna.distributions
    checked = {}
    for parameter, options in space.items():
        where = f"{parameter!r} of the learner {name!r}"
        if isinstance(options, kinds.CategoricalDistribution):
            options = Choice(options.choices)
        elif isinstance(options, list | range | np.ndarray):
            options = Choice(options)  # type: ignore[arg-type]
        if not isinstance(options, Gene | kinds.FloatDistribution | kinds.IntDistribution):
            refuse(owner, where, "a Float, LogFloat, Integer, Choice, list or Optuna distribution", options)
        if isinstance(options, Gene) and (complaint := options.complaint()):
            raise ValueError(f"{type(owner).__name__}: {where} needs {complaint}.")
        checked[parameter] = options
    # Here a misspelt parameter raises scikit-learn's error, where in a trial it would only rank that trial last.
    clone(regressor).set_params(**{parameter: _any_value(options) for parameter, options in checked.items()})
    return Learner(regressor, checked)


def _any_value(options: Any) -> Any:
    return clone(options.decode(0), safe=False) if isinstance(options, Choice) else options.low


def _suggest(trial: Any, name: str, options: Any) -> Any:
    if isinstance(options, Choice):
        # Optuna stores only numbers and text, and an option may be any object.
        return options.decode(trial.suggest_categorical(name, range(options.high + 1)))
    if isinstance(options, Integer):
        return trial.suggest_int(name, int(options.low), int(options.high))
    if isinstance(options, Gene):
        return trial.suggest_float(name, options.low, options.high, log=isinstance(options, LogFloat))
    suggest = trial.suggest_int if isinstance(options.low, int) else trial.suggest_float
    return suggest(name, options.low, options.high, step=options.step, log=options.log)
