"""Fitting an ensemble's members, and reading their outputs in the ensemble's order of classes."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from sklearn.utils import _safe_indexing, check_array  # the first is public, in spite of its name
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from eckity_like.core.arrays import Array
from eckity_like.core.streams import Stream, borrowed_globals
from eckity_like.estimators.splits import Split, splits_of
from eckity_like.estimators.targets import for_labels

Member = tuple[str, Any]
# A member gives its outputs by the first of these methods that it has. LABELS are class numbers, and the others
# have a column for each class.
LABELS = ("predict",)
PROBABILITIES = ("predict_proba", "predict")


def is_fitted(model: Any) -> bool:
    """Tell whether a member has been fitted, and so must be used as it is."""
    if isinstance(model, type):
        return False
    if hasattr(model, "classes_"):
        return True
    if not hasattr(model, "__sklearn_tags__"):
        return False
    try:
        check_is_fitted(model)
    except (NotFittedError, TypeError):
        return False
    return True


def rows_of(X: Any, rows: Array) -> Any:
    """Return some rows of an array, a DataFrame, a sparse matrix or a list."""
    return _safe_indexing(X, rows)


def fitted_copy(member: Member, X: Any, y: Array, seed: int) -> Any:
    """Fit a clone, in which every ``random_state`` left at None depends on the seed and the member's name."""
    name, model = member[0], for_labels(clone(member[1]), y)
    with _blamed(name), borrowed_globals():
        rng = Stream(seed).at(name, seed_globals=True).generator
        unset = [key for key, value in model.get_params().items() if value is None and _is_seed(key)]
        model.set_params(**{key: int(rng.integers(2**31)) for key in unset}).fit(X, y)
    return model


def fit_members(members: Sequence[Member], X: Any, y: Array, seed: int, n_jobs: int | None) -> list[Member]:
    """Return the members, with a fitted copy in the place of each unfitted one."""
    waiting = [member for member in members if not is_fitted(member[1])]
    models = Parallel(n_jobs)(delayed(fitted_copy)(member, X, y, seed) for member in waiting)
    copies = {name: model for (name, _), model in zip(waiting, models, strict=True)}
    return [(name, copies.get(name, model)) for name, model in members]


def make_splits(cv: Any, X: Any, y: Array, seed: int, groups: Any = None) -> list[Split]:
    """Return the training and validation rows of each fold. A number means shuffled, stratified folds."""
    if groups is not None or not isinstance(cv, Integral):
        splits = splits_of(cv, X, y, groups, True, seed)
        if any(np.isin(test, train).any() for train, test in splits):
            raise ValueError("cv must not put a row in both parts of a split: members would be judged on it unfairly.")
        return splits
    _, numbers, counts = np.unique(y, return_inverse=True, return_counts=True)
    order = np.random.default_rng(seed).permutation(len(y))
    order = order[numbers[order].argsort(kind="stable")]
    # A class's only row is never held out, so every fold trains on every class.
    order = order[counts[numbers[order]] > 1]
    if not len(order):
        raise ValueError("No row can be held out to judge the members, because each class has only 1 sample.")
    folds = np.full(len(y), -1)
    folds[order] = np.arange(len(order)) % int(cv)
    return [((folds != fold).nonzero()[0], (folds == fold).nonzero()[0]) for fold in range(folds.max() + 1)]


def held_out_outputs(
    members: Sequence[Member],
    X: Any,
    y: Array,
    splits: Sequence[Split],
    reading: "Reading",
    seed: int,
    n_jobs: int | None,
) -> Array:
    """Return each member's outputs on the splits' validation rows, one split after another."""
    rows = np.concatenate([test for _, test in splits])
    fitted = [is_fitted(model) for _, model in members]
    outputs = reading.empty(len(rows), len(members))
    if any(fitted):
        ready = [member for member, flag in zip(members, fitted, strict=True) if flag]
        outputs[:, fitted] = reading.of_all(ready, rows_of(X, rows), n_jobs)
    ends = np.cumsum([len(test) for _, test in splits])
    tasks = [(at, fold) for at, flag in enumerate(fitted) if not flag for fold in range(len(splits))]
    results = Parallel(n_jobs, return_as="generator")(
        delayed(_fold_outputs)(members[at], X, y, splits[fold], reading, seed) for at, fold in tasks
    )
    for (at, fold), result in zip(tasks, results, strict=True):
        outputs[ends[fold] - len(result) : ends[fold], at] = result
    return outputs


