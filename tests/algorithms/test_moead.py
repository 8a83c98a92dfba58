import numpy as np
import pytest

import eckity_like as ek


def line(size=30, **keywords):
    scores = ek.BatchEvaluator(lambda x: np.column_stack([x, 1 - x]))
    return ek.Subpopulation(scores, ek.GAFloatVectorCreator(1), population_size=size, **keywords)


@pytest.mark.parametrize(
    ("name", "value"), [("n_neighbors", 1), ("neighbor_mating", 1.5), ("max_replacements", 0), ("n_neighbors", 2.5)]
)
def test_bad_parameters_are_refused_by_name(name, value):
    with pytest.raises(ValueError, match=f"MOEAD: {name} must be"):
        ek.MOEAD(line(), **{name: value}).start()


def test_what_it_cannot_use_is_refused():
    with pytest.raises(ValueError, match="selection_methods must be left out"):
        ek.MOEAD(line(selection_methods=[ek.TournamentSelection()])).start()
    with pytest.raises(ValueError, match="population_size must be 2, one for each"):
        ek.MOEAD(line(), reference_directions=np.eye(2)).start()


def test_a_generation_is_scored_in_one_call():
    calls = []
    subpopulation = line()
    subpopulation.evaluator = ek.BatchEvaluator(lambda x: calls.append(len(x)) or np.column_stack([x, 1 - x]))
    ek.MOEAD(subpopulation, max_generation=5, noisy=False).evolve()
    assert len(calls) == 6


@pytest.mark.parametrize(("chance", "near"), [(1, True), (0, False)])
def test_mates_are_neighbours(chance, near):
    gaps = []

    class Watch(ek.GeneticOperator):
        def apply(self, individuals):
            gaps.append(np.ptp([individual.vector for individual in individuals]))
            return individuals

    seeds = np.linspace(0, 1, 31)[:, None].tolist()
    subpopulation = line(31, individuals=seeds, operators_sequence=[Watch(arity=3)])
    ek.MOEAD(subpopulation, n_neighbors=3, neighbor_mating=chance, max_generation=3, random_seed=0).evolve()
    assert (max(gaps) < 0.07) == near


@pytest.mark.parametrize("limit", [1, 3])
def test_a_child_takes_at_most_max_replacements_places(limit):
    subpopulation = ek.Subpopulation(None, ek.GAFloatVectorCreator(9), population_size=10)
    algorithm = ek.MOEAD(subpopulation, max_replacements=limit, noisy=False, random_seed=0)
    algorithm.tell([(1, 1)] * len(algorithm.ask()))
    algorithm.tell([(0, 0)] + [(2, 2)] * (len(algorithm.ask()) - 1))
    assert [individual.get_pure_fitness() for individual in subpopulation.individuals].count((0, 0)) == limit
