"""`EvolutionarySearchCV`."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.model_selection import RandomizedSearchCV
from sklearn.utils import get_tags

from eckity_like.core.checks import check_integer
from eckity_like.estimators.fitting import all_or_nothing, seed_from
from eckity_like.estimators.search.evolution import evolve
from eckity_like.estimators.search.results import Results
from eckity_like.estimators.search.space import ParameterSpace


class EvolutionarySearchCV(RandomizedSearchCV):
    """A `RandomizedSearchCV` that breeds its candidates from the best so far. It has the same attributes and methods.

    Parameters
    ----------
    estimator : estimator
        What is tuned.
    param_distributions : dict or list of dict
        For each parameter's name a list, a SciPy distribution, or a `Float`, `LogFloat`, `Integer` or `Choice`.
    n_iter : int, default=50
        The number of distinct candidates. Fewer are tried only if there are no more.
    n_offspring : int, optional
        The candidates in a generation, whose fits can run at once. By default 3, or ``n_iter // 30`` if that is more.
    scoring, refit
        As in scikit-learn. Of several metrics, the one that ``refit`` names steers the search, or else the first.
    n_jobs, cv, verbose, pre_dispatch, random_state, error_score, return_train_score
        As in scikit-learn. All candidates are scored on the same splits.

    Examples
    --------
    >>> import eckity_like as ek
    >>> from sklearn.linear_model import Ridge
    >>> X = np.random.default_rng(0).normal(size=(40, 2))
    >>> space = {"alpha": ek.LogFloat(0.01, 100), "fit_intercept": [False, True]}
    >>> search = EvolutionarySearchCV(Ridge(), space, n_iter=16, cv=2, random_state=0).fit(X, X[:, 0] + 5)
    >>> search.best_params_["fit_intercept"], len(search.cv_results_["params"])
    (True, 16)
    """

    def __init__(
        self,
        estimator: Any,
        param_distributions: Any,
        *,
        n_iter: int = 50,
        n_offspring: int | None = None,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: Any = None,
        error_score: float | str = np.nan,
        return_train_score: bool = False,
    ) -> None:
        super().__init__(
            estimator,
            param_distributions,
            n_iter=n_iter,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            random_state=random_state,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.n_offspring = n_offspring

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Run the search. ``params`` are ``groups`` for the splitter, and arguments of the estimator's ``fit``."""
        with all_or_nothing(self):
            check_integer(self, "n_offspring", optional=True)
            super().fit(X, y, **params)
        return self

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.target_tags.multi_output = inner.target_tags.multi_output
        tags.input_tags.allow_nan = inner.input_tags.allow_nan
        return tags

    def _run_search(self, evaluate_candidates: Callable[..., dict[str, Any]]) -> None:
        """Choose the candidates. This is the hook that scikit-learn documents for searches of one's own."""
        seed = seed_from(self.random_state)
        budget = int(self.n_iter)
        space = ParameterSpace(self, self.param_distributions, budget, np.random.default_rng(seed))
        results = Results(evaluate_candidates, self.cv, self.refit, self.error_score)
        evolve(space, results.score, budget, int(self.n_offspring or max(3, budget // 30)), seed)
        results.finish()
        if len(results.candidates) < budget:
            message = f"The total space of parameters {len(results.candidates)} is smaller than n_iter={budget}."
            warnings.warn(f"{message} All of it was searched.", UserWarning, stacklevel=2)
