"""Terms, which are products of factors, and the kernels that compute and extend them.

A term is a row of integers in falling order, padded with zeros. Each packs a factor: a column of the
`Grid`, a kind, and two of the column's edges. The empty product is 1.
"""

from typing import Any

import numpy as np

from eckity_like.core.compilation import helper, kernel

# 1 between the edges and 0 elsewhere; the opposite; a ramp from 0 to 1 between them; the opposite; the value itself.
INSIDE, OUTSIDE, RISE, FALL, LINE = range(1, 6)
# The highest degree of a polynomial term. Other terms have only bounded factors.
_MOST_DEGREE = 3
_SUMS = {"fastmath": {"reassoc", "contract", "nsz", "nnan"}}


def pack(column: Any, kind: Any, low: Any = 0, high: Any = 0) -> Any:
    """Return the code of a factor, or of arrays of them."""
    return column << 19 | kind << 16 | low << 8 | high


def unpack(code: Any) -> tuple[Any, Any, Any, Any]:
    """Return the column, kind and edges of a factor, or of arrays of them."""
    return code >> 19, code >> 16 & 7, code >> 8 & 255, code & 255


def kind_of(code: Any) -> Any:
    """Return the kind alone."""
    return code >> 16 & 7


_pack, _unpack = helper(pack), helper(unpack)


def _compute(term: Any, bins: Any, values: Any, knots: Any, out: Any) -> None:
    zero, one = np.float32(0), np.float32(1)
    for i in range(len(out)):
        out[i] = one
    for code in term:
        if code == 0:
            continue
        column, kind, low, high = _unpack(code)
        b, z = bins[column], values[column]
        if kind <= OUTSIDE:
            first, last, wanted = np.uint8(low), np.uint8(high - 1), kind == INSIDE
            for i in range(len(out)):
                out[i] *= np.float32(((b[i] >= first) & (b[i] <= last)) == wanted)
        elif kind == LINE:
            for i in range(len(out)):
                out[i] *= z[i]
        else:
            start = knots[column, low if kind == RISE else high]
            slope = one / (knots[column, high if kind == RISE else low] - start)
            for i in range(len(out)):
                out[i] *= min(max((z[i] - start) * slope, zero), one)


def _dot(a: Any, b: Any) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


def _moments(v: Any, slopes: Any, curvatures: Any) -> tuple[Any, Any, Any]:
    pull = first = second = np.float32(0)
    for i in range(len(v)):
        pull += v[i] * slopes[i]
        first += v[i] * curvatures[i]
        second += v[i] * v[i] * curvatures[i]
    return pull, first, second


_compute, _dot, _moments = (helper(function, **_SUMS) for function in (_compute, _dot, _moments))


@kernel
def measure(terms: Any, bins: Any, values: Any, knots: Any, slopes: Any, rows: Any, pulls: Any, sample: Any) -> None:
    """Write each term's product with ``slopes`` into ``pulls``, and its values at ``rows`` into ``sample``."""
    v = np.empty(bins.shape[1], np.float32)
    for t in range(len(terms)):
        _compute(terms[t], bins, values, knots, v)
        pulls[t] = _dot(v, slopes)
        for i in range(len(rows)):
            sample[t, i] = v[np.uint64(rows[i])]


@kernel
def add_terms(terms: Any, bins: Any, values: Any, knots: Any, weights: Any, total: Any) -> None:
    """Add the weighted terms to ``total``."""
    v = np.empty(bins.shape[1], np.float32)
    for t in range(len(terms)):
        _compute(terms[t], bins, values, knots, v)
        weight = weights[t]
        for i in range(len(v)):
            total[i] += weight * v[i]


@helper
def _gain(pull: float, first: float, second: float, inverse_total: float, ridge: float) -> float:
    """Return what the loss falls by, to second order, when a term with these sums is fitted beside an intercept."""
    return 0.5 * pull * pull / (max(second - first * first * inverse_total, 0.0) + ridge + 1e-5 * second)


@kernel
def write_gains(
    terms: Any, bins: Any, values: Any, knots: Any, slopes: Any, curvatures: Any, total: float, ridge: float, out: Any
) -> None:
    """Write each term's gain. The ``slopes`` of the log likelihood sum to 0, and its ``curvatures`` to ``total``."""
    v = np.empty(bins.shape[1], np.float32)
    for t in range(len(terms)):
        _compute(terms[t], bins, values, knots, v)
        pull, first, second = _moments(v, slopes, curvatures)
        out[t] = _gain(np.float64(pull), np.float64(first), np.float64(second), 1 / total, ridge)


