"""The training loop that the searches for networks share."""

import math
from collections.abc import Callable
from typing import Any

from sklearn.base import BaseEstimator

from eckity_like.core.checks import check_callable, check_integer, check_number, refuse
from eckity_like.core.extras import import_extra

_WARM_UP = 0.15
_SAMPLES_FOR_STATISTICS = 512


class NetworkTrainer(BaseEstimator):
    """Trains a classifier in place, on shuffled batches. Any function ``trainer(network, X, y)`` can replace it.

    The learning rate rises for the first 15% of the steps and then falls to zero, so the last epoch is the one to keep.

    Parameters
    ----------
    epochs : int, default=10
        The passes over the data.
    batch_size : int, default=64
        The samples in a step. Batches are evened out, so that none is left with one sample.
    learning_rate : float, default=0.01
        The highest rate.
    optimizer : callable, optional
        Called as ``optimizer(parameters, lr=learning_rate)``. By default ``torch.optim.Adam``.
    loss : callable, optional
        Called as ``loss(logits, class_numbers)``. By default the cross-entropy.
    augment : callable, optional
        Takes a batch of standardised inputs, and returns the batch to train on.
    """

    def __init__(
        self,
        epochs: int = 10,
        batch_size: int = 64,
        learning_rate: float = 0.01,
        optimizer: Callable[..., Any] | None = None,
        loss: Callable[[Any, Any], Any] | None = None,
        augment: Callable[[Any], Any] | None = None,
    ) -> None:
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.optimizer = optimizer
        self.loss = loss
        self.augment = augment

    def check_parameters(self) -> None:
        """Refuse wrong parameters."""
        check_integer(self, "epochs")
        check_integer(self, "batch_size", 2)
        check_number(self, "learning_rate", 0)
        if self.learning_rate == 0:
            refuse(self, "learning_rate", "positive", 0)
        check_callable(self, "optimizer", "loss", "augment")

    def __call__(self, network: Any, X: Any, y: Any) -> None:
        """Train ``network`` on the tensor ``X`` and the class numbers ``y``, which are on its device."""
        torch = import_extra("torch", "torch", "NetworkTrainer")
        self.check_parameters()
        n_batches = max(1, min(math.ceil(len(X) / self.batch_size), len(X) // 2))
        n_steps = n_batches * self.epochs
        optimizer = (self.optimizer or torch.optim.Adam)(network.parameters(), lr=self.learning_rate)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min(1, (step + 1) / (_WARM_UP * n_steps), (1 - step / n_steps) / (1 - _WARM_UP))
        )
        loss = torch.nn.functional.cross_entropy if self.loss is None else self.loss
        network.train()
        for _ in range(self.epochs):
            batches = torch.randperm(len(X)).to(X.device).tensor_split(n_batches)
            for rows in batches:
                optimizer.zero_grad()
                loss(network(X[rows] if self.augment is None else self.augment(X[rows])), y[rows]).backward()
                optimizer.step()
                schedule.step()
        # After a short training, batch normalisation's running statistics still describe earlier weights.
        sample = batches[: math.ceil(_SAMPLES_FOR_STATISTICS / self.batch_size)]
        torch.optim.swa_utils.update_bn((X[rows] for rows in sample), network)
