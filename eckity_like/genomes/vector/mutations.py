"""Mutations that give some genes new values: one implementation, and its ready-made forms."""

import reprlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array, distinct_below, successes
from eckity_like.core.checks import check_callable, check_integer, check_number
from eckity_like.core.component import bad_result, chosen_hook
from eckity_like.core.genomes import Genomes, pack
from eckity_like.core.individual import Individual
from eckity_like.core.operator import FailableOperator, GeneticOperator
from eckity_like.core.parameters import is_ours
from eckity_like.genomes.vector.individuals import PermutationVector, Vector, as_list
from eckity_like.genomes.vector.operator import VectorOperator, clipped
from eckity_like.genomes.vector.storage import VectorGenomes

Events = Sequence[str] | None


class VectorNPointMutation(VectorOperator, FailableOperator):
    """Gives ``n`` distinct genes new values, by default drawn uniformly within their bounds.

    Parameters
    ----------
    n : int or None, default=1
        The number of positions. None means all of them.
    probability : float, default=1.0
        The chance that a group is mutated.
    arity : int, default=1
        The number of individuals in a group.
    cell_selector : callable, optional
        ``cell_selector(vector)`` returns the positions.
    mut_val_getter : callable, optional
        ``mut_val_getter(vector, index)`` returns a new value.
    success_checker : callable, optional
        ``success_checker(old, new)`` says whether to accept a mutant. One out of bounds never is.
    events : list of str, optional
        Names of further events that it may publish.
    attempts : int, default=5
        The most tries, after which the group stays as it was.
    probability_for_each : float or None, default=1.0
        The chance that each of the positions is changed. None means one of them on average.
    """

    n: int | None = 1
    probability_for_each: float | None = 1.0
    cell_selector: Any = None
    mut_val_getter: Any = None
    success_checker: Any = None

    def __init__(
        self,
        n: int | None = 1,
        probability: float = 1.0,
        arity: int = 1,
        cell_selector: Callable[[Any], Sequence[int]] | None = None,
        mut_val_getter: Callable[[Any, int], Any] | None = None,
        success_checker: Callable[[Any, Any], bool] | None = None,
        events: Events = None,
        attempts: int = 5,
        probability_for_each: float | None = 1.0,
    ) -> None:
        super().__init__(probability, arity, events, attempts)
        self.n = n
        self.cell_selector = cell_selector
        self.mut_val_getter = mut_val_getter
        self.success_checker = success_checker
        self.probability_for_each = probability_for_each

    def new_values(self, old: Array, columns: Array, genomes: VectorGenomes) -> Array:
        """Return values in place of the genes ``old``, which stand in ``columns``."""
        return uniform_genes(self.rng, genomes.low[columns], genomes.high[columns], old.dtype.kind != "f")

    @override
    def start_run(self) -> None:
        super().start_run()
        if isinstance(self.n, float) and self.n <= 1:
            self._refuse(f"takes the number of genes first: n must be an integer. Write probability={self.n}")
        check_integer(self, "n", optional=True)
        check_number(self, "probability_for_each", 0, 1, optional=True)
        check_callable(self, "cell_selector", "mut_val_getter", "success_checker")

    @property
    def _needs_bounds(self) -> bool:  # type: ignore[override]
        return self.mut_val_getter is None and type(self).new_values is VectorNPointMutation.new_values

    @override
    def check_genomes(self, genomes: Any) -> None:
        if isinstance(genomes, VectorGenomes) and self.cell_selector is None and (self.n or 0) > genomes.length:
            self._refuse(f"cannot choose n={self.n} distinct positions among {genomes.length} genes. Lower n")
        super().check_genomes(genomes)

    @override
    def _check_rules(self, genomes: VectorGenomes) -> None:
        if issubclass(genomes.individual_type, PermutationVector) or not self._has_own_values(genomes.individual_type):
            if self._needs_bounds and self._kinds is None and genomes.genes.dtype == object:
                self._refuse("cannot draw genes that are not numbers. Pass the gene_creator as its mut_val_getter")
            super()._check_rules(genomes)

    @override
    def vary_genes(self, genes: Array, genomes: VectorGenomes) -> Array:
        cells = self._cells(*genes.shape)
        mutants = genes.copy()
        mutants.put(cells, self.new_values(genes.take(cells), cells % genomes.length, genomes))
        return mutants

    @override
    def attempt_operator(self, payload: Any, attempt_num: int) -> tuple[bool, Any]:
        if not self._calls_back(type(payload[0])):
            return True, GeneticOperator.apply(self, payload)
        return self._try_callbacks(payload, len(payload))[0], payload

    @override
    def apply(self, individuals: Any) -> Any:
        if individuals and not (self._calls_back(type(individuals[0])) or self._overridden("attempt_operator")):
            return GeneticOperator.apply(self, individuals)  # it cannot fail, so it needs no trial copies
        return super().apply(individuals)

    @override
    def apply_batch(self, genomes: Any) -> Any:
        if self._calls_back(_class_of(genomes)):
            return GeneticOperator.apply_batch(self, genomes)
        return super().apply_batch(genomes)

    @override
    def _works_in_batches(self, genomes: Genomes) -> bool:
        # The other hooks, as defined here, serve the callbacks. Only a user's override should outrank the batch hook.
        hook, owner = chosen_hook(self, "apply_batch", "apply", "attempt_operator", "on_fail")
        return not self._calls_back(_class_of(genomes)) if is_ours(owner) else hook == "apply_batch"

    @override
    def _run_single_hook(self, individuals: list[Individual]) -> list[Individual]:
        if not self._calls_back(type(individuals[0])) or self._overridden("apply", "attempt_operator", "on_fail"):
            return super()._run_single_hook(individuals)
        # Choosing positions and checking bounds cost as much for one group as for all of them together.
        arity, waiting = self.arity, individuals
        for _ in range(self.attempts):
            passed = self._try_callbacks(waiting, arity)
            waiting = [vector for row, vector in enumerate(waiting) if not passed[row // arity]]
            if not waiting:
                break
        return individuals

    def _try_callbacks(self, vectors: Sequence[Any], arity: int) -> list[bool]:
        """Mutate in place, and tell for each group whether it was accepted. The others are put back as they were."""
        tried = {row: places for row, places in enumerate(self._places(vectors)) if len(places)}
        olds = {row: vectors[row].clone() for row in tried}
        for row, places in tried.items():
            mutant = vectors[row]
            for index, value in zip(places, self._values_for(mutant, places), strict=True):
                mutant.set_cell_value(index, value)
            mutant.set_fitness_not_evaluated()
        all_valid = not (tried and pack([vectors[row] for row in tried]).first_invalid())
        passed = [True] * (len(vectors) // arity)
        for row, old in olds.items():
            valid = all_valid or not pack([vectors[row]]).first_invalid()
            if not valid or (self.success_checker and not self.success_checker(old, vectors[row])):
                passed[row // arity] = False
        for row, old in olds.items():
            if not passed[row // arity]:
                vectors[row].__dict__ = old.__dict__
        return passed

    def _places(self, vectors: Sequence[Any]) -> list[list[int]]:
        if self.cell_selector is not None:
            return [self._selected_places(vector) for vector in vectors]
        sizes = [len(vector.vector) for vector in vectors]
        if len(set(sizes)) > 1:
            return [self._cells(1, size).tolist() for size in sizes]
        places: list[list[int]] = [[] for _ in vectors]
        for cell in self._cells(len(vectors), sizes[0]).tolist():
            places[cell // sizes[0]].append(cell % sizes[0])
        return places

    def _selected_places(self, vector: Any) -> list[int]:
        selected = self.cell_selector(vector)
        if not isinstance(selected, Iterable):
            raise bad_result(self, "cell_selector", "a list of positions", reprlib.repr(selected))
        places = list(selected)
        return [places[index] for index in successes(self.rng, len(places), self._chance(len(places))).tolist()]

    def _values_for(self, vector: Any, places: list[int]) -> list[Any]:
        if self.mut_val_getter is not None:
            return [self.mut_val_getter(vector, index) for index in places]
        if self._has_own_values(type(vector)):
            return [vector.get_random_number_in_bounds(index) for index in places]
        genomes: Any = pack([vector])
        return as_list(self.new_values(genomes.genes[0, places], np.array(places), genomes))

    def _overridden(self, *hooks: str) -> bool:
        return not is_ours(chosen_hook(self, *hooks)[1])

    def _has_own_values(self, cls: type) -> bool:
        """Tell whether the user's code supplies the new values."""
        draw = getattr(cls, "get_random_number_in_bounds", Vector.get_random_number_in_bounds)
        return self.mut_val_getter is not None or (
            draw is not Vector.get_random_number_in_bounds and self._needs_bounds
        )

    def _calls_back(self, cls: type) -> bool:
        return bool(self.cell_selector or self.success_checker or self._has_own_values(cls))

    def _chance(self, n_places: int) -> float:
        return 1 / (n_places or 1) if self.probability_for_each is None else self.probability_for_each

    def _cells(self, n_rows: int, length: int) -> Array:
        """Choose what to change, as positions in the flattened matrix."""
        n = min(self.n or length, length)
        chosen = successes(self.rng, n_rows * n, self._chance(n))
        if n == length:
            return chosen
        return chosen // n * length + distinct_below(self.rng, length, n_rows, n).ravel()[chosen]


class BitStringVectorNFlipMutation(VectorNPointMutation):
    """Picks ``n`` distinct bits and flips each with ``probability_for_each``. See `VectorNPointMutation`."""

    _kinds = "ui"

    def __init__(
        self,
        probability: float = 1.0,
        arity: int = 1,
        events: Events = None,
        probability_for_each: float | None = 0.2,
        n: int | None = 1,
    ) -> None:
        super().__init__(n, probability, arity, events=events, probability_for_each=probability_for_each)

    @override
    def _check_rules(self, genomes: VectorGenomes) -> None:
        super()._check_rules(genomes)
        if not genomes.ranges.binary:
            self._refuse(f"needs genes with bounds (0, 1), not {genomes.bounds}. Use IntVectorNPointMutation")

    @override
    def new_values(self, old: Array, columns: Array, genomes: VectorGenomes) -> Array:
        return old ^ 1


class BitStringVectorFlipMutation(BitStringVectorNFlipMutation):
    """Flips one bit. See `VectorNPointMutation`."""

    def __init__(self, probability: float = 1.0, arity: int = 1, events: Events = None) -> None:
        super().__init__(probability, arity, events, probability_for_each=1.0)


class IntVectorNPointMutation(VectorNPointMutation):
    """Draws ``n`` distinct integer genes anew within their bounds. See `VectorNPointMutation`."""

    _kinds = "ui"

    def __init__(self, probability: float = 1.0, arity: int = 1, events: Events = None, n: int | None = 1) -> None:
        super().__init__(n, probability, arity, events=events)


class IntVectorOnePointMutation(VectorNPointMutation):
    """Draws every integer gene anew with ``probability_for_each``. See `VectorNPointMutation`.

    With the chance ``creep``, such a gene takes a step up or down instead. Steps of every order of
    magnitude are about equally likely, so a wide range is searched both coarsely and finely.
    """

    creep: float = 0.0
    _kinds = "ui"
    _needs_bounds = True

    def __init__(
        self,
        probability: float = 0.5,
        arity: int = 1,
        events: Events = None,
        probability_for_each: float | None = 0.1,
        creep: float = 0.0,
    ) -> None:
        super().__init__(None, probability, arity, events=events, probability_for_each=probability_for_each)
        self.creep = creep

    @override
    def start_run(self) -> None:
        super().start_run()
        check_number(self, "creep", 0, 1)

    @override
    def new_values(self, old: Array, columns: Array, genomes: VectorGenomes) -> Array:
        drawn = super().new_values(old, columns, genomes)
        if not self.creep:
            return drawn
        # Part of the way to the drawn value, which keeps the step within bounds.
        way, (chances, scales) = drawn - old.astype(float), self.rng.random((2, len(old)))
        steps = np.copysign(np.abs(way) ** scales, way).astype(np.int64)
        return np.where((chances < self.creep) & (np.abs(steps) < np.abs(way)), old + steps, drawn)


class FloatVectorUniformNPointMutation(VectorNPointMutation):
    """Draws ``n`` distinct float genes anew within their bounds. See `VectorNPointMutation`."""

    _kinds = "f"

    def __init__(self, n: int | None = 1, probability: float = 1.0, arity: int = 1, events: Events = None) -> None:
        super().__init__(n, probability, arity, events=events)


class FloatVectorUniformOnePointMutation(FloatVectorUniformNPointMutation):
    """Draws one float gene anew within its bounds. See `VectorNPointMutation`."""

    def __init__(self, probability: float = 1.0, arity: int = 1, events: Events = None) -> None:
        super().__init__(1, probability, arity, events)


class FloatVectorGaussNPointMutation(VectorNPointMutation):
    """Adds normal noise of mean ``mu`` and deviation ``sigma`` to ``n`` distinct float genes.

    A step that leaves the bounds is drawn again, up to ``attempts`` draws in all, and then clipped.
    See `VectorNPointMutation` for the other parameters.
    """

    _kinds = "f"

    def __init__(
        self,
        n: int | None = 1,
        probability: float = 1.0,
        arity: int = 1,
        mu: float = 0.0,
        sigma: float = 1.0,
        events: Events = None,
        attempts: int = 5,
    ) -> None:
        super().__init__(n, probability, arity, events=events, attempts=attempts)
        self.mu = mu
        self.sigma = sigma

    @override
    def start_run(self) -> None:
        super().start_run()
        check_number(self, "mu")
        check_number(self, "sigma", 0)

    @override
    def new_values(self, old: Array, columns: Array, genomes: VectorGenomes) -> Array:
        new = old + self.rng.normal(self.mu, self.sigma, len(old))
        for _ in range(self.attempts - 1):
            outside = (clipped(new, genomes, columns) != new).nonzero()[0]
            if not len(outside):
                return new
            new[outside] = old[outside] + self.rng.normal(self.mu, self.sigma, len(outside))
        return clipped(new, genomes, columns)


class FloatVectorGaussOnePointMutation(FloatVectorGaussNPointMutation):
    """Adds normal noise to one float gene. See `FloatVectorGaussNPointMutation`."""

    def __init__(
        self,
        probability: float = 1.0,
        arity: int = 1,
        mu: float = 0.0,
        sigma: float = 1.0,
        events: Events = None,
        attempts: int = 5,
    ) -> None:
        super().__init__(1, probability, arity, mu, sigma, events, attempts)


class PolynomialMutation(VectorNPointMutation):
    """Deb's polynomial mutation of float genes: mostly small steps, scaled to the bounds and within them.

    Parameters
    ----------
    probability : float, default=1.0
        The chance that an individual is mutated.
    eta : float, default=20.0
        The larger it is, the smaller the steps.
    probability_for_each : float, optional
        The chance that one gene is changed. By default one over the length.
    """

    _kinds = "f"
    _needs_bounds = True

    def __init__(self, probability: float = 1.0, eta: float = 20.0, probability_for_each: float | None = None) -> None:
        super().__init__(None, probability, probability_for_each=probability_for_each)
        self.eta = eta

    @override
    def start_run(self) -> None:
        super().start_run()
        check_number(self, "eta", 0)

    @override
    def new_values(self, old: Array, columns: Array, genomes: VectorGenomes) -> Array:
        where = 0 if genomes.ranges.alike else columns
        low, high, power = genomes.low[where], genomes.high[where], self.eta + 1
        span = high - low + (high == low)
        draws = self.rng.random(len(old)) * 2 - 1
        behind = np.abs(np.where(draws < 0, high, low) - old) / span
        step = 1 - (1 - np.abs(draws) * (1 - behind**power)) ** (1 / power)
        return clipped(old + np.copysign(step, draws) * span, genomes, columns)

    @override
    def _has_own_values(self, cls: type) -> bool:
        return self.mut_val_getter is not None


def _class_of(genomes: Genomes) -> type:
    return genomes.individual_type if type(genomes) is VectorGenomes else type(genomes[0])


def uniform_genes(rng: np.random.Generator, low: Any, high: Any, integers: bool, shape: Any = None) -> Array:
    """Draw genes uniformly within bounds, both ends included for integers."""
    if integers:
        return np.asarray(rng.integers(low, high, shape, endpoint=True))
    return np.asarray(rng.uniform(low, high, shape))
