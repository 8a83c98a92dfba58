import numpy as np
import pytest

import eckity_like as ek


def test_accessors():
    vector = ek.IntVector(ek.SimpleFitness(), 4, (0, 9), np.arange(4))
    assert vector.get_vector() is vector.vector
    assert vector.execute() == vector.vector
    assert type(vector.cell_value(1)) is int
    assert vector.replace_vector_part([7, 8], 1) == [1, 2]
    vector.set_cell_value(0, 5)
    vector.add_cell(6)
    assert vector.get_vector_part(0, 3) == [5, 7, 8]
    assert (vector.size(), vector.length, vector.get_bounds()) == (5, 5, (0, 9))
    assert repr(vector) == "IntVector([5, 7, 8, 3, 6])"


def test_a_plain_vector_takes_its_bounds_before_its_length():
    vector = ek.Vector(ek.SimpleFitness(), (0, 9), 2, [1, 2])
    assert (vector.bounds, vector.length, vector.vector) == ((0, 9), 2, [1, 2])


@pytest.mark.parametrize(("genes", "valid"), [([0, 6], True), ([5, 6], False), ([0, 5.5], False), ([0, "a"], False)])
def test_check_if_in_bounds(genes, valid):
    assert ek.IntVector(bounds=[(0, 1), (5, 6)], vector=genes).check_if_in_bounds() is valid


@pytest.mark.parametrize(
    ("cls", "bounds", "kind"),
    [(ek.Vector, np.array([3, 3]), int), (ek.Vector, [(0, 0), (3.0, 3.0)], float), (ek.FloatVector, (3, 3), float)],
)
def test_a_random_gene_has_the_right_type(cls, bounds, kind):
    gene = cls(bounds=bounds).get_random_number_in_bounds(1)
    assert (gene, type(gene)) == (3, kind)
