"""The interpreter's core: binding a postfix program to addresses, and running it on a block of rows.

Binding turns leaves into operands of their parents, so only function nodes cost a pass over the rows.
A negative code -d stands for the value d places down the stack, so a graph computes a shared node once.
"""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from eckity_like.programs.compilation import helper
from eckity_like.programs.elementary import Elementary
from eckity_like.programs.lanes import VECTOR_BYTES
from eckity_like.programs.primitives import PRIMITIVES

# Opcodes beyond the primitives' own, which are their places in PRIMITIVES.
COPY, VARIABLE, CONSTANT, PYTHON = range(len(PRIMITIVES), len(PRIMITIVES) + 4)
# The columns of a symbol table. From TAKES on, they hold the type of each argument.
OPCODE, ARITY, INPUT, RETURNS, TAKES = range(5)

# A few blocks of intermediate results fit the first-level cache together.
BLOCK_BYTES = 2048
# Slightly longer than a block, so that slots do not compete for the same cache sets.
SLOT_BYTES = BLOCK_BYTES + 64
# An instruction is its opcode, its target's address, for each operand an address and two masks, and the
# most bytes to compute: just one vector if all operands are constant.
# The first mask lets the block's offset through, for a column of data. The second lets the offset within
# the block through, for all but a constant.
INSTRUCTION_WORDS = 2 + 3 * 4 + 1


@intrinsic
def _step(typing_context: Any, instruction: Any, offset: Any, n_bytes: Any, sample: Any) -> Any:
    """Run the instruction at an address on ``n_bytes`` of rows, in the precision of the number ``sample``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, block_offset, size, _ = arguments
        word = context.get_value_type(types.int64)
        xp = Elementary(builder, signature.args[3].bitwidth)

        def field(index: int) -> Any:
            return builder.load(builder.gep(builder.inttoptr(address, word.as_pointer()), [word(index)]))

        done = builder.append_basic_block("done")
        target, most = field(1), field(INSTRUCTION_WORDS - 1)
        size = builder.select(builder.icmp_signed("<", size, most), size, most)
        switch = builder.switch(field(0), done)
        cases = [(primitive.arity, primitive.maths) for primitive in PRIMITIVES] + [(1, lambda xp, a: a)]
        for opcode, (arity, maths) in enumerate(cases):
            switch.add_case(word(opcode), case := builder.append_basic_block())
            builder.position_at_end(case)
            starts = [builder.add(field(2 + 3 * k), builder.and_(block_offset, field(3 + 3 * k))) for k in range(arity)]
            masks = [field(4 + 3 * k) for k in range(arity)]
            with cgutils.for_range_slice(builder, word(0), size, word(VECTOR_BYTES)) as (at, _):
                operands = [xp.load(builder.add(s, builder.and_(at, m))) for s, m in zip(starts, masks, strict=True)]
                xp.store(maths(xp, *operands), builder.add(target, at))
            builder.branch(done)
        builder.position_at_end(done)
        return context.get_dummy_value()

    return types.void(types.int64, types.int64, types.int64, sample), generate


@intrinsic
def read(typing_context: Any, address: Any, index: Any, sample: Any) -> Any:
    """Read entry ``index`` of the numbers at an address, which have the type of ``sample``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(builder.gep(builder.inttoptr(arguments[0], arguments[2].type.as_pointer()), [arguments[1]]))

    return sample(types.int64, types.int64, sample), generate


