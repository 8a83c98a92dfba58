"""Which set-up beats which, from a table of runs."""

import itertools
import math
from collections.abc import Hashable
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from eckity_like.analysis.experiments import ranks
from eckity_like.analysis.experiments.report import Comparison
from eckity_like.core.arrays import Array
from eckity_like.core.termination import ThresholdFromTargetTerminationChecker

_EFFORTS = ("n_evaluations", "generations", "seconds")
_HIGHER_IS_BETTER = {"hypervolume": True, "feasible": True, "solved": True} | dict.fromkeys(_EFFORTS, False)
_UNEQUAL_BUDGETS = 1.25


def compare_runs(
    frame: Any,
    value: Hashable = "best",
    *,
    by: Hashable = "setup",
    higher_is_better: bool | None = None,
    baseline: Hashable | None = None,
    alpha: float = 0.05,
) -> Comparison:
    """Compare groups of independent runs by their medians and by rank tests, or by their rates of True.

    A run ranks last if its value is NaN, or if it is False in a column ``feasible``. In medians and
    quartiles it counts as infinitely bad. A column ``n_evaluations`` is checked for unequal budgets.
    Where ``value`` is ``n_evaluations``, ``generations`` or ``seconds`` and the runs had a target, those that missed
    it rank last too. A column ``solved`` says which reached it, or else ``stop_reason`` does.

    Parameters
    ----------
    frame : DataFrame
        A row per run.
    value : str, default="best"
        The column to compare.
    by : str, default="setup"
        The column that names each run's group.
    higher_is_better : bool, optional
        The direction of ``value``. It is known for the columns that `run_experiment` itself makes.
    baseline : str, optional
        The group to test each other one against. By default all pairs are tested.
    alpha : float, default=0.05
        The accepted chance of any false difference, and of an interval that misses its median.

    Examples
    --------
    >>> frame = pd.DataFrame({"setup": ["old"] * 5 + ["new"] * 5, "cost": [9, 7, 8, 6, 7, 3, 5, 4, 2, 4]})
    >>> compare_runs(frame, "cost", higher_is_better=False).pairs["winner"].tolist()
    ['new']
    """
    _check(frame, value, by, alpha)
    higher = _direction(frame, value, higher_is_better)
    solved = _solved(frame) if value in _EFFORTS else None
    is_race = solved is not None
    counted = frame.assign(**{str(value): frame[value].where(solved)}) if is_race else frame
    costs, places, failed = _costs(counted, value, higher)
    if rates := pd.api.types.infer_dtype(frame[value]) == "boolean":
        costs = places = (costs != -int(higher)).astype(float)
    codes, labels = pd.factorize(frame[by])
    rows = {name: np.flatnonzero(codes == code) for code, name in enumerate(labels.tolist())}
    if baseline is not None and baseline not in list(rows):
        raise ValueError(f"baseline must be one of {list(rows)}, not {baseline!r}.")
    ordered = {name: np.sort(costs[chosen]) for name, chosen in rows.items()}
    names = sorted(rows, key=lambda name: (ranks.quantile(ordered[name], 0.5), places[rows[name]].mean()))
    figures = _rates if rates else _figures
    summary = pd.DataFrame(
        [figures(ordered[name], higher, alpha) | {"n_failed": failed[rows[name]].sum()} for name in names],
        pd.Index(names, name=by, tupleize_cols=False),
    )
    against_baseline = [(name, baseline) for name in names if name != baseline]
    tested = list(itertools.combinations(names, 2)) if baseline is None else against_baseline
    pairs = _test(tested, {name: places[chosen] for name, chosen in rows.items()}, alpha, rates)
    notes = _notes(summary, [(len(rows[a]), len(rows[b])) for a, b in tested], alpha, is_race)
    success = None
    if is_race:
        outcomes = pd.DataFrame({by: frame[by].to_numpy(), "solved": solved})
        success = compare_runs(outcomes, "solved", by=by, baseline=baseline, alpha=alpha)
    elif value in _EFFORTS and "stop_reason" in frame:
        notes.append(
            "No run was stopped by a target, so this compares what the runs spent, whatever they achieved. "
            "For the cost of reaching a fitness, use compare(target=...)."
        )
    if not is_race and value != "n_evaluations":
        notes += _budget_notes(frame, rows)
    return Comparison(summary, pairs, notes, value, higher, alpha, success)


