"""Differential evolution (Storn and Price, 1997), and its adaptive form SHADE (Tanabe and Fukunaga, 2013)."""

import math
from collections.abc import Sequence
from typing import Literal, Unpack

import numpy as np
from overrides import override

from eckity_like.algorithms.duels import DuellingAlgorithm, bounds_of, other, within
from eckity_like.algorithms.sampling import genes_of
from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.checks import check_choice, check_number, refuse
from eckity_like.core.compilation import kernel
from eckity_like.core.options import RunOptions
from eckity_like.core.population import Population
from eckity_like.core.subpopulation import Subpopulation

_MEMORY_SIZE = 6
# The spread of the draws about a remembered scale factor or crossover rate.
_SPREAD = 0.1
# The share of the population from which SHADE picks the individual to move towards.
_TOP_SHARE = 0.05


class DifferentialEvolution(DuellingAlgorithm):
    """Moves float vectors by the differences between others. A trial replaces its parent unless it is worse.

    Parameters
    ----------
    population : Subpopulation
        Float vectors with finite bounds. By default there are 20 for each gene after the first, from 20 to 120.
    strategy : {"shade", "rand/1/bin", "best/1/bin"}, default="shade"
        SHADE moves each vector towards one of the best, and learns the next two parameters from the trials
        that succeed. The others add one difference to a random vector, or to the best.
    scale_factor : float, optional
        F, by which differences are multiplied: above 0 and at most 2, or 1 for SHADE, where it is only the first
        value. By default SHADE starts from 0.5, and the others draw it for each trial from 0.4 to 0.9.
    crossover_rate : float, optional
        CR, the chance that a gene comes from the mutant; one always does. For SHADE it is only the first value.
        By default 0.9, and 0.7 for SHADE.
    **options
        The run keywords of `Algorithm`. With no limit, the run has 1,000 generations.

    Examples
    --------
    >>> import eckity_like as ek
    >>> bowl = ek.BatchEvaluator(lambda x: ((x - 1) ** 2).sum(axis=1))
    >>> vectors = ek.Subpopulation(bowl, ek.GAFloatVectorCreator(3, bounds=(-5, 5)))
    >>> [round(x, 4) for x in DifferentialEvolution(vectors, max_generation=100, random_seed=0).evolve().execute()]
    [1.0, 1.0, 1.0]
    """

    # The memory has a row of scale factors and one of crossover rates, newest first; so has what the trials used.
    checkpointed_attributes = ("_memory", "_used", "_archive")

    def __init__(
        self,
        population: Subpopulation | Sequence[Subpopulation] | Population,
        *,
        strategy: Literal["shade", "rand/1/bin", "best/1/bin"] = "shade",
        scale_factor: float | None = None,
        crossover_rate: float | None = None,
        **options: Unpack[RunOptions],
    ) -> None:
        super().__init__(population, **options)
        self.strategy = strategy
        self.scale_factor = scale_factor
        self.crossover_rate = crossover_rate

    @override
    def size_for(self, length: int) -> int:
        return min(max(20, 20 * (length - 1)), 120)

    @override
    def default_generations(self) -> int:
        return 1000

    @override
    def start_search(self) -> None:
        super().start_search()
        check_choice(self, "strategy", "shade", "rand/1/bin", "best/1/bin")
        check_number(self, "scale_factor", 0, 1 if self.strategy == "shade" else 2, optional=True)
        check_number(self, "crossover_rate", 0, 1, optional=True)
        if self.scale_factor == 0:
            refuse(self, "scale_factor", "above 0", self.scale_factor)
        first = [[self.scale_factor or 0.5], [0.7 if self.crossover_rate is None else self.crossover_rate]]
        self._memory: Array = np.array(first, float).repeat(_MEMORY_SIZE, axis=1)
        self._used: Array = np.empty((2, 0))
        self._archive: Array = genes_of(self.subpopulation.batch)[:0]

    @override
    def trials(self, population: Batch, genes: Array) -> Batch:
        rng, (size, length) = self.rng, genes.shape
        donors, self._used = np.empty((size, 4), np.intp), np.empty((2, size))
        if self.strategy == "shade":
            ranking, draws, normals = (
                population.keys.argsort(kind="stable"),
                rng.random((size, 6)),
                rng.normal(size=size),
            )
            _plan_shade(ranking, length, len(self._archive), self._memory, draws, normals, donors, self._used)
        else:
            _plan_classic(population.best_row() if self.strategy == "best/1/bin" else -1, rng.random((size, 3)), donors)
            self._used[0] = self.scale_factor or rng.uniform(0.4, 0.9, size)
            self._used[1] = 0.9 if self.crossover_rate is None else self.crossover_rate
        trials = rng.random((size, length))
        _cross(genes, self._archive, donors, self._used, rng.random(size), bounds_of(population), trials)
        return self.offspring(population, trials)

    @override
    def survivors(self, contenders: Batch) -> Batch:
        size, keys = len(contenders) // 2, contenders.keys
        rows, beaten, memory = np.empty(size, np.intp), np.empty(size, np.intp), self._memory.copy()
        count = _duel(keys, keys.argsort(), np.empty(2 * size), self._used, rows, beaten, memory)
        if count and self.strategy == "shade":
            newest = genes_of(contenders).take(beaten[:count], axis=0)
            self._memory, self._archive = memory, np.concatenate([newest, self._archive[: size - count]])
        return contenders.take(rows)


