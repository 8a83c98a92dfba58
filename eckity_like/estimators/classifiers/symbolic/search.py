"""Growing models in stages, and choosing the stage on held-out rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from eckity_like.core import clock
from eckity_like.core.arrays import Array
from eckity_like.estimators.classifiers.symbolic.evolution import GENERATIONS, Map, Round
from eckity_like.estimators.classifiers.symbolic.grid import Grid
from eckity_like.estimators.classifiers.symbolic.model import Model, Penalty, Sum
from eckity_like.estimators.classifiers.symbolic.seeds import best_lines, lone_steps, neighbours, quadratics
from eckity_like.estimators.classifiers.symbolic.validation import Folds, Verdict

# A held-out log loss that leaves nothing to find.
_SOLVED = 2e-3
_MOST_STAGES, _LEAST_STRICTNESS = 20, 0.03
_RIDGES = 0.02, 20.0
# The terms that evolve for two classes, and the share by which a formula may grow in a stage.
_POPULATION, _GROWTH = 64, 0.3
# With up to this many rows, validation cannot show that the features tell nothing.
_TOO_FEW = 12
# The terms of a short formula, the nats that chance may give a term, and the share of the gain that brevity may cost.
_SHORT, _CHANCE, _SPARED = 8, 2.5, 0.04


@dataclass(frozen=True)
class Limits:
    """What bounds a search: terms in a formula, factors in a term, evaluations, and seconds since ``started``."""

    terms: int
    factors: int
    evaluations: float
    seconds: float
    started: float

    def is_past(self, share: float) -> bool:
        """Tell whether this share of the time is gone."""
        return clock.now() - self.started > share * self.seconds


@dataclass(frozen=True)
class Stage:
    """Each fold's sums, and how they did on the rows that it held out.

    Attributes
    ----------
    family : {"constant", "linear", "quadratic", "evolved"}
        Where its terms came from.
    penalty, last_penalty : Penalty
        Under which they were taken in, and last pruned.
    """

    family: str
    sums: list[list[Sum]]
    verdict: Verdict
    penalty: Penalty
    last_penalty: Penalty

    @property
    def size(self) -> int:
        """The number of factors in all folds."""
        return sum(int(np.count_nonzero(part.terms)) for sums in self.sums for part in sums)


def _best(stages: Sequence[Stage]) -> Stage:
    return min(stages, key=lambda stage: stage.verdict.loss)


class Search:
    """One fit. Every fold finds its own terms, so no term is judged on the rows that suggested it."""

    def __init__(self, grid: Grid, y: Array, weights: Array, limits: Limits, seed: int, spread: Map) -> None:
        self.grid, self.y, self.limits, self.spread = grid, y, limits, spread
        self.rng, self.evaluations = np.random.default_rng(seed), 0
        self.folds = Folds(grid, y, weights, self.rng)
        self.blank = [Sum(np.zeros((1, limits.factors), np.int64), np.array([prior])) for prior in self.folds.base]
        # The stages without progress that end a search, and the factor on prices from one stage to the next.
        # Few rows give a noisy verdict on each stage, and make it cheap to look further.
        self.patience, self.decay = (5, 0.55) if len(y) < 500 else (3, 0.7)
        # Small data can afford more Newton steps, and more kinds of stage.
        self.is_small = len(y) * (len(self.blank) - 1) < 20_000

    def run(self, priors: Array) -> list[Sum]:
        """Return each class's logit, for data in which the classes weigh in proportion to ``priors``."""
        blanks = [self.blank] * len(self.folds.held)
        stages = [self._stage("constant", self._models(blanks), Penalty(self.grid, 0, 1, 1))]
        if len(self.grid.varying):
            stages += self._linear_stages(self._models(blanks))
            linear = _best(stages)
            stages += self._pruned_stages(linear)
            for grow in (self._quadratic_stages, self._evolved_stages):
                if _best(stages).verdict.loss > _SOLVED and (grown := grow(linear)):
                    stages += grown
                    if _best(grown).verdict.is_close_to(_best(stages).verdict):
                        stages += self._pruned_stages(_best(grown))
        chosen = self._choose(stages)
        sharpness, shifts = self.folds.calibrate(self._models(chosen.sums), priors, chosen.verdict.sharpness)
        return [
            Sum(part.terms, sharpness * part.weights + shift * (part.terms[:, 0] == 0))
            for part, shift in zip(self._refit(chosen), shifts, strict=True)
        ]

    def _linear_stages(self, models: list[Model]) -> list[Stage]:
        """Fit all features at once, under ever weaker ridges."""
        stages: list[Stage] = []
        # The classes may differ along a faint direction, which only a ridge as weak as that lets through.
        faintest = self.grid.least_variance() * self.folds.weights.sum() / 20
        for ridge in 100 / 5.0 ** np.arange(15):
            penalty = Penalty(self.grid, 0, ridge, ridge / 16)
            self._each(partial(self._fit_lines, penalty), models)
            stages.append(self._stage("linear", models, penalty))
            losses = [stage.verdict.loss for stage in stages]
            settled = len(losses) > 2 and ridge < 1 and abs(losses[-1] / losses[-2] - 1) < 0.004
            worse = min(losses[-2:]) > min(losses) * (1 if ridge < faintest else 1.1)
            if (settled and ridge < faintest) or worse or losses[-1] < _SOLVED / 2 or self.limits.is_past(0.3):
                break
        return stages

    def _quadratic_stages(self, start: Stage) -> list[Stage]:
        """Offer squares and products alone. Thresholds fit a smooth boundary sooner, and never as well."""

        def grow(models: list[Model], penalty: Penalty, _: int) -> bool:
            self._each(lambda model: self._take(penalty, partial(quadratics, model), model), models)
            return not self.limits.is_past(0.4)

        smooth = self.limits.factors > 1 and (self.grid.is_tame & (self.grid.n_bins > 2)).any()
        return self._path("quadratic", start, grow, 0.1, 1, 0.85) if smooth and self.is_small else []

    def _evolved_stages(self, start: Stage) -> list[Stage]:
        def grow(models: list[Model], penalty: Penalty, done: int) -> bool:
            return self._evolve(models, penalty, done < 2) and not self.limits.is_past(0.7)

        return self._path("evolved", start, grow, 1.0, self.patience, 0.995)

    def _path(
        self,
        family: str,
        start: Stage,
        grow: Callable[[list[Model], Penalty, int], bool],
        ridge: float,
        patience: int,
        progress: float,
    ) -> list[Stage]:
        """Add and drop terms at ever lower prices, until ``patience`` stages fail to scale the loss by ``progress``."""
        models, stages = self._models(start.sums), list[Stage]()
        penalty = Penalty(self.grid, 1.0, min(start.penalty.linear_ridge, 4), ridge)
        least, idle, goes_on = start.verdict.loss if patience == 1 else math.inf, 0, not self.limits.is_past(0.7)
        while goes_on and idle < patience and least > _SOLVED and len(stages) < _MOST_STAGES:
            goes_on = grow(models, penalty, len(stages))
            stages.append(self._stage(family, models, penalty))
            loss, sharpness = stages[-1].verdict.loss, stages[-1].verdict.sharpness
            idle = 0 if loss < least * progress - 2e-4 else idle + (patience == 1 or penalty.strictness < 0.6)
            least = min(least, loss)
            # Logits that the held-out rows would have larger were shrunk too much, and the reverse.
            ridge = float(np.clip(penalty.ridge / sharpness**2, *_RIDGES))
            penalty = replace(penalty, strictness=max(penalty.strictness * self.decay, _LEAST_STRICTNESS), ridge=ridge)
        return stages

    def _pruned_stages(self, start: Stage) -> list[Stage]:
        """Drop the terms that do least, at ever higher prices, until that clearly hurts."""
        models, stages, penalty = self._models(start.sums), [start], start.penalty
        while stages[-1].size and penalty.strictness < 3 and not self.limits.is_past(0.75):
            penalty = replace(penalty, strictness=3 * penalty.strictness or 0.3)
            self._each(partial(self._prune, penalty), models)
            stages.append(replace(self._stage(start.family, models, penalty), penalty=start.penalty))
            if not stages[-1].verdict.is_close_to(start.verdict):
                break
        return stages[1:]

    def _choose(self, stages: list[Stage]) -> Stage:
        """Return the shortest stage that the held-out rows can hardly tell from the best."""
        best = _best(stages)
        close = [stage for stage in stages if stage.verdict.is_close_to(best.verdict) and (stage.size or stage is best)]
        return min(close, key=lambda stage: (stage.size, stage.verdict.loss))

    def _refit(self, stage: Stage) -> list[Sum]:
        """Fit all rows under a stage's penalties, starting from what the folds found."""
        if not stage.size and len(self.y) > _TOO_FEW:
            return self.blank
        is_linear = stage.family in ("linear", "constant")
        start = self.blank if is_linear and self.is_small else stage.sums[0]
        model = self._whole(start)
        if is_linear:
            for _ in range(6 if self.is_small else 1):
                self._fit_lines(stage.penalty, model)
        elif len(stage.sums) > 1:
            for _ in range(2):
                self._take(stage.penalty, lambda k: np.concatenate([sums[k].terms for sums in stage.sums]), model)
        if stage.family == "evolved" and len(stage.sums) == 1 and not self.limits.is_past(0.8):
            self._evolve([model], stage.penalty, False)
        self._prune(stage.last_penalty, model)
        return self._shortened(model, replace(stage.penalty, strictness=0)).sums

    def _shortened(self, model: Model, penalty: Penalty) -> Model:
        """Rid short formulas of terms that gain no more than chance would, if the others explain far more.

        Validation cannot tell such a term from none, and it would spoil the formula of a simple problem.
        """
        if len(self.y) < 50 * sum(len(part.terms) - 1 for part in model.sums):
            return model  # among few rows, such terms still widen the margin
        loss = model.loss()
        allowed = loss + _SPARED * (self._whole(self.blank).loss() - loss)
        for k in model.classes:
            while 2 < (size := len(model.sums[k].terms)) <= _SHORT and not self.limits.is_past(1):
                shorter = self._whole(model.sums)
                shorter.prune(k, penalty, size - 2)
                for _ in range(6 if self.is_small else 1):
                    shorter.improve(k, penalty)
                if not (reached := shorter.loss()) < min(loss + _CHANCE, allowed):
                    break
                model, loss = shorter, reached
        return model

    def _whole(self, sums: list[Sum]) -> Model:
        return Model(self.grid, self.y, self.folds.weights, sums, self.rng)

    def _fit_lines(self, penalty: Penalty, model: Model) -> None:
        for k in model.classes:
            if len(model.sums[k].terms) == 1:
                terms = np.concatenate([model.sums[k].terms, best_lines(model, k, self.limits.terms)])
                model.sums[k] = Sum(terms, np.append(model.sums[k].weights, np.zeros(len(terms) - 1)))
        for k in list(model.classes) * 2:
            if not (model.sums[k].weights[1:].any() and self.limits.is_past(1)):
                model.improve(k, penalty)

    def _evolve(self, models: list[Model], penalty: Penalty, scan_pairs: bool) -> bool:
        """Evolve terms for each model, and fit it again. Return whether there were evaluations left for that."""
        n_classes = len(models[0].classes)
        runs = n_classes * len(models) * (GENERATIONS + 1)
        size = max(_POPULATION / n_classes**0.5, _POPULATION / 2)
        if self.limits.evaluations < math.inf:
            size = min(max(self.limits.evaluations / runs / 12, 8), (self.limits.evaluations - self.evaluations) / runs)
        if size < 1:
            return False
        offers = []
        for model in models:
            if self.limits.is_past(0.8):
                return False
            found, evaluations = Round(model, penalty, int(min(size, 1000)), self.spread).run(scan_pairs)
            self.evaluations += evaluations
            offers.append(dict(zip(model.classes, found, strict=True)))

        def take(model: Model, found: dict[int, Array]) -> None:
            def offer(k: int) -> Array:
                near = [neighbours(self.grid, terms, 40, model.rng) for terms in (model.sums[k].terms, found[k])]
                steps = lone_steps(self.grid, np.concatenate([found[k], model.sums[k].terms]), 20)
                # With many classes, simpler forms of new terms cost more time than they are worth.
                return np.concatenate([found[k], near[0], *[near[1], steps] * (n_classes < 8)])

            self._take(penalty, offer, model)

        list(self.spread(lambda pair: take(*pair), zip(models, offers, strict=True)))
        return True

    def _take(self, penalty: Penalty, offer: Callable[[int], Array], model: Model) -> None:
        for k in model.classes:
            size = len(model.sums[k].terms)
            # A full formula takes in a few more, and pruning then drops the weakest.
            room = min(int(4 + _GROWTH * size), self.limits.terms + 10 - size)
            if not self.limits.is_past(0.9):
                model.improve(k, penalty, np.concatenate([offer(k), best_lines(model, k, 30)]), room)
        self._prune(penalty, model)

    def _prune(self, penalty: Penalty, model: Model) -> None:
        unsettled, most = list(model.classes), self.limits.terms
        for _ in range(3 if self.is_small else 1):
            unsettled = [
                k
                for k in unsettled
                if (len(model.sums[k].terms) > most + 1 or not self.limits.is_past(1)) and model.prune(k, penalty, most)
            ]

    def _each(self, function: Callable[[Model], None], models: list[Model]) -> None:
        list(self.spread(function, models))

    def _models(self, sums: list[list[Sum]]) -> list[Model]:
        pairs = zip(self.folds.training, sums, self.rng.spawn(len(sums)), strict=True)
        return [Model(self.grid, self.y, *own) for own in pairs]

    def _stage(self, family: str, models: list[Model], penalty: Penalty) -> Stage:
        return Stage(family, [list(model.sums) for model in models], self.folds.judge(models), penalty, penalty)
