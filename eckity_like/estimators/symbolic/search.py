"""The search for one target: rounds of evolution on views of the data, and the choice among their formulas."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from eckity_like.algorithms.simple_evolution import SimpleEvolution
from eckity_like.algorithms.size_archive import ArchiveSelection, SizeArchiveBreeder
from eckity_like.core import clock
from eckity_like.core.arrays import Array
from eckity_like.core.one_of import OneOf
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.estimators.symbolic.fitting import EXACT, Fit, Fitter
from eckity_like.estimators.symbolic.losses import Loss
from eckity_like.estimators.symbolic.safety import SafetyCheck
from eckity_like.estimators.symbolic.views import View, promising_columns, views_of
from eckity_like.genomes.tree.creators import HalfCreator
from eckity_like.genomes.tree.grafts import GraftMutation, PruneMutation, SimplifyMutation
from eckity_like.genomes.tree.operators import ERCMutation, PointMutation, SubtreeCrossover, SubtreeMutation
from eckity_like.genomes.tree.tree import Tree
from eckity_like.problems.tuned import PowerLawEvaluator, TunedRegressionEvaluator
from eckity_like.programs.algebra import ADD, MUL, Nodes, read_nodes, simplify, write_nodes
from eckity_like.programs.formulas import format_program
from eckity_like.programs.primitive_set import PrimitiveSet
from eckity_like.programs.primitives import f_plain_div, f_pow

# The most rows for evolution on noisy data, for evolution on clean data, and for finishing formulas.
_SEARCH_ROWS, _CLEAN_ROWS, _FIT_ROWS = 4096, 128, 32_768
# With less than this share of the variance unexplained, the data is taken to be free of noise.
_CLEAN = 1e-3
import os
P = dict(first=4000, grow=2.0, pop=200, off=400, pars=1.0, press=2.0, steps=5, graft=10, cross=3, prune=3, point=2, subm=1, simp=0.3, erc=0.5, cpars=0.02, crows=128, csteps=8, cround=20000, stall=15, cpop=300, round=1e9)
P.update({k: float(v) if '.' in v else int(v) for k, v in (kv.split('=') for kv in os.environ.get('SRP', '').split())})


@dataclass
class Settings:
    """What a search may use and spend."""

    primitives: PrimitiveSet
    functions: Sequence[Any]
    loss: Loss
    max_size: int
    max_evaluations: float
    max_seconds: float
    n_jobs: int | None
    report: Callable[[float, str], None] | None


@dataclass
class _Track:
    """The rounds on one view: the trees to go on from, and the shortest description that they have given."""

    view: View
    trees: list[Any]
    length: float = math.inf
    spent: int = 0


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
        self.allowed = {s.value for s in settings.primitives.symbols if s.kind == "function" and s.active}
        self.fitter = self._fitter(_SEARCH_ROWS)
        self.evaluations = 0
        self._safety = SafetyCheck(self.fitter, self.rng)
        self._fits: dict[Nodes, Fit] = {}
        self._seen: set[Nodes] = set()
        self._best = self.fitter.fit((self.fitter.mean,))
        self._fits[self._best.nodes] = self._best

    def run(self, starts: Sequence[Nodes]) -> tuple[list[Fit], int]:
        """Search from some formulas. Return the front of size against loss, and the place of the chosen one in it."""
        fitter, names = self.fitter, self.settings.primitives.columns.names
        columns, linear = promising_columns(fitter.X, fitter.y, fitter.weights)
        columns = np.union1d(columns, [names.index(n) for nodes in starts for n in nodes if type(n) is str]).astype(int)
        starts = [*starts, *self._linear_models(linear)]
        self._consider([*map(fitter.simplified, starts), *map(fitter.scaled, starts)])
        columns = columns[np.ptp(fitter.X[:, columns], axis=0) > 0]
        if len(columns) and np.ptp(self.y):
            power_laws = self.settings.primitives.compiled and {f_pow, f_plain_div} <= self.allowed
            self._evolve([_Track(view, self._seeds(view, starts)) for view in views_of(fitter.X, fitter.y, names, columns, power_laws)])
        return self._front()

    def _fitter(self, n_rows: int) -> Fitter:
        X, y, weights = self.X[:n_rows], self.y[:n_rows], self.weights[:n_rows]
        return Fitter(self.settings.primitives, self.allowed, X, y, weights, self.settings.loss)

    def _linear_models(self, columns: list[int]) -> list[Nodes]:
        fitter, names, models = self.fitter, self.settings.primitives.columns.names, []
        chosen, roots = fitter.X[:, columns], np.sqrt(fitter.weights)
        chosen, scales = chosen - fitter.weights @ chosen, np.ptp(chosen, axis=0)
        for count in range(1, min(len(columns), (self.settings.max_size - 1) // 4) + 1):
            slopes = np.linalg.lstsq(chosen[:, :count] / scales[:count] * roots[:, None], (fitter.y - fitter.mean) * roots)[0] / scales[:count]
            terms = [node for slope, column in zip(slopes.tolist(), columns, strict=False) for node in (slope, names[column], MUL, ADD)]
            models.append((0.0, *terms))
        return models

    def _seeds(self, view: View, starts: Sequence[Nodes]) -> list[Any]:
        usable = [nodes for nodes in starts if all(node in view.names for node in nodes if type(node) is str)]
        trees = [simplify(view.from_user(nodes), self.allowed) for nodes in ([] if view.power_law else usable)]
        primitives = self.settings.primitives
        return [format_program(primitives, *write_nodes(primitives, nodes))[0] for nodes in trees if len(nodes) <= self.settings.max_size]

    def _share_used(self, evaluations: int = 0) -> float:
        by_time = (clock.now() - self.started) / self.settings.max_seconds
        return max((self.evaluations + evaluations) / self.settings.max_evaluations, by_time / 0.92)

    def _evolve(self, tracks: list[_Track]) -> None:
        """Give every view a short round. Then go on with the best, or on clean data start afresh again and again."""
        number = 0
        while self._best.unexplained >= EXACT and self._share_used() < 1:
            clean = self._best.unexplained < _CLEAN or (number >= len(tracks) and self._is_worth_restarts(tracks))
            if number < len(tracks):
                track, budget = tracks[number], min(P['first'], self.settings.max_evaluations / (2 * len(tracks)))
            elif clean:
                track, budget = tracks[[0, 1, 0, 1, 2][number % 5] % len(tracks)], P['cround']
                if track.length > self._best.length or number % 2:
                    track.trees = []
            else:
                track = min(tracks, key=lambda track: track.length)
                budget = min(P['round'], track.spent * P['grow'])
            self._round(track, max(1, int(min(budget, self.settings.max_evaluations - self.evaluations))), clean)
            number += 1

    def _is_worth_restarts(self, tracks: list[_Track]) -> bool:
        return False

    def _round(self, track: _Track, budget: int, clean: bool) -> None:
        settings, view, fitter = self.settings, track.view, self.fitter
        rows = self.rng.permutation(len(fitter.y))[: P['crows']] if clean or (view.power_law and not track.spent) else slice(None)
        X, y = view.transform(fitter.X[rows]), fitter.y[rows]
        weights = settings.loss.reweighted(fitter.y, fitter.predict(self._best.nodes), fitter.weights, least=0.3)[rows]
        y = y / np.abs(y).max() if view.power_law else (y - fitter.mean) / fitter.variance**0.5
        evaluator = (PowerLawEvaluator if view.power_law else TunedRegressionEvaluator)(X, y, weights, P['csteps'] if clean else P['steps'])
        evaluator.feature_names = view.names
        compiled = settings.primitives.compiled
        operators = {
            GraftMutation(): P['graft'], SubtreeCrossover(): P['cross'], PruneMutation(): P['prune'], PointMutation(): P['point'],
            SubtreeMutation(init_depth=(0, 2)): P['subm'], SimplifyMutation(): P['simp'], ERCMutation(): P['erc'] if compiled else 20,
        }  # fmt: skip
        functions = [function for function in settings.functions if function is not f_pow] or settings.functions
        size = P['cpop'] if clean else P['pop']
        subpopulation = Subpopulation(
            evaluator,
            HalfCreator((1, 3), functions, erc_range=(-2.0, 2.0), max_size=settings.max_size),
            operators_sequence=[OneOf(list(operators), list(operators.values()))],
            selection_methods=[ArchiveSelection(P['press'])],
            population_size=size,
            individuals=track.trees[:size],
        )
        seconds = settings.max_seconds * (1 - self._share_used()) * 0.92
        algorithm = SimpleEvolution(
            subpopulation,
            breeder=SizeArchiveBreeder(P['off'], P['cpars'] if clean else P['pars'] / len(y), least_error=1e-11),
            max_evaluations=budget,
            max_time=max(seconds, 1e-3) if seconds < math.inf else None,
            max_workers=settings.n_jobs if compiled else None,
            random_seed=int(self.rng.integers(2**62)),
            progress=False,
            noisy=False,
        )
        algorithm.register("after_generation", self._watch)
        self._exact_generations = 0
        algorithm.evolve()
        self.evaluations += algorithm.n_evaluations_
        track.spent += algorithm.n_evaluations_
        batch = subpopulation.batch
        track.trees = batch.individuals(np.isfinite(batch.objectives[:, 0]).nonzero()[0])
        track.length = min(track.length, self._consider(self._harvest(track, evaluator, len(y))))
        if os.environ.get('SRV'):
            print(f'{clock.now()-self.started:.2f} {self.evaluations} pl={view.power_law} c={view.centres.any()} clean={clean} loss={algorithm.best_of_run_.get_pure_fitness():.3g} len={track.length:.1f} best={self._best.unexplained:.3g} {len(self._best.nodes)} {algorithm.best_of_run_.formula(False)[:int(os.environ["SRV"])]}')

    def _watch(self, algorithm: Any, data: dict[str, Any]) -> None:
        """Report progress, and end a round a few generations after an exact fit, which leaves time to shrink it."""
        self._exact_generations += data["best_of_run_"].get_pure_fitness() < 1e-10
        if self.settings.report:
            self.settings.report(self._share_used(algorithm.n_evaluations_), f"training R2 {1 - self._best.unexplained:.6f}")
        if self._exact_generations > 3:
            algorithm.finish()

    def _harvest(self, track: _Track, evaluator: Any, n_rows: int) -> list[Nodes]:
        """Return the archive's front as formulas in the user's units."""
        ranked = sorted(track.trees, key=lambda tree: (tree.size(), tree.get_pure_fitness()))
        front: list[Tree] = []
        for with_poles in (True, False):
            least = math.inf
            for tree in ranked:
                error = tree.get_pure_fitness()
                if error < least * (1 - 1 / n_rows) and (with_poles or tree.fitness.details.get("has_pole") != 1):
                    least = error
                    front += [tree] * (tree not in front)
        formulas = []
        for tree in front:
            if track.view.power_law:
                nodes = track.view.to_user(evaluator.complete_nodes(tree))
            else:
                nodes = track.view.to_user(read_nodes(tree._rules.primitives, tree._codes, tree._values))
            if nodes not in self._seen:
                self._seen.add(nodes)
                formulas.append(self.fitter.scaled(nodes))
        return formulas

    def _consider(self, formulas: Sequence[Nodes]) -> float:
        """Fit formulas, tidy the most promising, keep those that may be shown, and return their best length."""
        fits = sorted((self.fitter.fit(nodes, steps=2) for nodes in formulas), key=lambda fit: fit.length)
        fits = [fit for fit in fits if fit.length < math.inf]
        shortest, n_tidied = math.inf, 0
        for fit in fits:
            if n_tidied < 2 and (fit.unexplained < _CLEAN or self._safety.passes(fit)):
                fit, n_tidied = self.fitter.tidy(fit), n_tidied + 1
            if len(fit.nodes) <= self.settings.max_size:
                self._fits[fit.nodes] = fit
                if fit.length < shortest and self._is_safe(fit):
                    shortest = fit.length
                    self._best = min(self._best, fit, key=lambda fit: fit.length)
        return shortest

    def _is_safe(self, fit: Fit) -> bool:
        """Trust a formula that is all but exact, poles and all: the data itself then has them."""
        return (fit.unexplained < _CLEAN / 100 and len(self.y) > 2 * len(fit.nodes)) or self._safety.passes(fit)

    def _front(self) -> tuple[list[Fit], int]:
        fits, best = list(self._fits.values()), self._best
        if len(self.y) > _SEARCH_ROWS:
            # Rows that the search has not seen settle the constants and the choice.
            self.fitter = self._fitter(_FIT_ROWS)
            self._safety = SafetyCheck(self.fitter, self.rng)
            rivals = sorted(fits, key=lambda fit: fit.length)[:8]
            fits = [self.fitter.fit(nodes, steps=3) for nodes in dict.fromkeys(f.nodes for f in (best, *rivals, *_non_dominated(fits)))]
            best = next((fit for fit in sorted(fits, key=lambda fit: fit.length) if self._is_safe(fit)), fits[0])
        if len(self.y) > _FIT_ROWS:
            everything = self._fitter(len(self.y))
            best = self._fitter(8 * _FIT_ROWS).fit(best.nodes, steps=2)
            fits = [best, *_non_dominated(fits)]
            for fit in fits:
                fit.loss = self.settings.loss.mean(self.y, everything.predict(fit.nodes), self.weights)
        # The chosen formula always has its row, so whatever beats it on the training data gives way.
        rivals = [fit for fit in fits if len(fit.nodes) > len(best.nodes) or fit.loss > best.loss]
        front = _non_dominated([best, *(fit for fit in rivals if fit.loss < math.inf)])
        if best.unexplained < EXACT:
            front = front[: front.index(best) + 1]
        return front, front.index(best)


def _non_dominated(fits: list[Fit]) -> list[Fit]:
    front: list[Fit] = []
    for fit in sorted(fits, key=lambda fit: (len(fit.nodes), fit.loss)):
        if not front or fit.loss < front[-1].loss:
            front.append(fit)
    return front
