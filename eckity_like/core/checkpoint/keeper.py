"""When to save a run, and whether a saved one may be continued."""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from eckity_like.core.batch import Batch
from eckity_like.core.candidates import Request, Tally
from eckity_like.core.checkpoint import file, state
from eckity_like.core.checkpoint.file import CheckpointError, Saved
from eckity_like.core.checkpoint.setup import describe, differences, name_of
from eckity_like.core.checks import list_of
from eckity_like.core.interrupts import uninterrupted
from eckity_like.core.lane import Lane
from eckity_like.core.noise import N_REPEATS, scores_differ
from eckity_like.core.parameters import Parameterised
from eckity_like.core.run import Run
from eckity_like.core.statistics import Statistics
from eckity_like.core.termination import TerminationChecker

_SECONDS_BETWEEN_SAVES = 60


class Keeper:
    """Looks after one run's checkpoint.

    Parameters
    ----------
    path : path or None
        The file. With None, nothing is saved.
    every : int or None
        The generations between saves, or None for about a minute.
    """

    def __init__(self, path: str | os.PathLike[str] | None, every: int | None) -> None:
        # Resolved now, because an evaluator may change the working directory.
        self.path = None if path is None else Path(path).expanduser().resolve()
        self.every = every
        self._saved_at = time.monotonic()
        self._owns_file = False
        self._setup: dict[str, Any] = {}
        self._first_values: dict[str, dict[str, Any]] = {}
        self._classes: list[type] = []

    def open(self, resume: bool) -> Saved | None:
        """Return the checkpoint to continue from, if any, after making sure that one can be written."""
        if self.path is None:
            return None
        if self.path.is_dir():
            raise CheckpointError(f"checkpoint must name a file, and {self.path} is a folder.")
        self._owns_file = resume and self.path.exists()
        self._refuse_to_overwrite(self.path)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        file.partial_path(self.path).touch()
        file.partial_path(self.path).unlink()
        return Saved(self.path) if self._owns_file else None

    def note_setup(self, algorithm: Any, run: Run) -> None:
        """Describe the set-up as it is before the first generation."""
        if self.path is not None:
            self._setup = describe(algorithm, run)
            self._first_values = state.numeric_parameters(_parts(algorithm, run))
            self._classes = [type(lane.subpopulation.batch.genomes[0]) for lane in run.lanes]

    def take_over(self, previous: "Keeper", algorithm: Any, run: Run) -> None:
        """Carry on from the keeper of the same run in memory."""
        if self.path == previous.path:
            vars(self).update(vars(previous), every=self.every)
        else:
            self.open(resume=False)
            self.note_setup(algorithm, run)

    def is_due(self, run: Run) -> bool:
        """Tell whether to save after this generation."""
        if self.path is None:
            return False
        if self.every is not None:
            return run.generation % self.every == 0
        # The first generation is saved too, so that whatever stops a save shows at once.
        return run.generation == 0 or time.monotonic() - self._saved_at >= _SECONDS_BETWEEN_SAVES

    def save(self, algorithm: Any, run: Run) -> None:
        """Write the checkpoint, unless nothing has been evaluated."""
        if self.path is not None and run.tally.evaluations:
            self._refuse_to_overwrite(self.path)  # another run may have taken the name since this one began
            with uninterrupted:
                saved = state.capture(run, _parts(algorithm, run), self._first_values)
                names = [_evaluator_name(lane) for lane in run.lanes]
                file.write(self.path, {"setup": self._setup, "evaluators": names, **saved}, self._classes)
                self._owns_file, self._saved_at = True, time.monotonic()

    def restore(self, saved: Saved, algorithm: Any, run: Run, score: Callable[[list[Request]], None]) -> None:
        """Load a checkpoint into a run that has just been set up, if it is that run's."""
        self._refuse(differences(saved.setup, self._setup))
        contents = saved.state(self._classes)
        state.apply(contents, run, _parts(algorithm, run))
        for index, (lane, name) in enumerate(zip(run.lanes, contents["evaluators"], strict=True)):
            changes = _rescore_best(index, lane, score)
            if changes is None and name != _evaluator_name(lane):
                changes = [f"the evaluator was {name} and is now {_evaluator_name(lane)}"]
            self._refuse(changes or [])

    def _refuse_to_overwrite(self, path: Path) -> None:
        if not self._owns_file and path.exists():
            raise CheckpointError(
                f"The checkpoint {path} already exists. Continue it with evolve(resume=True), "
                "or delete it or choose another path to start afresh."
            )

    def _refuse(self, changes: list[str]) -> None:
        if changes:
            raise CheckpointError(
                f"The checkpoint {self.path} belongs to a different set-up: {'; '.join(changes[:5])}. "
                "Undo the change, or choose another path to start afresh."
            )


def _rescore_best(index: int, lane: Lane, score: Callable[[list[Request]], None]) -> list[str] | None:
    """Test the evaluator by what it does, which allows a repaired crash and catches changed data.

    Return None if its scores cannot tell.
    """
    population = lane.subpopulation.batch
    rows = np.array([population.keys.argmin()])
    if lane.verdict.noisy is not False or lane.verdict.draws or lane.evaluator is None:
        return None
    if not population.evaluated[rows].all():
        return None

    def rescore() -> Batch:
        again, starts = population.take(rows), np.zeros(1, int) if lane.in_batches else None
        score([Request(index, again, np.arange(1), ("resume",), Tally(), replace(lane.verdict), starts)])
        lane.sharpen(again)
        return again

    again = rescore()
    if not scores_differ(population, rows, again):
        return []
    # One that edits the individual, or that is noisy after all, must not lock its own run out.
    if not again.genomes.equal_rows(population.genomes.take(rows)).all():
        return None
    if any(scores_differ(again, np.arange(1), rescore()) for _ in range(N_REPEATS)):
        return None
    before, now = population.objectives[rows].item(), again.objectives.item()
    return [f"the evaluator scored the best individual {before} and now gives it {now}"]


def _evaluator_name(lane: Lane) -> str:
    evaluator = lane.subpopulation.evaluator
    return name_of(getattr(evaluator, "function", evaluator))


def _parts(algorithm: Any, run: Run) -> list[Parameterised]:
    parts = [
        *algorithm.search_components(),
        *(part for lane in run.lanes for part in (lane.subpopulation, lane.evaluator)),
        *list_of(TerminationChecker, algorithm, "termination_checker", algorithm.termination_checker),
        *list_of(Statistics, algorithm, "statistics", algorithm.statistics),
        algorithm.population_evaluator,
    ]
    return [part for part in parts if isinstance(part, Parameterised)]
