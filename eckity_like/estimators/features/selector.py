"""`GeneticFeatureSelector`."""

import math
import time
import warnings
from numbers import Number
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_selection import SelectorMixin
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_array, check_consistent_length, get_tags
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_choice, check_integer, check_number, refuse
from eckity_like.estimators.fitting import all_or_nothing, check_one_metric, checked_jobs, seed_from
from eckity_like.estimators.search.folds import Folds, scorer_for
from eckity_like.estimators.search.front import Front
from eckity_like.estimators.search.hints import rankings
from eckity_like.estimators.search.subsets import Subset, all_subsets, evolve_subsets
from eckity_like.estimators.splits import splits_of
from eckity_like.estimators.targets import for_labels, is_quantity, plain_target

# By default: the most subsets to try, and how many in a row may fail to replace the chosen one.
_BUDGET, _PATIENCE = 500, 80


class GeneticFeatureSelector(SelectorMixin, MetaEstimatorMixin, BaseEstimator):
    """Evolves subsets of features for a high cross-validated score and a small size, and keeps one of the front.

    Parameters
    ----------
    estimator : estimator, optional
        What the features are for. By default logistic or ridge regression, on standardised features.
    max_features : int, optional
        The most that a subset may hold.
    parsimony : float, default=1.0
        Scales what each feature must add to the score. With 0, the best score of the front is chosen.
    scoring : str or callable, optional
        One metric, as in scikit-learn. By default the estimator's ``score``.
    cv : int, splitter or iterable, default=5
        A number means shuffled folds, stratified for a classifier. All subsets are scored on the same splits.
    max_evaluations : int, optional
        The number of subsets to try. By default up to 500, until 80 in a row have left the choice as it was.
    population_size : int, default=16
        The subsets in a generation.
    max_time : float, optional
        No further subset is begun after this many seconds.
    on_error : {"raise", "worst"}, default="raise"
        Whether an error of the estimator ends the fit, or only rules that subset out.
    n_jobs : int, optional
        How many subsets are scored at once.
    random_state : int, RandomState or None
        It also seeds an estimator that has no seed of its own.

    Attributes
    ----------
    support_ : ndarray of bool
        Which features are kept.
    pareto_front_ : DataFrame
        The subsets that no other beats in both score and size, smallest first, with the columns ``n_features``,
        ``mean_score``, ``std_score``, ``chosen``, ``features`` (their names) and ``indices``.
    feature_price_ : float
        What each feature had to add to the score.
    n_evaluations_ : int
        The number of subsets that were tried.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(60, 30))
    >>> selector = GeneticFeatureSelector(cv=2, max_evaluations=10, random_state=0)
    >>> selector.fit(X, X[:, 3] - X[:, 17]).get_feature_names_out().tolist()
    ['x3', 'x17']
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        max_features: int | None = None,
        parsimony: float = 1.0,
        scoring: Any = None,
        cv: Any = 5,
        max_evaluations: int | None = None,
        population_size: int = 16,
        max_time: float | None = None,
        on_error: str = "raise",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.max_features = max_features
        self.parsimony = parsimony
        self.scoring = scoring
        self.cv = cv
        self.max_evaluations = max_evaluations
        self.population_size = population_size
        self.max_time = max_time
        self.on_error = on_error
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, groups: Any = None, **params: Any) -> Self:
        """Search for the front, and choose from it. ``groups`` go to the splitter, and ``params`` to each fit."""
        with all_or_nothing(self):
            self._check_parameters()
            deadline = time.time() + (math.inf if self.max_time is None else self.max_time)
            seed = seed_from(self.random_state)
            labels = getattr(X, "columns", None)
            is_categorical = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
            X, y = self._checked_data(X, y)
            estimator = self._seeded_estimator(X, y, is_categorical, seed)
            if self.estimator is None:
                params = {f"{estimator.steps[-1][0]}__{name}": value for name, value in params.items()}
            splits = splits_of(5 if self.cv is None else self.cv, X, y, groups, is_classifier(estimator), seed)
            folds = Folds(
                estimator, scorer_for(estimator, self.scoring), X, y, splits, params, self.on_error == "worst"
            )
            front = Front(self._search(folds, seed, deadline), X.shape, self.parsimony)
            self.pareto_front_ = front.frame([f"x{at}" for at in range(X.shape[1])] if labels is None else list(labels))
            self.feature_price_, self.support_ = front.price, np.isin(np.arange(X.shape[1]), front.chosen)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = True
        if self.estimator is not None:
            inner = get_tags(self.estimator)
            tags.input_tags.sparse, tags.target_tags.required = inner.input_tags.sparse, inner.target_tags.required
            # A pipeline does not say whether it imputes.
            tags.input_tags.allow_nan = inner.input_tags.allow_nan or isinstance(self.estimator, Pipeline)
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _get_support_mask(self) -> Array:
        check_is_fitted(self, "support_")
        return self.support_

    def _check_parameters(self) -> None:
        if self.estimator is not None:
            if isinstance(self.estimator, type) or not hasattr(self.estimator, "fit"):
                refuse(self, "estimator", "an estimator, such as Ridge(), or None", self.estimator)
            if get_tags(self.estimator).input_tags.pairwise:
                refuse(self, "estimator", "one that takes features, and no precomputed matrix", self.estimator)
        check_one_metric(self)
        checked_jobs(self)
        if isinstance(self.cv, Number):
            check_integer(self, "cv", 2)
        check_integer(self, "max_features", optional=True)
        check_integer(self, "max_evaluations", optional=True)
        check_integer(self, "population_size", 2)
        check_number(self, "parsimony", 0)
        check_number(self, "max_time", 0, optional=True)
        check_choice(self, "on_error", "raise", "worst")

    def _checked_data(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Check shapes and names. An estimator that was given gets a DataFrame as it is, and judges the values."""
        if self.estimator is None:
            X, checked = validate_data(self, X, y, accept_sparse="csc", ensure_min_samples=2)
            return X, plain_target(checked, y)
        validate_data(self, X, y, skip_check_array=True)
        if not hasattr(X, "columns") or 0 in X.shape:
            X = check_array(X, accept_sparse="csc", dtype=None, ensure_all_finite=False, estimator=self)
        self.n_features_in_ = X.shape[1]
        y = y if y is None else y.tocsr() if sparse.issparse(y) else np.asarray(y)
        check_consistent_length(X, y)
        return X, y

    def _seeded_estimator(self, X: Any, y: Any, is_categorical: bool, seed: int) -> Any:
        if self.estimator is None:
            quantity = not is_categorical and is_quantity(X, y, np.ones(len(y)))
            model = Ridge() if quantity else LogisticRegression(max_iter=1000)
            estimator = make_pipeline(StandardScaler(with_mean=not sparse.issparse(X)), model)
        else:
            estimator = for_labels(clone(self.estimator), y)
        unseeded = [name for name, value in estimator.get_params().items() if value is None]
        seeds = {name: seed % 2**31 for name in unseeded if name.rpartition("__")[2] == "random_state"}
        return estimator.set_params(**seeds)

    def _search(self, folds: Folds, seed: int, deadline: float) -> dict[Subset, Array]:
        """Return the scores on each split, for the subsets that have a finite mean."""
        n_features = self.n_features_in_
        most = min(self.max_features or n_features, n_features)
        budget = self.max_evaluations or _BUDGET
        scores: dict[Subset, Array] = {}
        errors: list[Exception] = []
        self.n_evaluations_ = 0

        def score(subsets: list[Subset]) -> list[float]:
            if scores and self.max_evaluations is None:
                leader = Front(scores, folds.X.shape, self.parsimony).chosen
                if len(scores) - list(scores).index(leader) > _PATIENCE:
                    return []
            # However short the time, one subset is scored.
            limits = [deadline if self.n_evaluations_ or at else math.inf for at in range(len(subsets))]
            jobs = (delayed(folds.scores)(*job, bool(scores)) for job in zip(subsets, limits, strict=True))
            means = []
            for subset, result in zip(subsets, parallel(jobs), strict=True):
                if isinstance(result, Exception):
                    errors.append(result)
                elif result is None:
                    continue
                elif np.isfinite(result).all():
                    scores[subset] = result
                means.append(scores[subset].mean() if subset in scores else np.nan)
            self.n_evaluations_ += len(means)
            return means

        with Parallel(self.n_jobs) as parallel:
            if subsets := all_subsets(n_features, most, self.max_evaluations or _PATIENCE):
                score(subsets)
            else:
                with threadpool_limits(1):  # for the same bits everywhere
                    orders = rankings(folds.X, folds.y, is_classifier(folds.estimator), np.random.default_rng(seed))
                evolve_subsets(score, orders, most, budget, self.population_size, seed)
        if not scores:
            raise (
                errors[0]
                if errors
                else ValueError("No subset had a finite score. Check scoring, and the splits' size.")
            )
        if errors:
            message = f"{len(errors)} of {self.n_evaluations_} subsets failed. The first error: {errors[0]!r}"
            warnings.warn(message, FitFailedWarning, stacklevel=3)
        return scores
