"""The types that image primitives are annotated with."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, NewType

import numpy as np

Images = NewType("Images", np.ndarray)
"""A stack of grey images: read-only float32, of shape (n, height, width). The originals run from 0 to 1."""

Features = NewType("Features", np.ndarray)
"""A row of features for each image of a stack: shape (n, n_features)."""

Image = NewType("Image", np.ndarray)
"""One image of a stack, for a primitive that is written for one at a time."""

FeatureVector = NewType("FeatureVector", np.ndarray)
"""One row of `Features`, for a primitive that is written for one image at a time."""

_STACKED = {Image: Images, FeatureVector: Features}


def on_stacks(function: Any) -> Any:
    """Return a primitive for whole stacks, given one that may be annotated for one image at a time."""
    if not (inspect.isfunction(function) or inspect.ismethod(function)):
        return function
    signature = inspect.signature(function, eval_str=True)
    parameters = list(signature.parameters.values())
    is_single = [parameter.annotation in _STACKED for parameter in parameters if parameter.default is parameter.empty]
    if not any(is_single):
        return function

    @functools.wraps(function)
    def looped(*arguments: Any) -> Any:
        count = len(arguments[is_single.index(True)])
        rows = (a if single else [a] * count for a, single in zip(arguments, is_single, strict=True))
        return _stack(function, list(map(function, *rows)))

    stacked = [parameter.replace(annotation=_stacked(parameter.annotation)) for parameter in parameters]
    looped.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        stacked, return_annotation=_stacked(signature.return_annotation)
    )
    return looped


def _stacked(kind: Any) -> Any:
    return _STACKED.get(kind, kind)


def _stack(function: Callable[..., Any], results: list[Any]) -> Any:
    if len(shapes := set(map(np.shape, results))) > 1:
        raise ValueError(f"{function.__name__} must give one shape for images of one size, and gave {sorted(shapes)}.")
    return np.array(results, np.float32)
