"""Sine, exponential, logarithm and their kin on vector lanes, to within a few units in the last place.

Each shrinks its argument to a small range and sums a Taylor series there, which is ten times as fast as
calling the C library lane by lane. Only the rare lanes that this cannot serve go to the library.
"""

from collections.abc import Sequence
from fractions import Fraction
from math import factorial, inf, log, nan, sqrt
from typing import Any

from eckity_like.programs.lanes import Emitter

_HALF_PI = Fraction("1.570796326794896619231321691639751442098584699687552910487")
_LOG_2 = Fraction("0.693147180559945309417232121458176568075500134360255254121")


class Elementary(Emitter):
    """The full ``xp`` namespace for the compiled interpreter."""

    def sin(self, x: Any) -> Any:
        """Return the sine."""
        if self.bits == 32:
            return self._for_large_angles(self._wave(x, 0), "sin", x)
        quarter_turns, sine, cosine = self._reduce_angle(x)
        return self._for_large_angles(self._turned(quarter_turns, sine, cosine), "sin", x)

    def cos(self, x: Any) -> Any:
        """Return the cosine."""
        if self.bits == 32:
            return self._for_large_angles(self._wave(x, 0.5), "cos", x)
        quarter_turns, sine, cosine = self._reduce_angle(x)
        return self._for_large_angles(self._turned(quarter_turns + 1, sine, cosine), "cos", x)

    def tan(self, x: Any) -> Any:
        """Return the tangent."""
        quarter_turns, sine, cosine = self._reduce_angle(x)
        odd = (quarter_turns & 1) != 0
        return self._for_large_angles(self.where(odd, -cosine, sine) / self.where(odd, sine, cosine), "tan", x)

    def exp(self, x: Any) -> Any:
        """Return the exponential."""
        # Clamped where the result is 0 or infinite anyway, by comparisons that let NaN through.
        most = (self.limits.nmant + 2 - self.limits.minexp) * log(2)
        x = self.where(x < -most, -most, self.where(x > most, most, x))
        twos, growth = self._reduce_exponent(x)
        # The power of two comes in halves, because the whole may be out of range when the result is not.
        half = self._rounded(twos, 0.5)[0]
        return (growth + 1) * self._power_of_two(half) * self._power_of_two(twos - half)

    def tanh(self, x: Any) -> Any:
        """Return the hyperbolic tangent."""
        doubled = self.abs(x) * 2
        twos, growth = self._reduce_exponent(self.where(doubled > 40, 40, doubled))
        scale = self._power_of_two(twos)
        expm1 = self.multiply_add(scale, growth, scale - 1)
        return self.copysign(expm1 / (expm1 + 2), x)

    def log(self, x: Any) -> Any:
        """Return the natural logarithm."""
        shift, bias = self.limits.nmant, self.limits.maxexp - 1
        # Split x into a power of two and a fraction between sqrt(1/2) and sqrt(2).
        lowest = self.to_bits(self.splat(sqrt(0.5)))
        moved = self.to_bits(x) + (self.to_bits(self.splat(1)) - lowest)
        fraction = self.from_bits((moved & ((1 << shift) - 1)) + lowest)
        twos = self.from_bits((moved >> shift) | self.to_bits(self.splat(2**shift))) - (2**shift + bias)
        ratio = (fraction - 1) / (fraction + 1)
        series = self._polynomial(ratio * ratio, [2 / (2 * k + 1) for k in range(self._terms(5, 11))])
        result = self.multiply_add(twos, log(2), ratio * series)
        result = self.where(x > 0, self.where(x < inf, result, inf), self.where(x == 0, -inf, nan))
        subnormal = (x > 0) & (x < self.limits.tiny)
        return self.patched(result, subnormal, lambda: subnormal, "log", x)

    def power(self, x: Any, y: Any) -> Any:
        """Return ``x`` to the power ``y``."""
        if self.bits == 64:  # exp(y log x) is not exact, and results should have 2**3 == 8
            everywhere = self.splat(0) == 0
            return self.patched(x, everywhere, lambda: everywhere, "pow", x, y)
        whole = ~((self._rounded(y, 1)[0] != y) & (self.abs(y) < 2**22))
        special = ((x < 0) & whole) | (x == 0) | ~(self.abs(x) < inf) | ~(self.abs(y) < inf)
        return self.patched(self.exp(y * self.log(x)), special, lambda: special, "pow", x, y)

    def _terms(self, single: int, double: int) -> int:
        return single if self.bits == 32 else double

    def _polynomial(self, x: Any, coefficients: Sequence[float]) -> Any:
        result = coefficients[-1]
        for coefficient in reversed(coefficients[:-1]):
            result = self.multiply_add(result, x, coefficient)
        return result

    def _rounded(self, x: Any, factor: float) -> tuple[Any, Any]:
        """Round ``x * factor`` to a whole number: as a float, and in the low bits of an integer."""
        magic = 1.5 * 2**self.limits.nmant  # so large that adding it leaves no room for a fraction
        shifted = self.multiply_add(x, factor, magic)
        return shifted - magic, self.to_bits(shifted)

    def _power_of_two(self, whole: Any) -> Any:
        biased = whole + (1.5 * 2**self.limits.nmant + self.limits.maxexp - 1)
        return self.from_bits(self.to_bits(biased) << self.limits.nmant)

    def _remainder(self, x: Any, count: Any, unit: Fraction, n_parts: int) -> Any:
        """Return ``x - count * unit``, taking the unit in parts that together carry more digits than a float."""
        for _ in range(n_parts):
            part = float(self.limits.dtype.type(float(unit)))
            x, unit = self.multiply_add(count, -part, x, exact=True), unit - Fraction(part)
        return x

    def _reduce_exponent(self, x: Any) -> tuple[Any, Any]:
        """Return ``twos`` and ``growth`` such that ``exp(x) = 2**twos * (1 + growth)``."""
        twos, _ = self._rounded(x, 1 / log(2))
        rest = self._remainder(x, twos, _LOG_2, 2)
        return twos, rest * self._polynomial(rest, [1 / factorial(k + 1) for k in range(self._terms(7, 13))])

    def _reduce_angle(self, x: Any) -> tuple[Any, Any, Any]:
        """Return the nearest number of quarter turns, and the sine and cosine of what is left."""
        count, quarter_turns = self._rounded(x, float(1 / _HALF_PI))
        rest = self._remainder(x, count, _HALF_PI, 3)
        square = rest * rest
        sine = self._polynomial(square, [(-1) ** k / factorial(2 * k + 1) for k in range(self._terms(5, 9))])
        cosine = self._polynomial(square, [(-1) ** k / factorial(2 * k) for k in range(self._terms(5, 9))])
        return quarter_turns, rest * sine, cosine

    def _wave(self, x: Any, phase: float) -> Any:
        """Return ``sin(x + phase * pi)`` from one series, not two. Its peaks may be off by a last bit."""
        per_half_turn = float(1 / (2 * _HALF_PI))
        count, half_turns = (
            self._rounded(self.multiply_add(x, per_half_turn, phase), 1) if phase else self._rounded(x, per_half_turn)
        )
        rest = self._remainder(x, count - phase if phase else count, 2 * _HALF_PI, 2)
        sine = rest * self._polynomial(rest * rest, [(-1) ** k / factorial(2 * k + 1) for k in range(6)])
        return self.from_bits(self.to_bits(sine) ^ (half_turns << (self.bits - 1)))

    def _turned(self, quarter_turns: Any, sine: Any, cosine: Any) -> Any:
        value = self.where((quarter_turns << (self.bits - 1)) < 0, cosine, sine)
        return self.from_bits(self.to_bits(value) ^ ((quarter_turns >> 1) << (self.bits - 1)))

    def _for_large_angles(self, fast: Any, name: str, x: Any) -> Any:
        large = self.abs(x) > 2.0 ** self._terms(18, 44)
        return self.patched(fast, large, lambda: large & (self.abs(x) < inf), name, x)
