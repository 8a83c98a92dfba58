"""Symbolic regression as a fitness."""

import threading
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_choice
from eckity_like.core.fitness import Evaluation
from eckity_like.core.genomes import Genomes
from eckity_like.problems.supervised import Scored, SupervisedEvaluator, finite_floats
from eckity_like.programs.individual import ProgramGenomes
from eckity_like.programs.interpreter import Programs
from eckity_like.programs.least_squares import SearchTable, fit_lines
from eckity_like.programs.mixing import apply_models, fit_sums
from eckity_like.programs.precise_errors import PreciseTable

# The metrics that follow from the mean of a power of the errors.
_ERROR_POWERS = {"mean_squared_error": 2, "root_mean_squared_error": 2, "r2_score": 2, "mean_absolute_error": 1}
# Targets beyond these spreads need outputs whose squares float32 cannot hold.
_LEAST_SPREAD, _MOST_SPREAD = 1e-12, 1e12
_building = threading.Lock()


class RegressionEvaluator(SupervisedEvaluator):
    """Scores a tree by its mean squared error, after fitting a slope and an intercept to its output.

    The two belong to the individual: ``execute`` and the printed formula include them. A program with several
    outputs gets a slope for each, which is 0 for an output that adds nothing to those before it.

    Parameters
    ----------
    X : array-like or DataFrame of shape (n_samples, n_features), optional
        The features. `SKRegressor` supplies the data if it is left out.
    y : array-like of shape (n_samples,), optional
        The target.
    metric : callable, optional
        ``metric(y, predictions)``, in place of the mean squared error.
    sample_weight : array-like of shape (n_samples,), optional
        How much each row counts.
    linear_scaling : bool, optional
        Whether to fit the slope and intercept. By default only if there is no ``metric``, or several outputs.
    higher_is_better : bool, optional
        The direction of ``metric``. By default it is found by trying the metric on perfect predictions.

    Examples
    --------
    >>> import eckity_like as ek
    >>> evaluator = RegressionEvaluator([[0], [1], [2]], [1, 3, 5])
    >>> tree = ek.Tree.parse("x0")
    >>> round(evaluator.evaluate_individual(tree), 9), np.round(tree.scaling, 9).tolist()
    (0.0, [2.0, 1.0])
    """

    linear_scaling: bool | None = None
    _fitted: ClassVar[str] = "scaling"
    _table: SearchTable | None = None
    _precise: PreciseTable | None = None

    def __init__(
        self,
        X: Any = None,
        y: Any = None,
        metric: Callable[..., float] | None = None,
        sample_weight: Any = None,
        linear_scaling: bool | None = None,
        higher_is_better: bool | None = None,
    ) -> None:
        super().__init__(X, y, metric, sample_weight, higher_is_better)
        self.linear_scaling = linear_scaling

    @override
    def start_run(self) -> None:
        check_choice(self, "linear_scaling", True, False, None)
        super().start_run()

    @property
    def _scaled(self) -> bool:
        return self.metric is None if self.linear_scaling is None else self.linear_scaling

    @property
    def _error_power(self) -> int | None:
        if self.metric is None:
            return 2
        # scikit-learn has rules of its own for the R2 of a constant target.
        return _ERROR_POWERS.get(self._sklearn_metric or "") if self._variance else None

    def _from_mean_errors(self, errors: Array) -> Array:
        if self._sklearn_metric == "r2_score":
            return 1 - errors / self._variance
        return np.sqrt(errors) if self._sklearn_metric == "root_mean_squared_error" else errors

    @override
    def _evaluate_for_search(self, genomes: Genomes) -> Any:
        with _building:
            self._ensure_prepared()
        fusable = isinstance(genomes, ProgramGenomes) and not genomes.calls_user_code and self._error_power == 2
        in_range = _LEAST_SPREAD**2 < self._variance < _MOST_SPREAD**2
        if not (fusable and in_range and self._uses_own_score()) or self.report_case_errors:
            return self.evaluate_batch(genomes)
        assert isinstance(genomes, ProgramGenomes)
        if (programs := genomes.programs).n_outputs > 1:
            return self.evaluate_batch(genomes)
        if not self.may_estimate:
            return self._evaluate_precisely(genomes, programs)
        with _building:
            table = self._table = self._table or SearchTable(self._X, self._y, self._weights)
        errors, lines = table.estimate(programs, self._positions(programs), self._scaled)
        details = {"estimated": np.ones(len(errors))} | ({"scaling": lines} if self._scaled else {})
        # Near a perfect fit the estimate is all rounding, and progress would stop.
        close = (errors <= 8 * table.resolution).nonzero()[0]
        scores = self._from_mean_errors(errors)
        if len(close):
            exact = self.evaluate_batch(genomes.take(close))
            scores[close], details["estimated"][close] = exact.fitness, 0
            lines[close] = exact.details.get("scaling", np.nan)
        return Evaluation(scores, details=details)

    def _evaluate_precisely(self, genomes: Genomes, programs: Programs) -> Any:
        if self._precise is None:
            with _building:
                self._precise = self._precise or PreciseTable(self._X, self._y, self._weights)
        scaled = self._scaled
        errors, lines, n_unsure = self._precise.errors(programs, self._positions(programs), scaled)
        scores = errors if self.metric is None else self._from_mean_errors(np.abs(errors))
        if n_unsure:
            unsure = (errors < 0).nonzero()[0]
            exact = self.evaluate_batch(genomes.take(unsure))
            scores[unsure], lines[unsure] = exact.fitness, exact.details.get("scaling", np.nan)
        return Evaluation(scores, details={"scaling": lines}) if scaled else scores

    @override
    def _score_outputs(self, outputs: Array, of_trees: bool, lines: Array | None = None) -> Scored:
        details = {}
        if self.linear_scaling and not of_trees:
            raise ValueError("RegressionEvaluator: linear_scaling=True works on trees only.")
        if outputs.ndim == 3:
            if self.linear_scaling is False:
                raise ValueError(
                    f"RegressionEvaluator: programs of {outputs.shape[1]} outputs need linear_scaling, "
                    "which sums them to one prediction."
                )
            if lines is None:
                details["scaling"] = lines = fit_sums(outputs, self._y, self._weights)
            outputs = apply_models(outputs, lines[:, :, None])[:, 0]
        else:
            if lines is None and self._scaled and of_trees:
                details["scaling"] = lines = fit_lines(outputs, self._y, self._weights)
            if lines is not None:
                outputs *= lines[:, :1]
                outputs += lines[:, -1:]
        if self.report_case_errors:
            details["case_errors"] = np.abs(outputs[:, self._cases] - self._y[self._cases])
        if self._error_power is None:
            return np.array([self._metric_or_nan(row) for row in outputs]), details
        outputs -= self._y
        (np.square if self._error_power == 2 else np.abs)(outputs, out=outputs)
        errors = np.einsum("ij,j->i", outputs, self._weights)
        return np.where(np.isfinite(errors), self._from_mean_errors(errors), np.nan), details

    def _metric_or_nan(self, predictions: Array) -> float:
        try:
            return self._apply_metric(predictions) if np.isfinite(predictions).all() else np.nan
        except ValueError:
            # scikit-learn's deviances and log errors refuse predictions outside their domain.
            if self._sklearn_metric is None or predictions.min() > 0:
                raise
            return np.nan

    @override
    def _prepare_target(self, y: Array) -> tuple[Array, Array]:
        y = np.ascontiguousarray(finite_floats(y, type(self).__name__, "y"))
        self._table = self._precise = None
        with np.errstate(over="ignore"):
            deviations = y - np.average(y, weights=self._weights)
            self._variance = float(np.average(deviations**2, weights=self._weights)) if np.ptp(y) else 0.0
        return y, y

    @override
    def _perfect_and_poor(self) -> Iterator[Array]:
        y, step = self._y, 0.1 * np.ptp(self._y) or 0.1
        yield y.copy()
        yield y.max() + y.min() - y + step
        yield np.random.default_rng(0).permutation(y) + step
