"""A multinomial logistic model whose terms come and go, fitted by Newton steps on one class at a time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack
from scipy.special import gammaln, logsumexp

from eckity_like.core.arrays import Array
from eckity_like.estimators.classifiers.symbolic.grid import Grid
from eckity_like.estimators.classifiers.symbolic.terms import FALL, LINE, RISE, add_terms, kind_of, measure, unpack

# The rows from which curvatures are estimated. Slopes and losses always come from all rows.
_CURVATURE_ROWS = 4000
# Logits within this of 0 have odds that can be added up.
_FAR = 300
# Twice the nats below which a Newton step is not worth taking.
_SETTLED = 0.02
# The weight beyond which a term's prior stops being Gaussian, and the nats that a ramp costs more than a step.
_TAIL, _RAMP_PRICE = 2.0, 0.3


@dataclass(frozen=True)
class Penalty:
    """What terms cost, in nats of log likelihood.

    Attributes
    ----------
    strictness : float
        The factor on the nats that it takes to name a term.
    linear_ridge, ridge : float
        The precisions of the priors on the weights of lone features, and of the other terms.
    """

    grid: Grid
    strictness: float
    linear_ridge: float
    ridge: float

    @cached_property
    def prices(self) -> Array:
        """The price of a factor, by column and kind."""
        prices = np.zeros((len(self.grid.n_bins), LINE + 1))
        prices[:, 1:] = np.log(len(self.grid.varying) + 1)
        prices[:, 1:LINE] += np.log(self.grid.n_bins)[:, None] / 2 + 0.1
        prices[:, [RISE, FALL]] += _RAMP_PRICE
        return self.strictness * prices

    def costs(self, terms: Array) -> Array:
        """Return the price of each term."""
        columns, kinds, low, high = unpack(terms)
        sizes = self.grid.n_bins[columns]
        intervals = (kinds < RISE) & (low > 0) & (high < sizes) & ~(self.grid.is_code[columns] & (high == low + 1))
        prices = self.prices[columns, kinds] + intervals * (self.strictness * np.log(sizes) / 2)
        # The order of the factors needs no naming. The cap keeps a long term on few columns from being free.
        lengths = np.count_nonzero(terms, axis=1)
        rebates = np.minimum(gammaln(lengths + 1), 0.6 * lengths * np.log(len(self.grid.varying) + 1))
        totals = prices.sum(axis=1) - self.strictness * rebates
        return np.asarray(totals * np.where(is_linear(terms), 0.5, 1))

    def ridges(self, terms: Array, weights: Array) -> Array:
        """Return the precisions of the Gaussian priors that pull on these weights as the true priors do."""
        others = np.where(terms[:, 0], self.ridge / (1 + (weights / _TAIL) ** 2), 1e-6)
        return np.where(is_linear(terms), self.linear_ridge, others)

    def of_weights(self, terms: Array, weights: Array) -> float:
        """Return the negative log prior. Its heavy tails keep a large weight from being spread over like terms."""
        others = (terms[:, 0] > 0) * self.ridge * _TAIL**2 * np.log1p((weights / _TAIL) ** 2)
        return float(np.where(is_linear(terms), self.linear_ridge * weights**2, others).sum()) / 2


def is_linear(terms: Array) -> Array:
    """Tell which terms are a lone feature."""
    lines = kind_of(terms[:, 0]) == LINE
    return np.asarray(lines & (terms[:, 1] == 0) if terms.shape[1] > 1 else lines)


@dataclass(frozen=True)
class Sum:
    """One class's logit: terms, of which the first is the intercept, and their weights."""

    terms: Array
    weights: Array

    def on(self, grid: Grid) -> Array:
        """Return its value for each row."""
        total = np.zeros(grid.bins.shape[1])
        add_terms(self.terms, grid.bins, grid.values, grid.knots, self.weights, total)
        return total


