"""Playing many episodes in step, on a vector environment or on plain ones side by side."""

import warnings
import weakref
from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from eckity_like.core.arrays import Array
from eckity_like.core.checks import refuse
from eckity_like.core.extras import import_extra
from eckity_like.neuro.parameters.spares import Spares
from eckity_like.neuro.policies.policy import Actor
from eckity_like.neuro.policies.rehearsal import rehearse
from eckity_like.neuro.policies.spaces import Space

# For an environment that states no time limit.
_MOST_STEPS = 1000
# More plain environments than this are no faster, and may be large.
_MOST_AT_ONCE = 32


class Episodes(NamedTuple):
    """The return and the final observation of each episode, and whether we ended any before its environment did."""

    returns: Array
    finals: list[Any]
    cut: bool


class _OpenEnvironments(Spares):
    def __init__(self) -> None:
        super().__init__()
        weakref.finalize(self, _close, self.idle)


class Arena:
    """An evaluator's ``env``: what is known of it, and the copies of it that episodes are played on.

    Attributes
    ----------
    vectorised : bool
        Whether it has a vector form of its own, in which more episodes cost little more.
    threshold : float or None
        The mean return at which Gymnasium's registry calls it solved. Only an id is sure to be that very task.
    """

    def __init__(self, owner: Any) -> None:
        gym, given = _gymnasium(), owner.env
        wanted = 'an id such as "CartPole-v1", or a function that makes a new environment at each call'
        if not (isinstance(given, str) or callable(given)):
            refuse(owner, "env", wanted, given)
        try:
            env = gym.make(given, disable_env_checker=True) if isinstance(given, str) else given()
        except gym.error.UnregisteredEnv as error:
            refuse(owner, "env", f"a registered id ({error})", given)
        if not isinstance(env, (gym.Env, gym.vector.VectorEnv)):
            refuse(owner, "env", wanted, f"a function that returns {env!r}")
        self._spares = _OpenEnvironments()
        self._spares.idle.append(env)
        # A worker's registry may lack the id, so the spec goes in its place.
        self._spec = env.spec if isinstance(given, str) else None
        self._function = given
        self._width = env.num_envs if isinstance(env, gym.vector.VectorEnv) else None
        spec = self._spec
        self.vectorised = bool(self._width or (spec and spec.vector_entry_point and not spec.additional_wrappers))
        self.threshold = spec and spec.reward_threshold
        prefix = "single_" if self._width else ""
        self.observations = Space(getattr(env, f"{prefix}observation_space"), "observation", gym)
        self.actions = Space(getattr(env, f"{prefix}action_space"), "action", gym)
        self._has_time_limit = False
        for layer in _layers(env):
            self._has_time_limit |= isinstance(layer, gym.wrappers.TimeLimit)
            self._has_time_limit |= bool(getattr(layer.spec, "max_episode_steps", None))
            if getattr(layer, "update_running_mean", False):
                raise ValueError(
                    f"{type(layer).__name__} keeps running statistics, which would differ between copies of the "
                    "environment and be no part of the policy. Leave it out, or set its update_running_mean to False."
                )
        if spec is None:
            self._spares.idle.append(other := given())
            if other.unwrapped is env.unwrapped:
                refuse(owner, "env", wanted, "a function that returns the same one each time")
        rehearse(env, self.observations, self.actions, self._width)

    def play(self, act: Actor, owners: Array, seeds: Array, max_steps: int | None) -> Episodes:
        """Play an episode for each of ``owners``, from its seed. A vector environment takes one seed for many."""
        limit = max_steps or (2**62 if self._has_time_limit else _MOST_STEPS)
        size = self._width or (len(owners) if self.vectorised else _MOST_AT_ONCE)
        play = self._play_vector if self.vectorised else self._play_plain
        waves = [play(act, owners[i : i + size], seeds[i : i + size], limit) for i in range(0, len(owners), size)]
        cut = any(wave.cut for wave in waves)
        if cut and max_steps is None:
            message = f"The environment states no time limit, so episodes end after {_MOST_STEPS} steps."
            warnings.warn(f"{message} Give GymEvaluator the max_steps that you mean.", stacklevel=1)
        return Episodes(np.concatenate([w.returns for w in waves]), [one for w in waves for one in w.finals], cut)

    def _make(self) -> Any:
        return self._function() if self._spec is None else _gymnasium().make(self._spec)

    def _play_plain(self, act: Actor, owners: Array, seeds: Array, limit: int) -> Episodes:
        """Gymnasium's SyncVectorEnv would go on stepping the episodes that are over. Here they drop out."""
        with self._spares.borrow(len(owners), self._make) as envs:
            seen = [env.reset(seed=seed)[0] for env, seed in zip(envs, seeds.tolist(), strict=True)]
            returns, playing, players = [0.0] * len(envs), list(range(len(envs))), owners
            for _ in range(limit):
                actions, left = act([seen[i] for i in playing], players), []
                for i, action in zip(playing, actions.tolist() if self.actions.discrete else actions, strict=True):
                    seen[i], reward, terminated, truncated, _info = envs[i].step(action)
                    returns[i] += float(reward)
                    if not (terminated or truncated):
                        left.append(i)
                if len(left) < len(playing):
                    playing, players = left, owners[left]
                    if not playing:
                        break
            # An environment may write its next observation over this one.
            return Episodes(np.array(returns), list(np.array(seen)), bool(playing))

    def _play_vector(self, act: Actor, owners: Array, seeds: Array, limit: int) -> Episodes:
        # Some vector environments seed their members with this number, the next one, and so on.
        seed = int(np.random.SeedSequence(seeds.tolist()).generate_state(1)[0] >> 2)
        if self._width:
            with self._spares.borrow(1, self._make) as (env,):
                return _first_episodes(env, act, owners, seed, limit)
        with closing(_gymnasium().make_vec(self._spec, num_envs=len(owners))) as env:
            return _first_episodes(env, act, owners, seed, limit)


