import numpy as np
import pytest

import eckity_like as ek


def ones(**parameters):
    usual = {"evaluator": lambda one: sum(one.vector), "creators": ek.GABitStringVectorCreator(30)}
    return ek.Subpopulation(**{**usual, "population_size": 10, "higher_is_better": True, **parameters})


def evolved(subpopulation, generations=1, on_init=None):
    algorithm = ek.SimpleEvolution(subpopulation, max_generation=generations, random_seed=0)
    if on_init:
        algorithm.register("init", lambda *_: on_init(subpopulation))
    return algorithm.evolve()


def constant(gene, bounds=(0, 9)):
    return ek.GAIntVectorCreator(1, lambda one, index: gene, bounds)


EDITS = {
    "gene list": lambda sub: sub.individuals[3].set_vector([1] * 30),
    "in place": lambda sub: sub.individuals[3].vector.__setitem__(slice(None), [1] * 30),
    "the worst": lambda sub: sub.get_worst_individual().set_vector([1] * 30),
    "replaced": lambda sub: sub.individuals.__setitem__(0, ek.BitStringVector(vector=[1] * 30)),
    "appended": lambda sub: sub.individuals.append(ek.BitStringVector(vector=[1] * 30)),
    "assigned": lambda sub: setattr(sub, "individuals", (ek.BitStringVector(vector=[1] * 30),)),
}


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_an_edit_between_generations_takes_effect(edit):
    sub = ones()
    assert evolved(sub, on_init=edit).best_of_run_.get_pure_fitness() == 30
    assert len(sub.individuals) == 10
    assert all(one.get_pure_fitness() == sum(one.vector) for one in sub.individuals)


def test_looking_and_sorting_cost_no_evaluations():
    def look(sub):
        sub.individuals.sort(key=ek.Individual.get_pure_fitness)

    looked, plain = evolved(ones(operators_sequence=[]), on_init=look), evolved(ones(operators_sequence=[]))
    assert looked.n_evaluations_ == plain.n_evaluations_


def test_an_invalid_edit_is_refused():
    with pytest.raises(ValueError, match=r"subpopulation.individuals is invalid: gene 2, 5"):
        evolved(ones(), on_init=lambda sub: sub.individuals[0].set_cell_value(2, 5))


def test_one_parent_chosen_twice_gives_separate_children():
    evolved(sub := ones(operators_sequence=[], selection_methods=ek.ElitismSelection(1)))
    first, second, *_ = sub.individuals
    first.vector[0] ^= 1
    assert first.vector != second.vector


def test_best_worst_and_average_pass_over_failures():
    scores = [np.nan, 1, 2, 6]
    sub = ones(evaluator=lambda one: scores[one.vector[0]], creators=constant(0), individuals=[[0], [1], [2], [3]])
    evolved(sub, 0)
    assert (sub.get_best_individual().vector, sub.get_worst_individual().vector) == ([3], [0])
    assert sub.get_average_fitness() == pytest.approx(3)
    assert sub.get_best_individual() is sub.individuals[3]


def test_creators_share_the_places_that_seeds_leave():
    seed = ek.IntVector(ek.SimpleFitness(99), vector=[7])
    evolved(sub := ones(creators=[constant(1), constant(2)], pcr=[0.25, 0.75], individuals=[seed, [8]]), 0)
    assert [one.get_pure_fitness() for one in sub.individuals] == [7, 8, 1, 1, 2, 2, 2, 2, 2, 2]
    assert seed.get_pure_fitness() == 99


def test_seeds_can_stand_in_for_a_creator():
    seeds = [ek.BitStringVector(vector=[0, 0])]
    sub = ones(creators=None, individuals=seeds, operators_sequence=[ek.BitStringVectorFlipMutation()])
    assert evolved(sub, 3).execute() == [1, 1]


def test_selections_are_mixed_by_weight():
    class Row(ek.SelectionMethod):
        def __init__(self, row):
            self.row = row

        def select_indices(self, batch, count):
            return np.full(count, self.row)

    mixed = {"selection_methods": [(Row(0), 3), (Row(1), 1)], "operators_sequence": [], "elitism_rate": 0}
    sub = ones(creators=ek.GABitStringVectorCreator(1), individuals=[[0], [1]], population_size=2000, **mixed)
    assert evolved(sub).history_["mean"][1] == pytest.approx(0.25, abs=0.03)


@pytest.mark.parametrize(("rate", "n_elite"), [(0, 0), (0.001, 1), (0.3, 3), (1, 10)])
def test_n_elite(rate, n_elite):
    assert ones(elitism_rate=rate).n_elite == n_elite


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"evaluator": 3}, "evaluator must"),
        ({"evaluator": ek.SimpleIndividualEvaluator}, "evaluator must be an instance"),
        ({"creators": None}, "needs a creator"),
        ({"creators": None, "individuals": []}, "needs a creator"),
        ({"creators": None, "individuals": [[0, 1]]}, "must be Individual objects"),
        ({"creators": ek.GAVectorCreator}, "creators must be given an instance"),
        ({"creators": [constant(1, (0, 1)), constant(5)]}, "first one's rules"),
        ({"pcr": [0.5, 0.5]}, "pcr must"),
        ({"operators_sequence": [print]}, "operators_sequence must"),
        ({"operators_sequence": iter([])}, "operators_sequence must"),
        ({"selection_methods": []}, "selection_methods must"),
        ({"selection_methods": [(ek.RankSelection(), -1)]}, "selection_methods must"),
        ({"selection_methods": [ek.UniformCrossover()]}, "selection_methods must"),
        ({"elitism_rate": 5}, "elitism_rate must"),
        ({"population_size": 2.5}, "population_size must"),
        ({"individuals": [[0] * 30] * 11}, "population_size must be at least the 11"),
        ({"higher_is_better": "yes"}, "higher_is_better must"),
    ],
)
def test_wrong_parameters_are_named_at_the_start(parameters, message):
    with pytest.raises(ValueError, match=message):
        evolved(ones(**parameters), 0)
