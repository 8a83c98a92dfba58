"""The training data as the searches for features see it, and the way back to the user's units."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.estimators.symbolic.views import View, promising_columns
from eckity_like.programs import primitives as p
from eckity_like.programs.algebra import ADD, MUL, SUB, Nodes, arguments_of, simplify, write_nodes
from eckity_like.programs.interpreter import Programs
from eckity_like.programs.mixing import LEAST_VARIATION
from eckity_like.programs.primitive_set import PrimitiveSet

# Of more columns than this, only the promising ones are searched.
_ALL_COLUMNS = 64
# The most rows for screening columns and for rounding constants, and the most columns whose products are screened.
_ROWS, _PAIRED = 4096, 1500
# A feature is clipped if rows that are a little unusual take it this many deviations out of its training range.
_WILD = 8.0
_LONGEST_SIMPLIFIED = 200
_SQUARES = (p.f_square,)


def moments(rows: Array, weights: Array) -> tuple[Array, Array]:
    """Return each row's mean and deviation, which is infinite for a constant. The weights sum to one."""
    largest = np.abs(rows).max(axis=1)
    shrunk = rows / np.where(largest > 0, largest, 1)[:, None]
    means = shrunk @ weights
    deviations = np.sqrt((shrunk - means[:, None]) ** 2 @ weights)
    return means * largest, np.where(deviations > LEAST_VARIATION * 1e-3, deviations * largest, np.inf)


def standardised(rows: Array, weights: Array) -> Array:
    """Give each row mean 0 and variance 1. A constant or undefined one becomes zeros."""
    means, deviations = moments(rows, weights)
    result = (rows - means[:, None]) / deviations[:, None]
    result[~np.isfinite(means + 1 / deviations)] = 0
    return np.asarray(result)


def class_targets(y: Array, weights: Array) -> Array:
    """Return uncorrelated rows of variance 1 that together tell the classes, which ``y`` numbers, apart."""
    shares = np.bincount(y, weights) / weights.sum()
    contrasts = np.linalg.qr(np.sqrt(shares)[:, None], "complete")[0][:, 1:]
    return np.asarray((contrasts / np.sqrt(shares)[:, None]).T[:, y])


