"""Setting up and running the search for one rule: against other classes, or against empty space."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from eckity_like.algorithms.simple_evolution import SimpleEvolution
from eckity_like.core.arrays import Array
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.core.termination import TerminationChecker
from eckity_like.estimators.classifiers.geometric.evaluators import ClassEvaluator, SpaceEvaluator
from eckity_like.estimators.classifiers.geometric.genome import (
    INSIDE,
    RuleCreator,
    Stock,
    separating_conditions,
)
from eckity_like.estimators.classifiers.geometric.rules import Condition, Rule, covers
from eckity_like.estimators.classifiers.geometric.tidying import decoded, tidied
from eckity_like.genomes.vector.individuals import FloatVector

# The most rows of each side that a search sees, which is also the number of points of empty space.
_MOST_ROWS = 2000
_STOCK_SIZE = 500
_PATIENCE = 40
_N_PROBES = 10


@dataclass
class RuleSearch:
    """Finds rules with an estimator's settings, on features standardised by its training data."""

    settings: Any
    centres: Array
    scales: Array
    rng: np.random.Generator

    @classmethod
    def on(cls, X: Array, settings: Any, seed: int) -> "RuleSearch":
        """Measure each feature's spread in a way that outliers do not stretch."""
        low, centres, high = np.quantile(X, [0.1, 0.5, 0.9], axis=0, method="nearest")
        scales = high / 2.5 - low / 2.5
        for fallback in (np.abs(X - centres).max(axis=0) / 2.5, np.abs(centres) / 100, 1.0):
            scales = np.where(scales > 0, scales, fallback)
        return cls(settings, centres, scales, np.random.default_rng(seed))

    def standardised(self, X: Array) -> Array:
        """Return the features as the search sees them."""
        with np.errstate(over="ignore"):
            return np.asarray(((X - self.centres) / self.scales).clip(-1e6, 1e6))

    def clearest_class(self, X: Array, y: Array, weights: Array) -> int:
        """Return the number of the class that one feature best tells from the others."""
        rows, weights = _thinned(np.arange(len(X)), weights)
        return int(_correlations(self.standardised(X[rows]), y[rows], weights).max(axis=1).argmax())

    def against_others(self, X: Array, is_positive: Array, weights: Array, n_samples: float) -> tuple[Rule, float]:
        """Return a rule for the positive rows, and its cost. The weights are worth ``n_samples`` equal ones."""
        (ours, our_weights), (theirs, their_weights) = (_thinned(X[s], weights[s]) for s in (is_positive, ~is_positive))
        X, weights = np.vstack([ours, theirs]), np.concatenate([our_weights, their_weights]) / weights.sum()
        Z, is_positive = self.standardised(X), np.arange(len(X)) < len(ours)
        relevance = _correlations(Z, is_positive, weights)[1]
        stock = self._stock(Z, weights, len(ours), relevance + 0.1 * relevance.max() + 1e-9)
        # A term's price follows the nats that describe it, and is never so high that tiny data gets no rule.
        n_samples = min(n_samples, 2 * _MOST_ROWS)
        price = min(math.log(X.shape[1] * n_samples**0.5) / (4 * n_samples), 0.02) * self.settings.parsimony
        blur = min(0.3, 2 / n_samples**0.5)
        evaluator = ClassEvaluator(Z, weights, len(ours), stock.shape, (0.5 * price, price, 1.5 * price), blur)
        rule, cost = self._evolve(evaluator, stock, price, [])
        return tidied(rule, X, is_positive, weights), cost

    def against_space(self, X: Array, weights: Array, miss_cost: float) -> Rule:
        """Return a rule that holds the rows and little else. To miss them all costs ``miss_cost`` times all space."""
        X, weights = _thinned(X, weights)
        shares, n_rows = weights / weights.sum(), len(X)
        X = np.vstack([X, self._empty_space(X, shares)])
        weights = np.concatenate([miss_cost * shares, np.full(_MOST_ROWS, 1 / _MOST_ROWS)]) / (miss_cost + 1)
        Z, n_features = self.standardised(X), X.shape[1]
        stock = self._stock(Z, weights, n_rows, np.ones(n_features))
        price = self.settings.parsimony * min(0.01 + 1 / n_rows, 0.04) / (miss_cost + 1)
        prices = 0.5 * price, 0.5 * price / n_features**0.5, 0.5 * price / n_features
        # The fewer the rows for each feature, the further beyond them new ones will lie.
        blur = min(1.0, (2 * n_features / n_rows) ** 0.5)
        evaluator = SpaceEvaluator(Z, weights, n_rows, stock.shape, prices, blur)
        rule, _ = self._evolve(evaluator, stock, price, [self._hull(Z[:n_rows], shares, stock)])
        rule = [self._closed(clause, X[:n_rows]) for clause in rule]
        return tidied(rule, X, np.arange(len(X)) < n_rows, weights)

    def _closed(self, clause: list[Condition], X: Array) -> list[Condition]:
        """Add a wide ball over any features along which a clause has no end, if the limits leave room for it.

        Among many features, the points of empty space that would show such a gap are too few to outweigh luck.
        """
        settings = self.settings
        if not settings.circles or len(clause) == settings.max_conditions:
            return clause
        inside = X[covers([clause], X)][:_N_PROBES]
        reach = np.maximum(np.abs(X - self.centres).max(axis=0), self.scales)

        def is_open(feature: int) -> bool:
            step = 100 * reach * (np.arange(len(reach)) == feature)
            return bool(covers([clause], np.vstack([inside + step, inside - step])).any())

        features = list(filter(is_open, range(len(reach))))[: settings.max_terms]
        if not features:
            return clause
        weights = self.scales[features] / (1.5 * len(features) ** 0.5 * reach[features])
        terms = np.column_stack([[INSIDE] * len(features), features, weights, np.zeros(len(features))])
        return [*clause, *decoded(terms[None, None], self.centres, self.scales)[0]]

    def _empty_space(self, X: Array, shares: Array) -> Array:
        """Return rows in which from one to all features are drawn anew, mostly within twice their range.

        In many dimensions any loose rule shuts out a wholly random point, so those alone would teach nothing.
        """
        rng, n_features = self.rng, X.shape[1]
        reach = np.maximum(np.ptp(X, axis=0), 2.5 * self.scales)
        # A fifth go much further, or a rule could stay open just past the others.
        reach = reach * np.where(rng.random((_MOST_ROWS, 1)) < 0.2, 10, 1)
        anywhere = X.min(axis=0) / 2 + X.max(axis=0) / 2 + reach * rng.uniform(-1, 1, (_MOST_ROWS, n_features))
        counts = (n_features + 1) ** rng.random((_MOST_ROWS, 1))
        redrawn = rng.random(anywhere.shape).argsort(axis=1) + 1 <= counts
        return np.where(redrawn, anywhere, X[rng.choice(len(X), _MOST_ROWS, p=shares)])

    def _hull(self, Z: Array, shares: Array, stock: Stock) -> list[float]:
        """Return the genes of a ball round the rows, or without circles of a box, as far as the limits allow."""
        genes = np.zeros(stock.shape[1:])
        n_conditions, n_terms = genes.shape[1:3]
        if self.settings.circles:
            Z = Z[:, :n_terms]
            middle = shares @ Z
            spread = np.maximum(np.sqrt(shares @ (Z - middle) ** 2), 0.5)
            radius = max(np.quantile(np.linalg.norm((Z - middle) / spread, axis=1), 0.99), 1)
            genes[0, 0] = np.column_stack([[INSIDE] * n_terms, range(n_terms), 1 / (radius * spread), middle])
        else:
            for place in range(min(n_conditions, 2 * Z.shape[1])):
                feature, sign = place // 2, (-1) ** place
                genes[0, place, 0, 1:] = feature, sign, sign * ((sign * Z[:, feature]).max() + 0.1)
        return list(genes.ravel().tolist())

    def _stock(self, Z: Array, weights: Array, n_positive: int, relevance: Array) -> Stock:
        settings, rng = self.settings, self.rng
        n_conditions, n_terms = settings.max_conditions, min(settings.max_terms or Z.shape[1], Z.shape[1])
        ours, theirs = weights[:n_positive], weights[n_positive:]
        inside = Z[rng.choice(n_positive, _STOCK_SIZE, p=ours / ours.sum()).repeat(n_conditions)]
        outside = Z[n_positive + rng.choice(len(theirs), len(inside), p=theirs / theirs.sum())]
        # Some start from the middle of a side, where no row need be.
        for rows, middle in (
            (inside, ours @ Z[:n_positive] / ours.sum()),
            (outside, theirs @ Z[n_positive:] / theirs.sum()),
        ):
            rows[rng.random(len(rows)) < 0.2] = middle
        conditions = separating_conditions(inside, outside, relevance, n_terms, settings.circles, rng)
        return Stock(conditions.reshape(_STOCK_SIZE, n_conditions, n_terms, -1), settings.max_clauses)

    def _evolve(self, evaluator: Any, stock: Stock, price: float, seeds: list[Any]) -> tuple[Rule, float]:
        rules = Subpopulation(
            evaluator, RuleCreator(stock), population_size=self.settings.population_size,
            individuals=[FloatVector(vector=seed) for seed in seeds],
        )  # fmt: skip
        algorithm = SimpleEvolution(
            rules, max_generation=self.settings.generations, termination_checker=_Plateau(price / 10),
            random_seed=int(self.rng.integers(2**63)), progress=False,
        )  # fmt: skip
        best = algorithm.evolve().best_of_run_
        genes = np.reshape(best.vector, stock.shape)[0]
        return decoded(genes, self.centres, self.scales), best.get_pure_fitness()


