"""The float64 finish of a formula: fitting its constants, rounding them, and judging it."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.estimators.symbolic.losses import Loss
from eckity_like.programs.algebra import ADD, MUL, POW, Nodes, simplify, write_nodes
from eckity_like.programs.interpreter import Programs
from eckity_like.programs.least_squares import fit_lines
from eckity_like.programs.primitive_set import PrimitiveSet

# A fit is exact if its squared error is this share of the target's variance: data stored in float32 gets there.
EXACT = 1e-13
# What a node and a fitted constant must gain, in nats of log likelihood, to be worth having.
NODE_COST, CONSTANT_COST = 0.7, 1.0


@dataclass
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
    """

    nodes: Nodes
    loss: float = math.inf
    length: float = math.inf
    unexplained: float = math.inf


class Fitter:
    """Finishes formulas on one target.

    Parameters
    ----------
    primitives : PrimitiveSet
        Has a variable for each column of ``X``, in order.
    allowed : collection of functions
        The functions that formulas may use.
    """

    def __init__(self, primitives: PrimitiveSet, allowed: Collection[Any], X: Array, y: Array, weights: Array, loss: Loss) -> None:
        self.primitives, self.allowed, self.loss = primitives, allowed, loss
        self.X, self.y, self.weights = np.asfortranarray(X), y, weights / weights.sum()
        self.positive = {name for name, low in zip(primitives.columns.names, X.min(axis=0), strict=True) if low > 0}
        self.mean = float(np.average(y, weights=weights))
        self.variance = float(np.average((y - self.mean) ** 2, weights=weights))
        self._constant_loss = loss.mean(y, np.full(len(y), self.mean), weights)
        self._positions = np.arange(X.shape[1])

    def predict(self, nodes: Nodes, X: Array | None = None) -> Array:
        """Return a formula's output on ``X``, by default the fitter's own."""
        codes, values = write_nodes(self.primitives, nodes)
        return np.asarray(self._outputs(codes, values[None], X)[0])

    def simplified(self, nodes: Nodes) -> Nodes:
        """Return the formula with no redundant constants."""
        return simplify(nodes, self.allowed, self.positive)

    def scaled(self, nodes: Nodes) -> Nodes:
        """Return the formula with the best slope and intercept, simplified."""
        slope, intercept = fit_lines(self.predict(nodes)[None], self.y, self.weights)[0].tolist()
        return self.simplified((slope, *nodes, MUL, intercept, ADD) if math.isfinite(slope + intercept) else nodes)

    def fit(self, nodes: Nodes, steps: int = 8) -> Fit:
        """Fit the constants that are not round, by Levenberg-Marquardt, and judge the result."""
        return self._fit(nodes, steps)[0]

    def tidy(self, start: Fit) -> Fit:
        """Drop or round constants one at a time, refitting the others, while that shortens the description."""
        best, covariance = self._fit(start.nodes, 20)
        failures = 0
        while covariance is not None and failures < 2:
            changes = _roundings(best.nodes, covariance, best.unexplained < EXACT)[failures:]
            if not changes or (best.unexplained >= EXACT and changes[0][0] > 12 * best.unexplained * self.variance / len(self.y)):
                break
            _, place, target = changes[0]
            free = _free_places(best.nodes)
            values = np.array([best.nodes[at] for at in free])
            # Move the other constants to where the curvature says that they make up for the change.
            column = covariance[:, free.index(place)]
            values += column * (target - best.nodes[place]) / column[free.index(place)]
            moved = dict(zip(free, values.tolist(), strict=True)) | {place: target}
            trial, new_covariance = self._fit(self.simplified(tuple(moved.get(at, n) for at, n in enumerate(best.nodes))), 20)
            if trial.length < best.length:
                best, covariance, failures = trial, new_covariance, 0
            else:
                failures += 1
        return best

    def _outputs(self, codes: Array, values: Array, X: Array | None = None) -> Array:
        """Run one formula with each row of ``values``."""
        offsets = np.arange(len(values) + 1) * len(codes)
        programs = Programs(self.primitives, np.tile(codes, len(values)), values.ravel(), offsets)
        return programs.outputs(self.X if X is None else X, self._positions)

    def _fit(self, nodes: Nodes, steps: int) -> tuple[Fit, Array | None]:
        """Return the fit, and the inverse of the curvature of the squared error in its free constants."""
        codes, values = write_nodes(self.primitives, nodes)
        free, y = _free_places(nodes), self.y
        predictions = self._outputs(codes, values[None])[0]
        loss, damping = self.loss.mean(y, predictions, self.weights), 0.0
        if loss == math.inf:
            return Fit(nodes), None
        leverage, covariance = np.zeros(len(y)), None
        for _ in range((steps if self.loss.is_squared else 3 * steps) if free else 0):
            roots = np.sqrt(self.loss.reweighted(y, predictions, self.weights))
            nudges = np.zeros((len(free), len(values)))
            nudges[range(len(free)), free] = 2e-8 * np.abs(values[free])
            jacobian = (self._outputs(codes, values + nudges) - predictions) * roots
            norms = np.sqrt(np.einsum("ij,ij->i", jacobian, jacobian))
            if not np.isfinite(norms).all():
                break
            jacobian /= np.where(norms > 0, norms, 1)[:, None]
            units = nudges.sum(axis=1) / np.where(norms > 0, norms, 1)
            strengths, axes = np.linalg.eigh(jacobian @ jacobian.T)
            strengths = np.maximum(strengths, 0) + 1e-13
            covariance = (axes * units[:, None] / strengths) @ (axes * units[:, None]).T
            pull, before = axes.T @ (jacobian @ ((y - predictions) * roots)), loss
            for _ in range(6):
                trial = values.copy()
                trial[free] += units * (axes @ (pull / (strengths + damping)))
                outputs = self._outputs(codes, trial[None])[0]
                if (trial_loss := self.loss.mean(y, outputs, self.weights)) < loss:
                    values, predictions, loss, damping = trial, outputs, trial_loss, damping / 30
                    break
                damping = max(damping * 100, 1e-9)
            if loss >= before * (1 - 1e-2 / len(y)):
                break
        if covariance is not None:
            leverage = (((axes / np.sqrt(strengths)).T @ np.nan_to_num(jacobian)) ** 2).sum(axis=0) if self.loss.is_squared else leverage + len(free) / len(y)
        nodes = tuple(value if type(node) is float else node for node, value in zip(nodes, values.tolist(), strict=True))
        return self._judge(nodes, predictions, loss, leverage), covariance

    def _judge(self, nodes: Nodes, predictions: Array, loss: float, leverage: Array) -> Fit:
        errors = predictions - self.y
        unexplained = float(errors**2 @ self.weights) / (self.variance or 1)
        # Each row's error as if the constants had been fitted without it. A term that serves one row gains nothing.
        left_out = self.loss.mean(self.y, self.y + errors / np.maximum(1 - leverage, 1e-3), self.weights)
        share = left_out / (self._constant_loss or 1)
        if not self.loss.is_squared:  # put it on the scale of a squared error
            share = (share * max(unexplained, 1e-300) / max(loss / (self._constant_loss or 1), 1e-300)) if unexplained < EXACT else share**2
        n_rows, n_free = len(self.y), len(_free_places(nodes))
        exact = unexplained < EXACT and n_rows > 2 * n_free + 2
        misfit = 0.5 * n_rows * math.log(EXACT if exact else max(share, EXACT))
        choices = math.log(len(self.allowed) + len(self._positions)) / math.log(20)
        return Fit(nodes, loss, misfit + NODE_COST * choices * len(nodes) + CONSTANT_COST * n_free, unexplained if exact else max(unexplained, EXACT))


def _free_places(nodes: Nodes) -> list[int]:
    """Find the constants to fit. A multiple of a half was rounded on purpose, or is part of the formula's shape."""
    return [at for at, node in enumerate(nodes) if type(node) is float and not (abs(node) < 1e6 and (2 * node).is_integer())]


def _roundings(nodes: Sequence[Any], covariance: Array, exact: bool) -> list[tuple[float, int, float]]:
    """List ``(added squared error, place, round value)``, cheapest first."""
    changes = []
    for place, variance in zip(_free_places(tuple(nodes)), np.diag(covariance).tolist(), strict=True):
        value, is_exponent = nodes[place], nodes[place + 1 : place + 2] == (POW,)
        targets = {0.0, math.copysign(1.0, value)}
        nearest = round(2 * value) / 2 if abs(value) < 1e6 else 0.0
        if is_exponent or abs(nearest - value) < (1e-4 if exact else 0.01) * abs(value):
            targets.add(nearest)
        if variance > 0:
            # Among constants that cost nothing to move, removal comes first.
            changes += [((target - value) ** 2 / variance * (1 if target else 0.1), place, target) for target in sorted(targets)]
    return sorted(changes)
