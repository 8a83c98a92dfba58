"""What the built-in vector operators share."""

from typing import Any, ClassVar, NoReturn

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.genomes import Genomes, pack
from eckity_like.core.operator import GeneticOperator
from eckity_like.genomes.vector.individuals import PermutationVector
from eckity_like.genomes.vector.storage import RaggedVectors, VectorGenomes

_ONE_LENGTH = "needs parents of one length. For vectors whose length varies, write a crossover of your own"


class VectorOperator(GeneticOperator):
    """An operator on the gene matrix, which says what it needs in order to keep vectors valid."""

    _keeps_permutations: ClassVar[bool] = False
    _moves_genes: ClassVar[bool] = False
    # The dtype kinds that it can work on, or None for any.
    _kinds: ClassVar[str | None] = None
    _needs_bounds: ClassVar[bool] = False
    _fixed_arity: ClassVar[int | None] = None
    # Whether the members of a group exchange genes.
    _crosses: ClassVar[bool] = False

    @override
    def start_run(self) -> None:
        super().start_run()
        if self._fixed_arity not in (None, self.arity):
            raise ValueError(f"{type(self).__name__}: arity must be {self._fixed_arity}, not {self.arity!r}.")

    @override
    def check_genomes(self, genomes: Any) -> None:
        if isinstance(genomes, VectorGenomes):
            return self._check_rules(genomes)
        vectors = self._as_vectors(genomes)
        if self._crosses and len({vector.size() for vector in vectors}) > 1:
            self._refuse(_ONE_LENGTH)
        self._by_length(vectors)

    @override
    def apply_batch(self, genomes: Any) -> Any:
        if type(genomes) is not VectorGenomes:
            return self._vary_ragged(genomes)
        return genomes.with_genes(self.vary_genes(genomes.genes, genomes))

    def vary_genes(self, genes: Array, genomes: VectorGenomes) -> Array:
        """Return a new matrix like ``genes``, with the operator applied to every group of rows."""
        raise NotImplementedError

    def _check_rules(self, genomes: VectorGenomes) -> None:
        if not self._keeps_permutations and issubclass(genomes.individual_type, PermutationVector):
            self._refuse("would break a permutation. Use OrderCrossover, PartiallyMappedCrossover or InversionMutation")
        if self._kinds is not None and genomes.genes.dtype.kind not in self._kinds:
            wanted = {"f": "float", "ui": "integer"}.get(self._kinds, "numeric")
            self._refuse(f"needs {wanted} genes, which this {genomes.individual_type.__name__} does not have")
        if self._needs_bounds and not genomes.ranges.finite:
            self._refuse("needs finite bounds. Give the creator bounds=(low, high)")
        if self._moves_genes and not genomes.ranges.alike:
            self._refuse("moves genes between positions, so all genes must have the same bounds")

    def _vary_ragged(self, genomes: Any) -> Genomes:
        """Work on vectors of unequal lengths, a length at a time."""
        vectors = self._as_vectors(genomes)
        if self._crosses and np.ptp(genomes.sizes().reshape(-1, self.arity), axis=1).any():
            self._refuse(_ONE_LENGTH)
        for alike, part in self._by_length(vectors):
            if part.length > 1 or not self._crosses:
                part.with_genes(self.vary_genes(part.genes, part)).write_into(alike)
        return genomes.repack(vectors)

    def _as_vectors(self, genomes: Genomes) -> list[Any]:
        if not isinstance(genomes, RaggedVectors):
            kinds = sorted({type(individual).__name__ for individual in genomes})
            self._refuse(f"works on vectors, not on {' and '.join(kinds)} individuals")
        return list(genomes)

    def _by_length(self, vectors: list[Any]) -> list[tuple[list[Any], VectorGenomes]]:
        """Pack and check the vectors of each length, leaving out those without genes."""
        parts = []
        for size in sorted({vector.size() for vector in vectors} - {0}):
            part = pack(alike := [vector for vector in vectors if vector.size() == size])
            if not isinstance(part, VectorGenomes):
                self._refuse("needs one pair of bounds for all genes, as the vectors differ in length")
            self._check_rules(part)
            parts.append((alike, part))
        return parts

    def _refuse(self, reason: str) -> NoReturn:
        raise ValueError(f"{type(self).__name__} {reason}.")


class PairCrossover(VectorOperator):
    """A `VectorOperator` that makes two children of two parents."""

    arity: int = 2
    _fixed_arity = 2
    _crosses = True


def clipped(genes: Array, genomes: VectorGenomes, columns: Array | slice | int = slice(None)) -> Array:
    """Move genes that are out of bounds onto the nearest bound."""
    if genomes.bounds is None:
        return genes
    columns = 0 if genomes.ranges.alike else columns
    raised = np.maximum(genes, genomes.low[columns])
    return np.asarray(np.minimum(raised, genomes.high[columns], out=raised))
