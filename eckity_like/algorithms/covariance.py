"""The distribution of CMA-ES with diagonal decoding (Akimoto and Hansen, 2020)."""

import math
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple, Self

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.core.compilation import helper, kernel

# What the kernels get in place of the roots of the diagonal form.
_NO_ROOT = np.empty((0, 0))


class Rates(NamedTuple):
    """The constants for ``n`` variables and one number of samples.

    Those of the paths have an entry each for the step size, the scales and the correlations.
    ``rank_one`` and ``rank_mu``, the weights with their learning rates, are for the last two.
    """

    weights: Array
    fading: Array
    gain: Array
    rank_one: tuple[float, float]
    rank_mu: Array
    step_rate: float
    expected_norm: float
    patience: int


@lru_cache(maxsize=32)
def rates_for(n: int, size: int) -> Rates:
    """Return the paper's constants for the scales, and those of plain active CMA-ES for the rest."""
    raw = np.log((size + 1) / 2 / np.arange(1, size + 1))
    good, bad = np.maximum(raw, 0), np.minimum(raw, 0)
    good, bad = good / good.sum(), bad / -bad.sum()
    mu_eff, mu_eff_bad = 1 / float(good @ good), 1 / float(bad @ bad)
    # With many variables the usual rates take n generations to mend a step size. The path is steady enough to hurry.
    haste = max(1, math.sqrt(n / 50))
    c_sigma = (mu_eff + 2) / (n / haste + mu_eff + 5)
    damping = 1 + c_sigma + 2 * max(0, math.sqrt((mu_eff - 1) / (n + 1)) - 1)
    excess = mu_eff + 1 / mu_eff - 2
    c_one = np.array([1 / (4 * (n + 1) ** 0.75 + mu_eff / 2), 2 / ((n + 1.3) ** 2 + mu_eff)])
    c_mu = np.array([(excess + size / (2 * size + 10)) * c_one[0], 2 * (excess + 0.25) / ((n + 2) ** 2 + mu_eff)])
    c_mu = np.minimum(c_mu, 1 - c_one)
    activity = np.minimum(1 + c_one / c_mu, 1 + 2 * mu_eff_bad / (mu_eff + 2))
    c_paths = np.array([c_sigma, math.sqrt(mu_eff * c_one[0]) / 2, (4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n)])
    return Rates(
        weights=good[: size // 2],
        fading=1 - c_paths,
        gain=np.sqrt(c_paths * (2 - c_paths) * mu_eff),
        rank_one=(c_one.item(0), c_one.item(1)),
        rank_mu=c_mu[:, None] * (good + activity[:, None] * bad),
        step_rate=haste * c_sigma / damping,
        expected_norm=math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n)),
        # Lazier than the paper: the correlations change little in this many generations.
        patience=max(1, int(0.25 / (math.sqrt(n) * (c_one[1] + c_mu[1])))),
    )