def standings(frame: Any, value: str) -> Array:
    """Return each run's rank, from 1 for the best."""
    return _costs(frame, value, _direction(frame, value, None))[1]


def _check(frame: Any, value: Hashable, by: Hashable, alpha: float) -> None:
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"compare_runs takes a DataFrame, such as experiment.runs, not a {type(frame).__name__}.")
    for keyword, column in {"value": value, "by": by}.items():
        if list(frame.columns).count(column) != 1:
            raise ValueError(f"{keyword} must name one of the columns {list(frame.columns)}, not {column!r}.")
    if not isinstance(alpha, Real) or not 0 < float(alpha) <= 0.5:
        raise ValueError(f"alpha must be a number above 0 and at most 0.5, such as 0.05, not {alpha!r}.")
    if not len(frame):
        raise ValueError("There are no runs to compare.")
    if frame[by].isna().any():
        raise ValueError(f"Some runs have nothing in the column {by!r}. Name their group, or drop those rows.")
    if "seed" in frame and by != "seed" and frame.duplicated([by, "seed"]).any():
        raise ValueError(
            f"A seed occurs twice for one {by!r}, and the tests need one row per independent run. Choose the rows "
            "of one generation or problem, or drop the column 'seed' if they are independent."
        )


def _direction(frame: Any, value: Hashable, given: Any) -> bool:
    if given is not None and not isinstance(given, (bool, np.bool_)):
        raise ValueError(f"higher_is_better must be True, False or None, not {given!r}.")
    if value == "best" and "higher_is_better" in frame:
        stated = set(frame["higher_is_better"].dropna())
        if len(stated) > 1:
            raise ValueError(
                "Some of these set-ups maximise their fitness and others minimise it, so 'best' cannot be compared. "
                "Give run_experiment a measure that suits them all, and compare that."
            )
        if stated and given is not None and stated != {given}:
            raise ValueError(f"These runs had higher_is_better={not given}. Leave higher_is_better out here.")
        given = stated.pop() if stated else given
    if given is None and value not in _HIGHER_IS_BETTER:
        raise ValueError(f"Say which way {value!r} improves: pass higher_is_better=True or higher_is_better=False.")
    return bool(_HIGHER_IS_BETTER[str(value)] if given is None else given)


def _numbers(frame: Any, column: Hashable) -> Array:
    try:
        return np.array(pd.to_numeric(frame[column]).to_numpy(float, na_value=np.nan))
    except (TypeError, ValueError) as error:
        raise ValueError(f"The column {column!r} must hold numbers: {error}.") from None


def _solved(frame: Any) -> Array | None:
    """Tell which runs reached their target, if any is known to have had one."""
    if "solved" in frame and pd.api.types.infer_dtype(frame["solved"]) == "boolean":
        return np.asarray(_numbers(frame, "solved") == 1)
    if "stop_reason" not in frame:
        return None
    stopped = frame["stop_reason"].isin([ThresholdFromTargetTerminationChecker.__name__]).to_numpy()
    if stopped.any() and "best" in frame and "higher_is_better" in frame and frame["higher_is_better"].nunique() == 1:
        # A run that did as well reached the target too, whatever stopped it.
        costs = _costs(frame, "best", _direction(frame, "best", None))[0]
        stopped = stopped | (costs <= costs[stopped].max())
    return np.asarray(stopped) if stopped.any() else None


