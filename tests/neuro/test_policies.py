import pickle
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import eckity_like as ek


class Countdown(gym.Env):
    """It lasts 2 to 6 steps by its seed, pays the action, and refuses a step after its end."""

    observation_space, action_space = Box(0, 10, (2,)), Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = np.array([0, self.np_random.integers(2, 7)], np.float32)
        return self.state, {}

    def step(self, action):
        assert self.action_space.contains(action) and self.state[0] < self.state[1]
        self.state[0] += 1
        return self.state, action, bool(self.state[0] == self.state[1]), False, {}


class Endless(gym.Env):
    def __init__(self, observations=None, actions=None):
        self.observation_space, self.action_space = observations or Discrete(2), actions or Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.observation_space.sample(), 1.0, False, False, {}


def always(action):
    """The weights of a linear policy for Countdown."""
    return [0.0] * 6 + [float(action == choice) for choice in (-1, 0, 1)]


def scored(evaluator, vectors):
    return evaluator.evaluate_batch(ek.Batch.from_individuals([ek.FloatVector(vector=v) for v in vectors]).genomes)


def plain_return(env, policy, seed):
    observation, total, over = env.reset(seed=seed)[0], 0.0, False
    while not over:
        observation, reward, terminated, truncated, _ = env.step(policy(observation))
        total, over = total + reward, terminated or truncated
    return total


def short_run(algorithm=ek.SimpleEvolution, env="Pendulum-v1", **options):
    evaluator = ek.GymEvaluator(env, 3, max_steps=12, confirm_episodes=8, episodes=2, rows_per_call=3)
    return algorithm(ek.Subpopulation(evaluator, population_size=8), random_seed=1, **options)


@pytest.mark.parametrize("algorithm", [ek.SimpleEvolution, ek.CMAES, ek.NaturalES])
def test_cartpole_is_solved_under_defaults(algorithm):
    cart = ek.GymEvaluator("CartPole-v1")
    algo = algorithm(ek.Subpopulation(cart), random_seed=0).evolve()
    assert algo.stop_reason_ == "converged" and algo.noisy_
    assert cart.play(algo.best_of_run_, random_seed=0).mean() >= 475
    policy = pickle.loads(pickle.dumps(cart.policy(algo.best_of_run_)))
    assert np.mean([plain_return(gym.make("CartPole-v1"), policy, seed) for seed in range(3)]) > 400
    observations = np.random.default_rng(0).normal(0, 0.1, (20, 4))
    assert policy(observations).tolist() == [algo.execute(list(row)) for row in observations]


def test_returns_equal_those_of_a_plain_loop():
    evaluator = ek.GymEvaluator("MountainCar-v0", (3, 2))
    weights = np.random.default_rng(0).normal(0, 0.01, evaluator.n_weights)
    weights[[3, 9, 17, 19]] = 300, 3, -5, 5  # push the way that the car rolls
    seeds, env = np.random.default_rng(5).integers(2**31, size=6).tolist(), gym.make("MountainCar-v0")
    expected = [plain_return(env, evaluator.policy(weights), seed) for seed in seeds]
    assert evaluator.play(weights, 6, random_seed=5).tolist() == expected and len(set(expected)) > 1


def test_the_network_is_the_one_described():
    evaluator = ek.GymEvaluator(partial(Endless, Box(2, 6, (2,)), Box(-10, 30, (1,))), hidden=2)
    weights = np.random.default_rng(0).normal(0, 0.3, 9)
    hidden = np.tanh(np.array([-0.5, 1]) @ weights[:4].reshape(2, 2) + weights[4:6])
    assert evaluator.policy(weights)([3, 6]) == pytest.approx(10 + 20 * (hidden @ weights[6:8] + weights[8]))


@pytest.mark.parametrize("mode", [None, *AutoresetMode])
def test_only_the_first_episode_counts_in_every_autoreset_mode(mode):
    make = Countdown if mode is None else lambda: SyncVectorEnv([Countdown] * 4, autoreset_mode=mode)
    actions = np.array([1, -1, 0, 1, -1, 1, 1, -1, 0] * 4)
    result = scored(ek.GymEvaluator(make, (), episodes=1), map(always, actions))
    steps, lengths = result.behaviour.T
    assert (steps == lengths).all() and len(set(lengths)) > 1
    assert (result.fitness == actions * lengths).all()


