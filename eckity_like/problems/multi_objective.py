"""Test problems with several objectives and known fronts.

ZDT: Zitzler, Deb and Thiele (2000). DTLZ: Deb, Thiele, Laumanns and Zitzler (2002).
"""

import math
from functools import lru_cache
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_integer, refuse
from eckity_like.problems.continuous import ContinuousProblem


class _ZDT(ContinuousProblem):
    """The first variable gives the first objective, and the others a distance that is 1 on the front."""

    n_objectives = 2
    _fewest_variables = 2
    _defined_everywhere = False
    # The stretches of the first objective that the front covers.
    _stretches: ClassVar[tuple[tuple[float, float], ...]] = ((0.0, 1.0),)

    def __init__(self, n_variables: int = 30) -> None:
        self.n_variables = n_variables

    @override
    def score_matrix(self, x: Array) -> Any:
        scores = np.empty((len(x), 2))
        scores[:, 0] = first = self._first(x[:, 0])
        scores[:, 1] = self._second(first, self._distance(x[:, 1:]))
        return scores

    def pareto_front(self, n_points: int = 1000) -> Array:
        """Return ``n_points`` rows of objectives on the true front, evenly spaced in the first objective."""
        _check_points(self, n_points)
        starts, ends = np.transpose(self._stretches)
        covered = np.cumsum(ends - starts)
        along = np.linspace(0, covered[-1], n_points)
        stretch = covered.searchsorted(along)
        first = np.maximum(ends[stretch] - (covered[stretch] - along), starts[stretch])
        return np.column_stack([first, self._second(first, 1.0)])

    def _first(self, x: Array) -> Array:
        return x

    def _distance(self, rest: Array) -> Array:
        return np.add.reduce(rest, axis=1) * (9 / rest.shape[1]) + 1

    def _second(self, first: Array, distance: Any) -> Array:
        return distance - np.sqrt(first * distance)


class ZDT1(_ZDT):
    """Two objectives with a convex front. ``n_variables`` is 30 by default, each from 0 to 1.

    Examples
    --------
    >>> ZDT1().pareto_front(2).tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """


class ZDT2(_ZDT):
    """Two objectives with a concave front. ``n_variables`` is 30 by default, each from 0 to 1."""

    @override
    def _second(self, first: Array, distance: Any) -> Array:
        return distance - first * first / distance


class ZDT3(_ZDT):
    """Two objectives with a front in five pieces. ``n_variables`` is 30 by default, each from 0 to 1."""

    _stretches = (
        (0.0, 0.08300153),
        (0.18222873, 0.25776236),
        (0.40931368, 0.45388210),
        (0.61839680, 0.65251170),
        (0.82333180, 0.85183286),
    )

    @override
    def _second(self, first: Array, distance: Any) -> Array:
        return super()._second(first, distance) - first * np.sin(10 * math.pi * first)


class ZDT4(_ZDT):
    """The front of `ZDT1` behind many local ones. ``n_variables`` is 10 by default; all but the first span -5 to 5."""

    def __init__(self, n_variables: int = 10) -> None:
        self.n_variables = n_variables

    @property
    def bounds(self) -> Any:
        """One pair per variable."""
        return _zdt4_bounds(self.n_variables)

    @override
    def _distance(self, rest: Array) -> Array:
        return np.add.reduce(rest * rest + 20 * np.square(np.sin(2 * math.pi * rest)), axis=1) + 1


class ZDT6(_ZDT):
    """A concave front that is sparse at one end. ``n_variables`` is 10 by default, each from 0 to 1."""

    _stretches = ((0.28077532, 1.0),)
    _second = ZDT2._second

    def __init__(self, n_variables: int = 10) -> None:
        self.n_variables = n_variables

    @override
    def _first(self, x: Array) -> Array:
        return 1 - np.exp(-4 * x) * np.sin(6 * math.pi * x) ** 6

    @override
    def _distance(self, rest: Array) -> Array:
        return 9 * (np.add.reduce(rest, axis=1) / rest.shape[1]) ** 0.25 + 1


