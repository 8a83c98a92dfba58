"""Majority votes of some of the members: the best, the best of each cluster, or a lexicase garden."""

import math
import warnings
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from eckity_like.core.arrays import Array
from eckity_like.core.batch import Batch
from eckity_like.core.genomes import pack
from eckity_like.core.streams import Stream
from eckity_like.estimators.ensembles.base import DEFAULT_SIZES, Ensemble
from eckity_like.estimators.ensembles.members import LABELS
from eckity_like.estimators.ensembles.scores import Judge, first_best
from eckity_like.genomes.vector.individuals import BitStringVector
from eckity_like.selection.lexicase import LexicaseSelection


class MajorityVote(Ensemble):
    """An ensemble whose members each cast ``votes_`` votes for the label that they predict."""

    votes_: Array

    def _methods(self) -> tuple[str, ...]:
        return LABELS

    def _combine(self, outputs: Array) -> Array:
        return np.asarray(_tally(outputs, self.votes_, len(self.classes_)) / self.votes_.sum())


class _Pruning(MajorityVote):
    _repeats = False

    def __init__(
        self,
        estimators: Any = None,
        *,
        k: Any = DEFAULT_SIZES,
        scoring: str = "balanced_accuracy",
        cv: Any = 5,
        classes: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimators = estimators
        self.k = k
        self.scoring = scoring
        self.cv = cv
        self.classes = classes
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _picks(self, labels: Array, judge: Judge, sizes: list[int], seed: int) -> list[Array]:
        """Return the positions of the members for each size."""
        raise NotImplementedError

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self._sizes("k", math.inf)[-1] > 10**6:
            raise ValueError(f"{type(self).__name__}: k must be at most a million.")

    def _choose(self, outputs: Array, judge: Judge, seed: int) -> Array:
        count = outputs.shape[1]
        self.member_scores_ = judge.score(outputs)
        sizes = self._sizes("k", math.inf if self._repeats else count)
        ballots = [np.bincount(picks, minlength=count) for picks in self._picks(outputs, judge, sizes, seed)]
        (self.k_, votes), self.selection_score_ = first_best(
            list(zip(sizes, ballots, strict=True)),
            lambda pair: judge.score(_tally(outputs, pair[1], judge.n_classes).argmax(axis=1)),
        )
        self.votes_ = votes[votes > 0]
        return np.asarray(votes > 0)


class OrderPruning(_Pruning):
    """A majority vote of the ``k`` members with the best scores. Ties go to the lowest label.

    Parameters
    ----------
    k : int or list of int, default=(1, 2, 3, 5, 20, 50, 100, 250)
        The number of members, or those to choose from by ``scoring``. The smaller wins a tie.
    estimators, scoring, cv, classes, n_jobs, random_state
        As in `ClassyEnsemble`.

    Attributes
    ----------
    k_ : int
        The size that was chosen.
    votes_ : ndarray of int
        The votes of each of ``members_``.
    members_, estimators_, support_, member_scores_, selection_score_, classes_
        As in `ClassyEnsemble`.

    Examples
    --------
    >>> stored = {"poor": [[0.4, 0.6], [0.3, 0.7]], "good": [[0.9, 0.1], [0.2, 0.8]]}
    >>> OrderPruning("precomputed").fit(stored, ["a", "b"]).members_
    ['good']
    """

    def _picks(self, labels: Array, judge: Judge, sizes: list[int], seed: int) -> list[Array]:
        order = np.argsort(-self.member_scores_, kind="stable")
        return [order[:size] for size in sizes]


class ClusterPruning(_Pruning):
    """A majority vote of the best member from each of ``k`` clusters. See `OrderPruning` for the parameters.

    The clusters come from k-means on the members' one-hot predictions. Members that always agree share a cluster,
    so fewer than ``k`` may be left.
    """

    def _picks(self, labels: Array, judge: Judge, sizes: list[int], seed: int) -> list[Array]:
        order = np.argsort(-self.member_scores_, kind="stable")
        _, firsts, counts = np.unique([labels[:, at].tobytes() for at in order], return_index=True, return_counts=True)
        distinct, counts = order[np.sort(firsts)], counts[firsts.argsort()]
        # Rows on which all agree add nothing to any distance.
        disputed = labels[np.ix_((labels != labels[:, :1]).any(axis=1), distinct)].T
        width = disputed.shape[1]
        columns = (disputed + judge.n_classes * np.arange(width)).astype(np.int32).ravel()
        starts = (width * np.arange(len(distinct) + 1)).astype(np.int32)
        points = csr_array((np.ones(len(columns)), columns, starts), (len(distinct), width * judge.n_classes))
        picks = []
        # One thread gives the same clusters everywhere.
        with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            for size in sizes:
                clusters = np.arange(len(distinct)) * (size > 1)
                if 1 < size < len(distinct):
                    clusters = KMeans(size, random_state=seed % 2**32).fit(points, sample_weight=counts).labels_
                picks.append(distinct[np.unique(clusters, return_index=True)[1]])
        return picks


class Lexigarden(_Pruning):
    """A majority vote of ``k`` members picked by lexicase selection. See `OrderPruning` for the parameters.

    A pick goes through the rows in random order, and keeps the members that get each one right, until one is left.
    A member that is picked twice votes twice, so ``k`` may exceed the number of members.
    """

    _repeats = True

    def _picks(self, labels: Array, judge: Judge, sizes: list[int], seed: int) -> list[Array]:
        # A selection reads only the scores, so the genomes are blanks.
        batch = Batch(pack([BitStringVector(length=1, vector=[0])]).take(np.zeros(labels.shape[1], int)), True)
        batch.objectives[:, 0], batch.evaluated[:] = self.member_scores_, True
        batch.details["case_errors"] = (labels != judge.truth[:, None]).T.astype(np.uint8)
        with Stream(seed).at("garden"):
            picks = LexicaseSelection().select_indices(batch, sizes[-1])
        return [picks[:size] for size in sizes]


def _tally(labels: Array, votes: Array, n_classes: int) -> Array:
    totals, starts = np.zeros(len(labels) * n_classes), n_classes * np.arange(len(labels))
    for at in votes.nonzero()[0]:
        totals[starts + labels[:, at]] += votes[at]
    return totals.reshape(-1, n_classes)
