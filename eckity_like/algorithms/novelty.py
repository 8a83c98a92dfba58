"""Novelty search (Lehman and Stanley, 2011), on any genome."""

import reprlib
from collections.abc import Sequence
from typing import Unpack

import numpy as np
from overrides import override

from eckity_like.algorithms.behaviours import behaviours_of, usable_behaviours
from eckity_like.algorithms.novelty_measure import Novelty
from eckity_like.core.algorithm import Algorithm
from eckity_like.core.arrays import Array, as_floats
from eckity_like.core.batch import Batch
from eckity_like.core.checks import refuse
from eckity_like.core.component import Component, bad_result
from eckity_like.core.options import RunOptions
from eckity_like.core.ordering import sort_keys
from eckity_like.core.population import Population
from eckity_like.core.selection import SelectionMethod
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.selection.ranked import TruncationSelection


class NoveltySearch(Algorithm):
    """Breeds from those who behave least like the others. The fitness only chooses the elites and the result.

    The evaluator returns ``Evaluation(fitness, behaviour=...)``.

    Parameters
    ----------
    population : Subpopulation
        Any genome. Its selection sees novelty in place of fitness, and by default takes the top fifth.
    novelty : Novelty, optional
        The measure, with its archive. By default ``Novelty()``.
    **options
        The run keywords of `Algorithm`.

    Examples
    --------
    >>> import eckity_like as ek
    >>> algo = NoveltySearch(ek.Subpopulation(ek.Maze()), max_generation=100, random_seed=0).evolve()
    >>> algo.best_of_run_.get_pure_fitness()
    0.0
    """

    several_subpopulations = False
    stops_when_solved = True

    def __init__(
        self,
        population: Subpopulation | Sequence[Subpopulation] | Population,
        *,
        novelty: Novelty | None = None,
        **options: Unpack[RunOptions],
    ) -> None:
        super().__init__(population, **options)
        self.novelty = novelty

    @property
    def archive_(self) -> Array:
        """The archived behaviours, one in each row."""
        if self._host is None:
            self._shown_run("archive_")
        return self._measure.archive.copy()

    @override
    def default_selection(self) -> SelectionMethod | None:
        return TruncationSelection(0.2)

    @override
    def start_search(self) -> None:
        self._subpopulation = self.population.sub_populations[0]
        self._measure = Novelty() if self.novelty is None else self.novelty
        if not isinstance(self._measure, Novelty):
            refuse(self, "novelty", "a Novelty object, such as Novelty(k=10)", self.novelty)
        self._measure.start_run()
        for selection in self._novelty_selections():
            if selection.needs_case_errors:
                raise ValueError(
                    f"{type(self).__name__}: {type(selection).__name__} goes by case errors, so it cannot select "
                    "for novelty. Use a selection such as TournamentSelection there."
                )

    @override
    def start_from(self, populations: Sequence[Batch]) -> None:
        behaviours_of(populations[0])

    @override
    def search_components(self) -> list[Component]:
        return [*super().search_components(), self._measure]

    @override
    def propose(self) -> Sequence[Batch | None]:
        subpopulation = self._subpopulation
        parents = subpopulation.batch
        n_elite = min(subpopulation.n_elite, len(parents))
        parts = [parents.take(parents.best_rows(n_elite, self.rng))] if n_elite else []
        parts += self._offspring(subpopulation.population_size - n_elite)
        return [parts[0].concatenate(*parts[1:])]

    @override
    def accept(self, contenders: Sequence[Batch]) -> Sequence[Batch]:
        behaviours_of(contenders[0])
        # Archiving those who leave keeps the living from being their own neighbours.
        behaviours, _ = usable_behaviours(self._subpopulation.batch)
        if len(behaviours):
            self._measure.remember(behaviours)
        return contenders

    @override
    def doubt_about_result(self) -> str | None:
        if len(usable_behaviours(self._subpopulation.unedited_batch)[1]):
            return None
        return "No individual of the last generation had a finite behaviour, so none was novel. Check the evaluator."

    @override
    def _default_part(self, name: str) -> Novelty | None:
        return Novelty() if name == "novelty" else None

    def _novelty_selections(self) -> list[SelectionMethod]:
        return [selection for selection, _ in self._subpopulation.get_selection_methods()]

    def _offspring(self, count: int) -> list[Batch]:
        return [self._breed(count, None, by_novelty=True)] if count else []

    def _breed(self, count: int, selection: SelectionMethod | None, by_novelty: bool) -> Batch:
        """Return children of the parents that a selection, or else the subpopulation's, chooses."""
        subpopulation = self._subpopulation
        population, size = subpopulation.batch, count + -count % subpopulation.group_size()
        among = self._scored_by_novelty(population) if by_novelty else population
        parents = selection.select_batch(among, size) if selection else subpopulation.select_parents(size, among)
        if by_novelty:
            # A child that no operator changes must keep its fitness, not its novelty.
            chosen, parents = parents.genomes, population.take(parents.details["row"].astype(np.intp))
            parents.update_genomes(chosen)
        children = subpopulation.vary(parents)
        return children if size == count else children.take(np.arange(count))

    def _scored_by_novelty(self, population: Batch) -> Batch:
        """Return the population with novelty as its fitness, which is how any selection can go by it."""
        behaviours, usable = usable_behaviours(population)
        novelty, rows = np.full(len(population), np.nan), np.arange(len(population))
        if count := len(usable):
            scores = as_floats(result := self._measure.score(behaviours))
            if scores is None or scores.shape != (count,):
                raise bad_result(self._measure, "score", f"{count} numbers, one per row", reprlib.repr(result))
            novelty[usable] = scores
        view = Batch(population.genomes, True)
        view.slack = population.slack
        view.record(rows, novelty[:, None], {**population.details, "row": rows})
        # A size penalty is in the units of the fitness, so it stays out of this ranking.
        return view.ranked_by(sort_keys(-novelty, population.violation))
