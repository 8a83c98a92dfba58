"""What an algorithm is given: the population and the run keywords."""

import difflib
import os
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Never, Self

from eckity_like.core.component import Component
from eckity_like.core.parameters import constructor_defaults
from eckity_like.core.population import Population
from eckity_like.core.population_evaluator import SimplePopulationEvaluator
from eckity_like.core.statistics import Statistics
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.core.termination import TerminationChecker


class Settings(Component):
    """Stores the arguments of `Algorithm`, which describes them."""

    _shared: ClassVar[tuple[str, ...]] = (*Component._shared, "executor")

    def __init__(
        self,
        population: Subpopulation | Sequence[Subpopulation] | Population,
        *,
        statistics: Statistics | Sequence[Statistics] | None = None,
        population_evaluator: SimplePopulationEvaluator | None = None,
        max_generation: int | None = None,
        max_evaluations: int | None = None,
        max_time: float | None = None,
        termination_checker: TerminationChecker | Sequence[TerminationChecker] | None = None,
        random_seed: int | None = None,
        max_workers: int | None = None,
        executor: Any = None,
        progress: bool | None = None,
        noisy: bool | None = None,
        repeats: int = 1,
        cache_size: int = 0,
        on_error: Literal["raise", "worst"] = "raise",
        evaluation_timeout: float | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        checkpoint_every: int | None = None,
        lineage: bool = False,
        events: Sequence[str] | None = None,
        **mistakes: Never,
    ) -> None:
        for name in mistakes:
            known = {key: key for key in constructor_defaults(type(self))}
            known |= {key: f"{key} on the Subpopulation" for key in constructor_defaults(Subpopulation)}
            close = [known[key] for key in difflib.get_close_matches(name, known, 2)] or constructor_defaults(
                type(self)
            )
            raise TypeError(
                f"{type(self).__name__} got an unexpected keyword argument {name!r}. Try: {', '.join(close)}."
            )
        super().__init__(events)
        self._given_population = population
        self.statistics = statistics
        self.population_evaluator = population_evaluator
        self.max_generation = max_generation
        self.max_evaluations = max_evaluations
        self.max_time = max_time
        self.termination_checker = termination_checker
        self.random_seed = random_seed
        self.max_workers = max_workers
        self.executor = executor
        self.progress = progress
        self.noisy = noisy
        self.repeats = repeats
        self.cache_size = cache_size
        self.on_error = on_error
        self.evaluation_timeout = evaluation_timeout
        self.checkpoint = checkpoint
        self.checkpoint_every = checkpoint_every
        self.lineage = lineage

    @property
    def population(self) -> Population:
        """The subpopulations, however they were given."""
        given = self._given_population
        if isinstance(given, Population):
            return given
        return Population([given] if isinstance(given, Subpopulation) else given)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(self.__getstate__(), executor=self.executor)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        # A live executor belongs to this process. Without it, a run gives the same results.
        return {**vars(self), "executor": self.executor if isinstance(self.executor, str) else None}
