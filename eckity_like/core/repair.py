"""Making individuals feasible before they are evaluated."""

from collections.abc import Callable
from typing import Any

from overrides import override

from eckity_like.core.checks import check_choice, refuse
from eckity_like.core.component import bad_result
from eckity_like.core.genomes import Genomes
from eckity_like.core.individual import Individual
from eckity_like.core.operator import GeneticOperator


class Repair(GeneticOperator):
    """Applies a function to every new individual, those of the first generation included.

    Put it after the crossovers and mutations. With none of them in the sequence, the default ones come first.

    Parameters
    ----------
    function : callable
        Edits an individual, or returns one in its place. For a vector it may return the list of genes.
    batch : bool, default=False
        Whether it takes what the function of a `BatchEvaluator` does, and returns the same, repaired.

    Examples
    --------
    >>> shares = Repair(lambda x: x / x.sum(axis=1, keepdims=True), batch=True)
    """

    repairs = True

    def __init__(self, function: Callable[[Any], Any], batch: bool = False) -> None:
        self.function = function
        self.batch = batch

    @override
    def start_run(self) -> None:
        super().start_run()
        check_choice(self, "batch", True, False)
        if not callable(self.function):
            refuse(self, "function", "a function", self.function)

    @override
    def apply_batch(self, genomes: Genomes) -> Any:
        if self.batch:
            return self.function(genomes.for_batch_function())
        return [self._repaired(individual) for individual in genomes]

    def _repaired(self, individual: Any) -> Any:
        result = self.function(individual)
        if result is None or isinstance(result, Individual):
            return individual if result is None else result
        if not (hasattr(individual, "set_vector") and hasattr(result, "__len__")):
            raise bad_result(self, "function", "None, an individual or a vector's genes", repr(result))
        individual.set_vector(result)
        return individual
