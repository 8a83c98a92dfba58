"""The tree GP that the SyRBo paper boosts."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import mean_absolute_error
from sklearn.utils.validation import check_is_fitted, validate_data

from eckity_like.algorithms.simple_evolution import SimpleEvolution
from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_integer, check_number
from eckity_like.core.one_of import OneOf
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.estimators.boosting.formula import OneFormula
from eckity_like.estimators.fitting import checked_jobs, seed_from
from eckity_like.estimators.samples import canonical_samples, centres_and_scales, checked_weights, rows_like_training
from eckity_like.genomes.tree.creators import HalfCreator
from eckity_like.genomes.tree.operators import HoistMutation, PointMutation, SubtreeCrossover, SubtreeMutation
from eckity_like.problems.regression import RegressionEvaluator
from eckity_like.programs.composition import assemble, followed_by, on_raw_features
from eckity_like.programs.interpreter import Programs
from eckity_like.programs.primitives import f_add, f_max, f_min, f_mul
from eckity_like.selection.ranked import TournamentSelection

PAPER_FUNCTIONS = (
    *("add", "sub", "mul", "div_or_one", "f_sqrt", "f_log", "abs"),
    *("neg", "f_inv", "max", "min", "ifgt0", "ifgt"),
)


class PlainGPRegressor(OneFormula, RegressorMixin, BaseEstimator):
    """One tree evolved for a low absolute error, with no fitting of constants: the SyRBo paper's stage.

    It searches on standardised features and target, and holds predictions to the target's range. The formula
    shows both steps.

    Parameters
    ----------
    population_size : int, default=200
        The trees in a generation.
    generations : int, default=200
        How many are scored, the first included.
    function_set : list, optional
        As in `TreeCreator`. By default + - *, protected division, inverse, sqrt and log, abs, negation, min, max
        and two conditionals.
    parsimony : float, default=0.001
        What each node adds to the error, in standard deviations of the target.
    n_jobs : int, optional
        The threads that evaluate; -1 for one per core. The result does not depend on it.
    random_state : int, RandomState or None
        The seed.

    Attributes
    ----------
    formula_ : str
        The formula, in the columns' names and units.
    n_evaluations_ : int
        The trees that were scored.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 2))
    >>> y = X[:, 0] * X[:, 1]
    >>> PlainGPRegressor(generations=20, random_state=0).fit(X, y).score(X, y) > 0.9
    True
    """

    def __init__(
        self,
        population_size: int = 200,
        generations: int = 200,
        function_set: Sequence[Any] | None = None,
        parsimony: float = 0.001,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.population_size = population_size
        self.generations = generations
        self.function_set = function_set
        self.parsimony = parsimony
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "formula_")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Evolve a formula for ``y``."""
        check_integer(self, "population_size")
        check_integer(self, "generations")
        check_number(self, "parsimony", 0)
        checked_jobs(self)
        # If this fit fails, the last one's formula must not be left to run on other columns.
        self.__dict__.pop("formula_", None)
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        X, y, weights = canonical_samples(X, y.astype(float), checked_weights(sample_weight, len(y)))
        centres, scales = centres_and_scales(X, weights)
        centre, scale = (float(value[0]) for value in centres_and_scales(y[:, None], weights))
        tree = self._evolve((X - centres) / scales, (y - centre) / scale, weights)
        # Protected functions are finite everywhere, but huge beside their poles.
        ending: list[Any] = [scale, f_mul, centre, f_add, float(y.min()), f_max, float(y.max()), f_min]
        self._adopt(followed_by(on_raw_features(tree, centres, scales), *assemble(tree.primitives, ending)))
        return self

    def predict(self, X: Any) -> Array:
        """Compute the formula."""
        check_is_fitted(self)
        X = rows_like_training(self, X)
        return np.asarray(self._program.outputs(X, np.arange(X.shape[1]))[0])

    def _evolve(self, X: Array, y: Array, weights: Array) -> Programs:
        evaluator = RegressionEvaluator(X, y, mean_absolute_error, weights, higher_is_better=False)
        evaluator.feature_names = self._names()
        if shared := checked_jobs(self) > 1:
            # An evaluator with a metric is not divided among workers unless asked. A score here ignores its batch.
            evaluator.rows_per_call = max(1, self.population_size // checked_jobs(self))
        functions = PAPER_FUNCTIONS if self.function_set is None else self.function_set
        moves = [SubtreeCrossover(), SubtreeMutation(), HoistMutation(), PointMutation()]
        trees = Subpopulation(
            evaluator,
            HalfCreator((2, 6), functions, erc_range=(-1.0, 1.0), bloat_weight=self.parsimony),
            operators_sequence=[OneOf(moves, [90, 1, 1, 1], 0.93)],
            selection_methods=[TournamentSelection(20)],
            elitism_rate=0,
            population_size=self.population_size,
        )
        algorithm = SimpleEvolution(
            trees,
            # Any tree will do for a constant target, since it is held to that target's range.
            max_generation=self.generations - 1 if np.ptp(y) else 0,
            random_seed=None if self.random_state is None else seed_from(self.random_state),
            max_workers=checked_jobs(self),
            executor="thread" if shared else None,
            progress=False,
        )
        best: Any = algorithm.evolve().best_of_run_
        if not np.isfinite(best.get_pure_fitness()):
            raise ValueError("PlainGPRegressor found no formula that is finite on this data. Check function_set.")
        self.n_evaluations_ = algorithm.n_evaluations_
        program: Programs = best.lowered()
        return program
