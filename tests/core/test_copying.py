from collections import deque
from types import SimpleNamespace

import numpy as np
import pytest

from eckity_like.core.copying import copy_value, same_value


@pytest.mark.parametrize(
    ("value", "edit"),
    [
        ([1, 2], list.reverse),
        ([[1], [2]], lambda value: value[1].append(3)),
        ({"a": [1]}, lambda value: value["a"].clear()),
        (([1], 2), lambda value: value[0].clear()),
        ({1, 2}, set.pop),
        (np.zeros(3), lambda value: value.fill(1)),
        ([np.zeros(3)], lambda value: value[0].fill(1)),
        (deque([1, 2]), deque.rotate),
        (SimpleNamespace(genes=[1]), lambda value: value.genes.clear()),
    ],
)
def test_a_copy_is_the_same_until_it_is_edited(value, edit):
    before, twin = repr(value), copy_value(value, {})
    assert same_value(value, twin)
    edit(twin)
    assert repr(value) == before
    assert not same_value(value, twin)


def test_cycles_and_shared_parts_are_kept():
    shared = []
    value = [shared, shared]
    value.append(value)
    twin = copy_value(value, {})
    assert twin[0] is twin[1] is not shared
    assert twin[2] is twin
    assert same_value(value, twin)
