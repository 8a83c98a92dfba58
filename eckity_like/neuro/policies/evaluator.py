"""The mean return in a Gymnasium environment as a fitness."""

import math
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array, as_floats
from eckity_like.core.checkpoint.setup import name_of
from eckity_like.core.checks import check_callable, check_integer, refuse
from eckity_like.core.component import bad_result
from eckity_like.core.fitness import Evaluation, copying_answers
from eckity_like.core.recipe import Recipe
from eckity_like.core.streams import common_seed
from eckity_like.neuro.parameters.base import WeightEvaluator
from eckity_like.neuro.parameters.evaluator import module_network
from eckity_like.neuro.parameters.genome import check_bounds
from eckity_like.neuro.policies.arena import Arena, Episodes
from eckity_like.neuro.policies.policy import GAIN, ModulePolicy, Perceptron, Policy

# Enough plain environments to share the cost of the network, and few enough to leave work for several workers.
_EPISODES_PER_CALL = 16
# A larger observation, such as an image, is no behaviour that a distance could compare.
_LARGEST_BEHAVIOUR = 1000


class GymEvaluator(WeightEvaluator):
    """Scores a vector of weights by the mean return of its policy in a Gymnasium environment.

    Each generation plays new episodes. Its leader then challenges ``best_of_run_`` on ``confirm_episodes``
    others, so the result is the policy that is best on those, and its fitness is its mean there.

    Parameters
    ----------
    env : str or callable
        An id, or a function that makes an environment or a vector environment. Observations and
        actions must be ``Box`` or ``Discrete``.
    hidden : int or sequence of int, optional
        The widths of the tanh layers; ``()`` gives a linear policy. By default one layer of 8, or none for
        discrete observations.
    module : torch.nn.Module, optional
        A network to use instead. It takes a batch of observations, and returns for each the action, or a
        number for each discrete choice.
    episodes : int, optional
        How many are averaged into a score. By default 2, or 8 in a vector environment.
    confirm_episodes : int, default=100
        How many decide ``best_of_run_``, rounded up to a multiple of ``episodes``.
    max_steps : int, optional
        Ends longer episodes. By default the environment's time limit does or, if it has none, 1,000 steps.
    solved_at : float, optional
        The mean return that ends a run which was given no limit. By default the ``reward_threshold``
        of an id, unless ``max_steps`` is given.
    behaviour : callable, optional
        Takes an episode's final observation and returns a few numbers, by default the observation's own.
        Their mean over the episodes is the individual's behaviour.
    bounds : (low, high), optional
        For every weight. By default ``30 / sqrt(fan-in)`` either side of zero.
    device : str or torch.device, optional
        Where copies of ``module`` live. By default where it does.
    rows_per_call : int, optional
        How many individuals a worker plays at a time. By default 16 episodes' worth, or in a vector
        environment as many as a batch evaluator gets.

    Examples
    --------
    >>> import eckity_like as ek
    >>> cart = GymEvaluator("CartPole-v1")
    >>> algo = ek.SimpleEvolution(ek.Subpopulation(cart), random_seed=0).evolve()
    >>> bool(cart.play(algo.best_of_run_, random_seed=1).mean() >= 475)
    True
    """

    higher_is_better = True
    _built_from = ("env", "hidden", "module", "bounds", "device")
    _arena: Arena

    def __init__(
        self,
        env: str | Callable[[], Any],
        hidden: int | Sequence[int] | None = None,
        *,
        module: Any = None,
        episodes: int | None = None,
        confirm_episodes: int = 100,
        max_steps: int | None = None,
        solved_at: float | None = None,
        behaviour: Callable[[Any], Any] | None = None,
        bounds: tuple[float, float] | None = None,
        device: Any = None,
        rows_per_call: int | None = None,
    ) -> None:
        self.env = env
        self.hidden = hidden
        self.module = module
        self.episodes = episodes
        self.confirm_episodes = confirm_episodes
        self.max_steps = max_steps
        self.solved_at = solved_at
        self.behaviour = behaviour
        self.bounds = bounds
        self.device = device
        self.rows_per_call = rows_per_call

    def policy(self, individual: Any) -> Policy:
        """Return the `Policy` of an individual, such as ``best_of_run_``, or of a list of weights."""
        return Policy(self._network, self._weights_of(individual))

    def fitted_module(self, individual: Any) -> Any:
        """Return a new copy of ``module``, in evaluation mode, with the parameters of ``individual``."""
        if self.module is None:
            raise ValueError("This GymEvaluator was given no module. Call policy(individual) instead.")
        return self._network.network.fitted(self._weights_of(individual))

    def play(self, individual: Any, episodes: int = 100, random_seed: int | None = None) -> Array:
        """Return the returns of an individual or a `Policy` in so many new episodes."""
        if isinstance(episodes, bool) or not isinstance(episodes, Integral) or int(episodes) < 1:
            refuse(self, "episodes", "an integer of at least 1", episodes)
        seeds = np.random.default_rng(random_seed).integers(2**31, size=(1, episodes))
        return self._play(self._weights_of(individual)[None], seeds).returns

    @override
    def evaluate_batch(self, genomes: Any) -> Any:
        matrix, common = self._network.matrix_of(genomes), common_seed()
        seeds = self.rng.integers(2**31, size=(len(matrix), self._n_episodes))
        if common is not None and not self._arena.vectorised:
            seeds[:] = np.random.default_rng(common).integers(2**31, size=self._n_episodes)
        played = self._play(matrix, seeds)
        behaviour = self._behaviours(played.finals)
        if behaviour is not None:
            behaviour = behaviour.reshape(*seeds.shape, -1).mean(axis=1)
        return Evaluation(played.returns.reshape(seeds.shape).mean(axis=1), behaviour=behaviour)

    @override
    def default_recipe(self) -> Recipe:
        return Recipe(population_size=48, generations=100)

    @override
    def start_run(self) -> None:
        check_integer(self, "episodes", optional=True)
        check_integer(self, "confirm_episodes")
        check_callable(self, "behaviour")
        super().start_run()
        check_integer(self, "max_steps", optional=True)

    @property
    def confirmations(self) -> int:  # type: ignore[override]
        """How many scores make up ``confirm_episodes``."""
        return math.ceil(self.confirm_episodes / self._n_episodes)

    @property
    def solved_at(self) -> float | None:
        """The mean return that ends a run which was given no limit."""
        is_default = self._given_solved_at is None and self.max_steps is None
        return self._ready_arena().threshold if is_default else self._given_solved_at

    @solved_at.setter
    def solved_at(self, value: float | None) -> None:
        self._given_solved_at = value

    @property
    def rows_per_call(self) -> int | None:
        """The most individuals that play at a time."""
        if self._given_rows_per_call is not None or self._ready_arena().vectorised:
            return self._given_rows_per_call
        return math.ceil(_EPISODES_PER_CALL / self._n_episodes)

    @rows_per_call.setter
    def rows_per_call(self, value: int | None) -> None:
        self._given_rows_per_call = value

    @property
    def _task_label(self) -> str:
        env = self.env if isinstance(self.env, str) else name_of(self.env)
        settings = self._n_episodes, self.confirm_episodes, self.max_steps
        return "({}, episodes={}, confirm_episodes={}, max_steps={})".format(env, *settings)

    @property
    def _n_episodes(self) -> int:
        return self.episodes or (8 if self._ready_arena().vectorised else 2)

    def _ready_arena(self) -> Arena:
        _ = self._network
        return self._arena

    def _weights_of(self, individual: Any) -> Array:
        return self._network.weights_of(individual.weights if isinstance(individual, Policy) else individual)

    def _play(self, matrix: Array, seeds: Array) -> Episodes:
        """Play each row of weights once for each seed in its row."""
        owners = np.repeat(np.arange(len(matrix)), seeds.shape[1])
        with self._network.acting(matrix, seeds.item(0)) as act:
            return self._arena.play(act, owners, seeds.ravel(), self.max_steps)

    def _behaviours(self, finals: list[Any]) -> Array | None:
        if self.behaviour is None:
            space = self._arena.observations
            return space.rows(finals) if space.size <= _LARGEST_BEHAVIOUR else None
        results = list(map(copying_answers(self.behaviour), finals))
        if (values := as_floats(results)) is None:
            raise bad_result(self, "behaviour", "equally many numbers for each observation", repr(results[0]))
        return values

    @override
    def _build_network(self) -> Any:
        if self.module is not None and self.hidden is not None:
            refuse(self, "hidden", "left out where there is a module", self.hidden)
        if self.module is None and self.device is not None:
            refuse(self, "device", "left out where there is no module", self.device)
        self._arena = arena = Arena(self)
        if self.module is not None:
            return ModulePolicy(arena.observations, module_network(self, GAIN), arena.actions)
        hidden: Any = (() if arena.observations.discrete else 8) if self.hidden is None else self.hidden
        widths = list(hidden) if isinstance(hidden, (list, tuple, np.ndarray)) else [hidden]
        if not all(isinstance(width, Integral) and not isinstance(width, bool) and int(width) > 0 for width in widths):
            refuse(self, "hidden", "a positive width or a list of them (a torch network goes in module=)", hidden)
        return Perceptron(arena.observations, list(map(int, widths)), arena.actions, check_bounds(self))
