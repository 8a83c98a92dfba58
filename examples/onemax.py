"""OneMax: evolve a string of 100 bits until all are ones."""

import eckity_like as ek

LENGTH = 100

ones = ek.Subpopulation(lambda ind: sum(ind.vector), ek.GABitStringVectorCreator(LENGTH), higher_is_better=True)
solved = ek.ThresholdFromTargetTerminationChecker(optimal=LENGTH)

if __name__ == "__main__":
    algo = ek.SimpleEvolution(ones, termination_checker=solved, random_seed=0).evolve()
    print(f"Solved in generation {algo.final_generation_}, after {algo.n_evaluations_} evaluations.")
    assert algo.execute() == [1] * LENGTH
