"""Symbolic regression with no tuning."""

import math
import re
from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_choice, check_integer, check_seconds, refuse
from eckity_like.core.progress import Bar, progress_bar
from eckity_like.estimators.fitting import checked_jobs, seed_from
from eckity_like.estimators.samples import canonical_samples, checked_weights, rows_like_training
from eckity_like.estimators.symbolic.document import Document
from eckity_like.estimators.symbolic.losses import Loss
from eckity_like.estimators.symbolic.search import Search, Settings
from eckity_like.programs import export
from eckity_like.programs.algebra import Nodes, read_nodes, write_nodes
from eckity_like.programs.columns import variable_names
from eckity_like.programs.formulas import format_program, parse_program
from eckity_like.programs.interpreter import Programs
from eckity_like.programs.primitive_set import PrimitiveSet
from eckity_like.programs.primitives import Primitive

DEFAULT_FUNCTIONS = ("add", "sub", "mul", "div", "square", "sqrt", "exp", "log", "sin", "cos", "tanh", "pow")
DEFAULT_EVALUATIONS = 50_000
# Beyond this factor from 1, squared errors leave the range of float64.
_TARGET_RANGE = 1e130


class SymbolicRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Finds a short formula that predicts the target, from raw data.

    Parameters
    ----------
    max_time : float, optional
        The seconds to search for. A fit that the clock ends does not repeat exactly.
    max_evaluations : int, optional
        The most formulas to try for each output. With neither limit it is 50,000, or fewer for few rows.
        The search also ends when the fit is exact.
    max_size : int, default=64
        The most nodes in a formula: variables, constants and operations.
    function_set : list of str or callable, optional
        By default add, sub, mul, div, square, sqrt, exp, log, sin, cos, tanh and pow. Formulas may always
        add terms and multiply by constants.
    loss : {"squared_error", "absolute_error"} or callable, default="squared_error"
        A function takes ``(y, predictions)`` and returns the loss of each row, or their mean.
    initial_formulas : list of str, optional
        Formulas to start from, in the columns' names. Their constants are fitted again.
    warm_start : bool, default=False
        Whether ``fit`` also starts from the formulas of the last fit.
    n_jobs : int, optional
        The threads to use; -1 for one per core. The result does not depend on it.
    random_state : int, RandomState or None
        Fixes the fit.
    progress : bool, default=False
        Whether to draw a progress bar.

    Attributes
    ----------
    formula_ : str or list of str
        The chosen formula, in the columns' names and units; one for each output if there are several.
    pareto_front_ : DataFrame
        The ``size``, training ``loss`` and ``formula`` of the best formula of each size, and with several
        outputs its ``output``. `predict` and the exports take the number of any row.
    best_row_ : int or list of int
        The row of the chosen formula.
    n_evaluations_ : int
        The formulas that were tried.

    Examples
    --------
    >>> frame = pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (100, 2)), columns=["mass", "speed"])
    >>> SymbolicRegressor(random_state=0).fit(frame, frame.mass * frame.speed**2 / 2).formula_
    '0.5 * mass * speed**2'
    """

    _n_fits: int

    def __init__(
        self,
        *,
        max_time: float | None = None,
        max_evaluations: int | None = None,
        max_size: int = 64,
        function_set: Sequence[Any] | None = None,
        loss: Any = "squared_error",
        initial_formulas: Sequence[str] | None = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        progress: bool = False,
    ) -> None:
        self.max_time = max_time
        self.max_evaluations = max_evaluations
        self.max_size = max_size
        self.function_set = function_set
        self.loss = loss
        self.initial_formulas = initial_formulas
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for a formula for ``y``, or one for each of its columns."""
        self._check_parameters()
        loss, warm = Loss(self.loss), self.warm_start and hasattr(self, "pareto_front_")
        if not warm:
            # If this fit fails, the last one's formulas must not be left to run on other columns.
            for name in ("pareto_front_", "formula_", "best_row_", "n_evaluations_"):
                self.__dict__.pop(name, None)
        X, y = validate_data(self, X, y, reset=not warm, dtype=np.float64, y_numeric=True, multi_output=True)
        flat, targets = y.ndim == 1, np.asarray(y, float).reshape(len(y), -1)
        if warm and targets.shape[1] != (before := len(self._document.chosen)):
            raise ValueError(f"warm_start needs the {before} output(s) of the last fit, and y has {targets.shape[1]}.")
        X, targets, weights = canonical_samples(X, targets, checked_weights(sample_weight, len(y)))
        _check_targets(targets)
        primitives = self._primitive_set()
        starts = [self._read(primitives, formula) for formula in self.initial_formulas or ()]
        seed = seed_from(self.random_state)
        n_outputs, chosen, evaluations = targets.shape[1], [], 0
        rows: list[dict[str, Any]] = []
        # BLAS only meets small matrices here. With one thread it is faster, and gives the same bits everywhere.
        with progress_bar(self.progress, 0) as bar, threadpool_limits(1), np.errstate(all="ignore"):
            for output, target in enumerate(np.ascontiguousarray(targets.T)):
                loss.check(target)
                report = partial(_report, bar, output, n_outputs)
                settings = Settings(
                    primitives, loss, self.max_size, *self._budget(len(target), n_outputs), checked_jobs(self), report
                )
                earlier = self._earlier_formulas(primitives, output) if warm else []
                search = Search(settings, X, target, weights, [seed, output, self._n_fits if warm else 0])
                front, place = search.run([*starts, *earlier])
                chosen.append(len(rows) + place)
                rows += [{"output": output, "loss": fit.loss, "formula": _text(primitives, fit.nodes)} for fit in front]
                evaluations += search.evaluations
                report(1, "done")
        names = self.feature_names_in_.tolist() if hasattr(self, "feature_names_in_") else None
        self._adopt(primitives, Document(X.shape[1], names, *_function_names(primitives), flat, rows, chosen))
        self.n_evaluations_, self._n_fits = evaluations, self._n_fits + 1 if warm else 1
        return self

    def predict(self, X: Any, row: int | None = None) -> Array:
        """Compute the chosen formula, or the one in a ``row`` of ``pareto_front_``."""
        programs = self._programs(row)
        X = rows_like_training(self, X)
        outputs = [program.outputs(X, np.arange(X.shape[1]))[0] for program in programs]
        return outputs[0] if self._is_flat(row) else np.column_stack(outputs)

    def to_sympy(self, row: int | None = None) -> Any:
        """Return the formula as a SymPy expression, or a list of them for several outputs."""
        return export.one_or_all(list(map(export.to_sympy, self._programs(row))))

    def to_latex(self, row: int | None = None, digits: int | None = None) -> Any:
        """Return the formula as LaTeX, or a list for several outputs, with constants rounded to ``digits`` if given."""
        return export.one_or_all([export.to_latex(program, digits) for program in self._programs(row)])

    def to_python(self, row: int | None = None) -> str:
        """Return the source of a module that needs only NumPy, whose ``predict(X)`` gives what ours does."""
        programs = self._programs(row)
        named = self._document.feature_names == programs[0].primitives.columns.names
        return export.to_python(programs, self._is_flat(row), named)

    def to_json(self) -> str:
        """Return the fitted model as versioned JSON, for `from_json`."""
        check_is_fitted(self, "pareto_front_")
        return self._document.to_json()

    @classmethod
    def from_json(cls, text: str, function_set: Sequence[Any] | None = None) -> Self:
        """Rebuild a fitted model from `to_json`, without running any code.

        Parameters
        ----------
        text : str
            The JSON.
        function_set : list, optional
            Needed if the model was fitted with functions of your own, which are found in it by name.
        """
        try:
            document = Document.from_json(text)
            symbols = PrimitiveSet(function_set or (), ()).symbols
            given = {symbol.name: symbol.value for symbol in symbols if symbol.active}
            # A built-in function may have the same name as a missing one, and would silently stand in for it.
            if missing := [name for name in document.own_functions if name not in given]:
                raise ValueError(f"it was fitted with your own functions {missing}, so pass them as function_set")
            model = cls(function_set=[*document.functions, *(given[name] for name in document.own_functions)])
            document.describe_features(model)
            model._adopt(model._primitive_set(), document)
        except ValueError as error:
            raise ValueError(f"Cannot load this SymbolicRegressor: {str(error).rstrip('.')}.") from None
        model._n_fits = 1
        return model

    def _as_programs(self) -> tuple[Sequence[Programs], bool]:
        return self._programs(None), self._is_flat(None)

    def _check_parameters(self) -> None:
        check_seconds(self, "max_time")
        check_integer(self, "max_evaluations", optional=True)
        check_integer(self, "max_size")
        if self.max_size > 1000:
            refuse(self, "max_size", "at most 1000", self.max_size)
        check_choice(self, "warm_start", True, False)
        check_choice(self, "progress", True, False, None)
        checked_jobs(self)
        formulas = self.initial_formulas
        if formulas is not None and not (
            isinstance(formulas, (list, tuple)) and all(isinstance(f, str) for f in formulas)
        ):
            refuse(self, "initial_formulas", "a list of formulas as text", formulas)
        if self.function_set is not None and not (isinstance(self.function_set, (list, tuple)) and self.function_set):
            refuse(self, "function_set", "a list of functions or their names", self.function_set)

    def _primitive_set(self) -> PrimitiveSet:
        names = variable_names(list(getattr(self, "feature_names_in_", range(self.n_features_in_))))
        return PrimitiveSet(self.function_set or DEFAULT_FUNCTIONS, names)

    def _budget(self, n_rows: int, n_outputs: int) -> tuple[float, float]:
        """Return the evaluations and the seconds for each output."""
        evaluations: float = self.max_evaluations or math.inf
        if self.max_evaluations is None and self.max_time is None:
            # A long search on few rows only finds formulas that fit their noise.
            evaluations = min(DEFAULT_EVALUATIONS, 4000 + 250 * n_rows)
        return evaluations, (self.max_time or math.inf) / n_outputs

    def _read(self, primitives: PrimitiveSet, formula: str) -> Nodes:
        nodes = read_nodes(primitives, *parse_program(primitives, formula))
        if len(nodes) > self.max_size:
            raise ValueError(
                f"The starting formula {formula[:80]!r} has {len(nodes)} nodes. Raise max_size={self.max_size}."
            )
        return nodes

    def _earlier_formulas(self, primitives: PrimitiveSet, output: int) -> list[Nodes]:
        """Return those formulas of the last fit that the present size limit and function set allow."""
        old = self._front[0].primitives
        dropped = _functions_of(old).keys() - _functions_of(primitives).keys() - {"f_add", "f_sub", "f_mul", "f_neg"}
        return [
            nodes
            for row, program in zip(self._document.front, self._front, strict=True)
            if row["output"] == output and dropped.isdisjoint(old.symbols[code].name for code in program.codes)
            if len(nodes := read_nodes(primitives, *parse_program(primitives, row["formula"]))) <= self.max_size
        ]

    def _adopt(self, primitives: PrimitiveSet, document: Document) -> None:
        """Become the model that a document states. Predictions come from its text, so the two cannot differ."""
        parsed = [parse_program(primitives, row["formula"]) for row in document.front]
        self._front = [Programs.one(primitives, codes, values) for codes, values in parsed]
        self._document, chosen = document, list(document.chosen)
        front = pd.DataFrame(document.front).assign(size=[len(codes) for codes, _ in parsed])
        self.pareto_front_ = front[["output"] * (len(chosen) > 1) + ["size", "loss", "formula"]]
        self.best_row_ = export.one_or_all(chosen)
        self.formula_ = export.one_or_all([document.front[row]["formula"] for row in chosen])

    def _programs(self, row: int | None) -> list[Programs]:
        check_is_fitted(self, "pareto_front_")
        if row is None:
            return [self._front[chosen] for chosen in self._document.chosen]
        if not isinstance(row, (int, np.integer)) or not -len(self._front) <= row < len(self._front):
            refuse(self, "row", f"a row of pareto_front_, from 0 to {len(self._front) - 1}", row)
        return [self._front[row]]

    def _is_flat(self, row: int | None) -> bool:
        return row is not None or self._document.one_dimensional


