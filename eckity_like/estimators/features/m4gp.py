"""M4GP: evolved features, and the nearest centroid among them."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from overrides import override
from scipy.special import log_softmax, softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from eckity_like.algorithms.age_fitness import AgeFitnessParetoBreeder
from eckity_like.algorithms.simple_evolution import SimpleEvolution
from eckity_like.core import clock
from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.checks import check_choice
from eckity_like.core.evaluator import SimpleIndividualEvaluator
from eckity_like.core.fitness import Evaluation
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.estimators.classifiers.base import class_weights
from eckity_like.estimators.features.base import FormulaFeatures
from eckity_like.estimators.features.broods import Map
from eckity_like.estimators.features.centroids import Sample, errors_of, squared_distances
from eckity_like.estimators.features.search import creator_for, first_sets, formulas_of
from eckity_like.estimators.features.table import Table, class_targets
from eckity_like.estimators.fitting import seed_from
from eckity_like.estimators.samples import canonical_samples, checked_weights
from eckity_like.selection.lexicase import LexicaseSelection
from eckity_like.selection.ranked import TournamentSelection

DEFAULT_FUNCTIONS = ("add", "sub", "mul", "aq", "tanh", "max", "min")
# The most rows for evolution, for validation and for lexicase's cases. A class may keep 20 rows beyond these.
_SEARCH_ROWS, _VALIDATION_ROWS, _CASES, _LEAST_OF_A_CLASS = 2000, 4000, 256, 20
# The individuals whose outputs are held at once.
_CHUNK = 16
# What a node costs, in misclassified rows.
_NODE_PRICE = 0.1


class M4GPClassifier(ClassifierMixin, FormulaFeatures):
    """Evolves a varying number of features, and predicts the class whose centroid is nearest among them.

    The distance is Mahalanobis's, with each class's own covariance, shrunk towards the pooled one. The best
    individual of each size is archived, and a quarter of the rows, which evolution never sees, chooses among them.

    Parameters
    ----------
    method : {"lexicase", "age_fitness"}, default="age_fitness"
        Lexicase selection, or age-fitness Pareto survival.
    max_components : int, optional
        The most features, at most 200. By default 20.
    function_set : list of str, optional
        Any of add, sub, mul, aq, tanh, max, min (the defaults), square, sin, cos, abs and f_sqrt.
        Formulas may always add and multiply.
    population_size : int, default=100
        The sets of features.
    generations : int, optional
        With no ``max_time``, 60 by default, or fewer for few rows.
    max_time : float, optional
        The seconds to search for. A fit that the clock ends does not repeat exactly.
    class_weight : "balanced", dict or None, default="balanced"
        How much each class counts. Where the classes' shares of the weight differ, ``-2 * log(share)`` is added
        to each squared distance. None gives the shares of the data as it is.
    n_jobs : int, optional
        The threads to use; -1 for one per core. The result does not depend on it.
    random_state : int, RandomState or None
        Fixes the fit.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    formulas_ : list of str
        The features that `transform` gives, in the columns' names and units.
    centroids_ : ndarray of shape (n_classes, n_formulas)
        Each class's mean of them.
    covariances_ : ndarray of shape (n_classes, n_formulas, n_formulas)
        Its regularised covariance.
    sharpness_ : float
        `predict_proba` is the softmax of the squared distances times ``-sharpness_ / 2``.
    archive_ : DataFrame
        The ``size``, ``n_components``, ``training_error`` and ``validation_error`` of each candidate, and whether
        it was ``chosen``.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(400, 4))
    >>> y = np.where(X[:, 0] * X[:, 1] > 0, "same", "opposite")
    >>> M4GPClassifier(generations=10, random_state=0).fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.9
    True
    """

    def __init__(
        self,
        *,
        method: str = "age_fitness",
        max_components: int | None = None,
        function_set: Sequence[Any] | None = None,
        population_size: int = 100,
        generations: int | None = None,
        max_time: float | None = None,
        class_weight: Any = "balanced",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.method = method
        self.max_components = max_components
        self.function_set = function_set
        self.population_size = population_size
        self.generations = generations
        self.max_time = max_time
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for features, and fit the centroids to all rows."""
        started = clock.now()
        self._start_fit()
        self._check_count("max_components")
        check_choice(self, "method", "lexicase", "age_fitness")
        functions = self._functions(DEFAULT_FUNCTIONS)
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        X, y, counts = canonical_samples(X, y, checked_weights(sample_weight, len(y)))
        self.classes_, y = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("M4GPClassifier needs two or more classes, and y has one class.")
        factors = class_weights(self, np.bincount(y, counts))
        weights, shares = counts * factors[y], np.bincount(y, counts) * factors
        seed = seed_from(self.random_state)
        seen, held = _split(y, np.random.default_rng(seed))
        with self._threads() as spread:
            table = Table(X[seen], class_targets(y[seen], weights[seen]), weights[seen], self._variables())
            sample = Sample(y[seen], counts[seen], shares)
            candidates = self._evolve(table, sample, functions, spread, seed, started)
            trees = self._choose(table, sample, candidates, X[held], y[held], counts[held], shares)
            table = table.on(X, weights)
            formulas = list(dict.fromkeys(table.written(nodes, 1e-3) for nodes in formulas_of(table, trees)))
            everyone = Sample(y, counts, shares)
            self.centroids_, self._whiteners = everyone.centroids(table.outputs(formulas, X[everyone.rows]))
            self._handicaps = everyone.handicaps
            self.covariances_ = np.linalg.pinv(self._whiteners.transpose(0, 2, 1) @ self._whiteners, hermitian=True)
        self._adopt(table.primitives, formulas)
        return self

    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each of ``classes_``, for each row."""
        with np.errstate(all="ignore"):
            distances = squared_distances(self._features(X), self.centroids_, self._whiteners)
        return np.asarray(softmax(-self.sharpness_ / 2 * np.fmin(distances + self._handicaps, 1e300), axis=1))

    def predict(self, X: Any) -> Array:
        """Return the label of the nearest centroid, for each row."""
        chosen = self.predict_proba(X).argmax(axis=1)
        return self.classes_[chosen]

    def _evolve(
        self, table: Table, sample: Sample, functions: list[Any], spread: Map, seed: int, started: float
    ) -> Batch:
        """Return the individuals that beat all smaller ones, the smallest first."""
        most, by_age = self.max_components or 20, self.method == "age_fitness"
        subpopulation = Subpopulation(
            _Errors(table, sample, spread),
            creator_for(table, functions, most, 6),
            selection_methods=[TournamentSelection(3) if by_age else LexicaseSelection()],
            population_size=self.population_size,
            individuals=first_sets(table, most, self.population_size),
        )
        algorithm = SimpleEvolution(
            subpopulation,
            breeder=AgeFitnessParetoBreeder() if by_age else None,
            max_generation=self.generations or (None if self.max_time else min(60, 2 + len(table.X) // 4)),
            max_time=self.max_time and max(0.9 * self.max_time - (clock.now() - started), 1e-3),
            random_seed=seed,
            progress=False,
            noisy=False,
        )
        archive: list[Batch] = []

        def keep(*_: Any) -> None:
            both: Any = subpopulation.batch.concatenate(*archive)
            order = np.lexsort((both.keys, both.genomes.sizes()))
            keys = both.keys[order]
            archive[:] = [both.take(order[np.append(True, keys[1:] < np.minimum.accumulate(keys)[:-1])])]

        for event in ("init", "after_generation"):
            algorithm.register(event, keep)
        algorithm.evolve()
        keep()
        return archive[0].take(np.flatnonzero(~archive[0].failed()))

    def _choose(
        self, table: Table, sample: Sample, candidates: Batch, X: Array, y: Array, counts: Array, shares: Array
    ) -> Any:
        """Return the trees of the candidate that does best on these rows, which also set the sharpness."""
        weights = counts * shares[y] / np.bincount(y, counts)[y]
        weights /= weights.sum()
        genomes: Any = candidates.genomes
        sets = [genomes.take(np.array([row])).trees for row in range(len(genomes))]
        known, rows, records, best = table.X[sample.rows], np.arange(len(y)), [], (np.inf, 0, np.empty(0))
        for row, trees in enumerate(sets):
            formulas = formulas_of(table, trees)
            outputs = table.outputs(formulas, known)
            distances = squared_distances(table.outputs(formulas, X).T, *sample.centroids(outputs))
            distances = np.fmin(distances + sample.handicaps, 1e300)
            others = np.where(np.arange(distances.shape[1]) == y[:, None], np.inf, distances)
            leads, trained = others.min(axis=1) - distances[rows, y], sample.leads(outputs, np.array([0, len(outputs)]))
            size = len(trees.codes)
            records.append((size, len(trees), sample.weights @ (trained[0] <= 0), weights @ (leads <= 0)))
            best = min(best, (errors_of(leads) @ weights + 1e-5 * size, row, distances), key=lambda option: option[0])
        _, chosen, distances = best
        # With a little doubt about each label, rows that are all classified rightly do not call for certainty.
        doubt, options = 1 / (len(y) + 2), 2 ** np.arange(-12, 3.1, 0.25)
        logs = (log_softmax(-sharpness / 2 * distances, axis=1).clip(-20) for sharpness in options)
        gains = [((1 - doubt) * each[rows, y] + doubt * each.mean(axis=1)) @ weights for each in logs]
        self.sharpness_ = float(options[np.argmax(gains)])
        self.archive_ = pd.DataFrame(records, columns=["size", "n_components", "training_error", "validation_error"])
        self.archive_["chosen"] = self.archive_.index == chosen
        return sets[chosen]


def _split(y: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return the rows for evolution, which include every class, and those for validation.

    If no class has four rows, they are the same. Where rows are left out, they are those of the commonest classes.
    """
    order, sizes = np.lexsort((rng.random(len(y)), y)), np.bincount(y)
    place = np.empty(len(y), int)
    place[order] = np.arange(len(y)) - (sizes.cumsum() - sizes).repeat(sizes)

    def first(wanted: Array, most: int) -> Array:
        rows = np.flatnonzero(wanted)
        last = np.sort(place[rows])[min(most, len(rows)) - 1]
        return rows[place[rows] <= max(last, _LEAST_OF_A_CLASS)]

    seen = first(place % 4 != 3, _SEARCH_ROWS)
    return seen, first(place % 4 == 3, _VALIDATION_ROWS) if sizes.max() > 3 else seen


