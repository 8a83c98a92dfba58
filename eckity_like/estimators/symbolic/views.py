"""The forms in which the search sees the data: scaled for float32, perhaps centred, perhaps as a power law."""

from dataclasses import dataclass

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.programs.algebra import ADD, DIV, MUL, SUB, Nodes, substitute

# A search among more variables than this would mostly try useless ones.
MOST_VARIABLES = 32


@dataclass
class View:
    """Some columns of the data, as ``(x - centre) / scale``.

    Attributes
    ----------
    power_law : bool
        Whether trees are scored as factors of a power law.
    """

    names: list[str]
    columns: Array
    centres: Array
    scales: Array
    power_law: bool = False

    def transform(self, X: Array) -> Array:
        """Return the view's columns of the user's data."""
        return np.asarray((X[:, self.columns] - self.centres) / self.scales)

    def to_user(self, nodes: Nodes) -> Nodes:
        """Rewrite a formula of the view in the user's units."""
        return substitute(nodes, {name: (name, centre, SUB, scale, DIV) for name, centre, scale in self._each()})

    def from_user(self, nodes: Nodes) -> Nodes:
        """Rewrite a formula in the user's units for the view."""
        return substitute(nodes, {name: (name, scale, MUL, centre, ADD) for name, centre, scale in self._each()})

    def _each(self) -> list[tuple[str, float, float]]:
        return list(zip(self.names, self.centres.tolist(), self.scales.tolist(), strict=True))


def views_of(X: Array, y: Array, names: list[str], columns: Array, power_laws: bool) -> list[View]:
    """Return the views of some varying ``columns`` that are worth searching."""
    X, names = X[:, columns], [names[column] for column in columns]
    largest = np.abs(X).max(axis=0)
    means, deviations = (X / largest).mean(axis=0) * largest, (X / largest).std(axis=0) * largest
    sizes, zeros = np.hypot(means, deviations), np.zeros(len(columns))
    # Columns of one magnitude keep one scale, so that a difference such as x1 - x0 needs no constant.
    common = 10.0 ** np.floor(np.median(np.log10(sizes)) + 0.25)
    scales = np.where((sizes > common / 4) & (sizes < common * 16), common, 10.0 ** np.round(np.log10(sizes)))
    views = []
    if (deviations > 1e-3 * sizes).mean() >= 0.5:
        # A column that float32 cannot resolve without centring, such as a timestamp, is centred here too.
        lost = deviations <= 1e-3 * sizes
        views.append(View(names, columns, np.where(lost, means, 0), np.where(lost, deviations, scales)))
    if not views or (np.abs(means) > deviations).any():
        views.append(View(names, columns, np.where(np.abs(means) > deviations / 2, means, 0), deviations))
    if power_laws and y.all() and (X > 0).all(axis=0).mean() >= 0.5 and len(y) > 3 * len(columns):
        views.insert(0, View(names, columns, zeros, scales, power_law=True))
    return views


def promising_columns(X: Array, y: Array, weights: Array) -> tuple[Array, list[int]]:
    """Return the columns to search, and those of a greedy linear model in the order that it took them.

    Of many columns, those stay that best explain what is left of ``y`` at some step of that model,
    by themselves, by their squares, or multiplied with a column that it has taken.
    """
    varying = (X.min(axis=0) < X.max(axis=0)).nonzero()[0]
    roots = np.sqrt(weights / weights.sum())[:, None]
    standard = _unit(X[:, varying] / np.abs(X[:, varying]).max(axis=0), roots)
    squares = _unit((standard / roots) ** 2, roots)
    left, rest = _unit(y[:, None], roots)[:, 0], standard.copy()
    merit = np.zeros(len(varying))
    taken: list[int] = []
    for _ in range(min(len(varying), 16, len(y) // 3)):
        if left @ left < 1e-20:
            break
        gains = (left @ rest) ** 2 / np.maximum(np.einsum("ij,ij->j", rest, rest), 1e-9)
        others = np.maximum(
            (left @ squares) ** 2, (left * standard[:, taken[-1]] / roots[:, 0] @ standard) ** 2 if taken else 0
        )
        merit = np.maximum(merit, np.maximum(gains, others) / (left @ left))
        gains[taken] = -1
        taken.append(int(gains.argmax()))
        direction = rest[:, taken[-1]] / max(np.linalg.norm(rest[:, taken[-1]]), 1e-9)
        left -= direction * (direction @ left)
        rest -= np.outer(direction, direction @ rest)
    merit[taken] = np.inf
    return np.sort(varying[np.argsort(-merit, kind="stable")[:MOST_VARIABLES]]), varying[taken].tolist()


def _unit(columns: Array, roots: Array) -> Array:
    """Centre and weigh columns, and give them length one."""
    centred = (columns - (columns * roots**2).sum(axis=0)) * roots
    return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300))
