"""A search for a small change that makes a classifier wrong, after QuEry Attack (Lapid, Haramaty and Sipper, 2022)."""

import reprlib
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array, as_floats
from eckity_like.core.checks import check_number
from eckity_like.core.fitness import Evaluation
from eckity_like.robustness.base import RobustnessTest
from eckity_like.robustness.images import PixelRange, as_data_set, as_pixels
from eckity_like.robustness.model import Classifier, rival_odds
from eckity_like.robustness.tiles import TileSearch

_LEAST_DEFAULT_QUERIES = 10_000
# Enough for one round of TileSearch, whatever the image's size.
_DEFAULT_QUERIES_PER_VALUE = 3
_DEFAULT_STEPS = 4


@dataclass(frozen=True, eq=False)
class AttackResult:
    """What `QueryAttack.run` found.

    Attributes
    ----------
    image : ndarray or None
        An image that the model gets wrong, in the shape and dtype of the original. None if none was found.
    queries : int
        How many images the model was given.
    predicted : label or None
        What the model takes ``image`` for.
    distance : float or None
        The largest change to any value. It is 0 if the model gets the original wrong.
    """

    image: Array | None = field(repr=False)
    queries: int
    predicted: Any = None
    distance: float | None = None


@dataclass(frozen=True, eq=False)
class RobustnessCurve:
    """What `QueryAttack.robust_accuracy` found. `plot_robust_accuracy` draws it.

    Attributes
    ----------
    epsilons : ndarray
        The limits that were tried, rising from 0.
    accuracy : ndarray
        For each, the share of the images for which no wrong answer was found. The first is the plain accuracy.
    queries : int
        How many images the model was given in all.
    results : list of AttackResult
        For each image, the example found at the smallest epsilon, with the queries of all its searches.
    """

    epsilons: Array
    accuracy: Array
    queries: int
    results: list[AttackResult] = field(repr=False)


