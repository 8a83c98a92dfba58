import pytest
from overrides import override

import eckity_like as ek


def test_hooks_without_annotations_may_be_marked_as_overrides():
    class Never(ek.ThresholdFromTargetTerminationChecker):
        @override
        def should_terminate(self, population, best_individual, gen_number):
            return False

    class Blank(ek.Creator):
        @override
        def create_individuals(self, n_individuals, higher_is_better):
            return []

    assert Never.should_terminate.__override__
    assert Blank.create_individuals.__override__


def test_hooks_may_name_the_class_that_they_get():
    class Ones(ek.SimpleIndividualEvaluator):
        @override
        def evaluate_individual(self, individual: ek.BitStringVector) -> float:
            return sum(individual.vector)

    assert Ones.evaluate_individual.__override__


def test_a_misspelt_hook_is_still_caught():
    with pytest.raises(TypeError, match="No super class method"):

        class Ones(ek.SimpleIndividualEvaluator):
            @override
            def evaluate_individuals(self, individual):
                return 0
