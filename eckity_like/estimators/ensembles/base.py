"""What all ensembles share: named members, their held-out outputs, and running only the chosen ones."""

import copy
from collections import Counter
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_array, check_consistent_length, column_or_1d, get_tags, indexable
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_choice, check_integer, refuse
from eckity_like.estimators.ensembles.members import (
    LABELS,
    PROBABILITIES,
    Member,
    Reading,
    all_classes,
    fit_members,
    held_out_outputs,
    is_fitted,
    make_splits,
)
from eckity_like.estimators.ensembles.scores import SCORINGS, Judge, labels_of
from eckity_like.estimators.ensembles.stored import StoredOutputs, check_probabilities
from eckity_like.estimators.fitting import all_or_nothing, checked_jobs, seed_from

DEFAULT_SIZES = (1, 2, 3, 5, 20, 50, 100, 250)


class Committee(ClassifierMixin, BaseEstimator):
    """A classifier whose parameter ``estimators`` holds named members, of which the fitted ones stay fitted."""

    estimators: Any
    classes: Any
    n_jobs: int | None
    random_state: Any
    classes_: Array

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Choose among the members and combine them. Fitted members must not have been trained on these rows.

        The folds on which unfitted members are judged keep ``groups`` whole.
        """
        with all_or_nothing(self):
            self._check_parameters()
            y = check_array(column_or_1d(validate_data(self, y=y)), ensure_2d=False, dtype=None, input_name="y")
            check_classification_targets(y)
            self._fit(X, y, groups, seed_from(self.random_state))
        return self

    def predict(self, X: Any) -> Array:
        """Return the most probable label for each row."""
        chosen = self.predict_proba(X).argmax(axis=1)
        return self.classes_[chosen]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; if ``deep``, also each member by its name, and those of unfitted members."""
        params = super().get_params(deep)
        for name, model in self._pairs() if deep else ():
            params.setdefault(name, model)
            if hasattr(model, "get_params") and not isinstance(model, type) and not is_fitted(model):
                params.update({f"{name}__{key}": value for key, value in model.get_params().items()})
        return dict(params)

    def set_params(self, **params: Any) -> Self:
        """Set parameters. ``name=...`` replaces a member, and ``name__C=...`` goes to a copy of an unfitted one."""
        self.estimators = params.pop("estimators", self.estimators)
        own = self.get_params(deep=False)
        if others := {key.partition("__")[0] for key in params} - own.keys():
            pairs = self._default_members() if self.estimators is None else self._pairs()
            if others.intersection(name for name, _ in pairs):
                self.estimators = [
                    (name, model if name in own else _with(name, model, params)) for name, model in pairs
                ]
        super().set_params(**params)
        return self

    def __sklearn_clone__(self) -> Self:
        if not (pairs := self._pairs()):
            return super().__sklearn_clone__()
        bare = copy.copy(self)
        bare.estimators = None
        twin = clone(bare)
        twin.estimators = [(name, model if is_fitted(model) else clone(model, safe=False)) for name, model in pairs]
        return twin

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self._is_precomputed():
            tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
            return tags
        pairs = self._default_members() if self.estimators is None else self._pairs()
        # The trees of a jungle are many, and all alike.
        models = {type(model) if hasattr(model, "tree_") else name: model for name, model in pairs}.values()
        inputs = [get_tags(model).input_tags for model in models if isinstance(model, BaseEstimator)]
        tags.input_tags.allow_nan = all(member.allow_nan for member in inputs)
        tags.input_tags.sparse = all(member.sparse for member in inputs)
        return tags

    def _fit(self, X: Any, y: Array, groups: Any, seed: int) -> None:
        raise NotImplementedError

    def _check_parameters(self) -> None:
        if self.classes is not None and not self._is_precomputed():
            refuse(self, "classes", 'None unless estimators is "precomputed"', self.classes)
        checked_jobs(self)

    def _default_members(self) -> list[Member]:
        return [
            ("logistic", make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))),
            ("neighbours", make_pipeline(StandardScaler(), KNeighborsClassifier(3))),
            ("tree", DecisionTreeClassifier()),
            ("forest", RandomForestClassifier(25)),
        ]

    def _is_precomputed(self) -> bool:
        return isinstance(self.estimators, str) and self.estimators == "precomputed"

    def _pairs(self) -> list[Member]:
        """Return ``estimators`` if it is made of pairs. Only ``fit`` may complain of anything else."""
        given = self.estimators if isinstance(self.estimators, list | tuple) else []
        valid = all(isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[0], str) for pair in given)
        return list(given) if valid else []

    def _members(self) -> list[Member]:
        pairs = self._default_members() if self.estimators is None else self._pairs()
        members = [(name, model) for name, model in pairs if not (isinstance(model, str) and model == "drop")]
        if not members:
            wanted = 'a list of one or more (name, classifier) pairs, "precomputed" or None'
            refuse(self, "estimators", wanted, self.estimators)
        own = self.get_params(deep=False)
        for name, count in Counter(name for name, _ in pairs).items():
            if count > 1 or "__" in name or name in own:
                refuse(self, "a member's name", 'unique, free of "__" and no parameter\'s name', name)
        for name, model in members:
            if not hasattr(model, "classes_") or isinstance(model, type):
                self._check_unfitted(name, model)
        return members

    def _check_unfitted(self, name: str, model: Any) -> None:
        tags = get_tags(model) if isinstance(model, BaseEstimator) else None
        if tags is None or tags.estimator_type not in ("classifier", None) or is_fitted(model):
            wanted = "an unfitted scikit-learn classifier, or a fitted classifier with classes_"
            refuse(self, f"the member {name!r}", wanted, model)
        if tags.input_tags.pairwise:
            refuse(self, f"the member {name!r}", "given features, without a precomputed kernel or metric", model)

    def _features(self, X: Any, y: Array | None = None) -> Any:
        """Check the columns, in ``fit`` if ``y`` is given. The values are for the members to check."""
        if (isinstance(X, dict) and not hasattr(X, "shape")) or len(getattr(X, "shape", ())) == 3:
            if self.estimators is None:
                raise ValueError('X must be a table. To combine stored outputs, pass estimators="precomputed".')
        elif not hasattr(X, "shape") and not isinstance(X, list | tuple):
            X = np.asarray(X)
        if y is None and len(getattr(X, "shape", ())) == 1 and hasattr(self, "n_features_in_"):
            check_array(X, dtype=None)
        validate_data(self, X, reset=y is not None, skip_check_array=True)
        if y is not None:
            check_consistent_length(X, y)
        return indexable(X)[0]

    def _adopt_classes(self, classes: Array) -> None:
        if len(classes) < 2:
            raise ValueError("An ensemble needs two or more classes, and y has one class.")
        self.classes_ = classes


