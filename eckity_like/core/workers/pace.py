"""How long an evaluator takes, and so how large its tasks should be."""

import math


class Pace:
    """Running estimates for one evaluator.

    Attributes
    ----------
    seconds : float
        The time per genome. Infinite until a task has been timed.
    """

    seconds = math.inf
    _largest = 0
    # The variance of one genome's time, over the square of its mean.
    _spread = 1.0

    def note(self, count: int, seconds: float) -> None:
        """Learn from a task of ``count`` genomes."""
        each, largest = seconds / count + 1e-9, self._largest
        if largest > 1 or (largest and count == 1):
            self._spread += 0.2 * (min(100.0, count * (each / self.seconds - 1) ** 2) - self._spread)
            # A small task says little, least of all the last of a generation.
            each = (each * count + self.seconds * largest) / (count + largest)
        self.seconds = each
        if count > largest:
            self._largest = count

    def size_for(self, seconds: float) -> float:
        """Return how many genomes take about ``seconds``, without trusting a small sample too far."""
        return math.inf if seconds == math.inf else min(seconds / self.seconds, 8 * self._largest)

    def share(self, remaining: int, n_workers: int, overhead: float) -> float:
        """Return the size for the next task of every worker.

        Each round leaves enough over to even out the finish, which is more the more durations vary, until
        tasks would be shorter than ``overhead`` seconds.
        """
        even = remaining / n_workers
        part = min(0.9, max(0.5, 1 - 3 * math.sqrt(self._spread / even)))
        return max(round(part * even), min(overhead / self.seconds, even))
