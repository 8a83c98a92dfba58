import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.utils.validation import validate_data

from eckity_like.estimators.samples import canonical_samples, checked_weights, rows_like_training


@pytest.mark.parametrize("labels", [[0.5, 1.5, 2.5], ["a", "b", "c"], [5, 7, 9]])
def test_weights_and_repeats_in_any_order_come_to_one_form(labels):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 4, (9000, 3)).astype(float), rng.choice(labels, 9000)
    counts = rng.integers(0, 3, 9000) * (y != labels[0])
    rows = rng.permutation(np.arange(9000).repeat(counts))
    weighted, repeated = canonical_samples(X, y, counts * 1.0), canonical_samples(X[rows], y[rows], np.ones(len(rows)))
    for first, second in zip(weighted, repeated, strict=True):
        np.testing.assert_array_equal(first, second)
    assert (len(weighted[1]), weighted[2].sum()) == (4**3 * 2, counts.sum())


def test_only_equal_rows_are_merged():
    X = np.array([[0.0, 1], [-0.0, 1], [1, 0], [0, 1]])
    X, y, weights = canonical_samples(X, np.array([5.0, 5, 5, 6]), np.array([1.0, 2, 4, 8]))
    assert sorted(np.column_stack([X, y, weights]).tolist()) == [[0, 1, 5, 3], [0, 1, 6, 8], [1, 0, 5, 4]]


@pytest.mark.parametrize(("given", "weights"), [(None, [1, 1]), (3, [3, 3]), ([0, 2], [0, 2])])
def test_forms_of_weights(given, weights):
    assert checked_weights(given, 2).tolist() == weights


@pytest.mark.parametrize("weights", [[1], [1, -1], [0, 0], [1, np.nan], [[1, 1], [1, 1]]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="weight"):
        checked_weights(weights, 2)


FRAME = pd.DataFrame({"a": [1, 2**60 + 1], "b": np.float32([0.1, 2])})
TABLES = [FRAME, FRAME[["b", "a"]], FRAME[["a"]], FRAME[:0], FRAME > 1, FRAME * np.inf, FRAME.astype(str)]
TABLES += [FRAME.astype("Float64"), FRAME.astype("Float64").shift(), FRAME.astype("category"), FRAME * 1j]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", [pd.DataFrame, np.asarray])
@pytest.mark.parametrize("table", [*TABLES, *map(np.asarray, TABLES), np.ones(2)])
def test_new_rows_are_read_or_refused_just_as_by_scikit_learn(form, table):
    def outcome(read, **options):
        try:
            return read(Ridge().fit(form(FRAME > 1), [0, 1]), table, **options).tolist()
        except (TypeError, ValueError, UserWarning) as error:
            return repr(error)

    assert outcome(rows_like_training) == outcome(validate_data, reset=False, dtype=np.float64)