class Table:
    """Rows in random order, with the columns that are worth searching. ``targets`` has a standardised row for each.

    Attributes
    ----------
    view : View
        Those columns, standardised.
    ranked : list of str
        Their names, the most useful to a linear model first.
    pairs : list of (str, str)
        The two whose product promises most, and the next best.
    """

    def __init__(self, X: Array, targets: Array, weights: Array, names: list[str]) -> None:
        self.X, self.targets, self.counts, self.weights = X, targets, weights, weights / weights.sum()
        self.primitives = PrimitiveSet((), names)
        self.centres, self.scales = moments(X.T, self.weights)
        self.varying = np.flatnonzero(self.scales < np.inf)
        ranked, pairs = self._screen() if len(self.varying) and targets.any() else ([0], [])
        columns = np.sort(ranked)
        scales = np.where(self.scales < np.inf, self.scales, np.abs(self.centres) + 1)
        self.view = View([names[c] for c in columns], columns, self.centres[columns], scales[columns])
        self.ranked, self.pairs = [names[c] for c in ranked], [(names[a], names[b]) for a, b in pairs]

    def on(self, X: Array, weights: Array) -> "Table":
        """Return a table with this view, for writing formulas that suit other rows."""
        table = copy.copy(self)
        table.X, table.weights = X, weights / weights.sum()
        return table

    def standard_columns(self, n_rows: int) -> Array:
        """Return the first rows of every varying column, standardised."""
        return np.asarray((self.X[:n_rows, self.varying] - self.centres[self.varying]) / self.scales[self.varying])

    def line(self, slopes: Array) -> Nodes:
        """Return a weighted sum of `standard_columns`, in the user's units."""
        names, nodes = self.primitives.columns.names, list[object]()
        for at in np.argsort(-np.abs(slopes), kind="stable")[: np.count_nonzero(slopes)]:
            column, slope = self.varying[at], float(slopes[at] / self.scales[self.varying[at]])
            nodes += (
                [abs(slope), names[column], MUL, SUB if slope < 0 else ADD] if nodes else [slope, names[column], MUL]
            )
        return tuple(nodes)

    def outputs(self, formulas: Sequence[Nodes], X: Array) -> Array:
        """Return a row of outputs on ``X`` for each formula in the user's units."""
        codes, values = zip(*(write_nodes(self.primitives, nodes) for nodes in formulas), strict=True)
        offsets = np.cumsum([0, *map(len, codes)])
        programs = Programs(self.primitives, np.concatenate(codes), np.concatenate(values), offsets)
        return programs.outputs(X, np.arange(X.shape[1]))

    def written(self, nodes: Nodes, tolerance: float) -> Nodes:
        """Make a formula in the user's units a feature: standardised, simplified, rounded and, if wild, clipped.

        Rounding moves it by at most ``tolerance`` deviations.
        """
        X, weights = self.X[:_ROWS], self.weights[:_ROWS] / self.weights[:_ROWS].sum()
        (mean,), (deviation,) = moments(self.outputs([nodes], self.X), self.weights)
        if not deviation < np.inf:
            return nodes
        plain = (*nodes, float(mean), SUB, float(1 / deviation), MUL)
        exact = self.outputs([plain], X)[0]

        def first_close(options: list[Nodes], share: float) -> Nodes | None:
            is_close = (self.outputs(options, X) - exact) ** 2 @ weights <= (share * tolerance) ** 2
            return options[is_close.argmax()] if is_close.any() else None

        if len(nodes) > _LONGEST_SIMPLIFIED:
            plain = (*nodes, abs(float(mean)), SUB if mean > 0 else ADD) if abs(deviation - 1) < 0.1 else plain
            options = [tuple(_rounded(n, digits) if type(n) is float else n for n in plain) for digits in range(2, 18)]
            return self._tamed(first_close(options, 1) or plain)
        # First the constants that can be 0 go, and then each of the others keeps the digits that it needs.
        for digits, start, span in (([0], 0.0, 0.4), (range(1, 18), 0.4, 0.6)):
            plain = first_close([simplify(simplify(plain, _SQUARES), _SQUARES)], start + 0.1) or plain
            places = [at for at, node in enumerate(plain) if type(node) is float]
            for done, at in enumerate(places, 1):
                options = [(*plain[:at], _rounded(plain[at], count), *plain[at + 1 :]) for count in digits]
                plain = first_close(options, start + span * done / len(places)) or plain
        return self._tamed(_without_ones(plain))

    def _tamed(self, nodes: Nodes) -> Nodes:
        if is_line(nodes):
            return nodes
        rng, X = np.random.default_rng(0), self.X
        one, other = X[rng.integers(len(X), size=(2, 512))]
        extremes = X[np.append(X[:, self.view.columns].argmin(axis=0), X[:, self.view.columns].argmax(axis=0))]
        unusual = np.vstack([np.where(rng.random(one.shape) < 0.5, one, other), (one + other) / 2, extremes])
        seen = self.outputs([nodes], X)[0]
        probed = self.outputs([nodes], np.vstack([unusual, unusual + 0.3 * (unusual - self.centres)]))[0]
        if seen.min() - _WILD <= probed.min() and probed.max() <= seen.max() + _WILD:
            return nodes
        return (*nodes, float(np.floor(seen.min() - 1)), (p.f_max, 2), float(np.ceil(seen.max() + 1)), (p.f_min, 2))

    def _screen(self) -> tuple[list[int], list[tuple[int, int]]]:
        Z, weights = self.standard_columns(_ROWS), self.weights[:_ROWS] / self.weights[:_ROWS].sum()
        targets = self.targets[:, :_ROWS]
        merit = (((targets * weights) @ Z) ** 2).sum(axis=0)
        # Of many targets, the mixes that the columns explain best stand for all.
        mixes = np.linalg.svd((targets * weights) @ Z, full_matrices=False)[0].T[:3] @ targets
        found = [promising_columns(Z, mix, weights) for mix in mixes]
        greedy = [taken[step] for step in range(16) for _, taken in found if step < len(taken)]
        order = np.argsort(-merit, kind="stable")
        paired = order[:_PAIRED]
        bounded = Z[:, paired].clip(-3, 3).astype(np.float32)
        pulls = sum((bounded.T @ (bounded * (mix * weights).astype(np.float32)[:, None])) ** 2 for mix in mixes)
        partners, best = np.triu(pulls).argmax(axis=1), np.triu(pulls).max(axis=1)
        pairs = [(paired[a], paired[partners[a]]) for a in np.argsort(-best, kind="stable")[:4]]
        rest = order if len(order) <= _ALL_COLUMNS else order[np.isin(order, found[0][0])]
        ranked = list(dict.fromkeys([*greedy, *rest.tolist(), *np.ravel(pairs).tolist()]))
        return self.varying[ranked].tolist(), [(int(self.varying[a]), int(self.varying[b])) for a, b in pairs]


def is_line(nodes: Nodes) -> bool:
    """Tell whether a formula is a weighted sum of variables and a constant."""
    degrees: list[int] = []
    for node in nodes:
        if type(node) is not tuple:
            degrees.append(type(node) is str)
            continue
        taken = degrees[-node[1] :]
        adds = node[0] in (p.f_add, p.f_sub, p.f_neg)
        scales = node[0] is p.f_mul or (node[0] in (p.f_plain_div, p.f_aq) and not taken[1])
        degrees[-node[1] :] = [max(taken) if adds else sum(taken) if scales else 2 * any(taken)]
    return degrees[0] < 2


def _rounded(value: Any, digits: int) -> float:
    return float(f"{value:.{digits}g}") if digits else 0.0


def _without_ones(nodes: Nodes) -> Nodes:
    """Drop the factors that rounding has made 1."""
    ones = [
        (spans[0].start, spans[1].stop)
        for call, spans in arguments_of(nodes)
        if call == MUL and nodes[spans[0]] == (1.0,)
    ]
    dropped = {at for pair in ones for at in pair}
    return tuple(node for at, node in enumerate(nodes) if at not in dropped)
