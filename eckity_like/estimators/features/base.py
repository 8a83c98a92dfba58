"""What the estimators that construct features share: their formulas, and running and exporting them."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_integer, check_seconds, refuse
from eckity_like.estimators.fitting import checked_jobs
from eckity_like.estimators.samples import rows_like_training
from eckity_like.programs import export
from eckity_like.programs.algebra import Nodes, write_nodes
from eckity_like.programs.columns import variable_names
from eckity_like.programs.formulas import format_program
from eckity_like.programs.interpreter import Programs
from eckity_like.programs.primitive_set import PrimitiveSet
from eckity_like.programs.primitives import BY_NAME

# These are defined for every number, and have no poles.
SAFE_FUNCTIONS = ("add", "sub", "mul", "aq", "square", "sin", "cos", "tanh", "abs", "max", "min", "f_sqrt")
MOST_COMPONENTS = 200


class FormulaFeatures(TransformerMixin, BaseEstimator):
    """An estimator whose `transform` computes a formula for each output column.

    Attributes
    ----------
    formulas_ : list of str
        The formulas, in the columns' names and units.
    """

    function_set: Sequence[Any] | None
    max_time: float | None
    n_jobs: int | None
    _formulas: list[Programs]

    def transform(self, X: Any) -> Any:
        """Return the value of each of ``formulas_``, as a column."""
        return self._features(X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the formulas. After a fit on an array, ``input_features`` may give the columns other names."""
        check_is_fitted(self, "formulas_")
        if input_features is None:
            return np.array(self.formulas_, object)
        names = list(input_features)
        if hasattr(self, "feature_names_in_") and names != self.feature_names_in_.tolist():
            raise ValueError("input_features is not equal to feature_names_in_")
        if len(names) != self.n_features_in_:
            raise ValueError(
                f"input_features should have length equal to number of features ({self.n_features_in_}), "
                f"got {len(names)}"
            )
        renamed = PrimitiveSet((), variable_names(names))
        return np.array([format_program(renamed, f.codes, f.values)[0] for f in self._formulas], object)

    def to_sympy(self) -> list[Any]:
        """Return each feature as a SymPy expression."""
        check_is_fitted(self, "formulas_")
        return list(map(export.to_sympy, self._formulas))

    def to_latex(self, digits: int | None = None) -> list[str]:
        """Return each feature as LaTeX, with constants rounded to ``digits`` if given."""
        check_is_fitted(self, "formulas_")
        return [export.to_latex(formula, digits) for formula in self._formulas]

    def to_python(self) -> str:
        """Return the source of a module that needs only NumPy, whose ``transform(X)`` gives what ours does."""
        check_is_fitted(self, "formulas_")
        named = list(getattr(self, "feature_names_in_", ())) == self._variables()
        return export.to_python(self._formulas, False, named, "transform")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "formulas_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _as_programs(self) -> tuple[Sequence[Programs], bool]:
        check_is_fitted(self, "formulas_")
        return self._formulas, False

    def _features(self, X: Any) -> Array:
        check_is_fitted(self, "formulas_")
        X = rows_like_training(self, X)
        return np.concatenate([formula.outputs(X, np.arange(X.shape[1])) for formula in self._formulas]).T

    def _start_fit(self) -> None:
        """Forget the last fit, whose formulas must not run on other columns, and check the shared parameters."""
        self.__dict__.pop("formulas_", None)
        check_seconds(self, "max_time")
        check_integer(self, "generations", optional=True)
        check_integer(self, "population_size", 2)
        checked_jobs(self)

    def _check_count(self, name: str) -> None:
        check_integer(self, name, optional=True)
        if (getattr(self, name) or 0) > MOST_COMPONENTS:
            refuse(self, name, f"at most {MOST_COMPONENTS}", getattr(self, name))

    def _functions(self, default: Sequence[str]) -> list[Any]:
        given, safe = default if self.function_set is None else self.function_set, [BY_NAME[n] for n in SAFE_FUNCTIONS]
        found = [BY_NAME.get(f) if isinstance(f, str) else f for f in given] if isinstance(given, (list, tuple)) else []
        if not found or any(function not in safe for function in found):
            refuse(self, "function_set", f"a list of functions without poles, out of {list(SAFE_FUNCTIONS)}", given)
        return list(dict.fromkeys([BY_NAME["add"], BY_NAME["mul"], *found]))

    @contextmanager
    def _threads(self) -> Iterator[Any]:
        """Give a ``map`` that uses ``n_jobs`` threads. BLAS gets one: it is faster here, and gives the same bits."""
        threads = checked_jobs(self)

        def spread(function: Any, items: Any) -> Any:
            # Each thread has its own setting for NumPy's warnings.
            return pool.map(np.errstate(all="ignore")(function), items)

        with ThreadPoolExecutor(threads) as pool, threadpool_limits(1), np.errstate(all="ignore"):
            yield spread if threads > 1 else map

    def _variables(self) -> list[str]:
        return variable_names(list(getattr(self, "feature_names_in_", range(self.n_features_in_))))

    def _adopt(self, primitives: PrimitiveSet, formulas: Sequence[Nodes]) -> None:
        self._formulas = [Programs.one(primitives, *write_nodes(primitives, nodes)) for nodes in formulas]
        self.formulas_ = [format_program(primitives, f.codes, f.values)[0] for f in self._formulas]
