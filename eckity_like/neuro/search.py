"""What the classifiers that search for a network share: data, budget, the final training and predicting."""

import copy
import math
import warnings
from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from eckity_like.core import clock
from eckity_like.core.algorithm import Algorithm
from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_callable, check_choice, check_integer, check_number, check_seconds, refuse
from eckity_like.core.extras import import_extra
from eckity_like.core.progress import progress_bar
from eckity_like.core.streams import Stream
from eckity_like.estimators.fitting import all_or_nothing, seed_from
from eckity_like.estimators.pixels import PixelScale
from eckity_like.estimators.targets import plain_target
from eckity_like.neuro.devices import checked_device
from eckity_like.neuro.trainer import NetworkTrainer
from eckity_like.problems.classification import probabilities_of_logits

# After so many candidates in a row that were known or refused, there is nothing new within reach.
MOST_IDLE = 2000
_ROWS_AT_ONCE = 1024


@dataclass
class Design:
    """A network that may be trained. Designs with equal keys are the same network."""

    key: Hashable
    make: Callable[[], Any]
    # Its columns in ``history_``, and the estimator's attributes if it wins.
    columns: dict[str, Any]
    attributes: dict[str, Any]


class Space(metaclass=ABCMeta):
    """The networks that one fit searches."""

    @abstractmethod
    def draw(self) -> Any:
        """Return a random individual."""

    @abstractmethod
    def first(self) -> Any:
        """Return the individual to start from, which has a design."""

    @abstractmethod
    def evolution(self, first: Any, seed: int) -> Algorithm:
        """Return an algorithm without an evaluator, which starts from ``first`` and minimises."""

    @abstractmethod
    def design(self, individual: Any) -> Design | None:
        """Return an individual's network, or None if it must not be trained."""


