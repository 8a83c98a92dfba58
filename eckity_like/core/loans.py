"""Individuals lent out of a batch, so that edits to them can be taken back in."""

import reprlib
from typing import Any

import numpy as np

from eckity_like.core.batch import Batch
from eckity_like.core.individual import Individual


class Loans:
    """A batch, and the individuals of it that users hold.

    Parameters
    ----------
    batch : Batch
        The batch to lend from. It is never edited, and stays in ``original``.
    """

    def __init__(self, batch: Batch) -> None:
        self.original = batch
        self._everyone: list[Any] | None = None
        self._single: dict[int, Individual] = {}

    def everyone(self) -> list[Any]:
        """Return the list of all individuals, the same list each time."""
        if self._everyone is None:
            self._everyone = self.original.individuals()
            for row, individual in self._single.items():
                self._everyone[row] = individual
        return self._everyone

    def replace_everyone(self, individuals: list[Any]) -> None:
        """Make ``individuals`` the list that `everyone` returns."""
        _check_members(individuals)
        self._everyone = individuals

    def one(self, row: int) -> Any:
        """Return the individual at a row of `current`, the same object each time."""
        if self._everyone is not None:
            return self._everyone[row]
        if row not in self._single:
            self._single[row] = self.original.individual(row)
        return self._single[row]

    def current(self) -> Batch:
        """Return the batch with every edit so far. Edited individuals are unevaluated in it."""
        lent = self.original
        if self._everyone is None and not self._single:
            return lent
        batch = self._with_edits()
        # Merely looking at the individuals must not change the run.
        same = lent.has_own_ranking and np.array_equal(batch.objectives, lent.objectives, equal_nan=True)
        return batch.ranked_by(lent.keys) if same and batch.evaluated.all() else batch

    def _with_edits(self) -> Batch:
        if self._everyone is not None:
            _check_members(self._everyone)
            return self._absorb(self._everyone)
        rows = np.arange(len(self.original))
        rows[list(self._single)] = len(rows) + np.arange(len(self._single))
        return self.original.concatenate(self._absorb(list(self._single.values()))).take(rows)

    def _absorb(self, individuals: list[Any]) -> Batch:
        batch = self.original.absorb(individuals)
        if invalid := batch.genomes.first_invalid():
            raise ValueError(f"An individual in subpopulation.individuals is invalid: {invalid[1]}.")
        for row in (~batch.evaluated).nonzero()[0].tolist():
            individuals[row].set_fitness_not_evaluated()
        return batch


def _check_members(individuals: Any) -> None:
    if not individuals or not all(issubclass(kind, Individual) for kind in set(map(type, individuals))):
        raise TypeError(
            f"subpopulation.individuals must be a list of Individual objects, not {reprlib.repr(individuals)}."
        )
