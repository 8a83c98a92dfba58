"""The distribution of CMA-ES with diagonal decoding (Akimoto and Hansen, 2020)."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from eckity_like.core.arrays import Array


class Rates(NamedTuple):
    """The constants for ``n`` variables and one number of samples.

    Those of the paths have a row each for the step size, the scales and the correlations.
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
    c_paths = np.array([[c_sigma], [math.sqrt(mu_eff * c_one[0]) / 2], [(4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n)]])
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
    path_variances : tuple of float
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
    path_variances: tuple[float, ...] = (0.0, 0.0, 0.0)
    root: Array | None = None
    inverse_root: Array | None = None
    axis_ratio: float = 1.0
    change: Array | None = None
    waited: int = 0

    @classmethod
    def of(cls, deviations: Array, diagonal: bool) -> Self:
        """Return an uncorrelated distribution."""
        identity = None if diagonal else np.eye(len(deviations))
        return cls(1.0, deviations, np.zeros((3, len(deviations))), root=identity, inverse_root=identity)

    @property
    def deviations(self) -> Array:
        """The standard deviation of each coordinate."""
        return self.sigma * self.scales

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
        mu, weights = len(rates.weights), rates.rank_mu
        lengths = np.einsum("ij,ij->i", z, z) + 1e-300
        if foreign is not None:
            longest = math.sqrt(n) + 2 * n / (n + 2)
            z = z * np.where(foreign, np.minimum(1, longest / np.sqrt(lengths)), 1)[:, None]
            weights = np.where(foreign & (weights < 0), 0, weights)
        mean_z = rates.weights.dot(z[:mu])
        step = self.steps(mean_z)

        paths = rates.fading * self.paths
        paths[0] += rates.gain.item(0) * mean_z
        fading = [rate * rate for rate in rates.fading.ravel().tolist()]
        variances = [old * rate + (1 - rate) for old, rate in zip(self.path_variances, fading, strict=True)]
        norm = math.sqrt(paths[0].dot(paths[0]))
        if norm * norm < (2 + 4 / (n + 1)) * n * variances[0]:
            paths[1:] += rates.gain[1:] / self.sigma * step
        else:  # the step size is catching up, which says nothing about the shape
            variances[1:] = [old * rate for old, rate in zip(self.path_variances[1:], fading[1:], strict=True)]
        sigma = self.sigma * math.exp(min(1, rates.step_rate * (norm / rates.expected_norm - math.sqrt(variances[0]))))

        # Bad samples count as if of average length, which bounds what they can take away.
        totals, weights = weights.sum(axis=1).tolist(), weights.copy()
        weights[:, mu:] *= n / lengths[mu:]
        for_scales, for_root = self.normals(self.sigma * paths[1:])
        growth = weights[0].dot(z * z) + rates.rank_one[0] * (for_scales * for_scales)
        growth -= totals[0] + rates.rank_one[0] * variances[1]
        # A change of scales spoils correlations. Beside them, the paper's rate also adds more noise than it repays.
        rate = 0.5 if self.root is None else 0.03 / max(1, self.axis_ratio - 1)
        scales = self.scales * np.exp(rate * growth)
        new = type(self)(sigma, scales, paths, tuple(variances), self.root, self.inverse_root, self.axis_ratio)

        if self.root is not None:
            rows = np.concatenate([z, for_root[None]])
            change = (rows.T * np.concatenate([weights[1], rates.rank_one[1:]])).dot(rows)
            change.ravel()[:: n + 1] -= totals[1] + rates.rank_one[1] * variances[2]
            if self.change is not None:
                change += self.change
            new.change, new.waited = change, self.waited + 1
            if new.waited >= rates.patience:
                new._decompose(self.root, change)
        new.scales = np.minimum(new.scales, widest / sigma)
        return step, new

    def _decompose(self, root: Array, change: Array) -> None:
        # No variance may lose more than three quarters. The Frobenius norm mostly shows that none can.
        if np.vdot(change, change) > 0.75**2:
            change = change * (0.75 / max(0.75, -np.linalg.eigvalsh(change)[0]))
        covariance = root.dot(root + change.dot(root))
        spread = np.sqrt(covariance.diagonal())
        values, vectors = np.linalg.eigh(covariance / spread / spread[:, None])
        axes = np.sqrt(np.maximum(values, 1e-16 * values[-1]))
        self.root, self.inverse_root = (vectors * axes).dot(vectors.T), (vectors / axes).dot(vectors.T)
        self.scales, self.axis_ratio = self.scales * spread, axes.item(-1) / axes.item(0)
        self.change, self.waited = None, 0
