"""Regression fitness that tunes each tree's constants before it scores the tree."""

import threading
from typing import Any, TypeGuard

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_integer
from eckity_like.core.evaluator import Around, Scores
from eckity_like.core.genomes import Genomes
from eckity_like.genomes.tree.storage import TreeGenomes
from eckity_like.genomes.tree.tree import Tree
from eckity_like.problems.regression import RegressionEvaluator
from eckity_like.programs.algebra import MUL, POW, Nodes, read_nodes, simplify, write_nodes
from eckity_like.programs.primitives import PRIMITIVES, f_abs, f_plain_log
from eckity_like.programs.tuning import ConstantTuner

_building = threading.Lock()


def _are_formula_trees(genomes: Genomes) -> TypeGuard[TreeGenomes]:
    # A grammar's derivations are stored as trees too, but their nodes are not the program's.
    return type(genomes) is TreeGenomes


class TunedRegressionEvaluator(RegressionEvaluator):
    """A `RegressionEvaluator` that first tunes the constants by Levenberg-Marquardt. The tree keeps them.

    Tuning needs built-in primitives; trees with your own functions are scored as they are. It runs in
    float32, so scale the features to about 1. ``fitness.details["has_pole"]`` is 1 for a tree that
    divides by something that changes sign between rows.

    Parameters
    ----------
    X, y, sample_weight
        As in `RegressionEvaluator`.
    steps : int, default=5
        The most steps for each tree. Tuning ends sooner when a step promises little.
    tuning_rows : int, default=2048
        The most rows, evenly spread, that tuning looks at. Scores come from all rows.
    """

    steps: int = 5
    tuning_rows: int = 2048
    _tuner: ConstantTuner | None = None

    def __init__(
        self, X: Any = None, y: Any = None, sample_weight: Any = None, steps: int = 5, tuning_rows: int = 2048
    ) -> None:
        super().__init__(X, y, sample_weight=sample_weight)
        self.steps = steps
        self.tuning_rows = tuning_rows

    @override
    def start_run(self) -> None:
        check_integer(self, "steps", 0)
        check_integer(self, "tuning_rows")
        super().start_run()

    @override
    def score_genomes(self, genomes: Genomes, around: Around | None = None) -> Scores:
        if not _are_formula_trees(genomes):
            raise ValueError(
                f"{type(self).__name__} tunes the constants of single trees, not of a {type(genomes[0]).__name__}. "
                "Use RegressionEvaluator."
            )
        if genomes.calls_user_code:
            return super().score_genomes(genomes, around)
        tuned, _, has_pole = self._tune(genomes, self.steps)
        scores = super().score_genomes(tuned, around)
        scores.details["has_pole"] = has_pole
        scores.edits = np.arange(len(tuned)), tuned if scores.edits is None else tuned.put(*scores.edits)
        return scores

    @override
    def score_exactly(self, genomes: Genomes) -> Scores:
        scores = super().score_exactly(genomes)
        if _are_formula_trees(genomes) and not genomes.calls_user_code:
            scores.details["has_pole"] = self._tune(genomes, 0)[2]
        return scores

    def _tune(self, genomes: TreeGenomes, steps: int) -> tuple[TreeGenomes, Array, Array]:
        with _building:
            self._ensure_prepared()
            rows = (
                np.linspace(0, len(self._y) - 1, min(len(self._y), self.tuning_rows)).round().astype(int)
                if self._tuner is None
                else None
            )
            tuner = self._tuner = self._tuner or self._new_tuner(self._X[rows], self._y[rows], self._weights[rows])
        values, errors, has_pole = tuner.tune(genomes.programs, self._positions(genomes.programs), steps)
        return genomes.with_nodes(genomes.codes, values), errors, has_pole.astype(float)

    def _new_tuner(self, X: Array, y: Array, weights: Array) -> ConstantTuner:
        return ConstantTuner(X, y, weights)

    @override
    def _prepare_target(self, y: Array) -> tuple[Array, Array]:
        self._tuner = None
        return super()._prepare_target(y)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_tuner": None}


