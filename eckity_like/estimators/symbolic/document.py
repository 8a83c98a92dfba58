"""A fitted model as plain data, and that data as JSON."""

import json
from dataclasses import asdict, dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np

_MOST_FEATURES = 10**6


@dataclass(frozen=True)
class _Versioned:
    """What every model's document has. The fields are the keys of its JSON."""

    _format: ClassVar[str]
    _version: ClassVar[int] = 1

    n_features: int
    feature_names: list[str] | None

    def to_json(self) -> str:
        """Write the fields, after the format's name and version."""
        return json.dumps({"format": self._format, "version": self._version, **asdict(self)}, indent=1)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Read what `to_json` wrote, or raise a ValueError that says what is wrong with it."""
        try:
            data = json.loads(text)
        except (TypeError, ValueError, RecursionError) as error:
            raise ValueError(f"it is not JSON text ({error})") from None
        _require(isinstance(data, dict) and data.get("format") == cls._format, "format", repr(cls._format))
        version = data.get("version")
        _require(type(version) is int and version > 0, "version", "a positive integer")
        if version > cls._version:
            raise ValueError(
                f"it has version {version}, and this eckity_like reads up to {cls._version}, so upgrade it"
            )
        values: dict[str, Any] = {field.name: data.get(field.name) for field in fields(cls)}
        document = cls(**values)
        document._check()
        return document

    def describe_features(self, model: Any) -> None:
        """Give an estimator the attributes by which scikit-learn checks its input."""
        model.n_features_in_ = self.n_features
        if self.feature_names is not None:
            model.feature_names_in_ = np.array(self.feature_names, object)

    def _check(self) -> None:
        count, names = self.n_features, self.feature_names
        _require(type(count) is int and 0 < count <= _MOST_FEATURES, "n_features", f"from 1 to {_MOST_FEATURES}")
        _require(names is None or (_all_are(names, str) and len(names) == count), "feature_names", f"{count} names")


@dataclass(frozen=True)
class Document(_Versioned):
    """All that a fitted `SymbolicRegressor` needs to predict.

    Attributes
    ----------
    functions, own_functions : list of str
        The names of the function set's built-in functions, and of the user's own.
    one_dimensional : bool
        Whether predictions are a vector.
    front : list of dict
        The ``output``, ``loss`` and ``formula`` of each row of the front.
    chosen : list of int
        For each output, its row of ``front``.
    """

    _format = "eckity_like.SymbolicRegressor"

    functions: list[str]
    own_functions: list[str]
    one_dimensional: bool
    front: list[dict[str, Any]]
    chosen: list[int]

    def _check(self) -> None:
        super()._check()
        front, chosen = self.front, self.chosen
        for key in ("functions", "own_functions"):
            _require(_all_are(getattr(self, key), str), key, "a list of names")
        _require(_all_are(chosen, int) and len(chosen) > 0, "chosen", "a list of row numbers")
        kinds = {"output": (int,), "loss": (int, float), "formula": (str,)}
        _require(
            _all_are(front, dict)
            and all(type(row.get(key)) in kinds[key] for row in front for key in kinds)
            and all(type(row["loss"]) is float or abs(row["loss"]) < 2**63 for row in front)
            and all(0 <= row["output"] < len(chosen) for row in front),
            "front",
            "a list of rows, each with an output, a loss and a formula",
        )
        is_own = [0 <= row < len(front) and front[row]["output"] == output for output, row in enumerate(chosen)]
        _require(all(is_own), "chosen", "a row of the front for each output")
        flat = self.one_dimensional
        _require(
            flat is False or (flat is True and len(chosen) == 1), "one_dimensional", "false, or true for one output"
        )


@dataclass(frozen=True)
class ClassifierDocument(_Versioned):
    """All that a fitted `SymbolicClassifier` needs to predict: its labels, and the formula of each."""

    _format = "eckity_like.SymbolicClassifier"

    classes: list[Any]
    formulas: list[str]

    def _check(self) -> None:
        super()._check()
        labels = self.classes
        alike = any(_all_are(labels, kind) for kind in (str, int, float, bool))
        _require(alike and len(set(labels)) == len(labels) > 1, "classes", "two or more distinct labels of one type")
        _require(_all_are(self.formulas, str) and len(self.formulas) == len(labels), "formulas", "one for each class")


def _all_are(items: Any, kind: type) -> bool:
    return type(items) is list and all(type(item) is kind for item in items)


def _require(holds: bool, key: str, wanted: str) -> None:
    if not holds:
        raise ValueError(f"its {key!r} must be {wanted}")
