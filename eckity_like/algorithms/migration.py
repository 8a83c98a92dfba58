"""Moving individuals between subpopulations: who leaves, what they keep, and whom they replace."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from eckity_like.algorithms.size_archive import SizeArchiveBreeder
from eckity_like.core.algorithm import Algorithm
from eckity_like.core.batch import Batch
from eckity_like.core.copying import same_value
from eckity_like.core.genomes import Genomes
from eckity_like.core.operator import vary
from eckity_like.core.subpopulation import Subpopulation


def can_exchange(one: Genomes, other: Genomes) -> bool:
    """Tell whether two kinds of genome have the same rules."""
    mine, theirs = (
        {name: _as_lists(rule) for name, rule in genomes.rules().items()}
        # A choice equals only itself, unless it says what makes another as good: each island builds its own network.
        | {"": [getattr(choice, "_outline", choice) for choice in genomes.choices]}
        for genomes in (one, other)
    )
    return same_value(mine, theirs)


def scores_everyone(subpopulation: Subpopulation) -> bool:
    """Tell whether newcomers can only be scored together with the residents."""
    return bool(getattr(subpopulation.evaluator, "depends_on_population", False))


def emigrants(population: Batch, count: int, rng: np.random.Generator) -> Batch:
    """Return copies of the best, or of random members of the front: its best ranked are always its two ends."""
    if population.objectives.shape[1] > 1:
        return population.take(rng.permutation(population.front_rows())[:count])
    return population.take(population.best_rows(count, rng))


def arrivals(home: Subpopulation, parties: Sequence[tuple[Subpopulation, Batch]]) -> Batch | None:
    """Return those from each origin who are valid and new at ``home``, with the scores that hold there."""
    residents = home.batch
    first, *others = (_naturalised(party, origin, home) for origin, party in parties)
    everyone = residents.concatenate(first, *others)
    genomes = everyone.genomes

    def is_welcome(row: int) -> bool:
        is_known = genomes.take(np.arange(row)).equal_rows(genomes.take(np.full(row, row))).any()
        return not is_known and genomes.take(np.array([row])).first_invalid() is None

    rows = list(filter(is_welcome, range(len(residents), len(everyone))))
    repairs = [operator for operator in home.get_operators_sequence() if operator.repairs]
    return vary(everyone.take(np.array(rows)), repairs) if rows else None


def admit(island: Algorithm, contenders: Batch) -> Batch:
    """Return an island's population with scored newcomers in the rows of worse residents.

    The others keep their rows, which a swarm's particles and MOEA/D's directions go by.
    """
    (home,) = island.population.sub_populations
    size = len(home.batch)
    everyone = contenders if scores_everyone(home) else home.batch.concatenate(contenders)
    if isinstance(archive := getattr(island, "breeder", None), SizeArchiveBreeder):
        return archive.choose_survivors(home, everyone)  # its worst are its smallest trees, which it must keep
    order, rows = everyone.keys.argsort(kind="stable"), np.arange(size)
    staying, leaving = order[:size], order[size:]
    rows[leaving[leaving < size]] = staying[staying >= size]
    return everyone.take(rows)


def _naturalised(party: Batch, origin: Subpopulation, home: Subpopulation) -> Batch:
    like = home.batch
    batch = Batch(like.genomes.repack(list(party.genomes)), like.higher_is_better, like.fitness_type)
    batch.origins = party.origins
    if origin.evaluator is home.evaluator and _constraints(origin) == _constraints(home):
        # A score that local search lent to a genome is not that genome's.
        own = party.details.get("learned", np.zeros(len(party))) != 1
        rows = (own & batch.genomes.equal_rows(party.genomes)).nonzero()[0]
        batch.record(rows, party.objectives[rows], {name: values[rows] for name, values in party.details.items()})
    return batch


def _constraints(subpopulation: Subpopulation) -> list[int]:
    given = [] if subpopulation.constraints is None else subpopulation.constraints
    return list(map(id, given if isinstance(given, (list, tuple)) else [given]))


def _as_lists(rule: Any) -> Any:
    """Make bounds compare by value, however they were written."""
    rule = rule.tolist() if isinstance(rule, np.ndarray) else rule
    return list(map(_as_lists, rule)) if isinstance(rule, (list, tuple)) else rule
