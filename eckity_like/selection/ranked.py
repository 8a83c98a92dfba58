"""Selections that look only at who is better."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.arrays import distinct_below, random_below
from eckity_like.core.batch import Batch
from eckity_like.core.checks import check_choice, check_integer, check_number, refuse
from eckity_like.core.selection import SelectionMethod


class TournamentSelection(SelectionMethod):
    """Each parent is the best of a few individuals drawn at random.

    Parameters
    ----------
    tournament_size : int, default=4
        How many are drawn.
    replace : bool, default=True
        Whether one individual may be drawn twice for a tournament.
    events : list of str, optional
        Names of further events that it may publish.
    """

    tournament_size: int = 4
    replace: bool = True
    _draws_independently = True

    def __init__(self, tournament_size: int = 4, replace: bool = True, events: Sequence[str] | None = None) -> None:
        super().__init__(events)
        self.tournament_size = tournament_size
        self.replace = replace

    @override
    def start_run(self) -> None:
        check_integer(self, "tournament_size")
        check_choice(self, "replace", True, False)

    @override
    def select_indices(self, batch: Batch, count: int) -> Any:
        rng, size = self.rng, self.tournament_size
        if self.replace:
            drawn = random_below(rng, len(batch), (count, size))
        else:
            # Shuffled, because the first of equals wins.
            drawn = rng.permuted(distinct_below(rng, len(batch), count, min(size, len(batch))), axis=1)
        return drawn.take(batch.keys.take(drawn).argmin(axis=1) + np.arange(0, drawn.size, drawn.shape[1]))


class RandomSelection(SelectionMethod):
    """Each parent is drawn uniformly, whatever its fitness."""

    @override
    def select_indices(self, batch: Batch, count: int) -> Any:
        return random_below(self.rng, len(batch), count)


class RankSelection(SelectionMethod):
    """Linear ranking: the chance falls evenly from the best to the worst, and equals share theirs.

    Parameters
    ----------
    pressure : float, default=2.0
        How many times the best is expected to be chosen, from 1 to 2, when a whole population is.
    """

    def __init__(self, pressure: float = 2.0) -> None:
        self.pressure = pressure

    @override
    def start_run(self) -> None:
        check_number(self, "pressure", 1, 2)

    @override
    def select_indices(self, batch: Batch, count: int) -> Any:
        ordered = np.sort(batch.keys)
        ranks = (ordered.searchsorted(batch.keys, "left") + ordered.searchsorted(batch.keys, "right") - 1) / 2
        weights = self.pressure - 2 * (self.pressure - 1) * ranks / max(len(batch) - 1, 1)
        return self.rng.choice(len(batch), count, p=weights / weights.sum())


class TruncationSelection(SelectionMethod):
    """The best share of the population are the parents, each as often as the others.

    Parameters
    ----------
    fraction : float, default=0.5
        That share.
    """

    def __init__(self, fraction: float = 0.5) -> None:
        self.fraction = fraction

    @override
    def start_run(self) -> None:
        check_number(self, "fraction", 0, 1)
        if self.fraction == 0:
            refuse(self, "fraction", "above 0", self.fraction)

    @override
    def select_indices(self, batch: Batch, count: int) -> Any:
        best = batch.best_rows(max(1, math.ceil(round(self.fraction * len(batch), 9))), self.rng)
        return np.resize(self.rng.permutation(best), count)


class ElitismSelection(SelectionMethod):
    """The best ``num_elites`` are the parents. Called directly, ``select`` appends each of them once.

    Parameters
    ----------
    num_elites : int
        How many of the best.
    events : list of str, optional
        Names of further events that it may publish.
    """

    def __init__(self, num_elites: int, events: Sequence[str] | None = None) -> None:
        super().__init__(events)
        self.num_elites = num_elites

    @override
    def start_run(self) -> None:
        check_integer(self, "num_elites", 0)

    @override
    def select_indices(self, batch: Batch, count: int) -> Any:
        if not self.num_elites:
            refuse(self, "num_elites", "at least 1 to choose parents", 0)
        return np.resize(batch.best_rows(self.num_elites, self.rng), count)

    @override
    def _wanted_by_select(self, n_source: int, n_dest: int) -> int:
        return min(self.num_elites, n_source)