def test_a_generation_plays_the_same_episodes_and_the_next_one_others():
    evaluator = ek.GymEvaluator(Countdown, episodes=5, confirm_episodes=5, behaviour=lambda last: last[1])
    algo = ek.SimpleEvolution(sub := ek.Subpopulation(evaluator, population_size=12), max_generation=5, random_seed=0)
    lengths = []
    algo.register("after_generation", lambda *_: lengths.append(sub.batch.details["behaviour"].copy()))
    algo.evolve()
    assert np.shape(lengths) == (5, 12, 1) and not np.ptp(lengths, axis=1).any() and np.ptp(lengths)


@pytest.mark.parametrize("observations", [Discrete(3, start=5), Box(0, 9, (2, 3), np.uint8), Box(-np.inf, np.inf, ())])
@pytest.mark.parametrize(
    "actions", [Discrete(4, start=2), Box(-0.1, 0.3, (2, 2)), Box(0, np.inf, (1,)), Box(-2, 2, (3,), np.int32)]
)
def test_actions_lie_in_their_space(observations, actions):
    evaluator = ek.GymEvaluator(partial(Endless, observations, actions), max_steps=3, confirm_episodes=1)
    algo = ek.SimpleEvolution(ek.Subpopulation(evaluator, population_size=4), max_generation=1, random_seed=0).evolve()
    assert algo.best_of_run_.get_pure_fitness() == 3
    assert actions.contains(algo.execute(observations.sample()))


def test_discrete_observations_are_learnt():
    lake = ek.GymEvaluator(lambda: gym.make("FrozenLake-v1", desc=["SF", "HG"], is_slippery=False), solved_at=1)
    algo = ek.SimpleEvolution(ek.Subpopulation(lake), random_seed=0).evolve()
    assert (algo.execute(0), algo.execute(1), algo.stop_reason_) == (2, 1, "converged")
    with pytest.raises(ValueError, match="from 0 to 3"):
        algo.execute(4)


def test_an_environment_with_no_time_limit_is_cut_with_a_warning_and_one_with_a_long_limit_is_not():
    with pytest.warns(UserWarning, match="max_steps"):
        assert ek.GymEvaluator(Endless).play([0] * 6, 1).tolist() == [1000]
    assert ek.GymEvaluator(lambda: gym.wrappers.TimeLimit(Endless(), 1001)).play([0] * 6, 1).tolist() == [1001]


def test_the_registry_threshold_holds_only_for_the_registered_task():
    assert ek.GymEvaluator("MountainCar-v0").solved_at == -110
    assert ek.GymEvaluator("MountainCar-v0", max_steps=100).solved_at is None
    assert ek.GymEvaluator(lambda: gym.make("MountainCar-v0")).solved_at is None


@pytest.mark.parametrize(
    ("env", "options"),
    [
        ("Pendulum-v1", {"max_workers": 2}),
        ("Pendulum-v1", {"max_workers": 3, "executor": "thread"}),
        ("CartPole-v1", {"max_workers": 2, "executor": "thread"}),
    ],
)
def test_workers_change_nothing(env, options):
    alone, shared = (short_run(env=env, max_generation=3, **more).evolve() for more in ({}, options))
    assert shared.history_.equals(alone.history_) and shared.execute() == alone.execute()


@pytest.mark.parametrize("algorithm", [ek.SimpleEvolution, ek.CMAES])
def test_a_resumed_run_equals_a_whole_one(algorithm, tmp_path):
    whole, path = short_run(algorithm, max_generation=5).evolve(), tmp_path / "run.ckpt"
    short_run(algorithm, max_evaluations=21, checkpoint=path).evolve()
    resumed = short_run(algorithm, max_generation=5, checkpoint=path).evolve(resume=True)
    assert resumed.history_.equals(whole.history_)
    assert resumed.execute([1, 0, 0.01]) == whole.execute([1, 0, 0.01]) and resumed.execute() == whole.execute()
    other = short_run(algorithm, max_generation=6, checkpoint=path)
    other.population.sub_populations[0].evaluator.max_steps = 5
    with pytest.raises(ek.CheckpointError, match="max_steps=12"):
        other.evolve(resume=True)


