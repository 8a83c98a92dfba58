"""The linear model that judges a set of features."""

import math

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.estimators.features.table import Table
from eckity_like.estimators.samples import observation_counts

# The ridge on standardised features, in rows. It bars features that only help by nearly cancelling each other.
_RIDGE = 0.1
_ALPHAS = 10 ** np.arange(-3, 5, 0.5)


class LinearJudge:
    """Ridge regression of the targets on features, over a table's first rows.

    Features come as outputs, a row each. A length is twice the nats that the leave-one-out errors take to
    describe, so a feature is worth having if it shortens that by more than its own price.

    Attributes
    ----------
    Z : ndarray
        The rows, in the table's view.
    n_values : float
        The observations times the targets.
    floor : float
        A share of the variance that is too small to be worth explaining.
    """

    def __init__(self, table: Table, n_rows: int) -> None:
        self.table, self.Z = table, np.asfortranarray(table.view.transform(table.X[:n_rows]))
        self.weights = table.weights[:n_rows] / table.weights[:n_rows].sum()
        self.roots, self.counts = np.sqrt(self.weights), observation_counts(table.X[:n_rows], table.counts[:n_rows])
        targets = table.targets[:, :n_rows]
        self.targets = (targets - (targets @ self.weights)[:, None]) * self.roots / len(targets) ** 0.5
        self.n_rows = float(self.counts.sum())
        self.n_values, self.floor = self.n_rows * len(targets), 1e-6 + (3 * _RIDGE / self.n_rows) ** 2

    def design(self, outputs: Array) -> Array:
        """Centre and weigh outputs, and give them length one. A constant or undefined one becomes zeros."""
        means = outputs @ self.weights
        design = (outputs - means[:, None]) * self.roots
        norms = np.sqrt(np.einsum("ij,ij->i", design, design))
        design /= norms[:, None]
        design[~((norms > 1e-5 * np.abs(means) + 1e-12) & (norms < 1e12))] = 0
        return np.asarray(design)

    def length(self, design: Array) -> float:
        """Return the length of the targets, given these features."""
        return self._length(*self._fit(design)[1:])

    def error(self, design: Array) -> float:
        """Return the share of the targets' variance that these features leave."""
        return float((self._fit(design)[1] ** 2).sum())

    def aim(self, design: Array, draw: float) -> tuple[Array, float]:
        """Return a mix of what these features leave of the targets, and the error in the other mixes.

        ``draw``, from 0 to 1, picks the mix, with a chance in proportion to its error.
        """
        left = self._fit(design)[1]
        errors, axes = np.linalg.eigh(left @ left.T)
        chosen = min(int(errors.cumsum().searchsorted(draw * errors.sum())), len(errors) - 1)
        return axes[:, chosen] @ self.targets / self.roots, float(errors.sum() - errors[chosen])

    def useful(self, design: Array, prices: Array, most: int) -> Array:
        """Return the rows that are left, at least one, after dropping in turn whichever is least worth its price."""
        gram, pulls = self._gram(design), design @ self.targets.T
        total, kept = float((self.targets**2).sum()), np.arange(len(design))
        while len(kept) > 1:
            inverse = np.linalg.inv(gram[kept[:, None], kept])
            slopes = inverse @ pulls[kept]
            error = max(total - (slopes * pulls[kept]).sum(), 0) + self.floor
            losses = self.n_values * np.log1p((slopes**2).sum(axis=1) / inverse.diagonal() / error)
            worth = losses - prices[kept] - 2 * len(self.targets)
            if worth.min() > 0 and len(kept) <= most:
                break
            kept = np.delete(kept, worth.argmin())
        return kept

    def with_all_columns(self, design: Array, count: int) -> tuple[float, Array]:
        """Add ``count`` weighted sums of all columns, under the best ridge. Return the length, and their slopes."""
        columns = self.table.standard_columns(len(self.weights)).T
        columns = (columns - (columns @ self.weights)[:, None]) * self.roots
        solver, left, leverage = self._fit(design)
        rest = columns - columns @ solver.T @ design
        if len(rest) <= rest.shape[1]:
            strengths, axes = np.linalg.eigh(rest @ rest.T)
            scores = axes.T @ rest
        else:
            strengths, scores = np.linalg.eigh(rest.T @ rest)
            scores = (scores * np.sqrt(np.maximum(strengths, 0))).T
        pulls, squares, options = left @ scores.T, scores**2, []
        for alpha in _ALPHAS / self.n_rows:
            shrink = 1 / (np.maximum(strengths, 0) + alpha)
            errors = left - (pulls * shrink) @ scores
            options.append((self._length(errors, total := leverage + shrink @ squares), errors, total))
        length, errors, leverage = min(options, key=lambda option: option[0])
        # With fewer sums than targets, they serve the mixes of the targets that the columns explain best.
        fitted = left - errors
        mixes = np.linalg.eigh(fitted @ left.T)[1].T[::-1][:count]
        if count < len(left):
            length = self._length(left - mixes.T @ mixes @ fitted, leverage * count / len(left))
        # At the optimum the slopes are in proportion to each column's product with the errors.
        slopes = mixes @ errors @ rest.T
        return length, slopes / np.maximum(np.linalg.norm(slopes @ columns, axis=1), 1e-300)[:, None]

    def _gram(self, design: Array) -> Array:
        return np.asarray(design @ design.T + _RIDGE / self.n_rows * np.eye(len(design)))

    def _fit(self, design: Array) -> tuple[Array, Array, Array]:
        """Return the map from a target to its slopes, the errors, and each row's leverage."""
        solver = np.linalg.inv(self._gram(design)) @ design
        errors = self.targets - self.targets @ solver.T @ design
        return solver, errors, np.einsum("ij,ij->j", solver, design) + self.weights

    def _length(self, errors: Array, leverage: Array) -> float:
        left_out = errors / np.maximum(1 - leverage / self.counts, 1e-9)
        return self.n_values * math.log(float(np.einsum("ij,ij", left_out, left_out)) + self.floor)
