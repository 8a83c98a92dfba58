"""How much the individuals of a subpopulation differ."""

from collections import Counter
from collections.abc import Callable, Mapping
from enum import Enum
from itertools import combinations
from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_callable
from eckity_like.core.copying import is_table, state_bytes
from eckity_like.core.individual import BOOKKEEPING
from eckity_like.core.statistics import Statistics
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.genomes.mixed.genes import Choice, LogFloat
from eckity_like.genomes.mixed.storage import MixedGenomes
from eckity_like.genomes.vector.individuals import PermutationVector, Vector
from eckity_like.genomes.vector.storage import VectorGenomes

_MOST_PAIRED = 50


class DiversityStatistics(Statistics):
    """Adds the columns ``unique_share`` and ``diversity`` to ``history_``.

    The first is the number of different genomes over the number of individuals. The second is the mean
    distance between two individuals, from 0 to 1. The manual's page on recording a run defines it for each genome.

    Parameters
    ----------
    distance : callable, optional
        Takes two individuals and returns their distance. Its mean is taken over all pairs, or beyond
        50 individuals over 1,225 pairs of them.

    Examples
    --------
    >>> import eckity_like as ek
    >>> ones = ek.Subpopulation(lambda ind: sum(ind.vector), ek.GABitStringVectorCreator(50))
    >>> run = ek.SimpleEvolution(ones, DiversityStatistics(), max_generation=5, random_seed=0).evolve()
    >>> print(round(run.history_["diversity"][0], 1))
    0.5
    """

    def __init__(self, distance: Callable[[Any, Any], float] | None = None) -> None:
        self.distance = distance

    @override
    def start_run(self) -> None:
        check_callable(self, "distance")

    @override
    def history_figures(self, subpopulation: Subpopulation) -> Mapping[str, float]:
        genomes = subpopulation.batch.genomes
        _, kinds = np.unique(genomes.fingerprints(), return_inverse=True)
        if len(kinds) == 1:
            diversity = 0.0
        elif self.distance is None:
            diversity = _mean_distance(genomes)
        else:
            chosen = genomes.take(np.linspace(0, len(kinds) - 1, min(len(kinds), _MOST_PAIRED)).round().astype(int))
            diversity = float(np.mean([self.distance(*pair) for pair in combinations(list(chosen), 2)]))
        return {"diversity": diversity, "unique_share": (kinds.max() + 1) / len(kinds)}


def _mean_distance(genomes: Any) -> float:
    if isinstance(genomes, MixedGenomes):
        genes = zip(genomes.space.genes.values(), genomes.genes.T, strict=True)
        return float(np.mean([_gene_distance(gene, held[:, None]) for gene, held in genes]))
    if isinstance(genomes, VectorGenomes) and genomes.genes.dtype != object and genomes.length:
        matrix = genomes.genes
        if issubclass(genomes.individual_type, PermutationVector):
            # Tours that differ only in their start or direction are alike, though no position agrees.
            return min(_mismatch(matrix), _unshared(_links(matrix), len(matrix)))
        if matrix.dtype.kind != "f":
            return _mismatch(matrix)
        return _spread(matrix, genomes.high - genomes.low if genomes.ranges.finite else 1.0)
    if hasattr(genomes, "programs"):  # asked by name, as their module loads Numba
        return _unshared(_instruction_pairs(genomes.programs), len(genomes))
    holders = Counter(trait for individual in genomes for trait in _traits(individual))
    return _unshared(np.array(list(holders.values())), len(genomes)) if holders else 0.0


def _traits(individual: Any) -> set[tuple[int, Any]]:
    """Return every plain value that an individual holds, however deeply, each with a hash of its place."""
    traits, seen = set(), {}
    pending = [(0, individual.vector if isinstance(individual, Vector) else individual)]
    for place, value in pending:  # it grows meanwhile
        if is_table(value) or isinstance(value, np.ndarray):
            value = np.ravel(value).tolist()
        if isinstance(value, (set, frozenset)):
            traits |= {(place, member) for member in value}
            continue
        parts: Any = value.items() if isinstance(value, dict) else None
        if isinstance(value, (list, tuple)):
            parts = enumerate(value)
        elif parts is None and hasattr(value, "__dict__") and not (callable(value) or isinstance(value, Enum)):
            parts = [(name, part) for name, part in vars(value).items() if name not in BOOKKEEPING]
        if parts is None or (place and isinstance(individual, Vector)):
            traits.add((place, value if np.isscalar(value) else state_bytes(value)))
        elif id(value) not in seen:
            seen[id(value)] = value
            pending += [(hash((place, key)), part) for key, part in parts]
    return traits


def _gene_distance(gene: Any, held: Array) -> float:
    if isinstance(gene, Choice):
        return _mismatch(held)
    scale = np.log if isinstance(gene, LogFloat) else np.asarray
    return _spread(scale(held), scale(gene.high) - scale(gene.low))


def _spread(matrix: Array, width: Any) -> float:
    """Return the mean absolute difference between two rows, as a share of each column's ``width``."""
    n = len(matrix)
    # The gap after the k-th smallest value separates k rows from the other n - k.
    gaps, below = np.diff(np.sort(matrix, axis=0), axis=0), np.arange(1.0, n)
    return float(np.mean((below * (n - below) * 2 / (n * (n - 1))) @ gaps / np.where(width > 0, width, 1)))


def _mismatch(matrix: Array) -> float:
    """Return the mean share of the columns in which two rows differ."""
    ordered = np.sort(matrix.T, axis=1, kind="stable")
    starts = np.ones(ordered.shape, bool)
    starts[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    return _unshared(np.diff(np.flatnonzero(starts), append=starts.size), len(matrix))


def _unshared(holders: Array, n: int) -> float:
    """Return the share of an individual's traits that another lacks, given how many of ``n`` hold each trait."""
    return float(1 - (holders * (holders - 1.0)).sum() / (holders.sum() * (n - 1)))


def _links(tours: Array) -> Array:
    tours = tours.astype(np.int64)
    following = np.roll(tours, 1, axis=1)
    links = np.minimum(tours, following) * (tours.max() + 1) + np.maximum(tours, following)
    return np.unique(links[:, : 1 if tours.shape[1] == 2 else None], return_counts=True)[1]


def _instruction_pairs(programs: Any) -> Array:
    codes = programs.codes[programs.offsets[0] : programs.offsets[-1]].astype(np.int64)
    codes -= codes.min() - 1
    previous, width = np.roll(codes, 1), codes.max() + 1
    previous[programs.offsets[:-1] - programs.offsets[0]] = 0
    owners = np.arange(len(programs)).repeat(np.diff(programs.offsets))
    held = np.unique((owners * width + previous) * width + codes)
    return np.unique(held % width**2, return_counts=True)[1]
