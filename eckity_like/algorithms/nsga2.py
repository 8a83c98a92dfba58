"""NSGA-II (Deb, Pratap, Agarwal and Meyarivan, 2002)."""

from collections.abc import Sequence
from typing import Unpack

from overrides import override

from eckity_like.algorithms.breeders import MuPlusLambdaBreeder
from eckity_like.algorithms.indicators import Indicator
from eckity_like.algorithms.multi_objective import MultiObjectiveAlgorithm
from eckity_like.algorithms.simple_evolution import SimpleEvolution
from eckity_like.core.batch import Batch
from eckity_like.core.breeder import Breeder
from eckity_like.core.options import OptionsButStatistics
from eckity_like.core.ordering import pareto_keys
from eckity_like.core.population import Population
from eckity_like.core.selection import SelectionMethod
from eckity_like.core.statistics import Statistics
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.selection.ranked import TournamentSelection


class NSGA2Breeder(MuPlusLambdaBreeder):
    """Parents and offspring compete: whole fronts survive, and of the last one the least crowded.

    Of individuals with the same scores the newest competes, and the others only fill places left over.

    Parameters
    ----------
    n_offspring : int, optional
        The offspring in each generation. By default the population size.
    """

    several_objectives = True

    @override
    def choose_survivors(self, subpopulation: Subpopulation, contenders: Batch) -> Batch:
        keys = pareto_keys(contenders.cost_matrix, contenders.violation, repeats_last=True)
        # Of the few that tie, the newest survive.
        rows = len(keys) - 1 - keys[::-1].argsort(kind="stable")[: subpopulation.population_size]
        return contenders.take(rows).ranked_by(keys[rows])


_DEFAULT_BREEDER = NSGA2Breeder()


class NSGA2Evolution(MultiObjectiveAlgorithm, SimpleEvolution):
    """The usual choice for two or three objectives, on any genome. Its result is ``pareto_front_``.

    Parameters
    ----------
    population : Subpopulation
        What evolves. By default it has 100 individuals, and parents win a tournament of two.
    breeder : Breeder, optional
        By default `NSGA2Breeder`. What another breeder makes competes with its parents in the same way.
    indicators : Indicator or list of Indicator, optional
        Measures of each generation's front to add to ``history_``.
    statistics, **options
        The run keywords of `Algorithm`.

    Examples
    --------
    >>> import numpy as np, eckity_like as ek
    >>> scores = ek.BatchEvaluator(lambda x: np.column_stack([x, (3 - x) ** 2]))
    >>> two = ek.Subpopulation(scores, ek.GAIntVectorCreator(1, bounds=(0, 9)))
    >>> [ind.get_pure_fitness() for ind in NSGA2Evolution(two, max_generation=5).evolve().pareto_front_]
    [(0.0, 9.0), (1.0, 4.0), (2.0, 1.0), (3.0, 0.0)]
    """

    def __init__(
        self,
        population: Subpopulation | Sequence[Subpopulation] | Population,
        statistics: Statistics | Sequence[Statistics] | None = None,
        breeder: Breeder | None = None,
        *,
        indicators: Indicator | Sequence[Indicator] | None = None,
        **options: Unpack[OptionsButStatistics],
    ) -> None:
        super().__init__(population, statistics=statistics, indicators=indicators, **options)
        self.breeder = breeder

    @override
    def propose(self) -> Sequence[Batch]:
        (bred,) = self._breeder.breed_population(self.population)
        return [bred if self._breeder.several_objectives else self.subpopulation.batch.concatenate(bred)]

    @override
    def accept(self, contenders: Sequence[Batch]) -> Sequence[Batch]:
        if self._breeder.several_objectives:
            return super().accept(contenders)
        return [_DEFAULT_BREEDER.choose_survivors(self.subpopulation, contenders[0])]

    @override
    def default_selection(self) -> SelectionMethod | None:
        return TournamentSelection(2)

    @property
    def _breeder(self) -> Breeder:
        return _DEFAULT_BREEDER if self.breeder is None else self.breeder