@intrinsic
def write(typing_context: Any, address: Any, index: Any, value: Any) -> Any:
    """Write entry ``index`` of the numbers at an address, which have the type of ``value``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start, place, number = arguments
        builder.store(number, builder.gep(builder.inttoptr(start, number.type.as_pointer()), [place]))
        return context.get_dummy_value()

    return types.void(types.int64, types.int64, value), generate


@helper
def new_workspace(offsets: Any, like: Any, n_outputs: int) -> Any:
    """Allocate what `bind` needs for the longest of the programs, in the precision of the array ``like``."""
    longest = 1
    for program in range(len(offsets) - 1):
        longest = max(longest, offsets[program + 1] - offsets[program])
    plan = np.empty((longest + n_outputs, INSTRUCTION_WORDS), np.int64)
    stack = np.empty((longest, 4), np.int64)
    # The constants, each a whole vector, and then the slots. No tree holds over half its nodes at once.
    n_slots = longest // 2 + 1 + n_outputs
    memory = np.empty((longest * VECTOR_BYTES + n_slots * SLOT_BYTES + 64) // like.itemsize, like.dtype)
    aligned = -np.int64(memory.ctypes.data) % 64 // like.itemsize
    return plan, stack, memory[aligned:], longest * VECTOR_BYTES // like.itemsize, n_outputs


@helper
def bind(codes: Any, values: Any, start: int, end: int, symbols: Any, inputs: Any, workspace: Any) -> int:
    """Write the instructions of ``codes[start:end]``, and return their number.

    ``inputs`` holds the address of each variable's first row. The outputs are the values left on top of the
    stack, and ``stack[output, 0]`` is then the address of the slot in which each lands.
    """
    # An entry of the stack is an operand's three words, and whether using it up frees a slot.
    plan, stack, memory, first_slot, n_outputs = workspace
    base, width = np.int64(memory.ctypes.data), VECTOR_BYTES // memory.itemsize
    slots = base + first_slot * memory.itemsize
    depth = n_instructions = n_constants = n_slots = 0
    for node in range(start, end):
        code, owns = codes[node], 0
        if code < 0:
            address, moves, runs = stack[depth + code, 0], stack[depth + code, 1], stack[depth + code, 2]
        elif symbols[code, OPCODE] == VARIABLE:
            address, moves, runs = inputs[symbols[code, INPUT]], -1, -1
        elif symbols[code, OPCODE] == CONSTANT:
            for lane in range(width):
                memory[np.uint64(n_constants * width + lane)] = values[node]
            address, moves, runs = base + n_constants * VECTOR_BYTES, 0, 0
            n_constants += 1
        else:
            depth -= symbols[code, ARITY]
            runs = 0
            for operand in range(symbols[code, ARITY]):
                for word in range(3):
                    plan[n_instructions, 2 + 3 * operand + word] = stack[depth + operand, word]
                n_slots -= stack[depth + operand, 3]
                runs |= stack[depth + operand, 2]
            address, moves = slots + n_slots * SLOT_BYTES if runs else base + n_constants * VECTOR_BYTES, 0
            plan[n_instructions, 0], plan[n_instructions, 1] = symbols[code, OPCODE], address
            plan[n_instructions, INSTRUCTION_WORDS - 1] = BLOCK_BYTES if runs else VECTOR_BYTES
            owns = -runs
            n_slots += owns
            n_constants += runs == 0
            n_instructions += 1
        stack[depth, 0], stack[depth, 1], stack[depth, 2], stack[depth, 3] = address, moves, runs, owns
        depth += 1
    for output in range(n_outputs):
        entry = depth - n_outputs + output
        address = stack[entry, 0]
        # An output that is one variable, or constant, still has to fill a slot.
        if stack[entry, 1] == stack[entry, 2]:
            for word in range(3):
                plan[n_instructions, 2 + word] = stack[entry, word]
            address = slots + n_slots * SLOT_BYTES
            plan[n_instructions, 0], plan[n_instructions, 1] = COPY, address
            plan[n_instructions, INSTRUCTION_WORDS - 1] = BLOCK_BYTES
            n_slots += 1
            n_instructions += 1
        stack[output, 0] = address
    return n_instructions


@helper
def run(plan_address: int, n_instructions: int, offset: int, n_bytes: int, sample: Any) -> None:
    """Run bound instructions on the ``n_bytes`` of each column that start at ``offset``."""
    for instruction in range(n_instructions):
        _step(plan_address + instruction * INSTRUCTION_WORDS * 8, offset, n_bytes, sample)
