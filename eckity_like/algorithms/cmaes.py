"""CMA-ES (Hansen and Ostermeier, 2001) with IPOP restarts (Auger and Hansen, 2005)."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np
from overrides import override

from eckity_like.algorithms.box import SMALLEST_STEP, WIDEST_STEP
from eckity_like.algorithms.covariance import Shape
from eckity_like.algorithms.gaussian import CentredSearch, geometric_mean
from eckity_like.algorithms.sampling import genes_of
from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.checks import check_choice, check_integer
from eckity_like.core.options import RunOptions
from eckity_like.core.population import Population
from eckity_like.core.subpopulation import Subpopulation

_MOST_CORRELATED = 500
# The samples stop doubling after nine restarts, or at this many genes in a generation.
_MOST_GENES = 2**22


class CMAES(CentredSearch):
    """The first choice for floats: it learns the scales of the genes and how they interact.

    It starts at the best of the subpopulation's ``individuals`` or, with none, of the first generation.

    Parameters
    ----------
    population : Subpopulation
        Float vectors with finite bounds. By default ``4 + 3 ln(n)`` of them, for ``n`` genes.
    sigma : float, default=0.2
        The first step size, as a share of each gene's range.
    restarts : int, optional
        How often a search that has converged begins again, at a random point and with twice the samples.
        After the last one the run ends. By default 9, or 3 if the run has no limit of its own.
    diagonal : bool, optional
        Whether to learn the scales alone, in time and memory linear in ``n``. By default above 500 genes.
    **options
        The run keywords of `Algorithm`. With no limit, it has ``1000 + 150 n`` generations, and at most 20,000.

    Examples
    --------
    >>> import eckity_like as ek
    >>> bowl = ek.BatchEvaluator(lambda x: ((x - 1) ** 2).sum(axis=1))
    >>> floats = ek.Subpopulation(bowl, ek.GAFloatVectorCreator(3, bounds=(-5, 5)))
    >>> np.round(CMAES(floats, restarts=0, random_seed=0).evolve().execute(), 6).tolist()
    [1.0, 1.0, 1.0]
    """

    checkpointed_attributes = (
        "_mean", "_shape_fields", "_genes", "_z", "_sampled", "_restarts", "_spent", "_flat", "_recent", "_earlier",
    )  # fmt: skip
    _shape: Shape
    _spent: bool

    def __init__(
        self,
        population: Subpopulation | Sequence[Subpopulation] | Population,
        *,
        sigma: float = 0.2,
        restarts: int | None = None,
        diagonal: bool | None = None,
        **options: Unpack[RunOptions],
    ) -> None:
        super().__init__(population, **options)
        self.sigma = sigma
        self.restarts = restarts
        self.diagonal = diagonal

    @override
    def size_for(self, length: int) -> int:
        return 4 + int(3 * math.log(length))

    @override
    def default_generations(self) -> int:
        return min(1000 + 150 * len(self._mean), 20_000)

    @override
    def start_search(self) -> None:
        super().start_search()
        check_integer(self, "restarts", 0, optional=True)
        check_choice(self, "diagonal", True, False, None)
        # Very wide bounds stand for none, and say nothing of how fine an answer is wanted.
        self._finest_step = 1e-14 * self.sigma * min(1.0, 1e3 / self._box.widest_range)
        self._restarts, self._z, self._sampled = 0, np.empty(0), np.empty(0)
        self._begin_search(np.full(len(self._mean), float(self.sigma)))

    @override
    def sample(self, population: Batch) -> Batch:
        self._follow_edits(population)
        self._z = self.rng.standard_normal((self._n_samples(), len(self._mean)))
        self._sampled = self._box.genes(self._mean + self._shape.steps(self._z))
        return self.offspring(population, self._sampled.copy())

    @override
    def survivors(self, contenders: Batch) -> Batch:
        # The samples are in random order, so a stable sort breaks ties at random.
        order, genes = contenders.keys.argsort(kind="stable"), genes_of(contenders)
        z, foreign = self._z, None
        if np.count_nonzero(changed := genes != self._sampled):
            steps = self._box.points(genes, self._mean) - self._mean
            steps = np.where(changed[:, self._box.free], steps, self._shape.steps(z))
            foreign = changed.any(axis=1)
            z, foreign = np.where(foreign[:, None], self._shape.normals(steps), z), foreign[order]
        step, self._shape = self._shape.updated(z.take(order, axis=0), foreign, max(WIDEST_STEP, self.sigma))
        self._mean = self._mean + step
        self._spent = self._spent or self._has_collapsed() or self._is_stuck(contenders, order)
        if self._spent and not self.has_converged():
            self._restart()
        size = self.subpopulation.population_size
        population = contenders if len(contenders) <= size else contenders.take(order[:size])
        self._genes = genes_of(population)
        return population

    @override
    def has_converged(self) -> bool:
        if not self._spent:
            return False
        return self._restarts >= ((9 if self.has_limit else 3) if self.restarts is None else self.restarts)

    @override
    def history_figures(self, populations: Sequence[Batch]) -> Mapping[str, float]:
        return {"sigma": geometric_mean(self._shape.deviations), "restarts": self._restarts}

    def _n_samples(self) -> int:
        size = self.subpopulation.population_size
        return max(size, min(size << min(self._restarts, 9), _MOST_GENES // self._genes.shape[1]))

    def _begin_search(self, deviations: Array) -> None:
        diagonal = len(deviations) > _MOST_CORRELATED if self.diagonal is None else self.diagonal
        self._shape, self._spent, self._flat = Shape.of(deviations, diagonal), False, 0
        self._recent: tuple[tuple[float, ...], ...] = ()
        self._earlier: list[float] | None = None

    def _restart(self) -> None:
        self._restarts += 1
        if self.noisy_:
            # The result of a noisy run is its last generation, and more samples are the cure for noise.
            self._begin_search(np.clip(2 * self._shape.deviations, 1e-12 * self.sigma, self.sigma))
        else:
            self._mean = self._box.random_point(self.rng)
            self._begin_search(np.full(len(self._mean), float(self.sigma)))

    def _has_collapsed(self) -> bool:
        least, greatest = self._shape.extremes()
        return self._shape.axis_ratio > 1e7 or greatest < self._finest_step or least < SMALLEST_STEP

    def _is_stuck(self, scored: Batch, order: Array) -> bool:
        """Note a generation's scores, and tell whether they have long been alike or have ceased to improve."""
        best, usual = _standing(scored, order.item(0)), _standing(scored, order.item(3 * len(order) // 4))
        alike = math.isclose(best[1], usual[1], rel_tol=1e-13) and math.isclose(best[0], usual[0], rel_tol=1e-13)
        self._flat = self._flat + 1 if alike else 0
        self._recent += (best + usual,)
        if len(self._recent) >= 60 + 30 * len(self._mean) / len(order):
            earlier, now = self._earlier, np.sort(self._recent, axis=0)[len(self._recent) // 2].tolist()
            self._recent, self._earlier = (), now
            if earlier is not None and now[:2] >= earlier[:2] and now[2:] >= earlier[2:]:
                return True
        return self._flat >= 10

    @property
    def _shape_fields(self) -> dict[str, Any]:
        return dict(vars(self._shape))

    @_shape_fields.setter
    def _shape_fields(self, fields: dict[str, Any]) -> None:
        self._shape = Shape(**fields)


def _standing(batch: Batch, row: int) -> tuple[float, float]:
    """Return a pair that sorts as the individual does among those of any generation."""
    cost, violation = batch.standing(row)
    return (math.inf, math.inf) if math.isnan(cost) else (violation, cost)
