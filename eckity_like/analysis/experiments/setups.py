"""Turning a set-up and a seed into an algorithm, and that into the outcome of a run."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import blake2b
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eckity_like.analysis.experiments.description import describe
from eckity_like.core.algorithm import Algorithm
from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.checks import list_of
from eckity_like.core.statistics import Statistics
from eckity_like.core.streams import Stream, borrowed_globals

_OUR_COLUMNS = re.compile(
    r"setup|seed|best|higher_is_better|hypervolume|front_size|feasible|violation"
    r"|n_evaluations|generations|seconds|stop_reason|noisy"
)
# A note on an exception, which comes back with it from another process.
IN_MEASURE = "Raised in run_experiment's measure."


class Job(NamedTuple):
    """One run to make. ``key`` is that of the set-up's description, if that is known."""

    name: str
    seed: int
    key: str | None = None


@dataclass
class Outcome:
    """What is kept of a finished run.

    Attributes
    ----------
    figures, measured : dict
        Its columns in the table of runs, apart from those read off ``best``.
    best : Batch
        The best individual, or with several objectives the population that holds the front.
    subpopulation : int
        Where that comes from.
    """

    figures: dict[str, Any]
    measured: dict[str, Any]
    history: dict[str, Array]
    best: Batch
    subpopulation: int


class Setups:
    """The set-ups of an experiment by name, its measure, and the folder for files with relative paths."""

    def __init__(self, given: Any, measure: Callable[[Any], Any] | None, home: Path | None = None) -> None:
        if isinstance(given, Algorithm):
            given = {type(given).__name__: given}
        if not isinstance(given, Mapping) or not given:
            raise ValueError(f'setups must be a dict such as {{"name": algorithm}}, or one algorithm, not {given!r}.')
        if measure is not None and not callable(measure):
            raise ValueError(f"measure must be a function of the finished algorithm, or None, not {measure!r}.")
        self.measure, self.home = measure, home
        self.by_name: dict[str, Any] = {}
        for key, setup in given.items():
            name = as_name(key)
            if name in self.by_name:
                raise ValueError(f"Two set-ups are called {name!r}. Rename one.")
            if not isinstance(setup, Algorithm) and (isinstance(setup, type) or not callable(setup)):
                raise ValueError(
                    f"The set-up {name!r} must be an algorithm, such as SimpleEvolution(subpopulation), "
                    f"or a function of the seed that returns one, not {setup!r}."
                )
            self.by_name[name] = _fresh_copy(name, setup) if isinstance(setup, Algorithm) else setup

    def varies_with_seed(self, name: str) -> bool:
        """Tell whether a set-up is a function of the seed."""
        return not isinstance(self.by_name[name], Algorithm)

    def build(self, name: str, seed: int) -> Algorithm:
        """Return an algorithm of one's own to run."""
        algorithm = self.by_name[name]
        if self.varies_with_seed(name):
            with _seeded(seed, "build"):
                algorithm = algorithm(seed)
            if not isinstance(algorithm, Algorithm):
                raise TypeError(f"The function of the set-up {name!r} must return an algorithm, not {algorithm!r}.")
            if algorithm.finished:
                raise ValueError(f"The function of the set-up {name!r} must return its algorithm without evolve().")
        algorithm = _fresh_copy(name, algorithm)
        algorithm.random_seed, algorithm.progress = seed, algorithm.progress or False
        return algorithm

    def run(self, job: Job) -> Outcome:
        """Make one run."""
        algorithm = self.build(job.name, job.seed)
        self._give_own_files(algorithm, job)
        algorithm.evolve(resume=True) if algorithm.checkpoint is not None else algorithm.evolve()
        run = algorithm._shown_run("best_of_run_")
        assert run.best is not None
        figures = {
            "n_evaluations": algorithm.n_evaluations_,
            "generations": algorithm.final_generation_,
            "seconds": algorithm._seconds(),
            "stop_reason": algorithm.stop_reason_,
            "noisy": bool(algorithm.noisy_ or run.lanes[run.best_index].is_contest),
        }
        # Taken first, as the measure may run the algorithm further.
        outcome = Outcome(figures, {}, run.history.columns(), run.best, run.best_index)
        if self.measure is not None:
            try:
                with _seeded(job.seed, "measure"):
                    outcome.measured = _as_columns(self.measure(algorithm))
            except Exception as error:
                error.add_note(IN_MEASURE)
                raise
        return outcome

    def _give_own_files(self, algorithm: Algorithm, job: Job) -> None:
        writers = [one for one in _statistics(algorithm) if _is_path(getattr(one, "path", None))]
        if not writers and not _is_path(algorithm.checkpoint):
            return
        # With the key in its name, a file that exists can only be left from this very run.
        mark = f"{as_file_name(job.name)}-seed-{job.seed}-{job.key or describe(algorithm, self.measure).key}"
        if _is_path(algorithm.checkpoint):
            algorithm.checkpoint = _marked(algorithm.checkpoint, mark, self.home)
        for writer in writers:
            writer.path = _marked(writer.path, mark, self.home)
            if getattr(writer, "overwrite", None) is False:
                writer.overwrite = True


def as_name(key: Any) -> str:
    """Return the name that a key of ``setups`` stands for."""
    parts = key if isinstance(key, tuple) else (key,)
    if not all(part is None or isinstance(part, (str, Real, np.bool_)) for part in parts):
        raise ValueError(f"A set-up's name must be text, a number or a tuple of those, not {key!r}.")
    return ", ".join(map(str, parts))


def as_file_name(name: str) -> str:
    """Return something readable that differs for different names, on every file system."""
    readable = re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-") or "setup"
    return f"{readable}-{blake2b(name.encode(errors='surrogatepass'), digest_size=4).hexdigest()}"


def _fresh_copy(name: str, algorithm: Algorithm) -> Algorithm:
    twin = algorithm.__sklearn_clone__()
    if any(vars(one).get("output_stream") is not None for one in _statistics(twin)):
        raise ValueError(
            f"The set-up {name!r} has statistics with an output_stream, in which the runs' reports would be mixed. "
            "Use CSVStatistics(path), which gets a file for each run, or read the experiment's history."
        )
    return twin


def _statistics(algorithm: Algorithm) -> list[Any]:
    return list_of(Statistics, algorithm, "statistics", algorithm.statistics)


def _is_path(value: Any) -> bool:
    return isinstance(value, (str, os.PathLike))


def _marked(path: Any, mark: str, home: Path | None) -> Any:
    marked = Path(path).with_stem(f"{Path(path).stem}-{mark}")
    marked = marked if home is None else home / marked.expanduser()
    return str(marked) if isinstance(path, str) else marked


@contextmanager
def _seeded(seed: int, purpose: str) -> Iterator[None]:
    with borrowed_globals(), Stream(seed).at("experiment", purpose, seed_globals=True):
        yield


def _as_columns(result: Any) -> dict[str, Any]:
    several = isinstance(result, Mapping)
    columns = {}
    for name, given in (result if several else {"measure": result}).items():
        value = given.item() if isinstance(given, (np.generic, np.ndarray)) and not given.ndim else given
        if not isinstance(name, str) or not (isinstance(value, Real) or (several and isinstance(value, str | None))):
            raise TypeError(f"measure must return a number, or a dict of names to numbers or text, not {result!r}.")
        if _OUR_COLUMNS.fullmatch(name):
            raise ValueError(f"measure returned {name!r}, which is a column of the experiment's own. Rename it.")
        columns[name] = value if isinstance(value, int | str | None) else float(value)
    return columns
