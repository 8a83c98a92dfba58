"""Classification by formulas, with no tuning."""

import math
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import numpy as np
from overrides import override
from sklearn.utils.validation import check_is_fitted

from eckity_like.core import clock
from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_integer, check_seconds, refuse
from eckity_like.estimators.classifiers.base import FormulaClassifier, class_weights
from eckity_like.estimators.classifiers.symbolic.grid import Grid, first_rows
from eckity_like.estimators.classifiers.symbolic.search import Limits, Search
from eckity_like.estimators.classifiers.symbolic.writing import write
from eckity_like.estimators.fitting import checked_jobs
from eckity_like.estimators.symbolic.document import ClassifierDocument
from eckity_like.programs.algebra import write_nodes
from eckity_like.programs.formulas import parse_program
from eckity_like.programs.interpreter import Programs
from eckity_like.programs.primitive_set import PrimitiveSet

_MOST_ROWS, _CELLS_PER_SECOND = 200_000, 1e6
_LARGEST = {"max_terms": 2000, "max_factors": 16}


class SymbolicClassifier(FormulaClassifier):
    """Finds a formula for each class's logit, from raw data.

    A formula is a weighted sum of terms, each a product of features, thresholds and ramps. The terms are
    evolved in stages, and cross-validation chooses how many to keep and calibrates the probabilities.

    Parameters
    ----------
    max_time : float, optional
        The seconds after which to settle for the best model so far. A fit that the clock ends does not repeat exactly.
    max_evaluations : int, optional
        The most terms for evolution to try. Its populations are sized to suit. With or without these limits,
        the search ends when held-out rows stop gaining.
    max_terms : int, default=200
        The most terms in a class's formula, beside its intercept.
    max_factors : int, default=6
        The most factors in a term. At 1 the model is additive.
    class_weight : "balanced", dict or None, default="balanced"
        How much each class counts. The probabilities are those of data in which the classes occur in
        proportion to their weight, so by default equally often. None gives those of the data as it is.
    n_jobs : int, optional
        The threads to use; -1 for one per core. The result does not depend on it.
    random_state : int, RandomState or None
        Fixes the fit.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    formulas_ : list of str
        The logit of each of ``classes_``, in the columns' names and units. Their softmax is `predict_proba`.
        Of two classes, the first has the formula 0.
    n_evaluations_ : int
        The terms that evolution tried.

    Examples
    --------
    >>> X = np.random.default_rng(0).integers(10, size=(500, 3))
    >>> model = SymbolicClassifier(random_state=0).fit(X, (X[:, 0] > 6) & (X[:, 2] < 5))
    >>> model.formulas_[1]  # doctest: +ELLIPSIS
    '... * where(x0 > 6.5, 1, 0) * where(x2 <= 4.5, 1, 0) - ...'
    """

    def __init__(
        self,
        *,
        max_time: float | None = None,
        max_evaluations: int | None = None,
        max_terms: int = 200,
        max_factors: int = 6,
        class_weight: Any = "balanced",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.max_time = max_time
        self.max_evaluations = max_evaluations
        self.max_terms = max_terms
        self.max_factors = max_factors
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state

    def to_json(self) -> str:
        """Return the fitted model as versioned JSON, for `from_json`."""
        check_is_fitted(self, "formulas_")
        names = self.feature_names_in_.tolist() if hasattr(self, "feature_names_in_") else None
        labels = np.array(self.classes_.tolist())
        if labels.dtype.kind not in "Uiufb" or self.classes_.dtype.kind in "Mm":
            raise ValueError(f"to_json needs labels that are text, numbers or booleans, not {self.classes_[0]!r}.")
        return ClassifierDocument(self.n_features_in_, names, labels.tolist(), self.formulas_).to_json()

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Rebuild a fitted model from `to_json`, without running any code."""
        try:
            document, model = ClassifierDocument.from_json(text), cls()
            document.describe_features(model)
            model.classes_, primitives = np.array(document.classes), PrimitiveSet((), model._variables())
            model._adopt([Programs.one(primitives, *parse_program(primitives, text)) for text in document.formulas])
        except ValueError as error:
            raise ValueError(f"Cannot load this SymbolicClassifier: {str(error).rstrip('.')}.") from None
        return model

    @override
    def _check_parameters(self) -> None:
        check_seconds(self, "max_time")
        check_integer(self, "max_evaluations", optional=True)
        for name, largest in _LARGEST.items():
            check_integer(self, name)
            if getattr(self, name) > largest:
                refuse(self, name, f"at most {largest}", getattr(self, name))
        checked_jobs(self)

    @override
    def _find_formulas(self, X: Array, y: Array, weights: Array, seed: int) -> Sequence[Programs]:
        budget = self.max_evaluations or math.inf, self.max_time or math.inf
        limits, priors = Limits(self.max_terms, self.max_factors, *budget, clock.now()), np.bincount(y, weights)
        # The search weighs the classes in its own way, and only then shifts the logits to the class weights.
        counts = weights / class_weights(self, self.class_count_)[y]
        counts = np.where(np.abs(counts - np.rint(counts)) < 1e-12 * counts, np.rint(counts), counts)
        # In a short time, a whole search on some rows does better than the start of one on all.
        affordable = _CELLS_PER_SECOND * limits.seconds / (X.shape[1] + 20 * (len(priors) - 1))
        if len(y) > (most := min(max(affordable, 5000), _MOST_ROWS)):
            rows = first_rows(y, most)
            X, y, counts = X[rows], y[rows], counts[rows]
        with ThreadPoolExecutor(threads := checked_jobs(self)) as pool:
            grid = Grid(X, y)
            search = Search(grid, y, counts, limits, seed, pool.map if threads > 1 else map)
            formulas = write(grid, search.run(priors), self._variables())
        self.n_evaluations_, primitives = search.evaluations, PrimitiveSet((), self._variables())
        return [Programs.one(primitives, *write_nodes(primitives, nodes)) for nodes in formulas]

    @override
    def _adopt(self, formulas: Sequence[Programs]) -> None:
        super()._adopt(formulas)
        # Whole numbers lose their ".0". Names in backticks are matched only to be left as they are.
        self.formulas_ = [re.sub(r"(`[^`]*`)|(?<=\d)\.0(?!\d)", r"\1", text) for text in self.formulas_]
