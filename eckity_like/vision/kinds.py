"""The types that image primitives are annotated with."""

import functools
import inspect
import sys
from typing import Any, NewType
from weakref import WeakValueDictionary

import numpy as np

from eckity_like.core.arrays import Array

Images = NewType("Images", np.ndarray)
"""A stack of grey images: read-only float32, of shape (n, height, width). The originals run from 0 to 1."""

Features = NewType("Features", np.ndarray)
"""A row of features for each image of a stack: shape (n, n_features)."""

Image = NewType("Image", np.ndarray)
"""One image of a stack, for a primitive that is written for one at a time."""

FeatureVector = NewType("FeatureVector", np.ndarray)
"""One row of `Features`, for a primitive that is written for one image at a time."""

_SINGLE, _NUMBERS = (Image, FeatureVector), (float, int, bool)
# Trees share a primitive only if it is one object, also once they have been pickled.
_MADE: WeakValueDictionary[Any, Any] = WeakValueDictionary()


def on_stacks(function: Any) -> Any:
    """Turn a function of one `Image` or `FeatureVector` into a primitive on `Images` or `Features`.

    The image estimators do this by themselves. Any other primitive is returned as it is.

    Examples
    --------
    >>> def row_means(image: Image) -> FeatureVector:
    ...     return image.mean(axis=1)
    >>> on_stacks(row_means)(np.ones((5, 8, 9))).shape
    (5, 8)
    """
    if not (inspect.isfunction(function) or inspect.ismethod(function)):
        return function
    signature = inspect.signature(function, eval_str=True)
    kinds = [*(parameter.annotation for parameter in signature.parameters.values()), signature.return_annotation]
    if not any(kind in _SINGLE for kind in kinds):
        return function
    if Images in kinds or Features in kinds or not any(kind in _SINGLE for kind in kinds[:-1]):
        raise TypeError(
            f"{function.__name__} must either take one image, and be annotated with Image and FeatureVector, "
            "or take a stack, and be annotated with Images and Features."
        )
    return _MADE.setdefault(function, _OnStacks(function, signature))


class _OnStacks:
    """Calls a function on each image in turn. Unlike a closure, it can be pickled with a fitted model."""

    def __init__(self, function: Any, signature: inspect.Signature) -> None:
        functools.update_wrapper(self, function)
        self._function, self._returns = function, signature.return_annotation
        self._takes = [parameter.annotation for parameter in signature.parameters.values()]
        self.__signature__ = signature.replace(
            parameters=[p.replace(annotation=_stacked(p.annotation)) for p in signature.parameters.values()],
            return_annotation=_stacked(self._returns),
        )

    def __call__(self, *arguments: Any, **named: Any) -> Array:
        given = self.__signature__.bind(*arguments, **named)
        given.apply_defaults()
        typed = list(zip(given.args, self._takes, strict=False))
        count = next(len(value) for value, kind in typed if kind in _SINGLE)
        rows = zip(*(_for_each(value, kind, count) for value, kind in typed), strict=True)
        return self._stack([self._function(*row, **given.kwargs) for row in rows])

    def _stack(self, results: list[Any]) -> Array:
        name, kind, shapes = self._function.__name__, self._returns, sorted(set(map(np.shape, results)))
        if any(result is None for result in results):
            raise ValueError(f"{name} gave None. Add a return statement.")
        if len(shapes) > 1:
            raise ValueError(f"{name} must give one shape for images of one size, and gave {shapes}.")
        if (kind is Image and any(len(shape) != 2 for shape in shapes)) or (kind in _NUMBERS and any(shapes)):
            wanted = "one grey image, of shape (height, width)" if kind is Image else "one number"
            raise ValueError(f"{name} must give {wanted}, and gave the shape {shapes[0]}.")
        if kind is FeatureVector:
            results = list(map(np.ravel, results))
        return np.array(results, kind if kind in _NUMBERS else np.float32)

    def __repr__(self) -> str:
        return f"on_stacks({self._function.__name__})"

    def __reduce__(self) -> tuple[Any, ...]:
        function = self._function
        if getattr(sys.modules.get(function.__module__), function.__name__, None) is self:
            # As a decorator, this object took the name under which pickle would look for the function.
            function.__qualname__ = f"{function.__name__}.__wrapped__"
        return on_stacks, (function,)


def _stacked(kind: Any) -> Any:
    return Images if kind is Image else Features if kind is FeatureVector else kind


def _for_each(value: Any, kind: Any, count: int) -> Any:
    """Return an argument's value for each image: a copy that may be edited, a row of a column, or the constant."""
    if kind in _SINGLE:
        return map(np.array, value)
    return value if kind in _NUMBERS and np.ndim(value) else [value] * count
