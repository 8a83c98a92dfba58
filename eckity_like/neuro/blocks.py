"""The blocks of CGP-CNN, and the shapes and sizes of a graph of them. None of this needs torch."""

from dataclasses import dataclass
from hashlib import blake2b
from math import prod
from typing import Any

from eckity_like.genomes.cgp.individual import CartesianProgram

# The dense layer reads a map of at most this height and width, so that its size does not grow with the images.
_LARGEST_SIDE = 8

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Block:
    """A node's function: a ``conv`` or ``res`` block, a ``max_pool`` or an ``avg_pool``. It maps shapes to a shape."""

    kind: str
    channels: int = 0
    kernel: int = 0

    @property
    def __name__(self) -> str:
        return f"{self.kind}{self.channels}_{self.kernel}x{self.kernel}" if self.channels else self.kind

    def __call__(self, shape: Shape) -> Shape:
        """Return the (channels, height, width) that it gives. Halving rounds up, so no side ever reaches 0."""
        channels, height, width = shape
        if not self.channels:
            return channels, (height + 1) // 2, (width + 1) // 2
        return max(self.channels, channels * (self.kind == "res")), height, width

    def convolutions(self, shape: Shape) -> list[tuple[int, int]]:
        """Return the channels that each of its convolutions reads and writes."""
        both = [(shape[0], self.channels), (self.channels, self.channels)]
        return both[: {"conv": 1, "res": 2}.get(self.kind, 0)]


class Merge(Block):
    """A ``sum`` or a ``concat`` of two maps, of which the larger is pooled to the size of the other."""

    def __call__(self, first: Shape, second: Shape) -> Shape:  # type: ignore[override]
        """Return the shape that it gives. For a sum, missing channels are zeros."""
        channels = max(first[0], second[0]) if self.kind == "sum" else first[0] + second[0]
        return channels, *min(first[1:], second[1:])


@dataclass(frozen=True)
class Architecture:
    """A graph's active blocks, in an order that does not depend on where they lie in the grid.

    Attributes
    ----------
    blocks : tuple of (Block, tuple of int)
        Each block, with the maps that it reads. Map 0 is the image, and block ``i`` writes map ``i + 1``.
    shapes : tuple
        The shape of each map.
    """

    blocks: tuple[tuple[Block, tuple[int, ...]], ...]
    shapes: tuple[Shape, ...]
    n_classes: int

    @classmethod
    def of(cls, program: CartesianProgram, shape: Shape, n_classes: int) -> "Architecture":
        """Read a program, leaving out pooling that has no effect and repeats of a block without weights."""
        same: dict[Any, Any] = {"image": "image"}
        shapes: dict[Any, Shape] = {"image": shape}
        digests: dict[Any, bytes] = {"image": b""}
        calls: dict[Any, tuple[Block, tuple[Any, ...]]] = {}
        weightless: dict[Any, int] = {}
        for node, (block, operands) in program.active_graph().items():
            # Sorted by what they compute, so that a + b and b + a are one network.
            reads = tuple(sorted((same[operand] for operand in operands), key=digests.__getitem__))
            shapes[node], calls[node] = block(*map(shapes.get, reads)), (block, reads)
            digests[node] = blake2b(repr((block, [digests[read] for read in reads])).encode()).digest()
            same[node] = node if block.channels else weightless.setdefault(calls[node], node)
            if block.kind.endswith("pool") and shapes[node] == shapes[reads[0]]:
                same[node] = reads[0]
        places: dict[Any, int] = {"image": 0}
        pending = [same[program.outputs[0]]]
        while pending:
            node = pending.pop()
            if node not in places and (waiting := [read for read in calls[node][1] if read not in places]):
                pending += [node, waiting[0]]
            else:
                places.setdefault(node, len(places))
        blocks = [(calls[node][0], tuple(places[read] for read in calls[node][1])) for node in list(places)[1:]]
        return cls(tuple(blocks), tuple(shapes[node] for node in places), n_classes)

    @property
    def head_shape(self) -> Shape:
        """The shape that the dense layer reads: the last map, averaged down if it is large."""
        shape = self.shapes[-1]
        while max(shape[1:]) > _LARGEST_SIDE:
            shape = Block("avg_pool")(shape)
        return shape

    @property
    def n_parameters(self) -> int:
        """The number of weights. A convolution has no bias, and its normalisation has two for each channel."""
        return (prod(self.head_shape) + 1) * self.n_classes + sum(
            (block.kernel**2 * n_in + 2) * n_out
            for block, reads in self.blocks
            for n_in, n_out in block.convolutions(self.shapes[reads[0]])
        )

    def __str__(self) -> str:
        names = ["image", *(f"n{place}" for place in range(len(self.blocks)))]
        lines = [
            f"{name} = {block.__name__}({', '.join(names[read] for read in reads)})  # {' x '.join(map(str, shape))}"
            for name, (block, reads), shape in zip(names[1:], self.blocks, self.shapes[1:], strict=True)
        ]
        return "\n".join([*lines, f"return dense({names[-1]})"])
