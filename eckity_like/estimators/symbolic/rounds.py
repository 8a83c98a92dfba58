"""One round of evolution on one view of the data, composed of the public parts."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from eckity_like.algorithms.simple_evolution import SimpleEvolution
from eckity_like.algorithms.size_archive import ArchiveSelection, SizeArchiveBreeder
from eckity_like.core.arrays import Array
from eckity_like.core.one_of import OneOf
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.estimators.symbolic.fitting import Fitter
from eckity_like.estimators.symbolic.views import View
from eckity_like.genomes.tree.creators import HalfCreator
from eckity_like.genomes.tree.grafts import GraftMutation, PruneMutation, SimplifyMutation
from eckity_like.genomes.tree.operators import ERCMutation, PointMutation, SubtreeCrossover, SubtreeMutation
from eckity_like.genomes.tree.tree import Tree
from eckity_like.problems.tuned import PowerLawEvaluator, TunedRegressionEvaluator
from eckity_like.programs.algebra import Nodes, read_nodes
from eckity_like.programs.primitives import f_pow

# Errors that float32 cannot tell from zero.
_LEAST_ERROR = 1e-11


@dataclass(frozen=True)
class Style:
    """The settings of a round.

    Attributes
    ----------
    rows : int or None
        How many rows to draw, or None for all.
    parsimony : float or None
        The share of the error that a node must remove, or None for one over the number of rows.
    """

    rows: int | None
    archive_size: int
    n_offspring: int
    steps: int
    parsimony: float | None


# Noise takes many rows to see through. Without it, a few rows show as much as all, many times as fast.
THOROUGH = Style(rows=None, archive_size=200, n_offspring=400, steps=5, parsimony=None)
QUICK = Style(rows=96, archive_size=400, n_offspring=1000, steps=6, parsimony=0.05)


@dataclass(eq=False)
class Track:
    """A line of rounds on one view.

    Attributes
    ----------
    trees : list of Tree or str
        What the next round starts from.
    length : float
        The shortest description that its formulas have given.
    stalled : bool
        Whether the last round failed to halve the squared error.
    """

    view: View
    max_size: int
    trees: list[Any] = field(default_factory=list)
    length: float = math.inf
    spent: int = 0
    stalled: bool = False

    def evolve(
        self, fitter: Fitter, rows: Array, weights: Array, style: Style, report: Callable[[int], None], **options: Any
    ) -> tuple[list[Nodes], int]:
        """Run a round on some rows. Return its front as formulas in the user's units, and its evaluations."""
        view, y, primitives = self.view, fitter.y[rows], fitter.primitives
        y = y / np.abs(y).max() if view.power_law else (y - fitter.mean) / fitter.variance**0.5
        kind = PowerLawEvaluator if view.power_law else TunedRegressionEvaluator
        evaluator = kind(view.transform(fitter.X[rows]), y, weights[rows], style.steps)
        evaluator.feature_names = view.names
        # A random base to a random power is rarely defined, so powers come only from grafts.
        functions = [symbol.value for symbol in primitives.functions]
        subpopulation = Subpopulation(
            evaluator,
            HalfCreator(
                (1, 3),
                [f for f in functions if f is not f_pow] or functions,
                erc_range=(-2.0, 2.0),
                max_size=self.max_size,
            ),
            operators_sequence=[_variation(primitives.compiled)],
            selection_methods=[ArchiveSelection()],
            population_size=style.archive_size,
            individuals=self.trees[: style.archive_size],
        )
        breeder = SizeArchiveBreeder(style.n_offspring, style.parsimony or 1 / len(y), _LEAST_ERROR)
        algorithm = SimpleEvolution(subpopulation, breeder=breeder, progress=False, noisy=False, **options)
        exact_generations = 0

        def watch(_: Any, data: dict[str, Any]) -> None:
            nonlocal exact_generations
            report(algorithm.n_evaluations_)
            # A few more generations after an exact fit leave time to shrink it.
            exact_generations += data["best_of_run_"].get_pure_fitness() < _LEAST_ERROR
            if exact_generations > 4:
                algorithm.finish()

        algorithm.register("after_generation", watch)
        algorithm.evolve()
        self.spent += algorithm.n_evaluations_
        self.trees = subpopulation.batch.individuals(np.isfinite(subpopulation.batch.objectives[:, 0]).nonzero()[0])
        read = evaluator.complete_nodes if isinstance(evaluator, PowerLawEvaluator) else _nodes_of
        front = _front(self.trees, least_gain=style.parsimony or 1 / len(y))
        return [view.to_user(read(tree)) for tree in front], algorithm.n_evaluations_


def _variation(constants_are_tuned: bool) -> OneOf:
    weighted = {
        GraftMutation(): 10,
        SubtreeCrossover(): 3,
        PruneMutation(): 3,
        PointMutation(): 2,
        SubtreeMutation(init_depth=(0, 2)): 1,
        SimplifyMutation(): 0.1,
        ERCMutation(): 0.5 if constants_are_tuned else 15,
    }
    return OneOf(list(weighted), list(weighted.values()))


def _nodes_of(tree: Tree) -> Nodes:
    return read_nodes(tree._rules.primitives, tree._codes, tree._values)


def _front(trees: list[Tree], least_gain: float) -> list[Tree]:
    """Return the trees that beat all smaller ones, and those that do so among the trees with no pole."""
    ranked, front = sorted(trees, key=lambda tree: (tree.size(), tree.get_pure_fitness())), {}
    for candidates in (ranked, [tree for tree in ranked if tree.fitness.details.get("has_pole") != 1]):
        least = math.inf
        for tree in candidates:
            if tree.get_pure_fitness() < least * (1 - min(least_gain, 0.05)):
                least = front[tree] = tree.get_pure_fitness()
    return list(front)
