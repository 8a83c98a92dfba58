"""CGP-CNN: the search for a convolutional network by Cartesian GP (Suganuma et al., arXiv 1704.00764)."""

from collections.abc import Callable, Sequence
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from overrides import override

from eckity_like.algorithms.one_plus_lambda import OnePlusLambda
from eckity_like.core.algorithm import Algorithm
from eckity_like.core.checks import check_choice, check_integer, refuse
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.genomes.cgp.creator import CGPCreator
from eckity_like.genomes.cgp.operators import CGPPointMutation
from eckity_like.neuro.blocks import Architecture, Block, Merge, Shape
from eckity_like.neuro.search import MOST_IDLE, Design, NetworkSearchClassifier, Space


class CGPCNNClassifier(NetworkSearchClassifier):
    """Evolves the architecture of a convolutional network for images of any size, and trains the best.

    A 5 by 30 Cartesian grid holds convolution and residual blocks, pooling, sums and concatenations, and a dense
    layer reads its output. The search is (1 + 2), and a graph outside the limits is never built.

    Parameters
    ----------
    max_parameters : int, default=200_000
        The most weights that a network may have.
    n_blocks : (int, int), default=(4, 20)
        The fewest and the most active blocks.
    channels : list of int, default=(16, 32, 64)
        The widths that a convolution may have.
    kernel_sizes : list of odd int, default=(3, 5)
        The sides that its kernel may have.
    residual : bool, default=True
        Whether there are residual blocks too.
    max_trainings, max_time, trainer, refit, validation_fraction, strategy, channel_axis, device, progress, random_state
        As in `NetworkSearchClassifier`.

    Attributes
    ----------
    architecture_ : Architecture
        The winner. It prints as a line for each block, and has ``n_parameters``.
    """

    def __init__(
        self,
        *,
        max_parameters: int = 200_000,
        n_blocks: tuple[int, int] = (4, 20),
        channels: Sequence[int] = (16, 32, 64),
        kernel_sizes: Sequence[int] = (3, 5),
        residual: bool = True,
        max_trainings: int | None = 30,
        max_time: float | None = None,
        trainer: Callable[..., Any] | None = None,
        refit: Any = True,
        validation_fraction: float = 0.2,
        strategy: str = "evolution",
        channel_axis: int | None = None,
        device: Any = "cpu",
        progress: bool | None = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            max_trainings, max_time, trainer, refit, validation_fraction, strategy, channel_axis, device,
            progress, random_state,
        )  # fmt: skip
        self.max_parameters = max_parameters
        self.n_blocks = n_blocks
        self.channels = channels
        self.kernel_sizes = kernel_sizes
        self.residual = residual

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags

    @override
    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_integer(self, "max_parameters")
        check_choice(self, "residual", True, False)
        for name in ("n_blocks", "channels", "kernel_sizes"):
            given = getattr(self, name)
            is_list = isinstance(given, (list, tuple, range, np.ndarray)) and len(given)
            if not (is_list and all(isinstance(number, Integral) and int(number) > 0 for number in given)):
                refuse(self, name, "a list of positive integers", given)
        if len(self.n_blocks) != 2 or self.n_blocks[0] > self.n_blocks[1]:
            refuse(self, "n_blocks", "a pair (fewest, most)", self.n_blocks)
        if not all(size % 2 for size in self.kernel_sizes):
            refuse(self, "kernel_sizes", "odd numbers", self.kernel_sizes)

    @override
    def _space(self, trials: Any) -> Space:
        if len(trials.shape) != 3:
            raise ValueError(
                f"{type(self).__name__} takes images, and X is a table of {trials.shape[0]} columns. "
                "Pass X.reshape(-1, height, width), with a last axis for any colours."
            )
        blocks = [
            Block(kind, int(channels), int(size))
            for kind in ["conv", "res"][: 1 + self.residual]
            for channels in self.channels
            for size in self.kernel_sizes
        ]
        blocks += [Block("max_pool"), Block("avg_pool"), Merge("sum"), Merge("concat")]
        creator = CGPCreator(5, 30, 10, function_set=blocks, terminal_set=["image"])
        return _ArchitectureSpace(creator, trials.shape, trials.n_classes, self.n_blocks, self.max_parameters)


class _ArchitectureSpace(Space):
    def __init__(
        self, creator: CGPCreator, shape: Shape, n_classes: int, n_blocks: tuple[int, int], max_parameters: int
    ) -> None:
        self.creator, self.shape, self.n_classes = creator, shape, n_classes
        self.n_blocks, self.max_parameters = n_blocks, max_parameters

    @override
    def draw(self) -> Any:
        return self.creator.create_batch(1)[0]

    @override
    def first(self) -> Any:
        sizes = []
        for _ in range(MOST_IDLE):
            architecture = Architecture.of(program := self.draw(), self.shape, self.n_classes)
            if self._has_right_blocks(architecture):
                if architecture.n_parameters <= self.max_parameters:
                    return program
                sizes.append(architecture.n_parameters)
        if not sizes:
            raise ValueError(f"None of {MOST_IDLE} random graphs had n_blocks={self.n_blocks}. Widen that range.")
        raise ValueError(
            f"None of {MOST_IDLE} random graphs kept to max_parameters={self.max_parameters}: the smallest had "
            f"{min(sizes)}. Raise it, or lower channels, kernel_sizes or n_blocks."
        )

    @override
    def evolution(self, first: Any, seed: int) -> Algorithm:
        # A child that is its parent's network costs nothing and wins the tie, so inactive genes drift.
        grid = Subpopulation(None, self.creator, operators_sequence=[CGPPointMutation()], individuals=[first])
        return OnePlusLambda(grid, n_offspring=2, noisy=False, random_seed=seed)

    @override
    def design(self, individual: Any) -> Design | None:
        from eckity_like.neuro.block_module import BlockNetwork

        architecture = Architecture.of(individual, self.shape, self.n_classes)
        if not self._has_right_blocks(architecture) or architecture.n_parameters > self.max_parameters:
            return None
        make = partial(BlockNetwork, architecture)
        return Design(architecture, make, {"architecture": architecture}, {"architecture_": architecture})

    def _has_right_blocks(self, architecture: Architecture) -> bool:
        fewest, most = self.n_blocks
        return fewest <= len(architecture.blocks) <= most and any(block.channels for block, _ in architecture.blocks)
