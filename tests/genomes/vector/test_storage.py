import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import eckity_like as ek
from eckity_like.core.genomes import pack

GENES = st.integers(-2, 300) | st.integers() | st.floats(allow_nan=False) | st.booleans() | st.text(max_size=2)


def evolved(creator, fitness=lambda one: sum(one.vector), **parameters):
    subpopulation = ek.Subpopulation(fitness, creator, population_size=10, **parameters)
    ek.SimpleEvolution(subpopulation, max_generation=4, random_seed=0).evolve()
    return subpopulation.individuals


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.lists(GENES, max_size=2), min_size=2, max_size=4))
def test_any_genes_come_back_as_they_went_in(rows):
    vectors = [ek.Vector(vector=row) for row in rows]
    joined = pack(vectors[:1]).concatenate([pack(vectors[1:])])
    assert repr([vector.vector for vector in joined]) == repr(rows)


@pytest.mark.parametrize(
    ("creator", "dtype"), [(ek.GABitStringVectorCreator(3), np.int64), (ek.GAFloatVectorCreator(3), np.float64)]
)
def test_batch_functions_get_a_wide_read_only_matrix(creator, dtype):
    seen = set()
    evolved(creator, ek.BatchEvaluator(lambda x: seen.add((x.dtype.type, x.flags.writeable)) or x.sum(axis=1)))
    assert seen == {(dtype, False)}


def test_a_subclass_and_its_attributes_survive_built_in_operators():
    class Named(ek.FloatVector):
        def __init__(self, fitness, length, bounds):
            super().__init__(fitness, length, np.array(bounds))
            self.notes = {"names": ["x"]}

    first, *others = evolved(ek.GAVectorCreator(3, bounds=(0, 2), vector_type=Named))
    first.notes["names"].append("y")
    assert {(type(one), *one.notes["names"], *one.bounds) for one in others} == {(Named, "x", 0, 2)}


def test_what_an_evaluator_does_to_a_vector_is_kept():
    def repair(one):
        one.vector[0] = 0
        one.total = sum(one.vector)
        return one.total

    for one in evolved(ek.GAIntVectorCreator(4, bounds=(0, 9)), repair):
        assert one.vector[0] == 0
        assert one.total == sum(one.vector) == one.get_pure_fitness()


def test_mutable_genes_are_never_shared():
    class Grow(ek.GeneticOperator):
        def apply(self, individuals):
            individuals[0].vector[0].append(1)
            return individuals

    creator = ek.GAVectorCreator(1, lambda one, index: [])
    vectors = evolved(creator, lambda one: 0, operators_sequence=[Grow()], elitism_rate=0)
    assert [one.vector for one in vectors] == [[[1, 1, 1, 1]]] * 10


def test_a_hook_may_leave_an_array_in_place_of_the_list():
    class Complement(ek.GeneticOperator):
        def apply(self, individuals):
            individuals[0].vector = 1 - np.array(individuals[0].vector)
            return individuals

    vectors = evolved(ek.GABitStringVectorCreator(4), operators_sequence=[Complement(0.5)])
    assert {(type(one.vector), type(one.vector[0])) for one in vectors} == {(list, int)}


def test_state_that_a_vector_could_not_keep_is_refused():
    class Slotted(ek.IntVector):
        __slots__ = ("tag",)

    looped = type("Looped", (ek.IntVector,), {})(vector=[1])
    looped.count = looped.size
    for vector in (Slotted(vector=[1]), looped):
        with pytest.raises(TypeError, match=f"{type(vector).__name__} has __slots__, or an attribute"):
            pack([vector])
