"""The named genes of a run, and the scale on which they are searched."""

import reprlib
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.genomes.mixed.genes import Choice, Gene, LogFloat
from eckity_like.genomes.vector.individuals import FloatVector
from eckity_like.genomes.vector.storage import VectorGenomes


class Space:
    """Genes by name, with what holds for each column of their matrix.

    Attributes
    ----------
    low, high : ndarray
        The bounds of each column.
    whole, unordered : ndarray of bool
        Which columns hold whole numbers, and which hold choices.
    free : ndarray
        The columns that have more than one value.
    box : VectorGenomes
        No vectors, with the bounds of the search scale. On it, a log-float is its logarithm, and a
        whole number is the stretch that rounds to it.
    """

    def __init__(self, genes: Mapping[str, Gene]) -> None:
        self.genes = dict(genes)
        self.places = {name: (column, gene) for column, (name, gene) in enumerate(self.genes.items())}
        kinds = self.genes.values()
        self.low, self.high = np.array([(gene.low, gene.high) for gene in kinds], float).T.copy()
        self.whole = np.array([gene.whole for gene in kinds])
        self.unordered = np.array([isinstance(gene, Choice) for gene in kinds])
        self.free = np.flatnonzero(self.low < self.high)
        self._logarithmic = np.array([isinstance(gene, LogFloat) for gene in kinds])
        bounds = self.to_search_scale(np.array([self.low - self.whole / 2, self.high + self.whole / 2]))
        self.box = VectorGenomes(np.empty((0, len(kinds))), FloatVector, bounds.T.tolist())

    def to_search_scale(self, held: Array, columns: Array | slice = slice(None)) -> Array:
        """Return where genes, which stand in ``columns``, lie on the search scale."""
        return np.asarray(np.log(held, out=held.copy(), where=self._logarithmic[columns]))

    def from_search_scale(self, points: Array, columns: Array | slice = slice(None)) -> Array:
        """Return the valid genes nearest to points on the search scale."""
        held = np.where(self.whole[columns], np.floor(points + 0.5), points)
        np.exp(points, out=held, where=self._logarithmic[columns])
        # The exponential of a logarithm may miss a bound by a digit, on either side.
        held = np.where(points <= self.box.low[columns], -np.inf, held)
        held[points >= self.box.high[columns]] = np.inf
        return np.asarray(np.minimum(np.maximum(held, self.low[columns]), self.high[columns]))

    def has(self, genes: Mapping[str, Gene]) -> bool:
        """Tell whether these are its genes, in its order."""
        return list(self.genes.items()) == list(genes.items())

    def place(self, name: str) -> tuple[int, Gene]:
        """Return the column and the kind of a gene."""
        try:
            return self.places[name]
        except KeyError:
            raise KeyError(f"There is no gene {name!r}. The genes are {list(self.genes)}.") from None

    def encode(self, name: str, value: Any) -> float:
        """Return the float that holds one gene's value."""
        try:
            return self.place(name)[1].encode(value)
        except ValueError as error:
            raise ValueError(f"gene {name!r}, {reprlib.repr(value)}, {error}.") from None

    def encode_all(self, values: Any) -> list[float]:
        """Return the row that holds a value for every name."""
        self.check_names(values)
        return [self.encode(name, values[name]) for name in self.genes]

    def check_names(self, values: Any) -> None:
        """Refuse a mapping that lacks a gene, or has one too many."""
        missing = [name for name in self.genes if name not in values]
        unknown = [name for name in values if name not in self.genes]
        if missing or unknown:
            faults = [f"{missing} missing"] * bool(missing) + [f"{unknown} unknown"] * bool(unknown)
            raise ValueError(f"the genes must be {list(self.genes)}, but have {' and '.join(faults)}.")

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self
