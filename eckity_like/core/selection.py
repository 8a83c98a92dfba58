"""The choice of parents."""

import reprlib
from typing import Any, ClassVar

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.component import Component, bad_result, check_parameters, chosen_hook, require_hook
from eckity_like.core.individual import Individual


class SelectionMethod(Component):
    """Chooses parents. Override `select` or `select_indices`.

    Parameters
    ----------
    events : list of str, optional
        Names of further events that it may publish.

    Attributes
    ----------
    needs_case_errors : bool
        Whether it reads ``batch.details["case_errors"]``, which built-in evaluators then supply.
    """

    needs_case_errors: ClassVar[bool] = False
    # Said by a built-in class of its own select_indices, whose rows then need no checking or shuffling.
    _draws_independently: ClassVar[bool] = False

    def select(self, source_inds: Any, dest_inds: Any) -> Any:
        """Append clones from ``source_inds`` until ``dest_inds`` is as long as it, and return ``dest_inds``."""
        require_hook(self, SelectionMethod, "select", "select_indices")
        check_parameters(self)
        count = self._wanted_by_select(len(source_inds), len(dest_inds))
        if count > 0:
            rows = self._run_batch_hook(Batch.from_individuals(source_inds), count)
            dest_inds.extend(source_inds[row].clone() for row in rows.tolist())
        return dest_inds

    def select_indices(self, batch: Batch, count: int) -> Any:
        """Return the rows of ``count`` parents. ``batch.keys`` ranks the rows, lowest best."""
        require_hook(self, SelectionMethod, "select", "select_indices")
        rows = np.array([individual.fitness._row for individual in self._run_single_hook(batch, count)])
        if rows.min() < 0:
            raise bad_result(self, "select", "clones of the source individuals", "a new individual")
        return rows

    def apply_operator(self, payload: tuple[Any, Any]) -> Any:
        """Call `select` on ``(source_inds, dest_inds)``, for breeders that work on lists."""
        return self.select(*payload)

    @override
    def start_run(self) -> None:
        require_hook(self, SelectionMethod, "select", "select_indices")

    def select_batch(self, batch: Batch, count: int) -> Batch:
        """Run whichever hook the class has, and return ``count`` parents in random order."""
        hook, owner = chosen_hook(self, "select_indices", "select")
        if hook == "select":
            return batch.absorb(self._run_single_hook(batch, count))
        if vars(owner).get("_draws_independently"):
            return batch.take(self.select_indices(batch, count))
        # Operators pair neighbours, so rows in sorted order would mate like with like.
        return batch.take(self.rng.permutation(self._run_batch_hook(batch, count)))

    def _wanted_by_select(self, n_source: int, n_dest: int) -> int:
        return n_source - n_dest

    def _run_batch_hook(self, batch: Batch, count: int) -> Array:
        result = self.select_indices(batch, count)
        rows = np.asarray(result)
        if rows.shape != (count,) or rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= len(batch):
            wanted = f"{count} integers from 0 to {len(batch) - 1}"
            raise bad_result(self, "select_indices", wanted, reprlib.repr(result))
        return rows

    def _run_single_hook(self, batch: Batch, count: int) -> list[Individual]:
        chosen: list[Individual] = []
        while len(chosen) < count:
            # The hook fills dest_inds up to the source's length, so the places not wanted start out taken.
            n_taken = max(0, len(batch) - count + len(chosen))
            taken = batch.individuals(batch.best_rows(n_taken, self.rng)) if n_taken else []
            dest = taken.copy()
            result = self.select(batch.individuals(), dest)
            result = dest if result is None else result
            if not isinstance(result, (list, tuple)) or not all(isinstance(r, Individual) for r in result):
                raise bad_result(self, "select", "dest_inds, a list of individuals", reprlib.repr(result))
            placeholders = set(map(id, taken))
            added = [individual for individual in result if id(individual) not in placeholders]
            if not added:
                raise bad_result(self, "select", "dest_inds with clones appended", "it with none")
            chosen += added
        return [chosen[index] for index in self.rng.permutation(len(chosen))[:count].tolist()]