def draw_rows(slopes: Array, curvatures: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Draw at most about ``count`` rows, favouring those still in doubt. Return them, and how many each stands for."""
    chances = np.abs(slopes) + curvatures
    rows = np.flatnonzero(chances)
    if len(rows) <= count:
        return rows, np.ones(len(rows))
    chances = chances[rows] / chances.sum()
    for _ in range(2):
        chances *= count / np.minimum(chances, 1).sum()
    chances = np.minimum(chances, 1)
    drawn = np.flatnonzero(np.diff(np.floor(chances.cumsum() + rng.random()), prepend=0))
    return rows[drawn], 1 / chances[drawn]


class Model:
    """A `Sum` for each class, fitted to the rows with these ``weights``. Of two classes, the first keeps the sum 0."""

    def __init__(self, grid: Grid, y: Array, weights: Array, sums: list[Sum], rng: np.random.Generator) -> None:
        self.grid, self.y, self.weights, self.sums, self.rng = grid, y, weights, list(sums), rng
        self.classes = range(len(sums) == 2, len(sums))
        self.logits = np.array([part.on(grid) for part in sums])
        self._odds = _odds(self.logits)

    def derivatives(self, k: int) -> tuple[Array, Array]:
        """Return the slope and the curvature of each row's log likelihood in the logit of class ``k``."""
        return self._derivatives(k, self._rivals(k))

    def loss(self) -> float:
        """Return the negative log likelihood."""
        return float(self.weights @ (logsumexp(self.logits, axis=0) - self.logits[self.y, np.arange(len(self.y))]))

    def improve(self, k: int, penalty: Penalty, offered: Array | None = None, room: int = 0) -> None:
        """Take a Newton step for class ``k``, with up to ``room`` of the ``offered`` terms that pay for themselves."""
        old, rivals = self.sums[k], self._rivals(k)
        terms = old.terms if offered is None else distinct(np.concatenate([old.terms, offered]))
        weights, size = np.append(old.weights, np.zeros(len(terms) - len(old.terms))), len(old.terms)
        pulls, curvature = self._quadratic(k, rivals, terms, weights, penalty)
        if len(terms) > size:
            kept = np.append(np.arange(size), _additions(weights, pulls, curvature, penalty.costs(terms), size, room))
            terms, weights, pulls, curvature = terms[kept], weights[kept], pulls[kept], curvature[np.ix_(kept, kept)]
        self._step(k, rivals, Sum(terms, weights), _solve(curvature, pulls), penalty)

    def prune(self, k: int, penalty: Penalty, most_terms: int) -> bool:
        """Take a Newton step for class ``k``, without the terms that do not pay for themselves or are too many.

        Return whether that changed much.
        """
        old, rivals = self.sums[k], self._rivals(k)
        pulls, curvature = self._quadratic(k, rivals, old.terms, old.weights, penalty)
        inverse, costs = _solve(curvature, np.eye(len(pulls))), penalty.costs(old.terms)
        step, excess = inverse @ pulls, max(len(pulls) - 1 - most_terms, 0)
        options = _removals(old.weights + step, inverse, costs, excess)
        if not options and step @ pulls < _SETTLED:
            return False
        count, before = len(options), self._loss(k, rivals, self.logits[k]) + costs.sum()
        before += penalty.of_weights(old.terms, old.weights)
        # Where classes barely overlap, the curvature understates what a term does. So the true loss decides.
        while count:
            kept, weights = options[count - 1]
            new = Sum(old.terms[kept], weights[kept])
            logits = new.on(self.grid)
            if self._loss(k, rivals, logits) + penalty.of_weights(new.terms, new.weights) + costs[kept].sum() < before:
                self._set(k, new, logits)
                return True
            if count == excess:
                # Starting from the weights as they were is safe, where a full step may not be.
                new = min(new, Sum(new.terms, old.weights[kept]), key=lambda s: self._loss(k, rivals, s.on(self.grid)))
                self._set(k, new, new.on(self.grid))
                self.improve(k, penalty)
                return True
            count = max(count * 2 // 3, excess)
        self._step(k, rivals, old, step, penalty)
        return bool(step @ pulls > 10 * _SETTLED)

    def _step(self, k: int, rivals: Array, start: Sum, step: Array, penalty: Penalty) -> None:
        change = Sum(start.terms, step).on(self.grid)

        def objective(length: float) -> float:
            weights = start.weights + length * step
            return self._loss(k, rivals, self.logits[k] + length * change) + penalty.of_weights(start.terms, weights)

        before, length, reached = objective(0), 1.0, objective(1)
        # A large step may lower the loss and still overshoot by far, as it does for a rare class.
        while length > 1e-4 and (reached > before or length < 1 or np.abs(change).max() > 8):
            shorter = objective(length / 2)
            if shorter >= reached <= before:
                break
            length, reached = length / 2, shorter
        if reached <= before:
            self._set(k, Sum(start.terms, start.weights + length * step), self.logits[k] + length * change)

    def _quadratic(self, k: int, rivals: Array, terms: Array, weights: Array, penalty: Penalty) -> tuple[Array, Array]:
        """Return the slope of the penalised log likelihood in the terms' weights, and its curvature."""
        grid, ridges = self.grid, penalty.ridges(terms, weights)
        slopes, curvatures = self._derivatives(k, rivals)
        rows, factors = draw_rows(slopes, curvatures, _CURVATURE_ROWS, self.rng)
        pulls, sample = np.empty(len(terms)), np.empty((len(terms), len(rows)), np.float32)
        measure(terms, grid.bins, grid.values, grid.knots, slopes, rows, pulls, sample)
        precise = min(penalty.linear_ridge, penalty.ridge) < 1e-5 * curvatures.sum() or sample.size < 50_000
        scaled = sample * np.sqrt(curvatures[rows] * factors).astype(float if precise else np.float32)
        curvature = (scaled @ scaled.T).astype(float)
        curvature[np.diag_indices(len(terms))] += ridges + curvature.diagonal() * (1e-13 if precise else 1e-6)
        return pulls - ridges * weights, curvature

    def _rivals(self, k: int) -> Array:
        return np.asarray(self._odds[:k].sum(axis=0) + self._odds[k + 1 :].sum(axis=0))

    def _derivatives(self, k: int, rivals: Array) -> tuple[Array, Array]:
        total = rivals + self._odds[k]
        own, others = self._odds[k] / total, rivals / total
        return self.weights * np.where(self.y == k, others, -own), self.weights * np.maximum(own * others, 1e-12)

    def _loss(self, k: int, rivals: Array, logits: Array) -> float:
        """Return the negative log likelihood with these logits for class ``k``, but for a constant."""
        bounded = np.clip(logits, -_FAR, _FAR)
        totals = np.log(rivals + np.exp(bounded)) + np.maximum(logits - _FAR, 0)
        return float(self.weights @ (totals - logits * (self.y == k)))

    def _set(self, k: int, new: Sum, logits: Array) -> None:
        self.sums[k], self.logits[k], self._odds[k] = new, logits, _odds(logits)


def _odds(logits: Array) -> Array:
    return np.asarray(np.exp(np.clip(logits, -_FAR, _FAR)))


def distinct(terms: Array) -> Array:
    """Return the first of each set of equal terms, in order."""
    keys = np.ascontiguousarray(terms).view(f"V{terms.shape[1] * terms.itemsize}").ravel()
    return np.asarray(terms[np.sort(np.unique(keys, return_index=True)[1])])


def _solve(matrix: Array, right: Array) -> Array:
    _, solution, failed = lapack.dposv(matrix, right)
    return np.asarray(np.linalg.lstsq(matrix, right, rcond=None)[0] if failed else solution)


def _additions(weights: Array, pulls: Array, curvature: Array, costs: Array, size: int, room: int) -> Array:
    """Choose among the terms after the first ``size``, each by its gain when all chosen so far are fitted again."""
    inverse, across = _solve(curvature[:size, :size], np.eye(size)), curvature[:size, size:]
    explained, weights = inverse @ across, weights[:size] + inverse @ pulls[:size]
    pulls, curvature = pulls[size:] - pulls[:size] @ explained, curvature[size:, size:] - across.T @ explained
    # A term that would make a present one needless is charged less, by what dropping that one then saves.
    spreads, variances = np.maximum(curvature.diagonal(), 1e-12), np.abs(inverse.diagonal())[:, None]
    worths = (weights[:, None] - explained * pulls / spreads) ** 2 / (2 * (variances + explained**2 / spreads))
    savings = np.minimum(costs[:size, None], weights[:, None] ** 2 / (2 * variances)) - worths
    rivals, rebates, costs = savings.argmax(axis=0), np.maximum(savings.max(axis=0), 0), costs[size:]
    chosen: list[int] = []
    for _ in range(min(room, len(costs))):
        profits = pulls**2 / (2 * np.maximum(curvature.diagonal(), 1e-12)) - costs + rebates
        profits[chosen] = -np.inf
        if profits[best := int(profits.argmax())] <= 0 or curvature[best, best] <= 0:
            break
        chosen.append(best)
        rebates[rivals == rivals[best]] = 0
        shares = curvature[best] / curvature[best, best]
        pulls, curvature = pulls - shares * pulls[best], curvature - shares[:, None] * curvature[best]
    return size + np.array(chosen, int)


def _removals(weights: Array, inverse: Array, costs: Array, at_least: int) -> list[tuple[Array, Array]]:
    """Drop terms one at a time while that saves more than it loses. Return what is kept after each, and all weights."""
    kept, options = np.ones(len(weights), bool), list[tuple[Array, Array]]()
    while True:
        savings = np.where(kept, costs - weights**2 / (2 * np.maximum(inverse.diagonal(), 1e-100)), -np.inf)
        savings[0] = -np.inf
        if savings[worst := int(savings.argmax())] <= 0 and len(options) >= at_least:
            return options
        shares = inverse[worst] / max(inverse[worst, worst], 1e-100)
        weights, inverse = weights - shares * weights[worst], inverse - shares[:, None] * inverse[worst]
        kept = kept & (np.arange(len(kept)) != worst)
        options.append((kept, weights))
