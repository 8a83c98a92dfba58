"""The one loop."""

import copy
import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar, Literal, Self

from overrides import override

from eckity_like.core import clock
from eckity_like.core.batch import Batch
from eckity_like.core.cache import FitnessCache
from eckity_like.core.candidates import Candidates
from eckity_like.core.checkpoint.keeper import Keeper
from eckity_like.core.checks import list_of, refuse
from eckity_like.core.component import Component, forget_hooks, runs_user_code
from eckity_like.core.interrupts import postponable_interrupts, uninterrupted
from eckity_like.core.limits import Limits
from eckity_like.core.noise import Verdict
from eckity_like.core.options import check_options
from eckity_like.core.population import Population
from eckity_like.core.population_evaluator import SimplePopulationEvaluator
from eckity_like.core.progress import progress_bar
from eckity_like.core.results import Results
from eckity_like.core.run import Lane, Run
from eckity_like.core.selection import SelectionMethod
from eckity_like.core.statistics import Statistics
from eckity_like.core.streams import Stream, borrowed_globals, fresh_seed
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.core.termination import TerminationChecker
from eckity_like.core.workers.dispatcher import Dispatcher, is_builtin_work

_ALREADY_BORROWED = nullcontext()
_DEFAULT_POPULATION_EVALUATOR = SimplePopulationEvaluator()


