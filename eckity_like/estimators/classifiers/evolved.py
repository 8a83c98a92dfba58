"""The three classifiers of Sipper (2022, arXiv 2206.12706)."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from overrides import override

from eckity_like.algorithms.cooperative import CooperativeCoevolution
from eckity_like.algorithms.simple_evolution import SimpleEvolution
from eckity_like.core.algorithm import Algorithm
from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_integer, check_number
from eckity_like.core.one_of import OneOf
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.estimators.classifiers.base import FormulaClassifier
from eckity_like.estimators.fitting import checked_jobs
from eckity_like.estimators.samples import centres_and_scales
from eckity_like.genomes.tree.creators import GrowCreator, HalfCreator
from eckity_like.genomes.tree.grafts import TermMutation
from eckity_like.genomes.tree.operators import (
    ERCMutation,
    HoistMutation,
    PointMutation,
    ShrinkMutation,
    SubtreeCrossover,
    SubtreeMutation,
)
from eckity_like.problems.classification import probabilities_of_logits
from eckity_like.problems.logits import LogitEvaluator
from eckity_like.programs.composition import on_raw_features
from eckity_like.programs.individual import Program
from eckity_like.programs.interpreter import Programs
from eckity_like.selection.ranked import TournamentSelection

TEN_FUNCTIONS = ("add", "sub", "mul", "aq", "abs", "neg", "min", "max", "f_sqrt", "f_log")


class _Evolved(FormulaClassifier):
    """Searches on standardised features, and writes that step into the formulas."""

    n_jobs: int | None

    @abstractmethod
    def _evolve(self, X: Array, y: Array, weights: Array, seed: int) -> Sequence[Program]: ...

    @override
    def _check_parameters(self) -> None:
        checked_jobs(self)

    @override
    def _find_formulas(self, X: Array, y: Array, weights: Array, seed: int) -> Sequence[Programs]:
        centres, scales = centres_and_scales(X, weights)
        programs = self._evolve((X - centres) / scales, y, weights, seed)
        return [on_raw_features(program.lowered(), centres, scales) for program in programs]

    def _evaluator(self, X: Array, y: Array, weights: Array) -> LogitEvaluator:
        evaluator = LogitEvaluator(X, y, weights)
        evaluator.feature_names = self._variables()
        return evaluator

    def _best(self, algorithm: Algorithm, seed: int) -> Any:
        algorithm.set_params(random_seed=seed, max_workers=checked_jobs(self), progress=False)
        best = algorithm.evolve().best_of_run_
        if not np.isfinite(best.get_pure_fitness()):
            raise ValueError(f"{type(self).__name__} found no formula that is finite on this data. Check function_set.")
        return best


class OneVsRestFormulas(_Evolved):
    """Evolves each class's formula by itself, as the logit of that class against all others."""

    @abstractmethod
    def _algorithm(self, evaluator: LogitEvaluator) -> Algorithm: ...

    @override
    def predict_proba(self, X: Any) -> Array:
        """Return the sigmoid of each class's formula, scaled so that a row sums to one."""
        logits = np.nan_to_num(self.predict_logits(X))
        return probabilities_of_logits(-np.logaddexp(0, -logits), len(self.classes_))

    @override
    def predict(self, X: Any) -> Array:
        """Return the label whose formula is largest, for each row."""
        chosen = np.nan_to_num(self.predict_logits(X)).argmax(axis=1)
        return self.classes_[chosen]

    @override
    def _evolve(self, X: Array, y: Array, weights: Array, seed: int) -> Sequence[Program]:
        seeds = np.random.SeedSequence(seed).generate_state(len(self.classes_)).tolist()
        return [self._best(self._algorithm(self._evaluator(X, y == c, weights)), own) for c, own in enumerate(seeds)]


