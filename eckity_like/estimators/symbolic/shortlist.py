"""The formulas that a search has found, and the choice among them."""

import math
from collections.abc import Callable, Iterable

from eckity_like.estimators.symbolic.fitting import Fit, Fitter
from eckity_like.estimators.symbolic.safety import SafetyCheck
from eckity_like.estimators.symbolic.tidying import tidy
from eckity_like.programs.algebra import Nodes

# In a formula of up to this many nodes, the slope and the intercept are much of its size.
_SMALL = 16


class Shortlist:
    """Finishes formulas, and keeps the front of size against loss and the one with the shortest description.

    Attributes
    ----------
    best : Fit
        The chosen formula: at first the constant one.
    """

    def __init__(self, fitter: Fitter, max_size: int, has_time: Callable[[], bool]) -> None:
        self.fitter, self.max_size, self.has_time = fitter, max_size, has_time
        # Another loss has its best constant elsewhere, and a mean that happens to be round would not be moved.
        start = fitter.mean + (0.0 if fitter.loss.is_squared else math.sqrt(fitter.variance / 1000))
        self.best = fitter.fit((start,), steps=8)
        self._safety = SafetyCheck(fitter)
        self._fits = {self.best: self.best.length}

    def consider(self, formulas: Iterable[Nodes]) -> float:
        """Fit formulas and tidy the most promising. Return the shortest description among the safe ones."""
        fits = [self.fitter.fit(nodes, steps=2) for formula in formulas for nodes in self._with_cuts(formula)]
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

    def _with_cuts(self, nodes: Nodes) -> list[Nodes]:
        """Return a formula and, if it is a little too large, what is left of it without a constant or two."""
        if not self.max_size < len(nodes) <= min(self.max_size + 4, _SMALL):
            return [nodes]
        once = self._cuts(nodes)
        twice = [again for cut in once if len(cut) > self.max_size for again in self._cuts(cut)]
        return [nodes, *(cut for cut in dict.fromkeys(once + twice) if len(cut) <= self.max_size)]

    def _cuts(self, nodes: Nodes) -> list[Nodes]:
        places = [at for at, node in enumerate(nodes) if type(node) is float]
        return [self.fitter.simplified((*nodes[:at], to, *nodes[at + 1 :])) for at in places for to in (0.0, 1.0)]


def front_through(best: Fit, fits: Iterable[Fit]) -> list[Fit]:
    """Return the front of size against loss. The chosen formula is on it: whatever beats it in both gives way."""
    larger = [fit for fit in fits if len(fit.nodes) > len(best.nodes) and not best.is_exact]
    smaller = [fit for fit in fits if len(fit.nodes) < len(best.nodes) and best.loss < fit.loss < math.inf]
    front: list[Fit] = []
    for fit in sorted([best, *smaller, *larger], key=lambda fit: (len(fit.nodes), fit.loss)):
        if not front or fit.loss < front[-1].loss:
            front.append(fit)
    return front
