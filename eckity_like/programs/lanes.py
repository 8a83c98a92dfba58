"""NumPy-like arithmetic that writes LLVM vector instructions, for Numba to compile.

Explicit vectors make the interpreter's speed independent of the auto-vectoriser, which gives up on
loops that write where they read. LLVM splits them to fit whatever processor it compiles for.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

# Four AVX2 registers' worth: enough independent work to hide the latency of a polynomial.
VECTOR_BYTES = 128


class Lanes:
    """A vector of floats, integers or truth values in the code being written."""

    def __init__(self, emitter: "Emitter", value: Any) -> None:
        self.emitter, self.value = emitter, value

    def _operand(self, other: Any) -> Any:
        if isinstance(other, Lanes):
            return other.value
        return ir.Constant(self.value.type, [other if self._is_integer else float(other)] * self.emitter.width)

    @property
    def _is_integer(self) -> bool:
        return isinstance(self.value.type.element, ir.IntType)

    def _emit(self, name: str, first: Any, second: Any) -> "Lanes":
        build = getattr(self.emitter.builder, name if self._is_integer else f"f{name}")
        return Lanes(self.emitter, build(self._operand(first), self._operand(second)))

    def _compare(self, symbol: str, other: Any) -> "Lanes":
        builder = self.emitter.builder
        # As in NumPy, only != holds for NaN.
        floats = builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered
        compare = builder.icmp_signed if self._is_integer else floats
        return Lanes(self.emitter, compare(symbol, self.value, self._operand(other)))

    def __neg__(self) -> "Lanes":
        return Lanes(self.emitter, self.emitter.builder.fneg(self.value))

    def __invert__(self) -> "Lanes":
        return Lanes(self.emitter, self.emitter.builder.not_(self.value))


def _define_operators() -> None:
    arithmetic = {"add": "add", "sub": "sub", "mul": "mul", "truediv": "div"}
    bitwise = {"and": "and_", "or": "or_", "xor": "xor", "lshift": "shl", "rshift": "lshr"}
    for python, llvm in (arithmetic | bitwise).items():
        setattr(Lanes, f"__{python}__", lambda self, other, llvm=llvm: self._emit(llvm, self, other))
        setattr(Lanes, f"__r{python}__", lambda self, other, llvm=llvm: self._emit(llvm, other, self))
    for python, symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
        setattr(Lanes, f"__{python}__", lambda self, other, symbol=symbol: self._compare(symbol, other))


_define_operators()


class Emitter:
    """The ``xp`` namespace of operations that are single instructions.

    Parameters
    ----------
    builder : llvmlite.ir.IRBuilder
        Where the code goes.
    bits : {32, 64}
        The precision.
    """

    def __init__(self, builder: Any, bits: int) -> None:
        self.builder, self.bits = builder, bits
        self.limits = np.finfo(f"float{bits}")
        self.width = VECTOR_BYTES * 8 // bits
        self.scalar = ir.FloatType() if bits == 32 else ir.DoubleType()
        self.floats = ir.VectorType(self.scalar, self.width)
        self.integers = ir.VectorType(ir.IntType(bits), self.width)

    def splat(self, value: Any) -> Any:
        """Return a number as lanes, and lanes as they are."""
        return value if isinstance(value, Lanes) else Lanes(self, ir.Constant(self.floats, [float(value)] * self.width))

    def load(self, address: Any) -> Any:
        """Read a vector from an integer address."""
        return Lanes(self, self.builder.load(self._pointer(address), align=self.bits // 8))

    def store(self, lanes: Any, address: Any) -> None:
        """Write a vector to an integer address."""
        self.builder.store(self.splat(lanes).value, self._pointer(address), align=self.bits // 8)

    def where(self, condition: Any, yes: Any, no: Any) -> Any:
        """Choose lane by lane."""
        return Lanes(self, self.builder.select(condition.value, self.splat(yes).value, self.splat(no).value))

    def abs(self, x: Any) -> Any:
        """Return the magnitude."""
        return self._intrinsic("fabs", x)

    def sqrt(self, x: Any) -> Any:
        """Return the square root."""
        return self._intrinsic("sqrt", x)

    def copysign(self, x: Any, sign: Any) -> Any:
        """Return the magnitude of ``x`` with the sign of ``sign``."""
        return self._intrinsic("copysign", x, sign)

    def maximum(self, x: Any, y: Any) -> Any:
        """Return the larger, or NaN if either is."""
        return self.where((x > y) | (x != x), x, y)

    def minimum(self, x: Any, y: Any) -> Any:
        """Return the smaller, or NaN if either is."""
        return self.where((x < y) | (x != x), x, y)

    def multiply_add(self, x: Any, y: Any, z: Any, exact: bool = False) -> Any:
        """Return ``x * y + z``. With ``exact`` it is rounded once, even where the processor must emulate that."""
        return self._intrinsic("fma" if exact else "fmuladd", x, y, z)

    def to_bits(self, x: Any) -> Any:
        """Read floats as integers."""
        return Lanes(self, self.builder.bitcast(x.value, self.integers))

    def from_bits(self, x: Any) -> Any:
        """Read integers as floats."""
        return Lanes(self, self.builder.bitcast(x.value, self.floats))

    def patched(self, fast: Any, suspect: Any, wrong: Callable[[], Any], name: str, *arguments: Any) -> Any:
        """Return ``fast``, with the C library's ``name(*arguments)`` in lanes where it cannot be trusted.

        ``suspect`` is a cheap mask that covers those lanes, and ``wrong()`` the exact one.
        """
        builder, entry = self.builder, self.builder.block
        with builder.if_then(self._any(suspect), likely=False):
            marks = self.where(wrong(), 1, 0)
            cells = [cgutils.alloca_once_value(builder, self.splat(x).value) for x in (fast, marks, *arguments)]
            kind = ir.FunctionType(self.scalar, [self.scalar] * len(arguments))
            function = cgutils.get_or_insert_function(builder.module, kind, name + "f" * (self.bits == 32))
            with cgutils.for_range(builder, cgutils.intp_t(self.width)) as loop:
                result, mark, *inputs = (
                    builder.gep(builder.bitcast(c, self.scalar.as_pointer()), [loop.index]) for c in cells
                )
                with builder.if_then(builder.fcmp_ordered("!=", builder.load(mark), self.scalar(0))):
                    builder.store(builder.call(function, [builder.load(x) for x in inputs]), result)
            repaired, exit_block = builder.load(cells[0]), builder.block
        merged = builder.phi(self.floats)
        merged.add_incoming(self.splat(fast).value, entry)
        merged.add_incoming(repaired, exit_block)
        return Lanes(self, merged)

    def _any(self, mask: Any) -> Any:
        packed = self.builder.bitcast(mask.value, ir.IntType(self.width))
        return self.builder.icmp_unsigned("!=", packed, packed.type(0))

    def _pointer(self, address: Any) -> Any:
        return self.builder.inttoptr(address, self.floats.as_pointer())

    def _intrinsic(self, name: str, *arguments: Any) -> Any:
        kind = ir.FunctionType(self.floats, [self.floats] * len(arguments))
        function = cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.{name}.v{self.width}f{self.bits}")
        return Lanes(self, self.builder.call(function, [self.splat(x).value for x in arguments]))
