"""Tracing, lowering and mutating graphs. They share a file, as Numba renews a kernel only when its own changes.

A genome has a row of genes for each node and then one for each output. A row holds a function's code, or EMPTY,
then the operands, and last in a linear program the register that it writes. An output has one operand.
An operand is a node's or register's number, or ``~code`` of a terminal, whose value lies beside it in ``values``.
``initial`` has the operand that each register starts as, and is empty for a Cartesian graph.
"""

from typing import Any

import numpy as np

from eckity_like.core.compilation import helper, kernel

EMPTY = -1
# The columns of ``reach``: the nodes or registers that a row may read, and its chance to read a terminal instead.
FIRST, COUNT, TERMINAL_CHANCE = range(3)


@helper
def _uniform(counter: int) -> float:
    """Hash a counter to [0, 1), as SplitMix64 does. Handing a kernel a Generator costs more than a mutation."""
    bits = np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@helper
def _trace(genes: Any, row: int, arities: Any, initial: Any, n_nodes: int, links: Any, uses: Any) -> int:
    """Find what each operand of an active node reads and how often each node is read. Count the active ones."""
    n_slots, width = genes.shape[1], genes.shape[2]
    if len(initial):
        # The last writer of each register is kept past the end of ``uses``.
        for register in range(len(initial)):
            uses[n_slots + register] = initial[register]
        for node in range(n_slots):
            if node >= n_nodes or genes[row, node, 0] != EMPTY:
                for column in range(1, width - 1):
                    operand = genes[row, node, column]
                    links[node, column] = operand if operand < 0 else uses[n_slots + operand]
                if node < n_nodes:
                    uses[n_slots + genes[row, node, width - 1]] = node
    for node in range(n_slots):
        uses[np.uint64(node)] = node >= n_nodes
    n_active = 0
    for node in range(n_slots - 1, -1, -1):
        if uses[np.uint64(node)]:
            n_active += node < n_nodes
            for column in range(1, 1 + (arities[genes[row, node, 0]] if node < n_nodes else 1)):
                if not len(initial):
                    links[node, column] = genes[row, node, column]
                if links[node, column] >= 0:
                    uses[links[node, column]] += 1
    return n_active


@helper
def _scratch(genes: Any, initial: Any) -> Any:
    return np.empty((genes.shape[1], genes.shape[2]), np.int32), np.empty(genes.shape[1] + len(initial), np.int32)


@kernel
def mark_active(genes: Any, arities: Any, initial: Any, n_nodes: int, active: Any) -> None:
    """Mark the outputs, and the nodes on which they depend."""
    links, uses = _scratch(genes, initial)
    for row in range(len(genes)):
        _trace(genes, row, arities, initial, n_nodes, links, uses)
        for node in range(genes.shape[1]):
            active[row, node] = uses[node] > 0


@kernel
def lower(
    genes: Any,
    values: Any,
    arities: Any,
    initial: Any,
    n_nodes: int,
    codes: Any,
    numbers: Any,
    offsets: Any,
    sizes: Any,
) -> int:
    """Write the active graphs as instructions, with the number of nodes in each, and return where they end.

    A node that is read once is written where it is read, as in a tree, so that its slot is soon free again.
    The others come first, and stay on the stack to be copied.
    """
    links, uses = _scratch(genes, initial)
    places, path = np.empty(genes.shape[1], np.int32), np.empty((genes.shape[1], 2), np.int32)
    offsets[0] = end = 0
    for row in range(len(genes)):
        sizes[row] = _trace(genes, row, arities, initial, n_nodes, links, uses)
        depth = 0
        for root in range(genes.shape[1]):
            if uses[np.uint64(root)] < 2 and root < n_nodes:
                continue
            places[root], path[0, 0], path[0, 1], top = depth, root, 1, 0
            while top >= 0:
                node, column = path[top, 0], path[top, 1]
                arity = arities[genes[row, node, 0]] if node < n_nodes else 1
                if column > arity:
                    top -= 1
                    if node < n_nodes:
                        codes[end], numbers[end] = genes[row, node, 0], 0.0
                        end, depth = end + 1, depth + 1 - arity
                    continue
                path[top, 1], link = column + 1, links[node, column]
                if link >= 0 and uses[link] == 1:
                    top += 1
                    path[top, 0], path[top, 1] = link, 1
                else:
                    codes[end], numbers[end] = ~link if link < 0 else places[link] - depth, values[row, node, column]
                    end, depth = end + 1, depth + 1
        offsets[row + 1] = end
    return end


