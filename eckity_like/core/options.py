"""The keywords that every algorithm takes, and their checks."""

import os
import sys
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any, Literal, TypedDict

from eckity_like.core.checks import check_choice, check_integer, check_seconds, refuse
from eckity_like.core.population_evaluator import SimplePopulationEvaluator
from eckity_like.core.statistics import Statistics
from eckity_like.core.termination import TerminationChecker

# The run keywords that shape a search, and so may not change between one part of it and the next.
FIXED_FOR_A_RUN = ("random_seed", "noisy", "repeats", "cache_size", "lineage")


class KeywordOnlyOptions(TypedDict, total=False):
    """The run keywords of `Algorithm` that no algorithm takes by position."""

    max_evaluations: int | None
    max_time: float | None
    progress: bool | None
    noisy: bool | None
    repeats: int
    cache_size: int
    on_error: Literal["raise", "worst"]
    evaluation_timeout: float | None
    checkpoint: str | os.PathLike[str] | None
    checkpoint_every: int | None
    lineage: bool
    events: Sequence[str] | None


class OptionsButStatistics(KeywordOnlyOptions, total=False):
    """The run keywords of an algorithm that takes ``statistics`` by position."""

    population_evaluator: SimplePopulationEvaluator | None
    max_generation: int | None
    termination_checker: TerminationChecker | Sequence[TerminationChecker] | None
    executor: Any
    max_workers: int | None
    random_seed: int | None


class RunOptions(OptionsButStatistics, total=False):
    """All run keywords of `Algorithm`, for a subclass to accept as ``**options: Unpack[RunOptions]``."""

    statistics: Statistics | Sequence[Statistics] | None


def is_dask_client(executor: object) -> bool:
    """Recognise a Dask ``Client`` without importing Dask."""
    return "distributed" in sys.modules and isinstance(executor, sys.modules["distributed"].Client)


def check_options(algorithm: Any) -> None:
    """Refuse run keywords that are wrong, or that could not take effect."""
    for name, minimum in {"max_generation": 0, "max_evaluations": 1, "random_seed": 0, "checkpoint_every": 1}.items():
        check_integer(algorithm, name, minimum, optional=True)
    for name in ("max_time", "evaluation_timeout"):
        check_seconds(algorithm, name)
    check_integer(algorithm, "repeats")
    check_integer(algorithm, "cache_size", 0)
    check_choice(algorithm, "progress", True, False, None)
    check_choice(algorithm, "noisy", True, False, None)
    check_choice(algorithm, "lineage", True, False)
    check_choice(algorithm, "on_error", "raise", "worst")
    if algorithm.max_workers != -1:
        check_integer(algorithm, "max_workers", optional=True)
    executor = algorithm.executor
    if is_dask_client(executor):
        if algorithm.max_workers is not None:
            refuse(algorithm, "max_workers", "None with a Dask Client, whose cluster sets it", algorithm.max_workers)
    elif not isinstance(executor, Executor) and executor not in (None, "thread", "process"):
        refuse(algorithm, "executor", '"thread", "process", a concurrent.futures.Executor or a Dask Client', executor)
    if not isinstance(algorithm.population_evaluator, SimplePopulationEvaluator | None):
        refuse(algorithm, "population_evaluator", "a SimplePopulationEvaluator", algorithm.population_evaluator)
    if not isinstance(algorithm.checkpoint, str | os.PathLike | None):
        refuse(algorithm, "checkpoint", "a file path or None", algorithm.checkpoint)
    if algorithm.checkpoint is None and algorithm.checkpoint_every is not None:
        refuse(algorithm, "checkpoint", "a file path when checkpoint_every is given", None)
    if algorithm.noisy and algorithm.cache_size:
        refuse(algorithm, "cache_size", "0 for a noisy fitness, whose scores cannot be reused", algorithm.cache_size)
    if algorithm.max_evaluations is not None and algorithm.max_evaluations < algorithm.repeats:
        refuse(algorithm, "max_evaluations", f"at least repeats={algorithm.repeats}", algorithm.max_evaluations)
