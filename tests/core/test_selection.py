import numpy as np
import pytest

import eckity_like as ek
from eckity_like.core.streams import Stream


def scored():
    return [ek.IntVector(ek.SimpleFitness(row), vector=[row]) for row in range(6)]


def parents(selection, count=6):
    with Stream(0):
        return selection.select_batch(ek.Batch.from_individuals(scored()), count)


class Worst(ek.SelectionMethod):
    def select(self, source_inds, dest_inds):
        while len(dest_inds) < len(source_inds):
            dest_inds.append(max(source_inds, key=ek.Individual.get_pure_fitness).clone())
        return dest_inds


class WorstRows(ek.SelectionMethod):
    def select_indices(self, batch, count):
        return [batch.keys.argmax()] * count


@pytest.mark.parametrize("selection", [Worst(), WorstRows()])
@pytest.mark.parametrize("count", [1, 6, 14])
def test_either_hook_gives_as_many_as_asked_with_their_fitness(selection, count):
    assert parents(selection, count).objectives.ravel().tolist() == [5] * count
    assert list(selection.select_indices(ek.Batch.from_individuals(scored()), count)) == [5] * count


@pytest.mark.parametrize("selection", [Worst(), WorstRows()])
def test_select_fills_the_list_with_separate_clones(selection):
    source = scored()
    dest = selection.apply_operator((source, [source[0]]))
    dest[1].vector[0] = 9
    assert [one.vector[0] for one in dest] == [0, 9, 5, 5, 5, 5]
    assert source[5].vector == [5]


def test_an_override_of_select_wins_over_a_built_in_and_keeps_its_state():
    class Marking(ek.TournamentSelection):
        calls = 0

        def start_run(self):
            self.calls = 0

        def select(self, source_inds, dest_inds):
            self.calls += 1
            for one in super().select(source_inds, dest_inds):
                one.mark = self.calls
            return dest_inds

    assert {one.mark for one in parents(Marking(), 12).individuals()} == {1, 2}


def test_sorted_rows_are_shuffled_before_they_are_paired():
    class InOrder(ek.TournamentSelection):
        def select_indices(self, batch, count):
            return np.arange(count)

    scores = parents(InOrder()).objectives.ravel().tolist()
    assert scores != sorted(scores) == list(range(6))


@pytest.mark.parametrize(
    ("hook", "result"),
    [("select", []), ("select", [1, 2]), *[("select_indices", rows) for rows in ([0], [6] * 6, [0.0] * 6, None)]],
)
def test_wrong_results_name_the_class_and_the_hook(hook, result):
    with pytest.raises(TypeError, match=rf"Mine.{hook}\(\) must return"):
        parents(type("Mine", (ek.SelectionMethod,), {hook: lambda *_: result})())
