"""The MAX-MIN Ant System (Stützle and Hoos, 2000).

Deposits are of one size, as in Blum and Dorigo's hyper-cube form, so that the scale of the fitness is of no account.
"""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Unpack

import numpy as np
from overrides import override

from eckity_like.algorithms.sampling import SamplingAlgorithm
from eckity_like.core.arrays import Array, as_floats
from eckity_like.core.batch import Batch
from eckity_like.core.checks import check_choice, check_integer, check_number, refuse
from eckity_like.core.compilation import kernel
from eckity_like.core.options import RunOptions
from eckity_like.core.population import Population
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.genomes.vector.individuals import PermutationVector
from eckity_like.genomes.vector.storage import VectorGenomes

_STRUCTURES = ("tour", "path", "assignment")
# The best order so far lays the trail once in so many generations, and the generation's best in the others.
_ELITE_EVERY = 2


class AntColony(SamplingAlgorithm):
    """Builds permutations item by item, along trails that the best earlier ones have laid.

    Parameters
    ----------
    population : Subpopulation
        Permutations. Its size, by default 25, is the number of ants.
    distances : array-like of shape (length, length), optional
        The cost of going from a row's item to a column's, which steers the ants; only the fitness judges them.
        By default the evaluator's ``distances``, if it has any.
    structure : {"tour", "path", "assignment"}, optional
        What the fitness depends on: neighbours in a closed loop, neighbours from a first item to a last, or which
        item has which position. By default some ants assume each, and more follow those that do best.
        With distances, that is the first two.
    symmetric : bool, optional
        Whether a trail leads both ways. By default as the distances do; without any, for tours only.
    evaporation : float, default=0.1
        The share of the trails that each generation renews. Less is slower and more thorough.
    beta : float, optional
        The power of the distance by which a step's chance is divided; by default 4. With 0, distances are not read.
    n_candidates : int, optional
        An ant chooses among so many nearest items, by default 20, while any of them is left.
    **options
        The run keywords of `Algorithm`. With no limit, the run has 1,000 generations.

    Examples
    --------
    >>> import eckity_like as ek
    >>> distances = abs(np.arange(8) - np.arange(8)[:, None])
    >>> lengths = ek.BatchEvaluator(lambda tours: distances[tours, np.roll(tours, 1, axis=1)].sum(axis=1))
    >>> tours = ek.Subpopulation(lengths, ek.GAPermutationCreator(8))
    >>> AntColony(tours, distances=distances, max_generation=20).evolve().best_of_run_.get_pure_fitness()
    14.0
    """

    _needs: ClassVar[str] = "permutations, from GAPermutationCreator(length)"
    # Each structure has trails, with a last row for a path's first item, and a share of the ants.
    checkpointed_attributes = ("_trails", "_shares", "_assumed", "_idle", "_restarts", "_elite_is_recent", "_orders")

    def __init__(
        self,
        population: Subpopulation | Sequence[Subpopulation] | Population,
        *,
        distances: Any = None,
        structure: Literal["tour", "path", "assignment"] | None = None,
        symmetric: bool | None = None,
        evaporation: float = 0.1,
        beta: float | None = None,
        n_candidates: int | None = None,
        **options: Unpack[RunOptions],
    ) -> None:
        super().__init__(population, **options)
        self.distances = distances
        self.structure = structure
        self.symmetric = symmetric
        self.evaporation = evaporation
        self.beta = beta
        self.n_candidates = n_candidates

    @override
    def size_for(self, length: int) -> int:
        return 25

    @override
    def default_generations(self) -> int:
        return 1000

    @override
    def start_search(self) -> None:
        super().start_search()
        check_choice(self, "structure", None, *_STRUCTURES)
        check_choice(self, "symmetric", None, True, False)
        check_number(self, "evaporation", 0, 1)
        check_number(self, "beta", 0, optional=True)
        check_integer(self, "n_candidates", optional=True)
        if self.evaporation == 0:
            refuse(self, "evaporation", "above 0", self.evaporation)
        if self.structure == "assignment" and self.symmetric is not None:
            refuse(self, "symmetric", "left out for an assignment", self.symmetric)
        length = self._checked(self.subpopulation.batch.genomes).length
        distances, symmetric = self._read_distances(length), self.symmetric
        self._appeal, self._nearest = np.ones((0, 0), np.float32), np.zeros((length + 1, 0), np.intp)
        if distances is not None:
            beta = 4 if self.beta is None else self.beta
            self._appeal, self._nearest = _heuristic(distances, beta, self.n_candidates or 20)
            symmetric = np.allclose(distances, distances.T, atol=0) if symmetric is None else symmetric
        structures = [self.structure] if self.structure else _STRUCTURES[: 3 if distances is None else 2]
        self._structures = [
            (name, name == "tour" if symmetric is None else bool(symmetric) and name != "assignment")
            for name in structures
        ]
        # The chance that an ant repeats the best order, once the trails have converged, sets their lower limit.
        # Long orders need more than the paper's 0.05 to settle within a modest budget.
        p_best = min(max(0.05, length / 100), 0.5)
        repeat, choices = p_best ** (1 / length), (self._nearest.shape[1] or length) / 2
        self._faintest = min(0.5, (1 - repeat) / (repeat * max(choices - 1, 1)))
        self._trails: Array = np.ones((len(structures), length + 1, length), np.float32)
        self._shares: Array = np.full(len(structures), 1 / len(structures))
        self._assumed: Array = np.zeros(0, np.intp)
        self._idle, self._restarts, self._elite_is_recent = 0, 0, True
        # The last population that the ants left, which shows who has come from outside since.
        self._orders: Array = self._checked(self.subpopulation.batch.genomes).genes

    @override
    def sample(self, population: Batch) -> Batch:
        rng, size, length = self.rng, self.subpopulation.population_size, self._trails.shape[2]
        # A tenth of the ants ignore the shares, so that no structure dies out.
        chances = 0.9 * self._shares + 0.1 / len(self._shares)
        self._assumed = chances.cumsum()[:-1].searchsorted(rng.random(size))
        kinds = np.array([_STRUCTURES.index(name) for name, _ in self._structures])
        draws = rng.random((size, 2, length))
        orders = _walk(self._trails, kinds, self._assumed, self._appeal, self._nearest, draws)
        return population.take(population.best_rows(1, rng)).concatenate(self.offspring(population, orders))

    @override
    def survivors(self, contenders: Batch) -> Batch:
        keys, genomes = contenders.keys, self._checked(contenders.genomes)
        ant = 1 + keys[1:].argmin()
        self._shares = 0.95 * self._shares + 0.05 * (np.arange(len(self._shares)) == self._assumed[ant - 1])
        is_newcomer = not (self._orders == genomes.genes[0]).all(axis=1).any()
        self._idle = 0 if keys[ant] < keys[0] or is_newcomer else self._idle + 1
        self._elite_is_recent = self._elite_is_recent or not self._idle
        patience = min(max(5, genomes.length / 2), 25) / self.evaporation
        if self._idle > patience * (self._restarts + 1):
            self._trails = np.ones_like(self._trails)
            self._idle, self._restarts, self._elite_is_recent = 0, self._restarts + 1, False
        else:
            # An elite from before a restart would only lead the ants back to where they were stuck.
            elite = self._elite_is_recent and self.generation_num % _ELITE_EVERY == 0 and keys[0] < keys[ant]
            self._lay_trail(genomes.matrix[0 if elite else ant])
        rows = contenders.best_rows(len(contenders) - 1, self.rng)
        self._orders = genomes.genes[rows]
        return contenders.take(rows)

    def _lay_trail(self, order: Array) -> None:
        length, rate = len(order), float(self.evaporation)
        self._trails = self._trails * (1 - rate)
        for trails, (structure, both_ways) in zip(self._trails, self._structures, strict=True):
            before = np.concatenate([[order[-1] if structure == "tour" else length], order[:-1]])
            trails[np.arange(length) if structure == "assignment" else before, order] += rate
            if both_ways:
                first = int(structure == "path")
                trails[order[first:], before[first:]] += rate
        self._trails.clip(self._faintest, 1, out=self._trails)

    def _read_distances(self, length: int) -> Array | None:
        """Return the distances to steer by, if any, with infinity on the diagonal."""
        given, name = self.distances, "distances"
        if self.beta == 0 or self.structure == "assignment":
            if given is not None:
                refuse(self, name, "left out with beta=0 or an assignment, which use none", type(given))
        elif given is None:
            given = getattr(self.subpopulation.evaluator, "distances", None)
            name = "the evaluator's distances (which beta=0 ignores)"
        if given is None:
            for unused in ("beta", "n_candidates"):
                if getattr(self, unused):
                    refuse(self, unused, "left out when no distances are in use", getattr(self, unused))
            return None
        matrix = as_floats(given)
        if matrix is None or matrix.shape != (length, length):
            found = type(given) if matrix is None else matrix.shape
            refuse(self, name, f"a matrix of numbers of shape {(length, length)}", found)
        if hasattr(given, "columns") and set(given.columns) == set(given.index) and any(given.columns != given.index):
            refuse(self, name, "labelled in one order along both axes", list(given.columns))
        np.fill_diagonal(matrix, np.inf)
        if not (matrix >= 0).all():
            refuse(self, name, "zero or more, with inf where there is no way", float(matrix.min()))
        return matrix

    @override
    def _can_search(self, genomes: VectorGenomes) -> bool:
        return issubclass(genomes.individual_type, PermutationVector)


