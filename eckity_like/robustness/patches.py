"""A search of a generator's latent space for a patch that misleads a classifier (after arXiv:2303.04238)."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from eckity_like.algorithms.natural_es import NaturalES
from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_integer, check_number, refuse
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.genomes.vector.creators import GAFloatVectorCreator
from eckity_like.robustness.base import RobustnessTest
from eckity_like.robustness.images import PixelRange, as_data_set, as_pixels, between, spatial_axes
from eckity_like.robustness.model import Classifier, CountedFunction, rival_odds

_DEFAULT_QUERIES = 10_000
_DEFAULT_QUERIES_PER_IMAGE = 200
_POPULATION = 16
_MINIBATCH = 8
_STEPS: dict[str, Any] = {"sigma": 0.2, "learning_rate": 0.5, "momentum": 0.5}
_LEAST_GENERATIONS = 40
# Where float32 ends.
_LEAST_PROBABILITY = 1e-45


@dataclass(frozen=True, eq=False)
class PatchResult:
    """What `LatentPatchSearch.run` found: the most harmful patch, even if it misled the model on no image.

    Attributes
    ----------
    patch : ndarray
        The patch, in the dtype and units of the images.
    latent : ndarray
        The vector from which the generator made it.
    patched : ndarray
        The image or images that were given, with the patch in place.
    accuracy, clean_accuracy : float
        The share of them that the model gets right, with the patch and without.
    queries, generated : int
        How many images the model was given, and how many vectors the generator.
    region : tuple of slice
        Where in an image the patch lies.
    """

    patch: Array = field(repr=False)
    latent: Array = field(repr=False)
    patched: Array = field(repr=False)
    accuracy: float
    clean_accuracy: float
    queries: int
    generated: int
    region: tuple[slice, ...] = field(repr=False)

    def apply(self, images: Any) -> Array:
        """Return a copy of another image or of several, of the same shape and units, with the patch in place."""
        pixels, shape = as_pixels(images, "images"), self.patched.shape[-self.patch.ndim :]
        if pixels.shape[-len(shape) :] != shape or (pixels.dtype.kind == "f") != (self.patch.dtype.kind == "f"):
            raise ValueError(
                f"The patch is for {self.patch.dtype} images of shape {shape}, not {pixels.dtype} of {pixels.shape}."
            )
        _paste(self.patch, pixels, self.region)
        return pixels


class LatentPatchSearch(RobustnessTest):
    """Searches with `NaturalES` for a patch, among those that your generator makes, that misleads your classifier.

    Parameters
    ----------
    predict_proba : callable
        Takes a NumPy batch of images in the dtype of yours, and returns a row of class probabilities for each.
    generator : callable
        Takes a float64 matrix of latent vectors, and returns a patch for each, laid out like an image.
        Its values run from 0 to 1, which stand for the two ends of ``bounds``.
    latent_size : int
        The length of a latent vector.
    position : (int, int), default=(0, 0)
        The row and the column of the patch's top left corner.
    latent_limit : float, default=3.0
        The most that a latent value may differ from 0.
    smoothness : float, default=0.1
        The weight in the loss of the mean difference between the patch's neighbouring pixels.
    max_queries : int, optional
        The most images that the model is given. By default 10,000, or 200 for each image if that is more.
    bounds, classes, batch_size, random_seed
        As for `QueryAttack`.

    Examples
    --------
    >>> def bright(images):
    ...     p = images.mean(axis=(1, 2))
    ...     return np.column_stack([1 - p, p])
    >>> def grey(latents):
    ...     return 1 / (1 + np.exp(-latents.reshape(-1, 2, 2)))
    >>> LatentPatchSearch(bright, grey, latent_size=4, random_seed=0).run(np.full((4, 4), 0.6), 1).accuracy
    0.0
    """

    def __init__(
        self,
        predict_proba: Callable[[Array], Any],
        generator: Callable[[Array], Any],
        latent_size: int,
        *,
        position: tuple[int, int] = (0, 0),
        latent_limit: float = 3.0,
        smoothness: float = 0.1,
        max_queries: int | None = None,
        bounds: Any = None,
        classes: Sequence[Any] | None = None,
        batch_size: int = 64,
        random_seed: int | None = None,
    ) -> None:
        self.predict_proba = predict_proba
        self.generator = generator
        self.latent_size = latent_size
        self.position = position
        self.latent_limit = latent_limit
        self.smoothness = smoothness
        self.max_queries = max_queries
        self.bounds = bounds
        self.classes = classes
        self.batch_size = batch_size
        self.random_seed = random_seed

    def run(self, images: Any, labels: Any) -> PatchResult:
        """Search for a patch for one image with its label, or for one patch for many images with a list of labels.

        It stops early if the model gets them all wrong.
        """
        model = self._start("generator")
        self._check_parameters()
        is_single = np.ndim(labels) == 0
        images, labels = (as_pixels(images, "image")[None], [labels]) if is_single else as_data_set(images, labels)
        budget = self.max_queries or max(_DEFAULT_QUERIES, _DEFAULT_QUERIES_PER_IMAGE * len(images))
        if budget < 2 * len(images):
            refuse(self, "max_queries", f"at least {2 * len(images)}, which is two for each image", budget)
        scene = _Scene(self, model, images, labels)
        if budget > 2 * len(images):
            model.warn_if_random(images[0], scene.clean_answers[0])
        self._search(scene, budget)
        assert scene.best is not None
        patched = scene.best.apply(images[0] if is_single else images)
        return replace(scene.best, patched=patched, queries=model.rows, generated=scene.generator.rows)

    def _check_parameters(self) -> None:
        check_integer(self, "latent_size")
        check_number(self, "latent_limit", 0)
        if not self.latent_limit:
            refuse(self, "latent_limit", "positive", self.latent_limit)
        check_number(self, "smoothness", 0)
        corner = np.asarray(self.position)
        if corner.shape != (2,) or corner.dtype.kind not in "iu" or corner.min() < 0:
            refuse(self, "position", "(row, column), as two integers of at least 0", self.position)

    def _search(self, scene: "_Scene", budget: int) -> None:
        """Score each generation on a few images and, from time to time, the centre on all of them."""
        rng, count = np.random.default_rng(self.random_seed), len(scene.images)
        everything, size = np.arange(count), min(count, _MINIBATCH)
        checked_at = scene.model.rows
        for algorithm, is_last in self._generations(rng, budget):
            left = budget - scene.model.rows - (count if size < count else 0)
            latents = algorithm.ask().matrix
            if left < len(latents) * size:
                last = latents[: left // size] if size == count else np.array([algorithm.mean_])
                if len(last) and budget - scene.model.rows >= count:
                    scene.losses(last, everything)
                return
            algorithm.tell(scene.losses(latents, rng.choice(count, size, replace=False)))
            # These checks take at most a fifth of the queries, but for the one that ends each start.
            if size < count and (is_last or scene.model.rows - checked_at >= 4 * count):
                scene.losses(np.array([algorithm.mean_]), everything)
                checked_at = scene.model.rows
            if scene.best is not None and not scene.best.accuracy:
                return

    def _generations(self, rng: np.random.Generator, budget: int) -> Iterator[tuple[NaturalES, bool]]:
        """Yield the algorithm once for each generation, and whether that is the last before it starts afresh."""
        genes = GAFloatVectorCreator(self.latent_size, bounds=(-self.latent_limit, self.latent_limit))
        length = max(_LEAST_GENERATIONS, 2 * self.latent_size)
        while True:
            population, seed = Subpopulation(None, genes, population_size=_POPULATION), int(rng.integers(2**63))
            algorithm = NaturalES(population, max_generation=budget, noisy=False, random_seed=seed, **_STEPS).start()
            for generation in range(1, length + 1):
                yield algorithm, generation == length


def _paste(patch: Array, images: Array, region: tuple[slice, ...]) -> None:
    images[(slice(None),) * (images.ndim - len(region)) + region] = patch


class _Scene:
    """Puts patches on the images and scores them. ``best`` is the best of those that were put on every image."""

    def __init__(self, test: LatentPatchSearch, model: Classifier, images: Array, labels: list[Any]) -> None:
        self.axes = spatial_axes(images.shape[1:])
        if len(self.axes) != 2:
            raise ValueError(
                f"A patch needs images with rows, columns and up to 4 channels, not of shape {images.shape[1:]}. "
                "Give one image with one label, or many with a list. A model of flat images must flatten them itself."
            )
        pixels = PixelRange(images, test.bounds)
        self.low, self.high = pixels.inner(pixels.low, pixels.high)
        self.test, self.model, self.images = test, model, images
        self.generator = CountedFunction(test.generator, "generator", test.batch_size)
        self.clean_answers = model(images)
        self.columns = model.columns(labels, self.clean_answers)
        self.clean_accuracy = float((self.clean_answers.argmax(axis=1) == self.columns).mean())
        self.best: PatchResult | None = None
        self._standing = (np.inf, np.inf)

    def losses(self, latents: Array, rows: Array) -> Array:
        """Return the loss of each latent vector's patch on the images at ``rows``."""
        shares = self.generator(latents)
        region = self._region(shares)
        patches = between(self.low[region], self.high[region], shares)
        scenes = np.repeat(self.images[rows][None], len(patches), axis=0)
        _paste(patches[:, None], scenes, region)
        answers = self.model(scenes.reshape(-1, *self.images.shape[1:]))
        columns = np.tile(self.columns[rows], len(patches))
        leads = rival_odds(answers, columns, _LEAST_PROBABILITY).max(axis=1).reshape(len(patches), -1)
        # An image that is misread already has little more to give.
        losses = np.logaddexp(0, -leads).mean(axis=1) + self.test.smoothness * self._roughness(shares)
        if len(rows) == len(self.images):
            accuracy = (answers.argmax(axis=1) == columns).reshape(len(patches), -1).mean(axis=1)
            row = np.lexsort((losses, accuracy))[0]
            if (standing := (float(accuracy[row]), losses[row])) < self._standing:
                found = patches[row].copy(), latents[row].copy(), self.images
                self.best = PatchResult(*found, standing[0], self.clean_accuracy, 0, 0, region)
                self._standing = standing
        return np.asarray(losses)

    def _roughness(self, shares: Array) -> Array:
        steps = [np.abs(np.diff(shares, axis=axis + 1)).reshape(len(shares), -1) for axis in self.axes]
        return np.asarray(np.hstack(steps).sum(axis=1) / max(sum(step.shape[1] for step in steps), 1))

    def _region(self, shares: Array) -> tuple[slice, ...]:
        """Return where the patches go, and refuse those that are no part of an image."""
        if shares.min() < 0 or shares.max() > 1:
            raise ValueError(
                f"generator must return values from 0 to 1, whatever the images' units, and these run from "
                f"{shares.min():.3g} to {shares.max():.3g}. Scale or clip them: after a tanh, return (x + 1) / 2."
            )
        shape, room = shares.shape[1:], self.images.shape[1:]
        corner = dict(zip(self.axes, map(int, self.test.position), strict=True))
        region = tuple(slice(corner.get(axis, 0), corner.get(axis, 0) + size) for axis, size in enumerate(shape))
        if len(shape) != len(room) or not all(
            part.stop <= room[axis] if axis in corner else part.stop == room[axis] for axis, part in enumerate(region)
        ):
            raise ValueError(
                f"generator makes patches of shape {shape}, which do not fit at position={self.test.position} in "
                f"images of shape {room}. They need the images' axes and channels, and must lie inside them."
            )
        return region
