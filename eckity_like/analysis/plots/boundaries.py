"""What a classifier predicts over the plane of two features."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from eckity_like.analysis.plots.canvas import MARKERS, add_legend, axes_for, check_count, colour, label_axes, named
from eckity_like.core.arrays import Array

_MOST_CLASSES, _MOST_TRIED, _CELLS_AT_ONCE = 40, 200, 2_000_000


def plot_decision_boundaries(
    classifier: Any,
    X: Any,
    y: Any = None,
    *,
    features: Sequence[Any] | None = None,
    resolution: int = 300,
    ax: Axes | None = None,
) -> Axes:
    """Colour the plane of two features by the class that is predicted there, and draw the samples on it.

    Parameters
    ----------
    classifier : estimator
        Any fitted classifier or pipeline with up to 40 classes.
    X : array-like or DataFrame
        Samples with all of the classifier's features. They set the extent of the picture.
    y : array-like, optional
        Their labels. Without it the samples are grey.
    features : pair of names or positions, optional
        The two to draw. Any other is held at its median or, if it is not numeric, at its commonest value.
        By default the two that the predictions depend on most, of up to 200.
    resolution : int, default=300
        The number of predictions along each side.
    ax : Axes, optional
        Where to draw. By default in a new figure.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, y = pd.DataFrame({"age": [20, 30, 60], "dose": [1, 3, 2]}), ["well", "well", "ill"]
    >>> plot_decision_boundaries(DecisionTreeClassifier().fit(X, y), X, y).get_ylabel()
    'dose'
    """
    check_count("resolution", resolution, 2, 2000)
    if not hasattr(classifier, "predict"):
        raise TypeError(f"classifier must be fitted and have predict(X), and a {type(classifier).__name__} has none.")
    X = X.toarray() if hasattr(X, "toarray") else X
    if np.ndim(X) != 2 or np.shape(X)[1] < 2 or not len(X):
        raise ValueError(f"X must have a row for each sample and two or more features, not the shape {np.shape(X)}.")
    if y is not None and np.shape(y) not in ((len(X),), (len(X), 1)):
        raise ValueError(f"y must have one label for each of the {len(X)} rows of X, not the shape {np.shape(y)}.")
    table = _Table(classifier, X)
    pair = table.most_used() if features is None else table.find(features)
    points = [table.frame.iloc[:, place].to_numpy(float, na_value=np.nan) for place in pair]
    xs, ys = (_spread(values, resolution) for values in points)
    predicted = table.predict_plane(pair, *np.meshgrid(xs, ys))
    labels = pd.Series([] if y is None else np.ravel(np.asarray(y, object)), dtype=object)
    known = np.asarray(getattr(classifier, "classes_", []), object).tolist()
    classes = pd.Index([*known, *pd.unique(predicted).astype(object), *labels.dropna().unique()], dtype=object).unique()
    if len(classes) > _MOST_CLASSES:
        raise ValueError(f"There are {len(classes):,} labels, and the most is {_MOST_CLASSES}. Is this a classifier?")
    ax = axes_for(ax)
    colours = [colour(number, len(classes)) for number in range(len(classes))]
    regions = classes.get_indexer(predicted.astype(object)).reshape(resolution, resolution)
    style: dict[str, Any] = {"cmap": ListedColormap(colours), "vmin": -0.5, "vmax": len(classes) - 0.5, "alpha": 0.25}
    ax.pcolormesh(xs, ys, regions, shading="nearest", rasterized=True, **style)
    size, numbers = 28 if len(X) <= 500 else 8, classes.get_indexer(labels) if y is not None else np.full(len(X), -1)
    if (numbers < 0).any():
        ax.scatter(*(values[numbers < 0] for values in points), s=size / 2, color="0.35", linewidths=0)
    for number, label in enumerate(classes):
        style = {"color": colours[number], "marker": MARKERS[number % len(MARKERS)], "edgecolors": "white"}
        named(ax.scatter(*(values[numbers == number] for values in points), s=size, linewidths=0.5, **style), label)
    label_axes(ax, *(table.names[place] for place in pair))
    ax.grid(False)
    add_legend(ax, "other features held\nat typical values" if len(table.names) > 2 else None, outside=True)
    return ax


def _spread(values: Array, count: int) -> Array:
    finite = values[np.isfinite(values)]
    if not len(finite):
        raise ValueError("A feature that is drawn needs some finite values. Choose others with features=.")
    margin = 0.06 * np.ptp(finite) or 0.06 * abs(finite[0]) or 1.0
    return np.linspace(finite.min() - margin, finite.max() + margin, count)


class _Table:
    """The samples, and a classifier that is always asked in the form in which it was given them."""

    def __init__(self, classifier: Any, X: Any) -> None:
        self.classifier, self.has_names = classifier, hasattr(X, "columns")
        self.frame = pd.DataFrame(X, columns=X.columns if self.has_names else None).infer_objects()
        fitted = getattr(classifier, "feature_names_in_", None)
        if not self.has_names and fitted is not None and len(fitted) == self.frame.shape[1]:
            self.frame.columns, self.has_names = list(fitted), True
        self.names = list(self.frame.columns if self.has_names else (f"x{n}" for n in self.frame.columns))
        self.numeric = [place for place, kind in enumerate(self.frame.dtypes) if kind.kind in "biuf"]

    def predict(self, frame: pd.DataFrame) -> Array:
        labels = np.asarray(self.classifier.predict(frame if self.has_names else frame.to_numpy()))
        if labels.size != len(frame):
            raise ValueError(f"The classifier must predict one label for each row, not the shape {labels.shape}.")
        return labels.ravel()

    def find(self, features: Any) -> list[int]:
        """Return the positions of two features. A name comes before a position."""
        places = []
        for feature in features if np.iterable(features) and not isinstance(features, str) else [features]:
            if feature in self.names:
                places.append(self.names.index(feature))
            elif isinstance(feature, Integral) and -len(self.names) <= int(feature) < len(self.names):
                places.append(int(feature) % len(self.names))
            else:
                raise ValueError(f"X has no feature {feature!r}. Give a position, or one of {self.names[:20]}.")
        if len(places) != 2 or places[0] == places[1] or not set(places) <= set(self.numeric):
            raise ValueError(f"features must be two different numeric features, not {features!r}.")
        return places

    def most_used(self) -> list[int]:
        """Return the two numeric features whose shuffling changes the most predictions."""
        if not 2 <= len(self.numeric) <= _MOST_TRIED:
            raise ValueError(f"X has {len(self.numeric):,} numeric features. Name two to draw, with features=.")
        if len(self.numeric) == 2:
            return self.numeric
        rows = np.random.default_rng(0).integers(len(self.frame), size=(2, 300))
        sample, changes = self.frame.iloc[rows[0]].reset_index(drop=True), {}
        before = self.predict(sample)
        for place in self.numeric:
            shuffled = sample.copy()
            shuffled.isetitem(place, self.frame.iloc[rows[1], place].array)
            changes[place] = -np.count_nonzero(self.predict(shuffled) != before)
        return sorted(sorted(changes, key=changes.__getitem__)[:2])

    def predict_plane(self, pair: list[int], *grids: Array) -> Array:
        """Predict at each point of a grid, with every other feature at a value that it really takes."""
        typical = self.frame.iloc[:1].copy()
        for place in range(len(self.names)):
            if len(values := self.frame.iloc[:, place].dropna()):
                middle = values.sort_values().iloc[[(len(values) - 1) // 2]] if place in self.numeric else values.mode()
                typical.isetitem(place, middle.array[:1])
        points, parts = np.reshape(grids, (2, -1)), []
        for chunk in np.array_split(points, -(-points.shape[1] * len(self.names) // _CELLS_AT_ONCE), axis=1):
            frame = typical.iloc[np.zeros(chunk.shape[1], int)].reset_index(drop=True)
            for place, values in zip(pair, chunk, strict=True):
                frame.isetitem(place, values)
            parts.append(self.predict(frame))
        return np.concatenate(parts)
