"""scikit-learn's ``param_distributions`` as mixed genes."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from numbers import Real
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.core.checks import refuse
from eckity_like.genomes.mixed.genes import Choice, Float, Gene, Integer
from eckity_like.genomes.mixed.space import Space

Candidate = dict[str, Any]
# Left out at either end of a distribution, as operators do reach bounds, and a quantile of 0 or 1 may be infinite.
_TAIL = 1e-4


@dataclass(frozen=True)
class _Axis:
    """A parameter's gene, what a column of that gene stands for, and its values: all, or more than the budget."""

    gene: Gene
    decode: Callable[[Array], list[Any]]
    levels: Sequence[Any]


class ParameterSpace:
    """One genome for a dict of parameters, or for a list of such dicts.

    Gene 0 picks the dict. Each dict has genes of its own, which lie dormant while another is picked.
    """

    def __init__(self, owner: object, distributions: Any, budget: int, rng: np.random.Generator) -> None:
        branches = [distributions] if isinstance(distributions, Mapping) else list(distributions)
        if not branches or not all(isinstance(branch, Mapping) for branch in branches):
            refuse(owner, "param_distributions", "a dict, or a list of one or more dicts", distributions)
        self._branches = [
            {name: _axis(owner, name, branch[name], budget + 1, rng) for name in sorted(branch)} for branch in branches
        ]
        self.genes: dict[str, Gene] = {"dict": Choice(range(len(branches)))}
        self.genes |= {
            f"{at} {name}": axis.gene for at, axes in enumerate(self._branches) for name, axis in axes.items()
        }
        self._branch_of = np.array([-1, *(at for at, axes in enumerate(self._branches) for _ in axes)])
        self._space = Space(self.genes)

    def decode(self, genes: Array) -> list[Candidate]:
        """Return the parameters that each row of genes stands for."""
        candidates: list[Candidate] = [{} for _ in genes]
        for at in np.unique(genes[:, 0]).astype(int):
            rows = np.flatnonzero(genes[:, 0] == at)
            columns = genes[rows][:, self._branch_of == at].T
            for (name, axis), column in zip(self._branches[at].items(), columns, strict=True):
                for row, value in zip(rows.tolist(), axis.decode(column), strict=True):
                    candidates[row][name] = value
        return candidates

    def coordinates(self, genes: Array) -> Array:
        """Place rows of genes in a unit cube, with a column for each option of a choice. Dormant genes do not count."""
        space = self._space
        points = space.to_search_scale(genes)
        parts = [np.zeros((len(genes), 1))]
        for column in space.free:
            awake = (genes[:, :1] == self._branch_of[column]) | (column == 0)
            low, high = space.box.low[column], space.box.high[column]
            if space.unordered[column]:
                parts.append(0.5 * awake * (genes[:, column, None] == np.arange(space.high[column] + 1)))
            elif low < high:
                parts.append(np.where(awake, (points[:, column, None] - low) / (high - low), 0.5))
        return np.hstack(parts)

    def listing(self) -> Iterator[Candidate]:
        """Yield distinct candidates: every one there is, or more than the budget."""
        seen = set()
        for axes in self._branches:
            for values in product(*(axis.levels for axis in axes.values())):
                candidate = dict(zip(axes, values, strict=True))
                if (key := identity(candidate)) not in seen:
                    seen.add(key)
                    yield candidate


def identity(value: Any) -> Hashable:
    """Return a key that equal parameters share. To scikit-learn, 1, 1.0 and True are three different things."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, dict):
        return frozenset((name, identity(item)) for name, item in value.items())
    if isinstance(value, (list, tuple)):
        return type(value), *map(identity, value)
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, float) and value != value:
        return "nan"
    try:
        hash(value)
    except TypeError:
        return "object", id(value)
    return type(value).__qualname__, value


def _axis(owner: object, name: str, given: Any, count: int, rng: np.random.Generator) -> _Axis:
    if isinstance(given, Gene):
        if complaint := given.complaint():
            raise ValueError(f"{type(owner).__name__}: parameter {name!r}, {given!r}, needs {complaint}.")
        if isinstance(given, Choice):
            return _listed([given.decode(at) for at in range(given.high + 1)], count, ordered=False)
        if given.whole:
            return _listed(range(int(given.low), int(given.high) + 1), count)
        levels = np.linspace(given.low, given.high, count).tolist()
        return _Axis(given, np.ndarray.tolist, list(dict.fromkeys(levels)))
    if hasattr(given, "ppf") and np.ndim(given.ppf(0.5)) == 0:
        if not np.isfinite(given.ppf(0.5)):
            raise ValueError(f"{type(owner).__name__}: the distribution of {name!r} has invalid arguments.")
        return _quantiles(given, count)
    if hasattr(given, "rvs"):
        state = np.random.RandomState(rng.integers(2**32))
        return _listed([given.rvs(random_state=state) for _ in range(4 * count)], count)
    if isinstance(given, Iterable) and not isinstance(given, (str, bytes, Mapping, set, frozenset, Iterator)):
        options = given if isinstance(given, range) else list(given)
        if options:
            return _listed(options, count)
    refuse(owner, f"parameter {name!r}", "a list of one or more values, a SciPy distribution or a gene", given)


def _listed(options: Sequence[Any], count: int, ordered: bool = True) -> _Axis:
    """Numbers are searched in their order, and anything else as a choice."""
    if not isinstance(options, range):
        options = list({identity(option): option for option in options}.values())
        ordered &= all(isinstance(option, Real) and not isinstance(option, bool) for option in options)
        options = sorted(options) if ordered else options
    gene = Integer(0, len(options) - 1) if ordered else Choice(range(len(options)))
    return _Axis(gene, lambda column: [options[int(at)] for at in column.tolist()], options[:count])


def _quantiles(distribution: Any, count: int) -> _Axis:
    """The gene is a quantile, so the search is finest where the distribution is densest."""
    discrete = hasattr(distribution, "pmf")

    def plain(values: Array) -> list[Any]:
        return [int(value) if discrete and value % 1 == 0 else value for value in values.tolist()]

    levels = distribution.ppf((np.arange(count) + 0.5) / count)
    if discrete:  # its unlikely values too, the nearest first
        near = distribution.ppf(0.5) + np.arange(1, count + 1).repeat(2) * np.tile([1, -1], count)
        listed = getattr(getattr(distribution, "dist", distribution), "xk", [])
        rare = np.concatenate([near, listed])
        levels = np.concatenate([levels, rare[distribution.pmf(rare) > 0]])
    gene = Float(_TAIL, 1 - _TAIL)
    return _Axis(gene, lambda column: plain(distribution.ppf(column)), list(dict.fromkeys(plain(levels))))
