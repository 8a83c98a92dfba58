"""Symbolic-regression boosting (Sipper and Moore, arXiv 2206.12082)."""

from typing import Any, Self

import numpy as np
import pandas as pd
from overrides import override
from sklearn.base import clone

from eckity_like.core.arrays import Array
from eckity_like.core.checks import refuse
from eckity_like.core.streams import fresh_seed
from eckity_like.estimators.boosting.formula import OneFormula, summed
from eckity_like.estimators.boosting.plain import PlainGPRegressor
from eckity_like.estimators.boosting.residuals import ResidualBoosting, fit_stages
from eckity_like.estimators.fitting import checked_jobs, seed_from
from eckity_like.estimators.samples import checked_weights
from eckity_like.estimators.symbolic.regressor import SymbolicRegressor
from eckity_like.estimators.wrappers import SKRegressor
from eckity_like.programs.individual import Program
from eckity_like.programs.interpreter import Programs

# Residuals below these shares of the target's range, or of its size, are rounding. No stage should explain them.
_OF_RANGE, _OF_SIZE = 1e-7, 1e-15


class SyRBo(OneFormula, ResidualBoosting):
    """A sum of formulas, each evolved to fit what the ones before it left.

    Parameters
    ----------
    n_stages : int, default=3
        The most stages. None follows an exact fit.
    estimator : SymbolicRegressor, PlainGPRegressor or SKRegressor, optional
        Copied for each stage, with its whole budget. By default `SymbolicRegressor`; the paper's is
        `PlainGPRegressor`.
    n_jobs : int, optional
        If given, it overrides the estimator's. The result does not depend on it.
    random_state : int, RandomState or None
        Gives each stage a seed of its own. By default the estimator's ``random_state`` does.

    Attributes
    ----------
    estimators_ : list
        The fitted stages.
    formula_ : str
        Their sum, in the columns' names and units.

    Examples
    --------
    >>> frame = pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (100, 2)), columns=["mass", "speed"])
    >>> model = SyRBo(random_state=0).fit(frame, 3 * frame.mass * frame.speed)
    >>> model.formula_, len(model.estimators_)
    ('3.0 * mass * speed', 1)
    """

    def __init__(
        self, n_stages: int = 3, estimator: Any = None, *, n_jobs: int | None = None, random_state: Any = None
    ) -> None:
        self.n_stages = n_stages
        self.estimator = estimator
        self.n_jobs = n_jobs
        self.random_state = random_state

    @override
    def set_params(self, **params: Any) -> Self:
        """Set parameters, those of the default stage too, such as ``estimator__max_size``."""
        if params.get("estimator", self.estimator) is None and any(name.startswith("estimator__") for name in params):
            params["estimator"] = SymbolicRegressor()
        super().set_params(**params)
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the stages one after another."""
        return self._fit(X, y, sample_weight=sample_weight)

    @override
    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not isinstance(self.estimator, SymbolicRegressor | PlainGPRegressor | SKRegressor | None):
            refuse(self, "estimator", "a SymbolicRegressor, a PlainGPRegressor, an SKRegressor or None", self.estimator)

    @override
    def _for_stages(self, X: Array) -> Any:
        # With the columns' names, so that a stage's own formula and its initial_formulas are in them too.
        return pd.DataFrame(X, columns=self.feature_names_in_, copy=False) if hasattr(self, "feature_names_in_") else X

    @override
    def _boost(self, X: Array, y: Array, **options: Any) -> None:
        weights = checked_weights(options["sample_weight"], len(y))
        # A formula need not be defined on a row that does not count.
        if not (kept := weights > 0).all():
            X, y, weights = X[kept], y[kept], weights[kept]
        template = SymbolicRegressor() if self.estimator is None else clone(self.estimator)
        if self.n_jobs is not None:
            name = "algorithm__max_workers" if isinstance(template, SKRegressor) else "n_jobs"
            template.set_params(**{name: checked_jobs(self)})
        seeds = np.random.SeedSequence(self._seed(template)).generate_state(self.n_stages).tolist()
        stages = (clone(template).set_params(random_state=seed) for seed in seeds)
        table, tolerance = self._for_stages(X), _OF_RANGE * np.ptp(y) + _OF_SIZE * np.abs(y).max()
        self.estimators_ = fit_stages(stages, table, y, tolerance, sample_weight=weights)
        self._adopt(summed([_program_of(stage) for stage in self.estimators_], table, self._names()))

    def _seed(self, template: Any) -> int:
        of_run = getattr(getattr(template, "algorithm", None), "random_seed", None)
        given = [state for state in (self.random_state, template.random_state, of_run) if state is not None]
        return seed_from(given[0]) if given else fresh_seed()


def _program_of(stage: Any) -> Programs:
    if isinstance(stage, SymbolicRegressor):
        return stage._programs(None)[0]
    if isinstance(stage, PlainGPRegressor):
        return stage._program
    if not isinstance(stage.individual_, Program):
        name = type(stage.individual_).__name__
        raise TypeError(f"SyRBo adds up formulas, so its SKRegressor must evolve programs such as trees, not {name}.")
    return stage.individual_._with_scaling()