def test_a_subclass_is_confirmed_by_its_own_fitness():
    class Taxed(ek.GymEvaluator):
        def evaluate_individual(self, individual):
            return super().evaluate_individual(individual) - 100

    taxed = Taxed(Countdown, (), episodes=1, confirm_episodes=20)
    sub = ek.Subpopulation(taxed, individuals=[always(1)], population_size=2)
    best = ek.SimpleEvolution(sub, max_generation=1, random_seed=0).evolve().best_of_run_
    assert best.execute([0, 3]) == 1 and set(best.fitness.details["confirmations"]) == set(range(-98, -93))


def test_execute_runs_the_policy_of_a_plain_vector_too():
    sub = ek.Subpopulation(ek.GymEvaluator(Countdown, (), confirm_episodes=2), ek.GAFloatVectorCreator(9))
    algo = ek.SimpleEvolution(sub, max_generation=0, random_seed=0).evolve()
    assert algo.execute([0, 3]) == 1 and algo.execute() == algo.best_of_run_.vector


def test_islands_exchange_policies_unless_their_spaces_differ():
    def islands(*envs):
        subs = [ek.Subpopulation(ek.GymEvaluator(env, max_steps=2), population_size=6) for env in envs]
        return ek.IslandModel(list(map(ek.SimpleEvolution, subs)), max_generation=11, random_seed=0)

    assert islands(Countdown, Countdown).evolve().best_of_run_.get_pure_fitness() == 2
    with pytest.raises(ValueError, match="same rules"):
        islands(Countdown, partial(Endless, Box(0, 99, (2,)), Discrete(3, start=-1))).start()


def test_environments_are_closed_with_their_evaluator():
    open_ones = set()

    class Tracked(Countdown):
        def __init__(self):
            open_ones.add(id(self))

        def close(self):
            open_ones.remove(id(self))

    evaluator = ek.GymEvaluator(Tracked, ())
    evaluator.play(always(1), 5)
    assert len(open_ones) == 5
    del evaluator
    assert not open_ones


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"env": partial(Endless, Dict(a=Discrete(2)))}, "FlattenObservation"),
        ({"env": partial(Endless, None, MultiDiscrete([2, 2]))}, "Box or Discrete action space"),
        ({"env": Endless()}, "function that makes"),
        ({"env": lambda one=Endless(): one}, "the same one"),  # noqa: B008
        ({"env": lambda: "CartPole-v1"}, "function that makes"),
        ({"env": lambda: gym.wrappers.NormalizeObservation(Countdown())}, "running statistics"),
        ({"hidden": [4, 0]}, "hidden"),
        ({"episodes": 0}, "episodes"),
        ({"confirm_episodes": 0}, "confirm_episodes"),
        ({"max_steps": 0}, "max_steps"),
        ({"solved_at": "yes"}, "solved_at"),
        ({"bounds": (1, -1)}, "bounds"),
        ({"device": "cpu"}, "device"),
        ({"behaviour": "final"}, "behaviour"),
    ],
)
def test_mistakes_are_refused_at_the_start(arguments, message):
    with pytest.raises(ValueError, match=message):
        ek.SimpleEvolution(ek.Subpopulation(ek.GymEvaluator(**{"env": Countdown} | arguments))).start()


def test_vectors_and_observations_that_do_not_fit_are_refused():
    evaluator = ek.GymEvaluator(Countdown, ())
    with pytest.raises(ValueError, match=r"9 weights.*Leave the creator out"):
        ek.SimpleEvolution(ek.Subpopulation(evaluator, ek.GAFloatVectorCreator(4))).evolve()
    for observation in (Countdown().reset(), [1, 2, 3]):
        with pytest.raises(ValueError, match=r"shape \(2,\)"):
            evaluator.policy(always(0))(observation)
