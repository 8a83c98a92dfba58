"""Terms to start a search from, and terms that are worth offering without one."""

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.estimators.classifiers.symbolic.grid import Grid
from eckity_like.estimators.classifiers.symbolic.model import Model
from eckity_like.estimators.classifiers.symbolic.terms import FALL, INSIDE, LINE, RISE, pack, tidy, unpack

# The most factors whose pairs are all scanned.
_MOST_PAIRED = 3000


def best_lines(model: Model, k: int, count: int) -> Array:
    """Return the linear terms, or the ``count`` that promise class ``k`` most. A ramp leaves out wild values."""
    columns = _most_promising(model, k, model.grid.varying, count)
    terms = np.zeros((len(columns), model.sums[k].terms.shape[1]), np.int64)
    low, high = model.grid.cores[columns].T
    terms[:, 0] = pack(columns, np.where(high, RISE, LINE), low, high)
    return terms


def quadratics(model: Model, k: int) -> Array:
    """Return the squares of columns that have no outliers, and the products of two, or of the most promising."""
    grid = model.grid
    columns = _most_promising(model, k, np.flatnonzero(grid.is_tame & (grid.n_bins > 2)), 100)
    paired = _most_promising(model, k, columns, 16)
    first, second = np.tril_indices(len(paired), -1)
    terms = np.zeros((len(columns) + len(first), model.sums[k].terms.shape[1]), np.int64)
    terms[:, 0], terms[:, 1] = (pack(np.append(columns, paired[side]), LINE) for side in (first, second))
    return terms


def _most_promising(model: Model, k: int, columns: Array, count: int) -> Array:
    if len(columns) <= count:
        return columns
    pulls = np.abs(model.grid.values @ model.derivatives(k)[0].astype(np.float32))
    # A feature that the model has is fitted already, so that nothing pulls on it.
    present, kinds, _, _ = unpack(model.sums[k].terms)
    pulls[present[kinds == LINE]] += pulls.mean()
    return np.sort(columns[np.argsort(-pulls[columns], kind="stable")[:count]])


