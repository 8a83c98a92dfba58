import moocore
import numpy as np
import pytest

import eckity_like as ek


@pytest.mark.parametrize("kind", [ek.ZDT1, ek.ZDT2, ek.ZDT3, ek.ZDT4, ek.ZDT6])
def test_a_zdt_front_is_what_a_fine_scan_finds(kind):
    scores = kind(2).score_matrix(np.column_stack([np.linspace(0, 1, 5001), np.zeros(5001)]))
    scanned, front = moocore.filter_dominated(scores), kind().pareto_front(500)
    assert front.shape == (500, 2) and moocore.is_nondominated(front).all()
    assert moocore.igd(front, scanned) < 2e-3 and moocore.igd(scanned, front) < 2e-3


@pytest.mark.parametrize("count", [2, 3, 6])
def test_a_dtlz_front_is_covered_evenly(count):
    flat, round_ = (kind(n_objectives=count).pareto_front(300) for kind in (ek.DTLZ1, ek.DTLZ2))
    assert flat.shape == round_.shape == (300, count) and flat.min() >= 0
    np.testing.assert_allclose(flat.sum(axis=1), 0.5)
    np.testing.assert_allclose((round_**2).sum(axis=1), 1)
    np.testing.assert_allclose(flat.mean(axis=0), 0.5 / count, rtol=0.05)


def test_a_front_needs_points():
    with pytest.raises(ValueError, match="n_points"):
        ek.ZDT1().pareto_front(0)
