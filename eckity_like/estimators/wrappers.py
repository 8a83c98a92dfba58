"""Any algorithm as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from overrides import override
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from eckity_like.algorithms.simple_evolution import SimpleEvolution
from eckity_like.core.algorithm import Algorithm
from eckity_like.core.arrays import Array
from eckity_like.core.checks import refuse
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.estimators.fitting import seed_from
from eckity_like.estimators.samples import canonical_samples, checked_weights, rows_like_training
from eckity_like.problems.classification import ClassificationEvaluator, fitted_probabilities, probabilities_of_logits
from eckity_like.problems.regression import RegressionEvaluator
from eckity_like.problems.size import innermost
from eckity_like.problems.supervised import SupervisedEvaluator


class _Wrapper(BaseEstimator):
    _evaluator_type: type[SupervisedEvaluator]
    # The training columns' labels, of any kind: scikit-learn keeps only those that are text.
    _labels: list[Any]

    def __init__(self, algorithm: Algorithm | None = None, random_state: Any = None) -> None:
        self.algorithm = algorithm
        self.random_state = random_state

    @override
    def set_params(self, **params: Any) -> Self:
        """Set parameters, nested ones too, such as ``algorithm__population__population_size``."""
        if params.get("algorithm", self.algorithm) is None and any(name.startswith("algorithm__") for name in params):
            params["algorithm"] = self._default_algorithm()
        super().set_params(**params)
        return self

    def _default_algorithm(self) -> Algorithm:
        return SimpleEvolution(Subpopulation(self._evaluator_type()), max_generation=100, progress=False)

    def _evolve(self, X: Array, y: Array, weights: Array) -> None:
        if not isinstance(self.algorithm, Algorithm | None):
            refuse(self, "algorithm", "an Algorithm, such as SimpleEvolution(...)", self.algorithm)
        algorithm = self._default_algorithm() if self.algorithm is None else clone(self.algorithm)
        if self.random_state is not None:
            algorithm.random_seed = seed_from(self.random_state)
        algorithm.progress = bool(algorithm.progress)
        evaluators = [innermost(subpopulation.evaluator) for subpopulation in algorithm.population.sub_populations]
        for evaluator in evaluators:
            self._hand_data(evaluator, X, y, weights)
        best = algorithm.evolve().best_of_run_
        # The first objective is the fit to the data, and predictions should not give that up for another.
        best = algorithm.pareto_front_[0] if algorithm.several_objectives else best
        if not np.isfinite(best.get_pure_fitness()).all():
            raise ValueError("No individual had a finite fitness on this data. Check the evaluator and function_set.")
        for lane in algorithm._run.lanes if algorithm._run else ():
            if isinstance(evaluator := innermost(lane.evaluator), SupervisedEvaluator):
                # A pickled model should not carry its training data.
                evaluator.forget_data()
                lane.attributes.clear()
        self.algorithm_, self.individual_ = algorithm, best

    def _hand_data(self, evaluator: Any, X: Array, y: Array, weights: Array) -> None:
        if not hasattr(evaluator, "set_context"):
            raise TypeError(
                f"{type(self).__name__} hands its data to the evaluator's set_context((X, y)), and {evaluator!r} "
                f"has none. Use {self._evaluator_type.__name__}, or define that method."
            )
        if isinstance(evaluator, SupervisedEvaluator) and not isinstance(evaluator, self._evaluator_type):
            refuse(self, "the evaluator", f"a {self._evaluator_type.__name__} or your own", evaluator)
        if isinstance(evaluator, SupervisedEvaluator) and evaluator.takes_sample_weight():
            X, y, weights = canonical_samples(X, y, weights)
            evaluator.set_context((X, y) if (weights == 1).all() else (X, y, weights))
        elif (weights % 1).any():
            raise ValueError(f"{evaluator!r} cannot weigh samples, so sample_weight must be whole numbers of repeats.")
        else:
            rows = np.arange(len(y)).repeat(weights.astype(int))
            evaluator.set_context((X[rows], y[rows]))
        evaluator.feature_names = self._labels or list(range(X.shape[1]))

    def _as_programs(self) -> Any:
        check_is_fitted(self, "algorithm_")
        if not hasattr(self.individual_, "_as_programs"):
            raise TypeError(f"This {type(self).__name__} evolved a {type(self.individual_).__name__}, not a program.")
        return self.individual_._as_programs()

    def _outputs(self, X: Any) -> Array:
        check_is_fitted(self, "algorithm_")
        X = rows_like_training(self, X)
        outputs = np.asarray(self.individual_.execute(X))
        if outputs.shape[:1] != (len(X),):
            name = type(self.individual_).__name__
            raise TypeError(f"{name}.execute(X) must return a result for each row of X, not shape {outputs.shape}.")
        return outputs


class SKRegressor(RegressorMixin, _Wrapper):
    """An algorithm as a scikit-learn regressor, which predicts with the best individual's ``execute(X)``.

    Parameters
    ----------
    algorithm : Algorithm, optional
        Its evaluator gets the data through ``set_context((X, y))``. By default 100 generations of
        `SimpleEvolution` on a `RegressionEvaluator`.
    random_state : int, RandomState or None
        If given, it overrides the algorithm's seed.

    Attributes
    ----------
    algorithm_ : Algorithm
        The copy of ``algorithm`` that was run.
    individual_ : Individual
        The one that predicts: ``best_of_run_`` or, with several objectives, the best in the first.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 2))
    >>> SKRegressor(random_state=0).fit(X, X[:, 0] * X[:, 1]).predict([[2, 3]]).round(6).tolist()
    [6.0]
    """

    _evaluator_type = RegressionEvaluator

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Run a copy of the algorithm on the data."""
        self._labels = list(getattr(X, "columns", ()))
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        self._evolve(X, y.astype(float), checked_weights(sample_weight, len(y)))
        return self

    def predict(self, X: Any) -> Array:
        """Return the best individual's output for each row."""
        return self._outputs(X).astype(float, copy=False)


