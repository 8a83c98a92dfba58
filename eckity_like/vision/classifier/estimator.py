"""A classifier whose whole model is a formula over regions of the image."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import filterfalse
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from eckity_like.algorithms.simple_evolution import SimpleEvolution
from eckity_like.core import clock
from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_integer, check_number, check_seconds, refuse
from eckity_like.core.one_of import OneOf
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.estimators.classifiers.base import class_weights
from eckity_like.estimators.fitting import all_or_nothing, checked_jobs, seed_from
from eckity_like.genomes.tree.creators import HalfCreator
from eckity_like.genomes.tree.grafts import PruneMutation
from eckity_like.genomes.tree.growth import Grower
from eckity_like.genomes.tree.operators import PointMutation, SubtreeCrossover, SubtreeMutation
from eckity_like.genomes.tree.subtree_cache import SubtreeCache
from eckity_like.genomes.tree.tree import Tree
from eckity_like.selection.ranked import TournamentSelection
from eckity_like.vision.classifier.fitness import ThresholdEvaluator, per_image
from eckity_like.vision.classifier.operators import NudgeMutation, WeightedTermMutation, rounded
from eckity_like.vision.classifier.primitives import function_set, is_ready_made
from eckity_like.vision.classifier.trial import try_primitive
from eckity_like.vision.kinds import Images
from eckity_like.vision.stacks import ImageFormat, as_stack, read_labels, taken_in_turns

_QUICK_SEARCH_PIXELS = 2**21
_MOST_SEARCH_PIXELS = 2**24
_PIXELS_AT_ONCE = 2**21
# A user's primitive may be slow on images of any size.
_UNKNOWN_TREES_AT_ONCE = 4


class ImageGPClassifier(ClassifierMixin, BaseEstimator):
    """Evolves one readable tree from pixels to log-odds; with more than two classes, one for each.

    Parameters
    ----------
    primitives : {"gp-hog", "2tgp", "3tgp", "convgp"} or list of callable, default="gp-hog"
        A published method's functions, or annotated functions that lead from `Images` to ``float``.
    extra_primitives : list of callable, optional
        Annotated functions to add to those.
    population_size : int, default=200
        The number of trees in a generation.
    generations : int or None, default=30
        The generations for each tree. None leaves the end to ``max_time``.
    max_time : float, optional
        A limit in seconds for the whole fit, which the classes share evenly.
    max_size : int, default=60
        The most nodes in a tree. Each coordinate of a region is a node.
    parsimony : float, default=0.001
        How much log loss a node must save to earn its place.
    max_samples : int, optional
        The most training images that are used, drawn evenly from the classes. By default 1,000, or as many as hold
        2**21 pixels, but 20 for each class. Memory limits them to 2**24 pixels. It must allow two of each class.
    class_weight : "balanced", dict or None, default="balanced"
        Predictions take the classes as equally likely; with None, as frequent as they are in ``y``; with a dict
        from label to weight, as that many times more frequent.
    n_jobs : int, optional
        How many threads run trees; -1 for one per core.
    random_state : int, RandomState or Generator, optional
        Fixes the result, unless ``max_time`` ends the search.

    Attributes
    ----------
    program_ : Tree
        With two classes, the log-odds of ``classes_[1]``. Its inputs are ``image_format_.channels(X)``.
    programs_ : list of Tree
        That one tree, or the score of each class.
    classes_ : ndarray
        The sorted labels.
    image_format_ : ImageFormat
        The images' shape and range.
    n_samples_used_ : int
        How many training images were used.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> digits = load_digits(n_class=2)
    >>> model = ImageGPClassifier(generations=3, random_state=0).fit(digits.images[:40], digits.target[:40])
    >>> model.score(digits.images[40:], digits.target[40:]) > 0.9
    True
    """

    def __init__(
        self,
        primitives: str | Sequence[Callable[..., Any]] = "gp-hog",
        *,
        extra_primitives: Sequence[Callable[..., Any]] | None = None,
        population_size: int = 200,
        generations: int | None = 30,
        max_time: float | None = None,
        max_size: int = 60,
        parsimony: float = 0.001,
        max_samples: int | None = None,
        class_weight: Any = "balanced",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.primitives = primitives
        self.extra_primitives = extra_primitives
        self.population_size = population_size
        self.generations = generations
        self.max_time = max_time
        self.max_size = max_size
        self.parsimony = parsimony
        self.max_samples = max_samples
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Evolve the trees on images of shape (n, height, width) or (n, height, width, 3), with any labels."""
        started = clock.now()
        with all_or_nothing(self):
            self._check_parameters()
            functions, images = function_set(self), as_stack(X)
            self.classes_, labels = read_labels(self, y, len(images), least_each=2)
            if self.max_samples is not None and self.max_samples < (least := 2 * len(self.classes_)):
                refuse(self, "max_samples", f"at least {least}, which is two for each class", self.max_samples)
            self.image_format_ = ImageFormat.of(images)
            rng, counts = np.random.default_rng(seed_from(self.random_state)), np.bincount(labels)
            rows = self._draw_rows(labels, rng)
            parts, names = list(self._parts(images[rows])), self.image_format_.channel_names
            cache = SubtreeCache({name: np.concatenate([part.pop(name) for part in parts]) for name in names})
            for function in dict.fromkeys(filterfalse(is_ready_made, functions)):
                try_primitive(function, cache.inputs[names[0]][[0, len(rows) // 2, -1]])
            priors = np.log(class_weights(self, counts) * counts / counts.mean())
            shifts = {1: priors[1] - priors[0]} if len(counts) == 2 else dict(enumerate(priors))
            self.programs_: list[Tree] = []
            for label, shift in shifts.items():
                left = math.inf if self.max_time is None else started + self.max_time - clock.now()
                evaluator = ThresholdEvaluator(cache, labels[rows] == label)
                tree = self._evolve(evaluator, functions, left / (len(shifts) - len(self.programs_)), rng)
                self.programs_.append(_with_short_line(tree, cache, shift))
            if len(counts) == 2:
                self.program_ = self.programs_[0]
            self.n_samples_used_ = len(rows)
        return self

    def decision_function(self, X: Any) -> Array:
        """Return what the trees give: the log-odds of ``classes_[1]``, or with more classes a column for each."""
        check_is_fitted(self)
        parts = []
        for channels in self._parts(self.image_format_.check(X)):
            count = len(next(iter(channels.values())))
            parts.append(np.column_stack([per_image(tree.execute(**channels), count) for tree in self.programs_]))
        scores = np.concatenate(parts)
        if not (finite := np.isfinite(scores).all(axis=1)).all():
            raise ValueError(
                f"A tree gives NaN or infinity for image {finite.argmin()}. Make the primitives finite on every image."
            )
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: Any) -> Array:
        """Return each class's probability: the logistic function of `decision_function`, or its softmax."""
        return np.asarray(softmax(self._scores(X), axis=1))

    def predict(self, X: Any) -> Array:
        """Return the likeliest label for each image."""
        best = self._scores(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags

    def _scores(self, X: Any) -> Array:
        scores = self.decision_function(X)
        return scores if scores.ndim == 2 else np.column_stack([np.zeros(len(scores)), scores])

    def _check_parameters(self) -> None:
        check_integer(self, "population_size", 2)
        check_integer(self, "generations", 0, optional=True)
        check_integer(self, "max_size")
        check_integer(self, "max_samples", 4, optional=True)
        check_seconds(self, "max_time")
        check_number(self, "parsimony", 0)
        if self.generations is None and self.max_time is None:
            refuse(self, "generations", "an integer, unless max_time is given", None)

    def _draw_rows(self, labels: Array, rng: np.random.Generator) -> Array:
        """Choose the images for the search."""
        pixels = math.prod(self.image_format_.shape[:2])
        quick = max(min(1000, _QUICK_SEARCH_PIXELS // pixels), 20 * len(self.classes_))
        most = min(self.max_samples or quick, _MOST_SEARCH_PIXELS // pixels)
        order = np.lexsort((rng.random(len(labels)), labels))
        return taken_in_turns(order, labels, max(most, 2 * len(self.classes_)))

    def _parts(self, images: Array) -> Iterator[dict[str, Array]]:
        step = max(1, _PIXELS_AT_ONCE // math.prod(images.shape[1:3]))
        for first in range(0, len(images), step):
            yield self.image_format_.channels(images[first : first + step])

    def _trees_per_call(self, n_images: int, functions: list[Any], n_jobs: int) -> int:
        """Keep calls short, as the clock is read between them. Their size never changes a score."""
        if self.max_time is not None and not all(map(is_ready_made, functions)):
            most = _UNKNOWN_TREES_AT_ONCE
        else:
            most = math.ceil(self.population_size / n_jobs)
        return max(1, min(most, 2 * _PIXELS_AT_ONCE // (n_images * math.prod(self.image_format_.shape[:2]))))

    def _evolve(
        self, evaluator: ThresholdEvaluator, functions: list[Any], seconds: float, rng: np.random.Generator
    ) -> Tree:
        n_jobs = checked_jobs(self)
        evaluator.rows_per_call = self._trees_per_call(len(evaluator.is_member), functions, n_jobs)
        terminals = dict.fromkeys(self.image_format_.channel_names, Images)
        creator = HalfCreator((2, 3), functions, terminals, None, self.parsimony, float, self.max_size)
        try:
            Grower(creator.primitive_set(), self.max_size).check_root()
        except ValueError as error:  # the creator would name itself, and the user never made one
            raise ValueError(f"{type(self).__name__}: {error}") from None
        shares = {
            SubtreeCrossover(inner_probability=0.9): 0.2,
            SubtreeMutation(): 0.15,
            PointMutation(): 0.1,
            NudgeMutation(): 0.25,
            WeightedTermMutation(): 0.25,
            PruneMutation(): 0.05,
        }
        trees = Subpopulation(
            evaluator,
            creator,
            operators_sequence=[OneOf(list(shares), list(shares.values()))],
            selection_methods=TournamentSelection(7),
            population_size=self.population_size,
        )
        algorithm = SimpleEvolution(
            trees,
            max_generation=self.generations,
            # A run that is out of time still scores a tree, so every class gets one.
            max_time=None if math.isinf(seconds) else max(seconds, 1e-3),
            random_seed=int(rng.integers(2**31)),
            max_workers=n_jobs,
            executor="thread" if n_jobs > 1 else None,
            noisy=False,
            progress=False,
        )
        best: Tree = algorithm.evolve().best_of_run_
        return best


def _with_short_line(tree: Tree, cache: SubtreeCache, shift: float) -> Tree:
    """Round a tree's slope and intercept to a few digits, and add ``shift`` to its log-odds."""
    if tree.scaling is None:
        raise ValueError("No tree gave a finite number for every image. Check what the primitives return.")
    slope, intercept = tree.scaling
    short = rounded([slope], 3)[0]
    intercept += shift + (slope - short) * np.mean(cache.execute(tree), dtype=float)
    tree.fitness.details = {"scaling": np.array([short, round(intercept, 2)])}
    return tree
