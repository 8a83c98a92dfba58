"""The estimator."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from eckity_like.algorithms.simple_evolution import SimpleEvolution
from eckity_like.core import clock
from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_choice, check_integer, check_seconds, refuse
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.core.termination import BestFitnessStagnationTerminationChecker
from eckity_like.estimators.fitting import all_or_nothing, checked_jobs, seed_from
from eckity_like.genomes.multitree.creator import MultiTreeCreator
from eckity_like.genomes.tree.creators import HalfCreator
from eckity_like.vision.stacks import ImageFormat, as_stack, read_labels
from eckity_like.vision.texture.histograms import count_codes
from eckity_like.vision.texture.search import TextureEvaluator, chosen_images, first_programs, sample_windows
from eckity_like.vision.texture.windows import Windows

_FUNCTIONS = ("add", "sub", "mul", "f_div")
_MOST_BITS, _MOST_NODES, _NODE_PRICE, _PATIENCE = 10, 15, 1e-3, 10
# `transform` prepares about this many pixels at a time, and runs the program on this many windows.
_PIXELS_AT_ONCE, _WINDOWS_AT_ONCE = 2**16, 2**12


class TextureDescriptor(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """GP-criptor: learns a texture descriptor from as few as two images of each class.

    A `MultiTree` runs on the window around every pixel. The signs of its outputs are the bits of a code, and an
    image's features are the histogram of its codes. Several programs evolve apart, and each gives a histogram.

    Parameters
    ----------
    n_bits : int, default=10
        The number of trees, at most 10. A histogram has ``2**n_bits`` bins.
    n_programs : int, default=6
        The number of programs. The published method has one.
    window_size : {3, 5, 7, 9}, default=5
        The side of the window.
    rotation_invariant : bool, default=False
        Give the trees only statistics of the window, so that quarter turns and mirroring change no feature.
        Otherwise only every second program is held to those.
    square_root : bool, default=True
        Give the square root of each code's share, which suits Euclidean distances and linear models.
    population_size : int, default=60
        The number of individuals in each search.
    generations : int, default=15
        The most generations for each program. A search also ends after ten that bring no improvement.
    max_time : float, optional
        The most seconds for `fit`. A fit that the clock ends may have fewer programs, and does not repeat exactly.
    n_jobs : int, optional
        The number of threads, or -1 for one per core.
    random_state : int, RandomState or Generator, optional
        Fixes the fit, for any ``n_jobs``.

    Attributes
    ----------
    programs_ : list of MultiTree
        Tree k of a program gives bit k of its code.
    terminal_names_ : list of str
        The programs' variables.
    image_format_ : ImageFormat
        The training images' shape and range.
    n_evaluations_ : int
        How many programs were scored.

    Examples
    --------
    >>> images = np.random.default_rng(0).random((4, 16, 16))
    >>> images[2:] = images[2:].cumsum(axis=2) / 16
    >>> descriptor = TextureDescriptor(n_bits=4, n_programs=2, generations=2, random_state=0)
    >>> descriptor.fit_transform(images, ["sand", "sand", "wood", "wood"]).shape
    (4, 32)
    """

    def __init__(
        self,
        n_bits: int = 10,
        *,
        n_programs: int = 6,
        window_size: int = 5,
        rotation_invariant: bool = False,
        square_root: bool = True,
        population_size: int = 60,
        generations: int = 15,
        max_time: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_bits = n_bits
        self.n_programs = n_programs
        self.window_size = window_size
        self.rotation_invariant = rotation_invariant
        self.square_root = square_root
        self.population_size = population_size
        self.generations = generations
        self.max_time = max_time
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Evolve the programs on images ``X``, with two or more of each label in ``y``."""
        started = clock.now()
        with all_or_nothing(self), threadpool_limits(1):
            self._check_parameters()
            jobs, seed, images = checked_jobs(self), seed_from(self.random_state), as_stack(X)
            _, classes = read_labels(self, y, len(images), least_each=2)
            self.image_format_ = ImageFormat.of(images)
            windows = Windows(self.image_format_, int(self.window_size) // 2, bool(self.rotation_invariant))
            self._windows, self.terminal_names_, self.n_evaluations_ = windows, windows.names, 0
            self.programs_: list[Any] = []
            deadline = started + (self.max_time or np.inf)
            for rng in np.random.default_rng(seed).spawn(self.n_programs):
                now = clock.now()
                if self.programs_ and now >= deadline:
                    break
                share = (deadline - now) / (self.n_programs - len(self.programs_))
                search = self._evolve(images, classes, rng, jobs, now + share)
                self.programs_.append(search.best_of_run_)
                self.n_evaluations_ += search.n_evaluations_
            self._n_features_out = len(self.programs_) * 2 ** int(self.n_bits)
        return self

    def transform(self, X: Any) -> Any:
        """Return each image's histograms, side by side. Its size may differ from that of the training images."""
        check_is_fitted(self, "programs_")
        check_choice(self, "square_root", False, True)
        images = self._checked(X)
        programs, area = [program.lowered() for program in self.programs_], images.shape[1] * images.shape[2]
        counts = np.zeros((len(programs), len(images), 2 ** programs[0].n_outputs))
        step, columns = max(1, _PIXELS_AT_ONCE // area), np.arange(len(self.terminal_names_))

        def count(first: int) -> None:
            part = images[first : first + step]
            planes = self._windows.planes(part)
            for start in range(0, len(part) * area, _WINDOWS_AT_ONCE):
                places = np.arange(start, min(start + _WINDOWS_AT_ONCE, len(part) * area))
                terminals, owners = self._windows.terminals(planes, places), first + places // area
                for program, histograms in zip(programs, counts, strict=True):
                    count_codes(program.outputs(terminals, columns), owners, histograms)

        Parallel(checked_jobs(self), require="sharedmem")(map(delayed(count), range(0, len(images), step)))
        shares = np.hstack(list(counts))
        shares /= area
        return np.sqrt(shares, out=shares) if self.square_root else shares

    def terminals(self, image: Any) -> dict[str, Array]:
        """Return each terminal at every pixel of one image, as a program's ``execute(**terminals)`` takes them."""
        check_is_fitted(self, "programs_")
        images = self._checked([image])
        height, width = images.shape[1:3]
        values = self._windows.terminals(self._windows.planes(images), np.arange(height * width))
        return dict(zip(self.terminal_names_, values.T.reshape(-1, height, width), strict=True))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "programs_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags

    def _evolve(self, images: Array, classes: Array, rng: np.random.Generator, jobs: int, deadline: float) -> Any:
        # A few images may share a direction by chance, so every second program does without single pixels.
        windows = replace(self._windows, rotation_invariant=True) if len(self.programs_) % 2 else self._windows
        rows = chosen_images(classes, rng)
        sample = sample_windows(windows, images, rows, rng)
        trees = HalfCreator((0, 2), _FUNCTIONS, windows.names, (-1.0, 1.0), _NODE_PRICE, max_size=_MOST_NODES)
        subpopulation = Subpopulation(
            TextureEvaluator(sample, classes[rows]),
            MultiTreeCreator(trees, self.n_bits),
            population_size=self.population_size,
            individuals=first_programs(windows, sample, self.n_bits, self.population_size, rng),
        )
        return SimpleEvolution(
            subpopulation,
            max_generation=self.generations,
            max_time=self.max_time and max(deadline - clock.now(), 1e-3),
            termination_checker=BestFitnessStagnationTerminationChecker(_PATIENCE),
            random_seed=seed_from(rng),
            max_workers=jobs,
            progress=False,
            noisy=False,
        ).evolve()

    def _checked(self, X: Any) -> Array:
        # Only the tints of colour images depend on the scale of the pixels.
        return self.image_format_.check(X, any_size=True, any_scale=len(self.image_format_.shape) == 2)

    def _check_parameters(self) -> None:
        check_integer(self, "n_programs")
        check_integer(self, "n_bits")
        if self.n_bits > _MOST_BITS:
            refuse(self, "n_bits", f"at most {_MOST_BITS}", self.n_bits)
        check_choice(self, "window_size", 3, 5, 7, 9)
        check_choice(self, "rotation_invariant", False, True)
        check_choice(self, "square_root", False, True)
        check_integer(self, "population_size", 2)
        check_integer(self, "generations", 0)
        check_seconds(self, "max_time")
