"""What the routing problems share, and what their operators do."""

import reprlib
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from overrides import override

from eckity_like.algorithms.niching import CrowdingBreeder
from eckity_like.core.arrays import Array, as_floats
from eckity_like.core.checks import refuse
from eckity_like.core.evaluator import SimpleIndividualEvaluator
from eckity_like.core.fitness import Evaluation
from eckity_like.core.one_of import OneOf
from eckity_like.core.operator import GeneticOperator
from eckity_like.core.recipe import Recipe
from eckity_like.core.results import Results
from eckity_like.genomes.vector.creators import GAPermutationCreator
from eckity_like.genomes.vector.operator import VectorOperator
from eckity_like.genomes.vector.reorderings import InsertionMutation, InversionMutation, OrderCrossover, SwapMutation
from eckity_like.genomes.vector.storage import VectorGenomes
from eckity_like.problems.routing.network import Network


class RoutingProblem(SimpleIndividualEvaluator):
    """A distance to be minimised over the orders of some places."""

    higher_is_better = False
    distances: Any = None

    _network: tuple[Any, Network] | None = None

    @property
    def network(self) -> Network:
        """The checked distances, which are read when a run starts and when others are assigned."""
        if self._network is None or self._network[0] is not self.distances:
            self._network = self.distances, Network(self, self.distances)
        return self._network[1]

    @property
    def n_places(self) -> int:
        """The number of genes."""
        return len(self.network.lengths)

    @override
    def start_run(self) -> None:
        super().start_run()
        self._network = None
        self.check_data()

    @override
    def default_creator(self) -> GAPermutationCreator:
        return GAPermutationCreator(self.n_places)

    @override
    def evaluate_batch(self, genomes: Any) -> Any:
        steps = self._steps(self.as_orders(genomes))
        totals = steps.sum(axis=1)
        return Evaluation(totals, violation=np.isinf(steps).sum(axis=1)) if self.network.has_gaps else totals

    def check_data(self) -> None:
        """Raise if the arguments do not describe a problem."""
        _ = self.network

    def as_orders(self, genomes: Any) -> Array:
        """Return vectors, or rows of numbers, as a new matrix of permutations, and refuse anything else."""
        size = self.n_places
        rows = genomes.genes if isinstance(genomes, VectorGenomes) else genomes
        if not isinstance(rows, np.ndarray):
            rows = [getattr(one, "vector", one) for one in rows]
        orders = rows if isinstance(rows, np.ndarray) and rows.dtype.kind in "iu" else as_floats(rows)
        culprit = 0
        if orders is not None and orders.shape[1:] == (size,):
            seen = np.zeros(orders.shape, bool)
            if orders.min() >= 0 and orders.max() < size:
                whole = orders.astype(np.int64, order="C")
                np.put_along_axis(seen, whole, whole == orders, axis=1)
                if seen.all():
                    return whole
            culprit = int((np.sort(orders, axis=1) != np.arange(size)).any(axis=1).argmax())
        shown = reprlib.repr(rows[culprit].tolist() if isinstance(rows, np.ndarray) else rows[culprit])
        raise ValueError(
            f"{type(self).__name__} needs each of the {size} numbers from 0 to {size - 1} once, not {shown}. "
            f"Leave the creator out, or use GAPermutationCreator({size})."
        )

    def _order_of(self, individual: Any) -> Array:
        """Return a matrix whose one row is the order of an individual, of some genes, or of a run's best."""
        return self.as_orders([individual.best_of_run_ if isinstance(individual, Results) else individual])

    def _steps(self, orders: Array) -> Array:
        """Return, in a row for each order, the lengths of the steps that it takes."""
        raise NotImplementedError

    def _recipe(self, operators: Sequence[GeneticOperator], size: int, generations: int) -> Recipe:
        """Put a recipe together. Operators that see only distances cannot serve another fitness on their own."""
        if self._is_as_built():
            return Recipe(operators, None, CrowdingBreeder(), size, generations)
        blind = [OrderCrossover(), InversionMutation(), InsertionMutation(), SwapMutation()]
        mixed = OneOf([*operators, *blind], [1] * len(operators) + [2, 3, 3, 1])
        size, generations = min(max(size, 30), 100), max(2 * generations, min(20 * self.n_places, 300))
        return Recipe([mixed], None, CrowdingBreeder(), size, generations)


class RoutingOperator(VectorOperator):
    """An operator that reads the data of a ``problem``."""

    problem: Any = None

    _keeps_permutations = True
    _problem_type: ClassVar[type]

    @override
    def start_run(self) -> None:
        super().start_run()
        if not isinstance(self.problem, self._problem_type):
            refuse(self, "problem", f"a {self._problem_type.__name__}", type(self.problem))

    @override
    def check_genomes(self, genomes: Any) -> None:
        super().check_genomes(genomes)
        self.problem.as_orders(genomes)

    @override
    def vary_genes(self, genes: Array, genomes: VectorGenomes) -> Array:
        orders = self.problem.as_orders(genes)
        if self._crosses and len(orders) % 2:
            self._refuse(f"works on pairs, not on {len(orders)} individuals")
        if self.problem.n_places > 2:  # or else all orders are one loop
            orders = self._vary_orders(orders, self.rng.integers(1, 2**63, 1, np.uint64))
        return np.asarray(orders.astype(genes.dtype, copy=False))

    def _vary_orders(self, orders: Array, state: Array) -> Array:
        """Return the new orders. It may edit ``orders``, and ``state`` seeds its kernel's draws."""
        raise NotImplementedError
