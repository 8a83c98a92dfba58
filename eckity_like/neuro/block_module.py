"""The module that an `Architecture` describes."""

from math import prod
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from eckity_like.neuro.blocks import Architecture, Block, Shape


class BlockNetwork(nn.Module):
    """A convolutional network with new weights, which maps (n, channels, height, width) to logits."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.layers = nn.ModuleList(
            _weights(block, architecture.shapes[reads[0]]) for block, reads in architecture.blocks
        )
        self.dense = nn.Linear(prod(architecture.head_shape), architecture.n_classes)
        # Convolutions and pooling are faster in this layout.
        self.to(memory_format=torch.channels_last)

    def forward(self, images: Any) -> Any:
        """Return a logit for each class."""
        architecture, maps = self.architecture, [images]
        for (block, reads), layer, shape in zip(architecture.blocks, self.layers, architecture.shapes[1:], strict=True):
            pool = functional.avg_pool2d if block.kind == "avg_pool" else functional.max_pool2d
            inputs = [_shrunk(maps[read], shape, pool) for read in reads]
            if block.kind == "conv":
                maps.append(layer(inputs[0]).relu_())
            elif block.kind == "res":
                maps.append(_sum(layer(inputs[0]), inputs[0]).relu_())
            elif block.kind == "sum":
                maps.append(_sum(*inputs))
            else:
                maps.append(torch.cat(inputs, 1) if block.kind == "concat" else inputs[0])
        return self.dense(_shrunk(maps[-1], architecture.head_shape, functional.avg_pool2d).flatten(1))


def _weights(block: Block, shape: Shape) -> Any:
    layers: list[Any] = []
    for n_in, n_out in block.convolutions(shape):
        convolution = nn.Conv2d(n_in, n_out, block.kernel, padding=block.kernel // 2, bias=False)
        layers += [nn.ReLU(inplace=True), convolution, nn.BatchNorm2d(n_out)]
    return nn.Sequential(*layers[1:])


def _shrunk(maps: Any, shape: Shape, pool: Any) -> Any:
    while maps.shape[2] > shape[1] or maps.shape[3] > shape[2]:
        maps = pool(maps, [min(2, side) for side in maps.shape[2:]], ceil_mode=True)
    return maps


def _sum(first: Any, second: Any) -> Any:
    narrow, wide = sorted((first, second), key=lambda maps: maps.shape[1])
    missing = wide.shape[1] - narrow.shape[1]
    return wide + (functional.pad(narrow, (0, 0, 0, 0, 0, missing)) if missing else narrow)
