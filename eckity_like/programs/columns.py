"""Which column of the data each variable stands for."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array


def variable_names(labels: Sequence[Any]) -> list[str]:
    """Name columns by their labels if those are distinct strings, and otherwise x0, x1 and so on."""
    if all(isinstance(label, str) for label in labels) and len(set(labels)) == len(labels):
        return [str(label) for label in labels]
    return [f"x{index}" for index in range(len(labels))]


def labels_of(X: Any) -> list[Any]:
    """Return a table's column labels, or for an array the numbers of its columns."""
    if hasattr(X, "columns"):
        labels = X.columns.tolist() if hasattr(X.columns, "tolist") else X.columns
        # Other labels go by their text, since NaN and NA do not equal themselves.
        return [label if isinstance(label, (str, int)) else (repr(label),) for label in labels]
    if np.ndim(X) != 2:
        raise ValueError(f"X must have one row per sample and one column per feature, not the shape {np.shape(X)}.")
    return list(range(np.shape(X)[1]))


def create_terminal_set(X: Any, typed: bool = False) -> list[str] | dict[str, type]:
    """Name a terminal for each column of the data.

    Parameters
    ----------
    X : array-like or DataFrame of shape (n_samples, n_features)
        A DataFrame's column names are kept. Other columns become ``x0``, ``x1`` and so on.
    typed : bool, default=False
        Whether to return a dict from name to type: bool for boolean columns, and float for the rest.
    """
    names = variable_names(labels_of(X))
    if not typed:
        return names
    dtypes = list(X.dtypes) if hasattr(X, "columns") else [np.asarray(X).dtype] * len(names)
    return {name: bool if dtype.kind == "b" else float for name, dtype in zip(names, dtypes, strict=True)}


class Columns:
    """The variables of a primitive set, and how to find them in a table.

    Parameters
    ----------
    variables : dict from name to type
        The variables, in order.
    labels : sequence, optional
        The labels of the training data's columns, if it is known.
    """

    # Whether the variables' order may be taken as that of an array's columns.
    ordered = True
    # Evaluators pass the same table for every individual.
    _last_found: tuple[list[Any], Array] | None = None

    def __init__(self, variables: Mapping[str, Any], labels: Sequence[Any] | None) -> None:
        self.names, self.types = list(variables), list(variables.values())
        self.numbers = {name: number for number, name in enumerate(self.names)}
        self.labels = None if labels is None else list(labels)
        self.in_order = np.arange(len(self.names))
        self._trained_positions = None if labels is None else self._find(list(labels))

    @property
    def has_names(self) -> bool:
        """Whether the training data's columns had names of their own."""
        return self.labels is not None and self.labels == variable_names(self.labels)

    def positions(self, labels: list[Any], is_frame: bool = False) -> Array:
        """Return the column of each variable, in an array or a DataFrame whose columns have these labels."""
        if self.labels is None or self._trained_positions is None:
            last = self._last_found
            if last is None or last[0] != labels:
                last = self._last_found = labels, self._find(labels)
            return last[1]
        if labels == self.labels:
            return self._trained_positions
        if is_frame and len(labels) == len(self.labels) and (moved := self._by_label(self.labels, labels)) is not None:
            return np.asarray(moved[self._trained_positions])
        if _unlabelled(labels) and len(labels) != len(self.labels):
            raise ValueError(f"X has {len(labels)} columns, and this program was made for {len(self.labels)}.")
        if _unlabelled(labels):
            return self._trained_positions
        if _unlabelled(self.labels) and len(labels) == len(self.labels):
            by_name = self._by_label(self.names, labels)
            return self._trained_positions if by_name is None else by_name
        wanted = [self.labels[position] for position in self._trained_positions]
        found = self._by_label(self.names if _unlabelled(self.labels) else wanted, labels)
        if found is None:
            raise ValueError(f"X must have the columns {_brief(self.labels)}, each once, and has {_brief(labels)}.")
        return found

    def _find(self, labels: list[Any]) -> Array:
        found = self._by_label(self.names, variable_names(labels))
        numbers = [re.fullmatch(r"x(0|[1-9][0-9]*)", name) for name in self.names]
        if found is None and all(number and int(number[1]) < len(labels) for number in numbers):
            # On a table with such names of its own, x1 might mean either the name or the position.
            found = _numbered(numbers) if set(labels).isdisjoint(self.names) else None
        elif found is None and self.ordered and _unlabelled(labels) and len(labels) == len(self.names):
            found = np.arange(len(labels))
        if found is None:
            raise ValueError(
                f"The variables {_brief(self.names)} do not match the columns of X, {_brief(variable_names(labels))}. "
                "Use the columns' names, or one name per column of an array."
            )
        return found

    @staticmethod
    def _by_label(wanted: list[Any], labels: list[Any]) -> Array | None:
        places: dict[Any, int] = {}
        for place, label in enumerate(labels):
            places[label] = -1 if label in places else place
        found = np.array([places.get(label, -1) for label in wanted], np.int64)
        return None if (found < 0).any() else found


def _numbered(matches: list[Any]) -> Array:
    return np.array([int(match[1]) for match in matches], np.int64)


def _unlabelled(labels: list[Any]) -> bool:
    return labels == list(range(len(labels)))


def _brief(labels: Sequence[Any]) -> str:
    return str(labels) if len(labels) <= 10 else f"{str(labels[:10])[:-1]}, ...] ({len(labels)} in all)"