class _Errors(SimpleIndividualEvaluator):
    """The weighted error of the nearest centroid on the rows that it was fitted to, and a small price for size."""

    def __init__(self, table: Table, sample: Sample, spread: Map) -> None:
        self._Z, self._sample, self._spread = (
            np.asfortranarray(table.view.transform(table.X[sample.rows])),
            sample,
            spread,
        )
        # Cases are spread evenly over the rows' weight, so that a rare class has its share of them.
        count = min(_CASES, 2 * len(self._Z))
        self._cases = sample.weights.cumsum().searchsorted((np.arange(count) + 0.5) / count)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    @override
    def evaluate_batch(self, genomes: Any) -> Any:
        programs, positions = genomes.trees.programs, np.arange(self._Z.shape[1])

        def score(first: int) -> tuple[Array, Array]:
            offsets = genomes.offsets[first : first + _CHUNK + 1]
            outputs = programs.between(offsets[0], offsets[-1]).outputs(self._Z, positions)
            leads = self._sample.leads(outputs, offsets - offsets[0])
            return np.einsum("ij,j->i", errors_of(leads), self._sample.weights), leads[:, self._cases] <= 0

        errors, misses = map(np.concatenate, zip(*self._spread(score, range(0, len(genomes), _CHUNK)), strict=True))
        fitness = errors + _NODE_PRICE * genomes.sizes() / len(self._Z)
        return Evaluation(fitness, case_errors=misses.astype(float)) if self.report_case_errors else fitness
