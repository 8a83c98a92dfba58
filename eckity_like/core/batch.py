"""Genomes together with their scores: all that selection, breeders and algorithms see."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.core.company import Company, InCompany
from eckity_like.core.fitness import Direction, NSGA2Fitness, SimpleFitness
from eckity_like.core.genomes import Genomes, pack
from eckity_like.core.individual import Individual, fitness_of
from eckity_like.core.ordering import fronts_and_crowding, no_worse, pareto_keys, sort_keys
from eckity_like.core.origins import after_edit, newcomers
from eckity_like.core.pareto import compromise, front_rows


class Batch:
    """Many individuals, as arrays.

    Parameters
    ----------
    genomes : Genomes
        Their genomes. They start out unevaluated.
    higher_is_better : bool or tuple of bool
        The direction of the fitness, or of each objective.
    fitness_type : type, default=SimpleFitness
        The class of the ``fitness`` that `individuals` attaches.

    Attributes
    ----------
    objectives : ndarray of shape (n, n_objectives)
        Pure fitness; NaN where not evaluated. It has one column until a score shows that there are more.
    evaluated : ndarray of bool
        Which rows have a score.
    details : dict of str to ndarray
        What else the evaluator reported, one row per individual, NaN where it reported nothing.
    company : Company or None
        In coevolution, whom the scores were or will be earned with.
    origins : ndarray of Origin or None
        Where each came from, if the run records its lineage. It is replaced, never edited.
    """

    company: Company | None = None
    origins: Array | None = None
    # By how much equality constraints may be missed and still rank as met.
    slack = 0.0
    # Whether `keys` were given by `ranked_by`, and so could not be worked out again.
    has_own_ranking = False

    def __init__(self, genomes: Genomes, higher_is_better: Direction, fitness_type: type = SimpleFitness) -> None:
        self.genomes = genomes
        self.higher_is_better = higher_is_better
        self.fitness_type = fitness_type
        self.objectives = np.empty((len(genomes), len(higher_is_better) if type(higher_is_better) is tuple else 1))
        self.objectives.fill(np.nan)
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
                batch.widen(np.size(fitness.fitness))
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
        """Augmented fitness, negated if need be so that lower is better. For one objective only."""
        if self.objectives.shape[1] > 1:
            raise ValueError("With several objectives there is no single cost. Use batch.keys or batch.cost_matrix.")
        costs = -self.objectives[:, 0] if self.higher_is_better else self.objectives[:, 0]
        penalty = self.genomes.size_penalty()
        return costs if penalty is None else costs + penalty

    @property
    def cost_matrix(self) -> Array:
        """What `costs` is, with a column for each objective."""
        costs, penalty = self.objectives, self.genomes.size_penalty()
        costs = costs if self.higher_is_better is False else np.where(self.higher_is_better, -costs, costs)
        return costs if penalty is None else costs + penalty[:, None]

    @property
    def violation(self) -> Array | None:
        """How far each is from feasible, less any slack, or None if the evaluator reports no constraints."""
        if "violation" not in self.details:
            return None
        violation = self.details["violation"]
        if self.slack:
            violation = violation - np.fmin(self.details.get("equality_violation", 0), self.slack)
        return np.asarray(np.fmax(violation, 0))

    @property
    def keys(self) -> Array:
        """A number for each individual, lower for better ones, equal for ties and never NaN.

        With several objectives, the order is by front and then by crowding distance.
        """
        if self._keys is None:
            if self.objectives.shape[1] == 1:
                self._keys = sort_keys(self.costs, self.violation)
            else:
                self._keys = pareto_keys(self.cost_matrix, self.violation)
        return self._keys

    def ranked_by(self, keys: Array) -> "Batch":
        """Return a batch of the same individuals whose `keys` are these, for a selection to go by."""
        batch = self._like(self.genomes, self.objectives, self.evaluated, self.details)
        batch._keys, batch.has_own_ranking = keys, True
        return batch

    def with_slack(self, slack: float) -> "Batch":
        """Return a view of these individuals that ranks them with so much slack in their equalities."""
        if slack == self.slack:
            return self
        view = self._like(self.genomes, self.objectives, self.evaluated, self.details)
        view.slack = slack
        return view

    def in_company(self, company: Company) -> "Batch":
        """Return these individuals, to be scored with ``company``. Scores from another company are dropped."""
        if company.equals(self.company):
            return self
        batch = Batch(self.genomes, self.higher_is_better, self.fitness_type)
        batch.company, batch.origins = company, self.origins
        return batch

    def as_scored(self) -> "Batch":
        """Return a view whose genomes are what the evaluator gets: in coevolution, with their company."""
        if self.company is None:
            return self
        view = self._like(InCompany(self.genomes, self.company), self.objectives, self.evaluated, self.details)
        view.company = None
        return view

    def no_worse_than(self, others: "Batch") -> Array:
        """Tell for each row whether it is at least as good, in every objective, as that row of ``others``."""
        mine, theirs = (0.0 if batch.violation is None else batch.violation for batch in (self, others))
        return no_worse(self.cost_matrix, mine, others.cost_matrix, theirs)

    def front_rows(self) -> Array:
        """Return the rows that no other dominates, one for each distinct score, best first in the first objective."""
        return front_rows(self.cost_matrix, self.violation)

    def best_row(self) -> int:
        """Return the row of the best individual: with several objectives, the compromise point of the front."""
        if self.objectives.shape[1] == 1:
            return int(self.keys.argmin())
        rows = self.front_rows()
        return int(rows[compromise(self.cost_matrix[rows])])

    def failed(self) -> Array:
        """Tell which rows have a NaN among their objectives."""
        return np.asarray(np.isnan(self.objectives).any(axis=1))

    def contenders(self) -> Array:
        """Tell which rows the ordering separates from the best by cost alone: not failed, and as feasible."""
        best, failed, violation = self.keys.argmin(), self.failed(), self.violation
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
        batch = self._like(self.genomes.take(rows), self.objectives.take(rows, axis=0), self.evaluated[rows], details)
        if self.origins is not None:
            batch.origins = self.origins[rows]
        return batch

    def concatenate(self, *others: "Batch") -> "Batch":
        """Return a new batch of these individuals followed by the others."""
        parts = (self, *others)
        details: dict[str, Array] = {}
        width, traced = 1, False
        for part in parts:
            details.update(part.details)
            width = max(width, part.objectives.shape[1])
            traced = traced or part.origins is not None
        for name, like in details.items():
            details[name] = np.concatenate([part._detail(name, like) for part in parts])
        batch = self._like(
            self.genomes.concatenate([other.genomes for other in others]),
            np.concatenate([widened(part.objectives, width) for part in parts]),
            np.concatenate([part.evaluated for part in parts]),
            details,
        )
        if traced:
            batch.origins = np.concatenate([newcomers(len(p)) if p.origins is None else p.origins for p in parts])
        return batch

    def record(self, rows: Array, objectives: Array, details: dict[str, Array]) -> None:
        """Store scores for ``rows``."""
        if objectives.shape[1] != self.objectives.shape[1]:
            self.widen(objectives.shape[1])
            objectives = widened(objectives, self.objectives.shape[1])
        if objectives.shape[1] == 1:
            self.objectives.put(rows, objectives)  # several times as fast
        else:
            self.objectives[rows] = objectives
        self.evaluated[rows] = True
        self._keys = None
        if details or self.details:
            for name in self.details.keys() - details.keys():
                self.details[name][rows] = np.nan
            self.record_details(rows, details)

    def widen(self, n_objectives: int) -> None:
        """Make room for so many objectives, if there is not yet."""
        if n_objectives > self.objectives.shape[1]:
            self.objectives, self._keys = widened(self.objectives, n_objectives), None

    def record_details(self, rows: Array, details: dict[str, Array]) -> None:
        """Store details for ``rows``."""
        for name, values in details.items():
            self.details[name] = stored = self._detail(name, values)
            stored[rows] = values
        self._keys = None

    def forget(self, rows: Array | slice) -> None:
        """Mark ``rows`` as not evaluated."""
        for index in range(self.objectives.shape[1]):
            self.objectives[:, index][rows] = np.nan
        self.evaluated[rows] = False
        self._keys = None

    def update_genomes(self, genomes: Genomes) -> None:
        """Replace the genomes, and forget the scores of those that would now score differently."""
        if genomes is not self.genomes:
            same = self.genomes.equivalent_rows(genomes)
            if np.count_nonzero(same):
                self.forget(~same)
            else:
                self.objectives.fill(np.nan)
                self.evaluated.fill(False)
                self._keys = None
            self.genomes = genomes

    def individuals(self, rows: Array | None = None) -> list[Any]:
        """Return private copies of all individuals, or of those at ``rows``, with their fitness."""
        individuals = list(self.genomes if rows is None else self.genomes.take(rows))
        rows = np.arange(len(self)) if rows is None else rows
        scores = zip(rows.tolist(), self.evaluated[rows].tolist(), self.scores(rows), strict=True)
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
        if self.origins is not None:
            for individual, origin in zip(individuals, self.origins[rows], strict=True):
                individual.fitness.lineage_id = origin.id
        if issubclass(cls, NSGA2Fitness) and len(rows):
            fronts, crowding, _ = fronts_and_crowding(self.cost_matrix, self.violation)
            for individual, front, room in zip(
                individuals, fronts[rows].tolist(), crowding[rows].tolist(), strict=True
            ):
                individual.fitness.front_rank, individual.fitness.crowding = front + 1, room
        return individuals

    def scores(self, rows: Array) -> list[Any]:
        """Return the pure fitness at ``rows`` as users see it: numbers, or tuples for several objectives."""
        if self.objectives.shape[1] == 1:
            return list(self.objectives[rows, 0].tolist())
        return list(map(tuple, self.objectives[rows].tolist()))

    def individual(self, row: int) -> Any:
        """Return a private copy of one individual, with its fitness."""
        return self.individuals(np.array([row]))[0]

    def absorb(self, individuals: Sequence[Individual]) -> "Batch":
        """Return a batch of individuals that have been in a user's hands.

        One keeps its score only if it still equals the row of this batch that it was copied from.
        """
        scores = list(map(fitness_of, individuals))
        rows = np.array([fitness._row for fitness in scores])
        is_ours = (rows >= 0) & (rows < len(self))
        known = is_ours & [fitness.fitness is not None for fitness in scores]
        batch = self.take(np.where(is_ours, rows, 0))
        genomes = self.genomes.repack(individuals)
        same = batch.genomes.equal_rows(genomes)
        known &= same & batch.evaluated
        if batch.origins is not None:
            batch.origins = np.where(same & is_ours, batch.origins, np.array(list(map(after_edit, scores)), object))
        batch.genomes = genomes
        kept = [scores[row].fitness for row in known.nonzero()[0].tolist()]
        batch.objectives[known] = np.reshape(kept, (len(kept), batch.objectives.shape[1]))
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
        if self.company is not None or self.slack or self.origins is not None:
            batch.company, batch.slack, batch.origins = self.company, self.slack, self.origins
        return batch


def widened(objectives: Array, width: int) -> Array:
    """Give scores ``width`` columns. Fewer can only be blanks or failures, for which a lone NaN or infinity does."""
    if objectives.shape[1] == width:
        return objectives
    if np.isfinite(objectives).any():
        raise ValueError(
            f"The evaluator returned {objectives.shape[1]} value(s) for an individual where {width} were expected. "
            "It must always return equally many, and as many as there are flags if higher_is_better is a list."
        )
    return np.full((len(objectives), width), np.nan)
