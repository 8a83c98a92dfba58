"""Binding a program together with its derivatives by its constants, as instructions for the one interpreter."""

from functools import cache
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.programs.compilation import helper
from eckity_like.programs.formulas import parse_program
from eckity_like.programs.lanes import VECTOR_BYTES
from eckity_like.programs.machine import ARITY, CONSTANT, INPUT, INSTRUCTION_WORDS, OPCODE, VARIABLE
from eckity_like.programs.primitive_set import PrimitiveSet
from eckity_like.programs.primitives import PRIMITIVES, f_mul

_MUL = PRIMITIVES.index(f_mul)
# What a derivative's formula may refer to: the arguments, the result, the incoming derivative, and 0 and 1.
_OPERANDS = ("a", "b", "c", "d", "r", "g", 0, 1)
_RESULT, _INCOMING, _ZERO, _ONE = range(4, 8)
LONGEST_RULE = 16
# What is known of each node: where its value and its derivative are, whether it is a constant that is
# tuned or holds one, and the first node of its subtree. An address is negated if it is a single vector.
_VALUE, _DERIVATIVE, _TUNED, _FIRST = range(4)
NODE_WORDS = 4


@cache
def derivative_rules() -> Array:
    """Return each opcode's derivative by each argument: its length, then postfix ``(opcode, arity or operand)``."""
    symbols = PrimitiveSet((), _OPERANDS)
    rules = np.zeros((len(PRIMITIVES), 4, 1 + LONGEST_RULE, 2), np.int64)
    for opcode, primitive in enumerate(PRIMITIVES):
        for rule, formula in zip(rules[opcode], primitive.derivatives, strict=False):
            codes = parse_program(symbols, formula)[0].tolist() if formula else []
            rule[0] = len(codes)
            for step, code in enumerate(codes, 1):
                is_operand = code < len(_OPERANDS)
                rule[step] = (VARIABLE, code) if is_operand else symbols.table[code, [OPCODE, ARITY]]
    return rules


@helper
def _emit(plan: Any, count: int, opcode: int, stack: Any, first: int, arity: int, slots: int, slot_bytes: int) -> int:
    """Write instruction ``count`` on operands from the stack. Each has a slot of its own, whose address is returned."""
    plan[count, 0], plan[count, 1], plan[count, INSTRUCTION_WORDS - 1] = opcode, slots + count * slot_bytes, slot_bytes
    for operand in range(arity):
        address = stack[first + operand]
        plan[count, 2 + 3 * operand], plan[count, 3 + 3 * operand] = abs(address), 0
        plan[count, 4 + 3 * operand] = -1 if address > 0 else 0
    return slots + count * slot_bytes


@helper
def bind_with_derivatives(
    codes: Any,
    tuned: Any,
    symbols: Any,
    rules: Any,
    inputs: Any,
    layout: Any,
    plan: Any,
    nodes: Any,
    stack: Any,
    found: Any,
) -> Any:
    """Write a forward pass over whole columns, and then a backward one.

    ``layout`` holds the addresses of a column of row weights, of the constants (a vector for each node,
    after those of 0 and 1) and of the slots, and the bytes in a slot. The weighted output is the target of the
    last forward instruction. ``found`` receives the node of each tuned constant, and the address of the
    weighted derivative by it.

    Returns the number of forward instructions, of all instructions, and of tuned constants.
    """
    weights, constants, slots, slot_bytes = layout
    count = depth = 0
    for node in range(len(codes)):
        opcode, arity = symbols[codes[node], OPCODE], symbols[codes[node], ARITY]
        first, holds_tuned = node, tuned[codes[node]]
        for _ in range(arity):
            holds_tuned |= nodes[first - 1, _TUNED] != 0
            first = nodes[first - 1, _FIRST]
        depth -= arity
        if opcode == VARIABLE:
            address = inputs[symbols[codes[node], INPUT]]
        elif opcode == CONSTANT:
            address = -(constants + (node + 2) * VECTOR_BYTES)
        else:
            address = _emit(plan, count, opcode, stack, depth, arity, slots, slot_bytes)
            count += 1
        stack[depth] = nodes[node, _VALUE] = address
        nodes[node, _DERIVATIVE], nodes[node, _TUNED], nodes[node, _FIRST] = 0, holds_tuned, first
        depth += 1
    stack[1] = weights
    _emit(plan, count, np.int64(_MUL), stack, np.int64(0), np.int64(2), slots, slot_bytes)
    n_forward = count = count + 1
    n_found = 0
    # The stack's first entries serve as the operands of the rules. The weights are copied, since
    # whoever reads the derivatives may overwrite them.
    stack[_ZERO], stack[_ONE], stack[_ONE + 1] = -constants, -(constants + VECTOR_BYTES), weights
    nodes[len(codes) - 1, _DERIVATIVE] = _emit(
        plan, count, np.int64(_MUL), stack, np.int64(_ONE), np.int64(2), slots, slot_bytes
    )
    count += 1
    for node in range(len(codes) - 1, -1, -1):
        opcode, arity = symbols[codes[node], OPCODE], symbols[codes[node], ARITY]
        if not (nodes[node, _TUNED] and nodes[node, _DERIVATIVE]):
            continue
        if opcode == CONSTANT:
            found[n_found, 0], found[n_found, 1] = node, nodes[node, _DERIVATIVE]
            n_found += 1
        stack[_RESULT], stack[_INCOMING] = nodes[node, _VALUE], nodes[node, _DERIVATIVE]
        child = node - 1
        for argument in range(arity - 1, -1, -1):
            stack[argument] = nodes[child, _VALUE]
            child = nodes[child, _FIRST] - 1
        child = node - 1
        for argument in range(arity - 1, -1, -1):
            depth = _ONE + 1
            for step in range(1, 1 + rules[opcode, argument, 0, 0] * nodes[child, _TUNED]):
                operation, number = rules[opcode, argument, step, 0], rules[opcode, argument, step, 1]
                if operation == VARIABLE:
                    stack[depth] = stack[number]
                else:
                    depth -= number
                    stack[depth] = _emit(plan, count, operation, stack, depth, number, slots, slot_bytes)
                    count += 1
                nodes[child, _DERIVATIVE] = stack[depth]
                depth += 1
            child = nodes[child, _FIRST] - 1
    return n_forward, count, n_found
