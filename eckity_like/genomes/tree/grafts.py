"""Small structural steps for trees: adding a piece, and taking one away."""

from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array, random_below
from eckity_like.genomes.tree.forest import Forest
from eckity_like.genomes.tree.operators import TreeOperator
from eckity_like.programs.algebra import read_nodes, simplify, write_nodes
from eckity_like.programs.composition import assemble
from eckity_like.programs.formulas import parse_program
from eckity_like.programs.machine import ARITY, INPUT
from eckity_like.programs.primitive_set import PrimitiveSet
from eckity_like.programs.primitives import f_add, f_mul, f_neg

# How often each piece is tried. In them, a is the subtree that is there, u a subtree of another tree, x and z
# variables, k a random constant, and f a function of one argument. Most leave the output as it was,
# so that tuning starts from the parent's optimum and can only improve on it.
_GRAFTS = {
    "a + 0 * x": 6, "a + 0 * (x * z)": 2, "a + 0 * (x / z)": 1, "a + 0 * u": 5, "a + 0 * (u * x)": 2,
    "a + 0 * f(k * x)": 2, "a + 0 * f(x + k)": 1, "a + 0 * f(k * x + k)": 2, "a + 0 * f(u)": 1, "a + 0 * f(x - z)": 1.5,
    "a * (1 + 0 * x)": 2, "a * (1 + 0 * u)": 1, "a / (1 + 0 * x)": 1, "a / (1 + 0 * u)": 1, "a * x**0": 0.5,
    "a + 0": 3, "a * 1": 3, "a**1": 0.5, "f(a)": 2, "f(a * k)": 2, "f(a * k) + k": 1,
    "a * x": 4, "a / x": 4, "a * x / z": 1, "a + x": 1, "a - x": 1, "a * u": 1, "a / u": 0.5, "a + u": 1, "a * f(x)": 1,
    "a * f(x - z)": 1, "a * (x + k)": 1, "a / (x + k)": 1, "a + f(x - z)": 1, "a - u": 1, "a + k * (x / z)": 0.5,
}  # fmt: skip
_SLOTS = ("a", "u", "x", "z", "k")
_FIXED, _VARIABLE, _RANDOM = range(3)
_LONGEST = 12


class _UntypedOperator(TreeOperator):
    @override
    def check_genomes(self, genomes: Any) -> None:
        super().check_genomes(genomes)
        if genomes.tree_rules.primitives.root_type is not None:
            raise ValueError(f"{type(self).__name__} works on untyped trees only.")


class TermMutation(_UntypedOperator):
    """Turns a tree into ``tree + k * u``, where u is a new tree of depth 0 to 2 and k is from 0.03 to 3 in size.

    That is a small step, where most changes to a tree are large. It suits formulas that are sums, such as
    logits. Parameters are those of `GeneticOperator`.
    """

    @override
    def apply_batch(self, genomes: Any) -> Any:
        rng, rules, count = self.rng, genomes.tree_rules, len(genomes)
        room = rules.grower.max_size - genomes.sizes() - 3
        depths = random_below(rng, 3, count)
        codes, values, offsets = rules.grower.grow(rng, np.zeros(count, int), 0, depths, np.maximum(room, 1))
        tails = np.zeros((count, 3))
        tails[:, 0] = np.round(3 * 100 ** -rng.random(count) * rng.choice([-1, 1], count), 3)
        more = (
            np.concatenate([codes, np.tile(assemble(rules.primitives, (0.0, f_mul, f_add))[0], count)]),
            np.concatenate([values, tails.ravel()]),
        )
        terms, tail = offsets + len(genomes.codes), len(genomes.codes) + len(codes) + 3 * np.arange(count)
        starts = np.column_stack([genomes.offsets[:-1], terms[:-1], tail])
        ends = np.column_stack([genomes.offsets[1:], terms[1:], tail + 3])
        ends[room < 1, 1:] = starts[room < 1, 1:]
        return genomes.assemble(starts, ends, more)


