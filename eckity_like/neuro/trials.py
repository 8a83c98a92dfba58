"""Training and scoring candidate networks: each once, from one seed, and within a budget."""

import copy
import math
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch

from eckity_like.core import clock
from eckity_like.core.streams import Stream, borrowed_globals

# Costs beyond any error rate: of a network whose outputs are not finite, and of one that may not be trained.
DIVERGED, REFUSED = 2.0, 3.0
_ROWS_AT_ONCE = 256


class OutOfTime(BaseException):
    """Ends a training. It is no Exception, so that a user's trainer does not catch it by accident."""


@dataclass
class Trial:
    """A trained network, and how it did on the validation samples."""

    network: Any
    accuracy: float
    loss: float
    # The error rate, plus less than one sample's worth for the loss, which so breaks ties.
    cost: float
    seconds: float
    is_complete: bool


@contextmanager
def seeded(seed: int, purpose: str, device: Any) -> Iterator[None]:
    """Seed torch, ``random`` and ``numpy.random``, and hand the caller's states back afterwards."""
    on_cpu = device.type == "cpu"
    devices = range(0 if on_cpu else torch.get_device_module(device.type).device_count())
    with borrowed_globals(), torch.random.fork_rng(devices, device_type=device.type):
        number = int(Stream(seed).at(purpose, seed_globals=True).generator.integers(2**63))
        (torch.default_generator if on_cpu else torch).manual_seed(number)
        yield


def logits_of(network: Any, X: Any) -> Any:
    """Run a network in evaluation mode, a few rows at a time, and return its outputs on the CPU."""
    network.eval()
    with torch.no_grad():
        return torch.cat([network(rows).cpu() for rows in X.split(_ROWS_AT_ONCE)])


class Trials:
    """One fit's data on its device, and the costs of the networks that it has trained, by their keys."""

    def __init__(self, X: Any, y: Any, is_validation: Any, n_classes: int, seed: int, device: Any) -> None:
        self.n_classes, self.seed, self.device = n_classes, seed, device
        # Training rows first, so that both parts are views of one tensor.
        order = torch.argsort(is_validation.byte(), stable=True)
        self.X, self.y = X[order].to(device), y[order].to(device)
        self.n_training = int((~is_validation).sum())
        self.shape = tuple(X.shape[1:])
        self.costs: dict[Hashable, float] = {}

    def build(self, make: Callable[[], Any]) -> Any:
        """Return a new network on the device, after checking that it gives a logit for each class."""
        with seeded(self.seed, "weights", self.device):
            network = make()
            if not isinstance(network, torch.nn.Module):
                raise TypeError(f"network must return a torch.nn.Module, not {type(network).__name__}.")
            # A factory may build on layers of the user's, which must stay as they are.
            network = copy.deepcopy(network).to(self.device).eval()
            try:
                with torch.no_grad():
                    result = network(self.X[:2].clone())
            except Exception as error:
                error.add_note(f"The network was given {self.X.dtype} samples of the shape {self.shape}.")
                raise
        got = tuple(result.shape) if torch.is_tensor(result) else type(result).__name__
        if got != (2, self.n_classes):
            raise ValueError(
                f"The network must give a logit for each of the {self.n_classes} classes: "
                f"for 2 samples the shape {(2, self.n_classes)}, not {got}."
            )
        return network

    def run(self, make: Callable[[], Any], trainer: Any, deadline: float, on_everything: bool = False) -> Trial:
        """Train a new network, until the deadline at most, and score it on the validation samples."""

        def watch(*_: Any) -> None:
            if clock.now() > deadline:
                raise OutOfTime

        started, network, is_complete = clock.now(), self.build(make), True
        rows = slice(None if on_everything else self.n_training)
        try:
            # As a hook, the deadline holds in any trainer.
            with network.register_forward_pre_hook(watch), seeded(self.seed, "train", self.device), torch.enable_grad():
                returned = trainer(network.train(), self.X[rows], self.y[rows])
            if isinstance(returned, torch.nn.Module) and returned is not network:
                raise TypeError("trainer must train the network that it is given, in place, and returned another.")
        except OutOfTime:
            is_complete = False
        network.zero_grad()
        return Trial(network, *self.score(network, slice(self.n_training, None)), clock.now() - started, is_complete)

    def score(self, network: Any, rows: slice) -> tuple[float, float, float]:
        """Return the accuracy, the cross-entropy and the cost on some rows."""
        with seeded(self.seed, "score", self.device):
            logits, y = logits_of(network, self.X[rows].clone()).double(), self.y[rows].cpu()
        loss = float(torch.nn.functional.cross_entropy(logits, y))
        if not math.isfinite(loss):
            return math.nan, math.nan, DIVERGED
        errors = int((logits.argmax(1) != y).sum())
        return 1 - errors / len(y), loss, (errors + loss / (1 + loss)) / len(y)
