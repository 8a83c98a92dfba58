"""The two estimators: for several classes, and for one class alone."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, OutlierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_choice, check_integer, check_number, refuse
from eckity_like.estimators.classifiers.base import class_weights
from eckity_like.estimators.classifiers.geometric.rules import Rule, covers, depths, describe, to_python
from eckity_like.estimators.classifiers.geometric.search import RuleSearch
from eckity_like.estimators.classifiers.geometric.tidying import leaving_out
from eckity_like.estimators.fitting import seed_from
from eckity_like.estimators.samples import canonical_samples, checked_weights, rows_like_training
from eckity_like.programs.columns import variable_names


class _Geometric(BaseEstimator):
    """A list of rules, of which the first that holds decides. There is one more label, for where none does."""

    random_state: Any
    _rules: list[Rule]
    _labels: Array

    def predict(self, X: Any) -> Array:
        """Return the label that ``rules_`` gives each row."""
        regions = self._regions(self._checked(X))
        return np.asarray(self._labels[regions])

    def to_python(self) -> str:
        """Return the source of a module that needs only NumPy, with our ``predict(X)``."""
        check_is_fitted(self, "rules_")
        columns = getattr(self, "feature_names_in_", None)
        return to_python(self._rules, self._labels.tolist(), self.n_features_in_, columns)

    def _start_fit(self) -> int:
        """Refuse wrong parameters, forget the last fit, and return the seed."""
        for name in ("max_clauses", "max_conditions", "generations"):
            check_integer(self, name)
        check_integer(self, "max_terms", optional=True)
        check_integer(self, "population_size", 2)
        check_choice(self, "circles", True, False)
        check_number(self, "parsimony", 0)
        self.__dict__.pop("rules_", None)
        return seed_from(self.random_state)

    def _checked(self, X: Any) -> Array:
        check_is_fitted(self, "rules_")
        return rows_like_training(self, X)

    def _regions(self, X: Array) -> Array:
        return np.asarray(np.argmax([*(covers(rule, X) for rule in self._rules), np.ones(len(X), bool)], axis=0))

    def _names(self) -> list[str]:
        return variable_names(list(getattr(self, "feature_names_in_", range(self.n_features_in_))))


class GeometricClassifier(ClassifierMixin, _Geometric):
    """Classifies by short rules: ORs of ANDs of half-planes and circles.

    The classes get a rule each in turn, the easiest first, and the last gets whatever is left.

    Parameters
    ----------
    max_clauses : int, default=4
        The most ANDs in a class's OR.
    max_conditions : int, default=4
        The most shapes in an AND.
    max_terms : int or None, default=4
        The most features in a shape. With 1, every boundary is parallel to the axes.
    circles : bool, default=True
        Whether a shape may be the inside or the outside of a ball, which has a radius for each of its features.
    parsimony : float, default=1.0
        Scales the price of a term. More gives shorter rules.
    population_size, generations : int, default=200
        The budget for each rule. A search ends early once it stops improving.
    class_weight : "balanced", dict or None, default="balanced"
        How much each class's rows count.
    random_state : int, RandomState or None
        Fixes the result.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    rules_ : str
        The whole model, in the features as they were given.

    Examples
    --------
    >>> model = GeometricClassifier(random_state=0).fit([[1], [2], [4], [5]], ["low", "low", "high", "high"])
    >>> model.predict([[0], [9]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self,
        *,
        max_clauses: int = 4,
        max_conditions: int = 4,
        max_terms: int | None = 4,
        circles: bool = True,
        parsimony: float = 1.0,
        population_size: int = 200,
        generations: int = 200,
        class_weight: Any = "balanced",
        random_state: Any = None,
    ) -> None:
        self.max_clauses = max_clauses
        self.max_conditions = max_conditions
        self.max_terms = max_terms
        self.circles = circles
        self.parsimony = parsimony
        self.population_size = population_size
        self.generations = generations
        self.class_weight = class_weight
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for the rules."""
        seed = self._start_fit()
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        X, y, counts = canonical_samples(X, y, checked_weights(sample_weight, len(y)))
        self.classes_, y = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("GeometricClassifier needs two or more classes. For one class, use GeometricOneClass.")
        # Weights count as repeats, unless they are too small for that.
        counts = counts / min(counts.mean(), 1)
        factors = class_weights(self, np.bincount(y, counts))[y]
        with threadpool_limits(1):
            self._rules = _find_rules(RuleSearch.on(X, self, seed), X, y, counts, factors)
        self._label_regions(X, y, counts * factors)
        lines = []
        for index, (rule, label) in enumerate(zip(self._rules, self._labels, strict=False)):
            lines += [
                ("elif " if index else "if ") + "\n  or ".join(describe(rule, self._names())) + ":",
                f"    {label}",
            ]
        self.rules_ = "\n".join([*lines, "else:" if lines else "always:", f"    {self._labels[-1]}"])
        return self

    def predict_proba(self, X: Any) -> Array:
        """Return for each row the classes' weighted shares among the training rows that the same rule decides."""
        regions = self._regions(self._checked(X))
        return np.asarray(self._probabilities[regions])

    def _label_regions(self, X: Array, y: Array, weights: Array) -> None:
        """Give each rule the class that weighs most in its region, and drop last rules that change nothing."""
        n_classes = len(self.classes_)
        table = np.zeros((len(self._rules) + 1, n_classes))
        np.add.at(table, (self._regions(X), y), weights)
        while self._rules and (not table[-1].any() or table[-1].argmax() == table[-2].argmax()):
            self._rules, table = self._rules[:-1], np.vstack([table[:-2], table[-2:].sum(axis=0)])
        # One more sample, shared among the classes, keeps every probability above zero.
        table += 1 / n_classes
        self._probabilities = table / table.sum(axis=1, keepdims=True)
        self._labels = self.classes_[self._probabilities.argmax(axis=1)]


def _find_rules(search: RuleSearch, X: Array, y: Array, counts: Array, factors: Array) -> list[Rule]:
    """Take the classes off one by one. Each search sees the rows that are still undecided, of those that are left."""
    rules = []
    while len(left := np.unique(y)) > 1:
        weights = counts * factors
        n_samples = weights.sum() ** 2 / (weights * factors).sum()
        # Of the last two, either may have the shorter rule.
        tried = left if len(left) == 2 else [left[search.clearest_class(X, left.searchsorted(y), weights)]]
        found = [search.against_others(X, y == label, weights, n_samples) for label in tried]
        label, (rule, _) = min(zip(tried, found, strict=True), key=lambda pair: pair[1][1])
        covered = covers(rule, X)
        if covered.any() and np.bincount(y[covered], weights[covered]).argmax() == label:
            rules.append(rule)
        else:
            covered[:] = False
        undecided = ~covered & (y != label)
        X, y, counts, factors = X[undecided], y[undecided], counts[undecided], factors[undecided]
    return rules


class GeometricOneClass(OutlierMixin, _Geometric):
    """Encloses one class, seen alone, by a rule that holds its rows and as little empty space as it can.

    As in scikit-learn's outlier detectors, `predict` gives 1 inside and -1 outside.

    Parameters
    ----------
    contamination : float, default=0.01
        The share of the training rows to leave outside, up to 0.5. If that is less than one row, the
        boundary stays where the search put it.
    max_clauses, max_conditions, max_terms, circles, parsimony, population_size, generations, random_state
        As in `GeometricClassifier`, but by default a shape may use every feature.

    Attributes
    ----------
    rules_ : str
        The rule, in the features as they were given.
    offset_ : float
        Zero, the value of `score_samples` on the boundary.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> GeometricOneClass(random_state=0).fit(X).predict([[0, 0], [5, 0]]).tolist()
    [1, -1]
    """

    def __init__(
        self,
        *,
        contamination: float = 0.01,
        max_clauses: int = 3,
        max_conditions: int = 6,
        max_terms: int | None = None,
        circles: bool = True,
        parsimony: float = 1.0,
        population_size: int = 200,
        generations: int = 200,
        random_state: Any = None,
    ) -> None:
        self.contamination = contamination
        self.max_clauses = max_clauses
        self.max_conditions = max_conditions
        self.max_terms = max_terms
        self.circles = circles
        self.parsimony = parsimony
        self.population_size = population_size
        self.generations = generations
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Search for the rule. All rows belong to the class, and ``y`` is not read."""
        seed = self._start_fit()
        check_number(self, "contamination", 0, 0.5)
        X = validate_data(self, X, dtype=np.float64)
        X, _, weights = canonical_samples(X, np.zeros(len(X)), checked_weights(sample_weight, len(X)))
        with threadpool_limits(1):
            rule = RuleSearch.on(X, self, seed).against_space(X, weights, 0.2 / np.clip(self.contamination, 0.05, 0.2))
        if not rule:
            refuse(self, "parsimony", "small enough to leave a rule", self.parsimony)
        rule = leaving_out(rule, X, weights, self.contamination)
        self._rules, self._labels, self.offset_ = [rule], np.array([1, -1]), 0.0
        self.rules_ = "\nor ".join(describe(rule, self._names()))
        return self

    def score_samples(self, X: Any) -> Array:
        """Return about how far inside the rule each row is, in standard deviations. Outside, that is negative."""
        X = self._checked(X)
        return depths(self._rules[0], X)

    def decision_function(self, X: Any) -> Array:
        """Return `score_samples`."""
        return self.score_samples(X)
