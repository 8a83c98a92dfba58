"""An individual whose genes have names."""

import reprlib
from collections.abc import ItemsView, Iterator, KeysView, ValuesView
from typing import Any

from overrides import override

from eckity_like.core import markup
from eckity_like.core.individual import Individual
from eckity_like.genomes.mixed.space import Space

_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 80


class MixedIndividual(Individual):
    """Named genes, read and assigned as in a dict. `MixedCreator` makes these.

    ``individual["rate"]``, ``dict(individual)`` and ``Model(**individual)`` all work. Genes are not
    attributes, so any name is allowed. An unknown name, or a value of the wrong kind, is refused at once.
    A number is checked against its bounds when the run takes the individual back.
    """

    def __init__(self, space: Space, row: list[float]) -> None:
        self._space = space
        self._row = row

    def __getitem__(self, name: str) -> Any:
        column, gene = self._space.place(name)
        return gene.decode(self._row[column])

    def __setitem__(self, name: str, value: Any) -> None:
        self._row[self._space.place(name)[0]] = self._space.encode(name, value)

    def __iter__(self) -> Iterator[str]:
        return iter(self._space.genes)

    def __len__(self) -> int:
        return len(self._row)

    def __contains__(self, name: object) -> bool:
        return name in self._space.genes

    def keys(self) -> KeysView[str]:
        """Return the names, in the creator's order."""
        return self._space.genes.keys()

    def values(self) -> ValuesView[Any]:
        """Return the values."""
        return self._as_dict().values()

    def items(self) -> ItemsView[str, Any]:
        """Return ``(name, value)`` pairs."""
        return self._as_dict().items()

    def get(self, name: str, default: Any = None) -> Any:
        """Return a gene's value, or ``default`` if there is no such gene."""
        return self[name] if name in self._space.genes else default

    def update(self, values: Any = (), /, **more: Any) -> None:
        """Assign several genes, as ``dict.update`` does."""
        for name, value in dict(values, **more).items():
            self[name] = value

    @override
    def execute(self, /, *args: Any, **kwargs: Any) -> Any:
        """Return the genes as a new dict."""
        return self._as_dict()

    def _as_dict(self) -> dict[str, Any]:
        return {
            name: gene.decode(held) for (name, gene), held in zip(self._space.genes.items(), self._row, strict=True)
        }

    @override
    def _html_body(self) -> str:
        return markup.table(((name, _brief.repr(self[name])) for name in self), len(self))

    @override
    def _describe(self) -> list[str]:
        return ["{" + ", ".join(f"{name!r}: {_brief.repr(value)}" for name, value in self.items()) + "}"]
