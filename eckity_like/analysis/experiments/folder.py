"""The folder of an experiment: a file for each finished run, in the format of a checkpoint."""

import tempfile
import uuid
import warnings
from pathlib import Path
from typing import Any

from eckity_like import __version__
from eckity_like.analysis.experiments.description import Description
from eckity_like.analysis.experiments.setups import Job, Outcome, as_file_name
from eckity_like.core.algorithm import Algorithm
from eckity_like.core.batch import Batch
from eckity_like.core.checkpoint import file
from eckity_like.core.checkpoint.file import CheckpointError, Saved
from eckity_like.core.checkpoint.setup import differences
from eckity_like.core.checkpoint.state import batch_from_state, batch_to_state
from eckity_like.core.interrupts import uninterrupted

VERSION = 1


class Folder:
    """Stores runs under the key of their description, so that a changed set-up neither finds nor replaces them."""

    def __init__(self, path: Any) -> None:
        # Resolved now, because an evaluator may change the working directory.
        self.path = Path(path).expanduser().resolve()
        if self.path.is_file():
            raise ValueError(f"folder must name a folder, and {self.path} is a file.")
        self._warned: set[str] = set()

    def holds(self, job: Job) -> bool:
        """Tell whether a run is stored."""
        return self._file(job).exists()

    def prepare(self, job: Job, description: Description) -> None:
        """Make sure that a run can be stored, and say so if one of an earlier version of its set-up is."""
        if job.name in self._warned:
            return
        home = self._file(job).parent
        home.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=home).close()
        if earlier := list(home.glob(f"seed-{job.seed}-*.zip")):
            latest = max(earlier, key=lambda path: path.stat().st_mtime_ns)
            changes = "; ".join(differences(_open(latest).setup["description"], description.entries)[:3])
            self._warn(job, f"has changed, so it is run again: {changes}. Its earlier runs stay in {home}.")

    def save(self, job: Job, description: Description, outcome: Outcome) -> None:
        """Store a run in one step."""
        path = self._file(job)
        setup = {
            "experiment_version": VERSION,
            "release": __version__,
            "name": job.name,
            "description": description.entries,
            "classes": list(description.classes),
            "subpopulation": outcome.subpopulation,
        }
        state = {
            "setup": setup,
            "run": {"seed": job.seed},
            "figures": outcome.figures,
            "measured": list(outcome.measured.items()),
            "history": outcome.history,
            "best": batch_to_state(outcome.best),
        }
        # Another process may be storing the same run.
        own = path.with_suffix(f".{uuid.uuid4().hex[:8]}.partial")
        with uninterrupted:
            file.write(own, state, [*description.classes.values(), *outcome.best.genomes.choices])
            own.unlink() if path.exists() else own.replace(path)

    def load(self, job: Job, description: Description, firsts: list[Batch]) -> Outcome:
        """Read a run, given the `first_generation` of its set-up."""
        saved = _open(self._file(job))
        setup = saved.setup
        if (setup["name"], saved.seed, setup["description"]) != (job.name, job.seed, description.entries):
            raise CheckpointError(f"{self._file(job)} holds another run than its name says. Move it away.")
        if setup["release"] != __version__:
            self._warn(job, f"has runs from eckity_like {setup['release']}, whose defaults and results may differ.")
        like = firsts[setup["subpopulation"]]
        state = saved.state([*map(description.classes.get, setup["classes"]), *like.genomes.choices])
        best = batch_from_state(state["best"], like, firsts)
        assert best is not None
        return Outcome(state["figures"], dict(state["measured"]), state["history"], best, setup["subpopulation"])

    def _file(self, job: Job) -> Path:
        return self.path / as_file_name(job.name) / f"seed-{job.seed}-{job.key}.zip"

    def _warn(self, job: Job, message: str) -> None:
        if job.name not in self._warned:
            self._warned.add(job.name)
            warnings.warn(f"The set-up {job.name!r} {message}", stacklevel=6)


def first_generation(algorithm: Algorithm) -> list[Batch]:
    """Use up an algorithm to create unscored individuals, from which stored ones take their class and rules."""
    algorithm.statistics = algorithm.checkpoint = algorithm.checkpoint_every = None
    return [subpopulation.batch for subpopulation in algorithm.start().population.sub_populations]


def _open(path: Path) -> Saved:
    saved = Saved(path)
    version = saved.setup.get("experiment_version")
    if version is None:
        raise CheckpointError(f"{path} is a checkpoint, not a run of an experiment. Move it away.")
    if version > VERSION:
        raise CheckpointError(
            f"{path} is of a version {version} experiment, and this eckity_like reads up to version {VERSION}. "
            "Upgrade eckity_like."
        )
    return saved
