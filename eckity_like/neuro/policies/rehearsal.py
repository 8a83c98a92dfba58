"""A few steps in an environment before a run, to name what it does against Gymnasium's rules."""

import reprlib
import traceback
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from eckity_like.core.arrays import Array, as_floats
from eckity_like.neuro.policies.spaces import Space

_STEPS = 3
# Among a few discrete starts, two may agree by chance.
_SEEDS = (0, 1, 2)
_RESULTS = {"reset": ("observation", "info"), "step": ("observation", "reward", "terminated", "truncated", "info")}
_REPAIRS = {
    "reset": "Define it as reset(self, *, seed=None, options=None), and end it with: return observation, {}",
    "step": "In place of the older Gym's done, return terminated and truncated.",
}


def rehearse(env: Any, observations: Space, actions: Space, width: int | None) -> None:
    """Refuse an environment whose results do not fit, and warn if a seed does not fix them.

    ``width`` is the number of members of a vector environment.
    """
    batch = (width,) if width else ()

    def opening(seed: int) -> Iterator[Array]:
        seen, _ = _call("reset", lambda: env.reset(seed=seed))
        yield _observation("reset", seen, observations, batch)
        for _ in range(_STEPS):
            seen, reward, terminated, truncated, _info = _call("step", lambda: env.step(action()))
            if (rewards := as_floats(reward)) is None or rewards.size != (width or 1):
                raise ValueError(f"The environment's step must give one number as reward, not {reprlib.repr(reward)}.")
            yield np.append(_observation("step", seen, observations, batch), rewards)
            if np.any(terminated) or np.any(truncated):
                return

    def action() -> Any:
        chosen = actions.actions(np.tile(actions.centre, (width or 1, 1)))
        return chosen if width else chosen.item() if actions.discrete else chosen[0]

    for seed in _SEEDS if observations.discrete else _SEEDS[:1]:
        first, second = (np.concatenate(list(opening(seed))) for _ in range(2))
        if first.shape != second.shape or not np.allclose(first, second, equal_nan=True):
            warnings.warn(
                f"Two episodes differed after reset(seed={seed}), so random_seed will not fix the result. In reset, "
                "call super().reset(seed=seed) and restore all state, and draw only from self.np_random.",
                stacklevel=1,
            )
            return


def _call(name: str, call: Callable[[], Any]) -> Any:
    wanted = f"The environment's {name} must return ({', '.join(_RESULTS[name])})"
    try:
        result = call()
    except (TypeError, ValueError) as error:
        # A wrapper takes the result apart before we see it. Errors of the environment's own code stay as they are.
        *_, (frame, _line) = traceback.walk_tb(error.__traceback__)
        is_outside = frame.f_globals.get("__name__", "").startswith(("gymnasium.", __name__))
        if is_outside and ("unpack" in str(error) or (name == "reset" and "unexpected keyword" in str(error))):
            raise ValueError(f"{wanted}, but calling it failed: {error}. {_REPAIRS[name]}") from error
        raise
    if not isinstance(result, (tuple, list)) or len(result) != len(_RESULTS[name]):
        raise ValueError(f"{wanted}, not {reprlib.repr(result)}. {_REPAIRS[name]}")
    return result


def _observation(name: str, seen: Any, space: Space, batch: tuple[int, ...]) -> Array:
    """Return a flat copy of an observation, if it fits. A box's bounds are often loose, and are not held to."""
    values, shape = as_floats(seen), (*batch, *space.shape)
    # Axes of length 1 do no harm in a box.
    if values is None or (values.shape != shape and (space.discrete or values.squeeze().shape != _squeezed(shape))):
        raise ValueError(
            f"The environment's {name} gave the observation {reprlib.repr(seen)}, but its observation_space calls for "
            f"numbers of shape {shape}. Change one to fit the other."
        )
    return space.rows(values.reshape(-1, *space.shape)).flatten()


def _squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(length for length in shape if length != 1)
