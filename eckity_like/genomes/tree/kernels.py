"""Compiled surgery on postfix trees. A subtree is the run of nodes that ends at its root."""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from eckity_like.programs.compilation import kernel
from eckity_like.programs.machine import ARITY, RETURNS

# The columns of a query for pick_nodes.
FIRST, END, TYPE, LEAST, MOST = range(5)


@kernel
def subtree_sizes(codes: Any, symbols: Any, sizes: Any) -> None:
    """Fill ``sizes`` with the number of nodes of the subtree at each node."""
    # The first nodes of the subtrees that still await their parent. No branch depends on the tree's shape.
    starts = np.empty(len(codes) + 1, np.int64)
    depth = 0
    for node in range(len(codes)):
        starts[np.uint64(depth)] = node
        depth -= symbols[np.uint32(codes[node]), ARITY]
        sizes[node] = node + 1 - starts[np.uint64(depth)]
        depth += 1


@kernel
def tree_depths(codes: Any, offsets: Any, symbols: Any, depths: Any) -> None:
    """Fill ``depths`` with the number of edges on each tree's longest path."""
    # Backwards, each root comes before its arguments. These are the depths of the arguments still to come.
    holes = np.empty(len(codes) + 1, np.int64)
    for tree in range(len(depths)):
        holes[0], n_holes, deepest = 0, 1, 0
        for node in range(offsets[tree + 1] - 1, offsets[tree] - 1, -1):
            depth, arity = holes[np.uint64(n_holes - 1)], symbols[np.uint32(codes[np.uint64(node)]), ARITY]
            for hole in range(n_holes - 1, n_holes - 1 + arity):
                holes[np.uint64(hole)] = depth + 1
            n_holes, deepest = n_holes - 1 + arity, max(deepest, depth)
        depths[tree] = deepest


@kernel
def pick_nodes(
    codes: Any, sizes: Any, symbols: Any, queries: Any, draws: Any, inner_chance: float, picked: Any
) -> None:
    """For each query, pick a node from FIRST to END whose subtree has the TYPE and from LEAST to MOST nodes.

    A TYPE of -1 allows any, and -1 is picked if none fits. The choice is uniform, unless ``inner_chance``
    is at least 0: it is then the chance of a function node where there are leaves too.
    """
    fitting = np.empty((2, len(codes) + 1), np.int64)
    for query in range(len(queries)):
        wanted, least, most = queries[query, TYPE], queries[query, LEAST], queries[query, MOST]
        n_leaves = n_inner = 0
        for node in range(np.uint64(queries[query, FIRST]), np.uint64(queries[query, END])):
            size = sizes[node]
            fits = (
                (least <= size) & (size <= most) & ((wanted < 0) | (symbols[np.uint32(codes[node]), RETURNS] == wanted))
            )
            fitting[0, np.uint64(n_leaves)] = fitting[1, np.uint64(n_inner)] = node
            n_leaves += fits & (size == 1)
            n_inner += fits & (size > 1)
        chance = inner_chance if inner_chance >= 0 and n_leaves and n_inner else n_inner / max(n_leaves + n_inner, 1)
        inner = draws[query, 0] < chance
        count = n_inner if inner else n_leaves
        picked[query] = fitting[np.int64(inner), np.int64(draws[query, 1] * count)] if count else -1


@kernel
def copy_runs(own: Any, more: Any, starts: Any, ends: Any, offsets: Any) -> Any:
    """Return the codes and values of a tree for each row of runs of nodes, and fill in their ``offsets``.

    The runs lie in the codes and values ``own``, or in ``more``, which are numbered after those.
    """
    offsets[0] = 0
    for tree in range(len(starts)):
        offsets[tree + 1] = offsets[tree]
        for run in range(starts.shape[1]):
            offsets[tree + 1] += ends[tree, run] - starts[tree, run]
    codes, values, place = np.empty(offsets[-1], np.int32), np.empty(offsets[-1]), 0
    for tree in range(len(starts)):
        for run in range(starts.shape[1]):
            start, count = starts[tree, run], ends[tree, run] - starts[tree, run]
            if start < len(own[0]):
                _move(codes, place, own[0], start, count)
                _move(values, place, own[1], start, count)
            else:
                _move(codes, place, more[0], start - len(own[0]), count)
                _move(values, place, more[1], start - len(own[0]), count)
            place += count
    return codes, values


@intrinsic
def _move(typing_context: Any, target: Any, place: Any, source: Any, start: Any, count: Any) -> Any:
    """Do ``target[place:place + count] = source[start:start + count]``, without the cost of slices."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        into, out_of = (
            builder.gep(context.make_array(signature.args[k])(context, builder, arguments[k]).data, [arguments[k + 1]])
            for k in (0, 2)
        )
        cgutils.raw_memcpy(builder, into, out_of, arguments[4], signature.args[0].dtype.bitwidth // 8)
        return context.get_dummy_value()

    return types.void(target, types.int64, source, types.int64, types.int64), generate


@kernel
def equal_trees(
    codes: Any, values: Any, offsets: Any, other_codes: Any, other_values: Any, other_offsets: Any, equal: Any
) -> None:
    """Fill ``equal`` with whether each tree is the same as the other batch's."""
    for tree in range(len(equal)):
        start, other = offsets[tree], other_offsets[tree]
        size = offsets[tree + 1] - start
        same = size == other_offsets[tree + 1] - other
        step = 0
        while same and step < size:
            same = (
                codes[start + step] == other_codes[other + step] and values[start + step] == other_values[other + step]
            )
            step += 1
        equal[tree] = same
