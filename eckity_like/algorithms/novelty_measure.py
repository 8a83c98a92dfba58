"""How unlike the others a behaviour is."""

import numpy as np
from overrides import override
from scipy.spatial import KDTree

from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_choice, check_integer, check_number
from eckity_like.core.component import Component


class Novelty(Component):
    """The mean distance from a behaviour to its nearest neighbours in the population and in an archive.

    For another measure, override `score`, and `remember` if it needs another memory.

    Parameters
    ----------
    k : int, default=15
        The number of neighbours.
    archive_probability : float, default=0.05
        The chance that a behaviour is archived.
    archive_size : int, default=2000
        The most behaviours that the archive holds. Beyond that, random ones are dropped.
    standardise : bool, default=True
        Whether each dimension is divided by its standard deviation, so that its unit does not matter.

    Attributes
    ----------
    archive : ndarray of shape (n, n_dimensions)
        Behaviours of earlier generations.

    Examples
    --------
    >>> Novelty(k=1, standardise=False).score(np.array([[0.0], [1.0], [5.0]]))
    array([1., 1., 4.])
    """

    checkpointed_attributes: tuple[str, ...] = ("archive",)  # type: ignore[misc]
    k: int = 15
    archive_probability: float = 0.05
    archive_size: int = 2000
    standardise: bool = True
    archive: Array = np.empty((0, 0))

    def __init__(
        self, k: int = 15, archive_probability: float = 0.05, archive_size: int = 2000, standardise: bool = True
    ) -> None:
        self.k = k
        self.archive_probability = archive_probability
        self.archive_size = archive_size
        self.standardise = standardise

    @override
    def start_run(self) -> None:
        check_integer(self, "k")
        check_number(self, "archive_probability", 0, 1)
        check_integer(self, "archive_size", 0)
        check_choice(self, "standardise", True, False)
        self.archive = np.empty((0, 0))

    def score(self, behaviours: Array) -> Array:
        """Return the novelty of each row of a population's finite behaviours, higher for more novel ones."""
        points = self._after_archive(behaviours)
        points = _standardised(points) if self.standardise else points
        k = min(self.k, len(points) - 1)
        if not k:
            return np.zeros(1)
        # The nearest of all is the point itself.
        distances, _ = KDTree(points, balanced_tree=False).query(points[len(self.archive) :], k + 1)
        return np.asarray(distances.sum(axis=1) / k)

    def remember(self, behaviours: Array) -> None:
        """Take note of the finite behaviours of a generation that is being replaced."""
        archive = self._after_archive(behaviours[self.rng.random(len(behaviours)) < self.archive_probability])
        if len(archive) > self.archive_size:
            archive = archive[self.rng.permutation(len(archive))[: self.archive_size]]
        self.archive = archive

    def _after_archive(self, behaviours: Array) -> Array:
        return np.concatenate([self.archive, behaviours]) if len(self.archive) else np.asarray(behaviours, float)


def _standardised(points: Array) -> Array:
    # NumPy reduces long rows much faster than short ones.
    columns = np.ascontiguousarray(points.T)
    # Squares of at most 1 neither overflow nor all vanish.
    size = np.abs(columns).max(axis=1, keepdims=True)
    columns = columns / np.where(size > 0, size, 1)
    spread = columns.std(axis=1, keepdims=True)
    # What differs only by rounding is constant, and must not be blown up to the size of the rest.
    return np.asarray(columns / np.where(spread > 1e-14, spread, np.inf)).T