def _first_episodes(env: Any, act: Actor, owners: Array, seed: int, limit: int) -> Episodes:
    """Step a vector environment until each owner's member has ended once, whatever its way of resetting."""
    modes = _gymnasium().vector.AutoresetMode
    mode = modes(env.metadata.get("autoreset_mode", modes.NEXT_STEP))
    seen = np.asarray(env.reset(seed=seed)[0])
    # Every member needs a valid action at every step, so idle ones repeat their last.
    playing, players = np.arange(len(owners)), owners
    actions = np.resize(act(seen[playing], players), (env.num_envs, *env.single_action_space.shape))
    returns, finals = np.zeros(len(owners)), seen[playing]
    for _ in range(limit):
        seen, rewards, terminated, truncated, info = env.step(actions.copy())
        seen, ended = np.asarray(seen), np.logical_or(terminated, truncated)
        returns[playing] += np.asarray(rewards)[playing]
        over = ended[playing]
        if over.any():
            done = playing[over]
            finals[done] = [info["final_obs"][i] for i in done] if mode is modes.SAME_STEP else seen[done]
            playing, players = playing[~over], players[~over]
            if not len(playing):
                break
        if mode is modes.DISABLED and ended.any():
            seen = np.asarray(env.reset(options={"reset_mask": ended})[0])
        actions[playing] = act(seen[playing], players)
    finals[playing] = seen[playing]
    return Episodes(returns, list(finals), bool(len(playing)))


def _layers(env: Any) -> Iterator[Any]:
    """Yield an environment's wrappers and itself, and then those of a SyncVectorEnv's first member."""
    while env is not None:
        yield env
        env = vars(env).get("env") or next(iter(vars(env).get("envs", ())), None)
        if not hasattr(env, "unwrapped"):  # an environment's own attribute of that name
            return


def _gymnasium() -> Any:
    return import_extra("gymnasium", "rl", "GymEvaluator")


def _close(envs: list[Any]) -> None:
    for env in envs:
        env.close()
