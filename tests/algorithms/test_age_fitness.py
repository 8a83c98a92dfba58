import numpy as np
import pytest

import eckity_like as ek


def sphere(size=12):
    evaluator = ek.BatchEvaluator(lambda x: (x**2).sum(axis=1))
    return ek.Subpopulation(evaluator, ek.GAFloatVectorCreator(3, bounds=(-2, 2)), population_size=size)


def ages(subpopulation):
    return [individual.fitness.details["age"] for individual in subpopulation.individuals]


class Born(ek.Individual):
    """Carries the generation in which its oldest ancestor was made."""

    def __init__(self, born, value):
        self.born, self.value = born, value


class Dated(ek.Creator):
    generation = 0

    def create_individuals(self, n_individuals, higher_is_better):
        return [Born(self.generation, self.rng.random()) for _ in range(n_individuals)]


class Mate(ek.GeneticOperator):
    def apply(self, individuals):
        return [Born(min(one.born for one in individuals), one.value * self.rng.random() * 2) for one in individuals]


def test_an_age_is_that_of_the_oldest_ancestor():
    creator = Dated()
    subpopulation = ek.Subpopulation(lambda one: one.value, creator, None, [Mate(1, arity=2)], population_size=15)
    breeder = ek.AgeFitnessParetoBreeder(7, n_newcomers=2)
    algorithm = ek.SimpleEvolution(subpopulation, breeder=breeder, max_generation=9, random_seed=0)
    for event in ("init", "after_generation"):
        algorithm.register(event, lambda *_: setattr(creator, "generation", algorithm.generation_num + 1))
    algorithm.evolve()
    assert ages(subpopulation) == [9 - one.born for one in subpopulation.individuals]
    assert len(set(ages(subpopulation))) > 2


def test_no_survivor_is_dominated_by_one_that_died():
    class Watched(ek.AgeFitnessParetoBreeder):
        def choose_survivors(self, subpopulation, contenders):
            everyone = set(zip(self._waiting[0], contenders.costs, strict=True))
            survivors = super().choose_survivors(subpopulation, contenders)
            kept = set(zip(survivors.details["age"], survivors.costs, strict=True))
            assert len(survivors) == len(kept) == 12
            assert not any(a <= b and f <= g for a, f in everyone - kept for b, g in kept)
            assert survivors.costs.min() == contenders.costs.min()
            return survivors

    ek.SimpleEvolution(sphere(), breeder=Watched(), max_generation=15, random_seed=0).evolve()


@pytest.mark.parametrize("stop", [{"max_generation": 4}, {"max_evaluations": 50}])
def test_ages_survive_a_checkpoint(tmp_path, stop):
    def run(resume=False, **options):
        both = [sphere(), sphere(7)]
        ek.SimpleEvolution(both, breeder=ek.AgeFitnessParetoBreeder(), random_seed=1, **options).evolve(resume)
        return [(ages(one), [individual.vector for individual in one.individuals]) for one in both]

    run(checkpoint=tmp_path / "run", **stop)
    assert run(True, checkpoint=tmp_path / "run", max_generation=9) == run(max_generation=9)


def test_failures_go_first_however_young():
    subpopulation = sphere()
    subpopulation.evaluator = ek.BatchEvaluator(lambda x: np.where(x[:, 0] > 0, np.nan, x[:, 1]))
    ek.SimpleEvolution(subpopulation, breeder=ek.AgeFitnessParetoBreeder(), max_generation=10, random_seed=0).evolve()
    assert not subpopulation.batch.failed().any()


def test_it_needs_a_newcomer():
    with pytest.raises(ValueError, match="n_newcomers must be an integer of at least 1"):
        ek.SimpleEvolution(sphere(), breeder=ek.AgeFitnessParetoBreeder(n_newcomers=0)).evolve()
