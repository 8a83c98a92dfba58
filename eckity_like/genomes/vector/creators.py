"""Creators of vectors."""

import reprlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.checks import check_callable, check_integer, refuse
from eckity_like.core.component import bad_result, check_parameters, chosen_hook
from eckity_like.core.copying import keep_identity
from eckity_like.core.creator import Creator
from eckity_like.core.fitness import SimpleFitness
from eckity_like.core.genomes import Genomes, pack
from eckity_like.core.individual import Individual
from eckity_like.core.operator import GeneticOperator
from eckity_like.core.parameters import is_ours
from eckity_like.genomes.vector.crossovers import SimulatedBinaryCrossover, UniformCrossover
from eckity_like.genomes.vector.individuals import BitStringVector, FloatVector, IntVector, PermutationVector, Vector
from eckity_like.genomes.vector.mutations import (
    BitStringVectorNFlipMutation,
    IntVectorOnePointMutation,
    PolynomialMutation,
    VectorNPointMutation,
    uniform_genes,
)
from eckity_like.genomes.vector.reorderings import InversionMutation, OrderCrossover, SwapMutation
from eckity_like.genomes.vector.storage import VectorGenomes

GeneCreator = Callable[[Any, int], Any] | None


def random_gene(individual: Vector, index: int) -> Any:
    """Draw one gene within its bounds: the ``gene_creator`` of a creator that was given none."""
    return individual.get_random_number_in_bounds(index)


