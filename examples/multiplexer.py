"""Strongly typed GP: evolve an 11-bit multiplexer, whose three address bits choose one of eight data bits.

Address bits and data bits have types of their own, so no tree ever branches on data or returns an address.
"""

import itertools
from typing import NewType

import numpy as np

import eckity_like as ek

Address = NewType("Address", np.ndarray)
Data = NewType("Data", np.ndarray)


def choose(condition: Address, if_set: Data, if_clear: Data) -> Data:
    return Data(np.where(condition, if_set, if_clear))


def both(first: Address, second: Address) -> Address:
    return Address(first & second)


def invert(bit: Address) -> Address:
    return Address(~bit)


terminals = {f"a{i}": Address for i in range(3)} | {f"d{i}": Data for i in range(8)}
cases = np.array(list(itertools.product([False, True], repeat=len(terminals))))
inputs = dict(zip(terminals, cases.T.copy(), strict=True))
expected = cases[np.arange(len(cases)), 3 + cases[:, :3] @ [4, 2, 1]]


def mistakes(tree):
    # One call computes all 2,048 cases. Lexicase selection then favours trees that master some address.
    wrong = tree.execute(**inputs) != expected
    return ek.Evaluation(wrong.sum(), case_errors=wrong.reshape(8, -1).sum(axis=1))


creator = ek.HalfCreator(function_set=[choose, both, invert], terminal_set=terminals, root_type=Data, max_size=60)
algo = ek.SimpleEvolution(
    ek.Subpopulation(mistakes, creator, selection_methods=[ek.LexicaseSelection()]),
    termination_checker=ek.ThresholdFromTargetTerminationChecker(optimal=0),
    max_generation=200,
    random_seed=0,
)
algo.evolve()

print(f"Generation {algo.final_generation_}, {algo.best_of_run_.get_pure_fitness():.0f} mistakes:")
print(algo.best_of_run_)
assert (algo.execute(**inputs) == expected).all()
