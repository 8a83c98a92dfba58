"""The search for one target: which rounds to run, on which view, until the budget is spent."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from eckity_like.core import clock
from eckity_like.core.arrays import Array
from eckity_like.estimators.symbolic.fitting import ROUNDING, Fit, Fitter
from eckity_like.estimators.symbolic.losses import Loss
from eckity_like.estimators.symbolic.rounds import QUICK, THOROUGH, Style, Track
from eckity_like.estimators.symbolic.shortlist import Shortlist, front_through
from eckity_like.estimators.symbolic.views import View, promising_columns, views_of
from eckity_like.programs.algebra import ADD, MUL, Nodes, simplify, write_nodes
from eckity_like.programs.formulas import format_program
from eckity_like.programs.primitive_set import PrimitiveSet
from eckity_like.programs.primitives import f_plain_div, f_pow

# The most rows for evolution, for choosing among its formulas, and for the chosen one's constants.
_SEARCH_ROWS, _CHOICE_ROWS, _FINAL_ROWS = 4096, 32_768, 262_144
# With less than this share of the variance unexplained, the data is taken to be free of noise.
_CLEAN = 1e-3
# Evaluations: for a view's first round, for the best view before any restart, and for a later round.
_TRIAL, _FIRST_RUN, _ROUND = 4000, 50_000, 16_000
# Restarts are held to sizes in this range, which shuts out long approximations of a short formula.
# Their rounds are in proportion to that size.
_RESTART_SIZES, _ROUND_PER_NODE = (13, 38), 700


@dataclass
class Settings:
    """What a search may use and spend, and a function of the share done and a caption to report to."""

    primitives: PrimitiveSet
    loss: Loss
    max_size: int
    max_evaluations: float
    max_seconds: float
    n_jobs: int | None
    report: Callable[[float, str], None]


class Search:
    """Finds formulas for one target. The rows must be in random order.

    Attributes
    ----------
    evaluations : int
        The trees scored so far.
    """

    def __init__(self, settings: Settings, X: Array, y: Array, weights: Array, seed: Sequence[int]) -> None:
        self.settings, self.rng, self.started = settings, np.random.default_rng(seed), clock.now()
        self.X, self.y, self.weights = X, y, weights
        self.evaluations = 0
        self._fitter = self._fitter_for(_SEARCH_ROWS)
        self._shortlist = Shortlist(self._fitter, settings.max_size, lambda: self._time_used() < 1)
        self._seen: set[Nodes] = set()
        self._is_single_precision = bool((self._fitter.y.astype(np.float32) == self._fitter.y).all())
        # A measure of the work done that does not depend on the clock.
        self._work = 0

    def run(self, starts: Sequence[Nodes]) -> tuple[list[Fit], int]:
        """Search from some formulas. Return the front of size against loss, and the chosen one's place in it."""
        fitter, names = self._fitter, self.settings.primitives.columns.names
        if fitter.variance:
            columns, linear = promising_columns(fitter.X, fitter.y, fitter.weights)
            columns = np.union1d(columns, [names.index(n) for nodes in starts for n in nodes if type(n) is str]).astype(
                int
            )
            columns = columns[np.ptp(fitter.X[:, columns], axis=0) > 0]
            seeds = [*starts, *self._linear_models(linear)]
            self._shortlist.consider([*map(fitter.simplified, starts), *map(fitter.scaled, seeds)])
            if len(columns):
                power_laws = self.settings.primitives.compiled and all(
                    f in fitter.allowed for f in (f_pow, f_plain_div)
                )
                views = views_of(fitter.X, fitter.y, names, columns, power_laws)
                self._evolve([Track(view, self.settings.max_size, self._seeds(view, seeds)) for view in views])
        best, front = self._finish()
        return front, front.index(best)

    def _evolve(self, tracks: list[Track]) -> None:
        """Try every view, and go on with the best. After that, most of the work goes to starting afresh."""
        for track in tracks:
            budget = min(_TRIAL, self.settings.max_evaluations / (2 * len(tracks)))
            self._round(track, QUICK if track.view.power_law else THOROUGH, budget)
        leader = min(tracks, key=lambda track: track.length)
        while self._goes_on() and not self._is_clean() and leader.spent < _FIRST_RUN and self._time_used() < 0.15:
            self._round(leader, THOROUGH, min(2 * leader.spent, _ROUND))
        views = itertools.cycle([track.view for track in (*tracks[:2], *tracks[:2], *tracks[2:])])
        restarted = 0
        while self._goes_on():
            if restarted > 0.7 * self._work or (self._is_clean() and not leader.stalled):
                self._round(leader, QUICK if self._is_clean() else THOROUGH, _ROUND)
                continue
            size = min(int(self.rng.integers(*_RESTART_SIZES)), self.settings.max_size)
            challenger, before = Track(next(views), size), self._work
            while self._goes_on() and not challenger.stalled:
                self._round(challenger, QUICK, _ROUND_PER_NODE * size)
            restarted += self._work - before
            if challenger.length < leader.length:
                leader, challenger.max_size, challenger.stalled = challenger, self.settings.max_size, False

    def _round(self, track: Track, style: Style, budget: float) -> None:
        if not self._goes_on():
            return
        settings, fitter, best = self.settings, self._fitter, self._shortlist.best
        rows = self.rng.permutation(len(fitter.y))[: style.rows] if style.rows else np.arange(len(fitter.y))
        weights = settings.loss.reweighted(fitter.y, fitter.predict(best.nodes), fitter.weights, least=0.3)
        if style is QUICK and not track.view.power_law:
            # Without noise, small targets say as much about the formula as large ones.
            weights = weights / (np.abs(fitter.y) / (np.median(np.abs(fitter.y)) or 1) + 1) ** 2
        seconds = settings.max_seconds * (1 - self._time_used())
        formulas, evaluations = track.evolve(
            fitter, rows, weights, style, self._report,
            max_evaluations=max(1, int(min(budget, settings.max_evaluations - self.evaluations))),
            max_time=max(seconds, 1e-3) if settings.max_seconds < math.inf else None,
            max_workers=settings.n_jobs if settings.primitives.compiled else None,
            random_seed=int(self.rng.integers(2**62)),
        )  # fmt: skip
        self.evaluations += evaluations
        self._work += evaluations * (len(rows) + 200) * track.max_size
        length = self._shortlist.consider(fitter.scaled(nodes) for nodes in formulas if nodes not in self._seen)
        self._seen.update(formulas)
        track.stalled = not length < track.length - 0.5 * math.log(2) * len(fitter.y)
        track.length = min(track.length, length)

    def _finish(self) -> tuple[Fit, list[Fit]]:
        shortlist = self._shortlist
        if len(self.y) > _SEARCH_ROWS:
            # Rows that the search has not seen settle the constants and the choice.
            shortlist = Shortlist(self._fitter_for(_CHOICE_ROWS), self.settings.max_size, shortlist.has_time)
            shortlist.consider(self._shortlist.contenders())
        if len(self.y) <= _CHOICE_ROWS:
            return shortlist.best, shortlist.front()
        fitter = self._fitter_for(_FINAL_ROWS)
        best = fitter.fit(shortlist.best.nodes, steps=1)
        fits = [best, *shortlist.front()]
        for fit in fits:
            fit.loss = self.settings.loss.mean(self.y, fitter.predict(fit.nodes, self.X), self.weights)
        return best, front_through(best, fits)

    def _fitter_for(self, n_rows: int) -> Fitter:
        return Fitter(
            self.settings.primitives, self.X[:n_rows], self.y[:n_rows], self.weights[:n_rows], self.settings.loss
        )

    def _linear_models(self, columns: list[int]) -> list[Nodes]:
        """Return the least-squares models on ever more of the columns, so that none can beat the result."""
        fitter, names, models = self._fitter, self.settings.primitives.columns.names, []
        chosen, roots = fitter.X[:, columns], np.sqrt(fitter.weights)
        scales = np.ptp(chosen, axis=0)
        design, target = (chosen - fitter.weights @ chosen) / scales * roots[:, None], (fitter.y - fitter.mean) * roots
        for count in range(1, min(len(columns), (self.settings.max_size - 1) // 4) + 1):
            slopes = (np.linalg.lstsq(design[:, :count], target)[0] / scales[:count]).tolist()
            terms = [(slope, names[column], MUL, ADD) for slope, column in zip(slopes, columns, strict=False)]
            models.append((0.0, *itertools.chain(*terms)))
        return models

    def _seeds(self, view: View, starts: Sequence[Nodes]) -> list[str]:
        usable = [nodes for nodes in starts if all(node in view.names for node in nodes if type(node) is str)]
        trees = [simplify(view.from_user(nodes), self._fitter.allowed) for nodes in usable if not view.power_law]
        primitives, max_size = self.settings.primitives, self.settings.max_size
        return [
            format_program(primitives, *write_nodes(primitives, nodes))[0] for nodes in trees if len(nodes) <= max_size
        ]

    def _is_clean(self) -> bool:
        return self._shortlist.best.unexplained < _CLEAN

    def _goes_on(self) -> bool:
        # On finer data, a fit that is exact only to float32's precision may still be an approximation.
        best = self._shortlist.best
        done = best.is_exact and (best.unexplained < 100 * ROUNDING or self._is_single_precision)
        return not done and self.evaluations < self.settings.max_evaluations and self._time_used() < 1

    def _time_used(self) -> float:
        """Return the share of the search's time that is gone. A little is kept back for finishing."""
        return (clock.now() - self.started) / (0.95 * self.settings.max_seconds)

    def _report(self, evaluations: int) -> None:
        share = max((self.evaluations + evaluations) / self.settings.max_evaluations, self._time_used())
        self.settings.report(min(share, 1), f"training R2 {1 - self._shortlist.best.unexplained:.6f}")