class PowerLawEvaluator(TunedRegressionEvaluator):
    """Scores a tree T by how well ``c * x0**p0 * x1**p1 * ... * T**p`` fits, with all exponents fitted.

    The search then only has to find what is not a power law: ``c**2 - v**2`` is enough for
    ``m * v / sqrt(1 - v**2 / c**2)``. The score is the mean squared error of ``log(abs(y))``, in float32,
    on up to ``tuning_rows`` rows. `complete` turns a tree into the whole formula.

    The parameters are those of `TunedRegressionEvaluator`. The trees need built-in primitives, no ``y``
    may be zero, and a column that holds a zero gets no exponent.
    """

    @override
    def score_genomes(self, genomes: Genomes, around: Around | None = None) -> Scores:
        return self._score(genomes, self.steps)

    @override
    def score_exactly(self, genomes: Genomes) -> Scores:
        return self._score(genomes, 0)

    def complete(self, tree: Tree) -> Tree:
        """Return the tree with its power law. Exponents are rounded where the base is not always positive."""
        primitives = tree._rules.primitives
        nodes = self.complete_nodes(tree)
        return Tree(tree._rules, *write_nodes(primitives, simplify(nodes, PRIMITIVES)))

    def complete_nodes(self, tree: Tree) -> Nodes:
        """Do what `complete` does, and return postfix nodes as they are."""
        self._ensure_prepared()
        primitives, X, y, roots = tree._rules.primitives, self._X, self._y, np.sqrt(self._weights)
        positions = self._positions(tree.lowered())
        factors: list[tuple[Nodes, Array]] = [
            ((name,), X[:, at]) for name, at in zip(primitives.columns.names, positions, strict=True)
        ]
        core, output = read_nodes(primitives, tree._codes, tree._values), np.asarray(tree.execute(X), float)
        if len(core) > 1 or isinstance(core[0], float):
            factors.append(((*core, -1.0, MUL), -output) if (output < 0).all() else (core, output))
        factors = [
            (nodes, column)
            for nodes, column in factors
            if column.all() and np.isfinite(column).all() and np.ptp(column)
        ]
        logs = np.log(np.abs(np.column_stack([np.full(len(y), np.e), *(column for _, column in factors)])))
        level, *exponents = np.linalg.lstsq(logs * roots[:, None], np.log(np.abs(y)) * roots, rcond=1e-7)[0].tolist()
        signs, whole = np.sign(y), ()
        for (nodes, column), exponent in zip(factors, exponents, strict=True):
            exponent = exponent if (column > 0).all() else float(round(exponent))
            signs = signs * np.sign(column) ** (exponent % 2 == 1)
            whole += (*nodes, exponent, POW, MUL)  # type: ignore[assignment]
        return (float(np.copysign(np.exp(min(level, 700)), signs.sum())), *whole)

    def _score(self, genomes: Genomes, steps: int) -> Scores:
        if not _are_formula_trees(genomes) or genomes.calls_user_code:
            raise ValueError("PowerLawEvaluator needs trees of built-in primitives.")
        # The logarithm goes on as two more nodes, and comes off again once the constants are tuned.
        wrapper = write_nodes(genomes.tree_rules.primitives, ((f_abs, 1), (f_plain_log, 1)))
        first, end, after = genomes.offsets[:-1], genomes.offsets[1:], np.full(len(genomes), len(genomes.codes))
        wrapped = genomes.assemble(np.column_stack([first, after]), np.column_stack([end, after + 2]), wrapper)
        tuned, errors, _ = self._tune(wrapped, steps)
        unwrapped = tuned.assemble(tuned.offsets[:-1, None], tuned.offsets[1:, None] - 2)
        return Scores(errors[:, None], edits=(np.arange(len(genomes)), unwrapped))

    @override
    def _new_tuner(self, X: Array, y: Array, weights: Array) -> ConstantTuner:
        return ConstantTuner(X, np.log(np.abs(y)), weights, np.log(np.abs(X[:, self._X.all(axis=0)])))

    @override
    def _prepare_target(self, y: Array) -> tuple[Array, Array]:
        targets = super()._prepare_target(y)
        if not targets[1].all():
            raise ValueError("PowerLawEvaluator: y holds a zero, which no power law gives. Drop those rows.")
        return targets
