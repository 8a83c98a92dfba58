"""Telling a formula that will predict wildly from one that will not."""

import math

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.estimators.symbolic.fitting import Fit, Fitter
from eckity_like.programs.algebra import DIV, MUL, POW, Nodes, arguments_of
from eckity_like.programs.primitives import f_abs, f_cos, f_neg, f_plain_inv, f_plain_sqrt, f_sqrt, f_square, f_tan

_PROBES, _FEW_ROWS = 1024, 40
# How many rows' worth of error it costs to leave the target's range on unusual rows.
_RISK_WEIGHT = 60
# Calls that are zero wherever their first argument is.
_KEEP_ZEROS = (MUL, DIV, POW, *((f, 1) for f in (f_square, f_abs, f_neg, f_plain_sqrt, f_sqrt)))


class SafetyCheck:
    """Tries formulas between the training rows and a little beyond them."""

    def __init__(self, fitter: Fitter) -> None:
        self.fitter, X, rng = fitter, fitter.X, np.random.default_rng(0)
        one, other = X[rng.integers(len(X), size=(2, _PROBES))]
        # New rows will lie among the old ones, a few of them further out; the fewer the old, the further.
        reach, middle = 0.2 + 2 / np.sqrt(fitter.n_rows), np.median(X, axis=0)
        extremes = X[np.concatenate([X.argmin(axis=0), X.argmax(axis=0)])[:_PROBES]]
        between = one + rng.uniform(-reach, 1, (_PROBES, 1)) * (other - one)
        swapped = np.where(rng.random(one.shape) < 0.5 / X.shape[1], other, one)
        likely = np.vstack([between, swapped, extremes + reach * (extremes - middle)])
        unusual = np.where(rng.random(one.shape) < 0.5, other, one)
        unusual += reach * rng.random((_PROBES, 1)) * (unusual - middle)
        # A column that has kept to one side of zero will probably go on doing so.
        low, high = X.min(axis=0), X.max(axis=0)
        limits = np.where(low >= 0, low / 2, -np.inf), np.where(high <= 0, high / 2, np.inf)
        self._likely, self._unusual = (np.asfortranarray(rows.clip(*limits)) for rows in (likely, unusual))

    def charged_length(self, fit: Fit) -> float:
        """Return a formula's description length plus a charge for its risk, or infinity if it is unsafe."""
        y, n_rows = self.fitter.y, self.fitter.n_rows
        # A formula that is all but exact is trusted, poles and all: the data itself then has them.
        if len(fit.nodes) == 1 or fit.is_exact or (fit.unexplained < 1e-5 and n_rows > 2 * len(fit.nodes)):
            return fit.length
        # A few rows show only part of the target's range, so a right formula leaves it by more.
        allowance = 1.5 * np.ptp(y) * max(1, _FEW_ROWS / n_rows) ** 2
        is_tame = self._excess(fit.nodes, self._likely).max() <= allowance
        if not is_tame or any(map(self._crosses_zero, _divisors(fit.nodes))):
            return math.inf
        risk = np.mean(np.fmin(self._excess(fit.nodes, self._unusual), 30 * np.ptp(y)) ** 2) / (
            self.fitter.variance or 1
        )
        return fit.length + 0.5 * n_rows * math.log1p(_RISK_WEIGHT * risk / n_rows)

    def _excess(self, nodes: Nodes, rows: Array) -> Array:
        """Return how far each prediction lies outside the target's range."""
        predictions = self.fitter.predict(nodes, rows)
        return np.asarray(np.abs(predictions - predictions.clip(self.fitter.y.min(), self.fitter.y.max())))

    def _crosses_zero(self, nodes: Nodes) -> bool:
        values = np.concatenate([self.fitter.predict(nodes), self.fitter.predict(nodes, self._likely)])
        return bool(values.min() < 0 < values.max())


def _divisors(nodes: Nodes) -> list[Nodes]:
    """Return the parts of a formula whose zeros are its poles."""
    found = []
    for call, arguments in arguments_of(nodes):
        last = nodes[arguments[-1]]
        if call in (DIV, (f_plain_inv, 1)):
            found.append(last)
        elif call == (f_tan, 1):
            found.append((*last, (f_cos, 1)))
        elif call == POW and type(last[-1]) is float and last[-1] < 0:
            found.append(nodes[arguments[0]])
    # A square touches zero without changing sign, so its base is looked at too. The list grows as it is read.
    for divisor in found:
        if divisor[-1] in _KEEP_ZEROS:
            *_, (call, arguments) = arguments_of(divisor)
            found += [divisor[span] for span in arguments[: 2 if call == MUL else 1]]
    return found