@kernel
def _plan_classic(best: int, draws: Array, donors: Array) -> None:
    """Choose the donors of best/1 or, if ``best`` is -1, of rand/1."""
    size = len(donors)
    for row in range(size):
        plus = other(draws[row, 0], size, row, row, row)
        minus = other(draws[row, 1], size, row, plus, plus) if size > 2 else row
        base = best if best >= 0 else other(draws[row, 2], size, row, plus, minus)
        donors[row, 0], donors[row, 1], donors[row, 2], donors[row, 3] = base, base, plus, minus


@kernel
def _plan_shade(
    ranking: Array,
    length: int,
    n_archived: int,
    memory: Array,
    draws: Array,
    normals: Array,
    donors: Array,
    used: Array,
) -> None:
    """Choose the donors of current-to-pbest/1, and draw each trial's scale factor and crossover rate."""
    size = len(donors)
    n_top = max(2, int(_TOP_SHARE * size + 0.5))
    # Mutants can afford to start from the top where the population covers the space well.
    greed = min(size / 40, 25 / (length * length))
    for row in range(size):
        slot = int(draws[row, 0] * _MEMORY_SIZE)
        # A Cauchy draw that is above zero, by inverting that part of its distribution.
        angle = math.pi / 2 - draws[row, 1] * (math.pi / 2 + math.atan(memory[0, slot] / _SPREAD))
        used[0, row] = min(memory[0, slot] + _SPREAD * math.tan(angle), 1.0)
        used[1, row] = min(max(memory[1, slot] + _SPREAD * normals[row], 0.0), 1.0)
        top = ranking[int(draws[row, 2] * n_top)]
        plus = other(draws[row, 3], size, row, row, row)
        minus = other(draws[row, 4], size + n_archived, row, plus, plus)
        base = top if draws[row, 5] < greed else row
        donors[row, 0], donors[row, 1], donors[row, 2], donors[row, 3] = base, top, plus, minus


@kernel
def _cross(
    genes: Array, archive: Array, donors: Array, used: Array, draws: Array, bounds: Array, trials: Array
) -> None:
    """Turn ``trials`` from uniform draws into crosses of each parent with ``base + F (top - base + plus - minus)``.

    Those four are a row of ``donors``, where the archive is numbered after the population.
    """
    size, length = genes.shape
    for row in range(size):
        base, top, plus, last = donors[row, 0], donors[row, 1], donors[row, 2], donors[row, 3]
        minus = genes[last] if last < size else archive[last - size]
        scale, rate = used[0, row], used[1, row]
        trials[row, int(draws[row] * length)] = -1.0  # this gene crosses at any rate
        for j in range(length):
            own = genes[row, j]
            mutant = genes[base, j] + scale * ((genes[top, j] - genes[base, j]) + (genes[plus, j] - minus[j]))
            mutant = within(mutant, own, bounds[0, j], bounds[1, j])
            trials[row, j] = mutant if trials[row, j] < rate else own


@kernel
def _duel(keys: Array, order: Array, places: Array, used: Array, rows: Array, beaten: Array, memory: Array) -> int:
    """Fill in the surviving ``rows`` and the ``beaten`` parents, and return the number of those.

    The mean parameters of the trials that beat them go to the front of ``memory``. A trial counts by the places
    that it gained, since differences of fitness may be infinite or not comparable.
    """
    size, count, place = len(rows), 0, 0
    for rank in range(2 * size):
        if keys[order[rank]] > keys[order[place]]:
            place = rank
        places[order[rank]] = place
    for row in range(size):
        rows[row] = size + row if places[size + row] <= places[row] else row
        if places[size + row] < places[row]:
            beaten[count] = row
            count += 1
    for parameter in range(2):
        total, squares = 1e-300, 0.0
        for k in range(count):
            row = beaten[k]
            weighted = (places[row] - places[size + row]) * used[parameter, row]
            total, squares = total + weighted, squares + weighted * used[parameter, row]
        for slot in range(_MEMORY_SIZE - 1, 0, -1):
            memory[parameter, slot] = memory[parameter, slot - 1]
        # The Lehmer mean leans towards large values, and so against premature convergence.
        memory[parameter, 0] = squares / total
    return count