class QueryAttack(RobustnessTest):
    """Searches for an image within ``epsilon`` of yours that your classifier gets wrong.

    Finding none proves no robustness.

    Parameters
    ----------
    predict_proba : callable
        Takes a NumPy batch of images in the dtype of yours, and returns a row of class probabilities for each.
    epsilon : float, default=0.1
        The most that any value may change, in the image's own units.
    max_queries : int, optional
        The most images that the model is given in one search. By default 10,000, or three for each value
        of the image if that is more.
    bounds : (low, high), optional
        The values that the model takes: numbers, or arrays that broadcast to an image.
        By default (0, 1) for floats and (0, 255) for uint8.
    classes : sequence, optional
        The label of each column. By default a scikit-learn model's ``classes_``, or else 0, 1, 2 and so on.
    batch_size : int, default=64
        The most images in one call.
    random_seed : int, optional
        Fixes the result.

    Examples
    --------
    >>> def bright(images):
    ...     p = images.mean(axis=(1, 2))
    ...     return np.column_stack([1 - p, p])
    >>> image = np.full((8, 8), 0.6)
    >>> QueryAttack(bright, epsilon=0.11, random_seed=0).run(image, 1).predicted
    0
    >>> QueryAttack(bright, epsilon=0.09, max_queries=500, random_seed=0).run(image, 1)
    AttackResult(queries=500, predicted=None, distance=None)
    """

    def __init__(
        self,
        predict_proba: Callable[[Array], Any],
        epsilon: float = 0.1,
        *,
        max_queries: int | None = None,
        bounds: Any = None,
        classes: Sequence[Any] | None = None,
        batch_size: int = 64,
        random_seed: int | None = None,
    ) -> None:
        self.predict_proba = predict_proba
        self.epsilon = epsilon
        self.max_queries = max_queries
        self.bounds = bounds
        self.classes = classes
        self.batch_size = batch_size
        self.random_seed = random_seed

    def run(self, image: Any, label: Any) -> AttackResult:
        """Search around one image, of any shape, whose right class is ``label``."""
        model = self._start()
        check_number(self, "epsilon", 0)
        images = as_pixels(image, "image")[None]
        return self._test(model, images, [label], PixelRange(images, self.bounds), [float(self.epsilon)])[0][0]

    def robust_accuracy(self, images: Any, labels: Any, epsilons: Any = None) -> RobustnessCurve:
        """Measure the share of a data set that stays right, at each of several limits.

        An image that falls at one limit counts as fallen at all larger ones, so the accuracy never rises.

        Parameters
        ----------
        images : array-like
            The images, along the first axis.
        labels : array-like
            The right class of each.
        epsilons : sequence of float, optional
            The limits, to which 0 is added. By default four even steps up to ``epsilon``.
            Each image has ``max_queries`` at each.
        """
        model = self._start()
        check_number(self, "epsilon", 0)
        images, labels = as_data_set(images, labels)
        pixels = PixelRange(images, self.bounds)
        if epsilons is None:
            epsilons = np.linspace(0, float(self.epsilon), _DEFAULT_STEPS + 1)
            if pixels.is_whole:
                epsilons[:-1] = np.floor(epsilons[:-1])
        limits = as_floats(epsilons)
        if limits is None or limits.ndim > 1 or not limits.size or not (np.isfinite(limits) & (limits >= 0)).all():
            raise ValueError(f"epsilons must be finite numbers of at least 0, not {reprlib.repr(epsilons)}.")
        limits = np.union1d([0.0], limits)
        results, fell_at = self._test(model, images, labels, pixels, limits[1:].tolist())
        return RobustnessCurve(limits, (fell_at > limits[:, None]).mean(axis=1), model.rows, results)

    def _test(
        self, model: Classifier, images: Array, labels: list[Any], pixels: PixelRange, epsilons: list[float]
    ) -> tuple[list[AttackResult], Array]:
        """Return each image's result, and the first of the rising ``epsilons`` at which it fell."""
        for epsilon in epsilons:
            pixels.check_epsilon(epsilon)
        answers = model(images)
        columns = model.columns(labels, answers)
        budget = self.max_queries or max(_LEAST_DEFAULT_QUERIES, _DEFAULT_QUERIES_PER_VALUE * images[0].size)
        results, fell_at, n_blind = [], np.zeros(len(images)), 0
        for row, (image, answer, column) in enumerate(zip(images, answers, columns, strict=True)):
            start = model.rows - 1
            if answer.argmax() != column:
                results.append(AttackResult(image, 1, model.label(answer.argmax()), 0.0))
                continue
            if budget > 1:
                model.warn_if_random(image, answer)
            search = _Search(model, answer, budget - (model.rows - start), self.random_seed)
            fell_at[row] = next((eps for eps in epsilons if search.finds(*pixels.around(image, eps))), np.inf)
            if search.found is None:
                n_blind += search.is_blind
                results.append(AttackResult(None, model.rows - start))
            else:
                distance = float(np.abs(search.found.astype(float) - image).max())
                results.append(AttackResult(search.found, model.rows - start, model.label(search.predicted), distance))
        if n_blind:
            warnings.warn(
                f"The probabilities never changed around {n_blind} image(s), so the search had nothing to follow and "
                "its failure says little. Return them unrounded, such as from a softmax in float64.",
                stacklevel=3,
            )
        return results, fell_at


class _Search:
    """The searches around one image, which the model gets right with the probabilities ``answer``."""

    found: Array | None = None
    predicted = 0

    def __init__(self, model: Classifier, answer: Array, budget: int, seed: int | None) -> None:
        self.model, self.answer, self.budget, self.seed = model, answer, budget, seed
        self._has_asked = self._saw_change = False

    @property
    def is_blind(self) -> bool:
        return self._has_asked and not self._saw_change

    def finds(self, low: Array, high: Array) -> bool:
        """Search the corners of the box from ``low`` to ``high``, and tell whether the model got one wrong."""
        if not self.budget or np.array_equal(low, high):
            return False
        column, self._has_asked = int(self.answer.argmax()), True
        algorithm = TileSearch(low.shape, column, max_evaluations=self.budget, noisy=False, random_seed=self.seed)
        while not algorithm.finished:
            candidates = np.where(algorithm.ask().matrix.reshape(-1, *low.shape), high, low)
            answers = self.model(candidates)
            self._saw_change = self._saw_change or bool((answers != self.answer).any())
            # A zero counts as just below what the model can still tell from zero.
            odds = rival_odds(answers, column, max(answers[answers > 0].min() / 2, 5e-324))
            leads, is_wrong = odds.max(axis=1), answers.argmax(axis=1) != column
            if is_wrong.any():
                row = np.where(is_wrong, leads, -np.inf).argmax()
                self.found, self.predicted = candidates[row].copy(), int(answers[row].argmax())
                return True
            algorithm.tell(Evaluation(leads, details={"odds": odds}))
        return False
