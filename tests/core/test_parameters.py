import copy
import threading

import numpy as np
import pytest

import eckity_like as ek


def algorithm(**parameters):
    bits = ek.Subpopulation(lambda one: sum(one.vector), ek.GABitStringVectorCreator(8), **parameters)
    return ek.SimpleEvolution(bits, max_generation=1, random_seed=0)


def test_every_nested_parameter_can_be_read_and_set():
    algo = algorithm(operators_sequence=[ek.UniformCrossover()], selection_methods=[(ek.RankSelection(), 1)])
    settings = {
        "population__population_size": 6,
        "population__creators__length": 3,
        "population__operators_sequence__0__probability": 0.25,
        "population__selection_methods__0__0__pressure": 1.5,
        "population__selection_methods__0__1": 2,
        "breeder__n_offspring": 4,
        "breeder": ek.MuPlusLambdaBreeder(),
    }
    assert settings.items() <= algo.set_params(**settings).get_params().items()
    assert [one.size() for one in algo.evolve().population.sub_populations[0].individuals] == [3] * 6


def test_default_operators_and_selection_can_be_tuned():
    settings = {
        "population__operators_sequence__1__probability": 0.25,
        "population__selection_methods__0__tournament_size": 2,
    }
    algo = algorithm().set_params(**settings).__sklearn_clone__()
    assert settings.items() <= algo.get_params().items()
    assert "selection_methods__0__tournament_size=2" in repr(algo)
    sub = algo.evolve().population.sub_populations[0]
    assert [operator.probability for operator in sub.get_operators_sequence()] == [0.9, 0.25]
    assert sub.get_selection_methods()[0][0].tournament_size == 2
    sub.set_params(operators_sequence=None)
    algo.evolve()
    assert sub.get_operators_sequence()[1].probability == 0.9


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("population_size", "Try: population__population_size"),
        ("population__creators__lenght", "no parameter 'lenght'. Try: length"),
        ("population__operators_sequence__5__probability", "operators_sequence__1__probability"),
        ("population__selection_methods__0__size", "TournamentSelection has no parameter 'size'"),
        ("population__operators_sequence__0__probability", "UniformCrossover: probability must"),
    ],
)
def test_wrong_settings_are_refused(path, message):
    with pytest.raises(ValueError, match=message):
        algorithm().set_params(**{path: 7}).evolve()


def test_every_component_reports_the_arguments_that_rebuild_it():
    bases = (ek.GAVectorCreator, ek.SelectionMethod, ek.VectorNPointMutation, ek.Breeder, ek.MinimalPrintStatistics)
    classes = [cls for cls in map(ek.__getattr__, ek.__all__) if isinstance(cls, type) and issubclass(cls, bases)]
    assert len(classes) > 25
    for cls in set(classes) - {ek.ElitismSelection}:
        assert repr(cls(**cls().get_params())) == f"{cls.__name__}()"


def test_reprs_show_what_differs_from_the_defaults():
    class Scorer(ek.SimpleIndividualEvaluator):
        def __init__(self, data, unkept=0):
            self.data = data

    assert repr(ek.VectorKPointsCrossover(0.5, k=2)) == "VectorKPointsCrossover(probability=0.5, k=2)"
    assert repr(ek.Subpopulation(Scorer(np.zeros((90, 3))))) == "Subpopulation(evaluator=Scorer(data=<ndarray 90 x 3>))"


def test_a_copy_skips_the_constructor_and_shares_what_cannot_be_copied():
    class Scorer(ek.SimpleIndividualEvaluator):
        built = 0

        def __init__(self):
            Scorer.built += 1
            self.lock, self.seen = threading.Lock(), []

    twin = copy.deepcopy(scorer := Scorer())
    assert Scorer.built == 1
    assert twin.lock is scorer.lock
    assert twin.seen is not scorer.seen
