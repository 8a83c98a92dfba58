"""Genomes together with their scores: all that selection, breeders and algorithms see."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.core.fitness import SimpleFitness
from eckity_like.core.genomes import Genomes, pack
from eckity_like.core.individual import Individual, fitness_of
from eckity_like.core.ordering import sort_keys


class Batch:
    """Many individuals, as arrays.

    Parameters
    ----------
    genomes : Genomes
        Their genomes. They start out unevaluated.
    higher_is_better : bool
        The direction of the fitness.
    fitness_type : type, default=SimpleFitness
        The class of the ``fitness`` that `individuals` attaches.

    Attributes
    ----------
    objectives : ndarray of shape (n, n_objectives)
        Pure fitness; NaN where not evaluated.
    evaluated : ndarray of bool
        Which rows have a score.
    details : dict of str to ndarray
        What else the evaluator reported, one row per individual, NaN where it reported nothing.
    """

    def __init__(self, genomes: Genomes, higher_is_better: bool, fitness_type: type = SimpleFitness) -> None:
        self.genomes = genomes
        self.higher_is_better = higher_is_better
        self.fitness_type = fitness_type
        self.objectives = np.full((len(genomes), 1), np.nan)
        self.evaluated = np.zeros(len(genomes), bool)
        self.details: dict[str, Array] = {}
        self._keys: Array | None = None

    @classmethod
    def from_individuals(cls, individuals: Sequence[Individual]) -> "Batch":
        """Pack individuals, taking their fitness on trust."""
        first = individuals[0].fitness
        batch = cls(pack(individuals), first.higher_is_better, type(first))
        for row, individual in enumerate(individuals):
            fitness = individual.fitness
            if fitness.is_fitness_evaluated():
                batch.objectives[row] = fitness.fitness
                batch.evaluated[row] = True
                if fitness.details:
                    batch.record_details(np.array([row]), {k: np.array([v]) for k, v in fitness.details.items()})
        return batch

    def __len__(self) -> int:
        return len(self.evaluated)

    def __repr__(self) -> str:
        return f"<Batch of {len(self)}, {np.count_nonzero(self.evaluated)} evaluated>"

    @property
    def costs(self) -> Array:
        """Augmented fitness, negated if need be so that lower is better."""
        costs = -self.objectives[:, 0] if self.higher_is_better else self.objectives[:, 0]
        penalty = self.genomes.size_penalty()
        return costs if penalty is None else costs + penalty

    @property
    def violation(self) -> Array | None:
        """How far each is from feasible, or None if the evaluator reports no constraints."""
        return np.fmax(self.details["violation"], 0) if "violation" in self.details else None

    @property
    def keys(self) -> Array:
        """A number for each individual, lower for better ones, equal for ties and never NaN."""
        if self._keys is None:
            self._keys = sort_keys(self.costs, self.violation)
        return self._keys

    def contenders(self) -> Array:
        """Tell which rows the ordering separates from the best by cost alone: not failed, and as feasible."""
        best, failed, violation = self.keys.argmin(), np.isnan(self.costs), self.violation
        return np.asarray(
            (failed == failed[best]) & (violation is None or failed[best] or violation == violation[best])
        )

    def best_rows(self, count: int, rng: np.random.Generator) -> Array:
        """Return the rows of the best ``count``, or all if there are fewer, best first, with ties broken by ``rng``."""
        keys = self.keys
        ordered = keys.copy()
        ordered.sort()
        rows = (keys <= ordered[min(count, len(keys)) - 1]).nonzero()[0]
        rng.shuffle(rows)
        return rows[keys[rows].argsort(kind="stable")[:count]]

    def standing(self, row: int | np.integer) -> tuple[float, float]:
        """Return one individual's cost and violation, by which it compares with those of other batches."""
        cost, penalty = self.objectives.item(row, 0), self.genomes.size_penalty()
        violation = max(0.0, self.details["violation"].item(row)) if "violation" in self.details else 0.0
        return (-cost if self.higher_is_better else cost) + (0.0 if penalty is None else penalty.item(row)), violation

    def take(self, rows: Array) -> "Batch":
        """Return a new batch of the individuals at ``rows``, which may repeat."""
        details = {name: values.take(rows, axis=0) for name, values in self.details.items()} if self.details else {}
        return self._like(self.genomes.take(rows), self.objectives.take(rows, axis=0), self.evaluated[rows], details)

    def concatenate(self, *others: "Batch") -> "Batch":
        """Return a new batch of these individuals followed by the others."""
        parts = (self, *others)
        samples = {name: values for part in parts for name, values in part.details.items()}
        return self._like(
            self.genomes.concatenate([other.genomes for other in others]),
            np.concatenate([part.objectives for part in parts]),
            np.concatenate([part.evaluated for part in parts]),
            {name: np.concatenate([part._detail(name, like) for part in parts]) for name, like in samples.items()},
        )

    def record(self, rows: Array, objectives: Array, details: dict[str, Array]) -> None:
        """Store scores for ``rows``."""
        self.objectives.put(rows, objectives)
        self.evaluated[rows] = True
        self._keys = None
        if details or self.details:
            for name in self.details.keys() - details.keys():
                self.details[name][rows] = np.nan
            self.record_details(rows, details)

    def record_details(self, rows: Array, details: dict[str, Array]) -> None:
        """Store details for ``rows``."""
        for name, values in details.items():
            self.details[name] = stored = self._detail(name, values)
            stored[rows] = values
        self._keys = None

    def forget(self, rows: Array | slice) -> None:
        """Mark ``rows`` as not evaluated."""
        self.objectives[:, 0][rows] = np.nan
        self.evaluated[rows] = False
        self._keys = None

    def update_genomes(self, genomes: Genomes) -> None:
        """Replace the genomes, and forget the scores of those that differ."""
        if genomes is not self.genomes:
            self.forget(~self.genomes.equal_rows(genomes))
            self.genomes = genomes

    def individuals(self, rows: Array | None = None) -> list[Any]:
        """Return private copies of all individuals, or of those at ``rows``, with their fitness."""
        individuals = list(self.genomes if rows is None else self.genomes.take(rows))
        rows = np.arange(len(self)) if rows is None else rows
        scores = zip(rows.tolist(), self.evaluated[rows].tolist(), self.objectives[rows, 0].tolist(), strict=True)
        details = [(name, values[rows]) for name, values in self.details.items()]
        cls, direction = self.fitness_type, self.higher_is_better
        # A subclass's constructor may set attributes of its own.
        plain = cls.__init__ is SimpleFitness.__init__  # type: ignore[misc]
        for index, (row, evaluated, score) in enumerate(scores):
            fitness: Any = object.__new__(cls) if plain else cls(higher_is_better=direction)
            fitness.fitness = score if evaluated else None
            fitness.higher_is_better = direction
            fitness._row = row
            if details and evaluated:
                fitness.details = {name: values[index] for name, values in details}
            individuals[index].fitness = fitness
        return individuals

    def individual(self, row: int) -> Any:
        """Return a private copy of one individual, with its fitness."""
        return self.individuals(np.array([row]))[0]

    def absorb(self, individuals: Sequence[Individual]) -> "Batch":
        """Return a batch of individuals that have been in a user's hands.

        One keeps its score only if it still equals the row of this batch that it was copied from.
        """
        scores = list(map(fitness_of, individuals))
        rows = np.array([fitness._row for fitness in scores])
        known = (rows >= 0) & (rows < len(self)) & [fitness.fitness is not None for fitness in scores]
        batch = self.take(np.where(known, rows, 0))
        genomes = self.genomes.repack(individuals)
        known &= batch.genomes.equal_rows(genomes) & batch.evaluated
        batch.genomes = genomes
        batch.objectives[known, 0] = [scores[row].fitness for row in known.nonzero()[0].tolist()]
        batch.forget(~known)
        return batch

    def _detail(self, name: str, like: Array) -> Array:
        values = self.details.get(name)
        if values is None:
            return np.full((len(self), *like.shape[1:]), np.nan)
        if values.shape[1:] != like.shape[1:]:
            raise ValueError(
                f"The evaluator reported {name} of shapes {values.shape[1:]} and {like.shape[1:]}. "
                "It must have one shape for all individuals."
            )
        return values

    def _like(self, genomes: Genomes, objectives: Array, evaluated: Array, details: dict[str, Array]) -> "Batch":
        batch = object.__new__(Batch)
        batch.genomes, batch.objectives, batch.evaluated, batch.details = genomes, objectives, evaluated, details
        batch.higher_is_better, batch.fitness_type, batch._keys = self.higher_is_better, self.fitness_type, None
        return batch