@kernel
def mutate(
    genes: Any,
    values: Any,
    arities: Any,
    initial: Any,
    n_nodes: int,
    functions: Any,
    terminals: Any,
    ranges: Any,
    reach: Any,
    draw: float,
    rate: float,
    n_active: int,
    drift: bool,
) -> None:
    """Redraw genes in place: each with the chance ``rate``, or at random until ``n_active`` active ones changed.

    Inactive genes that the latter meets are redrawn too, if they ``drift``. ``ranges`` has, for each
    terminal's code, its lowest value, the width of its range, and whether it is an integer.
    """
    links, uses = _scratch(genes, initial)
    width, counter = genes.shape[2], np.int64(draw * 2.0**62)
    n_genes = n_nodes * width + (0 if len(initial) else genes.shape[1] - n_nodes)
    for row in range(len(genes)):
        gene, left, stale = -1, n_active, True
        # In a degenerate set, no active gene may have another value to take.
        for _ in range(50 * n_genes * n_active if n_active else n_genes):
            counter += 4
            if n_active:
                if stale and not _trace(genes, row, arities, initial, n_nodes, links, uses) and len(initial):
                    break
                gene, stale = int(_uniform(counter) * n_genes), False
            else:
                gap = np.log1p(-_uniform(counter)) / np.log1p(-rate)
                if not gap < n_genes - gene - 1:
                    break
                gene += 1 + int(gap)
            node = int((gene + 0.5) / width)
            column = gene - node * width
            if node >= n_nodes:
                node, column = n_nodes + gene - n_nodes * width, 1
            elif genes[row, node, 0] == EMPTY:
                continue
            is_target = len(initial) > 0 and column == width - 1
            active = n_active > 0 and uses[node] > 0
            active = active and (node >= n_nodes or is_target or column <= arities[genes[row, node, 0]])
            if not (active or drift):
                continue
            old, before = genes[row, node, column], values[row, node, column]
            pick, kind, value = _uniform(counter + 1), _uniform(counter + 2), 0.0
            if column == 0:
                new = functions[int(pick * len(functions))]
            elif old < 0 and ranges[~old, 1] > 0 and not ranges[~old, 2] and _uniform(counter + 3) < 0.5:
                # A step of any size from the range's width down to a thousandth of it.
                new, value = old, before + (pick - 0.5) * ranges[~old, 1] * np.exp(-7 * kind)
            elif is_target or kind >= reach[node, TERMINAL_CHANCE]:
                new = int(reach[node, FIRST] + pick * reach[node, COUNT])
            else:
                new = ~terminals[int(pick * len(terminals))]
                value = kind / reach[node, TERMINAL_CHANCE] * ranges[~new, 1]
                value = ranges[~new, 0] + (int(value) if ranges[~new, 2] else value)
            genes[row, node, column], values[row, node, column] = new, value
            if active and (new != old or value != before):
                left, stale = left - 1, True
                if not left:
                    break


@kernel
def splice(
    genes: Any, values: Any, arities: Any, initial: Any, n_nodes: int, new: Any, numbers: Any, counts: Any, draw: float
) -> None:
    """In each linear program, insert its first ``count`` ``new`` instructions so that each takes effect.

    A count of -1 deletes an instruction instead: an effective one, if there is any.
    """
    links, uses = _scratch(genes, initial)
    width, counter = genes.shape[2], np.int64(draw * 2.0**62)
    for row in range(len(genes)):
        length = 0
        while length < n_nodes and genes[row, length, 0] != EMPTY:
            length += 1
        for step in range(abs(counts[row])):
            _trace(genes, row, arities, initial, n_nodes, links, uses)
            counter += 2
            at, seen, target = int(_uniform(counter - 1) * (length + (counts[row] > 0))), 0, 0
            keeps_value = _uniform(counter) < 0.5
            if counts[row] < 0:
                for node in range(length):
                    seen, counter = seen + (uses[node] > 0), counter + 1
                    if uses[node] and _uniform(counter) * seen < 1:
                        at = node
                for node in range(at, length):
                    for column in range(width):
                        last = node == length - 1
                        genes[row, node, column] = (0 if column else EMPTY) if last else genes[row, node + 1, column]
                        values[row, node, column] = 0.0 if last else values[row, node + 1, column]
                break
            # Write a register whose value at this place is read later. At the end, an output's always is.
            while not seen:
                for node in range(at, genes.shape[1]):
                    n_operands = 0 if not uses[node] else arities[genes[row, node, 0]] if node < n_nodes else 1
                    for column in range(1, 1 + n_operands):
                        if genes[row, node, column] >= 0 and links[node, column] < at:
                            seen, counter = seen + 1, counter + 1
                            if _uniform(counter) * seen < 1:
                                target = genes[row, node, column]
                at += seen == 0
            for column in range(width):
                for node in range(length, at, -1):
                    genes[row, node, column] = genes[row, node - 1, column]
                    values[row, node, column] = values[row, node - 1, column]
                genes[row, at, column], values[row, at, column] = new[row, step, column], numbers[row, step, column]
            genes[row, at, width - 1], length = target, length + 1
            # An instruction that ignores the register's old value kills all the code behind that value.
            if keeps_value:
                genes[row, at, 1], values[row, at, 1] = target, 0.0
