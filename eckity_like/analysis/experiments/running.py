"""One call that runs several set-ups over many seeds."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from itertools import takewhile
from numbers import Integral
from typing import Any

from joblib import effective_n_jobs

from eckity_like.analysis.experiments.description import Description, describe
from eckity_like.analysis.experiments.experiment import Experiment
from eckity_like.analysis.experiments.folder import Folder, first_generation
from eckity_like.analysis.experiments.setups import IN_MEASURE, Job, Outcome, Setups
from eckity_like.analysis.experiments.workers import run_here, run_in_processes
from eckity_like.core.algorithm import Algorithm
from eckity_like.core.checkpoint.file import CheckpointError
from eckity_like.core.interrupts import postponable_interrupts
from eckity_like.core.progress import progress_bar

_MOST_SEEDS = 1_000_000
# A set-up that fails this often without ever finishing is given up.
_MOST_FAILURES = 3


class ExperimentError(RuntimeError):
    """Raised once the other runs have ended, if any failed. An error in ``measure`` starts no further run.

    Attributes
    ----------
    experiment : Experiment
        The runs that finished.
    failures : dict
        The exception of each failed run, by ``(setup, seed)``.
    """

    experiment: Experiment
    failures: dict[tuple[str, int], Exception]


def run_experiment(
    setups: Mapping[Any, Algorithm | Callable[[int], Algorithm]] | Algorithm,
    seeds: int | Iterable[int] = 20,
    *,
    n_jobs: int | None = None,
    folder: str | os.PathLike[str] | None = None,
    measure: Callable[[Any], Any] | None = None,
    progress: bool | None = None,
) -> Experiment:
    """Run each set-up once with each seed.

    Parameters
    ----------
    setups : dict
        By name: an algorithm, which is copied and never changed, or a function of the seed that builds one.
    seeds : int or list of int, default=20
        The seeds, or how many to take from 0. Each replaces the set-up's own ``random_seed``.
    n_jobs : int, optional
        How many runs to make at once, in processes; -1 for one per core. The results do not depend on it.
    folder : path, optional
        Where to store each run as it ends. A later call makes only the runs that are missing.
    measure : callable, optional
        Takes a finished algorithm, and returns a number for the column ``measure`` or a dict of columns.
    progress : bool, optional
        Whether to draw a bar. By default in terminals and notebooks only.

    Raises
    ------
    ExperimentError
        If a run failed. It holds the runs that finished.

    Examples
    --------
    >>> import eckity_like as ek
    >>> ones = ek.Subpopulation(lambda ind: sum(ind.vector), ek.GABitStringVectorCreator(10), higher_is_better=True)
    >>> experiment = run_experiment({"GA": ek.SimpleEvolution(ones, max_generation=10)}, seeds=3)
    >>> experiment.runs["best"].tolist()
    [10.0, 10.0, 10.0]
    """
    seeds = _as_seeds(seeds)
    if n_jobs is not None and not (_is_integer(n_jobs) and n_jobs):
        raise ValueError(f"n_jobs must be a positive integer, -1 for one per core, or None, not {n_jobs!r}.")
    if not isinstance(folder, str | os.PathLike | None):
        raise ValueError(f"folder must be a path or None, not {folder!r}.")
    if progress not in (True, False, None):
        raise ValueError(f"progress must be True, False or None, not {progress!r}.")
    store = None if folder is None else Folder(folder)
    work = _Work(Setups(setups, measure, None if store is None else store.path), seeds, store)
    work.make_missing_runs(effective_n_jobs(n_jobs or 1), progress)
    runs = [(name, seed) for name in work.setups.by_name for seed in seeds]
    experiment = Experiment({run: work.outcomes[run] for run in runs if run in work.outcomes})
    if work.failures:
        failures = {run: work.failures[run] for run in runs if run in work.failures}
        first, cause = max(failures.items(), key=lambda failure: _in_measure(failure[1]))
        error = ExperimentError(
            f"{_failure(*first, cause)}\n{len(failures)} of {len(runs)} runs failed. The {len(work.outcomes)} that "
            f"finished are in this error's .experiment{'' if folder is None else ', and in the folder'}."
        )
        error.experiment, error.failures = experiment, failures
        raise error from cause
    return experiment


class _Work:
    """The runs of one call: those found in the folder, those made, and those that failed."""

    def __init__(self, setups: Setups, seeds: list[int], folder: Folder | None) -> None:
        self.setups, self.folder = setups, folder
        self.outcomes: dict[tuple[str, int], Outcome] = {}
        self.failures: dict[tuple[str, int], Exception] = {}
        self._n_failed: Counter[str] = Counter()
        self._measure_failed = False
        self._descriptions: dict[Job, Description] = {}
        # Seed by seed, so that a faulty set-up shows early, and an interrupted experiment is balanced.
        self._missing = [Job(name, seed) for seed in seeds for name in setups.by_name]
        self._total = len(self._missing)
        if folder is not None:
            self._missing = list(self._look_in(folder, self._missing))

    def make_missing_runs(self, n_jobs: int, progress: bool | None) -> None:
        n_workers, working = min(n_jobs, len(self._missing)), {name for name, _ in self.outcomes}
        if not n_workers:
            return
        wanted = (job for job in self._missing if job.name in working or self._n_failed[job.name] < _MOST_FAILURES)
        jobs = takewhile(lambda _: not self._measure_failed, wanted)
        ended = run_here(self.setups, jobs) if n_jobs == 1 else run_in_processes(self.setups, jobs, n_workers)
        try:
            with (
                postponable_interrupts(),
                closing(ended),
                progress_bar(progress, len(self.outcomes) / self._total) as bar,
            ):
                for job, result in ended:
                    if isinstance(result, Exception):
                        self._fail(job, result)
                    else:
                        working.add(job.name)
                        self._keep(job, result)
                    if bar is not None:
                        done = len(self.outcomes.keys() | self.failures.keys() if self.failures else self.outcomes)
                        bar.draw(done / self._total, f"{done} of {self._total} runs")
        finally:
            if n_jobs == 1:
                with suppress(Exception):  # a set-up that now fails to build must not cost the results
                    self._excuse_own_changes()

    def _look_in(self, folder: Folder, jobs: list[Job]) -> Iterator[Job]:
        """Load the runs that are stored, and yield the others."""
        descriptions: dict[Any, Description] = {}
        firsts: dict[str, Any] = {}
        for name, seed, _ in jobs:
            varies = self.setups.varies_with_seed(name)
            try:
                if varies or name not in descriptions:
                    descriptions[name] = self._describe(name, seed)
                    firsts.pop(name, None)
                job = Job(name, seed, descriptions[name].key)
                if folder.holds(job) and name not in firsts:
                    firsts[name] = first_generation(self.setups.build(name, seed))
            except Exception as error:
                self._fail(Job(name, seed), error)
                continue
            self._descriptions[job] = descriptions[name]
            if name in firsts and folder.holds(job):
                self.outcomes[name, seed] = folder.load(job, descriptions[name], firsts[name])
            else:
                folder.prepare(job, descriptions[name])
                yield job

    def _describe(self, name: str, seed: int) -> Description:
        return describe(self.setups.build(name, seed), self.setups.measure)

    def _keep(self, job: Job, outcome: Outcome) -> None:
        self.outcomes[job.name, job.seed] = outcome
        if self.folder is not None:
            try:
                self.folder.save(job, self._descriptions[job], outcome)
            except (OSError, CheckpointError) as error:
                self._fail(job, error)

    def _fail(self, job: Job, error: Exception) -> None:
        self._measure_failed |= _in_measure(error)
        if not (self._n_failed[job.name] or self._measure_failed):
            print(f"{_failure(job.name, job.seed, error)} The other runs go on.", file=sys.stderr)
        self.failures[job.name, job.seed] = error
        self._n_failed[job.name] += 1

    def _excuse_own_changes(self) -> None:
        """Keep a fitness that counts its calls, or fills a cache, from looking changed to the next call."""
        settled: set[str] = set()
        for job, before in self._descriptions.items():
            if job.name not in settled:
                after = self._describe(job.name, job.seed)
                before.excuse(after)
                if after.entries == before.entries or not self.setups.varies_with_seed(job.name):
                    settled.add(job.name)


def _in_measure(error: Exception) -> bool:
    return IN_MEASURE in getattr(error, "__notes__", ())


def _failure(name: str, seed: int, error: Exception) -> str:
    cause = f"{type(error).__name__}: {error}"
    if _in_measure(error):
        return f"measure failed on the finished run of {name!r} with seed {seed}, so no more were started. {cause}"
    return f"The set-up {name!r} failed with seed {seed}. {cause}"


def _is_integer(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _as_seeds(given: Any) -> list[int]:
    listed: Any = range(given) if _is_integer(given) else given if isinstance(given, Iterable) else ()
    seeds = [seed for seed, _ in zip(listed, range(_MOST_SEEDS + 1), strict=False)]
    if not 0 < len(seeds) <= _MOST_SEEDS or not all(_is_integer(seed) and seed >= 0 for seed in seeds):
        raise ValueError(f"seeds must be a count from 1 to a million, or a list of integers from 0, not {given!r}.")
    if len(set(seeds)) < len(seeds):
        raise ValueError(f"seeds holds {Counter(seeds).most_common(1)[0][0]} twice, which would repeat the same run.")
    return list(map(int, seeds))
