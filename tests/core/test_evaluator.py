from fractions import Fraction

import numpy as np
import pytest

import eckity_like as ek


def evolved(evaluator, generations=5, **parameters):
    bits = ek.Subpopulation(evaluator, ek.GABitStringVectorCreator(8), population_size=20, **parameters)
    return ek.SimpleEvolution(bits, max_generation=generations, random_seed=0).evolve()


class Single(ek.SimpleIndividualEvaluator):
    def evaluate_individual(self, individual):
        return sum(individual.vector)


class Batched(ek.SimpleIndividualEvaluator):
    def evaluate_batch(self, genomes):
        return genomes.matrix.sum(axis=1)


@pytest.mark.parametrize("base", [Single, Batched])
def test_the_most_derived_hook_wins_and_super_works(base):
    class OneMore(base):
        def evaluate_individual(self, individual):
            return super().evaluate_individual(individual) + 1

    class TenMore(base):
        def evaluate_batch(self, genomes):
            return super().evaluate_batch(genomes) + 10

    plain, one_more, ten_more = (evolved(cls()).history_["mean"].to_numpy() for cls in (base, OneMore, TenMore))
    assert one_more == pytest.approx(plain + 1)
    assert ten_more == pytest.approx(plain + 10)


@pytest.mark.parametrize("form", [int, np.float32, Fraction, np.array, lambda n: (n,), ek.Evaluation])
def test_any_real_number_is_a_fitness(form):
    assert evolved(lambda one: form(sum(one.vector))).history_.equals(evolved(Single()).history_)


def test_an_evaluator_that_also_assigns_the_fitness_does_no_harm():
    def assigning(one):
        one.fitness = sum(one.vector)
        return one.fitness

    assert evolved(assigning).history_.equals(evolved(Single()).history_)


@pytest.mark.parametrize("result", [None, "3", 1j, {}, 10**400, ek.Evaluation(1, "a"), ek.Evaluation(1, None, [])])
def test_wrong_results_name_the_class_and_the_hook(result):
    class Mine(ek.SimpleIndividualEvaluator):
        def evaluate_individual(self, individual):
            return result

    with pytest.raises(TypeError, match=r"Mine.evaluate_individual\(\) must return"):
        evolved(Mine())


def test_a_batch_function_that_forgets_the_axis_is_named():
    with pytest.raises(TypeError, match=r"BatchEvaluator.evaluate_batch\(\) must return 20 numbers"):
        evolved(ek.BatchEvaluator(np.sum))


def test_an_exception_says_which_individual_caused_it():
    with pytest.raises(ZeroDivisionError) as caught:
        evolved(lambda one: 1 / one.vector[0])
    assert "BitStringVector([0," in caught.value.__notes__[0]


def test_details_reach_the_individual():
    best = evolved(lambda one: ek.Evaluation(sum(one.vector), details={"head": one.vector[:2]})).best_of_run_
    assert best.fitness.details["head"].tolist() == best.vector[:2]


def test_the_direction_is_stated_once():
    ones = ek.BatchEvaluator(lambda x: x.sum(axis=1), higher_is_better=True)
    assert evolved(ones).execute() == [1] * 8
    with pytest.raises(ValueError, match="higher_is_better=False, but higher is better"):
        evolved(ones, higher_is_better=False)


@pytest.mark.parametrize(
    ("evaluator", "width"),
    [
        (lambda one: ek.Evaluation(0.0, behaviour=one.vector[0]), 1),
        (lambda one: ek.Evaluation(0.0, behaviour=one.vector[:2]), 2),
        (ek.BatchEvaluator(lambda x: ek.Evaluation(x.sum(axis=1), behaviour=x[:, 0])), 1),
    ],
)
def test_a_behaviour_is_a_row_for_each_individual(evaluator, width):
    floats = ek.Subpopulation(evaluator, ek.GAFloatVectorCreator(3), population_size=6)
    ek.SimpleEvolution(floats, max_generation=2, random_seed=0).evolve()
    assert floats.batch.details["behaviour"].tolist() == [one.vector[:width] for one in floats.individuals]


@pytest.mark.parametrize("kind", [list, np.array])
def test_a_function_may_fill_and_return_the_same_array_each_time(kind):
    buffer = kind([0.0, 0.0])

    def head(one):
        buffer[:] = one.vector[:2]
        return buffer

    def evaluate(one):
        return ek.Evaluation(head(one), behaviour=buffer, case_errors=buffer, details={"mine": buffer})

    def repair(one):
        return head(one)

    creator = ek.GAFloatVectorCreator(2, bounds=(-1, 1))
    for evaluator in (head, evaluate):
        floats = ek.Subpopulation(evaluator, creator, None, [ek.Repair(repair)], population_size=8, constraints=head)
        ek.NSGA2Evolution(floats, max_generation=1, random_seed=0).evolve()
        genes, details = np.array([one.vector for one in floats.individuals]), floats.batch.details.copy()
        assert len(np.unique(genes, axis=0)) > 2
        assert details.pop("violation").tolist() == genes.clip(0).sum(axis=1).tolist()
        assert all(np.array_equal(values, genes) for values in (floats.batch.objectives, *details.values()))
