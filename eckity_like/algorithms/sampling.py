"""What the algorithms share that make new vectors by a rule of their own, not by selection and operators."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from overrides import override

from eckity_like.core.algorithm import Algorithm
from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.checks import refuse
from eckity_like.core.genomes import Genomes
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.genomes.vector.storage import VectorGenomes


class SamplingAlgorithm(Algorithm):
    """An algorithm on one subpopulation of vectors, by default of floats within finite bounds.

    A subclass defines `sample` and `survivors`. Any operators that the subpopulation is given, such as
    `Repair` and `LocalSearch`, work on the samples, so `survivors` may get other genes than were sampled.
    """

    several_subpopulations = False
    uses_default_operators = False
    stops_when_solved = True
    # What it works on, for the error.
    _needs: ClassVar[str] = "float vectors with finite bounds, from GAFloatVectorCreator(length, bounds=(low, high))"

    @abstractmethod
    def sample(self, population: Batch) -> Batch:
        """Return the generation's contenders, made with `offspring`. It has the contract of `propose`.

        Parents that compete with their children belong among them: a noisy fitness then scores them again.
        """

    @abstractmethod
    def survivors(self, contenders: Batch) -> Batch:
        """Learn from the scored contenders, and return the next population."""

    @abstractmethod
    def size_for(self, length: int) -> int:
        """Return the default population size for vectors of ``length`` genes."""

    @property
    def subpopulation(self) -> Subpopulation:
        """The one subpopulation."""
        return self.population.sub_populations[0]

    def offspring(self, population: Batch, genes: Array, parents: Array | None = None) -> Batch:
        """Return unevaluated individuals with ``genes``, which must be valid, after any operators.

        Each inherits what users stored on its row of ``parents``, by default the population's rows in turn.
        """
        genomes: Any = population.genomes
        if genomes.extras is not None:
            genomes = genomes.take(np.arange(len(genes)) % len(genomes) if parents is None else parents)
        genomes = genomes.with_genes(genes.astype(genomes.genes.dtype, copy=False))
        return self.subpopulation.vary(Batch(genomes, population.higher_is_better, population.fitness_type))

    @override
    def propose(self) -> Sequence[Batch]:
        return [self.sample(self.subpopulation.batch)]

    @override
    def accept(self, contenders: Sequence[Batch]) -> Sequence[Batch]:
        return [self.survivors(contenders[0])]

    @override
    def default_population_size(self, subpopulation: Subpopulation) -> int:
        return self.size_for(self._checked(subpopulation.sample_genomes()).length)

    @override
    def start_search(self) -> None:
        subpopulation, unused = self.subpopulation, f"left out, as {type(self).__name__} has its own rule"
        self._checked(subpopulation.batch.genomes)
        if subpopulation.selection_methods is not None:
            refuse(subpopulation, "selection_methods", unused, subpopulation.selection_methods)
        subpopulation.refuse_elitism(unused)

    def _can_search(self, genomes: VectorGenomes) -> bool:
        return genomes.genes.dtype.kind == "f" and genomes.ranges.finite

    def _checked(self, genomes: Genomes) -> VectorGenomes:
        if type(genomes) is not VectorGenomes or not self._can_search(genomes):
            raise ValueError(
                f"{type(self).__name__} needs {self._needs}. This subpopulation holds {type(genomes[0]).__name__} "
                "individuals that are not such. Change the creator, or use SimpleEvolution, which takes any genome."
            )
        return genomes

    @override
    def _shows_parents(self) -> bool:
        return False


def genes_of(batch: Batch) -> Array:
    """Return the gene matrix of a batch of vectors."""
    return batch.genomes.genes  # type: ignore[attr-defined]
