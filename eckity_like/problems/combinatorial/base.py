"""What the combinatorial problems share, and what their operators do."""

import reprlib
from typing import Any, ClassVar

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array, as_floats
from eckity_like.core.checks import check_integer, refuse
from eckity_like.core.evaluator import SimpleIndividualEvaluator
from eckity_like.core.recipe import Recipe
from eckity_like.core.results import Results
from eckity_like.genomes.vector.creators import GABitStringVectorCreator
from eckity_like.genomes.vector.individuals import Vector
from eckity_like.genomes.vector.operator import VectorOperator
from eckity_like.genomes.vector.storage import VectorGenomes

# Under a subclass's own fitness, the share of offspring that get the search, which knows only the original one.
SELDOM = 0.05


class CombinatorialProblem(SimpleIndividualEvaluator):
    """A problem on vectors of ``len(instance)`` small integers, by default bits."""

    # The parameters that `_read` looks at.
    _inputs: ClassVar[tuple[str, ...]] = ()
    _gene_dtype: ClassVar[type] = np.uint8
    _last_read: tuple[list[Any], Any] | None = None

    @override
    def evaluate_batch(self, genomes: Any) -> Any:
        return self._score(self._genes(genomes))

    @override
    def default_creator(self) -> Any:
        return GABitStringVectorCreator(len(self._instance))

    @override
    def default_recipe(self) -> Recipe:
        if self._is_as_built():
            return self._recipe()
        creator = self.default_creator()
        textbook = creator.default_operators(creator.create_genomes(1, False))
        return Recipe([*textbook, *self._aids()])

    @override
    def start_run(self) -> None:
        super().start_run()
        self._last_read = None  # an array may have been edited in place
        _ = self._instance

    @property
    def _instance(self) -> Any:
        """The parameters, checked and in the form that scoring and the operators use."""
        given = [getattr(self, name) for name in self._inputs]
        if self._last_read is None or any(a is not b for a, b in zip(given, self._last_read[0], strict=True)):
            self._last_read = given, self._read()
        return self._last_read[1]

    def _read(self) -> Any:
        raise NotImplementedError

    def _score(self, genes: Array) -> Any:
        raise NotImplementedError

    def _recipe(self) -> Recipe:
        raise NotImplementedError

    def _aids(self) -> list[Any]:
        """Return the operators that follow the textbook ones when a subclass has changed the fitness."""
        return []

    def _highest_gene(self) -> int:
        return 1

    def _genes(self, genomes: Any) -> Array:
        if isinstance(genomes, (np.ndarray, list)):
            return self._checked(genomes)
        return self._checked(genomes.genes if isinstance(genomes, VectorGenomes) else None)

    def _genes_of(self, individual: Any) -> Array:
        individual = individual.best_of_run_ if isinstance(individual, Results) else individual
        return np.asarray(self._checked([individual.vector if isinstance(individual, Vector) else individual])[0])

    def _checked(self, rows: Any) -> Array:
        """Return rows of genes as a matrix that a kernel may index with: bytes for bits, else int64."""
        length, high = len(self._instance), self._highest_gene()
        genes = rows if isinstance(rows, np.ndarray) and rows.dtype.kind in "iu" else as_floats(rows)
        if genes is None or genes.ndim != 2:
            got = "anything else"
        elif genes.shape[1] != length:
            got = f"vectors of {genes.shape[1]}"
        elif not (genes.min() >= 0 and genes.max() <= high) or (genes.dtype.kind == "f" and (genes % 1).any()):
            got = f"the gene {genes[~((genes >= 0) & (genes <= high) & (genes == genes.round()))][0]}"
        else:
            return np.ascontiguousarray(genes, self._gene_dtype)
        raise ValueError(
            f"{type(self).__name__} needs vectors of {length} integers from 0 to {high}, not {got}. "
            "Leave the creator out to get one that fits."
        )


class ProblemOperator(VectorOperator):
    """An operator that knows one problem, and edits each individual in a kernel."""

    problem: Any = None
    steps: int | None = None

    _problem_type: ClassVar[type[CombinatorialProblem]]
    _fixed_arity = 1
    _kinds = "ui"

    @override
    def start_run(self) -> None:
        super().start_run()
        if not isinstance(self.problem, self._problem_type):
            wanted = self._problem_type.__name__
            raise ValueError(f"{type(self).__name__}: problem must be a {wanted}, not {reprlib.repr(self.problem)}.")
        check_integer(self, "steps", optional=True)
        check_at_most(self, "steps", 10**9)

    @override
    def vary_genes(self, genes: Array, genomes: VectorGenomes) -> Array:
        edited = self.problem._checked(genes).copy()
        self._edit(edited, self.problem._instance)
        return np.asarray(edited.astype(genes.dtype, copy=False))

    def _edit(self, genes: Array, instance: Any) -> None:
        raise NotImplementedError

    @override
    def _check_rules(self, genomes: VectorGenomes) -> None:
        super()._check_rules(genomes)
        self.problem._genes(genomes)
        high = self.problem._highest_gene()
        if genomes.bounds is not None and ((genomes.low > 0).any() or (genomes.high < high).any()):
            self._refuse(f"needs every gene to have the bounds (0, {high}), not {reprlib.repr(genomes.bounds)}")


def check_at_most(owner: object, name: str, limit: int) -> None:
    """Refuse an integer attribute that is over ``limit``."""
    if (getattr(owner, name) or 0) > limit:
        refuse(owner, name, f"at most {limit:,}", getattr(owner, name))


def positions_of(labels: list[Any], among: list[Any]) -> list[int] | None:
    """Return where each of ``labels`` stands in ``among``, or None unless the two match one to one."""
    if labels == among:
        return list(range(len(labels)))
    places = {label: place for place, label in enumerate(among)}
    if len(places) == len(among) == len(labels) and places.keys() == set(labels):
        return [places[label] for label in labels]
    return None
