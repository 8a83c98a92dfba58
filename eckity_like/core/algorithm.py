"""The one loop."""

import copy
import math
import warnings
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar, Self

from overrides import override

from eckity_like.core import clock
from eckity_like.core.candidates import Candidates
from eckity_like.core.checkpoint.keeper import Keeper
from eckity_like.core.checks import list_of, refuse
from eckity_like.core.component import any_reassigned, forget_hooks, public_attributes, runs_user_code, with_wrapped
from eckity_like.core.display import Display
from eckity_like.core.interrupts import postponable_interrupts, uninterrupted
from eckity_like.core.lane import Lane
from eckity_like.core.limits import Limits
from eckity_like.core.lineage import start_lineage
from eckity_like.core.options import FIXED_FOR_A_RUN, check_options
from eckity_like.core.progress import Bar, progress_bar
from eckity_like.core.rescoring import rescore_best
from eckity_like.core.run import Run
from eckity_like.core.search import Search
from eckity_like.core.statistics import Statistics
from eckity_like.core.streams import Stream, borrowed_globals, fresh_seed
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.core.termination import TerminationChecker
from eckity_like.core.workers.dispatcher import Dispatcher

_NOT_BORROWED = nullcontext()


class Algorithm(Display, Search):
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
    lineage : bool, default=False
        Whether to record every individual's parents and operators, for `lineage_` and `operator_success_`.
    events : list of str, optional
        Names of further events that it may publish.

    Attributes
    ----------
    stop_reason_ : str or None
        The limit or the checker's class that ended the run, ``"converged"``, ``"stalled"`` or ``"finish"``.
    several_objectives, several_subpopulations : bool
        Whether it can take them. If not, they are refused.
    uses_default_operators : bool
        Whether a subpopulation that names no operators gets its creator's.
    follows_recipes : bool
        Whether it takes all of an evaluator's `Recipe`, and not just the operators.
    stops_when_solved : bool
        Whether a run with no limit ends at an evaluator's ``solved_at``. One that seeks more than a best does not.
    checkpointed_batches : tuple of str
        The attributes that belong in a checkpoint and hold a list of batches, one for each subpopulation.
    """

    _own_events: ClassVar[tuple[str, ...]] = ("init", "after_generation", "evolution_finished")
    _candidates: Candidates | None = None
    _dispatcher: Dispatcher | None = None
    _keeper: Keeper | None = None
    _evolving = False
    _open = False

    @property
    def has_limit(self) -> bool:
        """Whether the run was given a limit, in place of the default budget."""
        if self._host is not None:
            return self._host.has_limit
        return any(limit is not None for limit in (self.max_generation, self.max_evaluations, self.max_time))

    # What a user calls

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
                with progress_bar(self.progress, self._share_done()) as bar:
                    while self.stop_reason_ is None:
                        self.evaluate(self.ask())
                        if bar is None:
                            self.tell()
                        else:
                            self._tell_and_draw(bar)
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
        keeper = Keeper(self.checkpoint, self.checkpoint_every)
        with self._borrow_globals():
            run = self._continue(self._run, keeper) if resume and self._run else self._begin(keeper, resume)
            # The limit is a whole number of scores.
            evaluations = self.max_evaluations and self.max_evaluations - self.max_evaluations % self.repeats
            self._limits = Limits.of(self.max_generation, evaluations, self.max_time, self.default_generations())
            self._origin = clock.now() - run.seconds
            self._run, self._keeper, self._open = run, keeper, True
            self.stop_reason_ = self._cut_run = self._candidates = None
            self._had_user_code = self._has_user_code()
            if run.generation >= 0:
                self._notice_changed_evaluators(run)
                with self._phase("resume", True):
                    self._decide_whether_to_stop(run)
            elif run.tally.evaluations and (self._seconds() >= self._limits.seconds or not self.ask()):
                self.ask().answered = True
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
            foreign = self._involves_user_code()
            if foreign or not self._evolving:
                self._notice_changed_evaluators(self._run)
            with self._borrow_globals(foreign), self._phase("propose", foreign), uninterrupted:
                self._run.open_generation(self.propose)
                self._candidates = Candidates(self._run.requests(self._limits.evaluations, self.repeats))
        return self._candidates

    def evaluate(self, candidates: Candidates) -> None:
        """Score what `ask` returned with the subpopulations' own evaluators and the run's workers."""
        if self._run is None or candidates is not self._candidates or candidates.answered:
            raise RuntimeError("evaluate() takes what the latest ask() returned, once. Then call tell().")
        dispatcher = self._dispatch(self._run)
        dispatcher.deadline = self._origin + self._limits.seconds
        # If this fails part of the way, the next ask() returns only those that are left.
        self._candidates = None
        candidates.take_back_edits()
        with self._borrow_globals():
            if self.population_evaluator is None:
                dispatcher.score(candidates.requests)
            else:
                with self._phase("evaluate", runs_user_code(self.population_evaluator)):
                    self.population_evaluator.evaluate_candidates(candidates, dispatcher)
        self._candidates, candidates.answered = candidates, True

    def tell(self, fitness: Any = None) -> None:
        """Finish the generation that `ask` began, or with a local search one round of it.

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
        foreign = self._involves_user_code()
        # Ctrl-C waits for the callbacks and the checkers too, as a resumed run would not call them again.
        with self._borrow_globals(foreign), self._phase("accept", foreign), uninterrupted:
            if not run.is_scored():
                return self._stop(self._reason_for_cut(run))
            if run.close_generation(self, lambda requests: self._dispatch(run).score(requests)):
                self._report(run)
            self._decide_whether_to_stop(run)
        if self._open and self._keeper is not None and self._keeper.is_due(run):
            self._save(self._keeper, run)

    def finish(self) -> None:
        """End the run: release the workers, save, and publish ``evolution_finished``. Harmless twice."""
        if not self._open or self._run is None:
            return
        self.stop_reason_ = self.stop_reason_ or "finish"
        if self._candidates is not None and not self._candidates.answered:
            self._candidates.take_back_edits()
        self._cut_run = self._run.cut_short(self)
        self._release()
        shown = self._cut_run or self._run
        if shown.best is not None:
            for reporter in self._reporters:
                reporter.write_history(shown.history)
            if not shown.ever_finite:
                message = "No individual of this run had a finite fitness, so best_of_run_ means nothing."
                warnings.warn(f"{message} Check the evaluator.", RuntimeWarning, stacklevel=2)
            elif shown.violation():
                message = "This run's result is not feasible: best_of_run_ is the least violating individual."
                warnings.warn(f"{message} Run longer, or check the constraints.", stacklevel=2)
            elif doubt := self.doubt_about_result():
                warnings.warn(doubt, stacklevel=2)
            with self._borrow_globals(), self._phase("finish", bool(self._callbacks)):
                self.publish("evolution_finished")

    @override
    def event_name_to_data(self, event_name: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("population", "best_of_run_", "best_of_gen", "generation_num")}

    # The steps of the loop

    def _begin(self, keeper: Keeper, resume: bool) -> Run:
        subpopulations = list_of(Subpopulation, self, "population", self.population.sub_populations)
        if not subpopulations or len(set(map(id, subpopulations))) < len(subpopulations):
            refuse(self, "population", "one or more different Subpopulation objects", self._given_population)
        if len(subpopulations) > 1 and not self.several_subpopulations:
            refuse(self, "population", "one Subpopulation", self._given_population)
        saved = keeper.open(resume)
        seed = self.random_seed
        seed = int((fresh_seed() if saved is None else saved.seed) if seed is None else seed)
        for reporter in self._reporters:
            reporter.open_history(seed, saved is not None)
        self._run = self._cut_run = self._host = self.stop_reason_ = None
        self._stream = Stream(seed)
        self._fixed = {name: getattr(self, name) for name in FIXED_FOR_A_RUN}
        with self._stream.at("start", seed_globals=True):
            for part in (self, *self._checkers, *self._reporters):
                part.start_run()
            for subpopulation in subpopulations:
                self.start_subpopulation(subpopulation)
            # Subpopulations may share an evaluator, which then reports case errors if any of them reads those.
            for sub in subpopulations:
                if sub.evaluator is not None and any(s.needs_case_errors for s, _ in sub.get_selection_methods()):
                    for part in with_wrapped(sub.active_evaluator):
                        part.report_case_errors = True
            self.start_search()
        for component in (*self.search_components(), *self._checkers, *self._reporters):
            component._event_names()
        most_scores = (self.max_evaluations or math.inf) / self.repeats
        settings = self.noisy, self.cache_size, most_scores, self.several_objectives
        run = Run(seed, [Lane.of(subpopulation, *settings) for subpopulation in subpopulations])
        if self.lineage:
            run.lineage = start_lineage(self.search_components(), [sub.components() for sub in subpopulations])
        keeper.note_setup(self, run)
        if saved is not None:
            try:
                keeper.restore(saved, self, run, lambda requests: self._dispatch(run).score(requests))
            except BaseException:
                self._release()
                raise
        return run

    def _continue(self, run: Run, keeper: Keeper) -> Run:
        changed = [name for name, value in self._fixed.items() if getattr(self, name) != value]
        if list(self.population.sub_populations) != [lane.subpopulation for lane in run.lanes]:
            changed.append("population")
        changed += filter(None, map(Lane.outside_change, run.lanes))
        if changed:
            raise ValueError(
                f"The run in memory cannot continue, as its {' and '.join(changed)} changed. Undo that, "
                "start afresh with evolve(), or build a new algorithm and resume from a checkpoint."
            )
        assert self._keeper is not None
        keeper.take_over(self._keeper, self, run)
        for reporter in self._reporters:
            reporter.open_history(run.seed, True)
        return run

    def _notice_changed_evaluators(self, run: Run) -> None:
        """Have a population scored afresh if its constraints have changed, or its evaluator now scores differently."""
        for index, lane in enumerate(run.lanes):
            if lane.adopt_changed_constraints():
                self._forget_scores(run, lane)
            if any_reassigned(lane.evaluator, lane.attributes):
                with self._borrow_globals():
                    # Noise would hide the change, and a confirmed best would keep its former score for good.
                    if lane.confirmations or rescore_best(index, lane, self._dispatch(run).score):
                        self._forget_scores(run, lane)
                lane.attributes = public_attributes(lane.evaluator)

    def _forget_scores(self, run: Run, lane: Lane) -> None:
        self.before_rescoring(lane.subpopulation)
        lane.forget_scores()
        run.outdated = True

    def _dispatch(self, run: Run) -> Dispatcher:
        if self._dispatcher is None:
            self._dispatcher = Dispatcher(
                run.lanes, run.seed, self.executor, self.max_workers, self.evaluation_timeout,
                self.on_error == "worst", self.repeats,
            )  # fmt: skip
        return self._dispatcher

    def _tell_and_draw(self, bar: Bar) -> None:
        if self._reporters or self._callbacks:
            bar.make_way()
        self.tell()
        score = self.best_of_run_.get_pure_fitness()
        best = ", ".join(f"{value:.6g}" for value in (score if isinstance(score, tuple) else [score]))
        bar.draw(self._share_done(), f"generation {self.generation_num}, best {best}")

    def _share_done(self) -> float:
        used = self._limits.share_used(self.generation_num, self.n_evaluations_, self._seconds())
        return 1.0 if self.finished else used

    def _report(self, run: Run) -> None:
        for reporter in self._reporters:
            reporter.write_history(run.history)
        if run.generation == 0:
            return self.publish("init")
        for reporter in self._reporters:
            reporter.write_statistics(self, self.event_name_to_data("after_generation"))
        self.publish("after_generation")

    def _decide_whether_to_stop(self, run: Run) -> None:
        if self._checkers and not run.reported:
            # Every checker is asked, since one may be counting.
            stops = [
                c for c in self._checkers if c.should_terminate(self.population, self.best_of_run_, run.generation)
            ]
            if stops:
                return self._stop(type(stops[0]).__name__)
        if self.has_converged() or (self.stops_when_solved and not self.has_limit and run.is_solved()):
            return self._stop("converged")
        run.reported = True
        if reason := self._limits.reached(run.generation, run.tally.evaluations, self._seconds(), run.idle_generations):
            self._stop(reason)

    def _reason_for_cut(self, run: Run) -> str:
        if self._seconds() >= self._limits.seconds:
            return "max_time"
        if self._limits.evaluations == math.inf:
            raise RuntimeError(
                f"{type(self.population_evaluator).__name__}.evaluate_candidates() left individuals without "
                "a score. Call super().evaluate_candidates(candidates, dispatcher) in it."
            )
        return "max_evaluations"

    def _stop(self, reason: str) -> None:
        if self._open:
            self.stop_reason_ = reason
            # Someone who steps by hand and gave no limit may go on past the default budget.
            if self._evolving or not (self._limits.is_default and reason == "max_generation"):
                self.finish()

    def _release(self) -> None:
        """Stop the workers and save, leaving the run ready to resume."""
        run, keeper, dispatcher = self._run if self._open else None, self._keeper, self._dispatcher
        self._open, self._candidates, self._dispatcher = False, None, None
        try:
            if dispatcher is not None:
                dispatcher.close()
        finally:
            if run is not None and keeper is not None:
                if run.generation < 0 and self._cut_run is None:
                    self._cut_run = run.cut_short(self)
                self._save(keeper, run)

    def _save(self, keeper: Keeper, run: Run) -> None:
        run.seconds = self._seconds()
        keeper.save(self, run)

    def _has_user_code(self) -> bool:
        return any(map(runs_user_code, (*self.search_components(), *self._checkers, *self._reporters)))

    def _involves_user_code(self) -> bool:
        """Tell whether to seed the global generators, which would cost a fast generation a tenth of its time."""
        # Whoever is called between generations may also swap a part for one of their own.
        return bool(self._had_user_code or self._callbacks or (not self._evolving and self._has_user_code()))

    def _seconds(self) -> float:
        return clock.now() - self._origin

    def _phase(self, name: str, seed_globals: bool) -> Stream:
        assert self._run is not None
        name = f"{name} {self._run.round}" if self._run.round else name
        return self._stream.at(self._run.generation, name, seed_globals=seed_globals)

    def _borrow_globals(self, needed: bool = True) -> AbstractContextManager[None]:
        return borrowed_globals() if needed and not self._evolving else _NOT_BORROWED

    def __getstate__(self) -> dict[str, Any]:
        # A copy made from within a callback is a run at rest, which evolve(resume=True) continues.
        resting = {"_evolving": False, "_open": False} if self._evolving else {}
        return {**super().__getstate__(), "_dispatcher": None, **resting}

    def __sklearn_clone__(self) -> Self:
        twin = copy.copy(self)
        for name in ("_run", "_cut_run", "_best_shown", "_candidates", "_keeper", "_open", "stop_reason_"):
            vars(twin).pop(name, None)
        twin = copy.deepcopy(twin)
        for subpopulation in list_of(Subpopulation, twin, "population", twin.population.sub_populations):
            subpopulation.forget_run()
        return twin
