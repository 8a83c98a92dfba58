"""Holding rows out, and judging and calibrating logits by them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from eckity_like.core.arrays import Array
from eckity_like.estimators.classifiers.symbolic.grid import Grid
from eckity_like.estimators.classifiers.symbolic.model import Model

# A loss is close to a better one within so many standard errors, plus this share of it.
_ERRORS, _SHARE = 0.25, 0.005
# A rare class's rows count its rarity to this power, up to a limit.
_BOOST, _MOST_BOOST = 0.5, 30
# The rows of all folds together, for two classes.
_FOLD_ROWS = 20_000
# The precisions of priors on the logarithm of the factor on the logits, and on later moves of it and of the shifts.
_SHARPNESS_PRIOR, _CALIBRATION_PRIOR = 2.0, 10.0


@dataclass(frozen=True)
class Verdict:
    """How held-out rows fared.

    Attributes
    ----------
    losses : ndarray
        What each adds to the mean log loss, once the logits are multiplied by ``sharpness``.
    """

    losses: Array
    sharpness: float

    @property
    def loss(self) -> float:
        """The mean log loss."""
        return float(self.losses.sum())

    def is_close_to(self, better: "Verdict") -> bool:
        """Tell whether this is worse by only a fraction of the standard error, or by too little to matter."""
        gaps = self.losses - better.losses
        error = np.sqrt(max(gaps @ gaps - gaps.sum() ** 2 / max(len(gaps), 1), 0))
        return bool(gaps.sum() <= _ERRORS * error + _SHARE * better.loss + 1e-3)


class Folds:
    """Stratified folds: five for small data, and down to one for large.

    Attributes
    ----------
    weights : ndarray
        What each row counts in a fit. Rare classes are raised only part of the way to the common ones:
        in full, a few rows would pass for strong evidence.
    training, held : list of ndarray
        For each fold, the weights that it is fitted with, and the rows that it holds out.
    base : ndarray
        The logits of a model without terms.
    """

    def __init__(self, grid: Grid, y: Array, weights: Array, rng: np.random.Generator) -> None:
        counts, copies = _observations(grid, y, weights)
        sizes = np.bincount(y, counts)
        boosts = np.minimum((sizes.max() / sizes) ** _BOOST, _MOST_BOOST)
        self._boosts = boosts * sizes.sum() / (boosts @ sizes)
        self._sizes, self.weights = sizes, counts * self._boosts[y]
        self.base = _relative(np.log(sizes * boosts))
        order, ends = np.lexsort((rng.random(len(y)), y)), np.empty(len(y), np.int64)
        ends[order] = copies[order].cumsum()
        parts, n_folds = (
            5 if len(y) < 10_000 else 8,
            int(np.clip(_FOLD_ROWS / (len(y) * (len(sizes) - 1) ** 0.7) + 0.5, 1, 5)),
        )
        # A class's only observation is never held out.
        each = self.weights / copies * (np.bincount(y, copies) > 1)[y]
        held = [((ends + fold) // parts - (ends - copies + fold) // parts) * each for fold in range(n_folds)]
        self.training = [np.maximum(self.weights - part, 0) for part in held]
        self.held = [np.flatnonzero(part) for part in held]
        self._y, self._weights = y[np.concatenate(self.held)], np.concatenate([part[part > 0] for part in held])

    def judge(self, models: Sequence[Model]) -> Verdict:
        """Score each fold's model on its held-out rows, with the best common factor on what its terms add."""
        evidence, y, weights, sharpness = self._evidence(models), self._y, self._weights, 1.0
        own = evidence[y, np.arange(len(y))]
        for step in range(7):
            losses, chances = _cross_entropy(sharpness * evidence + self.base[:, None], y)
            means = np.einsum("kn,kn->n", chances, evidence)
            spreads = np.maximum(np.einsum("kn,kn,kn->n", chances, evidence, evidence) - means**2, 0)
            # A prior keeps the factor near 1 when few rows, or only easy ones, speak to it.
            slope = weights @ (own - means) - _SHARPNESS_PRIOR * np.log(sharpness) / sharpness
            change = slope / (weights @ spreads + _SHARPNESS_PRIOR / sharpness**2)
            if abs(change) < 0.01 * sharpness or step == 6:
                break
            sharpness += float(np.clip(change, -sharpness / 2, sharpness))
        return Verdict(losses * weights / (weights.sum() or 1), sharpness)

    def calibrate(self, models: Sequence[Model], priors: Array, sharpness: float) -> tuple[float, Array]:
        """Return the factor and the shifts that suit logits to classes that weigh as ``priors``.

        Bayes' rule gives the shifts for a perfect model. Held-out rows move them, and the factor, from there.
        """
        evidence, y, centre = self._evidence(models), self._y, np.log(priors)
        factors = priors / self._sizes
        factors /= factors.max()
        # In these units, the weights sum to the number of rows that they are worth.
        weights = self._weights * (factors / self._boosts)[y] * (self._sizes @ factors) / (self._sizes @ factors**2)
        precisions = np.full(1 + len(priors), _CALIBRATION_PRIOR)

        def objective(moves: Array) -> tuple[float, Array]:
            scaled = sharpness * np.exp(moves[0]) * evidence
            losses, chances = _cross_entropy(scaled + (centre + moves[1:])[:, None], y)
            chances[y, np.arange(len(y))] -= 1
            slopes = np.append(np.einsum("kn,kn,n->", chances, scaled, weights), chances @ weights)
            return float(weights @ losses + precisions @ moves**2 / 2), slopes + precisions * moves

        moves = np.zeros(len(precisions))
        if np.ptp(evidence, axis=0).any():
            limits = [(-2, 1)] + [(-5, 5)] * len(priors)
            moves = minimize(objective, moves, jac=True, method="L-BFGS-B", bounds=limits, options={"maxiter": 20}).x
        sharpness *= float(np.exp(moves[0]))
        shifts = centre + moves[1:] - sharpness * self.base
        return sharpness, shifts - shifts[0 if len(shifts) == 2 else self._sizes.argmax()]

    def _evidence(self, models: Sequence[Model]) -> Array:
        logits = np.hstack([model.logits[:, rows] for model, rows in zip(models, self.held, strict=True)])
        return np.asarray(logits - self.base[:, None])


