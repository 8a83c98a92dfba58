"""Easing equality constraints for a while, so that a search can travel along them.

It is the epsilon-constraint method of Takahama and Sakai (2006), on a schedule that needs no budget.
"""

from dataclasses import dataclass

import numpy as np

from eckity_like.core.batch import Batch

# The slack shrinks by this factor in each generation in which this share of the population is within it.
_FIRST_FACTOR, _SHARE = 0.8, 0.3
_LEAST = 1e-5
_GENERATIONS_BETWEEN_PASSES = 30


@dataclass
class Slack:
    """By how much equalities may be missed at present, in the ranking that guides the search.

    It shrinks to nothing in a quick first pass, which serves a short run. Each later pass is half as fast.

    Attributes
    ----------
    widest : float
        Where each pass starts: what the closer fifth of generation 0 misses by.
    waited : int
        The generations without slack since the last pass.
    """

    amount: float = 0.0
    widest: float = 0.0
    passes: int = 0
    waited: int = 0

    def update(self, population: Batch, may_start_again: bool) -> None:
        """Set the amount for the next generation."""
        misses = population.details["equality_violation"]
        misses = np.sort(misses[np.isfinite(misses)])
        if not len(misses):
            return
        if self.amount:
            if misses.item(int(_SHARE * len(misses))) <= self.amount:
                self.amount *= _FIRST_FACTOR ** (0.5 ** (self.passes - 1))
            self.amount *= self.amount > min(_LEAST, 1e-3 * self.widest)
        elif not self.passes or (may_start_again and self.waited >= _GENERATIONS_BETWEEN_PASSES):
            self.widest = self.widest or misses.item(len(misses) // 5)
            self.amount, self.passes, self.waited = self.widest, self.passes + 1, 0
        else:
            self.waited += may_start_again
