"""Sorting networks against the inputs that they get wrong, after Hillis (1990).

A network never sees all 256 inputs in one game. A second population looks for the few that it still fails on.
"""

import itertools

import numpy as np

import eckity_like as ek

WIRES, COMPARATORS, INPUTS_PER_TESTER = 8, 36, 8
PAIRS = np.array(list(itertools.combinations(range(WIRES), 2)))


def sorts(networks, inputs):
    """Tell for each network and each row of zeros and ones whether it comes out in order."""
    wires, rows = np.tile(inputs.T.astype(bool), (len(networks), 1, 1)), np.arange(len(networks))
    for upper, lower in PAIRS[networks].transpose(1, 2, 0):
        a, b = wires[rows, upper], wires[rows, lower]
        wires[rows, upper], wires[rows, lower] = a & b, a | b
    return (wires[:, :-1] <= wires[:, 1:]).all(axis=1)


def play(networks, testers):
    """Return the share of each tester's inputs that each network sorts. The tester gets its negative."""
    return sorts(networks, testers.reshape(-1, WIRES)).reshape(len(networks), len(testers), -1).mean(axis=2)


if __name__ == "__main__":
    match = ek.MatchEvaluator(play, batch=True, higher_is_better=True)
    networks = ek.Subpopulation(match, ek.GAIntVectorCreator(COMPARATORS, bounds=(0, len(PAIRS) - 1)))
    testers = ek.Subpopulation(match, ek.GABitStringVectorCreator(WIRES * INPUTS_PER_TESTER), population_size=50)
    algo = ek.CompetitiveCoevolution([networks, testers], max_generation=200, random_seed=0).evolve()

    # A network that sorts every list of zeros and ones sorts every list.
    everything = np.array(list(itertools.product([0, 1], repeat=WIRES)))
    finalists = np.array([one.vector for one in [algo.best_of_run_, *networks.individuals]])
    sorted_counts = sorts(finalists, everything).sum(axis=1)
    print("Comparators:", PAIRS[finalists[sorted_counts.argmax()]].tolist())
    print(f"It sorts {sorted_counts.max()} of {len(everything)} inputs")
    assert sorted_counts.max() == len(everything)
