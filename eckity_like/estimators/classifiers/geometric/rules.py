"""Finished rules, in the features as they were given: applying, printing and exporting them.

`Condition.text` writes the very operations that `Condition.values` performs, so they agree to the last bit.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.programs.syntax import quoted


@dataclass(frozen=True)
class Condition:
    """A sum over some features that is at most ``bound`` or, if not ``at_most``, at least that.

    A half-plane's terms are ``factor * x``. A ball has ``centres``, and its terms are ``((x - centre) / factor)**2``.
    ``unit`` is about the change in the sum for one standard deviation of distance from the boundary.
    """

    features: tuple[int, ...]
    factors: tuple[float, ...]
    centres: tuple[float, ...] | None
    at_most: bool
    bound: float
    unit: float

    def values(self, X: Array) -> Array:
        """Return the sum for each row."""
        total = np.zeros(len(X))
        with np.errstate(all="ignore"):
            for index, (feature, factor) in enumerate(zip(self.features, self.factors, strict=True)):
                x = X[:, feature]
                total += factor * x if self.centres is None else ((x - self.centres[index]) / factor) ** 2
        return total

    def holds(self, X: Array) -> Array:
        """Tell which rows meet the condition."""
        return self.values(X) <= self.bound if self.at_most else self.values(X) >= self.bound

    def text(self, names: Sequence[str]) -> str:
        """Write the condition in Python's notation."""
        terms = []
        for index, (feature, factor) in enumerate(zip(self.features, self.factors, strict=True)):
            x = names[feature]
            if self.centres is None:
                terms.append(
                    ("- " if factor < 0 else "+ ") + (x if abs(factor) == 1 else f"{_number(abs(factor))}*{x}")
                )
            else:
                centre = self.centres[index]
                offset = f"({x} {'+' if centre < 0 else '-'} {_number(abs(centre))})" if centre else x
                terms.append(f"+ ({offset}/{_number(factor)})**2")
        return f"{' '.join(terms).removeprefix('+ ')} {'<=' if self.at_most else '>='} {_number(self.bound)}"


# An OR of clauses, each an AND of conditions.
Rule: TypeAlias = list[list[Condition]]


def covers(rule: Rule, X: Array) -> Array:
    """Tell which rows meet every condition of some clause."""
    covered = np.zeros(len(X), bool)
    for clause in rule:
        met = np.ones(len(X), bool)
        for condition in clause:
            met &= condition.holds(X)
        covered |= met
    return covered


def depths(rule: Rule, X: Array) -> Array:
    """Return about how far inside a rule each row is, in standard deviations. Outside, that is negative."""
    with np.errstate(all="ignore"):
        each = [[(c.bound - c.values(X)) / (c.unit if c.at_most else -c.unit) for c in clause] for clause in rule]
    lowest = np.finfo(float).min
    return np.asarray(np.max([np.nan_to_num(np.min(clause, axis=0), nan=lowest) for clause in each], axis=0))


def describe(rule: Rule, names: Sequence[str]) -> list[str]:
    """Return a line for each clause. Names that are not identifiers go in backticks."""
    names = list(map(quoted, names))
    return [" and ".join(condition.text(names) for condition in clause) for clause in rule]


def to_python(rules: Sequence[Rule], labels: Sequence[Any], n_features: int, columns: Sequence[str] | None) -> str:
    """Return a module whose ``predict(X)`` gives the label of the first rule that holds, or else the last label."""
    names = [f"X[:, {index}]" for index in range(n_features)]
    lines = ["import numpy as np", "", "", "def predict(X):"]
    if columns is not None:
        lines.append(f'    X = X[{list(map(str, columns))!r}] if hasattr(X, "columns") else X')
    lines += [
        "    X = np.asarray(X, float)",
        f"    if X.shape[1:] != ({n_features},) or not np.isfinite(X).all():",
        f'        raise ValueError("X must have rows of {n_features} finite numbers.")',
        '    with np.errstate(all="ignore"):',
        "        holds = [",
    ]
    for rule in rules:
        clauses = [" & ".join(f"({condition.text(names)})" for condition in clause) for clause in rule]
        lines.append("            " + "\n            | ".join(clauses) + ",")
    labels = [label if isinstance(label, (str, int, float)) else str(label) for label in labels]
    lines += [
        "            np.ones(len(X), bool),",
        "        ]",
        f"    return np.array({labels!r})[np.argmax(holds, axis=0)]",
    ]
    return "\n".join(lines) + "\n"


def _number(value: float) -> str:
    return repr(float(value)).removesuffix(".0")
