"""Genes that are users' own objects."""

import random

import pytest

import eckity_like as ek


@pytest.mark.parametrize("options", [{}, {"max_workers": 2}, {"cache_size": 100}], ids=str)
def test_choices_stay_the_original_objects(options, tmp_path):
    class Nurse:
        pass

    nurses = [Nurse() for _ in range(5)]
    wages = {nurse: wage for wage, nurse in enumerate(nurses)}
    for generations in (2, 15):
        creator = ek.GAVectorCreator(4, lambda roster, day: random.choice(nurses))
        rosters = ek.Subpopulation(lambda roster: sum(wages[n] for n in roster.vector), creator, population_size=40)
        algorithm = ek.SimpleEvolution(
            rosters, max_generation=generations, random_seed=0, checkpoint=tmp_path / "run", **options
        ).evolve(resume=True)
    assert algorithm.execute() == [nurses[0]] * 4


def test_fresh_objects_are_copied_with_their_vector():
    class Gene:
        value = 0

    (vector,) = ek.GAVectorCreator(3, lambda vector, index: Gene()).create_individuals(1, False)
    vector.clone().vector[0].value = 1
    assert vector.vector[0].value == 0
