"""Vectors, as users' hooks see them."""

import reprlib
from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np
from overrides import override

from eckity_like.core import markup
from eckity_like.core.fitness import SimpleFitness
from eckity_like.core.genomes import pack
from eckity_like.core.individual import Individual
from eckity_like.core.streams import current_rng

_MOST_SHOWN = 200


class Vector(Individual):
    """A list of genes of any kind.

    Parameters
    ----------
    fitness : SimpleFitness, optional
        Its fitness holder.
    bounds : (low, high) or list of (low, high), optional
        One pair for all genes, or one for each. Both ends are allowed.
    length : int, optional
        The number of genes. By default that of ``vector``.
    vector : list, optional
        The genes.

    Attributes
    ----------
    vector : list
        The genes, as a plain list of Python objects.
    """

    # int or float, if the class allows only those.
    gene_type: ClassVar[type | None] = None
    bounds: Any = None
    length = 0

    def __init__(
        self,
        fitness: SimpleFitness | None = None,
        bounds: Any = None,
        length: int | None = None,
        vector: Iterable[Any] | None = None,
    ) -> None:
        super().__init__(fitness)
        self.vector: list[Any] = [] if vector is None else as_list(vector)
        self.bounds = bounds
        self.length = len(self.vector) if length is None else length

    def size(self) -> int:
        """Return the number of genes."""
        return len(self.vector)

    def get_vector(self) -> list[Any]:
        """Return the list of genes itself, not a copy."""
        return self.vector

    def set_vector(self, vector: Iterable[Any]) -> None:
        """Replace all the genes."""
        self.vector = as_list(vector)
        self.length = len(self.vector)

    def cell_value(self, index: int) -> Any:
        """Return one gene."""
        return self.vector[index]

    def set_cell_value(self, index: int, value: Any) -> None:
        """Replace one gene."""
        self.vector[index] = value

    def get_vector_part(self, start: int, end: int) -> list[Any]:
        """Return the genes from ``start`` up to, and without, ``end``."""
        return self.vector[start:end]

    def replace_vector_part(self, part: Iterable[Any], start: int) -> list[Any]:
        """Write ``part`` over the genes from ``start`` on, and return those that it replaced."""
        part = as_list(part)
        replaced = self.vector[start : start + len(part)]
        self.vector[start : start + len(part)] = part
        return replaced

    def add_cell(self, value: Any) -> None:
        """Append a gene."""
        self.vector.append(value)
        self.length = max(self.length, len(self.vector))

    def get_bounds(self) -> Any:
        """Return the bounds, as they were given."""
        return self.bounds

    def check_if_in_bounds(self) -> bool:
        """Tell whether the genes keep their bounds, and whatever else this class of vector requires."""
        return pack([self]).first_invalid() is None

    def get_random_number_in_bounds(self, index: int) -> Any:
        """Draw a value for the gene at ``index``, uniformly within its bounds."""
        if self.bounds is None:
            raise ValueError(f"This {type(self).__name__} has no bounds to draw a gene from. Give its creator bounds.")
        low, high = self.bounds if np.isscalar(self.bounds[0]) else self.bounds[index]
        if issubclass(self.gene_type or type(low + high), (int, np.integer)):
            return int(current_rng().integers(low, high, endpoint=True))
        return current_rng().uniform(low, high)

    @override
    def execute(self, /, *args: Any, **kwargs: Any) -> Any:
        """Return the genes, as a new list."""
        return list(self.vector)

    @override
    def show(self) -> None:
        """Print the genes."""
        print(self.vector)

    @override
    def _html_facts(self) -> list[str]:
        return [f"length {len(self.vector):,}"]

    @override
    def _html_body(self) -> str:
        genes = self.vector[:_MOST_SHOWN]
        written = [f"{gene:.6g}" if isinstance(gene, float) else reprlib.repr(gene) for gene in genes]
        listed = markup.code(f"[{', '.join(written + ['...'] * (len(self.vector) > len(genes)))}]", 3000)
        numeric = all(isinstance(gene, (int, float)) and abs(gene) < 1e308 for gene in genes)
        return listed + (markup.strip(np.array(genes, float)) if genes and numeric else "")

    @override
    def _describe(self) -> list[str]:
        return [repr(self.vector)]


class _TypedVector(Vector):
    _default_bounds: ClassVar[Any] = None

    def __init__(
        self,
        fitness: SimpleFitness | None = None,
        length: int | None = None,
        bounds: Any = None,
        vector: Iterable[Any] | None = None,
    ) -> None:
        super().__init__(fitness, self._default_bounds if bounds is None else bounds, length, vector)


class IntVector(_TypedVector):
    """A `Vector` of Python integers, built from ``(fitness, length, bounds, vector)``."""

    gene_type = int


class FloatVector(_TypedVector):
    """A `Vector` of Python floats, built from ``(fitness, length, bounds, vector)``."""

    gene_type = float


class BitStringVector(IntVector):
    """A `Vector` of zeros and ones, built from ``(fitness, length, bounds, vector)``."""

    _default_bounds = (0, 1)

    def bit_flip(self, index: int) -> int:
        """Return the opposite of the bit at ``index``."""
        return int(1 - self.vector[index])


class PermutationVector(IntVector):
    """A `Vector` that holds each of 0 to ``length - 1`` once, built from ``(fitness, length, bounds, vector)``."""


def as_list(genes: Any) -> list[Any]:
    """Copy genes into a plain list, with Python numbers for an array's."""
    return genes.tolist() if hasattr(genes, "tolist") else list(genes)
