"""The run that evolves a concatenation of descriptors."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from overrides import override

from eckity_like.algorithms.breeders import MuPlusLambdaBreeder
from eckity_like.algorithms.nsga2 import NSGA2Evolution
from eckity_like.algorithms.simple_evolution import SimpleEvolution
from eckity_like.core.algorithm import Algorithm
from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.one_of import OneOf
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.core.termination import TerminationChecker
from eckity_like.genomes.tree.creators import TreeCreator
from eckity_like.genomes.tree.operators import PointMutation, SubtreeCrossover, SubtreeMutation, TreeOperator
from eckity_like.genomes.tree.tree import Tree
from eckity_like.selection.ranked import TournamentSelection
from eckity_like.vision.learner.fitness import FeatureEvaluator
from eckity_like.vision.learner.parts import Part, concatenation, parts_of
from eckity_like.vision.stacks import taken_in_turns

# The search sees at most so many images and pixels, but however large they are, at least so many images.
_MOST_IMAGES, _MOST_PIXELS, _FEWEST_IMAGES = 400, 2**21, 48
_FEWEST_OF_A_CLASS = 4
_DEEPEST_NEW = 3
# A fall of the loss by less than this, relative and absolute, is no progress.
_SMALL_SHARE, _SMALL_STEP = 0.02, 1e-3


def sample_rows(labels: Array, pixels: int, rng: np.random.Generator) -> Array:
    """Choose the images for the search: equally many of each class where it can, and of very many classes only some."""
    size = int(np.clip(_MOST_PIXELS // pixels, _FEWEST_IMAGES, _MOST_IMAGES))
    if len(labels) <= size:
        return np.arange(len(labels))
    rows = rng.permutation(len(labels))
    rows = rows[np.isin(labels[rows], rng.permutation(labels.max() + 1)[: size // _FEWEST_OF_A_CLASS])]
    return taken_in_turns(rows[labels[rows].argsort(kind="stable")], labels, size)


class AddPart(TreeOperator):
    """Gives each program of a pair one more part, if it has room: a part of its mate, or else a new one."""

    def __init__(self, from_mate: bool) -> None:
        super().__init__(arity=2)
        self.from_mate = from_mate

    @override
    def apply_batch(self, genomes: Any) -> Any:
        count, grower = len(genomes), genomes.tree_rules.grower
        if self.from_mate:
            donors = genomes.take(np.arange(count) ^ 1)
        else:
            depths = self.rng.integers(1, _DEEPEST_NEW + 1, count)
            donors = genomes.with_nodes(*grower.grow(self.rng, np.zeros(count, np.int64), 1, depths, grower.max_size))
        children = []
        for row in range(count):
            choices = parts_of(donors[row])
            children.append([*parts_of(genomes[row]), choices[self.rng.integers(len(choices))]])
        return _rebuilt(genomes, children)


class DropPart(TreeOperator):
    """Takes a part out of each program that has several."""

    @override
    def apply_batch(self, genomes: Any) -> Any:
        children = [parts_of(genomes[row]) for row in range(len(genomes))]
        for parts in children:
            if len(parts) > 1:
                del parts[self.rng.integers(len(parts))]
        return _rebuilt(genomes, children)


def _rebuilt(genomes: Any, children: list[list[Part]]) -> Any:
    """Return the programs of these parts, but the parent where one would be too large."""
    trees, most = list(map(concatenation, children)), genomes.tree_rules.grower.max_size
    return genomes.repack([tree if tree.size() <= most else genomes[row] for row, tree in enumerate(trees)])


class _Distinct(MuPlusLambdaBreeder):
    """Keeps the best, but only one of those with the same loss, while there are others."""

    @override
    def choose_survivors(self, subpopulation: Subpopulation, contenders: Batch) -> Batch:
        order = contenders.keys.argsort(kind="stable")
        is_repeat = np.ones(len(order), bool)
        is_repeat[np.unique(contenders.objectives[order, 0], return_index=True)[1]] = False
        return contenders.take(order[is_repeat.argsort(kind="stable")[: subpopulation.population_size]])


class Progress(TerminationChecker):
    """Notes the first generation's best, and stops when the least loss has hardly fallen in ``patience`` more."""

    first: Tree | None = None

    def __init__(self, patience: int | None) -> None:
        self.patience = patience

    @override
    def start_run(self) -> None:
        self._losses: list[float] = []

    @override
    def should_terminate(self, population: Any, best_individual: Any, gen_number: int) -> bool:
        self._losses.append(loss := np.fmin.reduce(population.sub_populations[0].batch.objectives[:, 0]))
        if gen_number == 0:
            self.first = best_individual
        if self.patience is None or len(self._losses) <= self.patience:
            return False
        return not self._losses[-1 - self.patience] - loss > _SMALL_SHARE * loss + _SMALL_STEP


def evolve(
    evaluator: FeatureEvaluator,
    creator: TreeCreator,
    seeds: Sequence[str],
    population_size: int,
    **options: Any,
) -> Algorithm:
    """Run the search, and return the algorithm. The options are run keywords."""
    # A child differs from its parent in one place, so it costs at most one new descriptor.
    weighted = {
        AddPart(from_mate=False): 3,
        AddPart(from_mate=True): 2,
        DropPart(): 1,
        SubtreeCrossover(inner_probability=1.0): 2,
        SubtreeMutation(init_depth=(0, 2)): 2,
        PointMutation(): 2,
    }
    subpopulation = Subpopulation(
        evaluator,
        creator,
        operators_sequence=[OneOf(list(weighted), list(weighted.values()))],
        selection_methods=[TournamentSelection(2)],
        population_size=population_size,
        individuals=list(seeds[:population_size]),
    )
    options |= {"progress": False, "noisy": False}
    with warnings.catch_warnings():
        # The learner raises an error of its own, with the repair.
        warnings.filterwarnings("ignore", "No individual of this run had a finite fitness")
        if evaluator.with_size:
            return NSGA2Evolution(subpopulation, **options).evolve()
        return SimpleEvolution(subpopulation, breeder=_Distinct(), **options).evolve()
