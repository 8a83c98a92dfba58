"""Every graph of blocks is a valid network, whose size is known before it is built."""

import pytest

import eckity_like as ek
from eckity_like.core.streams import Stream
from eckity_like.neuro.blocks import Architecture, Block, Merge

BLOCKS = [Block("conv", 2, 3), Block("res", 3, 5), Block("max_pool"), Block("avg_pool"), Merge("sum"), Merge("concat")]
CREATOR = ek.CGPCreator(columns=12, levels_back=3, function_set=BLOCKS, terminal_set=["image"])


def architecture(formula, shape=(1, 8, 8)):
    creator = ek.CGPCreator(columns=12, function_set=BLOCKS, terminal_set=["image"])
    return Architecture.of(creator.parse(formula), shape, 10)


def test_a_known_architecture():
    found = architecture("concat(max_pool(image), res3_5x5(image))", (1, 7, 4))
    assert found.shapes[-1] == (4, 4, 2)
    assert found.n_parameters == (25 * 3 + 6) + (25 * 9 + 6) + 32 * 10 + 10
    assert str(architecture("conv2_3x3(image)")) == "n0 = conv2_3x3(image)  # 2 x 8 x 8\nreturn dense(n0)"


def test_the_same_network_is_recognised():
    assert architecture("sum(conv2_3x3(image), res3_5x5(image))") == architecture(
        "sum(res3_5x5(image), conv2_3x3(image))"
    )
    assert architecture("max_pool(conv2_3x3(image))", (3, 1, 1)) == architecture("conv2_3x3(image)", (3, 1, 1))
    assert architecture("max_pool(conv2_3x3(image))") != architecture("avg_pool(conv2_3x3(image))")


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 1, 19), (5, 7, 2), (1, 33, 18)])
def test_random_graphs_run_on_any_image_and_use_all_their_weights(shape):
    torch = pytest.importorskip("torch")
    from eckity_like.neuro.block_module import BlockNetwork

    with Stream(sum(shape)):
        programs = list(CREATOR.create_batch(25))
    for found in (Architecture.of(program, shape, 4) for program in programs):
        network = BlockNetwork(found)
        logits = network(torch.rand(2, *shape))
        logits.sum().backward()
        assert logits.shape == (2, 4)
        assert sum(weights.grad.numel() for weights in network.parameters()) == found.n_parameters


def test_a_sum_pools_the_larger_map_and_pads_the_narrower():
    torch = pytest.importorskip("torch")
    from eckity_like.neuro.block_module import BlockNetwork

    network = BlockNetwork(architecture("sum(avg_pool(image), concat(image, image))", (1, 2, 2)))
    network.dense = torch.nn.Identity()
    assert network(torch.tensor([[[[1.0, 2], [3, 6]]]])).tolist() == [[3 + 6, 6]]