class NetworkSearchClassifier(ClassifierMixin, BaseEstimator, metaclass=ABCMeta):
    """A classifier that trains candidate networks, and keeps the one that does best on held-out samples.

    Parameters
    ----------
    max_trainings : int or None, default=30
        How many different networks are trained. The refit comes on top. None leaves the limit to ``max_time``.
    max_time : float, optional
        A limit in seconds on the search and the refit, checked at each batch.
    trainer : callable, optional
        ``trainer(network, X, y)`` trains a candidate in place. By default ``NetworkTrainer()``.
    refit : bool or callable, default=True
        Whether the winner is trained afresh on all samples, or another trainer to do that with.
    validation_fraction : float, default=0.2
        The share of each class on which candidates are scored.
    strategy : {"evolution", "random"}, default="evolution"
        Random search draws each candidate after the first anew, from the same space.
    channel_axis : {1, -1}, optional
        Where colour images have their channels. By default the one of those axes that has at most 4 entries.
    device : str or torch.device, default="cpu"
        Where networks are trained and run.
    progress : bool, optional
        Whether to draw a bar. By default in terminals and notebooks only.
    random_state : int, RandomState or None
        Fixes the split, the search and every training.

    Attributes
    ----------
    network_ : torch.nn.Sequential
        A layer that standardises, and then the trained network. It is on the CPU, and takes samples as ``fit`` did.
    classes_ : ndarray
        The labels, sorted.
    history_ : DataFrame
        A row for each network trained, with its ``n_parameters`` and its validation ``accuracy`` and ``loss``.
    best_index_ : int
        The winner's row.
    refitted_ : bool
        Whether ``network_`` comes from the refit.
    stop_reason_ : str
        ``"max_trainings"``, ``"max_time"``, or ``"stalled"`` if no new network could be found.
    """

    def __init__(
        self,
        max_trainings: int | None = 30,
        max_time: float | None = None,
        trainer: Callable[..., Any] | None = None,
        refit: Any = True,
        validation_fraction: float = 0.2,
        strategy: str = "evolution",
        channel_axis: int | None = None,
        device: Any = "cpu",
        progress: bool | None = None,
        random_state: Any = None,
    ) -> None:
        self.max_trainings = max_trainings
        self.max_time = max_time
        self.trainer = trainer
        self.refit = refit
        self.validation_fraction = validation_fraction
        self.strategy = strategy
        self.channel_axis = channel_axis
        self.device = device
        self.progress = progress
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Search for a network, and train it. ``X`` has a row or an image for each sample."""
        torch = import_extra("torch", "torch", type(self).__name__)
        from eckity_like.neuro.inputs import Standardise
        from eckity_like.neuro.trials import Trials, seeded

        with all_or_nothing(self):
            self._check_parameters()
            device, seed = self._checked_device(), seed_from(self.random_state)
            # The first optimizer of a process imports much of torch, which must not count against max_time.
            torch.optim.SGD([torch.zeros(1)])
            deadline = clock.now() + (self.max_time or math.inf)
            X, labels = validate_data(self, _as_array(X), _as_array(y), allow_nd=True, dtype="numeric")
            check_classification_targets(labels := plain_target(labels, y))
            self.classes_, numbers = np.unique(labels, return_inverse=True)
            if len(self.classes_) < 2:
                raise ValueError(f"{type(self).__name__} needs two or more classes, and y has one class.")
            standardise = Standardise(X, self.channel_axis)
            self._pixel_scale = PixelScale.of(X) if X.ndim > 2 else None
            inputs = torch.cat(list(map(standardise, _tensors(X))))
            is_validation = torch.tensor(_held_out(numbers, self.validation_fraction, seed))
            trials = Trials(inputs, torch.tensor(numbers), is_validation, len(self.classes_), seed, device)
            del inputs
            with seeded(seed, "search", device), Stream(seed).at("draws"):
                design, best = self._search(trials, deadline)
            network = self._refitted(trials, design, best, deadline)
            self.network_ = torch.nn.Sequential(standardise, network.cpu()).eval()
            self.__dict__.update(design.attributes)
        return self

    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each of ``classes_``, for each sample."""
        check_is_fitted(self, "network_")
        from eckity_like.neuro.trials import logits_of

        X = validate_data(self, _as_array(X), reset=False, allow_nd=True, dtype="numeric")
        device, standardise = self._checked_device(), self.network_[0]
        if self._pixel_scale is not None and X.shape[1:] == standardise.sample_shape:
            self._pixel_scale.check(X)
        network = copy.deepcopy(self.network_[1]).to(device)
        logits = [logits_of(network, standardise(rows).to(device)).double().numpy() for rows in _tensors(X)]
        return probabilities_of_logits(np.concatenate(logits), len(self.classes_))

    def predict(self, X: Any) -> Array:
        """Return the most probable label for each sample."""
        chosen = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[chosen])

    def set_params(self, **params: Any) -> Self:
        """Set parameters, nested ones too, such as ``trainer__epochs``."""
        if params.get("trainer", self.trainer) is None and any(name.startswith("trainer__") for name in params):
            params["trainer"] = NetworkTrainer()
        super().set_params(**params)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    @abstractmethod
    def _space(self, trials: Any) -> Space:
        """Return the networks to search, for samples of ``trials.shape`` in ``trials.n_classes`` classes."""

    def _check_parameters(self) -> None:
        check_seconds(self, "max_time")
        check_integer(self, "max_trainings", optional=self.max_time is not None)
        check_callable(self, "trainer")
        if not callable(self.refit) and not isinstance(self.refit, (bool, np.bool_)):
            refuse(self, "refit", "True, False or a trainer", self.refit)
        for name in ("trainer", "refit"):
            if isinstance(trainer := getattr(self, name), type):
                refuse(self, name, f"an instance, such as {trainer.__name__}()", trainer)
            if isinstance(trainer, NetworkTrainer):
                trainer.check_parameters()
        check_number(self, "validation_fraction", 0, 1)
        if self.validation_fraction in (0, 1):
            refuse(self, "validation_fraction", "above 0 and below 1", self.validation_fraction)
        check_choice(self, "strategy", "evolution", "random")
        check_choice(self, "channel_axis", None, 1, -1, 3)
        check_choice(self, "progress", True, False, None)

    def _checked_device(self) -> Any:
        if (device := checked_device(self)).type == "meta":
            refuse(self, "device", "one that torch can use here to compute", self.device)
        return device

    def _trainers(self) -> tuple[Any, Any]:
        """Return the trainer of the search, and that of the refit or None."""
        trainer = NetworkTrainer() if self.trainer is None else self.trainer
        return trainer, self.refit if callable(self.refit) else trainer if self.refit else None

    def _search(self, trials: Any, deadline: float) -> tuple[Design, Any]:
        """Train candidates until the budget is spent, and return the best with its `Trial`."""
        from eckity_like.neuro.trials import DIVERGED, REFUSED

        space, trainer = self._space(trials), self._trainers()[0]
        candidates, cost, idle, end = self._candidates(space, trials.seed), None, 0, deadline
        rows: list[dict[str, Any]] = []
        best: Any = None
        with progress_bar(self.progress, 0) as bar:
            while not (reason := rows and self._reason_to_stop(len(rows), idle, end)):
                design, idle = space.design(candidates.send(cost)), idle + 1
                if design is None or design.key in trials.costs:
                    cost = REFUSED if design is None else trials.costs[design.key]
                    continue
                trial, idle = trials.run(design.make, trainer, end), 0
                if rows and not trial.is_complete:
                    continue
                cost = trials.costs[design.key] = trial.cost
                if best is None or cost < best.cost:
                    winner, best, self.best_index_ = design, trial, len(rows)
                # Any of these could be the winner's time, and a machine's speed varies.
                end = min(end, deadline - self._time_for_refit(2 * trial.seconds))
                size = sum(parameter.numel() for parameter in trial.network.parameters())
                rows.append({**design.columns, "n_parameters": size, "accuracy": trial.accuracy, "loss": trial.loss})
                if bar is not None:
                    by_time = 1 - (deadline - clock.now()) / self.max_time if self.max_time else 0
                    share = max(by_time, len(rows) / (self.max_trainings or math.inf))
                    bar.draw(share, f"{len(rows)} trained, best accuracy {best.accuracy:.4g}")
        if best.cost == DIVERGED:
            raise ValueError(f"None of {len(rows)} network(s) had finite outputs after training. Lower learning_rate.")
        self.history_, self.stop_reason_ = pd.DataFrame(rows), reason
        return winner, best

    def _candidates(self, space: Space, seed: int) -> Any:
        """Yield individuals for ever, and be sent the cost of each."""
        first = space.first()
        if self.strategy == "random":
            yield first
            while True:
                yield space.draw()
        algorithm = space.evolution(first, seed)
        while True:
            costs = []
            for individual in algorithm.ask():
                costs.append((yield individual))
            algorithm.tell(costs)

    def _reason_to_stop(self, n_trained: int, idle: int, end: float) -> str | None:
        if clock.now() > end:
            return "max_time"
        return "max_trainings" if n_trained == self.max_trainings else "stalled" if idle >= MOST_IDLE else None

    def _time_for_refit(self, seconds: float) -> float:
        """Return the time to keep for a refit of a network whose training took ``seconds``: up to half of all."""
        trainer, final = self._trainers()
        if final is None or self.max_time is None:
            return 0
        comparable = isinstance(trainer, NetworkTrainer) and isinstance(final, NetworkTrainer)
        length = final.epochs / trainer.epochs if comparable else 1 if final is trainer else math.inf
        return min(seconds * length / (1 - self.validation_fraction), self.max_time / 2)

    def _refitted(self, trials: Any, design: Design, best: Any, deadline: float) -> Any:
        """Return the network to keep. A refit that is cut short, or fits the data worse, does not replace the first."""
        self.refitted_, final = False, self._trainers()[1]
        if not best.is_complete:
            warnings.warn(f"max_time={self.max_time} ended the first training, so raise it.", stacklevel=3)
        elif final is not None:
            again = trials.run(design.make, final, deadline, on_everything=True)
            if not again.is_complete:
                warnings.warn(f"max_time={self.max_time} ended the refit. The search's network is kept.", stacklevel=3)
            elif trials.score(again.network, slice(None))[2] <= trials.score(best.network, slice(None))[2]:
                self.refitted_ = True
                return again.network
        return best.network


def _as_array(data: Any) -> Any:
    return data.detach().cpu().numpy() if hasattr(data, "detach") else data


def _tensors(X: Array) -> Iterator[Any]:
    """Yield copies of a few rows at a time: torch takes no read-only, reversed or byte-swapped array."""
    import torch

    for start in range(0, len(X), _ROWS_AT_ONCE):
        yield torch.from_numpy(np.array(X[start : start + _ROWS_AT_ONCE], float, order="C"))


def _held_out(numbers: Array, fraction: float, seed: int) -> Array:
    """Mark a random share of each class, but never all of it."""
    held, order = np.zeros(len(numbers), bool), Stream(seed).at("split").generator.permutation(len(numbers))
    for number, count in enumerate(np.bincount(numbers).tolist()):
        held[order[numbers[order] == number][: min(max(1, round(fraction * count)), count - 1)]] = True
    if not held.any():
        raise ValueError("Each class has only 1 sample, which leaves none to compare networks on.")
    return held
