"""Classification by formulas whose values are the classes' logits."""

import threading
from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.company import InCompany, Team
from eckity_like.core.fitness import Evaluation
from eckity_like.core.genomes import Genomes, pack
from eckity_like.core.individual import Individual
from eckity_like.problems.classification import ClassificationEvaluator, probabilities_of_logits
from eckity_like.programs.individual import ProgramGenomes
from eckity_like.programs.log_loss import LogLossTable

_building = threading.Lock()


class LogitEvaluator(ClassificationEvaluator):
    """Scores programs by cross-entropy, taking their values as logits. Nothing is fitted to them.

    For two classes, one program gives the logit of the second. For any number, a `Team` of
    `CooperativeCoevolution` has a program for each class, in the order of ``classes_``, joined by softmax.

    Parameters
    ----------
    X, y, sample_weight
        As in `ClassificationEvaluator`.

    Examples
    --------
    >>> import eckity_like as ek
    >>> round(LogitEvaluator([[-1], [1]], ["no", "yes"]).evaluate_individual(ek.Tree.parse("0 * x0")), 4)
    0.6931
    """

    _table: LogLossTable | None = None

    def __init__(self, X: Any = None, y: Any = None, sample_weight: Any = None) -> None:
        super().__init__(X, y, None, sample_weight)

    @override
    def predict_proba(self, individual: Individual, X: Any) -> Array:
        return probabilities_of_logits(np.asarray(individual.execute(X), float), len(self.classes_))

    @override
    def evaluate_individual(self, individual: Any) -> Any:
        members = individual.members if isinstance(individual, Team) else [individual]
        if any(getattr(member, "scaling", None) for member in members):
            raise ValueError(
                "LogitEvaluator fits no line, and this program has one. Parse its formula into a new tree."
            )
        return float(self._losses(pack([individual]))[0])

    @override
    def evaluate_batch(self, genomes: Any) -> Any:
        return Evaluation(self._losses(genomes))

    @override
    def start_run(self) -> None:
        super().start_run()
        if self.report_case_errors:
            raise ValueError("LogitEvaluator reports no errors by case. Use ClassificationEvaluator with lexicase.")

    @override
    def _uses_own_score(self) -> bool:
        hooks = (type(self).evaluate_batch, type(self).evaluate_individual)
        return hooks == (LogitEvaluator.evaluate_batch, LogitEvaluator.evaluate_individual)

    @override
    def _prepare_target(self, y: Array) -> tuple[Array, Array]:
        self._table = None
        return super()._prepare_target(y)

    def _losses(self, genomes: Genomes) -> Array:
        with _building:
            self._ensure_prepared()
            table = self._table = self._table or LogLossTable(self._X, self._weights)
        in_team = isinstance(genomes, InCompany) and genomes.company.is_team
        team: Any = genomes
        programs, count = self._programs(team.own if in_team else genomes), len(self.classes_)
        if (len(team.company.others) != count) if in_team else (count > 2):
            raise ValueError(
                f"For {count} classes, LogitEvaluator needs CooperativeCoevolution with {count} subpopulations. "
                "ClassificationEvaluator can do with one."
            )
        if not in_team:
            return table.losses(programs, self._positions(programs), self._y == 1)
        # Against the summed odds of the others, the softmax is a sigmoid. What is left is the same for everyone.
        place = team.company.place
        others = [self._programs(part) for part in team.company.others if part is not None]
        logits = np.concatenate([other.outputs(self._X, self._positions(other)) for other in others])
        if not np.isfinite(logits).all():
            return np.full(len(programs), np.nan)
        with np.errstate(over="ignore", invalid="ignore"):
            top = logits.max(axis=0)
            rivals = top + np.log(np.exp(logits - top).sum(axis=0))
            rows = (self._y != place).nonzero()[0]
            right = logits[self._y[rows] - (self._y[rows] > place), rows]
            rest = np.einsum("j,j", rivals[rows] - right, self._weights[rows])
        return np.asarray(table.losses(programs, self._positions(programs), self._y == place, rivals) + rest)

    def _programs(self, genomes: Genomes) -> Any:
        programs = genomes.programs if isinstance(genomes, ProgramGenomes) else None
        if programs is None or programs.n_outputs > 1:
            raise ValueError("LogitEvaluator needs programs of one output each. ClassificationEvaluator takes others.")
        return programs
