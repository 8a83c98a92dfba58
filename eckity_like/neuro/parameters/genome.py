"""Float vectors that know the network whose weights they are."""

import math
import reprlib
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array, as_floats
from eckity_like.core.checks import check_number, refuse
from eckity_like.core.copying import keep_identity
from eckity_like.core.genomes import Genomes
from eckity_like.core.individual import Individual
from eckity_like.core.operator import GeneticOperator
from eckity_like.core.subclassing import Subclassable
from eckity_like.genomes.vector.creators import GAVectorCreator
from eckity_like.genomes.vector.crossovers import UniformCrossover
from eckity_like.genomes.vector.individuals import FloatVector, Vector
from eckity_like.genomes.vector.operator import VectorOperator, clipped
from eckity_like.genomes.vector.storage import VectorGenomes


def weight_limit(fan_in: int, gain: float) -> float:
    """Return the default bound on a unit's weights, which lets its input span as much whatever its fan-in."""
    return gain / math.sqrt(max(fan_in, 1))


def check_bounds(owner: Any) -> tuple[float, float] | None:
    """Return an evaluator's ``bounds`` as a pair of floats or None, and refuse anything else."""
    if owner.bounds is None:
        return None
    pair = as_floats(owner.bounds)
    if pair is None or pair.shape != (2,) or not (np.isfinite(pair).all() and pair[0] < pair[1]):
        refuse(owner, "bounds", "one finite (low, high) pair with low below high, or None", owner.bounds)
    return pair.item(0), pair.item(1)


class Network(Subclassable, ABC):
    """All of a network but the values of its weights. It never changes, so individuals share one.

    Attributes
    ----------
    bounds : list of (float, float)
        Each weight's bounds.
    start : ndarray or None
        The weights that it came with, if any.
    """

    bounds: list[tuple[float, float]]
    start: Array | None = None

    @abstractmethod
    def execute(self, weights: Array, /, *args: Any, **inputs: Any) -> Any:
        """Run the network with these weights."""

    @property
    def _outline(self) -> Any:
        """What another network must share with it for the same weights to do the same."""
        return {name: getattr(part, "_outline", part) for name, part in vars(self).items() if name != "start"}

    def first_scales(self, count: int, rng: np.random.Generator) -> Array:
        """Return by how much to shrink ``count`` rows of uniform weights for the first generation."""
        return np.ones((count, len(self.bounds)))

    def weights_of(self, individual: Any) -> Array:
        """Return the genes of a vector, or a list of genes, as a new array, if they fit this network."""
        weights = as_floats(individual.vector if isinstance(individual, Vector) else individual)
        if weights is None or weights.shape != (len(self.bounds),):
            got = reprlib.repr(individual) if weights is None or weights.ndim != 1 else len(weights)
            raise ValueError(
                f"This network takes a vector of {len(self.bounds)} weights, such as best_of_run_, not {got}."
            )
        return weights.copy()

    def matrix_of(self, genomes: Any) -> Array:
        """Return the weights of many individuals, one to a row, if they fit this network."""
        if isinstance(genomes, VectorGenomes) and genomes.length == len(self.bounds) and genomes.genes.dtype != object:
            return genomes.matrix.astype(float, copy=False)
        try:
            return np.array(list(map(self.weights_of, genomes)))
        except ValueError as error:
            raise ValueError(f"{error} Leave the creator out to get one that fits.") from None


class WeightVector(FloatVector):
    """A `FloatVector` of a network's weights, as `GymEvaluator` and `ModuleEvaluator` create it."""

    network: Any = None

    @override
    def execute(self, /, *args: Any, **kwargs: Any) -> Any:
        """Run the network: a policy on one observation, a module on its inputs. With no input, return the genes."""
        if self.network is None or not (args or kwargs):
            return list(self.vector)
        return self.network.execute(self.network.weights_of(self), *args, **kwargs)

    @override
    def _describe(self) -> list[str]:
        return [f"{len(self.vector):,} weights"]


class WeightMutation(VectorOperator):
    """Adds normal noise to every float gene, as suits the weights of a network.

    Each child draws its own step size, evenly on a logarithmic scale, so that some explore while others refine.

    Parameters
    ----------
    probability : float, default=1.0
        The chance that an individual is mutated.
    least, most : float, default=0.003 and 0.2
        The limits of the step size, as shares of each gene's range.

    Examples
    --------
    >>> (child,) = WeightMutation().apply([FloatVector(bounds=(-1, 1), vector=[0.0, 0.0])])
    >>> 0.0 in child.vector
    False
    """

    _kinds = "f"
    _needs_bounds = True

    def __init__(self, probability: float = 1.0, least: float = 0.003, most: float = 0.2) -> None:
        self.probability = probability
        self.least = least
        self.most = most

    @override
    def start_run(self) -> None:
        super().start_run()
        check_number(self, "least", 0, 1)
        if self.least == 0:
            refuse(self, "least", "a positive share of each gene's range", self.least)
        check_number(self, "most", self.least, 1)

    @override
    def vary_genes(self, genes: Array, genomes: VectorGenomes) -> Array:
        steps = np.exp(self.rng.uniform(math.log(self.least), math.log(self.most), (len(genes), 1)))
        return clipped(genes + steps * (genomes.high - genomes.low) * self.rng.standard_normal(genes.shape), genomes)


class WeightCreator(GAVectorCreator):
    """Makes a network's weights: its own followed by mutants of them or, if it has none, random ones."""

    def __init__(self, network: Network) -> None:
        super().__init__(len(network.bounds), bounds=network.bounds, vector_type=WeightVector)
        self.network = network

    @override
    def create_batch(self, n_individuals: int) -> Any:
        genomes = super().create_batch(n_individuals)
        if self.network.start is None:
            genes = genomes.genes * self.network.first_scales(n_individuals, self.rng)
        else:
            genes = WeightMutation().vary_genes(np.tile(self.network.start, (n_individuals, 1)), genomes)
            genes[0] = self.network.start
        genomes = genomes.with_genes(clipped(genes, genomes))
        # As a choice, the network is never copied, goes to a worker once, and stays out of checkpoints.
        genomes.extras, genomes.choices = np.full(n_individuals, {"network": self.network}), (self.network,)
        keep_identity(genomes.choices)
        return genomes

    @override
    def as_seed(self, seed: Any) -> Individual:
        vector: Any = super().as_seed(seed)
        vector.network = self.network
        return vector

    @override
    def default_operators(self, genomes: Genomes) -> list[GeneticOperator]:
        return [UniformCrossover(0.9), WeightMutation()]
