"""Cliques as sets of bits, 64 vertices to a word. ``strangers[v]`` holds the vertices not joined to ``v``."""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from eckity_like.core.arrays import Array
from eckity_like.core.compilation import helper, kernel

# The rows of a search's state. From _COUNTS on, they are the binary digits of each vertex's number of strangers in
# the clique, so one word of arithmetic updates 64 vertices.
_CLIQUE, _OUTSIDE, _BANNED, _FREE, _NEARLY, _COUNTS = range(6)


@intrinsic
def _count_bits(context: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@helper
def _lowest(word: int) -> int:
    return _count_bits(~word & (word - 1))


@kernel
def missing_edges(genes: Array, strangers: Array) -> Array:
    """Count, for each row of bits, the pairs of chosen vertices that no edge joins."""
    missing = np.zeros(len(genes), np.int64)
    for row in range(len(genes)):
        chosen = np.zeros(strangers.shape[1], np.int64)
        for vertex in range(genes.shape[1]):
            if genes[row, vertex]:
                for word in range((vertex >> 6) + 1):
                    missing[row] += _count_bits(chosen[word] & strangers[vertex, word])
                chosen[vertex >> 6] |= 1 << (vertex & 63)
    return missing


@helper
def _toggle(state: Array, strangers: Array, vertex: int) -> None:
    """Move a vertex into the clique or out of it."""
    bit = 1 << (vertex & 63)
    state[_CLIQUE, vertex >> 6] ^= bit
    state[_OUTSIDE, vertex >> 6] ^= bit
    borrow = 0 if state[_CLIQUE, vertex >> 6] & bit else -1
    for word in range(state.shape[1]):
        carry, digit = strangers[vertex, word], _COUNTS
        while carry:
            old = state[digit, word]
            state[digit, word] = old ^ carry
            carry &= old ^ borrow
            digit += 1


@helper
def _find_moves(state: Array, size: int) -> tuple[int, int]:
    """Mark and count the vertices that may join the clique, and those that may replace one member."""
    n_digits, n_free, n_nearly = 1, 0, 0
    while size >> n_digits:
        n_digits += 1
    for word in range(state.shape[1]):
        near = state[_OUTSIDE, word]
        for digit in range(1, n_digits):
            near &= ~state[_COUNTS + digit, word]
        state[_FREE, word] = near & ~state[_COUNTS, word]
        state[_NEARLY, word] = near & state[_COUNTS, word] & ~state[_BANNED, word]
        n_free += _count_bits(state[_FREE, word])
        n_nearly += _count_bits(state[_NEARLY, word])
    return n_free, n_nearly


@helper
def _choose(state: Array, row: int, costs: Array, ties: Array, draw: float) -> int:
    """Return one of the cheapest vertices in a row of the state."""
    count, least = 0, 1 << 62
    for word in range(state.shape[1]):
        bits = state[row, word]
        while bits:
            vertex = 64 * word + _lowest(bits)
            bits &= bits - 1
            if costs[vertex] < least:
                count, least = 0, costs[vertex]
            ties[count] = vertex
            count += costs[vertex] == least
    return ties[int(draw * count)]


@helper
def _force(state: Array, strangers: Array, vertex: int, alone: bool) -> int:
    """Add a vertex, ban the members that must go (all, if ``alone``), and return the change in size."""
    change = 1
    for word in range(state.shape[1]):
        bits = state[_CLIQUE, word] & (-1 if alone else strangers[vertex, word])
        state[_BANNED, word] |= bits
        while bits:
            _toggle(state, strangers, 64 * word + _lowest(bits))
            bits &= bits - 1
            change -= 1
    _toggle(state, strangers, vertex)
    return change


@kernel
def search_clique(
    genes: Array, strangers: Array, order: Array, costs: Array, penalise: bool, fill: bool, steps: int, rng: Any
) -> None:
    """Cut ``genes`` down to a clique, keeping vertices early in ``order``, and replace it by the best found from there.

    A step adds the cheapest vertex that fits, or else swaps one in. At a dead end a random vertex is forced in.
    With ``penalise``, the members of a dead end grow dearer, and the search starts again from one vertex.
    With no steps, it only adds vertices, if ``fill``.
    """
    n, n_words = strangers.shape
    state = np.zeros((_COUNTS + 16, n_words), np.int64)
    best, ties = np.zeros(n_words, np.int64), np.zeros(n + 1, np.int64)
    size = best_size = plateau = 0
    for vertex in range(n):
        state[_OUTSIDE, vertex >> 6] |= 1 << (vertex & 63)
    for vertex in order:
        if genes[vertex]:
            clash = 0
            for word in range(n_words):
                clash |= state[_CLIQUE, word] & strangers[vertex, word]
            if not clash:
                _toggle(state, strangers, vertex)
                size += 1
    while True:
        n_free, n_nearly = _find_moves(state, size)
        alone = False
        if n_free and fill:
            vertex, plateau = _choose(state, _FREE, costs, ties, rng.random()), 0
        else:
            if size >= best_size:
                best_size = size
                for word in range(n_words):
                    best[word] = state[_CLIQUE, word]
            if steps <= 0 or size == n:
                break
            if n_nearly and plateau < 2 * size:
                vertex, plateau = _choose(state, _NEARLY, costs, ties, rng.random()), plateau + 1
            else:
                for word in range(n_words):
                    state[_BANNED, word] = 0
                    bits = state[_CLIQUE, word] if penalise else 0
                    while bits:
                        costs[64 * word + _lowest(bits)] += 1
                        bits &= bits - 1
                vertex, plateau, alone = int(rng.random() * n), 0, penalise
                while not state[_OUTSIDE, vertex >> 6] >> (vertex & 63) & 1:
                    vertex = int(rng.random() * n)
        size += _force(state, strangers, vertex, alone)
        if alone:
            for word in range(n_words):
                state[_BANNED, word] = 0
        steps -= 1
    for vertex in range(n):
        genes[vertex] = best[vertex >> 6] >> (vertex & 63) & 1
