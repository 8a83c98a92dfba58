"""What the built-in vector operators share."""

from typing import Any, ClassVar, NoReturn

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.genomes import Genomes
from eckity_like.core.operator import GeneticOperator
from eckity_like.genomes.vector.individuals import PermutationVector, Vector
from eckity_like.genomes.vector.storage import VectorGenomes


class VectorOperator(GeneticOperator):
    """An operator on the gene matrix, which says what it needs in order to keep vectors valid."""

    _keeps_permutations: ClassVar[bool] = False
    _moves_genes: ClassVar[bool] = False
    # The dtype kinds that it can work on, or None for any.
    _kinds: ClassVar[str | None] = None
    _needs_bounds: ClassVar[bool] = False
    _fixed_arity: ClassVar[int | None] = None

    @override
    def start_run(self) -> None:
        super().start_run()
        if self._fixed_arity not in (None, self.arity):
            raise ValueError(f"{type(self).__name__}: arity must be {self._fixed_arity}, not {self.arity!r}.")

    @override
    def check_genomes(self, genomes: Any) -> None:
        if not isinstance(genomes, VectorGenomes):
            if not isinstance(genomes[0], Vector):
                self._refuse(f"works on vectors, not on {type(genomes[0]).__name__} individuals")
            return
        if not self._keeps_permutations and issubclass(genomes.individual_type, PermutationVector):
            self._refuse("would break a permutation. Use OrderCrossover, PartiallyMappedCrossover or InversionMutation")
        if self._kinds is not None and genomes.genes.dtype.kind not in self._kinds:
            wanted = "float" if self._kinds == "f" else "integer"
            self._refuse(f"needs {wanted} genes, which a {genomes.individual_type.__name__} does not have")
        if self._needs_bounds and (genomes.bounds is None or not np.isfinite([genomes.low, genomes.high]).all()):
            self._refuse("needs finite bounds. Give the creator bounds=(low, high)")
        if self._moves_genes and genomes.bounds is not None and (np.ptp(genomes.low) or np.ptp(genomes.high)):
            self._refuse("moves genes between positions, so all genes must have the same bounds")

    @override
    def _works_in_batches(self, genomes: Genomes) -> bool:
        # Vectors of unequal lengths go through apply, which packs one group at a time.
        return type(genomes) is VectorGenomes and super()._works_in_batches(genomes)

    @override
    def apply_batch(self, genomes: Any) -> Any:
        if type(genomes) is not VectorGenomes:
            self._refuse("needs the vectors of a group to have one length, and at least one gene")
        return genomes.with_genes(self.vary_genes(genomes.genes, genomes))

    def vary_genes(self, genes: Array, genomes: VectorGenomes) -> Array:
        """Return a new matrix like ``genes``, with the operator applied to every group of rows."""
        raise NotImplementedError

    def _refuse(self, reason: str) -> NoReturn:
        raise ValueError(f"{type(self).__name__} {reason}.")


def clipped(genes: Array, genomes: VectorGenomes, columns: Array | slice = slice(None)) -> Array:
    """Move genes that are out of bounds onto the nearest bound."""
    if genomes.bounds is None:
        return genes
    return np.asarray(np.minimum(np.maximum(genes, genomes.low[columns]), genomes.high[columns]))
