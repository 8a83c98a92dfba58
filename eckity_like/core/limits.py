"""When a run has had its budget."""

import math
from dataclasses import dataclass

# With only max_evaluations to stop it, a run whose operators change nothing would never end.
_MOST_IDLE_GENERATIONS = 1000


@dataclass(frozen=True)
class Limits:
    """A run's budget, with infinity for no limit."""

    generations: float
    evaluations: float
    seconds: float
    is_default: bool

    @classmethod
    def of(
        cls, generations: int | None, evaluations: int | None, seconds: float | None, default_generations: int
    ) -> "Limits":
        """Build the limits that were given, or the default budget if none was."""
        given = [math.inf if limit is None else limit for limit in (generations, evaluations, seconds)]
        if min(given) == math.inf:
            return cls(default_generations, math.inf, math.inf, is_default=True)
        return cls(given[0], given[1], given[2], is_default=False)

    def reached(self, generation: int, evaluations: int, seconds: float, idle_generations: int) -> str | None:
        """Name the limit that is reached, if any."""
        if generation >= self.generations:
            return "max_generation"
        if evaluations >= self.evaluations:
            return "max_evaluations"
        if seconds >= self.seconds:
            return "max_time"
        if idle_generations >= _MOST_IDLE_GENERATIONS and self.generations == self.seconds == math.inf:
            return "stalled"
        return None

    def share_used(self, generation: int, evaluations: int, seconds: float) -> float:
        """Return how near the nearest limit is, from 0 to 1."""
        return max(generation / max(self.generations, 1), evaluations / self.evaluations, seconds / self.seconds)
