"""A program as the descriptors that it concatenates, each with a scale of its own."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.genomes.tree.subtree_cache import SubtreeCache
from eckity_like.genomes.tree.tree import Tree
from eckity_like.vision.descriptors import concat, concat3

# Columns with less than this share of a descriptor's mean variance are dropped: a scaler would blow them up.
_FAINT = 0.02
# A spread below this share of the values is float32's rounding.
_ROUNDING = 1e-5
_TOTAL_VARIANCE = 4


@dataclass(frozen=True, order=True)
class Part:
    """A subtree that gives features and is no concatenation. Equal subtrees are equal parts."""

    key: bytes
    tree: Tree = field(compare=False)

    def values(self, cache: SubtreeCache) -> Array:
        """Return its features for the images of a cache."""
        values, count = np.asarray(cache.execute(self.tree), np.float32), len(next(iter(cache.inputs.values())))
        if values.ndim not in (1, 2) or len(values) != count:
            raise ValueError(
                f"{self.tree} must give a row of features for each of {count} images, and gave the shape "
                f"{values.shape}. A function of one image is annotated with Image and FeatureVector."
            )
        return values.reshape(count, -1)


def parts_of(tree: Tree) -> list[Part]:
    """Return the distinct parts of a program, from left to right."""
    parts, pending = [], [tree]
    while pending:
        tree = pending.pop()
        program = tree.lowered()
        if (root := program.primitives.symbols[program.codes[-1]]).value in (concat, concat3):
            node = -2
            for _ in root.takes:
                pending.append(tree.subtree(node))
                node -= pending[-1].size()
        else:
            parts.append(Part(program.codes.tobytes() + program.values.tobytes(), tree))
    return list(dict.fromkeys(parts))


def concatenation(parts: Iterable[Part]) -> Tree:
    """Return the program of some parts, without repeats. It is balanced, so that its picture is shallow."""
    trees = [part.tree for part in dict.fromkeys(parts)]
    programs = [tree.lowered() for tree in trees]
    code = [symbol.value is concat for symbol in programs[0].primitives.symbols].index(True)
    codes, values, waiting = [], [], 0
    for number, program in enumerate(programs, 1):
        # As in counting in binary, each carry joins two subtrees.
        joins = waiting if number == len(programs) else (number & -number).bit_length() - 1
        waiting += 1 - joins
        codes += [program.codes, np.full(joins, code, program.codes.dtype)]
        values += [program.values, np.zeros(joins)]
    return Tree(trees[0]._rules, np.concatenate(codes), np.concatenate(values))


@dataclass(frozen=True)
class Scaling:
    """Keeps the columns of a part that vary, centres them, and makes their variances add up to 1."""

    columns: Array
    centres: Array
    factor: float

    @classmethod
    def of(cls, values: Array) -> Self:
        """Fit it to finite values."""
        centres, variances = values.mean(axis=0, dtype=float), values.var(axis=0, dtype=float)
        least = np.maximum(_FAINT * variances.sum() / max(len(variances), 1), (_ROUNDING * centres) ** 2)
        columns = np.flatnonzero(variances > least)
        return cls(columns, centres[columns], float(variances[columns].sum() or 1) ** -0.5)

    def __call__(self, values: Array) -> Array:
        """Return the scaled columns."""
        return ((values[:, self.columns] - self.centres) * self.factor).astype(np.float32)


def side_by_side(blocks: Sequence[Array]) -> Array:
    """Join scaled parts, so that their variances add up to what suits a linear SVM's default ``C``."""
    return np.hstack(blocks) * np.float32((_TOTAL_VARIANCE / len(blocks)) ** 0.5)
