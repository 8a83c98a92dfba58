"""What an algorithm shows of its run."""

from typing import Any, NamedTuple

from eckity_like.core.batch import Batch
from eckity_like.core.lineage import Lineage
from eckity_like.core.run import Run


class NotRunError(ValueError, AttributeError):
    """Raised when a result is read before there is one."""


class Host(NamedTuple):
    """What an algorithm may know of the run in which it is an island."""

    generation: int
    noisy: bool
    has_limit: bool


class Results:
    """The fitted attributes of an algorithm, read from its run on demand."""

    stop_reason_: str | None = None

    _run: Run | None = None
    # If the run stopped within a generation: a copy of it that counts what was scored of that generation.
    _cut_run: Run | None = None
    _best_shown: tuple[Batch, Any] | None = None
    _host: Host | None = None

    @property
    def finished(self) -> bool:
        """Whether the run has stopped."""
        return self.stop_reason_ is not None

    @property
    def best_of_run_(self) -> Any:
        """The best individual ever seen. With a noisy fitness, the best of the latest generation.

        If the evaluator has ``confirmations``, the one with the best mean over those.

        With several objectives, the point of `pareto_front_` nearest to the best value of every
        objective, after each is scaled to run from 0 to 1 on that front.
        """
        best = self._shown_run("best_of_run_").best
        assert best is not None
        if self._best_shown is None or self._best_shown[0] is not best:
            self._best_shown = best, best.as_scored().individual(best.best_row())
        return self._best_shown[1]

    @property
    def pareto_front_(self) -> list[Any]:
        """The individuals of the latest population that no other dominates, best first in the first objective.

        No two have the same scores. They are feasible if any individual is.
        """
        best = self._shown_run("pareto_front_").best
        assert best is not None
        return best.as_scored().individuals(best.front_rows())

    @property
    def best_of_gen(self) -> Any:
        """The best individual of the current generation."""
        run = self._shown_run("best_of_gen")
        return _extreme([lane.subpopulation.get_best_individual() for lane in run.lanes], best=True)

    @property
    def worst_of_gen(self) -> Any:
        """The worst individual of the current generation."""
        run = self._shown_run("worst_of_gen")
        return _extreme([lane.subpopulation.get_worst_individual() for lane in run.lanes], best=False)

    @property
    def generation_num(self) -> int:
        """The number of the latest generation. The first is 0."""
        if self._host is not None:
            return self._host.generation
        run = self._cut_run or self._run
        return 0 if run is None else max(run.generation, 0)

    @property
    def final_generation_(self) -> int:
        """The number of the generation at which the run stopped."""
        return self._shown_run("final_generation_").generation

    @property
    def n_evaluations_(self) -> int:
        """The number of evaluations made. Reused scores do not count."""
        return (self._run or self._shown_run("n_evaluations_")).tally.evaluations

    @property
    def history_(self) -> Any:
        """A DataFrame with one row per generation, from 0."""
        return self._shown_run("history_").history.to_frame()

    @property
    def lineage_(self) -> Any:
        """With ``lineage=True``, a DataFrame of every individual of the run, with its parents and operators."""
        return self._lineage("lineage_").to_frame()

    @property
    def operator_success_(self) -> Any:
        """With ``lineage=True``, a DataFrame of how often each operator's children beat their parents."""
        return self._lineage("operator_success_").operator_success()

    def ancestry(self, individual: Any = None) -> Any:
        """Return the rows of `lineage_` that led to an individual of this run, by default `best_of_run_`."""
        lineage = self._lineage("ancestry")
        number = (self.best_of_run_ if individual is None else individual).fitness.lineage_id
        if number is None or number >= len(lineage.births):
            raise ValueError("ancestry() takes an individual that this run has made and scored.")
        return lineage.to_frame(lineage.ancestors(number))

    @property
    def random_seed_(self) -> int:
        """The seed of the run, drawn for it if none was given. Pass it as ``random_seed`` to repeat the run."""
        return (self._run or self._shown_run("random_seed_")).seed

    @property
    def noisy_(self) -> bool:
        """Whether any evaluator is treated as noisy."""
        if self._host is not None:
            return self._host.noisy
        return any(lane.verdict.noisy for lane in self._shown_run("noisy_").lanes)

    def execute(self, /, *args: Any, **inputs: Any) -> Any:
        """Run the best individual: a tree on the inputs given, while a vector returns its list."""
        best, run = self.best_of_run_, self._shown_run("best_of_run_")
        # Only its evaluator knows what a plain vector of a network's weights does.
        runnable = getattr(run.lanes[run.best_index].evaluator, "_as_runnable", None)
        return (best if runnable is None else runnable(best)).execute(*args, **inputs)

    def _lineage(self, name: str) -> Lineage:
        lineage = self._shown_run(name).lineage
        if lineage is None:
            raise NotRunError(f"This run has no {name}. Pass lineage=True to {type(self).__name__}, and evolve again.")
        return lineage

    def _shown_run(self, name: str) -> Run:
        run = self._cut_run or self._run
        if self._host is not None:
            raise NotRunError(f"This {type(self).__name__} is an island. Read {name} from its IslandModel.")
        if run is None or run.best is None:
            raise NotRunError(f"{type(self).__name__} has no {name} yet. Call evolve() first.")
        return run


def _extreme(individuals: list[Any], best: bool) -> Any:
    chosen, *others = individuals
    for other in others:
        comparable = other.fitness.is_fitness_evaluated() and chosen.fitness.is_fitness_evaluated()
        comparable = comparable and other.fitness.higher_is_better == chosen.fitness.higher_is_better
        if comparable and (other.better_than(chosen) if best else chosen.better_than(other)):
            chosen = other
    return chosen