class GPLearnClf(OneVsRestFormulas):
    """A tree for each class against the rest, evolved with gplearn's settings.

    Parameters
    ----------
    population_size : int, default=1000
        The trees for each class.
    generations : int, default=20
        How many are scored, the first included.
    function_set : list, optional
        As in `TreeCreator`. By default + - * and `f_div_or_one`.
    parsimony : float, default=0.001
        What each node adds to the cross-entropy.
    class_weight : "balanced", dict or None, default="balanced"
        How much each class counts. By default all count equally, however rare.
    n_jobs : int, optional
        The threads that evaluate; -1 for one per core. The result does not depend on it.
    random_state : int, RandomState or None
        The seed.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 2))
    >>> GPLearnClf(random_state=0).fit(X, X[:, 0] > X[:, 1]).predict([[1, -1], [-1, 1]]).tolist()
    [True, False]
    """

    def __init__(
        self,
        population_size: int = 1000,
        generations: int = 20,
        function_set: Sequence[Any] | None = None,
        parsimony: float = 0.001,
        class_weight: Any = "balanced",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.population_size = population_size
        self.generations = generations
        self.function_set = function_set
        self.parsimony = parsimony
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state

    @override
    def _check_parameters(self) -> None:
        super()._check_parameters()
        _check_trees(self)

    @override
    def _algorithm(self, evaluator: LogitEvaluator) -> Algorithm:
        functions = ("add", "sub", "mul", "div_or_one") if self.function_set is None else self.function_set
        variation = OneOf(
            [SubtreeCrossover(), SubtreeMutation(), HoistMutation(), PointMutation()], [90, 1, 1, 1], 0.93
        )
        trees = Subpopulation(
            evaluator,
            HalfCreator((2, 6), functions, erc_range=(-1.0, 1.0), bloat_weight=self.parsimony),
            operators_sequence=[variation],
            selection_methods=[TournamentSelection(5)],
            elitism_rate=0,
            population_size=self.population_size,
        )
        return SimpleEvolution(trees, max_generation=self.generations - 1)


class ClaSyCo(_Evolved):
    """A tree for each class, coevolved so that their softmax has a low cross-entropy.

    Parameters
    ----------
    population_size : int, default=100
        The trees for each class.
    generations : int, default=300
        How many are scored, the first included.
    function_set : list, optional
        As in `TreeCreator`. By default + - *, `f_aq`, abs, negation, min, max, protected sqrt and log, and
        two conditionals.
    parsimony : float, optional
        What each node adds to the cross-entropy. By default 0.3 over the number of rows, and at most 0.003.
    max_samples : int or None, default=3000
        The most distinct rows to search on. The commonest classes give up rows first.
    class_weight, n_jobs, random_state
        As in `GPLearnClf`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> ClaSyCo(generations=30, random_state=0).fit(X, y).score(X, y) > 0.9
    True
    """

    def __init__(
        self,
        population_size: int = 100,
        generations: int = 300,
        function_set: Sequence[Any] | None = None,
        parsimony: float | None = None,
        max_samples: int | None = 3000,
        class_weight: Any = "balanced",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.population_size = population_size
        self.generations = generations
        self.function_set = function_set
        self.parsimony = parsimony
        self.max_samples = max_samples
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state

    @override
    def _check_parameters(self) -> None:
        super()._check_parameters()
        _check_trees(self)
        check_integer(self, "max_samples", optional=True)

    @override
    def _evolve(self, X: Array, y: Array, weights: Array, seed: int) -> Sequence[Program]:
        functions = (*TEN_FUNCTIONS, "ifgt0", "iflte0") if self.function_set is None else self.function_set
        evaluator = self._evaluator(*_thinned(X, y, weights, self.max_samples or len(y)))
        # More rows can vouch for more nodes.
        n_rows = min(weights.sum(), self.max_samples or np.inf)
        parsimony = 0.3 / max(n_rows, 100) if self.parsimony is None else self.parsimony
        moves = [SubtreeCrossover(), SubtreeMutation(), TermMutation(), ERCMutation(sigma=0.2), ShrinkMutation()]
        classes = [
            Subpopulation(
                evaluator,
                GrowCreator((2, 4), functions, erc_range=(-3.0, 3.0), bloat_weight=parsimony),
                operators_sequence=[OneOf(moves, [3, 1, 3, 2, 1])],
                selection_methods=[TournamentSelection(5)],
                elitism_rate=min(2 / self.population_size, 0.5),
                population_size=self.population_size,
            )
            for _ in self.classes_
        ]
        return list(self._best(CooperativeCoevolution(classes, max_generation=self.generations - 1), seed))


def _check_trees(classifier: object) -> None:
    check_integer(classifier, "population_size")
    check_integer(classifier, "generations")
    check_number(classifier, "parsimony", 0, optional=isinstance(classifier, ClaSyCo))


def _thinned(X: Array, y: Array, weights: Array, most: int) -> tuple[Array, Array, Array]:
    """Keep the first rows of each class, as many for each as ``most`` allows, and each class's total weight."""
    order, counts = np.argsort(y, kind="stable"), np.bincount(y)
    places = np.empty(len(y), int)
    places[order] = np.arange(len(y)) - (counts.cumsum() - counts).repeat(counts)
    kept = np.sort(np.argsort(places, kind="stable")[: max(most, len(counts))])
    factors = np.bincount(y, weights) / np.bincount(y[kept], weights[kept])
    return X[kept], y[kept], weights[kept] * factors[y[kept]]
