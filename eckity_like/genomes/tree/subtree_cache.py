"""Running many trees on the same inputs, without computing a subtree twice."""

import sys
import threading
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any

import numpy as np

from eckity_like.core.arrays import read_only
from eckity_like.core.checks import check_integer
from eckity_like.genomes.tree.tree import Tree
from eckity_like.programs.primitive_set import PrimitiveSet
from eckity_like.programs.python_calls import as_input, call_symbol

# What an entry costs beside its key and its data.
_ENTRY_BYTES = 300
_MISSING = object()


class SubtreeCache:
    """Runs trees on fixed inputs, and remembers what their subtrees gave.

    Relatives share most of their subtrees, so this pays where functions are slow, as on images. The functions must
    give the same result each time. Threads may share one cache, and a copy of it starts empty.

    Parameters
    ----------
    inputs : dict
        The value of each variable, as for ``tree.execute``.
    max_bytes : int, default=2**28
        The most memory for results. Those used longest ago give way. Only arrays and numbers are kept.

    Attributes
    ----------
    n_bytes : int
        The memory in use.

    Examples
    --------
    >>> cache = SubtreeCache({"x": np.arange(3.0)})
    >>> cache.execute(Tree.parse("x * x + 1")).tolist()
    [1.0, 2.0, 5.0]
    """

    def __init__(self, inputs: Mapping[str, Any], max_bytes: int = 2**28) -> None:
        self.inputs = inputs
        self.max_bytes = max_bytes
        check_integer(self, "max_bytes", 0)
        self.n_bytes = 0
        self._results: OrderedDict[bytes, tuple[Any, int]] = OrderedDict()
        self._sets: list[tuple[PrimitiveSet, dict[str, Any]]] = []
        self._lock = threading.Lock()

    def execute(self, tree: Tree, node: int = -1) -> Any:
        """Return what a tree gives, or its subtree at ``node``. An array is read-only."""
        program = tree.lowered()
        primitives, codes, values = program.primitives, program.codes.tolist(), program.values
        prefix, inputs = self._recognise(primitives)
        starts: list[int] = []
        for place, code in enumerate(codes):
            start = place
            for _ in primitives.symbols[code].takes:
                start = starts[start - 1]
            starts.append(start)
        # From the root down, so that nothing below a known subtree is computed. A key marks a call that is due.
        pending: list[tuple[int, bytes | None]] = [(range(len(codes))[node], None)]
        stack: list[Any] = []
        with np.errstate(all="ignore"):
            while pending:
                place, key = pending.pop()
                symbol = primitives.symbols[codes[place]]
                if key is not None:
                    first = len(stack) - len(symbol.takes)
                    stack[first:] = [self._keep(key, call_symbol(symbol, stack[first:]))]
                elif symbol.kind == "variable":
                    if symbol.name not in inputs:
                        raise ValueError(f"The tree uses {symbol.name!r}, and the inputs are {list(self.inputs)}.")
                    stack.append(inputs[symbol.name])
                elif symbol.kind != "function":
                    stack.append(primitives.constant_value(codes[place], values.item(place)))
                else:
                    span = slice(starts[place], place + 1)
                    key = prefix + program.codes[span].tobytes() + values[span].tobytes()
                    if (known := self._recall(key)) is not _MISSING:
                        stack.append(known)
                        continue
                    pending.append((place, key))
                    for _ in symbol.takes:
                        pending.append((place - 1, None))
                        place = starts[place - 1]
        return stack[0]

    def _recognise(self, primitives: PrimitiveSet) -> tuple[bytes, dict[str, Any]]:
        """Return what marks a set's keys, as its codes mean other things in other sets, and its inputs."""
        with self._lock:
            number = next((n for n, (known, _) in enumerate(self._sets) if known.matches(primitives)), None)
            if number is None:
                number, typed = len(self._sets), zip(primitives.columns.names, primitives.columns.types, strict=True)
                inputs = {name: as_input(self.inputs[name], kind) for name, kind in typed if name in self.inputs}
                self._sets.append((primitives, inputs))
            return number.to_bytes(4), self._sets[number][1]

    def _recall(self, key: bytes) -> Any:
        with self._lock:
            if key not in self._results:
                return _MISSING
            self._results.move_to_end(key)
            return self._results[key][0]

    def _keep(self, key: bytes, result: Any) -> Any:
        if isinstance(result, np.ndarray) and not result.dtype.hasobject:
            # A view would keep a larger array alive, uncounted.
            is_part = result.base is not None and getattr(result.base, "nbytes", None) != result.nbytes
            result = read_only(result.copy() if is_part else result)
            size = result.nbytes
        elif np.isscalar(result):
            size = sys.getsizeof(result)
        else:
            return result  # a function might edit it
        size += len(key) + _ENTRY_BYTES
        with self._lock:
            if size <= self.max_bytes and key not in self._results:
                self._results[key] = result, size
                self.n_bytes += size
                while self.n_bytes > self.max_bytes:
                    self.n_bytes -= self._results.popitem(last=False)[1][1]
        return result

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.inputs, self.max_bytes)