def _costs(frame: Any, value: Hashable, higher: bool) -> tuple[Array, Array, Array]:
    """Return each run's cost, its rank among all runs, and whether it failed."""
    costs = _numbers(frame, value) * (-1 if higher else 1)
    # Among the runs that failed, infeasible ones rank by their violation, and NaN comes after them.
    missing, violation = np.isnan(costs), np.full(len(costs), -1.0)
    if "feasible" in frame and value != "feasible":
        amounts = np.fmax(_numbers(frame, "violation"), 0) if "violation" in frame else 0
        violation = np.where(_numbers(frame, "feasible") == 0, amounts, violation)
    failed = missing | (violation >= 0)
    keys = np.column_stack([missing, np.where(missing, 0, violation), np.where(missing, 0, costs)])
    places = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    return np.where(failed, np.inf, costs), pd.Series(places).rank().to_numpy(), failed


def _figures(ordered: Array, higher: bool, alpha: float) -> dict[str, float]:
    def shown(*costs: float) -> list[float]:
        return [0.0 - cost for cost in reversed(costs)] if higher else list(costs)

    q1, median, q3 = shown(*(ranks.quantile(ordered, share) for share in (0.25, 0.5, 0.75)))
    low, high = shown(*ranks.median_interval(ordered, alpha))
    return {"median": median, "ci_low": low, "ci_high": high, "q1": q1, "q3": q3, "n": len(ordered)}


def _rates(costs: Array, higher: bool, alpha: float) -> dict[str, float]:
    n_true = int((costs != higher).sum())
    low, high = ranks.rate_interval(n_true, len(costs), alpha)
    return {"rate": n_true / len(costs), "ci_low": low, "ci_high": high, "n_true": n_true, "n": len(costs)}


def _test(tested: list[tuple[Any, Any]], places: dict[Any, Array], alpha: float, rates: bool) -> Any:
    test = ranks.rate_test if rates else ranks.rank_test
    effects, p = np.reshape([test(places[a], places[b]) for a, b in tested], (-1, 2)).T
    corrected = ranks.holm(p)
    winners = [pair[int(effects[i] < 0.5)] if corrected[i] < alpha else None for i, pair in enumerate(tested)]
    pairs = pd.DataFrame(tested, columns=["first", "second"])
    return pairs.assign(effect=effects, p=p, p_holm=corrected, winner=pd.Series(winners, dtype=object))


def _notes(summary: Any, sizes: list[tuple[int, int]], alpha: float, is_race: bool) -> list[str]:
    notes = []
    if failures := summary["n_failed"].sum():
        what = "did not reach the target" if is_race else "ended infeasible or NaN"
        worst = "the worse outcome" if "rate" in summary else "infinitely bad"
        notes.append(f"{failures} run(s) {what}. They rank last, and count as {worst}.")
    if summary["ci_low"].isna().any():
        notes.append(f"An interval needs at least {math.ceil(math.log2(2 / alpha))} runs.")
    if any(ranks.smallest_p(*size) * len(sizes) >= alpha for size in sizes):
        needed = next(n for n in itertools.count(1) if ranks.smallest_p(n, n) * len(sizes) < alpha)
        notes.append(f"These are too few runs to show even a large difference. Use at least {needed} seeds.")
    return notes


def _budget_notes(frame: Any, rows: dict[Any, Array]) -> list[str]:
    if "n_evaluations" not in frame:
        return []
    counts = pd.Series(_numbers(frame, "n_evaluations"))
    # A run that ended for a reason of its own does not show what its budget was.
    if "stop_reason" in frame:
        counts = counts.where(frame["stop_reason"].isin(["max_generation", "max_evaluations", "max_time"]).to_numpy())
    budgets = {name: counts[chosen].median() for name, chosen in rows.items() if counts[chosen].notna().any()}
    if not budgets or max(budgets.values()) <= _UNEQUAL_BUDGETS * min(budgets.values()):
        return []
    most, least = max(budgets, key=budgets.__getitem__), min(budgets, key=budgets.__getitem__)
    return [
        f"The numbers of evaluations differ: a median of {budgets[most]:,.0f} for {most}, and {budgets[least]:,.0f} "
        f"for {least}. If every evaluation costs the same, a fair comparison gives all the same max_evaluations."
    ]
