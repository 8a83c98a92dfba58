"""Describing a set-up, to tell whether a checkpoint belongs to it."""

import inspect
from collections.abc import Iterator
from hashlib import blake2b
from numbers import Integral, Real
from typing import Any

import numpy as np

from eckity_like.core.evaluator import SimpleIndividualEvaluator
from eckity_like.core.options import FIXED_FOR_A_RUN, RunOptions
from eckity_like.core.parameters import Parameterised, constructor_defaults, is_ours
from eckity_like.core.run import Run
from eckity_like.core.search import Search

# These may change between one part of a run and the next. Evaluators are checked by their scores.
_FREE = (set(RunOptions.__annotations__) - set(FIXED_FOR_A_RUN)) | {"population", "random_seed"}
_SUBPOPULATION = ("population_size", "n_elite", "higher_is_better")


def describe(algorithm: Any, run: Run) -> dict[str, Any]:
    """Return, by name, everything that shapes the search.

    Parameters at their defaults are left out, so that a release may add one and still open old files.
    """
    setup = {"random_seed": run.seed, **dict(_entries("algorithm", algorithm, _FREE))}
    islands = [part for part in algorithm.search_components() if isinstance(part, Search) and part is not algorithm]
    for index, island in enumerate(islands):
        setup.update(_entries(f"island {index}", island, _FREE))
    for index, lane in enumerate(run.lanes):
        sub, prefix = lane.subpopulation, f"subpopulation {index}: "
        setup.update({prefix + name: _plain(getattr(sub, name)) for name in _SUBPOPULATION})
        for name in ("creators", "pcr", "operators_sequence", "selection_methods", "constraints"):
            given = getattr(sub, name)
            setup.update(_entries(prefix + name, [given] if isinstance(given, Parameterised) else given))
        for name, value in (sub.batch.genomes.rules() | sub.tuned_defaults()).items():
            setup[prefix + name] = _plain(value)
    return setup


def differences(saved: dict[str, Any], current: dict[str, Any]) -> list[str]:
    """Say how two descriptions differ."""
    return [
        f"{name} was {saved.get(name, 'the default')} and is now {current.get(name, 'the default')}"
        for name in {**saved, **current}
        if saved.get(name) != current.get(name)
    ]


def name_of(thing: Any) -> str:
    """Return the name of a function or class, or of an object's class."""
    return str(getattr(thing, "__name__", type(thing).__name__))


def _entries(path: str, value: Any, skipped: Any = ("events",)) -> Iterator[tuple[str, Any]]:
    if isinstance(value, SimpleIndividualEvaluator):  # one that an operator holds, perhaps with much data
        yield path, name_of(value)
    elif isinstance(value, Parameterised):
        yield path, name_of(value)
        defaults = constructor_defaults(type(value))
        for name, inner in value.get_params(deep=False).items():
            default = defaults[name]
            unchanged = default is not inspect.Parameter.empty and _plain(inner) == _plain(default)
            if name not in skipped and not unchanged and not (name == "fitness_type" and is_ours(inner)):
                yield from _entries(f"{path}.{name}", inner)
    elif _holds_parts(value):
        for index, item in enumerate(value):
            yield from _entries(f"{path}[{index}]", item)
    elif value is not None:
        yield path, _plain(value)


def _holds_parts(value: Any) -> bool:
    first = value[0] if isinstance(value, (list, tuple)) and value else None
    return isinstance(first, Parameterised) or (first is not None and _holds_parts(first))


def _plain(value: Any) -> Any:
    """Reduce a value to a number or a short text that is the same in every process."""
    if value is None or isinstance(value, (str, bool)):
        return value
    if isinstance(value, Real) and not np.isnan(float(value)):
        return int(value) if isinstance(value, Integral) else float(value)
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, dict):
        value = list(value.items())
    if not isinstance(value, (list, tuple)):
        return name_of(value)
    text = f"[{', '.join(str(_plain(item)) for item in value)}]"
    return text if len(text) <= 200 else f"{text[:60]}... #{blake2b(text.encode(), digest_size=6).hexdigest()}"
