"""One round of evolution, which proposes terms for every class at once."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

import numpy as np
from overrides import override

from eckity_like.algorithms.breeders import MuPlusLambdaBreeder
from eckity_like.algorithms.simple_evolution import SimpleEvolution
from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.evaluator import BatchEvaluator
from eckity_like.core.operator import GeneticOperator
from eckity_like.core.selection import SelectionMethod
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.estimators.classifiers.symbolic.model import Model, Penalty, draw_rows
from eckity_like.estimators.classifiers.symbolic.seeds import first_terms
from eckity_like.estimators.classifiers.symbolic.terms import extend, tidy, unpack, write_gains
from eckity_like.genomes.vector.creators import GAIntVectorCreator

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
GENERATIONS = 6
# The rows on which terms are evolved, and the share of the columns that one mutation scans.
_ROWS, _SCANNED = 1500, 0.5


class Residuals:
    """What a model leaves unexplained of one class, on a sample of the rows, laid out for the kernels."""

    def __init__(self, model: Model, k: int, penalty: Penalty) -> None:
        grid, (slopes, curvatures) = model.grid, model.derivatives(k)
        rows, factors = draw_rows(slopes, curvatures, _ROWS, model.rng)
        slopes, curvatures = slopes[rows] * factors, curvatures[rows] * factors
        total = float(curvatures.sum()) + 1e-12
        self.bins, self.values = grid.bins.take(rows, axis=1), grid.values.take(rows, axis=1)
        self.slopes = (slopes - curvatures * (slopes.sum() / total)).astype(np.float32)
        self.curvatures = curvatures.astype(np.float32)
        # In the search, a term that no row in doubt holds back must not seem to gain without limit.
        ridge = max(penalty.ridge, 1.0)
        self.arguments = self.bins, self.values, grid.knots, self.slopes, self.curvatures, total, ridge


class Round:
    """A population of integer vectors: the number of a niche, and then a term. Each class has ``size`` niches."""

    def __init__(self, model: Model, penalty: Penalty, size: int, spread: Map) -> None:
        self.model, self.penalty, self.size, self.spread = model, penalty, size, spread
        self.residuals = [Residuals(model, k, penalty) for k in model.classes]

    def run(self, scan_pairs: bool) -> tuple[list[Array], int]:
        """Return the terms that evolution finds for each of the model's classes, and how many it tried."""
        model = self.model
        terms = [
            first_terms(model.grid, model.sums[k].terms, left.bins, left.values, left.slopes, left.curvatures,
                        self.size, scan_pairs, model.rng)
            for k, left in zip(model.classes, self.residuals, strict=True)
        ]  # fmt: skip
        genes = np.column_stack([np.arange(len(terms) * self.size), np.concatenate(terms)])
        subpopulation = Subpopulation(
            BatchEvaluator(self.profits, higher_is_better=True),
            _Given(genes),
            operators_sequence=[_Regrowth(self)],
            selection_methods=[_Everyone()],
            population_size=len(genes),
        )
        seed = int(model.rng.integers(2**62))
        algorithm = SimpleEvolution(
            subpopulation,
            breeder=_Niches(),
            max_generation=GENERATIONS,
            random_seed=seed,
            progress=False,
            noisy=False,
        ).evolve()
        genes = subpopulation.batch.genomes.for_batch_function()
        return [genes[rows, 1:] for _, rows in self.by_class(genes)], algorithm.n_evaluations_

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def by_class(self, genes: Array) -> Iterator[tuple[Residuals, Array]]:
        """Yield each class's residuals, with the rows of ``genes`` that belong to it."""
        classes = genes[:, 0] // self.size
        return ((left, np.flatnonzero(classes == place)) for place, left in enumerate(self.residuals))

    def profits(self, genes: Array) -> Array:
        """Return what each term would gain, less its price."""
        gains = np.empty(len(genes))
        for left, rows in self.by_class(genes):
            write_gains(genes[rows, 1:].copy(), *left.arguments, own := np.empty(len(rows)))
            gains[rows] = own
        return np.asarray(gains - self.penalty.costs(genes[:, 1:]) - np.where(genes[:, 1], 0, 1e9))


class _Given(GAIntVectorCreator):
    def __init__(self, genes: Array) -> None:
        super().__init__(genes.shape[1], bounds=(0, 2**52))
        self.genes = genes

    @override
    def create_batch(self, n_individuals: int) -> Any:
        return self.genes[:n_individuals]


class _Everyone(SelectionMethod):
    @override
    def select_indices(self, batch: Batch, count: int) -> Any:
        return np.arange(count) % len(batch)


class _Niches(MuPlusLambdaBreeder):
    """Keeps the best of each niche. A model needs many different terms, not many forms of the best one."""

    @override
    def choose_survivors(self, subpopulation: Subpopulation, contenders: Batch) -> Batch:
        order = contenders.keys.argsort(kind="stable")
        niches = contenders.genomes.for_batch_function()[order, 0]
        return contenders.take(order[np.unique(niches, return_index=True)[1]])


class _Regrowth(GeneticOperator):
    """May drop a factor, or take one from another term of the class, and then most often adds the best new one."""

    def __init__(self, round_: Round) -> None:
        super().__init__()
        self.round = round_

    @override
    def apply_batch(self, genomes: Any) -> Any:
        return _varied(self.round, genomes.for_batch_function(), self.rng)


def _varied(round_: Round, genes: Array, rng: np.random.Generator) -> Array:
    grid, terms, everyone = round_.model.grid, genes[:, 1:].copy(), np.arange(len(genes))
    lengths, (move, place, gift, width) = np.count_nonzero(terms, axis=1), rng.random((4, len(genes)))
    niches = genes[:, 0] - genes[:, 0] % round_.size + rng.integers(round_.size, size=len(genes))
    mates = genes[:, 0].argsort()[niches]
    gifts = terms[mates, (gift * lengths[mates]).astype(int)]
    replaced = np.flatnonzero(((move < 0.55) & (lengths > 1)) | (lengths == terms.shape[1]))
    terms[replaced, (place * lengths).astype(int)[replaced]] = np.where((move > 0.1) & (move < 0.2), gifts, 0)[replaced]
    terms = -np.sort(-terms, axis=1)
    grows = ((move > 0.1) | (lengths < 2)) & (terms[:, -1] == 0)
    # Each term looks at a run of the shuffled columns, and at one that it had.
    count = min(len(grid.varying), int(np.clip(_SCANNED * len(grid.varying), 4, 32)))
    columns = rng.permutation(grid.varying).take(
        rng.integers(len(grid.varying), size=(len(genes), 1)) + np.arange(count + 1), mode="wrap"
    )
    columns[lengths > 0, -1] = unpack(genes[everyone, 1 + (place * lengths).astype(int)])[0][lengths > 0]
    widths, tables = 0.1 * 10**width, (grid.middles, grid.n_bins, grid.is_code, grid.is_tame, round_.penalty.prices)

    def grow(part: tuple[Residuals, Array]) -> None:
        rows = part[1][grows[part[1]]]
        extend(own := terms[rows], columns[rows], widths[rows], *part[0].arguments, *tables)
        terms[rows] = own

    list(round_.spread(grow, round_.by_class(genes)))
    tidy(terms, grid.n_bins)
    return np.column_stack([genes[:, 0], terms])
