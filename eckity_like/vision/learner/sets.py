"""The learner's primitive sets, and the programs that a search starts from."""

import inspect
from collections.abc import Callable
from typing import Any, NewType

import numpy as np

from eckity_like.core.checks import refuse
from eckity_like.genomes.tree.creators import GrowCreator
from eckity_like.vision import descriptors as d, filters as f, regions as r
from eckity_like.vision.kinds import Features, Images, on_stacks
from eckity_like.vision.learner.primitives import edge_cells, lbp_cells, shade_cells, upright
from eckity_like.vision.stacks import ImageFormat

Region = NewType("Region", np.ndarray)
"""A part of each image, in FLGP. Only a descriptor takes it."""

Pooled = NewType("Pooled", np.ndarray)
"""Images after pooling, in FGP. Only these may be flattened."""

_MOST_NODES = 120


class InLayer:
    """A primitive whose `Images` have other types, which confine it to one layer of a tree."""

    def __init__(self, function: Callable[..., Any], prefix: str, takes: Any, gives: Any = Images) -> None:
        vars(self).update(vars(function))
        signature = inspect.signature(function, eval_str=True)
        parameters = [
            p.replace(annotation=takes) if p.annotation is Images else p for p in signature.parameters.values()
        ]
        returns = gives if signature.return_annotation is Images else signature.return_annotation
        self.__wrapped__, self.__name__ = function, prefix + function.__name__
        self.__signature__ = signature.replace(parameters=parameters, return_annotation=returns)

    def __call__(self, *arguments: Any) -> Any:
        """Call the primitive."""
        return self.__wrapped__(*arguments)

    def __repr__(self) -> str:
        return self.__name__


_FLGP_DESCRIPTORS: list[Any] = [d.dif, d.histogram, d.uniform_lbp, d.sift, d.hog]
_FGP_DESCRIPTORS: list[Any] = [d.uniform_lbp, d.sift, d.hog]
_FGP_FILTERS: list[Any] = [
    *(f.gaussian, f.gaussian_derivative, f.gabor, f.laplacian, f.laplacian_of_gaussian, f.sobel, f.sobel_x, f.sobel_y),
    *(f.mean_filter, f.median_filter, f.min_filter, f.max_filter, f.lbp_map, f.hog_map),
    *(f.weighted_sum, f.weighted_difference, f.signed_sqrt, f.relu),
]

SETS: dict[str, list[Any]] = {
    "default": [
        *(d.concat, edge_cells, lbp_cells, d.hog, d.flatten, d.dif, shade_cells),
        *(upright, r.region, r.max_pool, r.mean_pool, f.gaussian, f.laplacian_of_gaussian, f.sobel, f.sobel_x),
        *(f.sobel_y, f.median_filter, f.min_filter, f.max_filter, f.signed_sqrt, f.absolute, f.laplacian),
    ],
    "flgp": [
        *(d.concat, d.concat3, *_FLGP_DESCRIPTORS),
        *(InLayer(function, "local_", Region) for function in _FLGP_DESCRIPTORS),
        *(InLayer(function, "", Images, Region) for function in (r.region, r.square)),
    ],
    "fgp": [
        *(d.concat, d.concat3, *_FGP_DESCRIPTORS, *_FGP_FILTERS),
        InLayer(r.max_pool, "", Images, Pooled),
        InLayer(d.flatten, "", Pooled),
        *(InLayer(function, "pooled_", Pooled, Pooled) for function in (r.max_pool, *_FGP_FILTERS, *_FGP_DESCRIPTORS)),
    ],
}

# Standard descriptors of a channel, alone and together.
_SEEDS = {
    "default": [
        ["lbp_cells({0}, 1, 1)"],
        ["edge_cells({0}, 5)"],
        ["hog({0}, 4)"],
        ["flatten({0})"],
        ["edge_cells({0}, 5)", "lbp_cells({0}, 2, 3)", "flatten({0})"],
        ["edge_cells(upright({0}), 5)"],
        [
            *("lbp_cells({0}, 1, 1)", "lbp_cells(laplacian({0}), 1, 1)", "lbp_cells({0}, 2, 1)"),
            "shade_cells(signed_sqrt(sobel({0})), 1)",
        ],
        ["shade_cells({1}, 1)", "shade_cells({2}, 1)", "shade_cells({3}, 1)", "lbp_cells({0}, 1, 1)"],
    ],
    "flgp": [["uniform_lbp({0})"], ["hog({0}, 4)"], ["sift({0})"]],
    "fgp": [["uniform_lbp({0})"], ["hog({0}, 4)"], ["sift({0})"]],
}


def creator_and_seeds(learner: Any, image_format: ImageFormat) -> tuple[GrowCreator, list[str]]:
    """Return the creator that a learner's ``primitives`` and ``extra_primitives`` stand for, and its first programs."""
    given, extras = learner.primitives, [] if learner.extra_primitives is None else learner.extra_primitives
    is_named = isinstance(given, str) and given in SETS
    if not (is_named or (_is_functions(given) and given)):
        refuse(learner, "primitives", f"one of {', '.join(map(repr, SETS))}, or a list of annotated functions", given)
    if not _is_functions(extras):
        refuse(learner, "extra_primitives", "a list of annotated functions", extras)
    functions = [*(SETS[given] if is_named else map(on_stacks, given)), *map(on_stacks, extras)]
    functions += [d.concat] * (d.concat not in functions)
    channels = image_format.channel_names
    creator = GrowCreator((1, 3), functions, dict.fromkeys(channels, Images), root_type=Features, max_size=_MOST_NODES)
    seeds = [_joined([formula.format(*channels * 4) for formula in seed]) for seed in _SEEDS[given]] if is_named else []
    return creator, seeds


def _is_functions(given: Any) -> bool:
    return isinstance(given, (list, tuple)) and all(map(callable, given))


def _joined(formulas: list[str]) -> str:
    return "concat(" * (len(formulas) - 1) + formulas[0] + "".join(f", {formula})" for formula in formulas[1:])
