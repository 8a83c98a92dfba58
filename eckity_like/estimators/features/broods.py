"""The variation of a set of features: many tuned candidates for one place, of which the best is kept."""

import math
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from typing import Any, Self

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array, random_below
from eckity_like.core.batch import Batch
from eckity_like.core.one_of import OneOf
from eckity_like.core.operator import GeneticOperator, vary
from eckity_like.estimators.features.linear import LinearJudge
from eckity_like.genomes.multitree.operators import MultiTreeOperator
from eckity_like.genomes.tree.grafts import GraftMutation, PruneMutation
from eckity_like.genomes.tree.operators import ERCMutation, PointMutation, SubtreeCrossover
from eckity_like.genomes.tree.storage import TreeGenomes
from eckity_like.programs.algebra import read_nodes
from eckity_like.programs.formulas import parse_program
from eckity_like.programs.machine import ARITY, INPUT
from eckity_like.programs.primitive_set import PrimitiveSet
from eckity_like.programs.primitives import f_add, f_mul, f_sub
from eckity_like.programs.tuning import ConstantTuner

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
BROOD = 64
# How often a new tree has each shape: x is any variable, k a constant to tune, and abs any function of one argument.
_SHAPES = {
    "x": 2, "x * x": 3, "(x + k) * (x + k)": 3, "(x + k) * (x + k) * (x + k)": 1, "abs(k * x + k)": 4,
    "abs(k * x + k * x + k)": 3, "abs((k * x + k) * (x + k) + k)": 4, "abs(k * x + k) * (x + k)": 2,
    "aq(x + k, k * x + k)": 2,
}  # fmt: skip
_STEPS = 5
# The share of children that gain a tree, and of new trees among the candidates of the others.
_ADDING, _NEW = 0.35, 0.25
# The prices of nodes. That of a variable grows with the number to choose from.
_VARIABLE, _CONSTANT, _ARITHMETIC, _FUNCTION = 3.0, 4.0, 0.2, 5.0


def prices_of(trees: TreeGenomes, n_columns: int) -> Array:
    """Return the length that each tree must save to be worth having: about what a search finds in noise."""
    primitives = trees.tree_rules.primitives
    is_plain = np.array([symbol.value in (f_add, f_sub, f_mul) for symbol in primitives.symbols])
    prices = np.where(is_plain, _ARITHMETIC, _FUNCTION)
    prices[primitives.is_constant] = _CONSTANT
    prices[primitives.table[:, INPUT] >= 0] = _VARIABLE + 2 * math.log(n_columns + 1)
    return np.asarray(np.add.reduceat(prices[trees.codes], trees.offsets[:-1]))


