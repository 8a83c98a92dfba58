"""The results of an experiment."""

import html
import math
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from eckity_like.algorithms.indicators import Hypervolume
from eckity_like.analysis.experiments.comparison import compare_runs, standings
from eckity_like.analysis.experiments.report import Comparison
from eckity_like.analysis.experiments.setups import Outcome, as_name
from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.pareto import moocore

_MARGIN = 0.1
# The time that an exact hypervolume takes grows exponentially with the objectives.
_MOST_OBJECTIVES_FOR_EXACT = 6


class Experiment:
    """The finished runs of `run_experiment`.

    Attributes
    ----------
    runs : DataFrame
        A row per set-up and seed.
    reference_point : tuple of float or None
        With several objectives, the point from which every run's ``hypervolume`` is measured: the worst value
        on any run's front in each objective, and a tenth of the fronts' range beyond it.
    """

    def __init__(self, outcomes: dict[tuple[str, int], Outcome]) -> None:
        self._outcomes = outcomes
        fronts = {run: _front(one.best) for run, one in outcomes.items() if one.best.objectives.shape[1] > 1}
        # A run in which every evaluation failed does not show how many objectives it has.
        scored = [outcome.best for outcome in outcomes.values() if not np.isnan(outcome.best.objectives).all()]
        self._objectives = {_directions(batch) for batch in scored}
        self.reference_point: tuple[float, ...] | None = None
        volumes = {}
        if fronts and len(self._objectives) == 1 and len(directions := next(iter(self._objectives))) > 1:
            signs = np.where(directions, -1.0, 1.0)
            costs = {run: front * signs for run, front in fronts.items() if len(front)}
            volumes = dict.fromkeys(outcomes, np.nan)
            if costs:
                reference = _reference(np.concatenate(list(costs.values())))
                self.reference_point = tuple((reference * signs).tolist())
                volumes |= {run: _hypervolume(front, reference) for run, front in costs.items()}
        rows = []
        for run, outcome in outcomes.items():
            row = {"setup": run[0], "seed": run[1]} | ({"hypervolume": volumes[run]} if volumes else {})
            rows.append(row | _result(outcome.best, fronts.get(run)) | outcome.measured | outcome.figures)
        self.runs = pd.DataFrame(rows, columns=None if rows else ["setup", "seed", "best"])

    @cached_property
    def history(self) -> Any:
        """The ``history_`` of every run, one below another, after the columns ``setup`` and ``seed``."""
        tables = [
            pd.DataFrame({"setup": name, "seed": seed} | outcome.history | {"setup": name, "seed": seed})
            for (name, seed), outcome in self._outcomes.items()
        ]
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=["setup", "seed", "generation"])

    def best_of_run(self, setup: Any, seed: int | None = None) -> Any:
        """Return the ``best_of_run_`` of one run: by default of the set-up's best run."""
        best = self._outcome(setup, seed).best
        return best.as_scored().individual(best.best_row())

    def pareto_front(self, setup: Any, seed: int | None = None) -> list[Any]:
        """Return the ``pareto_front_`` of one run: by default of the set-up's run with the most hypervolume."""
        best = self._outcome(setup, seed).best
        return best.as_scored().individuals(best.front_rows())

    def compare(
        self,
        value: str | None = None,
        *,
        target: float | None = None,
        higher_is_better: bool | None = None,
        baseline: Any = None,
        alpha: float = 0.05,
    ) -> Comparison:
        """Compare the set-ups with `compare_runs`, which describes the keywords.

        Parameters
        ----------
        value : str, optional
            A column of `runs`. By default ``best``, or with several objectives ``hypervolume``.
        target : float, optional
            A fitness. It compares how often the runs reached that or better with a feasible individual, and the
            ``n_evaluations`` that they took, or with ``value`` the ``generations``.
        """
        if target is not None:
            value = "n_evaluations" if value is None else value
        if value in (None, "best", "hypervolume") and len(self._objectives) > 1 and max(map(len, self._objectives)) > 1:
            raise ValueError(
                "These set-ups differ in the number or the directions of their objectives. "
                "Give run_experiment a measure that suits them all, and compare that."
            )
        comparison = compare_runs(
            self.runs if target is None else self._until(target, value),
            self._main_column if value is None else value,
            higher_is_better=higher_is_better,
            baseline=None if baseline is None else as_name(baseline),
            alpha=alpha,
        )
        lucky = self._main_column if comparison.success is None else "solved"
        if (comparison.success or comparison.value == lucky) and self.runs["noisy"].any():
            comparison.notes.append(
                f"A fitness here is noisy or depends on opponents, so {lucky!r} is partly luck, and "
                "optimistic. Score each result afresh with measure=, and compare that."
            )
        if comparison.value == "hypervolume" and self.reference_point:
            point = ", ".join(f"{coordinate:.6g}" for coordinate in self.reference_point)
            comparison.notes.append(f"Every hypervolume is measured from the reference point ({point}).")
        return comparison

    def __repr__(self) -> str:
        heading, overview = self._overview()
        return heading if overview is None else f"{heading}\n{overview.to_string(index=False)}"

    def _repr_html_(self) -> str:
        heading, overview = self._overview()
        table = "" if overview is None else overview.to_html(index=False, border=0)
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{html.escape(heading)}</p>{table}</div>'

    @property
    def _main_column(self) -> str:
        return "hypervolume" if "hypervolume" in self.runs else "best"

    def _until(self, target: Any, value: Any) -> Any:
        """Return a row per run: whether it reached a fitness, and what it had spent by the end of that generation."""
        if not isinstance(target, Real) or not math.isfinite(target):
            raise ValueError(f"target must be a finite number, not {target!r}.")
        if value not in ("n_evaluations", "generations"):
            raise ValueError(f"With a target, value must be 'n_evaluations' or 'generations', not {value!r}.")
        if len(self._objectives) > 1 or "best" not in self.runs or "front_size" in self.runs:
            raise ValueError("A target needs set-ups with one objective, which all maximise or all minimise.")
        rows = []
        for (name, seed), outcome in self._outcomes.items():
            history, reaches = outcome.history, np.greater_equal if outcome.best.higher_is_better else np.less_equal
            feasible = np.maximum.accumulate(history.get("feasible_share", np.ones(1))) > 0
            feasible = ~(history["violation"] > 0) if "violation" in history else feasible
            met = reaches(history["best_of_run"], float(target)) & feasible
            spent = history["generation" if value == "generations" else value][met.argmax()]
            rows.append({"setup": name, "seed": seed, "solved": bool(met.any()), value: spent})
        return pd.DataFrame(rows)

    def _overview(self) -> tuple[str, Any]:
        runs, column, rows = self.runs, self._main_column, []
        for name, own in runs.groupby("setup", sort=False):
            row = {"set-up": name, "runs": len(own)}
            if column in own and own[column].notna().any():
                summary = compare_runs(own, column).summary.iloc[0]
                row |= {f"median {column}": summary["median"], "failed": int(summary["n_failed"])}
            elif column in own and "front_size" not in own:
                row |= {f"median {column}": np.nan, "failed": len(own)}
            rows.append(row | {f"median {other}": own[other].median() for other in ("n_evaluations", "seconds")})
        heading = f"Experiment of {len(runs)} run(s). See .runs, .history and .compare()."
        table = pd.DataFrame(rows).round({"median seconds": 3})
        if "failed" in table and not table["failed"].any():
            del table["failed"]
        return heading, table if rows else None

    def _outcome(self, setup: Any, seed: int | None) -> Outcome:
        name = as_name(setup)
        seeds = [own for other, own in self._outcomes if other == name]
        if not seeds:
            raise ValueError(f"There is no set-up {name!r}. There are {list(dict(self._outcomes.keys()))}.")
        if seed is None:
            own = self.runs[self.runs["setup"] == name]
            if self._outcomes[name, seeds[0]].best.objectives.shape[1] > 1 and self._main_column == "best":
                raise ValueError(f"The fronts of {name!r} have no hypervolume to rank them by. Name a seed.")
            seed = int(own["seed"].iloc[standings(own, self._main_column).argmin()])
        if seed not in seeds:
            raise ValueError(f"The set-up {name!r} has no run with seed {seed!r}. It has {seeds}.")
        return self._outcomes[name, seed]


