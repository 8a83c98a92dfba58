"""Reading runs in whatever form they are given, and summing them up without survivor bias."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from eckity_like.analysis.plots.canvas import LARGEST
from eckity_like.core.arrays import Array
from eckity_like.core.results import Results

_FITNESS = re.compile(r"(?:best|mean|worst)(?P<objective>_of_run|_f\d+)?(?P<subpopulation>_\d+)?")
_MOST_STEPS = 2000


def read_runs(runs: Any) -> dict[Any, list[pd.DataFrame]]:
    """Return the history of each run, by the name of its set-up, which is None if there is none."""
    groups: dict[Any, list[pd.DataFrame]] = {}
    for name, given in runs.items() if isinstance(runs, Mapping) else [(None, runs)]:
        several = isinstance(given, Iterable) and not isinstance(given, (str, pd.DataFrame, Mapping))
        found = [pair for one in (given if several else [given]) for pair in _split(_frame_of(one))]
        if not found:
            raise ValueError("There are no runs to draw" + ("." if name is None else f" for {name!r}."))
        one_setup = len({setup for setup, _ in found}) == 1
        for setup, frame in found:
            key = setup if name is None else name if one_setup else f"{name}: {setup}"
            groups.setdefault(key, []).append(frame)
    if not groups:
        raise ValueError("There are no runs to draw.")
    return groups


def columns_of(frames: Sequence[pd.DataFrame]) -> list[Any]:
    """Return the columns that some run has. Stacked histories are blank in those of other set-ups."""
    filled = (name for frame in frames for name, has_values in frame.notna().any().items() if has_values)
    return [name for name in dict.fromkeys(filled) if name not in ("setup", "seed", "higher_is_better")]


def steps(frames: Sequence[pd.DataFrame], x: str, column: Any) -> tuple[Array, Array]:
    """Return a grid, and a row for each run with its latest value at each point. A run that stopped keeps its last.

    The grid starts where every run has begun. It ends where all have stopped, or idle: making no evaluation and no
    change to the column. In a column of fitness values, NaN and what is infeasible become the worst infinity.
    """
    frames = [_until_idle(frame, column) for frame in frames]
    xs = [_numbers(frame, x) for frame in frames]
    if not all(np.isfinite(own).all() and (np.diff(own) >= 0).all() for own in xs):
        raise ValueError(
            f"Each run needs a column {x!r} that never falls, for x. The columns are {columns_of(frames)}."
        )
    grid = np.unique(np.concatenate(xs))
    grid = grid[grid >= max(own[0] for own in xs)]
    if len(grid) > (most := max(_MOST_STEPS, *map(len, xs))):
        grid = grid[np.linspace(0, len(grid) - 1, most).round().astype(int)]
    values = np.array(
        [_scores(frame, column)[own.searchsorted(grid, "right") - 1] for frame, own in zip(frames, xs, strict=True)]
    )
    values = np.where(np.abs(values) > LARGEST, np.copysign(np.inf, values), values)
    if np.isnan(values).any() and (match := _FITNESS.fullmatch(str(column))):
        values[np.isnan(values)] = -np.inf if _is_maximised(frames, match) else np.inf
    return grid, values


def infeasible(frame: pd.DataFrame, column: Any) -> Array:
    """Tell in which rows a column holds the fitness of nothing feasible."""
    if not (match := _FITNESS.fullmatch(str(column))):
        return np.zeros(len(frame), bool)
    none_feasible = _numbers(frame, f"feasible_share{match['subpopulation'] or ''}") == 0
    if match["objective"] != "_of_run":
        return np.asarray(none_feasible)
    return _numbers(frame, "violation") > 0 if "violation" in frame else np.logical_and.accumulate(none_feasible)


def best_worsens(frames: Sequence[pd.DataFrame]) -> bool:
    """Tell whether ``best_of_run`` ever gets worse, as it does where it is only the best of the latest generation."""
    match: Any = _FITNESS.fullmatch("best_of_run")
    better = np.greater if _is_maximised(frames, match) else np.less
    return any(better(own[:-1], own[1:]).any() for own in (_scores(frame, "best_of_run") for frame in frames))


def quantiles(values: Array, shares: Sequence[float]) -> Array:
    """Do what ``np.nanquantile`` does down the columns, but with infinity as an ordinary value."""
    ordered, last = np.sort(values, axis=0), np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0)
    places = np.multiply.outer(shares, last).round(9)
    low, high = (np.take_along_axis(ordered, end(places).astype(int), 0) for end in (np.floor, np.ceil))
    with np.errstate(invalid="ignore"):
        return np.where(low == high, low, low * (1 - places % 1) + high * (places % 1))


def _frame_of(run: Any) -> pd.DataFrame:
    run = getattr(run, "algorithm_", run)
    frame = run.history_ if isinstance(run, Results) else run
    frame = frame if isinstance(frame, pd.DataFrame) else getattr(run, "history", None)
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(
            "runs must be an algorithm that has run, its history_, an Experiment, a list of those, or a dict from "
            f"name to any of them. It holds a {type(run).__name__}."
        )
    if "generation" not in frame and "generation" in frame.index.names:
        frame = frame.reset_index()
    if isinstance(run, Results):
        frame = frame.assign(higher_is_better=np.ravel(run.best_of_run_.fitness.higher_is_better)[0])
    elif frame is not run and "higher_is_better" in getattr(run, "runs", ()):
        frame = frame.merge(run.runs[["setup", "seed", "higher_is_better"]], "left")
    if "generation" not in frame:
        raise ValueError("A history needs a column 'generation'. Give history_, or an Experiment's history.")
    return frame


def _split(frame: pd.DataFrame) -> list[tuple[Any, pd.DataFrame]]:
    keys = [key for key in ("setup", "seed") if key in frame]
    parts = [part for _, part in frame.groupby(keys, sort=False, observed=True, dropna=False)] if keys else [frame]
    if any(part["generation"].duplicated().any() for part in parts):
        raise ValueError("This history has a generation twice. Tell its runs apart with columns 'setup' and 'seed'.")
    return [
        (part["setup"].iloc[0] if "setup" in keys else None, part.sort_values("generation"))
        for part in parts
        if len(part)
    ]


def _numbers(frame: pd.DataFrame, column: Any) -> Array:
    if column not in frame:
        return np.full(len(frame), np.nan)
    try:
        return np.asarray(frame[column].to_numpy(float, na_value=np.nan))
    except (TypeError, ValueError):
        raise ValueError(f"The column {column!r} must hold numbers.") from None


def _scores(frame: pd.DataFrame, column: Any) -> Array:
    return np.where(infeasible(frame, column), np.nan, _numbers(frame, column))


def _until_idle(frame: pd.DataFrame, column: Any) -> pd.DataFrame:
    counts, values = _numbers(frame, "n_evaluations"), _numbers(frame, column)
    idle = (counts == counts[-1]) & np.isclose(values, values[-1], rtol=0, atol=0, equal_nan=True)
    return frame.iloc[: np.flatnonzero(~idle).max(initial=-1) + 2]


def _is_maximised(frames: Sequence[pd.DataFrame], column: re.Match[str]) -> bool:
    """Read the direction off histories that do not state it: the best beats the worst, and tends to improve."""
    objective, number = column["objective"] or "", column["subpopulation"] or ""
    stated = _numbers(frames[0], "higher_is_better")[0]
    if not (np.isnan(stated) or number or objective.startswith("_f")):
        return bool(stated)
    votes = 0
    for frame in frames:
        # An infeasible worst may have the better fitness.
        fair = ~(_numbers(frame, f"feasible_share{number}") < 1)
        best, worst = _numbers(frame, f"best{number}")[fair], _numbers(frame, f"worst{number}")[fair]
        votes += int((best > worst).sum() - (best < worst).sum())
        trend = _scores(frame, f"best{objective}{number}")
        trend = trend[~np.isnan(trend)]
        votes += int((trend[1:] > trend[:-1]).sum() - (trend[1:] < trend[:-1]).sum())
    return votes > 0
