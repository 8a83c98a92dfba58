"""A run's state as arrays and JSON, and back. This layout is version 1 of the format."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from eckity_like.core import origins
from eckity_like.core.batch import Batch
from eckity_like.core.candidates import Tally
from eckity_like.core.company import Company
from eckity_like.core.history import History
from eckity_like.core.lineage import Lineage
from eckity_like.core.local_search import Climb
from eckity_like.core.noise import Verdict
from eckity_like.core.options import RunOptions
from eckity_like.core.parameters import Parameterised
from eckity_like.core.run import Run
from eckity_like.core.slack import Slack

_PLAIN = (
    "seed",
    "generation",
    "bred",
    "round",
    "reported",
    "outdated",
    "idle_generations",
    "seconds",
    "ever_finite",
    "best_index",
)
_LANE_ARRAYS = ("unseen", "fingerprints", "starts", "torn")


def numeric_parameters(parts: Sequence[Parameterised]) -> dict[str, dict[str, Any]]:
    """Return the parameters that a schedule or a callback may tune during a run."""
    return {
        key: {
            name: value
            for name, value in part.get_params(deep=False).items()
            if isinstance(value, (int, float, np.integer, np.floating)) and name not in RunOptions.__annotations__
        }
        for key, part in _keyed(parts)
    }


def capture(run: Run, parts: Sequence[Parameterised], first_values: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Return the state of a run and of its parts, whose `numeric_parameters` were ``first_values`` at the start."""
    tuned = {
        key: {name: value for name, value in values.items() if value != first_values[key].get(name)}
        for key, values in numeric_parameters(parts).items()
        if key in first_values
    }
    lanes = [
        {
            "verdict": asdict(lane.verdict),
            "slack": asdict(lane.slack),
            "population": batch_to_state(lane.subpopulation.batch),
            "pending": batch_to_state(lane.pending),
            "repeats": batch_to_state(lane.repeats),
            **{name: getattr(lane, name) for name in _LANE_ARRAYS},
            "climb": lane.climb and _convert_climb(vars(lane.climb), batch_to_state),
            "cache": lane.cache and {"keys": lane.cache.keys, "batch": batch_to_state(lane.cache.batch)},
        }
        for lane in run.lanes
    ]
    return {
        "run": {name: getattr(run, name) for name in _PLAIN},
        "tally": asdict(run.tally),
        "recorded": asdict(run.recorded),
        "best": batch_to_state(run.best),
        "history": run.history.columns(),
        "lineage": run.lineage and run.lineage.births,
        "lanes": lanes,
        "components": {
            key: {name: _tagged(getattr(part, name)) for name in names}
            for key, part in _keyed(parts)
            if (names := getattr(part, "checkpointed_attributes", ()))
        },
        "batches": {
            key: {name: list(map(batch_to_state, getattr(part, name))) for name in names}
            for key, part in _keyed(parts)
            if (names := getattr(part, "checkpointed_batches", ()))
        },
        "tuned": {key: values for key, values in tuned.items() if values},
    }


def apply(state: dict[str, Any], run: Run, parts: Sequence[Parameterised]) -> None:
    """Put a captured state into a run that has just been set up in the same way."""
    vars(run).update({name: state["run"][name] for name in _PLAIN if name in state["run"]})
    run.tally, run.recorded = Tally(**state["tally"]), Tally(**state["recorded"])
    run.history = History(state["history"])
    run.lineage = run.lineage and Lineage(state["lineage"])
    firsts = [lane.subpopulation.batch for lane in run.lanes]
    readers = [partial(batch_from_state, like=like, firsts=firsts) for like in firsts]
    run.best = readers[run.best_index](state["best"])
    for lane, saved, read in zip(run.lanes, state["lanes"], readers, strict=True):
        lane.verdict, lane.slack = Verdict(**saved["verdict"]), Slack(**saved.get("slack", {}))
        lane.subpopulation.batch = read(saved["population"]) or lane.subpopulation.batch
        lane.pending, lane.repeats = read(saved["pending"]), read(saved["repeats"])
        vars(lane).update({name: saved[name] for name in _LANE_ARRAYS})
        if saved.get("climb"):
            lane.climb = Climb(**_convert_climb(saved["climb"], read))
        if lane.cache is not None:
            lane.cache.keys, lane.cache.batch = saved["cache"]["keys"], read(saved["cache"]["batch"])
    for key, part in _keyed(parts):
        if key in state["tuned"]:
            part.set_params(**state["tuned"][key])
        for name, value in state["components"].get(key, {}).items():
            setattr(part, name, _untagged(value))
        for name, batches in state.get("batches", {}).get(key, {}).items():
            setattr(part, name, [read(batch) for read, batch in zip(readers, batches, strict=True)])


def _convert_climb(fields: dict[str, Any], convert: Callable[[Any], Any]) -> dict[str, Any]:
    return {**fields, "children": convert(fields["children"]), "peaks": convert(fields["peaks"])}


def _tagged(value: Any) -> Any:
    """Mark what JSON would quietly change: it turns tuples into lists, and keys into text."""
    if isinstance(value, dict):
        return {"dict": [_tagged(list(item)) for item in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": _tagged(list(value))}
    return list(map(_tagged, value)) if isinstance(value, list) else value


def _untagged(value: Any) -> Any:
    if isinstance(value, dict):
        return dict(_untagged(value["dict"])) if "dict" in value else tuple(_untagged(value["tuple"]))
    return list(map(_untagged, value)) if isinstance(value, list) else value


def _keyed(parts: Sequence[Parameterised]) -> Iterator[tuple[str, Parameterised]]:
    seen: Counter[str] = Counter()
    for part in parts:
        seen[type(part).__name__] += 1
        yield f"{type(part).__name__} {seen[type(part).__name__]}", part


def batch_to_state(batch: Batch | None) -> dict[str, Any] | None:
    """Return a batch as arrays and JSON."""
    if batch is None:
        return None
    return {
        "genomes": batch.genomes.to_arrays(),
        **{n: getattr(batch, n) for n in ("objectives", "evaluated", "details")},
        "ranking": batch.keys if batch.has_own_ranking else None,
        "slack": batch.slack,
        "origins": origins.to_lists(batch.origins),
        "company": batch.company
        and {
            **vars(batch.company),
            "others": [None if part is None else part.to_arrays() for part in batch.company.others],
        },
    }


def batch_from_state(saved: dict[str, Any] | None, like: Batch, firsts: Sequence[Batch]) -> Batch | None:
    """Undo `batch_to_state`, given a batch ``like`` it, and one of each subpopulation."""
    if saved is None:
        return None
    batch = Batch(like.genomes.from_arrays(saved["genomes"]), like.higher_is_better, like.fitness_type)
    batch.objectives, batch.evaluated, batch.details = saved["objectives"], saved["evaluated"], saved["details"]
    batch.slack, batch.origins = saved.get("slack", 0.0), origins.from_lists(saved.get("origins"))
    if company := saved.get("company"):
        pairs = zip(company["others"], firsts, strict=True)
        others = tuple(arrays and first.genomes.from_arrays(arrays) for arrays, first in pairs)
        batch.company = Company(others, company["place"], company["is_team"])
    return batch if saved.get("ranking") is None else batch.ranked_by(saved["ranking"])