def _heuristic(distances: Array, beta: float, n_candidates: int) -> tuple[Array, Array]:
    """Return each step's appeal, relative to the shortest step from the same item, and each item's nearest."""
    shortest = distances.min(axis=1, keepdims=True, where=distances > 0, initial=np.finfo(float).max)
    # Items in one place count as half as far apart as the next nearest. No step is ruled out altogether.
    appeal = np.maximum((shortest / 2 / np.maximum(distances, shortest / 2)) ** beta, 1e-30)
    nearest = distances.argsort(axis=1, kind="stable")[:, : min(n_candidates, len(distances) - 1)]
    return appeal.astype(np.float32), np.ascontiguousarray(nearest)


@kernel
def _walk(trails: Array, kinds: Array, assumed: Array, appeal: Array, nearest: Array, draws: Array) -> Array:
    """Build an order for each ant, on the trails of the structure that it has ``assumed``."""
    n_ants, _, length = draws.shape
    orders = np.empty((n_ants, length), np.int64)
    totals = np.empty(length)
    for ant in range(n_ants):
        trail, kind = trails[assumed[ant]], kinds[assumed[ant]]
        # The first n_left of ``left`` are the unused items, and ``place`` says where each item is in it.
        left, place, unused = np.arange(length), np.arange(length), np.ones(length, np.float32)
        positions, item = np.arange(length), length
        for step in range(length):
            n_left, draw = length - step, draws[ant, 0, step]
            if kind == 2:  # an assignment fills its positions in random order, or the last would get the leftovers
                other = step + int(draws[ant, 1, step] * n_left)
                positions[step], positions[other] = positions[other], positions[step]
            row = positions[step] if kind == 2 else item
            if kind == 0 and step == 0:
                item = int(draw * length)
            else:
                total, steered = 0.0, len(appeal) > 0 and row < length
                options = nearest[row] if steered else left[:n_left]
                for index, option in enumerate(options):
                    total += trail[row, option] * (appeal[row, option] * unused[option] if steered else 1.0)
                    totals[index] = total
                if total > 0:
                    index = 0
                    while totals[index] <= draw * total and totals[index] < total:
                        index += 1
                    item = options[index]
                else:  # all its nearest are used, so it takes the best of the rest
                    for option in left[:n_left]:
                        weight = np.float64(trail[row, option]) * appeal[row, option]
                        if weight > total:
                            item, total = option, weight
            orders[ant, positions[step]] = item
            last = left[n_left - 1]
            left[place[item]], place[last], unused[item] = last, place[item], 0
    return orders
