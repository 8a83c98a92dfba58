"""Dropping the terms that a formula does not need, and rounding the constants that are nearly round."""

import math
from collections.abc import Callable

import numpy as np

from eckity_like.estimators.symbolic.fitting import Fit, Fitter, with_values
from eckity_like.programs.algebra import ADD, POW, SUB, Nodes, arguments_of, write_nodes

_NEARLY_EXACT = 1e-7
_MOST_CHANGES = 30


def tidy(fitter: Fitter, start: Fit, has_time: Callable[[], bool]) -> Fit:
    """Make one change at a time, refitting the other constants, while that shortens the description."""
    best = _refit(fitter, start.nodes)
    for _ in range(_MOST_CHANGES):
        trials = (_refit(fitter, nodes) for nodes in _likely_changes(fitter, best) if best.is_exact or has_time())
        better = next((trial for trial in trials if trial.length < best.length - 0.1), None)
        if better is None:
            break
        best = better
    return min(best, start, key=lambda fit: fit.length)


def _refit(fitter: Fitter, nodes: Nodes) -> Fit:
    fit = fitter.fit(fitter.simplified(nodes), steps=12)
    # A constant may land exactly on 0 or 1.
    simpler = fitter.simplified(fit.nodes)
    return fitter.fit(simpler, steps=4) if len(simpler) < len(fit.nodes) else fit


def _likely_changes(fitter: Fitter, fit: Fit) -> list[Nodes]:
    nodes, values = fit.nodes, write_nodes(fitter.primitives, fit.nodes)[1]
    sums = [spans for call, spans in arguments_of(nodes) if call in (ADD, SUB)]
    options = [(*nodes[: span.start], 0.0, *nodes[span.stop :]) for spans in sums for span in spans]
    for place, covariances in zip(fit.free, () if fit.covariance is None else fit.covariance, strict=False):
        for target in _round_values(nodes, place):
            options.append((*nodes[:place], target, *nodes[place + 1 :]))
            # Also move the other constants to where the curvature says that they make up for the change.
            moved = values.copy()
            moved[list(fit.free)] += covariances * (target - values[place]) / covariances[fit.free.index(place)]
            moved[place] = target
            options.append(with_values(nodes, moved))
    # A few hundred rows tell what a change costs, when it is measured against the present output.
    outputs, weights = fitter.outputs([nodes, *options], fitter.X[:256]), fitter.weights[:256]
    costs = (outputs[1:] - outputs[0]) ** 2 @ weights / (weights.sum() * (fitter.variance or 1))
    nearly_exact = fit.unexplained < _NEARLY_EXACT
    most = _NEARLY_EXACT if nearly_exact else 30 * fit.unexplained / fitter.n_rows
    changes = [options[at] for at in np.argsort(costs, kind="stable")[:3] if costs[at] < most]
    if not nearly_exact:
        return changes
    # The fit may have stalled in a narrow valley, at whose end many constants are round at once.
    halves = (2 * values).round() / 2
    near = np.abs(values - halves) < 2e-3
    exponents = np.array([node == POW for node in (*nodes[1:], None)])
    at_once = [
        with_values(nodes, np.where(near & which, halves, values)) for which in (True, exponents | (halves != 0))
    ]
    return [option for option in dict.fromkeys(at_once) if option != nodes] + changes


def _round_values(nodes: Nodes, place: int) -> list[float]:
    """Return what a constant might become: 0 or 1, which remove it, or a multiple of a half that it is near."""
    value = nodes[place]
    nearest = round(2 * value) / 2 if abs(value) < 1e6 else 0.0
    near = nodes[place + 1 : place + 2] == (POW,) or abs(nearest - value) < min(0.01, 0.01 * abs(value))
    return sorted({0.0, math.copysign(1.0, value), nearest if near else 0.0})
