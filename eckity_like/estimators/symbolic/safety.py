"""Telling a formula that will predict wildly from one that will not."""

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.estimators.symbolic.fitting import Fit, Fitter
from eckity_like.programs.algebra import DIV, POW, Nodes
from eckity_like.programs.primitives import f_cos, f_plain_inv, f_tan

_PROBES = 1024


class SafetyCheck:
    """Tries formulas between the training rows and a little beyond them."""

    def __init__(self, fitter: Fitter, rng: np.random.Generator) -> None:
        self.fitter, X = fitter, fitter.X
        one, other = X[rng.integers(len(X), size=(2, _PROBES))]
        # New rows will lie among the old ones, a few of them further out; the fewer the old, the further.
        reach = 0.2 + 2 / np.sqrt(len(X))
        extremes = X[np.concatenate([X.argmin(axis=0), X.argmax(axis=0)])[:_PROBES]]
        between = one + rng.uniform(-reach, 1, (_PROBES, 1)) * (other - one)
        mixed = np.where(rng.random(one.shape) < 0.5 / X.shape[1], other, one)
        probes = np.vstack([between, mixed, extremes + reach * (extremes - np.median(X, axis=0))])
        # A column that has kept to one side of zero will probably go on doing so.
        low, high = X.min(axis=0), X.max(axis=0)
        self.probes = probes.clip(np.where(low >= 0, low / 2, -np.inf), np.where(high <= 0, high / 2, np.inf))

    def passes(self, fit: Fit) -> bool:
        """Tell whether a formula has no pole among the data, and stays near the target's range around it."""
        y, predictions = self.fitter.y, self.fitter.predict(fit.nodes, self.probes)
        margin = 1.5 * np.ptp(y) + 1e-9 * np.abs(y).max()
        return bool(y.min() - margin <= predictions.min() and predictions.max() <= y.max() + margin) and not any(
            low < 0 < high for low, high in map(self._range, _divisors(fit.nodes))
        )

    def _range(self, nodes: Nodes) -> tuple[float, float]:
        values = np.concatenate([self.fitter.predict(nodes), self.fitter.predict(nodes, self.probes)])
        return values.min(), values.max()


def _divisors(nodes: Nodes) -> list[Nodes]:
    """Return the parts of a formula whose zeros are its poles."""
    starts: list[int] = []
    found = []
    for end, node in enumerate(nodes):
        arity = node[1] if type(node) is tuple else 0
        if node in (DIV, (f_plain_inv, 1)):
            found.append(nodes[starts[-1] : end])
        elif node == (f_tan, 1):
            found.append((*nodes[starts[-1] : end], (f_cos, 1)))
        elif node == POW and type(nodes[end - 1]) is float and nodes[end - 1] < 0:
            found.append(nodes[starts[-2] : starts[-1]])
        starts[len(starts) - arity :] = [starts[-arity] if arity else end]
    return found