def _directions(batch: Batch) -> tuple[bool, ...]:
    return tuple(np.broadcast_to(batch.higher_is_better, batch.objectives.shape[1]).tolist())


def _front(batch: Batch) -> Array:
    """Return the feasible, finite scores that nothing dominates."""
    rows = batch.front_rows()
    front = batch.objectives[rows if batch.violation is None else rows[batch.violation[rows] <= 0]]
    return np.asarray(front[np.isfinite(front).all(axis=1)])


def _reference(costs: Array) -> Array:
    worst, extent = costs.max(axis=0), np.ptp(costs, axis=0)
    return np.asarray(worst + _MARGIN * np.where(extent > 0, extent, np.maximum(np.abs(worst), 1)))


def _hypervolume(costs: Array, reference: Any) -> float:
    if len(reference) > _MOST_OBJECTIVES_FOR_EXACT:
        return float(moocore().hv_approx(costs, reference))
    return Hypervolume(reference).measure(costs, [False] * len(reference))


def _result(batch: Batch, front: Array | None) -> dict[str, Any]:
    row = batch.best_row()
    violation = 0.0 if batch.violation is None else max(0.0, batch.violation.item(row))
    if front is not None:
        result: dict[str, Any] = {"front_size": len(front)}
    elif isinstance(batch.higher_is_better, tuple):
        result = {"front_size": 0}
    else:
        result = {"best": batch.objectives.item(row), "higher_is_better": bool(batch.higher_is_better)}
    return result | {"feasible": violation == 0, "violation": violation}