class SKClassifier(ClassifierMixin, _Wrapper):
    """An algorithm as a scikit-learn classifier.

    With a `ClassificationEvaluator`, the probabilities are the ones that it fitted. An evaluator of your
    own gets the classes as the numbers 0, 1 and so on, and ``execute(X)`` must give logits: a column per
    class, or for two classes just that of the second.

    Parameters
    ----------
    algorithm : Algorithm, optional
        By default 100 generations of `SimpleEvolution` on a `ClassificationEvaluator`.
    random_state : int, RandomState or None
        If given, it overrides the algorithm's seed.

    Attributes
    ----------
    algorithm_ : Algorithm
        The copy of ``algorithm`` that was run.
    individual_ : Individual
        The one that predicts: ``best_of_run_`` or, with several objectives, the best in the first.
    classes_ : ndarray
        The labels, sorted.
    """

    _evaluator_type = ClassificationEvaluator

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Run a copy of the algorithm on the data."""
        self._labels = list(getattr(X, "columns", ()))
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        weights = checked_weights(sample_weight, len(y))
        self.classes_ = np.unique(y[weights > 0])
        self._evolve(X, y, weights)
        return self

    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each of ``classes_``, for each row."""
        outputs, n_classes = self._outputs(X).astype(float), len(self.classes_)
        lines = self.individual_.fitness.details.get("logits")
        if lines is not None:
            return fitted_probabilities(outputs, lines)
        return probabilities_of_logits(outputs, n_classes)

    def predict(self, X: Any) -> Array:
        """Return the most probable label for each row."""
        chosen = self.predict_proba(X).argmax(axis=1)
        return self.classes_[chosen]

    @override
    def _hand_data(self, evaluator: Any, X: Array, y: Array, weights: Array) -> None:
        numbered = y if isinstance(evaluator, SupervisedEvaluator) else self.classes_.searchsorted(y)
        super()._hand_data(evaluator, X, numbered, weights)
