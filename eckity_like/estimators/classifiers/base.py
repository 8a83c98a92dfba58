"""What the classifiers with one formula per class share: taking in data, predicting and exporting."""

from abc import ABCMeta, abstractmethod
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from eckity_like.core.arrays import Array
from eckity_like.core.checks import refuse
from eckity_like.estimators.fitting import seed_from
from eckity_like.estimators.samples import canonical_samples, checked_weights, rows_like_training
from eckity_like.problems.classification import probabilities_of_logits
from eckity_like.programs import export
from eckity_like.programs.columns import variable_names
from eckity_like.programs.formulas import format_outputs
from eckity_like.programs.interpreter import Programs


class FormulaClassifier(ClassifierMixin, BaseEstimator, metaclass=ABCMeta):
    """A classifier that has a formula for each class, and predicts the class whose formula is largest.

    A subclass has the parameters ``class_weight`` and ``random_state``, and defines `_find_formulas`.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    class_count_ : ndarray
        The training samples of each class, by their ``sample_weight``.
    formulas_ : list of str
        The formula of each of ``classes_``, in the features as they were given.
    """

    class_weight: Any
    random_state: Any
    _formulas: Sequence[Programs]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for a formula for each class."""
        self._check_parameters()
        # If this fit fails, the last one's formulas must not be left to run on other columns.
        self.__dict__.pop("formulas_", None)
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        X, y, counts = canonical_samples(X, y, checked_weights(sample_weight, len(y)))
        self.classes_, numbers = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"{type(self).__name__} needs two or more classes, and y has one class.")
        seed = seed_from(self.random_state)
        self.class_count_ = np.bincount(numbers, counts)
        weights = counts * class_weights(self, self.class_count_)[numbers]
        # BLAS only meets small matrices here. With one thread it is faster, and gives the same bits everywhere.
        with threadpool_limits(1):
            self._adopt(self._find_formulas(X, numbers, weights, seed))
        return self

    def predict_logits(self, X: Any) -> Array:
        """Return the value of each class's formula, as a column."""
        check_is_fitted(self, "formulas_")
        X = rows_like_training(self, X)
        return np.concatenate([formula.outputs(X, np.arange(X.shape[1])) for formula in self._formulas]).T

    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each of ``classes_``, for each row."""
        logits = self.predict_logits(X)
        return probabilities_of_logits(logits, len(self.classes_))

    def predict(self, X: Any) -> Array:
        """Return the most probable label for each row."""
        chosen = self.predict_proba(X).argmax(axis=1)
        return self.classes_[chosen]

    def to_sympy(self) -> list[Any]:
        """Return each class's formula as a SymPy expression."""
        check_is_fitted(self, "formulas_")
        return list(map(export.to_sympy, self._formulas))

    def to_latex(self, digits: int | None = None) -> list[str]:
        """Return each class's formula as LaTeX, with constants rounded to ``digits`` if given."""
        check_is_fitted(self, "formulas_")
        return [export.to_latex(formula, digits) for formula in self._formulas]

    def to_python(self) -> str:
        """Return the source of a module that needs only NumPy, with our ``predict(X)`` and ``predict_logits(X)``."""
        check_is_fitted(self, "formulas_")
        named = list(getattr(self, "feature_names_in_", ())) == self._variables()
        labels = [label if isinstance(label, (str, int, float)) else str(label) for label in self.classes_.tolist()]
        return (
            f"{export.to_python(self._formulas, False, named, 'predict_logits')}\n\n"
            "def predict(X):\n"
            f"    return np.array({labels!r})[np.nan_to_num(predict_logits(X)).argmax(axis=1)]\n"
        )

    @abstractmethod
    def _find_formulas(self, X: Array, y: Array, weights: Array, seed: int) -> Sequence[Programs]:
        """Return a program for each class, on the `_variables` in order.

        ``y`` numbers the classes from 0, each of which occurs. The rows are distinct and as good as shuffled.
        The weights are positive, include the class weights, and sum to the number of samples.
        """

    def _check_parameters(self) -> None:
        """Refuse wrong parameters, before any data is read."""

    def _as_programs(self) -> tuple[Sequence[Programs], bool]:
        check_is_fitted(self, "formulas_")
        return self._formulas, False

    def _variables(self) -> list[str]:
        return variable_names(list(getattr(self, "feature_names_in_", range(self.n_features_in_))))

    def _adopt(self, formulas: Sequence[Programs]) -> None:
        self._formulas = formulas
        self.formulas_ = ["\n".join([*steps, text]) for steps, ((text, _),) in map(format_outputs, formulas)]


def class_weights(classifier: Any, counts: Array) -> Array:
    """Return the factor for each of a classifier's ``classes_`` by its ``class_weight``, keeping the total weight."""
    given, labels = classifier.class_weight, classifier.classes_.tolist()
    if isinstance(given, Mapping):
        valid = all(isinstance(weight, Real) and 0 < float(weight) < np.inf for weight in given.values())
        # A fold may lack a class, so an unknown label is a mistake only if a known one is missing too.
        if not valid or (given.keys() - labels and labels - given.keys()):
            refuse(classifier, "class_weight", f"a positive number for any of the labels {labels}", given)
        factors = np.array([given.get(label, 1) for label in labels], float)
    elif given is None or (isinstance(given, str) and given == "balanced"):
        factors = 1 / counts if given else np.ones(len(counts))
    else:
        refuse(classifier, "class_weight", '"balanced", None, or a dict from label to weight', given)
    return np.asarray(factors * counts.sum() / (factors * counts).sum())
