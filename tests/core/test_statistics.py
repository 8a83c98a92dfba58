import copy
import io

import pytest

import eckity_like as ek


def evolve(statistics):
    sub = ek.Subpopulation(
        lambda one: one.vector[0], ek.GAIntVectorCreator(1, bounds=(0, 9)), None, [], None, 1, 3, [[1], [2], [6]]
    )
    ek.SimpleEvolution(sub, statistics, max_generation=1, random_seed=0).evolve()


def test_the_default_report(capsys):
    evolve(ek.BestAverageWorstStatistics())
    lines = ["generation #1", "subpopulation #0", "best fitness 1.0", "worst fitness 6.0", "average fitness 3.0"]
    assert capsys.readouterr().out.strip().splitlines() == lines


def test_formats_and_streams():
    stream = io.StringIO()
    evolve([ek.MinimalPrintStatistics("{} {}", stream), ek.BestAverageWorstSizeTreeStatistics("size {3}", stream)])
    assert stream.getvalue() == "generation #1\n1.0 6.0\ngeneration #1\nsubpopulation #0\nsize 1.0\n"


def test_a_wrong_format_is_refused():
    with pytest.raises(ValueError, match="format_string must"):
        evolve(ek.BestAverageWorstStatistics("{best}"))


def test_a_users_getstate_may_drop_the_stream():
    class Mine(ek.BestAverageWorstStatistics):
        def __getstate__(self):
            state = vars(self).copy()
            del state["output_stream"]
            return state

    assert copy.deepcopy(Mine("{}")).format_string == "{}"