class _Plateau(TerminationChecker):
    """Stops when the cost has long failed to fall by ``least_gain``."""

    def __init__(self, least_gain: float) -> None:
        self.least_gain, self._cost, self._generation = least_gain, math.inf, 0

    def should_terminate(self, population: Any, best_individual: Any, gen_number: int) -> bool:
        if (cost := best_individual.get_pure_fitness()) < self._cost - self.least_gain:
            self._cost, self._generation = cost, gen_number
        return gen_number - self._generation >= _PATIENCE


def _thinned(X: Array, weights: Array) -> tuple[Array, Array]:
    """Return a systematic sample by weight, with the same total, if there are too many rows."""
    if len(X) <= _MOST_ROWS:
        return X, weights
    counts = np.diff(np.rint(weights.cumsum() / weights.sum() * _MOST_ROWS), prepend=0)
    return X[counts > 0], counts[counts > 0] * (weights.sum() / _MOST_ROWS)


def _correlations(Z: Array, y: Array, weights: Array) -> Array:
    """Return the size of the correlation of each class, as a row, with each feature."""
    Z, members, shares = Z.clip(-3, 3), y[:, None] == np.arange(int(y.max()) + 1), weights / weights.sum()
    Z, members = Z - shares @ Z, members - shares @ members
    variances = np.outer(shares @ members**2, shares @ Z**2)
    return np.asarray(np.abs((members.T * shares) @ Z) / np.sqrt(variances + 1e-18))