class Ensemble(Committee):
    """A committee that chooses its members by their outputs on rows that they were not trained on.

    A subclass defines `_choose` and `_combine`, which see only outputs.
    """

    cv: Any
    scoring: str
    # Whether `_choose` reads the members' outputs.
    _selects = True

    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each of ``classes_``, for each row. Only the chosen members run."""
        check_is_fitted(self, "support_")
        if self._stored_ is not None:
            outputs = self._from_stored(self._stored_.read(X, self.support_.nonzero()[0]))
        else:
            members = list(zip(self.members_, self.estimators_, strict=True))
            outputs = self._reading_.of_all(members, self._features(X), self.n_jobs)
        return self._combine(outputs)

    def _choose(self, outputs: Array, judge: Judge, seed: int) -> Array:
        """Learn how to combine the members, and return a flag for each that says whether it is needed."""
        raise NotImplementedError

    def _combine(self, outputs: Array) -> Array:
        """Turn the outputs of the chosen members into probabilities."""
        raise NotImplementedError

    def _methods(self) -> tuple[str, ...]:
        return PROBABILITIES

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self._selects:
            check_choice(self, "scoring", *SCORINGS)
            if isinstance(self.cv, str) or not (hasattr(self.cv, "split") or np.iterable(self.cv)):
                check_integer(self, "cv", 2)

    def _sizes(self, name: str, most: float) -> list[int]:
        """Return the distinct values of a parameter that holds one size or several, each cut to ``most``."""
        given = getattr(self, name)
        sizes = list(given) if np.iterable(given) else [given]
        if not sizes or not all(isinstance(n, Integral) and not isinstance(n, bool) and int(n) > 0 for n in sizes):
            refuse(self, name, "a positive integer, or a list of them to choose from", given)
        return sorted({int(min(size, most)) for size in sizes})

    def _fit(self, X: Any, y: Array, groups: Any, seed: int) -> None:
        self._stored_ = StoredOutputs(y, self.classes) if self._is_precomputed() else None
        members = [] if self._stored_ else self._members()
        X = X if self._stored_ else self._features(X, y)
        self._adopt_classes(self._stored_.classes if self._stored_ else all_classes(members, y))
        self._reading_ = reading = Reading(self._methods(), self.classes_)
        truth = reading.numbers(y)
        if self._stored_:
            outputs = self._from_stored(self._stored_.read_first(X, y))
        elif not self._selects:
            outputs = reading.empty(0, len(members))
        elif all(is_fitted(model) for _, model in members):
            outputs = reading.of_all(members, X, self.n_jobs)
        else:
            splits = make_splits(self.cv, X, y, seed, groups)
            outputs = held_out_outputs(members, X, y, splits, reading, seed, self.n_jobs)
            truth = truth[np.concatenate([test for _, test in splits])]
        self.support_ = self._choose(outputs, Judge(truth, len(self.classes_), self.scoring), seed)
        chosen = self.support_.nonzero()[0]
        if self._stored_:
            self.members_, self.estimators_ = [self._stored_.names[at] for at in chosen], []
        else:
            members = fit_members([members[at] for at in chosen], X, y, seed, self.n_jobs)
            self.members_, self.estimators_ = map(list, zip(*members, strict=True))

    def _from_stored(self, outputs: Array) -> Array:
        if self._methods() == PROBABILITIES:
            check_probabilities(outputs)
        return labels_of(outputs) if self._methods() == LABELS else outputs


def _with(name: str, model: Any, params: dict[str, Any]) -> Any:
    """Take a member's entries out of ``params``, and return the member that they describe."""
    model, prefix = params.pop(name, model), f"{name}__"
    nested = {key.removeprefix(prefix): params.pop(key) for key in list(params) if key.startswith(prefix)}
    if nested and is_fitted(model):
        raise ValueError(
            f"The member {name!r} is fitted and is never refitted, so {prefix}{next(iter(nested))} would have no "
            "effect. To tune it, give it unfitted."
        )
    return clone(model).set_params(**nested) if nested else model
