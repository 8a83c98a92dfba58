"""What ``execute`` accepts, with and without a Python function in the set."""

import numpy as np
import pandas as pd
import pytest

import eckity_like as ek


@pytest.fixture(params=["compiled", "python"])
def tree(request):
    def times(a, b):
        return a * b

    if request.param == "python":
        return ek.Tree.parse("times(x0, x0) - x1", [times], ["x0", "x1"])
    return ek.Tree.parse("x0 * x0 - x1", (), ["x0", "x1"])


def trained_on(X, formula):
    creator = ek.HalfCreator()
    creator.adapt_to_evaluator(ek.RegressionEvaluator(X, np.zeros(len(X))))
    return creator.parse(formula)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i4", "u8", "f2", "f4", ">f8", "g"])
def test_any_dtype_is_computed_in_float64(tree, dtype):
    X = np.array([[100, 1], [3, 20]], dtype)
    for result in (tree.execute(X), tree.execute(x0=X[:, 0], x1=X[:, 1]), tree.execute(pd.DataFrame(X.tolist()))):
        assert result.dtype == float
        assert result.tolist() == [9999, -11]


@pytest.mark.parametrize("big", [2**40, np.int64(2**40), np.array([2**40])])
def test_integers_do_not_overflow(tree, big):
    assert tree.execute(x0=big, x1=0) == 2.0**80


@pytest.mark.parametrize(
    "form",
    [
        list,
        tuple,
        pd.Series,
        pd.Index,
        lambda v: pd.Series(v, [7, 7], "Int64"),
        lambda v: np.array(v[::-1], float)[::-1],
    ],
)
def test_columns_come_in_any_form(tree, form):
    result = tree.execute(x0=form([2, 3]), x1=form([1, 10]))
    assert type(result) is np.ndarray
    assert result.tolist() == [3, -1]


@pytest.mark.parametrize("kind", [int, float, np.float32, np.uint8, np.array])
def test_numbers_give_a_number(tree, kind):
    result = tree.execute(x0=kind(20), x1=kind(1))
    assert isinstance(result, float)
    assert result == 399


def test_inputs_broadcast(tree):
    assert tree.execute(x0=2, x1=np.arange(3)).tolist() == [4, 3, 2]
    assert tree.execute(x0=np.arange(3), x1=2).tolist() == [-2, -1, 2]
    assert tree.execute(x0=np.array([[1], [2]]), x1=np.arange(2)).tolist() == [[1, 0], [4, 3]]
    with pytest.raises(ValueError, match="broadcast"):
        tree.execute(x0=np.ones(3), x1=np.ones(2))


def test_any_memory_layout_is_read_rightly(tree):
    X = np.random.default_rng(0).normal(size=(2000, 6))
    records = np.zeros(2000, [("pad", "u1"), ("X", float, 2)])
    records["X"] = X[:, :2]
    for view in (
        X[::-2, ::3],
        np.asfortranarray(X[:, :2]),
        np.broadcast_to(X[0, :2], (40, 2)),
        records["X"],
        X[:0, :2],
    ):
        np.testing.assert_array_equal(tree.execute(view), view[:, 0] ** 2 - view[:, 1])


@pytest.mark.parametrize("formula", ["2", "x0", "x0 * 0 + 2"])
def test_a_leaf_gives_a_fresh_value_for_every_row(tree, formula):
    column = np.full(3, 2.0)
    tree.replace_subtree(-1, formula)
    for result in (tree.execute(x0=column), tree.execute(np.full((3, 2), 2.0))):
        assert result.tolist() == [2, 2, 2]
        result[:] = 0
    assert column.tolist() == [2, 2, 2]


def test_wrong_calls_are_refused_before_anything_runs(tree):
    with pytest.raises(ValueError, match="do not match the columns"):
        tree.execute(np.ones((3, 1)))
    with pytest.raises(ValueError, match="one row per sample"):
        tree.execute(np.ones(2))
    with pytest.raises(ValueError, match=r"needs a value for \['x1'\]"):
        tree.execute(x0=1, xl=2)
    with pytest.raises(TypeError, match="one table"):
        tree.execute(1, 2)


@pytest.mark.parametrize("n_rows", [2, 30_000])
def test_frames_are_read_by_name_whatever_else_they_hold(tree, n_rows):
    frame = pd.DataFrame({"x1": pd.array([None, 1] * (n_rows // 2), "Int64"), "x0": 3.0})
    for table in (frame, frame.assign(note="text")):
        np.testing.assert_array_equal(tree.execute(table)[:2], [np.nan, 8])


def test_one_tree_follows_tables_of_different_layouts():
    tree, frame = ek.Tree.parse("a - b"), pd.DataFrame({"a": [5.0], "b": [1.0]})
    assert [tree.execute(table)[0] for table in (frame, frame[["b", "a"]], frame)] == [4, 4, 4]
    with pytest.raises(ValueError, match="do not match"):
        tree.execute(frame.to_numpy())


@pytest.mark.parametrize(
    "labels",
    [
        ["a b", "c+d", "`"],
        ["x2", "x0", "x1"],
        [0, 1, 2],
        [2, 0, 1],
        [10, "a", 1.5],
        [0.5, np.nan, 2.0],
        ["a", None, "b"],
        pd.array([pd.NA, 1, 2], "Int64"),
        pd.date_range("2020", periods=3),
        pd.MultiIndex.from_tuples([("a", 1.0), ("a", np.nan), ("b", 1.0)]),
    ],
    ids=lambda labels: str(list(labels))[:20],
)
def test_columns_of_any_labels_are_found_again(labels):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=labels)
    y = frame.iloc[:, 0] - frame.iloc[:, 2]
    run = ek.SimpleEvolution(ek.Subpopulation(ek.RegressionEvaluator(frame, y)), max_generation=5, random_seed=0)
    run.evolve()
    for table in (frame, frame.to_numpy(), frame.iloc[:, [1, 2, 0]], frame.iloc[:, [2, 0, 1]]):
        np.testing.assert_allclose(run.execute(table), y)
    with pytest.raises(ValueError, match="columns"):
        run.execute(frame.iloc[:, :2])


def test_repeated_labels_go_by_position():
    frame = pd.DataFrame([[1.0, 5.0]], columns=["a", "a"])
    assert trained_on(frame, "x1 - x0").execute(frame).tolist() == [4]


@pytest.mark.parametrize("n_columns", [2, 4])
def test_a_trained_tree_needs_as_many_columns_as_it_had(n_columns):
    with pytest.raises(ValueError, match="made for 3"):
        trained_on(np.ones((2, 3)), "x0").execute(np.ones((2, n_columns)))


def test_terminals_from_data():
    frame = pd.DataFrame({"age": [1], "smokes": [True]})
    assert ek.create_terminal_set(np.ones((1, 2))) == ["x0", "x1"]
    assert ek.create_terminal_set(frame, typed=True) == {"age": float, "smokes": bool}
