"""Conservation: keeping the forests of many runs, and voting over them or over their trees."""

import copy
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_integer, refuse
from eckity_like.estimators.ensembles.base import Committee, Ensemble
from eckity_like.estimators.ensembles.members import Member, fit_members, is_fitted, make_splits, rows_of
from eckity_like.estimators.ensembles.pruning import MajorityVote
from eckity_like.estimators.ensembles.scores import Judge


def _default_forests() -> list[Member]:
    return [(f"forest{number}", RandomForestClassifier(25)) for number in range(4)]


class SuperEnsemble(MajorityVote):
    """A majority vote of whole forests, or of any other classifiers. Ties go to the lowest label.

    Nothing is chosen, so ``fit`` may get the very rows that fitted members were trained on.

    Parameters
    ----------
    estimators, classes, n_jobs, random_state
        As in `ClassyEnsemble`. The default members are four random forests.

    Attributes
    ----------
    members_, estimators_, classes_
        As in `ClassyEnsemble`.

    Examples
    --------
    >>> SuperEnsemble(random_state=0).fit([[0], [1], [8], [9]], list("aabb")).predict([[0], [9]]).tolist()
    ['a', 'b']
    """

    _selects = False
    scoring = "accuracy"

    def __init__(
        self, estimators: Any = None, *, classes: Any = None, n_jobs: int | None = None, random_state: Any = None
    ) -> None:
        self.estimators = estimators
        self.classes = classes
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _default_members(self) -> list[Member]:
        return _default_forests()

    def _choose(self, outputs: Array, judge: Judge, seed: int) -> Array:
        self.votes_ = np.ones(outputs.shape[1], int)
        return self.votes_ > 0


class Jungle(Committee):
    """A majority vote of the trees of many forests, or an ensemble of those that a pruner chooses.

    Parameters
    ----------
    estimators : list of (str, forest), "precomputed" or None
        Random forests or extra-trees, fitted or not. By default four random forests.
    pruner : ensemble, optional
        Such as ``Lexigarden(k=300)``, without members of its own. It judges the trees of fitted forests on the rows
        given to ``fit``, so those forests must not have been trained on them.
    holdout : int, default=4
        With a pruner and any unfitted forest, one row in so many is held out to judge the trees on.
    classes, n_jobs, random_state
        As in `ClassyEnsemble`. The last two serve the pruner too, unless it has its own.

    Attributes
    ----------
    members_ : list of str
        The names of the trees that vote. The eighth tree of the forest "a" is "a[7]".
    estimators_ : list of DecisionTreeClassifier
        Those trees. Unlike a forest's own, they know its labels and column names.
    ensemble_ : ensemble
        The fitted copy of the pruner, or a `SuperEnsemble` of all the trees.
    classes_ : ndarray
        The labels, sorted.

    Examples
    --------
    >>> X, y = [[0], [1], [8], [9]], list("aabb")
    >>> forests = [(name, RandomForestClassifier(2).fit(X, y)) for name in ("old", "new")]
    >>> Jungle(forests).fit(X, y).members_
    ['old[0]', 'old[1]', 'new[0]', 'new[1]']
    """

    def __init__(
        self,
        estimators: Any = None,
        *,
        pruner: Ensemble | None = None,
        holdout: int = 4,
        classes: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimators = estimators
        self.pruner = pruner
        self.holdout = holdout
        self.classes = classes
        self.n_jobs = n_jobs
        self.random_state = random_state

    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each of ``classes_``, for each row. Only the chosen trees run."""
        check_is_fitted(self, "ensemble_")
        return self.ensemble_.predict_proba(self._features(X) if self.estimators_ else X)

    def _default_members(self) -> list[Member]:
        return _default_forests()

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_integer(self, "holdout", 2)
        if self.pruner is not None and not (isinstance(self.pruner, Ensemble) and self.pruner.estimators is None):
            refuse(self, "pruner", "None or an ensemble without members, such as Lexigarden(k=300)", self.pruner)

    def _fit(self, X: Any, y: Array, groups: Any, seed: int) -> None:
        ensemble = SuperEnsemble() if self.pruner is None else clone(self.pruner)
        shared = {"random_state": seed, "n_jobs": self.n_jobs, "classes": self.classes}
        ensemble.set_params(**{name: value for name, value in shared.items() if getattr(ensemble, name) is None})
        if self._is_precomputed():
            ensemble.set_params(estimators=self.estimators).fit(X, y)
        else:
            forests, X = [(name, self._forest(name, model)) for name, model in self._members()], self._features(X, y)
            ensemble._check_parameters()
            X_train, y_train = X, y
            if ensemble._selects and not all(is_fitted(forest) for _, forest in forests):
                # Folds would not serve: a refitted forest has other trees than those that were judged.
                train, test = make_splits(self.holdout, X, y, seed, groups)[0]
                X_train, y_train, X, y = rows_of(X, train), y[train], rows_of(X, test), y[test]
            forests = fit_members(forests, X_train, y_train, seed, self.n_jobs)
            ensemble.set_params(estimators=[tree for forest in forests for tree in _trees(*forest)]).fit(X, y)
            # The trees that were pruned away are not kept.
            ensemble.estimators = list(zip(ensemble.members_, ensemble.estimators_, strict=True))
        self.members_, self.estimators_, self.classes_ = ensemble.members_, ensemble.estimators_, ensemble.classes_
        self.ensemble_: Ensemble = ensemble

    def _forest(self, name: str, model: Any) -> Any:
        forest = model.estimator if isinstance(model, FrozenEstimator) and is_fitted(model) else model
        if not isinstance(forest, RandomForestClassifier | ExtraTreesClassifier):
            refuse(self, f"the member {name!r}", "a RandomForestClassifier or an ExtraTreesClassifier", model)
        return forest


def _trees(name: str, forest: Any) -> list[Member]:
    """Return views of a forest's trees. Its own were fitted on class numbers and on columns without names."""
    trees = list(map(copy.copy, forest.estimators_))
    for tree in trees:
        tree.classes_ = forest.classes_
        if hasattr(forest, "feature_names_in_"):
            tree.feature_names_in_ = forest.feature_names_in_
    return [(f"{name}[{number}]", tree) for number, tree in enumerate(trees)]