class GAVectorCreator(Creator):
    """Makes vectors. Give it a ``gene_creator``, or override `create_vector`, for genes of your own.

    Parameters
    ----------
    length : int, default=1
        The number of genes.
    gene_creator : callable, optional
        ``gene_creator(individual, index)`` returns one gene. By default genes are uniform within bounds.
    bounds : (low, high) or list of (low, high), optional
        One pair for all genes, or one for each; both ends are allowed. The default is (0, 1), or no
        bounds if genes of your own lie outside that.
    vector_type : type, optional
        A subclass of `Vector`. By default the one that suits the bounds.
    fitness_type : type, default=SimpleFitness
        A subclass of `SimpleFitness`.
    events : list of str, optional
        Names of further events that it may publish.
    """

    length: int = 1
    bounds: Any = None
    vector_type: Any = None
    _given_gene_creator: Any = None
    # Whether the genes made last did not fit the default bounds, which seeds then do without too.
    _unbounded = False

    def __init__(
        self,
        length: int = 1,
        gene_creator: GeneCreator = None,
        bounds: Any = None,
        vector_type: type[Vector] | None = None,
        fitness_type: type | None = SimpleFitness,
        events: Sequence[str] | None = None,
    ) -> None:
        super().__init__(events, fitness_type)
        self.length = length
        self.gene_creator = gene_creator
        self.bounds = bounds
        self.vector_type = vector_type

    @property
    def gene_creator(self) -> Any:
        """The function that makes one gene, for `create_vector` to call."""
        return random_gene if self._given_gene_creator is None else self._given_gene_creator

    @gene_creator.setter
    def gene_creator(self, function: GeneCreator) -> None:
        self._given_gene_creator = function

    def create_vector(self, individual: Any) -> None:
        """Fill one new, empty vector with genes."""
        make = self.gene_creator or random_gene
        for index in range(self.length):
            try:
                individual.add_cell(make(individual, index))
            except TypeError as error:
                error.add_note("Raised by gene_creator, which is called as gene_creator(individual, index).")
                raise

    @override
    def create_batch(self, n_individuals: int) -> Any:
        check_parameters(self)
        self._unbounded = False
        if not self._makes_own_genes() and is_ours(self._vector_class()):
            return self._from_matrix(self._random_genes(n_individuals))
        vectors = [self._new_vector() for _ in range(n_individuals)]
        for vector in vectors:
            self.create_vector(vector)
        if not any(len(vector.vector) for vector in vectors):
            raise bad_result(self, "create_vector", "after filling individual.vector", "with it empty")
        choices = _choices_among(vectors) if self._has_gene_creator() else ()
        keep_identity(choices)
        genomes = pack(vectors)
        if self.bounds is None and not isinstance(vectors[0], BitStringVector) and genomes.first_invalid():
            self._unbounded = True
            for vector in vectors:
                vector.bounds = None
            genomes = pack(vectors)
        genomes.choices = choices
        return genomes

    @override
    def default_operators(self, genomes: Genomes) -> list[GeneticOperator]:
        if not isinstance(genomes, VectorGenomes):
            return super().default_operators(genomes)
        if issubclass(genomes.individual_type, PermutationVector):
            return [OrderCrossover(0.5), InversionMutation(0.5), SwapMutation(0.1)]
        if self._makes_own_genes():
            # Only the user's own way of making a gene is known to give a valid one.
            if chosen_hook(self, "create_vector")[1] is not GAVectorCreator and not self._has_gene_creator():
                raise TypeError(
                    f"{type(self).__name__} makes whole vectors, whose rules the default operators cannot know. "
                    "Pass operators_sequence=[...] to the Subpopulation."
                )
            redraw = VectorNPointMutation(None, mut_val_getter=self.gene_creator, probability_for_each=None)
            return [UniformCrossover(0.9), redraw]
        if not genomes.ranges.finite:
            raise ValueError(
                f"{type(self).__name__} has no bounds within which default operators could mutate its genes. "
                "Give it bounds=(low, high), or pass operators_sequence=[...] to the Subpopulation."
            )
        if genomes.genes.dtype.kind == "f":
            return [SimulatedBinaryCrossover(0.9), PolynomialMutation(0.9)]
        if genomes.ranges.binary:
            return [UniformCrossover(0.9), BitStringVectorNFlipMutation(0.9, probability_for_each=None, n=None)]
        # A few values are as likely to be choices as quantities, and drawing anew soon tries them all.
        creep = 0.5 if (genomes.high.astype(float) - genomes.low).max() > 16 else 0.0
        return [UniformCrossover(0.9), IntVectorOnePointMutation(0.9, probability_for_each=None, creep=creep)]

    @override
    def start_run(self) -> None:
        super().start_run()
        check_integer(self, "length")
        check_callable(self, "gene_creator")
        if self.vector_type is not None and not (
            isinstance(self.vector_type, type) and issubclass(self.vector_type, Vector)
        ):
            refuse(self, "vector_type", "a subclass of Vector", self.vector_type)
        if self.bounds is None:
            return
        try:
            bounds = np.asarray(self.bounds)
        except ValueError:
            bounds = np.array([])
        if bounds.shape not in ((2,), (self.length, 2)) or bounds.dtype.kind not in "iuf":
            refuse(self, "bounds", f"one (low, high) pair of numbers, or a list of {self.length} pairs", self.bounds)
        if not (bounds[..., 0] <= bounds[..., 1]).all() or not (self._makes_own_genes() or np.isfinite(bounds).all()):
            refuse(self, "bounds", "finite, with low at most high", self.bounds)
        cls = self._vector_class()
        if cls.gene_type is int and (bounds[np.isfinite(bounds)] % 1).any():
            refuse(self, "bounds", "integers", self.bounds)
        if issubclass(cls, BitStringVector) and (bounds.min() < 0 or bounds.max() > 1):
            refuse(self, "bounds", "(0, 1) for bits; GAIntVectorCreator takes others", self.bounds)

    @override
    def as_seed(self, seed: Any) -> Individual:
        if isinstance(seed, (str, bytes, dict, set)) or not isinstance(seed, (Vector, Iterable)):
            raise ValueError(f"it must be a Vector or a list of genes, not {reprlib.repr(seed)}")
        if isinstance(seed, Vector) and not is_ours(type(seed)):
            vector = seed.clone()
        else:
            vector = self._new_vector()
            vars(vector).update(vars(seed.clone()) if isinstance(seed, Vector) else {})
            vector.set_vector(vector.vector if isinstance(seed, Vector) else seed)
        vector.bounds = None if self._unbounded else self._bounds()
        if vector.size() != self.length and chosen_hook(self, "create_vector")[1] is GAVectorCreator:
            raise ValueError(f"it has {vector.size()} genes, and the creator's length is {self.length}")
        return vector

    def _random_genes(self, count: int) -> Any:
        low, high = np.asarray(self._bounds()).T
        shape, cls = (count, self.length), self._vector_class()
        if issubclass(cls, PermutationVector):
            return self.rng.permuted(np.tile(np.arange(self.length), (count, 1)), axis=1)
        return uniform_genes(self.rng, low, high, (cls.gene_type or type((low + high).flat[0].item())) is int, shape)

    def _from_matrix(self, genes: Any) -> Genomes:
        cls = self._vector_class()
        genomes = VectorGenomes(genes, cls, self._bounds())
        if self.bounds is None and not issubclass(cls, BitStringVector) and genomes.first_invalid():
            self._unbounded = True
            return VectorGenomes(genes, cls, None)
        return genomes

    @override
    def _as_genomes(self, made: Any, hook: str, count: int) -> Genomes:
        if isinstance(made, np.ndarray):
            if made.shape != (count, self.length):
                raise bad_result(self, hook, f"a matrix of shape {count, self.length}", f"shape {made.shape}")
            made = self._from_matrix(made.copy())
        return super()._as_genomes(made, hook, count)

    def _new_vector(self) -> Any:
        return self._vector_class()(fitness=self.fitness_type(), length=self.length, bounds=self._bounds())

    def _bounds(self) -> Any:
        if self.bounds is None:
            return (0, self.length - 1) if issubclass(self._vector_class(), PermutationVector) else (0, 1)
        return self.bounds.tolist() if isinstance(self.bounds, np.ndarray) else self.bounds

    def _makes_own_genes(self) -> bool:
        hooks = (type(self).create_vector, (self.vector_type or Vector).get_random_number_in_bounds)
        return self._has_gene_creator() or not all(map(is_ours, hooks))

    def _has_gene_creator(self) -> bool:
        return self.gene_creator not in (None, random_gene)

    def _vector_class(self) -> Any:
        if self.vector_type is not None:
            return self.vector_type
        if self._makes_own_genes() or not is_ours(type(self).create_batch):
            return Vector
        if self.bounds is None or np.array_equal(self.bounds, (0, 1)):
            return BitStringVector
        return FloatVector if np.asarray(self.bounds).dtype.kind == "f" else IntVector


