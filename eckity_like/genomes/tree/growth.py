"""Growing random trees that are type-correct and within a size limit."""

from functools import cached_property
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array, random_below
from eckity_like.programs.compilation import helper, kernel
from eckity_like.programs.machine import ARITY, RETURNS, TAKES
from eckity_like.programs.primitive_set import PrimitiveSet
from eckity_like.programs.symbols import is_number, type_name

IMPOSSIBLE = 1 << 40
# The columns of the table of types: its stretches of `choices`, and the size of its smallest tree.
_LEAVES, _FUNCTIONS, _END, _SMALLEST = range(4)
# The columns of an order for one tree.
_TYPE, _FULL_DEPTH, _MOST_DEPTH, _MOST_NODES = range(4)


class Grower:
    """Makes random trees and nodes from a primitive set.

    Parameters
    ----------
    primitives : PrimitiveSet
        What to make them of.
    max_size : int
        The most nodes in a tree.

    Attributes
    ----------
    needs, least : ndarray
        The least size and the least depth of a tree with each symbol at its root, and of each type.
    """

    def __init__(self, primitives: PrimitiveSet, max_size: int) -> None:
        self.primitives, self.max_size = primitives, max_size
        table, symbols = primitives.table, primitives.symbols
        self.is_active = np.array([symbol.active for symbol in symbols])
        self.needs, self.least = _least_sizes(primitives, self.is_active)
        least = self.least
        choices: list[int] = []
        self._types = np.zeros((len(least), 4), np.int64)
        for number, row in enumerate(self._types):
            own = ((table[:, RETURNS] == number) & (self.needs[:, 0] < IMPOSSIBLE)).nonzero()[0].tolist()
            leaves = [code for code in own if not table[code, ARITY]]
            # Constants are a quarter of the leaves or more, however many variables there are.
            leaves += [code for code in leaves if primitives.is_constant[code]] * ((len(leaves) - 2) // 3)
            functions = [code for code in own if table[code, ARITY]]
            row[:] = len(choices), len(choices) + len(leaves), len(choices) + len(leaves + functions), least[number, 0]
            choices += leaves + functions
        self._choices = np.array(choices, np.int64)
        self._literals = np.array(
            [float(s.value) if s.kind == "literal" and is_number(s.value) else 0.0 for s in symbols]
        )

    def check_root(self) -> None:
        """Refuse a set from which no whole tree can be built."""
        smallest, types = self._types[:, _SMALLEST], self.primitives.types
        if smallest[0] >= IMPOSSIBLE and types[0] is None:
            raise ValueError("No tree can be built, as there is no terminal. Give a terminal_set or an erc_range.")
        if smallest[0] >= IMPOSSIBLE:
            used = {types[0]} | {kind for s in self.primitives.symbols if s.active for kind in s.takes}
            lacking = [
                type_name(kind)
                for kind, size in zip(types, smallest, strict=True)
                if size >= IMPOSSIBLE and kind in used
            ]
            raise ValueError(
                f"No tree of root_type {type_name(types[0])} can be built, as nothing ends in a value of type "
                f"{' or '.join(lacking)}. Add a terminal of that type, or a function that returns it."
            )
        if smallest[0] > self.max_size:
            raise ValueError(
                f"max_size={self.max_size} is too small: the smallest possible tree has {smallest[0]} nodes."
            )

    def reachable_types(self) -> set[Any]:
        """Return the types that some node of a whole tree can have."""
        uses: dict[Any, set[Any]] = {kind: set() for kind in self.primitives.types}
        for code in self._choices.tolist():
            uses[self.primitives.symbols[code].returns].update(self.primitives.symbols[code].takes)
        reachable, new = set(), {self.primitives.root_type}
        while new:
            reachable |= new
            new = set().union(*(uses[kind] for kind in new)) - reachable
        return reachable

    def unusable_functions(self) -> list[str]:
        """Name the functions of the set that the types keep out of every tree."""
        symbols, reachable = self.primitives.symbols, self.reachable_types()
        choices = [symbols[code] for code in self._choices]
        usable = {symbol.name for symbol in choices if symbol.returns in reachable}
        return sorted({symbol.name for symbol in symbols if symbol.active and symbol.kind == "function"} - usable)

    def smallest(self, types: Array) -> Array:
        """Return the size of the smallest tree of each type, by number."""
        return self._types[types, _SMALLEST]

    def grow(
        self, rng: np.random.Generator, types: Array, full_depth: Any, most_depth: Any, most_nodes: Any
    ) -> tuple[Array, Array, Array]:
        """Return the codes, values and offsets of a tree for each of ``types``.

        Down to ``full_depth`` nodes are functions, and from there to ``most_depth`` half of them. Types
        and ``most_nodes`` outrank both depths. Each type's smallest tree must fit ``most_nodes``.
        """
        orders = np.empty((len(types), 4), np.int64)
        orders[:, _TYPE], orders[:, _FULL_DEPTH], orders[:, _MOST_DEPTH], orders[:, _MOST_NODES] = (
            types,
            full_depth,
            most_depth,
            most_nodes,
        )
        # A generous max_size should not cost memory that trees of this depth cannot use.
        widest = max(2.0, self.primitives.table[self._choices, ARITY].max(initial=0))
        reach = 2 * widest ** np.minimum(orders[:, _MOST_DEPTH], 64 / np.log2(widest)) * self._largest_smallest
        orders[:, _MOST_NODES] = np.minimum(orders[:, _MOST_NODES], reach)
        codes, offsets = np.empty(orders[:, _MOST_NODES].sum(), np.int32), np.zeros(len(types) + 1, np.int64)
        holes = np.empty((orders[:, _MOST_NODES].max(initial=1), 2), np.int64)
        state = np.array([rng.bit_generator.random_raw()], np.uint64)
        _grow(self.primitives.table, self.needs, self._types, self._choices, orders, state, holes, codes, offsets)
        codes = codes[: offsets[-1]].copy()
        return codes, self.values_for(rng, codes), offsets

    def values_for(self, rng: np.random.Generator, codes: Array) -> Array:
        """Return the values of new nodes, drawing the random constants."""
        values, constants = self._literals[codes], self.primitives.is_constant[codes].nonzero()[0]
        if len(constants) and self.primitives.erc_range is not None:
            low, high = self.primitives.erc_range
            whole = self.primitives.integer_constants
            values[constants] = (
                rng.integers(int(low), int(high) + 1, len(constants))
                if whole
                else rng.uniform(low, high, len(constants))
            )
        return values

    def substitutes(self, rng: np.random.Generator, codes: Array) -> Array:
        """Draw for each symbol another with the same types, if the set has one. A constant may stay one."""
        members, first, count, own = self._alike
        if not len(members):
            return codes
        others = count[codes] - (own[codes] >= 0)
        drawn = random_below(rng, others, len(codes))
        drawn += (own[codes] >= 0) & (drawn >= own[codes])
        return np.where(others > 0, members.take(first[codes] + drawn, mode="clip"), codes).astype(np.int32)

    @cached_property
    def _largest_smallest(self) -> int:
        smallest = self._types[:, _SMALLEST]
        return int(smallest[smallest < IMPOSSIBLE].max(initial=1))

    @cached_property
    def _alike(self) -> tuple[Array, Array, Array, Array]:
        """Group the choices by their types. Give each symbol its group's start and size, and its own place."""
        symbols = self.primitives.symbols
        groups: dict[Any, list[int]] = {}
        for code in self._choices.tolist():
            groups.setdefault((symbols[code].returns, symbols[code].takes), []).append(code)
        starts = dict(zip(groups, np.cumsum([0, *map(len, groups.values())]).tolist(), strict=False))
        rows, place_of = [], {code: place for group in groups.values() for place, code in enumerate(group)}
        for code, symbol in enumerate(symbols):
            group = groups.get((symbol.returns, symbol.takes), [])
            own = -1 if symbol.kind == "constant" else place_of.get(code, -1)
            rows.append((starts.get((symbol.returns, symbol.takes), 0), len(group), own))
        first, count, places = np.array(rows).T
        return np.array([code for group in groups.values() for code in group]), first, count, places

    def __deepcopy__(self, memo: dict[int, Any]) -> "Grower":
        return self


def _least_sizes(primitives: PrimitiveSet, is_active: Array) -> tuple[Array, Array]:
    """Return the least size and depth of a tree for each symbol and for each type, or IMPOSSIBLE."""
    table = primitives.table
    parents, places = (np.arange(table.shape[1] - TAKES) < table[:, ARITY, None]).nonzero()
    takes, least = table[parents, TAKES + places], np.full((2, len(primitives.types)), IMPOSSIBLE)
    while True:
        needs, before = np.array([[1], [0]]).repeat(len(table), axis=1), least.copy()
        np.add.at(needs[0], parents, least[0, takes])
        np.maximum.at(needs[1], parents, least[1, takes] + 1)
        needs = np.where(is_active, np.minimum(needs, IMPOSSIBLE), IMPOSSIBLE)
        for row in range(2):
            np.minimum.at(least[row], table[:, RETURNS], needs[row])
        if (least == before).all():
            return needs.T.copy(), least.T.copy()


@helper
def _below(state: Any, count: int) -> Any:
    """Draw an integer below ``count`` with SplitMix64. A NumPy generator takes seconds longer to compile."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = (state[0] ^ (state[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(((bits >> np.uint64(32)) * np.uint64(count)) >> np.uint64(32))


@kernel
def _grow(
    symbols: Any, needs: Any, types: Any, choices: Any, orders: Any, state: Any, holes: Any, codes: Any, offsets: Any
) -> None:
    end = 0
    for tree in range(len(orders)):
        holes[0, 0], holes[0, 1], n_holes = orders[tree, _TYPE], 0, 1
        # The nodes to spare once every open hole has been filled in the smallest way.
        spare = orders[tree, _MOST_NODES] - types[orders[tree, _TYPE], _SMALLEST]
        while n_holes:
            n_holes -= 1
            kind, depth = holes[n_holes, 0], holes[n_holes, 1]
            n_leaves, smallest = types[kind, _FUNCTIONS] - types[kind, _LEAVES], types[kind, _SMALLEST]
            room = orders[tree, _MOST_DEPTH] - depth
            code, n_fitting = -1, 0
            if not n_leaves or depth < orders[tree, _FULL_DEPTH] or (room > 0 and _below(state, 2)):
                for candidate in choices[types[kind, _FUNCTIONS] : types[kind, _END]]:
                    if needs[candidate, 0] - smallest <= spare and needs[candidate, 1] <= room:
                        n_fitting += 1
                        code = code if _below(state, n_fitting) else candidate
            if code < 0:
                # Finish in the smallest way: with a leaf or, if the type has none, by the shortest route to some.
                first, last = types[kind, _LEAVES], types[kind, _FUNCTIONS] if n_leaves else types[kind, _END]
                while code < 0 or needs[code, 0] > smallest:
                    code = choices[first + _below(state, last - first)]
            spare -= needs[code, 0] - smallest
            codes[end] = code
            end += 1
            for argument in range(symbols[code, ARITY]):
                holes[n_holes, 0], holes[n_holes, 1] = symbols[code, TAKES + argument], depth + 1
                n_holes += 1
        # Each root came before its arguments, the last argument first: postfix order, backwards.
        for step in range((end - offsets[tree]) // 2):
            codes[offsets[tree] + step], codes[end - 1 - step] = codes[end - 1 - step], codes[offsets[tree] + step]
        offsets[tree + 1] = end
