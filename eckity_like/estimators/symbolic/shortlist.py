"""The formulas that a search has found, and the choice among them."""

import math
from collections.abc import Callable, Iterable

from eckity_like.estimators.symbolic.fitting import Fit, Fitter
from eckity_like.estimators.symbolic.safety import SafetyCheck
from eckity_like.estimators.symbolic.tidying import tidy
from eckity_like.programs.algebra import Nodes


class Shortlist:
    """Finishes formulas, and keeps the front of size against loss and the one with the shortest description.

    Attributes
    ----------
    best : Fit
        The chosen formula: at first the constant one.
    """

    def __init__(self, fitter: Fitter, max_size: int, has_time: Callable[[], bool]) -> None:
        self.fitter, self.max_size, self.has_time = fitter, max_size, has_time
        self.best = fitter.fit((fitter.mean,), steps=8)
        self._safety = SafetyCheck(fitter)
        self._fits = {self.best: self.best.length}

    def consider(self, formulas: Iterable[Nodes]) -> float:
        """Fit formulas and tidy the most promising. Return the shortest description among the safe ones."""
        fits = [self.fitter.fit(nodes, steps=2) for nodes in formulas]
        charged = {fit: self._safety.charged_length(fit) for fit in fits if fit.length < math.inf}
        # Tidying gains some tens of nats, unless it makes a close fit exact.
        for fit in sorted(charged, key=charged.__getitem__)[:2]:
            if charged[fit] < self._fits[self.best] + 20 or (fit.unexplained < 1e-7 and not self.best.is_exact):
                tidied = tidy(self.fitter, fit, self.has_time)
                charged[tidied] = self._safety.charged_length(tidied)
        charged = {fit: length for fit, length in charged.items() if len(fit.nodes) <= self.max_size}
        self._fits |= charged
        self.best = min(self._fits, key=self._fits.__getitem__)
        return min(charged.values(), default=math.inf)

    def contenders(self) -> list[Nodes]:
        """Return the formulas that more rows might still choose, or put on the front."""
        likely = sorted(self._fits, key=self._fits.__getitem__)[:8]
        return list(dict.fromkeys(fit.nodes for fit in (*likely, *self.front())))

    def front(self) -> list[Fit]:
        """Return the formulas that no smaller one beats, by size."""
        return front_through(self.best, self._fits)


def front_through(best: Fit, fits: Iterable[Fit]) -> list[Fit]:
    """Return the front of size against loss. The chosen formula is on it: whatever beats it in both gives way."""
    larger = [fit for fit in fits if len(fit.nodes) > len(best.nodes) and not best.is_exact]
    smaller = [fit for fit in fits if len(fit.nodes) < len(best.nodes) and best.loss < fit.loss < math.inf]
    front: list[Fit] = []
    for fit in sorted([best, *smaller, *larger], key=lambda fit: (len(fit.nodes), fit.loss)):
        if not front or fit.loss < front[-1].loss:
            front.append(fit)
    return front
