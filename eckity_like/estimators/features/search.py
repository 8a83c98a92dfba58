"""Evolving a set of features for a model, and finishing it."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from overrides import override

from eckity_like.algorithms.breeders import MuPlusLambdaBreeder
from eckity_like.algorithms.simple_evolution import SimpleEvolution
from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.evaluator import SimpleIndividualEvaluator
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.estimators.features.broods import BroodMutation, Map, prices_of
from eckity_like.estimators.features.linear import LinearJudge
from eckity_like.estimators.features.table import Table, is_line, standardised
from eckity_like.genomes.multitree.creator import MultiTreeCreator
from eckity_like.genomes.multitree.operators import RemoveTreeMutation, SwapTreesCrossover
from eckity_like.genomes.tree.creators import HalfCreator
from eckity_like.programs.algebra import ADD, MUL, Nodes, read_nodes
from eckity_like.programs.primitives import f_sin
from eckity_like.programs.syntax import quoted
from eckity_like.selection.ranked import TournamentSelection

# The most rows for evolution, and the most rows and cells for choosing among what it finds.
_SEARCH_ROWS, _CHOICE_ROWS, _CHOICE_CELLS = 2048, 16_384, 2_000_000
_MOST_NODES = 31
# What the weighted sum of all columns must save.
_LINE_PRICE = 8.0


def creator_for(table: Table, functions: Sequence[Any], most: int, most_at_first: int) -> MultiTreeCreator:
    """Return a creator of up to ``most`` small trees on a table's view."""
    trees = HalfCreator((0, 2), functions, table.view.names, (-2.0, 2.0), max_size=_MOST_NODES)
    return MultiTreeCreator(trees, (1, most), (1, min(most, most_at_first)))


def first_sets(table: Table, most: int, count: int) -> list[list[str]]:
    """Return up to ``count`` sets to start from: the best columns, more or fewer, with and without products."""
    columns, products = list(map(quoted, table.ranked)), [f"{quoted(a)} * {quoted(b)}" for a, b in table.pairs]
    # The view is centred, and a product of the columns as they were given is as likely.
    zeros = dict(zip(table.view.names, (table.view.centres / table.view.scales).tolist(), strict=True))
    plain = [" * ".join(f"({quoted(name)} + {zeros[name]!r})" for name in pair) for pair in table.pairs[:1]]
    sets = [columns, products + columns[:4], plain + columns[:4], columns[:1], columns[:4], products[:1] + columns[:2]]
    return list(map(list, dict.fromkeys(tuple(formulas[:most]) for formulas in sets)))[:count]


def formulas_of(table: Table, trees: Any) -> list[Nodes]:
    """Return trees on a table's view as formulas in the user's units."""
    primitives, spans = trees.tree_rules.primitives, itertools.pairwise(trees.offsets)
    return [table.view.to_user(read_nodes(primitives, trees.codes[a:b], trees.values[a:b])) for a, b in spans]


class _Evaluator(SimpleIndividualEvaluator):
    """Gives a function of its trees for each individual."""

    def __init__(self, cost: Callable[[Any], float], spread: Map) -> None:
        self.cost, self.spread = cost, spread

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    @override
    def evaluate_batch(self, genomes: Any) -> Any:
        sets = [genomes.trees.take(np.arange(a, b)) for a, b in itertools.pairwise(genomes.offsets)]
        return np.array(list(self.spread(self.cost, sets)))


class _Distinct(MuPlusLambdaBreeder):
    """Keeps the best, but only one of those whose lengths are about equal."""

    @override
    def choose_survivors(self, subpopulation: Subpopulation, contenders: Batch) -> Batch:
        order = contenders.keys.argsort(kind="stable")
        is_repeat = np.append(False, np.diff(contenders.objectives[order, 0]) < 0.5)
        return contenders.take(order[is_repeat.argsort(kind="stable")[: subpopulation.population_size]])


