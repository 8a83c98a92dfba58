"""What accuracy each size of model buys."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from eckity_like.analysis.plots.canvas import (
    LARGEST,
    add_legend,
    axes_for,
    check_flag,
    colour,
    label_axes,
    n_series,
    named,
    scale_y,
)
from eckity_like.core.arrays import Array
from eckity_like.core.individual import Individual
from eckity_like.core.population import Population
from eckity_like.core.results import Results
from eckity_like.core.subpopulation import Subpopulation


class _Models(NamedTuple):
    sizes: Array
    scores: Array
    measure: str
    higher_is_better: bool
    chosen: int | None = None

    def costs(self) -> Array:
        """Return the scores such that lower is better, with infinity for those that cannot be drawn."""
        return np.where(np.abs(self.scores) <= LARGEST, -self.scores if self.higher_is_better else self.scores, np.inf)


def plot_accuracy_size(
    models: Any, X: Any = None, y: Any = None, *, log: bool | None = None, ax: Axes | None = None
) -> Axes:
    """Draw each model's score against its size, with a staircase through those that no smaller one beats.

    Parameters
    ----------
    models : estimator, algorithm, population, list or dict
        A fitted `SymbolicRegressor`, for its front, with a star on the chosen formula; a run, for its last
        population; a subpopulation or a list of individuals; a fitted formula classifier, or a list of them,
        each of which is one point; or a dict from name to any of those.
    X, y : array-like, optional
        Data on which to score estimators: by R² or by accuracy. Classifiers need it. Without it, a regressor
        shows its training loss, and individuals their fitness, or the first of several objectives.
    log : bool, optional
        Whether the y axis is logarithmic. By default it is if losses span tenfold. If it is not, and the smallest
        model is far worse than the rest of the front, that one lies off the picture.
    ax : Axes, optional
        Where to draw. By default in a new figure.

    Examples
    --------
    >>> import eckity_like as ek
    >>> trees = ek.Subpopulation(ek.SizeObjective(ek.RegressionEvaluator([[1], [2], [3]], [1, 4, 9])))
    >>> plot_accuracy_size(ek.NSGA2Evolution(trees, max_generation=2).evolve()).get_xlabel()
    'size'
    """
    check_flag("log", log, optional=True)
    if (X is None) != (y is None):
        raise ValueError("Give both X and y, or neither.")
    groups: dict[Any, _Models] = {}
    for name, given in models.items() if isinstance(models, Mapping) else [(None, models)]:
        for part, group in _read(given, X, y).items():
            groups[part if name is None else name if part is None else f"{name}, {part}"] = group
    if not groups:
        raise ValueError("There are no models to draw.")
    fronts = {name: _front(group) for name, group in groups.items()}
    ax = axes_for(ax)
    first, stars = n_series(ax), []
    for number, (name, group) in enumerate(groups.items(), first):
        own, front = colour(number, len(groups)), fronts[name]
        (line,) = ax.plot(group.sizes[front], group.scores[front], "o-", drawstyle="steps-post", color=own, ms=4.5)
        if name is not None or len(front) < len(group.sizes):
            named(line, "front" if name is None else name)
        near, others = _near(group, front), np.setdiff1d(np.arange(len(group.sizes)), front)
        shown, n_far = others[near[others]], np.count_nonzero(~near[others])
        dots = ax.scatter(group.sizes[shown], group.scores[shown], s=12, color=own, alpha=0.3, linewidths=0)
        if n_far or (name is None and len(shown)):
            named(dots, "others" + f" ({n_far:,} far worse not shown)" * bool(n_far))
        if group.chosen is not None and near[group.chosen]:
            stars.append((group.sizes[group.chosen], group.scores[group.chosen]))
    if stars:
        named(ax.scatter(*np.transpose(stars), s=190, marker="*", color="gold", edgecolors="0.2", zorder=3), "chosen")
    caption = _scale(ax, list(groups.values()), list(fronts.values()), log)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    label_axes(ax, "size", ", ".join(dict.fromkeys(group.measure for group in groups.values())))
    if caption:
        named(ax.scatter([], [], s=0), caption)
    add_legend(ax)
    return ax


def _scale(ax: Axes, groups: list[_Models], fronts: list[Array], log: bool | None) -> str | None:
    """Keep the smallest model from flattening the rest of its front, and say if it has been left outside for that."""
    stairs = [group.scores[front] for group, front in zip(groups, fronts, strict=True)]
    scores, higher = np.concatenate(stairs), any(group.higher_is_better for group in groups)
    scale_y(ax, scores, True if log is None and not higher and 0 < 10 * scores.min() < scores.max() else log)
    rest = np.concatenate([own[len(own) > 3 :] for own in stairs])
    if log is not None or ax.get_yscale() != "linear" or not 0 < 4 * np.ptp(rest) < np.ptp(scores):
        return None
    ax.set_ylim(rest.min() - np.ptp(rest) / 4, rest.max() + np.ptp(rest) / 4)
    return f"smallest model off the axis, at {scores.min() if higher else scores.max():.3g}"


def _near(group: _Models, front: Array) -> Array:
    """Tell which models to draw. A few wild ones would squeeze the front against an edge."""
    costs = group.costs()
    usual = max(costs[front].max(), np.median(costs[np.isfinite(costs)]))
    return np.asarray(costs <= usual + 3 * ((usual - costs.min()) or abs(usual) or LARGEST))


def _front(group: _Models) -> Array:
    """Return the models that beat every one that is no larger, by size."""
    costs = group.costs()
    if np.isinf(costs).all():
        raise ValueError("None of these models has a finite score.")
    order = np.lexsort((costs, group.sizes))
    return order[costs[order] < np.minimum.accumulate([np.inf, *costs[order][:-1]])]


def _read(given: Any, X: Any, y: Any) -> dict[Any, _Models]:
    """Return the models, by output if there are several."""
    if hasattr(given, "best_row_"):
        return _formulas_of(given, X, y)
    given = getattr(given, "algorithm_", given)
    if isinstance(given, Results):
        # Reading the front first refuses an algorithm that has not run.
        given = [*given.pareto_front_, *_individuals(given.population)]  # type: ignore[attr-defined]
    given = _individuals(given) if isinstance(given, (Population, Subpopulation)) else given
    listed = list(given) if isinstance(given, Iterable) and not isinstance(given, Individual) else [given]
    if listed and all(hasattr(one, "formulas_") and hasattr(one, "score") for one in listed):
        if X is None:
            raise ValueError(
                "A classifier keeps no scores. Give data to score it on: plot_accuracy_size(models, X, y)."
            )
        sizes = [sum(int((formula.codes >= 0).sum()) for formula in one._formulas) for one in listed]
        return {None: _Models(np.array(sizes), np.array([one.score(X, y) for one in listed]), "accuracy", True)}
    if not listed or not all(isinstance(one, Individual) and callable(getattr(one, "size", None)) for one in listed):
        raise TypeError(
            "plot_accuracy_size takes a fitted SymbolicRegressor, fitted formula classifiers, a run, or individuals "
            f"that have a size(). It was given {type(listed[0]).__name__ if listed else 'none'}."
        )
    if X is not None:
        raise ValueError("X and y are for symbolic estimators. Individuals are drawn at the fitness that they have.")
    feasible = [one for one in listed if one.fitness.violation == 0]
    listed, measure = feasible or listed, "fitness" if feasible else "fitness (all infeasible)"
    directions = {bool(np.ravel(one.fitness.higher_is_better)[0]) for one in listed}
    if len(directions) > 1:
        raise ValueError("These individuals' fitnesses differ in direction. Draw one subpopulation at a time.")
    points = np.unique([(one.size(), np.ravel(one.get_pure_fitness())[0]) for one in listed], axis=0)
    return {None: _Models(points[:, 0], points[:, 1], measure, directions.pop())}


def _individuals(population: Population | Subpopulation) -> list[Any]:
    parts = population.sub_populations if isinstance(population, Population) else [population]
    return [individual for part in parts for individual in part.batch.as_scored().individuals()]


def _formulas_of(regressor: Any, X: Any, y: Any) -> dict[Any, _Models]:
    from sklearn.metrics import r2_score

    front, chosen = regressor.pareto_front_, np.ravel(regressor.best_row_)
    outputs = front["output"].to_numpy() if len(chosen) > 1 else np.zeros(len(front), int)
    scores = front["loss"].to_numpy(float, copy=True)
    if X is not None:
        targets = np.asarray(y, float).reshape(len(y), -1)
        if targets.shape[1] != len(chosen):
            raise ValueError(f"y must have the model's {len(chosen)} output(s), and has {targets.shape[1]}.")
        for row, output in enumerate(outputs):
            predictions = regressor.predict(X, row)
            scores[row] = r2_score(targets[:, output], predictions) if (np.abs(predictions) < 1e150).all() else np.nan
    groups = {}
    for output, best in enumerate(chosen):
        rows = np.flatnonzero(outputs == output)
        sizes, measure = front["size"].to_numpy()[rows], "training loss" if X is None else "R²"
        group = _Models(sizes, scores[rows], measure, X is not None, int(rows.searchsorted(best)))
        groups[f"output {output}" if len(chosen) > 1 else None] = group
    return groups
