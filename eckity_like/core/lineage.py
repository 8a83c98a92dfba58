"""The family tree of a run, and what it shows of each operator."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from eckity_like.core.batch import Batch
from eckity_like.core.component import Component
from eckity_like.core.operator import GeneticOperator
from eckity_like.core.ordering import no_worse
from eckity_like.core.origins import Origin, newcomers


class Birth(NamedTuple):
    """One individual, as it was first scored. Its id is its place in the lineage."""

    generation: int
    subpopulation: int
    parents: tuple[int, ...]
    operators: tuple[str, ...]
    improved: bool
    objectives: list[float]
    costs: list[float]
    violation: float


class Lineage:
    """Every individual that a run has made.

    Parameters
    ----------
    births : iterable, optional
        Those so far, as in ``births`` or as JSON gives them back.
    """

    def __init__(self, births: Iterable[Sequence[Any]] = ()) -> None:
        self.births = [Birth(g, s, tuple(p), tuple(o), *rest) for g, s, p, o, *rest in births]

    def register(self, batch: Batch, subpopulation: int, generation: int) -> None:
        """Record the new members of a scored batch, and give them their ids."""
        origins = newcomers(len(batch)) if batch.origins is None else batch.origins.copy()
        rows = np.flatnonzero([origin.id is None for origin in origins])
        new = batch.take(rows).with_slack(0)
        costs, violation = new.cost_matrix, np.zeros(len(rows)) if new.violation is None else new.violation
        # An individual brought in from a longer run has an id that means nothing here.
        parents = [tuple(p for p in origin.parents if p < len(self.births)) for origin in origins[rows]]
        improved = self._improved(parents, costs, violation).tolist()
        scores = zip(improved, new.objectives.tolist(), costs.tolist(), violation.tolist(), strict=True)
        for row, ids, score in zip(rows.tolist(), parents, scores, strict=True):
            self.births.append(Birth(generation, subpopulation, ids, origins[row].operators if ids else (), *score))
            origins[row] = Origin(len(self.births) - 1)
        batch.origins = origins

    def ancestors(self, start: int) -> list[int]:
        """Return an id and the ids of all its ancestors, oldest first."""
        found, waiting = {start}, [start]
        while waiting:
            unseen = set(self.births[waiting.pop()].parents) - found
            found |= unseen
            waiting += unseen
        return sorted(found)

    def to_frame(self, ids: Sequence[int] | None = None) -> Any:
        """Return a row for each individual, or for those with ``ids``."""
        import pandas as pd

        births = self.births if ids is None else [self.births[number] for number in ids]
        frame = pd.DataFrame(births, index=ids).rename_axis("id")
        scores = pd.DataFrame(frame["objectives"].tolist(), index=frame.index)
        scores.columns = ["fitness"] if scores.shape[1] == 1 else [f"f{index}" for index in scores.columns]
        return frame[list(Birth._fields[:4])].join(scores).join(frame[["violation", "improved"]])

    def operator_success(self) -> Any:
        """Return a row for each operator of each subpopulation that has made a child."""
        import pandas as pd

        counts: dict[tuple[int, str], list[int]] = {}
        kinds = Counter((birth.subpopulation, birth.operators, birth.improved) for birth in self.births)
        for (subpopulation, operators, improved), n in kinds.items():
            alone = len(set(operators)) == 1
            for name in dict.fromkeys(operators):
                before = counts.get((subpopulation, name), [0] * 4)
                counts[subpopulation, name] = np.add(
                    before, [n, n * improved, n * alone, n * improved * alone]
                ).tolist()
        rows = [
            (*key, children, improved / children, alone, improved_alone / alone if alone else np.nan)
            for key, (children, improved, alone, improved_alone) in sorted(counts.items())
        ]
        return pd.DataFrame(
            rows, columns=["subpopulation", "operator", "n_children", "success_rate", "n_alone", "success_rate_alone"]
        )

    def _improved(self, parents: list[tuple[int, ...]], costs: Any, violation: Any) -> Any:
        """Tell which children have parents, of whom none is as good in every objective."""
        improved = np.array(list(map(bool, parents)), bool)
        pairs = [(child, self.births[parent]) for child, ids in enumerate(parents) for parent in ids]
        if pairs:
            children, width = np.array([child for child, _ in pairs]), costs.shape[1]
            # A parent that failed before the number of objectives was known has a single NaN.
            theirs = np.array([birth.costs if len(birth.costs) == width else [np.nan] * width for _, birth in pairs])
            unbeaten = no_worse(theirs, np.array([b.violation for _, b in pairs]), costs[children], violation[children])
            improved[children[unbeaten]] = False
        return improved


def start_lineage(parts: Sequence[Component], parts_by_subpopulation: Iterable[Sequence[Component]]) -> Lineage:
    """Refuse a search whose parents cannot be followed, and number the operators that would share a name."""
    for part in parts:
        if not part._shows_parents():
            raise ValueError(
                f"lineage=True follows parents through the operators, and {type(part).__name__} makes its "
                "individuals in another way. Leave lineage out."
            )
    for group in parts_by_subpopulation:
        operators = {id(part): part for part in group if isinstance(part, GeneticOperator)}.values()
        totals, seen = Counter(type(operator).__name__ for operator in operators), Counter[str]()
        for operator in operators:
            seen[name := type(operator).__name__] += 1
            operator._lineage_name = f"{name} {seen[name]}" if totals[name] > 1 else name
    return Lineage()
