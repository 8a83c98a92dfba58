"""What the regression and classification evaluators share."""

import inspect
import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, TypeAlias

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array, read_only
from eckity_like.core.checks import check_callable, refuse
from eckity_like.core.company import InCompany
from eckity_like.core.component import bad_result
from eckity_like.core.evaluator import SimpleIndividualEvaluator
from eckity_like.core.fitness import Evaluation
from eckity_like.core.genomes import Genomes, pack
from eckity_like.genomes.tree.creators import HalfCreator
from eckity_like.programs.columns import labels_of
from eckity_like.programs.individual import Program, ProgramGenomes
from eckity_like.programs.interpreter import Programs

# Lexicase selection sees at most this many rows, evenly spread, so that its memory stays bounded.
MOST_CASES = 1024
# The outputs held at once: enough to make NumPy's calls cheap, and few enough to stay in the cache.
_OUTPUTS_AT_A_TIME = 1 << 15

Scored: TypeAlias = tuple[Array, dict[str, Array]]


class SupervisedEvaluator(SimpleIndividualEvaluator):
    """Scores individuals by how well ``execute(X)`` predicts ``y``."""

    X: Any = None
    y: Any = None
    metric: Any = None
    sample_weight: Any = None

    # The data as arrays, and the objects that those were made from.
    _X: Array
    _y: Array
    _weights: Array
    _prepared_from: tuple[Any, ...] = ()

    # The detail that holds what is fitted to each individual's output.
    _fitted: ClassVar[str]

    def __init__(
        self,
        X: Any = None,
        y: Any = None,
        metric: Callable[..., float] | None = None,
        sample_weight: Any = None,
        higher_is_better: bool | None = None,
    ) -> None:
        self.X = X
        self.y = y
        self.metric = metric
        self.sample_weight = sample_weight
        # A subclass may state its direction as a class attribute.
        if higher_is_better is not None:
            self.higher_is_better = higher_is_better

    def set_context(self, context: Sequence[Any]) -> None:
        """Replace the data by ``(X, y)`` or ``(X, y, sample_weight)``."""
        self.X, self.y, self.sample_weight = context if len(context) == 3 else (*context, None)
        self.feature_names, self._prepared_from = None, ()

    def forget_data(self) -> None:
        """Drop the data."""
        self.X = self.y = self.sample_weight = None
        self.__dict__ = self.__getstate__()

    def takes_sample_weight(self) -> bool:
        """Tell whether weights are sure to count. A subclass's own hook may read X and y alone."""
        return self._uses_own_score() and self._metric_takes_weights()

    def _metric_takes_weights(self) -> bool:
        return self.metric is None or "sample_weight" in parameter_names(self.metric)

    @override
    def default_creator(self) -> Any:
        return HalfCreator(init_depth=(1, 3), erc_range=(-2.0, 2.0), max_size=40)

    @override
    def data_columns(self) -> Sequence[Any] | None:
        return labels_of(self.X) if self.feature_names is None else self.feature_names

    @override
    def runs_without_gil(self, genomes: Genomes) -> bool:
        return self.works_in_batches and self.metric is None and not genomes.calls_user_code

    @override
    def start_run(self) -> None:
        super().start_run()
        if hasattr(self.metric, "_score_func"):  # a scorer, which takes an estimator
            refuse(self, "metric", "a function of (y, predictions), such as r2_score", self.metric)
        check_callable(self, "metric")
        self._prepare()

    @override
    def stated_direction(self) -> bool | None:
        if not self._uses_own_score() or (self.metric is not None and self.higher_is_better is not None):
            return self.higher_is_better
        if self.metric is None and self.higher_is_better:
            raise ValueError(f"{type(self).__name__} minimises a loss. higher_is_better=True needs a metric.")
        if self.metric is None:
            return False
        # Ask the metric itself: does it give perfect predictions more than bad ones?
        self._ensure_prepared()
        with np.errstate(all="ignore"):
            scores = map(self._apply_metric, self._perfect_and_poor())
            perfect = next(scores)
            # A squared correlation cannot tell the truth from its mirror image, so there are several tries.
            return next((perfect > poor for poor in scores if _differ(perfect, poor)), None)

    @override
    def evaluate_individual(self, individual: Any) -> Any:
        """Score an individual. One that has been fitted to other data keeps that fit, so test data can be scored."""
        fitness = individual.fitness
        fitted = fitness.details.get(self._fitted)
        # Editing a tree drops its fit. Of other individuals, only a score shows that the fit is still theirs.
        if (
            fitted is None
            or np.isnan(fitted).any()
            or not (isinstance(individual, Program) or fitness.fitness is not None)
        ):
            return super().evaluate_individual(individual)
        self._ensure_prepared()
        with np.errstate(all="ignore"):
            outputs = next(self._outputs(pack([individual])))
            return float(self._score_outputs(outputs, isinstance(individual, Program), np.asarray(fitted)[None])[0][0])

    @override
    def evaluate_batch(self, genomes: Any) -> Any:
        self._ensure_prepared()
        with np.errstate(all="ignore"):
            parts = [
                self._score_outputs(outputs, isinstance(genomes, ProgramGenomes)) for outputs in self._outputs(genomes)
            ]
        details = {name: np.concatenate([part[1][name] for part in parts]) for name in parts[0][1]}
        return Evaluation(np.concatenate([part[0] for part in parts]), details=details)

    @abstractmethod
    def _score_outputs(self, outputs: Array, of_trees: bool, lines: Array | None = None) -> Scored:
        """Return the scores and details for a row of outputs per individual, or for a matrix if each has several.

        ``lines`` are fitted if not given.
        """

    @abstractmethod
    def _prepare_target(self, y: Array) -> tuple[Array, Array]:
        """Return the target as the metric gets it, and as numbers."""

    @abstractmethod
    def _perfect_and_poor(self) -> Iterator[Array]:
        """Yield predictions for the metric: a perfect one, and then poor ones."""

    def _uses_own_score(self) -> bool:
        """Tell whether scores are this class's. A subclass with its own hook may turn them around."""
        hooks = (type(self).evaluate_batch, type(self).evaluate_individual)
        return hooks == (SupervisedEvaluator.evaluate_batch, SupervisedEvaluator.evaluate_individual)

    def _ensure_prepared(self) -> None:
        known = self._prepared_from
        if not (known and known[0] is self.X and known[1] is self.y and known[2] is self.sample_weight):
            self._prepare()

    def _prepare(self) -> None:
        name = type(self).__name__
        if self.X is None or self.y is None:
            raise ValueError(f"{name} has no data. Pass X and y, or fit it through SKRegressor or SKClassifier.")
        labels_of(self.X)
        self._X = np.require(finite_floats(self.X, name, "X"), requirements="A")
        y = np.asarray(self.y)
        y = y[:, 0] if y.shape[1:] == (1,) else y
        if y.shape != (len(self._X),) or not self._X.size:
            raise ValueError(
                f"{name} needs one y for each row of a non-empty X, not the shapes {self._X.shape} and {y.shape}."
            )
        weights = (
            np.ones(len(y)) if self.sample_weight is None else finite_floats(self.sample_weight, name, "sample_weight")
        )
        if weights.shape != y.shape or weights.min() < 0 or not weights.any():
            raise ValueError(f"{name}: sample_weight must be {len(y)} non-negative numbers, not all zero.")
        if self.sample_weight is not None and not self._metric_takes_weights():
            raise ValueError(f"{name}: sample_weight needs a metric that has a sample_weight parameter.")
        if not weights.all():  # a row that does not count must not make a score NaN either
            self._X, y, weights = self._X[weights > 0], y[weights > 0], weights[weights > 0]
        self._given_weights, self._weights = weights, weights / weights.sum()
        self._cases = np.unique(np.linspace(0, len(y) - 1, MOST_CASES).round().astype(int))
        self._truth, self._y = self._prepare_target(y)
        self._labels = list(self.data_columns() or ())
        self._prepared_from = (self.X, self.y, self.sample_weight)

    def _positions(self, programs: Programs) -> Array:
        return programs.primitives.columns.positions(self._labels, hasattr(self.X, "columns"))

    def _outputs(self, genomes: Genomes) -> Iterator[Array]:
        if not isinstance(genomes, ProgramGenomes):
            if isinstance(genomes, InCompany):
                raise TypeError(
                    f"{type(self).__name__} scores one individual, not a team. For several formulas, use "
                    "MultiTreeCreator, LogitEvaluator or a function of your own."
                )
            for individual in genomes:
                outputs = np.array(individual.execute(read_only(self._X)), float)
                if outputs.shape != self._y.shape:
                    raise bad_result(individual, "execute", "one number per row of X", f"shape {outputs.shape}")
                yield outputs[None]
            return
        programs = genomes.programs
        positions = self._positions(programs)
        step = max(1, _OUTPUTS_AT_A_TIME // len(self._y))
        if programs.n_outputs > 1:  # a fit takes more calls, which need sharing among more programs
            step = max(1, 4 * _OUTPUTS_AT_A_TIME // (len(self._y) * programs.n_outputs))
        for first in range(0, len(programs), step):
            outputs = programs.between(first, first + step).outputs(self._X, positions)
            yield outputs if programs.n_outputs == 1 else outputs.reshape(-1, programs.n_outputs, len(self._y))

    def _apply_metric(self, predictions: Array) -> float:
        weights = {} if self.sample_weight is None else {"sample_weight": read_only(self._given_weights)}
        return float(self.metric(read_only(self._truth), predictions, **weights))

    @property
    def _sklearn_metric(self) -> str | None:
        """The name of the metric, if it is scikit-learn's. Those spend far longer on checks than on sums."""
        from_sklearn = str(getattr(self.metric, "__module__", "")).startswith("sklearn.metrics")
        return getattr(self.metric, "__name__", None) if from_sklearn else None

    def __getstate__(self) -> dict[str, Any]:
        # The arrays are made again where they are needed, so that the data travels and is stored only once.
        return {name: value for name, value in vars(self).items() if name not in _DERIVED}


_DERIVED = {"_X", "_y", "_truth", "_weights", "_given_weights", "_prepared_from", "_table", "_precise"}


def _differ(first: float, second: float) -> bool:
    return not (math.isnan(first) or math.isnan(second) or math.isclose(first, second))


def finite_floats(values: Any, owner: str, name: str) -> Array:
    """Convert data to float64, refusing text and missing values."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("it is complex")
        array = np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{owner}: {name} must hold real numbers only ({error}). Encode or drop the rest.") from None
    if array.size and not (np.isfinite(array.min()) and np.isfinite(array.max())):
        place = np.argwhere(~np.isfinite(array))[0].tolist()
        raise ValueError(f"{owner}: {name}{place} is NaN or infinite. Drop or impute such values.")
    return array


def parameter_names(function: Callable[..., Any]) -> list[str]:
    """Return the names of a function's parameters, or none if it hides them."""
    try:
        return list(inspect.signature(function).parameters)
    except ValueError:
        return []
