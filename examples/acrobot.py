"""Swing up Gymnasium's Acrobot with a linear policy. It needs the rl extra."""

import gymnasium as gym

import eckity_like as ek

# A small search, for a quick start. GymEvaluator("Acrobot-v1") with no limit runs until the task is solved.
acrobot = ek.GymEvaluator("Acrobot-v1", hidden=(), episodes=1, confirm_episodes=20)
algo = ek.SimpleEvolution(ek.Subpopulation(acrobot, population_size=30), max_generation=3, random_seed=3).evolve()
policy = acrobot.policy(algo.best_of_run_)
print(f"Mean return in 20 new episodes: {acrobot.play(policy, 20, random_seed=0).mean():.1f}")

env = gym.make("Acrobot-v1")  # add render_mode="human" to watch
observation, _ = env.reset(seed=0)
steps, terminated, truncated = 0, False, False
while not (terminated or truncated):
    observation, _, terminated, truncated, _ = env.step(policy(observation))
    steps += 1
env.close()
print(f"The tip {'rose above' if terminated else 'was still below'} the bar after {steps} steps.")
assert terminated
