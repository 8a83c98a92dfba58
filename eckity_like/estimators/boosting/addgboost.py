"""Boosting with a different kind of learner at each stage (Sipper and Moore, 2022)."""

import logging
import math
import threading
import time
import warnings
from functools import cache
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from overrides import override
from scipy.linalg import LinAlgWarning
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_integer, check_seconds, refuse
from eckity_like.core.extras import import_extra
from eckity_like.estimators.boosting.learners import BUILT_IN, Learner, ScaledStage, read_learners
from eckity_like.estimators.boosting.residuals import ResidualBoosting, fit_stages
from eckity_like.estimators.fitting import seed_from
from eckity_like.estimators.splits import splits_of

# Each stage's learner, by name, with its parameters.
Plan = list[tuple[str, dict[str, Any]]]
# Looking for the libraries' thread pools takes longer than a small fit.
_thread_pools = cache(ThreadpoolController)
_silencing = threading.Lock()


class AddGBoost(ResidualBoosting):
    """A sum of different learners, each fitted to what the ones before it left. It needs the ``optuna`` extra.

    One Optuna study chooses every stage's learner and parameters together, by the cross-validated mean
    absolute error. The best choice is then fitted to all rows.

    Parameters
    ----------
    n_stages : int, default=3
        The learners in the sum.
    n_trials : int or None, default=100
        The most choices to try. With None, ``max_time`` alone ends the study.
    learners : list, optional
        What a stage may be: any of the names in ``AddGBoost.LEARNERS``, by default all, and
        ``(name, regressor, space)`` triples. A space maps parameters to a `Float`, `LogFloat`, `Integer`,
        `Choice`, list or Optuna distribution.
    cv : int, splitter or list of splits, default=5
        A number means that many shuffled folds, or one for each row if there are fewer rows.
    max_time : float, optional
        The seconds after which no fold is started, once a trial has succeeded. The last fit comes on top.
    n_jobs : int, optional
        The processes that share a trial's folds; -1 for one per core. The result does not depend on it.
    random_state : int, RandomState or None
        Fixes the folds, the study and the learners.

    Attributes
    ----------
    estimators_ : list
        The fitted stages. Each predicts from raw features, and holds its learner as ``regressor_``.
    stages_ : list of (str, dict)
        Each stage's learner and parameters.
    trials_ : DataFrame
        Each trial's ``stages``, their cross-validated ``mae``, and the ``error`` of one that failed.
    best_trial_ : int
        The row of ``trials_`` that was chosen. Having been chosen for it, its ``mae`` is optimistic.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(50, 2))
    >>> model = AddGBoost(1, 8, learners=["lasso_lars", "tree"], cv=2, random_state=0).fit(X, X[:, 0] - X[:, 1])
    >>> [name for name, parameters in model.stages_]
    ['lasso_lars']
    """

    LEARNERS = tuple(BUILT_IN)

    def __init__(
        self,
        n_stages: int = 3,
        n_trials: int | None = 100,
        *,
        learners: Any = None,
        cv: Any = 5,
        max_time: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_stages = n_stages
        self.n_trials = n_trials
        self.learners = learners
        self.cv = cv
        self.max_time = max_time
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Choose the stages, and fit them. ``groups`` goes to a splitter such as ``GroupKFold``."""
        return self._fit(X, y, groups=groups)

    @override
    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_seconds(self, "max_time")
        check_integer(self, "n_trials", optional=True)
        if self.n_trials is None and self.max_time is None:
            refuse(self, "n_trials", "a number, unless max_time ends the study", None)
        if isinstance(self.cv, Integral | float | str | None):
            check_integer(self, "cv", 2)

    @override
    def _boost(self, X: Array, y: Array, **options: Any) -> None:
        optuna = import_extra("optuna", "optuna", "AddGBoost")
        learners = read_learners(self, optuna)
        seed = seed_from(self.random_state)
        of_folds, of_study, *seeds = np.random.SeedSequence(seed).generate_state(2 + self.n_stages).tolist()
        # Many libraries take only what fits a signed 32-bit integer.
        seeds = [seed >> 1 for seed in seeds]
        folds = self._folds(X, y, options["groups"], of_folds)
        trials = self._search(_quiet_study(optuna, of_study), learners, seeds, X, y, folds)
        if len(errors := trials["error"].dropna()) == len(trials):
            raise ValueError(f"AddGBoost: all {len(trials)} trial(s) failed, the first with {errors.iloc[0]}")
        if len(errors):
            message = f"{len(errors)} of {len(trials)} trials failed and rank last, the first with {errors.iloc[0]}"
            warnings.warn(f"AddGBoost: {message}", FitFailedWarning, stacklevel=4)
        self.trials_, self.best_trial_ = trials, int(trials["mae"].argmin())
        self.stages_ = trials["stages"].iloc[self.best_trial_]
        with warnings.catch_warnings(), _thread_pools().limit(limits=1):
            # Converged or not, these settings have proved themselves in the folds.
            for category in (ConvergenceWarning, LinAlgWarning):
                warnings.simplefilter("ignore", category)
            self.estimators_ = fit_stages(_stages(self.stages_, learners, seeds), X, y)

    def _folds(self, X: Array, y: Array, groups: Any, seed: int) -> list[tuple[Array, Array]]:
        if len(y) < 2:
            raise ValueError("AddGBoost needs two or more rows to cross-validate, and got n_samples=1.")
        cv = min(int(self.cv), len(y)) if isinstance(self.cv, Integral) else self.cv
        return splits_of(cv, X, y, groups, False, seed)

    def _search(
        self, study: Any, learners: dict[str, Learner], seeds: list[int], X: Array, y: Array, folds: list[Any]
    ) -> pd.DataFrame:
        """Run the trials one after another, so that what the sampler knows never depends on ``n_jobs``."""
        rows: list[tuple[Plan, float, str | None]] = []
        # Wall-clock time, which other processes share. A trial is cut short only if there is one to fall back on.
        deadline, cut_at = time.time() + (self.max_time or math.inf), math.inf
        with Parallel(self.n_jobs) as parallel, warnings.catch_warnings():
            while len(rows) < (self.n_trials or math.inf) and not (rows and time.time() > deadline):
                trial, plan = study.ask(), []
                for stage in range(self.n_stages):
                    name = trial.suggest_categorical(str(stage), list(learners))
                    plan.append((name, learners[name].draw(trial, f"{stage} {name!r} ")))
                stages = _stages(plan, learners, seeds)
                results = parallel(delayed(_fold_error)(stages, X, y, *fold, cut_at) for fold in folds)
                if None in results:
                    break
                error = next((result for result in results if isinstance(result, str)), None)
                mae, cut_at = (math.inf, cut_at) if error else (float(np.mean(results)), deadline)
                study.tell(trial, mae)
                rows.append((plan, mae, error))
        return pd.DataFrame(rows, columns=["stages", "mae", "error"])


def _stages(plan: Plan, learners: dict[str, Learner], seeds: list[int]) -> list[ScaledStage]:
    return [learners[name].stage(parameters, seed) for (name, parameters), seed in zip(plan, seeds, strict=True)]


def _fold_error(stages: list[ScaledStage], X: Array, y: Array, train: Array, test: Array, deadline: float) -> Any:
    """Return a fold's mean absolute error, the text of what went wrong, or None if time is up."""
    if time.time() > deadline:
        return None
    # One thread gives the same bits in every process, and the caller's warning filters must not decide a trial.
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"), _thread_pools().limit(limits=1):
        try:
            fitted = fit_stages((ScaledStage(stage.regressor) for stage in stages), X[train], y[train])
            error = float(np.abs(sum(stage.predict(X[test]) for stage in fitted) - y[test]).mean())
        except Exception as failure:
            return f"{type(failure).__name__}: {failure}"
    return error if math.isfinite(error) else "predictions that are NaN or infinite on a test fold."


def _quiet_study(optuna: Any, seed: int) -> Any:
    """Make a study without Optuna's announcement. Asking and telling log nothing."""
    logger = logging.getLogger("optuna")
    with _silencing:
        level = logger.level
        logger.setLevel(logging.WARNING)
        try:
            return optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
        finally:
            logger.setLevel(level)
