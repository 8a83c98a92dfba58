"""EyAL (Segal and Sipper, 2022): novelty search and a genetic algorithm that share one population."""

from collections.abc import Mapping, Sequence
from typing import Unpack

from overrides import override

from eckity_like.algorithms.novelty import NoveltySearch
from eckity_like.algorithms.novelty_measure import Novelty
from eckity_like.core.batch import Batch
from eckity_like.core.checks import check_number, refuse
from eckity_like.core.component import Component, with_wrapped
from eckity_like.core.options import RunOptions
from eckity_like.core.ordering import beats
from eckity_like.core.population import Population
from eckity_like.core.selection import SelectionMethod
from eckity_like.core.subpopulation import Subpopulation


class EyAL(NoveltySearch):
    """Breeds some children from the novel and the rest from the fit, and explores more while the best stands still.

    The evaluator returns ``Evaluation(fitness, behaviour=...)``. ``history_`` has the ``exploration_share``.

    Parameters
    ----------
    population : Subpopulation
        Any genome. Its default selection takes the top fifth.
    explorer, exploiter : SelectionMethod, optional
        What chooses parents by novelty, and what chooses them by fitness. By default the subpopulation's selection.
    novelty : Novelty, optional
        The measure that the explorer goes by. By default ``Novelty()``.
    exploration_share : float, default=0.5
        The explorer's share of the children at the start.
    growth, decay : float, default=0.1
        What that share gains after a generation without a new best, and loses after one with a new best.
    **options
        The run keywords of `Algorithm`.

    Examples
    --------
    >>> import eckity_like as ek
    >>> algo = EyAL(ek.Subpopulation(ek.Maze()), max_generation=100, random_seed=0).evolve()
    >>> algo.best_of_run_.get_pure_fitness()
    0.0
    """

    checkpointed_attributes = ("_share", "_record")

    def __init__(
        self,
        population: Subpopulation | Sequence[Subpopulation] | Population,
        *,
        explorer: SelectionMethod | None = None,
        exploiter: SelectionMethod | None = None,
        novelty: Novelty | None = None,
        exploration_share: float = 0.5,
        growth: float = 0.1,
        decay: float = 0.1,
        **options: Unpack[RunOptions],
    ) -> None:
        super().__init__(population, novelty=novelty, **options)
        self.explorer = explorer
        self.exploiter = exploiter
        self.exploration_share = exploration_share
        self.growth = growth
        self.decay = decay

    @override
    def start_search(self) -> None:
        for name in ("exploration_share", "growth", "decay"):
            check_number(self, name, 0, 1)
        for name in ("explorer", "exploiter"):
            if (selection := getattr(self, name)) is not None:
                if not isinstance(selection, SelectionMethod):
                    refuse(self, name, "a selection, such as TournamentSelection()", selection)
                selection.start_run()
        super().start_search()
        subpopulation = self._subpopulation
        if self.explorer and self.exploiter and subpopulation.selection_methods is not None:
            wanted = "left out, as EyAL has both an explorer and an exploiter"
            refuse(subpopulation, "selection_methods", wanted, subpopulation.selection_methods)
        if self.exploiter and self.exploiter.needs_case_errors and subpopulation.evaluator is not None:
            for part in with_wrapped(subpopulation.active_evaluator):
                part.report_case_errors = True
        self._share = float(self.exploration_share)
        # The cost and violation of the best so far.
        self._record: tuple[float, float] | None = None

    @override
    def start_from(self, populations: Sequence[Batch]) -> None:
        super().start_from(populations)
        self._adapt(is_progress=False)

    @override
    def search_components(self) -> list[Component]:
        return [*super().search_components(), *filter(None, (self.explorer, self.exploiter))]

    @override
    def accept(self, contenders: Sequence[Batch]) -> Sequence[Batch]:
        super().accept(contenders)
        # Under noise some lucky child nearly always beats the elite, but seldom the record.
        record, best = _best_standing(self._subpopulation.batch), _best_standing(contenders[0])
        if self._record is not None and beats(*self._record, *record):
            record = self._record
        self._adapt(is_progress := beats(*best, *record))
        self._record = best if is_progress else record
        return contenders

    @override
    def before_rescoring(self, subpopulation: Subpopulation) -> None:
        self._record = None

    @override
    def history_figures(self, populations: Sequence[Batch]) -> Mapping[str, float]:
        return {"exploration_share": self._share}

    @override
    def _novelty_selections(self) -> list[SelectionMethod]:
        return [self.explorer] if self.explorer else super()._novelty_selections()

    @override
    def _offspring(self, count: int) -> list[Batch]:
        n_explorers = round(self._share * count)
        niches = (n_explorers, self.explorer, True), (count - n_explorers, self.exploiter, False)
        return [self._breed(*niche) for niche in niches if niche[0]]

    def _adapt(self, is_progress: bool) -> None:
        self._share = float(min(1, max(0, round(self._share + (-self.decay if is_progress else self.growth), 12))))


def _best_standing(batch: Batch) -> tuple[float, float]:
    return batch.standing(batch.with_slack(0).best_row())
