"""Selections that filter the population through the test cases in random order."""

from typing import Any, ClassVar

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array, random_below
from eckity_like.core.batch import Batch
from eckity_like.core.checks import check_number
from eckity_like.core.selection import SelectionMethod

# Pairs of a selection and one of its remaining candidates that are held at once.
_MOST_PAIRS = 1 << 20
_QUICK_STEPS = 48


class LexicaseSelection(SelectionMethod):
    """Takes the cases in random order, keeps those best on each, and draws one of whoever is left.

    The evaluator returns ``Evaluation(fitness, case_errors=...)``; the built-in ones do so by themselves.
    Failed individuals take no part, and infeasible ones none while any is less so.
    """

    needs_case_errors: ClassVar[bool] = True

    @override
    def select_indices(self, batch: Batch, count: int) -> Any:
        rows = batch.contenders().nonzero()[0]
        if "case_errors" not in batch.details:
            if np.isnan(batch.objectives).all():
                return random_below(self.rng, len(batch), count)
            raise ValueError(
                f"{type(self).__name__} needs the error on each case. "
                "Have the evaluator return Evaluation(fitness, case_errors=[...])."
            )
        errors = np.nan_to_num(batch.details["case_errors"][rows], nan=np.inf, posinf=np.inf, neginf=-np.inf)
        epsilon = self._epsilon(errors)
        # Individuals with the same errors stand or fall together, so each such group is filtered once.
        groups: dict[bytes, int] = {}
        group_of = np.array([groups.setdefault(row.tobytes(), len(groups)) for row in errors])
        members, sizes = np.argsort(group_of, kind="stable"), np.bincount(group_of)
        starts = sizes.cumsum() - sizes
        by_case = np.ascontiguousarray(errors[members[starts]].T)
        step = max(1, _MOST_PAIRS // max(by_case.shape))
        won = np.concatenate(
            [self._winners(by_case, epsilon, sizes, min(step, count - n)) for n in range(0, count, step)]
        )
        return rows[members[starts[won] + random_below(self.rng, sizes[won], count)]]

    def _epsilon(self, errors: Array) -> Array:
        return np.zeros(errors.shape[1])

    def _winners(self, by_case: Array, epsilon: Array, sizes: Array, count: int) -> Array:
        """Run ``count`` selections side by side, as flat arrays of (selection, candidate) pairs."""
        rng, (n_cases, n_groups) = self.rng, by_case.shape
        winners, waiting = np.empty(count, np.intp), np.arange(count)
        first = random_below(rng, n_cases, count)
        errors = by_case[first]
        owner, candidate = (errors <= (errors.min(axis=1) + epsilon[first])[:, None]).nonzero()
        orders = None
        # Meeting a case twice changes nothing, so the first cases are simply drawn. Only selections that
        # outlast them pay for a whole shuffled order.
        for step in range(_QUICK_STEPS + n_cases):
            left = np.bincount(owner, minlength=len(waiting))
            if (left == 1).any():
                alone = left[owner] == 1
                winners[waiting[left == 1]] = candidate[alone]
                waiting, candidate, orders = (
                    waiting[left > 1],
                    candidate[~alone],
                    None if orders is None else orders[left > 1],
                )
                left = left[left > 1]
                owner = np.arange(len(left)).repeat(left)
            if not len(waiting):
                return winners
            if step == _QUICK_STEPS:
                orders = rng.permuted(np.tile(np.arange(n_cases), (len(waiting), 1)), axis=1)
            cases = random_below(rng, n_cases, len(waiting)) if orders is None else orders[:, step - _QUICK_STEPS]
            errors = by_case.take((cases * n_groups).repeat(left) + candidate)
            passed = errors <= (np.minimum.reduceat(errors, left.cumsum() - left) + epsilon[cases]).repeat(left)
            owner, candidate = owner[passed], candidate[passed]
        # Among the groups left, a race of exponential clocks gives every individual the same chance.
        order = np.lexsort((rng.standard_exponential(len(owner)) / sizes[candidate], owner))
        winners[waiting] = candidate[order[owner.searchsorted(np.arange(len(waiting)))]]
        return winners


class EpsilonLexicaseSelection(LexicaseSelection):
    """`LexicaseSelection` for real-valued errors: whoever is near the best remaining one passes a case.

    Parameters
    ----------
    epsilon : float, optional
        How near. By default each case's median absolute deviation over the population.
    """

    def __init__(self, epsilon: float | None = None) -> None:
        self.epsilon = epsilon

    @override
    def start_run(self) -> None:
        check_number(self, "epsilon", 0, optional=True)

    @override
    def _epsilon(self, errors: Array) -> Array:
        if self.epsilon is not None:
            return np.full(errors.shape[1], self.epsilon)
        with np.errstate(invalid="ignore", over="ignore"):
            deviation = _row_medians(np.abs(errors.T - _row_medians(errors.T)[:, None]))
        return np.where(np.isfinite(deviation), deviation, 0)


def _row_medians(values: Array) -> Array:
    # NumPy's vectorised sort beats the partition that numpy.median uses.
    ordered, count = np.sort(np.ascontiguousarray(values), axis=1), values.shape[1]
    return np.asarray((ordered[:, (count - 1) // 2] + ordered[:, count // 2]) / 2)
