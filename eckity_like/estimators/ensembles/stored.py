"""Reading stored outputs in the layouts that users hold, and refusing those that could be misread."""

from collections.abc import Mapping, Sequence
from itertools import permutations
from typing import Any

import numpy as np
from sklearn.utils import check_array

from eckity_like.core.arrays import Array

_LAYOUTS = (
    "Give an array of shape (n_samples, n_models, n_classes), such as np.stack(matrices, axis=1), "
    "or a dict from each model's name to its (n_samples, n_classes) matrix."
)
# Half-precision probabilities, and those rounded for a file, miss 1 by up to so much.
_SLACK = 0.05


class StoredOutputs:
    """The layout of the outputs that ``fit`` got, which those for ``predict`` must share.

    Parameters
    ----------
    y : ndarray
        The labels that ``fit`` got.
    classes : sequence or None
        The label of each column. By default those of ``y``, sorted.
    """

    # The models' keys in a dict, or else their positions.
    names: list[Any]

    def __init__(self, y: Array, classes: Any) -> None:
        self.columns = np.unique(y) if classes is None else np.asarray(classes)
        self.classes = np.unique(self.columns)
        if self.columns.shape != self.classes.shape or not set(np.unique(y).tolist()) <= set(self.classes.tolist()):
            raise ValueError(f"classes must list each column's label once, with all those of y, not {classes!r}.")
        self.by_name = False
        self.list_of_models: bool | None = None

    def read_first(self, X: Any, y: Array) -> Array:
        """Return the outputs for ``fit``, with shape (n_samples, n_models, n_classes)."""
        if isinstance(X, Mapping):
            self.by_name, self.names = True, list(X)
            outputs = self._stacked(X)
        elif isinstance(X, list | tuple):
            if len(X) == len(y) == _depth(X):
                raise ValueError(f"With {len(y)} models and as many samples, a list can be read two ways. {_LAYOUTS}")
            self.list_of_models = len(X) != len(y)
            outputs = self._stacked(dict(enumerate(X))) if self.list_of_models else self._cube(X)
        else:
            outputs = self._cube(X)
        if len(outputs) != len(y):
            raise ValueError(f"The outputs read as shape {outputs.shape}, and y has {len(y)} samples. {_LAYOUTS}")
        if not self.by_name:
            self.names = list(range(outputs.shape[1]))
            if not self.list_of_models:
                _refuse_swapped_axes(outputs, self.columns.argsort()[self.classes.searchsorted(y)])
        return self._in_order(outputs)

    def read(self, X: Any, chosen: Array) -> Array:
        """Return the outputs of the models at the positions ``chosen``."""
        if isinstance(X, Mapping):
            names = [self.names[at] for at in chosen]
            if missing := [name for name in names if name not in X]:
                raise ValueError(f"X lacks the outputs of the models {missing}.")
            return self._in_order(self._stacked({name: X[name] for name in names}))
        if self.by_name:
            raise ValueError("fit got the outputs in a dict, so give them in a dict with the same keys here too.")
        count = len(self.names)
        if isinstance(X, list | tuple) and len(X) == count:
            if _depth(X) == count and self.list_of_models is None:
                raise ValueError(f"With {count} models and as many samples, a list can be read two ways. {_LAYOUTS}")
            if _depth(X) != count or self.list_of_models:
                return self.read(dict(enumerate(X)), chosen)
        if isinstance(X, list | tuple) and self.list_of_models:
            raise ValueError(f"fit got a list of {count} models' outputs, and this list has {len(X)}.")
        outputs = self._cube(X)
        if outputs.shape[1] != count:
            raise ValueError(f"X has the shape {outputs.shape}, and fit got {count} models. {_LAYOUTS}")
        return self._in_order(outputs.take(chosen, axis=1))

    def _cube(self, X: Any) -> Array:
        outputs = np.asarray(X)
        if outputs.ndim != 3 or not outputs.size:
            raise ValueError(f"Stored outputs cannot have the shape {outputs.shape}. {_LAYOUTS}")
        self._check_width(outputs)
        return check_array(outputs, dtype=[np.float64, np.float32], allow_nd=True, input_name="X")

    def _stacked(self, given: Mapping[Any, Any]) -> Array:
        indexes = [matrix.index for matrix in given.values() if hasattr(matrix, "iloc")]
        if not all(index.equals(indexes[0]) for index in indexes):
            raise ValueError("The models' DataFrames have different indexes. Put their rows in one order.")
        matrices = [self._matrix(name, matrix) for name, matrix in given.items()]
        if len(lengths := {len(matrix) for matrix in matrices}) != 1:
            raise ValueError(f"X must hold one or more matrices of one length, not {sorted(lengths)}. {_LAYOUTS}")
        return self._cube(np.stack(matrices, axis=1))

    def _matrix(self, name: Any, given: Any) -> Array:
        matrix = np.asarray(given)
        if matrix.ndim != 2:
            raise ValueError(f"The outputs of the model {name!r} have the shape {matrix.shape}. {_LAYOUTS}")
        self._check_width(matrix)
        if not hasattr(given, "columns"):
            return matrix
        headers, labels = list(given.columns), self.columns.tolist()
        if type(given.columns).__name__ == "RangeIndex" and headers == list(range(len(labels))):
            return matrix
        # A file turns the label 7 into the header "7".
        for wanted in (labels, list(map(str, labels))):
            if set(headers) == set(wanted):
                return matrix[:, [headers.index(label) for label in wanted]]
        raise ValueError(
            f"The outputs of the model {name!r} have the columns {headers}. "
            f"Name them after the labels {labels}, or give a plain array with its columns in that order."
        )

    def _check_width(self, outputs: Array) -> None:
        if outputs.shape[-1] != len(self.columns):
            raise ValueError(
                f"Outputs of shape {outputs.shape} do not end in a column for each of the {len(self.columns)} classes. "
                f"If y lacks some classes, list all the columns' labels in the parameter classes. {_LAYOUTS}"
            )

    def _in_order(self, outputs: Array) -> Array:
        return outputs if (self.columns == self.classes).all() else outputs.take(self.columns.argsort(), axis=2)


def check_probabilities(outputs: Array) -> None:
    """Refuse outputs that are not probabilities along their last axis."""
    sums = np.einsum("ijk->ij", outputs)
    if outputs.min() < -1e-6 or sums.min() < 1 - _SLACK or sums.max() > 1 + _SLACK:
        raise ValueError(
            "Stored outputs must be probabilities that sum to 1 over the classes. "
            f"Turn logits into them with scipy.special.softmax(X, axis=-1). {_LAYOUTS}"
        )


def _depth(X: Sequence[Any]) -> int:
    return len(X[0]) if len(X) and hasattr(X[0], "__len__") else -1


def _refuse_swapped_axes(outputs: Array, truth: Array) -> None:
    """Where two axes are equally long the shape proves nothing, but the labels show which way the models work."""
    readings = [view for axes in permutations(range(3)) if (view := outputs.transpose(axes)).shape == outputs.shape]
    if len(readings) > 1:
        given, *others = [(view[:2000].argmax(axis=2) == truth[:2000, None]).mean() for view in readings]
        if max(others) > given + 1 / np.sqrt(outputs[:2000, :, 0].size):
            raise ValueError(f"The outputs of shape {outputs.shape} fit y better with their axes swapped. {_LAYOUTS}")
