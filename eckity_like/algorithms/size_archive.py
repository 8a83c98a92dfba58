"""Keeping the best trees of every size and shape, so that a search holds a whole front of formulas."""

from typing import Any

import numpy as np
from overrides import override

from eckity_like.algorithms.breeders import MuPlusLambdaBreeder
from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.checks import check_number
from eckity_like.core.selection import SelectionMethod
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.genomes.tree.storage import TreeGenomes
from eckity_like.programs.machine import ARITY, OPCODE
from eckity_like.programs.primitives import PRIMITIVES, f_add, f_mul, f_sub

# A pole between training rows is worth this factor of error: an exact x0 / x1 still wins easily.
_POLE_PENALTY = np.log(3)
_PLAIN = [PRIMITIVES.index(function) for function in (f_add, f_sub, f_mul)]


class SizeArchiveBreeder(MuPlusLambdaBreeder):
    """A quality-diversity archive of trees, for an error that is minimised and never negative.

    A niche is a size together with the nonlinear functions in use. Each keeps its best tree, and of trees
    with the same error only the smallest stays. If that leaves more than ``population_size``, those go that
    the most others beat in both size and error. The population is kept in that order, for `ArchiveSelection`.

    Parameters
    ----------
    n_offspring : int, optional
        The offspring in each generation. By default the population size.
    parsimony : float, default=0.0
        The share by which a node must lower the error to pay for itself.
    least_error : float, default=0.0
        Errors below this count as equal, so that size decides among exact fits.
    """

    def __init__(self, n_offspring: int | None = None, parsimony: float = 0.0, least_error: float = 0.0) -> None:
        super().__init__(n_offspring)
        self.parsimony = parsimony
        self.least_error = least_error

    @override
    def start_run(self) -> None:
        super().start_run()
        check_number(self, "parsimony", 0)
        check_number(self, "least_error", 0)

    @override
    def check_subpopulation(self, subpopulation: Subpopulation) -> None:
        if not isinstance(subpopulation.batch.genomes, TreeGenomes) or subpopulation.higher_is_better:
            raise ValueError("SizeArchiveBreeder needs trees, and an error to minimise.")

    @override
    def choose_survivors(self, subpopulation: Subpopulation, contenders: Batch) -> Batch:
        genomes: Any = contenders.genomes
        errors, sizes = contenders.objectives[:, 0], genomes.sizes()
        if contenders.objectives.shape[1] > 1:
            raise ValueError("SizeArchiveBreeder takes one objective. It weighs the size itself.")
        if (errors < 0).any():
            raise ValueError("SizeArchiveBreeder compares errors by their ratio, so they must not be negative.")
        rows = (np.isfinite(errors) & contenders.contenders()).nonzero()[0]
        if not len(rows):
            return super().choose_survivors(subpopulation, contenders)
        logs = np.log(np.maximum(errors, max(self.least_error, 1e-300)))
        costs = logs + self.parsimony * sizes + _POLE_PENALTY * (contenders.details.get("has_pole", np.zeros(1)) == 1)
        rows = rows[np.argsort(sizes[rows], kind="stable")]
        rows = _first_of_each(rows, np.rint(logs[rows] * 1e4))
        rows = rows[np.lexsort((sizes[rows], costs[rows]))]
        rows = _first_of_each(rows, _niches(genomes)[rows])
        # In order of cost, whoever comes earlier and is no larger is better in both ways.
        no_larger = sizes[rows][:, None] <= np.arange(sizes[rows].max() + 1)
        beaten_by = no_larger.cumsum(axis=0, dtype=np.int32)[np.arange(len(rows)), sizes[rows]]
        return contenders.take(rows[np.argsort(beaten_by, kind="stable")[: subpopulation.population_size]])


class ArchiveSelection(SelectionMethod):
    """Draws parents from a `SizeArchiveBreeder`'s archive, favouring its front over its tail.

    Parameters
    ----------
    pressure : float, default=2.0
        At 1 the draw is uniform. At 2, half of the parents come from the first quarter.
    """

    def __init__(self, pressure: float = 2.0) -> None:
        self.pressure = pressure

    @override
    def start_run(self) -> None:
        check_number(self, "pressure", 1)

    @override
    def select_indices(self, batch: Batch, count: int) -> Any:
        return (self.rng.random(count) ** self.pressure * len(batch)).astype(np.intp)


def _first_of_each(rows: Array, keys: Array) -> Array:
    return np.asarray(rows[np.sort(np.unique(keys, return_index=True)[1])])


def _niches(genomes: TreeGenomes) -> Array:
    """Hash each tree's size and its counts of nonlinear functions."""
    table = genomes.tree_rules.primitives.table
    nonlinear = (table[:, ARITY] > 0) & ~np.isin(table[:, OPCODE], _PLAIN)
    marks = np.where(nonlinear, (np.arange(len(table)) + 7) ** 5 % 1000003 * 1024, 0) + 1
    return np.asarray(np.add.reduceat(marks[genomes.codes], genomes.offsets[:-1]))
