import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import eckity_like as ek

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
X = np.random.default_rng(0).uniform(0, 1, (61, 4))


def regions(ax):
    """Return the centre of each cell, and the name that the legend gives its colour."""
    mesh, names = ax.collections[0], [text.get_text() for text in ax.get_legend().get_texts()]
    corners = np.asarray(mesh.get_coordinates())
    for number, dots in enumerate(ax.collections[-len(names) :]):
        assert np.allclose(mesh.to_rgba(number)[:3], dots.get_facecolor()[0, :3])
    return ((corners[1:, 1:] + corners[:-1, :-1]) / 2).reshape(-1, 2), np.take(names, np.ravel(mesh.get_array()))


@pytest.mark.parametrize("classes", [["$\\nonsense{$", "_hidden", "<b>"], [7, 5, 30], [True, False, True]])
def test_regions_and_samples_have_their_class(classes, odd_names, literal_texts):
    frame = pd.DataFrame(X, columns=["w", *odd_names])
    y = np.take(classes, np.digitize(X[:, 3] + X[:, 1], [0.7, 1.3]))
    model, before = DecisionTreeClassifier(random_state=0).fit(frame, y), frame.copy()
    ax = ek.plot_decision_boundaries(model, frame, y, features=(odd_names[2], 1), resolution=12)
    points, names = regions(ax)
    grid = pd.DataFrame(np.tile(np.median(X, axis=0), (144, 1)), columns=frame.columns)
    grid.iloc[:, [3, 1]] = points
    assert names.tolist() == list(map(str, model.predict(grid))) and len(set(names)) == len(model.classes_)
    for label, dots in zip(model.classes_, ax.collections[1:], strict=True):
        assert np.array_equal(dots.get_offsets(), X[y == label][:, [3, 1]])
    assert {odd_names[0], odd_names[2], *map(str, classes)} <= literal_texts(ax) and frame.equals(before)


def test_the_default_features_are_those_in_use_and_others_keep_their_types():
    class Rule:
        def predict(self, frame):
            assert frame.kind.dtype == "category" and frame.n.dtype == int
            return np.where((frame.b > frame.d) & (frame.kind == "common"), "yes", "no")

    frame = pd.DataFrame(X, columns=list("abcd")).assign(n=3, kind=pd.Categorical(["rare"] + ["common"] * 60))
    ax = ek.plot_decision_boundaries(Rule(), frame, resolution=9)
    points, names = regions(ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("b", "d")
    assert np.array_equal(names == "yes", points[:, 0] > points[:, 1]) and len(ax.collections[1].get_offsets()) == 61


def test_lists_of_integers_get_a_fine_grid():
    rows, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["a", "a", "b", "b"]
    points, names = regions(ek.plot_decision_boundaries(DecisionTreeClassifier().fit(rows, y), rows, y, resolution=8))
    assert np.array_equal(names == "b", points[:, 0] > 0.5)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ((X[:, :1],), {}, "two or more features"),
        ((X, [0, 1]), {}, "one label for each"),
        ((X,), {"features": (0, 9)}, "no feature 9"),
        ((X,), {"features": (1, 1)}, "two different"),
        ((X,), {"resolution": 10**6}, "resolution must be"),
        ((X, X[:, 0]), {"resolution": 2}, "Is this a classifier"),
        ((np.zeros((2, 201)),), {}, "Name two"),
    ],
)
def test_refusals(data, options, message):
    with pytest.raises(ValueError, match=message):
        ek.plot_decision_boundaries(DecisionTreeClassifier().fit(X, X[:, 0] > 0.5), *data, **options)
