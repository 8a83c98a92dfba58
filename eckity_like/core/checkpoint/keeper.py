"""When to save a run, and whether a saved one may be continued."""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from eckity_like.core.candidates import Request, Tally
from eckity_like.core.checkpoint import file, state
from eckity_like.core.checkpoint.file import CheckpointError, Saved
from eckity_like.core.checkpoint.setup import describe, differences, name_of
from eckity_like.core.checks import list_of
from eckity_like.core.component import Component
from eckity_like.core.interrupts import uninterrupted
from eckity_like.core.noise import scores_differ
from eckity_like.core.run import Lane, Run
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
        self._setup: dict[str, Any] = {}
        self._classes: list[type] = []

    def open(self, resume: bool) -> Saved | None:
        """Return the checkpoint to continue from, if any, after making sure that one can be written."""
        if self.path is None:
            return None
        if self.path.is_dir():
            raise CheckpointError(f"checkpoint must name a file, and {self.path} is a folder.")
        if self.path.exists() and not resume:
            raise CheckpointError(
                f"The checkpoint {self.path} already exists. Continue it with evolve(resume=True), "
                "or delete it or choose another path to start afresh."
            )
        self.path.parent.mkdir(parents=True, exist_ok=True)
        file.partial_path(self.path).touch()
        file.partial_path(self.path).unlink()
        return Saved(self.path) if self.path.exists() else None

    def note_setup(self, algorithm: Any, run: Run) -> None:
        """Describe the set-up as it is before the first generation."""
        if self.path is not None:
            self._setup = describe(algorithm, run)
            self._classes = [type(lane.subpopulation.batch.genomes[0]) for lane in run.lanes]

    def take_over(self, previous: "Keeper", algorithm: Any, run: Run) -> None:
        """Carry on from the keeper of the same run in memory."""
        if self.path == previous.path:
            self._setup, self._classes = previous._setup, previous._classes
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
            with uninterrupted:
                saved = state.capture(run, _components(algorithm, run))
                names = [_evaluator_name(lane) for lane in run.lanes]
                file.write(self.path, {"setup": self._setup, "evaluators": names, **saved}, self._classes)
            self._saved_at = time.monotonic()

    def restore(self, saved: Saved, algorithm: Any, run: Run, score: Callable[[list[Request]], None]) -> None:
        """Load a checkpoint into a run that has just been set up, if it is that run's."""
        self._refuse(differences(saved.setup, self._setup))
        contents = saved.state(self._classes)
        state.apply(contents, run, _components(algorithm, run))
        for index, (lane, name) in enumerate(zip(run.lanes, contents["evaluators"], strict=True)):
            if lane.verdict.noisy is False and not lane.verdict.draws and lane.subpopulation.evaluator is not None:
                self._refuse(_rescore_best(index, lane, score))
            elif name != _evaluator_name(lane):
                self._refuse([f"the evaluator was {name} and is now {_evaluator_name(lane)}"])

    def _refuse(self, changes: list[str]) -> None:
        if changes:
            raise CheckpointError(
                f"The checkpoint {self.path} belongs to a different set-up: {'; '.join(changes[:5])}. "
                "Undo the change, or choose another path to start afresh."
            )


def _rescore_best(index: int, lane: Lane, score: Callable[[list[Request]], None]) -> list[str]:
    """Test the evaluator by what it does. That allows a repaired crash, and catches changed data."""
    population = lane.subpopulation.batch
    rows = np.array([population.keys.argmin()])
    if not population.evaluated[rows].all():
        return []
    again = population.take(rows)
    score([Request(index, again, np.arange(1), ("resume",), Tally(), replace(lane.verdict))])
    lane.sharpen(again)
    if not scores_differ(population, rows, again):
        return []
    return [
        f"the evaluator scored the best individual {population.objectives[rows].item()} and now gives it {again.objectives.item()}"
    ]


def _evaluator_name(lane: Lane) -> str:
    evaluator = lane.subpopulation.evaluator
    return name_of(getattr(evaluator, "function", evaluator))


def _components(algorithm: Any, run: Run) -> list[Component]:
    evaluators = [lane.subpopulation.evaluator for lane in run.lanes]
    checkers = list_of(TerminationChecker, algorithm, "termination_checker", algorithm.termination_checker)
    return [*algorithm.search_components(), *checkers, *(e for e in evaluators if isinstance(e, Component))]
