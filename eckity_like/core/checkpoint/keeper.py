"""When to save a run, and whether a saved one may be continued."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from eckity_like.core.candidates import Request
from eckity_like.core.checkpoint import file, state
from eckity_like.core.checkpoint.file import CheckpointError, Saved
from eckity_like.core.checkpoint.setup import describe, differences, name_of
from eckity_like.core.checks import list_of
from eckity_like.core.component import any_reassigned, with_wrapped
from eckity_like.core.interrupts import uninterrupted
from eckity_like.core.lane import Lane
from eckity_like.core.parameters import Parameterised
from eckity_like.core.rescoring import rescore_best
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
        # What the file looked like when this run last read or wrote it.
        self._stamp: tuple[int, ...] | None = None
        self._setup: dict[str, Any] = {}
        self._first_values: dict[str, dict[str, Any]] = {}
        self._part_classes: list[type] = []
        # What the file refers to by number: the classes of individual, and the objects that genes choose among.
        self._known: list[Any] = []

    def open(self, resume: bool) -> Saved | None:
        """Return the checkpoint to continue from, if any, after making sure that one can be written."""
        if self.path is None:
            return None
        if self.path.is_dir():
            raise CheckpointError(f"checkpoint must name a file, and {self.path} is a folder.")
        self._stamp = _stamp_of(self.path) if resume else None
        self._refuse_to_overwrite(self.path)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        file.partial_path(self.path).touch()
        file.partial_path(self.path).unlink()
        return Saved(self.path) if self._stamp else None

    def note_setup(self, algorithm: Any, run: Run) -> None:
        """Describe the set-up as it is before the first generation."""
        if self.path is not None:
            self._setup = describe(algorithm, run)
            self._first_values = state.numeric_parameters(_parts(algorithm, run))
            self._part_classes = _part_classes(algorithm)
            first = [lane.subpopulation.batch.genomes for lane in run.lanes]
            self._known = [*(type(genomes[0]) for genomes in first), *(c for genomes in first for c in genomes.choices)]

    def take_over(self, previous: "Keeper", algorithm: Any, run: Run) -> None:
        """Carry on from the keeper of the same run in memory."""
        if self.path == previous.path:
            vars(self).update(vars(previous), every=self.every)
            if self.path is not None:
                self._refuse_to_overwrite(self.path)
                if _part_classes(algorithm) != self._part_classes:
                    self.note_setup(algorithm, run)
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
        """Write the checkpoint, unless the run failed before anything was evaluated."""
        if self.path is not None and (run.tally.evaluations or algorithm.stop_reason_ == "finish"):
            self._refuse_to_overwrite(self.path)  # another run may have taken the name since this one began
            with uninterrupted:
                saved = state.capture(run, _parts(algorithm, run), self._first_values)
                names = [_evaluator_name(lane) for lane in run.lanes]
                file.write(self.path, {"setup": self._setup, "evaluators": names, **saved}, self._known)
                self._stamp, self._saved_at = _stamp_of(self.path), time.monotonic()

    def restore(self, saved: Saved, algorithm: Any, run: Run, score: Callable[[list[Request]], None]) -> None:
        """Load a checkpoint into a run that has just been set up, if it is that run's."""
        self._refuse(differences(saved.setup, self._setup))
        contents = saved.state(self._known)
        state.apply(contents, run, _parts(algorithm, run))
        for index, (lane, name) in enumerate(zip(run.lanes, contents["evaluators"], strict=True)):
            # An evaluator whose state came from the file may have been changed after its last scores.
            changes = None if any_reassigned(lane.evaluator, lane.attributes) else rescore_best(index, lane, score)
            if changes is None and name != _evaluator_name(lane):
                changes = [f"the evaluator was {name} and is now {_evaluator_name(lane)}"]
            self._refuse(changes or [])

    def _refuse_to_overwrite(self, path: Path) -> None:
        stamp = _stamp_of(path)
        if self._stamp and stamp not in (None, self._stamp):
            raise CheckpointError(
                f"Another run has written the checkpoint {path} since this one did. "
                "Build the algorithm again and call evolve(resume=True) to continue that run, or choose another path."
            )
        if stamp and not self._stamp:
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


def _stamp_of(path: Path) -> tuple[int, ...] | None:
    status = path.stat() if path.exists() else None
    return status and (status.st_size, status.st_mtime_ns)


def _part_classes(algorithm: Any) -> list[type]:
    return list(map(type, algorithm.search_components()))


def _evaluator_name(lane: Lane) -> str:
    evaluator = with_wrapped(lane.subpopulation.evaluator)[-1]
    return name_of(getattr(evaluator, "function", evaluator)) + getattr(evaluator, "_task_label", "")


def _parts(algorithm: Any, run: Run) -> list[Parameterised]:
    parts = [
        *algorithm.search_components(),
        *(part for lane in run.lanes for part in (lane.subpopulation, *with_wrapped(lane.evaluator))),
        *list_of(TerminationChecker, algorithm, "termination_checker", algorithm.termination_checker),
        *list_of(Statistics, algorithm, "statistics", algorithm.statistics),
        algorithm.population_evaluator,
    ]
    return [part for part in parts if isinstance(part, Parameterised)]