class GABitStringVectorCreator(GAVectorCreator):
    """Makes vectors of ``length`` random bits. See `GAVectorCreator` for the other parameters."""

    def __init__(
        self, length: int = 1, bounds: Any = None, gene_creator: GeneCreator = None, events: Sequence[str] | None = None
    ) -> None:
        super().__init__(length, gene_creator, bounds, BitStringVector, events=events)


class GAIntVectorCreator(GAVectorCreator):
    """Makes vectors of ``length`` integers within ``bounds``, both ends included. See `GAVectorCreator`."""

    def __init__(
        self, length: int = 1, gene_creator: GeneCreator = None, bounds: Any = None, events: Sequence[str] | None = None
    ) -> None:
        super().__init__(length, gene_creator, bounds, IntVector, events=events)


class GAFloatVectorCreator(GAVectorCreator):
    """Makes vectors of ``length`` floats within ``bounds``. See `GAVectorCreator`."""

    def __init__(
        self, length: int = 1, gene_creator: GeneCreator = None, bounds: Any = None, events: Sequence[str] | None = None
    ) -> None:
        super().__init__(length, gene_creator, bounds, FloatVector, events=events)


class GAPermutationCreator(GAVectorCreator):
    """Makes random orders of the integers 0 to ``length - 1``."""

    def __init__(self, length: int = 1, events: Sequence[str] | None = None) -> None:
        super().__init__(length, vector_type=PermutationVector, events=events)

    @override
    def create_vector(self, individual: Any) -> None:
        individual.set_vector(self._random_genes(1)[0])


def _choices_among(vectors: Sequence[Vector]) -> tuple[Any, ...]:
    """Return the genes that equal only themselves, of the classes of which one object was drawn twice.

    Those are the user's own objects, such as the nurses of a roster, and not parts of one genome.
    """
    genes = [gene for vector in vectors for gene in vector.vector if type(gene).__eq__ is object.__eq__]
    counts = Counter(map(id, genes))
    drawn_twice = {type(gene) for gene in genes if counts[id(gene)] > 1 and gene is not None}
    return tuple({id(gene): gene for gene in genes if type(gene) in drawn_twice}.values())
