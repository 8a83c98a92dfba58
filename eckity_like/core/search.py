"""The hooks by which one algorithm differs from another."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

from eckity_like.core.batch import Batch
from eckity_like.core.component import Component
from eckity_like.core.creator import Creator
from eckity_like.core.genomes import Genomes
from eckity_like.core.operator import GeneticOperator
from eckity_like.core.selection import SelectionMethod
from eckity_like.core.settings import Settings
from eckity_like.core.statistics import Statistics, added_figures
from eckity_like.core.subpopulation import DEFAULT_SIZE, Subpopulation


class Search(Settings, ABC):
    """What a subclass of `Algorithm` defines. Only `propose` is required."""

    checkpointed_batches: ClassVar[tuple[str, ...]] = ()
    several_objectives: bool = False
    several_subpopulations: bool = True
    uses_default_operators: bool = True
    follows_recipes: bool = False
    stops_when_solved: bool = False
    _reporters: Sequence[Statistics] = ()

    @abstractmethod
    def propose(self) -> Sequence[Batch | None]:
        """Return the next generation's contenders: a batch per subpopulation, or None for one that rests.

        It may be called again before `accept`, so it must not advance the search. It may keep what
        `accept` needs to know of these contenders in ``checkpointed_attributes``.
        """

    def accept(self, contenders: Sequence[Batch]) -> Sequence[Batch]:
        """Return the next population, given what `propose` returned with every score filled in."""
        return contenders

    def ends_generation(self) -> bool:
        """Tell whether the latest `accept` finished a generation. If not, `propose` is called for more of it."""
        return True

    def start_subpopulation(self, subpopulation: Subpopulation) -> None:
        """Have a subpopulation take this algorithm's defaults and create its first generation."""
        defaults = self.default_selection(), self.default_population_size, self.uses_default_operators
        subpopulation.start_run(*defaults, follows_recipe=self.follows_recipes, operators_for=self.default_operators)

    def start_search(self) -> None:
        """Check that the subpopulations suit this algorithm, and set up its state. They are not scored yet."""

    def start_from(self, populations: Sequence[Batch]) -> None:
        """Set up the state that depends on the scores of generation 0, which does not pass through `accept`."""

    def before_rescoring(self, subpopulation: Subpopulation) -> None:
        """Give up any scores kept outside a subpopulation, whose evaluator or constraints have changed."""

    def has_converged(self) -> bool:
        """Tell whether the search can get no further, which ends the run."""
        return False

    def doubt_about_result(self) -> str | None:
        """Return a warning to give as the run ends, if there is cause."""
        return None

    def history_figures(self, populations: Sequence[Batch]) -> Mapping[str, float]:
        """Return further columns for a generation's row of ``history_``. A run cut short may precede `start_from`."""
        return {}

    def _all_figures(self, populations: Sequence[Batch]) -> Mapping[str, float]:
        own = self.history_figures(populations)
        if not self._reporters:
            return own
        return added_figures(self._reporters, self.population.sub_populations, populations, own)

    def default_selection(self) -> SelectionMethod | None:
        """Return the selection for subpopulations that name none, or None if this algorithm uses none."""
        return None

    def default_operators(self, creator: Creator, genomes: Genomes) -> list[GeneticOperator]:
        """Return the operators for a subpopulation that names none, and whose evaluator does not either."""
        return creator.default_operators(genomes)

    def default_population_size(self, subpopulation: Subpopulation) -> int:
        """Return the size for a subpopulation that names none. Its ``sample_genomes()`` shows what it will hold."""
        return DEFAULT_SIZE

    def default_generations(self) -> int:
        """Return the budget for a run that was given no limit."""
        return 500

    def search_components(self) -> list[Component]:
        """Return every part that helps to make a generation."""
        return [self, *(part for sub in self.population.sub_populations for part in sub.components())]
