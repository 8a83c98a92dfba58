"""Tune a controller on a noisy simulation that sometimes fails: in two processes, stopped and then resumed.

The result is the same as that of one uninterrupted run with no workers.
"""

import random
import tempfile
import warnings
from pathlib import Path

import eckity_like as ek


def tracking_error(individual):
    """Steer a mass to position 1 through gusts of wind, with the gains of a PID controller."""
    proportional, integral, derivative = individual.vector
    position = speed = error_sum = cost = 0.0
    for _ in range(200):
        error = 1 - position
        error_sum += 0.05 * error
        force = proportional * error + integral * error_sum - derivative * speed
        speed += 0.05 * (force + random.gauss(-1, 1))
        position += 0.05 * speed
        cost += 0.05 * (error**2 + 0.001 * force**2)
        if abs(position) > 10:
            raise OverflowError("the controller is unstable")
    return cost


def tuner(**options):
    gains = ek.Subpopulation(tracking_error, ek.GAFloatVectorCreator(3, bounds=(0, 50)), population_size=40)
    return ek.SimpleEvolution(gains, random_seed=0, repeats=2, on_error="worst", **options)


def main():
    warnings.filterwarnings("ignore", "An evaluation failed")  # unstable gains are expected here
    with tempfile.TemporaryDirectory() as folder:
        options = {"max_workers": 2, "checkpoint": Path(folder) / "gains.ckpt"}
        # With no file yet, resume=True starts. A job script can therefore run the same line every time.
        tuner(max_generation=8, **options).evolve(resume=True)
        resumed = tuner(max_generation=20, **options).evolve(resume=True)

    history = resumed.history_
    print(history.iloc[::4].to_string(index=False))
    print("Gains:", [round(gain, 1) for gain in resumed.execute()])
    print(f"Noisy: {resumed.noisy_}. Failed simulations: {history.n_failed.sum()}.")

    assert history.equals(tuner(max_generation=20).evolve().history_)
    assert resumed.noisy_ and history.n_failed.sum() > 0
    assert history["mean"].iloc[-1] < history["mean"].iloc[0] / 2


if __name__ == "__main__":
    main()
