"""A comparison of set-ups, and how it is shown."""

import html
import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import pandas as pd


@dataclass(repr=False, eq=False)
class Comparison:
    """What `compare_runs` found. Print it, or read its tables.

    Attributes
    ----------
    summary : DataFrame
        A row per set-up, best first, indexed by name: ``median``, its confidence interval from ``ci_low`` to
        ``ci_high``, the quartiles ``q1`` and ``q3``, ``n``, and ``n_failed``, the runs that were infeasible or NaN.
        A column of True and False has the ``rate`` of True and ``n_true`` in place of the median and quartiles.
    pairs : DataFrame
        A row per test: ``first``, ``second``, ``effect`` (the chance that a run of the first beats one of the
        second, a tie counting half), ``p``, ``p_holm`` and ``winner``, which is None if no difference is shown.
    notes : list of str
        What to bear in mind.
    value : str
        The column compared.
    higher_is_better : bool
        Its direction.
    alpha : float
        The significance level.
    success : Comparison or None
        Where runs had a target, the comparison of how often they reached it.
    """

    summary: Any
    pairs: Any
    notes: list[str]
    value: Hashable
    higher_is_better: bool
    alpha: float
    success: "Comparison | None" = None

    def __repr__(self) -> str:
        blocks = [f"{title}\n{_as_text(table)}" for title, table in self._tables()]
        notes = "\n".join(f"Note: {note}" for note in self.notes)
        return "\n\n".join([*blocks, notes]).rstrip()

    def _repr_html_(self) -> str:
        blocks = [
            f"<p>{html.escape(title)}</p>{pd.DataFrame(table).to_html(index=False, border=0)}"
            for title, table in self._tables()
        ]
        notes = [f"<p>Note: {html.escape(note)}</p>" for note in self.notes]
        # These classes keep a notebook from reading dollar signs in names as formulas.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(blocks + notes)}</div>'

    def _tables(self) -> list[tuple[str, dict[str, list[str]]]]:
        summary, pairs, rates = self.summary, self.pairs, "rate" in self.summary
        middle = "rate" if rates else "median"
        digits = 3 if rates else _digits_to_tell_apart(summary[middle])

        def spans(low: str, high: str) -> list[str]:
            ends = zip(summary[low], summary[high], strict=True)
            return ["-" if math.isnan(a) else f"{a:.{digits}g} to {b:.{digits}g}" for a, b in ends]

        figures = {
            "set-up": list(map(str, summary.index)),
            middle: [f"{figure:.{digits}g}" for figure in summary[middle]],
            f"{100 * (1 - self.alpha):g}% interval": spans("ci_low", "ci_high"),
            **({"true": list(map(str, summary["n_true"]))} if rates else {"quartiles": spans("q1", "q3")}),
            "n": list(map(str, summary["n"])),
        }
        if summary["n_failed"].any():
            figures["failed"] = list(map(str, summary["n_failed"]))
        tables = [(f"{self.value} ({'higher' if self.higher_is_better else 'lower'} is better)", figures)]
        if len(pairs):
            verdicts = {
                "result": [_verdict(pair) for pair in pairs.itertuples()],
                "A": [f"{effect:.2f}" for effect in pairs["effect"]],
                "p": [f"{p:.2g}" for p in pairs["p_holm"]],
            }
            test = "Fisher's exact" if rates else "Mann-Whitney"
            title = f"{test} tests with Holm's correction. A is the chance that the first named wins a run."
            tables.append((title, verdicts))
        return tables if self.success is None else self.success._tables() + tables


def _verdict(pair: Any) -> str:
    if pair.winner is None:
        return f"{pair.first} and {pair.second}: no difference shown"
    return f"{pair.first} {'beats' if pair.effect > 0.5 else 'loses to'} {pair.second}"


def _digits_to_tell_apart(medians: Any) -> int:
    """Return enough digits that different medians look different, and a length such as 21282 is shown whole."""
    whole = max([len(f"{abs(median):.0f}") for median in medians if abs(median) < 1e9], default=0)
    distinct = set(medians)
    return next(d for d in range(max(4, whole + 1), 18) if len({f"{m:.{d}g}" for m in distinct}) == len(distinct))


def _as_text(table: dict[str, list[str]]) -> str:
    columns = [[heading, *(" ".join(cell.splitlines()) for cell in cells)] for heading, cells in table.items()]
    widths = [max(map(len, column)) for column in columns]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in zip(*columns, strict=True)
    )
