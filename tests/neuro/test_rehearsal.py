"""Environments that break Gymnasium's rules."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

import eckity_like as ek

pytestmark = pytest.mark.filterwarnings("error")
FORMS = {
    "plain": lambda make: make,
    "wrapped": lambda make: lambda: gym.wrappers.TimeLimit(make(), 9),
    "vector": lambda make: lambda: gym.vector.SyncVectorEnv([make] * 2),
}
any_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


class Drift(gym.Env):
    observation_space, action_space = Box(0, 1, (3,)), Box(1, 2, ())

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.random(3), {}

    def step(self, action):
        return self.np_random.random(3), 1.0, False, False, {}


def play(form=FORMS["plain"], **changes):
    evaluator = ek.GymEvaluator(form(type("Changed", (Drift,), changes)), max_steps=9)
    return evaluator.play([0] * evaluator.n_weights, 1, random_seed=0).tolist()


@any_form
def test_an_ignored_seed_gets_a_warning(form):
    assert play(form) == [9]
    for reset in (lambda env, **_: Drift.reset(env), lambda env, **_: (np.zeros(3), {})):
        with pytest.warns(UserWarning, match=r"super\(\).reset\(seed=seed\)"):
            play(form, reset=reset)


@any_form
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"reset": lambda env, **_: np.zeros(3)}, r"reset must return \(observation, info\)"),
        ({"reset": lambda env: (np.zeros(3), {})}, "seed=None"),
        ({"step": lambda env, action: (np.zeros(3), 0, False, {})}, "step must return .* terminated and truncated"),
    ],
)
def test_the_older_interface_is_named(form, changes, message):
    with pytest.raises(ValueError, match=message):
        play(form, **changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"observation_space": Box(0, 1, (2,))}, "reset gave .* observation_space"),
        ({"observation_space": Discrete(3)}, "reset gave .* observation_space"),
        ({"observation_space": Discrete(3), "reset": lambda env, **_: (3, {})}, "observation_space runs from 0 to 2"),
        ({"step": lambda env, action: (None, 0, True, False, {})}, "step gave .* observation_space"),
        ({"step": lambda env, action: (np.zeros(3), None, True, False, {})}, "one number as reward"),
        ({"step": lambda env, action: [b for a, b in [(1, 2, 3)]]}, "^too many values to unpack"),
    ],
)
def test_what_does_not_fit_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        play(**changes)