@kernel
def extend(
    terms: Any,
    columns: Any,
    widths: Any,
    bins: Any,
    values: Any,
    knots: Any,
    slopes: Any,
    curvatures: Any,
    total: float,
    ridge: float,
    middles: Any,
    n_bins: Any,
    is_code: Any,
    is_tame: Any,
    prices: Any,
) -> None:
    """Put in each term's last place, which is empty, the best factor on any of its row of ``columns``.

    One pass over a column gives sums for each bin, from which every threshold's gain follows. The ramps
    that are tried span the term's share ``widths`` of the bins. ``prices`` is by column and kind.
    """
    n, inverse = bins.shape[1], 1 / total
    v, rows, parts = np.empty(n, np.float32), np.empty(n, np.uint32), np.empty((n, 3), np.float32)
    cells, sums = np.empty((256, 3), np.float32), np.zeros((257, 7))
    for t in range(len(terms)):
        term = terms[t]
        _compute(term, bins, values, knots, v)
        count = 0
        for i in range(n):
            rows[count] = i
            count += v[i] != 0
        for j in range(count):
            i = rows[j]
            parts[j, 0], parts[j, 1], parts[j, 2] = v[i] * slopes[i], v[i] * curvatures[i], v[i] ** 2 * curvatures[i]
        degree, gated, wild = 0, False, False
        for code in term:
            column, kind, _, _ = _unpack(code)
            if kind == LINE and n_bins[column] > 2:
                degree += 1
                wild |= not is_tame[column]
            elif code and kind != LINE:
                gated = True
        best, chosen = -np.inf, 0
        for column in columns[t]:
            size, b = n_bins[column], bins[column]
            for k in range(size):
                cells[k, 0] = cells[k, 1] = cells[k, 2] = 0
            for j in range(count):
                k = b[rows[j]]
                cells[k, 0] += parts[j, 0]
                cells[k, 1] += parts[j, 1]
                cells[k, 2] += parts[j, 2]
            for k in range(size):
                z = np.float64(middles[column, k])
                for m in range(3):
                    sums[k + 1, m] = sums[k, m] + cells[k, m]
                    sums[k + 1, 3 + m] = sums[k, 3 + m] + cells[k, m] * z
                sums[k + 1, 6] = sums[k, 6] + cells[k, 2] * z * z
            pull, first, second = sums[size, 0], sums[size, 1], sums[size, 2]
            if size == 2 or (is_tame[column] and not gated and not wild and degree < _MOST_DEGREE):
                gain = _gain(sums[size, 3], sums[size, 4], sums[size, 6], inverse, ridge) - prices[column, LINE]
                if gain > best:
                    best, chosen = gain, _pack(column, LINE, 0, 0)
            if degree:
                continue
            # Steps, which reach from an edge to the end of the column, and then single levels.
            for k in range(1, 2 * size - 2 if is_code[column] else size):
                low, high = (k, size) if k < size else (k - size + 1, k - size + 2)
                if cells[low, 2] == 0:
                    continue
                p, f, s = sums[high, 0] - sums[low, 0], sums[high, 1] - sums[low, 1], sums[high, 2] - sums[low, 2]
                gain = _gain(p, f, s, inverse, ridge) - prices[column, INSIDE]
                if gain > best:
                    best, chosen = gain, _pack(column, INSIDE, low, high)
                gain = _gain(pull - p, first - f, second - s, inverse, ridge) - prices[column, INSIDE]
                if gain > best:
                    best = gain
                    chosen = _pack(column, INSIDE, 0, low) if k < size else _pack(column, OUTSIDE, low, high)
            width = max(3, int(widths[t] * size))
            for k in range(2 - width, size - 1 if size > 3 else -width, 1 + width // 6):
                low, high = max(k, 0), min(k + width, size)
                start = np.float64(knots[column, low])
                span = knots[column, high] - start
                if span <= 1e-4 * abs(start) + 1e-30:
                    continue
                p = (sums[high, 3] - sums[low, 3] - start * (sums[high, 0] - sums[low, 0])) / span
                f = (sums[high, 4] - sums[low, 4] - start * (sums[high, 1] - sums[low, 1])) / span
                plain, weighted = sums[high, 2] - sums[low, 2], sums[high, 5] - sums[low, 5]
                s = (sums[high, 6] - sums[low, 6] - start * (2 * weighted - start * plain)) / span**2
                top = second - sums[high, 2]
                p, f = p + pull - sums[high, 0], f + first - sums[high, 1]
                gain = _gain(p, f, s + top, inverse, ridge) - prices[column, RISE]
                if gain > best:
                    best, chosen = gain, _pack(column, RISE, low, high)
                s += sums[high, 2] - 2 * (weighted - start * plain) / span
                gain = _gain(pull - p, first - f, s, inverse, ridge) - prices[column, RISE]
                if gain > best:
                    best, chosen = gain, _pack(column, FALL, low, high)
        term[-1] = chosen


@kernel
def tidy(terms: Any, n_bins: Any) -> None:
    """Give each term its one spelling, and drop the factors that a polynomial may not have."""
    for term in terms:
        degree, count = 0, 0
        for i in range(len(term)):
            column, kind, low, high = _unpack(term[i])
            degree += kind == LINE and n_bins[column] > 2
            for j in range(i if kind else 0):
                other, other_kind, other_low, other_high = _unpack(term[j])
                if other != column or other_kind != kind:
                    continue
                if kind == INSIDE and max(low, other_low) < min(high, other_high):
                    term[i], term[j] = _pack(column, kind, max(low, other_low), min(high, other_high)), 0
                elif kind == INSIDE or (term[i] == term[j] and (kind == OUTSIDE or n_bins[column] == 2)):
                    term[j] = 0
        for i in range(len(term)):
            code, term[i] = term[i], 0
            column, kind, _, _ = _unpack(code)
            if kind == LINE and n_bins[column] > 2 and degree > _MOST_DEGREE:
                degree -= 1
            elif kind == LINE or (kind and not degree):
                place = count
                while place and term[place - 1] < code:
                    term[place] = term[place - 1]
                    place -= 1
                term[place] = code
                count += 1
        if count == 1:
            # Beside an intercept, a lone factor does what its opposite does.
            column, kind, low, high = _unpack(term[0])
            if n_bins[column] == 2:
                term[0] = _pack(column, LINE, 0, 0)
            elif kind == INSIDE and low == 0:
                term[0] = _pack(column, INSIDE, high, n_bins[column]) if high < n_bins[column] else 0
            elif kind in (OUTSIDE, FALL):
                term[0] = _pack(column, kind - 1, low, high)