class GraftMutation(_UntypedOperator):
    """Adds a small piece at a node: a weighted term, a factor, a constant, a function, or another tree's subtree.

    Most pieces start with no effect, such as ``+ 0 * x``, so it needs an evaluator that tunes constants:
    `TunedRegressionEvaluator` or `PowerLawEvaluator`. Pieces use ``+``, ``*`` and the creator's own
    functions. Parameters are those of `GeneticOperator`.
    """

    _pieces: "_Pieces | None" = None

    @override
    def apply_batch(self, genomes: Any) -> Any:
        rng, forest, primitives, count = (
            self.rng,
            Forest(genomes, self.rng),
            genomes.tree_rules.primitives,
            len(genomes),
        )
        if self._pieces is None or self._pieces.primitives is not primitives:
            self._pieces = _Pieces(primitives)
        pieces = self._pieces
        chosen = rng.choice(len(pieces.shares), count, p=pieces.shares)
        codes, values, kinds = pieces.codes[chosen], pieces.values[chosen], pieces.kinds[chosen]
        codes[kinds == _VARIABLE] = self._draw_variables(genomes, int((kinds == _VARIABLE).sum()))
        values[kinds == _RANDOM] = rng.normal(0, 1.5, int((kinds == _RANDOM).sum()))
        # A term of the whole formula is the likeliest thing to be missing.
        nodes = np.where(rng.random(count) < 0.25, forest.ends - 1, forest.pick(forest.firsts, forest.ends))
        room, others = forest.room - pieces.lengths[chosen], rng.permutation(count)
        donors = forest.pick(forest.firsts[others], forest.ends[others], most=room, inner=0.9)
        borrows = pieces.splits[chosen] < pieces.lengths[chosen]
        fits = (room >= 0) & ~(borrows & (donors < 0))
        start = len(genomes.codes) + _LONGEST * np.arange(count)
        split, end = start + pieces.splits[chosen] * fits, start + pieces.lengths[chosen] * fits
        starts = np.column_stack([forest.firsts, start, forest.starts(donors) * (borrows & fits), split, nodes + 1])
        ends = np.column_stack([nodes + 1, split, (donors + 1) * (borrows & fits), end, forest.ends])
        return genomes.assemble(starts, ends, (codes.ravel(), values.ravel()))

    def _draw_variables(self, genomes: Any, count: int) -> Array:
        """Draw half from all variables, and half from those that have earned a place in the trees."""
        is_variable = genomes.tree_rules.primitives.table[:, INPUT] >= 0
        everything, used = is_variable.nonzero()[0], genomes.codes[is_variable[genomes.codes]]
        if not len(used):
            return everything[random_below(self.rng, len(everything), count)]
        pools = [pool[random_below(self.rng, len(pool), count)] for pool in (everything, used)]
        return np.where(self.rng.random(count) < 0.5, *pools)


class _Pieces:
    """The grafts that a primitive set allows, each as the postfix nodes that follow ``a``."""

    def __init__(self, primitives: PrimitiveSet) -> None:
        self.primitives = primitives
        functions = {s.value: s for s in primitives.functions}
        unary = [symbol for symbol in functions.values() if len(symbol.takes) == 1]
        code_of = {s.value if s.kind == "function" else s.kind: code for code, s in enumerate(primitives.symbols)}
        slots, rows, shares = PrimitiveSet((), _SLOTS), [], []
        for formula, share in _GRAFTS.items():
            # Any built-in function of one argument can hold the place of f.
            nodes = read_nodes(slots, *parse_program(slots, formula.replace("f(", "neg(")))[1:]
            used = {node[0] for node in nodes if isinstance(node, tuple)}
            needs_variables = not {"x", "z"}.isdisjoint(node for node in nodes if isinstance(node, str))
            if used - {*functions, f_add, f_mul, f_neg} or (needs_variables and not primitives.columns.names):
                continue
            for f in unary if f_neg in used else [None]:
                row = []
                for node in nodes:
                    if isinstance(node, tuple):
                        row.append((code_of[f.value if f and node[0] is f_neg else node[0]], 0.0, _FIXED))
                    elif node != "u":
                        kind = _FIXED if isinstance(node, float) else _RANDOM if node == "k" else _VARIABLE
                        row.append((code_of["constant"], node if kind == _FIXED else 0.0, kind))
                rows.append((row + [(0, 0.0, _FIXED)] * (_LONGEST - len(row)), len(row), [*nodes, "u"].index("u")))
                shares.append(share / len(unary) if f else share)
        table = np.array([row for row, _, _ in rows])
        self.codes, self.values, self.kinds = table[..., 0].astype(np.int32), table[..., 1], table[..., 2]
        self.lengths, self.splits = np.array([row[1:] for row in rows]).T
        self.shares = np.array(shares) / sum(shares)


class PruneMutation(TreeOperator):
    """Replaces a random function by one of its own arguments, of the same type: it undoes a graft.

    Parameters are those of `GeneticOperator`.
    """

    @override
    def apply_batch(self, genomes: Any) -> Any:
        forest = Forest(genomes, self.rng)
        nodes = forest.pick(forest.firsts, forest.ends, least=2)
        kept, skips = nodes - 1, random_below(self.rng, forest.symbols[genomes.codes[nodes], ARITY], len(nodes))
        for step in range(skips.max()):
            kept = np.where(skips > step, forest.starts(kept) - 1, kept)
        fits = (nodes >= 0) & (forest.types(kept * (nodes >= 0)) == forest.types(nodes))
        return forest.replace(np.where(fits, nodes, -1), forest.starts(kept * fits), kept + 1)


class SimplifyMutation(_UntypedOperator):
    """Folds constants, collects like terms and cancels factors, where that makes an untyped tree smaller.

    It runs in Python, so give it a small ``probability``. Parameters are those of `GeneticOperator`.
    """

    @override
    def apply_batch(self, genomes: Any) -> Any:
        primitives = genomes.tree_rules.primitives
        allowed = {symbol.value for symbol in primitives.functions}
        trees = []
        for first, end in zip(genomes.offsets[:-1].tolist(), genomes.offsets[1:].tolist(), strict=True):
            tree = genomes.codes[first:end], genomes.values[first:end]
            simpler = simplify(read_nodes(primitives, *tree), allowed)
            trees.append(write_nodes(primitives, simpler) if len(simpler) < end - first else tree)
        codes, values = zip(*trees, strict=True)
        return genomes.with_nodes(np.concatenate(codes), np.concatenate(values), np.cumsum([0, *map(len, codes)]))