def _fold_outputs(member: Member, X: Any, y: Array, split: Split, reading: "Reading", seed: int) -> Array:
    train, test = split
    return reading.of((member[0], fitted_copy(member, rows_of(X, train), y[train], seed)), rows_of(X, test))


class Reading:
    """How to read members: by which of their ``methods``, and in the order of which sorted ``classes``."""

    def __init__(self, methods: tuple[str, ...], classes: Array) -> None:
        self.methods = methods
        self.classes = classes

    def empty(self, n_samples: int, n_models: int) -> Array:
        """Make room for so many outputs."""
        if self.methods == LABELS:
            return np.empty((n_samples, n_models), np.min_scalar_type(len(self.classes)))
        return np.empty((n_samples, n_models, len(self.classes)))

    def of_all(self, members: Sequence[Member], X: Any, n_jobs: int | None) -> Array:
        """Return the outputs of fitted members, along the second axis."""
        outputs = self.empty(X.shape[0] if hasattr(X, "shape") else len(X), len(members))
        results = Parallel(n_jobs, prefer="threads", return_as="generator")(
            delayed(self.of)(member, data, **options)
            for member, (data, options) in zip(members, _inputs([model for _, model in members], X), strict=True)
        )
        for at, result in enumerate(results):
            outputs[:, at] = result
        return outputs

    def of(self, member: Member, X: Any, **options: Any) -> Array:
        """Return one fitted member's outputs. A class that it does not know gets 0."""
        name, model = member
        with _blamed(name):
            method = next((method for method in self.methods if hasattr(model, method)), None)
            if method is None:
                raise ValueError(f"A member needs the method {' or '.join(self.methods)}.")
            values = np.asarray(getattr(model, method)(X, **options))
            if method == "predict":
                numbers = self.numbers(values.reshape(len(values)))
                return numbers if self.methods == LABELS else 1.0 * (numbers[:, None] == np.arange(len(self.classes)))
            columns = self.numbers(np.asarray(model.classes_))
            if method == "decision_function" and values.ndim == 1:
                values = np.column_stack([-values, values])
            if values.shape[1:] != columns.shape or not np.isfinite(values).all():
                raise ValueError(f"{method} must give a finite number for each row and each of the member's classes_.")
        outputs = np.zeros((len(values), len(self.classes)))
        outputs[:, columns] = values
        return outputs

    def numbers(self, labels: Array) -> Array:
        """Return the position of each label among the classes."""
        numbers = self.classes.searchsorted(labels).clip(max=len(self.classes) - 1)
        if (unknown := self.classes[numbers] != labels).any():
            raise ValueError(f"The label {labels[unknown].tolist()[0]!r} is not among {self.classes.tolist()}.")
        return np.asarray(numbers)


def all_classes(members: Iterable[Member], y: Array) -> Array:
    """Return the labels of ``y`` and those that only fitted members know. Refuse labels in two different codes."""
    classes = np.unique(y)
    present = set(classes.tolist())
    known = present.copy()
    for name, model in members:
        own = np.asarray(model.classes_).tolist() if is_fitted(model) else []
        # Either may lack a class. If each has one that the other lacks, they most likely count differently.
        if not (present.issuperset(own) or present.issubset(own)):
            raise ValueError(
                f"The member {name!r} knows the labels {own}, and y has {classes.tolist()}. "
                "Give y the labels that the members were fitted on."
            )
        known.update(own)
    return np.union1d(classes, list(known - present)) if known - present else classes


def _inputs(models: Sequence[Any], X: Any) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Yield what each model is called with. Checking a table takes longer than running a tree, so trees share that."""
    columns, checked = list(getattr(X, "columns", ())), None
    for model in models:
        is_tree = type(model) in (DecisionTreeClassifier, ExtraTreeClassifier)
        if is_tree and not hasattr(X, "tocsr") and list(getattr(model, "feature_names_in_", ())) == columns:
            if checked is None:
                checked = check_array(X, dtype=np.float32, ensure_all_finite="allow-nan", input_name="X")
                complete = not np.isnan(checked).any()
            if complete:
                yield checked, {"check_input": False}
                continue
        yield X, {}


def _is_seed(key: str) -> bool:
    return key.rpartition("__")[2] == "random_state"


@contextmanager
def _blamed(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"This happened in the ensemble's member {name!r}.")
        raise
