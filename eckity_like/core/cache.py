"""Remembered scores, for fitness that is expensive and deterministic."""

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch


class FitnessCache:
    """The most recently used scores, by genome.

    Parameters
    ----------
    capacity : int
        The most genomes to remember.

    Attributes
    ----------
    keys : ndarray of bytes
        The fingerprint that each genome had before it was evaluated, least recently used first.
    batch : Batch or None
        Those individuals as evaluation left them.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.keys: Array = np.array([], "S16")
        self.batch: Batch | None = None

    def unknown(self, keys: Array) -> Array:
        """Return the first position of each fingerprint in ``keys`` that has no remembered score."""
        _, first = np.unique(keys, return_index=True)
        return np.sort(first[~np.isin(keys[first], self.keys)])

    def complete(self, batch: Batch, keys: Array, rows: Array) -> Batch:
        """Learn the scored ones of ``rows``, whose fingerprints are ``keys``, and fill in the others."""
        scored = batch.evaluated[rows]
        fresh = batch.take(rows[scored])
        known = fresh if self.batch is None else self.batch.concatenate(fresh)
        place = {key: row for row, key in enumerate([*self.keys.tolist(), *keys[scored].tolist()])}
        order = np.arange(len(batch))
        for row, key in zip(rows.tolist(), keys.tolist(), strict=True):
            place[key] = place.pop(key)  # now the most recently used
            order[row] = len(batch) + place[key]
        # A failure may be a passing one, so it is not remembered.
        failed = known.failed()
        kept = [key for key, row in place.items() if not failed[row]][-self.capacity :]
        self.keys, self.batch = np.array(kept, "S16"), known.take(np.array([place[key] for key in kept], int))
        completed = batch.concatenate(known).take(order)
        completed.origins = batch.origins  # a genome that comes back has parents of its own
        return completed