def _observations(grid: Grid, y: Array, weights: Array) -> tuple[Array, Array]:
    """Return how many observations each row is worth, and into how many copies the folds may split it.

    Equal rows arrive merged. In a class where that is an exception, or if the features have so few levels that
    observations must coincide, a weight is a count. Otherwise it only says how much a row matters, as after
    oversampling, and the row stays whole: a copy would not be held out from its twins.
    """
    are_whole = not (weights % 1).any() and weights.sum() < 1e12
    must_coincide = np.log(grid.n_bins).sum() < np.log(4 * len(y))
    is_count = (are_whole & (must_coincide | (np.bincount(y, weights == 1) > np.bincount(y) / 2)))[y]
    np.maximum.at(largest := np.zeros(y.max() + 1), y, weights)
    shares = np.maximum(weights / largest[y], 1e-100)
    worths = shares * (np.bincount(y, shares) / np.bincount(y, shares**2))[y]
    return np.where(is_count, weights, worths), np.where(is_count, weights, 1).astype(np.int64)


def _relative(logits: Array) -> Array:
    return np.asarray(logits - (logits[0] if len(logits) == 2 else logits.max()))


def _cross_entropy(logits: Array, y: Array) -> tuple[Array, Array]:
    """Return each row's loss, and the probabilities, from a row of logits for each class."""
    logits = logits - logits.max(axis=0)
    odds = np.exp(logits)
    totals = odds.sum(axis=0)
    return np.log(totals) - logits[y, np.arange(len(y))], odds / totals
