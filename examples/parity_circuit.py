"""Cartesian GP: evolve a circuit of and, or, nand and nor gates that tells whether four bits have even parity.

No gate alone brings the answer nearer, so the search spends most of its time drifting among equally good circuits.
"""

import itertools

import numpy as np

import eckity_like as ek

bits = np.array(list(itertools.product([0.0, 1.0], repeat=4)))
even = bits.sum(axis=1) % 2 == 0

# Outputs are 0 or 1, so the mean squared error is the share of the 16 cases that are wrong.
evaluator = ek.RegressionEvaluator(bits, even, linear_scaling=False)
creator = ek.CGPCreator(columns=300, function_set=["and", "or", "nand", "nor"], terminal_set=["a", "b", "c", "d"])
algo = ek.OnePlusLambda(
    ek.Subpopulation(evaluator, creator),
    termination_checker=ek.ThresholdFromTargetTerminationChecker(optimal=0),
    max_generation=200_000,
    random_seed=0,
)
circuit = algo.evolve().best_of_run_

print(f"{circuit.size()} gates, after {algo.n_evaluations_} evaluations:")
print(circuit.listing())
assert (circuit.execute(bits) == even).all()
