"""Features that are evolved together for a model."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics import check_scoring
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, column_or_1d, validate_data

from eckity_like.core import clock
from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_choice, check_integer, refuse
from eckity_like.estimators.features.base import FormulaFeatures
from eckity_like.estimators.features.search import FeatureSearch
from eckity_like.estimators.features.table import Table, class_targets, standardised
from eckity_like.estimators.fitting import check_one_metric, fill_seeds, seed_from
from eckity_like.estimators.samples import canonical_samples, checked_weights
from eckity_like.estimators.splits import splits_of
from eckity_like.estimators.targets import for_labels, is_quantity, plain_target
from eckity_like.programs.algebra import Nodes

DEFAULT_FUNCTIONS = ("add", "sub", "mul", "aq", "square", "sin", "tanh")
_MOST_CLASSES = 200
# The most rows that an estimator is cross-validated on, unless the user gives the splits.
_CV_ROWS = 5000


class SymbolicTransformer(FormulaFeatures):
    """Constructs features, by evolving sets of formulas for a linear model or for the estimator given.

    Each feature has mean 0 and variance 1 on the training data, up to the rounding of its constants.

    Parameters
    ----------
    n_components : int, optional
        The number of features, at most 200. By default as many as are worth having.
    estimator : estimator, optional
        The model whose cross-validated score judges a set of features. By default ridge regression,
        on the classes' indicators if there are classes, and with no ``cv`` or ``scoring`` by its leave-one-out error.
    task : {"auto", "regression", "classification"}, default="auto"
        By default the kind of ``estimator``. Without one, numbers are quantities, unless they are a few whole ones
        with no trend in the features. Everything else is a label.
    cv : int, splitter or list of splits, optional
        By default three shuffled folds, stratified for classes.
    scoring : str or callable, optional
        By default R² or balanced accuracy.
    function_set : list of str, optional
        Any of add, sub, mul, aq, square, sin, tanh (the defaults), cos, abs, max, min and f_sqrt.
        Formulas may always add and multiply.
    population_size : int, default=8
        The sets of features. Each child is the best of 64 tuned candidates.
    generations : int, optional
        With no ``max_time``, 30 by default, or fewer for few rows or with an ``estimator``.
    max_time : float, optional
        The seconds to search for. A fit that the clock ends does not repeat exactly.
    n_jobs : int, optional
        The threads to use; -1 for one per core. The result does not depend on it.
    random_state : int, RandomState or None
        Fixes the fit.

    Attributes
    ----------
    formulas_ : list of str
        The features, in the columns' names and units. They are also `get_feature_names_out`.
    task_ : {"regression", "classification"}
        How the target was read.
    n_generations_ : int
        The generations that were bred.

    Examples
    --------
    >>> frame = pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (200, 3)), columns=["mass", "speed", "hue"])
    >>> SymbolicTransformer(random_state=0).fit(frame, frame.mass * frame.speed).formulas_  # doctest: +ELLIPSIS
    ['0.2... * mass * speed - 1.9...']
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        estimator: Any = None,
        task: str = "auto",
        cv: Any = None,
        scoring: Any = None,
        function_set: Sequence[Any] | None = None,
        population_size: int = 8,
        generations: int | None = None,
        max_time: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.estimator = estimator
        self.task = task
        self.cv = cv
        self.scoring = scoring
        self.function_set = function_set
        self.population_size = population_size
        self.generations = generations
        self.max_time = max_time
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search for features that predict ``y``: labels, a quantity, or several quantities as columns.

        With ``groups``, sets of features are judged by cross-validation, on folds that keep each group whole.
        """
        started = clock.now()
        self._check_parameters()
        functions = self._functions(DEFAULT_FUNCTIONS)
        is_categorical = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
        X, checked = validate_data(self, X, y, dtype=np.float64, multi_output=True)
        check_consistent_length(X, groups)
        y = plain_target(checked[:, 0] if checked.shape[1:] == (1,) else checked, y)
        given = checked_weights(sample_weight, len(y))
        task = self._task(X, y, given, is_categorical)
        if is_categorical and y.dtype.kind == "f":
            y = y if task == "regression" else np.unique(y, return_inverse=True)[1]
        y = _as_labels(y) if task == "classification" else _as_quantities(y)
        rows, values, weights = canonical_samples(X, y, given)
        seed = seed_from(self.random_state)
        with self._threads() as spread:
            table = Table(rows, _targets(values, weights, task), weights, self._variables())
            cost = None
            if any(value is not None for value in (self.estimator, self.cv, self.scoring, groups)):
                cost = self._model_cost(table, X, y, None if sample_weight is None else given, groups, task, seed)
            search = FeatureSearch(table, self.n_components, cost, spread)
            usual = min(30 if cost is None else 12, 2 + len(rows) // 8)
            formulas = search.run(
                functions,
                self.population_size,
                max_generation=self.generations or (None if self.max_time else usual),
                max_time=self.max_time and max(0.95 * self.max_time - (clock.now() - started), 1e-3),
                random_seed=seed,
            )
        self.task_, self.n_generations_ = task, search.generations
        self._adopt(table.primitives, formulas)
        return self

    def _check_parameters(self) -> None:
        self._start_fit()
        self._check_count("n_components")
        check_choice(self, "task", "auto", "regression", "classification")
        if isinstance(self.estimator, type) or not (self.estimator is None or hasattr(self.estimator, "fit")):
            refuse(self, "estimator", "a scikit-learn estimator, such as KNeighborsRegressor()", self.estimator)
        check_one_metric(self)
        if isinstance(self.cv, Integral):
            check_integer(self, "cv", 2)

    def _task(self, X: Array, y: Array, weights: Array, is_categorical: bool) -> str:
        if self.estimator is not None and (is_classifier(self.estimator) or is_regressor(self.estimator)):
            kind = "classification" if is_classifier(self.estimator) else "regression"
            if self.task not in ("auto", kind):
                refuse(self, "task", f'"auto" or "{kind}", to suit the estimator', self.task)
            return kind
        if self.task != "auto":
            return self.task
        return "regression" if not is_categorical and is_quantity(X, y, weights) else "classification"

    def _model_cost(
        self, table: Table, X: Array, y: Array, weights: Array | None, groups: Any, task: str, seed: int
    ) -> Callable[[list[Nodes]], float]:
        """Return a function that cross-validates the estimator on some formulas. Every set meets the same folds."""
        has_classes = task == "classification"
        model = (RidgeClassifier() if has_classes else Ridge()) if self.estimator is None else clone(self.estimator)
        model = for_labels(model, y)
        fill_seeds(model, seed)
        scorer = check_scoring(model, self.scoring or ("balanced_accuracy" if has_classes else "r2"))
        if self.cv is None or isinstance(self.cv, Integral):
            rows = np.arange(len(y)) if weights is None else weights.nonzero()[0]
            rows = np.random.default_rng(seed).permutation(rows)[:_CV_ROWS]
            X, y, weights, groups = (None if a is None else np.asarray(a)[rows] for a in (X, y, weights, groups))  # type: ignore[assignment]
        splits = splits_of(3 if self.cv is None else self.cv, X, y, groups, has_classes, seed)
        shares = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()

        def weighing(rows: Array) -> dict[str, Array]:
            return {} if weights is None else {"sample_weight": weights[rows]}

        def score(features: Array, train: Array, test: Array) -> float:
            fitted = clone(model).fit(features[train], y[train], **weighing(train))
            return float(scorer(fitted, features[test], y[test], **weighing(test)))

        def cost(formulas: list[Nodes]) -> float:
            features = standardised(table.outputs(formulas, X), shares).T
            # Rounding errors must not break ties.
            return round(-float(np.mean([score(features, *split) for split in splits])) / unit, 9)

        # Scores such as an error in the target's units are measured against that of one column.
        unit = 1.0
        if self.scoring is not None:
            unit = abs(cost([(table.ranked[0],)]))
            unit = unit if 0 < unit < np.inf else 1.0
        return cost


def _as_labels(y: Array) -> Array:
    y = column_or_1d(y)
    check_classification_targets(y)
    if (count := len(np.unique(y))) > _MOST_CLASSES:
        raise ValueError(f"y has {count} classes, and at most {_MOST_CLASSES} are allowed. Is it a quantity?")
    return y


def _as_quantities(y: Array) -> Array:
    if y.dtype.kind not in "fiub" or not np.isfinite(y).all():
        raise ValueError('For regression, y must hold finite numbers. For labels, use task="classification".')
    return y.astype(float)


def _targets(y: Array, weights: Array, task: str) -> Array:
    if task == "regression":
        return standardised(y.reshape(len(y), -1).T, weights / weights.sum())
    numbers = np.unique(y, return_inverse=True)[1]
    return class_targets(numbers, weights) if numbers.any() else np.zeros((1, len(y)))
