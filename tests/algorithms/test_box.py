import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from eckity_like.algorithms.box import Box
from eckity_like.genomes.vector.ranges import ranges_of

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def naive_gene(point):
    while not -0.01 <= point <= 1.01:
        point = -0.02 - point if point < 0 else 2.02 - point
    if point < 0.01:
        return (point + 0.01) ** 2 / 0.04
    return 1 - (1.01 - point) ** 2 / 0.04 if point > 0.99 else point


def test_genes_match_a_naive_fold():
    box, points = Box(ranges_of((10, 30), 1)), np.linspace(-5, 5, 1701)
    expected = [10 + 20 * naive_gene(point) for point in points]
    assert box.genes(points[:, None])[:, 0] == pytest.approx(expected)
    assert [box.genes(np.array([[point]])).item() for point in points] == pytest.approx(expected)


@quick
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=2).map(sorted))
def test_genes_keep_any_bounds_and_survive_the_round_trip(bounds):
    box = Box(ranges_of(bounds, 1))
    genes = box.genes(np.linspace(-4, 4, 101)[:, None])
    assert ((genes >= bounds[0]) & (genes <= bounds[1])).all()
    assert box.genes(box.points(genes)) == pytest.approx(genes, abs=1e-12 * max(map(abs, bounds)) + 1e-320)


@quick
@given(st.floats(-6, 6), st.floats(0, 1))
def test_the_nearest_image_is_chosen(near, gene):
    box = Box(ranges_of((0, 1), 1))
    plain, point = box.points(np.array([gene])).item(), box.points(np.array([gene]), np.array([near])).item()
    images = np.add.outer([plain, -0.02 - plain], 2.04 * np.arange(-4, 5))
    assert naive_gene(point) == pytest.approx(gene, abs=1e-9)
    assert abs(point - near) == pytest.approx(np.abs(images - near).min(), abs=1e-9)
