import itertools
import math

import numpy as np
from hypothesis import given, settings, strategies as st

from eckity_like.core.ordering import beats, sort_keys

COSTS = st.sampled_from([math.nan, math.inf, -math.inf, 0.0, 1.0, -1e308])


def rank(cost, violation):
    return (1, 0, 0) if math.isnan(cost) else (0, max(violation, 0), cost)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(COSTS, st.sampled_from([0.0, 1.0, math.inf])), min_size=1, max_size=5), st.booleans())
def test_feasible_first_then_cost_with_nan_last(rows, constrained):
    rows = [(cost, violation if constrained else 0.0) for cost, violation in rows]
    costs, violations = np.array(rows).T
    keys = sort_keys(costs, violations if constrained else None)
    for (one, key), (other, other_key) in itertools.product(zip(rows, keys, strict=True), repeat=2):
        assert (key < other_key) == beats(*one, *other) == (rank(*one) < rank(*other))
