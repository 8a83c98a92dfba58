"""How a run shows itself in a notebook."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from eckity_like.core import markup
from eckity_like.core.results import NotRunError, Results

_MOST_CHARTS = 3


def headline_columns(names: Sequence[Any]) -> list[str]:
    """Return the columns of a history that best show its progress."""
    for column in ("hypervolume", "igd", "best_of_run"):
        if column in names:
            return [column]
    return [name for name in map(str, names) if name.startswith("best")]


class Display(Results):
    """Shows an algorithm's settings and, once it has run, its results. It needs neither pandas nor matplotlib."""

    def _repr_html_(self) -> str | None:
        return markup.shown(self._html)

    def _html(self) -> str:
        name = type(self).__name__
        try:
            history = self._shown_run("history_").history.columns()
        except NotRunError:
            state = "no results yet: call evolve()" if self._host is None else "an island"
            return markup.heading(name, [state]) + markup.code(repr(self))
        facts = [
            f"stopped by {self.stop_reason_}" if self.finished else "not finished",
            f"generation {self.generation_num:,}",
            f"{self.n_evaluations_:,} evaluations",
            f"seed {self.random_seed_}",
        ]
        best, charts = self.best_of_run_, []
        columns, caption = headline_columns(list(history)), "best_of_run_"
        if np.size(best.get_pure_fitness()) > 1:
            front = np.array([one.get_pure_fitness() for one in self.pareto_front_])
            caption += f", a compromise among the {len(front):,} of pareto_front_"
            title = "f1" + f" (of {front.shape[1]} objectives)" * (front.shape[1] > 2)
            charts.append(markup.chart(front[:, 0], front[:, 1], "f0", title, joined=False))
            columns = [column for column in columns if not column.startswith("best")]
        charts += [
            markup.chart(history["generation"], history[c], "generation", c, True) for c in columns[:_MOST_CHARTS]
        ]
        settings = f"<details><summary>Settings</summary>{markup.code(repr(self))}</details>"
        shown_best = markup.indented(f'<div style="opacity:.75">{caption}</div>{best._repr_html_() or ""}')
        return f"{markup.heading(name, facts)}<div>{''.join(charts)}</div>{shown_best}{settings}"
