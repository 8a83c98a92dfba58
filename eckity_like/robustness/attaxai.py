"""A search for a small change that steers an explanation, after AttaXAI (Vitrack Tamam, Lapid and Sipper, 2023)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from eckity_like.algorithms.natural_es import NaturalES
from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_number
from eckity_like.core.fitness import Evaluation
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.genomes.vector.creators import GAFloatVectorCreator
from eckity_like.robustness.base import RobustnessTest
from eckity_like.robustness.images import PixelRange, as_pixels, between, spatial_axes
from eckity_like.robustness.model import CountedFunction

_DEFAULT_QUERIES = 10_000
_POPULATION = 20
# It falls to 0 as the queries run out.
_FIRST_RATE = 0.7
_STEPS: dict[str, Any] = {"sigma": 0.15, "sigma_learning_rate": 0.0, "momentum": 0.5}


@dataclass(frozen=True, eq=False)
class SteeringResult:
    """What `AttaXAI.run` found.

    Attributes
    ----------
    image : ndarray
        The image whose map came closest to the target, in the shape and dtype of the original.
        It equals the original if no other did better.
    steering : float
        The share of the squared distance from the original's map to the target that is gone: from 0 to 1.
    drift : float
        The largest change in any class's probability.
    predicted : label
        What the model takes both images for.
    queries : int
        How many images were given to ``predict_proba``. ``explain`` was given the same ones.
    original_map, steered_map, target_map : ndarray
        The maps as they were compared: absolute values, summed over channels and scaled to a total of 1.
    """

    image: Array = field(repr=False)
    steering: float
    drift: float
    predicted: Any
    queries: int
    original_map: Array = field(repr=False)
    steered_map: Array = field(repr=False)
    target_map: Array = field(repr=False)


class AttaXAI(RobustnessTest):
    """Measures how far a small change to an image can steer its explanation, while the prediction stays.

    Parameters
    ----------
    predict_proba : callable
        Takes a NumPy batch of images in the dtype of yours, and returns a row of class probabilities for each.
    explain : callable
        ``explain(images, column)`` returns for each image a map of what speaks for the class in that column.
    epsilon : float, default=0.1
        The most that any value may change, in the image's own units.
    max_drift : float, default=0.05
        The most that any class's probability may change. The predicted class never does.
    max_queries : int, optional
        The most images that each of the two functions is given. By default 10,000.
    bounds, classes, batch_size, random_seed
        As for `QueryAttack`.

    Examples
    --------
    >>> def undecided(images):
    ...     return np.tile([0.6, 0.4], (len(images), 1))
    >>> test = AttaXAI(undecided, lambda images, column: images, epsilon=0.5, max_queries=2000, random_seed=0)
    >>> test.run(np.full((3, 3), 0.5), target=np.eye(3)).steering > 0.99
    True
    """

    def __init__(
        self,
        predict_proba: Callable[[Array], Any],
        explain: Callable[[Array, int], Any],
        epsilon: float = 0.1,
        *,
        max_drift: float = 0.05,
        max_queries: int | None = None,
        bounds: Any = None,
        classes: Sequence[Any] | None = None,
        batch_size: int = 64,
        random_seed: int | None = None,
    ) -> None:
        self.predict_proba = predict_proba
        self.explain = explain
        self.epsilon = epsilon
        self.max_drift = max_drift
        self.max_queries = max_queries
        self.bounds = bounds
        self.classes = classes
        self.batch_size = batch_size
        self.random_seed = random_seed

    def run(self, image: Any, target: Any) -> SteeringResult:
        """Steer the explanation of one image towards the map ``target``, such as another image's explanation."""
        model, explain = self._start("explain"), CountedFunction(self.explain, "explain", self.batch_size)
        check_number(self, "epsilon", 0)
        check_number(self, "max_drift", 0, 1)
        image, target = as_pixels(image, "image"), as_pixels(target, "target").astype(float)
        pixels = PixelRange(image[None], self.bounds)
        pixels.check_epsilon(self.epsilon)
        low, high = pixels.around(image, float(self.epsilon))
        answer = model(image[None])[0]
        column = int(answer.argmax())
        explanation = explain(image[None], column)
        original = _normalised(explanation)[0]
        goal = _goal(target, original)
        gap = ((original - goal) ** 2).sum()
        best = SteeringResult(image, 0.0, 0.0, model.label(column), 1, original, original.copy(), goal)

        budget = self.max_queries or _DEFAULT_QUERIES
        if budget > 1:
            model.warn_if_random(image, answer)
            explain.warn_if_random(image, explanation[0], column)
        algorithm = self._algorithm(image, low, high, budget)
        while model.rows < budget and not np.array_equal(low, high):
            # The centre is free of the samples' noise, so it is usually the best image.
            shares = np.vstack([algorithm.mean_, algorithm.ask().matrix])[: budget - model.rows]
            candidates = between(low, high, shares.reshape(-1, *image.shape))
            answers, maps = model(candidates), _normalised(explain(candidates, column))
            steering = 1 - ((maps - goal) ** 2).reshape(len(maps), -1).sum(axis=1) / gap
            drift = np.abs(answers - answer).max(axis=1)
            excess = np.maximum(drift - self.max_drift, 0) + (answers.argmax(axis=1) != column)
            row = np.where(excess > 0, -np.inf, steering).argmax()
            if not excess[row] and steering[row] > best.steering:
                found = {"image": candidates[row].copy(), "steered_map": maps[row].copy()}
                best = replace(best, steering=float(steering[row]), drift=float(drift[row]), **found)
            if model.rows < budget:
                algorithm.learning_rate = _FIRST_RATE * (1 - model.rows / budget)
                algorithm.tell(Evaluation(steering[1:], violation=excess[1:]))
        return replace(best, queries=model.rows)

    def _algorithm(self, image: Array, low: Array, high: Array, budget: int) -> NaturalES:
        """Start at the image. A gene says how far a value lies on its way from ``low`` to ``high``."""
        width = high.astype(float) - low
        start = ((image.astype(float) - low) / np.where(width > 0, width, 1)).ravel().tolist()
        genes = GAFloatVectorCreator(image.size, bounds=(0, 1))
        population = Subpopulation(None, genes, population_size=_POPULATION, individuals=[start], higher_is_better=True)
        return NaturalES(population, max_generation=budget, noisy=False, random_seed=self.random_seed, **_STEPS).start()


def _normalised(maps: Array) -> Array:
    """Sum absolute values over channels, and scale each map to a total of 1. An empty map counts as an even one."""
    shape = maps.shape[1:]
    sizes = np.abs(maps).sum(axis=tuple(axis + 1 for axis in range(len(shape)) if axis not in spatial_axes(shape)))
    sizes[~sizes.reshape(len(sizes), -1).any(axis=1)] = 1
    return np.asarray(sizes / sizes.sum(axis=tuple(range(1, sizes.ndim)), keepdims=True))


def _goal(target: Array, original: Array) -> Array:
    goal = _normalised(target[None])[0]
    if goal.shape != original.shape:
        raise ValueError(
            f"target must be one map like those of explain, whose shape without channels is {original.shape}. "
            f"It has shape {target.shape}."
        )
    if not target.any() or np.abs(goal - original).sum() < 1e-6:
        raise ValueError("target is all zeros or the image's own map, so there is nowhere to steer. Give another map.")
    return np.asarray(goal)
