"""Crossover and mutation: the base classes, and running a sequence of them."""

import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.checks import check_integer, check_number
from eckity_like.core.component import (
    Component,
    bad_result,
    check_parameters,
    chosen_hook,
    require_hook,
    runs_user_code,
)
from eckity_like.core.genomes import Genomes, pack
from eckity_like.core.individual import Individual
from eckity_like.core.origins import after_operator


class _Default(int):
    """An integer with an identity of its own."""


# Their identity tells these defaults from a 1 that was passed.
_ALWAYS, _ALONE = float("1"), _Default(1)


class GeneticOperator(Component):
    """Changes individuals. Override `apply` or `apply_batch`.

    The framework draws the probability, hands the hook private copies and clears the fitness of
    whatever changed.

    Parameters
    ----------
    probability : float, default=1.0
        The chance that one group is operated on.
    arity : int, default=1
        The number of individuals in a group.
    events : list of str, optional
        Names of further events that it may publish.

    Attributes
    ----------
    repairs : bool
        Set it to have the operator applied to the first generation and to a local search's neighbours too.
    """

    probability: float = 1.0
    arity: int = 1
    repairs: bool = False
    # Set by a run that records its lineage.
    _lineage_name: str | None = None

    def __init__(self, probability: float = _ALWAYS, arity: int = _ALONE, events: Sequence[str] | None = None) -> None:
        super().__init__(events)
        # An argument that is left out must not undo what a subclass states as a class attribute.
        self.probability = type(self).probability if probability is _ALWAYS else probability
        self.arity = type(self).arity if arity is _ALONE else arity

    def apply(self, individuals: Any) -> Any:
        """Edit or replace one group of ``arity`` individuals, and return the group."""
        check_parameters(self)
        if not individuals or len(individuals) % self.arity:
            raise ValueError(f"{type(self).__name__} works on {self.arity} individuals, not {len(individuals)}.")
        before = pack(individuals)
        self.check_genomes(before)
        after = self._run_batch_hook(before)
        after.write_into(individuals)
        _forget_changed(individuals, before, after)
        return individuals

    def apply_batch(self, genomes: Any) -> Any:
        """Operate on every group at once.

        Parameters
        ----------
        genomes : Genomes
            The groups that won the probability draw, each in ``arity`` consecutive rows.

        Returns
        -------
        Genomes, list of Individual, or a matrix for vectors
            As many as were given.
        """
        require_hook(self, GeneticOperator, "apply", "apply_batch")
        return genomes.repack(self._run_single_hook(list(genomes)))

    def check_genomes(self, genomes: Any) -> None:
        """Raise if this operator cannot keep such genomes valid. Called when the run starts."""

    def apply_operator(self, individuals: Sequence[Individual]) -> Sequence[Individual]:
        """Draw the probability and `apply` to one group, for breeders that work on lists."""
        if len(individuals) < self.arity or self.rng.random() >= self.probability:
            return individuals
        before = pack([individual.clone() for individual in individuals])
        results = self._run_single_hook(list(individuals))
        _forget_changed(results, before, before.repack(results))
        return results

    def inner_operators(self) -> Sequence["GeneticOperator"]:
        """Return the operators that this one applies, whose state belongs in a checkpoint too."""
        inner = vars(self).get("operators", ())
        return [o for o in (inner if isinstance(inner, (list, tuple)) else [inner]) if isinstance(o, GeneticOperator)]

    def get_operator_arity(self) -> int:
        """Return the number of individuals in a group."""
        return self.arity

    @override
    def start_run(self) -> None:
        require_hook(self, GeneticOperator, "apply", "apply_batch")
        check_number(self, "probability", 0, 1)
        check_integer(self, "arity")

    def _draw_rows(self, size: int) -> Array:
        """Draw the groups to operate on. Individuals left over from the last whole group pass unchanged."""
        draws = self.rng.random(size // self.arity)
        if self.probability == 1:
            return np.arange(size - size % self.arity)
        drawn = draws < self.probability
        return (drawn.repeat(self.arity) if self.arity > 1 else drawn).nonzero()[0]

    def _works_in_batches(self, genomes: Genomes) -> bool:
        return chosen_hook(self, "apply_batch", "apply")[0] == "apply_batch"

    def _trace(self, origins: Array, before: Genomes, after: Genomes) -> Array:
        """Return the origins of the groups that this operator has just worked on."""
        name = self._lineage_name or type(self).__name__
        return after_operator(origins, ~before.equal_rows(after), self.arity, name)

    def _run_and_trace(self, before: Genomes, origins: Array) -> tuple[Genomes, Array]:
        after = self._run_batch_hook(before)
        return after, self._trace(origins, before, after)

    def _run_batch_hook(self, before: Genomes) -> Genomes:
        result = self.apply_batch(before)
        after = result if type(result) is type(before) else before.coerce(result)
        if after is None or len(after) != len(before):
            got = f"shape {result.shape}" if isinstance(result, np.ndarray) else reprlib.repr(result)
            raise bad_result(self, "apply_batch", f"{len(before)} genomes like those it was given", got)
        return after

    def _run_single_hook(self, individuals: list[Individual]) -> list[Individual]:
        apply, arity = self.apply, self.arity
        results: list[Individual] = []
        for start in range(0, len(individuals), arity):
            try:
                group = apply(individuals[start : start + arity])
            except Exception as error:
                hint = " A crossover needs arity=2." * (arity == 1 and isinstance(error, ValueError | IndexError))
                error.add_note(f"Raised while {type(self).__name__} worked on a list of {arity} individual(s).{hint}")
                raise
            if not isinstance(group, (list, tuple)) or len(group) != arity or isinstance(group, Individual):
                raise bad_result(self, "apply", f"a list of {arity} individual(s)", reprlib.repr(group))
            results += group
        for kind in set(map(type, results)):
            if not issubclass(kind, Individual):
                raise bad_result(self, "apply", "Individual objects", f"a {kind.__name__}")
        return results


class FailableOperator(GeneticOperator):
    """An operator that may need several tries. Override `attempt_operator`, and `on_fail` if you like.

    Parameters
    ----------
    probability, arity, events
        As in `GeneticOperator`.
    attempts : int, default=5
        The most tries on one group. Each starts from the group as it was given.
    """

    attempts: int = 5

    def __init__(
        self, probability: float = _ALWAYS, arity: int = _ALONE, events: Sequence[str] | None = None, attempts: int = 5
    ) -> None:
        super().__init__(probability, arity, events)
        self.attempts = attempts

    def attempt_operator(self, payload: Any, attempt_num: int) -> tuple[bool, Any]:
        """Try once on the group ``payload``, and return ``(succeeded, group)``."""
        raise self._missing_hook()

    def on_fail(self, payload: Any) -> Any:
        """Return the group to use when every try failed. By default, or given None, it is ``payload``."""
        return payload

    @override
    def apply(self, individuals: Any) -> Any:
        for attempt_num in range(self.attempts):
            trial = [individual.clone() for individual in individuals]
            outcome = self.attempt_operator(trial, attempt_num)
            if not (isinstance(outcome, tuple) and len(outcome) == 2 and np.isscalar(outcome[0])):
                raise bad_result(self, "attempt_operator", "(succeeded, individuals)", reprlib.repr(outcome))
            if outcome[0]:
                return _moved_into(individuals, trial, outcome[1])
        fallback = self.on_fail(individuals)
        return individuals if fallback is None else fallback

    @override
    def start_run(self) -> None:
        super().start_run()
        check_integer(self, "attempts")
        if chosen_hook(self, "attempt_operator", "apply", "apply_batch")[1] is FailableOperator:
            raise self._missing_hook()

    @override
    def _works_in_batches(self, genomes: Genomes) -> bool:
        return chosen_hook(self, "apply_batch", "apply", "attempt_operator", "on_fail")[0] == "apply_batch"

    def _missing_hook(self) -> TypeError:
        return TypeError(f"{type(self).__name__} must define attempt_operator().")


def _forget_changed(individuals: Sequence[Individual], before: Genomes, after: Genomes) -> None:
    for individual, same in zip(individuals, before.equal_rows(after).tolist(), strict=True):
        if not same:
            individual.set_fitness_not_evaluated()


def _moved_into(originals: Sequence[Individual], trial: list[Individual], result: Any) -> Any:
    """Make a successful try on copies look like an edit in place, for callers that ignore the result."""
    if result is not trial or list(map(type, trial)) != list(map(type, originals)):
        return result
    if any(hasattr(kind, "__slots__") or kind.__new__ is not object.__new__ for kind in map(type, trial)):
        return result
    for original, edited in zip(originals, trial, strict=True):
        original.__dict__ = edited.__dict__
    return originals


def vary(batch: Batch, operators: Sequence[GeneticOperator]) -> Batch:
    """Apply operators one after another to a batch that the caller owns, and return it.

    A user's operator may break the genome's rules if the next, also a user's, repairs the damage.
    """
    size, genomes, culprit = len(batch), batch.genomes, None
    origins = None if batch.origins is None else batch.origins.copy()
    for index, operator in enumerate(operators):
        rows = operator._draw_rows(size)
        if len(rows):
            before = genomes if len(rows) == size else genomes.take(rows)
            if not operator._works_in_batches(before):
                if type(operator).apply_operator is not GeneticOperator.apply_operator:
                    raise TypeError(f"{type(operator).__name__}.apply_operator() is not a hook. Override apply() only.")
                batch.update_genomes(genomes)  # the hook may look at the fitness
                after = before.repack(operator._run_single_hook(batch.individuals(rows)))
                if origins is not None:
                    origins[rows] = operator._trace(origins[rows], before, after)
            elif origins is None:
                after = operator._run_batch_hook(before)
            else:
                after, origins[rows] = operator._run_and_trace(before, origins[rows])
            genomes = after if len(rows) == size else genomes.put(rows, after)
        if runs_user_code(operator):
            invalid = genomes.first_invalid()
            culprit = (culprit or operator) if invalid else None
            if invalid and not any(map(runs_user_code, operators[index + 1 : index + 2])):
                hook, _ = chosen_hook(culprit, "apply_batch", "apply", "attempt_operator")
                raise ValueError(
                    f"{type(culprit).__name__}.{hook}() made an invalid individual: {invalid[1]}. "
                    "Keep individuals valid there, or follow it with an operator that repairs them."
                )
    batch.update_genomes(genomes)
    batch.origins = origins
    return batch
