"""Networks that choose actions, for one individual or for a whole population at once."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array, read_only
from eckity_like.neuro.parameters.genome import Network, weight_limit
from eckity_like.neuro.policies.spaces import Space

# Given observations and, in rising order, the individual that each belongs to, it returns their actions.
Actor: TypeAlias = Callable[[Any, Array], Array]

# Control takes sharp switches, on observations that may fill little of their bounds, and so large weights.
GAIN = 30


class PolicyNetwork(Network):
    """A network from the observations of one space to the actions of another."""

    observations: Space
    actions: Space

    @abstractmethod
    def actor(self, matrix: Array) -> Actor:
        """Return the actor of the individuals whose weights are the rows of ``matrix``."""

    def acting(self, matrix: Array, seed: int | None = None) -> AbstractContextManager[Actor]:
        """Lend such an actor for a while, which may be cheaper. ``seed`` fixes whatever it draws."""
        return nullcontext(self.actor(matrix))

    @override
    def execute(self, weights: Array, /, observation: Any) -> Any:
        with self.acting(weights[None]) as act:
            return self.respond(act, observation)

    def respond(self, act: Actor, observation: Any) -> Any:
        """Return one individual's action for an observation, or its actions for a batch of them."""
        is_one = self.observations.check_observations(observation)
        batch = [observation] if is_one else observation
        actions = act(batch, np.zeros(len(batch), int))
        return actions if not is_one else actions.item() if self.actions.discrete else actions[0]


class Perceptron(PolicyNetwork):
    """Layers of tanh units and a linear output, which see bounded observations and actions as from -1 to 1.

    The genes are each layer's matrix in turn, with a row for each input and a last row of biases.
    """

    def __init__(
        self, observations: Space, hidden: Sequence[int], actions: Space, bounds: tuple[float, float] | None
    ) -> None:
        self.observations, self.actions = observations, actions
        self.shapes = list(pairwise([observations.size, *hidden, actions.size]))
        self.bounds = []
        for index, (n_inputs, n_outputs) in enumerate(self.shapes):
            # Only one of a discrete observation's inputs is on at a time.
            one_hot = observations.discrete and not index
            limit = weight_limit(1 if one_hot else n_inputs, GAIN)
            self.bounds += [bounds or (-limit, limit)] * (n_inputs * n_outputs)
            self.bounds += [bounds or (-limit / 2, limit / 2)] * n_outputs

    @override
    def first_scales(self, count: int, rng: np.random.Generator) -> Array:
        scales, (n_inputs, width) = super().first_scales(count, rng), self.shapes[0]
        # Bounds say little of how much an input varies, so each individual heeds a few and plays down the rest.
        if not self.observations.discrete:
            heed = np.exp(rng.uniform(np.log(0.003), 0, (count, n_inputs + 1)))
            scales[:, : (n_inputs + 1) * width] = np.repeat(heed / heed.max(axis=1, keepdims=True), width, axis=1)
        # A large bias would pick one action whatever is observed.
        scales[:, -self.actions.size :] *= 0.1
        return scales

    @override
    def actor(self, matrix: Array) -> Actor:
        ends = np.cumsum([(n_inputs + 1) * n_outputs for n_inputs, n_outputs in self.shapes])
        parts = zip(np.split(matrix, ends[:-1], axis=1), self.shapes, strict=True)
        layers = [part.reshape(len(matrix), -1, n_outputs).copy() for part, (_, n_outputs) in parts]
        # The scaling is folded into the outer layers, where it costs nothing per step.
        first, last = layers[0], layers[-1]
        first[:, :-1] /= self.observations.radius[:, None]
        first[:, -1] -= (first[:, :-1] * self.observations.centre[:, None]).sum(axis=1)
        last *= self.actions.radius
        last[:, -1] += self.actions.centre
        latest, gathered = None, []

        def act(observations: Any, owners: Array) -> Array:
            nonlocal latest, gathered
            if owners is not latest:
                chosen = owners if len(matrix) > 1 else slice(None)
                latest, gathered = owners, [(layer[chosen, :-1], layer[chosen, -1:]) for layer in layers]
            values = self.observations.rows(observations)[:, None]
            for depth, (weights, biases) in enumerate(gathered):
                values = (np.tanh(values) if depth else values) @ weights + biases
            return self.actions.actions(values[:, 0])

        return act


class ModulePolicy(PolicyNetwork):
    """A PyTorch module, which takes a batch of observations as they are and returns a row for each."""

    def __init__(self, observations: Space, network: Any, actions: Space) -> None:
        self.observations, self.network, self.actions = observations, network, actions
        self.bounds, self.start = network.bounds, network.start
        # A module that does not fit is refused now, and not in the midst of an episode.
        blank = np.full(2, observations.first) if observations.discrete else np.zeros((2, *observations.shape))
        try:
            with self.acting(network.start[None], 0) as act:
                act(blank, np.zeros(2, int))
        except RuntimeError as error:
            shape = self._inputs(blank).shape
            raise ValueError(f"The module failed on 2 observations, as a tensor of shape {shape}: {error}") from error

    @override
    def actor(self, matrix: Array) -> Actor:
        return self._actor_of(list(map(self.network.fitted, matrix)))

    @contextmanager
    @override
    def acting(self, matrix: Array, seed: int | None = None) -> Iterator[Actor]:
        with self.network.loaded(matrix) as modules, nullcontext() if seed is None else self.network.seeded(seed):
            yield self._actor_of(modules)

    def _actor_of(self, modules: list[Any]) -> Actor:
        def act(observations: Any, owners: Array) -> Array:
            inputs, rows = self._inputs(observations), np.empty((len(owners), self.actions.size))
            for start, end in pairwise([0, *(np.flatnonzero(np.diff(owners)) + 1).tolist(), len(owners)]):
                outputs = self.network.outputs(modules[owners[start]], inputs[start:end])
                if outputs.shape[:1] != (end - start,) or outputs.size != rows[start:end].size:
                    raise ValueError(
                        f"The module must return {self.actions.size} numbers for each of {end - start} observations, "
                        f"as the action space needs, not shape {outputs.shape}."
                    )
                rows[start:end] = outputs.reshape(end - start, -1)
            return self.actions.actions(rows)

        return act

    def _inputs(self, observations: Any) -> Array:
        rows = self.observations.rows(observations)
        return rows if self.observations.discrete else rows.reshape(len(rows), *(self.observations.shape or (1,)))


class Policy:
    """A function from an observation to an action, as `GymEvaluator.policy` returns it. It can be pickled.

    Given a batch of observations, as from a vector environment, it returns an array of actions.

    Attributes
    ----------
    weights : ndarray
        The genes of its individual, read-only.
    """

    def __init__(self, network: PolicyNetwork, weights: Array) -> None:
        self._network = network
        self.weights = read_only(weights)
        self._act = network.actor(weights[None])

    def __call__(self, observation: Any) -> Any:
        """Return the action for an observation."""
        return self._network.respond(self._act, observation)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._network, self.weights)

    def __repr__(self) -> str:
        return f"<Policy of {len(self.weights):,} weights>"