class FeatureSearch:
    """One fit of a `SymbolicTransformer`.

    ``n_components`` is how many features to give, or None. ``model_cost`` takes formulas in the user's units and
    says how badly a model does with them; without it, the model is linear.
    """

    def __init__(
        self, table: Table, n_components: int | None, model_cost: Callable[[list[Nodes]], float] | None, spread: Map
    ) -> None:
        self.table, self.n_components, self.model_cost, self.spread = table, n_components, model_cost, spread
        self.judge = LinearJudge(table, _SEARCH_ROWS)
        self.most = n_components or min(15 + len(table.targets), 40)

    def run(self, functions: Sequence[Any], population_size: int, **options: Any) -> list[Nodes]:
        """Return the features, in the user's units. The options are run keywords."""
        is_linear = self.model_cost is None
        operators = [SwapTreesCrossover(0.3, False), BroodMutation(self.judge, is_linear, self.spread)]
        subpopulation = Subpopulation(
            _Evaluator(self._cost, map if is_linear else self.spread),
            creator_for(self.table, functions, self.most, 4),
            operators_sequence=operators if is_linear or self.most == 1 else [RemoveTreeMutation(0.5), *operators],
            selection_methods=[TournamentSelection(2)],
            population_size=population_size,
            individuals=first_sets(self.table, self.most, population_size),
        )
        algorithm = SimpleEvolution(subpopulation, breeder=_Distinct(), progress=False, noisy=False, **options).evolve()
        self.generations = len(algorithm.history_) - 1
        batch: Any = subpopulation.batch
        sets = [batch.genomes.take(np.array([row])).trees for row in batch.keys.argsort(kind="stable")]
        formulas, error = self._best_linear(sets) if is_linear else (formulas_of(self.table, sets[0]), 1e-3)
        return self._written(formulas, float(np.clip(0.02 * error**0.5, 1e-4, 0.01)))

    def _cost(self, trees: Any) -> float:
        if self.model_cost is None:
            return self.judge.length(self._design(self.judge, trees)) + float(self._prices(trees).sum())
        # A score has no natural price for a node, so the price only settles near ties.
        return 1e3 * self.model_cost(formulas_of(self.table, trees)) + 0.1 * float(self._prices(trees).sum())

    def _prices(self, trees: Any) -> Array:
        return prices_of(trees, len(self.table.varying))

    def _design(self, judge: LinearJudge, trees: Any) -> Array:
        return judge.design(trees.programs.outputs(judge.Z, np.arange(judge.Z.shape[1])))

    def _best_linear(self, sets: list[Any]) -> tuple[list[Nodes], float]:
        """Choose a set, on further rows if there are any, and see whether a sum of all columns should join it."""
        table = self.table
        judge = LinearJudge(table, max(_SEARCH_ROWS, min(_CHOICE_ROWS, _CHOICE_CELLS // table.X.shape[1])))
        options = []
        for trees in sets:
            design, prices = self._design(judge, trees), self._prices(trees)
            kept = judge.useful(design, prices, self.most)
            options.append((judge.length(design[kept]) + prices[kept].sum(), trees.take(kept), design[kept]))
        length, trees, design = min(options, key=lambda option: option[0])
        best = formulas = formulas_of(table, trees)
        n_lines = min(len(table.targets), len(table.varying), self.n_components or len(table.targets))
        if n_lines and table.targets.any():
            prices, room = self._prices(trees), self.n_components - n_lines if self.n_components else self.most
            curved = np.flatnonzero([not is_line(nodes) for nodes in formulas])
            curved = curved[judge.useful(design[curved], prices[curved], room)][:room]
            for kept in [curved, curved[:0]] if len(curved) else [curved]:
                reached, slopes = judge.with_all_columns(design[kept], n_lines)
                if (total := reached + prices[kept].sum() + _LINE_PRICE) < length and slopes.any(axis=1).all():
                    slopes = slopes if n_lines < len(table.varying) else np.eye(n_lines)
                    length, best = total, [*map(table.line, slopes), *(formulas[row] for row in kept)]
        return best, judge.error(design)

    def _written(self, formulas: list[Nodes], tolerance: float) -> list[Nodes]:
        """Write the formulas that differ, and then spare ones up to ``n_components``."""
        table, found, known = self.table, dict[Nodes, None](), np.empty((0, len(self.judge.weights)))
        for tried, nodes in enumerate(itertools.chain(formulas, self._spares())):
            if len(found) >= (self.n_components or 1) and tried >= len(formulas):
                break
            values = standardised(table.outputs([nodes], table.X[:_SEARCH_ROWS]), self.judge.weights) * self.judge.roots
            is_new = values.any() and not (np.abs(known @ values[0]) > 1 - 1e-9).any()
            # Data with few distinct rows may not have that many different features.
            if is_new or tried > len(formulas) + 3 * self.most + 64:
                found[table.written(nodes, tolerance)], known = None, np.vstack([known, values])
        return list(found)

    def _spares(self) -> Iterator[Nodes]:
        names, to_user = self.table.ranked, self.table.view.to_user
        yield from (to_user((name,)) for name in names)
        yield from (to_user((a, b, MUL)) for at, a in enumerate(names) for b in names[: at + 1])
        for step in itertools.count(1):
            yield from (to_user((step / 4, name, MUL, float(step), ADD, (f_sin, 1))) for name in names)