class _DTLZ(ContinuousProblem):
    """The first ``n_objectives - 1`` variables choose a place on the front, and the others the distance from it."""

    _defined_everywhere = False
    _distance_variables: ClassVar[int]

    def __init__(self, n_variables: int | None = None, n_objectives: int = 3) -> None:
        self.n_variables = n_variables
        self.n_objectives = n_objectives

    def pareto_front(self, n_points: int = 1000) -> Array:
        """Return ``n_points`` rows of objectives, spread over the true front."""
        _check_points(self, n_points)
        self._check_sizes()
        return self._onto_front(_spread_on_simplex(n_points, self.n_objectives))

    def _onto_front(self, shares: Array) -> Array:
        raise NotImplementedError

    @override
    def _count(self) -> int:
        return self.n_objectives - 1 + self._distance_variables if self.n_variables is None else self.n_variables

    @override
    def _check_sizes(self) -> None:
        check_integer(self, "n_objectives", 2)
        check_integer(self, "n_variables", self.n_objectives, optional=True)


class DTLZ1(_DTLZ):
    """A flat front, on which the objectives sum to 0.5, behind many local ones.

    Parameters
    ----------
    n_variables : int, optional
        Each runs from 0 to 1. By default ``n_objectives + 4``.
    n_objectives : int, default=3
        Two or more.
    """

    _distance_variables = 5

    @override
    def score_matrix(self, x: Array) -> Any:
        place, rest = x[:, : self.n_objectives - 1], x[:, self.n_objectives - 1 :] - 0.5
        scale = 50 * np.add.reduce(rest * rest + 2 * np.square(np.sin(10 * math.pi * rest)), axis=1) + 0.5
        return _nested_products(scale, place, 1 - place)

    @override
    def _onto_front(self, shares: Array) -> Array:
        return shares / 2


class DTLZ2(_DTLZ):
    """A front that is part of the unit sphere.

    Parameters
    ----------
    n_variables : int, optional
        Each runs from 0 to 1. By default ``n_objectives + 9``.
    n_objectives : int, default=3
        Two or more.
    """

    _distance_variables = 10

    @override
    def score_matrix(self, x: Array) -> Any:
        angles, rest = x[:, : self.n_objectives - 1] * (math.pi / 2), x[:, self.n_objectives - 1 :] - 0.5
        return _nested_products(np.add.reduce(rest * rest, axis=1) + 1, np.cos(angles), np.sin(angles))

    @override
    def _onto_front(self, shares: Array) -> Array:
        return shares / np.linalg.norm(shares, axis=1, keepdims=True)


@lru_cache(maxsize=8)
def _zdt4_bounds(count: int) -> tuple[tuple[float, float], ...]:
    return ((0.0, 1.0), *[(-5.0, 5.0)] * (count - 1))


def _nested_products(scale: Array, kept: Array, last: Array) -> Array:
    """Give objective ``i`` from the end the product of ``scale``, ``kept[:i]`` and ``last[i]``, where there is one."""
    scores = np.empty((len(scale), kept.shape[1] + 1))
    for column in range(kept.shape[1]):
        scores[:, -1 - column] = scale * last[:, column]
        scale = scale * kept[:, column]
    scores[:, 0] = scale
    return scores


def _spread_on_simplex(count: int, width: int) -> Array:
    """Return ``count`` evenly spread rows that sum to 1. A regular lattice exists only for some counts."""
    ratio = 2.0
    for _ in range(64):  # the generalised golden ratio, whose powers step through a cube evenly
        ratio = (1 + ratio) ** (1 / max(width - 1, 2))
    cube = (0.5 + np.arange(count)[:, None] / ratio ** np.arange(width - 1)) % 1
    cube[:, 0] = np.linspace(0, 1, count)
    kept = cube ** (1 / np.arange(width - 1, 0, -1))
    return _nested_products(np.ones(count), kept, 1 - kept)


def _check_points(problem: ContinuousProblem, n_points: Any) -> None:
    if not isinstance(n_points, Integral) or int(n_points) < 1:
        refuse(problem, "n_points", "an integer of at least 1", n_points)
