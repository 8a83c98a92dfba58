"""A separable natural evolution strategy (Wierstra et al., 2014), mirrored and with Adam (Salimans et al., 2017)."""

import math
from collections.abc import Mapping, Sequence
from typing import Unpack

import numpy as np
from overrides import override

from eckity_like.algorithms.box import SMALLEST_STEP, WIDEST_STEP
from eckity_like.algorithms.gaussian import CentredSearch, geometric_mean
from eckity_like.algorithms.sampling import genes_of
from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.checks import check_number, refuse
from eckity_like.core.options import RunOptions
from eckity_like.core.population import Population
from eckity_like.core.subpopulation import Subpopulation

_SQUARES_MEMORY = 0.99


def utilities(keys: Array) -> Array:
    """Shape fitness by rank: the better half gets falling weights, ties share theirs, and the sum is zero."""
    size = len(keys)
    by_rank = np.maximum(np.log((size / 2 + 1) / np.arange(1, size + 1)), 0)
    running = np.concatenate([[0], by_rank.cumsum()])
    ordered = np.sort(keys)
    first, last = ordered.searchsorted(keys, "left"), ordered.searchsorted(keys, "right")
    return np.asarray((running[last] - running[first]) / running[-1] / (last - first) - 1 / size)


class NaturalES(CentredSearch):
    """Follows a gradient estimated from pairs of opposite samples. It suits many genes and a noisy fitness.

    It starts at the best of the subpopulation's ``individuals`` or, with none, of the first generation.

    Parameters
    ----------
    population : Subpopulation
        Float vectors with finite bounds. By default ``2 (4 + 3 ln(n))`` of them, for ``n`` genes.
    sigma : float, default=0.1
        The first step size, as a share of each gene's range.
    learning_rate : float, default=0.1
        Adam's rate for the centre, in units of each gene's step size, so that both shrink together.
    sigma_learning_rate : float, optional
        The rate for the step sizes; 0 keeps them fixed. By default ``(3 + ln(n)) / (5 sqrt(n))``.
    momentum : float, default=0.9
        Adam's memory of earlier gradients.
    **options
        The run keywords of `Algorithm`. With no limit, it has 2,000 generations.

    Examples
    --------
    >>> import eckity_like as ek
    >>> bowl = ek.BatchEvaluator(lambda x: ((x - 1) ** 2).sum(axis=1))
    >>> floats = ek.Subpopulation(bowl, ek.GAFloatVectorCreator(3, bounds=(-5, 5)))
    >>> np.round(NaturalES(floats, max_generation=200, random_seed=0).evolve().mean_, 4).tolist()
    [1.0, 1.0, 1.0]
    """

    checkpointed_attributes = ("_mean", "_genes", "_steps", "_z", "_gradient", "_squares", "_updates")

    def __init__(
        self,
        population: Subpopulation | Sequence[Subpopulation] | Population,
        *,
        sigma: float = 0.1,
        learning_rate: float = 0.1,
        sigma_learning_rate: float | None = None,
        momentum: float = 0.9,
        **options: Unpack[RunOptions],
    ) -> None:
        super().__init__(population, **options)
        self.sigma = sigma
        self.learning_rate = learning_rate
        self.sigma_learning_rate = sigma_learning_rate
        self.momentum = momentum

    @override
    def size_for(self, length: int) -> int:
        return 2 * (4 + int(3 * math.log(length)))

    @override
    def default_generations(self) -> int:
        return 2000

    @override
    def start_search(self) -> None:
        super().start_search()
        check_number(self, "learning_rate", 0)
        check_number(self, "sigma_learning_rate", 0, 1, optional=True)
        check_number(self, "momentum", 0, 1)
        if self.momentum == 1:
            refuse(self, "momentum", "below 1", self.momentum)
        self._steps, self._z = np.full(len(self._mean), float(self.sigma)), np.empty(0)
        self._gradient, self._squares, self._updates = np.zeros(len(self._mean)), np.zeros(len(self._mean)), 0

    @override
    def sample(self, population: Batch) -> Batch:
        self._follow_edits(population)
        size = self.subpopulation.population_size
        self._z = self.rng.standard_normal(((size + 1) // 2, len(self._mean)))
        steps = self._z * self._steps
        # With an odd size, the last of the first half has no opposite.
        points = np.concatenate([self._mean + steps, self._mean - steps[: size // 2]])
        return self.offspring(population, self._box.genes(points))

    @override
    def survivors(self, contenders: Batch) -> Batch:
        z, n, weights = self._z, len(self._mean), utilities(contenders.keys)
        forth, back = np.append(weights, [0] * (len(weights) % 2)).reshape(2, -1)
        self._mean = self._mean + self.learning_rate * self._steps * self._adam((forth - back).dot(z))
        rate = (3 + math.log(n)) / (5 * math.sqrt(n)) if self.sigma_learning_rate is None else self.sigma_learning_rate
        # On a plateau there is no gradient, so look further afield.
        growth = (forth + back).dot(z * z) if weights.any() else 0.5
        widest = max(WIDEST_STEP, self.sigma)
        self._steps = np.minimum(np.maximum(self._steps * np.exp(rate / 2 * growth), SMALLEST_STEP), widest)
        self._genes = genes_of(contenders)
        return contenders

    @override
    def history_figures(self, populations: Sequence[Batch]) -> Mapping[str, float]:
        return {"sigma": geometric_mean(self._steps)}

    def _adam(self, gradient: Array) -> Array:
        self._updates += 1
        self._gradient = self.momentum * self._gradient + (1 - self.momentum) * gradient
        self._squares = _SQUARES_MEMORY * self._squares + (1 - _SQUARES_MEMORY) * (gradient * gradient)
        spread = np.sqrt(self._squares / (1 - _SQUARES_MEMORY**self._updates))
        return np.asarray(self._gradient / (1 - self.momentum**self._updates) / (spread + 1e-8))