def _check_targets(targets: Array) -> None:
    sizes = np.abs(targets).max(axis=0)
    if not ((sizes == 0) | ((sizes >= 1 / _TARGET_RANGE) & (sizes <= _TARGET_RANGE))).all():
        raise ValueError(f"y must be finite, and its largest magnitude within {_TARGET_RANGE:g} times 1. Rescale it.")


def _functions_of(primitives: PrimitiveSet) -> dict[str, Any]:
    return {symbol.name: symbol.value for symbol in primitives.functions}


def _function_names(primitives: PrimitiveSet) -> tuple[list[str], list[str]]:
    """Return the names of the built-in functions in use, and those of the user's own."""
    functions = _functions_of(primitives)
    built_in = [name for name, function in functions.items() if isinstance(function, Primitive)]
    return built_in, [name for name in functions if name not in built_in]


def _text(primitives: PrimitiveSet, nodes: Nodes) -> str:
    """Write a formula, with x**3 for x**3.0. Names in backticks are matched only to be left as they are."""
    text = format_program(primitives, *write_nodes(primitives, nodes))[0]
    return re.sub(r"(`[^`]*`)|(\*\*\d+)\.0(?!\d)", r"\1\2", text)


def _report(bar: Bar | None, output: int, n_outputs: int, share: float, caption: str) -> None:
    if bar is not None:
        bar.draw((output + share) / n_outputs, caption)