@dataclass
class Shape:
    """The distribution of a step, ``sigma * scales * (root @ z)`` for standard normal ``z``.

    No array is ever edited in place, so copies may share them.

    Attributes
    ----------
    paths : ndarray of shape (3, n)
        The evolution paths of the step size, the scales and the correlations.
    path_variances : ndarray of shape (3,)
        What each path's variance would be under random selection. It starts at zero.
    root, inverse_root : ndarray of shape (n, n) or None
        The symmetric square root of the correlation matrix, and its inverse. None in the diagonal form.
    axis_ratio : float
        The condition number of ``root``.
    change : ndarray of shape (n, n) or None
        The updates of the last ``waited`` generations, which ``root`` does not show yet.
    """

    sigma: float
    scales: Array
    paths: Array
    path_variances: Array
    root: Array | None = None
    inverse_root: Array | None = None
    axis_ratio: float = 1.0
    change: Array | None = None
    waited: int = 0

    @classmethod
    def of(cls, deviations: Array, diagonal: bool) -> Self:
        """Return an uncorrelated distribution."""
        identity = None if diagonal else np.eye(len(deviations))
        return cls(1.0, deviations, np.zeros((3, len(deviations))), np.zeros(3), root=identity, inverse_root=identity)

    @property
    def deviations(self) -> Array:
        """The standard deviation of each coordinate."""
        return self.sigma * self.scales

    def extremes(self) -> tuple[float, float]:
        """Return the least and the greatest of the `deviations`."""
        scales = self.scales
        return self.sigma * scales.item(scales.argmin()), self.sigma * scales.item(scales.argmax())

    def steps(self, z: Array) -> Array:
        """Turn standard normal rows into steps."""
        return (z if self.root is None else z.dot(self.root)) * self.deviations

    def normals(self, steps: Array) -> Array:
        """Undo `steps`."""
        y = steps / self.deviations
        return y if self.inverse_root is None else y.dot(self.inverse_root)

    def updated(self, z: Array, foreign: Array | None, widest: float) -> tuple[Array, Self]:
        """Return the step of the mean and the next distribution, given the samples' ``z`` from best to worst.

        Rows marked ``foreign`` were not drawn from it. They are shortened to a plausible length, and never
        count against their direction (Hansen, 2011). No deviation grows beyond ``widest``.
        """
        size, n = z.shape
        rates = rates_for(n, size)
        weights, longest = rates.rank_mu.copy(), math.sqrt(n) + 2 * n / (n + 2)
        if foreign is not None:
            z = z * np.where(foreign, longest / np.maximum(np.linalg.norm(z, axis=1), longest), 1)[:, None]
            weights[foreign & (weights < 0)] = 0
        root, inverse = (_NO_ROOT, _NO_ROOT) if self.root is None else (self.root, self.inverse_root)
        mean_z, step, paths, variances = (
            rates.weights.dot(z[: size // 2]),
            np.empty(n),
            self.paths.copy(),
            self.path_variances.copy(),
        )
        norm = _follow_paths(mean_z, self.sigma, self.scales, root, rates.fading, rates.gain, step, paths, variances)
        excess = norm / rates.expected_norm - math.sqrt(variances[0])
        sigma = self.sigma * math.exp(min(1, rates.step_rate * excess))

        # A change of scales spoils correlations. Beside them, the paper's rate also adds more noise than it repays.
        rate = 0.5 if self.root is None else 0.03 / max(1, self.axis_ratio - 1)
        scales, (rows, weighted) = self.scales.copy(), np.empty((2, 0 if self.root is None else size + 1, n))
        decay = _learn(
            z, weights, rates.rank_one, paths, variances, inverse, rate, np.empty((3, n)), scales, rows, weighted
        )
        new = type(self)(sigma, scales, paths, variances, self.root, self.inverse_root, self.axis_ratio)

        if self.root is not None:
            change = weighted.T.dot(rows)
            _accumulate(change, decay, _NO_ROOT if self.change is None else self.change)
            new.change, new.waited = change, self.waited + 1
            if new.waited >= rates.patience:
                new._decompose(self.root, change)
        np.minimum(scales, widest / sigma, out=scales)
        return step, new

    def _decompose(self, root: Array, change: Array) -> None:
        # No variance may lose more than three quarters. The Frobenius norm mostly shows that none can.
        if np.vdot(change, change) > 0.75**2:
            change = change * (0.75 / max(0.75, -np.linalg.eigvalsh(change)[0]))
        covariance = root.dot(root + change.dot(root))
        _to_correlations(covariance, np.empty(len(root)), self.scales)
        values, vectors = np.linalg.eigh(covariance)
        stretched, shrunk = np.empty(root.shape), np.empty(root.shape)
        self.axis_ratio = _scale_axes(values, vectors, stretched, shrunk)
        self.root, self.inverse_root = stretched.dot(vectors.T), shrunk.dot(vectors.T)
        self.change, self.waited = None, 0


@helper
def _multiply(vector: Array, root: Array, product: Array) -> None:
    """Store ``vector @ root``, where an empty ``root`` is the identity."""
    for j in range(len(vector)):
        product[j] = 0.0 if len(root) else vector[j]
    for i in range(len(root)):
        factor = vector[i]
        for j in range(len(vector)):
            product[j] += factor * root[i, j]


@kernel
def _follow_paths(
    mean_z: Array, sigma: float, scales: Array, root: Array, fading: Array, gain: Array,
    step: Array, paths: Array, variances: Array,
) -> float:  # fmt: skip
    """Fill in the mean's ``step``, add it to the ``paths``, and return the length of the step size's path."""
    n, square = len(step), 0.0
    for j in range(n):
        paths[0, j] = fading[0] * paths[0, j] + gain[0] * mean_z[j]
        square += paths[0, j] * paths[0, j]
    variances[0] += (1 - fading[0] * fading[0]) * (1 - variances[0])
    # While the step size is catching up, the step says nothing about the shape.
    steady = 1.0 if square < (2 + 4 / (n + 1)) * n * variances[0] else 0.0
    _multiply(mean_z, root, step)
    for k in range(1, 3):
        variances[k] += (1 - fading[k] * fading[k]) * (steady - variances[k])
        for j in range(n):
            paths[k, j] = fading[k] * paths[k, j] + steady * gain[k] * scales[j] * step[j]
    for j in range(n):
        step[j] *= sigma * scales[j]
    return math.sqrt(square)


@kernel
def _learn(
    z: Array, weights: Array, rank_one: tuple[float, float], paths: Array, variances: Array, inverse_root: Array,
    rate: float, scratch: Array, scales: Array, rows: Array, weighted: Array,
) -> float:  # fmt: skip
    """Update the ``scales``, and return what the change of the correlations takes from its diagonal.

    The rest of that change is ``weighted.T @ rows``. They are filled in, unless they are empty.
    """
    (size, n), unscaled, normal, growth = z.shape, scratch[0], scratch[1], scratch[2]
    for k in range(1, 3 if len(rows) else 2):
        for j in range(n):
            unscaled[j] = paths[k, j] / scales[j]
        _multiply(unscaled, inverse_root, normal)
        for j in range(n):
            if k == 1:
                growth[j] = rank_one[0] * (normal[j] * normal[j] - variances[1])
            else:
                rows[size, j], weighted[size, j] = normal[j], rank_one[1] * normal[j]
    decay = rank_one[1] * variances[2]
    for i in range(size):
        # Bad samples count as if of average length, which bounds what they can take away.
        stretch = n / _square(z[i]) if i >= size // 2 else 1.0
        for_scales, for_root = weights[0, i], weights[1, i]
        decay += for_root
        for j in range(n):
            growth[j] += for_scales * (stretch * z[i, j] * z[i, j] - 1)
        for j in range(n if len(rows) else 0):
            rows[i, j], weighted[i, j] = z[i, j], for_root * stretch * z[i, j]
    for j in range(n):
        scales[j] *= math.exp(rate * growth[j])
    return decay


@partial(helper, fastmath={"reassoc"})
def _square(vector: Array) -> float:
    total = 1e-300
    for j in range(len(vector)):
        total += vector[j] * vector[j]
    return total


@kernel
def _accumulate(change: Array, decay: float, earlier: Array) -> None:
    for i in range(len(change)):
        change[i, i] -= decay
        for j in range(len(earlier)):
            change[i, j] += earlier[i, j]


@kernel
def _to_correlations(covariance: Array, spread: Array, scales: Array) -> None:
    """Move the standard deviations out of ``covariance`` and into ``scales``."""
    for i in range(len(scales)):
        spread[i] = math.sqrt(covariance[i, i])
        scales[i] *= spread[i]
    for i in range(len(scales)):
        for j in range(len(scales)):
            covariance[i, j] /= spread[i] * spread[j]


@kernel
def _scale_axes(values: Array, vectors: Array, stretched: Array, shrunk: Array) -> float:
    """Multiply and divide the eigenvectors by the roots of their ``values``, and return the ratio of the extremes."""
    n = len(values)
    for j in range(n):
        values[j] = math.sqrt(max(values[j], 1e-16 * values[n - 1]))
    for i in range(n):
        for j in range(n):
            stretched[i, j], shrunk[i, j] = vectors[i, j] * values[j], vectors[i, j] / values[j]
    return values[n - 1] / values[0]
