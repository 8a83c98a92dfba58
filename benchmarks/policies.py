"""Policies for Gymnasium's classic tasks under defaults, beside a plain pycma or DEAP loop over one environment.

The peers evolve the same network within the same bounds, with two episodes to a score. Each result is then played
for 100 fresh episodes in plain Gymnasium. Seconds are CPU time, with the episodes that confirm a result.

    python benchmarks/policies.py --envs CartPole-v1 --seeds 10
    python benchmarks/policies.py --envs Acrobot-v1 MountainCar-v0 MountainCarContinuous-v0 Pendulum-v1 --seeds 3
"""

import argparse
import random
import statistics
import time

from timing import header, row

# isort: split
import gymnasium as gym
import numpy as np

import eckity_like as ek

# Where there is no reward_threshold to stop at: the episodes of the search, as in SimpleEvolution's default run.
EPISODES = 9600


class Plain:
    """A network of 8 tanh units, played one step at a time."""

    def __init__(self, name):
        self.env = gym.make(name, disable_env_checker=True)
        observations, self.actions = self.env.observation_space, self.env.action_space
        self.discrete = isinstance(self.actions, gym.spaces.Discrete)
        self.n_in, self.n_out = observations.shape[0], int(self.actions.n) if self.discrete else self.actions.shape[0]
        bounded = np.isfinite(observations.high)
        low, high = np.where(bounded, observations.low, -1.0), np.where(bounded, observations.high, 1.0)
        self.centre, self.radius = (high + low) / 2, (high - low) / 2
        self.limits = np.array(ek.GymEvaluator(name).default_creator().bounds)[:, 1]
        self.episodes = 0

    def policy(self, genes):
        weights = np.asarray(genes)
        split = (self.n_in + 1) * 8
        first, last = weights[:split].reshape(-1, 8), weights[split:].reshape(9, -1)
        w1, w2, b2 = first[:-1] / self.radius[:, None], last[:-1], last[-1]
        b1 = first[-1] - self.centre @ w1

        def act(observation):
            output = np.tanh(observation @ w1 + b1) @ w2 + b2
            return int(output.argmax()) if self.discrete else (output.clip(-1, 1) * self.actions.high)

        return act

    def returns(self, act, seeds):
        totals = []
        for seed in seeds:
            observation, total, over = self.env.reset(seed=int(seed))[0], 0.0, False
            while not over:
                observation, reward, terminated, truncated, _ = self.env.step(act(observation))
                total, over = total + reward, terminated or truncated
            totals.append(total)
        return np.array(totals)

    def scores(self, points, rng):
        """Score a generation, given in units of the bounds, on the same two episodes."""
        seeds = rng.integers(2**31, size=2)
        self.episodes += 2 * len(points)
        return [self.returns(self.policy(np.clip(x, -1, 1) * self.limits), seeds).mean() for x in points]

    def is_over(self, best):
        """Stop at the budget, or once the leader averages the threshold over 10 episodes and then over 100."""
        goal, act = self.env.spec.reward_threshold, self.policy(np.clip(best, -1, 1) * self.limits)
        self.result = act
        solved = goal is not None and all(self.returns(act, range(n)).mean() >= goal for n in (10, 100))
        return solved or self.episodes >= EPISODES


def pycma(name, seed):
    import cma

    plain, rng = Plain(name), np.random.default_rng(seed)
    search = cma.CMAEvolutionStrategy(rng.uniform(-1, 1, len(plain.limits)), 0.4, {"seed": seed + 1, "verbose": -9})
    while True:
        points = search.ask()
        scores = plain.scores(points, rng)
        search.tell(points, [-score for score in scores])
        if plain.is_over(points[np.argmax(scores)]):
            return plain.result


def deap(name, seed):
    from deap import algorithms, base, creator, tools

    if not hasattr(creator, "Weights"):
        creator.create("Return", base.Fitness, weights=(1.0,))
        creator.create("Weights", list, fitness=creator.Return)
    random.seed(seed)
    plain, rng, toolbox = Plain(name), np.random.default_rng(seed), base.Toolbox()
    toolbox.register("mate", tools.cxUniform, indpb=0.5)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.1, indpb=1)
    population = [creator.Weights(genes) for genes in rng.uniform(-1, 1, (48, len(plain.limits))).tolist()]
    while True:
        for individual, score in zip(population, plain.scores(population, rng), strict=True):
            individual.fitness.values = (score,)
        (best,) = tools.selBest(population, 1)
        if plain.is_over(best):
            return plain.result
        population = [best, *algorithms.varAnd(tools.selTournament(population, 47, 4), toolbox, 0.9, 1.0)]


def ours(algorithm):
    def evolve(name, seed):
        evaluator = ek.GymEvaluator(name)
        algo = algorithm(ek.Subpopulation(evaluator), random_seed=seed).start()
        # A limit would turn off the stop at the threshold, so the budget is kept here.
        while not algo.finished and algo.n_evaluations_ < EPISODES // 2:
            algo.evaluate(algo.ask())
            algo.tell()
        return evaluator.policy(algo.best_of_run_)

    return evolve


METHODS = {name: ours(getattr(ek, name)) for name in ("SimpleEvolution", "CMAES", "NaturalES")}
METHODS |= {"pycma": pycma, "DEAP": deap}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--envs", nargs="+", default=["CartPole-v1"])
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=list(METHODS))
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    ek.CMAES(ek.Subpopulation(ek.Sphere(2)), max_generation=2).evolve()  # the kernels load here
    header("Environment", "Method", "Median return", "Worst", "Solved", "Median seconds", "Most seconds")
    for name in options.envs:
        plain = Plain(name)
        for method in options.methods:
            seconds, means = [], []
            for seed in range(100, 100 + options.seeds):
                started = time.process_time()
                policy = METHODS[method](name, seed)
                seconds.append(time.process_time() - started)
                means.append(plain.returns(policy, range(10**6, 10**6 + 100)).mean())
            goal = plain.env.spec.reward_threshold
            solved = "" if goal is None else f"{sum(mean >= goal for mean in means)} of {len(means)}"
            returns = f"{statistics.median(means):.1f}", f"{min(means):.1f}"
            row(name, method, *returns, solved, statistics.median(seconds), max(seconds))
