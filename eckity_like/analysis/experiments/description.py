"""Describing a set-up fully enough to tell whether a stored run is one of its runs.

A checkpoint's description leaves out the limits, the evaluator and all code, which a resumed run may change.
"""

import json
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

import numpy as np

from eckity_like.analysis.experiments.digest import Digester, is_library_class
from eckity_like.core.algorithm import Algorithm
from eckity_like.core.checkpoint.setup import name_of
from eckity_like.core.evaluator import SimpleIndividualEvaluator
from eckity_like.core.one_of import OneOf
from eckity_like.core.parameters import Parameterised, constructor_defaults
from eckity_like.core.subpopulation import Subpopulation

_HOW_IT_RUNS = ("random_seed", "progress", "max_workers", "executor", "checkpoint", "checkpoint_every")
_SET_BY_A_RUN = {
    SimpleIndividualEvaluator: ("report_case_errors", "may_estimate"),
    Subpopulation: ("active_constraints", "recipe"),
    OneOf: ("arity",),
}
_SIMPLE = (bool, int, float, str, type(None))
_LONGEST_TEXT = 80

# For code whose own runs changed what it refers to, such as a counter or a cache: its hash before they did.
_before_its_runs: dict[str, str] = {}


@dataclass
class Description:
    """All that decides the results of a set-up, but for the seed.

    Attributes
    ----------
    entries : dict of str to str
        Each parameter that is not at its default: its value, or a hash of code and data.
    classes : dict of str to type
        The user's classes that it involves.
    """

    entries: dict[str, str]
    classes: dict[str, type]

    @property
    def key(self) -> str:
        """A hash of the entries."""
        return blake2b(json.dumps(self.entries, sort_keys=True).encode(), digest_size=8).hexdigest()

    def excuse(self, later: "Description") -> None:
        """Count what the set-up's own runs have changed as no change, for the rest of this process."""
        for path, text in later.entries.items():
            if " #" in text and text != self.entries.get(path, text):
                _before_its_runs[text] = self.entries[path]


def describe(algorithm: Algorithm, measure: Any) -> Description:
    """Describe an algorithm that has not started, and what is measured of it."""
    digest, entries, met = Digester(_settings), {}, dict[int, str]()
    pending = [("algorithm", algorithm), *[("measure", measure)] * (measure is not None)]
    for path, value in pending:  # it grows meanwhile
        if id(value) in met:
            text = f"the same as {met[id(value)]}"
        elif isinstance(value, Parameterised):
            met[id(value)] = path
            text = type(value).__name__ + ("" if is_library_class(type(value)) else f" #{digest(type(value))}")
            pending += [(f"{path}.{name}", inner) for name, inner in _settings(value).items()]
        elif isinstance(value, (list, tuple)) and any(isinstance(item, Parameterised) for item in value[:2]):
            text = f"{len(value)} item(s)"
            pending += [(f"{path}[{index}]", item) for index, item in enumerate(value)]
        else:
            value = value.item() if isinstance(value, np.number | np.bool_) else value
            short = type(value) in _SIMPLE and len(repr(value)) <= _LONGEST_TEXT
            text = repr(value) if short else f"{name_of(value)} #{digest(value)}"
        entries[path] = _before_its_runs.get(text, text)
    named = [(f"{cls.__module__}.{cls.__qualname__}", cls) for cls in dict.fromkeys(digest.classes)]
    names = [name for name, _ in named]
    return Description(entries, {name: cls for name, cls in named if names.count(name) == 1})


def _settings(part: Parameterised) -> dict[str, Any]:
    """Return the parameters that are not at their defaults, and whatever else a user has put on a part."""
    defaults, parameters = constructor_defaults(type(part)), part.get_params(deep=False)
    settings = {name: value for name, value in parameters.items() if not _is_default(value, defaults[name])}
    skipped = {*parameters, *(f"_given_{name}" for name in parameters), "_tuning", "_callbacks"}
    skipped |= {name for kind, names in _SET_BY_A_RUN.items() if isinstance(part, kind) for name in names}
    ours = is_library_class(type(part))
    for name, value in vars(part).items():
        is_private = name[0] == "_" and not name.startswith("_given_")
        is_state = is_private or name[-1] == "_" or name in getattr(part, "checkpointed_attributes", ())
        if name not in skipped and not (ours and is_state) and not _is_default(value, getattr(type(part), name, ...)):
            settings[name] = value
    if callbacks := getattr(part, "_callbacks", ()):
        settings["callbacks"] = [(event, callback) for event, _, callback in callbacks]
    for name in _HOW_IT_RUNS if isinstance(part, Algorithm) else ():
        settings.pop(name, None)
    return dict(sorted((settings | part.tuned_defaults()).items()))


def _is_default(value: Any, default: Any) -> bool:
    return value is default or (type(value) in _SIMPLE and type(value) is type(default) and value == default)