class BroodMutation(MultiTreeOperator):
    """Varies one tree of each individual in many ways, or tries many new ones, and keeps what best suits the rest.

    Each candidate's constants are tuned beside the individual's other trees. With ``prunes``, the trees that
    are then not worth their price go.
    """

    def __init__(self, judge: LinearJudge, prunes: bool, spread: Map) -> None:
        super().__init__()
        self.judge, self.prunes, self.spread = judge, prunes, spread
        self._variation = OneOf(
            [GraftMutation(), SubtreeCrossover(), PruneMutation(), PointMutation(), ERCMutation(sigma=1.0)],
            [10, 1, 3, 2, 2],
        )

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    @override
    def start_run(self) -> None:
        super().start_run()
        self._variation.start_run()

    @override
    def inner_operators(self) -> list[GeneticOperator]:
        return [self._variation]

    @override
    def apply_batch(self, genomes: Any) -> Any:
        rng, trees, count, offsets = self.rng, genomes.trees, len(genomes), genomes.offsets
        # A larger tree has more to improve, so the place is that of a random node.
        firsts = trees.offsets[offsets]
        places = trees.offsets.searchsorted(firsts[:-1] + random_below(rng, np.diff(firsts), count), "right") - 1
        adds = rng.random(count) < _ADDING
        is_new = adds.repeat(BROOD) | (rng.random(count * BROOD) < _NEW)
        old = places.repeat(BROOD)[~is_new]
        varied: Any = vary(Batch(trees.take(old), False), [self._variation]).genomes if len(old) else trees.take(old)
        broods = varied.concatenate([self._new_trees(trees, int(is_new.sum()))]).take(
            is_new.argsort(kind="stable").argsort()
        )
        broods = broods.put(np.arange(count) * BROOD, trees.take(places))
        positions, draws = np.arange(self.judge.Z.shape[1]), rng.random(count)
        design = self.judge.design(trees.programs.outputs(self.judge.Z, positions))
        prices, brood_prices = (prices_of(part, len(self.judge.table.varying)) for part in (trees, broods))
        values = broods.values.copy()
        # Now and then a tree must do without the lone variables that it uses too, so that it may take over their work.
        absorbs, roots = ~adds & (rng.random(count) < 0.25), trees.codes[trees.offsets[1:] - 1]
        is_variable = trees.tree_rules.primitives.table[:, INPUT] >= 0

        def breed(parent: int) -> Array:
            """Return the child's trees, numbering the broods after the parents' trees."""
            judge, first = self.judge, parent * BROOD
            others = np.arange(offsets[parent], offsets[parent + 1])
            others = others if adds[parent] else others[others != places[parent]]
            basis = design[others]
            if absorbs[parent]:
                own = trees.codes[trees.offsets[places[parent]] : trees.offsets[places[parent] + 1]]
                basis = basis[~np.isin(roots[others], own[is_variable[own]])]
            target, elsewhere = judge.aim(basis, draws[parent])
            tuner = ConstantTuner(judge.Z, target, judge.weights, (basis / judge.roots).T)
            tuned, errors, _ = tuner.tune(broods.programs.between(first, first + BROOD), positions, _STEPS)
            lengths = judge.n_values * np.log(errors + elsewhere + judge.floor) + brood_prices[first : first + BROOD]
            best = first + int(np.nan_to_num(lengths, nan=np.inf).argmin())
            nodes = slice(broods.offsets[best], broods.offsets[best + 1])
            values[nodes] = tuned[nodes]
            rows, most = np.append(others, len(trees) + best), genomes.n_trees[1]
            if not self.prunes and len(rows) <= most:
                return rows
            winner = broods.with_nodes(broods.codes, tuned).programs.between(best, best + 1)
            together = np.vstack([design[others], judge.design(winner.outputs(judge.Z, positions))])
            return np.asarray(rows[judge.useful(together, np.append(prices[others], brood_prices[best]), most)])

        children = list(self.spread(breed, range(count)))
        everyone = trees.concatenate([broods.with_nodes(broods.codes, values)])
        return genomes.with_trees(everyone.take(np.concatenate(children)), np.array(list(map(len, children))))

    def _new_trees(self, trees: TreeGenomes, count: int) -> TreeGenomes:
        """Make trees of the usual shapes. Most of their variables are ones that have earned a place."""
        rng, primitives = self.rng, trees.tree_rules.primitives
        shapes, shares = _shapes(primitives)
        chosen = shapes[rng.choice(len(shapes), count, p=shares)]
        codes = chosen[chosen >= 0]
        is_variable = primitives.table[:, INPUT] >= 0
        everything, slots = is_variable.nonzero()[0], is_variable[codes]
        used = np.append(trees.codes[is_variable[trees.codes]], rng.choice(everything))
        drawn = [rng.choice(pool, int(slots.sum())) for pool in (everything, used)]
        codes[slots] = np.where(rng.random(int(slots.sum())) < 0.35, *drawn)
        values = np.where(primitives.is_constant[codes], rng.normal(0, 1.2, len(codes)), 0)
        return trees.with_nodes(codes, values, np.append(0, (chosen >= 0).sum(axis=1).cumsum()))


@cache
def _shape_nodes() -> list[tuple[Any, ...]]:
    slots = PrimitiveSet((), ["x", "k"])
    return [read_nodes(slots, *parse_program(slots, shape)) for shape in _SHAPES]


@lru_cache(maxsize=4)
def _shapes(primitives: PrimitiveSet) -> tuple[Array, Array]:
    """Return the codes of each shape that the functions allow, padded with -1, and its share."""
    active = {symbol.value for symbol in primitives.functions}
    unary = [code for code, s in enumerate(primitives.symbols) if s.active and primitives.table[code, ARITY] == 1]
    leaves = {"x": int(primitives.table[:, INPUT].argmax()), "k": primitives.code_of(0.0)}
    rows, shares = [], []
    for nodes, share in zip(_shape_nodes(), _SHAPES.values(), strict=True):
        calls = [node for node in nodes if type(node) is tuple]
        if all(arity == 1 or function in active for function, arity in calls):
            choices = unary if any(arity == 1 for _, arity in calls) else [-1]
            for f in choices:
                row = [leaves[n] if type(n) is str else f if n[1] == 1 else primitives.code_of(n[0]) for n in nodes]
                rows.append(row + [-1] * (16 - len(row)))
                shares.append(share / len(choices))
    return np.array(rows, np.int32), np.array(shares) / sum(shares)