class Algorithm(Results, Component, ABC):
    """Runs an evolution. A subclass defines `propose`, and usually `accept`.

    Parameters
    ----------
    population : Subpopulation, list of Subpopulation or Population
        What evolves.
    statistics : Statistics or list of Statistics, optional
        Reports to write after each generation.
    population_evaluator : SimplePopulationEvaluator, optional
        Scores each generation.
    max_generation, max_evaluations : int, optional
        Limits. With none of these and no ``max_time``, the run has 500 generations.
    max_time : float, optional
        A limit in seconds, also checked within a generation.
    termination_checker : TerminationChecker or list of TerminationChecker, optional
        The run stops when any says so.
    random_seed : int, optional
        Fixes the run, including what hooks draw from ``random`` and ``numpy.random``.
    max_workers : int, optional
        How many evaluations run at once; -1 for one per core.
    executor : {"thread", "process"}, concurrent.futures.Executor or Dask Client, optional
        Where they run. By default processes, or threads for a compiled evaluator.
    progress : bool, optional
        Whether to draw a bar. By default in terminals and notebooks only.
    noisy : bool, optional
        Whether survivors are evaluated again each generation. By default the run finds out.
    repeats : int, default=1
        How many evaluations are averaged into each score.
    cache_size : int, default=0
        How many genomes' scores to remember, so that a genome that comes back is not evaluated again.
    on_error : {"raise", "worst"}, default="raise"
        Whether a failed evaluation stops the run or ranks last.
    evaluation_timeout : float, optional
        The seconds after which one call of the evaluator is ended and counts as failed.
    checkpoint : path, optional
        A file in which to save the run.
    checkpoint_every : int, optional
        The generations between saves. By default about a minute's worth.
    events : list of str, optional
        Names of further events that it may publish.

    Attributes
    ----------
    stop_reason_ : str or None
        The limit or the checker's class that ended the run, ``"stalled"``, or ``"finish"``.
    """

    stop_reason_: str | None = None

    _own_events: ClassVar[tuple[str, ...]] = ("init", "after_generation", "evolution_finished")
    _shared: ClassVar[tuple[str, ...]] = (*Component._shared, "executor")
    _candidates: Candidates | None = None
    _dispatcher: Dispatcher | None = None
    _keeper: Keeper | None = None
    _evolving = False
    _open = False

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
        events: Sequence[str] | None = None,
    ) -> None:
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

    # What a subclass defines

    @abstractmethod
    def propose(self) -> Sequence[Batch]:
        """Return the next generation's contenders, a batch per subpopulation. Change no state here."""

    def accept(self, contenders: Sequence[Batch]) -> Sequence[Batch]:
        """Return the next population, given what `propose` returned with every score filled in."""
        return contenders

    def start_search(self) -> None:
        """Check that the subpopulations suit this algorithm, and set up its state. They are not scored yet."""

    def default_selection(self) -> SelectionMethod | None:
        """Return the selection for subpopulations that name none, or None if this algorithm uses none."""
        return None

    def default_generations(self) -> int:
        """Return the budget for a run that was given no limit."""
        return 500

    def search_components(self) -> list[Component]:
        """Return every part that helps to make a generation."""
        return [self, *(part for sub in self.population.sub_populations for part in sub.components())]

    # What a user calls

    @property
    def population(self) -> Population:
        """The subpopulations, however they were given."""
        given = self._given_population
        if isinstance(given, Population):
            return given
        return Population([given] if isinstance(given, Subpopulation) else given)

    @property
    def finished(self) -> bool:
        """Whether the run has stopped."""
        return self.stop_reason_ is not None

    def evolve(self, resume: bool = False) -> Self:
        """Run until a limit or a termination checker says to stop, and return the algorithm.

        Parameters
        ----------
        resume : bool, default=False
            Continue the run in memory, or else the one in ``checkpoint``, if there is one.
        """
        with borrowed_globals(), postponable_interrupts():
            self._evolving = True
            try:
                self.start(resume)
                with progress_bar(self.progress) as draw:
                    while not self.finished:
                        self.evaluate(self.ask())
                        self.tell()
                        if draw:
                            used = self._limits.share_used(self.generation_num, self.n_evaluations_, self._seconds())
                            best = self.best_of_run_.get_pure_fitness()
                            draw(1 if self.finished else used, f"generation {self.generation_num}, best {best:.6g}")
            except BaseException:
                self._release()
                raise
            finally:
                self._evolving = False
        return self

    def start(self, resume: bool = False) -> Self:
        """Begin a run to step through, or with ``resume`` continue one. The first `ask` calls this for you."""
        self._release()
        forget_hooks()
        check_options(self)
        self._checkers = list_of(TerminationChecker, self, "termination_checker", self.termination_checker)
        self._reporters = list_of(Statistics, self, "statistics", self.statistics)
        previous, self._keeper = self._keeper, Keeper(self.checkpoint, self.checkpoint_every)
        with self._borrow_globals():
            if resume and self._run is not None and previous is not None:
                self._keeper.take_over(previous, self, self._run)
            else:
                self._begin(self._keeper, resume)
            assert self._run is not None
            # The limit is a whole number of scores.
            evaluations = self.max_evaluations and self.max_evaluations - self.max_evaluations % self.repeats
            self._limits = Limits.of(self.max_generation, evaluations, self.max_time, self.default_generations())
            self._origin = clock.now() - self._run.seconds
            self.stop_reason_ = self._cut_run = self._candidates = None
            self._open = True
            # Seeding the global generators would cost a fast generation a tenth of its time.
            self._searches_with_user_code = any(map(runs_user_code, self.search_components()))
            if self._run.generation >= 0:
                with self._phase("resume", True):
                    self._decide_whether_to_stop(self._run)
            elif self._run.tally.evaluations and not self.ask():
                self.tell()
        return self

    def ask(self) -> Candidates:
        """Return the individuals that need a score. Until `tell`, it returns the same ones."""
        if self._run is None:
            self.start()
        if not self._open:
            raise RuntimeError(
                f"The run has stopped ({self.stop_reason_ or 'by an error'}). Test algorithm.finished before ask(). "
                "Call start() for a new run, or raise the limit and call start(resume=True)."
            )
        assert self._run is not None
        if self._candidates is None:
            with self._borrow_globals(), self._phase("propose", self._involves_user_code()):
                self._run.open_generation(self.propose)
            budget = (self._limits.evaluations - self._run.tally.evaluations) / self.repeats
            self._candidates = Candidates(self._run.requests(budget))
        return self._candidates

    def evaluate(self, candidates: Candidates) -> None:
        """Score what `ask` returned with the subpopulations' own evaluators and the run's workers."""
        assert self._run is not None
        dispatcher = self._dispatch(self._run)
        dispatcher.deadline = self._origin + self._limits.seconds
        with self._borrow_globals():
            (self.population_evaluator or _DEFAULT_POPULATION_EVALUATOR).evaluate_candidates(candidates, dispatcher)
        candidates.answered = True

    def tell(self, fitness: Any = None) -> None:
        """Finish the generation that `ask` began.

        Parameters
        ----------
        fitness : sequence, optional
            A number or an `Evaluation` for each candidate. Leave it out after `evaluate`.
        """
        run, candidates = self._run, self._candidates
        if run is None or candidates is None:
            raise RuntimeError("tell() answers an ask(), and none is waiting. Call ask() first.")
        if fitness is not None and (candidates.answered or self.repeats > 1):
            raise ValueError("After evaluate(), which repeats > 1 needs, call tell() with no fitness values.")
        if not candidates.answered:
            candidates.record(fitness, self)
        self._candidates = None
        with self._borrow_globals():
            if not run.is_scored():
                late = self._seconds() >= self._limits.seconds
                self._stop("max_time" if late else "max_evaluations")
                return
            with self._phase("accept", self._involves_user_code()):
                if self._close_generation(run):
                    self._report(run)
                self._decide_whether_to_stop(run)
        if self._open and self._keeper is not None and self._keeper.is_due(run):
            run.seconds = self._seconds()
            self._keeper.save(self, run)

    def finish(self) -> None:
        """End the run: release the workers, save, and publish ``evolution_finished``. Harmless twice."""
        if not self._open or self._run is None:
            return
        self.stop_reason_ = self.stop_reason_ or "finish"
        self._count_unfinished_generation(self._run)
        self._release()
        shown = self._cut_run or self._run
        if shown.best is not None:
            if not shown.ever_finite:
                message = "No individual of this run had a finite fitness, so best_of_run_ means nothing."
                warnings.warn(f"{message} Check the evaluator.", RuntimeWarning, stacklevel=2)
            self.publish("evolution_finished")

    @override
    def event_name_to_data(self, event_name: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("population", "best_of_run_", "best_of_gen", "generation_num")}

    # The steps of the loop

    def _begin(self, keeper: Keeper, resume: bool) -> None:
        subpopulations = list_of(Subpopulation, self, "population", self.population.sub_populations)
        if not subpopulations or len(set(map(id, subpopulations))) < len(subpopulations):
            refuse(self, "population", "one or more different Subpopulation objects", self._given_population)
        saved = keeper.open(resume)
        seed = self.random_seed
        seed = int((fresh_seed() if saved is None else saved.seed) if seed is None else seed)
        self._run = self._cut_run = None
        self._stream = Stream(seed)
        with self._stream.at("start", seed_globals=True):
            for part in (self, *self._checkers, *self._reporters):
                part.start_run()
            for subpopulation in subpopulations:
                subpopulation.start_run(self.default_selection())
            self.start_search()
        run = Run(seed, [self._new_lane(subpopulation) for subpopulation in subpopulations])
        keeper.note_setup(self, run)
        if saved is not None:
            try:
                keeper.restore(saved, self, run, lambda requests: self._dispatch(run).score(requests))
            except BaseException:
                self._release()
                raise
        self._run = run

    def _new_lane(self, subpopulation: Subpopulation) -> Lane:
        lane = Lane(subpopulation, Verdict(self.noisy, stated=self.noisy is not None), None)
        if lane.needs_everyone:
            if self.cache_size or (self.max_evaluations or float("inf")) < subpopulation.population_size * self.repeats:
                raise ValueError(
                    "An evaluator that depends_on_population scores whole generations: "
                    "it needs cache_size=0, and max_evaluations of at least the population size."
                )
            lane.verdict = Verdict(True, stated=True)
        elif self.noisy is False or is_builtin_work(subpopulation):
            lane.verdict = Verdict(bool(self.noisy), stated=True, steady=True)
        lane.cache = FitnessCache(self.cache_size) if self.cache_size else None
        return lane

    def _dispatch(self, run: Run) -> Dispatcher:
        if self._dispatcher is None:
            self._dispatcher = Dispatcher(
                [lane.subpopulation for lane in run.lanes], run.seed, self.executor, self.max_workers,
                self.evaluation_timeout, self.on_error == "worst", self.repeats,
            )  # fmt: skip
        return self._dispatcher

    def _close_generation(self, run: Run) -> bool:
        """Make the scored batches the population, and tell whether that finished a generation."""
        with uninterrupted:
            batches: Sequence[Batch] = [lane.close() for lane in run.lanes]
            run.observe(batches)
            if run.bred:
                batches = self.accept(batches)
            for lane, batch in zip(run.lanes, batches, strict=True):
                lane.sharpen(batch)
                lane.subpopulation.batch, lane.pending = batch, None
            is_new = run.bred or run.generation < 0
            if is_new:
                run.record_generation(batches)
        return is_new

    def _report(self, run: Run) -> None:
        if run.generation == 0:
            return self.publish("init")
        for reporter in self._reporters:
            reporter.write_statistics(self, self.event_name_to_data("after_generation"))
        self.publish("after_generation")

    def _decide_whether_to_stop(self, run: Run) -> None:
        if not run.reported:
            # Every checker is asked, since one may be counting.
            stops = [
                c for c in self._checkers if c.should_terminate(self.population, self.best_of_run_, run.generation)
            ]
            if stops:
                return self._stop(type(stops[0]).__name__)
            run.reported = True
        if reason := self._limits.reached(run.generation, run.tally.evaluations, self._seconds(), run.idle_generations):
            self._stop(reason)

    def _stop(self, reason: str) -> None:
        if self._open:
            self.stop_reason_ = reason
            # Someone who steps by hand and gave no limit may go on past the default budget.
            if self._evolving or not (self._limits.is_default and reason == "max_generation"):
                self.finish()

    def _count_unfinished_generation(self, run: Run) -> None:
        """Show what was scored of a generation that was cut short, while keeping it ready to resume."""
        pending = [lane.pending for lane in run.lanes if lane.pending is not None]
        if len(pending) < len(run.lanes) or run.tally.evaluations == run.recorded.evaluations:
            return
        scored = [batch.take(batch.evaluated.nonzero()[0]) for batch in pending]
        cut = self._cut_run = copy.copy(run)
        cut.history = run.history.copy()
        if run.best is None or not run.lanes[run.best_index].verdict.noisy:
            cut.observe(scored)
        cut.record_generation(
            [s if len(s) else lane.subpopulation.batch for s, lane in zip(scored, run.lanes, strict=True)]
        )
        if run.generation < 0:
            for lane, batch in zip(run.lanes, pending, strict=True):
                lane.subpopulation.batch = batch

    def _release(self) -> None:
        """Stop the workers and save, leaving the run ready to resume."""
        was_open, self._open, self._candidates = self._open, False, None
        dispatcher, self._dispatcher = self._dispatcher, None
        if dispatcher is not None:
            dispatcher.close()
        if was_open and self._run is not None and self._keeper is not None:
            self._run.seconds = self._seconds()
            if self._run.generation < 0 and self._cut_run is None:
                self._count_unfinished_generation(self._run)
            self._keeper.save(self, self._run)

    def _involves_user_code(self) -> bool:
        # Whoever is called between generations may also swap a part for one of their own.
        return bool(
            self._searches_with_user_code or self._checkers or self._reporters or self._callbacks or not self._evolving
        )

    def _seconds(self) -> float:
        return clock.now() - self._origin

    def _phase(self, name: str, seed_globals: bool) -> Stream:
        assert self._run is not None
        return self._stream.at(self._run.generation, name, seed_globals=seed_globals)

    def _borrow_globals(self) -> AbstractContextManager[None]:
        return _ALREADY_BORROWED if self._evolving else borrowed_globals()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_dispatcher": None}

    def __sklearn_clone__(self) -> Self:
        twin = copy.copy(self)
        for name in ("_run", "_cut_run", "_best_shown", "_candidates", "_keeper", "_open", "stop_reason_"):
            vars(twin).pop(name, None)
        twin = copy.deepcopy(twin)
        for subpopulation in list_of(Subpopulation, twin, "population", twin.population.sub_populations):
            subpopulation.forget_run()
        return twin
