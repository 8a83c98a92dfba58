"""The float64 finish of a formula: fitting its constants, and judging it."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.estimators.samples import observation_counts
from eckity_like.estimators.symbolic.losses import Loss
from eckity_like.programs.algebra import ADD, MUL, Nodes, simplify, write_nodes
from eckity_like.programs.interpreter import Programs
from eckity_like.programs.least_squares import fit_lines
from eckity_like.programs.primitive_set import PrimitiveSet

# Shares of the target's variance left unexplained: by a perfect formula on data that was once stored in
# float32, and by the rounding of float64 itself.
EXACT, ROUNDING = 1e-13, 1e-24
# What a node and a fitted constant must gain, in nats of log likelihood, to be worth having.
_NODE_COST, _CONSTANT_COST = 0.8, 1.0


@dataclass(eq=False)
class Fit:
    """A formula in the user's units, with how well it does.

    Attributes
    ----------
    loss : float
        Its training loss.
    length : float
        The description length of the data and the formula together, in nats. The smallest is the best.
    unexplained : float
        Its squared error, as a share of the target's variance.
    free, covariance
        The places of the constants that were fitted, and the inverse curvature of the squared error in them.
    """

    nodes: Nodes
    loss: float = math.inf
    length: float = math.inf
    unexplained: float = math.inf
    is_exact: bool = False
    free: Sequence[int] = ()
    covariance: Array | None = None


class Fitter:
    """Finishes formulas on one target.

    Parameters
    ----------
    primitives : PrimitiveSet
        Has a variable for each column of ``X``, in order.

    Attributes
    ----------
    n_rows : float
        How many observations the rows are worth.
    """

    def __init__(self, primitives: PrimitiveSet, X: Array, y: Array, weights: Array, loss: Loss) -> None:
        self.primitives, self.loss = primitives, loss
        self.X, self.y, self.weights = np.asfortranarray(X), y, weights / weights.sum()
        self._counts = observation_counts(X, weights)
        self.n_rows = float(self._counts.sum())
        self.allowed: Collection[Any] = {s.value for s in primitives.functions}
        self.positive = {name for name, low in zip(primitives.columns.names, X.min(axis=0), strict=True) if low > 0}
        self.mean = float(y @ self.weights) if np.ptp(y) else float(y[0])
        self.variance = float((y - self.mean) ** 2 @ self.weights)
        # How the loss grows with the errors: 2 for a squared error, 1 for an absolute one.
        single, double = (loss.mean(y, y + k * (self.mean - y), weights) for k in (1, 2))
        self._power = float(np.clip(np.log2(double / single), 1, 2)) if 0 < single < math.inf else 2.0
        self._constant_error = self._typical_error(np.full(len(y), self.mean)) or 1.0

    def outputs(self, formulas: Sequence[Nodes], X: Array) -> Array:
        """Return a row of outputs on ``X`` for each formula."""
        codes, values = zip(*(write_nodes(self.primitives, nodes) for nodes in formulas), strict=True)
        programs = Programs(
            self.primitives, np.concatenate(codes), np.concatenate(values), np.cumsum([0, *map(len, codes)])
        )
        return programs.outputs(X, np.arange(X.shape[1]))

    def predict(self, nodes: Nodes, X: Array | None = None) -> Array:
        """Return a formula's output on ``X``, by default the fitter's own."""
        return np.asarray(self.outputs([nodes], self.X if X is None else X)[0])

    def simplified(self, nodes: Nodes) -> Nodes:
        """Return the formula with no redundant constants."""
        once = simplify(nodes, self.allowed, self.positive)
        return once if once == nodes else simplify(once, self.allowed, self.positive)

    def scaled(self, nodes: Nodes) -> Nodes:
        """Return the formula with the best slope and intercept, simplified."""
        slope, intercept = fit_lines(self.predict(nodes)[None], self.y, self.weights)[0].tolist()
        return self.simplified((slope, *nodes, MUL, intercept, ADD) if math.isfinite(slope + intercept) else nodes)

    def fit(self, nodes: Nodes, steps: int) -> Fit:
        """Fit the constants that are not round, by Levenberg-Marquardt, and judge the result.

        Derivatives are differences, so that this serves users' own functions too. Other losses than the
        squared error are met by reweighting the rows at each step.
        """
        codes, values = write_nodes(self.primitives, nodes)
        free, y, positions = free_places(nodes), self.y, np.arange(self.X.shape[1])

        def run(rows: Array) -> Array:
            offsets = np.arange(len(rows) + 1) * len(codes)
            return Programs(self.primitives, np.tile(codes, len(rows)), rows.ravel(), offsets).outputs(
                self.X, positions
            )

        predictions = run(values[None])[0]
        loss, damping, nudges, curvature = (
            self.loss.mean(y, predictions, self.weights),
            0.0,
            2e-8 * np.abs(values[free]),
            None,
        )
        if loss == math.inf:
            return Fit(nodes)
        for step in range(steps * (1 if self.loss.is_squared else 3) if free else 0):
            roots = np.sqrt(self.loss.reweighted(y, predictions, self.weights))
            changes = (run(values + np.eye(len(values))[free] * nudges[:, None]) - predictions) * roots
            if not np.isfinite(np.einsum("ij,ij->i", changes, changes)).all():
                break
            curvature, before = _Curvature(changes, nudges), loss
            for _ in range(6):
                trial = values.copy()
                trial[free] += curvature.step((y - predictions) * roots, damping)
                outputs = run(trial[None])[0]
                if (trial_loss := self.loss.mean(y, outputs, self.weights)) < loss:
                    values, predictions, loss, damping = trial, outputs, trial_loss, damping / 30
                    break
                damping = max(damping * 100, 1e-9)
            # A nudge in proportion to a constant near zero is lost in rounding, so it grows until it shows.
            faint = curvature.norms < 1e-11 * np.linalg.norm(y * roots)
            nudges = np.where(faint, 1e4 * nudges, nudges)
            if loss >= before * (1 - 1e-2 / len(y)) and not (faint.any() and step < 3):
                break
        fit = Fit(with_values(nodes, values), loss, free=free, covariance=curvature.covariance() if curvature else None)
        leverage = (
            curvature.leverage() / self._counts if curvature and self.loss.is_squared else len(free) / self.n_rows
        )
        return self._judged(fit, predictions - y, leverage)

    def _judged(self, fit: Fit, errors: Array, leverage: Array | float) -> Fit:
        n_rows, n_free = self.n_rows, len(free_places(fit.nodes))
        fit.unexplained = float(errors**2 @ self.weights) / (self.variance or 1)
        fit.is_exact = fit.unexplained < EXACT and n_rows > n_free + len(fit.nodes) / 2
        # Each row's error as if the constants had been fitted without it: a term that serves one row gains nothing.
        share = self._typical_error(self.y + errors / np.maximum(1 - leverage, 1e-3)) / self._constant_error
        # Naming one of more functions and variables takes more.
        node_cost = _NODE_COST * math.log(len(self.allowed) + self.X.shape[1] + 1) / math.log(20)
        # Among very few rows, each constant uses one up: a formula that passes through them all shows nothing.
        n_constants = sum(type(node) is float for node in fit.nodes)
        spare = max(n_rows - n_constants * min(max(2 - n_rows / 15, 0), 1), 0)
        fit.length = spare * math.log(max(share, ROUNDING**0.5)) + node_cost * len(fit.nodes) + _CONSTANT_COST * n_free
        return fit

    def _typical_error(self, predictions: Array) -> float:
        """Return the mean size of the errors. A mean square would reward bending a formula to a few outliers."""
        sizes = self.loss.each(self.y, predictions) ** (1 / self._power)
        return float(np.nan_to_num(sizes @ self.weights, nan=np.inf, posinf=np.inf))


class _Curvature:
    """The normal equations of a fit, from how the weighted outputs change when each constant is nudged."""

    def __init__(self, changes: Array, nudges: Array) -> None:
        self.norms = np.linalg.norm(changes, axis=1)
        divisors = np.where(self.norms > 0, self.norms, 1)
        self._jacobian = changes / divisors[:, None]
        strengths, self._axes = np.linalg.eigh(self._jacobian @ self._jacobian.T)
        self._strengths, self._moves = np.maximum(strengths, 0) + 1e-13, self._axes * (nudges / divisors)[:, None]

    def step(self, residuals: Array, damping: float) -> Array:
        return np.asarray(self._moves @ (self._axes.T @ (self._jacobian @ residuals) / (self._strengths + damping)))

    def covariance(self) -> Array:
        return np.asarray(self._moves / self._strengths @ self._moves.T)

    def leverage(self) -> Array:
        return np.asarray((((self._axes / np.sqrt(self._strengths)).T @ self._jacobian) ** 2).sum(axis=0))


def with_values(nodes: Nodes, values: Array) -> Nodes:
    """Return the formula with other constants, given a value for each node."""
    return tuple(value if type(node) is float else node for node, value in zip(nodes, values.tolist(), strict=True))


def free_places(nodes: Nodes) -> list[int]:
    """Find the constants to fit. A multiple of a half was rounded on purpose, or is part of the formula's shape."""
    return [
        at for at, node in enumerate(nodes) if type(node) is float and not (abs(node) < 1e6 and (2 * node).is_integer())
    ]
