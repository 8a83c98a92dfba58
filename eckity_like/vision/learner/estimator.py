"""The transformer."""

import copy
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone, is_classifier
from sklearn.model_selection import StratifiedKFold
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from eckity_like.core import clock
from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_choice, check_integer, check_seconds, refuse
from eckity_like.estimators.fitting import all_or_nothing, checked_jobs, fill_seeds, seed_from
from eckity_like.genomes.tree.subtree_cache import SubtreeCache
from eckity_like.genomes.tree.tree import Tree
from eckity_like.vision.learner.fitness import FeatureEvaluator
from eckity_like.vision.learner.model import Model
from eckity_like.vision.learner.parts import side_by_side
from eckity_like.vision.learner.search import Progress, evolve, sample_rows
from eckity_like.vision.learner.sets import creator_and_seeds
from eckity_like.vision.learner.shrinking import ShrinkingFormat
from eckity_like.vision.stacks import as_stack, read_labels

_PIXELS_AT_ONCE = 2**19
_FOLDS = 3


class ImageFeatureLearner(TransformerMixin, BaseEstimator):
    """Learns features from a few labelled images, by evolving a program of regions, filters and descriptors.

    It takes arrays of shape (n, height, width) or (n, height, width, 3), and gives features that suit a linear model.

    Parameters
    ----------
    primitives : {"default", "flgp", "fgp"} or list of callable, default="default"
        What programs are made of. Functions are annotated with `Images` and `Features`, or `Image` and `FeatureVector`.
    extra_primitives : list of callable, optional
        Further such functions.
    multi_objective : bool, default=False
        Whether to evolve a front of loss against size, under NSGA-II.
    estimator : classifier, optional
        A model whose error in three folds is the loss. By default the loss comes from leaving each image out of a
        ridge classifier, which is far cheaper.
    max_features : int, default=4096
        The most columns that `transform` gives.
    population_size : int, default=40
        The number of programs.
    generations : int or None, default=50
        The most generations.
    patience : int or None, default=8
        The search stops when so many generations have lowered the loss by less than 2%.
    max_time : float, optional
        The most seconds for `fit`. A fit that the clock ends does not repeat exactly.
    n_jobs : int, optional
        The threads to use; -1 for one per core. The result does not depend on it.
    random_state : int, RandomState or None
        Fixes the fit.

    Attributes
    ----------
    program_ : Tree
        The program with the least loss, joined by the first generation's best if that was nearly as accurate. It
        gives the features before they are scaled.
    descriptors_ : list of Tree
        The subtrees that it concatenates.
    loss_ : float
        The least loss. The search chose by it, so it flatters the program.
    pareto_front_ : DataFrame
        With ``multi_objective``, the best program of each size, smallest first. See `with_row`.
    image_format_ : ImageFormat
        The training images' shape and range.
    history_ : DataFrame
        A row for each generation.
    n_evaluations_ : int
        The distinct programs that were scored.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.svm import LinearSVC
    >>> X, y = load_digits().images, load_digits().target
    >>> model = make_pipeline(ImageFeatureLearner(generations=2, random_state=0), LinearSVC()).fit(X[:100], y[:100])
    >>> model.score(X[100:300], y[100:300]) > 0.8
    True
    """

    def __init__(
        self,
        primitives: str | Sequence[Any] = "default",
        *,
        extra_primitives: Sequence[Any] | None = None,
        multi_objective: bool = False,
        estimator: Any = None,
        max_features: int = 4096,
        population_size: int = 40,
        generations: int | None = 50,
        patience: int | None = 8,
        max_time: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.primitives = primitives
        self.extra_primitives = extra_primitives
        self.multi_objective = multi_objective
        self.estimator = estimator
        self.max_features = max_features
        self.population_size = population_size
        self.generations = generations
        self.patience = patience
        self.max_time = max_time
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Search for features that tell the classes apart. Each class needs two images or more."""
        started = clock.now()
        # One thread of BLAS is faster on matrices this small, and always gives the same bits.
        with all_or_nothing(self), threadpool_limits(1):
            self._check_parameters()
            jobs, seed, images = checked_jobs(self), seed_from(self.random_state), as_stack(X)
            labels = read_labels(self, y, len(images), 2 if self.estimator is None else _FOLDS)[1]
            self.image_format_ = ShrinkingFormat.of(images)
            creator, seeds = creator_and_seeds(self, self.image_format_)
            rows = sample_rows(labels, images[0].size, np.random.default_rng(seed))
            evaluator, progress = self._evaluator(images[rows], labels[rows], seed), Progress(self.patience)
            try:
                algorithm = evolve(
                    evaluator,
                    creator,
                    seeds,
                    self.population_size,
                    termination_checker=progress,
                    max_generation=self.generations or (None if self.max_time else 10**9),
                    max_time=self.max_time and max(0.95 * self.max_time - (clock.now() - started), 1e-3),
                    random_seed=seed,
                    max_workers=jobs,
                    executor="thread" if jobs > 1 else None,
                    cache_size=2**14,
                )
                best = algorithm.pareto_front_ if self.multi_objective else [algorithm.best_of_run_]
                self._keep(evaluator, best, progress.first)
            finally:
                evaluator.close()
            self.history_, self.n_evaluations_ = algorithm.history_, algorithm.n_evaluations_
        return self

    def transform(self, X: Any) -> Any:
        """Return a row of float32 features for each image, centred and scaled to suit a linear model."""
        check_is_fitted(self, "program_")
        images, model = self.image_format_.check(X), self._model
        features, step = np.empty((len(images), model.n_features), np.float32), _PIXELS_AT_ONCE // images[0].size or 1

        def fill(start: int) -> None:
            cache = SubtreeCache(self.image_format_.channels(images[start : start + step]), 2**25)
            blocks = [scaling(part.values(cache)) for part, scaling in model.scalings.items()]
            features[start : start + step] = side_by_side(blocks)

        with ThreadPoolExecutor(checked_jobs(self)) as pool:
            list(pool.map(fill, range(0, len(images), step)))
        return features

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return names such as ``hog2_17``, for column 17 of ``descriptors_[2]``. ``input_features`` plays no part."""
        check_is_fitted(self, "program_")
        names = []
        for number, (part, scaling) in enumerate(self._model.scalings.items()):
            function = str(part.tree).partition("(")[0]
            names += [f"{function}{number}_{column}" for column in scaling.columns]
        return np.array(names, object)

    def with_row(self, row: int) -> Self:
        """Return a fitted copy whose ``program_``, and so whose `transform`, is that of a row of ``pareto_front_``."""
        check_is_fitted(self, "program_")
        if not hasattr(self, "pareto_front_"):
            raise ValueError("Only a fit with multi_objective=True has a front to take a row from.")
        if isinstance(row, bool) or not isinstance(row, Integral) or not -len(self._front) <= row < len(self._front):
            refuse(self, "row", f"a row of pareto_front_, from 0 to {len(self._front) - 1}", row)
        other = copy.copy(self)
        other._adopt(self._front[row])
        return other

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _check_parameters(self) -> None:
        check_choice(self, "multi_objective", False, True)
        check_integer(self, "max_features")
        check_integer(self, "population_size", 2)
        check_integer(self, "generations", optional=True)
        check_integer(self, "patience", optional=True)
        check_seconds(self, "max_time")
        if self.generations is self.patience is self.max_time is None:
            refuse(self, "generations", "given if patience and max_time are None, or the search would not end", None)
        is_instance = hasattr(self.estimator, "__sklearn_tags__") and not isinstance(self.estimator, type)
        if self.estimator is not None and not (is_instance and is_classifier(self.estimator)):
            refuse(self, "estimator", "a scikit-learn classifier, such as LinearSVC()", self.estimator)

    def _evaluator(self, images: Array, labels: Array, seed: int) -> FeatureEvaluator:
        model, splits = None, []
        if self.estimator is not None:
            model, seed = clone(self.estimator), seed % 2**31
            fill_seeds(model, seed)
            splits = list(StratifiedKFold(_FOLDS, shuffle=True, random_state=seed).split(labels, labels))
        channels = self.image_format_.channels(images)
        return FeatureEvaluator(channels, labels, self.max_features, bool(self.multi_objective), model, splits)

    def _keep(self, evaluator: FeatureEvaluator, best: list[Tree], first: Tree | None) -> None:
        """Make models of the winners, which come by rising loss."""
        self._front = [model for tree in reversed(best) if (model := Model.of(tree, evaluator))]
        if not self._front:
            raise ValueError(
                f"No program gave from 1 to max_features={self.max_features} finite features that vary. Check that "
                "the images differ, and raise max_features or max_time."
            )
        chosen = self._front[-1]
        if not self.multi_objective and first is not None and (start := Model.of(first, evaluator)):
            chosen = chosen.hedged_with(start, self.max_features)
        self._adopt(chosen)
        if self.multi_objective:
            rows = [(m.program.size(), m.loss, m.accuracy, m.n_features, str(m.program)) for m in self._front]
            self.pareto_front_ = pd.DataFrame(rows, columns=["size", "loss", "accuracy", "n_features", "program"])

    def _adopt(self, model: Model) -> None:
        self._model, self.program_, self.loss_ = model, model.program, model.loss
        self.descriptors_ = [part.tree for part in model.scalings]
