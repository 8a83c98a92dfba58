"""The user's functions, behind a counter and checks of what they return."""

import reprlib
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import bdtr

from eckity_like.core.arrays import Array, as_floats

# Wide enough for half precision.
_SUM_TOLERANCE = 0.02
# Narrow enough for dropout, and wide enough for sums that a GPU takes in any order.
_REPEAT_TOLERANCE = 1e-3


class CountedFunction:
    """Calls a function of a batch on at most ``batch_size`` rows at a time, and counts the rows."""

    def __init__(self, function: Callable[..., Any], name: str, batch_size: int) -> None:
        self.function, self.name, self.batch_size = function, name, batch_size
        self.rows = 0
        self._shape: tuple[int, ...] | None = None

    def __call__(self, batch: Array, *arguments: Any) -> Array:
        """Return the function's answer for each row, as float64."""
        answers = []
        for start in range(0, len(batch), self.batch_size):
            part = batch[start : start + self.batch_size].copy()  # it may normalise its input in place
            self.rows += len(part)
            answers.append(self._read(self.function(part, *arguments), len(part)))
        return np.concatenate(answers)

    def warn_if_random(self, image: Array, first_answer: Array, *arguments: Any) -> None:
        """Ask about ``image`` a second time, since a search would take the function's noise for its own success."""
        change = np.abs(self(image[None], *arguments)[0] - first_answer).max()
        if change > _REPEAT_TOLERANCE * np.abs(first_answer).max():
            message = f"{self.name} gave two different answers for one image, so this result may be mere luck."
            warnings.warn(f"{message} Turn off dropout, as with model.eval(), and fix any noise.", stacklevel=3)

    def _read(self, returned: Any, count: int) -> Array:
        answer = as_floats(returned)
        if answer is None or not np.isfinite(answer).all():
            raise ValueError(f"{self.name} must return an array of finite numbers, not {reprlib.repr(returned)}.")
        self._check(answer, count)
        self._shape = self._shape or answer.shape[1:]
        if answer.shape[1:] != self._shape:
            raise ValueError(f"{self.name} changed the shape of its rows from {self._shape} to {answer.shape[1:]}.")
        return answer

    def _check(self, answer: Array, count: int) -> None:
        if answer.ndim < 2 or len(answer) != count or not answer.size:
            raise ValueError(
                f"{self.name} must return an array for each row of its batch, along the first axis. "
                f"For {count} row(s), it returned shape {answer.shape}."
            )


class Classifier(CountedFunction):
    """A counted ``predict_proba``, with the labels of its columns."""

    def __init__(self, predict_proba: Callable[..., Any], classes: Any, batch_size: int) -> None:
        super().__init__(predict_proba, "predict_proba", batch_size)
        if classes is None:
            # The labels of a scikit-learn model need not be the numbers of its columns.
            classes = getattr(getattr(predict_proba, "__self__", None), "classes_", None)
        self.classes = None if classes is None else np.asarray(classes, object).tolist()
        if classes is not None and (np.ndim(classes) != 1 or len(set(self.classes or ())) != len(classes)):
            raise ValueError(f"classes must list a different label for each column, not {reprlib.repr(classes)}.")

    def column(self, label: Any) -> int:
        """Return the column of a label. Without ``classes``, the model must have been called."""
        if np.ndim(label) == 0 and (plain := np.asarray(label).item()) in (self.classes or ()):
            return (self.classes or []).index(plain)
        raise ValueError(
            f"The label {reprlib.repr(label)} is not one of the classes {reprlib.repr(self.classes)}. "
            "Give classes=[...], with the label of each column of predict_proba."
        )

    def columns(self, labels: list[Any], answers: Array) -> Array:
        """Return the column of each label, and warn if the ``answers`` for their images are no better than guesses."""
        columns, chance = np.array(list(map(self.column, labels))), 1 / answers.shape[1]
        count, right = len(columns), int((answers.argmax(axis=1) == columns).sum())
        # A few images prove nothing: the count must be unlikely even for a model halfway from chance to perfect.
        if right * answers.shape[1] <= count and bdtr(right, count, (1 + chance) / 2) < 0.05:
            warnings.warn(
                f"The model gets {right} of {count} unchanged images right, which is no better than chance. Its "
                f"columns were taken for the labels {reprlib.repr(self.classes)}. If they are others, give "
                "classes=[...] in their order. Otherwise check that the images are scaled as the model expects.",
                stacklevel=4,
            )
        return columns

    def label(self, column: Any) -> Any:
        """Return the label of a column."""
        return (self.classes or [])[column]

    def _check(self, answer: Array, count: int) -> None:
        if answer.ndim != 2 or len(answer) != count or answer.shape[1] < 2:
            raise ValueError(
                f"predict_proba must return a row for each image and a column for each class. For {count} image(s), "
                f"it returned shape {answer.shape}. With one probability p, return np.column_stack([1 - p, p])."
            )
        sums = answer.sum(axis=1)
        wrong = (answer < 0).any(axis=1) | (np.abs(sums - 1) > _SUM_TOLERANCE)
        if wrong.any():
            row = answer[wrong.argmax()]
            raise ValueError(
                "predict_proba must return probabilities, which are not negative and sum to 1. One row runs from "
                f"{row.min():.3g} to {row.max():.3g} and sums to {row.sum():.3g}. If those are logits, apply a softmax."
            )
        if self.classes is None:
            self.classes = list(range(answer.shape[1]))
        elif self._shape is None and len(self.classes) != answer.shape[1]:
            raise ValueError(f"There are {len(self.classes)} classes, and predict_proba has {answer.shape[1]} columns.")


def rival_odds(probabilities: Array, columns: Array | int, floor: float) -> Array:
    """Return the log-odds of each class against the right one, whose own column holds the least of them.

    Unlike probabilities, they still change when the model is sure. ``floor`` stands in for smaller probabilities.
    """
    logs, rows = np.log(np.maximum(probabilities, floor)), np.arange(len(probabilities))
    odds = logs - logs[rows, columns][:, None]
    odds[rows, columns] = 2 * np.log(floor) - 1
    return np.asarray(odds)