def first_terms(
    grid: Grid,
    present: Array,
    bins: Array,
    values: Array,
    slopes: Array,
    curvatures: Array,
    size: int,
    scan_pairs: bool,
    rng: np.random.Generator,
) -> Array:
    """Return a first generation: empty terms, random ones, some of those ``present``, and the best pairs."""
    width = present.shape[1]
    columns = rng.choice(grid.varying, (size, width))
    n_bins, (origin, kind) = grid.n_bins[columns], rng.random((2, size, 1))
    edge, side = rng.integers(1, n_bins), rng.random(columns.shape)
    low, high = np.where(side < 0.5, edge, 0), np.where(side < 0.5, n_bins, edge)
    terms = pack(columns, INSIDE, low, np.where(grid.is_code[columns] & (side < 0.25), edge + 1, high))
    terms[np.arange(width) > (kind < 0.3)] = 0
    terms[origin[:, 0] < 0.25] = 0
    inherits = np.flatnonzero(origin[:, 0] > 0.65)[: 2 * len(present) - 2]
    terms[inherits] = present[rng.integers(len(present), size=len(inherits))]
    if width > 1:
        found = [_best_parities(grid, values, slopes, width, rng)] if scan_pairs else []
        found += [_best_pairs(grid, bins, values, slopes, curvatures, width, rng)] if scan_pairs else []
        best = np.concatenate([terms[:0], *found])[: size // 2]
        terms[: len(best)] = best
    tidy(terms, grid.n_bins)
    return np.asarray(terms)


def lone_steps(grid: Grid, terms: Array, count: int) -> Array:
    """Return a step at each of the edges that the terms use most. The search undervalues a step beside a line."""
    column, kind, low, high = unpack(terms[terms > 0])
    column, edge = np.tile(column, 2), np.append(low, high)
    size = grid.n_bins[column]
    usable = (edge > 0) & (edge < size) & (size > 2) & (np.tile(kind, 2) < RISE)
    codes, uses = np.unique(pack(column, INSIDE, edge, size)[usable], return_counts=True)
    steps = np.zeros((min(count, len(codes)), terms.shape[1]), np.int64)
    steps[:, 0] = codes[np.argsort(-uses, kind="stable")[:count]]
    return steps


def neighbours(grid: Grid, present: Array, count: int, rng: np.random.Generator) -> Array:
    """Return terms that might replace those ``present``: each lacks a factor, or has one moved or made a step."""
    owners, places = np.nonzero(present)
    picks = rng.integers(max(len(owners), 1), size=min(count, 6 * len(owners)))
    terms, changed = present[owners[picks]], (np.arange(len(picks)), places[picks])
    column, kind, low, high = unpack(terms[changed])
    size, move = grid.n_bins[column], rng.random(len(picks))
    shifts = np.rint(rng.standard_cauchy((2, len(picks))).clip(-9, 9) * (1 + size / 50)).astype(int)
    is_ramp = (kind == FALL) | (kind == RISE)
    low = np.where((low > 0) | is_ramp, low + shifts[0], low).clip(0, size - 1)
    high = np.where((high < size) | is_ramp, high + shifts[1], high).clip(low + 1, size)
    start, span = grid.knots[column, low], grid.knots[column, high] - grid.knots[column, low]
    valid = np.where(is_ramp, span > 1e-4 * np.abs(start) + 1e-30, high - low < size) & (kind != LINE)
    middle = ((low + high) // 2).clip(1, size - 1)
    step = pack(column, INSIDE, np.where(kind == FALL, 0, middle), np.where(kind == FALL, middle, size))
    # An interval becomes a step by losing one of its ends.
    opened = pack(column, INSIDE, np.where(move > 0.9, 0, low), np.where(move > 0.9, high, size))
    simpler = np.where(is_ramp, step, opened)
    moved = np.where((move > 0.8) & (is_ramp | ((low > 0) & (high < size))), simpler, pack(column, kind, low, high))
    terms[changed] = np.where(valid & (move > 0.3), moved, 0)
    tidy(terms, grid.n_bins)
    return np.asarray(terms)


def _best_pairs(
    grid: Grid, bins: Array, values: Array, slopes: Array, curvatures: Array, width: int, rng: np.random.Generator
) -> Array:
    """Scan all products of two simple factors, for features that tell nothing one at a time."""
    lines = rng.permutation(grid.varying[grid.is_tame[grid.varying]])[: _MOST_PAIRED // 2]
    coded = lines[grid.is_code[lines] & (grid.n_bins[lines] == 3)]
    columns, terms = np.append(lines, coded), np.zeros((8, width), np.int64)
    if len(lines) < 2:
        return terms[:0]
    table = np.concatenate([values[lines], bins[coded] == 1])
    shares = curvatures / (curvatures.sum() + 1e-30)
    table -= (table @ shares)[:, None]
    table /= np.sqrt(table**2 @ shares + 1e-6)[:, None]
    # Two symmetric products take half the time of a general one.
    up, down = (table[:, side] * np.sqrt(np.abs(slopes[side])) for side in (slopes > 0, slopes < 0))
    scores = np.abs(up @ up.T - down @ down.T)
    partners = scores.argmax(axis=1)
    firsts = np.argsort(-scores.max(axis=1), kind="stable")[: len(terms)]
    pairs = np.column_stack([firsts, partners[firsts]])
    # A step on a column of codes can be joined by any other factor, and a line cannot.
    as_lines = (pairs < len(lines)).all(axis=1, keepdims=True) & (np.arange(len(pairs)) % 2 == 0)[:, None]
    n_bins = grid.n_bins[columns[pairs]]
    low = np.where((pairs < len(lines)) & (n_bins > 3), n_bins // 2, 1)
    steps = pack(columns[pairs], INSIDE, low, np.where(pairs < len(lines), n_bins, 2))
    terms[: len(pairs), :2] = np.where(as_lines, pack(columns[pairs], LINE), steps)
    return terms[: len(pairs)]


def _best_parities(grid: Grid, values: Array, slopes: Array, width: int, rng: np.random.Generator) -> Array:
    """Scan the parities of all subsets of up to 16 two-level columns, by a Walsh-Hadamard transform."""
    flags = rng.permutation(np.flatnonzero(grid.n_bins == 2))[:16]
    terms = np.zeros((2 * (len(flags) > 2), width), np.int64)
    if len(terms):
        spectrum = np.bincount(2 ** np.arange(len(flags)) @ (values[flags] > 0), slopes, 2 ** len(flags))
        orders = np.zeros(1, int)
        for _ in flags:
            even, odd = spectrum[::2], spectrum[1::2]
            spectrum, orders = np.append(even + odd, even - odd), np.append(orders, orders + 1)
        scores = np.abs(spectrum) * ((orders > 1) & (orders <= width)) * (1 - 0.01 * orders)
        for term in terms:
            scores[subset := scores.argmax()] = 0
            members = flags[subset >> np.arange(len(flags)) & 1 == 1]
            term[: len(members)] = pack(members, LINE)
    return terms
